/* What is known about a graph before it is learned. It holds in every search and in lists of parent
 * sets. An unknown name or a contradiction is TBN_ERROR_INPUT, with a message that names it. */
#ifndef TALLYBN_KNOWLEDGE_H
#define TALLYBN_KNOWLEDGE_H

#include <tallybn/read.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TBN_ANY_PARENT_COUNT UINT32_MAX

/* How probable an arc is: 1 requires it, 0 forbids it, and any p between them adds ln(p / (1 - p))
 * to the graphs that have it. In a rule that forbids, a NULL name stands for every node. */
typedef struct tbn_arc_rule {
    const char *from;
    const char *to;
    double probability;
} tbn_arc_rule;

/* In place of a probability: each arc comes with its own. */
#define TBN_OWN_PROBABILITY (-1.0)

/* The rule's names last only until this returns. Any status but TBN_OK ends the reading. */
typedef tbn_status tbn_arc_rule_callback(void *data, const tbn_arc_rule *rule);

/* Reads rules as people write them, and passes each to `take` with this `probability`. `source` is
 * one arc, as "A->B" or "A->B=0.9", or else the path of a list of arcs (docs/search.md). The name *
 * becomes NULL. A malformed arc is TBN_ERROR_ARGUMENT, and a malformed file TBN_ERROR_INPUT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_arc_rules_read(tbn_context *context, const char *source,
                                                     double probability,
                                                     tbn_arc_rule_callback *take, void *data);

typedef struct tbn_knowledge {
    uint32_t max_parents; /* of each node; TBN_ANY_PARENT_COUNT at first */
    const tbn_arc_rule *rules;
    size_t rule_count;
    /* The nodes of each tier, earliest first. No arc runs from a later tier to an earlier one. A
     * node in no tier is free. */
    const tbn_strings *tiers;
    size_t tier_count;
    double arc_penalty; /* nats taken off for each arc that has no probability between 0 and 1 */
    /* NULL, or a column that says which nodes were set by experiment in each row: their names, or
     * their numbers from 1, split by semicolons. A missing cell, 0 or "none" is an observation. The
     * column is not a node, and a node is scored on the rows in which it was not set. */
    const char *interventions;
} tbn_knowledge;

#ifdef __cplusplus
}
#endif
#endif
