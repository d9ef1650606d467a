/* Parent sets are listed a depth at a time. A group of depth + 1 nodes stands for one family for
 * each member, whose free parents are the others. Those families share a contingency table, so
 * they go to the engine together. A family is counted only if all its subsets are still open. */
#include "search/listing.h"

#include <stdlib.h>

#include "base/elementary.h"
#include "base/ranks.h"
#include "base/share.h"
#include "table/table.h"

enum {
    BATCH_FAMILIES = 1 << 21,
    SMALL_BATCH = 1 << 18,
    BATCH_PARENTS = 4, /* for each family, on average */
    MAX_GROUP = 32     /* which the limits below keep out of reach */
};

#define MAX_HELD 0x1p27     /* families in memory at once */
#define MAX_FAMILIES 0x1p36 /* of one depth */

/* What a family tells its supersets. All zeros is closed. */
typedef struct set_verdict {
    double best;  /* the highest value of the set and its subsets */
    float misfit; /* at least minus its log-likelihood, if its score has a parameter cost */
    bool open;    /* a superset could still beat `best` */
} set_verdict;

typedef struct pending {
    size_t slot; /* of its verdict */
    double best; /* of its proper subsets */
} pending;

typedef struct listing {
    tbn_problem *problem;
    const tbn_table *shared; /* NULL, or the table that a team works on */
    tbn_candidates *lists;
    bool prune;
    bool by_occupancy; /* the bound for BDeu holds */
    uint32_t depth, last_depth;
    /* For each group of the depth before and of this one, by rank, a verdict for each member. */
    set_verdict *below, *level;
    tbn_ranks ranks; /* of the groups before */
    size_t open_count;

    size_t batch;
    size_t count, parent_count; /* in the batch */
    tbn_family *families;
    uint32_t *parents;
    pending *pending;
    tbn_value *values;
    uint32_t *occupied;
} listing;

static double families_at(const tbn_problem *problem, uint32_t depth) {
    return tbn_subset_count(problem->node_count, depth + 1) * (depth + 1);
}

/* How many columns can be multiplied together and stay below `configurations`. */
static uint32_t most_factors(const tbn_problem *problem, double configurations, bool constants) {
    uint32_t count = 0;
    for (uint32_t states = constants ? 1 : 2; states != UINT32_MAX;) {
        uint32_t next = UINT32_MAX;
        for (uint32_t node = 0; node < problem->node_count; node++) {
            if (problem->nodes[node].states > states)
                next = TBN_MIN(next, problem->nodes[node].states);
            if (problem->nodes[node].states != states) continue;
            if ((configurations /= states) <= 1) return count;
            count++;
        }
        states = next;
    }
    return count;
}

uint32_t tbn_listing_depth(const tbn_problem *problem, bool prune) {
    const tbn_constraints *constraints = problem->constraints;
    uint32_t depth = 0;
    double configurations = 0; /* of free parents, at which the penalty passes any gain */
    bool favoured = false;
    for (uint32_t child = 0; child < problem->node_count; child++) {
        const tbn_problem_node *node = &problem->nodes[child];
        const tbn_family base = tbn_problem_required(problem, child);
        const uint32_t allowed = tbn_constraints_choices(constraints, child);
        const uint32_t room = TBN_MIN(allowed, constraints->max_parents) - base.parent_count;
        const double gain = problem->weight * tbn_log(node->states) + node->bonus -
                            tbn_value_to_nats(tbn_problem_prior(problem, base));
        const double penalty = tbn_problem_penalty(problem, base);
        depth = TBN_MAX(depth, room);
        favoured |= node->bonus > 0;
        if (room > 0 && node->parameter_cost == 0) prune = false;
        if (room > 0 && gain > 0)
            configurations = TBN_MAX(configurations, penalty > 0 ? 1 + gain / penalty : INFINITY);
    }
    return prune ? TBN_MIN(depth, most_factors(problem, configurations, favoured)) : depth;
}

double tbn_listing_table_work(const tbn_problem *problem, uint32_t size) {
    double cells = 1, planes = 1;
    for (uint32_t i = 0; i < size; i++) {
        cells *= problem->mean_states;
        planes *= problem->mean_states - 1;
    }
    const double counting = problem->rows * TBN_MIN(TBN_MAX(planes, cells / 8) / 300, 0.1 * size);
    return counting + 2 * TBN_MIN(cells, problem->rows);
}

