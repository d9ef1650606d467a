/* With m_t = 1 on the steps that count, the product of lags i and j is P(i, j) = sum_t m_t x_(t-i)
 * y_(t-j), and so P(i + 1, j + 1) - P(i, j) = sum_t (m_(t+1) - m_t) x_(t-i) y_(t-j). That sum has
 * only the rows where a run of steps begins or ends. So when runs are long, all pairs are counted
 * on those few rows, and one pair of each diagonal on all the rows. The lags below some stride, and
 * its multiples, have such a pair for every diagonal: 15 columns do the work of 64. */
#include "memory/gram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { FEWEST_LAGS_FOR_A_STRIDE = 16, SHORTEST_MEAN_RUN = 4, SETS_A_BATCH = 1 << 16 };

typedef struct entry {
    const tbn_series *series;
    uint32_t lag; /* from the series' first */
} entry;

typedef struct counter {
    tbn_context *context;
    tbn_device *device;
    tbn_tape *tape;
    tbn_gram *gram;
    uint32_t stride;

    /* The view in hand. */
    uint8_t *mask;
    entry *entries;
    tbn_view_column *columns;
    uint32_t column_count;
    tbn_set *sets;
    uint32_t *members; /* two for each set */
    double *sums;      /* to which its products are added, times `sign` */
    double sign;
} counter;

double tbn_contrast(uint32_t state, uint32_t channel) {
    const double above = channel + 1;
    return (state <= channel ? 1 : state == channel + 1 ? -above : 0) / sqrt(above * (above + 1));
}

static uint32_t stride_for(uint32_t lags) {
    return lags < FEWEST_LAGS_FOR_A_STRIDE ? 1 : (uint32_t)sqrt(lags);
}

uint32_t tbn_gram_reach(uint32_t lags) {
    return lags + stride_for(lags) + 1;
}

static tbn_status make_codes(void *data, size_t index, const tbn_cells *cells) {
    tbn_series *series = &((counter *)data)->gram->series[index];
    const uint32_t states = series->channels + 1;
    double total = 1;
    for (uint32_t state = 0; state < states; state++) series->shares[state] = 1.0 / states;
    for (size_t i = 0; i < cells->count && cells->states[i] < states; i++) {
        series->shares[cells->states[i]] += cells->weights[i];
        total += cells->weights[i];
    }
    for (uint32_t state = 0; state < states; state++) series->shares[state] /= total;
    for (uint32_t c = 0; c < series->channels; c++) {
        double mean = 0;
        for (uint32_t state = 0; state < states; state++)
            mean += series->shares[state] * tbn_contrast(state, c);
        for (uint32_t state = 0; state < states; state++)
            series->codes[state * series->channels + c] = tbn_contrast(state, c) - mean;
    }
    return TBN_OK;
}

static const double *code_of(entry of, uint32_t state) {
    return of.series->codes + state * of.series->channels;
}

static size_t place_of(entry of, uint32_t channel) {
    return of.series->start + channel * of.series->span + of.lag;
}

/* A set of one column stands for its product with itself. */
static tbn_status add_products(void *data, size_t index, const tbn_cells *cells) {
    const counter *self = data;
    const uint32_t *set = self->sets[index].columns, last = cells->size - 1;
    const entry left = self->entries[set[0]], right = self->entries[set[last]];
    const uint32_t width = right.series->channels;
    for (size_t i = 0; i < cells->count;) {
        const uint32_t state = cells->states[i * cells->size];
        double line[TBN_MAX_TAPE_STATES];
        memset(line, 0, width * sizeof *line);
        for (; i < cells->count && cells->states[i * cells->size] == state; i++) {
            const double *code = code_of(right, cells->states[i * cells->size + last]);
            for (uint32_t d = 0; d < width; d++)
                line[d] += self->sign * cells->weights[i] * code[d];
        }
        for (uint32_t c = 0; c < left.series->channels; c++)
            for (uint32_t d = 0; d < width; d++) {
                const double product = code_of(left, state)[c] * line[d];
                self->sums[place_of(left, c) * self->gram->size + place_of(right, d)] += product;
                if (last)
                    self->sums[place_of(right, d) * self->gram->size + place_of(left, c)] +=
                        product;
            }
    }
    return TBN_OK;
}

