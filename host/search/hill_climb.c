/* Steepest ascent: take the best addition, removal or reversal of an arc until none gains. */
#include <stdlib.h>

#include "base/memory.h"
#include "search/search.h"
#include "search/walk.h"

enum { FORESEEN = 8, MAX_SHAKES = 8 /* rounds of random reversals in a restart */ };

typedef struct forecast {
    tbn_move moves[FORESEEN]; /* additions, by falling gain */
    uint32_t count;
} forecast;

/* Of an arc and its mirror image, only the first can come true. */
static void add_to_forecast(forecast *next, tbn_move move) {
    if (next->count == FORESEEN && move.gain <= next->moves[FORESEEN - 1].gain) return;
    uint32_t place = 0;
    for (; place < next->count && next->moves[place].gain >= move.gain; place++)
        if (next->moves[place].arc.from == move.arc.to &&
            next->moves[place].arc.to == move.arc.from)
            return;
    next->count += next->count < FORESEEN;
    for (uint32_t i = next->count - 1; i > place; i--) next->moves[i] = next->moves[i - 1];
    next->moves[place] = move;
}

/* A launch can cost more than the counting for one step. So when a step needs one, it also takes
 * the additions that are next in line. That changes no result. `parents` is scratch. */
static tbn_status look_ahead(tbn_walk *walk, tbn_move best, uint32_t *parents) {
    const tbn_dag *dag = &walk->dag;
    if (best.kind != TBN_MOVE_ADD ||
        tbn_neighbourhoods_know(walk->problem, tbn_family_toggle(tbn_dag_family(dag, best.arc.to),
                                                                 best.arc.from, parents)))
        return TBN_OK;
    forecast next = {.moves = {best}, .count = 1};
    for (uint32_t child = 0; child < dag->node_count; child++) {
        const tbn_walk_node *node = &walk->nodes[child];
        if (child == best.arc.to || node->first_open == node->around->addition_count) continue;
        const tbn_change change = node->around->additions[node->first_open];
        if (change.gain > 0)
            add_to_forecast(&next, (tbn_move){.gain = change.gain, .arc = {change.parent, child}});
    }
    tbn_request requests[FORESEEN];
    for (uint32_t i = 0; i < next.count; i++) {
        const tbn_arc arc = next.moves[i].arc;
        requests[i] = (tbn_request){
            .value = dag->nodes[arc.to].value + next.moves[i].gain,
            .family = tbn_family_toggle(tbn_dag_family(dag, arc.to), arc.from, parents)};
        parents += requests[i].family.parent_count;
    }
    return tbn_neighbourhoods_find(walk->problem, requests, next.count);
}

static tbn_status climb(tbn_walk *walk, uint32_t *parents) {
    for (uint64_t steps = 0;; steps++) {
        tbn_move move;
        tbn_progress(walk->problem->context, "climbing", steps, 0);
        TBN_TRY(tbn_walk_refresh(walk));
        if (!tbn_walk_best_move(walk, 0, NULL, NULL, &move)) return TBN_OK;
        TBN_TRY(look_ahead(walk, move, parents));
        TBN_TRY(tbn_walk_apply(walk, &move));
    }
}

tbn_status tbn_walk_climb(tbn_walk *walk) {
    uint32_t *parents;
    TBN_TRY(TBN_ALLOCATE(walk->problem->context, parents, FORESEEN * (size_t)walk->dag.node_count));
    const tbn_status status = climb(walk, parents);
    free(parents);
    if (status == TBN_OK || status == TBN_CANCELLED)
        TBN_TRY(tbn_problem_offer(walk->problem, &walk->dag));
    return status;
}

tbn_status tbn_search_hill_climb(tbn_problem *problem) {
    tbn_walk walk;
    tbn_status status = tbn_walk_init(problem, &walk);
    if (status == TBN_OK) status = tbn_walk_climb(&walk);
    tbn_walk_release(&walk);
    return status;
}

tbn_status tbn_search_begin(tbn_problem *problem) {
    TBN_TRY(tbn_search_hill_climb(problem));
    problem->budget = TBN_MAX(problem->budget, 2 * problem->effort * problem->work);
    problem->work = 0;
    return TBN_OK;
}

tbn_status tbn_search_climb_again(tbn_problem *problem) {
    tbn_random *random = &problem->random;
    tbn_walk walk;
    tbn_status status;
    TBN_TRY_GOTO(tbn_walk_init(problem, &walk));
    for (uint32_t rounds = 1 + tbn_random_below(random, MAX_SHAKES); rounds > 0; rounds--) {
        TBN_TRY_GOTO(tbn_walk_refresh(&walk));
        for (uint32_t i = 0; i < problem->node_count; i++) {
            tbn_move move;
            if (tbn_walk_random_move(&walk, tbn_random_below(random, problem->node_count), &move) &&
                move.kind == TBN_MOVE_REVERSE)
                TBN_TRY_GOTO(tbn_walk_apply(&walk, &move));
        }
    }
    status = tbn_walk_climb(&walk);
done:
    tbn_walk_release(&walk);
    return status;
}
