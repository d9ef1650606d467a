/* Draws from a node's table for many rows at once. */
#ifndef TBN_MODEL_THRESHOLDS_H
#define TBN_MODEL_THRESHOLDS_H

#include "model/model.h"

enum { TBN_MOST_DRAWS = 2048 }; /* in one call */

/* Makes `state_count` - 1 for each row of the table. The caller frees them. */
TBN_MUST_CHECK tbn_status tbn_thresholds_create(tbn_context *context, const tbn_conditional *table,
                                                uint32_t **thresholds);

/* Replaces each of the table's `rows` by a state drawn from it. The random `key` and the position,
 * which counts from `first`, fix each draw. Unless `sums` is NULL, the rows are added to it. */
void tbn_thresholds_draw(const tbn_conditional *table, const uint32_t *thresholds, uint64_t key,
                         uint64_t first, size_t count, uint32_t *rows, double *sums);

#endif
