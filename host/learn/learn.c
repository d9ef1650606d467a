/* One search on a job, from its options to its result. */
#include <stdlib.h>

#include <tallybn/inference.h>

#include "base/memory.h"
#include "learn/gaps.h"
#include "memory/linear.h"
#include "search/search.h"

#define MAX_EFFORT 1e6
#define MAX_RESTARTS 1000000U

void tbn_learn_options_init(tbn_learn_options *options) {
    *options = (tbn_learn_options){.size = sizeof *options,
                                   .knowledge.max_parents = TBN_ANY_PARENT_COUNT,
                                   .effort = 1,
                                   .lags = 1,
                                   .discount = 1,
                                   .threshold = -1};
    tbn_score_options_init(&options->score);
    tbn_fit_options_init(&options->fit);
}

tbn_status tbn_learn_options_check(tbn_context *context, const tbn_learn_options *options) {
    const tbn_search *search;
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_learn_options_init"));
    if (options->memory ? options->graph_only : options->memory_lags > 0)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "%s",
                        options->memory ? "a memory needs the model, not the graph only"
                                        : "--memory-lags needs --memory");
    if (options->memory_lags > TBN_MAX_WEIGHTS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a memory has at most %d lags", TBN_MAX_WEIGHTS);
    if (options->search) TBN_TRY(tbn_search_find(context, options->search, &search));
    if (!(options->effort > 0 && options->effort <= MAX_EFFORT))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the effort is %g, not above 0 and at most %g",
                        options->effort, MAX_EFFORT);
    if (options->restarts > MAX_RESTARTS)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there may be %u restarts, not %u",
                        MAX_RESTARTS, options->restarts);
    if (!(options->time_limit >= 0))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the time limit is %g, not 0 or more seconds",
                        options->time_limit);
    if (!(options->threshold <= 1))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the threshold is %g, not from 0 to 1",
                        options->threshold);
    if (options->threshold >= 0 && !options->bootstrap)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--threshold needs --bootstrap");
    if (options->lags == 0) return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--lags must be above 0");
    if (options->lags > 1 && options->max_lags)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "give --lags or --max-lags, not both");
    if (options->discount <= 0 || options->discount > 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the discount is %g, not above 0 and at most 1", options->discount);
    if (options->discount != 1 && options->memory)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a memory cannot be discounted; give --memory or --discount, not both");
    if (options->block && !options->bootstrap)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--block needs --bootstrap");
    TBN_TRY(tbn_knowledge_check(context, &options->knowledge));
    TBN_TRY(tbn_fit_options_check(context, &options->fit));
    return tbn_score_options_check(context, &options->score);
}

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

tbn_status tbn_job_search(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                          uint64_t stream, tbn_learned **learned) {
    if (job->has_gaps) return tbn_gaps_search(job, rows, options, stream, learned);
    return tbn_job_search_rounded(job, rows, options, stream, learned);
}

tbn_status tbn_job_rate(tbn_job *job, const tbn_graph *graph, const tbn_score_options *score,
                        tbn_learned **learned) {
    const tbn_learn_options options = {
        .score = *score, .start = graph, .effort = 1, .graph_only = true};
    if (!job->has_gaps) return tbn_job_solve(job, NULL, &options, 0, false, learned);
    tbn_gaps gaps;
    *learned = NULL;
    tbn_status status = tbn_gaps_fit(job, NULL, graph, &options, &gaps);
    if (status == TBN_OK) status = tbn_gaps_rate(&gaps, graph, learned);
    tbn_gaps_release(&gaps);
    return status;
}

tbn_status tbn_job_run(tbn_job *job, const tbn_learn_options *options, tbn_learned **learned) {
    tbn_learn_options own = *options;
    tbn_prior *prior = NULL;
    tbn_status status = TBN_OK;
    *learned = NULL;
    if (own.prior_network)
        status = tbn_prior_create(job->context, own.prior_network, job->view, &own.score, &prior);
    if (status == TBN_OK)
        status = own.bootstrap ? tbn_job_bootstrap(job, &own, learned)
                               : tbn_job_learn(job, NULL, &own, 0, learned);
    if (status == TBN_OK && !own.graph_only) status = tbn_job_fit(job, NULL, &own, *learned);
    if (status == TBN_OK && job->table->sequences) status = tbn_job_audit(job, &own, *learned);
    tbn_prior_destroy(prior);
    return status;
}

static tbn_status learn(tbn_context *context, tbn_device *device, const tbn_table *table,
                        const tbn_learn_options *options, tbn_learned **learned) {
    tbn_job *job;
    *learned = NULL;
    TBN_TRY(tbn_learn_options_check(context, options));
    if (table->sequences) return tbn_learn_dynamic(context, device, table, options, learned);
    if (options->discount != 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--discount needs --time");
    if (options->lags > 1 || options->max_lags || options->no_same_step || options->block ||
        options->memory)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "--lags, --max-lags, --no-same-step, --block and --memory need --time");
    TBN_TRY(
        tbn_job_create(context, device, table, NULL, (tbn_job_rows){0}, &options->knowledge, &job));
    const tbn_status status = tbn_job_run(job, options, learned);
    tbn_job_destroy(job);
    if (status == TBN_OK) return TBN_OK;
    tbn_learned_destroy(*learned);
    *learned = NULL;
    return status;
}

tbn_status tbn_learn(tbn_context *context, tbn_device *device, const tbn_table *table,
                     const tbn_learn_options *options, tbn_learned **learned) {
    tbn_learn_options defaults;
    tbn_learn_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(learn(context, device, table, options, learned));
    const tbn_stop stopped = (*learned)->stopped;
    const uint32_t replicates = (*learned)->replicates;
    if (replicates < options->bootstrap)
        tbn_notice(context, "the bootstrap stopped early (%s), after %u of %u replicates%s",
                   tbn_stop_name(stopped), replicates, options->bootstrap,
                   replicates ? "" : "; this is the first one's best graph so far");
    else if (stopped == TBN_STOP_TIME_LIMIT || stopped == TBN_STOP_INTERRUPTED)
        tbn_notice(context, "the search stopped early (%s); this is the best graph so far",
                   tbn_stop_name(stopped));
    return TBN_OK;
}

void tbn_learned_destroy(tbn_learned *learned) {
    if (!learned) return;
    tbn_model_destroy(learned->model);
    tbn_graph_destroy(learned->graph);
    free(learned->reversible);
    free(learned->node_scores);
    free(learned->strengths);
    tbn_learned_destroy(learned->initial);
    tbn_audit_destroy(learned->audit);
    free(learned->lag_scores);
    free(learned->memory_trials);
    free(learned);
}
