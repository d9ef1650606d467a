/* Statuses, messages, callbacks and timings. Contexts share no state. A context, and the devices,
 * views and scorers made with it, belong to one thread at a time. */
#ifndef TALLYBN_CONTEXT_H
#define TALLYBN_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TBN_API __attribute__((visibility("default")))
#define TBN_MUST_CHECK __attribute__((warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tbn_status {
    TBN_OK = 0,
    TBN_ERROR_ARGUMENT,  /* the call is wrong in itself: a bad option or index */
    TBN_ERROR_INPUT,     /* a file or table is malformed or ambiguous */
    TBN_ERROR_IO,        /* a file cannot be opened, read or written */
    TBN_ERROR_MEMORY,    /* the host or the device is out of memory */
    TBN_ERROR_LIMIT,     /* the input is past a documented limit */
    TBN_ERROR_NO_DEVICE, /* no usable OpenCL device matches */
    TBN_ERROR_DEVICE,    /* the driver failed, or returned wrong counts */
    TBN_CANCELLED        /* the `cancelled` callback asked to stop */
} tbn_status;

typedef struct tbn_context tbn_context;

/* Any callback may be NULL. They run on the calling thread, between launches. */
typedef struct tbn_callbacks {
    /* Something that the user should know, such as rows left out. One line, with no newline. */
    void (*notice)(void *data, const char *text);
    /* `done` of `total` units of `task` are finished; `total` is 0 when it is unknown. */
    void (*progress)(void *data, const char *task, uint64_t done, uint64_t total);
    /* Polled during long work; true stops it. */
    bool (*cancelled)(void *data);
    void *data;
} tbn_callbacks;

/* Wall time spent in the library since the context was made. */
typedef struct tbn_seconds {
    double load;    /* reading, encoding and laying the columns out */
    double setup;   /* opening the device and building programs */
    double compute; /* planning, counting, scoring and searching */
} tbn_seconds;

/* The library's version, as "major.minor.patch". */
TBN_API const char *tbn_version(void);

/* Makes a context, or returns NULL when out of memory. `callbacks` is copied and may be NULL. */
TBN_API TBN_MUST_CHECK tbn_context *tbn_context_create(const tbn_callbacks *callbacks);

/* From now on `progress` and `cancelled` are each called at most once in `seconds`, for callers to
 * whom a callback is dear, such as an interpreter with a global lock. */
TBN_API void tbn_context_space_callbacks(tbn_context *context, double seconds);

/* Destroy a context after everything that was made with it. Every destroy function takes NULL. */
TBN_API void tbn_context_destroy(tbn_context *context);

/* Why the last failed call failed, in UTF-8. It lasts until the next call with this context. */
TBN_API const char *tbn_context_message(const tbn_context *context);

TBN_API tbn_seconds tbn_context_seconds(const tbn_context *context);

#ifdef __cplusplus
}
#endif
#endif
