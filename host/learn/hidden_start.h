/* A table with a network's hidden nodes added, and random tables to start fitting it from. */
#ifndef TBN_LEARN_HIDDEN_START_H
#define TBN_LEARN_HIDDEN_START_H

#include "base/random.h"
#include "model/model.h"

typedef struct tbn_hidden_problem {
    tbn_table *table; /* the given columns, and then the hidden ones, which are all gaps */
    tbn_graph *graph; /* node i is column i */
    size_t rows;      /* that have weight */
    double weight;
    uint32_t first_hidden;
    double configurations; /* of the hidden nodes */
} tbn_hidden_problem;

/* `problem` is zeroed, and is released even on failure. */
TBN_MUST_CHECK tbn_status tbn_hidden_problem_pose(tbn_context *context, const tbn_table *table,
                                                  const tbn_model *network,
                                                  tbn_hidden_problem *problem);
void tbn_hidden_problem_release(tbn_hidden_problem *problem);

/* Gives a random table to each node of a fitted model that has a hidden parent. */
TBN_MUST_CHECK tbn_status tbn_hidden_start(tbn_context *context, const tbn_hidden_problem *problem,
                                           tbn_random *random, tbn_model *model);

#endif
