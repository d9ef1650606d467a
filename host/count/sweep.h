/* Sums functions over the table of every set of a given size, in lexicographic order. */
#ifndef TBN_COUNT_SWEEP_H
#define TBN_COUNT_SWEEP_H

#include "count/view.h"

/* The `count` sets that are the base and then one of the columns from `first` on. The empty set is
 * a run of its own, with a count of 1. */
typedef struct tbn_run {
    tbn_set base;
    uint32_t first, count;
} tbn_run;

/* The sets whose ranks are in [first, end). All zeros stands for every set. */
typedef struct tbn_window {
    size_t first, end;
} tbn_window;

typedef struct tbn_sweep {
    uint32_t size;  /* of the sets; at most the view's columns */
    uint32_t width; /* functions for each set */
    /* Writes each set's functions. Any but its first may be TBN_ABSENT, which then has no sum. */
    tbn_status (*choose)(void *data, const tbn_run *run, uint32_t *functions);
    /* Takes their sums. It trails `choose` by many runs. */
    tbn_status (*consume)(void *data, const tbn_run *run, const tbn_sum *sums);
    void *data;
    tbn_window window; /* the runs that hold none of its sets are passed over */
} tbn_sweep;

/* Counts ahead what sweeps of up to `size` columns share. It only saves time. */
TBN_MUST_CHECK tbn_status tbn_sweep_prepare(tbn_view *view, uint32_t size);

TBN_MUST_CHECK tbn_status tbn_sweep_run(tbn_view *view, const tbn_sweep *sweep);

#endif
