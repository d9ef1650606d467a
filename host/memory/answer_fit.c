#include "memory/answer_fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"

enum { FIRST_STEPS = 12, ROUND_STEPS = 25, MOST_ROUNDS = 20 };

/* In nats: when a search stops, and what a round must gain for another to follow. */
#define TOLERANCE 1e-3
#define ROUND_GAIN 0.3

/* Descends and measures in turn, until the frame was measured at what is nearly the best point. */
static tbn_status converge(tbn_answer_search *s) {
    TBN_TRY(tbn_answer_search_descend(s, TBN_NOT_PINNED, 0, TOLERANCE, FIRST_STEPS));
    for (uint32_t round = 0; round < MOST_ROUNDS; round++) {
        tbn_progress(s->context, "fitting", round, 0);
        TBN_TRY(tbn_answer_search_measure(s));
        const double before = s->value;
        TBN_TRY(tbn_answer_search_descend(s, TBN_NOT_PINNED, 0, TOLERANCE, ROUND_STEPS));
        if (before - s->value < ROUND_GAIN) return TBN_OK;
    }
    tbn_notice(s->context,
               "the fit was still improving when it stopped, so its intervals are rough");
    return TBN_OK;
}

/* Fits a group to a log that has what the pooled fit says of each row's item. Sets `gain` to what
 * the learners' own rates add there. */
static tbn_status fit_group(const tbn_answer_search *pooled, const tbn_answer_log *log,
                            tbn_answer_search *group, double *gain) {
    TBN_TRY(tbn_answer_search_start(pooled->context, log, pooled->fixed[TBN_TERM_POLE],
                                    pooled->fixed[TBN_TERM_ORDER], group));
    memcpy(group->point, pooled->point, pooled->size * sizeof *group->point);
    memcpy(group->root, pooled->root, pooled->size * pooled->size * sizeof *group->root);
    group->value = pooled->value;
    if (log->eases) TBN_TRY(converge(group));
    *gain = group->value;
    group->fixed[TBN_TERM_GUESS_SPREAD] = group->fixed[TBN_TERM_FORGET_SPREAD] = NAN;
    /* A rate that lies at its bound would have no room to spread. */
    for (size_t i = TBN_TERM_GUESS; i <= TBN_TERM_FORGET; i++)
        group->point[i] = fmax(fmin(group->point[i], 2), -2);
    TBN_TRY(converge(group));
    *gain -= group->value;
    return TBN_OK;
}

static tbn_status describe(tbn_answer_search *s, tbn_answer_search *pooled, tbn_answers *answers,
                           tbn_memory_map *map) {
    TBN_TRY(tbn_answer_intervals(s, pooled, answers, map));
    tbn_answer_search_settle(s);
    answers->log_likelihood = tbn_answer_likelihood(s->pass, s->parameters, s->work);
    if (!isnan(s->fixed[TBN_TERM_GUESS_SPREAD])) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(s->context, answers->learners, s->log->learner_count));
    answers->learner_count = s->log->learner_count;
    tbn_answer_chances(s->pass, s->parameters, NULL, answers->learners);
    return TBN_OK;
}

tbn_status tbn_answer_fit(tbn_context *context, const tbn_answer_log *log,
                          const tbn_memory_options *options, tbn_answers *answers,
                          tbn_memory_map *map) {
    const bool may_group = options->learners != TBN_LEARNERS_POOLED && log->learner_count > 1;
    const double order = options->kernel == TBN_MEMORY_LAGUERRE ? 0 : options->order;
    tbn_answer_search pooled, group = {0};
    tbn_answer_log eased = *log;
    double gain = 0;
    tbn_status status;
    TBN_TRY_GOTO(tbn_answer_search_start(context, log, options->pole, order, &pooled));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, answers->ease, log->item_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, answers->ease_errors, log->item_count));
    if (may_group && log->item_count)
        TBN_TRY_GOTO(TBN_ALLOCATE(context, eased.eases, log->row_count));
    TBN_TRY_GOTO(converge(&pooled));
    tbn_answer_search_settle(&pooled);
    if (log->item_count)
        tbn_answer_eases(pooled.pass, pooled.parameters, answers->ease, answers->ease_errors,
                         eased.eases);
    if (eased.eases) TBN_TRY_GOTO(tbn_answer_find_blocks(context, pooled.pass, &eased));
    if (may_group) TBN_TRY_GOTO(fit_group(&pooled, &eased, &group, &gain));
    /* The two spreads pay ln(learners) / 2 each, as in BIC. */
    const bool grouped = may_group && (options->learners == TBN_LEARNERS_GROUP ||
                                       gain > tbn_log(log->learner_count));
    TBN_TRY_GOTO(describe(grouped ? &group : &pooled, &pooled, answers, map));
    for (size_t j = 0; grouped && j < log->item_count; j++)
        answers->ease[j] *=
            group.parameters[TBN_TERM_EASE_SPREAD] / pooled.parameters[TBN_TERM_EASE_SPREAD];
done:
    tbn_answer_search_clear(&pooled);
    tbn_answer_search_clear(&group);
    if (eased.answers != log->answers) free(eased.answers);
    free(eased.eases);
    free(eased.blocks);
    free(eased.block_starts);
    return status;
}
