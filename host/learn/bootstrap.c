/* Searches on resampled rows, the votes of their equivalence classes, and the averaged graph. */
#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "learn/averaging.h"
#include "learn/job.h"
#include "learn/resampling.h"
#include "learn/series.h"

typedef struct tally {
    tbn_job *job;
    tbn_map places; /* of the pairs, until they are sorted */
    tbn_votes *pairs;
    size_t pair_count, capacity;
    uint32_t replicates;    /* that have voted */
    tbn_learned *cut_short; /* the first replicate, if it was; it votes only if no other has */
    bool partial;           /* then this is set */
    tbn_resampler resampler;
    tbn_series series;
} tally;

static tbn_digest key_of(uint32_t a, uint32_t b) {
    return tbn_digest_of(a, TBN_ROLE_MEMBER) + tbn_digest_of(b, TBN_ROLE_MEMBER);
}

static tbn_status vote(tally *self, const tbn_learned *learned) {
    const tbn_job *job = self->job;
    for (size_t i = 0; i < tbn_graph_arc_count(learned->graph); i++) {
        const uint32_t from = job->inner[learned->graph->arcs[i].from];
        const uint32_t to = job->inner[learned->graph->arcs[i].to];
        size_t place = tbn_map_find(&self->places, key_of(from, to));
        if (place == TBN_ABSENT) {
            TBN_TRY(TBN_RESERVE(job->context, self->pairs, self->capacity, self->pair_count + 1));
            TBN_TRY(tbn_map_add(job->context, &self->places, key_of(from, to)));
            place = self->pair_count++;
            self->pairs[place] = (tbn_votes){.ends = {TBN_MIN(from, to), TBN_MAX(from, to)}};
        }
        self->pairs[place].joined++;
        self->pairs[place].into[to > from] += !learned->reversible[i];
    }
    self->replicates++;
    return TBN_OK;
}

static tbn_status run_replicate(void *data, uint32_t number, const tbn_learn_options *options,
                                tbn_learned **learned) {
    tally *self = data;
    const uint64_t stream = 2 * (uint64_t)number + 1;
    tbn_random random = tbn_random_start(options->seed, stream);
    tbn_resampler_draw(&self->resampler, &random);
    const tbn_job_rows rows = {.weights = self->resampler.drawn};
    return tbn_job_learn(self->job, &rows, options, stream + 1, learned);
}

static tbn_status take_replicate(void *data, uint32_t number, tbn_learned **learned) {
    tally *self = data;
    if (!tbn_stop_is_early((*learned)->stopped)) return vote(self, *learned);
    if (number > 0) return TBN_OK;
    self->cut_short = *learned;
    *learned = NULL;
    return TBN_OK;
}

static tbn_status run_replicates(tally *self, const tbn_learn_options *options) {
    self->series = (tbn_series){.task = "bootstrap",
                                .count = options->bootstrap,
                                .run = run_replicate,
                                .take = take_replicate,
                                .data = self};
    const size_t rows = tbn_view_row_count(self->job->view);
    if (options->block > 1 && options->block > rows / 2)
        return TBN_FAIL(self->job->context, TBN_ERROR_INPUT,
                        "with blocks of %u of the %zu transitions, every replicate would be nearly "
                        "the same; give a --block of at most half of them",
                        options->block, rows);
    tbn_status status = tbn_resampler_init(self->job->view, &self->resampler);
    if (status == TBN_OK && self->job->table->sequences)
        tbn_resampler_follow(&self->resampler, options->block);
    if (status == TBN_OK) status = tbn_series_run(self->job, options, &self->series);
    tbn_resampler_release(&self->resampler);
    self->partial = self->replicates == 0;
    if (status == TBN_OK && self->partial) status = vote(self, self->cut_short);
    tbn_learned_destroy(self->cut_short);
    return status;
}

static int by_falling_strength(const void *left, const void *right) {
    const tbn_votes *a = left, *b = right;
    if (a->joined != b->joined) return a->joined > b->joined ? -1 : 1;
    const int side = a->ends[0] == b->ends[0];
    return (a->ends[side] > b->ends[side]) - (a->ends[side] < b->ends[side]);
}

