/* Scores all families of one size. The term of every parent set is found first, and kept by rank.
 * Then each set of one more column is counted once, for all the families that it makes. */
#include <stdlib.h>

#include "base/ranks.h"
#include "count/sweep.h"
#include "score/evaluate.h"

enum { MOST_PARENT_TERMS = 4 << 20, FEW_OCCUPIED = 512 };

/* A parent term is kept for each kind of child: each arity if the score tells them apart. */
typedef struct lattice {
    tbn_scorer *scorer;
    uint32_t size, kinds;
    uint32_t *kind_columns; /* a column of each kind */
    tbn_ranks ranks;        /* of the parent sets */
    tbn_value *parent_terms;
    uint32_t *parent_occupied; /* only under TBN_SCORE_USES_OCCUPIED */
    uint32_t *few_occupied;    /* then too: by arity and occupied cells, a recipe plus 1, or 0 */
    uint32_t next_rank;

    /* For the run in hand. */
    uint32_t *set, *parents;
    uint32_t *first_ranks; /* of each member's parents, in the run's first set */
    uint32_t *recipes;     /* `size` for each set, or for each arity of the last column */
    uint64_t *stamps;      /* for each arity, the stamp under which its recipes were found */
    uint64_t stamp;
    tbn_digest base_form; /* what the stamp stands for */
    const uint32_t **set_recipes;
    tbn_value *wholes, *values;
    uint32_t *occupied;

    tbn_run_callback callback;
    void *data;
} lattice;

static uint32_t kind_count(const tbn_scorer *scorer) {
    return tbn_scorer_has(scorer, TBN_SCORE_USES_CHILD) ? scorer->arity_count : 1;
}

static uint32_t kind_of(const lattice *l, uint32_t column) {
    return l->kinds > 1 ? l->scorer->columns[column].arity : 0;
}

bool tbn_lattice_fits(const tbn_scorer *scorer, uint32_t size) {
    return !scorer->options.prior &&
           tbn_subset_count(scorer->view->column_count, size - 1) * kind_count(scorer) <=
               MOST_PARENT_TERMS;
}

/* The recipe whose parent term suits set `i` of a run of parent sets, and a kind of child. */
static tbn_status parent_recipe(lattice *l, const tbn_run *run, uint32_t i, uint32_t kind,
                                const tbn_recipe **recipe) {
    const tbn_family family = {l->kind_columns[kind], l->size - 1, l->parents};
    uint32_t rank = 0, number;
    for (size_t k = 0; k < family.parent_count; k++) {
        l->parents[k] = k < run->base.size ? run->base.columns[k] : run->first + i;
        rank += tbn_rank_step(&l->ranks, k, l->parents[k]);
    }
    if (l->parent_occupied && l->parent_occupied[rank])
        TBN_TRY(
            tbn_recipe_find_occupied(l->scorer, family.child, l->parent_occupied[rank], &number));
    else
        TBN_TRY(tbn_recipe_find(l->scorer, &family, &number));
    *recipe = &l->scorer->recipes[number];
    return TBN_OK;
}

static tbn_status choose_for_parents(void *data, const tbn_run *run, uint32_t *functions) {
    lattice *l = data;
    for (uint32_t i = 0; i < run->count; i++) {
        for (uint32_t kind = 0; kind < l->kinds; kind++) {
            const tbn_recipe *recipe;
            TBN_TRY(parent_recipe(l, run, i, kind, &recipe));
            *functions++ = recipe->parents.function;
        }
    }
    return TBN_OK;
}

static tbn_status keep_parents(void *data, const tbn_run *run, const tbn_sum *sums) {
    lattice *l = data;
    for (uint32_t i = 0; i < run->count; i++, l->next_rank++) {
        for (uint32_t kind = 0; kind < l->kinds; kind++, sums++) {
            const tbn_recipe *recipe;
            TBN_TRY(parent_recipe(l, run, i, kind, &recipe));
            l->parent_terms[l->next_rank * l->kinds + kind] =
                tbn_term_value(l->scorer, &recipe->parents, *sums);
        }
        if (l->parent_occupied) l->parent_occupied[l->next_rank] = sums[-1].occupied;
    }
    return TBN_OK;
}

/* Where a member's parents stand for set `i`. They end in the set's last column, unless that is the
 * child. */
static uint32_t parent_rank(const lattice *l, uint32_t member, uint32_t i) {
    return l->first_ranks[member] + (member + 1 < l->size ? i : 0);
}

