/* The engine counts the table of (given, x, y), gaps and all. Over its cells with no gap,
 *
 *     gain = sum of n(v, x, y) ln(n(v, x, y) n(v) / (n(v, x) n(v, y)))
 *
 * The margins and the sum are integers, so no order of states or columns changes a bit. */
#include "score/pairwise.h"

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "count/view.h"

typedef struct measurer {
    const tbn_pair *pairs;
    const tbn_set *sets;
    tbn_pair_sums *sums;
    uint32_t *shown;           /* for each column, the states that are not its gaps */
    tbn_weight *of_xs, *of_ys; /* margins; zero between uses */
} measurer;

bool tbn_view_hides_gaps(const tbn_view *view, uint32_t column) {
    return view->residence->table->columns[view->origins[column].column].hides_gaps;
}

static bool are_shown(const measurer *self, const uint32_t *columns, const uint32_t *states,
                      uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (states[i] >= self->shown[columns[i]]) return false;
    return true;
}

/* Adds the cells [first, end), which agree in all that is given, and returns their weight. */
static tbn_weight add_stratum(const measurer *self, size_t index, const tbn_cells *cells,
                              size_t first, size_t end, tbn_total *gain) {
    const tbn_set set = self->sets[index];
    const uint32_t x = self->pairs[index].given.size, y = set.size - 1;
    tbn_weight whole = 0;
    for (size_t i = first; i < end; i++) {
        const uint32_t *states = cells->states + i * set.size;
        if (!are_shown(self, set.columns, states, set.size)) continue;
        const tbn_weight weight = (tbn_weight)(cells->weights[i] * (double)TBN_WEIGHT_ONE);
        whole += weight;
        self->of_xs[states[x]] += weight;
        self->of_ys[states[y]] += weight;
    }
    for (size_t i = first; i < end; i++) {
        const uint32_t *states = cells->states + i * set.size;
        if (!are_shown(self, set.columns, states, set.size)) continue;
        const double margins = (double)self->of_xs[states[x]] * (double)self->of_ys[states[y]];
        const double ratio = cells->weights[i] * (double)TBN_WEIGHT_ONE * (double)whole / margins;
        tbn_total_add(gain, &(double){cells->weights[i] * tbn_log(ratio)}, 1);
    }
    for (size_t i = first; i < end; i++)
        self->of_xs[cells->states[i * set.size + x]] =
            self->of_ys[cells->states[i * set.size + y]] = 0;
    return whole;
}

static tbn_status take_cells(void *data, size_t index, const tbn_cells *cells) {
    const measurer *self = data;
    const size_t given = self->pairs[index].given.size * sizeof *cells->states;
    tbn_total gain = {0};
    tbn_weight weight = 0;
    for (size_t first = 0, end = 0; first < cells->count; first = end) {
        const uint32_t *stratum = cells->states + first * cells->size;
        while (end < cells->count && !memcmp(stratum, cells->states + end * cells->size, given))
            end++;
        weight += add_stratum(self, index, cells, first, end, &gain);
    }
    self->sums[index] =
        (tbn_pair_sums){tbn_total_value(&gain), (double)weight / (double)TBN_WEIGHT_ONE};
    return TBN_OK;
}

tbn_status tbn_pairs_measure(tbn_view *view, const tbn_pair *pairs, size_t count,
                             tbn_pair_sums *sums) {
    tbn_context *context = view->context;
    measurer self = {.pairs = pairs, .sums = sums};
    tbn_set *sets = NULL;
    uint32_t *columns = NULL, most_states = 0;
    size_t column_count = 0;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.shown, view->column_count));
    for (uint32_t i = 0; i < view->column_count; i++) {
        self.shown[i] = view->facts[i].states - tbn_view_hides_gaps(view, i);
        most_states = TBN_MAX(most_states, view->facts[i].states);
    }
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.of_xs, 2 * (size_t)most_states));
    self.of_ys = self.of_xs + most_states;
    for (size_t i = 0; i < count; i++) column_count += (size_t)pairs[i].given.size + 2;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, columns, column_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, sets, count));
    uint32_t *next = columns;
    for (size_t i = 0; i < count; i++) {
        const tbn_pair *pair = &pairs[i];
        sets[i] = (tbn_set){next, pair->given.size + 1 + (pair->x != pair->y)};
        for (uint32_t j = 0; j < pair->given.size; j++) *next++ = pair->given.columns[j];
        *next++ = pair->x;
        *next++ = pair->y;
    }
    self.sets = sets;
    status = tbn_view_count(view, sets, count, take_cells, &self);
done:
    free(self.shown);
    free(self.of_xs);
    free(columns);
    free(sets);
    return status;
}
