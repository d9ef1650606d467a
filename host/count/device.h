/* A device that is ready to count: its driver, its kernels, and how fast they were measured to be.
 */
#ifndef TBN_COUNT_DEVICE_H
#define TBN_COUNT_DEVICE_H

#include <pthread.h>
#include <sys/queue.h>

#include "device/program.h"
#include "kernels/plan.h"

/* Nanoseconds that the whole device takes. The planner defines each method's unit of work. */
typedef struct tbn_rates {
    double work[TBN_KERNELS];
    double cell;   /* to reduce one */
    double launch; /* for a pass with nothing to do */
} tbn_rates;

/* The program's kernels. Each method has one that counts, and the first two one that recovers. */
typedef enum tbn_entry {
    TBN_ENTRY_GATHER_CODES,
    TBN_ENTRY_MAKE_PLANES,
    TBN_ENTRY_MAKE_ONE_HOT,
    TBN_ENTRY_RUN_TASKS, /* the CPU shape has this one for all the rest */
    TBN_ENTRY_COUNT,
    TBN_ENTRY_RECOVER = TBN_ENTRY_COUNT + TBN_KERNELS,
    TBN_ENTRY_REDUCE = TBN_ENTRY_RECOVER + 2,
    TBN_ENTRIES
} tbn_entry;

/* The program is built twice over, when needed: for whole counts, and for fractional ones. */
typedef struct tbn_kernels {
    tbn_program program;
    cl_kernel entries[TBN_ENTRIES];
    tbn_rates rates;
} tbn_kernels;

/* The program that draws (drawing.h). */
typedef struct tbn_drawing {
    tbn_program program;
    cl_kernel kernel;
    uint32_t lanes;
    bool approved; /* only a program that has passed its self-test is cached */
} tbn_drawing;

struct tbn_device {
    tbn_context *context;
    tbn_device_options options;
    tbn_driver driver;
    uint32_t lanes;  /* in a work-group: 1 in the CPU shape */
    uint32_t groups; /* that fill the device */
    size_t memory;   /* bytes that a view's columns may take */
    bool relieved;   /* that has been cut, after a failure */
    tbn_kernels kernels[2];
    tbn_drawing drawing;
    LIST_HEAD(, tbn_view) views;
    tbn_device *next; /* of several that were opened as one; the rest is for the first alone */
    tbn_device_info description;

    /* A device opens with a context of its own, which keeps the message of a failure. */
    tbn_context *opening;
    tbn_status opened;
    pthread_t thread;
    bool has_thread;
    char *selector;
};

/* The kernels for one kind of cell. Their first use builds, tests and times them. */
TBN_MUST_CHECK tbn_status tbn_device_kernels(tbn_device *device, bool fractional,
                                             const tbn_kernels **kernels);

#endif
