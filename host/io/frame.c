/* A value is spelled once, as a file would hold it, however many rows have it. So the rules for
 * files are those for frames, and cost nothing a row. Measurements are never spelled. */
#include "io/frame.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "table/calendar.h"
#include "table/number.h"
#include "table/spelling.h"
#include "table/times.h"

enum { MOST_SPELLED_NUMBERS = 1 << 11, TEXT_SIZE = TBN_TIME_SIZE + TBN_NUMBER_SIZE };

static const int64_t YEAR_ONE = -719162 * TBN_DAY;

static bool is_utf8(const char *text) {
    return text && tbn_utf8_prefix(text, strlen(text)) == strlen(text);
}

static tbn_status check_column(tbn_context *context, const tbn_frame_column *column) {
    if (!is_utf8(column->name) || !column->cells || column->type > TBN_CELL_OBJECT ||
        (column->type == TBN_CELL_OBJECT && !column->spell) ||
        (column->instants && column->type != TBN_CELL_INT64))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "every column needs a name in UTF-8, a type and cells");
    bool valid = !column->labels || column->type < TBN_CELL_FLOAT32;
    for (uint32_t label = 0; valid && column->labels && label < column->label_count; label++)
        valid = is_utf8(column->labels[label]);
    if (valid) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                    "column \"%s\" needs labels in UTF-8, and whole numbers to choose them",
                    column->name);
}

static tbn_status name_column(tbn_context *context, const char *given, tbn_scratch *scratch,
                              tbn_head *head) {
    const uint32_t column = head->names.count;
    const char *name = tbn_spelling_clean(given, scratch);
    char made_up[32] = "row.names";
    if (column > 0) snprintf(made_up, sizeof made_up, "column.%u", column + 1);
    head->columns[column].unnamed = name && !*name;
    if (head->columns[column].unnamed) name = made_up;
    const uint32_t first = tbn_dictionary_add_string(&head->names, name);
    if (first == TBN_NO_TEXT) return TBN_NO_MEMORY(context);
    if (first == column) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT,
                    "the name \"%s\" is repeated, in columns %u and %u; rename one", name,
                    first + 1, column + 1);
}

tbn_status tbn_frame_head(tbn_context *context, const tbn_frame *frame, tbn_head *head) {
    if (frame->column_count == 0 || frame->row_count == 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "the frame has no %s",
                        frame->column_count ? "rows" : "columns");
    if (frame->column_count > TBN_MAX_COLUMNS || frame->row_count > TBN_MAX_ROWS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a frame has at most %d columns and %zu rows",
                        TBN_MAX_COLUMNS, TBN_MAX_ROWS);
    tbn_status status = TBN_ALLOCATE(context, head->columns, frame->column_count);
    tbn_scratch scratch = {0};
    for (size_t column = 0; status == TBN_OK && column < frame->column_count; column++) {
        status = check_column(context, &frame->columns[column]);
        if (status == TBN_OK)
            status = name_column(context, frame->columns[column].name, &scratch, head);
    }
    free(scratch.text);
    return status;
}

/* Narrows `rows`, which start as all, to those whose cell in this column is missing too. */
static tbn_status find_gaps(tbn_context *context, const tbn_frame_column *column,
                            tbn_frame_rows *rows) {
    const bool all = !rows->places;
    size_t count = 0, capacity = all ? 0 : rows->count;
    for (size_t row = 0; row < rows->count; row++) {
        const uint32_t place = all ? (uint32_t)row : rows->places[row];
        if (!tbn_frame_cell(column, place).missing) continue;
        TBN_TRY(TBN_RESERVE(context, rows->places, capacity, count + 1));
        rows->places[count++] = place;
    }
    rows->count = count;
    return TBN_OK;
}

