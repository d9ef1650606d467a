/* Simulated annealing over graphs. A sweep draws proposals for each node from its neighbourhood,
 * where they are scored already. A node that accepts one rests until the sweep ends, and then all
 * such nodes have their next proposals scored in one batch. */
#include <stdlib.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "search/search.h"
#include "search/walk.h"

enum { SWEEPS = 20000, PROPOSALS = 4 /* for each node in a sweep */ };

#define COOLING 2.5 /* the temperature falls by the factor e^COOLING */

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* A way out of a local optimum mostly starts with an arc that is not worth its penalty. So start
 * at twice the median loss of a node's cheapest such arc. */
static tbn_status find_temperature(const tbn_walk *walk, double *temperature) {
    double *losses;
    size_t count = 0;
    TBN_TRY(TBN_ALLOCATE(walk->problem->context, losses, walk->dag.node_count));
    for (uint32_t node = 0; node < walk->dag.node_count; node++) {
        const tbn_neighbourhood *around = walk->nodes[node].around;
        uint32_t i = 0;
        while (i < around->addition_count && around->additions[i].gain > 0) i++;
        if (i < around->addition_count)
            losses[count++] = -tbn_value_to_nats(around->additions[i].gain);
    }
    qsort(losses, count, sizeof *losses, compare_doubles);
    *temperature = TBN_MAX(2 * losses[count / 2], 1);
    free(losses);
    return TBN_OK;
}

static tbn_status sweep(tbn_walk *walk, double temperature) {
    tbn_random *random = &walk->problem->random;
    for (uint32_t i = 0; i < PROPOSALS * walk->dag.node_count; i++) {
        tbn_move move;
        if (tbn_walk_random_move(walk, tbn_random_below(random, walk->dag.node_count), &move) &&
            tbn_value_to_nats(move.gain) >= temperature * tbn_log(tbn_random_unit(random)))
            TBN_TRY(tbn_walk_apply(walk, &move));
    }
    TBN_TRY(tbn_problem_offer(walk->problem, &walk->dag));
    return tbn_walk_refresh(walk);
}

tbn_status tbn_search_anneal(tbn_problem *problem) {
    TBN_TRY(tbn_search_begin(problem));
    tbn_status status;
    tbn_walk walk;
    double start;
    TBN_TRY_GOTO(tbn_walk_init(problem, &walk));
    TBN_TRY_GOTO(tbn_walk_refresh(&walk));
    TBN_TRY_GOTO(find_temperature(&walk, &start));
    for (uint64_t done = 0;; done++) {
        const double progress = tbn_problem_progress(problem, (double)done, SWEEPS);
        if (progress >= 1) break;
        TBN_TRY_GOTO(sweep(&walk, start * tbn_exp(-COOLING * progress)));
    }
    TBN_TRY_GOTO(tbn_walk_climb(&walk));
    status = tbn_search_hill_climb(problem); /* from the best, which may be an earlier graph */
done:
    tbn_walk_release(&walk);
    return status;
}