double tbn_listing_work(const tbn_problem *problem, uint32_t depth) {
    double work = 0;
    for (uint32_t size = 1; size <= depth + 1 && work < 1e30; size++)
        work +=
            families_at(problem, size - 1) * (60 + tbn_listing_table_work(problem, size) / size);
    return work;
}

tbn_status tbn_listing_check(const tbn_problem *problem, uint32_t depth, bool prune) {
    double total = 0;
    for (uint32_t reached = 0; reached <= depth; reached++) {
        const double families = families_at(problem, reached);
        const double held =
            prune ? families_at(problem, reached ? reached - 1 : 0) : total + families;
        total += families;
        if (held > MAX_HELD || families > MAX_FAMILIES)
            return TBN_FAIL(problem->context, TBN_ERROR_LIMIT,
                            "%u columns have too many parent sets to list: %.2g with %u parents. "
                            "Allow at most %u parents",
                            problem->node_count, families, reached, reached - 1);
    }
    return TBN_OK;
}

static tbn_status judge(listing *state, size_t i) {
    const tbn_problem *problem = state->problem;
    const tbn_family family = state->families[i];
    const tbn_problem_node *child = &problem->nodes[family.child];
    const double nats = tbn_value_to_nats(state->values[i]);
    if (!state->prune || nats > state->pending[i].best || state->depth == 0)
        TBN_TRY(tbn_candidates_add(problem->context, &state->lists[family.child], family,
                                   state->values[i], state->level != NULL));
    if (!state->level) return TBN_OK;
    set_verdict *verdict = &state->level[state->pending[i].slot];
    verdict->best = TBN_MAX(nats, state->pending[i].best);
    if (child->parameter_cost > 0) {
        const double score =
            tbn_value_to_nats(tbn_problem_score(problem, family, state->values[i]));
        verdict->misfit = (float)TBN_MIN(
            TBN_MAX(-score - tbn_problem_penalty(problem, family), 0) * (1 + 0x1p-20), 1e30);
    }
    /* No superset has fewer occupied cells, and each costs BDeu at least ln r. */
    verdict->open = !state->by_occupancy ||
                    child->bonus - state->occupied[i] * tbn_log(child->states) > verdict->best;
    state->open_count += verdict->open;
    return TBN_OK;
}

static tbn_status flush(listing *state) {
    TBN_TRY(tbn_problem_values(state->problem, state->families, state->count, state->values,
                               state->by_occupancy && state->level ? state->occupied : NULL));
    for (size_t i = 0; i < state->count; i++) TBN_TRY(judge(state, i));
    state->count = state->parent_count = 0;
    return TBN_OK;
}

/* The verdict on a member's family within the group that lacks another member. */
static const set_verdict *subset_verdict(const set_verdict *const *subgroups, uint32_t member,
                                         uint32_t absent) {
    return &subgroups[absent][member - (member > absent)];
}

/* Whether some parent Y of the family P + Y of X cannot earn its parameters, there or in any
 * superset: it can add no more to the likelihood than N min(H(X | P), H(Y | P)). */
static bool has_idle_parent(const listing *state, const uint32_t *group, uint32_t member,
                            const set_verdict *const *subgroups, double penalty) {
    const tbn_problem *problem = state->problem;
    const tbn_problem_node *child = &problem->nodes[group[member]];
    const size_t *first_required = problem->constraints->required->first;
    for (uint32_t other = 0; other <= state->depth; other++) {
        if (other == member) continue;
        const uint32_t node = group[other];
        const tbn_problem_node *parent = &problem->nodes[node];
        const set_verdict *own = subset_verdict(subgroups, other, member);
        double gain = subset_verdict(subgroups, member, other)->misfit;
        if (own->open && parent->scorer == child->scorer &&
            first_required[node] == first_required[node + 1])
            gain = TBN_MIN(gain, own->misfit);
        if ((gain + child->bonus) * parent->states <= (parent->states - 1) * penalty) return true;
    }
    return false;
}

