/* Reads the rows of a table on all cores, in rounds. First threads take blocks of text in turn,
 * split them and look their cells up. Then each column resolves the fields that it missed, if any.
 * Last, each thread stores the blocks that it read, which are in its cache and in no other. The
 * result does not depend on the threads. */
#ifndef TBN_IO_CSV_BODY_H
#define TBN_IO_CSV_BODY_H

#include "io/csv_column.h"
#include "io/csv_head.h"
#include "io/csv_strays.h"

/* A row that is not on the line after the row before it. */
typedef struct tbn_jump {
    size_t row, line;
} tbn_jump;

typedef struct tbn_jumps {
    tbn_jump *items;
    size_t count, capacity;
} tbn_jumps;

/* The caller chooses the columns, each with its `field`, and zeroes the rest. */
typedef struct tbn_body {
    tbn_csv_column *columns;
    size_t column_count;
    bool keep_empty_rows; /* set by the caller too */
    size_t row_count;
    tbn_jumps jumps;
    tbn_footer footer;
} tbn_body;

TBN_MUST_CHECK tbn_status tbn_body_read(tbn_context *context, tbn_source *source,
                                        const tbn_head *head, tbn_body *body);
size_t tbn_body_line(const tbn_body *body, size_t row);
void tbn_body_clear(tbn_body *body);

#endif
