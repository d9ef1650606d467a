/* The evidence of independent rows. It is the sum of a row's whole families and of its pieces, or
 * the bound for the whole row. */
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/tasks.h"
#include "evidence/evidence.h"
#include "infer/drawer.h"
#include "infer/posteriors.h"
#include "model/columns.h"
#include "model/interventions.h"

enum { BLOCK_ROWS = 1024, ROWS_A_TASK = 32 * BLOCK_ROWS };

typedef struct adder {
    const tbn_model *model;
    const tbn_table *table;
    uint64_t *const *set;
    double **logs; /* of each node's probabilities */
    tbn_row_evidence *rows;
} adder;

/* Adds a node's term to the rows of a block that show its whole family. */
static void add_family(const adder *job, uint32_t node, size_t start, size_t count,
                       uint32_t *states, double *sums) {
    const tbn_conditional *table = &job->model->conditionals[node];
    const uint32_t *parents = tbn_graph_parents(job->model->graph, node);
    const tbn_table_column *columns = job->table->columns;
    uint32_t keys[BLOCK_ROWS];
    uint64_t gaps[BLOCK_ROWS / 64] = {0};
    for (uint32_t i = 0; i <= table->parent_count; i++) {
        const tbn_table_column *column = &columns[i < table->parent_count ? parents[i] : node];
        for (size_t word = 0; column->gaps && word * 64 < count; word++)
            gaps[word] |= column->gaps[start / 64 + word];
    }
    for (size_t word = 0; job->set && job->set[node] && word * 64 < count; word++)
        gaps[word] |= job->set[node][start / 64 + word];
    tbn_model_find_rows(job->model, node, columns, start, count, states, keys);
    const tbn_table_column child = columns[node];
    const double *logs = job->logs[node];
    for (size_t word = 0; word * 64 < count; word++)
        for (uint64_t whole = ~gaps[word]; whole; whole &= whole - 1) {
            const size_t i = word * 64 + (size_t)__builtin_ctzll(whole);
            if (i >= count) break;
            sums[i] +=
                logs[(size_t)keys[i] * child.state_count + tbn_column_code(&child, start + i)];
        }
}

static tbn_status add_blocks(tbn_context *context, void *data, size_t task) {
    const adder *job = data;
    uint32_t *states;
    TBN_TRY(TBN_ALLOCATE(context, states, tbn_model_most_parents(job->model)));
    const size_t end = TBN_MIN((task + 1) * ROWS_A_TASK, job->table->row_count);
    for (size_t start = task * ROWS_A_TASK; start < end; start += BLOCK_ROWS) {
        const size_t count = TBN_MIN(BLOCK_ROWS, end - start);
        double sums[BLOCK_ROWS] = {0};
        for (uint32_t node = 0; node < job->model->graph->node_count; node++)
            add_family(job, node, start, count, states, sums);
        for (size_t i = 0; i < count; i++)
            if (!job->rows[start + i].sampled) job->rows[start + i].log += sums[i];
    }
    free(states);
    return TBN_OK;
}

static tbn_status add_whole_families(tbn_context *context, adder job) {
    const uint32_t nodes = job.model->graph->node_count;
    tbn_status status;
    TBN_TRY(TBN_ALLOCATE(context, job.logs, nodes));
    for (uint32_t node = 0; node < nodes; node++) {
        const tbn_conditional *table = &job.model->conditionals[node];
        const size_t cells = (table->row_count + 1) * table->state_count;
        TBN_TRY_GOTO(TBN_ALLOCATE(context, job.logs[node], cells));
        for (size_t i = 0; i < cells; i++) job.logs[node][i] = tbn_log(table->probabilities[i]);
    }
    status = tbn_run_tasks(context, 0, tbn_divide_up(job.table->row_count, ROWS_A_TASK), true,
                           add_blocks, &job);
done:
    for (uint32_t node = 0; node < nodes; node++) free(job.logs[node]);
    free((void *)job.logs);
    return status;
}

/* Marks the rows that have a piece too wide for it. */
static tbn_status add_pieces(const tbn_weigher *job, const tbn_model *model, const tbn_table *table,
                             tbn_row_evidence *rows) {
    tbn_pieces pieces = {0};
    tbn_posteriors posteriors = {0};
    const tbn_posterior_options options = {.max_cells = job->options.memory / sizeof(double),
                                           .only_exact = true};
    tbn_status status =
        tbn_pieces_find(job->context, model->graph, (tbn_partial){table, job->set}, &pieces);
    if (status == TBN_OK)
        status = tbn_posteriors_find(job->context, model, &pieces, options, &posteriors);
    for (size_t row = 0; status == TBN_OK && row < table->row_count; row++)
        for (size_t i = pieces.first[row]; i < pieces.first[row + 1]; i++) {
            rows[row].log += posteriors.of_pieces[pieces.of_rows[i]].log;
            rows[row].sampled |= posteriors.of_pieces[pieces.of_rows[i]].simulated;
        }
    tbn_posteriors_clear(&posteriors);
    tbn_pieces_clear(&pieces);
    return status;
}

