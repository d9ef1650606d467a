/* What becomes of a column: states, bins, gaps, weights, or nothing. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "support/reading.h"

/* A column `name` of cells that `format` makes of first + step * (row % period), beside a column
 * of text, and then `last`. */
static const char *series(const char *name, const char *format, double first, double step,
                          int period, int rows, const char *last) {
    static char text[1 << 16];
    char *end = text + sprintf(text, "%s;other\n", name);
    for (int row = 0; row < rows; row++) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        end += sprintf(end, format, first + step * (row % period));
#pragma GCC diagnostic pop
        end = stpcpy(end, ";o\n");
    }
    stpcpy(end, last);
    return text;
}

static const char *fate(const char *name, const char *format, double first, double step, int period,
                        int rows) {
    assert_ok(reading.context, read_text(series(name, format, first, step, period, rows, "")));
    return note_on(name);
}

START_TEST(spellings_of_a_number_are_one_state) {
    assert_reads("n,code,mixed\n10,01,1.0\n2.0,1,1\n2,001,5+\n-0,1,1\n",
                 "n{0|2|10} code{001|01|1} mixed{1|5+}: 10,01,1 2,1,1 2,001,5+ 0,1,1");
    assert_reads("v\n1.1\n1.10\n", "v{1.1}: 1.1 1.1");
    ck_assert_str_eq(reading.notice, "merged in v (\"1.1\" and \"1.10\" are one state)");
    reading.options.categorical = STRINGS("v");
    assert_reads("v\n1.1\n1.10\n", "v{1.1|1.10}: 1.1 1.10");
}

START_TEST(missing_cells_are_gaps) {
    assert_reads("a,n\nNone,1\nNA,nan\n?,2\nNa,N/A\n,NaN\n",
                 "a{Na|None} n{1|2}: None,1 ?,? ?,2 Na,? ?,?");
    ck_assert_str_eq(reading.notice, "missing cells in a (3), n (3)");
    assert_refused("a,n\nx,1\nx,#DIV/0!\n", "line 3 (row 2): \"#DIV/0!\" in column \"n\"");
    reading.options.na = STRINGS("unknown", "-99");
    assert_reads("a,n\nNA,1\nunknown,-99.0\n,2\n", "a{NA} n{1|2}: NA,1 ?,? ?,2");
}

START_TEST(labels_that_are_alike_need_a_choice) {
    static const char text[] = "a\nyes\nYes\nno\nYes\n\u00c9t\u00e9\n\u00e9t\u00e9.\n";
    assert_reads("a\ne\u0301\n\u00e9\n", "a{\u00e9}: \u00e9 \u00e9");
    assert_refused(text, "line 3 (row 2): column \"a\" has \"Yes\" beside \"yes\"");
    reading.options.spelling = TBN_SPELLING_KEEP;
    assert_reads("a\nAa\naa\n", "a{Aa|aa}: Aa aa");
    reading.options.spelling = TBN_SPELLING_FOLD;
    assert_reads(text, "a{Yes|no|\u00c9t\u00e9}: Yes Yes no Yes \u00c9t\u00e9 \u00c9t\u00e9");
}

START_TEST(scoring_bins_fractions_alone_and_drops_nothing) {
    ck_assert_str_eq(fate("x", "%.0f", 1, 1, 300, 300), "");
    ck_assert_uint_eq(tbn_table_state_count(reading.table, 0), 300);
    ck_assert_str_eq(fate("x", "t%.0f", 1, 1, 300, 300), "");
    ck_assert_str_eq(fate("x", "%.1f", 0.5, 0.5, 10, 100), "");
    ck_assert_str_eq(fate("x", "%.1f", 0.5, 0.5, 12, 120), "4 bins; cut at 1.5, 3, 4.5");
}

