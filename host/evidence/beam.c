#include "evidence/beam.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/elementary.h"
#include "base/map.h"
#include "base/memory.h"
#include "infer/elimination.h"
#include "memory/linear.h"

enum { MOST_BYTES = 1 << 30 }; /* of all beams */

/* An unknown cell that is within reach. */
typedef struct slot {
    uint32_t variable;
    size_t step, last, row;
} slot;

/* How the cell in hand depends on a slot: through the history, or by a memory's weights. */
typedef struct dependence {
    size_t slot;
    uint32_t *cell;
    const double *weights;
} dependence;

typedef struct beam {
    size_t count;
    uint32_t *states; /* for each completion, that of each slot */
    double *weights;  /* which add up to 1 */
    size_t state_capacity, weight_capacity;
    double log;
} beam;

struct tbn_beams {
    tbn_context *context;
    const tbn_stepper *stepper;
    const tbn_chooser *chooser;
    size_t most;          /* completions in a beam */
    uint32_t count, kept; /* beams, and those that are averaged */
    uint32_t live;        /* 1, until the first is thinned */
    bool sampled;         /* a known cell has been weighed since then */
    beam *beams, spare;
    tbn_random random;
    slot *slots;
    dependence *dependences;
    double *branches; /* the weight of each state of the cell in hand, for each completion */
    double *sums;     /* a memory's, from the known cells */
    size_t slot_count, dependence_count, slot_capacity, dependence_capacity, branch_capacity;
};

static void restart(tbn_beams *self) {
    self->slot_count = 0;
    self->sampled = false;
    self->live = 1;
    self->beams->count = 1;
    self->beams->weights[0] = 1;
    self->beams->log = 0;
}

static tbn_status check_size(const tbn_beams *self, size_t count, size_t slots) {
    const double bytes = (double)count * (double)(sizeof(double) + slots * sizeof(uint32_t));
    if ((sizeof(beam) + bytes) * self->count <= MOST_BYTES) return TBN_OK;
    return TBN_FAIL(self->context, TBN_ERROR_LIMIT,
                    "the completions of the cells that a memory reads would take over 1 GiB; ask "
                    "for fewer samples or repeats");
}

static tbn_status make_room(const tbn_beams *self, beam *list, size_t count, size_t slots) {
    TBN_TRY(check_size(self, count, slots));
    TBN_TRY(TBN_RESERVE(self->context, list->weights, list->weight_capacity, count));
    return TBN_RESERVE(self->context, list->states, list->state_capacity, count * slots + 1);
}

/* A single repeat cannot show its own error, so a second is kept for that alone. */
tbn_status tbn_beams_create(tbn_context *context, const tbn_stepper *stepper,
                            const tbn_evidence_options *options, const tbn_chooser *chooser,
                            tbn_beams **beams) {
    TBN_TRY(TBN_ALLOCATE(context, *beams, 1));
    tbn_beams *self = *beams;
    *self = (tbn_beams){.context = context,
                        .stepper = stepper,
                        .chooser = chooser,
                        .most = options->samples ? options->samples : TBN_BEAM_SAMPLES,
                        .kept = options->repeats,
                        .count = chooser ? 1 : TBN_MAX(options->repeats, 2),
                        .random = tbn_random_start(options->seed, 0)};
    TBN_TRY(check_size(self, 1, 0));
    TBN_TRY(TBN_ALLOCATE(context, self->beams, self->count));
    TBN_TRY(TBN_ALLOCATE(context, self->sums, stepper->most_states));
    TBN_TRY(make_room(self, self->beams, 1, 0));
    restart(self);
    return TBN_OK;
}

void tbn_beams_destroy(tbn_beams *beams) {
    if (!beams) return;
    for (uint32_t i = 0; beams->beams && i < beams->count; i++) {
        free(beams->beams[i].states);
        free(beams->beams[i].weights);
    }
    void *arrays[] = {beams->beams,       beams->spare.states, beams->spare.weights, beams->slots,
                      beams->dependences, beams->branches,     beams->sums,          beams};
    for (size_t i = 0; i < TBN_COUNT_OF(arrays); i++) free(arrays[i]);
}

/* ---- A cell's distribution in each completion ---- */

static tbn_status depend(tbn_beams *self, dependence found) {
    TBN_TRY(TBN_RESERVE(self->context, self->dependences, self->dependence_capacity,
                        self->dependence_count + 1));
    self->dependences[self->dependence_count++] = found;
    return TBN_OK;
}

static size_t lag_of(const tbn_beams *self, const slot *cell, size_t step) {
    return self->stepper->model->dynamics->is_static[cell->variable] ? 0 : step - cell->step;
}

static tbn_status follow_table(tbn_beams *self, size_t step, uint32_t *now, uint32_t variable) {
    const tbn_rule *rule = tbn_stepper_rule(self->stepper, variable, step);
    for (uint32_t i = 0; i < rule->table->parent_count; i++) {
        if (now[rule->places[i]] != TBN_UNKNOWN) continue;
        const tbn_view_column parent = self->stepper->model->dynamics->nodes[rule->parents[i]];
        size_t at = self->slot_count - 1;
        while (self->slots[at].variable != parent.column ||
               lag_of(self, &self->slots[at], step) != parent.lag)
            at--;
        TBN_TRY(depend(self, (dependence){at, now + rule->places[i], NULL}));
    }
    return TBN_OK;
}

