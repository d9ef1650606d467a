/* Variable elimination: the product of many factors, summed over all variables but a few.
 *
 * Declare the variables and the factors, plan once, and then fill in the values and run as often as
 * needed. Values may be any numbers that are not negative, so powers and ratios of tables serve as
 * well as probabilities. No context is used, so any thread may own an elimination. A zeroed one is
 * empty, and one that is started again keeps its memory. */
#ifndef TBN_INFER_ELIMINATION_H
#define TBN_INFER_ELIMINATION_H

#include "base/context.h"
#include "base/elementary.h"
#include "base/random.h"

enum { TBN_MAX_FACTOR_SIZE = 32 };

#define TBN_NO_FACTOR UINT32_MAX

typedef struct tbn_factor {
    uint32_t size;
    uint32_t variables[TBN_MAX_FACTOR_SIZE]; /* the last one's state changes fastest */
    size_t cell_count;
    size_t offset; /* of its values */
    uint32_t next; /* the next factor in its bucket */
} tbn_factor;

typedef struct tbn_variable {
    uint32_t state_count;
    bool kept;
    uint32_t step;   /* when it is summed out */
    double weight;   /* for the ordering: the cells of its bucket's product */
    uint32_t listed; /* 1 + the last step whose plan has it */
    uint32_t place;  /* in the product at hand */
    size_t stride;   /* for cumulants.c: in the factor that is being added, and 0 otherwise */
} tbn_variable;

/* A step multiplies the factors of a bucket, and sums its variable out. */
typedef struct tbn_step {
    uint32_t variable;
    uint32_t first_factor, last_factor;
    size_t product; /* where its product is among the values */
} tbn_step;

typedef struct tbn_elimination {
    uint32_t variable_count, input_count, step_count;
    size_t max_cells;
    bool maximise; /* a run takes the largest term of each sum; the caller may set it */
    bool traced;   /* a run keeps every product, for tbn_elimination_trace; set it before a plan */
    size_t product_offset; /* the values that follow the factors' hold the buckets' products */
    tbn_variable *variables;
    tbn_factor *factors; /* the inputs, then the result of each step, then the final result */
    tbn_step *steps;
    uint64_t *links; /* for the ordering: a row of bits for each variable */
    double *values;
    int32_t *exponents; /* one for each cell of a product */
    size_t variable_capacity, factor_capacity, step_capacity, link_capacity, value_capacity,
        exponent_capacity;
} tbn_elimination;

/* The calls that return a status set no message. It is TBN_ERROR_LIMIT if the factors would have
 * more than `max_cells` cells in all, or else TBN_ERROR_MEMORY. */
void tbn_elimination_start(tbn_elimination *elimination, size_t max_cells);

/* Variables and factors are each numbered from 0, in the order in which they are added. */
TBN_MUST_CHECK tbn_status tbn_elimination_add_variable(tbn_elimination *elimination,
                                                       uint32_t state_count);
TBN_MUST_CHECK tbn_status tbn_elimination_add_factor(tbn_elimination *elimination,
                                                     const uint32_t *variables, uint32_t size);

/* Finds an order in which to sum out every variable but the `kept` ones, and makes room. */
TBN_MUST_CHECK tbn_status tbn_elimination_plan(tbn_elimination *elimination, const uint32_t *kept,
                                               uint32_t kept_count);

/* Where a factor's values go, once there is a plan. A run leaves them as they are. */
static inline double *tbn_elimination_values(const tbn_elimination *elimination, uint32_t factor) {
    return elimination->values + elimination->factors[factor].offset;
}

/* The result is the returned values times 2^`exponent`, so that it cannot underflow as a whole. It
 * has a cell for each configuration of the kept variables, and is valid until the next call. */
const double *tbn_elimination_run(tbn_elimination *elimination, int64_t *exponent);

/* A product of probabilities, `factor` times e^`log`, that takes few logarithms. It starts as {1,
 * 0}. */
typedef struct tbn_chance {
    double factor, log;
} tbn_chance;

static inline void tbn_chance_multiply(tbn_chance *chance, double factor) {
    chance->factor *= factor;
    if (chance->factor < 0x1p-200) *chance = (tbn_chance){1, chance->log + tbn_log(chance->factor)};
}

static inline double tbn_chance_log(tbn_chance chance) {
    return chance.log + tbn_log(chance.factor);
}

/* After a `traced` run that kept no variable and gave more than 0, chooses a state for each. It is
 * a draw in proportion to the product, or with `maximise` its largest cell. Returns its share of
 * the sum, unless `maximise`. */
tbn_chance tbn_elimination_trace(const tbn_elimination *elimination, tbn_random *random,
                                 uint32_t *states);

/* Draws an index in proportion to weights that total `sum`, and never one of weight 0. */
uint32_t tbn_draw_state(const double *weights, uint32_t count, double sum, tbn_random *random);

void tbn_elimination_clear(tbn_elimination *elimination);

/* For tbn_elimination_plan: sets each variable's `step` and each step's `variable` (ordering.c). */
TBN_MUST_CHECK tbn_status tbn_elimination_order(tbn_elimination *elimination);

#endif
