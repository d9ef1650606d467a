/* Frames. The Python tests compare them with files at large; these are the edges of each type. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/reading.h"

#define COLUMN(column_name, kind, element, ...)                                                    \
    ((tbn_frame_column){.name = (column_name),                                                     \
                        .type = TBN_CELL_##kind,                                                   \
                        .cells = (const element[]){__VA_ARGS__},                                   \
                        .stride = sizeof(element)})

static tbn_status read_frame(const tbn_frame_column *columns, size_t count, size_t rows) {
    const tbn_frame frame = {columns, count, rows};
    reading.options.frame = &frame;
    const tbn_status status = read_path("the frame");
    reading.options.frame = NULL;
    return status;
}

static void assert_column(tbn_frame_column column, size_t rows, const char *expected) {
    assert_ok(reading.context, read_frame(&column, 1, rows));
    ck_assert_str_eq(describe(reading.table), expected);
}

START_TEST(numbers_of_every_type_are_sorted_states) {
    assert_column(COLUMN("a", INT8, int8_t, 10, -1, 9), 3, "a{-1|9|10}: 10 -1 9");
    assert_column(COLUMN("a", INT8, int8_t, 127, -128), 2, "a{-128|127}: 127 -128");
    assert_column(COLUMN("a", UINT8, uint8_t, 255, 0), 2, "a{0|255}: 255 0");
    assert_column(COLUMN("a", INT16, int16_t, 256, 0), 2, "a{0|256}: 256 0");
    assert_column(COLUMN("a", UINT16, uint16_t, 65535, 1), 2, "a{1|65535}: 65535 1");
    assert_column(COLUMN("a", INT32, int32_t, -2, 1), 2, "a{-2|1}: -2 1");
    assert_column(COLUMN("a", UINT32, uint32_t, UINT32_MAX), 1, "a{4294967295}: 4294967295");
    assert_column(COLUMN("a", INT64, int64_t, INT64_MIN), 1,
                  "a{-9223372036854775808}: -9223372036854775808");
    assert_column(COLUMN("a", UINT64, uint64_t, UINT64_MAX), 1,
                  "a{18446744073709551615}: 18446744073709551615");
    assert_column(COLUMN("a", FLOAT32, float, 0.1F, 1234.567F), 2, "a{0.1|1234.567}: 0.1 1234.567");
    assert_column(COLUMN("a", FLOAT64, double, -0.0, 0, 1.234), 3, "a{0|1.234}: 0 0 1.234");
    assert_column(COLUMN("a", BOOL, bool, true, false), 2, "a{False|True}: True False");
}
END_TEST

START_TEST(labels_are_sorted_unless_they_are_declared) {
    tbn_frame_column column = COLUMN("a", INT8, int8_t, 0, -1, 2, 3);
    column.labels = (const char *const[]){"low", "unseen", " high", "NA"};
    column.label_count = 4;
    reading.options.keep_empty_rows = true;
    assert_column(column, 4, "a{high|low}: low ? high ?");
    column.declared = true;
    assert_column(column, 4, "a{low|unseen| high|NA}: low ?  high NA");
    column.label_count = 3;
    assert_fails(reading.context, read_frame(&column, 1, 4), TBN_ERROR_INPUT,
                 "row 4: column \"a\" has the code 3");
}
END_TEST

START_TEST(empty_rows_are_passed_over_and_still_numbered) {
    tbn_frame_column columns[] = {COLUMN("a", FLOAT64, double, NAN, 1, NAN, 2),
                                  COLUMN("n", INT32, int32_t, 7, 3, 2, -1)};
    columns[1].missing = (const bool[]){true, false, false, false};
    assert_ok(reading.context, read_frame(columns, 2, 4));
    ck_assert_str_eq(describe(reading.table), "a{1|2} n{-1|2|3}: 1,3 ?,2 2,-1");
    reading.options.counts = "n";
    assert_fails(reading.context, read_frame(columns, 2, 4), TBN_ERROR_INPUT,
                 "the frame, row 4: column \"n\" has \"-1\"");
}
END_TEST

START_TEST(measurements_are_binned_as_their_text_is) {
    enum { ROWS = 5000 };
    static float cells[ROWS];
    static char text[ROWS * 16] = "x,y\n";
    char *end = text + 4;
    for (int row = 0; row < ROWS; row++) {
        const int cents = row % 7 ? row * 7919 % 4001 : -9900;
        cells[row] = (float)cents / 100;
        end += sprintf(end, "%g,0\n", cents / 100.0);
    }
    reading.options.na = STRINGS("-99");
    assert_ok(reading.context, read_text(text));
    tbn_table *file = reading.table;
    reading.table = NULL;
    const tbn_frame_column column = {"x", TBN_CELL_FLOAT32, cells, .stride = sizeof *cells};
    assert_ok(reading.context, read_frame(&column, 1, ROWS));
    ck_assert_mem_eq(tbn_table_cuts(reading.table, 0), tbn_table_cuts(file, 0), 3 * sizeof(double));
    static int32_t states[ROWS];
    tbn_table_copy_column(reading.table, 0, states);
    for (size_t row = 0; row < ROWS; row++) ck_assert(states[row] == tbn_table_cell(file, row, 0));
    tbn_table_destroy(file);

    cells[ROWS - 1] = INFINITY;
    assert_fails(reading.context, read_frame(&column, 1, ROWS), TBN_ERROR_INPUT,
                 "row 5000: \"inf\" in column \"x\" is not a number");
}
END_TEST

START_TEST(an_array_of_rows_is_read_in_tiles) {
    enum { ROWS = 1300, WIDTH = 4 };
    static int64_t cells[ROWS][WIDTH];
    for (int row = 0; row < ROWS; row++) cells[row][0] = cells[row][1] = row % 3 - 1;
    cells[ROWS - 1][1] = 256;
    const tbn_frame_column columns[] = {
        {"a", TBN_CELL_INT64, &cells[0][0], .stride = sizeof *cells},
        {"b", TBN_CELL_INT64, &cells[0][1], .stride = sizeof *cells}};
    assert_ok(reading.context, read_frame(columns, 2, ROWS));
    for (uint32_t cell = 0; cell < 2 * ROWS; cell++) {
        const int32_t state = tbn_table_cell(reading.table, cell / 2, cell % 2);
        const char *label = tbn_table_state_label(reading.table, cell % 2, (uint32_t)state);
        ck_assert_int_eq(strtol(label, NULL, 10), cells[cell / 2][cell % 2]);
    }
}
END_TEST

/* Arrow's structs as words, by the C data interface: a stream of two equal arrays of utf8. */
static int arrays_left;

