#include "io/slices.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* An arc may span this many columns of its slice. Longer chains are squeezed into them. */
enum { MOST_DEPTH = 4 };

static tbn_place place_of(const tbn_model *model, uint32_t node) {
    if (model->places) return model->places[node];
    const tbn_view_column source = model->dynamics->nodes[node];
    const uint32_t slice = model->dynamics->lags + 1 - source.lag;
    return (tbn_place){source.column, model->dynamics->is_static[source.column] ? 0 : slice};
}

static void number_nodes(const tbn_model *model, tbn_spot *spots) {
    const tbn_graph *graph = model->graph;
    uint32_t next = tbn_model_width(model);
    for (uint32_t node = 0; node < graph->node_count; node++)
        spots[node] = (tbn_spot){.number = node < next ? node : TBN_NOT_DRAWN,
                                 .is_static = place_of(model, node).slice == 0,
                                 .is_past = node >= next};
    for (size_t arc = 0; arc < tbn_graph_arc_count(graph); arc++)
        if (spots[graph->parents[arc]].number == TBN_NOT_DRAWN)
            spots[graph->parents[arc]].number = next++;
}

/* Leaves in `x` the longest path to each node within its slice. */
static void find_depths(const tbn_model *model, tbn_spot *spots) {
    const tbn_graph *graph = model->graph;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const uint32_t node = graph->order[i];
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            if (place_of(model, graph->parents[arc]).slice == place_of(model, node).slice)
                spots[node].x = fmax(spots[node].x, spots[graph->parents[arc]].x + 1);
    }
}

static int by_slice(const void *a, const void *b, void *model) {
    const uint32_t left = place_of(model, *(const uint32_t *)a).slice;
    const uint32_t right = place_of(model, *(const uint32_t *)b).slice;
    return (left > right) - (left < right);
}

/* `nodes` are those that are drawn, by slice. A slice with none takes no room. */
static void spread_slices(const tbn_model *model, const uint32_t *nodes, size_t count,
                          double node_width, double gap, tbn_spot *spots) {
    double left = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        double depth = 0;
        for (; end < count && by_slice(&nodes[first], &nodes[end], (void *)model) == 0; end++)
            depth = fmax(depth, spots[nodes[end]].x);
        const double band = fmin(depth, MOST_DEPTH) * fmax(0.6 * node_width, gap / 2);
        for (size_t i = first; i < end; i++)
            spots[nodes[i]].x = left + band * spots[nodes[i]].x / fmax(depth, 1);
        if (!spots[nodes[first]].is_static) left += band + node_width + gap;
    }
}

/* Static variables lie above the others. Both go down in the order of their last slice's arcs. */
static uint32_t rank_rows(const tbn_model *model, uint32_t *rows) {
    const tbn_graph *graph = model->graph;
    const uint32_t last = model->places ? model->places[graph->node_count - 1].slice : 0;
    uint32_t count = 0;
    for (int changing = 0; changing < 2; changing++)
        for (uint32_t i = 0; i < graph->node_count; i++) {
            const uint32_t node = graph->order[i];
            const tbn_place place = place_of(model, node);
            if (node >= tbn_model_width(model) || (place.slice > 0) != changing) continue;
            if (!changing || place.slice >= last) rows[place.variable] = count++;
        }
    return count;
}

tbn_status tbn_lay_out_slices(tbn_context *context, const tbn_model *model, double node_width,
                              double node_height, tbn_spot **spots) {
    const uint32_t node_count = model->graph->node_count;
    uint32_t *numbers;
    TBN_TRY(TBN_ALLOCATE(context, *spots, node_count));
    TBN_TRY(TBN_ALLOCATE(context, numbers, node_count));
    number_nodes(model, *spots);
    find_depths(model, *spots);
    const double pitch = node_height + 0.35;
    const uint32_t row_count = rank_rows(model, numbers);
    for (uint32_t node = 0; node < node_count; node++)
        (*spots)[node].y = pitch * (row_count - numbers[place_of(model, node).variable]);
    size_t drawn = 0;
    for (uint32_t node = 0; node < node_count; node++)
        if ((*spots)[node].number != TBN_NOT_DRAWN) numbers[drawn++] = node;
    qsort_r(numbers, drawn, sizeof *numbers, by_slice, (void *)model);
    spread_slices(model, numbers, drawn, node_width, 0.4 + 0.15 * pitch * row_count, *spots);
    free(numbers);
    return TBN_OK;
}
