#include "memory/answer_log.h"

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "memory/answers.h"
#include "memory/tape.h"
#include "model/columns.h"

enum { SAME, COMPETING, UNRELATED, RELATIONS, ANSWERS = TBN_UNGRADED + 1, POLLED_ROWS = 4096 };

#define NONE TBN_NO_TEXT

typedef struct builder {
    tbn_context *context;
    const tbn_memory *memory;
    const tbn_table *table;
    tbn_answer_log *log;
    const tbn_answer_parameter *weights;
    uint32_t weight_count;
    size_t bytes;             /* of one channel's history */
    uint32_t *items, *groups; /* for each row, as the table numbers them; or NONE */
    uint32_t item_count;
    uint32_t *inputs;                      /* for each row, the state of one input */
    uint32_t channels[RELATIONS][ANSWERS]; /* or NONE */
    uint32_t rest_channel;
} builder;

static tbn_status find_column(const builder *b, uint32_t variable,
                              const tbn_table_column **column) {
    uint32_t index;
    TBN_TRY(tbn_table_find_column(b->context, b->table,
                                  b->memory->variables->columns[variable].name, &index));
    *column = &b->table->columns[index];
    return TBN_OK;
}

static void copy_codes(const tbn_table_column *column, size_t row_count, uint32_t *codes) {
    for (size_t row = 0; row < row_count; row++)
        codes[row] = tbn_column_has_gap(column, row) ? NONE : tbn_column_code(column, row);
}

/* Sets each row's state as the memory numbers them, or NONE. Only items may be new. */
static tbn_status match_states(const builder *b, uint32_t variable, uint32_t *states) {
    const tbn_table_column *column;
    uint32_t *matches = NULL, stranger;
    TBN_TRY(find_column(b, variable, &column));
    tbn_status status = tbn_column_match_states(
        b->context, column, &b->memory->variables->columns[variable], &matches, &stranger);
    size_t strangers = 0;
    copy_codes(column, b->table->row_count, states);
    for (size_t row = 0; status == TBN_OK && row < b->table->row_count; row++) {
        if (states[row] == NONE) continue;
        if (matches[states[row]] == NONE && strangers++ == 0) stranger = states[row];
        states[row] = matches[states[row]];
    }
    free(matches);
    if (strangers == 0) return status;
    if (variable == 0 || variable != b->memory->answers->item)
        return TBN_FAIL(b->context, TBN_ERROR_INPUT,
                        "column \"%s\" has \"%s\", which it lacked when the memory was fitted",
                        column->name, column->labels[stranger]);
    tbn_notice(b->context,
               "%zu of %zu rows have an item that the memory has not seen, such as \"%s\"; those "
               "count as of average ease",
               strangers, b->table->row_count, column->labels[stranger]);
    return TBN_OK;
}

static tbn_status read_rows(builder *b) {
    const tbn_answers *answers = b->memory->answers;
    const tbn_table_column *column;
    tbn_answer_log *log = b->log;
    TBN_TRY(match_states(b, 0, b->inputs));
    for (size_t row = 0; row < log->row_count; row++) {
        log->answers[row] =
            b->inputs[row] == NONE ? TBN_UNGRADED : b->inputs[row] == answers->right;
        b->groups[row] = NONE;
    }
    b->item_count = 1; /* with no column, all are item 0 */
    if (answers->item) {
        TBN_TRY(find_column(b, answers->item, &column));
        copy_codes(column, log->row_count, b->items);
        b->item_count = column->state_count;
        log->item_count = tbn_memory_item_count(b->memory);
        TBN_TRY(match_states(b, answers->item, log->items));
    }
    if (answers->group) {
        TBN_TRY(find_column(b, answers->group, &column));
        copy_codes(column, log->row_count, b->groups);
    }
    return TBN_OK;
}

/* ---- Channels ---- */

/* Adds the channel of two weights, either of which may be NONE. NONE if it would add nothing. */
static uint32_t add_channel(tbn_answer_log *log, uint32_t practice, uint32_t success,
                            double success_factor) {
    tbn_channel channel = {{0, 0}, {0, 0}};
    if (practice != NONE) channel.weights[0] = practice, channel.factors[0] = 1;
    if (success != NONE) channel.weights[1] = success, channel.factors[1] = success_factor;
    if (channel.factors[0] == 0 && channel.factors[1] == 0) return NONE;
    log->channels[log->channel_count] = channel;
    return log->channel_count++;
}

