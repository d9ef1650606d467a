/* The Gregorian calendar. An instant is a number of microseconds since 1970 began. */
#ifndef TBN_TABLE_CALENDAR_H
#define TBN_TABLE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

#define TBN_SECOND INT64_C(1000000)
#define TBN_MINUTE (60 * TBN_SECOND)
#define TBN_HOUR (60 * TBN_MINUTE)
#define TBN_DAY (24 * TBN_HOUR)

typedef struct tbn_date {
    int year, month, day; /* the last two from 1 */
    int64_t clock;        /* microseconds since midnight */
} tbn_date;

int tbn_days_in_month(int year, int month);

/* Whether there is such a day. */
bool tbn_date_exists(tbn_date date);

int64_t tbn_instant_of(tbn_date date);
tbn_date tbn_date_of(int64_t instant);

#endif
