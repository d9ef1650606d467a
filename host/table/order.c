/* tbn_table_order: sequences from times and subjects in the caller's memory. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "table/spelling.h"
#include "table/timeline.h"

void tbn_order_options_init(tbn_order_options *options) {
    *options = (tbn_order_options){.size = sizeof *options};
}

static tbn_status read_times(tbn_context *context, const tbn_order_options *options, size_t count,
                             tbn_times *times) {
    const tbn_read_options reading = {.missing = {tbn_missing_marks, TBN_MISSING_MARK_COUNT}};
    tbn_encoder encoder = {.context = context,
                           .options = &reading,
                           .texts = {.count = count, .row_count = count},
                           .column.name = (char *)(options->time ? options->time : "time")};
    TBN_TRY(TBN_ALLOCATE(context, encoder.texts.items, count));
    for (size_t row = 0; row < count; row++)
        encoder.texts.items[row] = options->texts[row] ? options->texts[row] : "";
    const tbn_status status = tbn_encode_times(&encoder, times);
    tbn_texts_clear(&encoder.texts);
    if (!encoder.faulted) return status;
    return TBN_FAIL(context, status, "row %zu: %s", encoder.fault + 1,
                    tbn_context_message(context));
}

static tbn_status copy_times(tbn_context *context, const tbn_order_options *options, size_t count,
                             tbn_times *times) {
    const int64_t *whole = options->integers ? options->integers : options->instants;
    times->kind = options->integers ? TBN_TIME_INTEGER : whole ? TBN_TIME_INSTANT : TBN_TIME_REAL;
    TBN_TRY(TBN_ALLOCATE_BULK(context, times->keys, count));
    for (size_t row = 0; row < count; row++) {
        if (whole ? whole[row] == INT64_MIN : !isfinite(options->numbers[row]))
            return TBN_FAIL(context, TBN_ERROR_INPUT, "row %zu: the time is missing", row + 1);
        times->keys[row] = whole ? whole[row] : tbn_key_of_real(options->numbers[row]);
    }
    return TBN_OK;
}

/* `known` has each code's subject plus one, or 0. */
static tbn_status find_subject(tbn_context *context, const tbn_column *id, size_t row,
                               uint32_t *known, tbn_timeline *timeline) {
    const int32_t code = id->codes[row];
    if (code < 0 || (uint32_t)code >= id->state_count || (id->labels && !id->labels[code]))
        return TBN_FAIL(context, TBN_ERROR_INPUT, "row %zu: the subject is %s", row + 1,
                        code < 0 ? "missing" : "not one of those declared");
    if (!known[code]) {
        char number[16];
        if (!id->labels) snprintf(number, sizeof number, "%d", code);
        known[code] =
            tbn_dictionary_add_string(&timeline->labels, id->labels ? id->labels[code] : number) +
            1;
    }
    timeline->subjects[row] = known[code] - 1;
    return known[code] ? TBN_OK : TBN_NO_MEMORY(context);
}

static tbn_status copy_subjects(tbn_context *context, const tbn_column *id, size_t count,
                                tbn_timeline *timeline) {
    if (!id->name || !id->codes)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the subjects need a name and codes");
    uint32_t *known;
    timeline->id = id->name;
    TBN_TRY(TBN_ALLOCATE_BULK(context, timeline->subjects, count));
    TBN_TRY(TBN_ALLOCATE(context, known, id->state_count));
    tbn_status status = TBN_OK;
    for (size_t row = 0; status == TBN_OK && row < count; row++)
        status = find_subject(context, id, row, known, timeline);
    free(known);
    return status;
}

tbn_status tbn_table_order(tbn_context *context, tbn_table *table,
                           const tbn_order_options *options) {
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_order_options_init"));
    const int forms =
        !!options->integers + !!options->numbers + !!options->instants + !!options->texts;
    if (forms > 1 || (forms == 0 && !options->events))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "give the times in exactly one form");
    if (table->sequences)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the table is already ordered in time");
    const size_t count = table->row_count;
    if (count == 0) return TBN_FAIL(context, TBN_ERROR_INPUT, "the table has no rows");

    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_LOAD);
    tbn_status status;
    tbn_timeline timeline = {
        .time = options->time, .step = options->step, .events = options->events};
    if (forms > 0)
        TBN_TRY_GOTO(
            (options->texts ? read_times : copy_times)(context, options, count, &timeline.times));
    if (options->id) TBN_TRY_GOTO(copy_subjects(context, options->id, count, &timeline));
    status = tbn_table_follow(context, table, &timeline);
    if (timeline.faulted)
        tbn_set_message(context, "rows %zu and %zu: %s", timeline.faults[0] + 1,
                        timeline.faults[1] + 1, tbn_context_message(context));
done:
    tbn_timeline_clear(&timeline);
    tbn_enter_phase(context, phase);
    return status;
}
