/* A view's rows on the device.
 *
 * The table's rows are cut into slabs that fit a buffer; nearly always there is one. If they do not
 * all fit the device, each is uploaded again for every pass. */
#ifndef TBN_COUNT_LAYOUT_H
#define TBN_COUNT_LAYOUT_H

#include <tallybn/view.h>

#include "device/driver.h"
#include "kernels/plan.h"

/* Some rows in one order. Each buffer is built when a method first needs it. */
typedef struct tbn_layout {
    uint32_t row_count; /* a bit layout's includes the padding of its segments */
    uint32_t segment_count;
    uint64_t row_stride;
    tbn_buffer codes, weights, segments, planes, one_hot;
} tbn_layout;

/* Planes and scans count rows, not weights. So a weighted view has a second layout, with a segment
 * for each bit of a weight, which holds the rows in whose weights that bit is set. */
typedef struct tbn_slab {
    size_t begin, end; /* the table's rows */
    tbn_layout plain, by_bit;
} tbn_slab;

typedef struct tbn_layouts {
    tbn_slab *slabs;
    size_t slab_count;
    bool streamed;
    bool direct; /* the table's upload serves as the codes, with no gathering */
    uint32_t unit_count, longest_lag;
    size_t bytes[2]; /* what planes and one-hot rows take, or 0 if they are too large to build */
    bool built[2];
    tbn_buffer columns, origins;
} tbn_layouts;

/* Numbers the view's planes, cuts its slabs, and builds what is sure to be of use. */
TBN_MUST_CHECK tbn_status tbn_layouts_create(tbn_view *view);
void tbn_layouts_destroy(tbn_layouts *layouts);

/* The bytes that their codes and bits take. */
size_t tbn_layouts_size(const tbn_layouts *layouts);

/* The layout of a slab that `kernel` reads, ready for commands. It may have no rows. */
TBN_MUST_CHECK tbn_status tbn_layout_acquire(tbn_view *view, size_t slab, tbn_kernel kernel,
                                             const tbn_layout **layout);

/* Call when the commands on a slab have been given, to make room for the next if need be. */
TBN_MUST_CHECK tbn_status tbn_layout_release(tbn_view *view, size_t slab);

#endif
