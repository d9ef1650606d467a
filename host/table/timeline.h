/* Sorting a table's rows by subject and time, and the sequences that it then has. */
#ifndef TBN_TABLE_TIMELINE_H
#define TBN_TABLE_TIMELINE_H

#include "table/encode.h"

/* What says where each row belongs. Zeroed at first. */
typedef struct tbn_timeline {
    const char *time, *id, *step; /* as in the read options */
    bool events;
    tbn_times times;       /* no keys: the rows are in order */
    uint32_t *subjects;    /* for each row, numbered as they first appear; NULL for one series */
    tbn_dictionary labels; /* of the subjects */
    bool faulted;          /* the failure lies in these two rows */
    size_t faults[2];
} tbn_timeline;

/* Read the encoder's texts as times (times.c), and as the timeline's subjects (subjects.c). */
TBN_MUST_CHECK tbn_status tbn_encode_times(tbn_encoder *encoder, tbn_times *times);
TBN_MUST_CHECK tbn_status tbn_encode_subjects(tbn_encoder *encoder, tbn_timeline *timeline);

/* Sorts the table and gives it its sequences, which take what they need from the timeline. */
TBN_MUST_CHECK tbn_status tbn_table_follow(tbn_context *context, tbn_table *table,
                                           tbn_timeline *timeline);
void tbn_timeline_clear(tbn_timeline *timeline);

/* If a column is static, gives each subject's missing cells the state that its other rows have. */
void tbn_table_spread_static(tbn_table *table, uint32_t index);

/* Sorts the timeline's rows, and with them the table's (sorting.c). `starts` has the first row that
 * each subject will have, and `file_rows` receives where each row was. */
TBN_MUST_CHECK tbn_status tbn_timeline_sort(tbn_context *context, tbn_timeline *timeline,
                                            const uint32_t *starts, tbn_table *table,
                                            uint32_t *file_rows);

#endif
