/* The best graph, by dynamic programming over the sets of nodes (Silander and Myllymaki 2006, "A
 * simple approach for finding the globally optimal Bayesian network structure"). The best graph on
 * a set ends in some node, which takes its best parents among the others.
 *
 * A table of every node's best parents in every set would be most of the memory. So the sets are
 * taken in blocks that share their high bits, and that table is made for one block at a time.
 * Nodes that can have no parents, such as past values, come first and are in no set. */
#include <stdlib.h>

#include "base/memory.h"
#include "search/listing.h"
#include "search/search.h"

enum { MAX_NODES = 28, BLOCK_BITS = 11, LOSS_BITS = 56 };

/* Above any sum of real losses, and safe to add to itself. */
#define IMPOSSIBLE ((int64_t)1 << 61)

/* A parent set, and how far it falls short of its node's best. */
typedef struct masked_set {
    int64_t loss;
    uint32_t parents;
} masked_set;

typedef struct exact_search {
    tbn_problem *problem;
    tbn_candidates *lists;
    uint32_t *bits; /* each node's in a set, or 0 */
    /* Here and below, the nodes that may have parents are numbered from 0. */
    uint32_t node_count;
    const tbn_candidates *own[MAX_NODES];
    masked_set *options[MAX_NODES]; /* in the order of the lists */
    uint32_t low_bits;
    int64_t *losses; /* the least loss of a graph on each set of nodes */
    int64_t *block;  /* for each node, its least loss with parents in each set of the block */
} exact_search;

/* Losses are cut to 64 bits. Even 1e9 nats then keep their last place below TBN_ARC_COST / 28. */
static tbn_status make_options(exact_search *solver) {
    const tbn_problem *problem = solver->problem;
    int shift = 0;
    TBN_TRY(TBN_ALLOCATE(problem->context, solver->bits, problem->node_count));
    for (uint32_t node = 0, count = 0; node < problem->node_count; node++) {
        if (tbn_constraints_choices(problem->constraints, node) == 0) continue;
        solver->bits[node] = 1U << count;
        const tbn_candidates *list = solver->own[count++] = &solver->lists[node];
        while ((list->sets[0].value - list->sets[list->count - 1].value) >> shift >> LOSS_BITS)
            shift++;
    }
    for (uint32_t node = 0; node < solver->node_count; node++) {
        const tbn_candidates *list = solver->own[node];
        TBN_TRY(TBN_ALLOCATE(solver->problem->context, solver->options[node], list->count));
        for (uint32_t i = 0; i < list->count; i++) {
            const tbn_family family = tbn_candidates_family(list, i);
            masked_set *option = &solver->options[node][i];
            option->loss = (int64_t)((list->sets[0].value - list->sets[i].value) >> shift);
            for (uint32_t j = 0; j < family.parent_count; j++)
                option->parents |= solver->bits[family.parents[j]];
        }
    }
    return TBN_OK;
}

/* A node's least loss with parents in `high` and each set of the low bits. */
static void fill_block(const exact_search *solver, uint32_t node, uint32_t high, int64_t *least) {
    const uint32_t size = 1U << solver->low_bits;
    uint32_t first[1 << BLOCK_BITS]; /* the first option that fits, which is the best */
    const uint32_t count = solver->own[node]->count;
    const masked_set *options = solver->options[node];
    first[0] = count;
    for (uint32_t low = 1; low < size; low++) first[low] = count;
    for (uint32_t i = 0; i < count && first[0] == count; i++) {
        const uint32_t low = options[i].parents & ~high;
        if (low < size) first[low] = TBN_MIN(first[low], i);
    }
    for (uint32_t bit = 1; bit < size; bit *= 2)
        for (uint32_t *without = first; without < first + size; without += 2 * bit)
            for (uint32_t i = 0; i < bit; i++)
                without[bit + i] = TBN_MIN(without[bit + i], without[i]);
    for (uint32_t low = 0; low < size; low++)
        least[low] = first[low] < count ? options[first[low]].loss : IMPOSSIBLE;
}

