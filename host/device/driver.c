#include "device/driver.h"

#include "base/memory.h"

tbn_status tbn_driver_check(tbn_driver *driver, cl_int code, const char *call) {
    if (code == CL_SUCCESS) return TBN_OK;
    if (code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
        code == CL_OUT_OF_RESOURCES || code == CL_MAP_FAILURE) {
        driver->exhausted = true;
        return TBN_FAIL(driver->context, TBN_ERROR_MEMORY,
                        "%s is out of memory%s (%s gave OpenCL error %d)", driver->info.name,
                        code == CL_OUT_OF_RESOURCES ? ", or its driver has stopped a kernel" : "",
                        call, code);
    }
    return TBN_FAIL(driver->context, TBN_ERROR_DEVICE, "%s failed on %s, with OpenCL error %d",
                    call, driver->info.name, code);
}

static tbn_status create_queue(tbn_driver *driver, cl_command_queue *queue) {
    cl_int code;
    *queue = clCreateCommandQueue(driver->handle, driver->id, 0, &code);
    return tbn_driver_check(driver, code, "clCreateCommandQueue");
}

tbn_status tbn_driver_open(tbn_context *context, const tbn_found_device *found,
                           tbn_driver *driver) {
    *driver = (tbn_driver){.context = context,
                           .info = found->info,
                           .id = found->id,
                           .is_cpu = found->is_cpu,
                           .max_buffer = found->max_buffer,
                           .max_group = found->max_group};
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)found->platform, 0};
    cl_int code;
    driver->handle = clCreateContext(properties, 1, &driver->id, NULL, NULL, &code);
    TBN_TRY(tbn_driver_check(driver, code, "clCreateContext"));
    TBN_TRY(create_queue(driver, &driver->commands));
    if (driver->is_cpu) return TBN_OK;
    TBN_TRY(create_queue(driver, &driver->uploads));
    return create_queue(driver, &driver->downloads);
}

static cl_int finish_queues(const tbn_driver *driver) {
    const cl_command_queue queues[] = {driver->uploads, driver->commands, driver->downloads};
    cl_int first_failure = CL_SUCCESS;
    for (size_t i = 0; i < TBN_COUNT_OF(queues); i++) {
        const cl_int code = queues[i] ? clFinish(queues[i]) : CL_SUCCESS;
        if (first_failure == CL_SUCCESS) first_failure = code;
    }
    return first_failure;
}

tbn_status tbn_driver_finish(tbn_driver *driver) {
    return tbn_driver_check(driver, finish_queues(driver), "clFinish");
}

void tbn_driver_settle(tbn_driver *driver) {
    finish_queues(driver);
}

void tbn_driver_close(tbn_driver *driver) {
    finish_queues(driver);
    tbn_buffer_release(&driver->finished);
    if (driver->downloads) clReleaseCommandQueue(driver->downloads);
    if (driver->uploads) clReleaseCommandQueue(driver->uploads);
    if (driver->commands) clReleaseCommandQueue(driver->commands);
    if (driver->handle) clReleaseContext(driver->handle);
}

tbn_status tbn_driver_launch(tbn_driver *driver, cl_kernel kernel, const tbn_argument *arguments,
                             size_t argument_count, size_t groups, size_t lanes) {
    if (groups == 0) return TBN_OK;
    for (cl_uint i = 0; i < argument_count; i++)
        TBN_TRY(TBN_CALL(driver, clSetKernelArg, kernel, i, arguments[i].size, arguments[i].value));
    const size_t items = groups * lanes;
    return TBN_CALL(driver, clEnqueueNDRangeKernel, driver->commands, kernel, 1, NULL, &items,
                    &lanes, 0, NULL, NULL);
}

tbn_status tbn_driver_check_finished(const tbn_driver *driver, size_t started, size_t finished) {
    if (finished == started) return TBN_OK;
    return TBN_FAIL(driver->context, TBN_ERROR_DEVICE,
                    "the counts from %s do not add up: its driver has stopped a kernel",
                    driver->info.name);
}

tbn_status tbn_driver_run(tbn_driver *driver, cl_kernel kernel, const tbn_argument *arguments,
                          size_t argument_count, size_t groups, size_t lanes) {
    uint32_t finished = 0;
    if (lanes > 1)
        TBN_TRY(tbn_buffer_assign(driver, &driver->finished, &finished, sizeof finished));
    TBN_TRY(TBN_CALL(driver, clSetKernelArg, kernel, (cl_uint)argument_count, sizeof(cl_mem),
                     &driver->finished.memory));
    TBN_TRY(tbn_driver_launch(driver, kernel, arguments, argument_count, groups, lanes));
    if (lanes == 1) return TBN_OK;
    TBN_TRY(TBN_CALL(driver, clEnqueueReadBuffer, driver->commands, driver->finished.memory,
                     CL_TRUE, 0, sizeof finished, &finished, 0, NULL, NULL));
    return tbn_driver_check_finished(driver, groups, finished);
}

/* A driver may allocate a buffer only when a command runs, and then the event has the cause. */
tbn_status tbn_driver_await(tbn_driver *driver, cl_event *done) {
    cl_int code = clWaitForEvents(1, done), cause = CL_SUCCESS;
    if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        clGetEventInfo(*done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof cause, &cause, NULL);
    const tbn_status status = tbn_driver_check(driver, cause < 0 ? cause : code, "clWaitForEvents");
    clReleaseEvent(*done);
    *done = NULL;
    return status;
}
