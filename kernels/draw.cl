/* The second program: draws the unknown cells of rows, weights the draws, and tallies them. All of
 * it is in integers, so neither the device nor the shape changes a bit. See draw.h for the layout.
 * It is built with FRACTIONAL set. A lane of the GPU shape has one draw at a time, and the CPU
 * shape has sixteen. A group's work memory holds, in order:
 *
 *   weights    for each draw, its logarithm, and later its power
 *   folded     the sums of slices, and then as many tallies
 *   places     where each table's slice starts
 *   states     for each turn of the lanes and each open node, the state in each draw */
#include "draw.h"
#include "shape.cl"

#if LANES == 1
#define WIDTH 16u
#define FOLD_WIDTH TBN_DRAW_BLOCK
#define WIDE(name) name##16
#define ORDINALS (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
#define FOUR(table, i) table[(i).s0], table[(i).s1], table[(i).s2], table[(i).s3]
#define GATHER(type, table, i)                                                                     \
    (type##16)(FOUR(table, i.lo.lo), FOUR(table, i.lo.hi), FOUR(table, i.hi.lo),                   \
               FOUR(table, i.hi.hi))
typedef long8 fold_unit;
#else
#define WIDTH 1u
#define FOLD_WIDTH 1u
#define WIDE(name) name
#define ORDINALS 0u
#define GATHER(type, table, i) table[i]
typedef long fold_unit;
#endif
typedef WIDE(uint) words;
typedef WIDE(long) logs;

/* PoCL calls its built-in functions on pieces of a wide vector. */
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define IMPOSSIBLE(log) ((log) < TBN_DRAW_NEVER / 2)

typedef struct drawing {
    tbn_draw_launch launch;
    __global const tbn_draw_step *steps;
    __global const tbn_draw_table *tables;
    __global const tbn_draw_term *terms;
    __global const uint *owners, *thresholds;
    __global const long *logs;
    __global ulong *counts;
    __global long *weights, *folded;
    __global uint *places;
    __global words *states;

    /* Of the task. */
    __global const uint *record;
    __global const tbn_draw_choice *choices;
    __global ulong *margins;
    __global tbn_draw_sums *sums;
    uint first_draw, draw_count, set_size;
} drawing;

/* ---- Once for each row ---- */

STAGE void find_slices(const drawing *restrict d) {
    __global const uint *states = d->record + TBN_RECORD_STATES;
    FOR_LANES(i, d->launch.table_count) {
        const tbn_draw_table table = d->tables[i];
        uint place = table.start;
        for (uint t = table.first_term; t < table.end_term; t++)
            place += states[d->terms[t].source] * d->terms[t].stride;
        d->places[i] = place;
    }
}

STAGE void fold_slices(const drawing *restrict d) {
    FOR_LANES(unit, d->launch.folded_cells / FOLD_WIDTH) {
        const uint at = unit * FOLD_WIDTH;
        const tbn_draw_step step = d->steps[d->owners[at / TBN_DRAW_BLOCK]];
        __global const long *cells = d->logs + (at - step.fold);
        fold_unit sum = 0;
        for (uint t = step.first_table; t < step.end_table; t++) {
            sum += *(__global const fold_unit *)(cells + d->places[t]);
            sum = LARGER(sum, (fold_unit)TBN_DRAW_NEVER);
        }
        *(__global fold_unit *)(d->folded + at) = sum;
        *(__global fold_unit *)(d->folded + d->launch.folded_cells + at) = 0;
    }
}

/* ---- Drawing ---- */

typedef struct block {
    words a, b, c, d;
} block;

#define PRODUCT(a, factor) (WIDE(convert_ulong)(a) * (ulong)(factor))

/* Philox 4x32-10, as on the host. */
INLINE block philox(block x, ulong seed) {
    uint low = (uint)seed, high = (uint)(seed >> 32);
    UNROLL for (uint round = 0; round < 10; round++) {
        const WIDE(ulong) first = PRODUCT(x.a, 0xd2511f53u), second = PRODUCT(x.c, 0xcd9e8d57u);
        x.a = WIDE(convert_uint)(second >> 32) ^ x.b ^ low;
        x.b = WIDE(convert_uint)(second);
        x.c = WIDE(convert_uint)(first >> 32) ^ x.d ^ high;
        x.d = WIDE(convert_uint)(first);
        low += 0x9e3779b9u;
        high += 0xbb67ae85u;
    }
    return x;
}

