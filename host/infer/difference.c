/* All that differs between two models: their arcs, and their distributions where they have any. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tallybn/compare.h>

#include "base/memory.h"
#include "model/model.h"

void tbn_difference_options_init(tbn_difference_options *options) {
    *options = (tbn_difference_options){
        .size = sizeof *options, .alpha = NAN, .beta = NAN, .memory = (uint64_t)1 << 30};
}

/* The arcs are worth having even where there is no divergence, so that is no failure. */
static tbn_status explain(tbn_context *context, tbn_status status, tbn_divergence *found) {
    if (status != TBN_ERROR_INPUT && status != TBN_ERROR_LIMIT) TBN_TRY(status);
    if (isfinite(found->value)) return TBN_OK;
    if (asprintf(&found->note, "%s%s", tbn_context_message(context),
                 status == TBN_ERROR_LIMIT ? "; see --memory" : "") >= 0)
        return TBN_OK;
    found->note = NULL;
    return TBN_NO_MEMORY(context);
}

static tbn_status diverge(tbn_context *context, const tbn_model *a, const tbn_model *b,
                          const tbn_difference_options *options, tbn_difference *made) {
    tbn_inference_options limits;
    tbn_inference_options_init(&limits);
    limits.memory = options->memory;
    tbn_status status = tbn_model_divergence(context, a, b, &limits, &made->kl.value);
    TBN_TRY(explain(context, status, &made->kl));
    if (isnan(options->alpha) && isnan(options->beta)) return TBN_OK;
    const double alpha = isnan(options->alpha) ? 1 : options->alpha;
    const double beta = isnan(options->beta) ? 1 - alpha : options->beta;
    status = tbn_model_alpha_beta_divergence(context, a, b, alpha, beta, &limits,
                                             &made->divergence.value);
    return explain(context, status, &made->divergence);
}

/* Two dynamic models also have initial networks, and diverge over a number of steps. */
static tbn_status compare_steps(tbn_context *context, const tbn_model *a, const tbn_model *b,
                                const tbn_difference_options *options, tbn_difference *made) {
    TBN_TRY(tbn_model_compare(context, a->dynamics->initial, b->dynamics->initial, &made->initial));
    made->slices =
        options->slices ? options->slices : TBN_MAX(a->dynamics->lags, b->dynamics->lags) + 1;
    tbn_model *first = NULL, *second = NULL;
    tbn_status status = tbn_model_unroll(context, a, made->slices, &first);
    if (status == TBN_OK) status = tbn_model_unroll(context, b, made->slices, &second);
    /* One that cannot be unrolled has a memory, as the divergence will say. */
    if (status == TBN_OK || status == TBN_ERROR_INPUT)
        status = diverge(context, first ? first : a, second ? second : b, options, made);
    tbn_model_destroy(first);
    tbn_model_destroy(second);
    return status;
}

static tbn_status compare_all(tbn_context *context, const tbn_model *a, const tbn_model *b,
                              const tbn_difference_options *options, tbn_difference *made) {
    made->kl.value = made->divergence.value = NAN;
    TBN_TRY(tbn_model_compare(context, a, b, &made->arcs));
    if (a->dynamics && b->dynamics) return compare_steps(context, a, b, options, made);
    if (options->slices)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--slices is for two dynamic models");
    const uint32_t shared = made->arcs->shared_nodes;
    const uint32_t unshared = a->graph->node_count + b->graph->node_count - 2 * shared;
    if (unshared > 0 && !a->dynamics && !b->dynamics)
        tbn_notice(context, "nodes in both networks: %u; in only one: %u", shared, unshared);
    return diverge(context, a, b, options, made);
}

tbn_status tbn_model_difference(tbn_context *context, const tbn_model *a, const tbn_model *b,
                                const tbn_difference_options *options,
                                tbn_difference **difference) {
    *difference = NULL;
    tbn_difference_options defaults;
    tbn_difference_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                   "tbn_difference_options_init"));
    tbn_difference *made;
    TBN_TRY(TBN_ALLOCATE(context, made, 1));
    const tbn_status status = compare_all(context, a, b, options, made);
    if (status == TBN_OK)
        *difference = made;
    else
        tbn_difference_destroy(made);
    return status;
}

void tbn_difference_destroy(tbn_difference *difference) {
    if (!difference) return;
    tbn_comparison_destroy(difference->arcs);
    tbn_comparison_destroy(difference->initial);
    free(difference->kl.note);
    free(difference->divergence.note);
    free(difference);
}