/* Views the masked rows, at the lags that lie below `stride` or are multiples of it. */
static tbn_status make_view(counter *self, uint32_t stride) {
    self->column_count = 0;
    for (uint32_t i = 0; i < self->gram->series_count; i++) {
        const tbn_series *series = &self->gram->series[i];
        for (uint32_t lag = 0; lag < series->span; lag += lag < stride ? 1 : stride) {
            self->entries[self->column_count] = (entry){series, lag};
            self->columns[self->column_count++] =
                (tbn_view_column){series->column, series->first_lag + lag};
        }
    }
    return tbn_tape_view(self->device, self->tape, self->columns, self->column_count, self->mask);
}

static void set_pair(counter *self, size_t index, uint32_t left, uint32_t right) {
    self->members[2 * index] = left;
    self->members[2 * index + 1] = right;
    self->sets[index] = (tbn_set){self->members + 2 * index, left == right ? 1 : 2};
}

static tbn_status count_shares(counter *self) {
    size_t count = 0;
    for (uint32_t i = 0; i < self->column_count; i++)
        if (self->entries[i].lag == 0) set_pair(self, count++, i, i);
    self->gram->rows = tbn_view_row_count(self->tape->view);
    self->gram->weight = tbn_view_weight(self->tape->view);
    return tbn_view_count(self->tape->view, self->sets, count, make_codes, self);
}

static tbn_status count_pairs(counter *self, double *sums, double sign) {
    self->sums = sums;
    self->sign = sign;
    size_t count = 0;
    for (uint32_t left = 0; left < self->column_count; left++)
        for (uint32_t right = left; right < self->column_count; right++) {
            set_pair(self, count++, left, right);
            if (count < SETS_A_BATCH && left + 1 < self->column_count) continue;
            TBN_TRY(tbn_view_count(self->tape->view, self->sets, count, add_products, self));
            count = 0;
        }
    return TBN_OK;
}

/* Fills in the products of two channels, which start at `left` and `right`, wherever the right
 * one's lag is no shorter. */
static void walk_diagonals(const counter *self, const double *steps, size_t left,
                           uint32_t left_lags, size_t right, uint32_t right_lags) {
    const size_t size = self->gram->size;
    double *products = self->gram->products;
    for (size_t distance = 0; distance < right_lags; distance++) {
        const size_t corner = left * size + right + distance;
        const size_t counted = tbn_round_up(distance, self->stride) - distance;
        double product = products[corner + counted * (size + 1)];
        for (size_t i = 0; i < counted; i++) product -= steps[corner + i * (size + 1)];
        for (size_t i = 0; i < left_lags && i + distance < right_lags; i++) {
            products[corner + i * (size + 1)] = product;
            products[(right + distance + i) * size + left + i] = product;
            product += steps[corner + i * (size + 1)];
        }
    }
}

static void walk_all(const counter *self, const double *steps) {
    const tbn_series *first = self->gram->series, *end = first + self->gram->series_count;
    for (const tbn_series *left = first; left < end; left++)
        for (const tbn_series *right = first; right < end; right++)
            for (uint32_t c = 0; c < left->channels; c++)
                for (uint32_t d = 0; d < right->channels; d++)
                    walk_diagonals(self, steps, left->start + c * left->span, left->lag_count,
                                   right->start + d * right->span, right->lag_count);
}

/* `used` has a byte, 0, past the last row. */
static tbn_status count_edges(counter *self, const uint8_t *restrict used) {
    const size_t rows = self->tape->table->row_count;
    double *steps = NULL;
    uint8_t *edges = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(self->context, steps, self->gram->size * self->gram->size));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(self->context, edges, rows));
    self->mask = edges;
    for (int8_t sign = -1; sign <= 1; sign += 2) {
        for (size_t row = 0; row < rows; row++)
            edges[row] = (int8_t)(used[row + 1] - used[row]) == sign;
        TBN_TRY_GOTO(make_view(self, 1));
        TBN_TRY_GOTO(count_pairs(self, steps, sign));
    }
    walk_all(self, steps);
