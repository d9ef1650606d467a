/* Questions to a fitted model: which tables bear on one, and the answer, exact or sampled. A query
 * uses no context and sets no message, so each thread may own one. */
#ifndef TBN_INFER_QUERY_H
#define TBN_INFER_QUERY_H

#include "infer/elimination.h"
#include "model/interventions.h"

/* A node's role. Both bits stand for a node that is observed in some rows and hidden in others.
 * With TBN_SET an experiment gave the state, so the node's table is left out or, if the node is
 * hidden, gives way to even chances. */
enum { TBN_HIDDEN = 1, TBN_OBSERVED = 2, TBN_SET = 4 };

typedef struct tbn_query {
    const tbn_model *model;
    uint8_t *roles;   /* set by the caller, for each node; at first TBN_HIDDEN */
    uint32_t *states; /* set by the caller, for each observed node */

    uint32_t *tables; /* the nodes whose tables bear on the question, parents first */
    uint32_t table_count;

    bool *needed;        /* a target, an observed node, or an ancestor of one */
    uint32_t *groups;    /* union-find over the hidden nodes that share a table */
    uint32_t *variables; /* each hidden node's number in the elimination */
    uint32_t *family;    /* scratch, with room for the largest family */
    double *sums;        /* scratch for sampling */
    double *even;        /* scratch for the row of a node that was set */
    tbn_elimination elimination;
} tbn_query;

/* NULL when out of memory. */
TBN_MUST_CHECK tbn_query *tbn_query_create(const tbn_model *model);
void tbn_query_destroy(tbn_query *query);

/* Chooses `tables` for P(targets, evidence), the targets being hidden. There may be none. */
void tbn_query_select_joint(tbn_query *query, const uint32_t *targets, uint32_t count);

/* Chooses only the tables that P(target | evidence) needs: the others give a constant factor. */
void tbn_query_select_posterior(tbn_query *query, uint32_t target);

/* Plans an exact answer from the chosen tables, with the statuses of tbn_elimination_plan. The plan
 * holds for any `states`, until a role changes. */
TBN_MUST_CHECK tbn_status tbn_query_plan(tbn_query *query, const uint32_t *targets, uint32_t count,
                                         size_t max_cells);

/* The product of the chosen tables at `states`, as tbn_elimination_run gives it. */
const double *tbn_query_run(tbn_query *query, int64_t *exponent);

/* A node's distribution given its parents' `states`, whatever their roles. */
static inline const double *tbn_query_row(const tbn_query *query, uint32_t node) {
    const tbn_conditional *table = &query->model->conditionals[node];
    if (query->roles[node] & TBN_SET) return tbn_even_chances(query->even, table->state_count);
    const uint32_t *parents = query->model->graph->parents + query->model->graph->first[node];
    if (table->index) {
        size_t place = 0;
        for (uint32_t i = 0; i < table->parent_count; i++)
            place = place * table->parent_sizes[i] + query->states[parents[i]];
        return tbn_conditional_row(table, table->index[place]);
    }
    for (uint32_t i = 0; i < table->parent_count; i++) query->family[i] = query->states[parents[i]];
    return tbn_conditional_row(table, tbn_conditional_find(table, query->family));
}

/* Multiplies each state's weight by the table of `node`, whose family has `member` in that state
 * and all others at `states`. The member's own state is lost. */
void tbn_query_multiply_line(const tbn_query *query, uint32_t node, uint32_t member,
                             double *weights);

/* Estimates a posterior from the chosen tables by likelihood weighting, and returns the largest
 * standard error. If no sample agrees with the evidence, the posterior is NaN. */
double tbn_query_sample(tbn_query *query, uint32_t target, uint32_t samples, uint64_t seed,
                        double *posterior);

/* Scales values to sum to 1. If they are all 0, they become NaN. */
void tbn_normalise(double *values, size_t count);

#endif
