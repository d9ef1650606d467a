/* What searches see of a scorer: exact integer scores, which add and compare with no rounding. */
#ifndef TBN_SCORE_SCORER_H
#define TBN_SCORE_SCORER_H

#include <tallybn/score.h>

#include "score/value.h"

tbn_context *tbn_scorer_context(const tbn_scorer *scorer);

/* The options that the scorer was made with, `penalty` being resolved. */
const tbn_score_options *tbn_scorer_options(const tbn_scorer *scorer);

/* As tbn_scorer_score. A batch that holds a good share of all families up to some size is scored
 * as fast as by tbn_scorer_score_all. */
TBN_MUST_CHECK tbn_status tbn_scorer_values(tbn_scorer *scorer, const tbn_family *families,
                                            size_t count, tbn_value *values);

/* As tbn_scorer_values, but past the cache. `occupied` may be NULL, or receives the number of
 * occupied cells in each family's table. */
TBN_MUST_CHECK tbn_status tbn_scorer_evaluate(tbn_scorer *scorer, const tbn_family *families,
                                              size_t count, tbn_value *values, uint32_t *occupied);

#endif
