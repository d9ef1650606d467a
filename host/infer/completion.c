#include "infer/completion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "model/columns.h"

/* A row that would take more draws than this is listed in full instead, if that is shorter. */
enum { MANY_DRAWS = 16 };

/* How far a piece has been dealt out to its rows. */
typedef struct cursor {
    uint32_t at;           /* the completions of its list that have been taken up */
    double passed;         /* and their shares */
    tbn_weight dealt, end; /* of the piece's weight; the share at hand lasts until `end` */
    double entropy;
} cursor;

typedef struct dealer {
    tbn_context *context;
    const tbn_pieces *pieces;
    const tbn_posteriors *posteriors;
    tbn_completion *result;
    tbn_weight grain;
    tbn_table *table;
    cursor *cursors;
    uint32_t *picks; /* scratch for one piece's draws */
    size_t pick_capacity;
} dealer;

/* Makes room for `rows`. A row's first completion keeps its place, so that its observed cells come
 * by one copy of each column. The others follow all of those, and start with state 0 throughout. */
static tbn_status begin(dealer *self, size_t rows) {
    tbn_context *context = self->context;
    tbn_completion *result = self->result;
    const tbn_table *source = self->pieces->rows.table;
    if (rows > TBN_MAX_ROWS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "the completed table has more than 2^32 rows");
    if (rows > result->capacity || !result->table) {
        tbn_completion_clear(result);
        TBN_TRY(tbn_table_like(context, source, rows, &result->table));
        TBN_TRY(TBN_ALLOCATE(context, result->table->weights, rows));
        TBN_TRY(TBN_ALLOCATE(context, result->origins, rows));
        TBN_TRY(TBN_ALLOCATE(context, result->entropies, source->column_count));
        result->capacity = rows;
    }
    self->table = result->table;
    self->table->row_count = source->row_count;
    for (uint32_t i = 0; i < source->column_count; i++) {
        const size_t size = tbn_code_size(source->columns[i].state_count);
        uint8_t *codes = self->table->columns[i].codes;
        memcpy(codes, source->columns[i].codes, source->row_count * size);
        memset(codes + source->row_count * size, 0, (rows - source->row_count) * size);
        result->entropies[i] = 0;
    }
    return TBN_ALLOCATE(context, self->cursors, self->pieces->count);
}

static size_t add_row(const dealer *self, size_t origin, bool is_first, tbn_weight weight) {
    const size_t row = is_first ? origin : self->table->row_count++;
    self->result->origins[row] = (uint32_t)origin;
    self->table->weights[row] = weight;
    return row;
}

/* Writes completion `at` of a piece into a row that has its weight. */
static void put(const dealer *self, size_t row, uint32_t number, uint32_t at) {
    const tbn_piece *piece = &self->pieces->pieces[number];
    const tbn_posterior *posterior = &self->posteriors->of_pieces[number];
    const uint32_t *nodes = tbn_piece_nodes(self->pieces, piece);
    const uint32_t *states =
        self->posteriors->states + posterior->first_state + (size_t)at * piece->size;
    for (uint32_t i = 0; i < piece->size; i++)
        tbn_column_set_code(&self->table->columns[nodes[i]], row, states[i]);
    if (self->table->weights[row] > 0)
        self->cursors[number].entropy -=
            (double)self->table->weights[row] * self->posteriors->logs[posterior->first + at];
}

/* A gap has code 0 in the source, and so has an observed cell here until now. */
static void copy_observed(const tbn_table_column *source, const uint32_t *origins, size_t first,
                          size_t end, const tbn_table_column *column) {
    if (source->state_count <= TBN_NARROW_STATES) {
        const uint8_t *from = source->codes;
        uint8_t *restrict to = column->codes;
        for (size_t i = first; i < end; i++) to[i] |= from[origins[i]];
    } else {
        const uint32_t *from = source->codes;
        uint32_t *restrict to = column->codes;
        for (size_t i = first; i < end; i++) to[i] |= from[origins[i]];
    }
}

