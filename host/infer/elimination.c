/* Bucket elimination: a factor waits in the bucket of the first of its variables to go. */
#include "infer/elimination.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* After this many factors each cell of a product hands its exponent over, if any has strayed far
 * from 1. A class node with a thousand observed children would otherwise underflow. */
enum { FACTORS_BETWEEN_RESCALES = 6 };
enum { FEW_STATES = 12, AMPLE_BLOCK = 32, LONGEST_BLOCK = 2048 };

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

/* The bucket after the last step's has the factors of kept variables alone. A product grows as
 * factors bring variables, so those that bring none go first, and the steps' results last. */
static void put_in_bucket(tbn_elimination *elimination, uint32_t number) {
    tbn_factor *factor = &elimination->factors[number];
    uint32_t step = elimination->step_count;
    for (uint32_t i = 0; i < factor->size; i++)
        step = TBN_MIN(step, elimination->variables[factor->variables[i]].step);
    tbn_step *bucket = &elimination->steps[step];
    const bool first = factor->size <= 1 || bucket->first_factor == TBN_NO_FACTOR;
    factor->next = first ? bucket->first_factor : TBN_NO_FACTOR;
    *(first ? &bucket->first_factor : &elimination->factors[bucket->last_factor].next) = number;
    if (factor->next == TBN_NO_FACTOR) bucket->last_factor = number;
}

static size_t product_cells(const tbn_elimination *elimination, uint32_t step) {
    return elimination->factors[elimination->input_count + step].cell_count *
           elimination->variables[elimination->steps[step].variable].state_count;
}

/* The result has the bucket's variables in the order in which they come, the first fastest. */
static tbn_status plan_step(tbn_elimination *elimination, uint32_t number) {
    const tbn_step step = elimination->steps[number];
    uint32_t variables[TBN_MAX_FACTOR_SIZE + 1];
    uint32_t start = TBN_MAX_FACTOR_SIZE + 1;
    elimination->variables[step.variable].listed = number + 1;
    for (uint32_t f = step.first_factor; f != TBN_NO_FACTOR; f = elimination->factors[f].next)
        for (uint32_t i = elimination->factors[f].size; i-- > 0;) {
            tbn_variable *variable = &elimination->variables[elimination->factors[f].variables[i]];
            variables[start - 1] = elimination->factors[f].variables[i];
            start -= variable->listed != number + 1;
            variable->listed = number + 1;
            if (start == 1) return TBN_ERROR_LIMIT;
        }
    const uint32_t result = elimination->input_count + number;
    TBN_TRY(make_factor(elimination, result, variables + start, TBN_MAX_FACTOR_SIZE + 1 - start));
    put_in_bucket(elimination, result);
    return TBN_OK;
}

tbn_status tbn_elimination_plan(tbn_elimination *elimination, const uint32_t *kept,
                                uint32_t kept_count) {
    const uint32_t steps = elimination->step_count = elimination->variable_count - kept_count;
    if (!TBN_MAKE_ROOM(elimination->steps, elimination->step_capacity, (size_t)steps + 1))
        return TBN_ERROR_MEMORY;
    for (uint32_t i = 0; i < kept_count; i++) elimination->variables[kept[i]].kept = true;
    TBN_TRY(tbn_elimination_order(elimination));
    for (uint32_t i = 0; i < kept_count; i++) elimination->variables[kept[i]].step = steps;
    for (uint32_t step = 0; step <= steps; step++)
        elimination->steps[step].first_factor = TBN_NO_FACTOR;
    for (uint32_t input = 0; input < elimination->input_count; input++)
        put_in_bucket(elimination, input);
    for (uint32_t step = 0; step < steps; step++) TBN_TRY(plan_step(elimination, step));
    const uint32_t result = elimination->input_count + steps;
    TBN_TRY(make_factor(elimination, result, kept, kept_count));
    size_t largest = elimination->factors[result].cell_count, end = elimination->product_offset;
    for (uint32_t step = 0; step < steps; step++) {
        largest = TBN_MAX(largest, product_cells(elimination, step));
        elimination->steps[step].product = end;
        if (elimination->traced) end += product_cells(elimination, step);
    }
    const size_t cells = elimination->product_offset + largest;
    if (cells > elimination->max_cells) return TBN_ERROR_LIMIT;
    return TBN_MAKE_ROOM(elimination->values, elimination->value_capacity, TBN_MAX(cells, end)) &&
                   TBN_MAKE_ROOM(elimination->exponents, elimination->exponent_capacity, largest)
               ? TBN_OK
               : TBN_ERROR_MEMORY;
}

