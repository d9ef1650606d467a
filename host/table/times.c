/* Columns of times. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "table/calendar.h"
#include "table/number.h"
#include "table/timeline.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200 }; /* of a date that is written as one integer */

/* Plain digits, which may be too many for a double, as nanoseconds are. */
static bool read_integer(const char *text, int64_t *value) {
    const bool negative = *text == '-';
    const char *start = text += negative;
    uint64_t sum = 0;
    for (; *text >= '0' && *text <= '9'; text++) sum = 10 * sum + (uint64_t)(*text - '0');
    if (*text || text == start || text - start > 19 || sum > INT64_MAX) return false;
    *value = negative ? -(int64_t)sum : (int64_t)sum;
    return true;
}

static tbn_status read_reals(tbn_encoder *encoder, int64_t *keys) {
    TBN_TRY(TBN_ALLOCATE(encoder->context, encoder->values, encoder->texts.count));
    tbn_status status = tbn_require_numbers(encoder, "but every row needs a time");
    for (size_t text = 0; status == TBN_OK && text < encoder->texts.count; text++) {
        keys[text] = tbn_key_of_real(encoder->values[text]);
        if (isnan(encoder->values[text]))
            status = TBN_FAIL_AT(encoder, text, "the time in column \"%s\" is missing",
                                 encoder->column.name);
    }
    free(encoder->values);
    encoder->values = NULL;
    return status;
}

/* Gives each text its key. */
static tbn_status read_texts(tbn_encoder *encoder, tbn_time_kind *kind, int64_t *keys) {
    const tbn_texts *texts = &encoder->texts;
    for (size_t text = 0; text < texts->count; text++)
        if (tbn_is_missing(encoder->options, texts->items[text]))
            return TBN_FAIL_AT(encoder, text, "the time in column \"%s\" is missing",
                               encoder->column.name);
    size_t text = 0;
    while (text < texts->count && read_integer(texts->items[text], &keys[text])) text++;
    *kind = text == texts->count ? TBN_TIME_INTEGER : TBN_TIME_REAL;
    return text == texts->count ? TBN_OK : read_reals(encoder, keys);
}

tbn_status tbn_encode_times(tbn_encoder *encoder, tbn_times *times) {
    const tbn_texts texts = encoder->texts;
    tbn_status status;
    int64_t *keys = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(encoder->context, keys, texts.count));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(encoder->context, times->keys, texts.row_count));
    TBN_TRY_GOTO(read_texts(encoder, &times->kind, keys));
    for (size_t row = 0; row < texts.row_count; row++)
        times->keys[row] = keys[tbn_texts_at(&texts, row)];
done:
    free(keys);
    return status;
}

/* Reads the digits of a year and then `pairs` of the month, day, hour, minute and second. */
static bool unpack_date(int64_t digits, int pairs, int64_t *instant) {
    int parts[] = {1, 1, 0, 0, 0};
    for (; pairs-- > 0; digits /= 100) parts[pairs] = (int)(digits % 100);
    if (digits < FIRST_YEAR || digits > LAST_YEAR) return false;
    const tbn_date date = {(int)digits, parts[0], parts[1],
                           parts[2] * TBN_HOUR + parts[3] * TBN_MINUTE + parts[4] * TBN_SECOND};
    *instant = tbn_instant_of(date);
    return tbn_date_exists(date) && parts[2] < 24 && parts[3] < 60 && parts[4] < 60;
}

void tbn_times_settle(tbn_times *times, size_t count, bool dates) {
    int64_t *keys = times->keys, instant;
    if (times->kind == TBN_TIME_INSTANT || count == 0) return;
    for (size_t row = 0; times->kind == TBN_TIME_REAL && row < count; row++) {
        const double value = tbn_real_of_key(keys[row]);
        if (value != floor(value) || fabs(value) > 0x1p53) return;
    }
    for (size_t row = 0; times->kind == TBN_TIME_REAL && row < count; row++)
        keys[row] = (int64_t)tbn_real_of_key(keys[row]);
    times->kind = TBN_TIME_INTEGER;
    int pairs = 0;
    for (int64_t rest = keys[0]; rest > LAST_YEAR; rest /= 100) pairs++;
    if (!dates || pairs < 1 || pairs > 5) return;
    for (size_t row = 0; row < count; row++)
        if (!unpack_date(keys[row], pairs, &instant)) return;
    for (size_t row = 0; row < count; row++) unpack_date(keys[row], pairs, &keys[row]);
    times->kind = TBN_TIME_INSTANT;
}

char *tbn_time_write(const tbn_times *times, size_t row, char text[TBN_TIME_SIZE]) {
    const int64_t key = times->keys[row];
    if (times->kind == TBN_TIME_REAL) return tbn_number_write(tbn_real_of_key(key), text);
    if (times->kind == TBN_TIME_INTEGER) {
        snprintf(text, TBN_TIME_SIZE, "%" PRId64, key);
        return text;
    }
    const tbn_date date = tbn_date_of(key);
    const int64_t clock = date.clock;
    snprintf(text, TBN_TIME_SIZE, "%04d-%02d-%02d %02d:%02d:%02d.%06d", date.year, date.month,
             date.day, (int)(clock / TBN_HOUR), (int)(clock / TBN_MINUTE % 60),
             (int)(clock / TBN_SECOND % 60), (int)(clock % TBN_SECOND));
    if (clock % TBN_SECOND == 0) *strrchr(text, clock ? '.' : ' ') = '\0';
    return text;
}
