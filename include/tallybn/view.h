/* Views: a table's columns on a device, with a choice of rows, lags and weights. All counting is
 * done on a view, and column numbers below are the view's own. */
#ifndef TALLYBN_VIEW_H
#define TALLYBN_VIEW_H

#include <tallybn/device.h>
#include <tallybn/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_view tbn_view;

/* At row i, this column of the view shows row i - lag of the table's `column`. */
typedef struct tbn_view_column {
    uint32_t column;
    uint32_t lag;
} tbn_view_column;

/* The ways to count. All give the same counts; naming one is for tests and benchmarks, and holds
 * for every table that the method can count. */
typedef enum tbn_method {
    TBN_METHOD_AUTO = 0,
    TBN_METHOD_PLANES,
    TBN_METHOD_SCAN,
    TBN_METHOD_HISTOGRAM,
    TBN_METHOD_HASH
} tbn_method;

typedef struct tbn_view_options {
    size_t size;                    /* set by tbn_view_options_init */
    const tbn_view_column *columns; /* NULL for all of the table's columns, in its order */
    size_t column_count;
    const uint8_t *mask;   /* NULL, or a byte for each table row: 0 leaves the row out */
    const double *weights; /* NULL, or a weight for each table row, in place of the table's own */
    tbn_method method;
} tbn_view_options;

TBN_API void tbn_view_options_init(tbn_view_options *options);

/* Uploads the table and makes a view of it. `options` may be NULL, and is not kept; the device and
 * the table must outlive the view. A row is left out if it is masked, has weight 0, or has a cell
 * in the view's columns that is missing or lies before the first row. A notice says how many rows
 * missing cells cost. A view with no rows is TBN_ERROR_INPUT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_view_create(tbn_device *device, const tbn_table *table,
                                                  const tbn_view_options *options, tbn_view **view);

/* As tbn_view_create for the table of `source`, but with no upload and no notice. Nothing else is
 * inherited: `options` refers to the table. The two views may be destroyed in either order. */
TBN_API TBN_MUST_CHECK tbn_status tbn_view_derive(tbn_view *source, const tbn_view_options *options,
                                                  tbn_view **view);
TBN_API void tbn_view_destroy(tbn_view *view);

TBN_API const tbn_table *tbn_view_table(const tbn_view *view);
TBN_API uint32_t tbn_view_column_count(const tbn_view *view);
TBN_API tbn_view_column tbn_view_column_source(const tbn_view *view, uint32_t column);
TBN_API uint32_t tbn_view_state_count(const tbn_view *view, uint32_t column);

/* The rows that count, and the sum of their weights. */
TBN_API size_t tbn_view_row_count(const tbn_view *view);
TBN_API double tbn_view_weight(const tbn_view *view);

/* Distinct columns, in any order. */
typedef struct tbn_set {
    const uint32_t *columns;
    uint32_t size;
} tbn_set;

/* The occupied cells of a contingency table, sorted by their states, first column first. */
typedef struct tbn_cells {
    size_t count;
    uint32_t size;          /* columns */
    const uint32_t *states; /* `size` states for each cell, in the order of the set's columns */
    const double *weights;  /* each cell's number of rows, or their total weight */
} tbn_cells;

/* Receives the table of set number `index`, which is valid only during the call. The callback must
 * not count or score on the same table. Any status but TBN_OK stops the batch and is returned. */
typedef tbn_status (*tbn_cells_callback)(void *data, size_t index, const tbn_cells *cells);

/* Counts the contingency table of each set, and hands them to `callback` in no particular order.
 * Cost: at most one pass over the rows per set; memory follows the occupied cells. */
TBN_API TBN_MUST_CHECK tbn_status tbn_view_count(tbn_view *view, const tbn_set *sets, size_t count,
                                                 tbn_cells_callback callback, void *data);

#ifdef __cplusplus
}
#endif
#endif
