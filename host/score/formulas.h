/* What each score is. Every one has the form
 *
 *     gain (T_f(parents + child) - T_g(parents)) - penalty
 *
 * where T_f sums f over a table's cells. A formula turns the form of a family, which is all that
 * can be known of it without counting, into a recipe: f, g and the penalty. */
#ifndef TBN_SCORE_FORMULAS_H
#define TBN_SCORE_FORMULAS_H

#include <tallybn/score.h>

#include "score/value.h"

typedef struct tbn_form {
    uint32_t states; /* the child's */
    uint32_t parent_count;
    const uint32_t *parent_states; /* most first */
    double configurations, cells;  /* each depends on its set of columns alone, to the bit */
} tbn_form;

/* One of the two sums. Each occupied cell adds `log_prior` to it, which the device leaves out. */
typedef struct tbn_ingredient {
    uint32_t function;
    int64_t log_prior; /* at the scale of a tbn_value */
} tbn_ingredient;

typedef struct tbn_recipe {
    tbn_ingredient whole, parents;
    tbn_value penalty; /* or, if it is hopeless, the family's value */
} tbn_recipe;

enum {
    TBN_SCORE_USES_SIZE = 1,     /* it needs the number of cells, which must be finite */
    TBN_SCORE_USES_CHILD = 2,    /* g depends on the child's states */
    TBN_SCORE_USES_OCCUPIED = 4, /* only parent configurations that occur count as such */
    TBN_SCORE_IS_STATISTIC = 8,  /* its gain is 2, and it is measured from having no parents */
    TBN_SCORE_TAKES_PRIOR = 16,  /* it reads the options' prior and ess, or else pseudo_count */

    /* The other options that it reads, which a model records. */
    TBN_SCORE_TAKES_ESS = 32,
    TBN_SCORE_TAKES_PENALTY = 64, /* it is the log-likelihood less at least this a parameter */
    TBN_SCORE_TAKES_GAMMA = 128,
    TBN_SCORE_TAKES_CONFIDENCE = 256,

    /* Bounds by which searches prune, as they do by the penalty. A score needs none. */
    TBN_SCORE_UNIT_PENALTY = 512, /* it is the log-likelihood less 1 a parameter */
    TBN_SCORE_CELLS_COST = 1024   /* it is at most -ln r an occupied cell, if no row is light */
};

typedef struct tbn_formula {
    const char *name;
    tbn_status (*write_recipe)(tbn_view *view, const tbn_score_options *options,
                               const tbn_form *form, tbn_recipe *recipe);
    unsigned traits;
} tbn_formula;

/* NULL if no score has that name. */
const tbn_formula *tbn_formula_find(const char *name);

/* Whether there is a score of that name, with any of those traits. */
bool tbn_score_has(const char *name, unsigned traits);

#endif
