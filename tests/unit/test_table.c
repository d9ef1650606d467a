/* Tables from memory, numbers in cells, and bins. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/reading.h"
#include "table/bins.h"
#include "table/number.h"

static tbn_status create(const tbn_column *columns, size_t count, size_t rows,
                         const double *weights) {
    tbn_table_destroy(reading.table);
    return tbn_table_create(reading.context, columns, count, rows, weights, &reading.table);
}

START_TEST(columns_are_copied_with_gaps_and_weights) {
    const tbn_column columns[] = {
        {"colour", (int32_t[]){1, -1, 0}, 3, STRINGS("z", "y", "x").items},
        {"b", (int32_t[]){0, 1, 1}, 2, NULL}};
    assert_ok(reading.context, create(columns, 2, 3, (double[]){1, 0.25, 0}));
    ck_assert_str_eq(describe(reading.table), "colour{z|y|x} b{0|1}: y,0 ?,1*0.25 z,1*0");
    uint32_t column;
    assert_ok(reading.context, tbn_table_find_column(reading.context, reading.table, "b", &column));
    ck_assert_uint_eq(column, 1);
    assert_fails(reading.context,
                 tbn_table_find_column(reading.context, reading.table, "Color", &column),
                 TBN_ERROR_INPUT, "did you mean \"colour\"?");
}

START_TEST(codes_survive_at_256_and_257_states) {
    enum { ROWS = 140000 };
    static int32_t narrow[ROWS], wide[ROWS];
    for (int32_t row = 0; row < ROWS; row++) {
        narrow[row] = row % 257 - 1;
        wide[row] = row % 258 - 1;
    }
    assert_ok(
        reading.context,
        create((tbn_column[]){{"n", narrow, 256, NULL}, {"w", wide, 257, NULL}}, 2, ROWS, NULL));
    size_t wrong = 0;
    for (size_t row = 0; row < ROWS; row++)
        wrong += tbn_table_cell(reading.table, row, 0) != narrow[row] ||
                 tbn_table_cell(reading.table, row, 1) != wide[row];
    ck_assert_uint_eq(wrong, 0);
}

START_TEST(bad_columns_are_refused) {
    const int32_t codes[] = {0, 2};
    const tbn_column good = {"a", codes, 3, NULL};
    tbn_context *context = reading.context;
    assert_fails(context, create(&(tbn_column){"a", codes, 2, NULL}, 1, 2, NULL), TBN_ERROR_INPUT,
                 "row 2 of column \"a\" has the code 2");
    assert_fails(context, create((tbn_column[]){good, good}, 2, 2, NULL), TBN_ERROR_INPUT,
                 "two columns are named \"a\"");
    assert_fails(context,
                 create(&(tbn_column){"a", codes, 3, STRINGS("x", "y", "x").items}, 1, 2, NULL),
                 TBN_ERROR_INPUT, "\"x\" twice");
    assert_fails(context, create(&(tbn_column){"a", codes, 1U << 30, NULL}, 1, 2, NULL),
                 TBN_ERROR_LIMIT, "16777216 states");
    assert_fails(context, create(&good, 1, 2, (double[]){1, -1}), TBN_ERROR_INPUT, "row 2");
    assert_fails(context, create(&good, 1, 2, (double[]){NAN, 1}), TBN_ERROR_INPUT, "row 1");
    assert_fails(context, create(&good, 1, 2, (double[]){0x1p31, 0x1p31}), TBN_ERROR_LIMIT, "2^32");
    ck_assert_ptr_null(reading.table);
}

START_TEST(numbers_are_read_as_people_write_them) {
    static const struct {
        const char *text;
        double point, comma; /* NaN if it is no number */
    } cases[] = {{"12", 12, 12},
                 {"3.", 3, 3},
                 {"+.5", 0.5, NAN},
                 {"-1,5", NAN, -1.5},
                 {"1,234", 1234, 1.234},
                 {"0,234", NAN, 0.234},
                 {"1.234,5", NAN, 1234.5},
                 {"12,34,567.5", 1234567.5, NAN},
                 {"1\u00a0234,5", NAN, 1234.5},
                 {"1'000", 1000, 1000},
                 {"\u22123", -3, -3},
                 {"(2.5)", -2.5, NAN},
                 {"7-", -7, -7},
                 {"-$4", -4, -4},
                 {"5 kg", 5, 5},
                 {"1E+3", 1000, 1000},
                 {"007", NAN, NAN},
                 {"9007199254740993", NAN, NAN},
                 {"1e999", NAN, NAN},
                 {"18-29", NAN, NAN},
                 {"1,2,3", NAN, NAN},
                 {"2020-01-02", NAN, NAN},
                 {"--1", NAN, NAN},
                 {"-", NAN, NAN},
                 {"", NAN, NAN},
                 {"inf", NAN, NAN},
                 {"0x10", NAN, NAN}};
    for (size_t at = 0; at < TBN_COUNT_OF(cases); at++) {
        for (int mark = 0; mark < 2; mark++) {
            tbn_number number;
            const double expected = mark ? cases[at].comma : cases[at].point;
            const bool valid = tbn_number_read(cases[at].text, ".,"[mark], &number);
            ck_assert_msg(valid ? number.value == expected : isnan(expected), "%s with mark %d",
                          cases[at].text, mark);
        }
    }
}

