/* The first rows of a table, split with the separator that fits them best. */
#ifndef TBN_IO_CSV_SAMPLE_H
#define TBN_IO_CSV_SAMPLE_H

#include <tallybn/read.h>

#include "io/csv_source.h"

enum { TBN_SAMPLE_ROWS = 128 };

typedef struct tbn_sample_row {
    uint32_t first, width; /* in fields */
    uint32_t used;         /* the width without empty fields at the end */
    uint32_t start, end;   /* in the source's pending text */
    bool after_blank;
} tbn_sample_row;

/* Zeroed at first. Blank rows are left out. */
typedef struct tbn_sample {
    tbn_fields fields;
    tbn_sample_row rows[TBN_SAMPLE_ROWS];
    size_t row_count;
    uint32_t width; /* the commonest */
    size_t line;    /* the number of the first pending line */
} tbn_sample;

/* Passes over a byte order mark, a sep= line and the lines to skip, sets the source's separator,
 * and samples at least one row, which it leaves pending. The caller clears `fields`. */
TBN_MUST_CHECK tbn_status tbn_sample_take(tbn_context *context, tbn_source *source,
                                          const tbn_read_options *options, tbn_sample *sample);

bool tbn_is_named_dat(const char *name);

/* The name of a column that the caller expects the file to have, or NULL. */
static inline const char *tbn_name_asked_for(const tbn_read_options *options) {
    if (options->declaration_count) return options->declarations->name;
    return options->columns.count ? *options->columns.items : NULL;
}

/* Empty past the row's end. */
static inline tbn_span tbn_sample_cell(const tbn_sample *sample, size_t row, uint32_t column) {
    if (column >= sample->rows[row].used) return (tbn_span){"", 0};
    return tbn_field_view(&sample->fields, sample->rows[row].first + column);
}

static inline size_t tbn_sample_line(const tbn_sample *sample, size_t offset) {
    return sample->line + tbn_count_lines(sample->fields.text, offset);
}

#endif
