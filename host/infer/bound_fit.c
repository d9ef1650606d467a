#include "infer/bound_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "infer/drawer.h"

enum { USUAL_STEPS = 1000, LEAST_EPOCHS = 5, MOST_EPOCHS = 200 };

#define LEAST_RATE 0.05  /* the weight of a batch in the running counts */
#define PSEUDO_COUNT 0.5 /* keeps every draw possible, whatever the estimator at the end */

typedef struct fitter {
    tbn_context *context;
    const tbn_hidden_options *options;
    tbn_model *model;
    tbn_drawer *drawer;
    const tbn_draw_plan *plan;
    uint32_t *rows; /* those that have weight */
    size_t row_count;
    double weight;
    double *counts, *running; /* of a batch, and as if of all the rows; laid out as `plan` says */
    double *row;              /* scratch */
} fitter;

static double *cell_of(double *cells, const tbn_dense_table *table, uint32_t row, uint32_t state) {
    return cells + table->rows[row] + (size_t)state * table->state_stride;
}

/* The running counts start as the model would make them, if all configurations were as likely. */
static tbn_status start_node(const fitter *job, uint32_t node) {
    const tbn_conditional *table = &job->model->conditionals[node];
    const tbn_dense_table *dense = &job->plan->tables[node];
    uint32_t *states;
    TBN_TRY(TBN_ALLOCATE(job->context, states, table->parent_count));
    for (uint32_t row = 0; row < dense->row_count; row++) {
        const double *probabilities = tbn_model_distribution(job->model, node, states);
        for (uint32_t state = 0; state < dense->state_count; state++)
            *cell_of(job->running, dense, row, state) =
                probabilities[state] * job->weight / dense->row_count;
        tbn_next_states(states, table->parent_sizes, table->parent_count);
    }
    free(states);
    return TBN_OK;
}

static void set_tables(const fitter *job) {
    for (uint32_t node = 0; node < job->plan->node_count; node++) {
        const tbn_dense_table *dense = &job->plan->tables[node];
        for (uint32_t row = 0; row < dense->row_count; row++) {
            double total = 0;
            for (uint32_t state = 0; state < dense->state_count; state++)
                total += job->row[state] = *cell_of(job->running, dense, row, state) + PSEUDO_COUNT;
            for (uint32_t state = 0; state < dense->state_count; state++) job->row[state] /= total;
            tbn_drawer_set_row(job->drawer, node, row, job->row);
        }
    }
}

/* The first epoch has no q yet, and draws by likelihood weighting. */
static tbn_status count_draws(const fitter *job, size_t first, size_t count, uint32_t epoch) {
    const tbn_draws draws = {.rows = job->rows + first,
                             .row_count = count,
                             .samples = job->options->samples,
                             .repeats = job->options->repeats,
                             .alpha = job->options->alpha,
                             .seed = job->options->seed,
                             .round = epoch,
                             .own_q = epoch > 0,
                             .refit = true,
                             .counts = job->counts};
    set_tables(job);
    memset(job->counts, 0, job->plan->cell_count * sizeof *job->counts);
    return tbn_drawer_run(job->drawer, &draws);
}

/* Ends with the counts of all the rows under one model, so that none is forgotten. */
static tbn_status run_epochs(const fitter *job) {
    const size_t rows = job->row_count, batch = TBN_MIN(job->options->batch, rows);
    const size_t usual = tbn_divide_up(USUAL_STEPS, tbn_divide_up(rows, batch));
    uint32_t epochs = job->options->epochs;
    if (epochs == 0) epochs = (uint32_t)TBN_MIN(TBN_MAX(usual, LEAST_EPOCHS), MOST_EPOCHS);
    const double rate = fmax(LEAST_RATE / (double)batch, 1 / (double)rows); /* for each row */
    tbn_random random = tbn_random_start(job->options->seed, UINT64_MAX);
    for (uint32_t epoch = 0; epoch < epochs; epoch++) {
        tbn_random_shuffle(&random, job->rows, (uint32_t)rows);
        for (size_t first = 0; first < rows; first += batch) {
            const size_t count = TBN_MIN(batch, rows - first);
            const double kept = fmax(1 - rate * (double)count, 0), scale = rate * (double)rows;
            tbn_progress(job->context, "fitting", epoch * rows + first, epochs * rows);
            TBN_TRY(count_draws(job, first, count, epoch));
            for (size_t i = 0; i < job->plan->cell_count; i++)
                job->running[i] = kept * job->running[i] + scale * job->counts[i];
        }
    }
    return count_draws(job, 0, rows, epochs);
}

/* Hands the occupied cells to the estimator. */
static tbn_status finish_node(const fitter *job, uint32_t node) {
    const tbn_conditional *table = &job->model->conditionals[node];
    const tbn_dense_table *dense = &job->plan->tables[node];
    const size_t size = table->parent_count + 1,
                 most = (size_t)dense->row_count * dense->state_count;
    uint32_t *states = NULL;
    double *weights = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(job->context, states, (most + 1) * size));
    TBN_TRY_GOTO(TBN_ALLOCATE(job->context, weights, most));
    tbn_cells cells = {0, (uint32_t)size, states, weights};
    uint32_t *next = states + most * size;
    for (uint32_t row = 0; row < dense->row_count; row++) {
        for (uint32_t state = 0; state < dense->state_count; state++) {
            next[size - 1] = state;
            memcpy(states + cells.count * size, next, size * sizeof *next);
            weights[cells.count] = *cell_of(job->counts, dense, row, state);
            cells.count += weights[cells.count] > 0;
        }
        tbn_next_states(next, table->parent_sizes, table->parent_count);
    }
    status = tbn_model_fit_cells(job->context, job->model, node, &cells, job->weight,
                                 &job->options->fit);
done:
    free(states);
    free(weights);
    return status;
}

static tbn_status fit(fitter *job, const tbn_table *table) {
    uint32_t most_states = 0;
    for (uint32_t node = 0; node < table->column_count; node++)
        most_states = TBN_MAX(most_states, table->columns[node].state_count);
    job->plan = tbn_drawer_plan(job->drawer);
    TBN_TRY(TBN_ALLOCATE(job->context, job->row, most_states));
    TBN_TRY(TBN_ALLOCATE(job->context, job->counts, job->plan->cell_count));
    TBN_TRY(TBN_ALLOCATE(job->context, job->running, job->plan->cell_count));
    TBN_TRY(TBN_ALLOCATE(job->context, job->rows, table->row_count));
    for (uint32_t row = 0; row < table->row_count; row++) {
        job->weight += tbn_table_row_weight(table, row);
        if (tbn_table_row_weight(table, row) > 0) job->rows[job->row_count++] = row;
    }
    for (uint32_t node = 0; node < table->column_count; node++) TBN_TRY(start_node(job, node));
    TBN_TRY(run_epochs(job));
    for (uint32_t node = 0; node < table->column_count; node++) TBN_TRY(finish_node(job, node));
    return TBN_OK;
}

tbn_status tbn_fit_by_bound(tbn_context *context, tbn_device *device, const tbn_table *table,
                            const tbn_hidden_options *options, tbn_model *model) {
    fitter job = {.context = context, .options = options, .model = model};
    tbn_status status = tbn_drawer_create(context, device, model->graph, table, &job.drawer);
    if (status == TBN_OK) status = fit(&job, table);
    tbn_drawer_destroy(job.drawer);
    free(job.rows);
    free(job.counts);
    free(job.running);
    free(job.row);
    return status;
}
