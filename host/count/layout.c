/* Builds a slab's layouts on the device. */
#include "count/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "count/view.h"

enum { WEIGHT_BITS = 64, BYTES_WORTH_A_THREAD = 1 << 20 };

/* Rows [begin, begin + rows) of every column of the table, each padded to `stride`. */
typedef struct upload {
    const tbn_residence *residence;
    size_t begin, rows, stride, tasks;
    uint8_t *bytes;
} upload;

static void copy_columns(void *data, size_t task) {
    const upload *job = data;
    const tbn_table *table = job->residence->table;
    for (size_t c = task * table->column_count / job->tasks;
         c < (task + 1) * table->column_count / job->tasks; c++) {
        const size_t size = tbn_code_size(table->columns[c].state_count);
        uint8_t *to = job->bytes + job->residence->units[c] * job->stride;
        memcpy(to, (const uint8_t *)table->columns[c].codes + job->begin * size, job->rows * size);
        memset(to + job->rows * size, 0, (job->stride - job->rows) * size);
        for (size_t row = job->rows; row < job->stride; row++)
            to[row * size] = (uint8_t)job->residence->modes[c];
    }
}

static void copy_table(void *data, void *bytes) {
    upload *job = data;
    job->bytes = bytes;
    tbn_parallel_for(job->tasks, copy_columns, job);
}

/* Uploads the rows that a slab reads. With one slab that happens once for all of a table's views.
 */
static tbn_status upload_source(tbn_view *view, const tbn_slab *slab, upload *job,
                                tbn_buffer *source) {
    tbn_residence *residence = view->residence;
    const size_t begin = slab->begin - TBN_MIN(slab->begin, view->layouts.longest_lag);
    *job = (upload){.residence = residence, .begin = begin, .rows = slab->end - begin};
    job->stride = tbn_round_up(job->rows, TBN_ROW_ALIGNMENT);
    const size_t size = residence->units[residence->table->column_count] * job->stride;
    job->tasks = tbn_divide_up(size, BYTES_WORTH_A_THREAD);
    const bool is_shared = view->layouts.slab_count == 1;
    if (is_shared && residence->source.memory)
        return tbn_buffer_share(view->driver, &residence->source, source);
    TBN_TRY(tbn_buffer_produce(view->driver, source, size, copy_table, job));
    return is_shared ? tbn_buffer_share(view->driver, source, &residence->source) : TBN_OK;
}

static tbn_status launch(tbn_view *view, tbn_entry entry, const tbn_argument *arguments,
                         size_t argument_count, size_t bytes) {
    enum { BYTES_WORTH_A_GROUP = 1 << 15, WAVES = 4 };
    const size_t groups =
        TBN_MIN(tbn_divide_up(bytes, BYTES_WORTH_A_GROUP), (size_t)view->device->groups * WAVES);
    return tbn_driver_run(view->driver, view->kernels->entries[entry], arguments, argument_count,
                          groups, view->device->lanes);
}

/* The bits of a row's weight that put it in a segment. A plain layout has only segment 0. */
static uint64_t segment_bits(const tbn_view *view, size_t row, bool by_bit) {
    if (view->used && !view->used[row]) return 0;
    return by_bit ? tbn_weight_as_cell(view, view->weights[row]) : 1;
}

/* Sets the layout's size and segments, and `starts` to where each bit's segment begins. */
static tbn_status cut_segments(tbn_view *view, const tbn_slab *slab, bool by_bit,
                               tbn_layout *layout, uint32_t starts[WEIGHT_BITS]) {
    uint32_t sizes[WEIGHT_BITS] = {view->layouts.direct ? (uint32_t)(slab->end - slab->begin) : 0};
    for (size_t row = slab->begin; !view->layouts.direct && row < slab->end; row++)
        for (uint64_t bits = segment_bits(view, row, by_bit); bits; bits &= bits - 1)
            sizes[__builtin_ctzll(bits)]++;
    tbn_segment segments[WEIGHT_BITS];
    uint32_t end = 0;
    layout->segment_count = 0;
    for (uint32_t bit = 0; bit < WEIGHT_BITS; bit++) {
        starts[bit] = end;
        end += (uint32_t)tbn_round_up(sizes[bit], TBN_ROW_ALIGNMENT);
        if (sizes[bit]) segments[layout->segment_count++] = (tbn_segment){starts[bit], end, bit};
    }
    layout->row_stride = end;
    layout->row_count = by_bit ? end : sizes[0];
    return tbn_buffer_assign(view->driver, &layout->segments, segments,
                             layout->segment_count * sizeof *segments);
}

