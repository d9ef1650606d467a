/* An open OpenCL device: its buffers, its transfers, and the one path that launches kernels.
 * Commands run in the order in which they are given, unless a function says otherwise. */
#ifndef TBN_DEVICE_DRIVER_H
#define TBN_DEVICE_DRIVER_H

#include <CL/cl.h>

#include <tallybn/device.h>

#include "base/context.h"
#include "device/discovery.h"

/* Start a buffer as {0}. */
typedef struct tbn_buffer {
    cl_mem memory;
    size_t size;
} tbn_buffer;

typedef struct tbn_driver {
    tbn_context *context;
    tbn_device_info info;
    cl_device_id id;
    cl_context handle;
    /* A CPU has only `commands`. Other devices move data on the other two while kernels run. */
    cl_command_queue commands, uploads, downloads;
    tbn_buffer finished; /* see tbn_driver_run */
    size_t max_buffer;   /* bytes */
    size_t max_group;    /* work-items */
    bool is_cpu;
    bool exhausted; /* a call has failed for lack of its memory; the caller clears this */
} tbn_driver;

typedef struct tbn_argument {
    const void *value;
    size_t size;
} tbn_argument;

#define TBN_VALUE_ARGUMENT(variable) ((tbn_argument){&(variable), sizeof(variable)})
#define TBN_BUFFER_ARGUMENT(buffer) ((tbn_argument){&(buffer).memory, sizeof(cl_mem)})

/* Turns the result of the OpenCL function named `call` into a status and a message. */
TBN_MUST_CHECK tbn_status tbn_driver_check(tbn_driver *driver, cl_int code, const char *call);
#define TBN_CALL(driver, function, ...) tbn_driver_check(driver, function(__VA_ARGS__), #function)

/* Close the driver on failure too. */
TBN_MUST_CHECK tbn_status tbn_driver_open(tbn_context *context, const tbn_found_device *found,
                                          tbn_driver *driver);
void tbn_driver_close(tbn_driver *driver);

/* Waits for every command and transfer. */
TBN_MUST_CHECK tbn_status tbn_driver_finish(tbn_driver *driver);

/* As tbn_driver_finish, after a failure whose message should stand. */
void tbn_driver_settle(tbn_driver *driver);

/* Starts `groups` work-groups of `lanes` items. The caller keeps the launch short. */
TBN_MUST_CHECK tbn_status tbn_driver_launch(tbn_driver *driver, cl_kernel kernel,
                                            const tbn_argument *arguments, size_t argument_count,
                                            size_t groups, size_t lanes);

/* As tbn_driver_launch, for a kernel with one more argument, to which each group adds 1 as it ends.
 * A GPU's watchdog may end a kernel with no error, so the GPU shape waits to see that all have. */
TBN_MUST_CHECK tbn_status tbn_driver_run(tbn_driver *driver, cl_kernel kernel,
                                         const tbn_argument *arguments, size_t argument_count,
                                         size_t groups, size_t lanes);
TBN_MUST_CHECK tbn_status tbn_driver_check_finished(const tbn_driver *driver, size_t started,
                                                    size_t finished);

/* Makes the buffer at least `size` bytes. If it has to grow, its contents are lost. */
TBN_MUST_CHECK tbn_status tbn_buffer_reserve(tbn_driver *driver, tbn_buffer *buffer, size_t size);

/* The same for a buffer of which little may be used, so that huge pages would not pay. */
TBN_MUST_CHECK tbn_status tbn_buffer_reserve_sparse(tbn_driver *driver, tbn_buffer *buffer,
                                                    size_t size);

/* Makes the empty `copy` a second owner of the buffer's memory. */
TBN_MUST_CHECK tbn_status tbn_buffer_share(tbn_driver *driver, const tbn_buffer *buffer,
                                           tbn_buffer *copy);

/* Commands that were given before still see the buffer. */
void tbn_buffer_release(tbn_buffer *buffer);

/* Reserves `size` bytes and fills them from `data`, which is free again on return. */
TBN_MUST_CHECK tbn_status tbn_buffer_assign(tbn_driver *driver, tbn_buffer *buffer,
                                            const void *data, size_t size);

/* Reserves `size` bytes and has `fill` write all of them. */
TBN_MUST_CHECK tbn_status tbn_buffer_produce(tbn_driver *driver, tbn_buffer *buffer, size_t size,
                                             void (*fill)(void *data, void *bytes), void *data);

TBN_MUST_CHECK tbn_status tbn_buffer_zero(tbn_driver *driver, tbn_buffer *buffer, size_t size);

/* These four return at once, so `data` must stay until a later download has been awaited. */
TBN_MUST_CHECK tbn_status tbn_buffer_write(tbn_driver *driver, tbn_buffer *buffer, size_t offset,
                                           const void *data, size_t size);
TBN_MUST_CHECK tbn_status tbn_buffer_read(tbn_driver *driver, tbn_buffer *buffer, void *data,
                                          size_t size);

/* As tbn_buffer_write, but it may overlap earlier commands, none of which may use the buffer. */
TBN_MUST_CHECK tbn_status tbn_buffer_upload(tbn_driver *driver, tbn_buffer *buffer,
                                            const void *data, size_t size);

/* As tbn_buffer_read, but it may overlap later commands. `done` is for tbn_driver_await. */
TBN_MUST_CHECK tbn_status tbn_buffer_download(tbn_driver *driver, tbn_buffer *buffer, void *data,
                                              size_t size, cl_event *done);

/* Waits for a download and all that was given before it, and sets `done` to NULL. */
TBN_MUST_CHECK tbn_status tbn_driver_await(tbn_driver *driver, cl_event *done);

#endif
