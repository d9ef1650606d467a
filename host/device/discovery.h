/* Finds the machine's OpenCL devices, and chooses one. */
#ifndef TBN_DEVICE_DISCOVERY_H
#define TBN_DEVICE_DISCOVERY_H

#include <CL/cl.h>

#include <tallybn/device.h>

#define TBN_POCL_PLATFORM "Portable Computing Language"

typedef struct tbn_found_device {
    tbn_device_info info;
    cl_platform_id platform;
    cl_device_id id;
    bool is_cpu;
    size_t max_buffer, max_group;
    double merit; /* the default device has the most */
} tbn_found_device;

/* Call before any work that waits for a driver. Fails in a process that was forked from one that
 * had used OpenCL, where the driver's threads are gone. */
TBN_MUST_CHECK tbn_status tbn_check_not_forked(tbn_context *context);

/* `selector` is as in tbn_device_options. */
TBN_MUST_CHECK tbn_status tbn_device_choose(tbn_context *context, const char *selector,
                                            tbn_found_device *chosen);

#endif
