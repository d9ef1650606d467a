/* OpenCL devices. Every device gives the same bits, so the choice is only one of speed. */
#ifndef TALLYBN_DEVICE_H
#define TALLYBN_DEVICE_H

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_device tbn_device;

typedef struct tbn_device_info {
    char name[128];
    char platform[128];
    char driver[128];
    bool is_gpu;
    bool is_default; /* the device that is opened if none is named */
    bool in_all;     /* "all" opens it: it is usable, and not the hardware of another */
    uint32_t compute_units;
    uint64_t memory;     /* bytes */
    const char *skipped; /* why the device cannot be used, or NULL; static text */
} tbn_device_info;

/* Describes up to `capacity` devices, and sets `count` to how many there are. With no device at
 * all, returns TBN_ERROR_NO_DEVICE with a message that says what to install. */
TBN_API TBN_MUST_CHECK tbn_status tbn_device_list(tbn_context *context, tbn_device_info *devices,
                                                  size_t capacity, size_t *count);

/* How the kernels divide their work: one item with wide vectors, or many cooperating lanes. */
typedef enum tbn_shape { TBN_SHAPE_AUTO = 0, TBN_SHAPE_CPU, TBN_SHAPE_GPU } tbn_shape;

typedef struct tbn_device_options {
    size_t size; /* set by tbn_device_options_init */
    /* An index in tbn_device_list, part of a name, "cpu" or "gpu". NULL takes the best GPU, or else
     * the CPU. "all" opens several devices as one, which share each batch by their speed. */
    const char *device;
    tbn_shape kernel_shape;
    /* Most bytes of device memory for a view's columns, or 0 for what the device has. Larger views
     * are streamed through it. */
    uint64_t memory_limit;
    /* Run the self-test and measure the device again, even if earlier results are cached. */
    bool retest;
    /* Return at once and open the device on another thread, so that a table can be read meanwhile.
     * A failure is then reported by tbn_device_wait or by the first use. */
    bool background;
} tbn_device_options;

TBN_API void tbn_device_options_init(tbn_device_options *options);

/* Opens a device; `options` may be NULL. The first use of a device on a machine builds the kernels,
 * tests them and times them, which takes seconds. The results are cached in $TALLYBN_CACHE_DIR,
 * or else in tallybn/ under $XDG_CACHE_HOME or ~/.cache. */
TBN_API TBN_MUST_CHECK tbn_status tbn_device_open(tbn_context *context,
                                                  const tbn_device_options *options,
                                                  tbn_device **device);

/* Waits until a device that is opening in the background is ready, or has failed. */
TBN_API TBN_MUST_CHECK tbn_status tbn_device_wait(tbn_device *device);

/* Describes a device that is ready. For "all" that is the best, with the names of all. The
 * description lives as long as the device. */
TBN_API const tbn_device_info *tbn_device_describe(const tbn_device *device);

/* Close a device after the views that are on it. */
TBN_API void tbn_device_close(tbn_device *device);

#ifdef __cplusplus
}
#endif
#endif
