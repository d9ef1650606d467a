#include "io/csv_head.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/csv_sample.h"
#include "table/encode.h"
#include "table/number.h"
#include "table/spelling.h"

enum {
    SHORT_CELL = 64,
    FEWEST_WITNESSES = 3,
    MOST_TITLES = 4,
    DECIMAL_CELLS = 1 << 14,
    FIRST_YEAR = 1800,
    LAST_YEAR = 2200
};

typedef struct layout {
    tbn_context *context;
    tbn_source *source;
    const tbn_read_options *options;
    tbn_sample sample;
    size_t top, data; /* the sample's first rows of the header and of the data */
    uint32_t width;
    uint32_t offset; /* 1 if the header lacks a field for the rows' names */
} layout;

typedef enum cell_kind { CELL_MISSING, CELL_NUMBER, CELL_WORD } cell_kind;

/* Cut short if it is long, since it is then neither a number nor missing. */
static const char *cell_text(const layout *file, size_t row, uint32_t column,
                             char text[SHORT_CELL]) {
    const tbn_span cell = tbn_sample_cell(&file->sample, row, column);
    *(char *)mempcpy(text, cell.text, TBN_MIN(cell.length, SHORT_CELL - 1)) = '\0';
    return text;
}

/* NaN unless the cell is a plain number. */
static double value_of(const layout *file, size_t row, uint32_t column) {
    char text[SHORT_CELL];
    tbn_number number;
    cell_text(file, row, column, text);
    const bool valid = tbn_number_read(text, '.', &number) || tbn_number_read(text, ',', &number);
    return valid && !number.ornate ? number.value : NAN;
}

static cell_kind kind_of(const layout *file, size_t row, uint32_t column) {
    char text[SHORT_CELL];
    if (tbn_is_missing(file->options, cell_text(file, row, column, text))) return CELL_MISSING;
    return isnan(value_of(file, row, column)) ? CELL_WORD : CELL_NUMBER;
}

/* How many numbers stand below a cell, or 0 if a word does. */
static size_t numbers_below(const layout *file, size_t row, uint32_t column) {
    size_t numbers = 0;
    while (++row < file->sample.row_count) {
        const cell_kind kind = kind_of(file, row, column);
        if (kind == CELL_WORD) return 0;
        numbers += kind == CELL_NUMBER;
    }
    return numbers;
}

