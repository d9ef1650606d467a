#include "score/recipes.h"

#include <stdlib.h>

#include "base/memory.h"

#define MOST_CELLS 1e300

static tbn_status add(tbn_scorer *scorer, const tbn_form *form, tbn_digest key, uint32_t *number) {
    *number = scorer->forms.count;
    TBN_TRY(TBN_RESERVE(scorer->context, scorer->recipes, scorer->recipe_capacity, *number + 1));
    tbn_recipe *recipe = &scorer->recipes[*number];
    *recipe = (tbn_recipe){0};
    TBN_TRY(scorer->formula->write_recipe(scorer->view, &scorer->options, form, recipe));
    return tbn_map_add(scorer->context, &scorer->forms, key);
}

static int by_falling_states(const void *a, const void *b) {
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left < right) - (left > right);
}

/* Products are taken in one order, since past 2^53 they round. */
static tbn_form form_of(const tbn_scorer *scorer, const tbn_family *family) {
    const tbn_column_facts *facts = scorer->view->facts;
    uint32_t *states = scorer->parent_states;
    tbn_form form = {facts[family->child].states, family->parent_count, states, 1, 1};
    for (size_t i = 0; i < form.parent_count; i++) states[i] = facts[family->parents[i]].states;
    qsort(states, form.parent_count, sizeof *states, by_falling_states);
    uint32_t child = form.states; /* 1 once it has had its turn */
    for (size_t i = 0; i < form.parent_count; i++) {
        if (child > states[i]) {
            form.cells *= child;
            child = 1;
        }
        form.cells *= states[i];
        form.configurations *= states[i];
    }
    form.cells *= child;
    return form;
}

tbn_status tbn_recipe_add(tbn_scorer *scorer, const tbn_family *family, tbn_digest key,
                          uint32_t *number) {
    const tbn_form form = form_of(scorer, family);
    if (tbn_scorer_has(scorer, TBN_SCORE_USES_SIZE) && form.cells > MOST_CELLS)
        return TBN_FAIL(scorer->context, TBN_ERROR_LIMIT,
                        "a family of %u parents has more than 1e300 cells, the limit for %s",
                        family->parent_count, scorer->formula->name);
    return add(scorer, &form, key, number);
}

tbn_status tbn_recipe_find_occupied(tbn_scorer *scorer, uint32_t child, uint32_t occupied,
                                    uint32_t *number) {
    const tbn_digest key =
        scorer->columns[child].as_child + tbn_digest_of(occupied, TBN_ROLE_OCCUPIED);
    *number = tbn_map_find(&scorer->forms, key);
    if (*number != TBN_ABSENT) return TBN_OK;
    const uint32_t states = scorer->view->facts[child].states;
    const tbn_form form = {
        .states = states, .configurations = occupied, .cells = (double)occupied * states};
    return add(scorer, &form, key, number);
}