/* A single repeat cannot show its own error, so a second is drawn for that alone. */
static tbn_status draw(const tbn_weigher *job, tbn_drawer *drawer, tbn_draws draws) {
    const tbn_evidence_options *options = &job->options;
    draws.samples = options->samples ? options->samples : TBN_FALLBACK_SAMPLES;
    draws.seed = options->seed;
    tbn_draws refit = {.rows = draws.rows,
                       .row_count = draws.row_count,
                       .samples = TBN_MIN(TBN_MAX(draws.samples, 100), TBN_DRAW_MOST),
                       .repeats = 1,
                       .alpha = TBN_MIN(options->alpha, 0.9), /* at 1 nothing would move */
                       .seed = draws.seed,
                       .refit = true};
    for (; refit.round < options->refits; refit.own_q = true) {
        tbn_progress(job->context, "fitting q", refit.round++, options->refits);
        TBN_TRY(tbn_drawer_run(drawer, &refit));
    }
    draws.alpha = options->alpha;
    draws.own_q = refit.own_q;
    draws.kept = options->repeats;
    draws.repeats = TBN_MAX(options->repeats, 2);
    return tbn_drawer_run(drawer, &draws);
}

/* Rows are drawn for together if the same cells were set, and the same of those are known. */
typedef struct regime_list {
    const tbn_weigher *job;
    const tbn_model *model;
    const tbn_table *table;
    tbn_digest *keys; /* for each row; NULL if there are no experiments */
} regime_list;

typedef enum treatment { NOT_SET, SET_AND_KNOWN, SET_AND_MISSING } treatment;

static treatment treatment_of(const regime_list *self, uint32_t node, uint32_t row) {
    if (!tbn_was_set(self->job->set, node, row)) return NOT_SET;
    return tbn_column_has_gap(&self->table->columns[node], row) ? SET_AND_MISSING : SET_AND_KNOWN;
}

static int by_regime(const void *left, const void *right, void *data) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const tbn_digest *keys = data;
    return keys[a] != keys[b] ? (keys[a] > keys[b] ? 1 : -1) : (a > b) - (a < b);
}

static tbn_status sort_by_regime(regime_list *self, uint32_t *list, size_t count) {
    TBN_TRY(TBN_ALLOCATE(self->job->context, self->keys, self->table->row_count));
    for (uint32_t node = 0; node < self->table->column_count; node++)
        for (size_t i = 0; self->job->set[node] && i < count; i++)
            self->keys[list[i]] +=
                treatment_of(self, node, list[i]) * tbn_digest_of(node, TBN_ROLE_MEMBER);
    qsort_r(list, count, sizeof *list, by_regime, self->keys);
    return TBN_OK;
}

/* Changes the tables from those of the row before, if any. */
static tbn_status enter_regime(const regime_list *self, tbn_drawer *drawer, const uint32_t *row,
                               bool first) {
    for (uint32_t node = 0; node < self->table->column_count; node++) {
        const treatment now = treatment_of(self, node, *row);
        if (!first && now == treatment_of(self, node, row[-1])) continue;
        if (now == SET_AND_KNOWN)
            tbn_drawer_silence(drawer, node);
        else if (now == SET_AND_MISSING)
            TBN_TRY(tbn_drawer_level(drawer, node));
        else
            TBN_TRY(tbn_drawer_set_table(drawer, node, &self->model->conditionals[node]));
    }
    return TBN_OK;
}

static tbn_status bound_rows(const tbn_weigher *job, const tbn_model *model, const tbn_table *table,
                             tbn_row_evidence *rows) {
    tbn_context *context = job->context;
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++) count += rows[row].sampled;
    if (count == 0) return TBN_OK;
    if (!job->device)
        return TBN_FAIL(context, TBN_ERROR_NO_DEVICE, "the bound needs a device to draw on");
    uint32_t *list = NULL;
    double *values = NULL;
    tbn_drawer *drawer = NULL;
    regime_list regimes = {job, model, table, NULL};
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, list, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, values, 2 * count));
    for (uint32_t row = 0, i = 0; i < count; row++)
        if (rows[row].sampled) list[i++] = row;
    TBN_TRY_GOTO(tbn_drawer_create(context, job->device, model->graph, table, &drawer));
    if (job->set) TBN_TRY_GOTO(sort_by_regime(&regimes, list, count));
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && (!job->set || regimes.keys[list[end]] == regimes.keys[list[start]]))
            end++;
        const tbn_draws draws = {.rows = list + start,
                                 .row_count = end - start,
                                 .bounds = values + start,
                                 .variances = values + count + start};
        TBN_TRY_GOTO(enter_regime(&regimes, drawer, list + start, start == 0));
        TBN_TRY_GOTO(draw(job, drawer, draws));
    }
    for (size_t i = 0; i < count; i++)
        rows[list[i]] = (tbn_row_evidence){values[i], values[count + i], true};
done:
    tbn_drawer_destroy(drawer);
    free(regimes.keys);
    free(values);
    free(list);
    return status;
}

tbn_status tbn_weigh_gaps(const tbn_weigher *job, const tbn_model *model, const tbn_table *table,
                          tbn_row_evidence *rows) {
    bool any_gap = false;
    for (uint32_t node = 0; node < table->column_count; node++) {
        const tbn_table_column *column = &table->columns[node];
        any_gap |= column->gaps != NULL;
        for (size_t row = 0; job->options.samples && column->gaps && row < table->row_count; row++)
            rows[row].sampled |= tbn_column_has_gap(column, row);
    }
    if (any_gap && !job->options.samples) TBN_TRY(add_pieces(job, model, table, rows));
    return bound_rows(job, model, table, rows);
}

tbn_status tbn_weigh_rows(const tbn_weigher *job, const tbn_model *model, const tbn_table *table,
                          tbn_row_evidence *rows) {
    TBN_TRY(tbn_weigh_gaps(job, model, table, rows));
    return add_whole_families(job->context, (adder){model, table, job->set, NULL, rows});
}
