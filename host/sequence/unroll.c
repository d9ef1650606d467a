/* A dynamic model over a fixed number of steps, as a static one. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/columns.h"
#include "sequence/stepper.h"

#define MOST_NUMBERS 0x1p28

typedef struct unroller {
    tbn_context *context;
    const tbn_model *model;
    uint32_t width, changing; /* the variables, and those that are not static */
    uint32_t *ranks;          /* each one's number among the latter */
    size_t node_count, arc_count;
    tbn_place *places;
    char **names;
    tbn_arc *arcs;
    size_t arc_capacity;
} unroller;

static uint32_t node_at(const unroller *job, uint32_t variable, uint32_t step) {
    if (step == 0 || job->model->dynamics->is_static[variable]) return variable;
    return job->width + (step - 1) * job->changing + job->ranks[variable];
}

static tbn_status add_node(unroller *job, uint32_t variable, uint32_t step) {
    const tbn_dynamics *dynamics = job->model->dynamics;
    const tbn_graph *graph = (step == 0 ? dynamics->initial : job->model)->graph;
    const uint32_t node = node_at(job, variable, step);
    const bool fixed = dynamics->is_static[variable];
    job->places[node] = (tbn_place){variable, fixed ? 0 : step + 1};
    char *name;
    if (asprintf(&name, fixed ? "%s" : "%s[%u]", graph->names[variable], step + 1) < 0)
        return TBN_NO_MEMORY(job->context);
    job->names[node] = name;
    for (size_t arc = graph->first[variable]; arc < graph->first[variable + 1]; arc++) {
        const tbn_view_column parent = dynamics->nodes[graph->parents[arc]];
        if (parent.lag > step) continue;
        TBN_TRY(TBN_RESERVE(job->context, job->arcs, job->arc_capacity, job->arc_count + 1));
        job->arcs[job->arc_count++] =
            (tbn_arc){node_at(job, parent.column, step - parent.lag), node};
    }
    return TBN_OK;
}

static tbn_status check_size(const unroller *job, uint32_t slices) {
    double numbers = (double)tbn_graph_arc_count(job->model->graph);
    for (uint32_t i = 0; job->model->conditionals && i < job->width; i++) {
        const tbn_conditional *table = &job->model->conditionals[i];
        numbers += (double)(table->row_count + 1) * (table->state_count + table->parent_count);
    }
    if (job->node_count <= TBN_MAX_COLUMNS && numbers * slices <= MOST_NUMBERS) return TBN_OK;
    return TBN_FAIL(job->context, TBN_ERROR_LIMIT,
                    "%u slices would have %zu nodes and %.3g numbers in their tables; the limits "
                    "are %d and %.3g",
                    slices, job->node_count, numbers * slices, TBN_MAX_COLUMNS, MOST_NUMBERS);
}

static tbn_status unroll_graph(unroller *job, uint32_t slices, tbn_graph **graph) {
    const bool *is_static = job->model->dynamics->is_static;
    TBN_TRY(TBN_ALLOCATE(job->context, job->ranks, job->width));
    for (uint32_t i = 0; i < job->width; i++)
        if (!is_static[i]) job->ranks[i] = job->changing++;
    job->node_count = job->width + (size_t)(slices - 1) * job->changing;
    TBN_TRY(check_size(job, slices));
    TBN_TRY(TBN_ALLOCATE(job->context, job->places, job->node_count));
    TBN_TRY(TBN_ALLOCATE(job->context, job->names, job->node_count));
    for (uint32_t step = 0; step < (job->changing ? slices : 1); step++)
        for (uint32_t i = 0; i < job->width; i++)
            if (step == 0 || !is_static[i]) TBN_TRY(add_node(job, i, step));
    return tbn_graph_create(job->context, (const char *const *)job->names, job->node_count,
                            job->arcs, job->arc_count, graph);
}

static tbn_status copy_table(tbn_context *context, const tbn_conditional *source, tbn_model *model,
                             uint32_t node) {
    const size_t rows = source->row_count;
    TBN_TRY(tbn_model_start_table(context, model, node, rows, source->weights != NULL));
    tbn_conditional *table = &model->conditionals[node];
    memcpy(table->configurations, source->configurations,
           rows * source->parent_count * sizeof(uint32_t));
    memcpy(table->probabilities, source->probabilities,
           (rows + 1) * source->state_count * sizeof(double));
    if (source->weights) memcpy(table->weights, source->weights, rows * sizeof(double));
    return tbn_conditional_index(context, table);
}

static tbn_status copy_tables(tbn_context *context, const tbn_stepper *stepper, tbn_model *made) {
    for (uint32_t node = 0; node < made->graph->node_count; node++)
        TBN_TRY(tbn_column_copy_states(
            context, &made->variables->columns[node],
            &stepper->model->variables->columns[made->places[node].variable]));
    for (uint32_t node = 0; node < made->graph->node_count; node++) {
        const tbn_place place = made->places[node];
        const size_t before = place.slice ? place.slice - 1 : 0;
        TBN_TRY(copy_table(context, tbn_stepper_rule(stepper, place.variable, before)->table, made,
                           node));
        TBN_TRY(tbn_poll(context));
    }
    return TBN_OK;
}

tbn_status tbn_model_unroll(tbn_context *context, const tbn_model *model, uint32_t slices,
                            tbn_model **unrolled) {
    *unrolled = NULL;
    TBN_TRY(tbn_model_require_dynamic(context, model, "be unrolled"));
    TBN_TRY(tbn_model_require_no_memory(context, model, "an unrolled network"));
    if (slices == 0) slices = model->dynamics->lags + 1;
    unroller job = {.context = context, .model = model, .width = tbn_model_width(model)};
    tbn_graph *graph = NULL;
    tbn_stepper *stepper = NULL;
    tbn_model *made = NULL;
    tbn_status status;
    TBN_TRY_GOTO(unroll_graph(&job, slices, &graph));
    TBN_TRY_GOTO(tbn_model_create(context, graph, &made));
    made->places = job.places;
    job.places = NULL;
    for (size_t i = 0; i < job.arc_count; i++) {
        const tbn_arc arc = graph->arcs[i];
        const uint32_t from = made->places[arc.from].slice;
        const uint32_t to = made->places[arc.to].slice;
        made->reversible[i] &= from == to || TBN_MAX(from, to) == 1;
    }
    tbn_graph_mark_reversible(graph, made->reversible);
    if (model->conditionals) {
        TBN_TRY_GOTO(tbn_stepper_create(context, model, &stepper));
        TBN_TRY_GOTO(copy_tables(context, stepper, made));
    }
    *unrolled = made;
    made = NULL;
done:
    for (size_t node = 0; job.names && node < job.node_count; node++) free(job.names[node]);
    free((void *)job.names);
    free(job.ranks);
    free(job.places);
    free(job.arcs);
    tbn_model_destroy(made);
    tbn_stepper_destroy(stepper);
    tbn_graph_destroy(graph);
    return status;
}
