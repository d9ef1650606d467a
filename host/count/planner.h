/* Chooses how to count the tables that extend one base, and queues their jobs. */
#ifndef TBN_COUNT_PLANNER_H
#define TBN_COUNT_PLANNER_H

#include "count/view.h"

#define TBN_NO_COLUMN UINT32_MAX

/* Asks for the sum of a function over the table of the base and one more column. */
typedef struct tbn_request {
    uint32_t extension;
    uint32_t without;  /* a column of that table to sum out first, or TBN_NO_COLUMN */
    uint32_t function; /* unused when cells are read */
    uint32_t tag;      /* where in `sums` the result goes */
} tbn_request;

/* Requests with the same extension are neighbours. */
typedef struct tbn_group {
    tbn_set base;
    const tbn_request *requests;
    size_t count;
    bool ascending; /* the base is, and every extension is later still; so all margins serve */
    tbn_sum *sums;
} tbn_group;

TBN_MUST_CHECK tbn_status tbn_plan(tbn_view *view, const tbn_group *group);

#endif
