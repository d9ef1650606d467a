/* The inside of a scorer: its recipes, and how they turn the device's sums into values. */
#ifndef TBN_SCORE_RECIPES_H
#define TBN_SCORE_RECIPES_H

#include "count/batch.h"
#include "score/cache.h"
#include "score/formulas.h"
#include "score/scorer.h"

typedef struct tbn_scored_column {
    tbn_digest as_parent, as_child; /* of its states; their sum over a family names its form */
    tbn_digest child_mark;          /* of the column itself, for the cache's keys */
    tbn_value baseline;             /* taken from each of its scores */
    uint32_t arity;                 /* numbers the distinct state counts */
} tbn_scored_column;

struct tbn_scorer {
    tbn_view *view;
    tbn_context *context;
    tbn_score_options options;
    const tbn_formula *formula;
    tbn_scored_column *columns;
    uint32_t arity_count;
    uint64_t sum_unit; /* the gain times one unit of the view's sums, as a tbn_value */

    tbn_map forms;
    tbn_recipe *recipes;
    size_t recipe_capacity;
    uint32_t *parent_states; /* room for a form's */

    tbn_cache cache;
    uint64_t family_count;
};

/* Where a batch's results go. Any may be NULL. */
typedef struct tbn_results {
    tbn_value *values;
    double *nats;
    uint32_t *occupied;
} tbn_results;

static inline void tbn_results_set(tbn_results results, size_t index, tbn_value value,
                                   uint32_t occupied) {
    if (results.values) results.values[index] = value;
    if (results.nats) results.nats[index] = tbn_value_to_nats(value);
    if (results.occupied) results.occupied[index] = occupied;
}

static inline bool tbn_scorer_has(const tbn_scorer *scorer, unsigned trait) {
    return scorer->formula->traits & trait;
}

/* Adds the recipe of a family whose form has the digest `form`. */
TBN_MUST_CHECK tbn_status tbn_recipe_add(tbn_scorer *scorer, const tbn_family *family,
                                         tbn_digest form, uint32_t *number);

/* The number of a family's recipe in `scorer->recipes`, which may move when one is added. Under
 * TBN_SCORE_USES_OCCUPIED it is right only if every parent configuration occurs. */
static inline tbn_status tbn_recipe_find(tbn_scorer *scorer, const tbn_family *family,
                                         uint32_t *number) {
    tbn_digest form = scorer->columns[family->child].as_child;
    for (size_t i = 0; i < family->parent_count; i++)
        form += scorer->columns[family->parents[i]].as_parent;
    *number = tbn_map_find(&scorer->forms, form);
    return *number == TBN_ABSENT ? tbn_recipe_add(scorer, family, form, number) : TBN_OK;
}

/* The recipe under TBN_SCORE_USES_OCCUPIED, when `occupied` parent configurations occur. */
TBN_MUST_CHECK tbn_status tbn_recipe_find_occupied(tbn_scorer *scorer, uint32_t child,
                                                   uint32_t occupied, uint32_t *number);

/* One of a score's two sums, times the gain. */
static inline tbn_value tbn_term_value(const tbn_scorer *scorer, const tbn_ingredient *ingredient,
                                       tbn_sum sum) {
    const tbn_value value = (int16_t)sum.high * ((tbn_value)1 << 64) + sum.low;
    return value * scorer->sum_unit + (tbn_value)ingredient->log_prior * (int64_t)sum.occupied;
}

/* `difference` is that of the two terms' values. */
static inline tbn_value tbn_family_value(const tbn_scorer *scorer, const tbn_recipe *recipe,
                                         uint32_t child, tbn_value difference) {
    if (__builtin_expect(tbn_value_is_hopeless(recipe->penalty), 0)) return recipe->penalty;
    return difference - recipe->penalty - scorer->columns[child].baseline;
}

#endif
