#include "infer/cases.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "infer/query.h"
#include "model/columns.h"
#include "model/interventions.h"

/* Keys index an array directly, so they are renumbered before they pass MOST_KEYS. Once too many
 * are distinct for that to help, each row is a case of its own. */
enum { BLOCK_ROWS = 4096, ROWS_A_TASK = 1 << 17, MOST_KEYS = 1 << 20 };

void tbn_cases_clear(tbn_cases *cases) {
    for (uint32_t node = 0; node < cases->node_count; node++) free(cases->witnesses[node].states);
    free(cases->witnesses);
    free(cases->relevant);
    free(cases->examples);
    free((void *)cases->set);
    *cases = (tbn_cases){0};
}

uint8_t tbn_witness_role(const tbn_witness *witness, size_t row) {
    const bool shown = witness->column && !tbn_column_has_gap(witness->column, row);
    const bool set = witness->set && tbn_bit_test(witness->set, row);
    return (shown ? TBN_OBSERVED : TBN_HIDDEN) | (set ? TBN_SET : 0);
}

static bool is_all_gaps(const tbn_table_column *column, size_t row_count) {
    for (size_t row = 0; row < row_count; row++) {
        if (row % 64 == 0 && column->gaps && column->gaps[row / 64] == UINT64_MAX)
            row += 63;
        else if (!tbn_column_has_gap(column, row))
            return false;
    }
    return true;
}

/* A state that the model lacks is a fault only where it occurs. */
static tbn_status find_witness(tbn_context *context, const tbn_table_column *variable,
                               const tbn_table *table, tbn_witness *witness) {
    const uint32_t i = tbn_dictionary_find(&table->names, variable->name, strlen(variable->name));
    if (i == TBN_NO_TEXT || is_all_gaps(&table->columns[i], table->row_count)) return TBN_OK;
    const tbn_table_column *column = witness->column = &table->columns[i];
    uint32_t stranger;
    TBN_TRY(tbn_column_match_states(context, column, variable, &witness->states, &stranger));
    for (size_t row = 0; stranger != TBN_NO_TEXT && row < table->row_count; row++) {
        const uint32_t code = tbn_column_code(column, row);
        if (witness->states[code] == TBN_NO_TEXT && !tbn_column_has_gap(column, row))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "row %zu, column \"%s\": the model has no state \"%s\"", row + 1,
                            column->name, column->labels[code]);
    }
    return TBN_OK;
}

/* Asks the widest question that any row can: a column with gaps is both observed and hidden. */
static tbn_status find_relevant(tbn_context *context, const tbn_model *model, uint32_t target,
                                tbn_cases *cases) {
    TBN_TRY(TBN_ALLOCATE(context, cases->relevant, cases->node_count));
    tbn_query *query = tbn_query_create(model);
    if (!query) return TBN_NO_MEMORY(context);
    for (uint32_t node = 0; node < cases->node_count; node++) {
        const tbn_table_column *column = cases->witnesses[node].column;
        if (column && node != target)
            query->roles[node] = column->gaps ? TBN_OBSERVED | TBN_HIDDEN : TBN_OBSERVED;
    }
    tbn_query_select_posterior(query, target);
    for (uint32_t node = 0; node < cases->node_count; node++)
        if (cases->witnesses[node].set) query->roles[node] |= TBN_SET;
    for (uint32_t i = 0; i < query->table_count; i++) {
        const uint32_t node = query->tables[i];
        const uint32_t count = tbn_graph_parent_count(model->graph, node);
        for (uint32_t j = 0; j <= count; j++) {
            const uint32_t member = j < count ? tbn_graph_parents(model->graph, node)[j] : node;
            tbn_witness witness = cases->witnesses[member];
            if (member == target) witness.column = NULL;
            if (query->roles[member] != TBN_HIDDEN)
                cases->relevant[cases->relevant_count++] = witness;
            query->roles[member] = TBN_HIDDEN; /* so that it is listed once */
        }
    }
    tbn_query_destroy(query);
    return TBN_OK;
}

typedef struct keying {
    const tbn_witness *origin;      /* the first column of all */
    const tbn_witness *first, *end; /* the columns to append to the keys */
    size_t row_count;
    uint32_t *keys;
} keying;

/* A digit is a state or then a gap, and then the same again for a cell that was set. */
static uint32_t radix_of(const tbn_witness *witness) {
    const tbn_table_column *column = witness->column;
    const uint32_t values = column ? column->state_count + (column->gaps != NULL) : 1;
    return witness->set ? 2 * values : values;
}

static void extend_keys(void *data, size_t task) {
    const keying *job = data;
    const size_t end = TBN_MIN((task + 1) * ROWS_A_TASK, job->row_count);
    for (size_t start = task * ROWS_A_TASK; start < end; start += BLOCK_ROWS) {
        const size_t count = TBN_MIN(BLOCK_ROWS, end - start);
        uint32_t *keys = job->keys + start;
        /* Writing to fresh pages before reading them saves a fault for each. */
        if (job->first == job->origin) memset(keys, 0, count * sizeof *keys);
        for (const tbn_witness *witness = job->first; witness < job->end; witness++) {
            const tbn_table_column *column = witness->column;
            const uint32_t radix = radix_of(witness);
            if (column) tbn_column_extend_keys(column, start, count, radix, keys);
            for (size_t i = 0; !column && i < count; i++) keys[i] *= radix;
            for (size_t i = 0; column && column->gaps && i < count; i++)
                keys[i] += tbn_column_has_gap(column, start + i) * column->state_count;
            for (size_t i = 0; witness->set && i < count; i++)
                if (tbn_bit_test(witness->set, start + i)) keys[i] += radix / 2;
        }
    }
}

