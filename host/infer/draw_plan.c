#include "infer/draw_plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"

/* A slice is folded if it has few cells, and its table has so few that padding them is cheap. */
enum {
    MOST_CELLS = 1 << 24,
    MOST_OPEN = 1 << 18,
    MOST_FOLDED_CELLS = 256,
    MOST_FOLDED_SLICES = 512
};

#define CLOSED UINT32_MAX

typedef struct planner {
    tbn_context *context;
    const tbn_graph *graph;
    const tbn_table_column *columns;
    tbn_draw_plan *plan;
    uint32_t *slots;   /* each open node's step, or CLOSED */
    uint32_t *step_of; /* each node's step */
    uint32_t *strides; /* scratch: an open node's, by its step, in the slice that is being placed */
    tbn_map scopes;    /* the sets of open parents that have a folded step, */
    uint32_t *folded;  /* and those steps */
    tbn_draw_step *steps;
    tbn_draw_table *tables;
    tbn_draw_term *terms;
} planner;

static void add_term(planner *job, uint32_t source, uint32_t stride) {
    job->terms[job->plan->term_count++] = (tbn_draw_term){source, stride};
}

static void start_step(planner *job, uint32_t node, bool folded) {
    tbn_draw_launch *launch = &job->plan->launch;
    tbn_draw_step step = {.first_term = job->plan->term_count, .cells = 1};
    if (job->slots[node] != CLOSED) {
        step.node = node;
        step.cells = step.state_count = job->columns[node].state_count;
        step.margin = launch->margin_size;
        launch->margin_size += step.state_count;
    }
    for (size_t arc = job->graph->first[node]; arc < job->graph->first[node + 1]; arc++) {
        const uint32_t parent = job->graph->parents[arc];
        if (job->slots[parent] == CLOSED) continue;
        add_term(job, job->slots[parent], step.cells);
        step.cells *= job->columns[parent].state_count;
    }
    step.end_term = job->plan->term_count;
    step.fold = folded ? launch->folded_cells : TBN_DRAW_UNFOLDED;
    if (folded) {
        step.cells = (uint32_t)tbn_round_up(step.cells, TBN_DRAW_BLOCK);
        launch->folded_cells += step.cells;
    }
    job->step_of[node] = launch->step_count;
    job->steps[launch->step_count++] = step;
}

/* The slices that a closed node's own states make. */
static uint32_t own_slices(const planner *job, uint32_t node) {
    const tbn_table_column *column = &job->columns[node];
    return job->slots[node] == CLOSED ? column->state_count + (column->gaps != NULL) : 1;
}

/* Finds or starts the node's step, whose `end_table` counts its tables at this stage. */
static tbn_status join_step(planner *job, uint32_t node) {
    const bool open = job->slots[node] != CLOSED;
    double cells = open ? job->columns[node].state_count : 1, slices = own_slices(job, node);
    tbn_digest scope = tbn_digest_of(0, TBN_ROLE_KIND);
    for (size_t arc = job->graph->first[node]; arc < job->graph->first[node + 1]; arc++) {
        const uint32_t parent = job->graph->parents[arc];
        *(job->slots[parent] == CLOSED ? &slices : &cells) *= job->columns[parent].state_count;
        if (job->slots[parent] != CLOSED) scope += tbn_digest_of(parent, TBN_ROLE_MEMBER);
    }
    if (cells * slices > (double)MOST_CELLS - (double)job->plan->cell_count)
        return TBN_FAIL(job->context, TBN_ERROR_LIMIT,
                        "drawing needs every table in full, and with that of \"%s\" they have "
                        "more than %d cells",
                        job->graph->names[node], MOST_CELLS);
    const bool folded = !open && cells <= MOST_FOLDED_CELLS && slices <= MOST_FOLDED_SLICES;
    const uint32_t known = folded ? tbn_map_find(&job->scopes, scope) : TBN_ABSENT;
    if (known == TBN_ABSENT) start_step(job, node, folded);
    if (known != TBN_ABSENT) job->step_of[node] = job->folded[known];
    if (known == TBN_ABSENT && folded) {
        job->folded[job->scopes.count] = job->step_of[node];
        TBN_TRY(tbn_map_add(job->context, &job->scopes, scope));
    }
    tbn_draw_step *step = &job->steps[job->step_of[node]];
    job->tables[node].start = (uint32_t)job->plan->cell_count;
    job->plan->cell_count += tbn_round_up(step->cells * (size_t)slices, TBN_DRAW_BLOCK);
    if (job->tables[node].start == 0) job->plan->first_cells = job->plan->cell_count;
    step->end_table++;
    return TBN_OK;
}

