#include "io/csv_strays.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "table/number.h"
#include "table/spelling.h"

enum { MOST_NAME_ROWS = 2, ROWS_PER_ANSWER = 8, SHORT_CELL = 64 };

static bool is_total(tbn_span cell) {
    static const char *const words[] = {"total", "totals",  "grand total", "sum",
                                        "mean",  "average", "median"};
    const size_t length = cell.length - (cell.length > 0 && cell.text[cell.length - 1] == ':');
    for (size_t at = 0; at < TBN_COUNT_OF(words); at++)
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

/* The first column of the data must have nothing of the kind, unless an empty row sets it off. */
tbn_footer tbn_footer_find(const tbn_fields *fields, const uint32_t *firsts, size_t count,
                           uint32_t width) {
    size_t notes = count;
    while (notes > 0 && is_note(fields, firsts[notes - 1], width)) notes--;
    size_t data = notes;
    while (data > 0 && is_total(tbn_field_view(fields, firsts[data - 1]))) data--;
    for (size_t row = 0; data < notes && row < data; row++)
        if (is_total(tbn_field_view(fields, firsts[row]))) data = notes;
    if (data < notes) return (tbn_footer){count - data, "a row of totals"};
    if (notes == count) return (tbn_footer){0};

    const char *text = fields->text + fields->starts[notes ? firsts[notes - 1] + width - 1 : 0];
    const char *end = fields->text + fields->starts[firsts[notes]];
    const bool set_off = tbn_count_lines(text, (size_t)(end - text)) > 1;
    for (size_t row = 0; !set_off && row < notes; row++)
        if (is_phrase(tbn_field_view(fields, firsts[row]))) return (tbn_footer){0};
    return (tbn_footer){count - notes, "a closing note"};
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
