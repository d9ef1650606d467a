/* Collects jobs into passes, and delivers their results. Two passes can be in flight, so the host
 * plans one while the device counts another. */
#ifndef TBN_COUNT_QUEUE_H
#define TBN_COUNT_QUEUE_H

#include "count/pass.h"

/* A finished job, for a reader of cells. `tags` has one for each term. */
typedef struct tbn_job_output {
    const tbn_job *job;
    const uint32_t *plan;
    const uint32_t *tags;
    const void *cells;
} tbn_job_output;

typedef struct tbn_cell_reader {
    tbn_status (*read)(void *data, const tbn_job_output *output);
    void *data;
} tbn_cell_reader;

/* Start a queue as {0}. */
typedef struct tbn_queue {
    tbn_pass open[TBN_KERNELS];
    tbn_flight flights[2];
    tbn_scratch scratch;
    uint64_t launched, delivered; /* passes */
    uint64_t launched_before;     /* tbn_queue_begin */
    uint64_t advanced;            /* passes launched by the last tbn_dispatch_advance */
    double host_time;             /* on this thread's clock, at the last full pass */
    double planned;               /* nanoseconds, for all jobs since tbn_queue_begin */
    tbn_cell_reader reader;       /* if it is set, it gets cells and nobody gets sums */
    bool busy;
} tbn_queue;

/* A job that has room in a pass, for the planner to fill in. Valid until the next is added. */
typedef struct tbn_job_space {
    tbn_job *job;
    uint32_t *columns; /* `size` of them, and then `key_words` word ends */
    uint32_t *planes;
    tbn_term *terms;
    uint32_t *tags;
} tbn_job_space;

/* All use of a view's queue lies between these two; see tbn_dispatch. The second takes the status
 * of the work between them, which is dropped after a failure and must else have been delivered. */
void tbn_queue_begin(tbn_view *view, tbn_cell_reader reader);
void tbn_queue_end(tbn_view *view, tbn_status status);

/* Adds a copy of `job`, with its offsets set; `plane_list` says only whether it has one. It needs
 * `cells` cells and takes `cost` nanoseconds. Its terms will be written to `sums`. */
TBN_MUST_CHECK tbn_status tbn_queue_add(tbn_view *view, tbn_kernel kernel, const tbn_job *job,
                                        size_t cells, double cost, tbn_sum *sums,
                                        tbn_job_space *space);

/* A pass is launched once its jobs and terms together are this many. */
size_t tbn_queue_pass_size(const tbn_view *view);

/* Launches every job added so far, ahead of any that is added later. */
TBN_MUST_CHECK tbn_status tbn_queue_flush(tbn_view *view);

/* Waits until the first `count` passes that were ever launched have been delivered. */
TBN_MUST_CHECK tbn_status tbn_queue_wait(tbn_view *view, uint64_t count);

/* The failure for counts that cannot be right. */
tbn_status tbn_wrong_counts(const tbn_view *view);

/* Frees what an idle queue holds on the device. */
void tbn_queue_release_buffers(tbn_queue *queue);

void tbn_queue_destroy(tbn_queue *queue);

#endif
