/* The whole program. The host embeds this file, with what it includes.
 *
 * A job is counted, the cells that were left out are recovered, and its terms are reduced. Usually
 * it has a place of its own in a buffer of cleared cells, and any number of launches and
 * work-groups add their rows to it before the other steps. The CPU shape can also do it all in one
 * go, in cells that each core reuses and keeps in cache. */
#include "hash.cl"
#include "histogram.cl"
#include "layout.cl"
#include "planes.cl"
#include "reduce.cl"
#include "scan.cl"

#define COUNTING_KERNEL(name)                                                                      \
    KERNEL void name(tbn_launch launch, __global uint *plan,                                       \
                     __global const tbn_column_layout *columns, __global const uchar *codes,       \
                     __global const uchar *bits, __global const tbn_segment *segments,             \
                     __global const cell *weights, __global cell *margins,                         \
                     __global const ulong *memo, __global cell *cells,                             \
                     __global uchar *work_buffer, __global tbn_sum *results)

#define DECLARE_TASK(t, work)                                                                      \
    task t = {launch, plan, columns, codes, bits, segments, weights, margins, memo, work}

/* Tasks with the same rows are neighbours, so that they meet in the device's cache. */
INLINE void take_task(task *t, uint index, __global cell *cells) {
    const tbn_launch launch = t->launch;
    const uint part = index / launch.job_count, job = index % launch.job_count;
    const uint share = divide_up(launch.end - launch.begin, launch.parts * TBN_ROW_ALIGNMENT);
    t->job = *(__global const tbn_job *)(t->plan + t->plan[launch.jobs + job]);
    t->begin = launch.begin + part * share * TBN_ROW_ALIGNMENT;
    t->end = min(t->begin + share * TBN_ROW_ALIGNMENT, launch.end);
    t->cells = cells + (launch.group_cells ? get_group_id(0) * launch.group_cells : t->job.place);
}

#if LANES == 1

STAGE void clear_cells(const task *restrict t) {
    const uint size = divide_up(t->job.lines * t->job.stride, CELL_VECTOR);
    __global cell_vector *cells = (__global cell_vector *)t->cells;
    for (uint i = 0; i < size; i++) cells[i] = 0;
}

INLINE void run_task(const task *t, __global tbn_sum *results) {
    const uint steps = t->launch.steps, method = t->launch.kernel_index;
    if (steps & TBN_STEP_CLEAR) clear_cells(t);
    if (steps & TBN_STEP_COUNT) {
        if (method == TBN_PLANES) count_by_planes(t);
        if (method == TBN_SCAN) count_by_scan(t);
        if (method == TBN_HISTOGRAM) count_by_histogram(t);
        if (method == TBN_HASH) count_by_hash(t);
    }
    if (steps & TBN_STEP_RECOVER) {
        if (method == TBN_PLANES) recover_planes(t);
        if (method == TBN_SCAN) recover_scan(t);
    }
    if (steps & TBN_STEP_REDUCE) reduce(t, results);
}

/* There is a work-group for each core, which draws tickets for tasks until none is left. */
COUNTING_KERNEL(run_tasks) {
    DECLARE_TASK(t, work_buffer + get_group_id(0) * WORK_BYTES);
    const uint tasks = launch.job_count * launch.parts;
    for (uint first; (first = (atomic_inc(plan) - launch.first_ticket) * launch.grain) < tasks;) {
        for (uint i = first; i < min(first + launch.grain, tasks); i++) {
            take_task(&t, i, cells);
            run_task(&t, results);
        }
    }
}

#else

/* There is a work-group for each task, and a kernel for each step, with the registers and the
 * local memory that it alone needs. Word 0 of the plan counts the groups that have finished. */
#define TASK_KERNEL(name, work_bytes, step)                                                        \
    COUNTING_KERNEL(name) {                                                                        \
        __local ulong2 work[(work_bytes) / sizeof(ulong2)];                                        \
        DECLARE_TASK(t, (WORK uchar *)work);                                                       \
        take_task(&t, get_group_id(0), cells);                                                     \
        step;                                                                                      \
        report_finished(plan);                                                                     \
    }

TASK_KERNEL(count_planes, WORK_BYTES, count_by_planes(&t))
TASK_KERNEL(count_scan, WORK_BYTES, count_by_scan(&t))
TASK_KERNEL(count_histogram, WORK_BYTES, count_by_histogram(&t))
TASK_KERNEL(count_hash, WORK_BYTES, count_by_hash(&t))
TASK_KERNEL(recover_from_planes, sizeof(ulong2), recover_planes(&t))
TASK_KERNEL(recover_from_scan, sizeof(ulong2), recover_scan(&t))
TASK_KERNEL(reduce_terms, LANES * sizeof(tbn_sum), reduce(&t, results))

#endif
