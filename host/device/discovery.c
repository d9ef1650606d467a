#include "device/discovery.h"

#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "device/store.h"

enum { MAX_PLATFORMS = 32, LONGEST_TEXT = 1024, MOST_DIMENSIONS = 16 };
enum { LEAST_LOCAL_MEMORY = 32768, LEAST_GROUP = 64 };

/* Asks a driver about a device. An answer that does not come leaves its variable as it was. */
typedef struct inquiry {
    cl_device_id id;
    bool failed;
} inquiry;

static void ask(inquiry *self, cl_device_info name, void *answer, size_t size) {
    self->failed |= clGetDeviceInfo(self->id, name, size, answer, NULL) != CL_SUCCESS;
}

#define ASK(inquiry, name, variable) ask(inquiry, name, &(variable), sizeof(variable))

static const char *reason_to_skip(inquiry *query, size_t max_group) {
    cl_bool available = CL_FALSE, has_compiler = CL_FALSE, little_endian = CL_FALSE;
    cl_ulong local_memory = 0;
    char version[LONGEST_TEXT] = "", profile[LONGEST_TEXT] = "";
    ASK(query, CL_DEVICE_AVAILABLE, available);
    ASK(query, CL_DEVICE_COMPILER_AVAILABLE, has_compiler);
    ASK(query, CL_DEVICE_ENDIAN_LITTLE, little_endian);
    ASK(query, CL_DEVICE_LOCAL_MEM_SIZE, local_memory);
    ASK(query, CL_DEVICE_OPENCL_C_VERSION, version);
    ASK(query, CL_DEVICE_PROFILE, profile);
    if (query->failed) return "its driver fails a query of OpenCL 1.2";
    if (!available) return "its driver says that it is not available";
    if (!has_compiler) return "its driver has no compiler";
    if (strcmp(version, "OpenCL C 1.2") < 0) return "it lacks OpenCL C 1.2";
    if (strcmp(profile, "FULL_PROFILE") != 0) return "it has only OpenCL's embedded profile";
    if (!little_endian) return "it is big-endian";
    if (local_memory < LEAST_LOCAL_MEMORY) return "it has less than 32 KiB of local memory";
    if (max_group < LEAST_GROUP) return "its work-groups hold fewer than 64 items";
    return NULL;
}

#define COPY_TEXT(field, text) snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text)

static void name_device(inquiry *query, const char *platform, tbn_device_info *info) {
    char name[LONGEST_TEXT] = "", driver[LONGEST_TEXT] = "";
    ASK(query, CL_DEVICE_NAME, name);
    ASK(query, CL_DRIVER_VERSION, driver);
    COPY_TEXT(info->name, name);
    COPY_TEXT(info->driver, driver);
    COPY_TEXT(info->platform, platform);
}

static tbn_found_device describe(cl_platform_id platform, const char *platform_name,
                                 cl_device_id id) {
    tbn_found_device device = {.platform = platform, .id = id};
    tbn_device_info *info = &device.info;
    inquiry query = {id, false}, optional = query;
    cl_device_type type = 0;
    cl_ulong max_buffer = 0;
    size_t item_limits[MOST_DIMENSIONS] = {0};
    cl_uint clock = 0;
    cl_bool shares_memory = CL_FALSE;
    name_device(&query, platform_name, info);
    ASK(&query, CL_DEVICE_TYPE, type);
    ASK(&query, CL_DEVICE_VENDOR_ID, device.vendor);
    ASK(&query, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units);
    ASK(&query, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory);
    ASK(&query, CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_buffer);
    ASK(&query, CL_DEVICE_MAX_WORK_GROUP_SIZE, device.max_group);
    ASK(&query, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_limits);
    ASK(&optional, CL_DEVICE_MAX_CLOCK_FREQUENCY, clock);
    ASK(&optional, CL_DEVICE_HOST_UNIFIED_MEMORY, shares_memory); /* deprecated since 2.0 */
    info->is_gpu = type & CL_DEVICE_TYPE_GPU;
    info->compute_units = TBN_MAX(info->compute_units, 1);
    device.max_group = TBN_MIN(device.max_group, item_limits[0]);
    info->skipped = reason_to_skip(&query, device.max_group);
    device.is_cpu = (type & CL_DEVICE_TYPE_CPU) && !info->is_gpu;
    device.max_buffer = (size_t)max_buffer;
    /* Cards first, then integrated GPUs, then CPUs; and among equals the most cycles. Mesa's CPU
     * driver cuts long loops short, so it comes last. */
    const double rank = strstr(info->name, "llvmpipe") ? 0
                        : info->is_gpu                 ? 3 - (double)shares_memory
                                                       : device.is_cpu;
    device.merit = 1e9 * rank + (double)info->compute_units * clock;
    return device;
}

