/* Where the nodes of a dynamic or unrolled model go in a picture. */
#ifndef TBN_IO_SLICES_H
#define TBN_IO_SLICES_H

#include "model/model.h"

#define TBN_NOT_DRAWN UINT32_MAX

typedef struct tbn_spot {
    /* The variables come first, and then the past values as the arcs first name them, which is how
     * the page numbers them. A past value with no arc is TBN_NOT_DRAWN. */
    uint32_t number;
    double x, y; /* inches */
    bool is_static, is_past;
} tbn_spot;

/* Points `spots` at one for each node, for the caller to free even on failure. Each variable has a
 * row, and each slice a band of columns, in which the arcs within the slice run to the right. */
TBN_MUST_CHECK tbn_status tbn_lay_out_slices(tbn_context *context, const tbn_model *model,
                                             double node_width, double node_height,
                                             tbn_spot **spots);

#endif
