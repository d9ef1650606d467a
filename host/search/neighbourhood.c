#include "search/neighbourhood.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"

enum {
    BUCKETS = 1 << 14,
    MEMO_BYTES = 64 << 20,     /* of new neighbourhoods, before those not in use are forgotten */
    BATCH_FAMILIES = 1 << 21,  /* all pairs of 1,400 columns */
    CACHED_FAMILIES = 1 << 15, /* that the engine can group within the cache */
    SPARE_ADDITIONS = 8
};

struct tbn_neighbourhoods {
    tbn_neighbourhood *buckets[BUCKETS];
    size_t bytes;

    /* The batch that is being gathered: for each request its removals, then its additions. */
    size_t count, parent_count;
    tbn_family *families;
    uint32_t *parents; /* of the families, in turn */
    uint32_t *toggled; /* the parent that each family adds or removes */
    tbn_value *values;
    tbn_change *changes;
    size_t family_capacity, parent_capacity, toggled_capacity, value_capacity, change_capacity;
};

tbn_status tbn_neighbourhoods_create(tbn_context *context, tbn_neighbourhoods **memo) {
    return TBN_ALLOCATE(context, *memo, 1);
}

static void forget(tbn_neighbourhoods *memo, bool even_if_used) {
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        for (tbn_neighbourhood **link = &memo->buckets[bucket]; *link;) {
            tbn_neighbourhood *entry = *link;
            if (entry->users && !even_if_used) {
                link = &entry->next;
            } else {
                *link = entry->next;
                free(entry);
            }
        }
    }
    memo->bytes = 0;
}

void tbn_neighbourhoods_destroy(tbn_neighbourhoods *memo) {
    if (!memo) return;
    forget(memo, true);
    free(memo->families);
    free(memo->parents);
    free(memo->toggled);
    free(memo->values);
    free(memo->changes);
    free(memo);
}

static tbn_neighbourhood **bucket_of(tbn_neighbourhoods *memo, tbn_family family) {
    const size_t bytes = family.parent_count * sizeof *family.parents;
    return &memo->buckets[XXH3_64bits_withSeed(family.parents, bytes, family.child) % BUCKETS];
}

static tbn_neighbourhood *recall(tbn_neighbourhoods *memo, tbn_family family) {
    for (tbn_neighbourhood *entry = *bucket_of(memo, family); entry; entry = entry->next) {
        if (entry->family.child == family.child &&
            entry->family.parent_count == family.parent_count &&
            (family.parent_count == 0 || memcmp(entry->family.parents, family.parents,
                                                family.parent_count * sizeof(uint32_t)) == 0))
            return entry;
    }
    return NULL;
}

bool tbn_neighbourhoods_know(const tbn_problem *problem, tbn_family family) {
    return recall(problem->memo, family) != NULL;
}

static void gather_family(tbn_neighbourhoods *memo, tbn_family base, uint32_t parent) {
    const tbn_family family = tbn_family_toggle(base, parent, memo->parents + memo->parent_count);
    memo->families[memo->count] = family;
    memo->toggled[memo->count++] = parent;
    memo->parent_count += family.parent_count;
}

/* Adds a request's families to the batch, which has room, and charges for their work. */
static void gather(tbn_problem *problem, const tbn_request *request) {
    tbn_neighbourhoods *memo = problem->memo;
    const tbn_constraints *constraints = problem->constraints;
    const tbn_family base = request->family;
    const size_t first = memo->count;
    double cells = problem->nodes[base.child].states, states = 0;
    for (uint32_t i = 0; i < base.parent_count; i++) {
        cells *= problem->nodes[base.parents[i]].states;
        if (!tbn_constraints_require(constraints, base.parents[i], base.child))
            gather_family(memo, base, base.parents[i]);
    }
    const double penalty = tbn_problem_penalty(problem, base);
    const double nats = tbn_value_to_nats(request->value);
    const uint32_t end = base.parent_count < constraints->max_parents ? problem->node_count : 0;
    for (uint32_t node = 0, next = 0; node < end; node++) {
        const uint32_t node_states = problem->nodes[node].states;
        if (next < base.parent_count && base.parents[next] == node) {
            next++;
        } else if (tbn_constraints_allow(constraints, node, base.child) &&
                   !tbn_problem_too_costly(problem, base.child, penalty * node_states, nats)) {
            gather_family(memo, base, node);
            states += node_states;
        }
    }
    problem->work += 100 * (double)(memo->count - first) + TBN_MIN(cells, problem->rows) * states +
                     problem->rows * (1 + 0.5 * base.parent_count + states / 300);
}

static bool precedes(const tbn_change *a, const tbn_change *b) {
    return a->gain != b->gain ? a->gain > b->gain : a->parent < b->parent;
}

static int compare_changes(const void *a, const void *b) {
    return precedes(a, b) ? -1 : 1;
}

