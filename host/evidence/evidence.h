/* The parts of tbn_model_evidence. */
#ifndef TBN_EVIDENCE_EVIDENCE_H
#define TBN_EVIDENCE_EVIDENCE_H

#include <tallybn/evidence.h>

#include "model/model.h"

enum { TBN_FALLBACK_SAMPLES = 1000, TBN_BEAM_SAMPLES = 256 };

typedef struct tbn_row_evidence {
    double log;
    double variance; /* of a bound */
    bool sampled;
} tbn_row_evidence;

typedef struct tbn_weigher {
    tbn_context *context;
    tbn_device *device;
    tbn_evidence_options options; /* which have been checked */
    uint64_t *const *set;         /* cells that add no term, as tbn_model_find_set gives them */
} tbn_weigher;

/* Fills in a zeroed entry for each row of a table whose column i is node i of a static model, with
 * that node's states (evidence_rows.c). */
TBN_MUST_CHECK tbn_status tbn_weigh_rows(const tbn_weigher *job, const tbn_model *model,
                                         const tbn_table *table, tbn_row_evidence *rows);

/* The same, but a row that is not sampled lacks the terms of the families that it shows whole. */
TBN_MUST_CHECK tbn_status tbn_weigh_gaps(const tbn_weigher *job, const tbn_model *model,
                                         const tbn_table *table, tbn_row_evidence *rows);

/* Fills in a zeroed `evidence`, all but its array. */
void tbn_evidence_sum(const tbn_table *table, const tbn_row_evidence *rows, tbn_evidence *evidence);

#endif
