/* Lists of all the parent sets up to a size. A set holds its node's required parents and some free
 * ones, and its depth is the number of those.
 *
 * Pruning does not even count a set where a bound shows that it cannot beat its subsets. With X the
 * child, r its states, best(S) the best score among the subsets of S and pen(S) its penalty:
 *
 *     BIC, AIC, EBIC  S and its supersets, if -pen(S) <= best(S)
 *                     P + Y and its supersets, if N min(H(X | P), H(Y | P)) <= (r_Y - 1) pen(P)
 *     BDeu            the supersets of S, if -(occupied cells) ln r <= best(S)
 *
 * The last holds if no row weighs less than 1. Each is loosened by the most that the prior could
 * add. */
#ifndef TBN_SEARCH_LISTING_H
#define TBN_SEARCH_LISTING_H

#include "search/candidates.h"

/* A depth that no allowed set passes, or with `prune` no set that is kept. */
uint32_t tbn_listing_depth(const tbn_problem *problem, bool prune);

/* The work of one contingency table of so many columns. */
double tbn_listing_table_work(const tbn_problem *problem, uint32_t size);

/* The work of listing to a depth, if nothing is pruned. */
double tbn_listing_work(const tbn_problem *problem, uint32_t depth);

/* Refuses a depth that is too large to hold or to finish. */
TBN_MUST_CHECK tbn_status tbn_listing_check(const tbn_problem *problem, uint32_t depth, bool prune);

/* Fills each node's list, and sorts it. With `prune`, only with the sets that beat their subsets,
 * which the set of depth 0 always does. */
TBN_MUST_CHECK tbn_status tbn_listing_run(tbn_problem *problem, uint32_t depth, bool prune,
                                          tbn_candidates *lists);

/* The same, with the work shared among the context's team, all of whom have this `table`. */
TBN_MUST_CHECK tbn_status tbn_listing_share(tbn_problem *problem, const tbn_table *table,
                                            uint32_t depth, bool prune, tbn_candidates *lists);

#endif