INLINE __global words *states_of(const drawing *d, uint unit) {
    const uint turn = d->launch.want_margins ? unit / LANES : 0;
    return d->states + (size_t)turn * d->launch.open_count * LANES + LANE;
}

INLINE words cell_of(const drawing *d, tbn_draw_step step, __global const words *states) {
    words index = 0;
    for (uint t = step.first_term; t < step.end_term; t++)
        index += states[d->terms[t].source * LANES] * d->terms[t].stride;
    return index;
}

/* AVX-512 looks sixteen cells up in registers. Buffers are padded for that. */
INLINE logs look_up(__global const long *table, uint cells, words index) {
#if LANES == 1 && defined __AVX512F__
    if (cells <= 16) {
        const long16 all = as_long16(SIXTEEN(table)), at = convert_long16(index);
        return (long16)(__builtin_ia32_vpermi2varq512(all.lo, at.lo, all.hi),
                        __builtin_ia32_vpermi2varq512(all.lo, at.hi, all.hi));
    }
#endif
    return GATHER(long, table, index);
}

/* Draws from the row's own q, and divides the weight by the chance. */
INLINE words choose(__global const tbn_draw_choice *choices, uint count, words random, logs *sum) {
    words state = 0;
    logs surprise = choices[0].surprise;
    for (uint s = 1; s < count; s++) {
        const WIDE(int) past = random >= choices[s - 1].threshold;
        state = past ? (words)s : state;
        surprise = WIDE(convert_long)(past) ? (logs)choices[s].surprise : surprise;
    }
    *sum += surprise;
    return state;
}

/* Draws from the node's own table, which then cancels in the weight. */
INLINE words follow(__global const uint *thresholds, uint count, words index, words random) {
    words state = 0;
    for (uint s = 1; s < count; s++, thresholds++)
        state = random >= GATHER(uint, thresholds, index) ? (words)s : state;
    return state;
}

INLINE logs draw_open(const drawing *d, words numbers, __global words *states) {
    logs sum = 0;
    block spare = {0, 0, 0, 0};
    for (uint i = 0, drawn = 0; i < d->launch.open_count; i++) {
        const tbn_draw_step step = d->steps[i];
        const uint place = d->places[step.first_table];
        const uint known = d->record[TBN_RECORD_STATES + step.node];
        const words index = cell_of(d, step, states);
        words state = known;
        if (known == step.state_count) {
            if (drawn % 4 == 0)
                spare = philox(
                    (block){drawn / 4, numbers, d->record[TBN_RECORD_STREAM], d->launch.round},
                    d->launch.seed);
            const words random = spare.a >> 1;
            spare = (block){spare.b, spare.c, spare.d, spare.d};
            drawn++;
            if (!d->launch.own_q) {
                states[i * LANES] = follow(d->thresholds + place, known, index, random);
                continue;
            }
            state = choose(d->choices + step.margin, known, random, &sum);
        }
        states[i * LANES] = state;
        sum += look_up(d->logs + place, step.cells, index + state);
        sum = LARGER(sum, (logs)TBN_DRAW_NEVER);
    }
    return sum;
}

STAGE void draw_and_weigh(const drawing *restrict d) {
    FOR_LANES(unit, divide_up(d->draw_count, WIDTH)) {
        __global words *states = states_of(d, unit);
        logs sum = draw_open(d, d->first_draw + (uint)unit * WIDTH + ORDINALS, states);
        for (uint i = d->launch.open_count; i < d->launch.step_count; i++) {
            const tbn_draw_step step = d->steps[i];
            __global const long *slice = step.fold == TBN_DRAW_UNFOLDED
                                             ? d->logs + d->places[step.first_table]
                                             : d->folded + step.fold;
            sum += look_up(slice, step.cells, cell_of(d, step, states));
            sum = LARGER(sum, (logs)TBN_DRAW_NEVER);
        }
        ((__global logs *)d->weights)[unit] = sum;
    }
}

/* ---- Weighting ---- */