done:
    free(steps);
    free(edges);
    return status;
}

/* Marks the steps that count, and chooses the stride. */
static tbn_status mark_steps(counter *self, const uint8_t *mask, uint8_t *restrict used) {
    const tbn_tape *tape = self->tape;
    const tbn_table_column *target = tape->variables[self->gram->series[0].column];
    const uint8_t *codes = tbn_tape_codes(tape, self->gram->series[0].column);
    const size_t rows = tape->table->row_count;
    for (size_t row = 0; row < rows; row++) used[row] = codes[row] != (uint8_t)target->state_count;
    for (size_t row = 0; mask && row < tape->source->row_count; row++)
        if (!mask[row]) used[tape->places[row]] = 0;
    uint32_t steps = 0, runs = 0, lags = 0;
    for (size_t row = 0; row < rows; row++) {
        steps += used[row];
        runs += used[row] > used[row + 1];
    }
    if (steps < 2)
        return TBN_FAIL(self->context, TBN_ERROR_INPUT, "\"%s\" is known at fewer than two steps",
                        target->name);
    for (uint32_t i = 0; i < self->gram->series_count; i++)
        lags = TBN_MAX(lags, self->gram->series[i].lag_count);
    const bool long_runs = !tape->table->weights && runs <= steps / SHORTEST_MEAN_RUN;
    self->stride = long_runs ? stride_for(lags) : 1;
    return TBN_OK;
}

static tbn_status make_room(counter *self) {
    tbn_gram *gram = self->gram;
    size_t columns = 0;
    gram->size = 0;
    for (tbn_series *series = gram->series; series < gram->series + gram->series_count; series++) {
        const size_t states = self->tape->variables[series->column]->state_count;
        series->channels = (uint32_t)states - 1;
        series->start = gram->size;
        series->span = TBN_MAX(tbn_round_up(series->lag_count - 1, self->stride) + 1, self->stride);
        gram->size += series->channels * series->span;
        columns += series->span;
        TBN_TRY(TBN_ALLOCATE(self->context, series->shares, states));
        TBN_TRY(TBN_ALLOCATE(self->context, series->codes, (states + 1) * series->channels));
    }
    const size_t sets = TBN_MIN(columns * (columns + 1) / 2, SETS_A_BATCH);
    TBN_TRY(TBN_ALLOCATE(self->context, self->entries, columns));
    TBN_TRY(TBN_ALLOCATE(self->context, self->columns, columns));
    TBN_TRY(TBN_ALLOCATE(self->context, self->sets, sets));
    TBN_TRY(TBN_ALLOCATE(self->context, self->members, 2 * sets));
    return TBN_ALLOCATE(self->context, gram->products, gram->size * gram->size);
}

tbn_status tbn_gram_count(tbn_context *context, tbn_device *device, tbn_tape *tape,
                          const uint8_t *mask, tbn_gram *gram) {
    counter self = {.context = context, .device = device, .tape = tape, .gram = gram};
    uint8_t *used;
    TBN_TRY(TBN_ALLOCATE(context, used, tape->table->row_count + 1));
    self.mask = used;
    tbn_status status;
    TBN_TRY_GOTO(mark_steps(&self, mask, used));
    TBN_TRY_GOTO(make_room(&self));
    TBN_TRY_GOTO(make_view(&self, self.stride));
    TBN_TRY_GOTO(count_shares(&self));
    TBN_TRY_GOTO(count_pairs(&self, gram->products, 1));
    if (self.stride > 1) status = count_edges(&self, used);
done:
    free(used);
    free(self.entries);
    free(self.columns);
    free(self.sets);
    free(self.members);
    return status;
}

void tbn_gram_clear(tbn_gram *gram) {
    for (uint32_t i = 0; i < gram->series_count; i++) {
        free(gram->series[i].shares);
        free(gram->series[i].codes);
        gram->series[i].shares = gram->series[i].codes = NULL;
    }
    free(gram->products);
    gram->products = NULL;
}
