/* A graph under search: each node's parents, which ascend, and the value of that family. */
#ifndef TBN_SEARCH_DAG_H
#define TBN_SEARCH_DAG_H

#include "base/context.h"
#include "score/scorer.h"

typedef struct tbn_dag_node {
    tbn_value value;
    uint32_t parent_count;
    uint32_t *parents;
    size_t capacity;
} tbn_dag_node;

typedef struct tbn_dag {
    tbn_value total;
    uint32_t node_count;
    tbn_dag_node *nodes;
} tbn_dag;

/* Starts with no arcs and values of 0. A dag that is all zeros can be released too. */
TBN_MUST_CHECK tbn_status tbn_dag_init(tbn_context *context, uint32_t node_count, tbn_dag *dag);
void tbn_dag_release(tbn_dag *dag);

/* Gives a node other parents. The caller keeps the graph acyclic. */
TBN_MUST_CHECK tbn_status tbn_dag_set(tbn_context *context, tbn_dag *dag, tbn_family family,
                                      tbn_value value);

/* Adds a parent to a node, or removes it if it is one. */
TBN_MUST_CHECK tbn_status tbn_dag_toggle(tbn_context *context, tbn_dag *dag, uint32_t child,
                                         uint32_t parent, tbn_value gain);

TBN_MUST_CHECK tbn_status tbn_dag_copy(tbn_context *context, const tbn_dag *source, tbn_dag *dag);

/* Writes every node to `order`, each after its parents. */
TBN_MUST_CHECK tbn_status tbn_dag_sort(tbn_context *context, const tbn_dag *dag, uint32_t *order);

static inline tbn_family tbn_dag_family(const tbn_dag *dag, uint32_t child) {
    return (tbn_family){child, dag->nodes[child].parent_count, dag->nodes[child].parents};
}

static inline bool tbn_family_has(tbn_family family, uint32_t parent) {
    for (uint32_t i = 0; i < family.parent_count; i++)
        if (family.parents[i] == parent) return true;
    return false;
}

/* The family with `parent` added or, if it has it, removed. The parents are written to `parents`,
 * which may be the family's own array. */
static inline tbn_family tbn_family_toggle(tbn_family family, uint32_t parent, uint32_t *parents) {
    const uint32_t count = family.parent_count;
    uint32_t place = 0;
    for (; place < count && family.parents[place] < parent; place++)
        parents[place] = family.parents[place];
    if (place < count && family.parents[place] == parent) {
        for (uint32_t i = place + 1; i < count; i++) parents[i - 1] = family.parents[i];
        return (tbn_family){family.child, count - 1, parents};
    }
    for (uint32_t i = count; i > place; i--) parents[i] = family.parents[i - 1];
    parents[place] = parent;
    return (tbn_family){family.child, count + 1, parents};
}

#endif
