#include "count/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/drawing.h"
#include "count/trial.h"
#include "device/store.h"

enum { GPU_LANES = 256, LEAST_GPU_LANES = 32, GPU_GROUPS_PER_UNIT = 4 };

static const char source[] = {
#include "program.inc"
};

void tbn_device_options_init(tbn_device_options *options) {
    *options = (tbn_device_options){.size = sizeof *options};
}

static bool is_pocl(const tbn_driver *driver) {
    return strcmp(driver->info.platform, TBN_POCL_PLATFORM) == 0;
}

static bool has_vector_popcount(const tbn_driver *driver) {
#ifdef __x86_64__
    return driver->is_cpu && is_pocl(driver) && __builtin_cpu_supports("avx512vpopcntdq");
#else
    (void)driver;
    return false;
#endif
}

static tbn_status build(tbn_device *device, bool fractional, tbn_kernels *kernels) {
    static const char *const names[TBN_ENTRIES] = {
        "gather_codes",        "make_planes",       "make_one_hot",    "run_tasks",
        "count_planes",        "count_scan",        "count_histogram", "count_hash",
        "recover_from_planes", "recover_from_scan", "reduce_terms"};
    char options[128];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w -DLANES=%u -DFRACTIONAL=%d -DVPOPCNT=%d",
             device->lanes, fractional, has_vector_popcount(&device->driver));
    TBN_TRY(tbn_program_build(&device->driver, source, options, &kernels->program));
    for (size_t i = 0; i < TBN_ENTRIES; i++) {
        if (device->lanes == 1 ? i > TBN_ENTRY_RUN_TASKS : i == TBN_ENTRY_RUN_TASKS) continue;
        cl_int code;
        kernels->entries[i] = clCreateKernel(kernels->program.handle, names[i], &code);
        TBN_TRY(tbn_driver_check(&device->driver, code, "clCreateKernel"));
        size_t lanes;
        TBN_TRY(TBN_CALL(&device->driver, clGetKernelWorkGroupInfo, kernels->entries[i],
                         device->driver.id, CL_KERNEL_WORK_GROUP_SIZE, sizeof lanes, &lanes, NULL));
        device->driver.max_group = TBN_MIN(device->driver.max_group, lanes);
    }
    if (device->lanes <= device->driver.max_group) return TBN_OK;
    return TBN_FAIL(device->driver.context, TBN_ERROR_DEVICE,
                    "%s cannot run the kernels in groups of %u", device->driver.info.name,
                    device->lanes);
}

static void release(tbn_kernels *kernels) {
    for (size_t i = 0; i < TBN_ENTRIES; i++)
        if (kernels->entries[i]) clReleaseKernel(kernels->entries[i]);
    if (kernels->program.handle) clReleaseProgram(kernels->program.handle);
    *kernels = (tbn_kernels){0};
}

/* Rates are stored only after a passed self-test, so finding them stands for that too. */
static tbn_status approve(tbn_device *device, bool fractional, tbn_kernels *kernels) {
    const uint64_t key = kernels->program.key + device->groups;
    size_t size = 0;
    void *stored = device->options.retest ? NULL : tbn_store_load(key, "rates", &size, NULL);
    const bool known = stored && size == sizeof kernels->rates;
    if (known) memcpy(&kernels->rates, stored, size);
    free(stored);
    if (!known) {
        TBN_TRY(tbn_trial_run(device, fractional, &kernels->rates));
        tbn_store_save(key, "rates", &kernels->rates, sizeof kernels->rates);
    }
    if (!kernels->program.cached) tbn_program_save(&kernels->program);
    return TBN_OK;
}

tbn_status tbn_device_kernels(tbn_device *device, bool fractional, const tbn_kernels **kernels) {
    tbn_kernels *own = &device->kernels[fractional];
    *kernels = own;
    if (own->program.handle) return TBN_OK;
    const tbn_phase phase = tbn_enter_phase(device->driver.context, TBN_PHASE_SETUP);
    tbn_status status = build(device, fractional, own);
    if (status == TBN_OK) status = approve(device, fractional, own);
    if (status != TBN_OK) release(own);
    tbn_enter_phase(device->driver.context, phase);
    return status;
}

