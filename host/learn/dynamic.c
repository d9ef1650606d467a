/* Learns a dynamic network: chooses its lags and its discount, and runs a job for each of its two
 * networks. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "learn/discount.h"
#include "learn/remembering.h"

/* Of the time that is left, for the transitions; and the time of a search that must end at once. */
static const double TRANSITION_SHARE = 0.9, MOMENT = 1e-9;

typedef struct learner {
    tbn_context *context;
    tbn_device *device;
    const tbn_table *table;
    const tbn_learn_options *options; /* of the present stage */
    bool latest_only;                 /* it leaves out all but the latest steps */
    double deadline;
    bool interrupted, timed_out;
    uint64_t families;
    double *lag_scores;
    tbn_learned *leader; /* the best search so far among those that compare lags */
} learner;

typedef struct stage {
    tbn_slice slice;
    tbn_job *job;
    tbn_graph *start;
} stage;

static void close_stage(stage *part) {
    tbn_graph_destroy(part->start);
    tbn_job_destroy(part->job);
    tbn_slice_release(&part->slice);
    *part = (stage){0};
}

static tbn_status forbid_lag(const stage *part, uint32_t lag, const char *reason) {
    tbn_job *job = part->job;
    for (tbn_arc arc = {0, 0}; arc.from < job->node_count; arc.from++) {
        const tbn_view_column from = job->columns[arc.from];
        if (from.lag != lag || part->slice.is_static[from.column]) continue;
        for (arc.to = 0; arc.to < job->node_count; arc.to++)
            TBN_TRY(tbn_constraints_forbid(job->context, &job->constraints, arc, reason));
    }
    return TBN_OK;
}

/* `earlier` is NULL, or a job whose upload of the table is shared. */
static tbn_status open_stage(const learner *self, uint32_t lags, const tbn_job *earlier,
                             stage *part) {
    const tbn_learn_options *options = self->options;
    tbn_allow_cancelling(self->context, !self->interrupted);
    TBN_TRY(tbn_slice_init(self->context, self->table, options->knowledge.interventions, NULL, lags,
                           &part->slice));
    TBN_TRY(tbn_slice_discount(&part->slice, options->discount));
    if (self->latest_only) tbn_slice_keep_latest(&part->slice);
    if (earlier) part->slice.nodes.resident = earlier->view;
    TBN_TRY(tbn_slice_job(&part->slice, self->device, &options->knowledge, &part->job));
    if (lags > 0 && options->no_same_step) TBN_TRY(forbid_lag(part, 0, "lies within a step"));
    const tbn_graph *start = options->start;
    if (self->leader && (self->interrupted || self->timed_out)) start = self->leader->graph;
    return start ? tbn_slice_graph(&part->slice, start, &part->start) : TBN_OK;
}

/* Runs a stage's job for a share of the time that is left. Once the user has interrupted, the
 * stages that remain only climb. */
static tbn_status run_stage(learner *self, const stage *part, tbn_learn_options options,
                            double share, tbn_learned **learned) {
    if (options.time_limit > 0)
        options.time_limit = fmax(share * (self->deadline - tbn_now()), MOMENT);
    if (self->interrupted) {
        options.search = "hc";
        options.bootstrap = options.restarts = 0;
    }
    tbn_allow_cancelling(self->context, !self->interrupted);
    const tbn_status status = tbn_job_run(part->job, &options, learned);
    if (status != TBN_OK) {
        tbn_learned_destroy(*learned);
        *learned = NULL;
        return status;
    }
    self->families += (*learned)->families;
    self->interrupted |= (*learned)->stopped == TBN_STOP_INTERRUPTED;
    self->timed_out |= (*learned)->stopped == TBN_STOP_TIME_LIMIT;
    return TBN_OK;
}

/* Refuses knowledge that lies further back than `lags`, and finds the longest lag that it needs. */
static tbn_status check_reach(const learner *self, uint32_t lags, uint32_t *needed) {
    const tbn_knowledge *known = &self->options->knowledge;
    const tbn_graph *start = self->options->start;
    uint32_t named = *needed = start ? tbn_graph_lag(self->table, start) : 0;
    for (size_t i = 0; i < known->rule_count; i++) {
        const uint32_t lag = TBN_MAX(tbn_name_lag(self->table, known->rules[i].from),
                                     tbn_name_lag(self->table, known->rules[i].to));
        named = TBN_MAX(named, lag);
        if (known->rules[i].probability == 1) *needed = TBN_MAX(*needed, lag);
    }
    for (size_t i = 0; i < known->tier_count; i++)
        for (size_t at = 0; at < known->tiers[i].count; at++)
            named = TBN_MAX(named, tbn_name_lag(self->table, known->tiers[i].items[at]));
    if (named <= lags) return TBN_OK;
    return TBN_FAIL(self->context, TBN_ERROR_INPUT,
                    "an arc or a tier that was given lies %u steps back, past the longest lag, %u",
                    named, lags);
}

