/* A table as evidence on one node of a model, with the rows that say the same merged into cases. */
#ifndef TBN_INFER_CASES_H
#define TBN_INFER_CASES_H

#include <tallybn/inference.h>

#include "model/model.h"

/* A column that shows a node. */
typedef struct tbn_witness {
    uint32_t node;
    const tbn_table_column *column; /* NULL if the table has none */
    uint32_t *states;               /* the node's state for each of the column's */
    const uint64_t *set;            /* NULL, or the rows in which an experiment set it */
} tbn_witness;

typedef struct tbn_cases {
    tbn_witness *witnesses; /* one for each node */
    uint32_t node_count;
    tbn_witness *relevant; /* those that can bear on the target; its own has no column */
    uint32_t relevant_count;
    uint32_t *examples; /* a row of each case */
    uint64_t **set;     /* holds the witnesses' */
} tbn_cases;

/* The role that a row gives the witness's node. */
uint8_t tbn_witness_role(const tbn_witness *witness, size_t row);

/* Sets `case_count` and `cases` in a prediction that has its `row_count`. `cases` starts zeroed,
 * and is cleared by the caller even on failure. */
TBN_MUST_CHECK tbn_status tbn_cases_find(tbn_context *context, const tbn_model *model,
                                         const tbn_table *table, uint32_t target, tbn_cases *cases,
                                         tbn_prediction *prediction);
void tbn_cases_clear(tbn_cases *cases);

/* Copies a table so that it has exactly the columns and states of `variables`, matched as above. A
 * column that it lacks is all gaps. With `drop_gaps`, a row with any other gap has weight 0. The
 * caller destroys `aligned` even on failure. */
TBN_MUST_CHECK tbn_status tbn_table_align(tbn_context *context, const tbn_table *variables,
                                          const tbn_table *table, tbn_table **aligned);

#endif
