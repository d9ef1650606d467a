#include "count/margins.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/subsets.h"
#include "count/methods.h"

static double margin_cells(const tbn_view *view, uint32_t levels) {
    double lines = TBN_MARGIN_LEVELS;
    for (uint32_t depth = 0; depth < levels; depth++)
        lines += tbn_subset_count(view->plane_count, depth);
    return lines * (view->plane_count + 1) + TBN_LINE_ALIGNMENT;
}

/* A level is worth counting if planes would beat a histogram on a typical set that it serves. */
uint32_t tbn_margins_worthwhile(const tbn_view *view, uint32_t size) {
    if (!view->layouts.built[TBN_PLANES] || view->method == TBN_METHOD_SCAN) return 0;
    uint32_t columns = 0, most_states = 1, levels = 1;
    for (size_t c = 0; c < view->column_count; c++) {
        if (!view->facts[c].has_planes) continue;
        columns++;
        most_states = TBN_MAX(most_states, view->facts[c].states);
    }
    const double *rates = view->kernels->rates.work;
    const double planes = (double)view->plane_count / TBN_MAX(columns, 1);
    const double budget = rates[TBN_HISTOGRAM] * (double)view->row_count /
                          (rates[TBN_PLANES] * (double)view->bit_count);
    double typical = planes, largest = view->plane_count + TBN_LINE_ALIGNMENT;
    for (; levels + 1 < size && levels < TBN_MARGIN_LEVELS; levels++) {
        typical *= planes;
        largest *= most_states;
        if (typical * planes > 2 * budget || largest > (double)tbn_job_cell_limit(view) ||
            margin_cells(view, levels + 1) > (double)tbn_pass_cell_limit(view))
            break;
    }
    return levels;
}

/* step[i][p] is C(p, i + 1), the rank of p as member i, plus the lines of depth i, which come
 * first. */
static void write_steps(void *data, void *bytes) {
    const tbn_view *view = data;
    for (uint32_t i = 0, cell = 0; i < TBN_MARGIN_LEVELS; i++) {
        const double before = tbn_subset_count(view->plane_count, i);
        for (uint32_t p = 0; p <= view->plane_count; p++, cell++) {
            const double step = fmin(before + tbn_subset_count(p, i + 1), UINT32_MAX);
            if (view->fractional)
                ((uint64_t *)bytes)[cell] = (uint64_t)step;
            else
                ((uint32_t *)bytes)[cell] = (uint32_t)step;
        }
    }
}

static tbn_status add_base(tbn_view *view, tbn_set base) {
    uint32_t first = 0;
    for (size_t i = 0; i < base.size; i++) {
        const tbn_column_facts *column = &view->facts[base.columns[i]];
        if (tbn_plane_count(column) == 0) return TBN_OK;
        first = column->first_plane + tbn_plane_count(column);
    }
    const tbn_group group = {.base = base, .ascending = true};
    const tbn_matrix matrix = {.group = &group,
                               .lines = tbn_cell_count(view, base),
                               .planes = view->plane_count - first,
                               .first_plane = first,
                               .consecutive = true,
                               .known = base.size,
                               .keep = true};
    return tbn_matrix_add(view, &matrix, TBN_PLANES, tbn_planes_cost(view, &matrix));
}

/* Each level reads those before it, so it goes in passes of its own. */
tbn_status tbn_margins_extend(tbn_view *view, uint32_t levels) {
    if (levels <= view->margin_levels) return TBN_OK;
    const size_t cell = tbn_cell_size(view);
    TBN_TRY(tbn_queue_flush(view));
    TBN_TRY(tbn_buffer_reserve(view->driver, &view->margins,
                               (size_t)margin_cells(view, levels) * cell));
    if (levels > 1)
        TBN_TRY(tbn_buffer_produce(view->driver, &view->margins,
                                   (size_t)margin_cells(view, 0) * cell, write_steps, view));
    for (uint32_t depth = 0; depth < levels; depth++) {
        uint32_t base[TBN_MARGIN_LEVELS];
        tbn_subset_first(base, depth);
        do {
            TBN_TRY(add_base(view, (tbn_set){base, depth}));
        } while (tbn_subset_next(base, depth, view->column_count));
        TBN_TRY(tbn_queue_flush(view));
    }
    view->margin_levels = levels;
    return TBN_OK;
}
