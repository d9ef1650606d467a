#include "search/candidates.h"

#include <stdlib.h>

#include "base/memory.h"

tbn_status tbn_candidates_create(tbn_context *context, uint32_t node_count,
                                 tbn_candidates **lists) {
    TBN_TRY(TBN_ALLOCATE(context, *lists, node_count));
    for (uint32_t node = 0; node < node_count; node++) (*lists)[node].child = node;
    return TBN_OK;
}

void tbn_candidates_destroy(tbn_candidates *lists, uint32_t node_count) {
    for (uint32_t node = 0; lists && node < node_count; node++) {
        free(lists[node].sets);
        free(lists[node].parents);
    }
    free(lists);
}

tbn_status tbn_candidates_add(tbn_context *context, tbn_candidates *list, tbn_family family,
                              tbn_value value, bool grown) {
    const size_t parent_count = (size_t)list->parent_count + family.parent_count;
    if (parent_count >= UINT32_MAX)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a node has too many parent sets to hold");
    TBN_TRY(TBN_RESERVE(context, list->sets, list->capacity, (size_t)list->count + 1));
    TBN_TRY(TBN_RESERVE(context, list->parents, list->parent_capacity, parent_count));
    list->sets[list->count++] = (tbn_candidate){.value = value,
                                                .first = list->parent_count,
                                                .parent_count = family.parent_count,
                                                .grown = grown};
    for (uint32_t i = 0; i < family.parent_count; i++)
        list->parents[list->parent_count++] = family.parents[i];
    return TBN_OK;
}

void tbn_candidates_put(tbn_share *share, const tbn_candidates *list, uint32_t first) {
    const uint32_t count = list->count - first;
    tbn_share_put(share, &count, sizeof count);
    for (uint32_t i = first; i < list->count; i++) {
        const tbn_candidate *set = &list->sets[i];
        tbn_share_put(share, set, sizeof *set);
        tbn_share_put(share, list->parents + set->first, set->parent_count * sizeof *list->parents);
    }
}

tbn_status tbn_candidates_get(tbn_share *share, tbn_candidates *list, uint32_t *parents) {
    uint32_t count;
    for (tbn_share_get(share, &count, sizeof count); count > 0; count--) {
        tbn_candidate set;
        tbn_share_get(share, &set, sizeof set);
        tbn_share_get(share, parents, set.parent_count * sizeof *parents);
        TBN_TRY(tbn_candidates_add(share->context, list,
                                   (tbn_family){list->child, set.parent_count, parents}, set.value,
                                   set.grown));
    }
    return TBN_OK;
}

static int compare_sets(const void *left, const void *right, void *data) {
    const tbn_candidate *a = left, *b = right;
    const uint32_t *parents = data;
    if (a->value != b->value) return a->value > b->value ? -1 : 1;
    if (a->parent_count != b->parent_count) return a->parent_count < b->parent_count ? -1 : 1;
    for (uint32_t i = 0; i < a->parent_count; i++)
        if (parents[a->first + i] != parents[b->first + i])
            return parents[a->first + i] < parents[b->first + i] ? -1 : 1;
    return 0;
}

/* Merges the new sets with the old into fresh arrays, so that a scan reads the parents in turn. */
tbn_status tbn_candidates_sort(tbn_context *context, tbn_candidates *list) {
    if (list->sorted == list->count) return TBN_OK;
    tbn_status status;
    tbn_candidates merged = {.child = list->child, .sorted = list->count};
    TBN_TRY_GOTO(TBN_RESERVE(context, merged.sets, merged.capacity, list->count));
    TBN_TRY_GOTO(TBN_RESERVE(context, merged.parents, merged.parent_capacity, list->parent_count));
    const tbn_candidate *sets = list->sets;
    qsort_r(list->sets + list->sorted, list->count - list->sorted, sizeof *sets, compare_sets,
            list->parents);
    for (uint32_t old = 0, added = list->sorted; merged.count < list->count;) {
        const bool takes_old =
            added == list->count ||
            (old < list->sorted && compare_sets(&sets[old], &sets[added], list->parents) < 0);
        const tbn_candidate *set = &sets[takes_old ? old++ : added++];
        merged.sets[merged.count] = *set;
        merged.sets[merged.count++].first = merged.parent_count;
        for (uint32_t i = 0; i < set->parent_count; i++)
            merged.parents[merged.parent_count++] = list->parents[set->first + i];
    }
    const tbn_candidates before = *list;
    *list = merged;
    merged = before;
done:
    free(merged.sets);
    free(merged.parents);
    return status;
}
