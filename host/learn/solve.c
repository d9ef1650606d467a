/* What a job with no gaps answers: one search, or the scores of a given graph. */
#include <stdlib.h>

#include "base/memory.h"
#include "learn/job.h"
#include "model/model.h"
#include "search/search.h"

static tbn_status run_search(tbn_problem *problem, const tbn_learn_options *options,
                             tbn_learned *learned) {
    tbn_context *context = problem->context;
    const tbn_search *search = tbn_search_default(problem);
    if (options->search) TBN_TRY(tbn_search_find(context, options->search, &search));
    const double deadline = options->time_limit > 0 ? tbn_now() + options->time_limit : INFINITY;
    tbn_set_deadline(context, deadline);
    tbn_status status = search->run(problem);
    /* The other searches differ by their draws alone. */
    if (status == TBN_OK && problem->random.stream >= TBN_RESTART_STREAMS &&
        search->stop == TBN_STOP_LOCAL_OPTIMUM)
        status = tbn_search_climb_again(problem);
    tbn_set_deadline(context, INFINITY);
    learned->search = search->name;
    learned->stopped = search->stop;
    if (status != TBN_CANCELLED) return status;
    const bool timed_out = tbn_now() >= deadline && tbn_poll(context) == TBN_OK;
    learned->stopped = timed_out ? TBN_STOP_TIME_LIMIT : TBN_STOP_INTERRUPTED;
    return TBN_OK;
}

/* Puts the best graph in the caller's numbers. */
static tbn_status describe_best(const tbn_job *job, const tbn_problem *problem,
                                tbn_learned *learned) {
    tbn_context *context = job->context;
    const uint32_t *outer = job->nodes->by_name;
    size_t count = 0;
    tbn_value prior = 0;
    TBN_TRY(TBN_ALLOCATE(context, learned->node_scores, job->node_count));
    for (uint32_t node = 0; node < job->node_count; node++) {
        const tbn_family family = tbn_dag_family(&problem->best, node);
        const tbn_value score = tbn_problem_score(problem, family, problem->best.nodes[node].value);
        learned->node_scores[outer[node]] = tbn_value_to_nats(score);
        prior += tbn_problem_prior(problem, family);
        count += family.parent_count;
    }
    tbn_total total = {0};
    tbn_total_add(&total, learned->node_scores, job->node_count);
    learned->score = tbn_total_value(&total);
    learned->prior = tbn_value_to_nats(prior);

    tbn_arc *arcs;
    TBN_TRY(TBN_ALLOCATE(context, learned->reversible, count));
    TBN_TRY(TBN_ALLOCATE(context, arcs, count));
    tbn_arc *arc = arcs;
    for (uint32_t node = 0; node < job->node_count; node++)
        for (uint32_t i = 0; i < problem->best.nodes[node].parent_count; i++)
            *arc++ = (tbn_arc){outer[problem->best.nodes[node].parents[i]], outer[node]};
    const tbn_status status = tbn_graph_create(context, (const char *const *)job->nodes->names,
                                               job->node_count, arcs, count, &learned->graph);
    free(arcs);
    if (status == TBN_OK) tbn_job_mark_reversible(job, learned->graph, learned->reversible);
    return status;
}

tbn_status tbn_job_solve(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                         uint64_t stream, bool searching, tbn_learned **learned) {
    tbn_context *context = job->context;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status;
    tbn_graph *start = NULL;
    tbn_job_problem posed = {0};
    tbn_problem *problem = &posed.problem;
    tbn_learned *result = NULL;
    *learned = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, result, 1));
    TBN_TRY_GOTO(tbn_constraints_start(context, &job->constraints, options->start, &start));
    TBN_TRY_GOTO(tbn_job_pose(job, rows, &options->score, &posed));
    TBN_TRY_GOTO(tbn_problem_start(problem, start, tbn_random_start(options->seed, stream),
                                   options->effort));
    if (searching) TBN_TRY_GOTO(run_search(problem, options, result));
    TBN_TRY_GOTO(describe_best(job, problem, result));
    result->rows = tbn_view_row_count(posed.view);
    result->families = problem->families;
    *learned = result;
    result = NULL;
done:
    tbn_learned_destroy(result);
    tbn_job_problem_release(job, &posed);
    tbn_graph_destroy(start);
    tbn_enter_phase(context, phase);
    return status;
}

/* A node with no rows of its own scores 0, whatever its parents. */
tbn_status tbn_job_score(const tbn_job *job, const tbn_job_problem *posed, tbn_model *model) {
    tbn_model_part part = {.end = job->node_count, .columns = job->inner};
    TBN_TRY(tbn_model_score_part(model, part, posed->own_scorers[0]));
    for (uint32_t node = 0; node < job->node_count; node++) {
        tbn_scorer *scorer = posed->scorers[job->inner[node]];
        if (!scorer) {
            model->scores[node] = 0;
            for (size_t arc = model->graph->first[node]; arc < model->graph->first[node + 1]; arc++)
                model->gains[arc] = 0;
        } else if (scorer != posed->own_scorers[0]) {
            TBN_TRY(
                tbn_model_score_part(model, (tbn_model_part){node, node + 1, job->inner}, scorer));
        }
    }
    return TBN_OK;
}
