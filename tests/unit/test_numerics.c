/* Our own logarithm and exponential, the regret and the chi-square distribution, against libm's
 * long double functions, the defining sums, and values from mpmath at 40 digits. Decimals against
 * printf. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/elementary.h"
#include "base/memory.h"
#include "base/random.h"
#include "count/function.h"
#include "score/chi_square.h"
#include "score/regret.h"
#include "score/value.h"
#include "support/oracle.h"
#include "support/suite.h"

#define assert_near(found, expected, tolerance)                                                    \
    check_near(found, expected, tolerance, #found, __LINE__)

static void check_near(double found, long double expected, double tolerance, const char *text,
                       int line) {
    if (fabsl(found - expected) <= tolerance * fabsl(expected)) return;
    ck_abort_msg("line %d: %s is %.17g, not %.17Lg", line, text, found, expected);
}

START_TEST(elementary_functions_match_libm) {
    for (int i = 1; i < 20000; i++) {
        const double plain = i * 0.00077;
        const double wide = exp((i - 10400) * 0.0711);
        const double tiny = (i % 2 ? 1 : -1) * exp(-i * 0.003);
        assert_near(tbn_log(plain), logl(plain), DBL_EPSILON);
        assert_near(tbn_log(wide), logl(wide), DBL_EPSILON);
        assert_near(tbn_log(1 + tiny), logl(1 + tiny), DBL_EPSILON);
        assert_near(tbn_log1p(tiny), log1pl(tiny), DBL_EPSILON);
        assert_near(tbn_log1p(plain), log1pl(plain), DBL_EPSILON);
        assert_near(tbn_exp(tiny), expl(tiny), DBL_EPSILON);
        assert_near(tbn_exp(plain * 90 - 700), expl(plain * 90 - 700), DBL_EPSILON);
        assert_near(tbn_log_gamma(plain), lgammal(plain), 6 * DBL_EPSILON);
        assert_near(tbn_log_gamma(wide), lgammal(wide), 6 * DBL_EPSILON);
    }
    assert_near(tbn_log1p_minus_x(1e-20), -0.5e-40, 2 * DBL_EPSILON);
}
END_TEST

START_TEST(elementary_edges_are_as_in_libm) {
    ck_assert(tbn_log(1) == 0 && tbn_log1p(0) == 0 && tbn_exp(0) == 1);
    ck_assert(tbn_log_gamma(1) == 0 && tbn_log_gamma(2) == 0);
    ck_assert(tbn_log(0) == -INFINITY && tbn_log1p(-1) == -INFINITY);
    ck_assert(tbn_log(INFINITY) == INFINITY && tbn_log1p(INFINITY) == INFINITY);
    ck_assert(tbn_exp(-INFINITY) == 0 && tbn_exp(710) == INFINITY && tbn_exp(-745) > 0);
    ck_assert(isnan(tbn_log(-1)) && isnan(tbn_log1p(-2)));
    ck_assert(isnan(tbn_log(NAN)) && isnan(tbn_exp(NAN)) && isnan(tbn_log_gamma(NAN)));
}
END_TEST

static long double value_at(const tbn_function *function, tbn_real count) {
    enum { SCALE = 46 };
    const tbn_wide value = tbn_function_at(function, NULL, count, SCALE);
    return ldexpl((long double)((int64_t)value.high * ((tbn_value)1 << 64) + value.low), -SCALE);
}

/* Counts from 2^-32 to 2^32, closest below 300. A logarithm may be off by 32
 * times the rounding of ln 2. */
START_TEST(the_kernels_functions_match_libm) {
    const double priors[] = {0, 0x1p-60, 1.0 / 3, 1, 9.5, 300};
    const tbn_function entropy = {.kind = TBN_FUNCTION_ENTROPY};
    for (int i = -3200; i < 12800; i++) {
        const uint64_t cell =
            i < 3200 ? (uint64_t)exp2(32 + i / 100.0) : (uint64_t)(i - 3199) << 27;
        const tbn_real count = tbn_real_of_cell(cell, 32);
        const long double n = ldexpl(cell, -32), tolerance = 4e-13 + 6e-17 * n;
        ck_assert(fabsl(value_at(&entropy, count) - n * logl(n)) < tolerance);
        const double prior = priors[(size_t)(i + 3200) % TBN_COUNT_OF(priors)];
        const tbn_function rising = tbn_rising_function(prior);
        const long double exact = lgammal(prior + n) - lgammal(prior + 1.0L);
        ck_assert_msg(fabsl(value_at(&rising, count) - exact) < tolerance, "lnG(%g + %Lg)", prior,
                      n);
    }
}
END_TEST

START_TEST(regret_matches_its_sum) {
    const unsigned draws[] = {0, 1, 2, 3, 10, 63, 64, 65, 200, 1000, 20000};
    const double states[] = {1, 2, 3, 4, 17, 50, 51, 52, 100, 1000, 70000, 1e9, 1e20, 1e300};
    for (size_t i = 0; i < TBN_COUNT_OF(draws); i++) {
        for (size_t j = 0; j < TBN_COUNT_OF(states); j++) {
            assert_near(tbn_log_regret(draws[i], states[j]), oracle_log_regret(draws[i], states[j]),
                        1e-14);
        }
    }
}
END_TEST

