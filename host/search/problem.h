/* What every search works on: the values of families, the constraints, a budget of work, and the
 * best graph so far. A family's value is its score, plus its arcs' prior, less TBN_ARC_COST for
 * each arc. Nodes are the columns of the scorers' views. */
#ifndef TBN_SEARCH_PROBLEM_H
#define TBN_SEARCH_PROBLEM_H

#include "base/random.h"
#include "graph/constraints.h"
#include "search/dag.h"

/* About 1e-6 nats, which is as far as a score is accurate. Ties then go to fewer parents wherever
 * values are compared, and rounding alone never earns an arc. */
#define TBN_ARC_COST (TBN_VALUE_ONE >> 20)

typedef struct tbn_problem_node {
    /* Nodes that are scored on the same rows share a scorer. NULL scores every family as 0. */
    tbn_scorer *scorer;
    uint32_t states;
    /* If positive, a score is at most the log-likelihood less this for each free parameter. */
    double parameter_cost;
    double bonus; /* the most that the prior can add to a family */
} tbn_problem_node;

typedef struct tbn_problem {
    tbn_context *context;
    const tbn_constraints *constraints;
    uint32_t node_count;
    uint32_t child_count; /* the nodes that may have parents */
    tbn_problem_node *nodes;
    bool one_scorer; /* every node has the same */
    double rows, weight;
    double mean_states;
    bool cells_cost; /* a score is at most -ln r for each occupied cell, as BDeu mostly is */

    tbn_random random;
    /* Work is counted by a fixed model, in about nanoseconds of a small machine, and never by a
     * clock or by the device: the point at which a search ends is part of its result. */
    double work;
    double budget;
    double effort;
    uint64_t families; /* scored so far */

    tbn_dag best;
    struct tbn_neighbourhoods *memo; /* see neighbourhood.h */
} tbn_problem;

/* `scorers` has one for each node, and `view` is one that has the rows of them all. Release the
 * problem even if this fails. */
TBN_MUST_CHECK tbn_status tbn_problem_init(tbn_context *context, const tbn_constraints *constraints,
                                           const tbn_view *view, tbn_scorer *const *scorers,
                                           tbn_problem *problem);
void tbn_problem_release(tbn_problem *problem);

/* Scores a batch. `occupied` is as for tbn_scorer_evaluate. */
TBN_MUST_CHECK tbn_status tbn_problem_values(tbn_problem *problem, const tbn_family *families,
                                             size_t count, tbn_value *values, uint32_t *occupied);

/* The prior's part of a family's value. */
tbn_value tbn_problem_prior(const tbn_problem *problem, tbn_family family);

/* The score's part of a family's value. */
tbn_value tbn_problem_score(const tbn_problem *problem, tbn_family family, tbn_value value);

/* Prepares a search: scores a graph, whose parents ascend, and makes it the best so far. */
TBN_MUST_CHECK tbn_status tbn_problem_start(tbn_problem *problem, const tbn_graph *graph,
                                            tbn_random random, double effort);

/* Keeps a graph if it beats the best so far. */
TBN_MUST_CHECK tbn_status tbn_problem_offer(tbn_problem *problem, const tbn_dag *dag);

/* A search ends after a number of rounds that suits an effort of 1, or when the budget is spent.
 * Returns how far it is after `done` of those `rounds`: from 0, to 1 or more at the end. */
double tbn_problem_progress(const tbn_problem *problem, double done, double rounds);

/* A node with its required parents alone. */
static inline tbn_family tbn_problem_required(const tbn_problem *problem, uint32_t node) {
    const tbn_graph *required = problem->constraints->required;
    return (tbn_family){node, tbn_graph_parent_count(required, node),
                        tbn_graph_parents(required, node)};
}

/* The parameter cost of a family. It only grows as parents are added, by the factor of their
 * states. */
static inline double tbn_problem_penalty(const tbn_problem *problem, tbn_family family) {
    const tbn_problem_node *child = &problem->nodes[family.child];
    double penalty = child->parameter_cost * (child->states - 1);
    for (uint32_t i = 0; i < family.parent_count; i++)
        penalty *= problem->nodes[family.parents[i]].states;
    return penalty;
}

/* Whether no family of `child` with this penalty or more can beat `nats`, even if it fits the data
 * perfectly. */
static inline bool tbn_problem_too_costly(const tbn_problem *problem, uint32_t child,
                                          double penalty, double nats) {
    return penalty > 0 && problem->nodes[child].bonus - penalty <= nats;
}

#endif
