/* Which columns and weights a guess-and-forget fit has. */
#ifndef TBN_MEMORY_ANSWER_PLAN_H
#define TBN_MEMORY_ANSWER_PLAN_H

#include <tallybn/memory.h>

/* Gives a blank memory its variables, lags and rows, and `answers` with each parameter's term. */
TBN_MUST_CHECK tbn_status tbn_answer_plan(tbn_context *context, const tbn_table *table,
                                          const tbn_memory_options *options, tbn_memory *memory);

#endif
