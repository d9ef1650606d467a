/* What the options ask of each column of a file. */
#ifndef TBN_IO_READ_PLAN_H
#define TBN_IO_READ_PLAN_H

#include "io/csv_head.h"

typedef struct tbn_column_plan {
    const tbn_declaration *declaration;
    bool chosen, dropped, keep, bin, categorical, items;
    bool weights, time, id, regimes;
    bool read; /* follows from the others */
} tbn_column_plan;

/* Refuses options that are wrong whatever the file. */
TBN_MUST_CHECK tbn_status tbn_read_options_check(tbn_context *context,
                                                 const tbn_read_options *options);

/* Fills a zeroed plan for each of the head's columns. The message of a failure lacks the file. */
TBN_MUST_CHECK tbn_status tbn_plan_columns(tbn_context *context, const tbn_read_options *options,
                                           const tbn_head *head, tbn_column_plan *plans);

#endif
