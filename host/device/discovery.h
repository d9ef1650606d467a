/* Finds the machine's OpenCL devices, and chooses among them. */
#ifndef TBN_DEVICE_DISCOVERY_H
#define TBN_DEVICE_DISCOVERY_H

#include <CL/cl.h>

#include <tallybn/device.h>

#define TBN_POCL_PLATFORM "Portable Computing Language"

typedef struct tbn_found_device {
    tbn_device_info info;
    cl_platform_id platform;
    cl_device_id id;
    cl_uint vendor;
    bool is_cpu;
    size_t max_buffer, max_group;
    double merit; /* the default device has the most */
} tbn_found_device;

enum { TBN_MAX_DEVICES = 64 };

typedef struct tbn_found_devices {
    tbn_found_device devices[TBN_MAX_DEVICES];
    size_t count;
} tbn_found_devices;

/* Call before any work that waits for a driver. Fails in a process that was forked from one that
 * had used OpenCL, where the driver's threads are gone. */
TBN_MUST_CHECK tbn_status tbn_check_not_forked(tbn_context *context);

/* Sets each device's `in_all`. */
void tbn_devices_mark_distinct(tbn_found_devices *list);

/* `selector` is as tbn_device_options.device. The best device comes first. */
TBN_MUST_CHECK tbn_status tbn_device_choose(tbn_context *context, const char *selector,
                                            tbn_found_devices *chosen);

#endif