/* The weights of states come first, so that each has the channel of its own number. */
static tbn_status plan_channels(builder *b) {
    tbn_answer_log *log = b->log;
    TBN_TRY(TBN_ALLOCATE(b->context, log->channels, b->weight_count + RELATIONS * ANSWERS));
    uint32_t of[TBN_TERM_LASTING_SUCCESS + 1];
    memset(of, 0xff, sizeof of);
    for (uint32_t k = 0; k < b->weight_count; k++) {
        const tbn_answer_term term = b->weights[k].term;
        of[term] = k;
        log->filtered_count += tbn_term_is_filtered(term);
        if (term == TBN_TERM_STATE) add_channel(log, k, NONE, 0);
    }
    log->lasting_count = b->weight_count - log->filtered_count;
    const uint32_t pairs[RELATIONS][2] = {
        {of[TBN_TERM_SAME_PRACTICE], of[TBN_TERM_SAME_SUCCESS]},
        {of[TBN_TERM_COMPETING_PRACTICE], of[TBN_TERM_COMPETING_SUCCESS]},
        {NONE, of[TBN_TERM_UNRELATED_SUCCESS]}};
    const bool ungraded = memchr(log->answers, TBN_UNGRADED, log->row_count);
    for (size_t r = 0; r < RELATIONS; r++) {
        b->channels[r][TBN_WRONG] = add_channel(log, pairs[r][0], pairs[r][1], -0.5);
        b->channels[r][TBN_RIGHT] = add_channel(log, pairs[r][0], pairs[r][1], 0.5);
        b->channels[r][TBN_UNGRADED] = ungraded ? add_channel(log, pairs[r][0], NONE, 0) : NONE;
    }
    b->rest_channel = add_channel(log, of[TBN_TERM_REST], NONE, 0);
    return TBN_OK;
}

/* ---- Histories ---- */

static void flip(const builder *b, size_t row, uint32_t channel, uint32_t lag) {
    if (channel == NONE) return;
    b->log->history[(row * b->log->channel_count + channel) * b->bytes + lag / 8] ^=
        (uint8_t)(1U << lag % 8);
}

/* The first of a learner's rows that `row` remembers, which is `from` or a later one. */
static size_t first_remembered(const builder *b, size_t row, size_t from) {
    const tbn_sequences *sequences = b->table->sequences;
    from = TBN_MAX(from, sequences->subject_starts[sequences->subjects[row]]);
    while (sequences->positions[row] - sequences->positions[from] > b->log->lags) from++;
    return from;
}

static tbn_status mark_practice(const builder *b) {
    const uint32_t *positions = b->table->sequences->positions;
    const tbn_answer_log *log = b->log;
    for (size_t row = 0, first = 0, seen = 0; row < log->row_count; row++) {
        if (row % POLLED_ROWS == 0) TBN_TRY(tbn_poll(b->context));
        first = first_remembered(b, row, first);
        seen = tbn_rows_seen(log, row, seen);
        for (uint32_t lag = 0; lag < log->lags; lag++) flip(b, row, b->rest_channel, lag);
        const uint32_t item = b->items[row], group = b->groups[row];
        for (size_t earlier = first; earlier < row; earlier++) {
            const bool unseen = earlier >= seen;
            const bool has_item = b->memory->answers->item && b->items[earlier] != NONE;
            if (!unseen && !has_item && log->answers[earlier] == TBN_UNGRADED) continue;
            const size_t relation = item != NONE && item == b->items[earlier]      ? SAME
                                    : group != NONE && group == b->groups[earlier] ? COMPETING
                                                                                   : UNRELATED;
            const uint32_t lag = positions[row] - positions[earlier] - 1;
            if (!unseen) flip(b, row, b->channels[relation][log->answers[earlier]], lag);
            flip(b, row, b->rest_channel, lag);
        }
    }
    return TBN_OK;
}

