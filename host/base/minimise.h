/* Smooth minimisation without bounds, by liblbfgs. */
#ifndef TBN_BASE_MINIMISE_H
#define TBN_BASE_MINIMISE_H

#include "base/context.h"

/* Sets the value at `point`, and its gradient. A value that is not finite makes the search step
 * back, and then needs no gradient. Any status but TBN_OK ends the search and is returned. */
typedef tbn_status tbn_objective(void *data, const double *point, double *value, double *gradient);

typedef struct tbn_minimisation {
    tbn_objective *objective;
    void *data;
    size_t size;         /* coordinates. The first step has length 1, so scale them to suit. */
    double tolerance;    /* it ends once two steps in a row have each gained less than this */
    uint32_t most_steps; /* or after this many */
} tbn_minimisation;

/* Moves `point` to the lowest one that the search meets, and sets `value` to its value, which is
 * INFINITY if the start had no finite one. Polls for cancellation at every evaluation. */
TBN_MUST_CHECK tbn_status tbn_minimise(tbn_context *context, const tbn_minimisation *problem,
                                       double *point, double *value);

#endif
