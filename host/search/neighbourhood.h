/* What a family gains by each parent that it could add or remove. That is the unit in which
 * searches score and remember: the engine counts it in one pass over the rows, and it is found
 * again by one look-up and not by one for each column. */
#ifndef TBN_SEARCH_NEIGHBOURHOOD_H
#define TBN_SEARCH_NEIGHBOURHOOD_H

#include "search/problem.h"

/* Packed, since a wide table has millions. */
typedef struct __attribute__((packed)) tbn_change {
    tbn_value gain;
    uint32_t parent;
} tbn_change;

typedef struct tbn_neighbourhood {
    tbn_family family;
    uint32_t removal_count;
    uint32_t addition_count;
    tbn_change *removals; /* of each parent that is not required */
    /* Every allowed addition that gains and the best few that do not, by falling gain and then by
     * parent. Cycles are not considered. */
    tbn_change *additions;
    uint32_t users;
    struct tbn_neighbourhood *next; /* in the memo's bucket */
} tbn_neighbourhood;

typedef struct tbn_neighbourhoods tbn_neighbourhoods;

TBN_MUST_CHECK tbn_status tbn_neighbourhoods_create(tbn_context *context,
                                                    tbn_neighbourhoods **memo);
void tbn_neighbourhoods_destroy(tbn_neighbourhoods *memo);

/* Asks for the neighbourhood of a family whose parents ascend and whose value is known. */
typedef struct tbn_request {
    tbn_value value;
    tbn_family family;
    tbn_neighbourhood *found;
} tbn_request;

/* Finds or scores the neighbourhoods of distinct families, in as few batches as memory allows.
 * Each lasts until the next call, and beyond while the caller counts itself among its `users`. */
TBN_MUST_CHECK tbn_status tbn_neighbourhoods_find(tbn_problem *problem, tbn_request *requests,
                                                  size_t count);

/* Whether a neighbourhood would be found with no scoring. */
bool tbn_neighbourhoods_know(const tbn_problem *problem, tbn_family family);

#endif
