/* Fitting tables by the Renyi bound. Each step draws the gaps of a batch of rows, gives a row's
 * draws the weights w^(1 - alpha), and moves running counts and each row's q towards them. */
#ifndef TBN_INFER_BOUND_FIT_H
#define TBN_INFER_BOUND_FIT_H

#include <tallybn/hidden.h>

#include "model/model.h"

/* Improves a fitted model, whose node i is the table's column i. `options` have been checked, and
 * `samples` is not 0. Some row has weight. */
TBN_MUST_CHECK tbn_status tbn_fit_by_bound(tbn_context *context, tbn_device *device,
                                           const tbn_table *table,
                                           const tbn_hidden_options *options, tbn_model *model);

#endif
