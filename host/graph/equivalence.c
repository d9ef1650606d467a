/* Which arcs a graph's equivalence class compels: its v-structures, closed under the four rules of
 * Meek (1995), "Causal inference and causal explanation with background knowledge". The graph is a
 * member of its class, so a rule can only ever confirm the direction that an arc has. */
#include "graph/graph.h"

static bool adjacent(const tbn_graph *graph, uint32_t a, uint32_t b) {
    return tbn_graph_find_arc(graph, a, b, NULL) || tbn_graph_find_arc(graph, b, a, NULL);
}

/* Whether a compelled arc into `a` comes from a node that is adjacent to `near` and not to `b`. */
static bool has_distant_cause(const tbn_graph *graph, const bool *reversible, uint32_t a,
                              uint32_t b, uint32_t near) {
    for (size_t i = graph->first[a]; i < graph->first[a + 1]; i++) {
        const uint32_t cause = graph->parents[i];
        if (!reversible[i] && !adjacent(graph, cause, b) && adjacent(graph, cause, near))
            return true;
    }
    return false;
}

/* Rule 3: c -> b <- d is a v-structure, and b -> a would make one of c -> a <- d too. */
static bool has_distant_partner(const tbn_graph *graph, uint32_t a, uint32_t b, uint32_t c) {
    if (!tbn_graph_find_arc(graph, a, c, NULL)) return false;
    for (size_t i = graph->first[b]; i < graph->first[b + 1]; i++) {
        const uint32_t d = graph->parents[i];
        if (d != c && !adjacent(graph, c, d)) return true;
    }
    return false;
}

static bool is_compelled(const tbn_graph *graph, const bool *reversible, uint32_t a, uint32_t b) {
    if (has_distant_cause(graph, reversible, a, b, a)) return true; /* rule 1 */
    for (size_t i = graph->first[b]; i < graph->first[b + 1]; i++) {
        const uint32_t c = graph->parents[i];
        if (c == a) continue;
        if (!adjacent(graph, a, c)) return true; /* a v-structure */
        if (reversible[i]) continue;
        size_t path;
        if (tbn_graph_find_arc(graph, a, c, &path) && !reversible[path]) return true; /* rule 2 */
        if (has_distant_partner(graph, a, b, c)) return true;
        if (has_distant_cause(graph, reversible, c, b, a)) return true; /* rule 4 */
    }
    return false;
}

void tbn_graph_mark_reversible(const tbn_graph *graph, bool *reversible) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t place = 0; place < graph->node_count; place++) {
            const uint32_t node = graph->order[place];
            for (size_t i = graph->first[node]; i < graph->first[node + 1]; i++) {
                if (!reversible[i] || !is_compelled(graph, reversible, graph->parents[i], node))
                    continue;
                reversible[i] = false;
                changed = true;
            }
        }
    }
}
