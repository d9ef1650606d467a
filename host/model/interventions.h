/* Which nodes were set by experiment in which rows. */
#ifndef TBN_MODEL_INTERVENTIONS_H
#define TBN_MODEL_INTERVENTIONS_H

#include "base/bits.h"
#include "model/model.h"

/* A regime is a state of the column of interventions. All zeros stands for no interventions. */
typedef struct tbn_interventions {
    const tbn_table_column *column;
    size_t words;         /* in a row of `regimes` */
    uint64_t *regimes;    /* for each node, those in which it was set */
    const uint32_t *rows; /* NULL, or the column's row for each row that is asked about */
} tbn_interventions;

/* Reads the labels of a table's column as names of `nodes`. The number i stands for the node of the
 * table's ith column. Release the interventions even if this fails. */
TBN_MUST_CHECK tbn_status tbn_interventions_init(tbn_context *context, const tbn_table *table,
                                                 uint32_t column, const tbn_graph *nodes,
                                                 tbn_interventions *interventions);
void tbn_interventions_release(tbn_interventions *interventions);

/* Whether a node was set in any regime. */
bool tbn_interventions_touch(const tbn_interventions *interventions, uint32_t node);

/* Whether a node was set in this row. */
bool tbn_interventions_set(const tbn_interventions *interventions, uint32_t node, size_t row);

/* Whether some regime set one end of an arc and not the other, which shows its direction. */
bool tbn_interventions_orient(const tbn_interventions *interventions, tbn_arc arc);

/* NULL, or the column of interventions in a table to which a model is applied: the one that it was
 * read with, or else the one that the model names. */
const tbn_table_column *tbn_model_regimes(const tbn_model *model, const tbn_table *table);

/* What that column says: for each of the model's variables, NULL or the rows in which it was set,
 * as bits. `*set` is NULL if there is no such column, and else one block, which the caller frees.
 */
TBN_MUST_CHECK tbn_status tbn_model_find_set(tbn_context *context, const tbn_model *model,
                                             const tbn_table *table, uint64_t ***set);

static inline bool tbn_was_set(uint64_t *const *set, uint32_t variable, size_t row) {
    return set && set[variable] && tbn_bit_test(set[variable], row);
}

/* A cell that was set and is missing has no parents, and all its states are equally likely. */
static inline double *tbn_even_chances(double *chances, uint32_t count) {
    for (uint32_t state = 0; state < count; state++) chances[state] = 1.0 / count;
    return chances;
}

#endif
