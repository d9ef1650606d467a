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

/* Gives each row of a run its cell in one of the 2^shift copies. */
INLINE void make_places(const task *t, uint row, uint shift, key_run *places) {
    make_keys(t, 0, t->job.size, row, places);
#if LANES == 1
    const key_vector copy = RUN_OF_16;
#else
    const key_vector copy = LANE;
#endif
    UNROLL for (uint v = 0; v < KEY_VECTORS; v++) {
        places->vectors[v] = places->vectors[v] << shift | (copy & ((1u << shift) - 1));
    }
}

/* Adds the rows from `begin` on to `copies` if `in_work`, or else to the job's cells. */
INLINE void add_rows_from(const task *t, WORK cell *copies, uint shift, uint begin, bool in_work) {
    for (uint row = begin + LANE * KEY_ROWS; row < t->end; row += LANES * KEY_ROWS) {
        key_run places;
        make_places(t, row, shift, &places);
        UNROLL_ON_GPU for (uint i = 0; i < KEY_ROWS; i++) {
            if (row + i >= t->end) break;
            if (!in_work)
                add_to_cell(t, places.rows[i], row_weight(t, row + i));
            else if (LANES == 1)
                copies[places.rows[i]] += row_weight(t, row + i);
            else
                atomic_add_work(copies + places.rows[i], row_weight(t, row + i));
        }
    }
}

INLINE void add_all_rows(const task *t, WORK cell *copies, uint shift, bool in_work) {
    uint row = t->begin;
#if LANES == 1
    /* Whole blocks, with nothing in their loops but the additions. */
    enum { ROWS = TBN_ROW_ALIGNMENT, RUNS = ROWS / KEY_ROWS, CACHE_LINE = 64 };
    __global cell *target = in_work ? copies : t->cells;
    for (; (in_work || !is_shared(t)) && row + ROWS <= t->end; row += ROWS) {
        key_run runs[RUNS];
        const uint *places = (const uint *)runs;
        for (uint i = 0; i < RUNS; i++) make_places(t, row + i * KEY_ROWS, shift, &runs[i]);
        for (uint axis = 0; axis < t->job.size; axis++) {
            __global const uchar *next =
                t->codes + base_column(t, axis).unit * t->launch.row_stride + row + 2 * ROWS;
            UNROLL for (uint i = 0; i < ROWS; i += CACHE_LINE) PREFETCH(next + i);
        }
        if (t->launch.weighted) {
            __global const cell *weights = t->weights + row;
            UNROLL_BY(8) for (position i = 0; i < ROWS; i++) target[places[i]] += weights[i];
        } else {
            UNROLL_BY(16) for (position i = 0; i < ROWS; i++) target[places[i]]++;
        }
    }
#endif
    add_rows_from(t, copies, shift, row, in_work);
}

STAGE void count_by_histogram(const task *restrict t) {
    const uint cells = t->job.lines;
    uint shift = 0;
    while (2u << shift <= MAX_COPIES && cells <= COPY_CELLS >> (shift + 1) &&
           cells <= sub_sat(t->end, t->begin) >> (shift + 4))
        shift++;
    WORK cell *copies = (WORK cell *)t->work;
    const bool in_work = cells <= WORK_BYTES / sizeof(cell) && (shift > 0 || is_shared(t));
    const uint copied = in_work ? cells : 0;
    FOR_LANES(i, divide_up(copied << shift, CELL_VECTOR))((WORK cell_vector *)copies)[i] = 0;
    SYNC();
    add_all_rows(t, copies, shift, in_work);
    SYNC();
    FOR_LANES(i, copied) {
        cell sum = 0;
        for (uint copy = 0; copy < 1u << shift; copy++) sum += copies[(i << shift) + copy];
        add_to_cell(t, i, sum);
    }
}

#endif
