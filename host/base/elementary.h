/* Logarithms and exponentials that give the same bits on every CPU, which libm's do not. They use
 * only the operations that IEEE 754 rounds exactly. Edge cases are as in libm, without errno. */
#ifndef TBN_BASE_ELEMENTARY_H
#define TBN_BASE_ELEMENTARY_H

#include <stddef.h>

/* Within one unit in the last place. */
double tbn_log(double x);
double tbn_log1p(double x);
double tbn_exp(double x);

/* ln Gamma(x) for x > 0, within a few units in the last place. */
double tbn_log_gamma(double x);

/* ln(1 + x) - x, with no cancellation near 0. */
double tbn_log1p_minus_x(double x);

/* What Stirling's formula leaves out: ln x! - (x ln x - x + ln(2 pi x) / 2), for x > 0. */
double tbn_stirling_error(double x);

/* The sum of coefficients[i] x^i, as two chains of Horner's rule that the CPU runs side by side. */
static inline double tbn_polynomial(const double *coefficients, size_t count, double x) {
    const double square = x * x;
    double even = count % 2 ? coefficients[count - 1] : 0;
    double odd = 0;
    for (size_t i = count / 2; i-- > 0;) {
        even = even * square + coefficients[2 * i];
        odd = odd * square + coefficients[2 * i + 1];
    }
    return even + x * odd;
}

#endif