static double strength_of(const tally *self, size_t pair) {
    return (double)self->pairs[pair].joined / self->replicates;
}

/* Scutari and Nagarajan's estimate is the quantile of the strengths at the level t that minimises
 * the integral over [0, 1] of |F(x) - t|, F being their distribution function. That t is the median
 * of F, which is F(1/2) since F only rises. */
static double estimate_threshold(const tally *self) {
    for (size_t i = 0; i < self->pair_count; i++)
        if (strength_of(self, i) <= 0.5) return strength_of(self, i);
    return 0;
}

/* A pair that is in the graph points as its arc does, and any other the likelier way. */
static tbn_status list_strengths(const tally *self, tbn_learned *learned) {
    const uint32_t *outer = self->job->nodes->by_name;
    TBN_TRY(TBN_ALLOCATE(self->job->context, learned->strengths, self->pair_count));
    learned->strength_count = self->pair_count;
    learned->replicates = self->replicates;
    for (size_t i = 0, others = tbn_graph_arc_count(learned->graph); i < self->pair_count; i++) {
        const tbn_votes *pair = &self->pairs[i];
        const uint32_t ends[2] = {outer[pair->ends[0]], outer[pair->ends[1]]};
        size_t place;
        int head = pair->into[1] >= pair->into[0];
        if (tbn_graph_find_arc(learned->graph, ends[head], ends[1 - head], &place))
            head = 1 - head;
        else if (!tbn_graph_find_arc(learned->graph, ends[1 - head], ends[head], &place))
            place = others++;
        const double halves = (double)pair->joined + pair->into[head] - pair->into[1 - head];
        learned->strengths[place] = (tbn_strength){
            {ends[1 - head], ends[head]}, strength_of(self, i), halves / (2.0 * pair->joined)};
    }
    return TBN_OK;
}

static tbn_status conclude(tally *self, const tbn_learn_options *options, tbn_learned **learned) {
    tbn_job *job = self->job;
    qsort(self->pairs, self->pair_count, sizeof *self->pairs, by_falling_strength);
    const double threshold = options->threshold < 0 ? estimate_threshold(self) : options->threshold;
    size_t kept = 0;
    while (kept < self->pair_count &&
           (strength_of(self, kept) > threshold || self->pairs[kept].joined == self->replicates))
        kept++;
    tbn_graph *graph;
    TBN_TRY(tbn_average(job->context, &job->constraints, self->pairs, kept, &graph));
    if (tbn_graph_arc_count(graph) < kept)
        tbn_notice(job->context,
                   "the averaged graph lacks %zu of the %zu pairs above the threshold, which would "
                   "make a cycle or too many parents",
                   kept - tbn_graph_arc_count(graph), kept);
    const tbn_status status = tbn_job_rate(job, graph, &options->score, learned);
    tbn_graph_destroy(graph);
    TBN_TRY(status);
    (*learned)->families += self->series.families;
    (*learned)->search = self->series.search;
    (*learned)->stopped = self->series.stopped;
    (*learned)->threshold = threshold;
    return self->partial ? TBN_OK : list_strengths(self, *learned);
}

tbn_status tbn_job_bootstrap(tbn_job *job, const tbn_learn_options *options,
                             tbn_learned **learned) {
    const tbn_phase phase = tbn_enter_phase(job->context, TBN_PHASE_COMPUTE);
    tally self = {.job = job};
    *learned = NULL;
    tbn_status status = TBN_RESERVE(job->context, self.pairs, self.capacity, job->node_count);
    if (status == TBN_OK) status = run_replicates(&self, options);
    tbn_allow_cancelling(job->context, false); /* that would lose every replicate */
    if (status == TBN_OK) status = conclude(&self, options, learned);
    tbn_allow_cancelling(job->context, true);
    tbn_map_clear(&self.places);
    free(self.pairs);
    tbn_enter_phase(job->context, phase);
    return status;
}
