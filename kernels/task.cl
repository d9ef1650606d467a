/* A task is one work-group's share of a job: all of its rows, or a part of them. */
#ifndef TBN_KERNELS_TASK_CL
#define TBN_KERNELS_TASK_CL

#include "shape.cl"

typedef struct task {
    tbn_launch launch;
    __global const uint *plan;
    __global const tbn_column_layout *columns;
    __global const uchar *codes;
    __global const uchar *bits; /* planes or one-hot rows, for the methods that read them */
    __global const tbn_segment *segments;
    __global const cell *weights;
    __global cell *margins;
    __global const ulong *memo;
    WORK uchar *work;

    tbn_job job;
    uint begin, end; /* rows; a last part may begin past its end */
    __global cell *cells;
} task;

INLINE tbn_column_layout base_column(const task *t, uint axis) {
    return t->columns[t->plan[t->job.columns + axis]];
}

/* The plane that is counted in cell `i` of each line. The view's last plane holds every row, and
 * stands for the total. */
INLINE uint job_plane(const task *t, uint i) {
    if (i >= t->job.plane_count) return t->launch.plane_count;
    if (t->job.plane_list) return t->plan[t->job.plane_list + i];
    return min(t->job.first_plane + i, t->launch.plane_count);
}

/* Whether anyone else may be adding to the job's cells. */
INLINE bool is_shared(const task *t) {
    return LANES > 1 || t->launch.parts > 1;
}

INLINE void add_to_cell(const task *t, uint index, cell value) {
    if (!is_shared(t))
        t->cells[index] += value;
    else if (value)
        atomic_add_cell(t->cells + index, value);
}

INLINE cell row_weight(const task *t, uint row) {
    return t->launch.weighted ? t->weights[row] : 1;
}

/* The task's rows within one segment of a bit layout, with their padding; `begin` may then be past
 * `end`. */
INLINE tbn_segment task_segment(const task *t, uint index) {
    const tbn_segment segment = t->segments[index];
    const uint end = divide_up(t->end, TBN_ROW_ALIGNMENT) * TBN_ROW_ALIGNMENT;
    return (tbn_segment){max(segment.begin, t->begin), min(segment.end, end), segment.shift};
}

#endif
