/* Decides what a view's layouts hold, and how they are cut to fit the device. */
#include <stdlib.h>

#include "base/memory.h"
#include "count/view.h"

enum {
    PLANES_WORTH_SCANNING = 256, /* from here on, one-hot rows are built with the view */
    SPARE_BYTES = 64 << 20,      /* a layout may always take this much */
    MOST_SLAB_ROWS = 1 << 30,    /* so that the kernels' 32-bit row numbers have room to spare */
};

static size_t one_hot_bytes(const tbn_view *view) {
    return tbn_divide_up(view->plane_count, TBN_STRIPE_PLANES) * (TBN_STRIPE_PLANES / 8);
}

static tbn_status describe_columns(tbn_view *view) {
    tbn_layouts *layouts = &view->layouts;
    const tbn_residence *residence = view->residence;
    uint32_t *origins;
    view->plane_count = 0;
    if (!view->columns) TBN_TRY(TBN_ALLOCATE(view->context, view->columns, view->column_count));
    TBN_TRY(TBN_ALLOCATE(view->context, origins, 2 * (size_t)view->column_count));
    for (size_t c = 0; c < view->column_count; c++) {
        tbn_column_facts *facts = &view->facts[c];
        const tbn_view_column origin = view->origins[c];
        facts->has_planes = facts->states <= TBN_MAX_PLANE_STATES;
        facts->first_plane = view->plane_count;
        view->plane_count += tbn_plane_count(facts);
        view->columns[c] = (tbn_column_layout){
            facts->states, residence->modes[origin.column], facts->first_plane,
            layouts->direct ? residence->units[origin.column] : layouts->unit_count};
        layouts->unit_count += (uint32_t)tbn_code_size(facts->states);
        layouts->longest_lag = TBN_MAX(layouts->longest_lag, origin.lag);
        origins[2 * c] = residence->units[origin.column];
        origins[2 * c + 1] = origin.lag;
    }
    const tbn_status status = tbn_buffer_assign(view->driver, &layouts->origins, origins,
                                                2 * sizeof *origins * view->column_count);
    free(origins);
    TBN_TRY(status);
    return tbn_buffer_assign(view->driver, &layouts->columns, view->columns,
                             view->column_count * sizeof *view->columns);
}

/* One-hot rows are wasteful on a narrow table, and any bit layout is with long weights. */
static void size_bit_layouts(tbn_view *view) {
    tbn_layouts *layouts = &view->layouts;
    const size_t allowed = TBN_MAX(view->row_count * layouts->unit_count * 5 / 4, SPARE_BYTES);
    const size_t codes = view->weights ? view->bit_count * layouts->unit_count : 0;
    const size_t one_hot = view->bit_count * one_hot_bytes(view);
    const bool forced = view->method == TBN_METHOD_PLANES || view->method == TBN_METHOD_SCAN;
    if (!forced && (codes > allowed || view->method != TBN_METHOD_AUTO)) return;
    /* Both methods start with a job that counts every plane. */
    if (tbn_round_up(view->plane_count + 1, TBN_LINE_ALIGNMENT) > tbn_job_cell_limit(view)) return;
    layouts->bytes[TBN_PLANES] =
        codes + tbn_divide_up(view->bit_count * (view->plane_count + 1), 8);
    if (view->method == TBN_METHOD_SCAN || (!forced && one_hot <= allowed))
        layouts->bytes[TBN_SCAN] = one_hot;
}

static size_t most_bits_in_a_weight(const tbn_view *view) {
    int most = 1;
    for (size_t row = 0; view->weights && row < view->residence->table->row_count; row++)
        most = TBN_MAX(most, __builtin_popcountll(view->weights[row]));
    return (size_t)most;
}

static tbn_status cut_slabs(tbn_view *view) {
    tbn_layouts *layouts = &view->layouts;
    const tbn_table *table = view->residence->table;
    const size_t copies = layouts->bytes[TBN_PLANES] ? most_bits_in_a_weight(view) : 1;
    const size_t row_bytes[] = {view->residence->units[table->column_count],
                                layouts->direct ? 0 : layouts->unit_count + sizeof(tbn_weight),
                                view->weights ? copies * (layouts->unit_count + sizeof(uint32_t))
                                              : 0,
                                copies * tbn_divide_up(view->plane_count + 1, 8),
                                layouts->bytes[TBN_SCAN] ? copies * one_hot_bytes(view) : 0};
    size_t widest = 1, together = 0;
    for (size_t i = 0; i < TBN_COUNT_OF(row_bytes); i++) {
        widest = TBN_MAX(widest, row_bytes[i]);
        together += row_bytes[i];
    }
    const uint64_t limit = view->device->options.memory_limit;
    const size_t memory = limit ? TBN_MIN(limit, view->device->memory) : view->device->memory;
    /* A tenth of a buffer is left for padding. An upload also has the rows that lags reach. */
    const size_t buffer = view->driver->max_buffer / 10 * 9, uploaded = buffer / row_bytes[0];
    size_t rows = TBN_MIN(buffer / widest, memory / together);
    if (table->row_count > rows && uploaded > layouts->longest_lag)
        rows = TBN_MIN(rows, uploaded - layouts->longest_lag);
    rows = TBN_MAX(TBN_MIN(rows, MOST_SLAB_ROWS / copies), TBN_ROW_ALIGNMENT);
    layouts->slab_count = tbn_divide_up(table->row_count, rows);
    layouts->streamed = layouts->slab_count > 1 && table->row_count > memory / together;
    TBN_TRY(TBN_ALLOCATE(view->context, layouts->slabs, layouts->slab_count));
    for (size_t i = 0; i < layouts->slab_count; i++)
        layouts->slabs[i] =
            (tbn_slab){.begin = i * rows, .end = TBN_MIN((i + 1) * rows, table->row_count)};
    return TBN_OK;
}

tbn_status tbn_layouts_create(tbn_view *view) {
    tbn_layouts *layouts = &view->layouts;
    layouts->direct = !view->used && !view->weights;
    TBN_TRY(describe_columns(view));
    size_bit_layouts(view);
    TBN_TRY(cut_slabs(view));

    /* The planner builds the others once they would have paid for themselves. */
    const bool forced = view->method != TBN_METHOD_AUTO;
    const bool cheap = view->bit_count <= view->row_count;
    layouts->built[TBN_PLANES] = layouts->bytes[TBN_PLANES] && (forced || cheap);
    layouts->built[TBN_SCAN] = layouts->bytes[TBN_SCAN] &&
                               (forced || (cheap && view->plane_count >= PLANES_WORTH_SCANNING));
    const tbn_kernel widest = layouts->built[TBN_SCAN]     ? TBN_SCAN
                              : layouts->built[TBN_PLANES] ? TBN_PLANES
                                                           : TBN_HISTOGRAM;
    for (size_t slab = 0; !layouts->streamed && slab < layouts->slab_count; slab++) {
        const tbn_layout *layout;
        TBN_TRY(tbn_layout_acquire(view, slab, widest, &layout));
    }
    return tbn_driver_finish(view->driver);
}
