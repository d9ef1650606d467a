#include "model/answer_fit.h"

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
        /* The first frame only learns how the items follow. */
        if (before - s->value < ROUND_GAIN && (round > 0 || !s->log->item_count)) return TBN_OK;
    }
    tbn_notice(s->context,
               "the fit was still improving when it stopped, so its intervals are rough");
    return TBN_OK;
}

/* Starts `group` where the pooled search stands. */
static tbn_status start_group(const tbn_answer_search *pooled, tbn_answer_search *group) {
    const size_t dense = pooled->dense, items = pooled->log->item_count;
    TBN_TRY(tbn_answer_search_start(pooled->context, pooled->log, pooled->fixed[TBN_TERM_POLE],
                                    pooled->fixed[TBN_TERM_ORDER], group));
    group->fixed[TBN_TERM_GUESS_SPREAD] = group->fixed[TBN_TERM_FORGET_SPREAD] = NAN;
    memcpy(group->point, pooled->point, pooled->size * sizeof *group->point);
    /* A rate that lies at its bound would have no room to spread. */
    for (size_t i = TBN_TERM_GUESS; i <= TBN_TERM_FORGET; i++)
        group->point[i] = fmax(fmin(group->point[i], 2), -2);
    memcpy(group->root, pooled->root, dense * dense * sizeof *group->root);
    memcpy(group->curvatures, pooled->curvatures, items * sizeof *group->curvatures);
    memcpy(group->followings, pooled->followings, dense * items * sizeof *group->followings);
    return TBN_OK;
}

static tbn_status describe(tbn_answer_search *s, tbn_answers *answers, tbn_memory_map *map) {
    const tbn_answer_log *log = s->log;
    TBN_TRY(tbn_answer_intervals(s, answers, map));
    tbn_answer_search_settle(s);
    answers->log_likelihood = tbn_answer_likelihood(s->pass, s->parameters, s->work);
    TBN_TRY(TBN_ALLOCATE(s->context, answers->ease, log->item_count));
    memcpy(answers->ease, s->parameters + s->dense, log->item_count * sizeof *answers->ease);
    if (!isnan(s->fixed[TBN_TERM_GUESS_SPREAD])) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(s->context, answers->learners, log->learner_count));
    answers->learner_count = log->learner_count;
    tbn_answer_chances(s->pass, s->parameters, NULL, answers->learners);
    return TBN_OK;
}

tbn_status tbn_answer_fit(tbn_context *context, const tbn_answer_log *log,
                          const tbn_memory_options *options, tbn_answers *answers,
                          tbn_memory_map *map) {
    tbn_answer_search pooled, group = {0}, *chosen = &pooled;
    tbn_status status;
    const double order = options->kernel == TBN_MEMORY_LAGUERRE ? 0 : options->order;
    TBN_TRY_GOTO(tbn_answer_search_start(context, log, options->pole, order, &pooled));
    TBN_TRY_GOTO(converge(&pooled));
    if (options->learners != TBN_LEARNERS_POOLED && log->learner_count > 1) {
        TBN_TRY_GOTO(start_group(&pooled, &group));
        TBN_TRY_GOTO(converge(&group));
        /* The two spreads pay ln(learners) / 2 each, as in BIC. */
        if (options->learners == TBN_LEARNERS_GROUP ||
            group.value + tbn_log(log->learner_count) < pooled.value)
            chosen = &group;
    }
    status = describe(chosen, answers, map);
done:
    tbn_answer_search_clear(&pooled);
    tbn_answer_search_clear(&group);
    return status;
}