/* A bucket's product so far. It spans the first `size` of its variables, which go fastest first. */
typedef struct product {
    double *cells;
    int32_t *exponents; /* NULL until the cells have handed theirs over */
    size_t count;
    uint32_t size;
    uint32_t sizes[TBN_MAX_FACTOR_SIZE + 1];
} product;

/* Repeats the cells over further variables. */
static inline void widen(product *self, uint32_t size) {
    for (; self->size < size; self->size++) {
        const size_t count = self->count;
        self->count *= self->sizes[self->size];
        for (size_t i = count; i < self->count; i++) self->cells[i] = self->cells[i - count];
        for (size_t i = count; self->exponents && i < self->count; i++)
            self->exponents[i] = self->exponents[i - count];
    }
}

/* `strides` has the factor's for each of the product's variables. The fastest ones make a block,
 * whose places in the factor are listed once, since a variable alone makes too short a loop. */
static inline void multiply(const product *self, const double *restrict values,
                            const size_t *strides) {
    size_t offsets[LONGEST_BLOCK], block = 1;
    uint32_t outer = 0;
    offsets[0] = 0;
    for (; outer < self->size && block < AMPLE_BLOCK && block * self->sizes[outer] <= LONGEST_BLOCK;
         outer++)
        for (const size_t inner = block; block < inner * self->sizes[outer]; block++)
            offsets[block] = offsets[block - inner] + strides[outer];
    uint32_t places[TBN_MAX_FACTOR_SIZE + 1];
    for (uint32_t d = outer; d < self->size; d++) places[d] = 0;
    double *restrict cells = self->cells;
    for (size_t done = 0, at = 0; done < self->count; done += block) {
        for (size_t i = 0; i < block; i++) cells[done + i] *= values[at + offsets[i]];
        for (uint32_t d = outer; d < self->size; d++) {
            at += strides[d];
            if (++places[d] < self->sizes[d]) break;
            at -= strides[d] * self->sizes[d];
            places[d] = 0;
        }
    }
}

static inline void multiply_factor(const tbn_elimination *elimination, const tbn_factor *factor,
                                   product *self) {
    size_t strides[TBN_MAX_FACTOR_SIZE + 1], stride = 1;
    uint32_t size = self->size;
    memset(strides, 0, sizeof strides);
    for (uint32_t i = factor->size; i-- > 0;) {
        const tbn_variable *variable = &elimination->variables[factor->variables[i]];
        strides[variable->place] = stride;
        stride *= variable->state_count;
        size = TBN_MAX(size, variable->place + 1);
    }
    widen(self, size);
    multiply(self, elimination->values + factor->offset, strides);
}

static bool has_strayed(const product *self) {
    bool strayed = false;
    for (size_t i = 0; i < self->count; i++)
        strayed |= (self->cells[i] > 0x1p64) | ((self->cells[i] < 0x1p-64) & (self->cells[i] > 0));
    return strayed;
}

static void split_exponents(product *self, int32_t *room) {
    for (size_t i = 0; i < self->count; i++) {
        int exponent;
        self->cells[i] = frexp(self->cells[i], &exponent);
        room[i] = exponent + (self->exponents ? room[i] : 0);
    }
    self->exponents = room;
}

/* Brings the cells to the largest exponent, and returns that. */
static int32_t join_exponents(const product *self) {
    int32_t top = INT32_MIN;
    for (size_t i = 0; i < self->count; i++)
        if (self->cells[i] > 0) top = TBN_MAX(top, self->exponents[i]);
    if (top == INT32_MIN) return 0;
    for (size_t i = 0; i < self->count; i++)
        self->cells[i] = ldexp(self->cells[i], self->exponents[i] - top);
    return top;
}

