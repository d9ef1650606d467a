#include "model/thresholds.h"

#include "base/memory.h"
#include "model/columns.h"

/* A draw is uniform below this, and the state is the number of thresholds that it reaches. */
#define DRAW_END 0x1p31

/* Dividing by the total puts states of probability 0 at the end of a row out of reach. */
tbn_status tbn_thresholds_create(tbn_context *context, const tbn_conditional *table,
                                 uint32_t **thresholds) {
    const uint32_t count = table->state_count - 1;
    TBN_TRY(TBN_ALLOCATE(context, *thresholds, (table->row_count + 1) * count));
    for (size_t row = 0; row <= table->row_count; row++) {
        const double *probabilities = tbn_conditional_row(table, row);
        double total = 0;
        double sum = 0;
        for (uint32_t state = 0; state <= count; state++) total += probabilities[state];
        for (uint32_t state = 0; state < count; state++) {
            sum += probabilities[state];
            (*thresholds)[row * count + state] = (uint32_t)(sum / total * DRAW_END + 0.5);
        }
    }
    return TBN_OK;
}

/* The top bits of SplitMix64 (Steele, Lea and Flood, 2014) at each position. Philox for every cell
 * would take longer than all the rest. */
static inline void draw_values(uint64_t key, uint64_t first, size_t count, uint32_t *values) {
    const uint64_t step = 0x9e3779b97f4a7c15;
    uint64_t position = key + first * step;
    for (size_t i = 0; i < count; i++, position += step) {
        const uint64_t bits = (position ^ position >> 30) * 0xbf58476d1ce4e5b9;
        values[i] = (uint32_t)((bits ^ bits >> 27) * 0x94d049bb133111eb >> 33);
    }
}

/* Four at a time, so that no addition waits long for the one before. */
static inline __attribute__((always_inline)) void add_rows(const double *restrict table,
                                                           size_t states, const uint32_t *rows,
                                                           size_t count, double *restrict sums) {
    for (; count >= 4; count -= 4, rows += 4)
        for (size_t j = 0; j < states; j++)
            sums[j] += (table[rows[0] * states + j] + table[rows[1] * states + j]) +
                       (table[rows[2] * states + j] + table[rows[3] * states + j]);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < states; j++) sums[j] += table[rows[i] * states + j];
}

/* A bisection that has no branch to mispredict. It is inlined for small constant numbers of states,
 * which unrolls it and keeps the sums in registers. */
static inline __attribute__((always_inline)) void
draw_states(const double *restrict probabilities, const uint32_t *restrict all, uint32_t states,
            const uint32_t *values, size_t count, uint32_t *restrict rows, double *restrict sums) {
    if (sums) add_rows(probabilities, states, rows, count, sums);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *thresholds = all + (size_t)rows[i] * (states - 1);
        const uint32_t value = values[i];
        uint32_t state = 0;
        uint32_t left = states - 1;
        for (; left > 3; left -= left / 2)
            state += left / 2 * (value >= thresholds[state + left / 2 - 1]);
        thresholds += state;
        for (uint32_t j = 0; j < left; j++) state += value >= thresholds[j];
        rows[i] = state;
    }
}

TBN_VECTORISED static void draw(const tbn_conditional *table, const uint32_t *thresholds,
                                uint64_t key, uint64_t first, size_t count, uint32_t *rows,
                                double *sums) {
    const double *chances = table->probabilities;
    uint32_t values[TBN_MOST_DRAWS];
    draw_values(key, first, count, values);
    switch (table->state_count) {
    case 2: draw_states(chances, thresholds, 2, values, count, rows, sums); break;
    case 3: draw_states(chances, thresholds, 3, values, count, rows, sums); break;
    case 4: draw_states(chances, thresholds, 4, values, count, rows, sums); break;
    default: draw_states(chances, thresholds, table->state_count, values, count, rows, sums);
    }
}

void tbn_thresholds_draw(const tbn_conditional *table, const uint32_t *thresholds, uint64_t key,
                         uint64_t first, size_t count, uint32_t *rows, double *sums) {
    draw(table, thresholds, key, first, count, rows, sums);
}
