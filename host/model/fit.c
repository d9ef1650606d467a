/* Tables from counts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/columns.h"
#include "model/model.h"

typedef struct fitter {
    tbn_context *context;
    tbn_fit_options options;
    tbn_model *model;
    tbn_model_part part;
    double weight; /* of the view */
    size_t done;
} fitter;

const char *const *tbn_estimator_names(void) {
    static const char *const names[] = {"smoothed", "mle", "bdeu", "dirichlet", NULL};
    return names;
}

void tbn_fit_options_init(tbn_fit_options *options) {
    *options = (tbn_fit_options){.size = sizeof *options, .ess = 1, .pseudo_count = 1};
}

tbn_status tbn_fit_options_check(tbn_context *context, const tbn_fit_options *options) {
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_fit_options_init"));
    if ((unsigned)options->estimator > TBN_ESTIMATOR_DIRICHLET)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there is no estimator %d",
                        options->estimator);
    const double priors[] = {options->ess, options->pseudo_count};
    for (size_t i = 0; i < TBN_COUNT_OF(priors); i++)
        if (!(priors[i] >= 1e-100 && priors[i] <= 1e100))
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                            "the %s must be from 1e-100 to 1e100, not %g",
                            i ? "pseudo-count" : "equivalent sample size", priors[i]);
    return TBN_OK;
}

/* A cell's states are its parents' and then its child's, so a row's cells are neighbours. */
static bool starts_row(const tbn_cells *cells, size_t cell) {
    const uint32_t *states = cells->states + cell * cells->size;
    return cell == 0 || tbn_compare_states(states - cells->size, states, cells->size - 1) != 0;
}

/* Leaves counts in place of the probabilities, with the child's totals in the default row. */
static void spread_counts(const tbn_cells *cells, tbn_conditional *table) {
    const uint32_t size = table->parent_count;
    double *totals = tbn_conditional_row(table, table->row_count);
    for (size_t cell = 0, rows = 0; cell < cells->count; cell++) {
        const uint32_t *states = cells->states + cell * cells->size;
        if (starts_row(cells, cell))
            memcpy(table->configurations + rows++ * size, states, size * sizeof *states);
        tbn_conditional_row(table, rows - 1)[states[size]] = cells->weights[cell];
        table->weights[rows - 1] += cells->weights[cell];
        totals[states[size]] += cells->weights[cell];
    }
}

/* The sum of a row's pseudo-counts. */
static double prior_weight(const tbn_fit_options *options, const tbn_conditional *table) {
    switch (options->estimator) {
    case TBN_ESTIMATOR_MLE: return 0;
    case TBN_ESTIMATOR_BDEU: return fmax(options->ess / table->configuration_count, 1e-200);
    case TBN_ESTIMATOR_DIRICHLET: return options->pseudo_count * table->state_count;
    default: return options->ess;
    }
}

/* The default row is the prior's mean, and each other row is pulled towards it. */
static void estimate(const tbn_fit_options *options, double total, tbn_conditional *table) {
    const uint32_t count = table->state_count;
    const double weight = prior_weight(options, table);
    const bool marginal = options->estimator == TBN_ESTIMATOR_SMOOTHED && table->parent_count > 0;
    double *mean = tbn_conditional_row(table, table->row_count);
    for (uint32_t state = 0; state < count; state++)
        mean[state] = marginal ? (mean[state] + weight / count) / (total + weight) : 1.0 / count;
    for (size_t row = 0; row < table->row_count; row++) {
        double *cells = tbn_conditional_row(table, row);
        for (uint32_t state = 0; state < count; state++)
            cells[state] = (cells[state] + weight * mean[state]) / (table->weights[row] + weight);
    }
}

tbn_status tbn_model_fit_cells(tbn_context *context, tbn_model *model, uint32_t node,
                               const tbn_cells *cells, double weight,
                               const tbn_fit_options *options) {
    size_t rows = 0;
    for (size_t cell = 0; cell < cells->count; cell++) rows += starts_row(cells, cell);
    TBN_TRY(tbn_model_start_table(context, model, node, rows, true));
    tbn_conditional *table = &model->conditionals[node];
    spread_counts(cells, table);
    estimate(options, weight, table);
    return tbn_conditional_index(context, table);
}

