#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static int compare_names(const void *a, const void *b, void *data) {
    char *const *names = data;
    return strcmp(names[*(const uint32_t *)a], names[*(const uint32_t *)b]);
}

static tbn_status copy_names(tbn_context *context, tbn_graph *graph, const char *const *names) {
    TBN_TRY(TBN_ALLOCATE(context, graph->names, graph->node_count));
    TBN_TRY(TBN_ALLOCATE(context, graph->by_name, graph->node_count));
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (!names[node]) return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "node %u has no name", node);
        TBN_TRY(TBN_COPY_TEXT(context, graph->names[node], names[node]));
        graph->by_name[node] = node;
    }
    qsort_r(graph->by_name, graph->node_count, sizeof(uint32_t), compare_names,
            (void *)graph->names);
    for (uint32_t i = 1; i < graph->node_count; i++) {
        const char *name = names[graph->by_name[i]];
        if (strcmp(name, names[graph->by_name[i - 1]]) == 0)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "two nodes are named '%s'", name);
    }
    return TBN_OK;
}

/* A stable counting sort by child. */
static tbn_status copy_arcs(tbn_context *context, tbn_graph *graph, const tbn_arc *arcs,
                            size_t count) {
    TBN_TRY(TBN_ALLOCATE(context, graph->first, (size_t)graph->node_count + 1));
    TBN_TRY(TBN_ALLOCATE(context, graph->arcs, count));
    TBN_TRY(TBN_ALLOCATE(context, graph->parents, count));
    for (size_t i = 0; i < count; i++) {
        if (TBN_MAX(arcs[i].from, arcs[i].to) >= graph->node_count)
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "arc %u -> %u: there are only %u nodes",
                            arcs[i].from, arcs[i].to, graph->node_count);
        graph->first[arcs[i].to]++;
    }
    for (uint32_t node = 0; node < graph->node_count; node++)
        graph->first[node + 1] += graph->first[node];
    for (size_t i = count; i-- > 0;) {
        const size_t place = --graph->first[arcs[i].to];
        graph->arcs[place] = arcs[i];
        graph->parents[place] = arcs[i].from;
    }
    return TBN_OK;
}

/* A node's part in the walk that sorts the graph. */
typedef struct visit {
    enum { UNSEEN, OPEN, PLACED } state;
    uint32_t child;      /* the node that the walk came from */
    uint32_t next;       /* the parent to follow next */
    uint32_t last_child; /* one more than the last node seen to have this parent */
} visit;

static tbn_status refuse_repeats(tbn_context *context, const tbn_graph *graph, visit *visits) {
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const tbn_arc arc = graph->arcs[i];
        if (visits[arc.from].last_child == arc.to + 1)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "the arc '%s' -> '%s' is given twice",
                            graph->names[arc.from], graph->names[arc.to]);
        visits[arc.from].last_child = arc.to + 1;
    }
    return TBN_OK;
}

static tbn_status refuse_cycle(tbn_context *context, const tbn_graph *graph, const visit *visits,
                               uint32_t parent, uint32_t node) {
    tbn_set_message(context, "the arcs make a cycle: '%s'", graph->names[parent]);
    for (;; node = visits[node].child) {
        tbn_set_message(context, "%s -> '%s'", tbn_context_message(context), graph->names[node]);
        if (node == parent) return TBN_ERROR_INPUT;
    }
}

/* Depth first through the parents, with no recursion: a chain may be as long as the graph. */
static tbn_status sort_nodes(tbn_context *context, tbn_graph *graph, visit *visits) {
    uint32_t placed = 0;
    for (uint32_t root = 0; root < graph->node_count; root++) {
        for (uint32_t node = root; visits[root].state != PLACED;) {
            visit *here = &visits[node];
            here->state = OPEN;
            if (here->next == tbn_graph_parent_count(graph, node)) {
                here->state = PLACED;
                graph->order[placed++] = node;
                node = here->child;
                continue;
            }
            const uint32_t parent = tbn_graph_parents(graph, node)[here->next++];
            if (visits[parent].state == OPEN)
                return refuse_cycle(context, graph, visits, parent, node);
            if (visits[parent].state == UNSEEN) {
                visits[parent].child = node;
                node = parent;
            }
        }
    }
    return TBN_OK;
}

tbn_status tbn_graph_create(tbn_context *context, const char *const *names, size_t node_count,
                            const tbn_arc *arcs, size_t arc_count, tbn_graph **graph) {
    *graph = NULL;
    if (node_count >= UINT32_MAX)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a graph has fewer than 2^32 - 1 nodes");
    tbn_status status;
    tbn_graph *made = NULL;
    visit *visits = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, made, 1));
    made->node_count = (uint32_t)node_count;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, made->order, node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, visits, node_count));
    TBN_TRY_GOTO(copy_names(context, made, names));
    TBN_TRY_GOTO(copy_arcs(context, made, arcs, arc_count));
    TBN_TRY_GOTO(refuse_repeats(context, made, visits));
    TBN_TRY_GOTO(sort_nodes(context, made, visits));
    *graph = made;
    made = NULL;
done:
    free(visits);
    tbn_graph_destroy(made);
    return status;
}

tbn_status tbn_graph_copy(tbn_context *context, const tbn_graph *source, tbn_graph **graph) {
    return tbn_graph_create(context, (const char *const *)source->names, source->node_count,
                            source->arcs, tbn_graph_arc_count(source), graph);
}

void tbn_graph_destroy(tbn_graph *graph) {
    if (!graph) return;
    for (uint32_t node = 0; graph->names && node < graph->node_count; node++)
        free(graph->names[node]);
    free((void *)graph->names);
    free(graph->by_name);
    free(graph->order);
    free(graph->first);
    free(graph->arcs);
    free(graph->parents);
    free(graph);
}

uint32_t tbn_graph_node_count(const tbn_graph *graph) {
    return graph->node_count;
}

const char *tbn_graph_node_name(const tbn_graph *graph, uint32_t node) {
    return graph->names[node];
}

tbn_status tbn_graph_find_node(tbn_context *context, const tbn_graph *graph, const char *name,
                               uint32_t *node) {
    for (uint32_t low = 0, high = graph->node_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        const int side = strcmp(name, graph->names[graph->by_name[middle]]);
        if (side == 0) {
            *node = graph->by_name[middle];
            return TBN_OK;
        }
        if (side < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return TBN_FAIL(context, TBN_ERROR_INPUT, "no node is named '%s'", name);
}

size_t tbn_graph_arc_count(const tbn_graph *graph) {
    return graph->first[graph->node_count];
}

const tbn_arc *tbn_graph_arcs(const tbn_graph *graph) {
    return graph->arcs;
}

uint32_t tbn_graph_parent_count(const tbn_graph *graph, uint32_t node) {
    return (uint32_t)(graph->first[node + 1] - graph->first[node]);
}

const uint32_t *tbn_graph_parents(const tbn_graph *graph, uint32_t node) {
    return graph->parents + graph->first[node];
}

const uint32_t *tbn_graph_order(const tbn_graph *graph) {
    return graph->order;
}

bool tbn_graph_find_arc(const tbn_graph *graph, uint32_t from, uint32_t to, size_t *index) {
    for (size_t i = graph->first[to]; i < graph->first[to + 1]; i++) {
        if (graph->parents[i] != from) continue;
        if (index) *index = i;
        return true;
    }
    return false;
}
