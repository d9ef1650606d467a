/* Makes room on a device. */
#ifndef TBN_COUNT_RELIEF_H
#define TBN_COUNT_RELIEF_H

#include "count/view.h"

/* Call before `view` is laid out. If its table has many views, one of them gives up its layouts. */
void tbn_thin_views(tbn_view *view);

/* Whether work on `view` that ended with `status` is worth another attempt. If so, the device that
 * was full has been emptied, and less of it will be used from now on. `failures` starts at 0. */
bool tbn_relieve_devices(tbn_view *view, tbn_status status, unsigned *failures);

#endif
