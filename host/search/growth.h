/* Lists of parent sets that grow where a search shows a need, when there are too many to list. */
#ifndef TBN_SEARCH_GROWTH_H
#define TBN_SEARCH_GROWTH_H

#include "search/candidates.h"

/* Adds the best graph's families to the lists, and sorts them. */
TBN_MUST_CHECK tbn_status tbn_growth_add_best(tbn_problem *problem, tbn_candidates *lists);

/* Takes up to `quota` sets that are in most demand and not yet grown. Adds to the lists the best of
 * their neighbours that no known subset beats, and sorts the lists. Sets `grown` to how many. */
TBN_MUST_CHECK tbn_status tbn_growth_run(tbn_problem *problem, tbn_candidates *lists, size_t quota,
                                         size_t *grown);

#endif
