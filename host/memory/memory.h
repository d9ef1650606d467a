/* Memories, as the rest of the library sees them. */
#ifndef TBN_MEMORY_MEMORY_H
#define TBN_MEMORY_MEMORY_H

#include <tallybn/memory.h>

#include "base/context.h"

/* Makes a memory that has nothing yet, with NaN for each parameter. */
TBN_MUST_CHECK tbn_status tbn_memory_create(tbn_context *context, tbn_link link,
                                            tbn_memory **memory);

#endif
