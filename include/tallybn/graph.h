/* Directed acyclic graphs of named nodes. A graph never changes, and may be shared between
 * threads. */
#ifndef TALLYBN_GRAPH_H
#define TALLYBN_GRAPH_H

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_graph tbn_graph;

typedef struct tbn_arc {
    uint32_t from;
    uint32_t to;
} tbn_arc;

/* Copies names and arcs into a new graph. A repeated name, a repeated arc or a cycle is
 * TBN_ERROR_INPUT, with a message that names the nodes. */
TBN_API TBN_MUST_CHECK tbn_status tbn_graph_create(tbn_context *context, const char *const *names,
                                                   size_t node_count, const tbn_arc *arcs,
                                                   size_t arc_count, tbn_graph **graph);
TBN_API TBN_MUST_CHECK tbn_status tbn_graph_copy(tbn_context *context, const tbn_graph *source,
                                                 tbn_graph **graph);
TBN_API void tbn_graph_destroy(tbn_graph *graph);

TBN_API uint32_t tbn_graph_node_count(const tbn_graph *graph);
TBN_API const char *tbn_graph_node_name(const tbn_graph *graph, uint32_t node);

/* Finds a node by name, in logarithmic time. An unknown name is TBN_ERROR_INPUT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_graph_find_node(tbn_context *context, const tbn_graph *graph,
                                                      const char *name, uint32_t *node);

/* The arcs into node 0, then those into node 1, and so on, each node's in the order in which they
 * were given. This array and those below live as long as the graph. */
TBN_API size_t tbn_graph_arc_count(const tbn_graph *graph);
TBN_API const tbn_arc *tbn_graph_arcs(const tbn_graph *graph);

/* A node's parents, in the order of its arcs. */
TBN_API uint32_t tbn_graph_parent_count(const tbn_graph *graph, uint32_t node);
TBN_API const uint32_t *tbn_graph_parents(const tbn_graph *graph, uint32_t node);

/* Every node, each after its parents. */
TBN_API const uint32_t *tbn_graph_order(const tbn_graph *graph);

/* Finds an arc's place in tbn_graph_arcs, or returns false. `index` may be NULL. */
TBN_API bool tbn_graph_find_arc(const tbn_graph *graph, uint32_t from, uint32_t to, size_t *index);

/* The graph's equivalence class. `reversible` has a flag for each of tbn_graph_arcs. On entry it is
 * false for the arcs whose direction is known from elsewhere, and true for the rest. On return it
 * is true only for arcs that point the other way in some graph with the same independences and
 * those known directions. */
TBN_API void tbn_graph_mark_reversible(const tbn_graph *graph, bool *reversible);

#ifdef __cplusplus
}
#endif
#endif
