/* Counting by histogram: each row adds its weight to the cell that its key names.
 *
 * A small table is counted in working memory, in several interleaved copies: neighbouring rows
 * often share a cell, and would wait for each other. */
#ifndef TBN_KERNELS_HISTOGRAM_CL
#define TBN_KERNELS_HISTOGRAM_CL

#include "keys.cl"

/* The copies together stay within a GPU's local memory, or a CPU's first cache. */
enum { COPY_CELLS = TBN_GPU_WORK_BYTES / sizeof(cell), MAX_COPIES = LANES == 1 ? 4 : 8 };

/* Where rows are added. Cell i of copy c is at i << shift | c. */
typedef struct histogram {
    bool in_work; /* or else in the job's cells, with one copy */
    uint shift;
} histogram;

INLINE void add_rows_from(const task *t, histogram h, uint begin) {
    WORK cell *copies = (WORK cell *)t->work + (LANE & ((1u << h.shift) - 1));
    for (uint row = begin + LANE * KEY_ROWS; row < t->end; row += LANES * KEY_ROWS) {
        key_run keys;
        make_keys(t, 0, t->job.size, row, &keys);
        UNROLL_ON_GPU for (uint i = 0; i < KEY_ROWS; i++) {
            if (row + i >= t->end) break;
            if (!h.in_work)
                add_to_cell(t, keys.rows[i], row_weight(t, row + i));
            else if (LANES == 1)
                copies[keys.rows[i] << h.shift] += row_weight(t, row + i);
            else
                atomic_add_work(copies + (keys.rows[i] << h.shift), row_weight(t, row + i));
        }
    }
}

#if LANES == 1

enum { BLOCK_ROWS = TBN_ROW_ALIGNMENT, BLOCK_RUNS = BLOCK_ROWS / KEY_ROWS, CACHE_LINE = 64 };

#define ADD_BLOCK(places)                                                                          \
    if (t->launch.weighted) {                                                                      \
        __global const cell *weights = t->weights + row;                                           \
        UNROLL_BY(8) for (position i = 0; i < BLOCK_ROWS; i++) target[(places)[i]] += weights[i];  \
    } else {                                                                                       \
        UNROLL_BY(16) for (position i = 0; i < BLOCK_ROWS; i++) target[(places)[i]]++;             \
    }

/* Adds whole blocks of rows, with nothing in their loops but the additions. Returns the next row.
 */
INLINE uint add_blocks(const task *t, histogram h) {
    __global cell *target = h.in_work ? (WORK cell *)t->work : t->cells;
    const short_key_vector copy = turns_of(h.shift);
    uint row = t->begin;
    for (; (h.in_work || !is_shared(t)) && row + BLOCK_ROWS <= t->end; row += BLOCK_ROWS) {
        for (uint axis = 0; axis < t->job.size; axis++) {
            __global const uchar *ahead = base_codes(t, axis) + row + 2 * BLOCK_ROWS;
            UNROLL for (uint i = 0; i < BLOCK_ROWS; i += CACHE_LINE) PREFETCH(ahead + i);
        }
        if (t->job.lines > USHRT_MAX) {
            key_run runs[BLOCK_RUNS];
            for (uint i = 0; i < BLOCK_RUNS; i++)
                make_keys(t, 0, t->job.size, row + i * KEY_ROWS, &runs[i]);
            ADD_BLOCK((const uint *)runs)
            continue;
        }
        short_key_run runs[BLOCK_RUNS];
        for (uint i = 0; i < BLOCK_RUNS; i++) {
            make_short_keys(t, 0, t->job.size, row + i * KEY_ROWS, &runs[i]);
            UNROLL for (uint v = 0; v < SHORT_KEY_VECTORS; v++) {
                runs[i].vectors[v] = runs[i].vectors[v] << (ushort)h.shift | copy;
            }
        }
        ADD_BLOCK((const ushort *)runs)
    }
    return row;
}

#else
#define add_blocks(t, h) ((t)->begin)
#endif

STAGE void count_by_histogram(const task *restrict t) {
    const uint cells = t->job.lines;
    histogram h = {false, 0};
    while (2u << h.shift <= MAX_COPIES && cells <= COPY_CELLS >> (h.shift + 1) &&
           cells <= sub_sat(t->end, t->begin) >> (h.shift + 4))
        h.shift++;
    h.in_work = cells <= WORK_BYTES / sizeof(cell) && (h.shift > 0 || is_shared(t));
    const uint copied = h.in_work ? cells : 0;
    WORK cell *copies = (WORK cell *)t->work;
    FOR_LANES(i, divide_up(copied << h.shift, CELL_VECTOR)) {
        ((WORK cell_vector *)copies)[i] = 0;
    }
    SYNC();
    add_rows_from(t, h, add_blocks(t, h));
    SYNC();
    FOR_LANES(i, copied) {
        cell sum = 0;
        for (uint copy = 0; copy < 1u << h.shift; copy++) sum += copies[(i << h.shift) + copy];
        add_to_cell(t, i, sum);
    }
}

#endif