static double value_of(const tbn_learned *learned) {
    return learned->score + learned->prior;
}

/* Searches with ever fewer lags in one job, so on the same rows. A graph stands for every number of
 * lags down to the longest that it uses, and ties go to fewer. */
static tbn_status compare_lags(learner *self, const stage *part, uint32_t least) {
    tbn_learn_options options = *self->options;
    options.start = part->start;
    options.graph_only = true;
    options.bootstrap = 0;
    uint32_t lags = options.max_lags;
    TBN_TRY(TBN_ALLOCATE(self->context, self->lag_scores, lags));
    for (uint32_t lag = 0; lag < lags; lag++) self->lag_scores[lag] = NAN;
    while (lags >= least && !self->interrupted) {
        tbn_learned *learned;
        const tbn_status status = run_stage(self, part, options, 1.0 / (lags + 1), &learned);
        self->interrupted |= status == TBN_CANCELLED;
        if (status != TBN_OK) return self->interrupted && self->leader ? TBN_OK : status;
        const uint32_t used = TBN_MAX(tbn_graph_lag(self->table, learned->graph), least);
        const double value = value_of(learned);
        const bool leads = !self->leader || value >= value_of(self->leader);
        tbn_learned_destroy(leads ? self->leader : learned);
        if (leads) self->leader = learned;
        for (; lags >= used; lags--) {
            self->lag_scores[lags - 1] = value;
            if (lags > least) TBN_TRY(forbid_lag(part, lags, "lies too far back"));
        }
    }
    /* What fewer lags found is also open to more. */
    for (uint32_t lag = 1; lag < options.max_lags; lag++)
        self->lag_scores[lag] = fmax(self->lag_scores[lag], self->lag_scores[lag - 1]);
    return TBN_OK;
}

/* If there is something to keep, an interruption before the first graph does not lose it. */
static tbn_status learn_network(learner *self, uint32_t lags, const tbn_job *earlier, stage *part,
                                tbn_learned **learned) {
    tbn_status status = open_stage(self, lags, earlier, part);
    tbn_learn_options options = *self->options;
    options.start = part->start;
    if (lags == 0) options.bootstrap = 0;
    /* The exact search has a limit on columns here, which it has not for independent nodes. */
    if (lags == 0 && options.no_same_step && options.search && !strcmp(options.search, "exact"))
        options.search = NULL;
    if (status == TBN_OK)
        status = run_stage(self, part, options, lags ? TRANSITION_SHARE : 1, learned);
    if (status != TBN_CANCELLED || !earlier || self->interrupted) return status;
    self->interrupted = true;
    close_stage(part);
    return learn_network(self, lags, earlier, part, learned);
}

/* Destroy `learned` and close `part` even if this fails. */
static tbn_status learn_transitions(learner *self, const tbn_job *earlier, stage *part,
                                    tbn_learned **learned) {
    const tbn_learn_options *options = self->options;
    stage widest = {0};
    tbn_status status;
    uint32_t lags = options->max_lags ? options->max_lags : options->lags, least;
    TBN_TRY_GOTO(check_reach(self, lags, &least));
    least = TBN_MAX(least, 1);
    if (options->max_lags) {
        TBN_TRY_GOTO(open_stage(self, lags, earlier, &widest));
        TBN_TRY_GOTO(compare_lags(self, &widest, least));
        earlier = widest.job;
    }
    if (self->leader) lags = TBN_MAX(tbn_graph_lag(self->table, self->leader->graph), least);
    TBN_TRY_GOTO(learn_network(self, lags, earlier, part, learned));
    (*learned)->lag_scores = self->lag_scores;
    (*learned)->lag_score_count = options->max_lags;
    self->lag_scores = NULL;
done:
    close_stage(&widest);
    free(self->lag_scores);
    tbn_learned_destroy(self->leader);
    self->lag_scores = NULL;
    self->leader = NULL;
    return status;
}

