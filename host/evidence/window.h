/* Some cells of a sequence, as a static network and one row of it. The tables are borrowed. */
#ifndef TBN_EVIDENCE_WINDOW_H
#define TBN_EVIDENCE_WINDOW_H

#include "model/model.h"

typedef struct tbn_window_cell {
    const tbn_table_column *variable;
    const tbn_conditional *table; /* NULL for a root that has its row among `chances` */
    size_t first_parent, first_chance;
    uint32_t code; /* as a column holds it */
    uint64_t gaps;
    /* For a cell that is unknown: */
    size_t row;      /* in the table, or SIZE_MAX for a step that it lacks */
    size_t place;    /* among the walker's cells */
    uint32_t chosen; /* a visitor's state for it */
} tbn_window_cell;

/* Start it zeroed, but for the context. Nodes are numbered as they are added. */
typedef struct tbn_window {
    tbn_context *context;
    size_t origin; /* moves past the nodes whenever they are dropped */
    uint32_t count;
    tbn_window_cell *cells;
    uint32_t *parents;
    double *chances;
    size_t parent_count, chance_count, cell_capacity, parent_capacity, chance_capacity;

    /* While it is posed. They have only what pieces, queries and drawers read. */
    tbn_graph graph;
    tbn_model model;
    tbn_table row;
} tbn_window;

/* `state` is UINT32_MAX if it is unknown. `parents` are earlier nodes. */
TBN_MUST_CHECK tbn_status tbn_window_add(tbn_window *window, const tbn_table_column *variable,
                                         uint32_t state, const tbn_conditional *table,
                                         const uint32_t *parents);

/* `chances` are copied. With NULL, the state is taken as given. */
TBN_MUST_CHECK tbn_status tbn_window_add_root(tbn_window *window, const tbn_table_column *variable,
                                              uint32_t state, const double *chances);

/* Makes the network and its row. Each family that is not given has an unknown. */
TBN_MUST_CHECK tbn_status tbn_window_pose(tbn_window *window);

/* Drops the nodes, and whatever has been posed. */
void tbn_window_drop(tbn_window *window);
void tbn_window_clear(tbn_window *window);

#endif
