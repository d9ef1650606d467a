/* The whole program. The host embeds this file, with what it includes.
 *
 * A counting kernel's work-groups draw tasks until none is left. Usually a group clears, counts and
 * reduces a job alone, in cells that it reuses and that stay in its cache. When there are too few
 * jobs to fill the device, or too many rows for one launch, each job has a place of its own, and
 * its steps are separate launches. */
#include "hash.cl"
#include "histogram.cl"
#include "layout.cl"
#include "planes.cl"
#include "reduce.cl"
#include "scan.cl"

INLINE void clear_cells(const task *t) {
    const uint key_cells = t->job.key_words * t->job.lines / (sizeof(cell) / sizeof(uint));
    const uint size = divide_up(t->job.lines * t->job.stride + key_cells, CELL_VECTOR);
    FOR_LANES(i, size)((__global cell_vector *)t->cells)[i] = 0;
}

INLINE void run_task(const task *t, uint method, __global tbn_result *results) {
    if (t->launch.steps & TBN_STEP_CLEAR) clear_cells(t);
    SYNC();
    if (t->launch.steps & TBN_STEP_COUNT) {
        if (method == TBN_PLANES) count_by_planes(t);
        if (method == TBN_SCAN) count_by_scan(t);
        if (method == TBN_HISTOGRAM) count_by_histogram(t);
        if (method == TBN_HASH) count_by_hash(t);
    }
    SYNC();
    if (t->launch.steps & TBN_STEP_FINISH) {
        if (method == TBN_PLANES) finish_planes(t);
        if (method == TBN_SCAN) finish_scan(t);
        SYNC();
        reduce(t, results);
    }
}

INLINE uint draw_ticket(const task *t, __global uint *counter) {
    WORK uint *ticket = (WORK uint *)t->work;
    SYNC();
    if (LANE == 0) *ticket = atomic_inc(counter) - t->launch.first_ticket;
    SYNC();
    const uint drawn = *ticket;
    SYNC();
    return drawn;
}

INLINE void run_tasks(task *t, uint method, __global uint *plan, __global cell *cells,
                      __global tbn_result *results) {
    const tbn_launch launch = t->launch;
    const uint tasks = launch.job_count * launch.parts;
    const uint share =
        divide_up(launch.end - launch.begin, launch.parts * TBN_ROW_ALIGNMENT) * TBN_ROW_ALIGNMENT;
    for (uint first; (first = draw_ticket(t, plan) * launch.grain) < tasks;) {
        for (uint i = first; i < min(first + launch.grain, tasks); i++) {
            t->job = *(__global const tbn_job *)(plan + plan[launch.jobs + i % launch.job_count]);
            t->begin = min(launch.begin + i / launch.job_count * share, launch.end);
            t->end = min(t->begin + share, launch.end);
            t->cells =
                cells + (launch.group_cells ? get_group_id(0) * launch.group_cells : t->job.place);
            run_task(t, method, results);
        }
    }
}

#if LANES == 1
#define DECLARE_WORK __global uchar *work = work_buffer + get_group_id(0) * WORK_BYTES
#else
#define DECLARE_WORK __local ulong2 work[WORK_BYTES / sizeof(ulong2)]
#endif

#define COUNTING_KERNEL(name, method)                                                              \
    KERNEL void name(tbn_launch launch, __global uint *plan,                                       \
                     __global const tbn_column_layout *columns, __global const uchar *codes,       \
                     __global const uchar *bits, __global const tbn_segment *segments,             \
                     __global const cell *weights, __global cell *margins,                         \
                     __global const ulong *memo, __global cell *cells,                             \
                     __global uchar *work_buffer, __global tbn_result *results) {                  \
        DECLARE_WORK;                                                                              \
        task t;                                                                                    \
        t.launch = launch, t.plan = plan, t.columns = columns, t.codes = codes, t.bits = bits;     \
        t.segments = segments, t.weights = weights, t.margins = margins, t.memo = memo;            \
        t.work = (WORK uchar *)work;                                                               \
        run_tasks(&t, method, plan, cells, results);                                               \
    }

/* On a GPU each method gets only the registers that it needs. On a CPU one kernel builds faster. */
#if LANES == 1
COUNTING_KERNEL(count_any, launch.kernel_index)
#else
COUNTING_KERNEL(count_planes, TBN_PLANES)
COUNTING_KERNEL(count_scan, TBN_SCAN)
COUNTING_KERNEL(count_histogram, TBN_HISTOGRAM)
COUNTING_KERNEL(count_hash, TBN_HASH)
#endif
