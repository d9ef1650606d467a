/* Structural EM (Friedman, 1997), with a judge.
 *
 * A search on completed rows only proposes a graph. The completions follow the present graph, so
 * they overrate its arcs, underrate all others, and add noise of their own. A proposal is therefore
 * fitted by EM, loses the arcs that the observed cells do not pay for, and is taken only if the
 * score of those cells has risen.
 *
 * For the same reason, a graph that has been fitted closely is hard to leave. So the first proposal
 * comes from a sweep: searches with one EM step between them, in which arcs are cheap at first. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "learn/climber.h"
#include "learn/series.h"

enum {
    MOST_ROUNDS = 8, /* of the small steps at the end */
    MOST_DRAWS = 4,  /* for each row */
    DRAWN_CELLS = 1 << 23,
    ROUGH_CELLS = 1 << 19, /* in a completed table, while graphs are compared */
    ROUGH_STEPS = 30
};

/* Nats for each node. The last earns the search that was asked for a second proposal. */
static const double ROUGH_TOLERANCE = 0.02, THOROUGH_GAIN = 0.5;
static const tbn_weight DRAWN_GRAIN = TBN_WEIGHT_ONE >> 6; /* the engine counts each bit */
static const double MOST_BOLDNESS = 3, RECKLESSNESS = 6, FEW_GAPS = 1.25; /* boldnesses */
static const double SWEEP_EFFORT = 0.2, SWEEP_COOLING = 0.65;

static bool is_climb(const char *search) {
    return search && strcmp(search, "hc") == 0;
}

/* Searches from the graph that was found last, or else from the best, on rows that are drawn from
 * the latest posteriors. With few gaps, one draw will do for a search that climbs will follow. */
static tbn_status search_completed(tbn_climber *self, tbn_learn_options options, double boldness) {
    tbn_gaps *gaps = &self->gaps;
    options.start = (self->found ? self->found : self->best)->graph;
    tbn_random random = tbn_random_start(options.seed + ++self->searches, self->stream);
    options.seed = (uint64_t)tbn_random_bits(&random) << 32;
    options.seed |= tbn_random_bits(&random);
    const tbn_weight grain = gaps->em.grain;
    gaps->em.grain = TBN_MAX(grain, DRAWN_GRAIN);
    const bool is_rough = self->boldness < FEW_GAPS && !is_climb(options.search);
    const double draws = is_rough ? fmin(self->draws, 1) : self->draws;
    const tbn_status drawn = tbn_em_draw(&gaps->em, draws, options.seed);
    gaps->em.grain = grain;
    TBN_TRY(drawn);
    TBN_TRY(tbn_gaps_follow(gaps));
    const tbn_table *table = gaps->twin.table;
    /* In quarters, since the engine counts each bit of a weight. */
    boldness = floor(4 * fmin(boldness, 0x1p31 / gaps->em.weight) + 0.5) / 4;
    double *weights = NULL;
    if (boldness > 1) TBN_TRY(TBN_ALLOCATE(self->context, weights, table->row_count));
    for (size_t row = 0; weights && row < table->row_count; row++)
        weights[row] = boldness * tbn_table_row_weight(table, row);
    const tbn_job_rows rows = {.weights = weights};
    if (self->deadline < INFINITY) options.time_limit = fmax(self->deadline - tbn_now(), 1e-9);
    tbn_learned *found;
    const tbn_status status =
        tbn_job_search(&gaps->twin, weights ? &rows : NULL, &options, self->stream, &found);
    free(weights);
    tbn_set_deadline(self->context, self->deadline);
    TBN_TRY(status);
    tbn_learned_destroy(self->found);
    self->found = found;
    self->families += found->families;
    if (!self->search) self->search = found->search;
    return tbn_stop_is_early(found->stopped) ? TBN_FAIL(self->context, TBN_CANCELLED, "interrupted")
                                             : TBN_OK;
}

static bool are_same(const tbn_graph *a, const tbn_graph *b) {
    const size_t count = tbn_graph_arc_count(a);
    return count == tbn_graph_arc_count(b) &&
           memcmp(a->arcs, b->arcs, count * sizeof *a->arcs) == 0;
}

