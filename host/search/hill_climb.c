/* Steepest ascent: take the best addition, removal or reversal of an arc until none gains. */
#include "search/search.h"
#include "search/walk.h"

tbn_status tbn_search_hill_climb(tbn_problem *problem) {
    tbn_walk walk;
    tbn_status status = tbn_walk_init(problem, &walk);
    if (status == TBN_OK) status = tbn_walk_climb(&walk);
    tbn_walk_release(&walk);
    return status;
}