static bool is_all(const char *selector) {
    return selector && strcasecmp(selector, "all") == 0;
}

static bool matches(const tbn_found_devices *list, size_t index, const char *selector) {
    const tbn_found_device *device = &list->devices[index];
    if (!selector || is_all(selector)) return true;
    if (strcasecmp(selector, "gpu") == 0) return device->info.is_gpu;
    if (strcasecmp(selector, "cpu") == 0) return device->is_cpu;
    /* A short number is an index, and a long one part of a name such as "RTX 4090". */
    if (*selector && strlen(selector) <= 2 && !selector[strspn(selector, "0123456789")])
        return strtoul(selector, NULL, 10) == index;
    return strcasestr(device->info.name, selector) || strcasestr(device->info.platform, selector);
}

/* The best match, a skipped device only if there is no other; or NULL. */
static tbn_found_device *best_match(tbn_found_devices *list, const char *selector) {
    tbn_found_device *best = NULL;
    for (size_t i = 0; i < list->count; i++) {
        tbn_found_device *device = &list->devices[i];
        if (!matches(list, i, selector)) continue;
        if (!best || (!device->info.skipped && (best->info.skipped || device->merit > best->merit)))
            best = device;
    }
    return best;
}

/* OpenCL 1.2 cannot tell whether two drivers show the same hardware. So the CPU, and each maker's
 * other devices, are taken from one driver alone: that of the best among them. */
void tbn_devices_mark_distinct(tbn_found_devices *list) {
    for (size_t i = 0; i < list->count; i++) {
        tbn_found_device *device = &list->devices[i];
        const tbn_found_device *best = NULL;
        bool repeated = false;
        for (size_t k = 0; k < list->count; k++) {
            const tbn_found_device *other = &list->devices[k];
            const bool is_alike = other->is_cpu == device->is_cpu &&
                                  (device->is_cpu || other->vendor == device->vendor);
            if (is_alike && !other->info.skipped && (!best || other->merit > best->merit))
                best = other;
            repeated |= k < i && other->id == device->id;
        }
        device->info.in_all =
            !device->info.skipped && !repeated && best && best->platform == device->platform;
    }
}

/* This and the lock below are the library's only global variables. They exist because drivers keep
 * their own state for the whole process. */
tbn_status tbn_check_not_forked(tbn_context *context) {
    static _Atomic pid_t first_user;
    const pid_t self = getpid();
    pid_t user = 0;
    if (atomic_compare_exchange_strong(&first_user, &user, self) || user == self) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_DEVICE,
                    "OpenCL does not survive a fork: start workers with spawn instead");
}

