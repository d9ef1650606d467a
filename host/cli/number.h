/* Doubles in reports for people. */
#ifndef TBN_CLI_NUMBER_H
#define TBN_CLI_NUMBER_H

#include <math.h>

/* For printing to so many decimals: 0 if it would show as that, so that it shows no sign. */
static inline double tbn_unsigned_zero(double value, int decimals) {
    return fabs(value) * pow(10, decimals) < 0.5 ? 0 : value;
}

#endif
