/* A graph's tables, laid out for the drawing kernel; see kernels/draw.h. */
#ifndef TBN_INFER_DRAW_PLAN_H
#define TBN_INFER_DRAW_PLAN_H

#include "kernels/draw.h"
#include "model/model.h"

/* Where a node's table is among the cells. */
typedef struct tbn_dense_table {
    uint32_t state_count, state_stride;
    uint32_t row_count;
    uint32_t *rows; /* the place of state 0 for each configuration, last parent fastest */
    bool open;
} tbn_dense_table;

typedef struct tbn_draw_plan {
    tbn_draw_launch launch; /* with what depends on the plan alone */
    uint32_t *words;        /* what the kernel reads */
    size_t word_count;
    const tbn_draw_step *steps; /* among those */
    uint32_t node_count, term_count;
    tbn_dense_table *tables;       /* for each node */
    size_t cell_count, open_cells; /* the open nodes' tables come first */
    size_t first_cells;            /* of the very first table */
} tbn_draw_plan;

/* Plans for the gaps of a table whose column i is node i. More than 2^24 cells are TBN_ERROR_LIMIT.
 * Clear the plan even on failure. */
TBN_MUST_CHECK tbn_status tbn_draw_plan_make(tbn_context *context, const tbn_graph *graph,
                                             const tbn_table *table, tbn_draw_plan *plan);
void tbn_draw_plan_clear(tbn_draw_plan *plan);

#endif