/* 2^-(distance power), from Taylor's series of e^-x for x below ln 2. */
INLINE ulong power_of(ulong distance, ulong power) {
    const ulong high = tbn_multiply_high(distance, power), whole = high >> (TBN_DRAW_POINT - 1);
    if (whole > TBN_DRAW_POWER_BITS) return 0;
    const ulong fraction = high << (65 - TBN_DRAW_POINT) | distance * power >> (TBN_DRAW_POINT - 1);
    const ulong x = tbn_multiply_high(fraction, 0xb17217f7d1cf79acul), one = 1ul << 63;
    ulong factorial = 20922789888000ul, series = one / factorial; /* 16! */
    UNROLL for (uint n = 16; n > 0; n--) {
        factorial /= n;
        series = one / factorial - tbn_multiply_high(x, series);
    }
    return ((series >> (62 - TBN_DRAW_POWER_BITS + whole)) + 1) / 2;
}

STAGE void find_tops(const drawing *restrict d) {
    FOR_LANES(set, d->draw_count / d->set_size) {
        __global const long *weights = d->weights + set * d->set_size;
        long top = TBN_DRAW_NEVER;
        ulong sum = 0, count = 0;
        for (uint i = 0; i < d->set_size; i++) {
            const bool possible = !IMPOSSIBLE(weights[i]);
            top = LARGER(top, weights[i]);
            sum += possible ? (ulong)weights[i] : 0;
            count += possible;
        }
        d->sums[set] = (tbn_draw_sums){top, 0, count * (ulong)top - sum, count};
    }
}

STAGE void raise_weights(const drawing *restrict d) {
    FOR_LANES(i, d->draw_count) {
        const long log = d->weights[i], top = d->sums[(uint)i / d->set_size].top;
        d->weights[i] = IMPOSSIBLE(log) ? 0 : (long)power_of((ulong)(top - log), d->launch.power);
    }
}

STAGE void sum_powers(const drawing *restrict d) {
    FOR_LANES(set, d->draw_count / d->set_size) {
        __global const long *powers = d->weights + set * d->set_size;
        ulong sum = 0;
        for (uint i = 0; i < d->set_size; i++) sum += (ulong)powers[i];
        d->sums[set].powers = sum;
    }
}

/* ---- Tallying ---- */

/* Each draw's part of the row's mass, and 0 for the rest of the last vector. */
STAGE void share_mass(const drawing *restrict d) {
    const ulong sum = d->sums->powers | 1, zeros = clz(sum);
    const ulong inverse = (1ul << 63) / (sum << zeros >> 32);
    FOR_LANES(i, divide_up(d->draw_count, WIDTH) * WIDTH) {
        const ulong power = i < d->draw_count ? (ulong)d->weights[i] : 0;
        const ulong share = (power << zeros >> 32) * inverse >> 32;
        d->weights[i] = (long)(share * d->record[TBN_RECORD_MASS] >> (62 - TBN_DRAW_COUNT_BITS));
    }
}

/* On a CPU, additions to the same cell wait for each other, so two cells are summed in vectors. */
INLINE void add_draws(__global ulong *cells, uint count, words index, __global const long *shares) {
#if LANES == 1
    if (count == 2) {
        const logs all = *(__global const logs *)shares, ones = all & -convert_long16(index);
        const long16 eights = (long16)(all.lo + all.hi, ones.lo + ones.hi);
        const long8 fours = eights.even + eights.odd;
        const long4 twos = fours.even + fours.odd;
        cells[0] += twos.s0 + twos.s1 - twos.s2 - twos.s3;
        cells[1] += twos.s2 + twos.s3;
        return;
    }
    UNROLL for (uint i = 0; i < WIDTH; i++) cells[index[i]] += shares[i];
#else
    if (*shares) atomic_add_cell(cells + index, *shares);
#endif
}

