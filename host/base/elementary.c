#include "base/elementary.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

_Static_assert(FLT_EVAL_METHOD == 0, "the same bits need doubles with no excess precision");

/* ln 2 in two parts. The first has 32 bits, so its product with an exponent is exact. */
static const double LN2_HIGH = 0x1.62e42feep-1;
static const double LN2_LOW = 0x1.a39ef35793c76p-33;

static const double HALF_LOG_TWO_PI = 0.91893853320467274178;
static const double STIRLING_FROM = 10;

static bool is_reduced(double f) {
    return f >= M_SQRT1_2 - 1 && f <= M_SQRT2 - 1;
}

/* f - ln(1 + f) for a reduced f. With s = f / (2 + f), ln(1 + f) = 2 (s + s^3/3 + s^5/5 + ...), and
 * 2 s = f - f^2/2 + s f^2/2 leaves the rounding of s in small terms only. */
static inline double log_deficit(double f) {
    static const double series[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11,
                                    2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    const double s = f / (2 + f);
    const double half_square = f * f / 2;
    const double rest = s * s * tbn_polynomial(series, TBN_COUNT_OF(series), s * s);
    return half_square - s * (half_square + rest);
}

/* ln x + small, for a normal x > 0. */
static inline double log_plus(double x, double small) {
    /* Adding the distance from sqrt(1/2) to 1 carries into the exponent at sqrt(2). */
    const uint64_t root_half = 0x3fe6a09e667f3bcd;
    const uint64_t one = 0x3ff0000000000000;
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits += one - root_half;
    const double exponent = (int)(bits >> 52) - 1023;
    bits = (bits & ((UINT64_C(1) << 52) - 1)) + root_half;
    double mantissa;
    memcpy(&mantissa, &bits, sizeof mantissa);
    const double f = mantissa - 1;
    return exponent * LN2_HIGH + (f - (log_deficit(f) - (exponent * LN2_LOW + small)));
}

double tbn_log(double x) {
    if (x >= DBL_MIN && x <= DBL_MAX) return log_plus(x, 0);
    if (x == 0) return -INFINITY;
    if (x < 0) return NAN;
    if (x < DBL_MIN) return log_plus(x * 0x1p54, -54 * LN2_LOW) - 54 * LN2_HIGH;
    return x;
}

double tbn_log1p(double x) {
    if (is_reduced(x)) return x - log_deficit(x);
    const double sum = 1 + x;
    if (!(sum > 0 && sum < 0x1p53)) return tbn_log(sum);
    return log_plus(sum, (x - (sum - 1)) / sum);
}

double tbn_log1p_minus_x(double x) {
    return is_reduced(x) ? -log_deficit(x) : tbn_log1p(x) - x;
}

double tbn_exp(double x) {
    static const double series[] = {1.0 / 2,        1.0 / 6,         1.0 / 24,
                                    1.0 / 120,      1.0 / 720,       1.0 / 5040,
                                    1.0 / 40320,    1.0 / 362880,    1.0 / 3628800,
                                    1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    if (x < -746) return 0;
    if (!(x < 710)) return x + INFINITY;
    /* e^x = 2^k e^r, with r = high - low at most ln(2)/2 in size. */
    const int k = (int)(x * M_LOG2E + (x < 0 ? -0.5 : 0.5));
    const double high = x - k * LN2_HIGH;
    const double low = k * LN2_LOW;
    const double r = high - low;
    const double scaled =
        1 + (high + (r * r * tbn_polynomial(series, TBN_COUNT_OF(series), r) - low));
    if (k < DBL_MIN_EXP || k >= DBL_MAX_EXP) return ldexp(scaled, k);
    /* The same bits as ldexp gives, without the call. */
    const union {
        uint64_t bits;
        double value;
    } power = {(uint64_t)(k + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)};
    return scaled * power.value;
}

/* ln Gamma(2 + t) for |t| <= 1/2: (1 - Euler's gamma) t + sum over k >= 2 of
 * (zeta(k) - 1) (-t)^k / k. */
static double log_gamma_near_two(double t) {
    static const double series[] = {
        0.42278433509846713,     0.3224670334241132,     -0.0673523010531981,
        0.020580808427784546,    -0.007385551028673986,  0.0028905103307415234,
        -0.001192753911703261,   0.0005096695247430425,  -0.00022315475845357939,
        9.945751278180853e-05,   -4.492623673813314e-05, 2.050721277567069e-05,
        -9.439488275268397e-06,  4.374866789907488e-06,  -2.039215753801366e-06,
        9.55141213040742e-07,    -4.492469198764566e-07, 2.1207184805554665e-07,
        -1.0043224823968099e-07, 4.7698101693639804e-08, -2.2711094608943164e-08,
        1.0838659214896955e-08,  -5.183475041970047e-09, 2.4836745438024785e-09,
        -1.1921401405860912e-09, 5.731367241678862e-10,  -2.7595228851242334e-10};
    return t * (series[0] + t * tbn_polynomial(series + 1, TBN_COUNT_OF(series) - 1, t));
}

/* The sum of B(2k) / (2k (2k - 1) x^(2k - 1)) over the Bernoulli numbers B. */
static double stirling_series(double x) {
    static const double series[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                    1.0 / 1188, -691.0 / 360360, 1.0 / 156,  -3617.0 / 122400};
    return tbn_polynomial(series, TBN_COUNT_OF(series), 1 / (x * x)) / x;
}

double tbn_log_gamma(double x) {
    if (x < 0.5) return log_gamma_near_two(x) - tbn_log1p(x) - tbn_log(x);
    if (x < 1.5) return log_gamma_near_two(x - 1) - tbn_log(x);
    if (!(x < STIRLING_FROM)) {
        return (x - 0.5) * (tbn_log(x) - 1) + (HALF_LOG_TWO_PI - 0.5 + stirling_series(x));
    }
    double product = 1;
    while (x > 2.5) {
        x -= 1;
        product *= x;
    }
    return log_gamma_near_two(x - 2) + tbn_log(product);
}

double tbn_stirling_error(double x) {
    if (x >= STIRLING_FROM) return stirling_series(x);
    return tbn_log_gamma(x) - (x - 0.5) * tbn_log(x) + x - HALF_LOG_TWO_PI;
}