static tbn_status fit_node(void *data, size_t index, const tbn_cells *cells) {
    fitter *job = data;
    tbn_progress(job->context, "fitting", ++job->done, job->part.end - job->part.first);
    return tbn_model_fit_cells(job->context, job->model, job->part.first + (uint32_t)index, cells,
                               job->weight, &job->options);
}

tbn_status tbn_count_families(tbn_context *context, const tbn_graph *graph, tbn_model_part part,
                              tbn_view *view, tbn_cells_callback callback, void *data) {
    const size_t count = part.end - part.first;
    tbn_set *sets = NULL;
    uint32_t *columns = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, sets, count));
    TBN_TRY_GOTO(
        TBN_ALLOCATE(context, columns, graph->first[part.end] - graph->first[part.first] + count));
    uint32_t *next = columns;
    for (uint32_t node = part.first; node < part.end; node++) {
        sets[node - part.first] = (tbn_set){next, tbn_graph_parent_count(graph, node) + 1};
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            *next++ = tbn_part_column(part, graph->parents[arc]);
        *next++ = tbn_part_column(part, node);
    }
    status = tbn_view_count(view, sets, count, callback, data);
done:
    free(sets);
    free(columns);
    return status;
}

tbn_status tbn_model_describe_data(tbn_context *context, tbn_model *model, tbn_model_part part,
                                   const tbn_view *view, const tbn_fit_options *options) {
    TBN_TRY(TBN_ALLOCATE(context, model->conditionals, model->graph->node_count));
    const tbn_table *table = tbn_view_table(view);
    model->weight = tbn_view_weight(view);
    for (uint32_t node = 0; node < model->graph->node_count; node++)
        TBN_TRY(tbn_column_copy_states(
            context, &model->variables->columns[node],
            &table->columns[tbn_view_column_source(view, tbn_part_column(part, node)).column]));
    return tbn_model_describe_fit(context, model, table, tbn_view_row_count(view), options);
}

tbn_status tbn_model_describe_fit(tbn_context *context, tbn_model *model, const tbn_table *table,
                                  size_t rows_used, const tbn_fit_options *options) {
    for (size_t i = 0; i < table->note_count; i++) {
        const tbn_note note = table->notes[i];
        TBN_TRY(
            tbn_table_add_note(context, model->variables, note.kind, note.column, "%s", note.text));
    }
    const tbn_estimator estimator = options->estimator;
    TBN_TRY(tbn_model_set_number(context, model, "rows_read", (double)table->row_count));
    TBN_TRY(tbn_model_set_number(context, model, "rows_used", (double)rows_used));
    if (table->missing_marks)
        TBN_TRY(tbn_model_set_setting(context, model, "missing_marks", table->missing_marks));
    TBN_TRY(tbn_model_set_setting(context, model, "estimator", tbn_estimator_names()[estimator]));
    if (estimator == TBN_ESTIMATOR_MLE) return TBN_OK;
    const double prior =
        estimator == TBN_ESTIMATOR_DIRICHLET ? options->pseudo_count : options->ess;
    return tbn_model_set_number(context, model, "estimator_prior", prior);
}

tbn_status tbn_model_fit_part(tbn_context *context, tbn_model *model, tbn_model_part part,
                              tbn_view *view, const tbn_fit_options *options) {
    fitter job = {context, *options, model, part, tbn_view_weight(view), 0};
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status =
        model->conditionals ? TBN_OK : tbn_model_describe_data(context, model, part, view, options);
    if (status == TBN_OK)
        status = tbn_count_families(context, model->graph, part, view, fit_node, &job);
    tbn_enter_phase(context, before);
    return status;
}

tbn_status tbn_model_fit(tbn_context *context, tbn_view *view, const tbn_graph *graph,
                         const tbn_fit_options *options, tbn_model **model) {
    *model = NULL;
    tbn_fit_options defaults;
    tbn_fit_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_fit_options_check(context, options));
    if (graph->node_count != tbn_view_column_count(view))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the graph has %u nodes, and the view %u columns", graph->node_count,
                        tbn_view_column_count(view));
    TBN_TRY(tbn_model_create(context, graph, model));
    const tbn_status status = tbn_model_fit_part(
        context, *model, (tbn_model_part){.end = graph->node_count}, view, options);
    if (status == TBN_OK) return TBN_OK;
    tbn_model_destroy(*model);
    *model = NULL;
    return status;
}
