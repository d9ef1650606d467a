#include <tallybn/validation.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "learn/gaps.h"
#include "learn/resampling.h"
#include "model/model.h"
#include "score/formulas.h"

enum { MAX_FOLDS = 100000 };

/* One score on one fold. */
typedef struct trial {
    double loss;   /* nats in all */
    double weight; /* of the fold */
    double arcs;
} trial;

typedef struct validator {
    tbn_job *job;
    tbn_learn_options options;
    const tbn_score_options *scores;
    size_t count;
    tbn_resampler resampler;
    trial *trials; /* `count` for each finished fold */
    uint32_t finished;
    double *likelihoods; /* one for each node */
} validator;

/* A node that was set by experiment is tested only on its other rows. */
static tbn_status test_model(const validator *self, const tbn_job_problem *held_out,
                             const tbn_model *model, trial *result) {
    tbn_job *job = self->job;
    if (!held_out->scorers) { /* a job with gaps is not posed */
        result->arcs = (double)tbn_graph_arc_count(model->graph);
        const tbn_job_rows rows = {.weights = self->resampler.drawn};
        TBN_TRY(tbn_gaps_likelihood(job, &rows, model, &result->loss, &result->weight));
        result->loss = -result->loss;
        return TBN_OK;
    }
    tbn_model_part part = {.end = job->node_count, .columns = job->inner};
    TBN_TRY(tbn_model_likelihoods(job->context, model, part, held_out->view, self->likelihoods));
    *result = (trial){.weight = tbn_view_weight(held_out->view),
                      .arcs = (double)tbn_graph_arc_count(model->graph)};
    for (uint32_t inner = 0; inner < job->node_count; inner++) {
        if (!held_out->scorers[inner]) continue;
        part.first = job->nodes->by_name[inner];
        part.end = part.first + 1;
        tbn_view *apart = held_out->own_views[1 + inner];
        if (apart)
            TBN_TRY(tbn_model_likelihoods(job->context, model, part, apart, self->likelihoods));
        result->loss -= self->likelihoods[part.first];
    }
    return TBN_OK;
}

static tbn_status run_trial(validator *self, const tbn_job_problem *held_out, size_t score) {
    const tbn_job_rows training = {.weights = self->resampler.rest};
    self->options.score = self->scores[score];
    tbn_learned *learned;
    TBN_TRY(tbn_job_learn(self->job, &training, &self->options, 1 + self->finished, &learned));
    tbn_status status = learned->stopped == TBN_STOP_INTERRUPTED
                            ? TBN_FAIL(self->job->context, TBN_CANCELLED, "interrupted")
                            : tbn_job_fit(self->job, &training, &self->options, learned);
    if (status == TBN_OK)
        status = test_model(self, held_out, learned->model,
                            &self->trials[self->finished * self->count + score]);
    tbn_learned_destroy(learned);
    return status;
}

static tbn_status run_fold(validator *self, uint32_t folds) {
    tbn_context *context = self->job->context;
    const tbn_job_rows rows = {.weights = self->resampler.drawn};
    tbn_job_problem held_out = {0};
    tbn_status status =
        self->job->has_gaps ? TBN_OK : tbn_job_pose(self->job, &rows, self->scores, &held_out);
    for (size_t score = 0; score < self->count && status == TBN_OK; score++) {
        tbn_progress(context, "validating", self->finished * self->count + score,
                     folds * self->count);
        tbn_allow_progress(context, false);
        status = run_trial(self, &held_out, score);
        tbn_allow_progress(context, true);
    }
    tbn_job_problem_release(self->job, &held_out);
    self->finished += status == TBN_OK;
    return status;
}

static tbn_status run_folds(validator *self, uint32_t folds) {
    tbn_context *context = self->job->context;
    TBN_TRY(tbn_resampler_init(self->job->view, &self->resampler));
    TBN_TRY(TBN_ALLOCATE(context, self->trials, folds * self->count));
    TBN_TRY(TBN_ALLOCATE(context, self->likelihoods, self->job->node_count));
    const double observations = tbn_resampler_observations(&self->resampler);
    tbn_random random = tbn_random_start(self->options.seed, 0);
    for (uint32_t fold = 0; fold < folds && folds <= observations; fold++) {
        if (!tbn_resampler_fold(&self->resampler, &random, fold, folds)) continue;
        const tbn_status status = run_fold(self, folds);
        if (status == TBN_CANCELLED && self->finished > 0) break;
        TBN_TRY(status);
    }
    if (self->finished > 0) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "%g rows are too few for %u folds", observations,
                    folds);
}

