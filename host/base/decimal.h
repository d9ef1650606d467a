/* Doubles as text and back, with a decimal point whatever the program's locale. */
#ifndef TBN_BASE_DECIMAL_H
#define TBN_BASE_DECIMAL_H

#include <stdbool.h>

typedef struct tbn_decimal {
    char text[32];
} tbn_decimal;

/* As printf's "%.*g", for 1 to 17 digits. */
tbn_decimal tbn_decimal_rounded(double value, int digits);

/* The first of 15, 16 and 17 digits that reads back as the same bits, less trailing zeros. */
tbn_decimal tbn_decimal_of(double value);

/* Whether all of `text` is one finite number. */
bool tbn_decimal_parse(const char *text, double *value);

#endif
