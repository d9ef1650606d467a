/* Rows that have the width of data but are none: more names above it, and totals or notes below. */
#ifndef TBN_IO_CSV_STRAYS_H
#define TBN_IO_CSV_STRAYS_H

#include "io/csv_column.h"

typedef struct tbn_footer {
    size_t row_count; /* 0 if there is none */
    const char *kind; /* for a message */
    bool unlabelled;  /* the last row starts with an empty cell, so it may hold sums */
} tbn_footer;

/* Judges the last of `count` rows of `width` fields, which start with the fields `firsts`. */
tbn_footer tbn_footer_find(const tbn_fields *fields, const uint32_t *firsts, size_t count,
                           uint32_t width);

/* Makes a footer of an unlabelled last row that holds the sums of the rows above it. All rows have
 * been stored. */
TBN_MUST_CHECK tbn_status tbn_footer_find_sums(tbn_context *context, const tbn_csv_column *columns,
                                               size_t column_count, size_t row_count, char decimal,
                                               tbn_footer *footer);

/* How many of the first rows, up to 2, look like more of the header. All rows have been stored. */
size_t tbn_count_name_rows(const tbn_csv_column *columns, size_t column_count, size_t row_count);

#endif
