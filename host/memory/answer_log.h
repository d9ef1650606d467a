/* From a table to the arrays that the guess-and-forget model reads. */
#ifndef TBN_MEMORY_ANSWER_LOG_H
#define TBN_MEMORY_ANSWER_LOG_H

#include <tallybn/memory.h>

#include "memory/answer_likelihood.h"

static inline bool tbn_term_is_filtered(tbn_answer_term term) {
    return term >= TBN_TERM_STATE && term < TBN_TERM_LASTING_PRACTICE;
}

/* Makes the log of a table with sequences, for a memory that has its variables, lags and list of
 * parameters. Clear `log` even on failure. Cost: the rows times the lags. */
TBN_MUST_CHECK tbn_status tbn_answer_log_create(tbn_context *context, const tbn_memory *memory,
                                                const tbn_table *table, tbn_answer_log *log);
void tbn_answer_log_clear(tbn_answer_log *log);

#endif
