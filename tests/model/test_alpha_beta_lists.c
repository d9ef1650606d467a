/* The alpha-beta divergence of two plain distributions. */
#include <math.h>

#include "support/rig.h"

static const double A[] = {0.5, 0.3, 0.2}, B[] = {0.1, 0.6, 0.3};

static double divergence(const double *a, const double *b, double alpha, double beta) {
    double value;
    must(tbn_alpha_beta_divergence(rig_context(), a, b, 3, alpha, beta, &value));
    return value;
}

static double log_sum(double s, double t) {
    double sum = 0;
    for (size_t i = 0; i < 3; i++) sum += pow(A[i], s) * pow(B[i], t);
    return log(sum);
}

START_TEST(the_named_divergences) {
    double forward = 0, backward = 0, mean = 0, square = 0;
    for (size_t i = 0; i < 3; i++) {
        const double u = log(A[i] / B[i]);
        forward += A[i] * u;
        backward -= B[i] * u;
        mean += u / 3;
        square += u * u / 3;
    }
    ck_assert_double_eq_tol(divergence(A, B, 1, 0), forward, 1e-14);
    ck_assert_double_eq_tol(divergence(A, B, 0, 1), backward, 1e-14);
    ck_assert_double_eq_tol(divergence(A, B, 0, 0), (square - mean * mean) / 2, 1e-14);
    ck_assert_double_eq_tol(divergence(A, B, 3, -2), log_sum(3, -2) / 2 / 3, 1e-14);
    ck_assert_double_eq_tol(divergence(A, B, 1, 2),
                            log_sum(3, 0) / 6 + log_sum(0, 3) / 3 - log_sum(1, 2) / 2, 1e-14);
}
END_TEST

START_TEST(scale_does_not_matter) {
    const double large[] = {5e200, 3e200, 2e200};
    ck_assert_double_eq_tol(divergence(large, B, 2, 0.5), divergence(A, B, 2, 0.5), 1e-11);
    ck_assert_double_eq_tol(divergence(large, A, 1, 0), 0, 1e-11);
}
END_TEST

START_TEST(zeros_and_mistakes) {
    const double part[] = {1, 1, 0}, rest[] = {0, 0, 1}, none[3] = {0}, negative[] = {1, -1, 1};
    ck_assert_double_eq_tol(divergence(part, B, 1, 0), log(0.5 / 0.1 * 0.5 / 0.6) / 2, 1e-14);
    ck_assert_double_infinite(divergence(part, B, 0, 1));
    ck_assert_double_infinite(divergence(part, rest, 1, 1));
    tbn_context *context = rig_context();
    double value;
    assert_fails(context, tbn_alpha_beta_divergence(context, A, none, 3, 1, 0, &value),
                 TBN_ERROR_INPUT, "all zeros");
    assert_fails(context, tbn_alpha_beta_divergence(context, negative, B, 3, 1, 0, &value),
                 TBN_ERROR_INPUT, "-1 is not a probability");
    assert_fails(context, tbn_alpha_beta_divergence(context, A, B, 3, NAN, 0, &value),
                 TBN_ERROR_ARGUMENT, "alpha and beta");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("alpha-beta");
    TCase *all = tcase_create("lists");
    tcase_add_test(all, the_named_divergences);
    tcase_add_test(all, scale_does_not_matter);
    tcase_add_test(all, zeros_and_mistakes);
    suite_add_tcase(suite, all);
    return suite;
}
