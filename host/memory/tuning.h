/* Chooses a linear memory's kernel and its parameters, by marginal likelihood. */
#ifndef TBN_MEMORY_TUNING_H
#define TBN_MEMORY_TUNING_H

#include <tallybn/memory.h>

#include "memory/gram.h"

/* Of `options` this reads the kernel, pole and order. `memory` has its inputs, and gets their
 * scales, its kernel and parameters, and with `mapped` its map. The zeroed `weights` are as for
 * tbn_marginal_weights. */
TBN_MUST_CHECK tbn_status tbn_tune(tbn_context *context, const tbn_gram *gram,
                                   const tbn_memory_options *options, bool mapped,
                                   tbn_memory *memory, double *weights);

#endif
