/* Dates and times of day as people write them. */
#ifndef TBN_TABLE_DATES_H
#define TBN_TABLE_DATES_H

#include <tallybn/read.h>

/* What a text says, before it is known which number is the day, the month and the year. */
typedef struct tbn_stamp {
    int count; /* of the numbers; with 0 it is a time of day alone */
    int numbers[3], digits[3];
    int month;   /* which of them was the name of a month, or -1 */
    char mark;   /* the first thing between them */
    char period; /* 'q' or 'w' if the number `part` is that of a quarter or a week; or 0 */
    int part;
    int64_t clock;  /* microseconds since midnight */
    int64_t offset; /* of that clock from universal time */
    bool zoned;
} tbn_stamp;

bool tbn_stamp_read(const char *text, tbn_stamp *stamp);

/* Whether the order of day, month and year can change what the stamp means. */
bool tbn_stamp_is_open(const tbn_stamp *stamp);

/* The instant on the stamp's own clock, or false if there is none in this order. Unless `sure`, an
 * order in which nobody writes that form gives none either. */
bool tbn_stamp_instant(const tbn_stamp *stamp, tbn_date_order order, bool sure, int64_t *instant);

#endif
