/* Looks for inputs that a network's short lags cannot see, by scoring every lag of every variable
 * as one more parent of every other. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "learn/remembering.h"
#include "memory/tuning.h"
#include "model/model.h"

/* A larger base would spread the rows too thin to show one more parent. */
enum { MOST_BASE_PARENTS = 3, MOST_CONFIGURATIONS = 16 };
/* The view is thinned to this many cells, but not to fewer rows than the second. */
enum { MOST_CELLS = 1 << 27, FEWEST_ROWS = 1 << 12 };

/* The view has the model's nodes that are on the tape, and then `lags` columns for each source. */
typedef struct screen {
    tbn_rememberer *self;
    tbn_view_column *columns;
    uint32_t *places; /* the view's column for each node */
    uint32_t *sources;
    uint32_t source_count, first_lagged;
    tbn_scorer *scorer;
    tbn_family *families; /* the base, and then the base with each lagged column */
    uint32_t *parents;
    double *scores;
} screen;

bool tbn_may_remember(const tbn_rememberer *self, uint32_t source, uint32_t variable) {
    const tbn_job *job = self->job;
    const tbn_dynamics *dynamics = self->model->dynamics;
    for (uint32_t node = dynamics->variable_count; node < job->node_count; node++)
        if (dynamics->nodes[node].column == source &&
            !tbn_constraints_allow(&job->constraints, job->inner[node], job->inner[variable]))
            return false;
    return true;
}

/* About `most` of the rows that are not held out, in runs, so that no season is missed. */
static void mark_rows(const tbn_rememberer *self, size_t most, uint8_t *mask) {
    enum { RUN = 251 };
    const tbn_table *table = self->tape.source;
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        self->mask[row] = !self->held_out[row] && (!table->weights || table->weights[row]);
        count += self->mask[row];
    }
    for (size_t row = 0, seen = 0; row < table->row_count; row++)
        if (self->mask[row]) mask[self->tape.places[row]] = seen++ / RUN % (count / most + 1) == 0;
}

static tbn_status make_view(screen *job) {
    tbn_rememberer *self = job->self;
    const tbn_dynamics *dynamics = self->model->dynamics;
    uint32_t count = 0;
    for (uint32_t node = 0; node < self->model->graph->node_count; node++) {
        const tbn_view_column origin = dynamics->nodes[node];
        if (self->columns[origin.column] == TBN_NO_TEXT) continue;
        job->places[node] = count;
        job->columns[count++] = (tbn_view_column){self->columns[origin.column], origin.lag};
        if (origin.lag == 0 && !dynamics->is_static[node]) job->sources[job->source_count++] = node;
    }
    if (job->source_count == 0) return TBN_OK;
    job->first_lagged = count;
    for (uint32_t i = 0; i < job->source_count; i++)
        for (uint32_t lag = 1; lag <= self->lags; lag++)
            job->columns[count++] = (tbn_view_column){self->columns[job->sources[i]], lag};

    uint8_t *mask;
    TBN_TRY(TBN_ALLOCATE(self->context, mask, self->tape.table->row_count));
    mark_rows(self, TBN_MAX(MOST_CELLS / count, FEWEST_ROWS), mask);
    const tbn_status status = tbn_tape_view(self->device, &self->tape, job->columns, count, mask);
    free(mask);
    return status;
}

/* The parents of greatest gain. */
static uint32_t choose_base(const screen *job, uint32_t variable, uint32_t *base) {
    const tbn_model *model = job->self->model;
    const tbn_graph *graph = model->graph;
    uint32_t size = 0;
    double configurations = 1, ceiling = INFINITY;
    while (size < MOST_BASE_PARENTS) {
        size_t best = SIZE_MAX;
        for (size_t arc = graph->first[variable]; arc < graph->first[variable + 1]; arc++)
            if (model->gains[arc] < ceiling &&
                (best == SIZE_MAX || model->gains[arc] > model->gains[best]))
                best = arc;
        if (best == SIZE_MAX) break;
        const uint32_t parent = graph->parents[best];
        const uint32_t states = model->variables->columns[parent].state_count;
        configurations *= states;
        if (configurations > MOST_CONFIGURATIONS || states < 2) break;
        base[size++] = job->places[parent];
        ceiling = model->gains[best];
    }
    return size;
}

static double log_mean_exp(const double *values, uint32_t count) {
    double best = values[0], sum = 0;
    for (uint32_t i = 0; i < count; i++) best = fmax(best, values[i]);
    for (uint32_t i = 0; i < count; i++) sum += exp(values[i] - best);
    return best + log(sum / count);
}

static void keep_lead(tbn_lead *leads, tbn_lead lead) {
    for (size_t i = 0; i < TBN_MAX_LEADS; i++) {
        if (!(lead.evidence > leads[i].evidence)) continue;
        const tbn_lead weaker = leads[i];
        leads[i] = lead;
        lead = weaker;
    }
}