/* Settles the common cases without a slow pass. */
static bool is_full(const tbn_frame_column *column, size_t row_count) {
    if (column->missing || column->type >= TBN_CELL_FLOAT32) return false;
    if (!column->labels || column->type >= TBN_CELL_UINT8) return true;
    if (column->type != TBN_CELL_INT8 || column->stride != 1) return false;
    uint8_t signs = 0;
    for (size_t row = 0; row < row_count; row++) signs |= ((const uint8_t *)column->cells)[row];
    return signs < 0x80;
}

tbn_status tbn_frame_choose_rows(tbn_context *context, const tbn_frame *frame, bool keep_empty,
                                 tbn_frame_rows *rows) {
    *rows = (tbn_frame_rows){.count = frame->row_count};
    for (size_t column = 0; column < frame->column_count; column++)
        if (keep_empty || is_full(&frame->columns[column], frame->row_count)) return TBN_OK;
    tbn_status status = TBN_OK;
    tbn_frame_rows empty = *rows;
    for (size_t column = 0; column < frame->column_count; column++)
        TBN_TRY_GOTO(find_gaps(context, &frame->columns[column], &empty));
    if (empty.count == frame->row_count)
        TBN_TRY_GOTO(TBN_FAIL(context, TBN_ERROR_INPUT, "every cell of the frame is missing"));
    if (empty.count == 0) goto done;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, rows->places, frame->row_count - empty.count));
    rows->count = 0;
    for (size_t place = 0; place < frame->row_count; place++) {
        const size_t passed = place - rows->count;
        if (passed == empty.count || empty.places[passed] != place)
            rows->places[rows->count++] = (uint32_t)place;
    }
done:
    free(empty.places);
    return status;
}

/* With `clocks`, midnight is written out like the column's other times. */
static const char *spell_instant(int64_t instant, bool clocks, char text[TEXT_SIZE]) {
    tbn_time_write(&(tbn_times){TBN_TIME_INSTANT, &instant, false}, 0, text);
    if (clocks && instant % TBN_DAY == 0)
        memcpy(strchr(text, '\0'), " 00:00:00", sizeof " 00:00:00");
    return text;
}

/* NULL for a code that has no label. */
static const char *spell(const tbn_frame_column *column, tbn_cell cell, bool clocks,
                         char text[TEXT_SIZE]) {
    if (cell.missing) return "";
    if (column->labels) return cell.bits < column->label_count ? column->labels[cell.bits] : NULL;
    if (column->type == TBN_CELL_BOOL) return cell.bits ? "True" : "False";
    if (column->instants && (int64_t)cell.bits >= YEAR_ONE)
        return spell_instant((int64_t)cell.bits, clocks, text);
    if (column->type < TBN_CELL_FLOAT32) {
        const bool negative = column->type != TBN_CELL_UINT64 && cell.bits >> 63;
        snprintf(text, TBN_NUMBER_SIZE, "%s%" PRIu64, negative ? "-" : "",
                 negative ? -cell.bits : cell.bits);
        return text;
    }
    double number;
    memcpy(&number, &cell.bits, sizeof number);
    if (isinf(number)) return number > 0 ? "inf" : "-inf";
    return tbn_number_write(number, text);
}

static uint32_t store_trimmed(tbn_frame_store *store, const char *text) {
    const char *end = text + strlen(text);
    tbn_trim(&text, &end);
    return tbn_dictionary_add(&store->spellings, text, (size_t)(end - text));
}

/* The texts are pointed at last, since the store moves as it grows. */
static tbn_status spell_all(const tbn_frame_column *column, tbn_cell *distinct,
                            tbn_encoder *encoder, tbn_frame_store *store) {
    tbn_texts *texts = &encoder->texts;
    TBN_TRY(TBN_ALLOCATE(encoder->context, texts->items, texts->count));
    bool clocks = false;
    for (size_t text = 0; column->instants && text < texts->count; text++)
        clocks |= (int64_t)distinct[text].bits % TBN_DAY != 0;
    for (size_t text = 0; text < texts->count; text++) {
        char number[TEXT_SIZE];
        const char *spelling = spell(column, distinct[text], clocks, number);
        if (!spelling)
            return TBN_FAIL_AT(encoder, text,
                               "column \"%s\" has the code %" PRIu64 ", but there are %u labels",
                               encoder->column.name, distinct[text].bits, column->label_count);
        distinct[text].bits = store_trimmed(store, spelling);
        if (distinct[text].bits == TBN_NO_TEXT) return TBN_NO_MEMORY(encoder->context);
    }
    for (size_t text = 0; text < texts->count; text++)
        texts->items[text] = tbn_dictionary_text(&store->spellings, (uint32_t)distinct[text].bits);
    return TBN_OK;
}

