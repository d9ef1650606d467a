/* The searches. Each is one file, and one row of the table below. */
#ifndef TBN_SEARCH_SEARCH_H
#define TBN_SEARCH_SEARCH_H

#include <tallybn/learn.h>

#include "search/problem.h"

/* Starts from `problem->best` and improves it. That graph is whole even after TBN_CANCELLED. */
typedef tbn_status tbn_search_function(tbn_problem *problem);

/* X(FILE, name, stop): FILE.c defines tbn_search_FILE. The rest is as in tbn_search. */
/* clang-format off */
#define TBN_SEARCHES(X) \
    X(hill_climb, "hc", TBN_STOP_LOCAL_OPTIMUM) \
    X(tabu, "tabu", TBN_STOP_WORK_DONE) \
    X(anneal, "anneal", TBN_STOP_WORK_DONE) \
    X(order, "order", TBN_STOP_WORK_DONE) \
    X(exact, "exact", TBN_STOP_OPTIMUM)
/* clang-format on */

#define TBN_DECLARE_SEARCH(file, name, stop) tbn_search_function tbn_search_##file;
TBN_SEARCHES(TBN_DECLARE_SEARCH)

/* How the searches that have a budget begin: climbs, and then starts the count of work. The budget
 * is raised, if need be, to twice what the climb took. */
tbn_search_function tbn_search_begin;

/* A restart of hill climbing: reverses some of the best graph's arcs at random, and climbs. */
tbn_search_function tbn_search_climb_again;

/* Whether the nodes can choose their parents independently. If so, says at most how many families
 * and how much work the exact search takes, which is then the second function. */
bool tbn_independent_size(const tbn_problem *problem, double *families, double *work);
TBN_MUST_CHECK tbn_status tbn_search_independent(tbn_problem *problem, double families,
                                                 double work);

typedef struct tbn_search {
    const char *name;
    tbn_search_function *run;
    tbn_stop stop; /* why it has stopped, if it ends by itself */
} tbn_search;

TBN_MUST_CHECK tbn_status tbn_search_find(tbn_context *context, const char *name,
                                          const tbn_search **search);

/* The search that does best on a problem of this size. */
const tbn_search *tbn_search_default(const tbn_problem *problem);

#endif
