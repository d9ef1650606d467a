/* Forward sampling, a column at a time over blocks of rows that stay in the cache. */
#include <tallybn/inference.h>

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/threads.h"
#include "model/columns.h"
#include "model/thresholds.h"

enum { BLOCK_ROWS = TBN_MOST_DRAWS, TASKS_A_THREAD = 8, ROUND_CELLS = 1 << 26 };

typedef struct node_sampler {
    uint64_t key;
    uint32_t *thresholds;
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

TBN_VECTORISED static void sample_block(const sampler *job, size_t start, size_t count,
                                        uint32_t *states) {
    uint32_t rows[BLOCK_ROWS];
    for (uint32_t place = 0; place < job->model->graph->node_count; place++) {
        const uint32_t node = job->model->graph->order[place];
        const tbn_table_column *column = &job->table->columns[node];
        tbn_model_find_rows(job->model, node, job->table->columns, start, count, states, rows);
        tbn_thresholds_draw(&job->model->conditionals[node], job->nodes[node].thresholds,
                            job->nodes[node].key, job->first_row + start, count, rows, NULL);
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
        TBN_TRY(tbn_thresholds_create(context, &job->model->conditionals[node],
                                      &job->nodes[node].thresholds));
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