/* Adds a member's family to the batch, unless it is not allowed or cannot be kept. */
static void consider(listing *state, const uint32_t *group, uint32_t member,
                     const set_verdict *const *subgroups, size_t slot) {
    const tbn_problem *problem = state->problem;
    const tbn_constraints *constraints = problem->constraints;
    const uint32_t child = group[member];
    double best = -INFINITY;
    for (uint32_t other = 0; other <= state->depth; other++) {
        if (other == member) continue;
        const set_verdict *subset = subset_verdict(subgroups, member, other);
        if (!subset->open) return;
        best = TBN_MAX(best, subset->best);
    }
    if (state->depth == 1 && (!tbn_constraints_allow(constraints, group[!member], child) ||
                              tbn_constraints_require(constraints, group[!member], child)))
        return;
    const tbn_family base = tbn_problem_required(problem, child);
    if (base.parent_count + state->depth > constraints->max_parents) return;

    uint32_t *parents = state->parents + state->parent_count;
    tbn_family family = {child, state->depth, parents};
    for (uint32_t i = 0; i < state->depth; i++) parents[i] = group[i + (i >= member)];
    for (uint32_t i = 0; i < base.parent_count; i++)
        family = tbn_family_toggle(family, base.parents[i], parents);
    if (state->prune && state->depth > 0 && problem->nodes[child].parameter_cost > 0) {
        const double penalty = tbn_problem_penalty(problem, family);
        if (tbn_problem_too_costly(problem, child, penalty, best) ||
            has_idle_parent(state, group, member, subgroups, penalty))
            return;
    }
    state->pending[state->count] = (pending){slot, best};
    state->families[state->count++] = family;
    state->parent_count += family.parent_count;
}

/* Points at the verdicts of each group that lacks one member of this one. */
static void find_subgroups(const listing *state, const uint32_t *group,
                           const set_verdict **subgroups) {
    uint32_t rank = 0;
    for (uint32_t i = 0; i < state->depth; i++)
        rank += tbn_rank_step(&state->ranks, i, group[i + 1]);
    for (uint32_t i = 0;; i++) {
        subgroups[i] = state->below + (size_t)rank * state->depth;
        if (i == state->depth) return;
        rank += tbn_rank_step(&state->ranks, i, group[i]) -
                tbn_rank_step(&state->ranks, i, group[i + 1]);
    }
}

/* The groups of one depth, in pieces of neighbouring ranks. A piece is a task for the team. */
typedef struct depth_plan {
    size_t groups, piece;
    tbn_share share;
} depth_plan;

static tbn_status list_own_pieces(listing *state, const depth_plan *plan) {
    const tbn_problem *problem = state->problem;
    const uint32_t size = state->depth + 1;
    uint32_t group[MAX_GROUP] = {0};
    const set_verdict *subgroups[MAX_GROUP] = {0};
    tbn_subset_first(group, size);
    for (size_t rank = 0, task = plan->share.first; task * plan->piece < plan->groups;
         task += plan->share.step) {
        for (; rank < task * plan->piece; rank++) tbn_subset_next(group, size, problem->node_count);
        for (const size_t end = TBN_MIN(rank + plan->piece, plan->groups); rank < end; rank++) {
            if (state->below) find_subgroups(state, group, subgroups);
            for (uint32_t i = 0; i < size; i++)
                consider(state, group, i, subgroups, rank * size + i);
            if (state->count >= state->batch || state->parent_count >= BATCH_PARENTS * state->batch)
                TBN_TRY(flush(state));
            if (rank % (1 << 16) == 0) {
                tbn_progress(problem->context, "listing parent sets", rank, plan->groups);
                TBN_TRY(tbn_poll(problem->context));
            }
            tbn_subset_next(group, size, problem->node_count);
        }
        TBN_TRY(flush(state));
    }
    return TBN_OK;
}

/* Puts this member's verdicts, or gets another's. */
static void move_verdicts(listing *state, depth_plan *plan, size_t member) {
    const size_t size = state->depth + 1;
    for (size_t first = member * plan->piece; state->level && first < plan->groups;
         first += plan->share.step * plan->piece) {
        const size_t bytes =
            TBN_MIN(plan->piece, plan->groups - first) * size * sizeof(set_verdict);
        if (member == plan->share.first)
            tbn_share_put(&plan->share, state->level + first * size, bytes);
        else
            tbn_share_get(&plan->share, state->level + first * size, bytes);
    }
}

/* What a member has found at one depth. Its verdicts and its new sets follow. */
typedef struct findings {
    uint64_t member, families, open_count;
} findings;

static tbn_status get_findings(listing *state, depth_plan *plan) {
    findings found;
    tbn_share_get(&plan->share, &found, sizeof found);
    state->problem->families += found.families;
    state->open_count += found.open_count;
    move_verdicts(state, plan, found.member);
    for (uint32_t node = 0; node < state->problem->node_count; node++)
        TBN_TRY(tbn_candidates_get(&plan->share, &state->lists[node], state->parents));
    return TBN_OK;
}

