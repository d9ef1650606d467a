/* Graphs, as the rest of the library sees them. */
#ifndef TBN_GRAPH_GRAPH_H
#define TBN_GRAPH_GRAPH_H

#include <tallybn/compare.h>

struct tbn_graph {
    uint32_t node_count;
    char **names;
    uint32_t *by_name; /* the nodes, sorted by the bytes of their names */
    uint32_t *order;
    size_t *first; /* the arcs into node i are [first[i], first[i + 1]) */
    tbn_arc *arcs;
    uint32_t *parents; /* each arc's `from` */
};

/* As tbn_graph_compare, given for each arc whether its direction is open; NULL if all are. */
TBN_MUST_CHECK tbn_status tbn_graph_compare_open(tbn_context *context, const tbn_graph *a,
                                                 const bool *open_a, const tbn_graph *b,
                                                 const bool *open_b, tbn_comparison **comparison);

#endif