/* Runs whose bases have the same states, column by column, have the same recipes. */
static void enter_run(lattice *l, const tbn_run *run) {
    tbn_digest form = 1;
    for (size_t k = 0; k < run->base.size; k++) {
        l->set[k] = run->base.columns[k];
        form = form * 0x9e3779b97f4a7c15u + l->scorer->columns[l->set[k]].as_parent;
    }
    l->set[l->size - 1] = run->first;
    l->stamp += form != l->base_form;
    l->base_form = form;
    for (size_t member = 0; member < l->size; member++) {
        l->first_ranks[member] = 0;
        for (size_t k = 0; k + 1 < l->size; k++)
            l->first_ranks[member] += tbn_rank_step(&l->ranks, k, l->set[k + (k >= member)]);
    }
}

/* This is asked twice for every family, so the usual answers are kept where no hashing finds them.
 */
static inline tbn_status occupied_recipe(lattice *l, uint32_t child, uint32_t occupied,
                                         uint32_t *number) {
    if (occupied >= FEW_OCCUPIED)
        return tbn_recipe_find_occupied(l->scorer, child, occupied, number);
    uint32_t *known =
        &l->few_occupied[(size_t)l->scorer->columns[child].arity * FEW_OCCUPIED + occupied];
    if (*known == 0) {
        TBN_TRY(tbn_recipe_find_occupied(l->scorer, child, occupied, number));
        *known = *number + 1;
    }
    *number = *known - 1;
    return TBN_OK;
}

static tbn_status find_recipes(lattice *l, uint32_t i, uint32_t *recipes) {
    for (uint32_t member = 0; member < l->size; member++) {
        if (l->parent_occupied) {
            TBN_TRY(occupied_recipe(l, l->set[member],
                                    l->parent_occupied[parent_rank(l, member, i)],
                                    &recipes[member]));
            continue;
        }
        for (size_t k = 0; k + 1 < l->size; k++) l->parents[k] = l->set[k + (k >= member)];
        const tbn_family family = {l->set[member], l->size - 1, l->parents};
        TBN_TRY(tbn_recipe_find(l->scorer, &family, &recipes[member]));
    }
    return TBN_OK;
}

/* Makes set `i` of the run the one in hand, and gives the recipes of its members' families. */
static inline tbn_status enter_set(lattice *l, const tbn_run *run, uint32_t i,
                                   const uint32_t **recipes) {
    const uint32_t arity = l->scorer->columns[run->first + i].arity;
    uint32_t *found = l->recipes + (size_t)(l->parent_occupied ? i : arity) * l->size;
    *recipes = found;
    l->set[l->size - 1] = run->first + i;
    if (l->stamps[arity] == l->stamp && !l->parent_occupied) return TBN_OK;
    l->stamps[arity] = l->stamp;
    return find_recipes(l, i, found);
}

/* The members of a set share one sum, unless their priors depend on which cells are occupied. */
static uint32_t sum_width(const lattice *l) {
    return l->parent_occupied ? l->size : 1;
}

static uint32_t first_with_same_sum(const lattice *l, const uint32_t *recipes, uint32_t member) {
    const tbn_recipe *all = l->scorer->recipes;
    uint32_t first = 0;
    while (all[recipes[first]].whole.function != all[recipes[member]].whole.function) first++;
    return first;
}

static tbn_status choose_for_sets(void *data, const tbn_run *run, uint32_t *functions) {
    lattice *l = data;
    const uint32_t width = sum_width(l);
    enter_run(l, run);
    for (uint32_t i = 0; i < run->count; i++) {
        const uint32_t *recipes;
        TBN_TRY(enter_set(l, run, i, &recipes));
        *functions++ = l->scorer->recipes[recipes[0]].whole.function;
        for (uint32_t member = 1; member < width; member++)
            *functions++ = first_with_same_sum(l, recipes, member) == member
                               ? l->scorer->recipes[recipes[member]].whole.function
                               : TBN_ABSENT;
    }
    return TBN_OK;
}

/* Finds the recipes and the first sum's value for each set of a run. */
static tbn_status value_sets(lattice *l, const tbn_run *run, const tbn_sum *sums) {
    const size_t width = sum_width(l);
    enter_run(l, run);
    for (uint32_t i = 0; i < run->count; i++, sums += width) {
        TBN_TRY(enter_set(l, run, i, &l->set_recipes[i]));
        l->wholes[i] =
            tbn_term_value(l->scorer, &l->scorer->recipes[*l->set_recipes[i]].whole, *sums);
        l->occupied[i] = sums->occupied;
    }
    return TBN_OK;
}

