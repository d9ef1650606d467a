/* The Meixner filters against their closed forms, and every derivative against finite differences.
 * tests/cli/test_memory.py checks the marginal likelihood itself. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/minimise.h"
#include "base/random.h"
#include "memory/marginal.h"
#include "memory/meixner.h"
#include "support/rig.h"

enum { LAGS = 14, FILTERS = 4, TAPS = LAGS * FILTERS };
static const double STEP = 1e-5;
static const double shapes[][2] = {{0.75, 2}, {0.3, 0}, {0.9, -0.6}, {0.5, 3.7}};

/* The coefficient of x^n in (1 - pole x)^-power. */
static double series_term(double pole, double power, int n) {
    return tgamma(n + power) / tgamma(power) / tgamma(n + 1) * pow(pole, n);
}

/* G_k is (x - pole)^k (1 - pole x)^-(order + 1 + k), with x = 1/z. */
START_TEST(filters_match_their_closed_form) {
    const double pole = shapes[_i][0], order = shapes[_i][1];
    double taps[TAPS];
    tbn_meixner_filters(pole, order, LAGS, FILTERS, taps, NULL, NULL);
    for (int k = 0; k < FILTERS; k++)
        for (int lag = 0; lag < LAGS; lag++) {
            double sum = 0;
            for (int j = 0; j <= k && j <= lag; j++)
                sum += tgamma(k + 1) / tgamma(j + 1) / tgamma(k - j + 1) * pow(-pole, k - j) *
                       series_term(pole, order + 1 + k, lag - j);
            ck_assert_double_eq_tol(taps[k * LAGS + lag], sum, 1e-9);
        }
}

START_TEST(laguerre_filters_are_orthogonal) {
    enum { LONG = 400 };
    const double pole = 0.7;
    double taps[FILTERS * LONG];
    tbn_meixner_filters(pole, 0, LONG, FILTERS, taps, NULL, NULL);
    for (int j = 0; j < FILTERS; j++)
        for (int k = 0; k < FILTERS; k++) {
            double product = 0;
            for (int lag = 0; lag < LONG; lag++)
                product += taps[j * LONG + lag] * taps[k * LONG + lag];
            ck_assert_double_eq_tol(product * (1 - pole * pole), j == k, 1e-12);
        }
}

START_TEST(filters_have_the_right_derivatives) {
    const double pole = shapes[_i][0], order = shapes[_i][1];
    double taps[TAPS], slopes[2][TAPS], above[TAPS], below[TAPS];
    tbn_meixner_filters(pole, order, LAGS, FILTERS, taps, slopes[0], slopes[1]);
    for (int which = 0; which < 2; which++) {
        const double by_pole = which ? 0 : STEP, by_order = which ? STEP : 0;
        tbn_meixner_filters(pole + by_pole, order + by_order, LAGS, FILTERS, above, NULL, NULL);
        tbn_meixner_filters(pole - by_pole, order - by_order, LAGS, FILTERS, below, NULL, NULL);
        for (int i = 0; i < TAPS; i++)
            ck_assert_double_eq_tol(slopes[which][i], (above[i] - below[i]) / (2 * STEP), 1e-5);
    }
}

/* The products of random rows: a target of two channels, two inputs with a past, and one without.
 */
static tbn_gram random_gram(tbn_series series[4], tbn_random *random) {
    enum { SIZE = 2 + 3 * LAGS + 2, ROWS = 200 };
    series[0] = (tbn_series){.lag_count = 1, .channels = 2, .span = 1};
    series[1] = (tbn_series){0, 1, LAGS, .channels = 2, .start = 2, .span = LAGS};
    series[2] = (tbn_series){0, 1, LAGS, .channels = 1, .start = 2 + 2 * LAGS, .span = LAGS};
    series[3] = (tbn_series){0, 0, 1, .channels = 2, .start = 2 + 3 * LAGS, .span = 1};
    tbn_gram gram = {series, 4, SIZE, NULL, ROWS, ROWS};
    must(TBN_ALLOCATE(rig_context(), gram.products, SIZE * SIZE));
    for (int n = 0; n < ROWS; n++) {
        double row[SIZE];
        for (int i = SIZE; i-- > 0;)
            row[i] = tbn_random_unit(random) - 0.5 + (i + 3 < SIZE ? 0.6 * row[i + 3] : 0);
        for (int i = 0; i < SIZE * SIZE; i++) gram.products[i] += row[i / SIZE] * row[i % SIZE];
    }
    return gram;
}

