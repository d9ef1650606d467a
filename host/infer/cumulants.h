/* Elimination that also gives two derivatives. Each cell of each factor has a weight and a value. A
 * configuration has the product of its cells' weights, and the sum of their values. */
#ifndef TBN_INFER_CUMULANTS_H
#define TBN_INFER_CUMULANTS_H

#include "infer/elimination.h"

/* Of some configurations: the logarithm of their total weight, which may be -INFINITY, and the mean
 * and variance of their values under those weights. Independent parts add all three. */
typedef struct tbn_cumulants {
    double log, mean, variance;
} tbn_cumulants;

/* Follows a plan that keeps no variable. `cells` has `value_capacity` entries, which stand in for
 * the plan's values, and those of the input factors are filled in. */
TBN_MUST_CHECK tbn_status tbn_cumulants_run(tbn_context *context, tbn_elimination *plan,
                                            tbn_cumulants *cells, tbn_cumulants *total);

#endif
