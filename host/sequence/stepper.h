/* The one place that says how a dynamic model takes a step: the distribution of a variable, given
 * the history of its sequence. A stepper never changes, and may be shared between threads. */
#ifndef TBN_SEQUENCE_STEPPER_H
#define TBN_SEQUENCE_STEPPER_H

#include "base/random.h"
#include "model/model.h"

/* The state of a cell that is missing. */
#define TBN_UNKNOWN UINT32_MAX

/* A table, and the model's nodes that are its parents. */
typedef struct tbn_rule {
    const tbn_conditional *table;
    const uint32_t *parents;
    uint32_t reach;    /* their longest lag */
    ptrdiff_t *places; /* where each lies in a history, from the start of the present step */
} tbn_rule;

typedef struct tbn_stepper {
    const tbn_model *model;
    uint32_t width; /* the variables */
    uint32_t reach; /* no distribution depends on a step that lies further back; at least 1 */
    uint32_t most_parents, most_states;
    uint32_t lags;   /* the same for the tables alone */
    bool *remembers; /* for each variable: after the first step it does not follow its rules */
    uint32_t *order; /* the variables of a later step that are not static, parents first */
    uint32_t order_count;

    /* Variable i has rules [first[i], first[i + 1]): the initial network's, the transition
     * network's, and then those for the early steps, by falling reach. */
    size_t *first;
    tbn_rule *rules;
} tbn_stepper;

/* `model` is dynamic and fitted. The caller destroys `stepper` even on failure. */
TBN_MUST_CHECK tbn_status tbn_stepper_create(tbn_context *context, const tbn_model *model,
                                             tbn_stepper **stepper);
void tbn_stepper_destroy(tbn_stepper *stepper);

/* The rule of a variable at a step that `before` others precede. */
static inline const tbn_rule *tbn_stepper_rule(const tbn_stepper *stepper, uint32_t variable,
                                               size_t before) {
    const tbn_rule *rule = stepper->rules + stepper->first[variable];
    if (before == 0) return rule;
    do rule++;
    while (rule->reach > before);
    return rule;
}

/* The variables that such a step gives, each after its parents. The others keep their states. */
static inline tbn_set tbn_stepper_order(const tbn_stepper *stepper, size_t before) {
    if (before > 0) return (tbn_set){stepper->order, stepper->order_count};
    return (tbn_set){stepper->model->dynamics->initial->graph->order, stepper->width};
}

/* The steps of one sequence lie one after another, each with a state for every variable. */
typedef struct tbn_history {
    const uint32_t *now; /* variable i was in state now[(i - lag * width) * spacing] */
    ptrdiff_t spacing;   /* 1, unless other sequences lie between */
    size_t before;       /* the steps before this one, of which at most `reach` are read */
    uint32_t *states;    /* scratch, with room for `most_parents` */
    double *values;      /* and for `most_states` */
} tbn_history;

/* Makes the scratch of a zeroed history, which the caller clears even on failure. */
TBN_MUST_CHECK tbn_status tbn_history_start(tbn_context *context, const tbn_stepper *stepper,
                                            tbn_history *history);
void tbn_history_clear(tbn_history *history);

/* The probability of each state of `variable` now. Of the present step only its parents are read.
 * The result is valid until the scratch is used again. */
const double *tbn_stepper_distribution(const tbn_stepper *stepper, uint32_t variable,
                                       const tbn_history *history);

/* The same for a variable that remembers, into `history->values` (memory_nodes.c). */
void tbn_recall_distribution(const tbn_stepper *stepper, uint32_t variable,
                             const tbn_history *history);

/* What the known cells add up to in that, before tbn_linear_normalise. */
void tbn_recall_sum(const tbn_stepper *stepper, uint32_t variable, const tbn_history *history,
                    double *restrict sums);

/* Draws the step at `now`, which takes the place of `history.now`. */
void tbn_stepper_draw(const tbn_stepper *stepper, uint32_t *now, tbn_history history,
                      tbn_random *random);

#endif
