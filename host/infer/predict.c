/* Posteriors for the rows of a table: each case is answered once, on any of a few threads. */
#include <tallybn/inference.h>

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "base/threads.h"
#include "infer/cases.h"
#include "infer/query.h"
#include "model/interventions.h"

enum { MOST_WORKERS = 8, FIRST_ROUND = 2, ROUND_GROWTH = 8, DEFAULT_MEMORY = 256 << 20 };

/* Rounds grow until they take this long; progress and cancelling come between them. */
#define ROUND_SECONDS 0.01

typedef struct worker {
    tbn_query *query;
    bool planned;
    tbn_status plan; /* how planning ended for the query's roles */
    double standard_error;
} worker;

typedef struct predictor {
    tbn_inference_options options;
    uint32_t target;
    tbn_cases cases;
    tbn_prediction *prediction;
    bool *sampled; /* for each case */
    worker workers[MOST_WORKERS];
    size_t end, chunk; /* of this round */
    atomic_size_t next;
} predictor;

void tbn_inference_options_init(tbn_inference_options *options) {
    *options = (tbn_inference_options){
        .size = sizeof *options, .memory = DEFAULT_MEMORY, .samples = 10000, .seed = 1};
}

void tbn_prediction_destroy(tbn_prediction *prediction) {
    if (!prediction) return;
    free(prediction->cases);
    free(prediction->posteriors);
    free(prediction->best);
    free(prediction);
}

/* A plan serves until a row has other gaps or experiments. */
static void observe_row(const predictor *job, worker *self, size_t row) {
    tbn_query *query = self->query;
    bool planned = self->planned;
    for (uint32_t i = 0; i < job->cases.relevant_count; i++) {
        const tbn_witness *witness = &job->cases.relevant[i];
        const uint8_t role = tbn_witness_role(witness, row);
        planned &= query->roles[witness->node] == role;
        query->roles[witness->node] = role;
        if (role & TBN_OBSERVED)
            query->states[witness->node] = witness->states[tbn_column_code(witness->column, row)];
    }
    if (planned) return;
    tbn_query_select_posterior(query, job->target);
    self->plan = tbn_query_plan(query, &job->target, 1, job->options.memory / sizeof(double));
    self->planned = true;
}

static void answer_case(const predictor *job, worker *self, size_t number) {
    const uint32_t count = job->prediction->state_count;
    double *posterior = job->prediction->posteriors + number * count;
    observe_row(job, self, job->cases.examples[number]);
    if (self->plan == TBN_OK) {
        int64_t exponent;
        memcpy(posterior, tbn_query_run(self->query, &exponent), count * sizeof *posterior);
        tbn_normalise(posterior, count);
    } else if (self->plan == TBN_ERROR_LIMIT) {
        const double error = tbn_query_sample(self->query, job->target, job->options.samples,
                                              job->options.seed, posterior);
        self->standard_error = fmax(self->standard_error, error);
        job->sampled[number] = true;
    }
    uint32_t best = 0;
    for (uint32_t state = 1; state < count; state++)
        if (posterior[state] > posterior[best]) best = state;
    job->prediction->best[number] = isnan(posterior[0]) ? -1 : (int32_t)best;
}

static void answer_chunks(void *data, size_t task) {
    predictor *job = data;
    worker *self = &job->workers[task];
    for (size_t start; (start = atomic_fetch_add(&job->next, job->chunk)) < job->end;)
        for (size_t number = start; number < TBN_MIN(start + job->chunk, job->end); number++) {
            answer_case(job, self, number);
            if (self->plan == TBN_ERROR_MEMORY) return;
        }
}

