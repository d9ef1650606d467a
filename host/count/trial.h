/* What happens once for each device and program: a self-test, and a measurement of its rates. */
#ifndef TBN_COUNT_TRIAL_H
#define TBN_COUNT_TRIAL_H

#include "count/device.h"

/* `rates` are those of the device's kernels, which are built and in use meanwhile. */
TBN_MUST_CHECK tbn_status tbn_trial_run(tbn_device *device, bool fractional, tbn_rates *rates);

/* Counts a table whose cells are known, by every method. */
TBN_MUST_CHECK tbn_status tbn_self_test(tbn_device *device, bool fractional);

#endif
