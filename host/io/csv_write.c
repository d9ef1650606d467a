/* A table as CSV. Each label is quoted once, and rows are put together from those pieces. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/inference.h>
#include <tallybn/output.h>

#include "base/memory.h"
#include "table/table.h"

/* A short piece is copied as this many bytes, which takes one instruction. */
enum { COPY_BYTES = 16, BUFFER_BYTES = 1 << 16 };
enum { KEPT_TIMES = 256, ROWS_BETWEEN_POLLS = 4096 };

typedef struct pieces {
    char *text;     /* for each column, each label and then a gap, with what follows it */
    size_t *starts; /* of each piece, and the end */
    size_t *firsts; /* each column's first piece */
    size_t longest_row;
} pieces;

/* Read for a model that has a state NA, those letters would be that state. */
static const char *gap_text(const tbn_table_column *column) {
    for (uint32_t state = 0; state < column->state_count; state++)
        if (strcmp(column->labels[state], "NA") == 0) return "";
    return "NA";
}

static bool is_labelled(const tbn_table *table) {
    return table->sequences && (table->sequences->id || table->sequences->time);
}

/* Commas are always quoted. Where none stands between fields, a reader would split at spaces. */
static char rival_separator(const tbn_table *table) {
    return table->column_count == 1 && !is_labelled(table) ? ' ' : ',';
}

static tbn_status make_pieces(tbn_context *context, const tbn_table *table, pieces *made) {
    size_t count = 0;
    for (uint32_t i = 0; i < table->column_count; i++) count += table->columns[i].state_count + 1;
    TBN_TRY(TBN_ALLOCATE(context, made->starts, count + 1));
    TBN_TRY(TBN_ALLOCATE(context, made->firsts, table->column_count));
    size_t size;
    FILE *stream = tbn_text_stream_open(&made->text, &size);
    if (!stream) return TBN_NO_MEMORY(context);
    size_t piece = 0;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const tbn_table_column *column = &table->columns[i];
        size_t longest = 0;
        made->firsts[i] = piece;
        for (uint32_t state = 0; state <= column->state_count; state++, piece++) {
            if (state < column->state_count)
                tbn_csv_write_label(stream, column->labels[state], rival_separator(table));
            else
                fputs(gap_text(column), stream);
            putc(i + 1 < table->column_count ? ',' : '\n', stream);
            made->starts[piece + 1] = (size_t)ftell(stream);
            longest = TBN_MAX(longest, made->starts[piece + 1] - made->starts[piece]);
        }
        made->longest_row += longest;
    }
    fprintf(stream, "%*s", COPY_BYTES, "");
    return tbn_text_stream_close(context, stream);
}

static char *put_row(const tbn_table *table, pieces known, size_t row, char *restrict end) {
    for (uint32_t i = 0; i < table->column_count; i++) {
        const tbn_table_column *column = &table->columns[i];
        const uint32_t state =
            tbn_column_has_gap(column, row) ? column->state_count : tbn_column_code(column, row);
        const size_t *start = known.starts + known.firsts[i] + state;
        const size_t length = start[1] - start[0];
        if (length <= COPY_BYTES)
            memcpy(end, known.text + *start, COPY_BYTES);
        else
            memcpy(end, known.text + *start, length);
        end += length;
    }
    return end;
}

/* Puts the subject and the time before each row. Subjects mostly share their times, and writing one
 * is slow, so the latest at each of the first places in a sequence is kept. */
static tbn_status write_sequences(tbn_context *context, const tbn_table *table, pieces known,
                                  char *buffer, FILE *stream) {
    const tbn_sequences *sequences = table->sequences;
    struct {
        int64_t key;
        char text[TBN_TIME_SIZE];
    } times[KEPT_TIMES] = {0};
    for (size_t row = 0; row < table->row_count && !ferror(stream); row++) {
        if (row % ROWS_BETWEEN_POLLS == 0) TBN_TRY(tbn_poll(context));
        if (sequences->id) {
            tbn_csv_write_label(stream, sequences->subject_labels[sequences->subjects[row]], ',');
            putc_unlocked(',', stream);
        }
        char *end = buffer;
        if (sequences->time) {
            const size_t place = sequences->history[row] % KEPT_TIMES;
            if (!*times[place].text || times[place].key != table->times.keys[row])
                tbn_table_time(table, row, 0, times[place].text);
            times[place].key = table->times.keys[row];
            end = stpcpy(end, times[place].text);
            *end++ = ',';
        }
        fwrite_unlocked(buffer, 1, (size_t)(put_row(table, known, row, end) - buffer), stream);
    }
    return TBN_OK;
}

tbn_status tbn_table_write(tbn_context *context, const tbn_table *table, bool header,
                           FILE *stream) {
    for (int i = 0; header && table->sequences && i < 2; i++) {
        const char *name = i ? table->sequences->time : table->sequences->id;
        if (name) tbn_csv_write_field(stream, name, ',');
        if (name) putc(',', stream);
    }
    for (uint32_t i = 0; header && i < table->column_count; i++) {
        tbn_csv_write_field(stream, table->columns[i].name, rival_separator(table));
        putc(i + 1 < table->column_count ? ',' : '\n', stream);
    }
    pieces known = {0};
    char *buffer = NULL;
    tbn_status status;
    TBN_TRY_GOTO(make_pieces(context, table, &known));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, buffer, BUFFER_BYTES + known.longest_row + COPY_BYTES));
    if (is_labelled(table)) {
        status = write_sequences(context, table, known, buffer, stream);
        goto done;
    }
    for (size_t row = 0; row < table->row_count && !ferror(stream);) {
        TBN_TRY_GOTO(tbn_poll(context));
        char *end = buffer;
        while (row < table->row_count && end < buffer + BUFFER_BYTES)
            end = put_row(table, known, row++, end);
        fwrite(buffer, 1, (size_t)(end - buffer), stream);
    }
done:
    free(buffer);
    free(known.text);
    free(known.starts);
    free(known.firsts);
    return status;
}
