#include "score/regret.h"

#include <math.h>

#include "base/elementary.h"
#include "base/memory.h"

enum {
    SERIES_FROM_DRAWS = 64,
    /* C(n, k) is at most about n^(k/2), which a double holds up to here for n below 2^40. */
    RECURRENCE_TO_STATES = 50
};

/* C(n, 2), the sum over j of n! / ((n - j)! n^j). For large n that is n! e^n / (2 n^n) + 1 - theta,
 * with Ramanujan's series for theta. */
static double binary_sum(uint64_t draws) {
    static const double theta[] = {1.0 / 3,
                                   4.0 / 135,
                                   -8.0 / 2835,
                                   -16.0 / 8505,
                                   8992.0 / 12629925,
                                   334144.0 / 492567075,
                                   -698752.0 / 1477701225};
    const double n = (double)draws;
    if (draws >= SERIES_FROM_DRAWS) {
        return sqrt(M_PI_2 * n) * tbn_exp(tbn_stirling_error(n)) +
               (1 - tbn_polynomial(theta, TBN_COUNT_OF(theta), 1 / n));
    }
    double sum = 1;
    for (int i = 1; i <= (int)draws; i++) sum = 1 + sum * (i / n);
    return sum;
}

/* C(n, k) = C(n, k - 1) + n / (k - 2) C(n, k - 2). */
static double by_recurrence(uint64_t draws, int states) {
    double before = 1;
    double sum = binary_sum(draws);
    for (int k = 3; k <= states; k++) {
        const double next = sum + (double)draws / (k - 2) * before;
        before = sum;
        sum = next;
    }
    return tbn_log(sum);
}

/* With a = k - 2, C(n, k) is the integral over x > 0 of x^a e^-x (1 + x/n)^n / a!, as expanding the
 * last factor shows. The integrand is a smooth bell, on which the trapezoid rule is exact to the
 * last digit with two points to a standard deviation. All terms are written so that none cancel. */
static double by_quadrature(double n, double a) {
    const double excess = 2 * n / (1 + sqrt(1 + 4 * n / a));
    const double peak = a + excess;
    const double p = peak / (n + peak);
    const double step = 0.5 / sqrt(a + n * p * p); /* as a share of `peak` */
    double area = 1;
    for (int side = -1; side <= 1; side += 2) {
        double height = 1;
        for (int i = side; height > 1e-15; i += side) {
            const double t = i * step;
            height = tbn_exp(a * tbn_log1p_minus_x(t) + n * tbn_log1p_minus_x(p * t));
            area += height;
        }
    }
    const double per_draw = p < 0.25 ? -tbn_log1p_minus_x(-p) : tbn_log1p(peak / n) - p;
    return a * tbn_log1p(excess / a) + n * per_draw +
           (tbn_log(area * step * peak / sqrt(2 * M_PI * a)) - tbn_stirling_error(a));
}

double tbn_log_regret(uint64_t n, double k) {
    if (n == 0 || k <= 1) return 0;
    return k <= RECURRENCE_TO_STATES ? by_recurrence(n, (int)k) : by_quadrature((double)n, k - 2);
}
