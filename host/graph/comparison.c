/* The arcs in which two graphs differ, and the distance between their equivalence classes. */
#include <tallybn/compare.h>

#include <stdlib.h>

#include "base/memory.h"
#include "graph/graph.h"

#define NO_NODE UINT32_MAX

typedef struct side {
    const tbn_graph *graph;
    uint32_t *twins; /* each node's number in the other graph */
    bool *reversible;
} side;

static tbn_status prepare(tbn_context *context, side *self, const bool *open) {
    const size_t count = tbn_graph_arc_count(self->graph);
    TBN_TRY(TBN_ALLOCATE(context, self->twins, self->graph->node_count));
    TBN_TRY(TBN_ALLOCATE(context, self->reversible, count));
    for (uint32_t node = 0; node < self->graph->node_count; node++) self->twins[node] = NO_NODE;
    for (size_t i = 0; i < count; i++) self->reversible[i] = !open || open[i];
    tbn_graph_mark_reversible(self->graph, self->reversible);
    return TBN_OK;
}

/* Finds the other graph's arc between the ends of arc `index`, whichever way it points. */
static bool find_twin(const side *self, const side *other, size_t index, size_t *twin,
                      bool *turned) {
    const tbn_arc arc = self->graph->arcs[index];
    const uint32_t start = self->twins[arc.from], end = self->twins[arc.to];
    if (start == NO_NODE || end == NO_NODE) return false;
    *turned = tbn_graph_find_arc(other->graph, end, start, twin);
    return *turned || tbn_graph_find_arc(other->graph, start, end, twin);
}

static void list_differences(const side *a, const side *b, tbn_comparison *result) {
    size_t twin;
    bool turned;
    for (size_t i = 0; i < tbn_graph_arc_count(a->graph); i++) {
        if (!find_twin(a, b, i, &twin, &turned)) {
            result->missing[result->missing_count++] = i;
            continue;
        }
        if (turned) result->reversed[result->reversed_count++] = i;
        result->distance +=
            a->reversible[i] != b->reversible[twin] || (turned && !a->reversible[i]);
    }
    for (size_t i = 0; i < tbn_graph_arc_count(b->graph); i++)
        if (!find_twin(b, a, i, &twin, &turned)) result->added[result->added_count++] = i;
    result->distance += result->missing_count + result->added_count;
}

tbn_status tbn_graph_compare_open(tbn_context *context, const tbn_graph *a, const bool *open_a,
                                  const tbn_graph *b, const bool *open_b,
                                  tbn_comparison **comparison) {
    side left = {.graph = a}, right = {.graph = b};
    tbn_comparison *result = NULL;
    tbn_status status;
    *comparison = NULL;
    TBN_TRY_GOTO(prepare(context, &left, open_a));
    TBN_TRY_GOTO(prepare(context, &right, open_b));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, result, 1));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, result->added, tbn_graph_arc_count(b)));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, result->missing, tbn_graph_arc_count(a)));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, result->reversed, tbn_graph_arc_count(a)));
    for (uint32_t node = 0, twin; node < a->node_count; node++) {
        if (tbn_graph_find_node(context, b, a->names[node], &twin) != TBN_OK) continue;
        left.twins[node] = twin;
        right.twins[twin] = node;
        result->shared_nodes++;
    }
    list_differences(&left, &right, result);
    *comparison = result;
    result = NULL;
done:
    tbn_comparison_destroy(result);
    free(left.twins);
    free(left.reversible);
    free(right.twins);
    free(right.reversible);
    return status;
}

tbn_status tbn_graph_compare(tbn_context *context, const tbn_graph *a, const tbn_graph *b,
                             tbn_comparison **comparison) {
    return tbn_graph_compare_open(context, a, NULL, b, NULL, comparison);
}

void tbn_comparison_destroy(tbn_comparison *comparison) {
    if (!comparison) return;
    free(comparison->added);
    free(comparison->missing);
    free(comparison->reversed);
    free(comparison);
}