static tbn_status follow_memory(tbn_beams *self, size_t step, const tbn_recall *recall) {
    const tbn_memory *memory = recall->memory;
    const tbn_table_column *columns = memory->variables->columns;
    for (const tbn_memory_input *input = memory->inputs;
         input < memory->inputs + memory->input_count; input++) {
        const size_t size = (size_t)columns[input->variable].state_count * columns->state_count;
        for (size_t at = 0; at < self->slot_count; at++) {
            const size_t lag = lag_of(self, &self->slots[at], step) - input->first_lag;
            if (self->slots[at].variable == recall->variables[input->variable] &&
                lag < input->lag_count)
                TBN_TRY(depend(self, (dependence){at, NULL, input->weights + lag * size}));
        }
    }
    return TBN_OK;
}

static const double *chances_in(const tbn_beams *self, const tbn_memory *memory,
                                const tbn_history *history, uint32_t variable,
                                const uint32_t *states) {
    const dependence *end = self->dependences + self->dependence_count;
    if (!memory) {
        for (const dependence *on = self->dependences; on < end; on++) *on->cell = states[on->slot];
        return tbn_stepper_distribution(self->stepper, variable, history);
    }
    const size_t width = memory->variables->columns->state_count;
    for (size_t k = 0; k < width; k++) {
        double sum = self->sums[k];
        for (const dependence *on = self->dependences; on < end; on++)
            sum += on->weights[states[on->slot] * width + k];
        history->values[k] = sum;
    }
    tbn_linear_normalise(memory, history->values);
    return history->values;
}

/* ---- Changes to a beam ---- */

static void rescale(beam *list) {
    double total = 0;
    for (size_t i = 0; i < list->count; i++) total += list->weights[i];
    list->log += tbn_log(total);
    for (size_t i = 0; total > 0 && i < list->count; i++) list->weights[i] /= total;
}

/* The weight c at which the sum of min(weight / c, 1) is `most`, or 0 if all fit. */
static double find_cut(const double *weights, size_t count, size_t most) {
    double cut = INFINITY;
    for (size_t before = SIZE_MAX;;) {
        size_t heavy = 0, alive = 0;
        double light = 0;
        for (size_t i = 0; i < count; i++) {
            alive += weights[i] > 0;
            heavy += weights[i] >= cut;
            light += weights[i] < cut ? weights[i] : 0;
        }
        if (alive <= most) return 0;
        if (heavy == before || heavy >= most) return cut;
        before = heavy;
        cut = fmin(cut, light / (double)(most - heavy));
    }
}

/* Makes `list` of the branches of `source`. Those below the cut are sampled at even steps, and then
 * have its weight (Fearnhead and Clifford 2003), so none is taken twice. */
static tbn_status branch(tbn_beams *self, const beam *source, size_t states, double cut,
                         beam *list) {
    const size_t slots = self->slot_count, total = source->count * states;
    double rest = cut > 0 ? tbn_random_unit(&self->random) * cut : 0;
    TBN_TRY(make_room(self, list, TBN_MIN(total, self->most) + 1, slots + 1));
    list->count = 0;
    list->log = source->log;
    for (uint32_t state = 0; state < states; state++)
        for (size_t i = 0; i < source->count && list->count <= self->most; i++) {
            const double weight = self->branches[i * states + state];
            if (weight < cut) rest -= weight;
            if (weight == 0 || (weight < cut && rest >= 0)) continue;
            if (weight < cut) rest += cut;
            uint32_t *row = list->states + list->count * (slots + 1);
            memcpy(row, source->states + i * slots, slots * sizeof *row);
            row[slots] = state;
            list->weights[list->count++] = fmax(weight, cut);
        }
    return TBN_OK;
}

static void swap_in_spare(tbn_beams *self, beam *list) {
    const beam old = *list;
    *list = self->spare;
    self->spare = old;
}

static tbn_status extend(tbn_beams *self, beam *list, size_t states) {
    const double cut = find_cut(self->branches, list->count * states, self->most);
    for (; cut > 0 && self->live < self->count; self->live++)
        TBN_TRY(branch(self, list, states, cut, &self->beams[self->live]));
    TBN_TRY(branch(self, list, states, cut, &self->spare));
    swap_in_spare(self, list);
    return TBN_OK;
}

