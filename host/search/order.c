/* Search over the orders of the nodes. In a given order each node takes its best listed set among
 * the nodes before it, so one move of a node can turn many arcs at once. The search disturbs a
 * small part of the order, lets the nodes around it move to their best places, and goes back if the
 * result is worse. In between, the sets that it has chosen most often are grown. */
#include "base/memory.h"
#include "search/growth.h"
#include "search/listing.h"
#include "search/ordering.h"
#include "search/search.h"

enum {
    MAX_DISPLACED = 10,     /* nodes in a disturbance */
    KEPT_SETS = 128,        /* of a node's listed sets with several free parents */
    CHOSEN_DEMAND = 1 << 20 /* puts the sets of the present graph first in line to grow */
};

#define LISTING_SHARE 0.1 /* of the budget */
#define GROWTH_RATIO 1.5  /* of the work of growth to that of moves */

typedef struct order_search {
    tbn_problem *problem;
    tbn_candidates *lists;
    bool complete; /* the lists hold every set that could be chosen */
    tbn_ordering ordering;
} order_search;

/* Long lists slow every move, and are mostly sets that no good order wants. Growth brings back any
 * that are missed. */
static void trim(order_search *search, tbn_candidates *list) {
    const tbn_graph *required = search->problem->constraints->required;
    const uint32_t few = tbn_graph_parent_count(required, list->child) + 1;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count; i++)
        if (i < KEPT_SETS || list->sets[i].parent_count <= few) list->sets[kept++] = list->sets[i];
    if (kept == list->count) return;
    list->count = list->sorted = kept;
    for (uint32_t i = 0; i < kept; i++) list->sets[i].grown = false;
    search->complete = false;
}

static tbn_status make_lists(order_search *search) {
    tbn_problem *problem = search->problem;
    const uint32_t deepest = tbn_listing_depth(problem, true);
    /* More effort goes to moves and growth, and not to a deeper list. */
    const double allowance = LISTING_SHARE * problem->budget / TBN_MAX(problem->effort, 1);
    uint32_t depth = 0;
    while (depth < deepest && tbn_listing_work(problem, depth + 1) < allowance) depth++;
    search->complete = depth == deepest;
    TBN_TRY(tbn_candidates_create(problem->context, problem->node_count, &search->lists));
    TBN_TRY(tbn_listing_run(problem, depth, true, search->lists));
    for (uint32_t node = 0; node < problem->node_count; node++) trim(search, &search->lists[node]);
    return tbn_growth_add_best(problem, search->lists);
}

static tbn_status keep_if_best(order_search *search) {
    tbn_problem *problem = search->problem;
    const tbn_arrangement *now = &search->ordering.now;
    if (now->total <= problem->best.total) return TBN_OK;
    for (uint32_t node = 0; node < problem->node_count; node++)
        TBN_TRY(tbn_dag_set(problem->context, &problem->best,
                            tbn_ordering_family(&search->ordering, node),
                            search->lists[node].sets[now->choices[node]].value));
    problem->work += 10.0 * problem->node_count;
    return TBN_OK;
}

static tbn_status use_new_lists(order_search *search) {
    TBN_TRY(tbn_ordering_reindex(&search->ordering));
    tbn_ordering_settle(&search->ordering);
    return keep_if_best(search);
}

static tbn_status grow(order_search *search) {
    const uint32_t count = search->problem->node_count;
    for (uint32_t node = 0; node < count; node++)
        search->lists[node].sets[search->ordering.now.choices[node]].demand = CHOSEN_DEMAND;
    size_t grown;
    TBN_TRY(tbn_growth_run(search->problem, search->lists, count / 2 + 1, &grown));
    return grown ? use_new_lists(search) : TBN_OK;
}

/* Much of an order is accident, and would block moves that the graph allows. So each node first
 * slides one way or the other. */
static tbn_status disturb(order_search *search) {
    tbn_ordering *ordering = &search->ordering;
    tbn_random *random = &search->problem->random;
    TBN_TRY(tbn_poll(search->problem->context));
    tbn_ordering_save(ordering);
    uint32_t node = tbn_random_below(random, search->problem->node_count);
    for (uint32_t left = 1 + tbn_random_below(random, MAX_DISPLACED); left > 0; left--) {
        tbn_ordering_slide(ordering, node, tbn_random_below(random, 2));
        node = tbn_ordering_displace(ordering, node);
    }
    tbn_ordering_settle(ordering);
    if (ordering->now.total < ordering->saved.total) tbn_ordering_restore(ordering);
    return keep_if_best(search);
}

static tbn_status run(order_search *search) {
    tbn_problem *problem = search->problem;
    TBN_TRY(make_lists(search));
    TBN_TRY(tbn_ordering_init(problem, search->lists, &search->ordering));
    TBN_TRY(use_new_lists(search));
    double owed = 0; /* work by which growth has fallen short of its share */
    /* The search may end before its budget: when it has gone without a gain for as long as it took
     * to make the last, and for this many disturbances more. */
    const double patience = 3000 + 20.0 * problem->node_count;
    for (uint64_t done = 0, last_gain = 0;;) {
        const double work = problem->work;
        const tbn_value best = problem->best.total;
        if (tbn_problem_progress(problem, (double)done - 2 * (double)last_gain, patience) >= 1)
            return TBN_OK;
        if (!search->complete && owed >= 0) {
            TBN_TRY(grow(search));
            owed -= problem->work - work;
        } else {
            TBN_TRY(disturb(search));
            owed += GROWTH_RATIO * (problem->work - work);
            done++;
        }
        if (problem->best.total > best) last_gain = done;
    }
}

tbn_status tbn_search_order(tbn_problem *problem) {
    TBN_TRY(tbn_search_begin(problem));
    order_search search = {.problem = problem};
    const tbn_status status = run(&search);
    tbn_ordering_release(&search.ordering);
    tbn_candidates_destroy(search.lists, problem->node_count);
    return status == TBN_OK ? tbn_search_hill_climb(problem) : status;
}
