/* The conformance cases: tables and views that reach the edges of the kernels, and the families to
 * score on them. Every method runs all of them in both shapes. */
#ifndef TESTS_SUPPORT_CASES_H
#define TESTS_SUPPORT_CASES_H

#include "support/synthetic.h"

typedef enum case_weights {
    WEIGHTS_NONE,
    WEIGHTS_WHOLE,  /* 0 to 5 */
    WEIGHTS_HUGE,   /* whole, with a total near 2^32 */
    WEIGHTS_HALVES, /* 0 to 1.5 */
    WEIGHTS_QUARTER,
    WEIGHTS_FEW_BITS,   /* two, which need a fractional cell all the same */
    WEIGHTS_FULL_CELL,  /* fractions whose total just fits 32 bits */
    WEIGHTS_FRACTIONAL, /* below 3, some of them tiny */
    WEIGHTS_HUGE_FRACTIONAL
} case_weights;

typedef struct conformance_case {
    const char *name;
    size_t rows;
    uint32_t columns;
    uint32_t state_counts[8]; /* the columns cycle through these */
    struct {
        uint32_t every_up_to; /* parents in the list of every family */
        uint32_t unrelated;   /* families drawn at random */
        uint32_t widest;      /* parents of the first of those; the others have up to as many */
        uint32_t steps;       /* search steps, from 0, 1, 2, ... parents */
    } lists;
    case_weights weights;
    bool unseen;  /* every other column declares states that never occur, its first among them */
    bool gaps;    /* some cells are missing */
    bool mask;    /* the view leaves rows out, some in long runs */
    bool lags;    /* the view shows the columns in reverse, and then some again with lags */
    bool derived; /* the view is derived from another, and brings the weights itself */
    uint64_t memory_limit;
    /* "quick": small enough for Oclgrind. "long-loops": some method gives a work-item more than the
     * 65,535 turns after which Mesa's llvmpipe ends its loops. */
    const char *tags;
} conformance_case;

extern const conformance_case CONFORMANCE_CASES[];
extern const size_t CONFORMANCE_CASE_COUNT;

/* A case whose size and features follow from `seed`. */
conformance_case random_case(uint64_t seed);

typedef struct family_range {
    size_t first, count;
} family_range;

/* A case made real. */
typedef struct trial {
    plain_table table;
    tbn_view_options options;
    tbn_family *families; /* in memory each is its parents and then its child */
    size_t family_count;
    family_range every; /* in the order of tbn_scorer_score_all */
    family_range steps;
    family_range unrelated;
} trial;

trial trial_create(const conformance_case *spec);
void trial_destroy(trial *subject);

#endif
