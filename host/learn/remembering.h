/* Memories in place of the tables of a dynamic model.
 *
 * A memory's inputs are the node's parents, its own past, and any other past that raises the AIC of
 * its table at some lag and still matters after a quick first fit. The table and the memory are
 * fitted to the same steps and tried on the others, and a memory that wins is fitted again to
 * all. */
#ifndef TBN_LEARN_REMEMBERING_H
#define TBN_LEARN_REMEMBERING_H

#include "learn/job.h"
#include "memory/linear.h"

enum { TBN_NETWORK_LAGS = 32 };

/* A dynamic model, and the rows of its transition job as a tape. */
typedef struct tbn_rememberer {
    tbn_context *context;
    tbn_device *device;
    const tbn_job *job; /* its nodes are the model's */
    tbn_model *model;
    uint32_t lags;

    tbn_tape tape;
    const tbn_table_column **variables; /* the tape's */
    uint32_t
        *columns; /* the tape's for each variable; TBN_NO_TEXT if it has too many states, or one */
    uint8_t *held_out; /* for each row of the table */
    uint8_t *mask;     /* scratch, likewise */
} tbn_rememberer;

/* Gives each variable of `learned->model` a memory if that beats its table on held-out steps, and
 * sets `learned->memory_trials`. If cancelled, it keeps what it has and stops as interrupted. */
TBN_MUST_CHECK tbn_status tbn_job_remember(const tbn_job *job, tbn_device *device,
                                           const tbn_learn_options *options, tbn_learned *learned);

/* Fits to the job's rows, for `model`, each memory that `source` has: the same inputs and lags. */
TBN_MUST_CHECK tbn_status tbn_job_remember_again(const tbn_job *job, tbn_device *device,
                                                 const tbn_model *source, tbn_model *model);

/* How strongly the past of one variable bears on another, beyond what that one's table knows. */
typedef struct tbn_lead {
    uint32_t variable;
    double evidence; /* the logarithm of the mean over the lags of e^(gain in AIC) */
} tbn_lead;

enum { TBN_MAX_LEADS = 16 };

/* Sets TBN_MAX_LEADS leads for each variable, strongest first; those that are left have evidence 0.
 * It looks at the steps that are not held out (screening.c). */
TBN_MUST_CHECK tbn_status tbn_screen_inputs(tbn_rememberer *self, tbn_lead *leads);

/* Two series that drift slowly seem to lead each other until their own memories are fitted. So this
 * fits a quick memory, and drops from the regression each series from `first` on that does not bear
 * on what the others leave. Those are at most TBN_MAX_LEADS (screening.c). */
TBN_MUST_CHECK tbn_status tbn_sift_inputs(tbn_context *context, tbn_regression *regression,
                                          uint32_t first);

/* Whether the job's knowledge lets the past of `source` bear on `variable`. */
bool tbn_may_remember(const tbn_rememberer *self, uint32_t source, uint32_t variable);

#endif