START_TEST(regret_matches_known_values) {
    const uint64_t most = UINT64_C(1) << 33;
    assert_near(tbn_log_regret(10, 3), 2.685137408, 1e-9);
    assert_near(tbn_log_regret(1000, 2), 3.696431191, 1e-9);
    assert_near(tbn_log_regret(5000, 100), 247.971928784, 1e-11);
    assert_near(tbn_log_regret(1000000, 1000), 3960.6097135359803, 1e-14);
    assert_near(tbn_log_regret(1000000, 1e15), 20723265.83844641, 1e-14);
    assert_near(tbn_log_regret(most, 2), 11.662725571110288, 1e-14);
    assert_near(tbn_log_regret(most, 50), 489.21627748375171, 1e-14);
    assert_near(tbn_log_regret(most, 51), 498.70223227549861, 1e-14);
    assert_near(tbn_log_regret(most, 1e10), 7740542288.4452807, 1e-14);
}
END_TEST

START_TEST(chi_square_matches_its_sum) {
    const unsigned degrees[] = {1, 2, 3, 4, 19, 21, 100, 999, 1000, 1001, 6000};
    const double levels[] = {1e-30, 1e-4, 0.1, 0.49, 0.5, 0.51, 0.95, 0.999, 1 - 1e-15};
    for (size_t i = 0; i < TBN_COUNT_OF(degrees); i++) {
        const unsigned d = degrees[i];
        for (size_t j = 0; j < TBN_COUNT_OF(levels); j++) {
            const double x = tbn_chi_square_quantile(levels[j], d);
            assert_near(1 - levels[j], oracle_chi_square_tail(x, d), 1e-12);
            assert_near(tbn_chi_square_tail(x, d), oracle_chi_square_tail(x, d), 1e-12);
            assert_near(tbn_chi_square_tail(x * 1.4, d), oracle_chi_square_tail(x * 1.4, d), 1e-12);
        }
    }
}
END_TEST

START_TEST(chi_square_has_its_limits) {
    ck_assert(tbn_chi_square_tail(0, 3) == 1 && tbn_chi_square_tail(5, 0) == 1);
    ck_assert(tbn_chi_square_tail(INFINITY, 3) == 0 && tbn_chi_square_tail(1e300, 3) == 0);
    ck_assert(tbn_chi_square_quantile(0.999, 0) == 0 && tbn_chi_square_quantile(0, 3) == 0);
    assert_near(tbn_chi_square_tail(4.498681, 4), 0.343, 2e-3);
    assert_near(tbn_chi_square_quantile(1e-30, 2), 2e-30, 1e-12);
    /* The Cornish-Fisher series, around the normal distribution's quantile z. */
    const double z = 3.090232306167813;
    for (int power = 10; power <= 300; power++) {
        const double d = pow(10, power);
        assert_near(tbn_chi_square_quantile(0.999, d), d + z * sqrt(2 * d) + (z * z - 1) * 2 / 3,
                    1e-14);
        assert_near(tbn_chi_square_tail(d, d), 0.5 - 1 / (3 * sqrt(M_PI * d)), 1e-12);
        ck_assert(tbn_chi_square_tail(1e3, d) == 1 && tbn_chi_square_tail(2 * d, d) == 0);
    }
}
END_TEST

static void check_decimals(double value, int digits) {
    char expected[32];
    snprintf(expected, sizeof expected, "%.*g", digits, value);
    if (strcmp(tbn_decimal_rounded(value, digits).text, expected) != 0)
        ck_abort_msg("%a is %s, not %s", value, tbn_decimal_rounded(value, digits).text, expected);
    for (digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(expected, sizeof expected, "%.*g", digits, value);
        if (strtod(expected, NULL) == value) break;
    }
    if (strcmp(tbn_decimal_of(value).text, expected) != 0)
        ck_abort_msg("%a is %s, not %s", value, tbn_decimal_of(value).text, expected);
}

START_TEST(decimals_match_printf) {
    static const double edges[] = {0, -0.0, INFINITY, -INFINITY, NAN, DBL_MAX, -DBL_MIN, 5e-324};
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        for (size_t i = 0; i < TBN_COUNT_OF(edges); i++) check_decimals(edges[i], digits);
        for (int power = -120; power < 70; power++) {
            const double rounds[] = {ldexp(1, power), pow(10, trunc(power / 3.0)),
                                     ldexp(12345, power)};
            for (size_t i = 0; i < TBN_COUNT_OF(rounds); i++) {
                check_decimals(rounds[i], digits);
                check_decimals(-nextafter(rounds[i], 0), digits);
                check_decimals(nextafter(rounds[i], INFINITY), digits);
            }
        }
    }
    tbn_random random = tbn_random_start(1, 0);
    for (int trial = 0; trial < 100000; trial++) {
        const double whole = tbn_random_bits(&random), scale = pow(10, trial % 41 - 28);
        check_decimals(trial % 3 ? whole * scale : scale / (whole + 1),
                       1 + trial % DBL_DECIMAL_DIG);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("numerics");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, elementary_functions_match_libm);
    tcase_add_test(tests, elementary_edges_are_as_in_libm);
    tcase_add_test(tests, the_kernels_functions_match_libm);
    tcase_add_test(tests, regret_matches_its_sum);
    tcase_add_test(tests, regret_matches_known_values);
    tcase_add_test(tests, chi_square_matches_its_sum);
    tcase_add_test(tests, chi_square_has_its_limits);
    tcase_add_test(tests, decimals_match_printf);
    suite_add_tcase(suite, tests);
    return suite;
}