/* Gives the closed members their strides, and lists the places of the table's rows. */
static tbn_status place_table(planner *job, uint32_t node) {
    const tbn_draw_step *step = &job->steps[job->step_of[node]];
    tbn_draw_table *table = &job->tables[node];
    tbn_dense_table *dense = &job->plan->tables[node];
    const uint32_t *parents = tbn_graph_parents(job->graph, node);
    const uint32_t parent_count = tbn_graph_parent_count(job->graph, node);
    for (uint32_t t = step->first_term; t < step->end_term; t++)
        job->strides[job->terms[t].source] = job->terms[t].stride;
    table->first_term = job->plan->term_count;
    dense->open = job->slots[node] != CLOSED;
    dense->state_count = job->columns[node].state_count;
    dense->state_stride = dense->open ? 1 : step->cells;
    if (!dense->open) add_term(job, node, step->cells);
    dense->row_count = 1;
    for (uint32_t i = 0; i < parent_count; i++)
        dense->row_count *= job->columns[parents[i]].state_count;
    TBN_TRY(TBN_ALLOCATE(job->context, dense->rows, dense->row_count));
    dense->rows[0] = table->start;
    for (uint32_t i = parent_count, listed = 1, next = step->cells * own_slices(job, node);
         i-- > 0;) {
        const uint32_t slot = job->slots[parents[i]], size = job->columns[parents[i]].state_count;
        const uint32_t stride = slot == CLOSED ? next : job->strides[slot];
        for (uint32_t row = listed; row < listed * size; row++)
            dense->rows[row] = dense->rows[row - listed] + stride;
        listed *= size;
        if (slot != CLOSED) continue;
        add_term(job, parents[i], stride);
        next *= size;
    }
    table->end_term = job->plan->term_count;
    return TBN_OK;
}

static tbn_status make_steps(planner *job) {
    const tbn_graph *graph = job->graph;
    tbn_draw_plan *plan = job->plan;
    memset(job->slots, 0xff, graph->node_count * sizeof *job->slots);
    for (size_t arc = 0; arc < tbn_graph_arc_count(graph); arc++)
        if (job->columns[graph->parents[arc]].gaps) job->slots[graph->parents[arc]] = 0;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const uint32_t node = graph->order[i];
        if (job->slots[node] == CLOSED) continue;
        if (plan->launch.open_count == MOST_OPEN)
            return TBN_FAIL(job->context, TBN_ERROR_LIMIT,
                            "more than %d nodes would have to be drawn together", MOST_OPEN);
        job->slots[node] = plan->launch.open_count++;
        TBN_TRY(join_step(job, node));
    }
    plan->open_cells = plan->cell_count;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (job->slots[node] == CLOSED) TBN_TRY(join_step(job, node));
    for (uint32_t node = 0; node < graph->node_count; node++) TBN_TRY(place_table(job, node));
    return TBN_OK;
}

/* Returns where `size` more bytes start among the words. */
static uint32_t take_words(tbn_draw_plan *plan, size_t size) {
    plan->word_count += size / sizeof *plan->words;
    return (uint32_t)(plan->word_count - size / sizeof *plan->words);
}

/* The tables are sorted by their steps here. */
static tbn_status write_words(planner *job) {
    tbn_draw_plan *plan = job->plan;
    tbn_draw_launch *launch = &plan->launch;
    launch->table_count = plan->node_count;
    launch->record_size = TBN_RECORD_STATES + plan->node_count;
    launch->steps = take_words(plan, launch->step_count * sizeof *job->steps);
    launch->tables = take_words(plan, plan->node_count * sizeof *job->tables);
    launch->terms = take_words(plan, plan->term_count * sizeof *job->terms);
    launch->owners = take_words(plan, launch->folded_cells / TBN_DRAW_BLOCK * sizeof(uint32_t));
    TBN_TRY(TBN_ALLOCATE(job->context, plan->words, plan->word_count));
    for (uint32_t i = 0, next = 0; i < launch->step_count; i++) {
        tbn_draw_step *step = &job->steps[i];
        step->first_table = next;
        next += step->end_table;
        step->end_table = step->first_table;
        for (uint32_t at = 0; step->fold != TBN_DRAW_UNFOLDED && at < step->cells; at++)
            plan->words[launch->owners + (step->fold + at) / TBN_DRAW_BLOCK] = i;
    }
    tbn_draw_table *sorted = (tbn_draw_table *)(plan->words + launch->tables);
    for (uint32_t node = 0; node < plan->node_count; node++)
        sorted[job->steps[job->step_of[node]].end_table++] = job->tables[node];
    plan->steps =
        memcpy(plan->words + launch->steps, job->steps, launch->step_count * sizeof *job->steps);
    memcpy(plan->words + launch->terms, job->terms, plan->term_count * sizeof *job->terms);
    return TBN_OK;
}

tbn_status tbn_draw_plan_make(tbn_context *context, const tbn_graph *graph, const tbn_table *table,
                              tbn_draw_plan *plan) {
    const uint32_t nodes = graph->node_count;
    *plan = (tbn_draw_plan){0};
    planner job = {.context = context, .graph = graph, .columns = table->columns, .plan = plan};
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, plan->tables, nodes));
    plan->node_count = nodes;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.slots, 4 * (size_t)nodes));
    job.step_of = job.slots + nodes;
    job.strides = job.step_of + nodes;
    job.folded = job.strides + nodes;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.steps, nodes));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.tables, nodes));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.terms, tbn_graph_arc_count(graph) + nodes));
    TBN_TRY_GOTO(make_steps(&job));
    status = write_words(&job);
done:
    free(job.slots);
    free(job.steps);
    free(job.tables);
    free(job.terms);
    tbn_map_clear(&job.scopes);
    return status;
}

void tbn_draw_plan_clear(tbn_draw_plan *plan) {
    for (uint32_t node = 0; node < plan->node_count; node++) free(plan->tables[node].rows);
    free(plan->tables);
    free(plan->words);
    *plan = (tbn_draw_plan){0};
}
