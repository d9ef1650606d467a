#include <stdlib.h>
#include <tallybn/inference.h>
#include <tallybn/parent_sets.h>

#include "base/memory.h"
#include "learn/job.h"
#include "search/listing.h"

struct tbn_parent_sets {
    tbn_graph *nodes;
    tbn_candidates *lists; /* in the caller's numbers, and with no cost of arcs in their values */
    size_t rows;
    uint64_t families;
};

void tbn_parent_sets_options_init(tbn_parent_sets_options *options) {
    *options = (tbn_parent_sets_options){
        .size = sizeof *options, .knowledge.max_parents = TBN_ANY_PARENT_COUNT, .prune = true};
    tbn_score_options_init(&options->score);
}

/* Moves a list from the search's terms into the caller's. */
static tbn_status adopt_list(const tbn_job *job, tbn_candidates *inner, tbn_candidates *lists) {
    const uint32_t *outer = job->nodes->by_name;
    bool in_order = true;
    for (uint32_t i = 0; i < inner->count; i++) {
        inner->sets[i].value += inner->sets[i].parent_count * TBN_ARC_COST;
        in_order &= i == 0 || inner->sets[i].value <= inner->sets[i - 1].value;
    }
    if (!in_order) inner->sorted = 0;
    TBN_TRY(tbn_candidates_sort(job->context, inner));
    for (uint32_t i = 0; i < inner->parent_count; i++) inner->parents[i] = outer[inner->parents[i]];
    inner->child = outer[inner->child];
    lists[inner->child] = *inner;
    *inner = (tbn_candidates){0};
    return TBN_OK;
}

static tbn_status list(tbn_job *job, const tbn_parent_sets_options *options,
                       tbn_parent_sets *sets) {
    tbn_context *context = job->context;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status;
    tbn_score_options score = options->score;
    tbn_prior *prior = NULL;
    tbn_job_problem posed = {0};
    tbn_candidates *lists = NULL;
    if (options->prior_network)
        TBN_TRY_GOTO(tbn_prior_create(context, options->prior_network, job->view, &score, &prior));
    TBN_TRY_GOTO(tbn_job_pose(job, NULL, &score, &posed));
    TBN_TRY_GOTO(tbn_graph_copy(context, job->nodes, &sets->nodes));
    TBN_TRY_GOTO(tbn_candidates_create(context, job->node_count, &sets->lists));
    TBN_TRY_GOTO(tbn_candidates_create(context, job->node_count, &lists));
    TBN_TRY_GOTO(tbn_listing_share(&posed.problem, job->table,
                                   tbn_listing_depth(&posed.problem, options->prune),
                                   options->prune, lists));
    for (uint32_t node = 0; node < job->node_count; node++)
        TBN_TRY_GOTO(adopt_list(job, &lists[node], sets->lists));
    sets->rows = tbn_view_row_count(posed.view);
    sets->families = posed.problem.families;
done:
    tbn_candidates_destroy(lists, job->node_count);
    tbn_job_problem_release(job, &posed);
    tbn_prior_destroy(prior);
    tbn_enter_phase(context, phase);
    return status;
}

tbn_status tbn_parent_sets_create(tbn_context *context, tbn_device *device, const tbn_table *table,
                                  const tbn_parent_sets_options *options, tbn_parent_sets **sets) {
    tbn_parent_sets_options defaults;
    tbn_parent_sets_options_init(&defaults);
    if (!options) options = &defaults;
    tbn_status status;
    tbn_job *job = NULL;
    tbn_parent_sets *made = NULL;
    *sets = NULL;
    TBN_TRY_GOTO(tbn_check_options_size(context, options->size, sizeof *options,
                                        "tbn_parent_sets_options_init"));
    TBN_TRY_GOTO(tbn_score_options_check(context, &options->score));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, made, 1));
    TBN_TRY_GOTO(tbn_job_create(context, device, table, NULL, (tbn_job_rows){.complete = true},
                                &options->knowledge, &job));
    TBN_TRY_GOTO(list(job, options, made));
    *sets = made;
    made = NULL;
done:
    tbn_parent_sets_destroy(made);
    tbn_job_destroy(job);
    return status;
}

void tbn_parent_sets_destroy(tbn_parent_sets *sets) {
    if (!sets) return;
    if (sets->nodes) tbn_candidates_destroy(sets->lists, sets->nodes->node_count);
    tbn_graph_destroy(sets->nodes);
    free(sets);
}

uint32_t tbn_parent_sets_node_count(const tbn_parent_sets *sets) {
    return sets->nodes->node_count;
}

const char *tbn_parent_sets_node_name(const tbn_parent_sets *sets, uint32_t node) {
    return sets->nodes->names[node];
}

size_t tbn_parent_sets_row_count(const tbn_parent_sets *sets) {
    return sets->rows;
}

uint64_t tbn_parent_sets_family_count(const tbn_parent_sets *sets) {
    return sets->families;
}

size_t tbn_parent_sets_count(const tbn_parent_sets *sets, uint32_t node) {
    return sets->lists[node].count;
}

tbn_family tbn_parent_sets_get(const tbn_parent_sets *sets, uint32_t node, size_t index,
                               double *score) {
    *score = tbn_value_to_nats(sets->lists[node].sets[index].value);
    return tbn_candidates_family(&sets->lists[node], (uint32_t)index);
}
