/* Bucket elimination: a factor waits in the bucket of the first of its variables to go. */
#include "infer/elimination.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Each cell of a product hands its exponent over after this many factors. A class node with a
 * thousand observed children would otherwise underflow. */
enum { FACTORS_BETWEEN_RESCALES = 6 };
enum { FEW_STATES = 12 };

void tbn_elimination_start(tbn_elimination *elimination, size_t max_cells) {
    elimination->variable_count = 0;
    elimination->input_count = 0;
    elimination->product_offset = 0;
    elimination->max_cells = max_cells;
}

void tbn_elimination_clear(tbn_elimination *elimination) {
    free(elimination->variables);
    free(elimination->factors);
    free(elimination->steps);
    free(elimination->links);
    free(elimination->values);
    free(elimination->exponents);
    *elimination = (tbn_elimination){0};
}

tbn_status tbn_elimination_add_variable(tbn_elimination *elimination, uint32_t state_count) {
    if (!TBN_MAKE_ROOM(elimination->variables, elimination->variable_capacity,
                       (size_t)elimination->variable_count + 1))
        return TBN_ERROR_MEMORY;
    elimination->variables[elimination->variable_count++] =
        (tbn_variable){.state_count = state_count};
    return TBN_OK;
}

static tbn_status make_factor(tbn_elimination *elimination, uint32_t number,
                              const uint32_t *variables, uint32_t size) {
    if (size > TBN_MAX_FACTOR_SIZE) return TBN_ERROR_LIMIT;
    if (!TBN_MAKE_ROOM(elimination->factors, elimination->factor_capacity, (size_t)number + 1))
        return TBN_ERROR_MEMORY;
    tbn_factor *factor = &elimination->factors[number];
    double cells = 1;
    for (uint32_t i = 0; i < size; i++) {
        factor->variables[i] = variables[i];
        cells *= elimination->variables[variables[i]].state_count;
    }
    if (cells > (double)(elimination->max_cells - elimination->product_offset))
        return TBN_ERROR_LIMIT;
    factor->size = size;
    factor->cell_count = (size_t)cells;
    factor->offset = elimination->product_offset;
    elimination->product_offset += factor->cell_count;
    return TBN_OK;
}

tbn_status tbn_elimination_add_factor(tbn_elimination *elimination, const uint32_t *variables,
                                      uint32_t size) {
    return make_factor(elimination, elimination->input_count++, variables, size);
}

/* The bucket after the last step's has the factors of kept variables alone. */
static void put_in_bucket(tbn_elimination *elimination, uint32_t number) {
    tbn_factor *factor = &elimination->factors[number];
    uint32_t step = elimination->step_count;
    for (uint32_t i = 0; i < factor->size; i++) {
        const tbn_variable *variable = &elimination->variables[factor->variables[i]];
        if (!variable->kept) step = TBN_MIN(step, variable->step);
    }
    factor->next = elimination->steps[step].first_factor;
    elimination->steps[step].first_factor = number;
}

static tbn_status plan_step(tbn_elimination *elimination, uint32_t number, size_t *product_cells) {
    const tbn_step step = elimination->steps[number];
    uint32_t variables[TBN_MAX_FACTOR_SIZE];
    uint32_t size = 0;
    for (uint32_t f = step.first_factor; f != TBN_NO_FACTOR; f = elimination->factors[f].next)
        for (uint32_t i = 0; i < elimination->factors[f].size; i++) {
            const uint32_t variable = elimination->factors[f].variables[i];
            uint32_t place = 0;
            while (place < size && variables[place] != variable) place++;
            if (place < size || variable == step.variable) continue;
            if (size + 1 == TBN_MAX_FACTOR_SIZE) return TBN_ERROR_LIMIT;
            variables[size++] = variable;
        }
    const uint32_t result = elimination->input_count + number;
    TBN_TRY(make_factor(elimination, result, variables, size));
    put_in_bucket(elimination, result);
    const size_t cells =
        elimination->factors[result].cell_count * elimination->variables[step.variable].state_count;
    *product_cells = TBN_MAX(*product_cells, cells);
    return TBN_OK;
}

