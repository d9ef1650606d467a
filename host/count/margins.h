/* Builds the margins that kernels/margins.cl describes. */
#ifndef TBN_COUNT_MARGINS_H
#define TBN_COUNT_MARGINS_H

#include "count/view.h"

/* How many levels would pay, and fit, for counting every set of `size` columns. */
uint32_t tbn_margins_worthwhile(const tbn_view *view, uint32_t size);

/* Queues the jobs that give the view `levels` levels, unless it has them. */
TBN_MUST_CHECK tbn_status tbn_margins_extend(tbn_view *view, uint32_t levels);

#endif
