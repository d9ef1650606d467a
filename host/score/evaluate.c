/* Sends each family of a list the cheapest way. If the list holds a good share of all families of
 * some size, or of those of a stretch of its sets, it is quicker to score them all and pick those
 * out. The rest go in batches. */
#include "score/evaluate.h"

#include <stdlib.h>

#include "base/ranks.h"
#include "base/threads.h"

enum {
    LEAST_DENSE = 512,  /* families */
    DENSE_SHARE = 4,    /* one in this many */
    LARGEST_DENSE = 16, /* columns in a set */
    FAMILIES_PER_TASK = 1 << 14
};

#define NEARLY_ALL 0.9

/* All families of one size, each in a slot: its set's rank times the size, plus the child's place.
 */
typedef struct dense_level {
    const tbn_family *families;
    size_t count;
    tbn_results results;
    uint32_t size;
    tbn_ranks ranks;
    tbn_window window; /* of the sets that the list has */
    tbn_results slots; /* from slot `origin` on */
    size_t origin, filled;
} dense_level;

static tbn_status fill_slots(void *data, const tbn_scored_run *run) {
    dense_level *level = data;
    const tbn_results slots = level->slots;
    if (level->filled == 0) {
        uint32_t rank = tbn_rank_step(&level->ranks, run->base.size, run->first);
        for (size_t k = 0; k < run->base.size; k++)
            rank += tbn_rank_step(&level->ranks, k, run->base.columns[k]);
        level->origin = (size_t)rank * level->size;
    }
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
        const size_t slot = slot_of(level, &level->families[f]) - level->origin;
        tbn_results_set(level->results, f, level->slots.values[slot],
                        level->slots.occupied ? level->slots.occupied[slot] : 0);
    }
}

static tbn_window find_window(const dense_level *level) {
    size_t lowest = SIZE_MAX, highest = 0;
    for (size_t f = 0; f < level->count; f++) {
        if (level->families[f].parent_count + 1 != level->size) continue;
        const size_t slot = slot_of(level, &level->families[f]);
        lowest = TBN_MIN(lowest, slot);
        highest = TBN_MAX(highest, slot);
    }
    return (tbn_window){lowest / level->size, highest / level->size + 1};
}

static tbn_status score_window(tbn_scorer *scorer, dense_level *level) {
    tbn_context *context = scorer->context;
    /* The first and the last run may reach past the window. */
    const size_t sets = level->window.end - level->window.first;
    const size_t slots = (sets + 2 * (size_t)scorer->view->column_count) * level->size;
    TBN_TRY(TBN_ALLOCATE_BULK(context, level->slots.values, slots));
    if (level->results.occupied) TBN_TRY(TBN_ALLOCATE_BULK(context, level->slots.occupied, slots));
    TBN_TRY(tbn_lattice_score(scorer, level->size, level->window, fill_slots, level));
    tbn_parallel_for(tbn_divide_up(level->count, FAMILIES_PER_TASK), pick_slots, level);
    return TBN_OK;
}

/* Scores the list's `count` families of this level if they are dense, and then sets their bit. A
 * sweep of any window first takes the term of every parent set, which a short list cannot repay. */
static tbn_status score_if_dense(tbn_scorer *scorer, dense_level level, size_t count,
                                 uint32_t *dense) {
    const uint32_t columns = scorer->view->column_count;
    const double sets = tbn_subset_count(columns, level.size), share = (double)count / level.size;
    if (sets >= UINT32_MAX || !tbn_lattice_fits(scorer, level.size) ||
        (sets > share * DENSE_SHARE && tbn_subset_count(columns, level.size - 1) > share))
        return TBN_OK;
    TBN_TRY(tbn_ranks_init(scorer->context, columns, level.size, &level.ranks));
    level.window =
        share > NEARLY_ALL * sets ? (tbn_window){0, level.ranks.count} : find_window(&level);
    tbn_status status = TBN_OK;
    if ((double)(level.window.end - level.window.first) <= share * DENSE_SHARE) {
        *dense |= 1u << (level.size - 1);
        status = score_window(scorer, &level);
    }
    free(level.ranks.steps);
    free(level.slots.values);
    free(level.slots.occupied);
    return status;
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
    size_t by_parents[LARGEST_DENSE + 1] = {0};
    for (size_t f = 0; f < count; f++)
        by_parents[TBN_MIN(families[f].parent_count, LARGEST_DENSE)]++;
    uint32_t dense = 0; /* a bit for each number of parents */
    /* The largest first, whose margins then serve the others. */
    for (uint32_t size = LARGEST_DENSE; size > 0; size--)
        if (by_parents[size - 1] >= LEAST_DENSE)
            TBN_TRY(score_if_dense(scorer, (dense_level){families, count, results, .size = size},
                                   by_parents[size - 1], &dense));
    TBN_TRY(score_the_rest(scorer, families, count, dense, results));
    scorer->family_count += count;
    return TBN_OK;
}
