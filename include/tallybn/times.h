/* Tables whose rows are steps in time, of one series or of many subjects. Such a table is read from
 * a file or a frame with `time` or `events` in its options. It has no column of times or ids, and
 * its rows are sorted by subject and then by time. docs/dynamic.md has the rules. */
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

#ifdef __cplusplus
}
#endif
#endif
