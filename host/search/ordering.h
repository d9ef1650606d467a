/* An order of the nodes, in which each has chosen a set from its list among the nodes before it.
 * The chosen sets always make an acyclic graph. */
#ifndef TBN_SEARCH_ORDERING_H
#define TBN_SEARCH_ORDERING_H

#include "search/candidates.h"

/* All that a move changes, so that one copy undoes any number of moves. */
typedef struct tbn_arrangement {
    tbn_value total;
    uint32_t *nodes;   /* in order */
    uint32_t *places;  /* of each node in `nodes` */
    uint32_t *choices; /* each node's set, as an index in its list */
} tbn_arrangement;

typedef struct tbn_ordering {
    tbn_problem *problem;
    tbn_candidates *lists;
    tbn_arrangement now, saved;

    /* For each node, the lists that mention it, and for each of those the sets that do. */
    size_t *first_mention;
    struct tbn_mention *mentions;
    uint32_t *uses;

    struct tbn_step *steps; /* scratch */
    uint32_t *scratch;

    /* A ring of the nodes that may have a better place since their surroundings changed. */
    uint32_t *queue;
    bool *queued;
    uint32_t queue_first, queue_count;
} tbn_ordering;

/* Takes an order in which the best graph's arcs point forwards; the lists must hold its sets. Call
 * tbn_ordering_reindex next. Release the ordering even if this fails. */
TBN_MUST_CHECK tbn_status tbn_ordering_init(tbn_problem *problem, tbn_candidates *lists,
                                            tbn_ordering *ordering);
void tbn_ordering_release(tbn_ordering *ordering);

/* After the lists have changed: each node chooses again, and is queued. */
TBN_MUST_CHECK tbn_status tbn_ordering_reindex(tbn_ordering *ordering);

void tbn_ordering_save(tbn_ordering *ordering);
void tbn_ordering_restore(tbn_ordering *ordering);

/* Moves queued nodes to their best places until the queue is empty. */
void tbn_ordering_settle(tbn_ordering *ordering);

/* Moves a node to a random place, whatever that loses, and queues those that it affects. Returns
 * a queued node at random. */
uint32_t tbn_ordering_displace(tbn_ordering *ordering, uint32_t node);

/* Keeps the graph, and moves a node as far as its arcs allow: with its descendants to the end, or
 * else with its ancestors to the start. */
void tbn_ordering_slide(tbn_ordering *ordering, uint32_t node, bool to_end);

static inline tbn_family tbn_ordering_family(const tbn_ordering *ordering, uint32_t node) {
    return tbn_candidates_family(&ordering->lists[node], ordering->now.choices[node]);
}

#endif