static tbn_status judge(tbn_climber *self, bool *gained) {
    const double before = tbn_climber_value(self->best);
    if (!are_same(self->found->graph, self->best->graph)) {
        TBN_TRY(tbn_climber_try_graph(self, self->found->graph));
        TBN_TRY(tbn_climber_prune_trial(self));
        *gained |= tbn_climber_keep_if_best(self);
    }
    self->gain = tbn_climber_value(self->best) - before;
    tbn_learned_destroy(self->found);
    self->found = NULL;
    return TBN_OK;
}

static tbn_status propose(tbn_climber *self, const char *search, double boldness, bool *gained) {
    tbn_learn_options options = *self->options;
    options.search = search;
    TBN_TRY(tbn_climber_return_to_best(self));
    TBN_TRY(search_completed(self, options, boldness));
    if (search == self->options->search) self->search = self->found->search;
    return judge(self, gained);
}

/* It stays at its boldest for `rounds`, and then cools. */
static tbn_status sweep(tbn_climber *self, double boldness, int rounds, bool *gained) {
    tbn_em *em = &self->gaps.em;
    tbn_learn_options options = *self->options;
    options.effort *= SWEEP_EFFORT;
    if (!is_climb(options.search)) options.search = NULL;
    TBN_TRY(tbn_climber_return_to_best(self));
    for (;;) {
        TBN_TRY(search_completed(self, options, boldness));
        if (tbn_climber_share_spent(self) > 1) rounds = 0;
        if (--rounds <= 0 && boldness <= 1) return judge(self, gained);
        if (rounds <= 0) boldness *= SWEEP_COOLING;
        TBN_TRY(tbn_climber_adopt(self, self->found->graph));
        TBN_TRY(tbn_em_split(em, self->gaps.model->graph));
        TBN_TRY(tbn_em_infer(em, self->gaps.model, MOST_DRAWS));
    }
}

static tbn_status climb(tbn_climber *self) {
    const double boldness = self->sweep_boldness;
    bool gained = false;
    TBN_TRY(sweep(self, boldness, (int)(1.5 + tbn_log(boldness) / tbn_log(2)), &gained));
    /* With so many gaps, a large family can hide from all but a reckless search, whose dense graphs
     * are costly to complete. */
    if (gained && boldness > 4 && 3 * tbn_climber_share_spent(self) < 1)
        TBN_TRY(sweep(self, RECKLESSNESS * boldness, 2, &gained));
    if (gained && boldness > 4 && tbn_climber_share_spent(self) <= 1)
        TBN_TRY(sweep(self, boldness, 1, &gained));
    TBN_TRY(propose(self, self->options->search, 1, &gained));
    if (self->gain > THOROUGH_GAIN * self->gaps.job->node_count &&
        tbn_climber_goes_on(self, self->gain))
        TBN_TRY(propose(self, self->options->search, 1, &gained));
    for (int round = 0;
         round < MOST_ROUNDS && !self->settled && tbn_climber_goes_on(self, self->gain); round++) {
        gained = false;
        TBN_TRY(propose(self, "hc", self->boldness, &gained));
        if (!gained && self->boldness > 1.5) TBN_TRY(propose(self, "hc", 1, &gained));
        if (!gained) TBN_TRY(tbn_climber_remove_doubtful(self, &gained));
        self->settled = !gained;
    }
    return TBN_OK;
}

/* The completions show a new arc at the strength of the rows that have all its family. Past about
 * ln N, a search would take chance for arcs. */
static void plan(tbn_climber *self) {
    const tbn_table *table = self->gaps.table;
    const double weight = self->gaps.em.weight;
    double least = 1, mean = 0;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const size_t gaps = tbn_column_gap_count(&table->columns[i], table->row_count);
        const double share = 1 - (double)gaps / (double)table->row_count;
        least = fmin(least, share);
        mean += share / table->column_count;
    }
    self->boldness = fmin(1 / (least * mean * mean), MOST_BOLDNESS);
    const double cube = mean * mean * mean;
    self->sweep_boldness = fmin(1 / (cube * cube), 0.9 * tbn_log(weight));
    if (self->sweep_boldness < FEW_GAPS) self->sweep_boldness = 1; /* a single search */
    const double rows = fmax((double)DRAWN_CELLS / table->column_count, (double)table->row_count);
    for (self->draws = MOST_DRAWS; self->draws * weight > rows;) self->draws /= 2;
}