static void finish(const dealer *self) {
    const tbn_table *source = self->pieces->rows.table;
    for (uint32_t i = 0; i < self->table->column_count; i++)
        copy_observed(&source->columns[i], self->result->origins, source->row_count,
                      self->table->row_count, &self->table->columns[i]);
    for (uint32_t number = 0; number < self->pieces->count; number++) {
        const tbn_piece *piece = &self->pieces->pieces[number];
        for (uint32_t i = 0; i < piece->size; i++) {
            const uint32_t node = tbn_piece_nodes(self->pieces, piece)[i];
            double *entropy = &self->result->entropies[node];
            *entropy += self->cursors[number].entropy / TBN_WEIGHT_ONE / piece->size;
            if (tbn_piece_was_set(self->pieces, piece, node))
                *entropy -= (double)piece->weight / TBN_WEIGHT_ONE *
                            tbn_log(source->columns[node].state_count);
        }
    }
}

/* Where a `part` of `total` ends. Wholes with successive numbers round up at points that the golden
 * ratio spreads over a grain, so that many parts smaller than one still add up. */
static tbn_weight cut(const dealer *self, double part, tbn_weight total, size_t number) {
    const double offset = (uint32_t)(number * 0x9e3779b9) * 0x1p-32;
    const double end = part * (double)total + offset * (double)self->grain;
    return end < (double)total ? (tbn_weight)end & -self->grain : total;
}

/* Moves on to a share of which something is left, and returns how much. */
static tbn_weight share_left(const dealer *self, uint32_t number) {
    cursor *place = &self->cursors[number];
    const tbn_posterior *posterior = &self->posteriors->of_pieces[number];
    const tbn_weight total = self->pieces->pieces[number].weight;
    const double *shares = self->posteriors->shares + posterior->first;
    while (place->end == place->dealt) {
        place->passed += shares[place->at++];
        uint32_t next = place->at;
        while (next < posterior->count && shares[next] == 0) next++;
        place->end = next == posterior->count ? total : cut(self, place->passed, total, number);
        place->at = place->end == place->dealt ? next : place->at;
    }
    return place->end - place->dealt;
}

/* The rows of a piece stand end to end, and are cut wherever one of its shares ends. */
static void deal_shares(const dealer *self, size_t origin) {
    const uint32_t *first = self->pieces->of_rows + self->pieces->first[origin];
    const uint32_t *end = self->pieces->of_rows + self->pieces->first[origin + 1];
    const tbn_weight whole = tbn_row_weight(self->pieces->rows.table, origin);
    if (whole == 0) add_row(self, origin, true, 0);
    for (tbn_weight rest = whole; rest > 0;) {
        tbn_weight weight = rest;
        for (const uint32_t *piece = first; piece < end; piece++) {
            const tbn_weight left = share_left(self, *piece);
            weight = TBN_MIN(weight, left);
        }
        const size_t row = add_row(self, origin, rest == whole, weight);
        for (const uint32_t *piece = first; piece < end; piece++) {
            put(self, row, *piece, self->cursors[*piece].at - 1);
            self->cursors[*piece].dealt += weight;
        }
        rest -= weight;
    }
}

tbn_status tbn_complete_by_shares(tbn_context *context, const tbn_pieces *pieces,
                                  const tbn_posteriors *posteriors, tbn_weight grain,
                                  tbn_completion *completion) {
    dealer self = {.context = context,
                   .pieces = pieces,
                   .posteriors = posteriors,
                   .result = completion,
                   .grain = grain};
    const size_t rows = pieces->rows.table->row_count;
    TBN_TRY(begin(&self, rows + posteriors->count - pieces->count));
    for (size_t origin = 0; origin < rows; origin++) deal_shares(&self, origin);
    finish(&self);
    free(self.cursors);
    return TBN_OK;
}

/* How many rows a row becomes, and whether they are all the combinations of its pieces' lists. */
static size_t count_parts(const dealer *self, size_t origin, double draws, bool *all) {
    const tbn_pieces *pieces = self->pieces;
    const double weight = (double)tbn_row_weight(pieces->rows.table, origin) / TBN_WEIGHT_ONE;
    const double wanted = fmax(1, floor(draws * weight + 0.5));
    double combinations = 1;
    for (size_t i = pieces->first[origin]; i < pieces->first[origin + 1]; i++)
        combinations *= self->posteriors->of_pieces[pieces->of_rows[i]].count;
    *all = pieces->first[origin] == pieces->first[origin + 1] ||
           (wanted > MANY_DRAWS && combinations <= wanted);
    return (size_t)(*all ? combinations : wanted);
}

