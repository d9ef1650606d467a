/* Sequences laid end to end, so that a lag is an offset and every step has every lag. A step that
 * the table lacks, be it in a gap or before a subject's first, is a row of absent cells. */
#ifndef TBN_MEMORY_TAPE_H
#define TBN_MEMORY_TAPE_H

#include <tallybn/view.h>

#include "table/table.h"

/* With the state for an absent cell, a code fits in a byte. */
enum { TBN_MAX_TAPE_STATES = TBN_NARROW_STATES - 1 };

typedef struct tbn_tape {
    const tbn_table *source;
    const tbn_table_column *const *variables;
    /* A column for each variable, whose last state, one past the variable's, stands for absent. */
    tbn_table *table;
    uint32_t *places; /* for each row of the source, its row here */
    tbn_view *view;   /* the latest, from which the next derives */
} tbn_tape;

/* Lays out the columns of `source` that have the names of `variables`, in their states, for lags up
 * to `reach`. Both must outlive the tape, which the caller clears even on failure. */
TBN_MUST_CHECK tbn_status tbn_tape_create(tbn_context *context, const tbn_table *source,
                                          const tbn_table_column *const *variables, uint32_t count,
                                          uint32_t reach, tbn_tape *tape);
void tbn_tape_clear(tbn_tape *tape);

/* Gives each absent cell of a column its subject's last known state, and never a later one. */
void tbn_tape_carry_forward(tbn_tape *tape, uint32_t column);

static inline const uint8_t *tbn_tape_codes(const tbn_tape *tape, uint32_t column) {
    return tape->table->columns[column].codes;
}

/* Makes `tape->view`, of the rows that `mask` marks, in place of the last one. */
TBN_MUST_CHECK tbn_status tbn_tape_view(tbn_device *device, tbn_tape *tape,
                                        const tbn_view_column *columns, size_t count,
                                        const uint8_t *mask);

/* The steps from first to last of the longest subject of a table that has sequences. */
size_t tbn_longest_sequence(const tbn_table *table);

/* Rows of a subject that share a time have no known order, and may be one event that is logged
 * twice, so none is predicted from another. Leaves `*tied` NULL, or says for each row whether it
 * has the time of the one before. The caller frees it. */
TBN_MUST_CHECK tbn_status tbn_find_ties(tbn_context *context, const tbn_table *table, bool **tied);

#endif
