#include "learn/job.h"

#include <stdlib.h>

#include "base/memory.h"
#include "learn/gaps.h"
#include "score/formulas.h"

enum { MAX_NODES = 20000 };

#define MAX_APART_COLUMNS 0x1p24

/* Numbers the nodes by name, and sets up what is numbered so. */
static tbn_status adopt_nodes(tbn_job *job, const tbn_job_nodes *nodes,
                              const tbn_knowledge *knowledge) {
    tbn_context *context = job->context;
    if (nodes->count == 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "there are no columns to make nodes of");
    if (nodes->count > MAX_NODES && !job->fixed)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a search takes at most %d columns, not %u",
                        MAX_NODES, nodes->count);
    job->node_count = nodes->count;
    TBN_TRY(tbn_graph_create(context, nodes->names, nodes->count, NULL, 0, &job->nodes));
    TBN_TRY(TBN_ALLOCATE(context, job->inner, nodes->count));
    TBN_TRY(TBN_ALLOCATE(context, job->columns, nodes->count));
    TBN_TRY(TBN_ALLOCATE(context, job->given, nodes->count));
    const char **names;
    TBN_TRY(TBN_ALLOCATE(context, names, nodes->count));
    for (uint32_t i = 0; i < nodes->count; i++) {
        const uint32_t node = job->nodes->by_name[i];
        job->inner[node] = i;
        job->columns[i] = nodes->columns[node];
        job->given[i] = nodes->given && nodes->given[node];
        names[i] = nodes->names[node];
    }
    const tbn_status status =
        job->fixed
            ? tbn_graph_create(context, names, nodes->count, NULL, 0, &job->constraints.required)
            : tbn_constraints_init(context, names, nodes->count, knowledge, &job->constraints);
    free((void *)names);
    if (status != TBN_OK || !nodes->given || job->fixed) return status;
    for (tbn_arc arc = {0, 0}; arc.to < nodes->count; arc.to++)
        for (arc.from = 0; job->given[arc.to] && arc.from < nodes->count; arc.from++)
            TBN_TRY(tbn_constraints_forbid(context, &job->constraints, arc,
                                           "ends at a node that can have no parents"));
    return TBN_OK;
}

static tbn_status adopt_columns(tbn_job *job, uint32_t skipped, const tbn_knowledge *knowledge) {
    const tbn_table *table = job->table;
    tbn_status status;
    const char **names = NULL;
    tbn_view_column *columns = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(job->context, names, table->column_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(job->context, columns, table->column_count));
    tbn_job_nodes nodes = {.names = names, .columns = columns};
    for (uint32_t column = 0; column < table->column_count; column++) {
        if (column == skipped) continue;
        names[nodes.count] = table->columns[column].name;
        columns[nodes.count++].column = column;
    }
    status = adopt_nodes(job, &nodes, knowledge);
done:
    free((void *)names);
    free(columns);
    return status;
}

static tbn_view_options view_options(const tbn_job *job, tbn_job_rows rows) {
    tbn_view_options options;
    tbn_view_options_init(&options);
    options.columns = job->columns;
    options.column_count = job->node_count;
    options.mask = rows.mask;
    options.weights = rows.weights;
    return options;
}

/* Each node that was set by experiment has a view and a scorer, which describe every column. */
static tbn_status check_targets(const tbn_job *job) {
    uint32_t targets = 0;
    for (uint32_t node = 0; node < job->node_count; node++)
        targets += tbn_interventions_touch(&job->interventions, node);
    if ((double)targets * job->node_count <= MAX_APART_COLUMNS) return TBN_OK;
    return TBN_FAIL(job->context, TBN_ERROR_LIMIT,
                    "the interventions set %u of %u variables; the limit on their product is 2^24",
                    targets, job->node_count);
}

static tbn_status set_up(tbn_job *job, tbn_device *device, const tbn_job_nodes *nodes,
                         const tbn_knowledge *knowledge) {
    tbn_context *context = job->context;
    uint32_t column = UINT32_MAX;
    if (knowledge->interventions)
        TBN_TRY(tbn_table_find_column(context, job->table, knowledge->interventions, &column));
    TBN_TRY(nodes ? adopt_nodes(job, nodes, knowledge) : adopt_columns(job, column, knowledge));
    if (knowledge->interventions)
        TBN_TRY(tbn_interventions_init(context, job->table, column, job->constraints.required,
                                       &job->interventions));
    TBN_TRY(check_targets(job));
    const tbn_view_options options = view_options(job, job->rows);
    job->device = device;
    /* Of the jobs on a table in time, only the transitions' speaks of the gaps. */
    return tbn_gaps_prepare(job, &options, nodes ? nodes->resident : NULL,
                            !nodes || (nodes->given && !nodes->resident));
}

static tbn_status create(tbn_job blank, tbn_device *device, const tbn_job_nodes *nodes,
                         const tbn_knowledge *knowledge, tbn_job **job) {
    TBN_TRY(TBN_ALLOCATE(blank.context, *job, 1));
    **job = blank;
    const tbn_status status = set_up(*job, device, nodes, knowledge);
    if (status != TBN_OK) {
        tbn_job_destroy(*job);
        *job = NULL;
    }
    return status;
}

tbn_status tbn_job_create(tbn_context *context, tbn_device *device, const tbn_table *table,
                          const tbn_job_nodes *nodes, tbn_job_rows rows,
                          const tbn_knowledge *knowledge, tbn_job **job) {
    return create((tbn_job){.context = context, .table = table, .rows = rows}, device, nodes,
                  knowledge, job);
}