START_TEST(numbers_round_as_the_c_library_does_and_read_back) {
    tbn_random random = tbn_random_start(1, 0);
    for (int trial = 0; trial < 60000; trial++) {
        char text[128], written[TBN_NUMBER_SIZE];
        const double value =
            (tbn_random_unit(&random) - 0.5) * pow(10, (int)tbn_random_below(&random, 50) - 28);
        snprintf(text, sizeof text, trial % 2 ? "%.*e" : "%.*f",
                 1 + (int)tbn_random_below(&random, 24), value);
        tbn_number number, back;
        if (!tbn_number_read(text, '.', &number) || number.value != strtod(text, NULL) ||
            !tbn_number_read(tbn_number_write(number.value, written), '.', &back) ||
            back.value != number.value)
            ck_abort_msg("%s", text);
    }
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

START_TEST(tallies_sort_as_qsort_does) {
    enum { MOST = 20000 };
    static tbn_tally tallies[MOST];
    static double values[MOST];
    tbn_random random = tbn_random_start(2, (uint64_t)_i);
    size_t count = 1 + tbn_random_below(&random, _i % 2 ? MOST : 100), next = 0;
    for (size_t at = 0; at < count; at++) {
        values[at] = ldexp((double)tbn_random_below(&random, 2U << _i) - 3,
                           (int)tbn_random_below(&random, _i % 3 ? 1 : 900) - 400);
        tallies[at] = (tbn_tally){values[at], 1};
    }
    const size_t total = count;
    qsort(values, count, sizeof *values, compare_doubles);
    assert_ok(reading.context, tbn_tallies_sort(reading.context, tallies, &count));
    for (size_t at = 0; at < count; at++) {
        if (at > 0 && tallies[at].value <= tallies[at - 1].value)
            ck_abort_msg("out of order at %zu", at);
        for (tbn_weight copy = 0; copy < tallies[at].weight; copy++)
            if (values[next++] != tallies[at].value) ck_abort_msg("wrong at %zu", at);
    }
    ck_assert_uint_eq(next, total);
}

START_TEST(distinct_values_fill_the_bins_evenly) {
    enum { MOST = 3000 };
    static tbn_tally tallies[MOST];
    tbn_random random = tbn_random_start(3, (uint64_t)_i);
    const uint32_t bins = 2 + tbn_random_below(&random, 20),
                   count = bins + tbn_random_below(&random, (MOST - 30) >> _i % 10);
    for (uint32_t at = 0; at < count; at++)
        tallies[at] = (tbn_tally){at - 100.0 + 0.9 * tbn_random_unit(&random), TBN_WEIGHT_ONE};
    double cuts[TBN_MAX_BINS];
    uint32_t sizes[TBN_MAX_BINS] = {0};
    ck_assert_uint_eq(tbn_bins_choose(tallies, count, TBN_BINNING_QUANTILES, bins, cuts), bins);
    for (uint32_t at = 0; at < count; at++) sizes[tbn_bin_of(cuts, bins - 1, tallies[at].value)]++;
    for (uint32_t bin = 0; bin < bins; bin++) ck_assert_uint_le(sizes[bin] - count / bins, 1);
}

START_TEST(no_bin_is_empty_and_none_too_many) {
    tbn_random random = tbn_random_start(4, (uint64_t)_i);
    tbn_tally tallies[40];
    const uint32_t bins = 2 + tbn_random_below(&random, 9),
                   count = 1 + tbn_random_below(&random, 40);
    for (uint32_t at = 0; at < count; at++)
        tallies[at] = (tbn_tally){at, TBN_WEIGHT_ONE << tbn_random_below(&random, 12)};
    double cuts[TBN_MAX_BINS];
    const uint32_t made = tbn_bins_choose(tallies, count, TBN_BINNING_QUANTILES, bins, cuts);
    ck_assert_uint_le(made, bins);
    ck_assert(made > 1 || count == 1);
    for (uint32_t cut = 0; cut + 1 < made; cut++)
        ck_assert(cuts[cut] >= (cut ? cuts[cut - 1] + 1 : 0) && cuts[cut] < count - 1);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("table");
    TCase *cases = tcase_create("table");
    tcase_add_checked_fixture(cases, reading_start, reading_end);
    tcase_add_test(cases, columns_are_copied_with_gaps_and_weights);
    tcase_add_test(cases, codes_survive_at_256_and_257_states);
    tcase_add_test(cases, bad_columns_are_refused);
    tcase_add_test(cases, numbers_are_read_as_people_write_them);
    tcase_add_test(cases, numbers_round_as_the_c_library_does_and_read_back);
    tcase_add_loop_test(cases, tallies_sort_as_qsort_does, 0, 24);
    tcase_add_loop_test(cases, distinct_values_fill_the_bins_evenly, 0, 100);
    tcase_add_loop_test(cases, no_bin_is_empty_and_none_too_many, 0, 200);
    suite_add_tcase(suite, cases);
    return suite;
}
