/* A series of numbered searches on a job's nodes, such as a bootstrap's replicates. They share one
 * time limit, and are spread over the context's team. */
#ifndef TBN_LEARN_SERIES_H
#define TBN_LEARN_SERIES_H

#include "learn/job.h"

typedef struct tbn_series {
    const char *task; /* for progress */
    uint32_t count;
    /* Runs one search, whose result must follow from its number alone. `options` has the time that
     * is left. It may leave `learned` NULL if it has nothing to add. */
    tbn_status (*run)(void *data, uint32_t number, const tbn_learn_options *options,
                      tbn_learned **learned);
    /* Takes a result, with no model or strengths, and may keep it by setting `*learned` to NULL.
     * The results come in any order, and include those of searches that were cut short. */
    tbn_status (*take)(void *data, uint32_t number, tbn_learned **learned);
    void *data;

    /* What tbn_series_run sets. */
    uint64_t families;
    const char *search; /* that of search 0 */
    tbn_stop stopped;   /* why any was cut short or left out, or else TBN_STOP_WORK_DONE */
} tbn_series;

/* If this returns TBN_OK, search 0 at least has been taken. */
TBN_MUST_CHECK tbn_status tbn_series_run(tbn_job *job, const tbn_learn_options *options,
                                         tbn_series *series);

static inline bool tbn_stop_is_early(tbn_stop stop) {
    return stop == TBN_STOP_TIME_LIMIT || stop == TBN_STOP_INTERRUPTED;
}

#endif