static bool same_span(tbn_span a, tbn_span b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static tbn_span row_text(const layout *file, size_t row) {
    const tbn_sample_row *bounds = &file->sample.rows[row];
    return (tbn_span){file->sample.fields.text + bounds->start, bounds->end - bounds->start};
}

/* A copy of the whole header, as where files were joined, is refused later with its own line. */
static bool recurs_below(const layout *file, size_t row, uint32_t column) {
    const tbn_span cell = tbn_sample_cell(&file->sample, row, column);
    while (cell.length > 0 && ++row < file->sample.row_count)
        if (same_span(cell, tbn_sample_cell(&file->sample, row, column)) &&
            !same_span(row_text(file, row), row_text(file, file->top)))
            return true;
    return false;
}

static size_t line_of(const layout *file, size_t row) {
    return tbn_sample_line(&file->sample, file->sample.rows[row].start);
}

/* The width that the rows from `first` on need. Empty columns at the end are not columns. */
static uint32_t used_width(const tbn_sample *sample, size_t first) {
    uint32_t used = 1;
    for (size_t row = first; row < sample->row_count; row++)
        used = TBN_MAX(used, sample->rows[row].used);
    return used;
}

/* A title fills one cell, or is a comment, or is too short for a row and set off by a blank line.
 */
static size_t count_titles(const tbn_sample *sample, bool headed) {
    const uint32_t width = TBN_MIN(sample->width, used_width(sample, 0));
    size_t titles = 0;
    for (size_t row = 0; row + 2 < sample->row_count; row++) {
        const tbn_sample_row *line = &sample->rows[row], *next = line + 1;
        const bool comment = *tbn_sample_cell(sample, row, 0).text == '#' &&
                             (line->width != sample->width ||
                              (width == 1 && sample->fields.text[line->start] != '"'));
        const bool lone = line->used == 1 && width > 1 && (headed || line->width == 1);
        if (!comment && !lone && line->used + 1 >= width) break;
        if (((comment || lone) && row == titles) || (next->after_blank && next->used >= width))
            titles = row + 1;
    }
    /* Rows of one cell with no table after them are rows of the wrong length. */
    return width == 1 || sample->rows[titles].width > 1 ? titles : 0;
}

/* R's write.table gives the column of row names no field in the header. */
static bool lacks_name_field(const layout *file) {
    const tbn_sample *sample = &file->sample;
    const uint32_t names = sample->rows[file->top].width;
    bool last_used = false;
    for (size_t row = file->data; row < sample->row_count; row++) {
        const bool quoted = sample->fields.text[sample->rows[row].start] == '"';
        if (sample->rows[row].width != names + 1 || recurs_below(file, row, 0) ||
            !(quoted || value_of(file, row, 0) == (double)(row + 1 - file->data)))
            return false;
        last_used = last_used || sample->rows[row].used > names;
    }
    return last_used && sample->row_count - file->data >= 2;
}

static uint32_t find_width(const layout *file) {
    uint32_t width = file->sample.rows[file->top].width;
    for (size_t row = file->top; row < file->data; row++)
        width = TBN_MAX(width, file->sample.rows[row].width);
    return TBN_MIN(width + file->offset, used_width(&file->sample, file->top));
}

/* Data shows in cells that recur below or are numbers above numbers, unless a word stands above
 * numbers. Years that count up are names, and so is the 0, 1, 2, ... of pandas. */
static bool looks_like_data(const layout *file) {
    uint32_t recurring = 0, numbers = 0, indices = 0, years = 0, cells = 0;
    for (uint32_t column = 0; column < file->width; column++) {
        const cell_kind kind = kind_of(file, file->top, column);
        const bool above_numbers = kind != CELL_MISSING && numbers_below(file, file->top, column);
        if (kind == CELL_WORD && above_numbers) return false;
        const bool recurs = recurs_below(file, file->top, column);
        cells += kind != CELL_MISSING;
        recurring += recurs && kind != CELL_MISSING;
        numbers += above_numbers && !recurs;
        const double value = value_of(file, file->top, column);
        indices += value == column;
        years += column > 0 && value > FIRST_YEAR && value <= LAST_YEAR &&
                 value == value_of(file, file->top, column - 1) + 1;
    }
    if (cells > 2 && (indices == cells || years + 2 >= cells)) return recurring == cells;
    return 2 * (recurring + numbers) >= cells;
}

/* Units or second names: words that stand nowhere else, and some of them above numbers. */
static bool looks_like_names(const layout *file, size_t row) {
    uint32_t above_numbers = 0, words = 0;
    for (uint32_t column = 0; row < file->sample.row_count && column < file->width; column++) {
        const cell_kind kind = kind_of(file, row, column);
        if (kind == CELL_NUMBER) return false;
        if (kind != CELL_WORD) continue;
        const bool heads = numbers_below(file, row, column) >= FEWEST_WITNESSES;
        above_numbers += heads;
        words += !heads && recurs_below(file, row, column);
    }
    return above_numbers > words;
}

/* A caller who asks for a column by a name in a row knows that row to be the header. */
static bool is_asked_for(const layout *file, size_t row) {
    const char *name = tbn_name_asked_for(file->options);
    for (uint32_t column = 0; name && column < file->width; column++)
        if (same_span(tbn_sample_cell(&file->sample, row, column), (tbn_span){name, strlen(name)}))
            return true;
    return false;
}

static bool is_sole_word(const layout *file, size_t row) {
    size_t copies = 0;
    for (size_t other = file->top; other < file->sample.row_count; other++)
        copies += same_span(tbn_sample_cell(&file->sample, row, 0),
                            tbn_sample_cell(&file->sample, other, 0));
    return copies == 1 && kind_of(file, row, 0) == CELL_WORD;
}

/* Above one column a title is as wide as the header. So the name is sought as the last of a few
 * words that stand nowhere else, above numbers or values that repeat. Returns `top` for no title.
 */
static size_t find_sole_name(const layout *file) {
    const size_t count = file->sample.row_count;
    size_t name = file->top, rare = 0;
    while (!is_asked_for(file, name) && name + 1 < count && is_sole_word(file, name + 1))
        if (++name > file->top + MOST_TITLES) return file->top;
    if (name == file->top || is_asked_for(file, name) ||
        numbers_below(file, name, 0) >= FEWEST_WITNESSES)
        return name;
    for (size_t row = name + 1; row < count; row++) rare += is_sole_word(file, row);
    const tbn_span first = tbn_sample_cell(&file->sample, file->top, 0);
    const bool like_title =
        memchr(first.text, ' ', first.length) || file->sample.rows[file->top + 1].after_blank;
    /* The rarer such words are below, the less likely is one to come first by chance. */
    return count - name > (rare + 1) * (like_title ? 8 : 64) ? name : file->top;
}

static tbn_status pass_sole_title(layout *file) {
    file->width = 1;
    const size_t name = find_sole_name(file), line = line_of(file, name);
    if (name > file->top && !is_asked_for(file, name))
        return TBN_FAIL_IN(file->context, file->source, line,
                           "this looks like the column's name, under a title; give --skip %zu if "
                           "it is, --header 2 if it is a unit, or --header 1 if it is data",
                           line - 1);
    file->top = name;
    return TBN_OK;
}

static bool is_empty_below(const layout *file, uint32_t column) {
    size_t row = file->data;
    while (row < file->sample.row_count && tbn_sample_cell(&file->sample, row, column).length == 0)
        row++;
    return row == file->sample.row_count;
}

static tbn_status check_header(const layout *file, tbn_head *head) {
    if (file->offset > 0) return TBN_OK;
    const bool like_data = looks_like_data(file);
    if (like_data && !is_asked_for(file, file->top))
        return TBN_FAIL_IN(file->context, file->source, line_of(file, file->top),
                           "this looks like data, not a header of column names; give --header 0 if "
                           "the file has no header, or --header 1 if these are the names%s",
                           file->top > 0 ? ", or --skip 0 if the names are above" : "");
    if (file->width > 1 && looks_like_names(file, file->data))
        return TBN_FAIL_IN(
            file->context, file->source, line_of(file, file->data),
            "this looks like a second row of names or units; give --header 2 to join "
            "it to the names, or --header 1 if it is data, or --skip if the lines above are a "
            "title");
    for (uint32_t column = 1; column < file->width; column++)
        if (tbn_sample_cell(&file->sample, file->top, column).length == 0 &&
            !is_empty_below(file, column))
            return TBN_FAIL_IN(
                file->context, file->source, line_of(file, file->top),
                "column %u has values but no name; give --header 2 if the names take "
                "two rows, or --header 1 to call it column.%u",
                column + 1, column + 1);
    if (like_data) return TBN_OK; /* and so a row of data may well equal it */
    const tbn_span header = row_text(file, file->top);
    head->header = strndup(header.text, header.length);
    return head->header ? TBN_OK : TBN_NO_MEMORY(file->context);
}

/* GOBNILP's second line holds a number above every code of its column. A file that is named .dat
 * may break that here and there, which is then an error in its data. */
static bool has_state_counts(const layout *file) {
    const bool named = tbn_is_named_dat(file->source->name);
    const char separator = file->source->separator;
    if (!(separator == ' ' || (named && separator == '\t')) || file->offset > 0) return false;
    size_t cells = 0, fitting = 0;
    for (uint32_t column = 0; file->data < file->sample.row_count && column < file->width;
         column++) {
        const double count = value_of(file, file->data, column);
        if (!(count >= 1 && count <= TBN_MAX_STATES && count == floor(count))) return false;
        for (size_t row = file->data + 1; row < file->sample.row_count; row++, cells++) {
            const double code = value_of(file, row, column);
            fitting += isnan(code) || (code >= 0 && code < count && code == floor(code));
        }
    }
    return cells > 0 && (named ? 4 * fitting >= 3 * cells : fitting == cells);
}

static char find_decimal(const layout *file) {
    bool seen[2] = {false, false};
    const size_t end =
        TBN_MIN(file->sample.row_count, file->data + 1 + DECIMAL_CELLS / (file->width + 1));
    for (size_t row = file->data; row < end; row++) {
        for (uint32_t column = 0; column < file->width; column++) {
            char text[SHORT_CELL];
            const uint32_t *bounds =
                file->sample.fields.starts + file->sample.rows[row].first + column;
            if (column >= file->sample.rows[row].used || bounds[1] - bounds[0] <= strlen("0.5") ||
                !strpbrk(cell_text(file, row, column, text), ".,"))
                continue;
            tbn_number number;
            for (int mark = 0; mark < 2; mark++)
                seen[mark] |= tbn_number_read(text, ".,"[mark], &number) && number.marked &&
                              !number.ambiguous && !number.ornate;
        }
    }
    /* Between commas, "1,2" is more likely a list of answers, so each column speaks for itself. */
    if (seen[0] == seen[1] || (seen[1] && file->source->separator == ',')) return '\0';
    return seen[0] ? '.' : ',';
}

/* Joins a column's cells of the header. One that spans columns, as merged cells do, is repeated. */
static tbn_status join_name(const layout *file, uint32_t column, tbn_buffer *name) {
    name->size = 0;
    TBN_TRY(TBN_RESERVE(file->context, name->text, name->capacity, 1));
    for (size_t row = file->top; row < file->data && column >= file->offset; row++) {
        uint32_t from = column - file->offset;
        const bool spans =
            row + 1 < file->data && tbn_sample_cell(&file->sample, row + 1, from).length;
        while (spans && from > 0 && tbn_sample_cell(&file->sample, row, from).length == 0) from--;
        if (tbn_sample_cell(&file->sample, row, from).length == 0) continue;
        const uint32_t *bounds = file->sample.fields.starts + file->sample.rows[row].first + from;
        const size_t length = bounds[1] - bounds[0] - 1;
        TBN_TRY(TBN_RESERVE(file->context, name->text, name->capacity, name->size + length + 4));
        char *end = name->size ? stpcpy(name->text + name->size, " / ") : name->text;
        const char *clean =
            tbn_field_clean(memcpy(end, file->sample.fields.text + bounds[0], length), length);
        memmove(end, clean, strlen(clean) + 1);
        name->size = (size_t)(end - name->text) + strlen(end);
    }
    name->text[name->size] = '\0';
    return TBN_OK;
}

static tbn_status name_columns(const layout *file, tbn_head *head) {
    tbn_status status = TBN_OK;
    tbn_buffer joined = {0};
    tbn_scratch scratch = {0};
    for (uint32_t column = 0; column < file->width; column++) {
        TBN_TRY_GOTO(join_name(file, column, &joined));
        char made_up[32] = "row.names";
        const bool headed = file->data > file->top;
        if (column > 0 || !headed)
            snprintf(made_up, sizeof made_up, "%s%u", headed ? "column." : "V", column + 1);
        head->columns[column].unnamed = headed && joined.size == 0;
        const char *name = joined.size ? tbn_spelling_clean(joined.text, &scratch) : made_up;
        const uint32_t first = tbn_dictionary_add_string(&head->names, name);
        if (first == TBN_NO_TEXT) TBN_TRY_GOTO(TBN_NO_MEMORY(file->context));
        if (first != column)
            TBN_TRY_GOTO(
                TBN_FAIL_IN(file->context, file->source, line_of(file, file->top),
                            "the name \"%s\" is repeated, in columns %u and %u; rename one, "
                            "or give --header 0 if the file has no header",
                            name, first + 1, column + 1));
    }
done:
    free(joined.text);
    free(scratch.text);
    return status;
}

static tbn_status lay_out(layout *file, tbn_head *head) {
    const tbn_read_options *options = file->options;
    const tbn_sample *sample = &file->sample;
    const bool detect = options->header == TBN_DETECT;
    file->top = options->skip == TBN_DETECT ? count_titles(sample, options->header > 0) : 0;
    if (detect && options->skip == TBN_DETECT && used_width(sample, 0) == 1)
        TBN_TRY(pass_sole_title(file));
    file->data = TBN_MIN(file->top + (detect ? 1 : options->header), sample->row_count);
    file->offset = file->data == file->top + 1 && lacks_name_field(file);
    file->width = find_width(file);
    if (file->width > TBN_MAX_COLUMNS)
        return TBN_FAIL(file->context, TBN_ERROR_LIMIT, "%s has %u columns, past the limit of %d",
                        file->source->name, file->width, TBN_MAX_COLUMNS);
    const bool counted = detect && has_state_counts(file);
    if (detect && !counted) TBN_TRY(check_header(file, head));
    TBN_TRY(TBN_ALLOCATE(file->context, head->columns, file->width));
    TBN_TRY(name_columns(file, head));
    for (uint32_t column = 0; counted && column < file->width; column++)
        if (numbers_below(file, file->data, column))
            head->columns[column].state_count = (uint32_t)value_of(file, file->data, column);
    file->data += counted;

    const size_t start =
        file->data > file->top ? sample->rows[file->data - 1].end : sample->rows[file->top].start;
    head->first_line = tbn_sample_line(sample, start);
    head->title_lines = file->top;
    head->row_size = (sample->rows[sample->row_count - 1].end - start) /
                     TBN_MAX(1, sample->row_count - file->data);
    head->decimal = (char)(options->decimal ? options->decimal : find_decimal(file));
    tbn_source_skip(file->source, start);
    return TBN_OK;
}

tbn_status tbn_head_read(tbn_context *context, tbn_source *source, const tbn_read_options *options,
                         tbn_head *head) {
    layout file = {.context = context, .source = source, .options = options};
    tbn_status status = tbn_sample_take(context, source, options, &file.sample);
    if (status == TBN_OK) status = lay_out(&file, head);
    tbn_fields_clear(&file.sample.fields);
    return status;
}

void tbn_head_clear(tbn_head *head) {
    tbn_dictionary_clear(&head->names);
    free(head->columns);
    free(head->header);
}
