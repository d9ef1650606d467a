/* Leaving any one column out of a family gives a base. Each family takes the base that most others
 * could take too, so the order of the list does not matter; those with the same base are a group.
 * A base that has won by a wide margin takes the families that follow it with no more voting.
 */
#include "count/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/dispatch.h"

enum { LARGEST_GROUP = 8192 }; /* families; more are planned as another group */

typedef struct member {
    uint32_t extension;
    uint32_t next; /* family in the same list, or TBN_ABSENT */
} member;

typedef struct grouper {
    tbn_view *view;
    const tbn_batch *batch;
    /* Votes for each base, by a few bits of its digest. A collision costs only some sharing. */
    uint8_t *votes;
    size_t vote_mask;
    uint32_t enough_votes;
    tbn_map bases;
    tbn_digest last_base; /* that a family has taken */
    uint32_t last_group;
    uint32_t *heads; /* each group's list of families */
    member *members;
    uint32_t *by_extension; /* for each column, a list of the families of the group in hand */
    uint32_t *extensions;   /* whose lists are not empty */
    uint32_t *base;
    tbn_request *requests;
} grouper;

static tbn_status refuse(const tbn_view *view, const tbn_family *family, size_t number,
                         const char *noun) {
    for (size_t i = 0; i <= family->parent_count; i++) {
        const uint32_t column = tbn_family_member(family, i);
        if (column >= view->column_count)
            return TBN_FAIL(view->context, TBN_ERROR_ARGUMENT,
                            "%s %zu has column %u, but the view has only %u columns", noun, number,
                            column, view->column_count);
        for (size_t j = 0; j < i; j++) {
            if (family->parents[j] != column) continue;
            const bool is_child = i == family->parent_count && strcmp(noun, "family") == 0;
            return TBN_FAIL(
                view->context, TBN_ERROR_ARGUMENT, "%s %zu has \"%s\" %s", noun, number,
                tbn_table_column_name(tbn_view_table(view), view->origins[column].column),
                is_child ? "among its own parents" : "twice");
        }
    }
    return TBN_OK;
}

/* Columns that differ in their low six bits are distinct, which spares most families the search. */
tbn_status tbn_families_check(const tbn_view *view, const tbn_family *families, size_t count,
                              size_t first_number, const char *noun) {
    for (size_t f = 0; f < count; f++) {
        const tbn_family *family = &families[f];
        uint64_t seen = (uint64_t)1 << family->child % 64, suspect = 0;
        uint32_t largest = family->child;
        for (size_t i = 0; i < family->parent_count; i++) {
            const uint64_t bit = (uint64_t)1 << family->parents[i] % 64;
            suspect |= seen & bit;
            seen |= bit;
            largest = TBN_MAX(largest, family->parents[i]);
        }
        if (suspect || largest >= view->column_count)
            TBN_TRY(refuse(view, family, first_number + f, noun));
    }
    return TBN_OK;
}

static uint8_t *votes_for(const grouper *g, tbn_digest family, uint32_t left_out) {
    return &g->votes[((size_t)family - (size_t)g->view->facts[left_out].digest) & g->vote_mask];
}

/* Returns the column that the family adds to a base which now has enough votes, if it has one. */
static uint32_t vote(const grouper *g, const tbn_family *family, tbn_digest digest) {
    uint32_t winner = TBN_NO_COLUMN;
    for (size_t i = 0; i <= family->parent_count; i++) {
        const uint32_t c = tbn_family_member(family, i);
        uint8_t *votes = votes_for(g, digest, c);
        *votes = (uint8_t)(*votes + (*votes < UINT8_MAX));
        if (*votes >= g->enough_votes && g->view->facts[c].has_planes) winner = c;
    }
    return winner;
}

/* The column with planes that a family adds to a base, if the difference of their digests is one.
 */
static uint32_t extension_of(const grouper *g, const tbn_family *family, tbn_digest difference) {
    for (size_t i = family->parent_count + 1; i-- > 0;) {
        const uint32_t c = tbn_family_member(family, i);
        if (g->view->facts[c].digest == difference && g->view->facts[c].has_planes) return c;
    }
    return TBN_NO_COLUMN;
}

/* Among equals the column with the most planes, which leaves the fewest masks to build. So that
 * chance collisions do not decide this, a few votes count as none. */
static uint32_t choose_extension(const grouper *g, const tbn_family *family, tbn_digest digest) {
    uint64_t best = 0;
    for (size_t i = 0; i <= family->parent_count; i++) {
        const uint32_t c = tbn_family_member(family, i);
        const uint32_t planes = tbn_plane_count(&g->view->facts[c]);
        const uint32_t votes = g->view->facts[c].has_planes ? *votes_for(g, digest, c) / 4u : 0;
        best = TBN_MAX(best, (uint64_t)(votes * TBN_MAX_PLANE_STATES + planes) << 32 | c);
    }
    return (uint32_t)best;
}

/* Sets `last_base` and `last_group`. */
static tbn_status find_group(grouper *g, tbn_digest base) {
    g->last_base = base;
    g->last_group = tbn_map_find(&g->bases, base);
    if (g->last_group != TBN_ABSENT) return TBN_OK;
    g->last_group = g->bases.count;
    g->heads[g->last_group] = TBN_ABSENT;
    return tbn_map_add(g->view->context, &g->bases, base);
}