/* The families whose child is the same member of each set. `is_last` is a constant. */
static inline void score_member(const lattice *restrict l, const tbn_run *run, const tbn_sum *sums,
                                uint32_t member, bool is_last, tbn_value *restrict values) {
    const tbn_scorer *scorer = l->scorer;
    const tbn_value *parents = l->parent_terms + (size_t)l->first_ranks[member] * l->kinds;
    for (size_t i = 0, count = run->count; i < count; i++) {
        const uint32_t *recipes = l->set_recipes[i];
        const tbn_recipe *recipe = &scorer->recipes[recipes[member]];
        const uint32_t child = is_last ? run->first + (uint32_t)i : l->set[member];
        const tbn_value whole =
            l->parent_occupied
                ? tbn_term_value(scorer, &recipe->whole,
                                 sums[i * l->size + first_with_same_sum(l, recipes, member)])
                : l->wholes[i];
        values[i * l->size + member] =
            tbn_family_value(scorer, recipe, child,
                             whole - parents[(is_last ? 0 : i * l->kinds) + kind_of(l, child)]);
    }
}

static tbn_status score_sets(void *data, const tbn_run *run, const tbn_sum *sums) {
    lattice *l = data;
    TBN_TRY(value_sets(l, run, sums));
    for (uint32_t member = 0; member + 1 < l->size; member++)
        score_member(l, run, sums, member, false, l->values);
    score_member(l, run, sums, l->size - 1, true, l->values);
    return l->callback(
        l->data, &(tbn_scored_run){run->base, run->first, run->count, l->values, l->occupied});
}

static tbn_status allocate(lattice *l) {
    tbn_context *context = l->scorer->context;
    const uint32_t columns = l->scorer->view->column_count, arities = l->scorer->arity_count;
    TBN_TRY(tbn_ranks_init(context, columns, l->size - 1, &l->ranks));
    TBN_TRY(TBN_ALLOCATE(context, l->kind_columns, l->kinds));
    TBN_TRY(TBN_ALLOCATE_BULK(context, l->parent_terms, (size_t)l->ranks.count * l->kinds));
    if (tbn_scorer_has(l->scorer, TBN_SCORE_USES_OCCUPIED)) {
        TBN_TRY(TBN_ALLOCATE(context, l->parent_occupied, l->ranks.count));
        TBN_TRY(TBN_ALLOCATE(context, l->few_occupied, (size_t)arities * FEW_OCCUPIED));
    }
    TBN_TRY(TBN_ALLOCATE(context, l->set, l->size));
    TBN_TRY(TBN_ALLOCATE(context, l->parents, l->size));
    TBN_TRY(TBN_ALLOCATE(context, l->first_ranks, l->size));
    TBN_TRY(TBN_ALLOCATE(context, l->recipes, (size_t)columns * l->size));
    TBN_TRY(TBN_ALLOCATE(context, l->set_recipes, columns));
    TBN_TRY(TBN_ALLOCATE(context, l->wholes, columns));
    TBN_TRY(TBN_ALLOCATE(context, l->stamps, arities));
    TBN_TRY(TBN_ALLOCATE(context, l->values, (size_t)columns * l->size));
    TBN_TRY(TBN_ALLOCATE(context, l->occupied, columns));
    for (uint32_t c = 0; c < columns; c++) l->kind_columns[kind_of(l, c)] = c;
    return TBN_OK;
}

static tbn_status sweep_all(lattice *l, tbn_window window) {
    tbn_view *view = l->scorer->view;
    const tbn_sweep parents = {l->size - 1, l->kinds, choose_for_parents, keep_parents, l, {0}};
    const tbn_sweep sets = {l->size, sum_width(l), choose_for_sets, score_sets, l, window};
    TBN_TRY(tbn_sweep_prepare(view, l->size));
    /* If the prior depends on the occupied cells, the first sweep only finds those. */
    for (int round = l->parent_occupied ? 2 : 1; round > 0; round--) {
        l->next_rank = 0;
        TBN_TRY(tbn_sweep_run(view, &parents));
    }
    return tbn_sweep_run(view, &sets);
}

tbn_status tbn_lattice_score(tbn_scorer *scorer, uint32_t size, tbn_window window,
                             tbn_run_callback callback, void *data) {
    lattice l = {.scorer = scorer,
                 .size = size,
                 .kinds = kind_count(scorer),
                 .callback = callback,
                 .data = data};
    tbn_status status = allocate(&l);
    if (status == TBN_OK) status = sweep_all(&l, window);
    void *const arrays[] = {l.ranks.steps, l.kind_columns, l.parent_terms, l.parent_occupied,
                            l.set,         l.parents,      l.first_ranks,  l.recipes,
                            l.stamps,      l.values,       l.occupied,     l.set_recipes,
                            l.wholes,      l.few_occupied};
    for (size_t i = 0; i < TBN_COUNT_OF(arrays); i++) free(arrays[i]);
    return status;
}
