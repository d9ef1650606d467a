/* A file's own text, with values spliced into its gaps. */
#include <tallybn/fill.h>

#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tallybn/output.h>

#include "base/memory.h"
#include "io/csv_split.h"
#include "model/model.h"
#include "table/gap_state.h"
#include "table/number.h"

enum { REMEMBERED = 1 << 12, CELLS_A_POLL = 1 << 14 };

typedef struct cell {
    uint64_t key; /* its row and its field from 1, or 0 */
    size_t start, end;
} cell;

typedef struct writer {
    tbn_context *context;
    const tbn_table *table;
    const tbn_table_source *source;
    char *converted;  /* NULL, or the text with '\n' for the ends of its lines */
    const char *text; /* to split */
    size_t *starts;   /* of each row, and the end */
    tbn_fields fields;
    size_t split_row; /* the one in `fields`, from 1 */
    cell donors[REMEMBERED];
} writer;

tbn_status tbn_table_read_to_fill(tbn_context *context, const char *path,
                                  const tbn_read_options *options, const tbn_model *model,
                                  tbn_table **table) {
    tbn_read_options own;
    tbn_read_options_init(&own);
    *table = NULL;
    if (options)
        TBN_TRY(
            tbn_check_options_size(context, options->size, sizeof own, "tbn_read_options_init"));
    if (options) own = *options;
    if (own.gaps == TBN_GAPS_STATE)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "with --gaps state there is nothing to fill");
    own.tidy = own.keep_numbers = own.keep_source = true;
    own.keep_empty_rows |= own.frame != NULL;
    if (!model && own.interventions && !*own.interventions) own.interventions = NULL;
    if (!model) return tbn_table_read(context, path, &own, table);
    for (uint32_t node = 0; node < model->variables->column_count; node++)
        if (tbn_column_has_gap_state(&model->variables->columns[node]))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "the model was learned with --gaps state, so it has nothing to fill");
    return tbn_table_read_for_model(context, path, &own, model, TBN_MATCH_STATES, table);
}

static tbn_status find_rows(writer *self) {
    const tbn_table_source *source = self->source;
    const size_t size = source->size + 1, rows = self->table->row_count;
    self->text = source->text;
    if (source->old_mac) {
        TBN_TRY(TBN_ALLOCATE(self->context, self->converted, size + TBN_TEXT_PADDING));
        for (size_t at = 0; at < size; at++)
            self->converted[at] = (char)(source->text[at] == '\r' ? '\n' : source->text[at]);
        self->text = self->converted;
    }
    TBN_TRY(TBN_ALLOCATE(self->context, self->starts, rows + 1));
    const char *at = self->text + (strncmp(self->text, "\ufeff", 3) == 0 ? 3 : 0);
    for (size_t row = 0, line = 1; row < rows; row++) {
        for (; line < source->places[row]; line++) at = (const char *)rawmemchr(at, '\n') + 1;
        self->starts[row] = (size_t)(at - self->text);
    }
    self->starts[rows] = size;
    return TBN_OK;
}

/* A cell's text with its quotes, but without the blanks around it. */
static tbn_status find_cell(writer *self, size_t row, uint32_t column, cell *found) {
    const char *text = self->text + self->starts[row];
    if (self->split_row != row + 1) {
        const size_t size = TBN_MIN(self->starts[row + 1] - self->starts[row], (size_t)INT32_MAX);
        TBN_TRY(tbn_split(self->context, self->source->separator, text, size, &self->fields));
        self->split_row = row + 1;
    }
    const uint32_t *bounds = self->fields.starts + self->source->fields[column] - 1;
    size_t start = bounds[0], end = bounds[1] - 1;
    while (end > start && strchr(" \t\r", text[end - 1])) end--;
    while (start < end && strchr(" \t", text[start])) start++;
    found->start = self->starts[row] + start;
    found->end = self->starts[row] + end;
    return TBN_OK;
}

static tbn_status write_value(writer *self, const tbn_filling *filling, size_t at, FILE *stream) {
    const uint32_t column = filling->columns[at];
    if (filling->donors[at] >= 0) {
        const uint64_t key = (uint64_t)filling->donors[at] << 32 | (column + 1);
        cell *donor = &self->donors[(key * 0x9E3779B97F4A7C15U >> 32) % REMEMBERED];
        if (donor->key != key) TBN_TRY(find_cell(self, (size_t)filling->donors[at], column, donor));
        donor->key = key;
        fwrite_unlocked(self->source->text + donor->start, 1, donor->end - donor->start, stream);
        return TBN_OK;
    }
    char number[TBN_NUMBER_SIZE];
    const char *text = self->table->columns[column].labels[filling->states[at]];
    if (!isnan(filling->numbers[at])) {
        text = tbn_number_write(filling->numbers[at], number);
        char *point = strchr(number, '.');
        if (point && self->source->decimal == ',') *point = ',';
    }
    tbn_csv_write_label(stream, text, self->source->separator);
    return TBN_OK;
}

static tbn_status splice(writer *self, const tbn_filling *filling, FILE *stream) {
    size_t done = 0;
    TBN_TRY(find_rows(self));
    for (size_t at = 0; at < filling->count && !ferror(stream); at++) {
        cell gap;
        if (at % CELLS_A_POLL == 0) TBN_TRY(tbn_poll(self->context));
        TBN_TRY(find_cell(self, (size_t)filling->rows[at], filling->columns[at], &gap));
        fwrite_unlocked(self->source->text + done, 1, gap.start - done, stream);
        TBN_TRY(write_value(self, filling, at, stream));
        done = gap.end;
    }
    fwrite(self->source->text + done, 1, self->source->size - done, stream);
    return TBN_OK;
}

static tbn_status encode(tbn_context *context, const char *encoding, char *text, size_t size,
                         FILE *stream) {
    iconv_t converter = iconv_open(encoding, "UTF-8");
    bool fits = (intptr_t)converter != -1;
    for (bool ended = false; fits && !ended;) {
        char buffer[BUFSIZ], *end = buffer;
        size_t room = sizeof buffer;
        ended = size == 0; /* the last turn writes what the converter has held back */
        fits = iconv(converter, ended ? NULL : &text, &size, &end, &room) != SIZE_MAX ||
               errno == E2BIG;
        fwrite(buffer, 1, (size_t)(end - buffer), stream);
    }
    if ((intptr_t)converter != -1) iconv_close(converter);
    if (fits) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "the filled table cannot be written as %s", encoding);
}

static tbn_status splice_encoded(writer *self, const tbn_filling *filling, FILE *stream) {
    char *text = NULL;
    size_t size = 0;
    FILE *memory = tbn_text_stream_open(&text, &size);
    const tbn_status spliced = memory ? splice(self, filling, memory) : TBN_OK;
    tbn_status status = tbn_text_stream_close(self->context, memory);
    if (spliced != TBN_OK) status = spliced;
    if (status == TBN_OK)
        status = encode(self->context, self->source->encoding, text, size, stream);
    free(text);
    return status;
}

tbn_status tbn_filling_write(tbn_context *context, const tbn_table *table,
                             const tbn_filling *filling, FILE *stream) {
    if (!table->source || !table->source->text)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the table is not from a file that tbn_table_read_to_fill read");
    writer *self;
    TBN_TRY(TBN_ALLOCATE(context, self, 1));
    self->context = context;
    self->table = table;
    self->source = table->source;
    const tbn_status status =
        (table->source->encoding ? splice_encoded : splice)(self, filling, stream);
    tbn_fields_clear(&self->fields);
    free(self->converted);
    free(self->starts);
    free(self);
    return status;
}
