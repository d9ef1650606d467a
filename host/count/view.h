/* Views, as the counting engine sees them. */
#ifndef TBN_COUNT_VIEW_H
#define TBN_COUNT_VIEW_H

#include <tallybn/view.h>

#include "count/device.h"
#include "count/function.h"
#include "count/layout.h"
#include "count/queue.h"
#include "table/table.h"

/* What the views of one table on one device share. */
typedef struct tbn_residence {
    size_t references;
    const tbn_table *table;
    uint32_t *units;   /* where each column starts in an upload, and then their total */
    uint32_t *modes;   /* each column's commonest state, judged from a sample of rows */
    float *shares;     /* and that state's share of the sample */
    tbn_buffer source; /* the whole table, once a view that fits the device has needed it */
    tbn_queue queue;
    tbn_memo memo;
} tbn_residence;

/* What the planner knows of a column. */
typedef struct tbn_column_facts {
    tbn_digest digest;
    uint32_t states;
    uint32_t first_plane;
    bool has_planes; /* for all its states but one; so a constant column has, with none */
    float omitted_share;
} tbn_column_facts;

struct tbn_view {
    tbn_context *context;
    tbn_device *device;
    tbn_driver *driver;
    const tbn_kernels *kernels;
    tbn_residence *residence;
    tbn_method method;
    LIST_ENTRY(tbn_view) on_device;

    /* With several devices, the same view on the next, which this one owns. */
    tbn_view *twin;
    double requests, planned; /* that this device has then been given, and their nanoseconds */

    uint32_t column_count, plane_count;
    tbn_view_column *origins;
    tbn_column_facts *facts;
    tbn_column_layout *columns;

    uint8_t *used;             /* for each table row; NULL if all are */
    const tbn_weight *weights; /* for each table row; NULL if all that are used weigh 1 */
    tbn_weight *own_weights;
    size_t row_count;
    size_t incomplete;  /* rows that are left out only for a missing cell */
    size_t bit_count;   /* rows in the bit layouts: one for each set bit of each weight */
    size_t light_count; /* rows that weigh less than 2^-11 */
    tbn_weight total;
    int cell_bits;   /* after the point, in a cell: as few as hold every weight, or else 32 */
    bool fractional; /* they are 32, and a cell has 64 bits */

    tbn_layouts layouts;
    tbn_functions functions;
    uint32_t *set; /* room for the planner to build one */
    tbn_buffer margins;
    uint32_t margin_levels; /* the margins know every line with fewer planes than this */
    double forgone[2]; /* nanoseconds that planes and scans would have saved, were they built */
};

/* As tbn_view_create, on one device alone, which may still be opening on this thread. */
TBN_MUST_CHECK tbn_status tbn_view_create_now(tbn_device *device, const tbn_table *table,
                                              const tbn_view_options *options, tbn_view **view);

/* Refuses a view that has lost most of its rows to gaps, unless the table says to drop them. */
TBN_MUST_CHECK tbn_status tbn_view_require_most_rows(const tbn_view *view);

/* Makes the layouts of a view and its twins, where they have none. */
TBN_MUST_CHECK tbn_status tbn_view_lay_out(tbn_view *view);

static inline size_t tbn_cell_size(const tbn_view *view) {
    return view->fractional ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* A weight as the kernels count it. */
static inline uint64_t tbn_weight_as_cell(const tbn_view *view, tbn_weight weight) {
    return weight >> (32 - view->cell_bits);
}

static inline uint32_t tbn_plane_count(const tbn_column_facts *column) {
    return column->has_planes ? column->states - 1 : 0;
}

#endif
