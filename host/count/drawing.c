#include "count/drawing.h"

#include <stdio.h>

static const char source[] = {
#include "draw.inc"
};

void tbn_drawing_release(tbn_drawing *drawing) {
    if (drawing->kernel) clReleaseKernel(drawing->kernel);
    if (drawing->program.handle) clReleaseProgram(drawing->program.handle);
    *drawing = (tbn_drawing){0};
}

/* `most` is the largest group that the kernel's registers allow. */
static tbn_status build(tbn_driver *driver, uint32_t lanes, tbn_drawing *drawing, size_t *most) {
    char options[128];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w -DLANES=%u -DFRACTIONAL=1 -DVPOPCNT=0",
             lanes);
    tbn_drawing_release(drawing);
    TBN_TRY(tbn_program_build(driver, source, options, &drawing->program));
    drawing->lanes = lanes;
    cl_int code;
    drawing->kernel = clCreateKernel(drawing->program.handle, "draw", &code);
    TBN_TRY(tbn_driver_check(driver, code, "clCreateKernel"));
    return TBN_CALL(driver, clGetKernelWorkGroupInfo, drawing->kernel, driver->id,
                    CL_KERNEL_WORK_GROUP_SIZE, sizeof *most, most, NULL);
}

tbn_status tbn_device_drawing(tbn_device *device) {
    if (device->drawing.kernel) return TBN_OK;
    const tbn_phase phase = tbn_enter_phase(device->context, TBN_PHASE_SETUP);
    tbn_status status;
    size_t most = 0;
    for (uint32_t lanes = device->lanes;; lanes /= 2) {
        status = build(&device->driver, lanes, &device->drawing, &most);
        if (status != TBN_OK || lanes <= most || lanes == 1) break;
    }
    device->drawing.approved = device->drawing.program.cached && !device->options.retest;
    if (status != TBN_OK) tbn_drawing_release(&device->drawing);
    tbn_enter_phase(device->context, phase);
    return status;
}