/* The graph of the latest steps, which has the arcs whose effects cancel over time. There is none
 * if those steps have no row to score. */
static tbn_status search_latest(learner self, const tbn_job *earlier, tbn_learned **learned) {
    tbn_learn_options options = *self.options;
    options.graph_only = true;
    self.latest_only = true;
    stage part = {0};
    tbn_status status = open_stage(&self, TBN_MAX(options.lags, options.max_lags), earlier, &part);
    options.start = part.start;
    if (status == TBN_OK) status = run_stage(&self, &part, options, 1.0 / 3, learned);
    close_stage(&part);
    if (self.interrupted) return TBN_CANCELLED;
    return status == TBN_ERROR_INPUT ? TBN_OK : status;
}

/* The choice of a discount needs a graph, and gets two: that of all the rows, and that of the
 * latest ones. An interruption before the last search leaves the first one's result. */
static tbn_status learn_discounted(learner *self, stage *part, tbn_learned **learned) {
    const tbn_learn_options *given = self->options;
    const double deadline = self->deadline;
    tbn_learn_options options = *given;
    tbn_learned *latest = NULL, *better = NULL;
    tbn_arc_rule *rules = NULL;
    stage last = {0};
    tbn_status status;
    options.discount = 1;
    options.bootstrap = 0;
    self->options = &options;
    self->deadline -= given->time_limit * 2 / 3;
    status = learn_transitions(self, NULL, part, learned);
    self->deadline = deadline;
    if (status != TBN_OK || self->interrupted) goto done;
    const tbn_graph *graph = (*learned)->graph;
    TBN_TRY_GOTO(search_latest(*self, part->job, &latest));
    TBN_TRY_GOTO(tbn_discount_choose(part->job, &graph, latest ? latest->graph : NULL, &options.fit,
                                     &options.discount));
    options.bootstrap = given->bootstrap;
    if (options.discount == 1 && !options.bootstrap) goto done;
    if (!options.bootstrap)
        TBN_TRY_GOTO(
            tbn_keep_past_arcs(self->context, self->table, graph, &options.knowledge, &rules));
    TBN_TRY_GOTO(learn_transitions(self, part->job, &last, &better));
    close_stage(part);
    tbn_learned_destroy(*learned);
    *part = last;
    *learned = better;
    last = (stage){0};
    better = NULL;
done:
    self->options = given;
    close_stage(&last);
    free(rules);
    tbn_learned_destroy(latest);
    tbn_learned_destroy(better);
    if (status != TBN_CANCELLED || !*learned) return status;
    self->interrupted = true;
    return TBN_OK;
}

static tbn_status conclude(const learner *self, const tbn_slice *slice, tbn_learned *learned) {
    tbn_learned *initial = learned->initial;
    learned->lags = slice->lags;
    learned->discount = slice->discount;
    learned->families = self->families;
    if (self->timed_out) learned->stopped = TBN_STOP_TIME_LIMIT;
    if (self->interrupted) learned->stopped = TBN_STOP_INTERRUPTED;
    tbn_audit_join(learned->audit, initial->audit);
    initial->audit = NULL;
    tbn_model *first = initial->model;
    initial->model = NULL;
    return first ? tbn_slice_join(slice, learned->model, first) : TBN_OK;
}

tbn_status tbn_learn_dynamic(tbn_context *context, tbn_device *device, const tbn_table *table,
                             const tbn_learn_options *options, tbn_learned **learned) {
    learner self = {.context = context, .device = device, .table = table, .options = options};
    stage transition = {0}, initial = {0};
    tbn_status status;
    TBN_TRY(tbn_device_wait(device));
    self.deadline = tbn_now() + options->time_limit;
    TBN_TRY_GOTO(isnan(options->discount) ? learn_discounted(&self, &transition, learned)
                                          : learn_transitions(&self, NULL, &transition, learned));
    TBN_TRY_GOTO(learn_network(&self, 0, transition.job, &initial, &(*learned)->initial));
    TBN_TRY_GOTO(conclude(&self, &transition.slice, *learned));
    if (options->memory) status = tbn_job_remember(transition.job, device, options, *learned);
done:
    tbn_allow_cancelling(context, true);
    close_stage(&initial);
    close_stage(&transition);
    if (status == TBN_OK) return TBN_OK;
    tbn_learned_destroy(*learned);
    *learned = NULL;
    return status;
}
