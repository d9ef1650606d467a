/* What BIF and XMLBIF share: every row is written out, under names that other programs accept. */
#ifndef TBN_IO_DENSE_H
#define TBN_IO_DENSE_H

#include "model/model.h"

/* Writes the safe form of a node's name or of a state's label, which is never empty and has at most
 * 8 times the bytes of `text`, plus 8. Safe text must stay as it is. */
typedef void tbn_speller(const char *text, bool label, char *safe);

typedef struct tbn_dense {
    const tbn_model *model;
    tbn_dictionary names;      /* number i is node i's */
    tbn_dictionary *labels;    /* for each node; a constant has a second state, of probability 0 */
    uint32_t *sizes;           /* of the parents of the node that is being written */
    uint32_t *states;          /* and their states in this row */
    uint32_t *own_states;      /* the same in the model */
    const char *interventions; /* their column, if there is one and its name is safe to write */
} tbn_dense;

/* Refuses a model that is bare or too large, and says in a notice what `format` loses. `dense`
 * starts zeroed, and is cleared by the caller even on failure. */
TBN_MUST_CHECK tbn_status tbn_dense_prepare(tbn_context *context, const tbn_model *model,
                                            const char *format, tbn_speller *spell,
                                            tbn_dense *dense);
void tbn_dense_clear(tbn_dense *dense);

/* Goes to a node's first row. tbn_next_states on `states` and `sizes` leads to the others. */
void tbn_dense_start_table(tbn_dense *dense, uint32_t node);

/* Writes the probabilities of the row at `states`. */
void tbn_dense_write_row(tbn_dense *dense, uint32_t node, const char *separator, FILE *stream);

#endif
