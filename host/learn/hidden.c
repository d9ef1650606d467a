/* Networks with hidden nodes: random starts, each improved by exact EM or by the bound. */
#include <tallybn/hidden.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "evidence/evidence.h"
#include "infer/bound_fit.h"
#include "infer/em.h"
#include "kernels/draw.h"
#include "learn/hidden_start.h"

enum {
    /* Exact EM lists every configuration of the hidden nodes for every row. */
    MOST_CONFIGURATIONS = 256,
    MOST_COMPLETED_CELLS = 1 << 28,
    EM_STARTS = 10,
    MOST_STARTS = 100000,
    USUAL_SAMPLES = 100,
    USUAL_BATCH = 128,
    /* A start of EM is only run far enough to be ranked, and the best then goes on. */
    RANKING_STEPS = 100,
    /* A result of the bound is judged exactly if that is cheap, and else by the bound itself. */
    JUDGING_MEMORY = 1 << 20,
    JUDGING_REFITS = 5
};

#define RANKING_TOLERANCE 0.5

typedef struct hider {
    tbn_context *context;
    tbn_device *device;
    tbn_hidden_options options;
    tbn_hidden_problem problem;
    tbn_em em;
    tbn_hidden_fit *fit;
} hider;

void tbn_hidden_options_init(tbn_hidden_options *options) {
    *options = (tbn_hidden_options){.size = sizeof *options, .repeats = 1, .batch = USUAL_BATCH};
    tbn_fit_options_init(&options->fit);
}

tbn_status tbn_hidden_options_check(tbn_context *context, const tbn_hidden_options *options) {
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_hidden_options_init"));
    TBN_TRY(tbn_fit_options_check(context, &options->fit));
    if (!(options->alpha >= 0 && options->alpha < 1))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "to fit, alpha must be from 0 to below 1, where the data would not weight "
                        "the draws; it is %g",
                        options->alpha);
    if (options->samples == 1 || options->samples > TBN_DRAW_MOST)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "to fit, the number of samples must be from 2 to %u", TBN_DRAW_MOST);
    if (options->repeats == 0 || options->repeats > TBN_DRAW_MOST)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "to fit, the number of repeats must be from 1 to %u", TBN_DRAW_MOST);
    if (options->batch == 0)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "a batch must have at least 1 row");
    if (options->starts <= MOST_STARTS) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the number of starts must be at most %d",
                    MOST_STARTS);
}

/* The flag of an option that only tbn_learn_hidden reads and that is not the default, or NULL. */
static const char *hidden_option(const tbn_hidden_options *options) {
    tbn_hidden_options usual;
    tbn_hidden_options_init(&usual);
    if (options->starts != usual.starts) return "starts";
    if (options->alpha != usual.alpha) return "alpha";
    if (options->repeats != usual.repeats) return "repeats";
    if (options->batch != usual.batch) return "batch";
    return options->epochs != usual.epochs ? "epochs" : NULL;
}

/* Likewise, of tbn_learn_parameters. */
static const char *plain_option(const tbn_learn_options *options) {
    tbn_learn_options usual;
    tbn_learn_options_init(&usual);
    if (options->prior_network) return "prior-network";
    if (strcmp(options->score.name, usual.score.name) != 0) return "score";
    if (options->discount != usual.discount) return "discount";
    return options->knowledge.interventions ? "interventions" : NULL;
}

tbn_status tbn_hidden_wanted(tbn_context *context, const tbn_model *network,
                             const tbn_hidden_options *options, const tbn_learn_options *plain,
                             bool *wanted) {
    TBN_TRY(tbn_hidden_options_check(context, options));
    TBN_TRY(tbn_learn_options_check(context, plain));
    *wanted = options->samples > 0 || tbn_model_setting(network, "hidden");
    const char *unused = *wanted ? plain_option(plain) : hidden_option(options);
    if (!unused) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--%s %s or --samples", unused,
                    *wanted ? "does not go with hidden nodes" : "needs --hidden");
}

void tbn_hidden_fit_destroy(tbn_hidden_fit *fit) {
    if (!fit) return;
    tbn_model_destroy(fit->model);
    free(fit->start_log_evidence);
    free(fit);
}

static tbn_status choose_method(hider *job) {
    const tbn_table *table = job->problem.table;
    tbn_hidden_options *options = &job->options;
    const double configurations = job->problem.configurations;
    const double rows = configurations * (double)table->row_count;
    if (options->samples == 0 && configurations > 1 &&
        (configurations > MOST_CONFIGURATIONS ||
         rows * table->column_count > MOST_COMPLETED_CELLS)) {
        options->samples = USUAL_SAMPLES;
        tbn_notice(job->context,
                   "the hidden nodes have %.10g configurations, too many for exact EM on these "
                   "rows, so the fit is by the bound with %d samples",
                   configurations, USUAL_SAMPLES);
    }
    if (options->starts == 0)
        options->starts = options->samples || configurations == 1 ? 1 : EM_STARTS;
    job->fit->samples = options->samples;
    TBN_TRY(tbn_em_init(job->context, job->device, (tbn_partial){.table = table}, options->seed,
                        &job->em));
    if (options->samples) return TBN_OK;
    if (options->alpha != 0 || options->epochs || options->repeats != 1 ||
        options->batch != USUAL_BATCH)
        tbn_notice(job->context, "the fit is by exact EM; for the bound, give a number of samples");
    job->em.max_rows = TBN_MAX(job->em.max_rows, (size_t)rows);
    return tbn_em_split(&job->em, job->problem.graph);
}