/* Turns keys below `key_count` into case numbers, in the order of their first rows. */
static tbn_status number_keys(tbn_context *context, size_t key_count, tbn_cases *cases,
                              tbn_prediction *prediction) {
    uint32_t *numbers; /* one more than each key's case */
    TBN_TRY(TBN_ALLOCATE(context, numbers, key_count));
    uint32_t *keys = prediction->cases;
    uint32_t count = 0;
    for (size_t row = 0; row < prediction->row_count; row++) {
        uint32_t *number = &numbers[keys[row]];
        if (*number == 0) {
            cases->examples[count] = (uint32_t)row;
            *number = ++count;
        }
        keys[row] = *number - 1;
    }
    prediction->case_count = count;
    free(numbers);
    return TBN_OK;
}

static tbn_status merge_rows(tbn_context *context, tbn_cases *cases, tbn_prediction *prediction) {
    const size_t rows = prediction->row_count;
    TBN_TRY(TBN_ALLOCATE(context, prediction->cases, rows));
    TBN_TRY(TBN_ALLOCATE(context, cases->examples, rows));
    const tbn_witness *last = cases->relevant + cases->relevant_count;
    keying job = {.origin = cases->relevant,
                  .end = cases->relevant,
                  .row_count = rows,
                  .keys = prediction->cases};
    prediction->case_count = 1;
    do {
        size_t key_count = prediction->case_count;
        for (job.first = job.end; job.end < last && key_count * radix_of(job.end) <= MOST_KEYS;)
            key_count *= radix_of(job.end++);
        if (job.end == job.first && job.end < last) {
            for (uint32_t row = 0; row < rows; row++)
                prediction->cases[row] = cases->examples[row] = row;
            prediction->case_count = rows;
            break;
        }
        tbn_parallel_for(tbn_divide_up(rows, ROWS_A_TASK), extend_keys, &job);
        TBN_TRY(number_keys(context, key_count, cases, prediction));
    } while (job.end < last);
    return TBN_OK;
}

tbn_status tbn_cases_find(tbn_context *context, const tbn_model *model, const tbn_table *table,
                          uint32_t target, tbn_cases *cases, tbn_prediction *prediction) {
    TBN_TRY(TBN_ALLOCATE(context, cases->witnesses, model->graph->node_count));
    cases->node_count = model->graph->node_count;
    TBN_TRY(tbn_model_find_set(context, model, table, &cases->set));
    for (uint32_t node = 0; node < cases->node_count; node++) {
        cases->witnesses[node].node = node;
        cases->witnesses[node].set = cases->set ? cases->set[node] : NULL;
        TBN_TRY(find_witness(context, &model->variables->columns[node], table,
                             &cases->witnesses[node]));
    }
    TBN_TRY(find_relevant(context, model, target, cases));
    return merge_rows(context, cases, prediction);
}

static tbn_status align_column(tbn_context *context, tbn_witness witness, size_t row_count,
                               tbn_table_column *column) {
    const tbn_table_column *source = witness.column;
    if (!source || source->gaps) {
        const size_t words = tbn_divide_up(row_count, 64);
        TBN_TRY(TBN_ALLOCATE(context, column->gaps, words));
        for (size_t i = 0; i < words; i++) column->gaps[i] = source ? source->gaps[i] : UINT64_MAX;
        if (row_count % 64) column->gaps[words - 1] &= UINT64_MAX >> (64 - row_count % 64);
    }
    if (!source) return TBN_OK;
    bool same = source->state_count == column->state_count;
    for (uint32_t state = 0; state < source->state_count; state++)
        same &= witness.states[state] == state;
    if (same)
        memcpy(column->codes, source->codes, row_count * tbn_code_size(column->state_count));
    else
        tbn_column_translate(source, row_count, witness.states, column);
    return TBN_OK;
}

tbn_status tbn_table_align(tbn_context *context, const tbn_table *variables, const tbn_table *table,
                           tbn_table **aligned) {
    TBN_TRY(tbn_table_like(context, variables, table->row_count, aligned));
    (*aligned)->survey = table->survey;
    (*aligned)->drop_gaps = table->drop_gaps;
    if (table->weights || table->drop_gaps)
        TBN_TRY(TBN_ALLOCATE(context, (*aligned)->weights, table->row_count));
    for (size_t row = 0; (*aligned)->weights && row < table->row_count; row++)
        (*aligned)->weights[row] = table->weights ? table->weights[row] : TBN_WEIGHT_ONE;
    for (uint32_t i = 0; i < variables->column_count; i++) {
        tbn_witness witness = {0};
        tbn_status status = find_witness(context, &variables->columns[i], table, &witness);
        if (status == TBN_OK)
            status = align_column(context, witness, table->row_count, &(*aligned)->columns[i]);
        free(witness.states);
        TBN_TRY(status);
        for (size_t row = 0; table->drop_gaps && witness.column && row < table->row_count; row++)
            if (tbn_column_has_gap(witness.column, row)) (*aligned)->weights[row] = 0;
    }
    return TBN_OK;
}