static void solve_block(const exact_search *solver, uint32_t high) {
    const uint32_t size = 1U << solver->low_bits;
    int64_t *losses = solver->losses + high;
    for (uint32_t low = 0; low < size; low++) losses[low] = high + low ? IMPOSSIBLE : 0;
    for (uint32_t node = solver->low_bits; node < solver->node_count; node++) {
        if (!(high >> node & 1)) continue;
        const int64_t *rest = losses - (1U << node);
        fill_block(solver, node, high, solver->block);
        for (uint32_t low = 0; low < size; low++)
            losses[low] = TBN_MIN(losses[low], rest[low] + solver->block[low]);
    }
    for (uint32_t node = 0; node < solver->low_bits; node++)
        fill_block(solver, node, high, solver->block + node * size);
    for (uint32_t low = 1; low < size; low++) {
        int64_t least = losses[low];
        for (uint32_t left = low; left; left &= left - 1) {
            const uint32_t node = (uint32_t)__builtin_ctz(left), rest = low ^ 1U << node;
            least = TBN_MIN(least, losses[rest] + solver->block[node * size + rest]);
        }
        losses[low] = least;
    }
}

/* Peels off last nodes, the highest by number where several would do. */
static tbn_status trace_back(const exact_search *solver, tbn_dag *dag) {
    for (uint32_t set = (1U << solver->node_count) - 1, untried = set; untried;) {
        const uint32_t node = 31 - (uint32_t)__builtin_clz(untried);
        untried ^= 1U << node;
        const tbn_candidates *list = solver->own[node];
        const masked_set *options = solver->options[node];
        const uint32_t rest = set ^ 1U << node;
        uint32_t i = 0;
        while (i < list->count && (options[i].parents & ~rest)) i++;
        if (i == list->count || solver->losses[rest] + options[i].loss != solver->losses[set])
            continue;
        TBN_TRY(tbn_dag_set(solver->problem->context, dag, tbn_candidates_family(list, i),
                            list->sets[i].value));
        untried = set = rest;
    }
    return TBN_OK;
}

static tbn_status solve(exact_search *solver, uint32_t depth, tbn_dag *dag) {
    tbn_problem *problem = solver->problem;
    tbn_context *context = problem->context;
    const uint32_t sets = 1U << solver->node_count, block_size = 1U << solver->low_bits;
    TBN_TRY(tbn_candidates_create(context, problem->node_count, &solver->lists));
    TBN_TRY(tbn_listing_run(problem, depth, true, solver->lists));
    TBN_TRY(make_options(solver));
    TBN_TRY(TBN_ALLOCATE(context, solver->losses, sets));
    TBN_TRY(TBN_ALLOCATE(context, solver->block, solver->low_bits * block_size));
    for (uint32_t high = 0; high < sets; high += block_size) {
        tbn_progress(context, "solving", high, sets);
        TBN_TRY(tbn_poll(context));
        solve_block(solver, high);
    }
    TBN_TRY(tbn_dag_init(context, problem->node_count, dag));
    TBN_TRY(tbn_dag_copy(context, &problem->best, dag));
    TBN_TRY(trace_back(solver, dag));
    return tbn_problem_offer(problem, dag);
}

tbn_status tbn_search_exact(tbn_problem *problem) {
    double families, work;
    if (tbn_independent_size(problem, &families, &work))
        return tbn_search_independent(problem, families, work);
    if (problem->child_count > MAX_NODES)
        return TBN_FAIL(problem->context, TBN_ERROR_LIMIT,
                        "the exact search takes at most %d columns, and there are %u. Use the "
                        "order search, or give parent sets to an exact solver",
                        MAX_NODES, problem->child_count);
    const uint32_t depth = tbn_listing_depth(problem, true);
    TBN_TRY(tbn_listing_check(problem, depth, true));
    TBN_TRY(tbn_search_hill_climb(problem)); /* for a search that is stopped early */

    exact_search solver = {.problem = problem,
                           .node_count = problem->child_count,
                           .low_bits = TBN_MIN(problem->child_count, BLOCK_BITS)};
    tbn_dag dag = {0};
    const tbn_status status = solve(&solver, depth, &dag);
    tbn_dag_release(&dag);
    tbn_candidates_destroy(solver.lists, problem->node_count);
    for (uint32_t node = 0; node < solver.node_count; node++) free(solver.options[node]);
    free(solver.bits);
    free(solver.losses);
    free(solver.block);
    return status;
}