static tbn_status judge(const hider *job, tbn_hidden_fit *result) {
    const tbn_table *table = job->problem.table;
    tbn_weigher weigher = {.context = job->context, .device = job->device};
    tbn_evidence_options_init(&weigher.options);
    weigher.options.memory = JUDGING_MEMORY;
    weigher.options.refits = JUDGING_REFITS;
    weigher.options.repeats = 1;
    weigher.options.seed = job->options.seed;
    tbn_row_evidence *rows;
    tbn_evidence sum = {0};
    TBN_TRY(TBN_ALLOCATE(job->context, rows, table->row_count));
    const tbn_status status = tbn_weigh_rows(&weigher, result->model, table, rows);
    tbn_evidence_sum(table, rows, &sum);
    result->log_evidence = sum.log_evidence;
    result->exact = sum.exact;
    free(rows);
    return status;
}

/* Sets the model and its evidence in `result`. */
static tbn_status run_start(hider *job, uint32_t start, tbn_hidden_fit *result) {
    tbn_hidden_options options = job->options;
    tbn_random random = tbn_random_start(options.seed, start);
    TBN_TRY(tbn_em_model(&job->em, job->problem.graph, &result->model));
    TBN_TRY(tbn_hidden_start(job->context, &job->problem, &random, result->model));
    if (options.samples) {
        options.seed = (uint64_t)tbn_random_bits(&random) << 32;
        options.seed |= tbn_random_bits(&random);
        TBN_TRY(tbn_fit_by_bound(job->context, job->device, job->problem.table, &options,
                                 result->model));
    } else {
        TBN_TRY(tbn_em_fit(&job->em, &options.fit, result->model));
    }
    return judge(job, result);
}

static tbn_status run_starts(hider *job) {
    tbn_hidden_fit *fit = job->fit;
    const uint32_t starts = job->options.starts, max_steps = job->em.max_steps;
    const double tolerance = job->em.tolerance;
    TBN_TRY(TBN_ALLOCATE(job->context, fit->start_log_evidence, starts));
    job->em.max_steps = RANKING_STEPS;
    job->em.tolerance = RANKING_TOLERANCE;
    for (uint32_t start = 0; start < starts; start++) {
        if (starts > 1) tbn_progress(job->context, "starts", start, starts);
        tbn_hidden_fit result = {0};
        tbn_allow_progress(job->context, starts == 1 && job->options.samples);
        const tbn_status status = run_start(job, start, &result);
        tbn_allow_progress(job->context, true);
        fit->start_log_evidence[fit->start_count++] = result.log_evidence;
        const bool best =
            status == TBN_OK && (start == 0 || result.log_evidence > fit->log_evidence);
        tbn_model_destroy(best ? fit->model : result.model);
        TBN_TRY(status);
        if (!best) continue;
        fit->model = result.model;
        fit->log_evidence = result.log_evidence;
        fit->exact = result.exact;
    }
    if (job->options.samples) return TBN_OK;
    job->em.max_steps = max_steps;
    job->em.tolerance = tolerance;
    tbn_allow_progress(job->context, false);
    const tbn_status status = tbn_em_fit(&job->em, &job->options.fit, fit->model);
    tbn_allow_progress(job->context, true);
    return status == TBN_OK ? judge(job, fit) : status;
}

static tbn_status record(const hider *job, const tbn_table *table, const tbn_model *network) {
    tbn_context *context = job->context;
    const tbn_hidden_options *options = &job->options;
    tbn_hidden_fit *fit = job->fit;
    tbn_model *model = fit->model;
    double parameters = 0;
    for (uint32_t node = 0; node < model->graph->node_count; node++)
        parameters += model->conditionals[node].configuration_count *
                      (model->conditionals[node].state_count - 1);
    model->weight = job->problem.weight;
    fit->rows = job->problem.rows;
    fit->score = fit->log_evidence - parameters * tbn_log(model->weight) / 2;
    TBN_TRY(tbn_model_describe_fit(context, model, table, fit->rows, &options->fit));
    const char *hidden = tbn_model_setting(network, "hidden");
    if (hidden) TBN_TRY(tbn_model_set_setting(context, model, "hidden", hidden));
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, options->seed);
    TBN_TRY(tbn_model_set_setting(context, model, "seed", seed));
    TBN_TRY(tbn_model_set_number(context, model, "starts", options->starts));
    if (options->samples == 0) return TBN_OK;
    TBN_TRY(tbn_model_set_number(context, model, "samples", options->samples));
    return tbn_model_set_number(context, model, "alpha", options->alpha);
}

tbn_status tbn_learn_hidden(tbn_context *context, tbn_device *device, const tbn_table *table,
                            const tbn_model *network, const tbn_hidden_options *options,
                            tbn_hidden_fit **fit) {
    *fit = NULL;
    hider job = {.context = context, .device = device};
    tbn_hidden_options_init(&job.options);
    if (options) TBN_TRY(tbn_hidden_options_check(context, options));
    if (options) job.options = *options;
    TBN_TRY(TBN_ALLOCATE(context, job.fit, 1));
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status;
    TBN_TRY_GOTO(tbn_hidden_problem_pose(context, table, network, &job.problem));
    TBN_TRY_GOTO(choose_method(&job));
    TBN_TRY_GOTO(run_starts(&job));
    TBN_TRY_GOTO(record(&job, table, network));
    *fit = job.fit;
    job.fit = NULL;
done:
    tbn_hidden_fit_destroy(job.fit);
    tbn_em_release(&job.em);
    tbn_hidden_problem_release(&job.problem);
    tbn_enter_phase(context, phase);
    return status;
}
