/* The reduction: from a job's finished matrix to one sum for each of its terms. Terms that sum out
 * a base column read a smaller matrix, which is built after the job's own. */
#ifndef TBN_KERNELS_REDUCE_CL
#define TBN_KERNELS_REDUCE_CL

#include "task.cl"

typedef struct matrix {
    __global const cell *cells;
    uint lines;
} matrix;

/* A function, with what is needed to apply it. */
typedef struct reducer {
    __global const tbn_function *function;
    __global const ulong *memo;
    uint memo_size;
} reducer;

/* The rare and long case, kept out of a CPU's loops. */
#if LANES == 1
static __attribute__((noinline)) TARGET
#else
INLINE
#endif
    ulong
    evaluate(__global const tbn_function *function, __global const uint *plan, cell count,
             uint scale) {
    const tbn_real n = {FRACTIONAL ? (ulong)count >> 32 : count,
                        FRACTIONAL ? (ulong)count << 32 : 0};
    return tbn_function_at(function, (__global const long *)(plan + function->curve), n, scale);
}

INLINE void add_cell(const task *t, reducer f, cell count, tbn_result *result) {
    result->occupied += count != 0;
    if (__builtin_expect(count < f.memo_size, !FRACTIONAL))
        result->sum += f.memo[count];
    else if (count > t->launch.total)
        result->faults++;
    else if (count)
        result->sum += evaluate(f.function, t->plan, count, t->launch.scale);
}

/* One member's share of a term's lines. */
INLINE tbn_result sum_lines(const task *t, matrix m, tbn_term term, teams crew,
                            const uint plane_count) {
    __global const tbn_function *function =
        (__global const tbn_function *)(t->plan + t->launch.functions) + term.function;
    const reducer f = {function, t->memo + function->memo, function->memo_size};
    tbn_result result = {0, 0, 0};
    __global const cell *cells = m.cells + crew.member * t->job.stride;
    for (uint line = crew.member; line < m.lines; line += crew.size) {
        cell rest = cells[t->job.plane_count];
        for (uint p = 0; p < plane_count; p++) {
            const cell count = cells[term.offset + p];
            add_cell(t, f, count, &result);
            rest -= count;
        }
        add_cell(t, f, rest, &result);
        cells += crew.size * t->job.stride;
    }
    return result;
}

INLINE tbn_result sum_term(const task *t, matrix m, tbn_term term, teams crew) {
#if LANES == 1
    switch (term.plane_count) {
    case 0: return sum_lines(t, m, term, crew, 0);
    case 1: return sum_lines(t, m, term, crew, 1);
    case 2: return sum_lines(t, m, term, crew, 2);
    case 3: return sum_lines(t, m, term, crew, 3);
    }
#endif
    return sum_lines(t, m, term, crew, term.plane_count);
}

/* Adds up the members' results. The sum is that of the team's first member. */
INLINE tbn_result sum_team(const task *t, tbn_result own, teams crew) {
    WORK tbn_result *shared = (WORK tbn_result *)t->work + LANE;
    for (uint step = crew.size / 2; step > 0; step /= 2) {
        *shared = own;
        SYNC();
        if (crew.member < step) {
            own.sum += shared[step].sum;
            own.occupied += shared[step].occupied;
            own.faults += shared[step].faults;
        }
        SYNC();
    }
    return own;
}

INLINE void sum_terms(const task *t, matrix m, uint axis, __global tbn_result *results) {
    __global const tbn_term *terms = (__global const tbn_term *)(t->plan + t->job.terms);
    const teams crew = form_teams(t->job.term_count, 1);
    for (uint first = 0; first < t->job.term_count; first += crew.count) {
        const uint i = first + crew.team;
        const bool mine = i < t->job.term_count && terms[i].axis == axis;
        tbn_result result = {0, 0, 0};
        if (mine) result = sum_term(t, m, terms[i], crew);
        result = sum_team(t, result, crew);
        if (mine && crew.member == 0) results[i] = result;
    }
}

INLINE matrix sum_out(const task *t, uint axis) {
    const uint states = base_column(t, axis).states, size = t->job.lines * t->job.stride;
    uint inner = t->job.stride;
    for (uint later = axis + 1; later < t->job.size; later++) inner *= base_column(t, later).states;
    const uint blocks = size / states / inner;
    const teams crew = form_teams(blocks, 1);
    for (uint block = crew.team; block < blocks; block += crew.count) {
        __global const cell *from = t->cells + block * states * inner;
        __global cell *to = t->cells + size + block * inner;
        uint i = crew.member;
        for (; LANES == 1 && i + 16 <= inner; i += 16) {
            cell16 sum = 0;
            for (uint state = 0; state < states; state++)
                sum += vload16(0, from + state * inner + i);
            vstore16(sum, 0, to + i);
        }
        for (; i < inner; i += crew.size) {
            cell sum = 0;
            for (uint state = 0; state < states; state++) sum += from[state * inner + i];
            to[i] = sum;
        }
    }
    return (matrix){t->cells + size, t->job.lines / states};
}

/* For the host to check against the view's weight. */
INLINE void sum_totals(const task *t, __global tbn_result *result) {
    cell sum = 0;
    if (t->job.stride == 1) {
        FOR_LANES(line, t->job.lines) sum += t->cells[line];
    } else {
        FOR_LANES(line, t->job.lines) sum += t->cells[line * t->job.stride + t->job.plane_count];
    }
    const tbn_result all = sum_team(t, (tbn_result){sum, 0, 0}, form_teams(1, 1));
    if (LANE == 0) *result = all;
}

INLINE void reduce(const task *t, __global tbn_result *results) {
    results += t->job.results;
    sum_totals(t, results);
    for (uint axes = t->job.axes; axes != 0;) {
        const uint axis = 31 - clz(axes);
        axes ^= 1u << axis;
        matrix m = {t->cells, t->job.lines};
        if (axis != TBN_NO_AXIS) m = sum_out(t, axis);
        SYNC();
        sum_terms(t, m, axis, results + 1);
        SYNC();
    }
}

#endif