tbn_status tbn_beams_take(tbn_beams *self, tbn_history *history, uint32_t *now, uint32_t variable,
                          const double *given, size_t last, size_t row) {
    const tbn_model *model = self->stepper->model;
    const size_t step = history->before, states = model->conditionals[variable].state_count;
    const uint32_t state = now[variable];
    const tbn_memory *memory = step > 0 && !given ? tbn_model_memory(model, variable) : NULL;
    self->dependence_count = 0;
    if (!given)
        TBN_TRY(memory ? follow_memory(self, step, &model->recalls[variable])
                       : follow_table(self, step, now, variable));
    if (memory) tbn_recall_sum(self->stepper, variable, history, self->sums);
    self->sampled |= self->live > 1 && state != TBN_UNKNOWN && self->dependence_count > 0;
    for (beam *list = self->beams, *end = list + self->live; list < end; list++) {
        if (state == TBN_UNKNOWN)
            TBN_TRY(TBN_RESERVE(self->context, self->branches, self->branch_capacity,
                                list->count * states));
        const double *chances = given;
        for (size_t i = 0; i < list->count; i++) {
            if (!chances || self->dependence_count > 0)
                chances = chances_in(self, memory, history, variable,
                                     list->states + i * self->slot_count);
            if (state != TBN_UNKNOWN) list->weights[i] *= chances[state];
            for (size_t k = 0; state == TBN_UNKNOWN && k < states; k++)
                self->branches[i * states + k] = list->weights[i] * chances[k];
        }
        if (state == TBN_UNKNOWN)
            TBN_TRY(extend(self, list, states));
        else
            rescale(list);
    }
    for (size_t i = 0; !memory && i < self->dependence_count; i++)
        *self->dependences[i].cell = TBN_UNKNOWN;
    if (state != TBN_UNKNOWN) return TBN_OK;
    TBN_TRY(TBN_RESERVE(self->context, self->slots, self->slot_capacity, self->slot_count + 1));
    self->slots[self->slot_count++] = (slot){variable, step, last, row};
    return TBN_OK;
}

/* Keeps `kept` slots, which are read after `step`, and adds up the completions that then agree. */
static tbn_status merge(const tbn_beams *self, beam *list, size_t step, size_t kept) {
    tbn_map known = {0};
    tbn_status status = tbn_map_reserve(self->context, &known, list->count);
    for (size_t i = 0; status == TBN_OK && i < list->count; i++) {
        if (list->weights[i] == 0) continue;
        uint32_t *row = list->states + known.count * kept, *next = row;
        for (size_t at = 0; at < self->slot_count; at++)
            if (self->slots[at].last > step) *next++ = list->states[i * self->slot_count + at];
        const XXH128_hash_t hash = XXH3_128bits(row, kept * sizeof *row);
        const tbn_digest key = (tbn_digest)hash.high64 << 64 | hash.low64;
        const uint32_t same = tbn_map_find(&known, key);
        if (same != TBN_ABSENT) {
            list->weights[same] += list->weights[i];
            continue;
        }
        list->weights[known.count] = list->weights[i];
        status = tbn_map_add(self->context, &known, key);
    }
    list->count = known.count;
    tbn_map_clear(&known);
    return status;
}

/* Chooses a slot's state by its margin, and keeps the completions that have it. */
static void choose(tbn_beams *self, size_t at) {
    const slot *cell = &self->slots[at];
    const uint32_t states = self->stepper->model->conditionals[cell->variable].state_count;
    beam *list = self->beams;
    if (cell->row == SIZE_MAX || list->log == -INFINITY) return;
    double *margin = memset(self->sums, 0, states * sizeof *margin);
    for (size_t i = 0; i < list->count; i++)
        margin[list->states[i * self->slot_count + at]] += list->weights[i];
    uint32_t chosen = 0;
    for (uint32_t state = 1; state < states; state++)
        if (margin[state] > margin[chosen]) chosen = state;
    if (self->chooser->draw) chosen = tbn_draw_state(margin, states, 1, &self->random);
    for (size_t i = 0; i < list->count; i++)
        if (list->states[i * self->slot_count + at] != chosen) list->weights[i] = 0;
    rescale(list);
    self->chooser->take(self->chooser->data, cell->variable, cell->row, chosen);
}

tbn_status tbn_beams_end_step(tbn_beams *self, size_t step) {
    size_t kept = 0;
    for (size_t at = 0; at < self->slot_count; at++) kept += self->slots[at].last > step;
    if (kept == self->slot_count) return TBN_OK;
    for (size_t at = 0; self->chooser && at < self->slot_count; at++)
        if (self->slots[at].last <= step) choose(self, at);
    for (uint32_t i = 0; i < self->live; i++) TBN_TRY(merge(self, &self->beams[i], step, kept));
    for (size_t at = 0, next = 0; next < kept; at++)
        if (self->slots[at].last > step) self->slots[next++] = self->slots[at];
    self->slot_count = kept;
    return tbn_poll(self->context);
}

tbn_row_evidence tbn_beams_finish(tbn_beams *self) {
    tbn_row_evidence result = {self->beams->log, 0, self->sampled};
    if (self->sampled && self->count > 1) {
        double mean = 0, squares = 0;
        result.log = 0;
        for (uint32_t i = 0; i < self->count; i++) {
            mean += self->beams[i].log / self->count;
            if (i < self->kept) result.log += self->beams[i].log / self->kept;
        }
        for (uint32_t i = 0; isfinite(mean) && i < self->count; i++)
            squares += (self->beams[i].log - mean) * (self->beams[i].log - mean);
        result.variance = squares / (self->count - 1) / self->kept;
    }
    restart(self);
    return result;
}
