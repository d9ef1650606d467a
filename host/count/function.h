/* The functions of a cell's count that a view's jobs sum, and their memos on the device. */
#ifndef TBN_COUNT_FUNCTION_H
#define TBN_COUNT_FUNCTION_H

#include <tallybn/view.h>

#include "base/map.h"
#include "device/driver.h"
#include "kernels/plan.h"

/* A smooth function of whole counts, in nats, that rises from 0 at 0. Tables of it are made on the
 * host. */
typedef double (*tbn_curve)(uint64_t count, double parameter);

typedef struct tbn_function_entry {
    tbn_function function;
    int64_t *nodes; /* of its curve, or NULL */
    uint32_t node_count;
    double tables, cells;     /* that it has been summed over, which size its memo */
    uint64_t memo_generation; /* the memo is stale unless this is the pool's */
    uint64_t pass;            /* the last that used it, */
    uint32_t index;           /* and its index there */
} tbn_function_entry;

typedef struct tbn_functions {
    int scale; /* bits after the point in the view's sums */
    bool has_memos;
    tbn_map numbers;
    tbn_function_entry *entries;
    size_t count, capacity;
} tbn_functions;

/* The pool of all memos. When it is full, it starts again. */
typedef struct tbn_memo {
    tbn_buffer values;
    uint32_t used;
    uint64_t generation;
} tbn_memo;

/* Values that are on their way to the pool. */
typedef struct tbn_memo_update {
    uint64_t *values;
    size_t count, capacity;
} tbn_memo_update;

/* Chooses the scale, once the view's rows are weighed. */
void tbn_functions_init(tbn_functions *functions, const tbn_view *view);
void tbn_functions_destroy(tbn_functions *functions);

/* Gives a twin view the functions that it lacks, under the same numbers. It borrows their nodes. */
TBN_MUST_CHECK tbn_status tbn_functions_follow(tbn_context *context, tbn_functions *own,
                                               const tbn_functions *leader);

/* These give a function's number, which stays valid as long as the view. */

/* n ln n, plus curve(n, parameter) unless `curve` is NULL. */
TBN_MUST_CHECK tbn_status tbn_function_entropy(tbn_view *view, tbn_curve curve, double parameter,
                                               uint32_t *number);

/* lnG(prior + n) - lnG(prior + 1), for a prior from 0 to TBN_MAX_PRIOR. */
#define TBN_MAX_PRIOR 0x1p32
TBN_MUST_CHECK tbn_status tbn_function_rising(tbn_view *view, double prior, uint32_t *number);

/* The same function, for the host to evaluate with tbn_function_at. */
tbn_function tbn_rising_function(double prior);

/* `x` is from 0 to 2^63, and is rounded down. */
tbn_real tbn_real_from_double(double x);

/* Gives the functions of a pass the memos that their use so far is worth. `update` must stay until
 * the pass is done. */
TBN_MUST_CHECK tbn_status tbn_memo_prepare(tbn_view *view, const uint32_t *numbers, size_t count,
                                           tbn_memo_update *update);

void tbn_memo_forget(tbn_memo *pool);

#endif
