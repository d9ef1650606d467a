/* The second program, kernels/draw.cl, which only work that draws pays for. */
#ifndef TBN_COUNT_DRAWING_H
#define TBN_COUNT_DRAWING_H

#include "count/device.h"

/* Builds `device->drawing` on a device that is ready, unless it is there or in the cache. */
TBN_MUST_CHECK tbn_status tbn_device_drawing(tbn_device *device);
void tbn_drawing_release(tbn_drawing *drawing);

#endif
