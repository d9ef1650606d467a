/* Scores a batch of any families. */
#include <stdlib.h>

#include "score/evaluate.h"

typedef struct batch {
    tbn_scorer *scorer;
    tbn_selection selection;
    tbn_family *families; /* a compact copy, if the selection has gaps */
    uint32_t *recipes, *functions;
    tbn_sum *sums;
} batch;

static tbn_status count_sums(const batch *b) {
    const tbn_selection selection = b->selection;
    for (size_t i = 0; i < selection.count; i++) {
        const tbn_recipe *recipe = &b->scorer->recipes[b->recipes[i]];
        b->functions[2 * i] = recipe->whole.function;
        b->functions[2 * i + 1] = recipe->parents.function;
        if (selection.indices) b->families[i] = selection.families[selection.indices[i]];
    }
    const tbn_family *families =
        selection.indices ? b->families : selection.families + selection.first;
    return tbn_batch_run(b->scorer->view,
                         &(tbn_batch){families, selection.count, b->functions, b->sums, {0}});
}

static void combine(const batch *b, tbn_results results) {
    const tbn_scorer *scorer = b->scorer;
    for (size_t i = 0; i < b->selection.count; i++) {
        const size_t index = tbn_selected(b->selection, i);
        const tbn_recipe *recipe = &scorer->recipes[b->recipes[i]];
        const tbn_value difference = tbn_term_value(scorer, &recipe->whole, b->sums[2 * i]) -
                                     tbn_term_value(scorer, &recipe->parents, b->sums[2 * i + 1]);
        const uint32_t child = b->selection.families[index].child;
        tbn_results_set(results, index, tbn_family_value(scorer, recipe, child, difference),
                        b->sums[2 * i].occupied);
    }
}

/* The first count took every parent configuration to occur. Lists the families in which some do
 * not, with their true recipes. */
static tbn_status select_sparse(batch *b, size_t *indices) {
    size_t count = 0;
    for (size_t i = 0; i < b->selection.count; i++) {
        const uint32_t occupied = b->sums[2 * i + 1].occupied;
        if (occupied == b->scorer->recipes[b->recipes[i]].configurations) continue;
        indices[count] = tbn_selected(b->selection, i);
        TBN_TRY(tbn_recipe_find_occupied(b->scorer, b->selection.families[indices[count]].child,
                                         occupied, &b->recipes[count]));
        count++;
    }
    b->selection.indices = indices;
    b->selection.count = count;
    return TBN_OK;
}

tbn_status tbn_evaluate_batch(tbn_scorer *scorer, tbn_selection selection, tbn_results results) {
    tbn_context *context = scorer->context;
    const bool may_recount = tbn_scorer_has(scorer, TBN_SCORE_USES_OCCUPIED);
    batch b = {.scorer = scorer, .selection = selection};
    size_t *sparse = NULL;
    tbn_status status;
    if (selection.indices || may_recount)
        TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, b.families, selection.count));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, b.recipes, selection.count));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, b.functions, 2 * selection.count));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, b.sums, 2 * selection.count));
    for (size_t i = 0; i < selection.count; i++)
        TBN_TRY_GOTO(tbn_recipe_find(scorer, &selection.families[tbn_selected(selection, i)],
                                     &b.recipes[i]));
    TBN_TRY_GOTO(count_sums(&b));
    combine(&b, results);
    if (may_recount) {
        TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, sparse, selection.count));
        TBN_TRY_GOTO(select_sparse(&b, sparse));
        TBN_TRY_GOTO(count_sums(&b));
        combine(&b, results);
    }
done:
    free(sparse);
    free(b.families);
    free(b.recipes);
    free(b.functions);
    free(b.sums);
    return status;
}