/* The rows of a layout that is being built. */
typedef struct selection {
    const tbn_view *view;
    const tbn_slab *slab;
    const tbn_layout *layout;
    bool by_bit;
    size_t first_uploaded;
    uint32_t starts[WEIGHT_BITS];
} selection;

static void list_rows(void *data, void *bytes) {
    selection *chosen = data;
    uint32_t *rows = memset(bytes, 0xff, chosen->layout->row_stride * sizeof *rows);
    for (size_t row = chosen->slab->begin; row < chosen->slab->end; row++)
        for (uint64_t bits = segment_bits(chosen->view, row, chosen->by_bit); bits;
             bits &= bits - 1)
            rows[chosen->starts[__builtin_ctzll(bits)]++] =
                (uint32_t)(row - chosen->first_uploaded);
}

static void list_weights(void *data, void *bytes) {
    const selection *chosen = data;
    const tbn_view *view = chosen->view;
    for (size_t row = chosen->slab->begin, i = 0; row < chosen->slab->end; row++) {
        const uint64_t weight = segment_bits(view, row, true);
        if (weight && view->fractional) ((uint64_t *)bytes)[i++] = weight;
        if (weight && !view->fractional) ((uint32_t *)bytes)[i++] = (uint32_t)weight;
    }
}

/* The view's codes would be a copy of the upload, as those of a completed table are in EM. */
static bool is_whole_table(const tbn_view *view) {
    bool same = !view->used && view->column_count == view->residence->table->column_count;
    for (uint32_t c = 0; same && c < view->column_count; c++) same = view->origins[c].column == c;
    return same;
}

static tbn_status make_codes(tbn_view *view, const tbn_slab *slab, bool by_bit,
                             tbn_layout *layout) {
    selection chosen = {.view = view, .slab = slab, .layout = layout, .by_bit = by_bit};
    upload job;
    TBN_TRY(cut_segments(view, slab, by_bit, layout, chosen.starts));
    if (layout->row_count == 0) return TBN_OK;
    if (view->weights && !by_bit)
        TBN_TRY(tbn_buffer_produce(view->driver, &layout->weights,
                                   layout->row_count * tbn_cell_size(view), list_weights, &chosen));
    if (view->layouts.direct || (!by_bit && is_whole_table(view)))
        return upload_source(view, slab, &job, &layout->codes);

    tbn_status status;
    tbn_buffer source = {0}, rows = {0};
    const size_t size = view->layouts.unit_count * layout->row_stride;
    TBN_TRY_GOTO(upload_source(view, slab, &job, &source));
    chosen.first_uploaded = job.begin;
    TBN_TRY_GOTO(tbn_buffer_produce(view->driver, &rows, layout->row_stride * sizeof(uint32_t),
                                    list_rows, &chosen));
    TBN_TRY_GOTO(tbn_buffer_reserve(view->driver, &layout->codes, size));
    const uint64_t source_stride = job.stride;
    const tbn_argument arguments[] = {TBN_BUFFER_ARGUMENT(source),
                                      TBN_VALUE_ARGUMENT(source_stride),
                                      TBN_BUFFER_ARGUMENT(view->layouts.origins),
                                      TBN_BUFFER_ARGUMENT(rows),
                                      TBN_BUFFER_ARGUMENT(view->layouts.columns),
                                      TBN_VALUE_ARGUMENT(view->column_count),
                                      TBN_BUFFER_ARGUMENT(layout->codes),
                                      TBN_VALUE_ARGUMENT(layout->row_stride)};
    status = launch(view, TBN_ENTRY_GATHER_CODES, arguments, TBN_COUNT_OF(arguments), size);
done:
    tbn_buffer_release(&source);
    tbn_buffer_release(&rows);
    return status;
}

