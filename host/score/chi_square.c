/* Half a chi-square variable has the gamma distribution of shape a = degrees / 2. Its tails at x
 * are computed as multiples of the front factor x^a e^-x / Gamma(a), which is kept as a logarithm.
 */
#include "score/chi_square.h"

#include <float.h>
#include <math.h>

#include "base/elementary.h"
#include "base/memory.h"

enum { MAX_TERMS = 1000, MAX_NEWTON_STEPS = 100 };

/* Near the mean the series and the fraction need some sqrt(a) terms, so a third way serves there.
 */
static const double UNIFORM_FROM_SHAPE = 500;
static const double UNIFORM_TO_ETA = 0.3;

/* The lower tail: the sum of x^n / (a (a + 1) ... (a + n)). For x < a + 1. */
static double lower_series(double a, double x) {
    double term = 1 / a;
    double sum = term;
    for (int n = 1; term > sum * 1e-17; n++) {
        term *= x / (a + n);
        sum += term;
    }
    return sum;
}

/* The upper tail: Legendre's continued fraction, by Lentz's method. For x >= a + 1. */
static double upper_fraction(double a, double x) {
    double b = x - a + 1;
    double c = INFINITY;
    double d = 1 / b;
    double value = d;
    for (int n = 1; n < MAX_TERMS; n++) {
        const double numerator = n * (a - n);
        b += 2;
        c = b + numerator / c;
        d = 1 / (b + numerator * d);
        value *= c * d;
        if (fabs(c * d - 1) <= DBL_EPSILON) break;
    }
    return value;
}

/* The tail away from the mean, for a large shape. Putting z^2 / 2 = t/a - 1 - ln(t/a) turns the
 * integral over t into one of e^(-a z^2 / 2) z / (t/a - 1) from `eta` outwards. The last factor is
 * a power series in z, and the Gaussian's partial moments follow from one another. */
static double uniform_expansion(double a, double eta, bool upper) {
    static const double series[] = {1,
                                    -1.0 / 3,
                                    1.0 / 12,
                                    -2.0 / 135,
                                    1.0 / 864,
                                    1.0 / 2835,
                                    -139.0 / 777600,
                                    1.0 / 25515,
                                    -571.0 / 261273600,
                                    -281.0 / 151559100,
                                    163879.0 / 197522841600,
                                    -5221.0 / 29554024500,
                                    5246819.0 / 782190452736000};
    const double y = a * eta * eta / 2;
    const double gaussian = y < 1.5 ? sqrt(M_PI) * tbn_exp(y) - sqrt(y) * lower_series(0.5, y)
                                    : sqrt(y) * upper_fraction(0.5, y);
    double moments[2] = {gaussian / sqrt(2 * a), 0};
    double power = 1;
    double sum = moments[0];
    for (size_t m = 1; m < TBN_COUNT_OF(series); m++) {
        moments[m % 2] = (power + (double)(m - 1) * moments[m % 2]) / a;
        sum += (upper || m % 2 == 0 ? series[m] : -series[m]) * moments[m % 2];
        power *= eta;
    }
    return sum;
}

typedef struct tail {
    double log;   /* of the probability */
    double ratio; /* of the probability to the front factor */
} tail;

static tail gamma_tail(double a, double x, bool upper) {
    const double excess = (x - a) / a;
    const double fall = excess > -0.5 ? tbn_log1p_minus_x(excess) : tbn_log(x / a) - excess;
    const double log_front = a * fall + tbn_log(a / (2 * M_PI)) / 2 - tbn_stirling_error(a);
    const double eta = sqrt(-2 * fall);
    const bool uniform = a >= UNIFORM_FROM_SHAPE && eta <= UNIFORM_TO_ETA;
    const bool above = x >= (uniform ? a : a + 1);
    double ratio;
    if (uniform) {
        ratio = uniform_expansion(a, eta, above);
    } else {
        ratio = above ? upper_fraction(a, x) : lower_series(a, x);
    }
    const double log_outer = log_front + tbn_log(ratio);
    if (upper == above) return (tail){log_outer, ratio};
    const double log_rest = tbn_log1p(-tbn_exp(log_outer));
    return (tail){log_rest, tbn_exp(log_rest - log_front)};
}

double tbn_chi_square_tail(double statistic, double degrees) {
    if (degrees <= 0 || statistic < DBL_MIN) return 1;
    if (statistic > DBL_MAX / 4) return 0;
    return tbn_exp(gamma_tail(degrees / 2, statistic / 2, true).log);
}

/* Newton's method on the logarithm of the smaller tail, which is concave in ln x. It starts from
 * a bound that lies beyond the quantile, and so closes in from one side. */
double tbn_chi_square_quantile(double level, double degrees) {
    if (degrees <= 0 || level <= 0) return 0;
    if (level >= 1) return INFINITY;
    const double a = degrees / 2;
    const bool upper = level > 0.5;
    const double target = tbn_log(upper ? 1 - level : level);
    const double spread = sqrt(-2 * a * target);
    double x = upper ? a + spread - target : fmax(a - spread, a * tbn_exp(target / a - 1));
    for (int i = 0; i < MAX_NEWTON_STEPS && x >= DBL_MIN; i++) {
        const tail here = gamma_tail(a, x, upper);
        const double step = (here.log - target) * here.ratio;
        x *= tbn_exp(upper ? step : -step);
        if (fabs(step) < 1e-13) break;
    }
    return 2 * x;
}
