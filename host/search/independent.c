/* The best graph where no allowed arc leaves a node that may have parents, as in a transition with
 * no arcs within the step. No choice can then make a cycle, so each node takes its best parents.
 *
 * The sets of possible parents are walked depth first, for all children at once, so that the
 * families of one set go to the engine together. Only the best family of each child is held. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/subsets.h"
#include "search/listing.h"
#include "search/search.h"

enum { BATCH_FAMILIES = 1 << 15, BATCH_PARENTS = 1 << 18 };

#define MAX_FAMILIES 0x1p36
#define LONG_WORK 1e11

/* A child that may take the present set, and the cost of that family's parameters. */
typedef struct taker {
    uint32_t child;
    double penalty;
} taker;

typedef struct walker {
    tbn_problem *problem;
    uint32_t *set;
    uint32_t deepest;
    taker *takers;              /* a row of node_count for each size of the set */
    size_t count, parent_count; /* in the batch */
    tbn_family *families;
    uint32_t *parents;
    tbn_value *values;
} walker;

/* Counts the nodes that may have parents and those that may be parents. False if any is both. */
static bool count_sides(const tbn_constraints *constraints, double *children, double *parents) {
    *children = *parents = 0;
    for (uint32_t node = 0; node < constraints->node_count; node++) {
        uint32_t child = 0;
        while (child < constraints->node_count && !tbn_constraints_allow(constraints, node, child))
            child++;
        const bool is_parent = child < constraints->node_count;
        const bool is_child = tbn_constraints_choices(constraints, node) > 0;
        if (is_parent && is_child) return false;
        *parents += is_parent;
        *children += is_child;
    }
    return true;
}

bool tbn_independent_size(const tbn_problem *problem, double *families, double *work) {
    double children, parents;
    if (!count_sides(problem->constraints, &children, &parents)) return false;
    const uint32_t deepest = tbn_listing_depth(problem, true);
    *families = *work = 0;
    for (uint32_t size = 0; size <= deepest && *families < 1e30; size++) {
        const double count = children * tbn_subset_count((uint32_t)parents, size);
        *families += count;
        *work += count * (60 + tbn_listing_table_work(problem, size + 1));
    }
    return true;
}

static tbn_status flush(walker *self) {
    tbn_problem *problem = self->problem;
    tbn_progress(problem->context, "trying parent sets", problem->families, 0);
    TBN_TRY(tbn_poll(problem->context));
    TBN_TRY(tbn_problem_values(problem, self->families, self->count, self->values, NULL));
    for (size_t i = 0; i < self->count; i++)
        if (self->values[i] > problem->best.nodes[self->families[i].child].value)
            TBN_TRY(
                tbn_dag_set(problem->context, &problem->best, self->families[i], self->values[i]));
    self->count = self->parent_count = 0;
    return TBN_OK;
}

/* Adds the family of a child with the present set and its required parents to the batch. */
static tbn_status offer(walker *self, uint32_t child, uint32_t size) {
    const tbn_family base = tbn_problem_required(self->problem, child);
    uint32_t *parents = self->parents + self->parent_count;
    tbn_family family = {child, size, parents};
    for (uint32_t i = 0; i < size; i++) parents[i] = self->set[i];
    for (uint32_t i = 0; i < base.parent_count; i++)
        family = tbn_family_toggle(family, base.parents[i], parents);
    self->families[self->count++] = family;
    self->parent_count += family.parent_count;
    return self->count < BATCH_FAMILIES && self->parent_count < BATCH_PARENTS ? TBN_OK
                                                                              : flush(self);
}

static bool may_take(const tbn_problem *problem, taker one, uint32_t parent, uint32_t size) {
    const tbn_constraints *constraints = problem->constraints;
    const uint32_t required = tbn_problem_required(problem, one.child).parent_count;
    return required + size <= constraints->max_parents &&
           tbn_constraints_allow(constraints, parent, one.child) &&
           !(required && tbn_constraints_require(constraints, parent, one.child)) &&
           !tbn_problem_too_costly(problem, one.child, one.penalty,
                                   tbn_value_to_nats(problem->best.nodes[one.child].value));
}

/* Tries the present set, which has `size` nodes and `count` takers, and all that extend it. */
static tbn_status visit(walker *self, uint32_t size, uint32_t count) {
    const tbn_problem *problem = self->problem;
    taker *takers = self->takers + (size_t)size * problem->node_count;
    for (uint32_t i = 0; i < count; i++) TBN_TRY(offer(self, takers[i].child, size));
    if (size == self->deepest) return TBN_OK;
    taker *next = takers + problem->node_count;
    for (uint32_t node = size ? self->set[size - 1] + 1 : 0; node < problem->node_count; node++) {
        uint32_t left = 0;
        for (uint32_t i = 0; i < count; i++) {
            next[left] = (taker){takers[i].child, takers[i].penalty * problem->nodes[node].states};
            left += may_take(problem, next[left], node, size + 1);
        }
        self->set[size] = node;
        if (left > 0) TBN_TRY(visit(self, size + 1, left));
    }
    return TBN_OK;
}

static tbn_status walk(walker *self) {
    const tbn_problem *problem = self->problem;
    tbn_context *context = problem->context;
    TBN_TRY(TBN_ALLOCATE(context, self->set, self->deepest));
    TBN_TRY(TBN_ALLOCATE(context, self->takers, (self->deepest + 1UL) * problem->node_count));
    TBN_TRY(TBN_ALLOCATE(context, self->families, BATCH_FAMILIES));
    TBN_TRY(TBN_ALLOCATE(context, self->values, BATCH_FAMILIES));
    TBN_TRY(TBN_ALLOCATE(context, self->parents, BATCH_PARENTS + problem->node_count));
    uint32_t count = 0;
    for (uint32_t child = 0; child < problem->node_count; child++)
        if (tbn_constraints_choices(problem->constraints, child) > 0)
            self->takers[count++] =
                (taker){child, tbn_problem_penalty(problem, tbn_problem_required(problem, child))};
    TBN_TRY(visit(self, 0, count));
    return flush(self);
}

tbn_status tbn_search_independent(tbn_problem *problem, double families, double work) {
    if (families > MAX_FAMILIES)
        return TBN_FAIL(problem->context, TBN_ERROR_LIMIT,
                        "there are %.2g parent sets, too many to try them all. Allow fewer "
                        "parents, or choose the order search",
                        families);
    if (work > LONG_WORK)
        tbn_notice(problem->context,
                   "trying up to %.2g parent sets may take minutes or more; fewer parents or the "
                   "order search would be quicker",
                   families);
    TBN_TRY(tbn_search_hill_climb(problem)); /* for a bound, and if it is stopped early */
    walker self = {.problem = problem, .deepest = tbn_listing_depth(problem, true)};
    const tbn_status status = walk(&self);
    free(self.set);
    free(self.takers);
    free(self.families);
    free(self.parents);
    free(self.values);
    return status;
}