tbn_status tbn_job_create_fixed(tbn_context *context, tbn_device *device, const tbn_table *table,
                                const tbn_job_nodes *nodes, tbn_job_rows rows,
                                const char *interventions, tbn_job **job) {
    return create((tbn_job){.context = context, .table = table, .rows = rows, .fixed = true},
                  device, nodes, &(tbn_knowledge){.interventions = interventions}, job);
}

void tbn_job_destroy(tbn_job *job) {
    if (!job) return;
    tbn_gaps_forget(job);
    tbn_view_destroy(job->view);
    free(job->blind.columns);
    tbn_learned_destroy(job->background);
    tbn_interventions_release(&job->interventions);
    tbn_constraints_release(&job->constraints);
    tbn_graph_destroy(job->nodes);
    free(job->inner);
    free(job->columns);
    free(job->given);
    free(job);
}

tbn_status tbn_job_view(const tbn_job *job, tbn_job_rows rows, tbn_view **view) {
    const tbn_view_options options = view_options(job, rows);
    return tbn_view_derive(job->view, &options, view);
}

/* Gives a node that was set by experiment a scorer on its other rows, or none if it has none. */
static tbn_status score_apart(tbn_job *job, tbn_job_rows rows, uint32_t node,
                              const tbn_score_options *score, tbn_job_problem *posed) {
    uint8_t *mask;
    TBN_TRY(TBN_ALLOCATE(job->context, mask, job->table->row_count));
    for (size_t row = 0; row < job->table->row_count; row++)
        mask[row] = (!rows.mask || rows.mask[row]) &&
                    !tbn_interventions_set(&job->interventions, node, row);
    rows.mask = mask;
    const tbn_status status = tbn_job_view(job, rows, &posed->own_views[1 + node]);
    free(mask);
    if (status == TBN_ERROR_INPUT) return TBN_OK; /* all else in the options has passed before */
    TBN_TRY(status);
    return tbn_scorer_create(posed->own_views[1 + node], score, &posed->own_scorers[1 + node]);
}

static bool has_light_rows(const tbn_table *table, tbn_job_rows rows) {
    for (size_t row = 0; (rows.weights || table->weights) && row < table->row_count; row++) {
        const double weight = rows.weights ? rows.weights[row] : tbn_table_row_weight(table, row);
        if (weight > 0 && weight < 1) return true;
    }
    return false;
}

tbn_status tbn_job_pose(tbn_job *job, const tbn_job_rows *rows, const tbn_score_options *score,
                        tbn_job_problem *posed) {
    tbn_context *context = job->context;
    *posed = (tbn_job_problem){.view = job->view};
    if (job->has_gaps)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "this needs complete rows; give --gaps drop");
    TBN_TRY(TBN_ALLOCATE(context, posed->scorers, job->node_count));
    TBN_TRY(TBN_ALLOCATE(context, posed->own_views, 1 + (size_t)job->node_count));
    TBN_TRY(TBN_ALLOCATE(context, posed->own_scorers, 1 + (size_t)job->node_count));
    if (rows) {
        TBN_TRY(tbn_job_view(job, *rows, &posed->own_views[0]));
        posed->view = posed->own_views[0];
    } else {
        rows = &job->rows;
    }
    tbn_score_options uncached = *score; /* searches remember whole neighbourhoods themselves */
    uncached.cache_bytes = 0;
    TBN_TRY(tbn_scorer_create(posed->view, &uncached, &posed->own_scorers[0]));
    for (uint32_t node = 0; node < job->node_count; node++) {
        if (job->given[node]) continue;
        const bool apart = tbn_interventions_touch(&job->interventions, node);
        if (apart) TBN_TRY(score_apart(job, *rows, node, &uncached, posed));
        posed->scorers[node] = posed->own_scorers[apart ? 1 + node : 0];
    }
    if (job->fixed) return TBN_OK;
    TBN_TRY(
        tbn_problem_init(context, &job->constraints, posed->view, posed->scorers, &posed->problem));
    posed->problem.cells_cost =
        tbn_score_has(score->name, TBN_SCORE_CELLS_COST) && !has_light_rows(job->table, *rows);
    return TBN_OK;
}

void tbn_job_problem_release(const tbn_job *job, tbn_job_problem *posed) {
    tbn_problem_release(&posed->problem);
    for (uint32_t i = 0; posed->own_scorers && i <= job->node_count; i++) {
        tbn_scorer_destroy(posed->own_scorers[i]);
        tbn_view_destroy(posed->own_views[i]);
    }
    free((void *)posed->scorers);
    free((void *)posed->own_views);
    free((void *)posed->own_scorers);
}

void tbn_job_mark_reversible(const tbn_job *job, const tbn_graph *graph, bool *reversible) {
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const tbn_arc arc = {job->inner[graph->arcs[i].from], job->inner[graph->arcs[i].to]};
        reversible[i] =
            !job->given[arc.from] &&
            (job->fixed || (tbn_constraints_allow(&job->constraints, arc.to, arc.from) &&
                            !tbn_constraints_require(&job->constraints, arc.from, arc.to))) &&
            !tbn_interventions_orient(&job->interventions, arc);
    }
    tbn_graph_mark_reversible(graph, reversible);
}
