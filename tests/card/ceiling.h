/* The most that a device could count by bit planes. */
#ifndef TESTS_CARD_CEILING_H
#define TESTS_CARD_CEILING_H

#include <tallybn/device.h>

/* Bits a second that the device puts through `popcount` with no memory traffic, or 0 on failure. */
double measure_popcount_ceiling(const tbn_device_info *info);

#endif
