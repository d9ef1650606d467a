/* Forward sampling, a column at a time over blocks of rows that stay in the cache. */
#include <tallybn/inference.h>

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"
#include "model/columns.h"
#include "model/model.h"

enum { BLOCK_ROWS = 2048, TASKS_A_THREAD = 8, ROUND_CELLS = 1 << 26 };

/* A draw is uniform below this, and the state is the number of thresholds that it reaches. */
#define DRAW_END 0x1p31

typedef struct node_sampler {
    uint64_t key;
    uint32_t *thresholds; /* state_count - 1 for each row of the node's table */
} node_sampler;

typedef struct sampler {
    const tbn_model *model;
    tbn_table *table;
    node_sampler *nodes;
    uint32_t *scratch; /* the parents' states, for each task */
    uint32_t most_parents;
    uint64_t first_row;
    size_t task_count, start, end; /* the rows of this round */
} sampler;

/* The top bits of SplitMix64 (Steele, Lea and Flood, 2014) at each row's position, under a key that
 * Philox gives to each node. Philox for every cell would take longer than all the rest. */
TBN_VECTORISED static void draw_values(uint64_t key, uint64_t first_row, size_t count,
                                       uint32_t *values) {
    const uint64_t step = 0x9e3779b97f4a7c15;
    uint64_t position = key + first_row * step;
    for (size_t i = 0; i < count; i++, position += step) {
        const uint64_t bits = (position ^ position >> 30) * 0xbf58476d1ce4e5b9;
        values[i] = (uint32_t)((bits ^ bits >> 27) * 0x94d049bb133111eb >> 33);
    }
}

/* Dividing by the total puts states of probability 0 at the end of a row out of reach. */
static tbn_status make_thresholds(tbn_context *context, const tbn_conditional *table,
                                  node_sampler *node) {
    const uint32_t count = table->state_count - 1;
    TBN_TRY(TBN_ALLOCATE(context, node->thresholds, (table->row_count + 1) * count));
    for (size_t row = 0; row <= table->row_count; row++) {
        const double *probabilities = tbn_conditional_row(table, row);
        double total = 0;
        double sum = 0;
        for (uint32_t state = 0; state <= count; state++) total += probabilities[state];
        for (uint32_t state = 0; state < count; state++) {
            sum += probabilities[state];
            node->thresholds[row * count + state] = (uint32_t)(sum / total * DRAW_END + 0.5);
        }
    }
    return TBN_OK;
}

/* Replaces each row number by a drawn state, with a bisection that has no branch to mispredict. It
 * is inlined for small constant widths, which unrolls it. */
static inline __attribute__((always_inline)) void draw_states(node_sampler node, uint32_t width,
                                                              const uint32_t *values, size_t count,
                                                              uint32_t *restrict rows) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t *thresholds = node.thresholds + (size_t)rows[i] * width;
        const uint32_t value = values[i];
        uint32_t state = 0;
        uint32_t left = width;
        for (; left > 3; left -= left / 2)
            state += left / 2 * (value >= thresholds[state + left / 2 - 1]);
        thresholds += state;
        for (uint32_t j = 0; j < left; j++) state += value >= thresholds[j];
        rows[i] = state;
    }
}

TBN_VECTORISED static void sample_block(const sampler *job, size_t start, size_t count,
                                        uint32_t *states) {
    uint32_t rows[BLOCK_ROWS], values[BLOCK_ROWS];
    for (uint32_t place = 0; place < job->model->graph->node_count; place++) {
        const uint32_t node = job->model->graph->order[place];
        const tbn_table_column *column = &job->table->columns[node];
        draw_values(job->nodes[node].key, job->first_row + start, count, values);
        tbn_model_find_rows(job->model, node, job->table->columns, start, count, states, rows);
        switch (column->state_count) {
        case 2: draw_states(job->nodes[node], 1, values, count, rows); break;
        case 3: draw_states(job->nodes[node], 2, values, count, rows); break;
        case 4: draw_states(job->nodes[node], 3, values, count, rows); break;
        default: draw_states(job->nodes[node], column->state_count - 1, values, count, rows);
        }
        if (column->state_count > TBN_NARROW_STATES) {
            memcpy((uint32_t *)column->codes + start, rows, count * sizeof *rows);
            continue;
        }
        uint8_t *codes = (uint8_t *)column->codes + start;
        for (size_t i = 0; i < count; i++) codes[i] = (uint8_t)rows[i];
    }
}

static void sample_share(void *data, size_t task) {
    const sampler *job = data;
    const size_t share = tbn_round_up(tbn_divide_up(job->end - job->start, job->task_count), 64);
    const size_t end = TBN_MIN(job->start + (task + 1) * share, job->end);
    for (size_t start = job->start + task * share; start < end; start += BLOCK_ROWS)
        sample_block(job, start, TBN_MIN(BLOCK_ROWS, end - start),
                     job->scratch + task * job->most_parents);
}

static tbn_status prepare(tbn_context *context, sampler *job, uint64_t seed, size_t row_count) {
    const tbn_table *variables = job->model->variables;
    TBN_TRY(tbn_table_like(context, variables, row_count, &job->table));
    TBN_TRY(TBN_ALLOCATE(context, job->nodes, variables->column_count));
    TBN_TRY(TBN_ALLOCATE(context, job->scratch, job->task_count * job->most_parents));
    for (uint32_t node = 0; node < variables->column_count; node++) {
        tbn_random random = tbn_random_start(seed, node);
        const uint64_t high = tbn_random_bits(&random);
        job->nodes[node].key = high << 32 | tbn_random_bits(&random);
        TBN_TRY(make_thresholds(context, &job->model->conditionals[node], &job->nodes[node]));
    }
    return TBN_OK;
}

tbn_status tbn_model_sample(tbn_context *context, const tbn_model *model, uint64_t seed,
                            uint64_t first_row, size_t row_count, tbn_table **table) {
    *table = NULL;
    TBN_TRY(tbn_model_require_static(context, model, "give independent rows"));
    TBN_TRY(tbn_model_require_tables(context, model));
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    const uint32_t nodes = model->graph->node_count;
    sampler job = {.model = model,
                   .first_row = first_row,
                   .most_parents = tbn_model_most_parents(model),
                   .task_count =
                       TBN_MIN(TASKS_A_THREAD * tbn_thread_count(), row_count / BLOCK_ROWS + 1)};
    tbn_status status;
    TBN_TRY_GOTO(prepare(context, &job, seed, row_count));
    for (; job.start < row_count; job.start = job.end) {
        TBN_TRY_GOTO(tbn_poll(context));
        if (job.start > 0) tbn_progress(context, "sampling", job.start, row_count);
        job.end = TBN_MIN(job.start + ROUND_CELLS / (nodes + 1), row_count);
        tbn_parallel_for(job.task_count, sample_share, &job);
    }
    *table = job.table;
    job.table = NULL;
done:
    for (uint32_t node = 0; job.nodes && node < nodes; node++) free(job.nodes[node].thresholds);
    free(job.nodes);
    free(job.scratch);
    tbn_table_destroy(job.table);
    tbn_enter_phase(context, before);
    return status;
}
