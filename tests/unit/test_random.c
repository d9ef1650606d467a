#include <math.h>

#include "base/random.h"
#include "support/suite.h"

/* The first of Random123's known answers for Philox 4x32-10. */
START_TEST(seed_zero_gives_the_published_block) {
    const uint32_t expected[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
    tbn_random random = tbn_random_start(0, 0);
    for (size_t i = 0; i < 4; i++) ck_assert_uint_eq(tbn_random_bits(&random), expected[i]);
    ck_assert_uint_ne(tbn_random_bits(&random), expected[0]);
    for (int bit = 0; bit < 64; bit++) {
        tbn_random seed = tbn_random_start(1ULL << bit, 0);
        tbn_random stream = tbn_random_start(0, 1ULL << bit);
        ck_assert_uint_ne(tbn_random_bits(&seed), expected[0]);
        ck_assert_uint_ne(tbn_random_bits(&stream), expected[0]);
    }
}
END_TEST

/* Without rejection, half the draws below 3 * 2^30 would be multiples of 3. */
START_TEST(draws_are_uniform) {
    enum { DRAWS = 30000 };
    tbn_random random = tbn_random_start(1, 2);
    double multiples = 0, sum = 0, fixed_points = 0;
    for (int i = 0; i < DRAWS; i++) {
        uint32_t items[] = {0, 1, 2};
        tbn_random_shuffle(&random, items, 3);
        fixed_points += items[2] == 2;
        multiples += tbn_random_below(&random, 3U << 30) % 3 == 0;
        sum += tbn_random_unit(&random);
    }
    ck_assert_double_eq_tol(fixed_points / DRAWS, 1.0 / 3, 0.01);
    ck_assert_double_eq_tol(multiples / DRAWS, 1.0 / 3, 0.01);
    ck_assert_double_eq_tol(sum / DRAWS, 0.5, 0.01);
}
END_TEST

START_TEST(binomials_have_the_right_chances) {
    enum { DRAWS = 20000, HUGE_DRAWS = 400 };
    const double chances[] = {0.2401, 0.4116, 0.2646, 0.0756, 0.0081};
    double seen[5] = {0}, sum = 0, squares = 0;
    tbn_random random = tbn_random_start(3, 0);
    for (int i = 0; i < DRAWS; i++) seen[tbn_random_binomial(&random, 4, 0.3)]++;
    for (int k = 0; k < 5; k++)
        ck_assert_double_eq_tol(seen[k] / DRAWS, chances[k], 4 * sqrt(chances[k] / DRAWS));
    for (int i = 0; i < HUGE_DRAWS; i++) {
        const double z = (tbn_random_binomial(&random, 4000000000U, 0.75) - 3e9) / sqrt(7.5e8);
        sum += z;
        squares += z * z;
    }
    ck_assert_double_eq_tol(sum / HUGE_DRAWS, 0, 0.2);
    ck_assert_double_eq_tol(squares / HUGE_DRAWS, 1, 0.25);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("random");
    TCase *tests = tcase_create("random");
    tcase_add_test(tests, seed_zero_gives_the_published_block);
    tcase_add_test(tests, draws_are_uniform);
    tcase_add_test(tests, binomials_have_the_right_chances);
    suite_add_tcase(suite, tests);
    return suite;
}
