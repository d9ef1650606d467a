#include "search/growth.h"

#include <stdlib.h>

#include "base/memory.h"
#include "search/neighbourhood.h"

enum { KEPT_ADDITIONS = 24 }; /* from each set that is grown */

#define NO_VALUE (2 * TBN_VALUE_HOPELESS)

/* Whether the list has this set, or a subset that is as good. */
static bool is_listed(const tbn_candidates *list, tbn_family family, tbn_value value) {
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->sets[i].value < value) continue;
        const tbn_family known = tbn_candidates_family(list, i);
        uint32_t shared = 0;
        while (shared < known.parent_count && tbn_family_has(family, known.parents[shared]))
            shared++;
        if (shared == known.parent_count) return true;
    }
    return false;
}

tbn_status tbn_growth_add_best(tbn_problem *problem, tbn_candidates *lists) {
    for (uint32_t node = 0; node < problem->node_count; node++) {
        const tbn_family family = tbn_dag_family(&problem->best, node);
        const tbn_value value = problem->best.nodes[node].value;
        if (!is_listed(&lists[node], family, value))
            TBN_TRY(tbn_candidates_add(problem->context, &lists[node], family, value, false));
        TBN_TRY(tbn_candidates_sort(problem->context, &lists[node]));
    }
    return TBN_OK;
}

typedef struct picked_set {
    uint32_t demand, node, index;
} picked_set;

typedef struct growth_round {
    tbn_problem *problem;
    picked_set *picks;
    size_t pick_count, pick_capacity;
    tbn_request *requests;
    uint8_t *inside;   /* for each node, 1 if it is a parent in the set that is being grown */
    tbn_value *rivals; /* for each node, the best known subset of that set with the node toggled */
    uint32_t *parents;
    tbn_family *turned; /* see turn_set */
    size_t turned_count;
    uint32_t *turned_parents;
    size_t turned_parent_count;
    tbn_value *values;
} growth_round;

