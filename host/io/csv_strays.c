#include "io/csv_strays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "table/number.h"
#include "table/spelling.h"

enum {
    MOST_NAME_ROWS = 2,
    ROWS_PER_ANSWER = 8,
    MANY_ROWS = 32,
    SURE_WORDS = 4,
    SHORT_CELL = 64,
    FEWEST_TERMS = 3
};

static const char TOTALS[] = "a row of totals";

/* "Average" is an answer too, so the later words count only below many rows that lack them. */
static bool is_total(tbn_span cell, size_t row_count) {
    static const char *const words[] = {"total", "totals",  "grand total", "sum",
                                        "mean",  "average", "median"};
    const size_t length = cell.length - (cell.length > 0 && cell.text[cell.length - 1] == ':');
    for (size_t at = 0; at < (row_count < MANY_ROWS ? SURE_WORDS : TBN_COUNT_OF(words)); at++)
        if (length == strlen(words[at]) && strncasecmp(cell.text, words[at], length) == 0)
            return true;
    return false;
}

static bool is_phrase(tbn_span cell) {
    return memchr(cell.text, ' ', cell.length);
}

static bool is_note(const tbn_fields *fields, uint32_t first, uint32_t width) {
    for (uint32_t field = first + 1; field < first + width; field++)
        if (tbn_field_view(fields, field).length > 0) return false;
    return width > 1 && is_phrase(tbn_field_view(fields, first));
}

/* A row's label is its first cell that is not empty. */
static uint32_t label_place(const tbn_fields *fields, uint32_t first, uint32_t width) {
    uint32_t place = 0;
    while (place + 1 < width && tbn_field_view(fields, first + place).length == 0) place++;
    return place;
}

static tbn_span label_of(const tbn_fields *fields, uint32_t first, uint32_t width) {
    return tbn_field_view(fields, first + label_place(fields, first, width));
}

/* Whether the rows from `row` on are few, and each has a label that is new to its column. */
static bool are_novel(const tbn_fields *fields, const uint32_t *firsts, size_t row, size_t count,
                      uint32_t width) {
    if (count - row > MANY_ROWS) return false;
    for (; row < count; row++) {
        const uint32_t place = label_place(fields, firsts[row], width);
        const tbn_span cell = tbn_field_view(fields, firsts[row] + place);
        for (size_t earlier = 0; earlier < row; earlier++) {
            const tbn_span other = tbn_field_view(fields, firsts[earlier] + place);
            if (other.length == cell.length && strncasecmp(other.text, cell.text, cell.length) == 0)
                return false;
        }
    }
    return true;
}

/* Notes stand below an empty row, or below many rows that start with no phrase. */
static bool are_set_off(const tbn_fields *fields, const uint32_t *firsts, size_t row,
                        uint32_t width) {
    if (row == 0) return false;
    const uint32_t last = fields->starts[firsts[row - 1] + width] - 1;
    if (tbn_count_lines(fields->text + last, fields->starts[firsts[row]] - last) > 1) return true;
    for (size_t earlier = 0; earlier < row; earlier++)
        if (is_phrase(tbn_field_view(fields, firsts[earlier]))) return false;
    return row >= MANY_ROWS;
}

tbn_footer tbn_footer_find(const tbn_fields *fields, const uint32_t *firsts, size_t count,
                           uint32_t width) {
    size_t notes = count;
    while (notes > 0 && is_note(fields, firsts[notes - 1], width)) notes--;
    size_t data = notes;
    while (data > 0 && is_total(label_of(fields, firsts[data - 1], width), count)) data--;
    if (data < notes && are_novel(fields, firsts, data, count, width))
        return (tbn_footer){count - data, TOTALS, false};
    if (notes < count && are_novel(fields, firsts, notes, count, width) &&
        are_set_off(fields, firsts, notes, width))
        return (tbn_footer){count - notes, "a closing note", false};
    return (tbn_footer){.unlabelled = count > 0 && label_place(fields, firsts[count - 1], width)};
}

