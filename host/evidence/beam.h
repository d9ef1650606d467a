/* Sums over the unknown cells of a sequence where a memory reads them, which no elimination can.
 *
 * A beam holds weighted completions of the unknown cells that are still within reach. Each such
 * cell multiplies them, and they merge again as it passes out of reach. That is exact until there
 * are too many. From then on each of several beams is thinned at random, with no bias in the sum.
 */
#ifndef TBN_EVIDENCE_BEAM_H
#define TBN_EVIDENCE_BEAM_H

#include "evidence/evidence.h"
#include "sequence/stepper.h"

typedef struct tbn_beams tbn_beams;

/* Receives a state for an unknown cell, which later cells then take as known. */
typedef struct tbn_chooser {
    void (*take)(void *data, uint32_t variable, size_t row, uint32_t state);
    void *data;
    bool draw; /* or else it is the likeliest */
} tbn_chooser;

/* Reads `samples`, `repeats` and `seed`. `chooser` may be NULL. The caller destroys `beams` even on
 * failure. */
TBN_MUST_CHECK tbn_status tbn_beams_create(tbn_context *context, const tbn_stepper *stepper,
                                           const tbn_evidence_options *options,
                                           const tbn_chooser *chooser, tbn_beams **beams);
void tbn_beams_destroy(tbn_beams *beams);

/* Takes a cell of the step at `now`, which is `history->now`. It may be TBN_UNKNOWN, and is then
 * read up to step `last`. After that a chooser gets a state for it, unless `row` is SIZE_MAX.
 * `given` is NULL, or chances that take the place of the model's. */
TBN_MUST_CHECK tbn_status tbn_beams_take(tbn_beams *self, tbn_history *history, uint32_t *now,
                                         uint32_t variable, const double *given, size_t last,
                                         size_t row);

/* Is done with the cells that are last read at this step; with SIZE_MAX, with all of them. */
TBN_MUST_CHECK tbn_status tbn_beams_end_step(tbn_beams *self, size_t step);

/* The log probability of the known cells that were taken. The beams then start afresh. */
tbn_row_evidence tbn_beams_finish(tbn_beams *self);

#endif
