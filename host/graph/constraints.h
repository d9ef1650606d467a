/* A user's knowledge of a graph, checked and put in terms of node numbers. */
#ifndef TBN_GRAPH_CONSTRAINTS_H
#define TBN_GRAPH_CONSTRAINTS_H

#include <tallybn/knowledge.h>

#include "base/bits.h"
#include "graph/graph.h"

typedef struct tbn_arc_prior {
    tbn_arc arc;
    double log_odds;
} tbn_arc_prior;

typedef struct tbn_constraints {
    uint32_t node_count;
    uint32_t max_parents; /* below node_count */
    tbn_graph *required;  /* every node with its name, and the required arcs, parents ascending */
    size_t words;         /* in a row of `forbidden` */
    uint64_t *forbidden;  /* for each child, the nodes that cannot be its parents, itself too */
    double arc_penalty;
    tbn_arc_prior *priors; /* by child, then by parent */
    size_t *first_prior;   /* those of child i are [first_prior[i], first_prior[i + 1]) */
} tbn_constraints;

/* Checks what needs no names. */
TBN_MUST_CHECK tbn_status tbn_knowledge_check(tbn_context *context, const tbn_knowledge *knowledge);

/* Release the constraints even if this fails. */
TBN_MUST_CHECK tbn_status tbn_constraints_init(tbn_context *context, const char *const *names,
                                               uint32_t node_count, const tbn_knowledge *knowledge,
                                               tbn_constraints *constraints);
void tbn_constraints_release(tbn_constraints *constraints);

/* Forbids an arc. If it is required, the message ends in `reason`, such as "is also forbidden". */
TBN_MUST_CHECK tbn_status tbn_constraints_forbid(tbn_context *context, tbn_constraints *constraints,
                                                 tbn_arc arc, const char *reason);

/* Makes the graph of the required arcs and those of `start`, which may be NULL and whose nodes are
 * matched by name. Its parents ascend. Refuses one that breaks a constraint. */
TBN_MUST_CHECK tbn_status tbn_constraints_start(tbn_context *context,
                                                const tbn_constraints *constraints,
                                                const tbn_graph *start, tbn_graph **graph);

/* What the prior over graphs adds for an arc, in nats. */
double tbn_constraints_prior(const tbn_constraints *constraints, uint32_t from, uint32_t to);

static inline bool tbn_constraints_allow(const tbn_constraints *constraints, uint32_t from,
                                         uint32_t to) {
    return !tbn_bit_test(constraints->forbidden + to * constraints->words, from);
}

/* How many nodes are allowed as parents of this one. */
static inline uint32_t tbn_constraints_choices(const tbn_constraints *constraints, uint32_t child) {
    uint32_t allowed = constraints->node_count;
    for (size_t word = 0; word < constraints->words; word++)
        allowed -= (uint32_t)__builtin_popcountll(
            constraints->forbidden[child * constraints->words + word]);
    return allowed;
}

static inline bool tbn_constraints_require(const tbn_constraints *constraints, uint32_t from,
                                           uint32_t to) {
    return tbn_graph_find_arc(constraints->required, from, to, NULL);
}

#endif
