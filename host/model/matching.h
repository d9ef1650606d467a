/* Two fitted networks, with their nodes and states matched by name. */
#ifndef TBN_MODEL_MATCHING_H
#define TBN_MODEL_MATCHING_H

#include <tallybn/inference.h>

#include "model/model.h"

typedef struct tbn_matching {
    const tbn_model *a, *b;
    uint32_t *in_a, *in_b; /* each node of the other model */
    uint32_t **states;     /* for each node of A, B's number for each state, or TBN_NO_TEXT */
    size_t memory;         /* bytes for one query */
} tbn_matching;

/* Has the errors of tbn_model_divergence. `options` may be NULL. Clear it even on failure. */
TBN_MUST_CHECK tbn_status tbn_matching_make(tbn_context *context, const tbn_model *a,
                                            const tbn_model *b,
                                            const tbn_inference_options *options,
                                            tbn_matching *matching);
void tbn_matching_clear(tbn_matching *matching);

#endif