/* Keeps the best of the additions that gain nothing, in order. */
static void keep_spare(tbn_change change, tbn_change spares[SPARE_ADDITIONS], uint32_t *count) {
    if (*count == SPARE_ADDITIONS && !precedes(&change, &spares[*count - 1])) return;
    if (*count < SPARE_ADDITIONS) ++*count;
    uint32_t place = *count - 1;
    for (; place > 0 && precedes(&change, &spares[place - 1]); place--)
        spares[place] = spares[place - 1];
    spares[place] = change;
}

/* Makes a request's neighbourhood from the scored families [first, end) of the batch. */
static tbn_status remember(tbn_problem *problem, tbn_request *request, size_t first, size_t end) {
    tbn_neighbourhoods *memo = problem->memo;
    const tbn_family base = request->family;
    tbn_change spares[SPARE_ADDITIONS];
    uint32_t count = 0, removal_count = 0, spare_count = 0;
    for (size_t i = first; i < end; i++) {
        const tbn_change change = {memo->values[i] - request->value, memo->toggled[i]};
        const bool removes = memo->families[i].parent_count < base.parent_count;
        removal_count += removes;
        if (removes || change.gain > 0)
            memo->changes[count++] = change;
        else
            keep_spare(change, spares, &spare_count);
    }
    qsort(memo->changes + removal_count, count - removal_count, sizeof(tbn_change),
          compare_changes);
    for (uint32_t i = 0; i < spare_count; i++) memo->changes[count++] = spares[i];

    const size_t bytes = sizeof(tbn_neighbourhood) + base.parent_count * sizeof(uint32_t) +
                         count * sizeof(tbn_change);
    tbn_neighbourhood *entry = malloc(bytes), **bucket = bucket_of(memo, base);
    if (!entry) return TBN_NO_MEMORY(problem->context);
    uint32_t *parents = (uint32_t *)(entry + 1);
    tbn_change *changes = (tbn_change *)(parents + base.parent_count);
    for (uint32_t i = 0; i < base.parent_count; i++) parents[i] = base.parents[i];
    memcpy(changes, memo->changes, count * sizeof *changes);
    *entry = (tbn_neighbourhood){.family = {base.child, base.parent_count, parents},
                                 .removal_count = removal_count,
                                 .addition_count = count - removal_count,
                                 .removals = changes,
                                 .additions = changes + removal_count,
                                 .next = *bucket};
    request->found = *bucket = entry;
    memo->bytes += bytes;
    return TBN_OK;
}

/* Scores the requests that were not found, which have at most these many families and parents. */
static tbn_status score_batch(tbn_problem *problem, tbn_request *requests, size_t count,
                              size_t families, size_t parents) {
    tbn_context *context = problem->context;
    tbn_neighbourhoods *memo = problem->memo;
    TBN_TRY(TBN_RESERVE(context, memo->families, memo->family_capacity, families));
    TBN_TRY(TBN_RESERVE(context, memo->parents, memo->parent_capacity, parents));
    TBN_TRY(TBN_RESERVE(context, memo->toggled, memo->toggled_capacity, families));
    TBN_TRY(TBN_RESERVE(context, memo->values, memo->value_capacity, families));
    TBN_TRY(TBN_RESERVE(context, memo->changes, memo->change_capacity, problem->node_count));
    size_t *ends;
    TBN_TRY(TBN_ALLOCATE(context, ends, count + 1));
    memo->count = memo->parent_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i].found) gather(problem, &requests[i]);
        ends[i + 1] = memo->count;
    }
    problem->work += 5e4;
    tbn_status status =
        tbn_problem_values(problem, memo->families, memo->count, memo->values, NULL);
    for (size_t i = 0; i < count && status == TBN_OK; i++)
        if (!requests[i].found) status = remember(problem, &requests[i], ends[i], ends[i + 1]);
    free(ends);
    return status;
}

tbn_status tbn_neighbourhoods_find(tbn_problem *problem, tbn_request *requests, size_t count) {
    TBN_TRY(tbn_poll(problem->context));
    if (problem->memo->bytes > MEMO_BYTES) forget(problem->memo, false);
    const size_t nodes = problem->node_count;
    /* A large batch pays only where the engine can sweep it, as a good share of all pairs. */
    const bool pairs_sweep = nodes * nodes <= 4 * BATCH_FAMILIES;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t families = 0, parents = 0, grouped = 0;
        for (; end < count && parents < BATCH_FAMILIES && grouped < CACHED_FAMILIES; end++) {
            const tbn_family family = requests[end].family;
            requests[end].found = recall(problem->memo, family);
            if (requests[end].found) continue;
            families += nodes;
            parents += nodes * (family.parent_count + 1);
            grouped += family.parent_count == 0 && pairs_sweep ? 0 : nodes;
        }
        if (families)
            TBN_TRY(score_batch(problem, requests + first, end - first, families, parents));
    }
    return TBN_OK;
}
