/* Seeded properties of the reader. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "io/csv_split.h"
#include "support/reading.h"

static tbn_random dice;

static uint32_t below(uint32_t bound) {
    return tbn_random_below(&dice, bound);
}

/* Where each field starts, found a byte at a time. */
static size_t split_slowly(char separator, const char *text, size_t size, uint32_t *starts,
                           size_t *whole) {
    enum { AT_START, IN_TEXT, IN_QUOTES, AFTER_QUOTE } state = AT_START;
    size_t count = 0;
    *whole = 0;
    for (size_t at = 0; at < size; at++) {
        const char byte = text[at];
        const bool blank = byte == ' ' || byte == '\t';
        if (state == IN_QUOTES) {
            if (byte == '"') state = AFTER_QUOTE;
        } else if (byte == '\n' ||
                   (separator == ' ' ? blank && state != AT_START : byte == separator)) {
            starts[count++] = (uint32_t)at + 1;
            if (byte == '\n') *whole = at + 1;
            state = AT_START;
        } else if (byte == '"' && state != IN_TEXT) {
            state = IN_QUOTES;
        } else if (!blank || state != AT_START) {
            state = IN_TEXT;
        }
    }
    return count;
}

START_TEST(the_splitter_agrees_with_a_byte_at_a_time) {
    enum { MOST = 400 };
    static tbn_fields fields;
    dice = tbn_random_start(1, 0);
    for (int trial = 0; trial < 20000; trial++) {
        char text[MOST + TBN_TEXT_PADDING];
        uint32_t starts[MOST];
        const char separator = ",\t "[trial % 3];
        const uint32_t kinds = 6 + below(12);
        for (size_t at = 0; at < sizeof text; at++) text[at] = "\",\n \ta,aaaaaaaaaa"[below(kinds)];
        size_t size = below(MOST), whole;
        split_slowly(separator, text, size, starts, &whole);
        bool same = tbn_whole_rows(separator, text, size) == whole &&
                    tbn_split(reading.context, separator, text, whole, &fields) == TBN_OK;
        const size_t count = split_slowly(separator, text, whole, starts, &whole);
        same = same && fields.count == count &&
               memcmp(fields.starts + 1, starts, count * sizeof *starts) == 0;
        if (!same) ck_abort_msg("trial %d", trial);
    }
    tbn_fields_clear(&fields);
}

/* Labels of every length that the look-up treats apart, some of which need quotes. */
static const char *label_of(uint32_t style, uint32_t value, char text[80]) {
    static const char *const prefixes[] = {
        "",
        "s",
        "state ",
        "a;b,\"c\"\n",
        "\u00e9t\u00e9 number ",
        "a label that is long enough to need the longest keys, or more: "};
    snprintf(text, 80, "%s%u", prefixes[style == TBN_COUNT_OF(prefixes) ? 1 + value % 5 : style],
             value);
    return text;
}

static void write_cell(FILE *file, const char *label, bool messy) {
    const bool quoted = strpbrk(label, ",\"") || (messy && below(3) == 0);
    if (messy && below(4) == 0) fputc(' ', file);
    if (quoted) fputc('"', file);
    for (; *label; label++) {
        if (*label == '"') fputc('"', file);
        fputc(*label, file);
    }
    if (quoted) fputc('"', file);
}

typedef struct shape {
    uint32_t rows, columns, states;
} shape;

/* The value of a cell, or `states` for a gap. New values keep turning up until the last row. */
static uint32_t value_at(shape size, uint32_t row, uint32_t column) {
    tbn_random own = tbn_random_start(column, row);
    const uint32_t states = column % 3 == 2 ? 3 : size.states;
    if (column % 4 == 1 && tbn_random_below(&own, 9) == 0) return size.states;
    return tbn_random_below(&own, column % 2 ? 1 + (uint32_t)((uint64_t)states * row / size.rows)
                                             : states);
}

static const shape shapes[] = {{1, 3, 5},      {63, 7, 4},         {5000, 7, 256},
                               {5000, 7, 257}, {60000, 7, 100000}, {330, 2100, 2000},
                               {700000, 1, 9}, {30000, 14, 10}};

START_TEST(what_is_written_is_read) {
    const shape size = shapes[_i / 2];
    const bool messy = _i % 2;
    dice = tbn_random_start(2, (uint64_t)_i);
    const char separator = ",;\t"[below(3)];
    char text[80];
    FILE *file = fopen(reading.path, "w");
    for (uint32_t column = 0; column < size.columns; column++)
        fprintf(file, "c%u%c", column, column + 1 < size.columns ? separator : '\n');
    for (uint32_t row = 0; row < size.rows; row++) {
        for (uint32_t column = 0; column < size.columns; column++) {
            const uint32_t value = value_at(size, row, column);
            if (column > 0) fputc(separator, file);
            write_cell(file, value == size.states ? "" : label_of(column % 7, value, text), messy);
        }
        fputs(messy && below(2) ? below(9) ? "\r\n" : "\n\n" : "\n", file);
    }
    fclose(file);

    assert_ok(reading.context, read_path(reading.path));
    const tbn_table *table = reading.table;
    ck_assert_uint_eq(tbn_table_row_count(table), size.rows);
    ck_assert_uint_eq(tbn_table_column_count(table), size.columns);
    for (uint32_t column = 0; column < size.columns; column++) {
        for (uint32_t state = 1; state < tbn_table_state_count(table, column); state++) {
            const char *low = tbn_table_state_label(table, column, state - 1),
                       *high = tbn_table_state_label(table, column, state);
            if (column % 7 ? strcmp(low, high) >= 0 : strtod(low, NULL) >= strtod(high, NULL))
                ck_abort_msg("%s before %s", low, high);
        }
        for (uint32_t row = 0; row < size.rows; row++) {
            const uint32_t value = value_at(size, row, column);
            const int32_t state = tbn_table_cell(table, row, column);
            if (state < 0 ? value != size.states
                          : strcmp(tbn_table_state_label(table, column, (uint32_t)state),
                                   label_of(column % 7, value, text)) != 0)
                ck_abort_msg("row %u, column %u", row, column);
        }
    }
}