static tbn_status answer_cases(tbn_context *context, const tbn_model *model, predictor *job) {
    const size_t count = job->prediction->case_count;
    const size_t cores = TBN_MIN(tbn_thread_count(), MOST_WORKERS);
    size_t workers = 1; /* threads are started only for work that has proved to be long */
    for (size_t size = FIRST_ROUND; job->end < count;) {
        TBN_TRY(tbn_poll(context));
        if (workers > 1) tbn_progress(context, "predicting", job->end, count);
        for (size_t i = 0; i < workers; i++)
            if (!job->workers[i].query && !(job->workers[i].query = tbn_query_create(model)))
                return TBN_NO_MEMORY(context);
        atomic_store(&job->next, job->end);
        job->end = TBN_MIN(job->end + size * workers, count);
        job->chunk = size / 16 + 1;
        const double start = tbn_now();
        tbn_parallel_for(workers, answer_chunks, job);
        const double seconds = tbn_now() - start;
        for (size_t i = 0; i < workers; i++)
            if (job->workers[i].plan == TBN_ERROR_MEMORY) return TBN_NO_MEMORY(context);
        if (seconds < ROUND_SECONDS) size *= ROUND_GROWTH;
        if (seconds > ROUND_SECONDS / 32) workers = cores;
    }
    return TBN_OK;
}

/* Weights are added as integers, so the order of the rows cannot change a count. */
static tbn_status score_truth(tbn_context *context, const predictor *job, const tbn_table *table) {
    tbn_prediction *prediction = job->prediction;
    const tbn_witness truth = job->cases.witnesses[job->target];
    const uint32_t count = prediction->state_count;
    prediction->log_loss = prediction->accuracy = NAN;
    if (!truth.column) return TBN_OK;
    tbn_weight *weights;
    TBN_TRY(TBN_ALLOCATE(context, weights, prediction->case_count * count));
    const tbn_table_column column = *truth.column;
    for (size_t row = 0, rows = table->row_count; row < rows; row++)
        if (!tbn_column_has_gap(&column, row) && !tbn_was_set(job->cases.set, job->target, row))
            weights[(size_t)prediction->cases[row] * count +
                    truth.states[tbn_column_code(&column, row)]] +=
                table->weights ? table->weights[row] : TBN_WEIGHT_ONE;
    tbn_weight scored = 0;
    tbn_weight right = 0;
    double loss = 0;
    for (size_t number = 0; number < prediction->case_count; number++) {
        if (prediction->best[number] < 0) continue;
        right += weights[number * count + (size_t)prediction->best[number]];
        for (size_t cell = number * count; cell < (number + 1) * count; cell++) {
            scored += weights[cell];
            if (weights[cell])
                loss -= (double)weights[cell] * tbn_log(prediction->posteriors[cell]);
        }
    }
    free(weights);
    if (scored == 0) return TBN_OK;
    prediction->scored_weight = (double)scored / (double)TBN_WEIGHT_ONE;
    prediction->log_loss = loss / (double)scored;
    prediction->accuracy = (double)right / (double)scored;
    return TBN_OK;
}

static void report_doubts(tbn_context *context, const predictor *job) {
    tbn_prediction *prediction = job->prediction;
    bool any = false;
    for (size_t number = 0; number < prediction->case_count; number++)
        any |= job->sampled[number] || prediction->best[number] < 0;
    for (size_t row = 0; any && row < prediction->row_count; row++) {
        prediction->sampled_rows += job->sampled[prediction->cases[row]];
        prediction->impossible_rows += prediction->best[prediction->cases[row]] < 0;
    }
    for (size_t i = 0; i < MOST_WORKERS; i++)
        prediction->standard_error =
            fmax(prediction->standard_error, job->workers[i].standard_error);
    if (prediction->sampled_rows > 0)
        tbn_notice(context,
                   "exact inference would need over %.3g MiB for %zu of %zu rows, so each got %u "
                   "weighted samples; the standard error of a probability is at most %.2g",
                   (double)job->options.memory * 0x1p-20, prediction->sampled_rows,
                   prediction->row_count, job->options.samples, prediction->standard_error);
    if (prediction->impossible_rows > 0)
        tbn_notice(context, "no posterior for %zu of %zu rows: the evidence has probability 0%s",
                   prediction->impossible_rows, prediction->row_count,
                   prediction->sampled_rows > 0 ? ", or no sample agreed with it" : "");
}

static tbn_status check_request(tbn_context *context, const tbn_model *model, uint32_t target,
                                const tbn_inference_options *options) {
    TBN_TRY(tbn_model_require_static(context, model, "predict within a row, but it can forecast"));
    TBN_TRY(tbn_model_require_tables(context, model));
    if (target >= model->graph->node_count)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the model has no node %u", target);
    if (!options) return TBN_OK;
    TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                   "tbn_inference_options_init"));
    if (options->samples > 0) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the number of samples must be at least 1");
}