START_TEST(the_cost_has_the_right_gradient) {
    enum { SIZE = TBN_SHAPES + 3 };
    tbn_random random = tbn_random_start(8, (uint64_t)_i);
    tbn_series series[4];
    const tbn_gram gram = random_gram(series, &random);
    tbn_marginal *marginal;
    must(tbn_marginal_create(rig_context(), &gram, true, &marginal));
    for (uint32_t filters = 1; filters <= TBN_MAX_FILTERS; filters++) {
        const tbn_prior_family family =
            tbn_prior_family_of((tbn_memory_kernel)_i, filters, NAN, NAN);
        double point[SIZE], gradient[SIZE];
        for (int i = 0; i < SIZE; i++) point[i] = 3 * tbn_random_unit(&random) - 1.5;
        point[TBN_ORDER] -= 3;
        ck_assert(isfinite(tbn_marginal_cost(marginal, &family, point, gradient)));
        for (int i = 0; i < SIZE; i++) {
            point[i] += STEP;
            const double above = tbn_marginal_cost(marginal, &family, point, NULL);
            point[i] -= 2 * STEP;
            const double below = tbn_marginal_cost(marginal, &family, point, NULL);
            point[i] += STEP;
            ck_assert_double_eq_tol(gradient[i], (above - below) / (2 * STEP), 1e-5);
        }
    }
    tbn_marginal_destroy(marginal);
    free(gram.products);
}

/* Rosenbrock's valley, with no value past x = 1.1, where the first step lands. `data` counts down
 * to a failure. */
static tbn_status valley(void *data, const double *point, double *value, double *gradient) {
    if (--*(int *)data == 0) return TBN_ERROR_LIMIT;
    const double x = point[0], rise = point[1] - x * x;
    *value = x > 1.1 ? NAN : (1 - x) * (1 - x) + 100 * rise * rise;
    gradient[0] = -2 * (1 - x) - 400 * x * rise;
    gradient[1] = 200 * rise;
    return TBN_OK;
}

START_TEST(minimising_steps_back_from_a_wall_and_passes_on_a_failure) {
    int left = -1;
    const tbn_minimisation problem = {valley, &left, 2, 1e-14, 500};
    double point[] = {0.5, 0.9}, value;
    must(tbn_minimise(rig_context(), &problem, point, &value));
    ck_assert_double_eq_tol(point[0], 1, 1e-5);
    ck_assert_double_eq_tol(point[1], 1, 1e-5);
    left = 3;
    point[0] = -1;
    ck_assert_int_eq(tbn_minimise(rig_context(), &problem, point, &value), TBN_ERROR_LIMIT);
    ck_assert_int_eq(left, 0);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("marginal");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, filters_match_their_closed_form, 0, TBN_COUNT_OF(shapes));
    tcase_add_test(tests, laguerre_filters_are_orthogonal);
    tcase_add_loop_test(tests, filters_have_the_right_derivatives, 0, TBN_COUNT_OF(shapes));
    tcase_add_loop_test(tests, the_cost_has_the_right_gradient, TBN_MEMORY_RIDGE,
                        TBN_MEMORY_MEIXNER + 1);
    tcase_add_test(tests, minimising_steps_back_from_a_wall_and_passes_on_a_failure);
    suite_add_tcase(suite, tests);
    return suite;
}
