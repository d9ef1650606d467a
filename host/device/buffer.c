#include <stdlib.h>

#include "base/memory.h"
#include "device/driver.h"

static void CL_CALLBACK free_backing(cl_mem memory, void *backing) {
    (void)memory;
    free(backing);
}

static tbn_status reserve(tbn_driver *driver, tbn_buffer *buffer, size_t size, bool own_memory) {
    if (buffer->memory && size <= buffer->size) return TBN_OK;
    if (size > driver->max_buffer)
        return TBN_FAIL(driver->context, TBN_ERROR_MEMORY,
                        "a buffer of %zu bytes is more than the %zu that %s allows", size,
                        driver->max_buffer, driver->info.name);
    size = TBN_MIN(TBN_MAX(size, 2 * buffer->size + 1), driver->max_buffer);
    tbn_buffer_release(buffer);
    char *backing = NULL;
    if (own_memory && !(backing = tbn_allocate_bulk(size, 1)))
        return tbn_driver_check(driver, CL_OUT_OF_HOST_MEMORY, "clCreateBuffer");
    cl_int code;
    buffer->memory =
        clCreateBuffer(driver->handle, CL_MEM_READ_WRITE | (backing ? CL_MEM_USE_HOST_PTR : 0),
                       size, backing, &code);
    if (code == CL_SUCCESS && backing)
        code = clSetMemObjectDestructorCallback(buffer->memory, free_backing, backing);
    if (code == CL_SUCCESS) {
        buffer->size = size;
        return TBN_OK;
    }
    tbn_buffer_release(buffer);
    free(backing);
    return tbn_driver_check(driver, code, "clCreateBuffer");
}

/* A CPU's buffers are backed by our own memory, for the sake of its huge pages. */
tbn_status tbn_buffer_reserve(tbn_driver *driver, tbn_buffer *buffer, size_t size) {
    return reserve(driver, buffer, size, driver->is_cpu);
}

tbn_status tbn_buffer_reserve_sparse(tbn_driver *driver, tbn_buffer *buffer, size_t size) {
    return reserve(driver, buffer, size, false);
}

tbn_status tbn_buffer_share(tbn_driver *driver, const tbn_buffer *buffer, tbn_buffer *copy) {
    TBN_TRY(TBN_CALL(driver, clRetainMemObject, buffer->memory));
    *copy = *buffer;
    return TBN_OK;
}

void tbn_buffer_release(tbn_buffer *buffer) {
    if (buffer->memory) clReleaseMemObject(buffer->memory);
    *buffer = (tbn_buffer){0};
}

tbn_status tbn_buffer_assign(tbn_driver *driver, tbn_buffer *buffer, const void *data,
                             size_t size) {
    TBN_TRY(tbn_buffer_reserve(driver, buffer, size));
    if (size == 0) return TBN_OK;
    return TBN_CALL(driver, clEnqueueWriteBuffer, driver->commands, buffer->memory, CL_TRUE, 0,
                    size, data, 0, NULL, NULL);
}

tbn_status tbn_buffer_produce(tbn_driver *driver, tbn_buffer *buffer, size_t size,
                              void (*fill)(void *data, void *bytes), void *data) {
    TBN_TRY(tbn_buffer_reserve(driver, buffer, size));
    cl_int code;
    void *bytes = clEnqueueMapBuffer(driver->commands, buffer->memory, CL_TRUE,
                                     CL_MAP_WRITE_INVALIDATE_REGION, 0, size, 0, NULL, NULL, &code);
    TBN_TRY(tbn_driver_check(driver, code, "clEnqueueMapBuffer"));
    fill(data, bytes);
    return TBN_CALL(driver, clEnqueueUnmapMemObject, driver->commands, buffer->memory, bytes, 0,
                    NULL, NULL);
}

/* `size` is a multiple of the pattern's, which is long because drivers copy it piece by piece. */
tbn_status tbn_buffer_zero(tbn_driver *driver, tbn_buffer *buffer, size_t size) {
    static const cl_uint16 zeros;
    return TBN_CALL(driver, clEnqueueFillBuffer, driver->commands, buffer->memory, &zeros,
                    sizeof zeros, 0, size, 0, NULL, NULL);
}

tbn_status tbn_buffer_write(tbn_driver *driver, tbn_buffer *buffer, size_t offset, const void *data,
                            size_t size) {
    return TBN_CALL(driver, clEnqueueWriteBuffer, driver->commands, buffer->memory, CL_FALSE,
                    offset, size, data, 0, NULL, NULL);
}

tbn_status tbn_buffer_read(tbn_driver *driver, tbn_buffer *buffer, void *data, size_t size) {
    return TBN_CALL(driver, clEnqueueReadBuffer, driver->commands, buffer->memory, CL_FALSE, 0,
                    size, data, 0, NULL, NULL);
}

/* Makes what `later` is given next wait for all that `earlier` has been given. */
static tbn_status order_queues(tbn_driver *driver, cl_command_queue earlier,
                               cl_command_queue later) {
    cl_event reached;
    TBN_TRY(TBN_CALL(driver, clEnqueueMarkerWithWaitList, earlier, 0, NULL, &reached));
    tbn_status status = TBN_CALL(driver, clFlush, earlier);
    if (status == TBN_OK)
        status = TBN_CALL(driver, clEnqueueBarrierWithWaitList, later, 1, &reached, NULL);
    clReleaseEvent(reached);
    return status;
}

tbn_status tbn_buffer_upload(tbn_driver *driver, tbn_buffer *buffer, const void *data,
                             size_t size) {
    if (!driver->uploads) return tbn_buffer_write(driver, buffer, 0, data, size);
    TBN_TRY(TBN_CALL(driver, clEnqueueWriteBuffer, driver->uploads, buffer->memory, CL_FALSE, 0,
                     size, data, 0, NULL, NULL));
    return order_queues(driver, driver->uploads, driver->commands);
}

tbn_status tbn_buffer_download(tbn_driver *driver, tbn_buffer *buffer, void *data, size_t size,
                               cl_event *done) {
    cl_command_queue queue = driver->downloads ? driver->downloads : driver->commands;
    if (driver->downloads) TBN_TRY(order_queues(driver, driver->commands, queue));
    TBN_TRY(TBN_CALL(driver, clEnqueueReadBuffer, queue, buffer->memory, CL_FALSE, 0, size, data, 0,
                     NULL, done));
    return TBN_CALL(driver, clFlush, queue);
}
