/* Tables whose rows are steps in time, of one series or of many subjects. Such a table comes from
 * tbn_table_read with `time` in its options, or from tbn_table_order. It has no column of times or
 * ids, and its rows are sorted by subject and then by time. docs/dynamic.md has the rules. */
#ifndef TALLYBN_TIMES_H
#define TALLYBN_TIMES_H

#include <tallybn/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_sequences {
    const char *time, *id; /* the names of those columns, or NULL */
    bool events;           /* time only ordered the rows, so there are no gaps */
    const char *step;      /* such as "50", "1 hour" or "3 months"; NULL with `events` or no step */
    size_t gap_count;

    /* Subjects are numbered as they first appear. With no ids there is one, labelled "". */
    uint32_t subject_count;
    const char *const *subject_labels;
    const uint32_t *subject_starts; /* each one's first row, and then the number of rows */

    /* For each row. Rows i - history[i] to i are consecutive steps of one subject, so a view may
     * show lag L at row i if history[i] >= L. */
    const uint32_t *subjects;
    const uint32_t *history;
    const uint32_t *positions; /* steps since the table's earliest time; with `events`, history */
    const uint32_t *file_rows; /* where it was before the rows were sorted, from 0 */

    const bool *is_static; /* for each column: no subject has two different states in it */
} tbn_sequences;

/* NULL unless the table is ordered in time. It lives as long as the table. */
TBN_API const tbn_sequences *tbn_table_sequences(const tbn_table *table);

enum { TBN_TIME_SIZE = 48 };

/* Writes the time that lies `steps` after a row's, and returns `text`. It is empty if that is not
 * known, as when there is no step. */
TBN_API char *tbn_table_time(const tbn_table *table, size_t row, uint32_t steps,
                             char text[TBN_TIME_SIZE]);

typedef struct tbn_order_options {
    size_t size;      /* set by tbn_order_options_init */
    const char *time; /* NULL, or what to call the times in messages and models */

    /* Each row's time, in one of four forms. With `events` and none, the rows keep their order. */
    const int64_t *integers;
    const double *numbers;
    const int64_t *instants;  /* microseconds since 1970; INT64_MIN is a missing one */
    const char *const *texts; /* as in a file */

    const tbn_column *id; /* NULL for one series, or each row's subject */
    const char *step;     /* as in tbn_read_options */
    bool events;          /* times only order the rows, and equal ones keep their order */
} tbn_order_options;

TBN_API void tbn_order_options_init(tbn_order_options *options);

/* Sorts a table that nothing uses yet, and gives it its sequences. A missing time or subject is
 * TBN_ERROR_INPUT, and without `events` so are a repeated time and uneven spacing. A notice reports
 * gaps. After a failure the table can only be destroyed.
 * Cost: a few passes over the times if each subject's rows are together and in order. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_order(tbn_context *context, tbn_table *table,
                                                  const tbn_order_options *options);

#ifdef __cplusplus
}
#endif
#endif