static void release(void *words) {
    (void)words;
}

static int get_schema(void *stream, uintptr_t *schema) {
    (void)stream;
    schema[0] = (uintptr_t) "u";
    schema[7] = (uintptr_t)release;
    return 0;
}

static int get_next(void *stream, uintptr_t *array) {
    (void)stream;
    static const int32_t offsets[] = {0, 1, 3, 3, 22, 24};
    static const uint8_t valid = 0x1b;
    static const void *buffers[] = {&valid, offsets, "xnoa rather long labelno"};
    const uintptr_t words[] = {
        4, 1, 1, 3, 0, (uintptr_t)buffers, 0, 0, arrays_left-- > 0 ? (uintptr_t)release : 0};
    memcpy(array, words, sizeof words);
    return 0;
}

START_TEST(arrow_text_is_read_from_its_offset) {
    const uintptr_t stream[] = {(uintptr_t)get_schema, (uintptr_t)get_next};
    const tbn_frame_column column = {"a", TBN_CELL_ARROW_TEXT, .cells = stream};
    reading.options.keep_empty_rows = true;
    arrays_left = 2;
    assert_column(
        column, 8,
        "a{a rather long label|no}: no ? a rather long label no no ? a rather long label no");
    arrays_left = 2;
    assert_fails(reading.context, read_frame(&column, 1, 7), TBN_ERROR_ARGUMENT,
                 "stream of 7 texts");
}
END_TEST

static bool spell(const void *object, const char **text, size_t *length) {
    *text = object;
    *length = object ? strcspn(object, ",") : 0;
    return !object || **text != '!';
}

START_TEST(objects_with_one_text_are_one_state) {
    const char *cells[] = {"no,1", NULL, "yes", "no,2", "!"};
    const tbn_frame_column column = {"a", TBN_CELL_OBJECT, cells, sizeof *cells, .spell = spell};
    reading.options.keep_empty_rows = true;
    assert_column(column, 4, "a{no|yes}: no ? yes no");
    assert_fails(reading.context, read_frame(&column, 1, 5), TBN_ERROR_INPUT, "row 5 of column");
}
END_TEST

START_TEST(faulty_frames_are_refused) {
    const tbn_frame_column twins[] = {COLUMN("a", INT8, int8_t, 1), COLUMN("a ", INT8, int8_t, 1)};
    assert_fails(reading.context, read_frame(twins, 2, 1), TBN_ERROR_INPUT, "is repeated");
    assert_fails(reading.context, read_frame(twins, 1, 0), TBN_ERROR_INPUT, "no rows");
    assert_fails(reading.context, read_frame(twins, 0, 1), TBN_ERROR_INPUT, "no columns");
    assert_fails(reading.context, read_frame(&COLUMN("\xe9", INT8, int8_t, 1), 1, 1),
                 TBN_ERROR_ARGUMENT, "UTF-8");
    assert_fails(reading.context, read_frame(&COLUMN("a", FLOAT64, double, NAN), 1, 1),
                 TBN_ERROR_INPUT, "every cell");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("frame");
    TCase *cases = tcase_create("frame");
    tcase_add_checked_fixture(cases, reading_start, reading_end);
    tcase_add_test(cases, numbers_of_every_type_are_sorted_states);
    tcase_add_test(cases, labels_are_sorted_unless_they_are_declared);
    tcase_add_test(cases, empty_rows_are_passed_over_and_still_numbered);
    tcase_add_test(cases, measurements_are_binned_as_their_text_is);
    tcase_add_test(cases, an_array_of_rows_is_read_in_tiles);
    tcase_add_test(cases, arrow_text_is_read_from_its_offset);
    tcase_add_test(cases, objects_with_one_text_are_one_state);
    tcase_add_test(cases, faulty_frames_are_refused);
    suite_add_tcase(suite, cases);
    return suite;
}
