#include "infer/em.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/memory.h"
#include "model/columns.h"

enum {
    CELLS = 1 << 21, /* a completed table may have this many, or ROWS_A_ROW for each row */
    ROWS_A_ROW = 4,
    LEAST_BREADTH = 4,
    MOST_BREADTH = 1 << 10
};

/* Nats for each node. The noise of draws costs a fit more than this. */
static const double DRAWN_TOLERANCE = 0.002;

static tbn_weight finest_short_grain(const tbn_table *table) {
    const tbn_weight coarsest = TBN_WEIGHT_ONE >> 8;
    tbn_weight total = 0, bits = 0, grain = 1;
    for (size_t row = 0; row < table->row_count; row++) {
        total += tbn_row_weight(table, row);
        bits |= tbn_row_weight(table, row);
    }
    while (total / grain > UINT32_MAX) grain *= 2;
    return grain <= coarsest && bits % grain == 0 ? grain : 1;
}

tbn_status tbn_em_init(tbn_context *context, tbn_device *device, tbn_partial rows, uint64_t seed,
                       tbn_em *em) {
    const tbn_table *table = rows.table;
    *em = (tbn_em){.context = context,
                   .device = device,
                   .rows = rows,
                   .seed = seed,
                   .max_rows = TBN_MAX(CELLS / table->column_count, ROWS_A_ROW * table->row_count),
                   .max_cells = 1 << 16,
                   .grain = finest_short_grain(table),
                   .max_steps = 1000};
    for (size_t row = 0; row < table->row_count; row++)
        em->weight += tbn_table_row_weight(table, row);
    em->tolerance = fmin(1e-8 * em->weight, 0.01);
    TBN_TRY(TBN_ALLOCATE(context, em->likelihoods, table->column_count));
    TBN_TRY(TBN_ALLOCATE(context, em->families, table->column_count));
    return TBN_ALLOCATE(context, em->apart, table->column_count);
}

static void close_views(tbn_em *em) {
    for (uint32_t node = 0; em->apart && node < em->rows.table->column_count; node++) {
        tbn_view_destroy(em->apart[node]);
        em->apart[node] = NULL;
    }
    tbn_view_destroy(em->view);
    em->view = NULL;
}

static void clear_cells(tbn_cells *cells) {
    free((void *)cells->states);
    free((void *)cells->weights);
    *cells = (tbn_cells){0};
}

void tbn_em_release(tbn_em *em) {
    for (uint32_t node = 0; em->families && node < em->rows.table->column_count; node++)
        clear_cells(&em->families[node]);
    free(em->families);
    close_views(em);
    tbn_completion_clear(&em->completion);
    tbn_posteriors_clear(&em->posteriors);
    tbn_pieces_clear(&em->pieces);
    free((void *)em->apart);
    free(em->likelihoods);
}

tbn_status tbn_em_model(const tbn_em *em, const tbn_graph *graph, tbn_model **model) {
    TBN_TRY(tbn_model_create(em->context, graph, model));
    for (uint32_t node = 0; node < graph->node_count; node++)
        TBN_TRY(tbn_column_copy_states(em->context, &(*model)->variables->columns[node],
                                       &em->rows.table->columns[node]));
    for (uint32_t node = 0; node < graph->node_count; node++) {
        TBN_TRY(tbn_model_start_table(em->context, *model, node, 0, false));
        const tbn_conditional *table = &(*model)->conditionals[node];
        for (uint32_t i = 0; i < table->state_count; i++)
            table->probabilities[i] = 1.0 / table->state_count;
    }
    return TBN_OK;
}

/* The rows that tbn_complete_by_shares would make. */
static size_t rows_at(const tbn_em *em, uint32_t breadth) {
    size_t rows = em->rows.table->row_count;
    for (uint32_t i = 0; i < em->pieces.count; i++)
        rows += tbn_posterior_count(&em->pieces.pieces[i], breadth) - 1;
    return rows;
}

tbn_status tbn_em_split(tbn_em *em, const tbn_graph *graph) {
    TBN_TRY(tbn_pieces_find(em->context, graph, em->rows, &em->pieces));
    em->breadth = MOST_BREADTH;
    while (!(em->by_shares = rows_at(em, em->breadth) <= em->max_rows) &&
           em->breadth > LEAST_BREADTH)
        em->breadth /= 2;
    return TBN_OK;
}

static bool was_set(const tbn_em *em, uint32_t node) {
    return em->rows.set && em->rows.set[node];
}

static tbn_status open_apart(tbn_em *em, uint32_t node) {
    const size_t rows = em->completion.table->row_count;
    uint8_t *mask;
    TBN_TRY(TBN_ALLOCATE(em->context, mask, rows));
    for (size_t row = 0; row < rows; row++)
        mask[row] = !tbn_bit_test(em->rows.set[node], em->completion.origins[row]);
    tbn_view_options options;
    tbn_view_options_init(&options);
    options.mask = mask;
    const tbn_status status = tbn_view_derive(em->view, &options, &em->apart[node]);
    free(mask);
    return status == TBN_ERROR_INPUT ? TBN_OK : status;
}

