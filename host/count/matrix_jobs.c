/* The host's side of bit planes and grouped scans, which count a base with many extensions. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "count/methods.h"

tbn_matrix tbn_matrix_of(const tbn_view *view, const tbn_group *group) {
    tbn_matrix matrix = {.group = group,
                         .lines = tbn_cell_count(view, group->base),
                         .first_plane = view->plane_count,
                         .consecutive = true,
                         .known = group->ascending ? TBN_MAX(view->margin_levels, 1) : 1};
    uint32_t previous = TBN_NO_COLUMN;
    for (size_t i = 0; i < group->count; i++) {
        const tbn_request *request = &group->requests[i];
        const tbn_column_facts *column = &view->facts[request->extension];
        if (!column->has_planes) continue;
        matrix.terms++;
        matrix.summed_width += request->without == TBN_NO_COLUMN ? column->states : 1;
        if (request->extension == previous) continue;
        previous = request->extension;
        matrix.consecutive &= matrix.tables++ == 0 || column->first_plane == matrix.end_plane;
        matrix.planes += column->states - 1;
        matrix.first_plane = TBN_MIN(matrix.first_plane, column->first_plane);
        matrix.end_plane = TBN_MAX(matrix.end_plane, column->first_plane + column->states - 1);
    }
    return matrix;
}

/* A scan's lines hold whole runs of planes, from the first that is wanted to the last. */
static tbn_job outline(const tbn_matrix *matrix, tbn_kernel kernel) {
    tbn_job job = {.size = matrix->group->base.size,
                   .plane_count = matrix->planes,
                   .plane_list = !matrix->consecutive,
                   .first_plane = matrix->first_plane,
                   .known = matrix->known,
                   .keep = matrix->keep,
                   .parts = 1,
                   .term_count = matrix->terms};
    if (kernel == TBN_SCAN) {
        job.plane_list = 0;
        job.first_plane -= job.first_plane % TBN_LINE_ALIGNMENT;
        job.plane_count =
            (uint32_t)tbn_round_up(matrix->end_plane - job.first_plane, TBN_LINE_ALIGNMENT);
    }
    job.stride = (uint32_t)tbn_round_up(job.plane_count + 1, TBN_LINE_ALIGNMENT);
    return job;
}

/* Twice the matrix, since summing out a constant column leaves one as large. */
static double cells_needed(const tbn_matrix *matrix, const tbn_job *job) {
    return (matrix->group->ascending ? 1 : 2) * matrix->lines * job->stride;
}

/* What happens after the counting. Clearing and subtraction go a vector at a time. */
static double finishing_cost(const tbn_view *view, const tbn_matrix *matrix, const tbn_job *job) {
    if (job->size > TBN_MAX_AXES || cells_needed(matrix, job) > (double)tbn_job_cell_limit(view))
        return INFINITY;
    return view->kernels->rates.cell * matrix->lines *
           (matrix->summed_width + job->stride / 4.0 + 12.0 * job->size);
}

/* The unit of work is one row in one cell, and building a mask is worth three cells. */
double tbn_planes_cost(const tbn_view *view, const tbn_matrix *matrix) {
    const tbn_set base = matrix->group->base;
    const tbn_job job = outline(matrix, TBN_PLANES);
    double by_depth[TBN_MARGIN_LEVELS + 1] = {1}, lines = matrix->lines;
    for (size_t i = 0; i < base.size; i++) {
        const tbn_column_facts *column = &view->facts[base.columns[i]];
        if (!column->has_planes) return INFINITY;
        for (size_t depth = matrix->known; depth > 0; depth--)
            by_depth[depth] += by_depth[depth - 1] * (column->states - 1);
    }
    for (size_t depth = 0; depth < matrix->known; depth++) lines -= by_depth[depth];
    const double rows = (double)view->bit_count + 2 * TBN_ROW_ALIGNMENT;
    return view->kernels->rates.work[TBN_PLANES] * rows * lines * (matrix->planes + 4) +
           finishing_cost(view, matrix, &job);
}

/* The unit of work is one row of one stripe. Sorting a row costs about as much, and so does
 * emptying the counters of a group for every few dozen. */
double tbn_scan_cost(const tbn_view *view, const tbn_matrix *matrix) {
    enum { ROWS_PER_EMPTYING = 48 };
    const bool cpu_shape = view->device->lanes == 1;
    const tbn_set base = matrix->group->base;
    const tbn_job job = outline(matrix, TBN_SCAN);
    if (matrix->planes == 0 ||
        matrix->lines > (cpu_shape ? TBN_CPU_SCAN_GROUPS : TBN_GPU_SCAN_GROUPS))
        return INFINITY;
    double skipped = 1;
    for (size_t i = 0; i < base.size; i++) skipped *= view->facts[base.columns[i]].omitted_share;
    const double rows = (double)view->bit_count, read = rows * (1 - skipped);
    const double chunks = ceil(rows / (cpu_shape ? TBN_CPU_SCAN_ROWS : TBN_GPU_SCAN_ROWS));
    const size_t stripes = tbn_divide_up(matrix->end_plane, TBN_STRIPE_PLANES) -
                           matrix->first_plane / TBN_STRIPE_PLANES;
    const double emptyings = TBN_MIN(matrix->lines * chunks, read);
    const double work = rows * (0.25 + base.size / 32.0) + read +
                        (double)stripes * (read + ROWS_PER_EMPTYING * emptyings);
    return view->kernels->rates.work[TBN_SCAN] * work + finishing_cost(view, matrix, &job);
}

static void write_terms(const tbn_view *view, const tbn_group *group, tbn_job_space space) {
    tbn_job *job = space.job;
    uint32_t previous = TBN_NO_COLUMN, offset = 0, listed = 0, axes = 0;
    for (size_t i = 0; i < group->count; i++) {
        const tbn_request *request = &group->requests[i];
        const tbn_column_facts *column = &view->facts[request->extension];
        if (!column->has_planes) continue;
        if (request->extension != previous) {
            previous = request->extension;
            offset = job->plane_list ? listed : column->first_plane - job->first_plane;
            for (uint32_t p = 0; job->plane_list && p < column->states - 1; p++)
                space.planes[listed++] = column->first_plane + p;
        }
        const uint16_t planes = request->without == previous ? 0 : (uint16_t)(column->states - 1);
        const uint16_t axis = tbn_axis_of(group->base, request->without);
        axes |= 1u << axis;
        *space.terms++ = (tbn_term){request->function, offset, planes, axis};
        *space.tags++ = request->tag;
    }
    job->axes = group->sums ? axes : 0;
}

tbn_status tbn_matrix_add(tbn_view *view, const tbn_matrix *matrix, tbn_kernel kernel,
                          double cost) {
    const tbn_group *group = matrix->group;
    tbn_job job = outline(matrix, kernel);
    tbn_job_space space;
    job.lines = (uint32_t)matrix->lines;
    TBN_TRY(tbn_queue_add(view, kernel, &job, (size_t)cells_needed(matrix, &job), cost, group->sums,
                          &space));
    for (size_t i = 0; i < job.size; i++) space.columns[i] = group->base.columns[i];
    write_terms(view, group, space);
    return TBN_OK;
}
