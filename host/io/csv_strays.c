#include "io/csv_strays.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "table/number.h"
#include "table/spelling.h"

enum { MOST_NAME_ROWS = 2, ROWS_PER_ANSWER = 8, MANY_ROWS = 32, SURE_WORDS = 4, SHORT_CELL = 64 };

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

/* Whether the rows from `row` on are few, and each starts with a cell that no earlier row does. */
static bool are_novel(const tbn_fields *fields, const uint32_t *firsts, size_t row, size_t count) {
    if (count - row > MANY_ROWS) return false;
    for (; row < count; row++) {
        const tbn_span cell = tbn_field_view(fields, firsts[row]);
        for (size_t earlier = 0; earlier < row; earlier++) {
            const tbn_span other = tbn_field_view(fields, firsts[earlier]);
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
    while (data > 0 && is_total(tbn_field_view(fields, firsts[data - 1]), count)) data--;
    if (data < notes && are_novel(fields, firsts, data, count))
        return (tbn_footer){count - data, "a row of totals"};
    if (notes < count && are_novel(fields, firsts, notes, count) &&
        are_set_off(fields, firsts, notes, width))
        return (tbn_footer){count - notes, "a closing note"};
    return (tbn_footer){0};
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
