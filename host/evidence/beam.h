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

/* Reads `samples`, `repeats` and `seed`. The caller destroys `beams` even on failure. */
TBN_MUST_CHECK tbn_status tbn_beams_create(tbn_context *context, const tbn_stepper *stepper,
                                           const tbn_evidence_options *options, tbn_beams **beams);
void tbn_beams_destroy(tbn_beams *beams);

/* Takes a cell of the step at `now`, which is `history->now`. It may be TBN_UNKNOWN, and is then
 * read up to step `last`. */
TBN_MUST_CHECK tbn_status tbn_beams_take(tbn_beams *beams, tbn_history *history, uint32_t *now,
                                         uint32_t variable, size_t last);

/* Sums out the cells that are last read at this step. */
TBN_MUST_CHECK tbn_status tbn_beams_end_step(tbn_beams *beams, size_t step);

/* The log probability of the known cells that were taken. The beams then start afresh. */
tbn_row_evidence tbn_beams_finish(tbn_beams *beams);

#endif
