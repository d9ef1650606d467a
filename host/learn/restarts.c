/* Searches that differ only in their random draws, of which the best is kept. The first is the
 * search that would run with no restarts, so they can only gain. */
#include "learn/gaps.h"
#include "learn/series.h"

typedef struct restarts {
    tbn_job *job;
    const tbn_job_rows *rows;
    uint64_t stream;
    bool needless; /* the search proves its result */
    tbn_learned *best;
    uint32_t best_number;
} restarts;

static tbn_status run_restart(void *data, uint32_t number, const tbn_learn_options *options,
                              tbn_learned **learned) {
    restarts *self = data;
    if (self->needless) return TBN_OK;
    TBN_TRY(tbn_job_search(self->job, self->rows, options,
                           self->stream + number * TBN_RESTART_STREAMS, learned));
    self->needless = (*learned)->stopped == TBN_STOP_OPTIMUM;
    if (!self->needless || number == 0) return TBN_OK;
    tbn_learned_destroy(*learned);
    *learned = NULL;
    return TBN_OK;
}

static double value_of(const tbn_learned *learned) {
    return learned->score + learned->prior -
           (double)tbn_graph_arc_count(learned->graph) * tbn_value_to_nats(TBN_ARC_COST);
}

static tbn_status keep_if_best(void *data, uint32_t number, tbn_learned **learned) {
    restarts *self = data;
    tbn_learned *before = self->best;
    const double gain = before ? value_of(*learned) - value_of(before) : 1;
    if (!(gain > 0 || (gain == 0 && number < self->best_number))) return TBN_OK;
    self->best = *learned;
    self->best_number = number;
    *learned = before;
    return TBN_OK;
}

tbn_status tbn_job_learn(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                         uint64_t stream, tbn_learned **learned) {
    /* Under a time limit a team's members would find different graphs, so one searches for all. */
    const bool timed_team =
        options->time_limit > 0 && tbn_context_membership(job->context)->team.member_count > 1;
    if (options->restarts == 0 && !timed_team)
        return tbn_job_search(job, rows, options, stream, learned);
    restarts self = {.job = job, .rows = rows, .stream = stream};
    tbn_series series = {.task = "restarts",
                         .count = options->restarts + 1,
                         .run = run_restart,
                         .take = keep_if_best,
                         .data = &self};
    const tbn_status status = tbn_series_run(job, options, &series);
    tbn_gaps_forget(job); /* which is the last restart's */
    *learned = status == TBN_OK ? self.best : NULL;
    if (status != TBN_OK) tbn_learned_destroy(self.best);
    TBN_TRY(status);
    self.best->families = series.families;
    if (tbn_stop_is_early(series.stopped)) self.best->stopped = series.stopped;
    return TBN_OK;
}
