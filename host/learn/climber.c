#include "learn/climber.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

enum { MOST_PRUNINGS = 5, MOST_TRIALS = 8 /* removals of doubtful arcs */ };

static const double LEAST_GAIN = 0.005; /* nats for each node */
/* Past this much of the E steps' work, only a gain of this part of the score earns another try. */
static const double AMPLE_WORK = 8e6, LARGE_GAIN = 1e-3;

double tbn_climber_value(const tbn_learned *learned) {
    return learned->score + learned->prior;
}

double tbn_climber_share_spent(const tbn_climber *self) {
    return self->gaps.em.work / (AMPLE_WORK * self->options->effort);
}

bool tbn_climber_goes_on(const tbn_climber *self, double gain) {
    return tbn_climber_share_spent(self) <= 1 ||
           gain > LARGE_GAIN * fabs(tbn_climber_value(self->best));
}

tbn_status tbn_climber_adopt(tbn_climber *self, const tbn_graph *graph) {
    tbn_gaps *gaps = &self->gaps;
    tbn_fit_options smoothed;
    tbn_fit_options_init(&smoothed);
    self->at_best = false;
    TBN_TRY(tbn_gaps_reset(gaps, graph));
    return gaps->em.view ? tbn_em_maximise(&gaps->em, &smoothed, gaps->model) : TBN_OK;
}

tbn_status tbn_climber_fit_trial(tbn_climber *self, const tbn_graph *graph) {
    tbn_gaps *gaps = &self->gaps;
    TBN_TRY(tbn_gaps_improve(gaps, NULL));
    tbn_learned *rated;
    TBN_TRY(tbn_gaps_rate(gaps, graph, &rated));
    tbn_learned_destroy(self->trial); /* which may hold `graph` */
    self->trial = rated;
    return TBN_OK;
}

tbn_status tbn_climber_try_graph(tbn_climber *self, const tbn_graph *graph) {
    TBN_TRY(tbn_climber_adopt(self, graph));
    return tbn_climber_fit_trial(self, graph);
}

bool tbn_climber_keep_if_best(tbn_climber *self) {
    const double margin = LEAST_GAIN * self->gaps.job->node_count;
    if (self->best && !(tbn_climber_value(self->trial) > tbn_climber_value(self->best) + margin))
        return false;
    tbn_learned_destroy(self->best);
    tbn_model_destroy(self->best_model);
    self->best = self->trial;
    self->best_model = self->gaps.model;
    self->trial = NULL;
    self->gaps.model = NULL;
    return self->at_best = true;
}

tbn_status tbn_climber_return_to_best(tbn_climber *self) {
    if (self->at_best) return TBN_OK;
    TBN_TRY(tbn_em_split(&self->gaps.em, self->best_model->graph));
    TBN_TRY(tbn_em_expect(&self->gaps.em, self->best_model));
    self->at_best = true;
    return tbn_gaps_follow(&self->gaps);
}

/* Makes a bare model of the graph of `gaps.model`, with the observed cells' gain for each arc. Its
 * prior is included, and a required arc's is infinite. Destroy it even if this fails. */
static tbn_status weigh_arcs(tbn_climber *self, const tbn_graph *graph, tbn_model **weighed,
                             double *slack) {
    tbn_job *twin = &self->gaps.twin;
    tbn_job_problem posed = {0};
    tbn_status status;
    TBN_TRY(tbn_model_create(self->context, graph, weighed));
    TBN_TRY_GOTO(tbn_job_pose(twin, NULL, &self->gaps.score, &posed));
    TBN_TRY_GOTO(tbn_job_score(twin, &posed, *weighed));
    TBN_TRY_GOTO(tbn_gaps_correct_gains(&self->gaps, *weighed, slack));
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const uint32_t from = twin->inner[graph->arcs[i].from], to = twin->inner[graph->arcs[i].to];
        (*weighed)->gains[i] += tbn_constraints_require(&twin->constraints, from, to)
                                    ? INFINITY
                                    : tbn_constraints_prior(&twin->constraints, from, to);
    }
done:
    tbn_job_problem_release(twin, &posed);
    return status;
}

/* Tries the graph without the arcs whose gain is NaN. */
static tbn_status try_without(tbn_climber *self, const tbn_model *weighed) {
    const tbn_graph *graph = weighed->graph;
    tbn_arc *arcs;
    size_t count = 0;
    TBN_TRY(TBN_ALLOCATE(self->context, arcs, tbn_graph_arc_count(graph)));
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++)
        if (!isnan(weighed->gains[i])) arcs[count++] = graph->arcs[i];
    tbn_graph *rest;
    tbn_status status = tbn_graph_create(self->context, (const char *const *)graph->names,
                                         graph->node_count, arcs, count, &rest);
    if (status == TBN_OK) status = tbn_climber_try_graph(self, rest);
    tbn_graph_destroy(rest);
    free(arcs);
    return status;
}

/* Marks each node's worst arc, if it does not pay. Two at once might have stood in for each other.
 */
static bool mark_losers(tbn_model *weighed) {
    const tbn_graph *graph = weighed->graph;
    bool any = false;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        double *worst = NULL;
        for (size_t i = graph->first[node]; i < graph->first[node + 1]; i++)
            if (weighed->gains[i] < (worst ? *worst : 0)) worst = &weighed->gains[i];
        if (worst) *worst = NAN;
        any |= worst != NULL;
    }
    return any;
}

tbn_status tbn_climber_prune_trial(tbn_climber *self) {
    bool any = true;
    for (int pass = 0; any && pass < MOST_PRUNINGS; pass++) {
        const double before = tbn_climber_value(self->trial);
        tbn_model *weighed = NULL;
        tbn_status status = weigh_arcs(self, self->trial->graph, &weighed, NULL);
        any = status == TBN_OK && mark_losers(weighed);
        if (any) status = try_without(self, weighed);
        tbn_model_destroy(weighed);
        TBN_TRY(status);
        any &= tbn_climber_goes_on(self, tbn_climber_value(self->trial) - before);
    }
    return TBN_OK;
}

/* An arc's gain holds the other tables fixed, so it is too high where they could make up for the
 * arc. Those whose gain is least beside their slack are removed in earnest, until one is missed. */
tbn_status tbn_climber_remove_doubtful(tbn_climber *self, bool *gained) {
    const size_t count = tbn_graph_arc_count(self->best->graph);
    tbn_model *weighed = NULL;
    double *slack;
    TBN_TRY(tbn_climber_return_to_best(self));
    TBN_TRY(TBN_ALLOCATE(self->context, slack, count));
    tbn_model *tried = self->gaps.model;
    self->gaps.model = self->best_model;
    tbn_status status = weigh_arcs(self, self->best->graph, &weighed, slack);
    self->gaps.model = tried;
    for (int trial = 0; status == TBN_OK && trial < MOST_TRIALS; trial++) {
        size_t weakest = count;
        double least = 1;
        for (size_t i = 0; i < count; i++)
            if (weighed->gains[i] < least * slack[i])
                least = weighed->gains[weakest = i] / fmax(slack[i], 1e-9);
        if (weakest == count) break;
        weighed->gains[weakest] = NAN;
        TBN_TRY_GOTO(try_without(self, weighed));
        if (!tbn_climber_keep_if_best(self)) break;
        *gained = true;
    }
done:
    tbn_model_destroy(weighed);
    free(slack);
    return status;
}
