/* The one way to count on a view. It shares the work among the view's devices, and starts it again
 * in smaller pieces when one of them runs out of memory. */
#ifndef TBN_COUNT_DISPATCH_H
#define TBN_COUNT_DISPATCH_H

#include "count/planner.h"

/* Calls `work`, which plans groups, and waits for their results. After a device has run out of
 * memory `work` is called again, and must plan again whatever has not been delivered. */
TBN_MUST_CHECK tbn_status tbn_dispatch(tbn_view *view, tbn_cell_reader reader,
                                       tbn_status (*work)(void *data), void *data);

/* The rest are for `work`. */

/* Plans a group on the device that would finish it first. */
TBN_MUST_CHECK tbn_status tbn_dispatch_plan(tbn_view *view, const tbn_group *group);

/* Launches all that has been planned, and waits for what the call before this one launched. */
TBN_MUST_CHECK tbn_status tbn_dispatch_advance(tbn_view *view);

#endif