static tbn_status make_planes(tbn_view *view, tbn_layout *layout) {
    const size_t size = (view->plane_count + 1) * layout->row_stride / 8;
    TBN_TRY(tbn_buffer_reserve(view->driver, &layout->planes, size));
    const tbn_argument arguments[] = {
        TBN_BUFFER_ARGUMENT(layout->codes),     TBN_BUFFER_ARGUMENT(view->layouts.columns),
        TBN_VALUE_ARGUMENT(view->column_count), TBN_VALUE_ARGUMENT(view->plane_count),
        TBN_BUFFER_ARGUMENT(layout->planes),    TBN_VALUE_ARGUMENT(layout->row_stride)};
    return launch(view, TBN_ENTRY_MAKE_PLANES, arguments, TBN_COUNT_OF(arguments), size);
}

static tbn_status make_one_hot(tbn_view *view, tbn_layout *layout) {
    const size_t size = tbn_round_up(view->plane_count, TBN_STRIPE_PLANES) * layout->row_stride / 8;
    TBN_TRY(tbn_buffer_reserve(view->driver, &layout->one_hot, size));
    const tbn_argument arguments[] = {
        TBN_BUFFER_ARGUMENT(layout->planes), TBN_VALUE_ARGUMENT(view->plane_count),
        TBN_BUFFER_ARGUMENT(layout->one_hot), TBN_VALUE_ARGUMENT(layout->row_stride)};
    return launch(view, TBN_ENTRY_MAKE_ONE_HOT, arguments, TBN_COUNT_OF(arguments), size);
}

static void clear_layout(tbn_layout *layout) {
    tbn_buffer_release(&layout->codes);
    tbn_buffer_release(&layout->weights);
    tbn_buffer_release(&layout->segments);
    tbn_buffer_release(&layout->planes);
    tbn_buffer_release(&layout->one_hot);
}

tbn_status tbn_layout_acquire(tbn_view *view, size_t slab_index, tbn_kernel kernel,
                              const tbn_layout **result) {
    tbn_slab *slab = &view->layouts.slabs[slab_index];
    const bool reads_bits = kernel == TBN_PLANES || kernel == TBN_SCAN;
    const bool by_bit = reads_bits && view->weights;
    tbn_layout *layout = by_bit ? &slab->by_bit : &slab->plain;
    tbn_status status = TBN_OK;
    *result = layout;
    if (!layout->segments.memory) TBN_TRY_GOTO(make_codes(view, slab, by_bit, layout));
    if (layout->row_count == 0) return TBN_OK;
    if (reads_bits && !layout->planes.memory) TBN_TRY_GOTO(make_planes(view, layout));
    if (kernel == TBN_SCAN && !layout->one_hot.memory) status = make_one_hot(view, layout);
done:
    if (status != TBN_OK) clear_layout(layout);
    return status;
}

tbn_status tbn_layout_release(tbn_view *view, size_t slab) {
    if (!view->layouts.streamed) return TBN_OK;
    clear_layout(&view->layouts.slabs[slab].plain);
    clear_layout(&view->layouts.slabs[slab].by_bit);
    return tbn_driver_finish(view->driver);
}

static size_t layout_size(const tbn_layout *layout) {
    return layout->codes.size + layout->planes.size + layout->one_hot.size;
}

size_t tbn_layouts_size(const tbn_layouts *layouts) {
    size_t size = 0;
    for (size_t i = 0; i < layouts->slab_count; i++)
        size += layout_size(&layouts->slabs[i].plain) + layout_size(&layouts->slabs[i].by_bit);
    return size;
}

void tbn_layouts_destroy(tbn_layouts *layouts) {
    for (size_t i = 0; layouts->slabs && i < layouts->slab_count; i++) {
        clear_layout(&layouts->slabs[i].plain);
        clear_layout(&layouts->slabs[i].by_bit);
    }
    tbn_buffer_release(&layouts->columns);
    tbn_buffer_release(&layouts->origins);
    free(layouts->slabs);
    *layouts = (tbn_layouts){0};
}