START_TEST(learning_tidies_the_columns) {
    reading.options.tidy = true;
    ck_assert_str_eq(fate("x", "%.0f", 1, 1, 32, 64), "");
    ck_assert_str_eq(fate("x", "%.0f", 1, 1, 36, 72), "4 bins; cut at 9, 18, 27");
    ck_assert_str_eq(fate("x", "%.0f", 10, 10, 40, 40), "4 bins; cut at 100, 200, 300");
    ck_assert_str_eq(fate("x", "$%.2f", 1, 1, 36, 72), "4 bins; cut at 9, 18, 27");
    ck_assert_str_eq(fate("x", "%.0f", 7, 1, 40, 40), "left out (a row number)");
    ck_assert_str_eq(fate("userId", "%.0f", 10, 10, 40, 80), "left out (an identifier)");
    ck_assert_str_eq(fate("acid", "%.0f", 10, 10, 40, 80), "4 bins; cut at 100, 200, 300");
    ck_assert_str_eq(fate("x", "t%.0f", 1, 1, 6, 6), "left out (different in every row)");
    ck_assert_str_eq(fate("x", "t%.0f", 1, 1, 33, 329), "left out (free text)");
    ck_assert_str_eq(fate("x", "t%.0f", 1, 1, 33, 330), "");
    ck_assert_str_eq(fate("x", "t%.0f", 1, 1, 32, 33), "");
    assert_reads("half,most,same\nx,x,k\n,,k\ny,,k\n,,k\n", "half{x|y} same{k}: x,k ?,k y,k ?,k");
    uint32_t column;
    assert_fails(reading.context,
                 tbn_table_find_column(reading.context, reading.table, "most", &column),
                 TBN_ERROR_INPUT, "left out (over half missing)");
    assert_refused("x\na\nb\nc\nd\ne\n", "no column is left");
    reading.options.keep = STRINGS("x");
    ck_assert_str_eq(fate("x", "t%.0f", 1, 1, 40, 40), "");
    reading.options.categorical = STRINGS("x");
    ck_assert_str_eq(fate("x", "%.1f", 1, 0.5, 40, 40), "");
}

START_TEST(measurements_in_doubt_are_refused) {
    assert_refused(series("x", "%.1f", 0.5, 1, 40, 40, "ca. 3;o\n"),
                   "line 42 (row 41): \"ca. 3\" in column \"x\" is not a number");
    assert_refused(series("x", "1,%.0f", 100, 1, 40, 40, ""), "--decimal");
    assert_refused(series("x", "1.%.0f", 100, 1, 40, 40, "950;o\n"),
                   "\"1.100\" in column \"x\" may have decimals or thousands");
    assert_ok(reading.context, read_text(series("x", "1,%.0f", 101, 1, 39, 39, "1,14;o\n")));
    ck_assert_str_eq(note_on("x"), "4 bins; cut at 1.11, 1.12, 1.13");
    reading.options.decimal = '.';
    reading.options.tidy = true;
    ck_assert_str_eq(fate("x", "1,%.0f", 101, 1, 40, 80), "4 bins; cut at 1110, 1120, 1130");
}

START_TEST(a_value_that_fills_a_bin_gets_its_own) {
    static char zeros[2048];
    for (char *end = zeros; end < zeros + 1600;) end = stpcpy(end, "0;o\n");
    reading.options.tidy = true;
    assert_ok(reading.context, read_text(series("x", "%.0f", 10, 10, 60, 60, zeros)));
    ck_assert_str_eq(note_on("x"), "4 bins; cut at 0, 200, 400");
    assert_ok(reading.context, read_text(series("x", "%.0f", -30, 1, 61, 61, zeros)));
    ck_assert_str_eq(note_on("x"), "4 bins; cut at -1, 0, 15");
}

START_TEST(bins_are_stored_and_reused) {
    reading.options.bin = STRINGS("x");
    reading.options.bins = 3;
    assert_ok(reading.context, read_text("x\n0\n0\n0\n0\n0\n0\n0\n0\n2\n7\n?\n"));
    ck_assert_str_eq(reading.notice,
                     "binned x (2 bins, not 3, as values repeat); missing cells in x (1)");
    ck_assert_int_eq(tbn_table_cell(reading.table, 10, 0), -1);
    const double cut = tbn_table_cuts(reading.table, 0)[0];
    reading.options.binning = TBN_BINNING_WIDTHS;
    assert_reads("x\n0\n1\n3\n9\n",
                 "x{(-inf,3]|(3,6]|(6,inf)}: (-inf,3] (-inf,3] (-inf,3] (6,inf)");
    assert_reads("x\n5\n5\n", "x{(-inf,inf)}: (-inf,inf) (-inf,inf)");
    assert_refused("x\na\nb\n", "cannot be binned");

    reading.options.declarations = &(tbn_declaration){"x", 2, STRINGS("none", "some").items, &cut};
    reading.options.declaration_count = 1;
    assert_reads("x\n99\n-5\n0\n?\nsome\n", "x{none|some}: some none none ? some");
    assert_refused("x\n1\nmany\n", "line 3 (row 2): \"many\" in column \"x\" is not a number");
}

