/* The reduction: from a job's finished matrix to one sum for each of its terms. Terms that sum out
 * a base column read a smaller matrix, which is built after the job's own. */
#ifndef TBN_KERNELS_REDUCE_CL
#define TBN_KERNELS_REDUCE_CL

#include "task.cl"

typedef struct matrix {
    __global const cell *cells;
    uint lines;
} matrix;

INLINE __global const tbn_term *job_terms(const task *t) {
    return (__global const tbn_term *)(t->plan + t->job.terms);
}

INLINE __global const tbn_function *term_function(const task *t, uint term) {
    return (__global const tbn_function *)(t->plan + t->launch.functions) +
           job_terms(t)[term].function;
}

/* Adds the value of a count past the memo. One that cannot be right spoils the check. */
INLINE tbn_sum add_evaluated(const task *t, uint term, cell count, tbn_sum sum) {
    __global const tbn_function *function = term_function(t, term);
    __global const long *nodes = (__global const long *)(t->plan + function->curve);
    const tbn_real n = tbn_real_of_cell(count, FRACTIONAL ? 32 : t->launch.cell_bits);
    if (count <= t->launch.total)
        return tbn_sum_add_value(sum, tbn_function_at(function, nodes, n, t->launch.scale));
    sum.check++;
    return sum;
}

/* A CPU lists such counts in working memory, to keep the long case out of its loops, and to overlap
 * the evaluations. */
typedef struct large_count {
    cell count;
    uint term;
} large_count;

STAGE void add_listed(const task *restrict t, position count, __global tbn_sum *results) {
    for (position i = 0; i < count; i++) {
        const large_count large = ((WORK const large_count *)t->work)[i];
        results[large.term] = add_evaluated(t, large.term, large.count, results[large.term]);
    }
}

/* A term that is being summed. A view has memos only if 64 bits hold their sum. */
typedef struct reducer {
    uint term, memo_size;
    __global const ulong *memo;
    position listed;
    ulong remembered;
    uint occupied;
    cell weight;
    tbn_sum evaluated; /* only on a GPU */
} reducer;

INLINE cell add_cell(const task *t, reducer *r, cell count) {
    r->occupied += count != 0;
    if (LIKELY(count < r->memo_size))
        r->remembered += FRACTIONAL ? 0 : r->memo[count];
    else if (LANES == 1)
        ((WORK large_count *)t->work)[r->listed++] = (large_count){count, r->term};
    else
        r->evaluated = add_evaluated(t, r->term, count, r->evaluated);
    return count;
}

INLINE tbn_sum sum_of(const reducer *r) {
    return (tbn_sum){r->remembered, (ushort)((long)r->remembered >> 63), tbn_check_of(r->weight),
                     r->occupied};
}

/* Adds a term's cells of one line, which start at `cells`. It has `unrolled` planes, a constant, or
 * any number from there on if `more`. */
INLINE void add_line(const task *t, reducer *r, __global const cell *cells, cell total,
                     position planes, const uint unrolled, const bool more) {
    UNROLL for (position p = 0; p < 4; p++) {
        if (p < unrolled) total -= add_cell(t, r, cells[p]);
    }
    for (position p = unrolled; more && p < planes; p++) total -= add_cell(t, r, cells[p]);
    add_cell(t, r, total);
}

INLINE reducer start_term(const task *t, uint term, position listed) {
    __global const tbn_function *function = term_function(t, term);
    return (reducer){term, FRACTIONAL ? 1 : function->memo_size, t->memo + function->memo, listed};
}

#if LANES == 1

/* A term's block must fit in what a list leaves of the working memory. */
enum {
    BLOCK_LINES = 512,
    LONG_LIST = WORK_BYTES / sizeof(large_count) - BLOCK_LINES * TBN_MAX_PLANE_STATES
};

/* The lines of a block that are not empty, which are often few. All terms go by this list. */
typedef struct line_list {
    position count;
    cell weight;
    struct {
        uint start;
        cell total;
    } lines[BLOCK_LINES];
} line_list;

INLINE void list_lines(const task *t, matrix m, uint first, line_list *list) {
    position count = 0;
    cell weight = 0;
    for (uint line = first; line < min(first + BLOCK_LINES, m.lines); line++) {
        const cell total = m.cells[line * t->job.stride + t->job.plane_count];
        list->lines[count].start = line * t->job.stride;
        list->lines[count].total = total;
        weight += total;
        count += total != 0;
    }
    list->count = count;
    list->weight = weight;
}

