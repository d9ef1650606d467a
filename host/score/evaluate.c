/* Sends each family of a list the cheapest way. If the list holds a good share of all families of
 * some size, it is quicker to score them all and pick those out. The rest go in batches. */
#include "score/evaluate.h"

#include <stdlib.h>

#include "base/ranks.h"
#include "base/threads.h"
#include "count/sweep.h"

enum {
    LEAST_DENSE = 512,  /* families */
    DENSE_SHARE = 4,    /* one in this many */
    LARGEST_DENSE = 16, /* columns in a set */
    FAMILIES_PER_TASK = 1 << 16
};

/* All families of one size, each in a slot: its set's rank times the size, plus the child's place.
 */
typedef struct dense_level {
    const tbn_family *families;
    size_t count;
    tbn_results results;
    uint32_t size;
    tbn_ranks ranks;
    tbn_results slots;
    size_t filled;
} dense_level;

static tbn_status fill_slots(void *data, const tbn_scored_run *run) {
    dense_level *level = data;
    const tbn_results slots = level->slots;
    for (size_t i = 0, k = 0; i < run->count; i++)
        for (const size_t end = k + level->size; k < end; k++)
            tbn_results_set(slots, level->filled + k, run->values[k], run->occupied[i]);
    level->filled += (size_t)run->count * level->size;
    return TBN_OK;
}

/* A member's place in its set is the number of members below it. */
static inline size_t slot_with(const dense_level *level, const tbn_family *family,
                               size_t parent_count) {
    uint32_t rank = 0, child_place = 0;
    for (size_t i = 0; i < parent_count; i++) {
        const uint32_t parent = family->parents[i];
        uint32_t place = family->child < parent;
        for (size_t k = 0; k < parent_count; k++) place += family->parents[k] < parent;
        rank += tbn_rank_step(&level->ranks, place, parent);
        child_place += parent < family->child;
    }
    rank += tbn_rank_step(&level->ranks, child_place, family->child);
    return rank * (parent_count + 1) + child_place;
}

/* With the loops unrolled for the usual sizes. */
static size_t slot_of(const dense_level *level, const tbn_family *family) {
    switch (family->parent_count) {
    case 1: return slot_with(level, family, 1);
    case 2: return slot_with(level, family, 2);
    case 3: return slot_with(level, family, 3);
    default: return slot_with(level, family, family->parent_count);
    }
}

static void pick_slots(void *data, size_t task) {
    const dense_level *level = data;
    const size_t end = TBN_MIN((task + 1) * FAMILIES_PER_TASK, level->count);
    for (size_t f = task * FAMILIES_PER_TASK; f < end; f++) {
        if (level->families[f].parent_count + 1 != level->size) continue;
        const size_t slot = slot_of(level, &level->families[f]);
        if (level->results.values) level->results.values[f] = level->slots.values[slot];
        if (level->results.nats) level->results.nats[f] = level->slots.nats[slot];
        if (level->results.occupied) level->results.occupied[f] = level->slots.occupied[slot];
    }
}

static tbn_status score_dense(tbn_scorer *scorer, dense_level level) {
    tbn_context *context = scorer->context;
    tbn_status status;
    TBN_TRY_GOTO(tbn_ranks_init(context, scorer->view->column_count, level.size, &level.ranks));
    const size_t slots = (size_t)level.ranks.count * level.size;
    if (level.results.values) TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, level.slots.values, slots));
    if (level.results.nats) TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, level.slots.nats, slots));
    if (level.results.occupied)
        TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, level.slots.occupied, slots));
    TBN_TRY_GOTO(tbn_lattice_score(scorer, level.size, fill_slots, &level));
    tbn_parallel_for(tbn_divide_up(level.count, FAMILIES_PER_TASK), pick_slots, &level);
done:
    free(level.ranks.steps);
    free(level.slots.values);
    free(level.slots.nats);
    free(level.slots.occupied);
    return status;
}

/* Returns a bit for each number of parents whose families are dense in the list. */
static uint32_t find_dense(const tbn_scorer *scorer, const tbn_family *families, size_t count) {
    size_t by_parents[LARGEST_DENSE + 1] = {0};
    uint32_t dense = 0;
    for (size_t f = 0; f < count; f++)
        by_parents[TBN_MIN(families[f].parent_count, LARGEST_DENSE)]++;
    for (uint32_t size = 1; size <= LARGEST_DENSE; size++) {
        if (by_parents[size - 1] < LEAST_DENSE) continue;
        const double sets = tbn_subset_count(scorer->view->column_count, size);
        if (sets < UINT32_MAX && sets * size <= (double)by_parents[size - 1] * DENSE_SHARE &&
            tbn_lattice_fits(scorer, size))
            dense |= 1u << (size - 1);
    }
    return dense;
}

static tbn_status score_batch(tbn_scorer *scorer, tbn_selection selection, tbn_results results) {
    if (selection.count == 0) return TBN_OK;
    return scorer->options.prior ? tbn_evaluate_with_prior(scorer, selection, results)
                                 : tbn_evaluate_batch(scorer, selection, results);
}

static tbn_status score_the_rest(tbn_scorer *scorer, const tbn_family *families, size_t count,
                                 uint32_t dense, tbn_results results) {
    size_t *indices = NULL;
    if (dense) TBN_TRY(TBN_ALLOCATE(scorer->context, indices, TBN_MIN(count, TBN_BATCH_LIMIT)));
    tbn_status status = TBN_OK;
    for (size_t f = 0; status == TBN_OK && f < count;) {
        tbn_selection selection = {families, indices, f, 0};
        if (!dense) f += selection.count = TBN_MIN(count - f, TBN_BATCH_LIMIT);
        for (; dense && f < count && selection.count < TBN_BATCH_LIMIT; f++)
            if (!(dense >> TBN_MIN(families[f].parent_count, LARGEST_DENSE) & 1))
                indices[selection.count++] = f;
        status = score_batch(scorer, selection, results);
    }
    free(indices);
    return status;
}

tbn_status tbn_evaluate(tbn_scorer *scorer, const tbn_family *families, size_t count,
                        tbn_results results) {
    const uint32_t dense = find_dense(scorer, families, count);
    /* The largest first, whose margins then serve the others. */
    for (uint32_t size = LARGEST_DENSE; size > 0; size--)
        if (dense >> (size - 1) & 1)
            TBN_TRY(score_dense(scorer, (dense_level){families, count, results, .size = size}));
    TBN_TRY(score_the_rest(scorer, families, count, dense, results));
    scorer->family_count += count;
    return TBN_OK;
}