static tbn_status open_views(tbn_em *em) {
    TBN_TRY(tbn_view_create(em->device, em->completion.table, NULL, &em->view));
    for (uint32_t node = 0; node < em->rows.table->column_count; node++)
        if (was_set(em, node)) TBN_TRY(open_apart(em, node));
    return TBN_OK;
}

tbn_status tbn_em_draw(tbn_em *em, double draws, uint64_t seed) {
    close_views(em);
    TBN_TRY(tbn_complete_by_draws(em->context, &em->pieces, &em->posteriors, draws, seed, em->grain,
                                  &em->completion));
    return open_views(em);
}

static tbn_status complete(tbn_em *em) {
    if (!em->by_shares) return tbn_em_draw(em, (double)em->max_rows / em->weight, em->seed);
    close_views(em);
    TBN_TRY(tbn_complete_by_shares(em->context, &em->pieces, &em->posteriors, em->grain,
                                   &em->completion));
    return open_views(em);
}

tbn_status tbn_em_infer(tbn_em *em, const tbn_model *model, uint32_t breadth) {
    const tbn_posterior_options options = {
        .breadth = breadth, .max_cells = em->max_cells, .seed = em->seed};
    for (uint32_t i = 0; i < em->pieces.count; i++) em->work += em->pieces.pieces[i].table_count;
    return tbn_posteriors_find(em->context, model, &em->pieces, options, &em->posteriors);
}

typedef struct keeper {
    tbn_context *context;
    tbn_cells *families;
} keeper;

static tbn_status keep_cells(void *data, size_t index, const tbn_cells *cells) {
    const keeper *self = data;
    tbn_cells *kept = &self->families[index];
    clear_cells(kept);
    TBN_TRY(TBN_ALLOCATE(self->context, kept->states, cells->count * cells->size));
    TBN_TRY(TBN_ALLOCATE(self->context, kept->weights, cells->count));
    kept->count = cells->count;
    kept->size = cells->size;
    memcpy((void *)kept->states, cells->states, cells->count * cells->size * sizeof *cells->states);
    memcpy((void *)kept->weights, cells->weights, cells->count * sizeof *cells->weights);
    return TBN_OK;
}

static tbn_status count_families(tbn_em *em, const tbn_graph *graph) {
    tbn_context *context = em->context;
    TBN_TRY(tbn_count_families(context, graph, (tbn_model_part){.end = graph->node_count}, em->view,
                               keep_cells, &(keeper){context, em->families}));
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (em->apart[node])
            TBN_TRY(tbn_count_families(context, graph, (tbn_model_part){node, node + 1, NULL},
                                       em->apart[node], keep_cells,
                                       &(keeper){context, em->families + node}));
    return TBN_OK;
}

tbn_status tbn_em_expect(tbn_em *em, const tbn_model *model) {
    TBN_TRY(tbn_em_infer(em, model, em->breadth));
    TBN_TRY(complete(em));
    TBN_TRY(count_families(em, model->graph));
    em->exact = em->by_shares;
    for (uint32_t i = 0; i < em->pieces.count; i++) em->exact &= em->posteriors.of_pieces[i].whole;
    em->likelihood = 0;
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        const bool has_rows = !was_set(em, node) || em->apart[node];
        em->likelihoods[node] =
            has_rows ? tbn_cells_likelihood(model, node, &em->families[node]) : 0;
        em->likelihood += em->likelihoods[node] + em->completion.entropies[node];
    }
    return TBN_OK;
}

static tbn_status fit_counted(tbn_em *em, const tbn_fit_options *options, tbn_model *model) {
    em->steps++;
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        const double weight = tbn_view_weight(em->apart[node] ? em->apart[node] : em->view);
        TBN_TRY(
            tbn_model_fit_cells(em->context, model, node, &em->families[node], weight, options));
    }
    return TBN_OK;
}

tbn_status tbn_em_maximise(tbn_em *em, const tbn_fit_options *options, tbn_model *model) {
    TBN_TRY(count_families(em, model->graph));
    return fit_counted(em, options, model);
}

/* Near the end each gain is a fixed part of the one before, so what is left is a geometric series.
 * A prior can pull the likelihood down, but with draws a fall means that their noise is reached. */
static bool has_converged(const tbn_em *em, double gain, double gain_before) {
    if (!em->exact && gain <= 0) return true;
    const double ratio = fmin(fabs(gain / gain_before), 0.99);
    const double noise = em->exact ? 0 : DRAWN_TOLERANCE * em->rows.table->column_count;
    return fabs(gain) <= fmax(em->tolerance, noise) * (1 - ratio);
}

tbn_status tbn_em_fit(tbn_em *em, const tbn_fit_options *options, tbn_model *model) {
    TBN_TRY(tbn_em_expect(em, model));
    double gain_before = 0;
    for (uint32_t step = 0; step < em->max_steps; step++) {
        const double before = em->likelihood;
        tbn_progress(em->context, "EM steps", em->steps, 0);
        TBN_TRY(fit_counted(em, options, model));
        TBN_TRY(tbn_em_expect(em, model));
        const double gain = em->likelihood - before;
        if (has_converged(em, gain, gain_before) || isnan(gain)) break;
        gain_before = gain;
    }
    return TBN_OK;
}