/* What was found before the work was cut short is still judged, but after one step of EM. */
static tbn_status judge_hastily(tbn_climber *self) {
    self->gaps.em.max_steps = 0;
    const bool allowed = tbn_allow_cancelling(self->context, false);
    const tbn_status status = tbn_climber_try_graph(self, self->found->graph);
    tbn_allow_cancelling(self->context, allowed);
    TBN_TRY(status);
    tbn_climber_keep_if_best(self);
    return TBN_CANCELLED;
}

/* With no arcs, one step brings the tables close enough for a first search. */
static tbn_status try_start(tbn_climber *self) {
    tbn_em *em = &self->gaps.em;
    const uint32_t max_steps = em->max_steps;
    tbn_graph *start;
    TBN_TRY(tbn_constraints_start(self->context, &self->gaps.job->constraints, self->options->start,
                                  &start));
    if (tbn_graph_arc_count(start) == 0 && !self->gaps.job->background) em->max_steps = 1;
    const tbn_status status = tbn_climber_try_graph(self, start);
    em->max_steps = max_steps;
    tbn_graph_destroy(start);
    if (status == TBN_OK) tbn_climber_keep_if_best(self);
    return status;
}

/* Fits the best graph closely, and leaves that fit to the job. */
static tbn_status conclude(tbn_climber *self) {
    tbn_job *job = self->gaps.job;
    if (self->at_best) {
        TBN_TRY(tbn_climber_adopt(self, self->best->graph));
    } else {
        tbn_model_destroy(self->gaps.model);
        self->gaps.model = self->best_model;
        self->best_model = NULL;
    }
    TBN_TRY(tbn_climber_fit_trial(self, self->best->graph));
    tbn_learned_destroy(self->best);
    self->best = self->trial;
    self->trial = NULL;
    TBN_TRY(TBN_ALLOCATE(self->context, job->fitted, 1));
    *job->fitted = self->gaps;
    self->gaps = (tbn_gaps){0};
    return TBN_OK;
}

static tbn_status run(tbn_climber *self) {
    tbn_em *em = &self->gaps.em;
    const tbn_em exact = *em;
    plan(self);
    em->max_rows = TBN_MAX(ROUGH_CELLS / self->gaps.job->node_count, 2 * em->rows.table->row_count);
    em->max_steps = TBN_MIN(em->max_steps, ROUGH_STEPS);
    em->tolerance = ROUGH_TOLERANCE * self->gaps.job->node_count;
    TBN_TRY(try_start(self));
    tbn_set_deadline(self->context, self->deadline);
    TBN_TRY(climb(self));
    if (self->options->bootstrap) return TBN_OK; /* a replicate's score is not read */
    em->max_rows = exact.max_rows;
    em->max_steps = exact.max_steps;
    em->tolerance = exact.tolerance;
    return conclude(self);
}

tbn_status tbn_gaps_search(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                           uint64_t stream, tbn_learned **learned) {
    tbn_context *context = job->context;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_climber self = {.context = context,
                        .options = options,
                        .stream = stream,
                        .deadline =
                            options->time_limit > 0 ? tbn_now() + options->time_limit : INFINITY};
    tbn_gaps_forget(job);
    tbn_status status = tbn_gaps_open(job, rows, options, &self.gaps);
    if (status == TBN_OK) status = run(&self);
    if (status == TBN_CANCELLED && self.found) status = judge_hastily(&self);
    tbn_set_deadline(context, INFINITY);
    tbn_stop stopped =
        is_climb(options->search) && self.settled ? TBN_STOP_LOCAL_OPTIMUM : TBN_STOP_WORK_DONE;
    if (status == TBN_CANCELLED && self.best) {
        const bool timed_out = tbn_now() >= self.deadline && tbn_poll(context) == TBN_OK;
        stopped = timed_out ? TBN_STOP_TIME_LIMIT : TBN_STOP_INTERRUPTED;
        status = TBN_OK;
    }
    *learned = NULL;
    if (status == TBN_OK) {
        self.best->search = self.search ? self.search : "hc";
        self.best->stopped = stopped;
        self.best->families = self.families;
        *learned = self.best;
        self.best = NULL;
    }
    tbn_learned_destroy(self.best);
    tbn_learned_destroy(self.found);
    tbn_learned_destroy(self.trial);
    tbn_model_destroy(self.best_model);
    tbn_gaps_release(&self.gaps);
    tbn_enter_phase(context, phase);
    return status;
}
