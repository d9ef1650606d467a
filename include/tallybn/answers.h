/* What a memory holds under the guess-and-forget link, where
 *     P(right) = guess + (1 - guess - forget) logistic(intercept + ease + weighted practice).
 * tbn_memory_fit makes one. docs/memory.md has the method. */
#ifndef TALLYBN_ANSWERS_H
#define TALLYBN_ANSWERS_H

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tbn_learners {
    TBN_LEARNERS_AUTO = 0, /* whichever of the two the penalised likelihood prefers */
    TBN_LEARNERS_POOLED,   /* all guess and forget alike */
    TBN_LEARNERS_GROUP     /* each has their own guess and forget, within a fitted range */
} tbn_learners;

/* The names, in the order above and ending with NULL. */
TBN_API const char *const *tbn_learners_names(void);

typedef struct tbn_estimate {
    double value;
    double low, high; /* a 95% interval */
    bool identified;  /* false if the data leave most of its plausible values open */
} tbn_estimate;

/* The kinds of parameter. Those from TBN_TERM_STATE on are weights. For them, practice counts 1
 * for each step, and success 1/2 for a right answer and -1/2 for a wrong one. All but the last two
 * pass through the filter, whose peak is 1. */
typedef enum tbn_answer_term {
    TBN_TERM_GUESS = 0,
    TBN_TERM_FORGET,
    TBN_TERM_GUESS_SPREAD, /* learners lie evenly within this distance of guess; 0 if pooled */
    TBN_TERM_FORGET_SPREAD,
    TBN_TERM_EASE_SPREAD, /* the standard deviation of the items' ease; 0 with no items */
    TBN_TERM_POLE,
    TBN_TERM_ORDER,
    TBN_TERM_INTERCEPT,
    TBN_TERM_STATE, /* an input has a given state, and not its commonest */
    TBN_TERM_SAME_PRACTICE,
    TBN_TERM_SAME_SUCCESS,
    TBN_TERM_COMPETING_PRACTICE, /* of another item in the same group */
    TBN_TERM_COMPETING_SUCCESS,
    TBN_TERM_UNRELATED_SUCCESS, /* unrelated practice is what the others are measured against */
    TBN_TERM_REST,              /* a step with no item, or one before the learner's first */
    TBN_TERM_LASTING_PRACTICE,  /* ln(1 + all earlier tries of the same item) */
    TBN_TERM_LASTING_SUCCESS    /* (right - wrong) / (2 + right + wrong), over those tries */
} tbn_answer_term;

/* The names, in the order above and ending with NULL. */
TBN_API const char *const *tbn_answer_term_names(void);

typedef struct tbn_answer_parameter {
    char *name; /* "column=label" for a state, else the term's */
    tbn_answer_term term;
    uint32_t variable, state; /* for a state: its place in the memory's `variables` */
    bool fitted; /* false for one that was given, and for a spread that the model lacks */
    tbn_estimate estimate;
} tbn_answer_parameter;

typedef struct tbn_learner {
    char *name;
    size_t answers;
    /* Posterior means and intervals. Identified if the learner's answers halve the group's range.
     */
    tbn_estimate guess, forget;
} tbn_learner;

typedef struct tbn_answers {
    uint32_t right;       /* the target's state that is a right answer */
    uint32_t item, group; /* columns of the memory's `variables`, or 0 for none */

    /* In the order of their terms. Those before TBN_TERM_STATE are always there, so such a term is
     * its parameter's index. */
    tbn_answer_parameter *parameters;
    uint32_t parameter_count;
    /* For each state of the item's column, the posterior mean and standard deviation of its ease.
     * An unseen item has 0, and the ease spread. */
    double *ease, *ease_errors;

    tbn_learner *learners; /* those of a group; none if they are pooled */
    uint32_t learner_count;
    double log_likelihood; /* in a group, given what the other rows say of each row's item */
} tbn_answers;

#ifdef __cplusplus
}
#endif
#endif