static tbn_status mark_states(const builder *b) {
    const uint32_t *positions = b->table->sequences->positions;
    for (uint32_t k = 0; k < b->weight_count; k++) {
        const tbn_answer_parameter *weight = &b->weights[k];
        if (weight->term != TBN_TERM_STATE) break;
        TBN_TRY(match_states(b, weight->variable, b->inputs));
        for (size_t row = 0; row < b->log->row_count; row++) {
            if (row % POLLED_ROWS == 0) TBN_TRY(tbn_poll(b->context));
            if (b->inputs[row] != weight->state) continue;
            const size_t end = b->log->starts[b->table->sequences->subjects[row] + 1];
            for (size_t later = row + 1, seen = row;
                 later < end && positions[later] - positions[row] <= b->log->lags; later++) {
                seen = tbn_rows_seen(b->log, later, seen);
                if (row < seen) flip(b, later, k, positions[later] - positions[row] - 1);
            }
        }
    }
    return TBN_OK;
}

static tbn_status count_tries(const builder *b) {
    const tbn_answer_log *log = b->log;
    const tbn_answer_parameter *weights = b->weights + log->filtered_count;
    struct {
        uint32_t learner, answers[ANSWERS];
    } * tallies;
    TBN_TRY(TBN_ALLOCATE(b->context, tallies, b->item_count));
    for (size_t row = 0, counted = 0; row < log->row_count; row++) {
        for (const size_t seen = tbn_rows_seen(log, row, counted); counted < seen; counted++)
            if (b->items[counted] != NONE)
                tallies[b->items[counted]].answers[log->answers[counted]]++;
        if (b->items[row] == NONE) continue;
        const uint32_t learner = b->table->sequences->subjects[row];
        uint32_t *counts = tallies[b->items[row]].answers;
        if (tallies[b->items[row]].learner != learner) memset(counts, 0, ANSWERS * sizeof *counts);
        tallies[b->items[row]].learner = learner;
        const double right = counts[TBN_RIGHT], wrong = counts[TBN_WRONG];
        for (uint32_t k = 0; k < log->lasting_count; k++)
            log->lasting[row * log->lasting_count + k] =
                (float)(weights[k].term == TBN_TERM_LASTING_PRACTICE
                            ? tbn_log1p(right + wrong + counts[TBN_UNGRADED])
                            : (right - wrong) / (2 + right + wrong));
    }
    free(tallies);
    return TBN_OK;
}

static tbn_status build(builder *b) {
    tbn_context *context = b->context;
    tbn_answer_log *log = b->log;
    const size_t rows = log->row_count;
    TBN_TRY(TBN_ALLOCATE(context, b->items, rows));
    TBN_TRY(TBN_ALLOCATE(context, b->groups, rows));
    TBN_TRY(TBN_ALLOCATE(context, b->inputs, rows));
    TBN_TRY(TBN_ALLOCATE(context, log->answers, rows));
    TBN_TRY(TBN_ALLOCATE(context, log->items, rows));
    TBN_TRY(read_rows(b));
    TBN_TRY(tbn_find_ties(context, b->table, &log->tied));
    TBN_TRY(plan_channels(b));
    TBN_TRY(TBN_ALLOCATE(context, log->history, rows * log->channel_count * b->bytes));
    TBN_TRY(TBN_ALLOCATE(context, log->lasting, rows * log->lasting_count));
    TBN_TRY(mark_states(b));
    if (b->weight_count && b->weights[b->weight_count - 1].term != TBN_TERM_STATE)
        TBN_TRY(mark_practice(b));
    return count_tries(b);
}

tbn_status tbn_answer_log_create(tbn_context *context, const tbn_memory *memory,
                                 const tbn_table *table, tbn_answer_log *log) {
    *log = (tbn_answer_log){.row_count = table->row_count,
                            .learner_count = table->sequences->subject_count,
                            .starts = table->sequences->subject_starts,
                            .lags = memory->lags};
    builder b = {.context = context,
                 .memory = memory,
                 .table = table,
                 .log = log,
                 .weights = memory->answers->parameters + TBN_WEIGHTS,
                 .weight_count = memory->answers->parameter_count - TBN_WEIGHTS,
                 .bytes = tbn_divide_up(memory->lags, 8)};
    const tbn_status status = build(&b);
    free(b.items);
    free(b.groups);
    free(b.inputs);
    return status;
}

void tbn_answer_log_clear(tbn_answer_log *log) {
    free(log->answers);
    free(log->tied);
    free(log->items);
    free(log->eases);
    free(log->channels);
    free(log->history);
    free(log->lasting);
    *log = (tbn_answer_log){0};
}