tbn_status tbn_elimination_plan(tbn_elimination *elimination, const uint32_t *kept,
                                uint32_t kept_count) {
    const uint32_t steps = elimination->step_count = elimination->variable_count - kept_count;
    if (!TBN_MAKE_ROOM(elimination->steps, elimination->step_capacity, (size_t)steps + 1))
        return TBN_ERROR_MEMORY;
    for (uint32_t i = 0; i < kept_count; i++) elimination->variables[kept[i]].kept = true;
    TBN_TRY(tbn_elimination_order(elimination));
    for (uint32_t step = 0; step <= steps; step++)
        elimination->steps[step].first_factor = TBN_NO_FACTOR;
    for (uint32_t input = 0; input < elimination->input_count; input++)
        put_in_bucket(elimination, input);
    size_t product_cells = 0;
    for (uint32_t step = 0; step < steps; step++)
        TBN_TRY(plan_step(elimination, step, &product_cells));
    const uint32_t result = elimination->input_count + steps;
    TBN_TRY(make_factor(elimination, result, kept, kept_count));
    product_cells = TBN_MAX(product_cells, elimination->factors[result].cell_count);
    const size_t cells = elimination->product_offset + product_cells;
    if (cells > elimination->max_cells) return TBN_ERROR_LIMIT;
    return TBN_MAKE_ROOM(elimination->values, elimination->value_capacity, cells) &&
                   TBN_MAKE_ROOM(elimination->exponents, elimination->exponent_capacity,
                                 product_cells)
               ? TBN_OK
               : TBN_ERROR_MEMORY;
}

/* A product's dimensions as a factor sees them, fastest first. */
typedef struct walk {
    uint32_t count;
    size_t sizes[TBN_MAX_FACTOR_SIZE + 1];
    size_t strides[TBN_MAX_FACTOR_SIZE + 1]; /* in the factor, and 0 where it lacks the variable */
} walk;

/* Neighbouring dimensions that the factor also has side by side, or lacks, become one. */
static void plan_walk(tbn_variable *variables, const tbn_factor *product, const tbn_factor *factor,
                      walk *made) {
    size_t stride = 1;
    for (uint32_t i = factor->size; i-- > 0;) {
        variables[factor->variables[i]].stride = stride;
        stride *= variables[factor->variables[i]].state_count;
    }
    uint32_t last = 0;
    made->sizes[0] = 1;
    made->strides[0] = product->size ? variables[product->variables[product->size - 1]].stride : 0;
    for (uint32_t i = product->size; i-- > 0;) {
        tbn_variable *variable = &variables[product->variables[i]];
        if (variable->stride != made->strides[last] * made->sizes[last]) {
            made->sizes[++last] = 1;
            made->strides[last] = variable->stride;
        }
        made->sizes[last] *= variable->state_count;
        variable->stride = 0;
    }
    made->count = last + 1;
}

static void multiply(tbn_elimination *elimination, const tbn_factor *product,
                     const tbn_factor *factor) {
    walk path;
    plan_walk(elimination->variables, product, factor, &path);
    size_t places[TBN_MAX_FACTOR_SIZE + 1];
    memset(places, 0, path.count * sizeof *places);
    double *restrict cells = elimination->values + product->offset;
    const double *restrict values = elimination->values + factor->offset;
    for (size_t done = 0, at = 0; done < product->cell_count; done += path.sizes[0]) {
        for (size_t i = 0; i < path.sizes[0]; i++)
            cells[done + i] *= values[at + i * path.strides[0]];
        for (uint32_t d = 1; d < path.count; d++) {
            at += path.strides[d];
            if (++places[d] < path.sizes[d]) break;
            at -= path.strides[d] * path.sizes[d];
            places[d] = 0;
        }
    }
}

static void split_exponents(double *cells, int32_t *exponents, size_t count, bool first) {
    for (size_t i = 0; i < count; i++) {
        int exponent;
        cells[i] = frexp(cells[i], &exponent);
        exponents[i] = exponent + (first ? 0 : exponents[i]);
    }
}

/* Brings the cells to the largest exponent, and returns that. */
static int32_t join_exponents(double *cells, const int32_t *exponents, size_t count) {
    int32_t top = INT32_MIN;
    for (size_t i = 0; i < count; i++)
        if (cells[i] > 0) top = TBN_MAX(top, exponents[i]);
    if (top == INT32_MIN) return 0;
    for (size_t i = 0; i < count; i++) cells[i] = ldexp(cells[i], exponents[i] - top);
    return top;
}

/* Multiplies a bucket's factors into `product`, and returns the exponent that was taken out. */
static int32_t multiply_bucket(tbn_elimination *elimination, uint32_t first,
                               const tbn_factor *product) {
    double *cells = elimination->values + product->offset;
    const size_t count = product->cell_count;
    for (size_t i = 0; i < count; i++) cells[i] = 1;
    bool split = false;
    uint32_t pending = 0;
    for (uint32_t f = first; f != TBN_NO_FACTOR; f = elimination->factors[f].next) {
        if (pending++ == FACTORS_BETWEEN_RESCALES) {
            split_exponents(cells, elimination->exponents, count, !split);
            split = true;
            pending = 1;
        }
        multiply(elimination, product, &elimination->factors[f]);
    }
    return split ? join_exponents(cells, elimination->exponents, count) : 0;
}

