/* Doubles as text. */
#ifndef TBN_CLI_NUMBER_H
#define TBN_CLI_NUMBER_H

#include <math.h>
#include <stdio.h>

/* Prints what printf's "%.17g" does, which reads back as the same bits, several times faster. */
void tbn_print_number(FILE *stream, double value);

/* For printing to so many decimals: 0 if it would show as that, so that it shows no sign. */
static inline double tbn_unsigned_zero(double value, int decimals) {
    return fabs(value) * pow(10, decimals) < 0.5 ? 0 : value;
}

#endif
