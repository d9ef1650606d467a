/* The scored parent sets of one node. */
#ifndef TBN_SEARCH_CANDIDATES_H
#define TBN_SEARCH_CANDIDATES_H

#include "base/share.h"
#include "search/problem.h"

typedef struct tbn_candidate {
    tbn_value value;
    uint32_t first; /* of its parents, which ascend, in the list's array */
    uint32_t parent_count;
    uint32_t demand; /* how often a search has chosen it */
    bool grown;      /* the sets with one parent more or less have been looked at */
} tbn_candidate;

typedef struct tbn_candidates {
    uint32_t child;
    uint32_t count;
    uint32_t sorted; /* so many sets are in order; the others were added since */
    uint32_t parent_count;
    tbn_candidate *sets;
    uint32_t *parents;
    size_t capacity, parent_capacity;
} tbn_candidates;

/* Makes an empty list for each node. */
TBN_MUST_CHECK tbn_status tbn_candidates_create(tbn_context *context, uint32_t node_count,
                                                tbn_candidates **lists);
void tbn_candidates_destroy(tbn_candidates *lists, uint32_t node_count);

TBN_MUST_CHECK tbn_status tbn_candidates_add(tbn_context *context, tbn_candidates *list,
                                             tbn_family family, tbn_value value, bool grown);

/* Sorts by falling value, then by fewer parents, then by their numbers. */
TBN_MUST_CHECK tbn_status tbn_candidates_sort(tbn_context *context, tbn_candidates *list);

/* Passes the sets from `first` on to the team, whose members add them to their own lists. `parents`
 * is scratch for one set. */
void tbn_candidates_put(tbn_share *share, const tbn_candidates *list, uint32_t first);
TBN_MUST_CHECK tbn_status tbn_candidates_get(tbn_share *share, tbn_candidates *list,
                                             uint32_t *parents);

static inline tbn_family tbn_candidates_family(const tbn_candidates *list, uint32_t index) {
    const tbn_candidate *set = &list->sets[index];
    return (tbn_family){list->child, set->parent_count, list->parents + set->first};
}

#endif
