#include "evidence/window.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { MOST_NODES = 1 << 22 };

tbn_status tbn_window_add(tbn_window *window, const tbn_table_column *variable, uint32_t state,
                          const tbn_conditional *table, const uint32_t *parents) {
    tbn_context *context = window->context;
    const uint32_t parent_count = table ? table->parent_count : 0;
    if (window->count == MOST_NODES)
        return TBN_FAIL(context, TBN_ERROR_LIMIT,
                        "unknown cells link more than %d cells of one sequence", MOST_NODES);
    TBN_TRY(TBN_RESERVE(context, window->cells, window->cell_capacity, window->count + 1));
    TBN_TRY(TBN_RESERVE(context, window->parents, window->parent_capacity,
                        window->parent_count + parent_count));
    tbn_window_cell *cell = &window->cells[window->count++];
    *cell = (tbn_window_cell){variable, table, window->parent_count, window->chance_count,
                              .gaps = state == UINT32_MAX};
    const uint8_t narrow = (uint8_t)state;
    if (!cell->gaps)
        memcpy(&cell->code,
               variable->state_count <= TBN_NARROW_STATES ? (const void *)&narrow : &state,
               tbn_code_size(variable->state_count));
    for (uint32_t i = 0; i < parent_count; i++)
        window->parents[window->parent_count++] = parents[i];
    return TBN_OK;
}

tbn_status tbn_window_add_root(tbn_window *window, const tbn_table_column *variable, uint32_t state,
                               const double *chances) {
    TBN_TRY(tbn_window_add(window, variable, state, NULL, NULL));
    TBN_TRY(TBN_RESERVE(window->context, window->chances, window->chance_capacity,
                        window->chance_count + variable->state_count));
    for (uint32_t i = 0; i < variable->state_count; i++)
        window->chances[window->chance_count++] = chances ? chances[i] : 1;
    return TBN_OK;
}

tbn_status tbn_window_pose(tbn_window *window) {
    tbn_context *context = window->context;
    tbn_graph *graph = &window->graph;
    tbn_model *model = &window->model;
    tbn_table *row = &window->row;
    *graph = (tbn_graph){.node_count = window->count, .parents = window->parents};
    *model = (tbn_model){.graph = graph};
    *row = (tbn_table){.row_count = 1, .column_count = window->count};
    TBN_TRY(TBN_ALLOCATE(context, graph->names, window->count));
    TBN_TRY(TBN_ALLOCATE(context, graph->order, window->count));
    TBN_TRY(TBN_ALLOCATE(context, graph->first, (size_t)window->count + 1));
    TBN_TRY(TBN_ALLOCATE(context, graph->arcs, window->parent_count));
    TBN_TRY(TBN_ALLOCATE(context, model->conditionals, window->count));
    TBN_TRY(TBN_ALLOCATE(context, row->columns, window->count));
    graph->first[window->count] = window->parent_count;
    for (uint32_t node = window->count; node-- > 0;) {
        tbn_window_cell *cell = &window->cells[node];
        const uint32_t states = cell->variable->state_count;
        graph->names[node] = cell->variable->name;
        graph->order[node] = node;
        graph->first[node] = cell->first_parent;
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            graph->arcs[arc] = (tbn_arc){window->parents[arc], node};
        row->columns[node] = (tbn_table_column){
            .state_count = states, .codes = &cell->code, .gaps = cell->gaps ? &cell->gaps : NULL};
        model->conditionals[node] =
            cell->table ? *cell->table
                        : (tbn_conditional){.state_count = states,
                                            .probabilities = window->chances + cell->first_chance};
    }
    return TBN_OK;
}

void tbn_window_drop(tbn_window *window) {
    free((void *)window->graph.names);
    free(window->graph.order);
    free(window->graph.first);
    free(window->graph.arcs);
    free(window->model.conditionals);
    free(window->row.columns);
    window->graph = (tbn_graph){0};
    window->model.conditionals = NULL;
    window->row.columns = NULL;
    window->origin += window->count;
    window->parent_count = window->chance_count = window->count = 0;
}

void tbn_window_clear(tbn_window *window) {
    tbn_window_drop(window);
    free(window->cells);
    free(window->parents);
    free(window->chances);
    *window = (tbn_window){0};
}