static int by_rising_loss(const void *left, const void *right) {
    const tbn_ranked_score *a = left, *b = right;
    if (a->log_loss != b->log_loss) return a->log_loss < b->log_loss ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* The folds are paired: both scores were tested on the same rows. */
static double standard_error(const validator *self, const tbn_ranked_score *score,
                             const tbn_ranked_score *best) {
    double squares = 0, weight = 0;
    for (uint32_t fold = 0; fold < self->finished; fold++) {
        const trial *row = self->trials + fold * self->count;
        const double residual = row[score->index].loss - row[best->index].loss -
                                row->weight * (score->log_loss - best->log_loss);
        squares += residual * residual;
        weight += row->weight;
    }
    return self->finished > 1 ? sqrt(squares * self->finished / (self->finished - 1)) / weight
                              : NAN;
}

static tbn_status rank(const validator *self, tbn_ranking *ranking) {
    *ranking = (tbn_ranking){
        .count = self->count, .folds = self->finished, .rows = tbn_view_row_count(self->job->view)};
    TBN_TRY(TBN_ALLOCATE(self->job->context, ranking->scores, self->count));
    for (size_t i = 0; i < self->count; i++) {
        trial sum = {0};
        for (uint32_t fold = 0; fold < self->finished; fold++) {
            const trial *one = &self->trials[fold * self->count + i];
            sum = (trial){sum.loss + one->loss, sum.weight + one->weight, sum.arcs + one->arcs};
        }
        ranking->scores[i] = (tbn_ranked_score){
            .index = i, .log_loss = sum.loss / sum.weight, .arcs = sum.arcs / self->finished};
    }
    qsort(ranking->scores, self->count, sizeof *ranking->scores, by_rising_loss);
    for (size_t i = 0; i < self->count; i++)
        ranking->scores[i].standard_error =
            standard_error(self, &ranking->scores[i], ranking->scores);
    return TBN_OK;
}

tbn_status tbn_score_options_parse(tbn_context *context, const char *text,
                                   tbn_score_options *options) {
    const size_t length = strcspn(text, ":");
    options->name = text; /* for the message, if it is unknown */
    const char *name;
    for (size_t index = 0; (name = tbn_score_name(index)); index++)
        if (strlen(name) == length && strncmp(name, text, length) == 0) options->name = name;
    const bool sized = tbn_score_has(options->name, TBN_SCORE_TAKES_ESS);
    if (text[length] && !(sized && tbn_decimal_parse(text + length + 1, &options->ess)))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "in --scores, '%s' is not like bdeu:10 or bds:10", text);
    return tbn_score_options_check(context, options);
}

tbn_status tbn_rank_scores(tbn_context *context, tbn_device *device, const tbn_table *table,
                           const tbn_learn_options *options, const tbn_score_options *scores,
                           size_t count, uint32_t folds, tbn_ranking **ranking) {
    validator self = {.scores = scores, .count = count};
    *ranking = NULL;
    tbn_learn_options_init(&self.options);
    if (options) TBN_TRY(tbn_learn_options_check(context, options));
    if (options) self.options = *options;
    if (count == 0) return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there are no scores to rank");
    if (folds < 2 || folds > MAX_FOLDS)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there must be from 2 to %d folds, not %u",
                        MAX_FOLDS, folds);
    for (size_t i = 0; i < count; i++) TBN_TRY(tbn_score_options_check(context, &scores[i]));
    TBN_TRY(tbn_job_create(context, device, table, NULL, (tbn_job_rows){0}, &self.options.knowledge,
                           &self.job));
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_ranking *result = NULL;
    tbn_status status;
    TBN_TRY_GOTO(run_folds(&self, folds));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, result, 1));
    TBN_TRY_GOTO(rank(&self, result));
    *ranking = result;
    result = NULL;
done:
    tbn_ranking_destroy(result);
    tbn_resampler_release(&self.resampler);
    free(self.trials);
    free(self.likelihoods);
    tbn_job_destroy(self.job);
    tbn_enter_phase(context, phase);
    return status;
}

void tbn_ranking_destroy(tbn_ranking *ranking) {
    if (!ranking) return;
    free(ranking->scores);
    free(ranking);
}
