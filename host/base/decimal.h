/* Doubles as text and back, with a decimal point whatever the program's locale. */
#ifndef TBN_BASE_DECIMAL_H
#define TBN_BASE_DECIMAL_H

#include <locale.h>
#include <stdbool.h>

typedef struct tbn_decimal {
    char text[32];
} tbn_decimal;

/* As printf's "%.*g". */
tbn_decimal tbn_decimal_rounded(double value, int digits);

/* The first of 15, 16 and 17 digits that reads back as the same bits, less trailing zeros. */
tbn_decimal tbn_decimal_of(double value);

/* Whether all of `text` is one finite number. */
bool tbn_decimal_parse(const char *text, double *value);

/* For printf's other formats. The first returns the thread's locale, which the second restores. */
locale_t tbn_enter_c_locale(void);
void tbn_leave_locale(locale_t before);

#endif