/* 0 if the field is empty, and NaN if it is any other text. */
static double number_in(const char *field, char decimal) {
    char copy[SHORT_CELL];
    const size_t length = strlen(field);
    if (length >= sizeof copy) return NAN;
    const char *cell = tbn_field_clean(memcpy(copy, field, length + 1), length);
    tbn_number number = {0};
    return !*cell || tbn_number_read(cell, decimal, &number) ? number.value : NAN;
}

/* Counts a last cell that is the sum of the numbers above it in `sums`, and any other but an empty
 * one or a zero in `others`. A sum of fractions may have been rounded. */
static tbn_status judge_sum(tbn_context *context, const tbn_csv_column *column, size_t row_count,
                            char decimal, size_t *sums, size_t *others) {
    double *known, sum = 0, last = 0;
    size_t terms = 0;
    bool whole = true;
    TBN_TRY(TBN_ALLOCATE(context, known, column->known.count));
    for (uint32_t i = 0; i < column->known.count; i++)
        known[i] = number_in(tbn_dictionary_text(&column->known, i), decimal);
    const char *rest = column->rest.text;
    for (size_t row = 0; row < row_count; row++) {
        if (!isnan(last) && last != 0) sum += last, terms++, whole &= last == floor(last);
        if (column->rest.size > 0 && row >= column->rest_row) {
            last = number_in(rest, decimal);
            rest += strlen(rest) + 1;
        } else {
            last = known[column->code_size == 1 ? ((const uint8_t *)column->codes)[row]
                                                : ((const uint32_t *)column->codes)[row]];
        }
    }
    free(known);
    if (last != 0)
        ++*(terms >= FEWEST_TERMS && fabs(last - sum) <= (whole ? 0 : 1e-3 * fabs(sum)) ? sums
                                                                                        : others);
    return TBN_OK;
}

tbn_status tbn_footer_find_sums(tbn_context *context, const tbn_csv_column *columns,
                                size_t column_count, size_t row_count, char decimal,
                                tbn_footer *footer) {
    size_t sums = 0, others = 0;
    for (size_t i = 0; footer->unlabelled && i < column_count; i++)
        TBN_TRY(judge_sum(context, &columns[i], row_count, decimal, &sums, &others));
    if (sums > 0 && sums >= others) *footer = (tbn_footer){1, TOTALS, false};
    return TBN_OK;
}

static bool is_word(const tbn_dictionary *known, uint32_t number) {
    char copy[SHORT_CELL];
    const size_t length = tbn_dictionary_length(known, number);
    if (length >= sizeof copy) return true;
    const char *cell =
        tbn_field_clean(memcpy(copy, tbn_dictionary_text(known, number), length + 1), length);
    tbn_number value;
    return *cell && !tbn_label_needs_guard(cell) && !tbn_number_read(cell, '.', &value) &&
           !tbn_number_read(cell, ',', &value);
}

/* A survey tool puts its questions, or "Response", under the names. Where columns have few distinct
 * answers, such a row shows in words that never come again, in every one of those columns. */
static bool is_name_row(const tbn_csv_column *columns, size_t column_count, size_t row_count,
                        size_t row) {
    size_t words = 0;
    for (const tbn_csv_column *column = columns; column < columns + column_count; column++) {
        if (column->rest.size > 0 || column->code_size != 1 ||
            (size_t)column->known.count * ROWS_PER_ANSWER > row_count)
            continue;
        const uint8_t *codes = column->codes;
        if (tbn_dictionary_length(&column->known, codes[row]) == 0) continue;
        if (memchr(codes + row + 1, codes[row], row_count - row - 1) ||
            !is_word(&column->known, codes[row]))
            return false;
        words++;
    }
    return words >= 2;
}

size_t tbn_count_name_rows(const tbn_csv_column *columns, size_t column_count, size_t row_count) {
    size_t rows = 0;
    while (rows < MOST_NAME_ROWS && is_name_row(columns, column_count, row_count, rows)) rows++;
    return rows;
}