/* Scales by a power of two, which is exact, if the largest value has drifted far from 1. */
static int rescale(double *values, size_t count) {
    double top = 0;
    for (size_t i = 0; i < count; i++) top = TBN_MAX(top, values[i]);
    if (top > 0x1p-16 && top < 0x1p16) return 0;
    int exponent;
    (void)frexp(top, &exponent);
    for (size_t i = 0; i < count; i++) values[i] = ldexp(values[i], -exponent);
    return exponent;
}

/* The step's variable is the slowest of the product, so the sum runs over whole slabs. */
static int64_t run_step(tbn_elimination *elimination, uint32_t number) {
    const tbn_step step = elimination->steps[number];
    const tbn_factor *result = &elimination->factors[elimination->input_count + number];
    const size_t count = result->cell_count;
    tbn_factor product = {.size = result->size + 1,
                          .variables = {step.variable},
                          .cell_count = count * elimination->variables[step.variable].state_count,
                          .offset = elimination->product_offset};
    memcpy(product.variables + 1, result->variables, result->size * sizeof(uint32_t));
    const int64_t exponent = multiply_bucket(elimination, step.first_factor, &product);
    const double *restrict cells = elimination->values + product.offset;
    double *restrict sums = elimination->values + result->offset;
    memcpy(sums, cells, count * sizeof *sums);
    for (size_t slab = count; slab < product.cell_count; slab += count) {
        if (elimination->maximise)
            for (size_t i = 0; i < count; i++) sums[i] = TBN_MAX(sums[i], cells[slab + i]);
        else
            for (size_t i = 0; i < count; i++) sums[i] += cells[slab + i];
    }
    return exponent + rescale(sums, count);
}

const double *tbn_elimination_run(tbn_elimination *elimination, int64_t *exponent) {
    const uint32_t steps = elimination->step_count;
    const tbn_factor *result = &elimination->factors[elimination->input_count + steps];
    *exponent = 0;
    for (uint32_t step = 0; step < steps; step++) *exponent += run_step(elimination, step);
    *exponent += multiply_bucket(elimination, elimination->steps[steps].first_factor, result);
    return elimination->values + result->offset;
}

uint32_t tbn_draw_state(const double *weights, uint32_t count, double sum, tbn_random *random) {
    double rest = tbn_random_bits(random) * 0x1p-32 * sum;
    uint32_t drawn = 0;
    /* A short row is run through with no branch, since each would be mispredicted. */
    for (uint32_t state = 0; state < count && (count <= FEW_STATES || rest >= 0); state++) {
        drawn += (state - drawn) * ((rest >= 0) & (weights[state] > 0));
        rest -= weights[state];
    }
    return drawn;
}

/* Multiplies `weights` by a factor's line along `variable`, through the others' states. */
static void multiply_line(const tbn_elimination *elimination, const tbn_factor *factor,
                          uint32_t variable, const uint32_t *states, double *weights) {
    size_t at = factor->offset, stride = 1, step = 0;
    for (uint32_t i = factor->size; i-- > 0;) {
        const uint32_t other = factor->variables[i];
        if (other == variable)
            step = stride;
        else
            at += stride * states[other];
        stride *= elimination->variables[other].state_count;
    }
    for (uint32_t i = 0; i < elimination->variables[variable].state_count; i++)
        weights[i] *= elimination->values[at + i * step];
}

/* A bucket's other variables go later than its own, so their states are chosen already. */
void tbn_elimination_trace(tbn_elimination *elimination, tbn_random *random, uint32_t *states) {
    double *weights = elimination->values + elimination->product_offset;
    for (uint32_t number = elimination->step_count; number-- > 0;) {
        const tbn_step step = elimination->steps[number];
        const uint32_t count = elimination->variables[step.variable].state_count;
        for (uint32_t i = 0; i < count; i++) weights[i] = 1;
        uint32_t done = 0, best = 0;
        for (uint32_t f = step.first_factor; f != TBN_NO_FACTOR; f = elimination->factors[f].next) {
            multiply_line(elimination, &elimination->factors[f], step.variable, states, weights);
            if (++done % FACTORS_BETWEEN_RESCALES == 0) rescale(weights, count);
        }
        double sum = 0;
        for (uint32_t i = 0; i < count; i++) {
            sum += weights[i];
            if (weights[i] > weights[best]) best = i;
        }
        states[step.variable] =
            elimination->maximise ? best : tbn_draw_state(weights, count, sum, random);
    }
}
