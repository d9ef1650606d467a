/* One directed acyclic graph from the votes of many equivalence classes. */
#ifndef TBN_LEARN_AVERAGING_H
#define TBN_LEARN_AVERAGING_H

#include "base/context.h"
#include "graph/constraints.h"

/* How many classes join two nodes, and how many of those compel the arc to end at each. */
typedef struct tbn_votes {
    uint32_t ends[2]; /* ascending */
    uint32_t joined;
    uint32_t into[2];
} tbn_votes;

/* Joins the pairs, which come strongest first and include those of all required arcs. A pair points
 * the way that most of its votes compel, unless more leave it open or stronger arcs would make that
 * a cycle. Open pairs make no new v-structure where that can be avoided. A pair that cannot be
 * joined within the constraints is left out. */
TBN_MUST_CHECK tbn_status tbn_average(tbn_context *context, const tbn_constraints *constraints,
                                      const tbn_votes *pairs, size_t count, tbn_graph **graph);

#endif