static inline void add_dimension(tbn_variable *variable, uint32_t place, product *self) {
    variable->place = place;
    self->sizes[place] = variable->state_count;
}

/* Multiplies a bucket's factors into `cells`, which span its result's variables and then its own.
 * Returns the exponent that was taken out. */
static int32_t multiply_bucket(tbn_elimination *elimination, uint32_t number, double *cells) {
    const tbn_step *step = &elimination->steps[number];
    const tbn_factor *result = &elimination->factors[elimination->input_count + number];
    product self = {.cells = cells, .count = 1};
    uint32_t size = 0, pending = 0;
    if (number < elimination->step_count)
        add_dimension(&elimination->variables[step->variable], size++, &self);
    for (uint32_t i = result->size; i-- > 0;)
        add_dimension(&elimination->variables[result->variables[i]], size++, &self);
    cells[0] = 1;
    for (uint32_t f = step->first_factor; f != TBN_NO_FACTOR; f = elimination->factors[f].next) {
        if (pending++ == FACTORS_BETWEEN_RESCALES) {
            if (has_strayed(&self)) split_exponents(&self, elimination->exponents);
            pending = 1;
        }
        multiply_factor(elimination, &elimination->factors[f], &self);
    }
    widen(&self, size);
    return self.exponents ? join_exponents(&self) : 0;
}

/* The sums are scaled by a power of two, which is exact, if the largest has drifted far from 1. */
static int64_t run_step(tbn_elimination *elimination, uint32_t number) {
    const tbn_step *step = &elimination->steps[number];
    const tbn_factor *result = &elimination->factors[elimination->input_count + number];
    const uint32_t states = elimination->variables[step->variable].state_count;
    const int64_t exponent =
        multiply_bucket(elimination, number, elimination->values + step->product);
    const double *restrict cells = elimination->values + step->product;
    double *restrict sums = elimination->values + result->offset;
    double top = 0;
    for (size_t i = 0; i < result->cell_count; i++, cells += states) {
        double sum = cells[0];
        for (uint32_t state = 1; state < states; state++)
            sum = elimination->maximise ? TBN_MAX(sum, cells[state]) : sum + cells[state];
        sums[i] = sum;
        top = TBN_MAX(top, sum);
    }
    if (top > 0x1p-16 && top < 0x1p16) return exponent;
    int shift;
    (void)frexp(TBN_MAX(top, DBL_MIN), &shift);
    const double scale = ldexp(1, -shift);
    for (size_t i = 0; i < result->cell_count; i++) sums[i] *= scale;
    return exponent + shift;
}

const double *tbn_elimination_run(tbn_elimination *elimination, int64_t *exponent) {
    const uint32_t steps = elimination->step_count;
    double *result = tbn_elimination_values(elimination, elimination->input_count + steps);
    *exponent = 0;
    for (uint32_t step = 0; step < steps; step++) *exponent += run_step(elimination, step);
    *exponent += multiply_bucket(elimination, steps, result);
    return result;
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

/* A bucket's other variables go later than its own, so their states are chosen already. */
tbn_chance tbn_elimination_trace(const tbn_elimination *elimination, tbn_random *random,
                                 uint32_t *states) {
    tbn_chance share = {1, 0};
    for (uint32_t number = elimination->step_count; number-- > 0;) {
        const tbn_step *step = &elimination->steps[number];
        const tbn_factor *result = &elimination->factors[elimination->input_count + number];
        const uint32_t count = elimination->variables[step->variable].state_count;
        size_t line = 0;
        for (uint32_t i = 0; i < result->size; i++)
            line = line * elimination->variables[result->variables[i]].state_count +
                   states[result->variables[i]];
        const double *weights = elimination->values + step->product + line * count;
        double sum = 0;
        uint32_t chosen = 0;
        for (uint32_t i = 0; i < count; i++) sum += weights[i];
        for (uint32_t i = 1; elimination->maximise && i < count; i++)
            if (weights[i] > weights[chosen]) chosen = i;
        if (!elimination->maximise) chosen = tbn_draw_state(weights, count, sum, random);
        states[step->variable] = chosen;
        tbn_chance_multiply(&share, weights[chosen] / sum);
    }
    return share;
}
