/* Works out from its first lines how a table is laid out, and reads its header. */
#ifndef TBN_IO_CSV_HEAD_H
#define TBN_IO_CSV_HEAD_H

#include <tallybn/read.h>

#include "io/csv_source.h"
#include "table/dictionary.h"

typedef struct tbn_head_column {
    bool unnamed;         /* its name is made up */
    uint32_t state_count; /* from a .dat file, or 0 */
} tbn_head_column;

/* Zeroed at first. */
typedef struct tbn_head {
    tbn_dictionary names; /* one for each column */
    tbn_head_column *columns;
    size_t first_line;  /* of the data */
    size_t title_lines; /* passed over unasked */
    size_t row_size;    /* in bytes, on average */
    char decimal;       /* the mark that the first rows show, or 0 */
    char *header;       /* its line as it stands, if a repeat of that is to be refused */
} tbn_head;

/* Sets the source's separator, and leaves it at the first row of data. */
TBN_MUST_CHECK tbn_status tbn_head_read(tbn_context *context, tbn_source *source,
                                        const tbn_read_options *options, tbn_head *head);
void tbn_head_clear(tbn_head *head);

#endif
