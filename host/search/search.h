/* The searches. Each is one file, and one row of the table in search.c. */
#ifndef TBN_SEARCH_SEARCH_H
#define TBN_SEARCH_SEARCH_H

#include <tallybn/learn.h>

#include "search/problem.h"

/* Starts from `problem->best` and improves it. That graph is whole even after TBN_CANCELLED. */
typedef tbn_status tbn_search_function(tbn_problem *problem);

tbn_search_function tbn_search_hill_climb, tbn_search_tabu, tbn_search_anneal, tbn_search_order,
    tbn_search_exact;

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
