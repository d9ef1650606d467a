#include "evidence/evidence.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "evidence/walker.h"
#include "infer/cases.h"
#include "model/interventions.h"

enum { USUAL_REPEATS = 4 };

void tbn_evidence_options_init(tbn_evidence_options *options) {
    *options = (tbn_evidence_options){
        .size = sizeof *options, .repeats = USUAL_REPEATS, .memory = 256 << 20, .seed = 1};
}

tbn_status tbn_evidence_options_check(tbn_context *context, const tbn_evidence_options *options) {
    enum { MOST_REFITS = 1000 };
    TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                   "tbn_evidence_options_init"));
    if (!(options->alpha >= 0 && options->alpha <= 1))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "alpha must be from 0 to 1, not %g",
                        options->alpha);
    if (options->repeats == 0)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the number of repeats must be at least 1");
    if ((double)(options->samples ? options->samples : TBN_FALLBACK_SAMPLES) * options->repeats >
        1e9)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "samples times repeats must be at most 10^9");
    if (options->refits <= MOST_REFITS) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the number of refits must be at most %d",
                    MOST_REFITS);
}

void tbn_evidence_destroy(tbn_evidence *evidence) {
    if (!evidence) return;
    free(evidence->row_log_evidence);
    free(evidence);
}

/* Rows are drawn for apart, so their variances add. */
void tbn_evidence_sum(const tbn_table *table, const tbn_row_evidence *rows,
                      tbn_evidence *evidence) {
    double variance = 0;
    tbn_total total = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        const double weight = tbn_table_row_weight(table, row), term = weight * rows[row].log;
        evidence->sampled_rows += rows[row].sampled;
        if (weight == 0) continue;
        evidence->weight += weight;
        evidence->impossible_rows += isinf(term) != 0;
        variance += weight * weight * rows[row].variance;
        if (isfinite(term)) tbn_total_add(&total, &term, 1);
    }
    evidence->row_count = table->row_count;
    evidence->exact = evidence->sampled_rows == 0;
    evidence->log_evidence = evidence->impossible_rows ? -INFINITY : tbn_total_value(&total);
    evidence->standard_error = evidence->impossible_rows ? 0 : sqrt(variance);
}

static void report_doubts(const tbn_weigher *job, const tbn_model *model,
                          const tbn_evidence *evidence) {
    const tbn_evidence_options *options = &job->options;
    if (options->samples == 0 && !evidence->exact && model->recalls)
        tbn_notice(job->context, "the unknown cells are too many to sum over exactly, so this is a "
                                 "lower bound; more samples tighten it");
    else if (options->samples == 0 && !evidence->exact)
        tbn_notice(job->context,
                   "exact inference would need over %.3g MiB for %zu of %zu rows, so they got a "
                   "lower bound from %d samples",
                   (double)options->memory * 0x1p-20, evidence->sampled_rows, evidence->row_count,
                   TBN_FALLBACK_SAMPLES);
    if (options->samples == 0 && evidence->exact &&
        (options->alpha != 0 || options->refits > 0 || options->repeats != USUAL_REPEATS))
        tbn_notice(job->context, "the evidence is exact; for the bound, give a number of samples");
    if (evidence->impossible_rows > 0)
        tbn_notice(job->context, "probability 0 for %zu of %zu rows%s", evidence->impossible_rows,
                   evidence->row_count,
                   evidence->exact ? "" : ", or too few samples agreed with them");
}

typedef struct step_weigher {
    const tbn_weigher *job;
    tbn_row_evidence *rows;
} step_weigher;

static tbn_status weigh_window(void *data, tbn_window *window, size_t row, tbn_row_evidence known) {
    const step_weigher *self = data;
    tbn_weigher own = *self->job;
    own.set = NULL; /* the walker has heeded those */
    own.options.seed += row * UINT64_C(0x9e3779b97f4a7c15);
    if (window->count == 0) {
        self->rows[row] = known;
        return TBN_OK;
    }
    TBN_TRY(tbn_weigh_gaps(&own, &window->model, &window->row, &self->rows[row]));
    self->rows[row].log += known.log;
    return TBN_OK;
}

static tbn_status weigh(tbn_weigher *job, const tbn_model *model, const tbn_table *table,
                        tbn_evidence *evidence) {
    tbn_context *context = job->context;
    tbn_table *aligned = NULL;
    tbn_row_evidence *rows = NULL;
    uint64_t **set = NULL;
    tbn_status status;
    const tbn_model *present = model->dynamics ? model->dynamics->initial : model;
    TBN_TRY_GOTO(tbn_table_align(context, present->variables, table, &aligned));
    TBN_TRY_GOTO(tbn_model_find_set(context, model, table, &set));
    job->set = set;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, rows, table->row_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, evidence->row_log_evidence, table->row_count));
    const tbn_step_visitor visitor = {weigh_window, &(step_weigher){job, rows}, 0, &job->options,
                                      NULL};
    TBN_TRY_GOTO(model->dynamics ? tbn_walk_steps(context, model, (tbn_partial){aligned, set},
                                                  tbn_table_sequences(table), visitor)
                                 : tbn_weigh_rows(job, model, aligned, rows));
    for (size_t row = 0; row < table->row_count; row++)
        evidence->row_log_evidence[row] = rows[row].log;
    tbn_evidence_sum(aligned, rows, evidence);
    report_doubts(job, model, evidence);
done:
    free(rows);
    free((void *)set);
    tbn_table_destroy(aligned);
    return status;
}

tbn_status tbn_model_evidence(tbn_context *context, tbn_device *device, const tbn_model *model,
                              const tbn_table *table, const tbn_evidence_options *options,
                              tbn_evidence **evidence) {
    *evidence = NULL;
    tbn_weigher job = {.context = context, .device = device};
    tbn_evidence_options_init(&job.options);
    if (options) TBN_TRY(tbn_evidence_options_check(context, options));
    if (options) job.options = *options;
    TBN_TRY(tbn_model_require_tables(context, model));
    TBN_TRY(TBN_ALLOCATE(context, *evidence, 1));
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    const tbn_status status = weigh(&job, model, table, *evidence);
    tbn_enter_phase(context, phase);
    if (status == TBN_OK) return TBN_OK;
    tbn_evidence_destroy(*evidence);
    *evidence = NULL;
    return status;
}