INLINE void add_lines(const task *t, reducer *r, matrix m, const line_list *list,
                      const uint unrolled, const bool more) {
    const tbn_term term = job_terms(t)[r->term];
    r->weight = list->weight;
    for (position i = 0; i < list->count; i++) {
        __global const cell *cells = m.cells + term.offset + list->lines[i].start;
        if (unrolled > 1) PREFETCH(cells + 32); /* for the terms to come */
        add_line(t, r, cells, list->lines[i].total, term.plane_count, unrolled, more);
    }
}

/* A job with no planes has one cell a line, which is too little to turn a loop for. */
INLINE void add_plain(const task *t, reducer *r, matrix m, uint first) {
    const position stride = t->job.stride;
    __global const cell *cells = m.cells + first * stride;
    __global const cell *stop = m.cells + min(first + BLOCK_LINES, m.lines) * stride;
    for (; cells + 3 * stride < stop; cells += 4 * stride) {
        UNROLL for (position i = 0; i < 4; i++) r->weight += add_cell(t, r, cells[i * stride]);
    }
    for (; cells < stop; cells += stride) r->weight += add_cell(t, r, *cells);
}

STAGE void sum_terms(const task *restrict t, matrix m, uint axis, __global tbn_sum *results) {
    position listed = 0;
    for (uint first = 0; first < m.lines; first += BLOCK_LINES) {
        line_list list;
        if (t->job.plane_count) list_lines(t, m, first, &list);
        for (uint i = 0; i < t->job.term_count; i++) {
            if (job_terms(t)[i].axis != axis) continue;
            reducer r = start_term(t, i, listed);
            switch (t->job.plane_count ? job_terms(t)[i].plane_count : -1) {
            case -1: add_plain(t, &r, m, first); break;
            case 0: add_lines(t, &r, m, &list, 0, false); break;
            case 1: add_lines(t, &r, m, &list, 1, false); break;
            case 2: add_lines(t, &r, m, &list, 2, false); break;
            case 3: add_lines(t, &r, m, &list, 3, false); break;
            default: add_lines(t, &r, m, &list, 4, true);
            }
            results[i] = first ? tbn_sum_add(results[i], sum_of(&r)) : sum_of(&r);
            listed = r.listed;
            if (listed < LONG_LIST) continue;
            add_listed(t, listed, results);
            listed = 0;
        }
    }
    add_listed(t, listed, results);
}

#else

/* Adds up the members' results. The sum is that of the team's first member. */
INLINE tbn_sum sum_team(const task *t, tbn_sum own, teams crew) {
    WORK tbn_sum *shared = (WORK tbn_sum *)t->work + LANE;
    for (uint step = crew.size / 2; step > 0; step /= 2) {
        *shared = own;
        SYNC();
        if (crew.member < step) own = tbn_sum_add(own, shared[step]);
        SYNC();
    }
    return own;
}

/* Each team takes a term, and each of its members some of the lines. */
STAGE void sum_terms(const task *restrict t, matrix m, uint axis, __global tbn_sum *results) {
    const teams crew = form_teams(t->job.term_count, 1);
    for (uint first = 0; first < t->job.term_count; first += crew.count) {
        const uint i = min(first + crew.team, t->job.term_count - 1);
        const bool mine = i == first + crew.team && job_terms(t)[i].axis == axis;
        reducer r = start_term(t, i, 0);
        const tbn_term term = job_terms(t)[i];
        for (uint line = crew.member; mine && line < m.lines; line += crew.size) {
            __global const cell *cells = m.cells + line * t->job.stride;
            const cell total = cells[t->job.plane_count];
            r.weight += total;
            add_line(t, &r, cells + term.offset, total, term.plane_count, 0, true);
        }
        const tbn_sum sum = sum_team(t, tbn_sum_add(sum_of(&r), r.evaluated), crew);
        if (mine && crew.member == 0) results[i] = sum;
    }
}

#endif

STAGE matrix sum_out(const task *restrict t, uint axis) {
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
            for (uint state = 0; state < states; state++) sum += SIXTEEN(from + state * inner + i);
            SIXTEEN(to + i) = sum;
        }
        for (; i < inner; i += crew.size) {
            cell sum = 0;
            for (uint state = 0; state < states; state++) sum += from[state * inner + i];
            to[i] = sum;
        }
    }
    return (matrix){t->cells + size, t->job.lines / states};
}

INLINE void reduce(const task *t, __global tbn_sum *results) {
    for (uint axes = t->job.axes; axes != 0;) {
        const uint axis = 31 - clz(axes);
        axes ^= 1u << axis;
        matrix m = {t->cells, t->job.lines};
        if (axis != TBN_NO_AXIS) m = sum_out(t, axis);
        SYNC();
        sum_terms(t, m, axis, results + t->job.results);
        SYNC();
    }
}

#endif
