/* Batched tests of independence, against the oracle. The command's tests cover the rest. */
#include <math.h>

#include "support/rig.h"

enum { COLUMNS = 7, PAIRS = 40 };

static long double likelihood(const plain_table *shown, const uint32_t *columns, uint32_t parents) {
    const tbn_score_options options = score_named("loglik");
    oracle_cells cells = oracle_count(shown, columns, parents + 1);
    const long double value =
        oracle_score(shown, &options, &(tbn_family){columns[parents], parents, columns}, &cells);
    oracle_cells_destroy(&cells);
    return value;
}

START_TEST(tests_match_the_oracle) {
    tbn_random random = tbn_random_start(1, 0);
    plain_table plain = synthetic_table(&random, 500, COLUMNS, (const uint32_t[]){2, 3, 4, 0});
    tbn_view_options whole;
    tbn_view_options_init(&whole);
    plain_table shown = oracle_view(&plain, &whole);
    uint32_t orders[PAIRS][COLUMNS]; /* y, the given columns, x */
    tbn_pair pairs[PAIRS];
    for (uint32_t i = 0; i < PAIRS; i++) {
        for (uint32_t c = 0; c < COLUMNS; c++) orders[i][c] = c;
        tbn_random_shuffle(&random, orders[i], COLUMNS);
        pairs[i] = (tbn_pair){orders[i][i % 4 + 1], orders[i][0], {orders[i] + 1, i % 4}};
    }
    rig subject = rig_create(&plain, NULL);
    tbn_info *info;
    tbn_dependence found[PAIRS];
    must(tbn_info_create(subject.view, &info));
    must(tbn_info_test(info, pairs, PAIRS, found));
    for (uint32_t i = 0; i < PAIRS; i++) {
        const tbn_pair *pair = &pairs[i];
        const uint32_t size = pair->given.size;
        const long double g2 =
            2 * (likelihood(&shown, orders[i], size + 1) - likelihood(&shown, orders[i] + 1, size));
        uint32_t degrees = (plain.state_counts[pair->x] - 1) * (plain.state_counts[pair->y] - 1);
        for (uint32_t c = 0; c < size; c++) degrees *= plain.state_counts[pair->given.columns[c]];
        ck_assert(oracle_accepts(found[i].statistic, g2));
        ck_assert_double_eq(found[i].degrees, degrees);
        ck_assert(fabsl(found[i].p_value / oracle_chi_square_tail(g2, degrees) - 1) < 1e-6L);
        double matrix[COLUMNS][COLUMNS];
        must(tbn_info_matrix(info, pair->given, &matrix[0][0]));
        ck_assert_double_eq(matrix[pair->x][pair->y], found[i].information);
    }
    assert_fails(rig_context(), tbn_info_test(info, &(tbn_pair){3, 3, {NULL, 0}}, 1, found),
                 TBN_ERROR_ARGUMENT, "c3");
    tbn_info_destroy(info);
    rig_destroy(&subject);
    plain_table_destroy(&shown);
    plain_table_destroy(&plain);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("info");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, tests_match_the_oracle);
    suite_add_tcase(suite, tests);
    return suite;
}
