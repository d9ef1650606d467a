/* Importance sampling on a device: draws the gaps of rows, and gives the Renyi bound of each row,
 * a better q for it, or the weighted counts of the draws. */
#ifndef TBN_INFER_DRAWER_H
#define TBN_INFER_DRAWER_H

#include "infer/draw_plan.h"

typedef struct tbn_drawer tbn_drawer;

/* Column i of `table` is node i of `graph`. Both must outlive the drawer, which the caller destroys
 * even on failure. Every probability starts as 1, so a table that is never set says nothing. */
TBN_MUST_CHECK tbn_status tbn_drawer_create(tbn_context *context, tbn_device *device,
                                            const tbn_graph *graph, const tbn_table *table,
                                            tbn_drawer **drawer);
void tbn_drawer_destroy(tbn_drawer *drawer);

const tbn_draw_plan *tbn_drawer_plan(const tbn_drawer *drawer);

/* Sets one row of a node's table, or all of them. */
void tbn_drawer_set_row(tbn_drawer *drawer, uint32_t node, uint32_t row,
                        const double *probabilities);
TBN_MUST_CHECK tbn_status tbn_drawer_set_table(tbn_drawer *drawer, uint32_t node,
                                               const tbn_conditional *table);

/* Makes every probability of a node 1 again, for rows in which its state is known. */
void tbn_drawer_silence(tbn_drawer *drawer, uint32_t node);

/* Makes a node's states equally likely, whatever its parents are. */
TBN_MUST_CHECK tbn_status tbn_drawer_level(tbn_drawer *drawer, uint32_t node);

typedef struct tbn_draws {
    const uint32_t *rows;
    size_t row_count;
    uint32_t samples, repeats; /* their product is below 2^32 */
    double alpha;
    uint64_t seed;
    uint32_t round; /* draws with the same seed, row and round are the same */
    bool own_q;     /* draw from each row's factorised q, and not by likelihood weighting */

    /* Move each row's q half way to its weighted draws; it starts uniform. This needs `samples` and
     * `repeats` of at most TBN_DRAW_MOST. */
    bool refit;
    double *counts; /* with `refit`: NULL, or the plan's cells, to which the draws are added */

    /* NULL, or for each of `rows` the mean bound of the first `kept` repeats, and the variance of
     * that mean, which is judged from all of them. */
    double *bounds, *variances;
    uint32_t kept;
} tbn_draws;

TBN_MUST_CHECK tbn_status tbn_drawer_run(tbn_drawer *drawer, const tbn_draws *draws);

/* For tbn_drawer_create: tests the device's program, and caches it if it passes. */
TBN_MUST_CHECK tbn_status tbn_drawer_trial(tbn_context *context, tbn_device *device);

#endif
