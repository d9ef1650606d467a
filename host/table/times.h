/* Each row's time, and the steps between the times of a subject. */
#ifndef TBN_TABLE_TIMES_H
#define TBN_TABLE_TIMES_H

#include <string.h>

#include <tallybn/times.h>

#include "base/context.h"

typedef enum tbn_time_kind {
    TBN_TIME_INTEGER,
    TBN_TIME_REAL,   /* see tbn_key_of_real */
    TBN_TIME_INSTANT /* see table/calendar.h */
} tbn_time_kind;

typedef struct tbn_times {
    tbn_time_kind kind;
    int64_t *keys; /* for each row, ordered as the times are; from malloc */
    bool dateless; /* the instants are times of day, or durations */
} tbn_times;

/* Turns the bits of a double into an integer that is ordered as it is, and back. */
static inline int64_t tbn_flip_key(int64_t bits) {
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline int64_t tbn_key_of_real(double value) {
    int64_t bits;
    value += 0; /* never -0 */
    memcpy(&bits, &value, sizeof bits);
    return tbn_flip_key(bits);
}

static inline double tbn_real_of_key(int64_t key) {
    const int64_t bits = tbn_flip_key(key);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Makes integers of reals that are all whole, and with `dates`, instants of integers that all spell
 * a month, a day or an hour, as 20120131 does. */
void tbn_times_settle(tbn_times *times, size_t count, bool dates);

/* Returns `text` (steps.c). */
char *tbn_time_write(const tbn_times *times, size_t row, char text[TBN_TIME_SIZE]);

/* The distance from one step to the next. */
typedef struct tbn_spacing {
    double length; /* in the unit of the times, or in months; 0 if no subject has two times */
    bool months;
    char text[TBN_TIME_SIZE];
} tbn_spacing;

/* Finds the commonest distance between neighbouring rows of a subject (steps.c). The rows are
 * sorted, and no subject repeats a time. */
TBN_MUST_CHECK tbn_status tbn_spacing_find(tbn_context *context, const tbn_times *times,
                                           const uint32_t *subjects, size_t count,
                                           tbn_spacing *step);

/* Reads a step as its `text` has it, and refuses one that does not suit the times. */
TBN_MUST_CHECK tbn_status tbn_spacing_read(tbn_context *context, const char *text,
                                           tbn_time_kind kind, tbn_spacing *step);

/* The nearest whole number of steps from one key to a later one. */
double tbn_steps_between(tbn_time_kind kind, const tbn_spacing *step, int64_t from, int64_t to);

/* The number of steps from the row before to this one, or 0 if that is no whole number. */
double tbn_steps_to(const tbn_times *times, const tbn_spacing *step, size_t row);

#endif