/* Leaves the texts empty if a number must be spelled after all. */
static tbn_status keep_numbers(const tbn_frame_column *column, const tbn_frame_rows *rows,
                               tbn_encoder *encoder) {
    tbn_context *context = encoder->context;
    tbn_texts *texts = &encoder->texts;
    *texts =
        (tbn_texts){.count = rows->count, .row_count = rows->count, .instants = column->instants};
    TBN_TRY(TBN_ALLOCATE_BULK(context, texts->numbers, rows->count));
    if (!tbn_frame_numbers(column, rows, texts->numbers)) {
        tbn_texts_clear(texts);
        return TBN_OK;
    }
    tbn_forget_missing_numbers(encoder->options, texts->numbers, rows->count);
    TBN_TRY(TBN_ALLOCATE_BULK(context, texts->items, rows->count));
    for (size_t row = 0; row < rows->count; row++)
        texts->items[row] = isnan(texts->numbers[row]) ? "" : TBN_UNSPELLED;
    return TBN_OK;
}

static tbn_status declare(const tbn_frame_column *column, tbn_encoder *encoder,
                          tbn_frame_store *store) {
    TBN_TRY(TBN_ALLOCATE(encoder->context, store->states, column->label_count));
    uint32_t count = 0;
    for (uint32_t label = 0; label < column->label_count; label++) {
        const char *start = column->labels[label], *end = start + strlen(start);
        tbn_trim(&start, &end);
        if (start < end) store->states[count++] = column->labels[label];
    }
    store->declaration = (tbn_declaration){column->name, count, store->states, NULL};
    if (count > 0) encoder->declaration = &store->declaration;
    return TBN_OK;
}

tbn_status tbn_frame_gather(const tbn_frame_column *column, const tbn_frame_rows *rows,
                            const tbn_column_plan *plan, tbn_encoder *encoder,
                            tbn_frame_store *store) {
    tbn_context *context = encoder->context;
    tbn_texts *texts = &encoder->texts;
    const tbn_declaration *given = encoder->declaration;
    const bool labelled = given && given->labels, cut = given && given->cuts;
    encoder->decimal = (char)(column->labels ? encoder->options->decimal : '.');
    encoder->any_case = column->type == TBN_CELL_BOOL;
    if (column->labels && column->declared && !labelled && !cut && !encoder->bin)
        TBN_TRY(declare(column, encoder, store));

    const bool as_numbers = !plan->id && (plan->time || !column->instants) && !column->labels &&
                            !encoder->categorical && !encoder->items && (cut || !labelled);
    tbn_status status;
    tbn_cell *distinct = NULL;
    TBN_TRY_GOTO(tbn_frame_code(context, column, rows, as_numbers ? MOST_SPELLED_NUMBERS : SIZE_MAX,
                                texts, &distinct));
    if (!texts->codes) TBN_TRY_GOTO(keep_numbers(column, rows, encoder));
    if (texts->numbers) goto done;
    if (!texts->codes)
        TBN_TRY_GOTO(tbn_frame_code(context, column, rows, SIZE_MAX, texts, &distinct));
    status = spell_all(column, distinct, encoder, store);
done:
    free(distinct);
    return status;
}

void tbn_frame_store_clear(tbn_frame_store *store) {
    tbn_dictionary_clear(&store->spellings);
    free((void *)store->states);
}
