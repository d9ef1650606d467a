/* Tabu search: take the best move even if it loses, but leave alone the pairs of nodes that were
 * changed last. When that stalls, restart from the best graph with a part of it disturbed. */
#include "base/memory.h"
#include "search/search.h"
#include "search/walk.h"

enum {
    MAX_TENURE = 32, /* steps for which a pair stays tabu */
    RESTARTS_PER_NODE = 10,
    MAX_DISTURBANCE = 12 /* moves */
};

typedef struct tabu {
    tbn_walk walk;
    tbn_arc recent[MAX_TENURE]; /* a ring of `tenure` pairs */
    uint32_t tenure, next;
} tabu;

static bool is_allowed(const void *data, const tbn_move *move) {
    const tabu *search = data;
    if (search->walk.dag.total + move->gain > search->walk.problem->best.total) return true;
    for (uint32_t i = 0; i < search->tenure; i++) {
        const tbn_arc pair = search->recent[i];
        if ((pair.from == move->arc.from && pair.to == move->arc.to) ||
            (pair.from == move->arc.to && pair.to == move->arc.from))
            return false;
    }
    return true;
}

static tbn_status take(tabu *search, const tbn_move *move) {
    search->recent[search->next++ % search->tenure] = move->arc;
    TBN_TRY(tbn_walk_apply(&search->walk, move));
    TBN_TRY(tbn_problem_offer(search->walk.problem, &search->walk.dag));
    return tbn_walk_refresh(&search->walk);
}

/* Walks until it has gone twice the tenure without passing its highest point. */
static tbn_status wander(tabu *search) {
    tbn_walk *walk = &search->walk;
    tbn_value highest = walk->dag.total;
    tbn_move move;
    for (uint32_t stalled = 0; stalled < 2 * search->tenure; stalled++) {
        if (!tbn_walk_best_move(walk, TBN_VALUE_HOPELESS, is_allowed, search, &move)) break;
        TBN_TRY(take(search, &move));
        if (walk->dag.total > highest) {
            highest = walk->dag.total;
            stalled = 0;
        }
    }
    return TBN_OK;
}

/* Removes and reverses arcs along a random path. These moves become tabu like any other. */
static tbn_status disturb(tabu *search) {
    tbn_walk *walk = &search->walk;
    tbn_random *random = &walk->problem->random;
    uint32_t node = tbn_random_below(random, walk->dag.node_count);
    uint32_t moves = tbn_random_below(random, MAX_DISTURBANCE + 1);
    for (int tries = 0; moves > 0 && tries < 8 * MAX_DISTURBANCE; tries++) {
        tbn_move move = {.arc.from = node};
        if (tbn_walk_random_move(walk, node, &move) && move.kind != TBN_MOVE_ADD) {
            TBN_TRY(take(search, &move));
            moves--;
        }
        if (tbn_random_below(random, 2)) node = move.arc.from;
    }
    return TBN_OK;
}

tbn_status tbn_search_tabu(tbn_problem *problem) {
    TBN_TRY(tbn_search_begin(problem));
    tbn_status status;
    tabu search;
    TBN_TRY_GOTO(tbn_walk_init(problem, &search.walk));
    const double restarts = (double)RESTARTS_PER_NODE * problem->node_count;
    for (uint64_t done = 0; tbn_problem_progress(problem, (double)done, restarts) < 1; done++) {
        memset(search.recent, 0, sizeof search.recent);
        search.tenure =
            2 + tbn_random_below(&problem->random, TBN_MIN(problem->node_count, MAX_TENURE - 1));
        search.next = 0;
        TBN_TRY_GOTO(tbn_walk_return(&search.walk));
        TBN_TRY_GOTO(tbn_walk_refresh(&search.walk));
        TBN_TRY_GOTO(disturb(&search));
        TBN_TRY_GOTO(wander(&search));
    }
    status =
        tbn_search_hill_climb(problem); /* the best may have come midway through a disturbance */
done:
    tbn_walk_release(&search.walk);
    return status;
}
