/* Tables with no gaps, for the engine to count. Each row of a table with gaps becomes one or more,
 * among which its weight is shared. */
#ifndef TBN_INFER_COMPLETION_H
#define TBN_INFER_COMPLETION_H

#include "infer/posteriors.h"

typedef struct tbn_completion {
    tbn_table *table;
    uint32_t *origins; /* for each row, the one that it completes; they start 0, 1, 2, ... */
    /* Minus the weighted sum of ln P(completion | row). With the log-likelihood of the completed
     * rows it makes that of the observed cells. A piece's missing nodes have equal parts of it.
     * A gap that was set also adds the logarithm of its even chance, which no family counts. */
    double *entropies;
    size_t capacity;
} tbn_completion;

/* In all of these, `completion` is zeroed or has been used for the same columns. Clear it even if
 * they fail. A row's weight is cut at multiples of `grain`, a power of two, with no bias. */

/* Gives every listed completion its share. The counts are then the expected ones for each family of
 * the pieces' graph, but mean nothing for other sets of columns. Each list adds at most one row
 * less than its length, however many rows have its piece. */
TBN_MUST_CHECK tbn_status tbn_complete_by_shares(tbn_context *context, const tbn_pieces *pieces,
                                                 const tbn_posteriors *posteriors, tbn_weight grain,
                                                 tbn_completion *completion);

/* Completes a row `draws` times for each unit of its weight, and at least once. The pieces are
 * drawn apart, so the counts hold for any columns. With `draws` 0, each row stays one row. */
TBN_MUST_CHECK tbn_status tbn_complete_by_draws(tbn_context *context, const tbn_pieces *pieces,
                                                const tbn_posteriors *posteriors, double draws,
                                                uint64_t seed, tbn_weight grain,
                                                tbn_completion *completion);
void tbn_completion_clear(tbn_completion *completion);

/* Under a dynamic model, at a breadth of 1 (completion_steps.c). `completed` has a state only where
 * `rows` has a gap, and a static variable's in its subject's first row alone. It has a gap where
 * the model rules out the cells around. The caller destroys it even on failure. */
TBN_MUST_CHECK tbn_status tbn_complete_steps(tbn_context *context, const tbn_model *model,
                                             tbn_partial rows, tbn_posterior_options options,
                                             tbn_table **completed);

#endif