STAGE void tally_draws(const drawing *restrict d) {
    __global ulong *folded = (__global ulong *)d->folded + d->launch.folded_cells;
    const uint end = d->launch.want_counts ? d->launch.step_count : d->launch.open_count;
    FOR_LANES(unit, divide_up(d->draw_count, WIDTH)) {
        __global const words *states = states_of(d, unit);
        __global const long *shares = d->weights + unit * WIDTH;
        for (uint i = 0; i < end; i++) {
            const tbn_draw_step step = d->steps[i];
            const words state = i < d->launch.open_count ? states[i * LANES] : (words)0;
            if (i < d->launch.open_count &&
                d->record[TBN_RECORD_STATES + step.node] == step.state_count)
                add_draws(d->margins + step.margin, step.state_count, state, shares);
            if (!d->launch.want_counts) continue;
            add_draws(step.fold == TBN_DRAW_UNFOLDED ? d->counts + d->places[step.first_table]
                                                     : folded + step.fold,
                      step.cells, cell_of(d, step, states) + state, shares);
        }
    }
}

/* Every table of a folded step gets the step's tallies. */
STAGE void unfold_tallies(const drawing *restrict d) {
    FOR_LANES(unit, d->launch.folded_cells / FOLD_WIDTH) {
        const uint at = unit * FOLD_WIDTH;
        const tbn_draw_step step = d->steps[d->owners[at / TBN_DRAW_BLOCK]];
        const fold_unit tally = *(__global fold_unit *)(d->folded + d->launch.folded_cells + at);
        __global ulong *cells = d->counts + (at - step.fold);
        for (uint t = step.first_table; t < step.end_table; t++) {
#if LANES == 1
            *(__global fold_unit *)(cells + d->places[t]) += tally;
#else
            if (tally) atomic_add_cell(cells + d->places[t], tally);
#endif
        }
    }
}

/* ---- Tasks ---- */

INLINE void run_task(const drawing *d) {
    find_slices(d);
    SYNC();
    fold_slices(d);
    SYNC();
    draw_and_weigh(d);
    SYNC();
    find_tops(d);
    SYNC();
    raise_weights(d);
    SYNC();
    sum_powers(d);
    SYNC();
    if (d->launch.want_margins) {
        share_mass(d);
        tally_draws(d);
    }
    SYNC();
    if (d->launch.want_counts) unfold_tallies(d);
}

/* Only the last set of a repeat may be short, and it then has a task to itself. */
INLINE void take_sets(drawing *d, uint first) {
    const tbn_draw_launch *launch = &d->launch;
    const uint done = first % launch->sets_a_repeat * launch->set_size;
    d->first_draw = first / launch->sets_a_repeat * launch->samples + done;
    d->set_size = min(launch->set_size, launch->samples - done);
    d->draw_count =
        d->set_size * min(launch->sets_a_task, launch->repeats * launch->sets_a_repeat - first);
}

KERNEL void draw(tbn_draw_launch launch, __global const uint *plan, __global const long *log_cells,
                 __global const uint *thresholds, __global const uint *records,
                 __global const tbn_draw_choice *choices, __global uchar *work,
                 __global ulong *tallies, __global tbn_draw_sums *sums, __global uint *finished) {
    drawing d = {launch,
                 (__global const tbn_draw_step *)(plan + launch.steps),
                 (__global const tbn_draw_table *)(plan + launch.tables),
                 (__global const tbn_draw_term *)(plan + launch.terms),
                 plan + launch.owners,
                 thresholds,
                 log_cells};
    d.counts = tallies + (LANES == 1 ? get_group_id(0) * launch.tally_size : 0);
    d.weights = (__global long *)(work + get_group_id(0) * launch.work_size);
    d.folded = d.weights + TBN_DRAW_MOST;
    d.places = (__global uint *)(d.folded + 2 * launch.folded_cells);
    d.states = (__global words *)(d.places + divide_up(launch.table_count, 16) * 16);
    uint task = get_group_id(0);
#if LANES == 1
    for (; task < launch.task_count; task += get_num_groups(0))
#endif
    {
        const uint number = launch.first_task + task;
        const size_t row = launch.first_row + number / launch.tasks_a_row;
        d.record = records + row * launch.record_size;
        d.choices = choices + (launch.own_q ? row * launch.margin_size : 0);
        d.margins = d.counts + launch.margins + row * launch.margin_size;
        d.sums = sums + task * launch.sets_a_task;
        take_sets(&d, number % launch.tasks_a_row * launch.sets_a_task);
        run_task(&d);
    }
    report_finished(finished);
}
