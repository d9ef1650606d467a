/* Rows that have the width of data but are none: more names above it, and totals or notes below. */
#ifndef TBN_IO_CSV_STRAYS_H
#define TBN_IO_CSV_STRAYS_H

#include "io/csv_column.h"

typedef struct tbn_footer {
    size_t row_count; /* 0 if there is none */
    const char *kind; /* for a message */
} tbn_footer;

/* Judges the last of `count` rows of `width` fields, which start with the fields `firsts`. */
tbn_footer tbn_footer_find(const tbn_fields *fields, const uint32_t *firsts, size_t count,
                           uint32_t width);

/* How many of the first rows, up to 2, look like more of the header. All rows have been stored. */
size_t tbn_count_name_rows(const tbn_csv_column *columns, size_t column_count, size_t row_count);

#endif
