/* Counting by histogram: each row adds its weight to the cell that its codes name.
 *
 * A column's codes are bytes, or words if it has more than 256 states. A small table is counted in
 * working memory, in several interleaved copies: neighbouring rows often share a cell, and would
 * wait for each other. */
#ifndef TBN_KERNELS_HISTOGRAM_CL
#define TBN_KERNELS_HISTOGRAM_CL

#include "task.cl"

/* The copies together stay within a GPU's local memory, or a CPU's first cache. */
enum { COPY_CELLS = TBN_GPU_WORK_BYTES / sizeof(cell), MAX_COPIES = LANES == 1 ? 4 : 8 };

/* Adds a run of rows, none of which is past the end if `whole`. The other flags are constants. */
INLINE void add_run(const task *t, WORK cell *copies, uint shift, uint row, const bool in_work,
                    const bool whole) {
    key_run keys;
    make_keys(t, 0, t->job.size, row, &keys);
    if (in_work) {
        UNROLL for (uint i = 0; i < KEY_ROWS; i++) keys.rows[i] =
            keys.rows[i] << shift | ((LANES == 1 ? i : LANE) & ((1u << shift) - 1));
    }
#if LANES == 1
    if (!in_work) copies = t->cells;
    if (whole && !t->launch.weighted && (in_work || !is_shared(t))) {
        _Pragma("unroll 16") for (uint i = 0; i < KEY_ROWS; i++) copies[keys.rows[i]]++;
        return;
    }
#else
    UNROLL
#endif
    for (uint i = 0; i < KEY_ROWS; i++) {
        if (!whole && row + i >= t->end) continue;
        if (!in_work)
            add_to_cell(t, keys.rows[i], row_weight(t, row + i));
        else if (LANES == 1)
            copies[keys.rows[i]] += row_weight(t, row + i);
        else
            atomic_add_work(copies + keys.rows[i], row_weight(t, row + i));
    }
}

INLINE void add_all_rows(const task *t, WORK cell *copies, uint shift, const bool in_work) {
    uint row = t->begin + LANE * KEY_ROWS;
    for (; row + KEY_ROWS <= t->end; row += LANES * KEY_ROWS)
        add_run(t, copies, shift, row, in_work, true);
    if (row < t->end) add_run(t, copies, shift, row, in_work, false);
}

INLINE void count_by_histogram(const task *t) {
    const uint cells = t->job.lines;
    uint shift = 0;
    while (2u << shift <= MAX_COPIES && cells <= COPY_CELLS >> (shift + 1) &&
           cells <= sub_sat(t->end, t->begin) >> (shift + 4))
        shift++;
    WORK cell *copies = (WORK cell *)t->work;
    if (cells > WORK_BYTES / sizeof(cell) || (shift == 0 && !is_shared(t))) {
        add_all_rows(t, copies, 0, false);
        return;
    }
    FOR_LANES(i, cells << shift) copies[i] = 0;
    SYNC();
    add_all_rows(t, copies, shift, true);
    SYNC();
    FOR_LANES(i, cells) {
        cell sum = 0;
        for (uint copy = 0; copy < 1u << shift; copy++) sum += copies[(i << shift) + copy];
        add_to_cell(t, i, sum);
    }
}

#endif
