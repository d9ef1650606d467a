#include "search/dag.h"

#include <stdlib.h>

#include "base/memory.h"

tbn_status tbn_dag_init(tbn_context *context, uint32_t node_count, tbn_dag *dag) {
    *dag = (tbn_dag){.node_count = node_count};
    return TBN_ALLOCATE(context, dag->nodes, node_count);
}

void tbn_dag_release(tbn_dag *dag) {
    for (uint32_t i = 0; dag->nodes && i < dag->node_count; i++) free(dag->nodes[i].parents);
    free(dag->nodes);
}

tbn_status tbn_dag_set(tbn_context *context, tbn_dag *dag, tbn_family family, tbn_value value) {
    tbn_dag_node *node = &dag->nodes[family.child];
    TBN_TRY(TBN_RESERVE(context, node->parents, node->capacity, family.parent_count));
    for (uint32_t i = 0; i < family.parent_count; i++) node->parents[i] = family.parents[i];
    node->parent_count = family.parent_count;
    dag->total += value - node->value;
    node->value = value;
    return TBN_OK;
}

tbn_status tbn_dag_toggle(tbn_context *context, tbn_dag *dag, uint32_t child, uint32_t parent,
                          tbn_value gain) {
    tbn_dag_node *node = &dag->nodes[child];
    TBN_TRY(TBN_RESERVE(context, node->parents, node->capacity, (size_t)node->parent_count + 1));
    node->parent_count =
        tbn_family_toggle(tbn_dag_family(dag, child), parent, node->parents).parent_count;
    node->value += gain;
    dag->total += gain;
    return TBN_OK;
}

tbn_status tbn_dag_copy(tbn_context *context, const tbn_dag *source, tbn_dag *dag) {
    for (uint32_t node = 0; node < source->node_count; node++)
        TBN_TRY(tbn_dag_set(context, dag, tbn_dag_family(source, node), source->nodes[node].value));
    return TBN_OK;
}

/* Fills the order from its end: a node is placed once all its children are. */
tbn_status tbn_dag_sort(tbn_context *context, const tbn_dag *dag, uint32_t *order) {
    uint32_t *children;
    TBN_TRY(TBN_ALLOCATE(context, children, dag->node_count));
    for (uint32_t node = 0; node < dag->node_count; node++)
        for (uint32_t i = 0; i < dag->nodes[node].parent_count; i++)
            children[dag->nodes[node].parents[i]]++;
    uint32_t first = dag->node_count;
    for (uint32_t node = dag->node_count; node-- > 0;)
        if (children[node] == 0) order[--first] = node;
    for (uint32_t place = dag->node_count; place-- > first;) {
        const tbn_dag_node *node = &dag->nodes[order[place]];
        for (uint32_t i = 0; i < node->parent_count; i++)
            if (--children[node->parents[i]] == 0) order[--first] = node->parents[i];
    }
    free(children);
    return TBN_OK;
}