/* Mesa runs work-items side by side in a CPU's vectors, as a GPU does. */
static void choose_shape(tbn_device *device) {
    const tbn_driver *driver = &device->driver;
    tbn_shape shape = device->options.kernel_shape;
    if (shape == TBN_SHAPE_AUTO)
        shape = driver->is_cpu && strcmp(driver->info.platform, "rusticl") != 0 ? TBN_SHAPE_CPU
                                                                                : TBN_SHAPE_GPU;
    device->lanes = shape == TBN_SHAPE_CPU ? 1 : GPU_LANES;
    while (device->lanes > driver->max_group) device->lanes /= 2;
    device->groups = driver->info.compute_units * (driver->is_cpu ? 1 : GPU_GROUPS_PER_UNIT);
    device->memory = (size_t)(driver->info.memory / 2);
}

static tbn_status start_one(tbn_context *context, const tbn_found_device *found,
                            tbn_device *device) {
    const tbn_kernels *kernels;
    TBN_TRY(tbn_driver_open(context, found, &device->driver));
    choose_shape(device);
    const tbn_status status = tbn_device_kernels(device, false, &kernels);
    if (device->lanes <= device->driver.max_group || device->driver.max_group < LEAST_GPU_LANES)
        return status;
    choose_shape(device); /* a kernel's registers allow only smaller groups than the device does */
    return tbn_device_kernels(device, false, &kernels);
}

static tbn_status start(tbn_device *first) {
    tbn_found_devices chosen;
    TBN_TRY(tbn_device_choose(first->opening, first->selector, &chosen));
    TBN_TRY(start_one(first->opening, &chosen.devices[0], first));
    first->description = first->driver.info;
    tbn_device *last = first;
    for (size_t i = 1; i < chosen.count; i++) {
        TBN_TRY(TBN_ALLOCATE(first->opening, last->next, 1));
        last = last->next;
        *last = (tbn_device){.context = first->context, .options = first->options};
        TBN_TRY(start_one(first->opening, &chosen.devices[i], last));
        char *name = first->description.name;
        strncat(name, " + ", sizeof first->description.name - 1 - strlen(name));
        strncat(name, chosen.devices[i].info.name,
                sizeof first->description.name - 1 - strlen(name));
    }
    return TBN_OK;
}

static void *run_start(void *data) {
    tbn_device *device = data;
    device->opened = start(device);
    for (tbn_device *each = device; each; each = each->next) each->driver.context = device->context;
    return NULL;
}

static tbn_status create(tbn_context *context, const tbn_device_options *options,
                         tbn_device *device) {
    device->context = context;
    tbn_device_options_init(&device->options);
    if (options) {
        TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                       "tbn_device_options_init"));
        device->options = *options;
    }
    if (device->options.kernel_shape > TBN_SHAPE_GPU)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "unknown kernel shape");
    device->opening = tbn_context_create(NULL);
    if (device->options.device) device->selector = strdup(device->options.device);
    if (!device->opening || (device->options.device && !device->selector))
        return TBN_NO_MEMORY(context);
    device->has_thread =
        device->options.background && pthread_create(&device->thread, NULL, run_start, device) == 0;
    if (device->has_thread) return TBN_OK;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_SETUP);
    run_start(device);
    tbn_enter_phase(context, phase);
    return tbn_device_wait(device);
}

tbn_status tbn_device_open(tbn_context *context, const tbn_device_options *options,
                           tbn_device **device) {
    TBN_TRY(TBN_ALLOCATE(context, *device, 1));
    const tbn_status status = create(context, options, *device);
    if (status == TBN_OK) return TBN_OK;
    tbn_device_close(*device);
    *device = NULL;
    return status;
}

static void join(tbn_device *device) {
    if (!device->has_thread) return;
    const tbn_phase phase = tbn_enter_phase(device->context, TBN_PHASE_SETUP);
    pthread_join(device->thread, NULL);
    device->has_thread = false;
    tbn_enter_phase(device->context, phase);
}

tbn_status tbn_device_wait(tbn_device *device) {
    join(device);
    if (device->opened != TBN_OK)
        return TBN_FAIL(device->context, device->opened, "%s",
                        tbn_context_message(device->opening));
    return tbn_check_not_forked(device->context);
}

const tbn_device_info *tbn_device_describe(const tbn_device *device) {
    return &device->description;
}

void tbn_device_close(tbn_device *device) {
    if (device) join(device);
    while (device) {
        tbn_device *next = device->next;
        for (size_t i = 0; i < TBN_COUNT_OF(device->kernels); i++) release(&device->kernels[i]);
        tbn_drawing_release(&device->drawing);
        tbn_driver_close(&device->driver);
        tbn_context_destroy(device->opening);
        free(device->selector);
        free(device);
        device = next;
    }
}