/* `failure` is that of any call while the devices were listed. */
static tbn_status no_device(tbn_context *context, cl_int failure, bool has_pocl) {
    if (failure != CL_SUCCESS)
        return TBN_FAIL(context, TBN_ERROR_NO_DEVICE,
                        "a driver cannot list its devices: OpenCL error %d", failure);
    if (has_pocl)
        return TBN_FAIL(
            context, TBN_ERROR_NO_DEVICE,
            "PoCL is installed but offers no device, as happens when it cannot "
            "make its cache folder. Set POCL_CACHE_DIR to a folder that you can write to");
    return TBN_FAIL(context, TBN_ERROR_NO_DEVICE,
                    "no OpenCL driver was found. Install your GPU's driver or, to run on the "
                    "CPU, PoCL (on Debian and Ubuntu: apt install pocl-opencl-icd). In an "
                    "NVIDIA container, write libnvidia-opencl.so.1 into DIR/nvidia.icd and set "
                    "OCL_ICD_VENDORS=DIR/");
}

static cl_int add_platform(cl_platform_id platform, tbn_found_devices *list, bool *has_pocl) {
    char name[LONGEST_TEXT] = "";
    cl_device_id ids[TBN_MAX_DEVICES];
    cl_uint count = 0;
    cl_int code = clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    if (code == CL_SUCCESS)
        code = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, TBN_MAX_DEVICES, ids, &count);
    *has_pocl |= strcmp(name, TBN_POCL_PLATFORM) == 0;
    for (size_t i = 0; code == CL_SUCCESS && i < count && list->count < TBN_MAX_DEVICES; i++)
        list->devices[list->count++] = describe(platform, name, ids[i]);
    return code == CL_DEVICE_NOT_FOUND ? CL_SUCCESS : code;
}

/* A platform that fails to answer is passed over: one broken driver must not hide the others. */
static tbn_status list_devices(tbn_context *context, tbn_found_devices *list) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    bool has_pocl = false;
    cl_int failure = clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    if (failure != CL_SUCCESS) count = 0;
    if (failure == CL_PLATFORM_NOT_FOUND_KHR) failure = CL_SUCCESS;
    list->count = 0;
    for (size_t i = 0; i < TBN_MIN(count, MAX_PLATFORMS); i++) {
        const cl_int code = add_platform(platforms[i], list, &has_pocl);
        if (code != CL_SUCCESS) failure = code;
    }
    tbn_found_device *best = best_match(list, NULL);
    if (!best) return no_device(context, failure, has_pocl);
    best->info.is_default = !best->info.skipped;
    tbn_devices_mark_distinct(list);
    return TBN_OK;
}

/* PoCL 3.1 crashes, or shows no device, to a thread that asks while another is starting it. */
static tbn_status discover(tbn_context *context, tbn_found_devices *list) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    TBN_TRY(tbn_check_not_forked(context));
    pthread_mutex_lock(&lock);
    tbn_store_provide_for_pocl();
    const tbn_status status = list_devices(context, list);
    pthread_mutex_unlock(&lock);
    return status;
}

tbn_status tbn_device_list(tbn_context *context, tbn_device_info *devices, size_t capacity,
                           size_t *count) {
    tbn_found_devices list;
    *count = 0;
    TBN_TRY(discover(context, &list));
    for (size_t i = 0; i < TBN_MIN(list.count, capacity); i++) devices[i] = list.devices[i].info;
    *count = list.count;
    return TBN_OK;
}

tbn_status tbn_device_choose(tbn_context *context, const char *selector,
                             tbn_found_devices *chosen) {
    tbn_found_devices list;
    TBN_TRY(discover(context, &list));
    const tbn_found_device *best = best_match(&list, selector);
    if (!best)
        return TBN_FAIL(context, TBN_ERROR_NO_DEVICE,
                        "no OpenCL device matches \"%s\"; `tallybn devices` lists them", selector);
    if (best->info.skipped)
        return TBN_FAIL(context, TBN_ERROR_NO_DEVICE, "%s cannot be used: %s", best->info.name,
                        best->info.skipped);
    chosen->devices[0] = *best;
    chosen->count = 1;
    for (size_t i = 0; is_all(selector) && i < list.count; i++)
        if (list.devices[i].info.in_all && &list.devices[i] != best)
            chosen->devices[chosen->count++] = list.devices[i];
    return TBN_OK;
}