static void deal_all(const dealer *self, size_t origin, size_t count) {
    const uint32_t *first = self->pieces->of_rows + self->pieces->first[origin];
    const uint32_t *end = self->pieces->of_rows + self->pieces->first[origin + 1];
    const tbn_weight whole = tbn_row_weight(self->pieces->rows.table, origin);
    tbn_weight dealt = 0;
    double passed = 0;
    for (size_t part = 0; part < count; part++) {
        double share = 1;
        size_t digits = part;
        for (const uint32_t *piece = first; piece < end; piece++) {
            const tbn_posterior *posterior = &self->posteriors->of_pieces[*piece];
            share *= self->posteriors->shares[posterior->first + digits % posterior->count];
            digits /= posterior->count;
        }
        passed += share;
        const tbn_weight until = part + 1 < count ? cut(self, passed, whole, origin) : whole;
        const size_t row = add_row(self, origin, part == 0, until - dealt);
        dealt = until;
        digits = part;
        for (const uint32_t *piece = first; piece < end; piece++) {
            put(self, row, *piece, (uint32_t)(digits % self->posteriors->of_pieces[*piece].count));
            digits /= self->posteriors->of_pieces[*piece].count;
        }
    }
}

/* A list of draws is used in turn. A whole one is sampled at even steps, which are shuffled. */
static void pick(const dealer *self, uint32_t number, uint32_t count, tbn_random *random) {
    const tbn_posterior *posterior = &self->posteriors->of_pieces[number];
    const double *shares = self->posteriors->shares + posterior->first;
    double rest = tbn_random_bits(random) * 0x1p-32 / count;
    for (uint32_t i = 0, at = 0, last = 0; posterior->whole && i < count; i++) {
        for (; at < posterior->count; at++) {
            if (shares[at] > 0) last = at;
            if (rest < shares[at]) break;
            rest -= shares[at];
        }
        self->picks[i] = last;
        rest += 1.0 / count;
    }
    for (uint32_t i = 0; !posterior->whole && i < count; i++)
        self->picks[i] = self->cursors[number].at++ % posterior->count;
    tbn_random_shuffle(random, self->picks, count);
}

static tbn_status deal_draws(dealer *self, size_t origin, uint32_t count, uint64_t seed) {
    const tbn_weight whole = tbn_row_weight(self->pieces->rows.table, origin);
    const size_t second = self->table->row_count;
    tbn_random random = tbn_random_start(seed, (uint64_t)1 << 32 | origin);
    TBN_TRY(TBN_RESERVE(self->context, self->picks, self->pick_capacity, count));
    const tbn_weight each = whole / count & -self->grain, spare = whole - count * each;
    for (uint32_t i = 0; i < count; i++)
        add_row(self, origin, i == 0,
                each + TBN_MIN(self->grain, spare - TBN_MIN(spare, i * self->grain)));
    for (size_t at = self->pieces->first[origin]; at < self->pieces->first[origin + 1]; at++) {
        const uint32_t number = self->pieces->of_rows[at];
        pick(self, number, count, &random);
        for (uint32_t i = 0; i < count; i++)
            put(self, i ? second + i - 1 : origin, number, self->picks[i]);
    }
    return TBN_OK;
}

tbn_status tbn_complete_by_draws(tbn_context *context, const tbn_pieces *pieces,
                                 const tbn_posteriors *posteriors, double draws, uint64_t seed,
                                 tbn_weight grain, tbn_completion *completion) {
    dealer self = {.context = context,
                   .pieces = pieces,
                   .posteriors = posteriors,
                   .result = completion,
                   .grain = grain};
    const size_t rows = pieces->rows.table->row_count;
    size_t total = 0;
    bool all;
    tbn_status status;
    for (size_t origin = 0; origin < rows; origin++)
        total += count_parts(&self, origin, draws, &all);
    TBN_TRY_GOTO(begin(&self, total));
    for (size_t origin = 0; origin < rows; origin++) {
        const size_t count = count_parts(&self, origin, draws, &all);
        if (all)
            deal_all(&self, origin, count);
        else
            TBN_TRY_GOTO(deal_draws(&self, origin, (uint32_t)count, seed));
    }
    finish(&self);
done:
    free(self.cursors);
    free(self.picks);
    return status;
}

void tbn_completion_clear(tbn_completion *completion) {
    tbn_table_destroy(completion->table);
    free(completion->origins);
    free(completion->entropies);
    *completion = (tbn_completion){0};
}