static tbn_table *read_in_order(const uint32_t *order, uint32_t rows) {
    FILE *file = fopen(reading.path, "w");
    fputs("height,income,answer,weight\n", file);
    for (uint32_t at = 0; at < rows; at++) {
        tbn_random own = tbn_random_start(3, order[at]);
        fprintf(file, "%.17g,", tbn_random_unit(&own) - 0.5);
        fprintf(file, "%u,", order[at] % 3 ? 0 : tbn_random_below(&own, 5000));
        fprintf(file, "%s,", (const char *[]){"yes", "Yes", "no", "NO", "NA"}[order[at] % 5]);
        fprintf(file, "%.9f\n", 1e3 * tbn_random_unit(&own));
    }
    fclose(file);
    assert_ok(reading.context, read_path(reading.path));
    tbn_table *table = reading.table;
    reading.table = NULL;
    return table;
}

START_TEST(the_order_of_the_rows_changes_nothing) {
    enum { ROWS = 20000 };
    static uint32_t order[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) order[row] = row;
    reading.options.tidy = true;
    reading.options.spelling = TBN_SPELLING_FOLD;
    reading.options.weights = "weight";
    tbn_table *first = read_in_order(order, ROWS);
    dice = tbn_random_start(4, 0);
    tbn_random_shuffle(&dice, order, ROWS);
    tbn_table *second = read_in_order(order, ROWS);
    for (uint32_t column = 0; column < 3; column++) {
        ck_assert_uint_eq(tbn_table_state_count(first, column), column < 2 ? 4 : 2);
        for (uint32_t state = 0; state < tbn_table_state_count(first, column); state++)
            ck_assert_str_eq(tbn_table_state_label(first, column, state),
                             tbn_table_state_label(second, column, state));
        for (uint32_t row = 0; row < ROWS; row++)
            if (tbn_table_cell(first, order[row], column) != tbn_table_cell(second, row, column) ||
                tbn_table_row_weight(first, order[row]) != tbn_table_row_weight(second, row))
                ck_abort_msg("row %u, column %u", row, column);
    }
    tbn_table_destroy(first);
    tbn_table_destroy(second);
}

static void choose_options(tbn_read_options *options) {
    static const char *const names[] = {"a", "b"};
    static const double cuts[] = {0, 2};
    static const tbn_declaration declarations[] = {{"a", 3, NULL, cuts}, {"b", 2, names, NULL}};
    tbn_read_options_init(options);
    options->tidy = below(2);
    options->spelling = below(3);
    options->binning = below(2);
    if (below(3) == 0) options->header = below(4);
    if (below(8) == 0) options->skip = below(3);
    if (below(8) == 0) options->footer = below(3);
    if (below(4) == 0) options->bin = (tbn_strings){names, 1};
    if (below(4) == 0) *(below(2) ? &options->counts : &options->weights) = "b";
    options->declarations = declarations;
    options->declaration_count = below(4) ? 0 : below(3);
    options->declared_only = options->allow_absent = options->declaration_count && below(2);
}

/* Under the sanitizers this is the reader's fuzzer. */
START_TEST(any_text_gives_a_sound_table_or_a_message) {
    static const char *const pieces[] = {"1",     "2",  "0",       "1.5",   "-1e308", "1e308",
                                         "1,234", "a",  "A",       "NA",    "",       " ",
                                         ",",     ";",  "\t",      "\"",    "\n",     "\r",
                                         "#",     "'=", "\u00a0",  "\xc3",  "sep=",   "Total",
                                         "$",     "(",  "e\u0301", "\ufeff"};
    dice = tbn_random_start(5, 0);
    int tables = 0;
    for (int trial = 0; trial < 6000; trial++) {
        char text[2048], *end = stpcpy(text, below(5) ? "a,b\n" : "");
        const uint32_t cells = below(40), kinds = 1 + below(TBN_COUNT_OF(pieces));
        for (uint32_t cell = 0; cell < cells; cell++) {
            do end = stpcpy(end, pieces[below(kinds)]);
            while (below(5) == 0 && end < text + 1000);
            end = stpcpy(end, cell % 2 ? "\n" : ",");
        }
        for (char *at = text; trial % 4 == 0 && (at = strchr(at, ','));) *at = ' ';
        choose_options(&reading.options);
        const tbn_status status = read_text(text);
        if (status != TBN_OK) {
            if (status == TBN_ERROR_MEMORY ||
                !strstr(tbn_context_message(reading.context), reading.path))
                ck_abort_msg("trial %d: %s", trial, tbn_context_message(reading.context));
            continue;
        }
        tables += *describe(reading.table) != '\0'; /* which visits every cell's label */
    }
    ck_assert_int_gt(tables, 500);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("random");
    TCase *cases = tcase_create("random");
    tcase_add_checked_fixture(cases, reading_start, reading_end);
    tcase_add_test(cases, the_splitter_agrees_with_a_byte_at_a_time);
    tcase_add_loop_test(cases, what_is_written_is_read, 0, 2 * TBN_COUNT_OF(shapes));
    tcase_add_test(cases, the_order_of_the_rows_changes_nothing);
    tcase_add_test(cases, any_text_gives_a_sound_table_or_a_message);
    suite_add_tcase(suite, cases);
    return suite;
}
