#include "memory/tape.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/columns.h"

/* No lag reaches across `reach` absent rows, so a longer gap needs no more. */
static tbn_status place_rows(tbn_context *context, uint32_t reach, tbn_tape *tape, size_t *size) {
    const tbn_sequences *sequences = tape->source->sequences;
    TBN_TRY(TBN_ALLOCATE_BULK(context, tape->places, tape->source->row_count));
    *size = 0;
    for (uint32_t subject = 0; subject < sequences->subject_count; subject++) {
        const size_t first = sequences->subject_starts[subject];
        size_t place = *size + reach;
        for (size_t row = first; row < sequences->subject_starts[subject + 1]; row++) {
            if (row > first && sequences->history[row] == 0)
                place +=
                    TBN_MIN(sequences->positions[row] - sequences->positions[row - 1] - 1, reach);
            tape->places[row] = (uint32_t)place++;
        }
        *size = place;
    }
    if (*size < TBN_MAX_ROWS) return TBN_OK;
    return TBN_FAIL(
        context, TBN_ERROR_LIMIT,
        "with %u steps before each sequence there would be over 2^32; ask for fewer lags", reach);
}

static void place_cells(const tbn_tape *tape, const tbn_table_column *source,
                        const uint32_t *states, uint8_t *restrict codes) {
    const size_t rows = tape->source->row_count;
    for (size_t row = 0; row < rows; row++)
        if (!tbn_column_has_gap(source, row))
            codes[tape->places[row]] = (uint8_t)states[tbn_column_code(source, row)];
}

static tbn_status lay_column(tbn_context *context, const tbn_tape *tape,
                             const tbn_table_column *variable, tbn_table_column *column) {
    if (variable->state_count > TBN_MAX_TAPE_STATES)
        return TBN_FAIL(context, TBN_ERROR_LIMIT,
                        "\"%s\" has %u states, and a memory takes columns of at most %d",
                        variable->name, variable->state_count, TBN_MAX_TAPE_STATES);
    uint32_t number;
    TBN_TRY(tbn_table_find_column(context, tape->source, variable->name, &number));
    const tbn_table_column *source = &tape->source->columns[number];
    column->name = strdup(variable->name);
    column->codes = tbn_allocate_bulk(tape->table->row_count, 1);
    if (!column->name || !column->codes) return TBN_NO_MEMORY(context);
    TBN_TRY(tbn_column_set_labels(context, column, NULL, variable->state_count + 1));
    memset(column->codes, (int)variable->state_count, tape->table->row_count);

    uint32_t *states = NULL, stranger = TBN_NO_TEXT;
    tbn_status status = tbn_column_match_states(context, source, variable, &states, &stranger);
    if (status == TBN_OK && stranger != TBN_NO_TEXT)
        status = TBN_FAIL(context, TBN_ERROR_INPUT, "the memory's \"%s\" has no state \"%s\"",
                          variable->name, source->labels[stranger]);
    if (status == TBN_OK) place_cells(tape, source, states, column->codes);
    free(states);
    return status;
}

tbn_status tbn_tape_create(tbn_context *context, const tbn_table *source,
                           const tbn_table_column *const *variables, uint32_t count, uint32_t reach,
                           tbn_tape *tape) {
    *tape = (tbn_tape){.source = source, .variables = variables};
    size_t size;
    TBN_TRY(place_rows(context, reach, tape, &size));
    TBN_TRY(tbn_table_allocate(context, count, size, &tape->table));
    for (uint32_t i = 0; i < count; i++)
        TBN_TRY(lay_column(context, tape, variables[i], &tape->table->columns[i]));
    if (source->weights) {
        TBN_TRY(TBN_ALLOCATE(context, tape->table->weights, size));
        for (size_t row = 0; row < source->row_count; row++)
            tape->table->weights[tape->places[row]] = source->weights[row];
    }
    return tbn_table_index(context, tape->table);
}

void tbn_tape_clear(tbn_tape *tape) {
    tbn_view_destroy(tape->view);
    tbn_table_destroy(tape->table);
    free(tape->places);
    *tape = (tbn_tape){0};
}

void tbn_tape_carry_forward(tbn_tape *tape, uint32_t column) {
    const uint32_t *subjects = tape->source->sequences->subjects, *places = tape->places;
    const uint32_t absent = tape->variables[column]->state_count;
    uint8_t *codes = tape->table->columns[column].codes;
    for (size_t row = 1; row < tape->source->row_count; row++)
        if (codes[places[row]] == absent && subjects[row] == subjects[row - 1])
            codes[places[row]] = codes[places[row - 1]];
}

tbn_status tbn_tape_view(tbn_device *device, tbn_tape *tape, const tbn_view_column *columns,
                         size_t count, const uint8_t *mask) {
    tbn_view_options options;
    tbn_view_options_init(&options);
    options.columns = columns;
    options.column_count = count;
    options.mask = mask;
    tbn_view *view;
    TBN_TRY(tape->view ? tbn_view_derive(tape->view, &options, &view)
                       : tbn_view_create(device, tape->table, &options, &view));
    tbn_view_destroy(tape->view);
    tape->view = view;
    return TBN_OK;
}

size_t tbn_longest_sequence(const tbn_table *table) {
    const tbn_sequences *sequences = table->sequences;
    size_t longest = 0;
    for (uint32_t subject = 0; subject < sequences->subject_count; subject++) {
        const uint32_t *starts = sequences->subject_starts + subject;
        longest =
            TBN_MAX(longest, sequences->positions[starts[1] - 1] - sequences->positions[starts[0]]);
    }
    return longest + 1;
}

tbn_status tbn_find_ties(tbn_context *context, const tbn_table *table, bool **tied) {
    const int64_t *times = table->times.keys;
    size_t count = 0;
    for (size_t row = 1; times && table->sequences->events && row < table->row_count; row++) {
        if (times[row] != times[row - 1] || table->sequences->history[row] == 0) continue;
        if (count++ == 0) TBN_TRY(TBN_ALLOCATE(context, *tied, table->row_count));
        (*tied)[row] = true;
    }
    if (count)
        tbn_notice(context,
                   "%zu of %zu rows repeat a subject's time, and rows of one time do not see each "
                   "other; if each is a step of its own and the file has them in order, fit "
                   "with --events in place of --time",
                   count, table->row_count);
    return TBN_OK;
}
