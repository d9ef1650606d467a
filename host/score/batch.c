/* Scores a batch of any families. */
#include <stdlib.h>

#include "score/evaluate.h"

typedef struct batch {
    tbn_scorer *scorer;
    tbn_selection selection;
    tbn_family *families; /* those that are counted, where the caller's list will not do */
    uint32_t *recipes, *functions;
    tbn_sum *sums;
} batch;

static const tbn_family *family_at(const batch *b, size_t i) {
    return &b->selection.families[tbn_selected(b->selection, i)];
}

static tbn_status count_sums(const batch *b, const tbn_family *families) {
    return tbn_batch_run(b->scorer->view,
                         &(tbn_batch){families, b->selection.count, b->functions, b->sums, {0}});
}

/* Counts each family's parents alone, to find how many of their configurations occur. */
static tbn_status find_recipes_by_counting(const batch *b) {
    uint32_t any;
    TBN_TRY(tbn_function_entropy(b->scorer->view, NULL, 0, &any));
    for (size_t i = 0; i < b->selection.count; i++) {
        tbn_family parents = *family_at(b, i);
        if (parents.parent_count > 0) parents.child = parents.parents[--parents.parent_count];
        b->families[i] = parents;
        b->functions[2 * i] = any;
        b->functions[2 * i + 1] = TBN_ABSENT;
    }
    TBN_TRY(count_sums(b, b->families));
    for (size_t i = 0; i < b->selection.count; i++) {
        const tbn_family *family = family_at(b, i);
        const uint32_t occupied = family->parent_count > 0 ? b->sums[2 * i].occupied : 1;
        TBN_TRY(tbn_recipe_find_occupied(b->scorer, family->child, occupied, &b->recipes[i]));
    }
    return TBN_OK;
}

static tbn_status run(batch *b, tbn_results results) {
    tbn_scorer *scorer = b->scorer;
    const tbn_selection selection = b->selection;
    const bool uses_occupied = tbn_scorer_has(scorer, TBN_SCORE_USES_OCCUPIED);
    if (selection.indices || uses_occupied)
        TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, b->families, selection.count));
    TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, b->recipes, selection.count));
    TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, b->functions, 2 * selection.count));
    TBN_TRY(TBN_ALLOCATE_BULK(scorer->context, b->sums, 2 * selection.count));
    if (uses_occupied) TBN_TRY(find_recipes_by_counting(b));
    for (size_t i = 0; i < selection.count; i++) {
        if (!uses_occupied) TBN_TRY(tbn_recipe_find(scorer, family_at(b, i), &b->recipes[i]));
        if (selection.indices) b->families[i] = *family_at(b, i);
        b->functions[2 * i] = scorer->recipes[b->recipes[i]].whole.function;
        b->functions[2 * i + 1] = scorer->recipes[b->recipes[i]].parents.function;
    }
    TBN_TRY(count_sums(b, selection.indices ? b->families : family_at(b, 0)));
    for (size_t i = 0; i < selection.count; i++) {
        const tbn_recipe *recipe = &scorer->recipes[b->recipes[i]];
        const tbn_value difference = tbn_term_value(scorer, &recipe->whole, b->sums[2 * i]) -
                                     tbn_term_value(scorer, &recipe->parents, b->sums[2 * i + 1]);
        tbn_results_set(results, tbn_selected(selection, i),
                        tbn_family_value(scorer, recipe, family_at(b, i)->child, difference),
                        b->sums[2 * i].occupied);
    }
    return TBN_OK;
}

tbn_status tbn_evaluate_batch(tbn_scorer *scorer, tbn_selection selection, tbn_results results) {
    batch b = {.scorer = scorer, .selection = selection};
    const tbn_status status = run(&b, results);
    free(b.families);
    free(b.recipes);
    free(b.functions);
    free(b.sums);
    return status;
}
