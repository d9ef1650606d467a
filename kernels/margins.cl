/* Margins: counts that a view keeps, so that jobs need not count them again.
 *
 * There is a line for every choice of up to a few planes, with a cell for each plane and then the
 * total: the rows that lie in all the chosen planes and in that one. The line of no planes is
 * complete; the others hold only the planes that come after theirs.
 *
 * The first lines are a table of steps. Planes p0 < p1 < ... have the line TBN_MARGIN_LEVELS +
 * step[0][p0] + step[1][p1] + ..., which is their rank in colexicographic order. */
#ifndef TBN_KERNELS_MARGINS_CL
#define TBN_KERNELS_MARGINS_CL

#include "task.cl"

/* Takes the last digit off a line's number. Returns whether that state has a plane, and which. */
INLINE bool pop_plane(const task *t, uint axis, uint *line, uint *plane) {
    const tbn_column_layout column = base_column(t, axis);
    const uint state = *line % column.states;
    *line /= column.states;
    *plane = column.first_plane + state - (state > column.omitted);
    return state != column.omitted;
}

/* How many of a line's states have planes. */
INLINE uint line_depth(const task *t, uint line) {
    uint depth = 0, plane;
    for (uint axis = t->job.size; axis-- > 0;) depth += pop_plane(t, axis, &line, &plane);
    return depth;
}

/* The line of depth 0. */
INLINE uint omitted_line(const task *t) {
    uint line = 0;
    for (uint axis = 0; axis < t->job.size; axis++)
        line = line * base_column(t, axis).states + base_column(t, axis).omitted;
    return line;
}

INLINE __global cell *margin_line(const task *t, uint line, uint depth) {
    const uint width = t->launch.plane_count + 1;
    uint index = TBN_MARGIN_LEVELS, plane;
    for (uint axis = t->job.size; depth > 0;)
        if (pop_plane(t, --axis, &line, &plane)) index += (uint)t->margins[--depth * width + plane];
    return t->margins + index * width;
}

/* A CPU copies whole vectors, past the planes that it wants; the margins are padded for that. But
 * while they are being kept, another core may be writing the next line. */
INLINE void copy_from_margin(const task *t, __global const cell *margin, __global cell *own,
                             teams crew) {
    const uint planes = t->job.plane_count;
    uint i = crew.member;
    if (LANES == 1 && !t->job.plane_list) {
        for (; i < (t->job.keep ? planes & ~15u : planes); i += 16)
            SIXTEEN(own + i) = SIXTEEN(margin + t->job.first_plane + i);
        i = min(i, planes);
    }
    for (; i < planes; i += crew.size) own[i] = margin[job_plane(t, i)];
    if (crew.member == 0) own[planes] = margin[t->launch.plane_count];
}

/* Fills the lines that the margins know, and gives them the job's deepest lines if it keeps any.
 * The plane of every row also covers the padding, so its own count is not the one to keep. */
STAGE void exchange_margins(const task *restrict t) {
    const tbn_job job = t->job;
    const bool only_one = job.known == 1 && !job.keep;
    const uint first = only_one ? omitted_line(t) : 0, end = only_one ? first + 1 : job.lines;
    const teams crew = form_teams(end - first, 8);
    for (uint line = first + crew.team; line < end; line += crew.count) {
        const uint depth = line_depth(t, line);
        __global cell *own = t->cells + line * job.stride;
        if (depth < job.known) {
            copy_from_margin(t, margin_line(t, line, depth), own, crew);
        } else if (job.keep) {
            __global cell *margin = margin_line(t, line, depth);
            for (uint i = crew.member; i <= job.plane_count; i += crew.size) {
                if (depth == 0 && i == job.plane_count) own[i] = (cell)t->launch.total;
                margin[job_plane(t, i)] = own[i];
            }
        }
    }
}

#endif
