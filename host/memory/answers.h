/* The guess-and-forget link of a memory. */
#ifndef TBN_MEMORY_ANSWERS_H
#define TBN_MEMORY_ANSWERS_H

#include <tallybn/memory.h>

#include "table/table.h"

enum { TBN_MAX_ANSWER_WEIGHTS = 64, TBN_MOST_ORDER = 15 };

static inline uint32_t tbn_memory_item_count(const tbn_memory *memory) {
    const uint32_t item = memory->answers->item;
    return item ? memory->variables->columns[item].state_count : 0;
}

/* Checks what tbn_memory_options_check leaves to this link. */
TBN_MUST_CHECK tbn_status tbn_answers_check_options(tbn_context *context,
                                                    const tbn_memory_options *options);

/* Whether a column's name says that it holds items, as "skill" and "Item_ID" do. */
bool tbn_names_items(const char *name);

/* Fills a blank memory. The table has sequences, and the options have been checked. */
TBN_MUST_CHECK tbn_status tbn_answers_fit(tbn_context *context, const tbn_table *table,
                                          const tbn_memory_options *options, tbn_memory *memory);

/* Gives a memory, whose `answers` has its numbers, all that follows from them: the parameters'
 * names, a curve for each filtered weight, and its own copy of the map's four parameters. */
TBN_MUST_CHECK tbn_status tbn_answers_finish(tbn_context *context, tbn_memory *memory);

/* Sets the probabilities of the target's two states, for each row. */
TBN_MUST_CHECK tbn_status tbn_answers_predict(tbn_context *context, const tbn_memory *memory,
                                              const tbn_table *table, double *probabilities);

void tbn_answers_destroy(tbn_answers *answers);

#endif