static tbn_status screen_variable(const screen *job, uint32_t variable, tbn_lead *leads) {
    const uint32_t lags = job->self->lags, size = choose_base(job, variable, job->parents);
    const size_t count = (size_t)job->source_count * lags;
    job->families[0] = (tbn_family){job->places[variable], size, job->parents};
    for (size_t i = 0; i < count; i++) {
        uint32_t *parents = job->parents + (i + 1) * (size + 1);
        memcpy(parents, job->parents, size * sizeof *parents);
        parents[size] = job->first_lagged + (uint32_t)i;
        job->families[i + 1] = (tbn_family){job->places[variable], size + 1, parents};
    }
    TBN_TRY(tbn_scorer_score(job->scorer, job->families, count + 1, job->scores));

    /* The state for an absent cell is too rare to earn its parameters, so they are not charged. */
    const tbn_table_column *variables = job->self->model->variables->columns;
    double freedom = variables[variable].state_count - 1;
    for (uint32_t i = 0; i < size; i++)
        freedom *= tbn_view_state_count(job->self->tape.view, job->parents[i]) - 1;
    for (uint32_t i = 0; i < job->source_count; i++) {
        const double score = log_mean_exp(job->scores + 1 + (size_t)i * lags, lags);
        const double penalty = freedom * (variables[job->sources[i]].state_count - 1);
        if (tbn_may_remember(job->self, job->sources[i], variable))
            keep_lead(leads, (tbn_lead){job->sources[i], score - job->scores[0] - penalty});
    }
    return TBN_OK;
}

tbn_status tbn_screen_inputs(tbn_rememberer *self, tbn_lead *leads) {
    tbn_context *context = self->context;
    const size_t nodes = self->model->graph->node_count;
    const size_t families = (size_t)tbn_model_width(self->model) * self->lags + 1;
    screen job = {.self = self};
    tbn_score_options options;
    tbn_score_options_init(&options);
    options.name = "loglik";
    options.cache_bytes = 0;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.columns, nodes + families));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.places, nodes));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.sources, nodes));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.families, families));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.parents, families * (MOST_BASE_PARENTS + 1)));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.scores, families));
    TBN_TRY_GOTO(make_view(&job));
    if (job.source_count) TBN_TRY_GOTO(tbn_scorer_create(self->tape.view, &options, &job.scorer));
    for (uint32_t i = 0; i < job.source_count; i++) {
        TBN_TRY_GOTO(screen_variable(&job, job.sources[i], leads + job.sources[i] * TBN_MAX_LEADS));
        tbn_progress(context, "screening lags", i + 1, job.source_count);
    }
done:
    tbn_scorer_destroy(job.scorer);
    free(job.columns);
    free(job.places);
    free(job.sources);
    free(job.families);
    free(job.parents);
    free(job.scores);
    return status;
}

/* The product of a row of the gram with what the weights leave of a channel of the target, if
 * those of `spared`, which may be NULL, are left out. */
static double leftover(const tbn_gram *gram, const double *weights, size_t row, uint32_t output,
                       const tbn_series *spared) {
    const double *products = gram->products + row * gram->size;
    const size_t first = spared ? spared->start : 0;
    const size_t end = spared ? first + spared->channels * spared->span : 0;
    double sum = products[output * gram->series[0].span];
    for (size_t i = 0; i < gram->size; i++)
        if (i < first || i >= end) sum -= products[i] * weights[output * gram->size + i];
    return sum;
}

/* As a lead's, with each lag's gain from a score test. `gains` has room for the lags. */
static double evidence_of(const tbn_gram *gram, const double *weights, const tbn_series *series,
                          double *gains) {
    const tbn_series *target = gram->series;
    double variance = 0;
    for (uint32_t o = 0; o < target->channels; o++)
        variance += leftover(gram, weights, o * target->span, o, NULL);
    variance /= gram->weight * target->channels;
    for (uint32_t lag = 0; lag < series->lag_count; lag++) {
        gains[lag] = 0;
        for (uint32_t c = 0; c < series->channels; c++) {
            const size_t row = series->start + c * series->span + lag;
            const double spread = variance * gram->products[row * (gram->size + 1)];
            for (uint32_t o = 0; spread > 0 && o < target->channels; o++)
                gains[lag] += pow(leftover(gram, weights, row, o, series), 2) / spread / 2 - 1;
        }
    }
    return log_mean_exp(gains, series->lag_count);
}

tbn_status tbn_sift_inputs(tbn_context *context, tbn_regression *regression, uint32_t first) {
    static const double LEAST_EVIDENCE = 1;
    if (first >= regression->series_count) return TBN_OK;
    tbn_gram gram = {.series = regression->series, .series_count = regression->series_count};
    tbn_memory quick = {.input_count = gram.series_count - 1, .lags = gram.series[first].lag_count};
    tbn_memory_options options;
    tbn_memory_options_init(&options);
    options.kernel = TBN_MEMORY_MEIXNER;
    double *weights = NULL, *gains = NULL, evidence[TBN_MAX_LEADS] = {0};
    tbn_status status;
    TBN_TRY_GOTO(
        tbn_gram_count(context, regression->device, regression->tape, regression->mask, &gram));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, quick.inputs, quick.input_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, weights, gram.series[0].channels * gram.size));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, gains, quick.lags));
    TBN_TRY_GOTO(tbn_tune(context, &gram, &options, false, &quick, weights));
    for (uint32_t i = first; i < gram.series_count; i++)
        evidence[i - first] = evidence_of(&gram, weights, &gram.series[i], gains);
done:
    tbn_gram_clear(&gram);
    regression->series_count = first;
    for (uint32_t i = first; i < gram.series_count; i++)
        if (evidence[i - first] > LEAST_EVIDENCE)
            regression->series[regression->series_count++] = gram.series[i];
    free(quick.inputs);
    free(weights);
    free(gains);
    return status;
}