static tbn_status list_depth(listing *state) {
    tbn_problem *problem = state->problem;
    const size_t size = state->depth + 1;
    depth_plan plan = {.groups = (size_t)tbn_subset_count(problem->node_count, (uint32_t)size)};
    if (state->depth < state->last_depth)
        TBN_TRY(TBN_ALLOCATE(problem->context, state->level, plan.groups * size));
    plan.share = tbn_share_begin(problem->context, state->shared != NULL);
    const size_t members = plan.share.step, families = problem->families;
    /* Each member gets as many pieces, of a batch at most. */
    const size_t pieces = members * (1 + plan.groups * size / members / BATCH_FAMILIES);
    plan.piece = members > 1 ? tbn_divide_up(plan.groups, pieces) : plan.groups;
    tbn_status status = list_own_pieces(state, &plan);
    if (members == 1) return status;

    if (state->depth == 0) plan.share.digest = tbn_table_digest(state->shared);
    const findings found = {plan.share.first, problem->families - families, state->open_count};
    tbn_share_put(&plan.share, &found, sizeof found);
    move_verdicts(state, &plan, found.member);
    for (uint32_t node = 0; node < problem->node_count; node++) {
        const tbn_candidates *list = &state->lists[node];
        const uint32_t parents = tbn_problem_required(problem, node).parent_count + state->depth;
        uint32_t first = list->count;
        while (first > 0 && list->sets[first - 1].parent_count == parents) first--;
        tbn_candidates_put(&plan.share, list, first);
    }
    status = tbn_share_exchange(&plan.share, status);
    while (status == TBN_OK && tbn_share_has_more(&plan.share)) status = get_findings(state, &plan);
    tbn_share_release(&plan.share);
    return status;
}

/* Each batch takes the terms of all parent sets again, so it holds several times as many tables. */
static size_t batch_at(const tbn_problem *problem, uint32_t depth) {
    const double repaid = depth ? 8 * families_at(problem, depth - 1) : 0;
    return (size_t)TBN_MIN(TBN_MIN(families_at(problem, depth), BATCH_FAMILIES),
                           TBN_MAX(repaid, SMALL_BATCH));
}

static tbn_status list_all(listing *state) {
    const tbn_problem *problem = state->problem;
    tbn_context *context = problem->context;
    for (uint32_t depth = 0; depth <= state->last_depth; depth++)
        state->batch = TBN_MAX(state->batch, batch_at(problem, depth));
    const size_t room = state->batch + MAX_GROUP; /* a full batch may take one more group */
    TBN_TRY(TBN_ALLOCATE_BULK(context, state->families, room));
    TBN_TRY(TBN_ALLOCATE_BULK(context, state->pending, room));
    TBN_TRY(TBN_ALLOCATE_BULK(context, state->values, room));
    TBN_TRY(TBN_ALLOCATE_BULK(context, state->occupied, room));
    TBN_TRY(TBN_ALLOCATE_BULK(context, state->parents,
                              BATCH_PARENTS * room + MAX_GROUP * (size_t)problem->node_count));
    for (;; state->depth++) {
        state->open_count = 0;
        TBN_TRY(list_depth(state));
        if (state->open_count == 0) break;
        free(state->below);
        free(state->ranks.steps);
        state->below = state->level;
        state->level = NULL;
        TBN_TRY(tbn_ranks_init(context, problem->node_count, state->depth + 1, &state->ranks));
    }
    for (uint32_t node = 0; node < problem->node_count; node++)
        TBN_TRY(tbn_candidates_sort(context, &state->lists[node]));
    return TBN_OK;
}

tbn_status tbn_listing_run(tbn_problem *problem, uint32_t depth, bool prune,
                           tbn_candidates *lists) {
    return tbn_listing_share(problem, NULL, depth, prune, lists);
}

tbn_status tbn_listing_share(tbn_problem *problem, const tbn_table *table, uint32_t depth,
                             bool prune, tbn_candidates *lists) {
    TBN_TRY(tbn_listing_check(problem, depth, prune));
    listing state = {.problem = problem,
                     .shared = table,
                     .lists = lists,
                     .prune = prune,
                     .by_occupancy = prune && problem->cells_cost,
                     .last_depth = depth};
    const tbn_status status = list_all(&state);
    problem->work += tbn_listing_work(problem, depth);
    free(state.ranks.steps);
    free(state.below);
    free(state.level);
    free(state.families);
    free(state.parents);
    free(state.pending);
    free(state.values);
    free(state.occupied);
    return status;
}
