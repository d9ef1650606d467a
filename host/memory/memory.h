/* Memories, as the rest of the library sees them. */
#ifndef TBN_MEMORY_MEMORY_H
#define TBN_MEMORY_MEMORY_H

#include <tallybn/memory.h>

#include "base/context.h"

/* Makes a memory that has nothing yet, with NaN for each parameter. */
TBN_MUST_CHECK tbn_status tbn_memory_create(tbn_context *context, tbn_link link,
                                            tbn_memory **memory);

/* Rows of a subject that share a time have no known order, and may be one event that is logged
 * twice, so none is predicted from another. Leaves `*tied` NULL, or says for each row whether it
 * has the time of the one before. The caller frees it. */
TBN_MUST_CHECK tbn_status tbn_find_ties(tbn_context *context, const tbn_table *table, bool **tied);

#endif
