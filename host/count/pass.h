/* A pass: jobs of one method that go to the device together. */
#ifndef TBN_COUNT_PASS_H
#define TBN_COUNT_PASS_H

#include "count/function.h"

/* What the host needs to deliver a job's results, without going back to the plan. */
typedef struct tbn_job_record {
    uint32_t offset; /* of the job in the plan */
    uint32_t results, term_count;
    float cost;
    bool is_first, is_last; /* of the parts of its table */
    tbn_sum *sums;          /* each of its terms goes to sums[tag] */
} tbn_job_record;

typedef struct tbn_pass {
    tbn_kernel kernel;
    uint32_t *plan; /* until it is launched, its terms hold the view's numbers for functions */
    size_t word_count, word_capacity;
    tbn_job_record *jobs;
    size_t job_count, job_capacity;
    uint32_t *tags; /* for each result */
    size_t result_count, tag_capacity;
    double cost, longest_cost;   /* nanoseconds for the whole device */
    size_t cells, largest_cells; /* that the jobs need, in all and at most */
    bool placed;                 /* each job must have its own cells */
} tbn_pass;

/* A pass on the device, and the memory that it uses until it is done. */
typedef struct tbn_flight {
    tbn_pass pass;
    tbn_buffer plan, device_results;
    tbn_sum *results;
    size_t result_capacity;
    uint8_t *cells; /* read back only when asked for */
    size_t cell_capacity;
    uint32_t *functions;
    size_t function_count, function_capacity;
    tbn_memo_update memo;
    size_t groups; /* the most work-groups that the CPU shape may use */
    /* In the GPU shape. A watchdog may end a kernel with no error, and where cells are found by
     * subtraction, the rows that it left out would not be missed from the total. */
    uint32_t groups_started, groups_finished;
    cl_event done;
} tbn_flight;

/* Device memory that passes use one after another. */
typedef struct tbn_scratch {
    tbn_buffer cells, work;
} tbn_scratch;

/* A launch is planned to take about this long at most, in nanoseconds, to spare watchdogs. */
#define TBN_LAUNCH_TIME 20e6

/* The most cells that one job may need, and that a pass may. */
size_t tbn_job_cell_limit(const tbn_view *view);
size_t tbn_pass_cell_limit(const tbn_view *view);

/* Gives the device the flight's pass, whose `serial` no other has. Returns at once. */
TBN_MUST_CHECK tbn_status tbn_flight_launch(tbn_view *view, tbn_flight *flight,
                                            tbn_scratch *scratch, uint64_t serial, bool read_cells);

static inline tbn_job *tbn_pass_job(const tbn_pass *pass, size_t index) {
    return (tbn_job *)(pass->plan + pass->jobs[index].offset);
}

/* Makes room for `count` more words in the plan. The first is at `*offset`, which is even. */
TBN_MUST_CHECK tbn_status tbn_pass_extend(tbn_context *context, tbn_pass *pass, size_t count,
                                          uint32_t *offset);

#define TBN_WORDS_OF(type) (sizeof(type) / sizeof(uint32_t))

#endif