/* Most demand first, and then the sets that stand highest in their lists. */
static int compare_picks(const void *left, const void *right) {
    const picked_set *a = left, *b = right;
    if (a->demand != b->demand) return a->demand > b->demand ? -1 : 1;
    if (a->index != b->index) return a->index < b->index ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

static tbn_status pick_sets(growth_round *growth, const tbn_candidates *lists, size_t quota) {
    tbn_problem *problem = growth->problem;
    for (uint32_t node = 0; node < problem->node_count; node++) {
        for (uint32_t i = 0; i < lists[node].count; i++) {
            const tbn_candidate *set = &lists[node].sets[i];
            if (set->grown || set->demand == 0) continue;
            TBN_TRY(TBN_RESERVE(problem->context, growth->picks, growth->pick_capacity,
                                growth->pick_count + 1));
            growth->picks[growth->pick_count++] = (picked_set){set->demand, node, i};
        }
        problem->work += 25.0 * lists[node].count; /* for this, and for sorting and indexing */
    }
    if (growth->pick_count)
        qsort(growth->picks, growth->pick_count, sizeof(picked_set), compare_picks);
    growth->pick_count = TBN_MIN(growth->pick_count, quota);
    return TBN_OK;
}

/* One pass over the list. A set with one parent outside the base is a subset of the base with that
 * one added, and a set with none is a subset of the base less any parent that it lacks. */
static void find_rivals(growth_round *growth, const tbn_candidates *list,
                        const tbn_neighbourhood *around, tbn_value value) {
    const tbn_family base = around->family;
    tbn_value *rivals = growth->rivals;
    for (uint32_t i = 0; i < around->addition_count; i++)
        rivals[around->additions[i].parent] = value;
    for (uint32_t i = 0; i < base.parent_count; i++) {
        growth->inside[base.parents[i]] = 1;
        rivals[base.parents[i]] = NO_VALUE;
    }
    for (uint32_t i = 0; i < list->count; i++) {
        const tbn_family known = tbn_candidates_family(list, i);
        const tbn_value rival = list->sets[i].value;
        uint32_t outside = 0, extra = 0;
        for (uint32_t j = 0; j < known.parent_count; j++) {
            const uint32_t is_outside = !growth->inside[known.parents[j]];
            outside += is_outside;
            extra += is_outside * known.parents[j];
        }
        if (outside == 1) rivals[extra] = TBN_MAX(rivals[extra], rival);
        for (uint32_t j = 0; outside == 0 && j < base.parent_count; j++)
            if (!tbn_family_has(known, base.parents[j]))
                rivals[base.parents[j]] = TBN_MAX(rivals[base.parents[j]], rival);
    }
    for (uint32_t i = 0; i < base.parent_count; i++) growth->inside[base.parents[i]] = 0;
    growth->problem->work += 6.0 * list->count;
}

static tbn_status add_changes(growth_round *growth, tbn_candidates *list,
                              const tbn_request *request, const tbn_change *changes, uint32_t count,
                              uint32_t most) {
    for (uint32_t i = 0; i < count && most > 0; i++) {
        const tbn_value value = request->value + changes[i].gain;
        if (value <= growth->rivals[changes[i].parent]) continue;
        const tbn_family family =
            tbn_family_toggle(request->found->family, changes[i].parent, growth->parents);
        TBN_TRY(tbn_candidates_add(growth->problem->context, list, family, value, false));
        most--;
    }
    return TBN_OK;
}

static bool is_allowed(const tbn_constraints *constraints, tbn_family family) {
    uint32_t required = 0;
    for (uint32_t i = 0; i < family.parent_count; i++) {
        if (!tbn_constraints_allow(constraints, family.parents[i], family.child)) return false;
        required += tbn_constraints_require(constraints, family.parents[i], family.child);
    }
    return required == tbn_graph_parent_count(constraints->required, family.child);
}

/* Columns that make a good family often make a better one with another of them as the child. Those
 * families share one table, and cost far less than finding them by growth. */
static void turn_set(growth_round *growth, tbn_family family) {
    tbn_problem *problem = growth->problem;
    if (family.parent_count < 2) return;
    const tbn_family all = tbn_family_toggle(family, family.child, growth->parents);
    for (uint32_t i = 0; i < family.parent_count; i++) {
        tbn_family turned = tbn_family_toggle(all, family.parents[i],
                                              growth->turned_parents + growth->turned_parent_count);
        turned.child = family.parents[i];
        if (!is_allowed(problem->constraints, turned)) continue;
        growth->turned[growth->turned_count++] = turned;
        growth->turned_parent_count += turned.parent_count;
    }
    problem->work += 0.15 * problem->rows * (family.parent_count + 1);
}

static tbn_status add_turned(growth_round *growth, tbn_candidates *lists) {
    tbn_problem *problem = growth->problem;
    TBN_TRY(TBN_ALLOCATE(problem->context, growth->values, growth->turned_count));
    TBN_TRY(
        tbn_problem_values(problem, growth->turned, growth->turned_count, growth->values, NULL));
    for (size_t i = 0; i < growth->turned_count; i++) {
        const tbn_family family = growth->turned[i];
        tbn_candidates *list = &lists[family.child];
        problem->work += 2.0 * list->count;
        if (!is_listed(list, family, growth->values[i]))
            TBN_TRY(tbn_candidates_add(problem->context, list, family, growth->values[i], false));
    }
    return TBN_OK;
}

static tbn_status grow(growth_round *growth, tbn_candidates *lists, size_t quota) {
    tbn_problem *problem = growth->problem;
    tbn_context *context = problem->context;
    TBN_TRY(pick_sets(growth, lists, quota));
    TBN_TRY(TBN_ALLOCATE(context, growth->requests, growth->pick_count));
    TBN_TRY(TBN_ALLOCATE(context, growth->inside, problem->node_count));
    TBN_TRY(TBN_ALLOCATE(context, growth->rivals, problem->node_count));
    TBN_TRY(TBN_ALLOCATE(context, growth->parents, problem->node_count));
    size_t turned = 0, turned_parents = 0;
    for (size_t i = 0; i < growth->pick_count; i++) {
        const picked_set pick = growth->picks[i];
        tbn_candidates *list = &lists[pick.node];
        list->sets[pick.index].grown = true;
        growth->requests[i] = (tbn_request){.value = list->sets[pick.index].value,
                                            .family = tbn_candidates_family(list, pick.index)};
        const size_t size = list->sets[pick.index].parent_count;
        turned += size;
        turned_parents += size * size;
    }
    TBN_TRY(TBN_ALLOCATE(context, growth->turned, turned));
    TBN_TRY(TBN_ALLOCATE(context, growth->turned_parents, turned_parents));
    TBN_TRY(tbn_neighbourhoods_find(problem, growth->requests, growth->pick_count));
    for (size_t i = 0; i < growth->pick_count; i++) {
        const tbn_request *request = &growth->requests[i];
        const tbn_neighbourhood *around = request->found;
        tbn_candidates *list = &lists[around->family.child];
        find_rivals(growth, list, around, request->value);
        TBN_TRY(add_changes(growth, list, request, around->removals, around->removal_count,
                            UINT32_MAX));
        TBN_TRY(add_changes(growth, list, request, around->additions, around->addition_count,
                            KEPT_ADDITIONS));
        turn_set(growth, around->family);
    }
    TBN_TRY(add_turned(growth, lists));
    for (uint32_t node = 0; node < problem->node_count; node++)
        TBN_TRY(tbn_candidates_sort(context, &lists[node]));
    return TBN_OK;
}

tbn_status tbn_growth_run(tbn_problem *problem, tbn_candidates *lists, size_t quota,
                          size_t *grown) {
    growth_round growth = {.problem = problem};
    const tbn_status status = grow(&growth, lists, quota);
    *grown = growth.pick_count;
    free(growth.picks);
    free(growth.requests);
    free(growth.inside);
    free(growth.rivals);
    free(growth.parents);
    free(growth.turned);
    free(growth.turned_parents);
    free(growth.values);
    return status;
}
