/* A walk through the sequences of a table, under a dynamic model. Cells whose families have an
 * unknown are gathered into a window, which is visited and emptied as soon as no later step can
 * depend on one of its unknown cells. */
#ifndef TBN_EVIDENCE_WALKER_H
#define TBN_EVIDENCE_WALKER_H

#include <tallybn/times.h>

#include "evidence/beam.h"
#include "evidence/window.h"
#include "infer/pieces.h"

typedef struct tbn_step_visitor {
    /* `window` is posed unless it is empty. `row` is the latest, and `known` is the evidence
     * of the cells outside the window since the last visit. */
    tbn_status (*visit)(void *data, tbn_window *window, size_t row, tbn_row_evidence known);
    void *data;
    /* 0, or the size at which a window is visited early. Each visit must then give every unknown
     * cell its `chosen` state, which later steps take as known. */
    uint32_t most_cells;
    /* With these, a subject in which a memory reads an unknown cell goes to beams, and never to the
     * window. With NULL, the memory takes no account of such a cell. */
    const tbn_evidence_options *summing;
    /* With this too, only those subjects are walked, and it gets the cells that memories read. */
    const tbn_chooser *chooser;
} tbn_step_visitor;

/* The table has the model's variables and their states. A known cell that was set adds no term. */
TBN_MUST_CHECK tbn_status tbn_walk_steps(tbn_context *context, const tbn_model *model,
                                         tbn_partial rows, const tbn_sequences *sequences,
                                         tbn_step_visitor visitor);

#endif
