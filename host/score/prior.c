/* The score bd with the caller's pseudo-counts. Every cell may have a function of its own, so the
 * device returns the cells, and the host applies the same fixed-point arithmetic to them. */
#include <stdlib.h>

#include "base/elementary.h"
#include "score/evaluate.h"

typedef struct prior_batch {
    tbn_scorer *scorer;
    tbn_selection selection;
    tbn_results results;
    double *pseudo_counts;
} prior_batch;

/* lnG(prior + count) - lnG(prior). */
static tbn_value rising(const tbn_scorer *scorer, double prior, double count) {
    const int scale = scorer->view->functions.scale;
    const tbn_function function = tbn_rising_function(prior);
    const tbn_ingredient ingredient = {0, (int64_t)tbn_value_from_nats(tbn_log(prior))};
    const tbn_wide value = tbn_function_at(&function, NULL, tbn_real_from_double(count), scale);
    return tbn_term_value(scorer, &ingredient, tbn_sum_add_value((tbn_sum){.occupied = 1}, value));
}

static tbn_status ask_caller(const prior_batch *b, const tbn_family *family, const uint32_t *states,
                             double *total) {
    const tbn_scorer *scorer = b->scorer;
    const tbn_view *view = scorer->view;
    bool positive = true;
    TBN_TRY(scorer->options.prior(scorer->options.prior_data, family, states, b->pseudo_counts));
    *total = 0;
    for (size_t state = 0; state < view->facts[family->child].states; state++) {
        positive &= b->pseudo_counts[state] > 0;
        *total += b->pseudo_counts[state];
    }
    if (positive && *total <= TBN_MAX_PRIOR) return TBN_OK;
    return TBN_FAIL(
        scorer->context, TBN_ERROR_ARGUMENT,
        "the pseudo-counts of \"%s\" must be positive, and total at most 2^32",
        tbn_table_column_name(tbn_view_table(view), view->origins[family->child].column));
}

static tbn_status score_cells(void *data, size_t i, const tbn_cells *cells) {
    const prior_batch *b = data;
    const size_t index = tbn_selected(b->selection, i);
    const tbn_family *family = &b->selection.families[index];
    const size_t parent_bytes = family->parent_count * sizeof *cells->states;
    tbn_value value = 0;
    for (size_t cell = 0; cell < cells->count;) {
        const uint32_t *configuration = cells->states + cell * cells->size;
        double prior, count = 0;
        TBN_TRY(ask_caller(b, family, configuration, &prior));
        for (const uint32_t *states = configuration;
             cell < cells->count && memcmp(states, configuration, parent_bytes) == 0;
             cell++, states += cells->size) {
            value +=
                rising(b->scorer, b->pseudo_counts[states[cells->size - 1]], cells->weights[cell]);
            count += cells->weights[cell];
        }
        value -= rising(b->scorer, prior, count);
    }
    tbn_results_set(b->results, index, value, (uint32_t)cells->count);
    return TBN_OK;
}

tbn_status tbn_evaluate_with_prior(tbn_scorer *scorer, tbn_selection selection,
                                   tbn_results results) {
    prior_batch b = {scorer, selection, results, NULL};
    size_t members = 0, most_states = 0;
    for (size_t i = 0; i < selection.count; i++) {
        const tbn_family *family = &selection.families[tbn_selected(selection, i)];
        members += family->parent_count + 1;
        most_states = TBN_MAX(most_states, scorer->view->facts[family->child].states);
    }
    tbn_set *sets = NULL;
    uint32_t *columns = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(scorer->context, sets, selection.count));
    TBN_TRY_GOTO(TBN_ALLOCATE(scorer->context, columns, members));
    TBN_TRY_GOTO(TBN_ALLOCATE(scorer->context, b.pseudo_counts, most_states));
    for (size_t i = 0, used = 0; i < selection.count; i++) {
        const tbn_family *family = &selection.families[tbn_selected(selection, i)];
        sets[i] = (tbn_set){columns + used, family->parent_count + 1};
        for (size_t k = 0; k < sets[i].size; k++) columns[used++] = tbn_family_member(family, k);
    }
    TBN_TRY_GOTO(tbn_view_count(scorer->view, sets, selection.count, score_cells, &b));
done:
    free(sets);
    free(columns);
    free(b.pseudo_counts);
    return status;
}
