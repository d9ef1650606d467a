/* The state of tbn_table_read. read.c gathers and encodes the columns, and read_table.c makes a
 * table of them. */
#ifndef TBN_IO_READER_H
#define TBN_IO_READER_H

#include "io/csv_body.h"
#include "io/frame.h"
#include "io/read_plan.h"
#include "table/timeline.h"

typedef struct tbn_reader {
    const tbn_read_options *options;
    tbn_source source;
    tbn_head head;
    tbn_column_plan *plans; /* for each column of the head */
    tbn_body body;
    tbn_packed_frame packed;
    tbn_frame_rows frame_rows; /* with a frame, the body has only its fields and counts */
    tbn_encoder *encoders;     /* for each column of the body */
    tbn_weight *weights;
    tbn_timeline timeline;
} tbn_reader;

/* Takes the encoders' columns and the weights. Destroy `table` even if this fails. */
TBN_MUST_CHECK tbn_status tbn_reader_make_table(tbn_context *context, tbn_reader *job,
                                                tbn_table **table);

#endif
