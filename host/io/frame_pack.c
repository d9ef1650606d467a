/* Gives a frame's text, and the small numbers of an array of rows, a byte a cell side by side. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/tasks.h"
#include "io/frame.h"

/* Cells that lie this far apart share their cache lines with other columns, so a tile of rows is
 * packed for all the columns while it is at hand. */
enum { SCATTERED = 32, TILE_ROWS = 1 << 9, TASK_ROWS = 1 << 15, PARALLEL_CELLS = 1 << 17 };

typedef struct packing {
    tbn_packed_frame *made;
    atomic_bool *tiled; /* for each column: it is scattered, and small so far */
} packing;

static tbn_status pack_text(tbn_context *context, void *data, size_t column) {
    const tbn_packed_frame *made = ((const packing *)data)->made;
    if (made->columns[column].type < TBN_CELL_ARROW_TEXT) return TBN_OK;
    return tbn_frame_number_texts(context, made->frame.row_count, &made->columns[column],
                                  &made->packed[column]);
}

static tbn_status pack_rows(tbn_context *context, void *data, size_t task) {
    (void)context;
    const packing *job = data;
    const tbn_packed_frame *made = job->made;
    const size_t end = TBN_MIN((task + 1) * TASK_ROWS, made->frame.row_count);
    for (size_t first = task * TASK_ROWS; first < end; first += TILE_ROWS) {
        const size_t count = TBN_MIN(TILE_ROWS, end - first);
        for (size_t column = 0; column < made->frame.column_count; column++) {
            if (!job->tiled[column]) continue;
            uint8_t *cells = (uint8_t *)made->packed[column].cells + first;
            if (tbn_frame_narrow(&made->columns[column], first, count, cells) >= TBN_SMALL_CODES)
                job->tiled[column] = false;
            for (size_t row = 0; row < count; row++) cells[row]--;
        }
    }
    return TBN_OK;
}

static tbn_status pack(tbn_context *context, packing *job) {
    tbn_packed_frame *made = job->made;
    const size_t rows = made->frame.row_count, count = made->frame.column_count;
    const bool parallel = rows * count >= PARALLEL_CELLS;
    bool any = false;
    for (size_t column = 0; column < count; column++) {
        const tbn_frame_column *source = &made->columns[column];
        if (source->type == TBN_CELL_BOOL || source->type >= TBN_CELL_FLOAT32) continue;
        if (source->stride < SCATTERED || rows < TILE_ROWS) continue;
        made->packed[column].cells = tbn_allocate_bulk(rows, 1);
        if (!made->packed[column].cells) return TBN_NO_MEMORY(context);
        job->tiled[column] = any = true;
    }
    TBN_TRY(tbn_run_tasks(context, 0, any ? tbn_divide_up(rows, TASK_ROWS) : 0, any && parallel,
                          pack_rows, job));
    any = false;
    for (size_t column = 0; column < count; column++) {
        tbn_frame_column *target = &made->columns[column];
        any |= target->type >= TBN_CELL_ARROW_TEXT;
        if (!job->tiled[column]) continue;
        target->type = TBN_CELL_INT8;
        target->cells = made->packed[column].cells;
        target->stride = 1;
    }
    return any ? tbn_run_tasks(context, 0, count, parallel, pack_text, job) : TBN_OK;
}

tbn_status tbn_frame_pack(tbn_context *context, const tbn_frame *frame, tbn_packed_frame *made) {
    const size_t count = frame->column_count;
    packing job = {.made = made};
    TBN_TRY(TBN_ALLOCATE(context, made->columns, count));
    TBN_TRY(TBN_ALLOCATE(context, made->packed, count));
    memcpy(made->columns, frame->columns, count * sizeof *made->columns);
    made->frame = (tbn_frame){made->columns, count, frame->row_count};
    TBN_TRY(TBN_ALLOCATE(context, job.tiled, count));
    const tbn_status status = pack(context, &job);
    free((void *)job.tiled);
    return status;
}

void tbn_packed_frame_clear(tbn_packed_frame *made) {
    for (size_t column = 0; column < made->frame.column_count; column++) {
        free(made->packed[column].cells);
        free((void *)made->packed[column].labels);
        tbn_dictionary_clear(&made->packed[column].texts);
    }
    free(made->columns);
    free(made->packed);
}