static void join_last_group(const grouper *g, uint32_t f, uint32_t extension) {
    g->members[f] = (member){extension, g->heads[g->last_group]};
    g->heads[g->last_group] = f;
}

static tbn_status form_groups(grouper *g) {
    const tbn_family *families = g->batch->families;
    for (uint32_t f = 0; f < g->batch->count; f++) {
        const tbn_digest digest = tbn_family_digest(g->view, &families[f]);
        uint32_t extension = TBN_NO_COLUMN;
        if (g->bases.count) extension = extension_of(g, &families[f], digest - g->last_base);
        if (extension == TBN_NO_COLUMN) {
            extension = g->members[f].extension = vote(g, &families[f], digest);
            if (extension == TBN_NO_COLUMN) continue;
            TBN_TRY(find_group(g, digest - g->view->facts[extension].digest));
        }
        join_last_group(g, f, extension);
    }
    /* With no winner, there may be as many bases as families. */
    if (g->bases.count == 0) TBN_TRY(tbn_map_reserve(g->view->context, &g->bases, g->batch->count));
    for (uint32_t f = 0; f < g->batch->count; f++) {
        if (g->members[f].extension != TBN_NO_COLUMN) continue;
        const tbn_digest digest = tbn_family_digest(g->view, &families[f]);
        const uint32_t extension = choose_extension(g, &families[f], digest);
        TBN_TRY(find_group(g, digest - g->view->facts[extension].digest));
        join_last_group(g, f, extension);
    }
    return TBN_OK;
}

static size_t add_requests(const grouper *g, uint32_t f, tbn_request *requests) {
    const uint32_t *functions = g->batch->functions, extension = g->members[f].extension;
    const uint32_t tag = 2 * f;
    requests[0] = (tbn_request){extension, TBN_NO_COLUMN, functions ? functions[tag] : 0, tag};
    if (!functions || functions[tag + 1] == TBN_ABSENT) return 1;
    requests[1] =
        (tbn_request){extension, g->batch->families[f].child, functions[tag + 1], tag + 1};
    return 2;
}

/* Plans the families at the head of a group's list, and takes them off it. */
static tbn_status plan_group(grouper *g, uint32_t *head) {
    const tbn_family *first = &g->batch->families[*head];
    tbn_group group = {{g->base, 0}, g->requests, 0, false, g->batch->sums};
    for (size_t i = 0; i <= first->parent_count; i++)
        if (tbn_family_member(first, i) != g->members[*head].extension)
            g->base[group.base.size++] = tbn_family_member(first, i);

    size_t extension_count = 0;
    for (size_t taken = 0; *head != TBN_ABSENT && taken < LARGEST_GROUP; taken++) {
        const uint32_t f = *head;
        uint32_t *list = &g->by_extension[g->members[f].extension];
        if (*list == TBN_ABSENT) g->extensions[extension_count++] = g->members[f].extension;
        *head = g->members[f].next;
        g->members[f].next = *list;
        *list = f;
    }
    /* A wide group goes by ascending columns, as the planes lie. */
    const bool is_wide = 4 * extension_count >= g->view->column_count;
    for (size_t i = 0; i < (is_wide ? g->view->column_count : extension_count); i++) {
        uint32_t *list = &g->by_extension[is_wide ? i : g->extensions[extension_count - 1 - i]];
        for (; *list != TBN_ABSENT; *list = g->members[*list].next)
            group.count += add_requests(g, *list, g->requests + group.count);
    }
    return tbn_dispatch_plan(g->view, &group);
}

static tbn_status plan_batch(void *data) {
    grouper *g = data;
    tbn_map_clear(&g->bases);
    memset(g->votes, 0, g->vote_mask + 1);
    memset(g->by_extension, 0xff, g->view->column_count * sizeof *g->by_extension);
    TBN_TRY(form_groups(g));
    for (size_t group = 0; group < g->bases.count; group++)
        while (g->heads[group] != TBN_ABSENT) TBN_TRY(plan_group(g, &g->heads[group]));
    return TBN_OK;
}

static tbn_status run(grouper *g) {
    tbn_context *context = g->view->context;
    const size_t count = g->batch->count, columns = g->view->column_count;
    g->enough_votes = (uint32_t)TBN_MIN(32 + columns / 16, UINT8_MAX);
    g->vote_mask = 255;
    while (g->vote_mask < 4 * count) g->vote_mask = 2 * g->vote_mask + 1;
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->votes, g->vote_mask + 1));
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->heads, count));
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->members, count));
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->by_extension, columns));
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->extensions, columns));
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->base, columns));
    TBN_TRY(TBN_ALLOCATE_BULK(context, g->requests, 2 * TBN_MIN(count, LARGEST_GROUP)));
    return tbn_dispatch(g->view, g->batch->reader, plan_batch, g);
}

tbn_status tbn_batch_run(tbn_view *view, const tbn_batch *batch) {
    grouper g = {.view = view, .batch = batch};
    const tbn_status status = run(&g);
    tbn_map_clear(&g.bases);
    free(g.votes);
    free(g.heads);
    free(g.members);
    free(g.by_extension);
    free(g.extensions);
    free(g.base);
    free(g.requests);
    return status;
}