START_TEST(a_stored_model_is_matched) {
    const tbn_declaration model[] = {{"y", 3, STRINGS(">50K", "<=50K", "NA").items, NULL},
                                     {"n", 2, STRINGS("2.0", "1").items, NULL}};
    reading.options.declarations = model;
    reading.options.declaration_count = 2;
    reading.options.declared_only = true;
    assert_reads("n,extra,y\n2,Yes,NA\n1.0,yes,?\n", "y{>50K|<=50K|NA} n{2.0|1}: NA,2.0 ?,1");
    assert_refused("y,n\n>50K,1\n\n<=50K.,1\n",
                   "line 4 (row 2): \"<=50K.\" is not a state of column \"y\"; it is \"<=50K\" but "
                   "for a trailing full stop");
    assert_refused("y,n\n<50K,1\n", "did you mean");
    assert_refused("y,n\nNA,3\n", "\"3\" is not a state of column \"n\", which has \"2.0\", \"1\"");
    assert_refused("y,m\nNA,1\n", "there is no column \"n\"");
    reading.options.allow_absent = true;
    reading.options.spelling = TBN_SPELLING_FOLD;
    assert_reads("y,m\n<=50k.,1\n", "y{>50K|<=50K|NA} n{2.0|1}: <=50K,?");
    assert_refused("y,N\nNA,1\n", "is it \"N\"?");
    assert_refused("p,q\nx,1\n", "none of its columns");
}

START_TEST(columns_are_chosen_by_name) {
    static const char text[] = "a,b,size\nx,y,z\n";
    reading.options.drop = STRINGS("b");
    assert_reads(text, "a{x} size{z}: x,z");
    reading.options.columns = STRINGS("size", "b");
    assert_reads(text, "size{z}: z");
    reading.options.keep = STRINGS("b");
    assert_fails(reading.context, read_text(text), TBN_ERROR_ARGUMENT,
                 "dropped, but also asked for");
    reading.options.keep = STRINGS("szie");
    assert_refused(text, "there is no column \"szie\"; did you mean \"size\"?");
    reading.options.bins = 1;
    assert_fails(reading.context, read_text(text), TBN_ERROR_ARGUMENT, "number of bins");
}

START_TEST(counts_are_repeated_rows_and_survey_weights_are_scaled) {
    reading.options.counts = "w";
    assert_reads("a,w\nx,3\ny,0\nx,1.5\n", "a{x|y}: x*3 y*0 x*1.5");
    assert_refused("a,w\nx,3\ny,NA\n", "line 3 (row 2): column \"w\" has \"NA\"");
    assert_refused("a,w\nx,-3\n", "0 or more");
    assert_fails(reading.context, read_text("a,w\nx,3e9\ny,3e9\n"), TBN_ERROR_LIMIT, "--weights");
    reading.options.tidy = true;
    reading.options.bin = STRINGS("b");
    reading.options.bins = 2;
    assert_ok(reading.context, read_text("a,b,w\n1,1,1\n2,2,1\n3,3,1\n4,4,2\n5,5,2\n6,6,3\n"));
    ck_assert_str_eq(reading.notice, "binned b; rows weighted by w (counts of 10 rows)");
    ck_assert_double_eq(tbn_table_cuts(reading.table, 1)[0], 4);

    tbn_read_options_init(&reading.options);
    reading.options.weights = "w"; /* the sum is 4e9, and the effective size 16 / 10 */
    assert_reads("a,w\nx,3e9\ny,1e9\n", "a{x|y}: x*1.2 y*0.4");
}

Suite *test_suite(void) {
    Suite *suite = suite_create("columns");
    TCase *cases = tcase_create("columns");
    tcase_add_checked_fixture(cases, reading_start, reading_end);
    tcase_add_test(cases, spellings_of_a_number_are_one_state);
    tcase_add_test(cases, missing_cells_are_gaps);
    tcase_add_test(cases, labels_that_are_alike_need_a_choice);
    tcase_add_test(cases, scoring_bins_fractions_alone_and_drops_nothing);
    tcase_add_test(cases, learning_tidies_the_columns);
    tcase_add_test(cases, measurements_in_doubt_are_refused);
    tcase_add_test(cases, a_value_that_fills_a_bin_gets_its_own);
    tcase_add_test(cases, bins_are_stored_and_reused);
    tcase_add_test(cases, a_stored_model_is_matched);
    tcase_add_test(cases, columns_are_chosen_by_name);
    tcase_add_test(cases, counts_are_repeated_rows_and_survey_weights_are_scaled);
    suite_add_tcase(suite, cases);
    return suite;
}