tbn_status tbn_model_predict(tbn_context *context, const tbn_model *model, const tbn_table *table,
                             uint32_t target, const tbn_inference_options *options,
                             tbn_prediction **prediction) {
    *prediction = NULL;
    TBN_TRY(check_request(context, model, target, options));
    predictor job = {.target = target};
    tbn_inference_options_init(&job.options);
    if (options) job.options = *options;
    TBN_TRY(TBN_ALLOCATE(context, job.prediction, 1));
    tbn_prediction *made = job.prediction;
    made->row_count = table->row_count;
    made->state_count = model->conditionals[target].state_count;
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status;
    TBN_TRY_GOTO(tbn_cases_find(context, model, table, target, &job.cases, made));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, made->posteriors, made->case_count * made->state_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, made->best, made->case_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.sampled, made->case_count));
    TBN_TRY_GOTO(answer_cases(context, model, &job));
    TBN_TRY_GOTO(score_truth(context, &job, table));
    report_doubts(context, &job);
    *prediction = made;
    made = NULL;
done:
    for (size_t i = 0; i < MOST_WORKERS; i++) tbn_query_destroy(job.workers[i].query);
    free(job.sampled);
    tbn_cases_clear(&job.cases);
    tbn_prediction_destroy(made);
    tbn_enter_phase(context, before);
    return status;
}

static bool has_zero(const tbn_query *query) {
    for (uint32_t i = 0; i < query->table_count; i++) {
        const tbn_conditional *table = &query->model->conditionals[query->tables[i]];
        for (size_t cell = 0; cell < (table->row_count + 1) * table->state_count; cell++)
            if (table->probabilities[cell] == 0) return true;
    }
    return false;
}

/* A posterior skips the tables that only scale it, and so would miss a factor of 0 among them. */
static tbn_status notice_contradiction(tbn_context *context, const tbn_model *model,
                                       const int32_t *evidence, uint32_t target,
                                       const tbn_inference_options *options) {
    tbn_query *query = tbn_query_create(model);
    if (!query) return TBN_NO_MEMORY(context);
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        if (node == target || evidence[node] < 0) continue;
        query->roles[node] = TBN_OBSERVED;
        query->states[node] = (uint32_t)evidence[node];
    }
    tbn_query_select_joint(query, NULL, 0);
    int64_t exponent;
    const uint64_t memory = options ? options->memory : DEFAULT_MEMORY;
    if (has_zero(query) && tbn_query_plan(query, NULL, 0, memory / sizeof(double)) == TBN_OK &&
        *tbn_query_run(query, &exponent) == 0)
        tbn_notice(context,
                   "the evidence has probability 0, but the cells that contradict the "
                   "model do not bear on \"%s\", so the answer ignores them",
                   model->graph->names[target]);
    tbn_query_destroy(query);
    return TBN_OK;
}

tbn_status tbn_model_query(tbn_context *context, const tbn_model *model, const int32_t *evidence,
                           uint32_t target, const tbn_inference_options *options,
                           tbn_prediction **prediction) {
    *prediction = NULL;
    TBN_TRY(check_request(context, model, target, options));
    tbn_column *columns;
    TBN_TRY(TBN_ALLOCATE(context, columns, model->graph->node_count));
    size_t count = 0;
    for (uint32_t node = 0; evidence && node < model->graph->node_count; node++) {
        const tbn_table_column *variable = &model->variables->columns[node];
        if (evidence[node] >= 0)
            columns[count++] = (tbn_column){variable->name, &evidence[node], variable->state_count,
                                            (const char *const *)variable->labels};
    }
    tbn_table *row = NULL;
    tbn_status status = count ? tbn_table_create(context, columns, count, 1, NULL, &row)
                              : tbn_table_allocate(context, 0, 1, &row);
    if (status == TBN_OK)
        status = tbn_model_predict(context, model, row, target, options, prediction);
    if (status == TBN_OK && count > 0 && (*prediction)->impossible_rows == 0)
        status = notice_contradiction(context, model, evidence, target, options);
    if (status != TBN_OK) {
        tbn_prediction_destroy(*prediction);
        *prediction = NULL;
    }
    tbn_table_destroy(row);
    free(columns);
    return status;
}
