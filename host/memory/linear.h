/* Memories with the linear link. */
#ifndef TBN_MEMORY_LINEAR_H
#define TBN_MEMORY_LINEAR_H

#include <tallybn/memory.h>

#include "memory/gram.h"

/* Weights for each channel of the target: the default lags keep to the first, and the second is the
 * limit. A dense kernel's time grows with their cube. */
enum { TBN_USUAL_LAGS = 64, TBN_USUAL_WEIGHTS = 512, TBN_MAX_WEIGHTS = 4096 };

/* What to regress on what, over which rows. */
typedef struct tbn_regression {
    tbn_device *device;
    tbn_tape *tape;
    tbn_series *series; /* as in tbn_gram */
    uint32_t series_count;
    const uint8_t *mask; /* NULL, or a byte for each row of the tape's source */
    bool mapped;         /* draw the cognitive map too */
} tbn_regression;

/* Fills in a memory from tbn_memory_create. Of `options` this reads the kernel, pole and order. */
TBN_MUST_CHECK tbn_status tbn_linear_regress(tbn_context *context, const tbn_regression *regression,
                                             const tbn_memory_options *options, tbn_memory *memory);

/* The same for the columns that `options` names. */
TBN_MUST_CHECK tbn_status tbn_linear_fit(tbn_context *context, tbn_device *device,
                                         const tbn_table *table, const tbn_memory_options *options,
                                         tbn_memory *memory);

/* Sets each input's curve from its weights. */
TBN_MUST_CHECK tbn_status tbn_linear_trace_curves(tbn_context *context, tbn_memory *memory);

/* ---- Predictions (recall.c) ---- */

/* The base plus the weights at a row of the tape's source. `columns` has the tape's column for
 * each of the memory's variables. */
void tbn_linear_sum(const tbn_memory *memory, const tbn_tape *tape, const uint32_t *columns,
                    size_t row, double *sums);

/* Turns such sums into probabilities. */
void tbn_linear_normalise(const tbn_memory *memory, double *sums);

/* Sets the target's probabilities at each row of a table that has sequences. */
TBN_MUST_CHECK tbn_status tbn_linear_predict(tbn_context *context, const tbn_memory *memory,
                                             const tbn_table *table, double *probabilities);

#endif
