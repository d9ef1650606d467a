/* Graphs, as the rest of the library sees them. */
#ifndef TBN_GRAPH_GRAPH_H
#define TBN_GRAPH_GRAPH_H

#include <tallybn/graph.h>

struct tbn_graph {
    uint32_t node_count;
    char **names;
    uint32_t *by_name; /* the nodes, sorted by the bytes of their names */
    uint32_t *order;
    size_t *first; /* the arcs into node i are [first[i], first[i + 1]) */
    tbn_arc *arcs;
    uint32_t *parents; /* each arc's `from` */
};

#endif
