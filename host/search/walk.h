/* A graph that changes one arc at a time, with what each move would gain and which would make a
 * cycle. Hill climbing, tabu search and annealing differ only in the moves that they take. */
#ifndef TBN_SEARCH_WALK_H
#define TBN_SEARCH_WALK_H

#include "search/neighbourhood.h"

typedef enum tbn_move_kind { TBN_MOVE_ADD, TBN_MOVE_REMOVE, TBN_MOVE_REVERSE } tbn_move_kind;

typedef struct tbn_move {
    tbn_value gain;
    tbn_value reverse_gain; /* the part of a reversal's gain that falls to `arc.from` */
    tbn_move_kind kind;
    tbn_arc arc; /* for a reversal, as it points before */
} tbn_move;

typedef struct tbn_walk_node {
    tbn_neighbourhood *around; /* NULL from a move at this node until the next refresh */
    uint32_t first_open; /* the additions before this one make cycles; see tbn_walk_best_move */
    bool changed;        /* scratch, while ancestors are updated */
} tbn_walk_node;

typedef struct tbn_walk {
    tbn_problem *problem;
    tbn_dag dag;
    tbn_walk_node *nodes;
    size_t words;        /* in a row of `ancestors` */
    uint64_t *ancestors; /* a row for each node, and one for scratch */
    uint32_t *order;     /* every node after its parents, and as much room again for scratch */
    tbn_request *requests;
} tbn_walk;

/* Starts at the problem's best graph, as yet unrefreshed. Release the walk even if this fails. */
TBN_MUST_CHECK tbn_status tbn_walk_init(tbn_problem *problem, tbn_walk *walk);
void tbn_walk_release(tbn_walk *walk);

/* Goes back to the problem's best graph. */
TBN_MUST_CHECK tbn_status tbn_walk_return(tbn_walk *walk);

/* Scores, in one batch, the neighbourhoods of the nodes that have changed. */
TBN_MUST_CHECK tbn_status tbn_walk_refresh(tbn_walk *walk);

TBN_MUST_CHECK tbn_status tbn_walk_apply(tbn_walk *walk, const tbn_move *move);

/* Whether a move may be taken. */
typedef bool tbn_move_filter(const void *data, const tbn_move *move);

/* Finds the legal move that gains most, and more than `floor`, among those that pass `filter`,
 * which may be NULL. Ties go to the arc that is first by number. The walk must be fresh.
 * Leaves each node's `first_open` at its best legal addition. */
bool tbn_walk_best_move(tbn_walk *walk, tbn_value floor, tbn_move_filter *filter, const void *data,
                        tbn_move *best);

/* Draws a move that changes a node's parents. Returns false if it is not legal, or if it touches a
 * node that awaits a refresh. */
bool tbn_walk_random_move(tbn_walk *walk, uint32_t node, tbn_move *move);

/* Takes the best move until none gains, and offers the graph to the problem, even if cancelled. In
 * hill_climb.c. */
TBN_MUST_CHECK tbn_status tbn_walk_climb(tbn_walk *walk);

#endif
