/* Columns of times. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "table/calendar.h"
#include "table/dates.h"
#include "table/number.h"
#include "table/timeline.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2200 }; /* of a date that is written as one integer */

/* Plain digits, which may be too many for a double, as nanoseconds are. */
static bool read_integer(const char *text, int64_t *value) {
    const bool negative = *text == '-';
    const char *start = text += negative;
    uint64_t sum = 0;
    for (; tbn_is_digit(*text); text++) sum = 10 * sum + (uint64_t)(*text - '0');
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

/* What reading a column's dates in one order found. */
typedef struct attempt {
    size_t end;        /* the first text that is no date, or their number */
    size_t difference; /* the first whose key differs from the one it had, or their number */
    bool open;         /* the order mattered */
    bool zoned, naive; /* some time has a zone, and some has none */
    bool daily;        /* all have one time of day on their own clocks */
} attempt;

typedef enum use { KEEP_UNIVERSAL, KEEP_LOCAL, COMPARE } use;

static attempt try_order(const tbn_encoder *encoder, tbn_date_order order, use way, int64_t *keys) {
    const size_t count = encoder->texts.count;
    const bool sure = encoder->options->date_order != TBN_DATE_ORDER_DETECT;
    attempt found = {.difference = count, .daily = true};
    int64_t clock = 0, instant;
    for (tbn_stamp stamp; found.end < count; found.end++) {
        if (!tbn_stamp_read(encoder->texts.items[found.end], &stamp)) break;
        found.open |= tbn_stamp_is_open(&stamp);
        if (!tbn_stamp_instant(&stamp, order, sure, &instant)) break;
        found.zoned |= stamp.zoned;
        found.naive |= !stamp.zoned;
        if (found.zoned && found.naive) break;
        if (found.end == 0) clock = stamp.clock;
        found.daily &= stamp.clock == clock;
        if (way != KEEP_LOCAL) instant -= stamp.offset;
        if (way != COMPARE) keys[found.end] = instant;
        if (keys[found.end] != instant) found.difference = TBN_MIN(found.difference, found.end);
    }
    return found;
}

static tbn_status refuse_date(tbn_encoder *encoder, const attempt *furthest) {
    const char *text = encoder->texts.items[furthest->end], *name = encoder->column.name;
    if (furthest->zoned && furthest->naive)
        return TBN_FAIL_AT(encoder, furthest->end,
                           "only some times in column \"%s\" have a time zone, as \"%s\" shows",
                           name, text);
    return TBN_FAIL_AT(encoder, furthest->end, "\"%s\" in column \"%s\" is not %s", text, name,
                       furthest->end ? "a date like those above it; correct it"
                                     : "a number or a whole date, such as 2024-01-31 09:30; if the "
                                       "rows are in order, give --events in place of --time");
}

/* Whether Jan-12 may be a day with no year, since most neighbours differ in that number alone. */
static bool may_lack_years(const tbn_texts *texts) {
    tbn_stamp before = {0}, stamp;
    size_t alike = 0, unlike = 0;
    for (size_t text = 0; text < texts->count; text++, before = stamp) {
        if (!tbn_stamp_read(texts->items[text], &stamp) || stamp.count != 2 || stamp.month != 0 ||
            stamp.numbers[1] > 31)
            return false;
        unlike += text > 0 && stamp.numbers[0] != before.numbers[0];
        alike += stamp.numbers[0] == before.numbers[0] && stamp.numbers[1] != before.numbers[1];
    }
    return alike > unlike;
}

static tbn_status read_dates(tbn_encoder *encoder, int64_t *keys) {
    static const char *const names[] = {NULL, "dmy", "mdy", "ymd"};
    const size_t count = encoder->texts.count;
    const tbn_date_order given = encoder->options->date_order;
    if (!given && may_lack_years(&encoder->texts))
        return TBN_FAIL_AT(encoder, 0,
                           "\"%s\" in column \"%s\" may end in a day or a year; write the years "
                           "out, or give --date-order mdy if those are years",
                           encoder->texts.items[0], encoder->column.name);
    tbn_date_order order = given ? given : TBN_DATE_ORDER_DMY;
    attempt best = try_order(encoder, order, KEEP_UNIVERSAL, keys);
    for (tbn_date_order other = order + 1; !given && best.open && other <= TBN_DATE_ORDER_YMD;
         other++) {
        const attempt next =
            try_order(encoder, other, best.end == count ? COMPARE : KEEP_UNIVERSAL, keys);
        if (next.end == count && next.difference < count)
            return TBN_FAIL_AT(encoder, next.difference,
                               "\"%s\" in column \"%s\" is ambiguous: its day, month and year may "
                               "stand in either order; give --date-order %s or --date-order %s",
                               encoder->texts.items[next.difference], encoder->column.name,
                               names[order], names[other]);
        if (next.end <= best.end) continue;
        best = next;
        order = other;
    }
    if (best.end < count) return refuse_date(encoder, &best);
    /* Summer time must not make one day shorter than another. */
    if (best.zoned && best.daily) try_order(encoder, order, KEEP_LOCAL, keys);
    return TBN_OK;
}

/* Integers, which may all follow one word, as in wave1 and wave2. */
static bool read_integers(const tbn_texts *texts, int64_t *keys) {
    const char *first = texts->items[0];
    size_t length = strcspn(first, "-0123456789");
    if (length > 0 && first[length] == '-') length++;
    if (length > 0 && strchr(".,:", first[length - 1])) return false;
    for (size_t text = 0; text < texts->count; text++) {
        const char *item = texts->items[text];
        if ((length > 0 && (strncmp(item, first, length) != 0 || item[length] == '-')) ||
            !read_integer(item + length, &keys[text]))
            return false;
    }
    return true;
}

static bool is_month(int year, int month) {
    return year >= FIRST_YEAR && year <= LAST_YEAR && month >= 1 && month <= 12;
}

/* Whether every text is a month that could pass for a number: 2012 Jan, 2012.01 or 01.2012. */
static bool are_months(const tbn_texts *texts) {
    for (size_t text = 0; text < texts->count; text++) {
        tbn_stamp stamp;
        if (!tbn_stamp_read(texts->items[text], &stamp) || stamp.count != 2) return false;
        if (stamp.month >= 0) return true;
        const int at = stamp.digits[1] == 4;
        if (stamp.digits[!at] != 2 || !is_month(stamp.numbers[at], stamp.numbers[!at]))
            return false;
    }
    return true;
}

/* The two numbers of 2020.1 or 12,2020, each with its count of digits. */
static bool split_decimal(const tbn_texts *texts, size_t index, tbn_stamp *stamp) {
    char number[TBN_NUMBER_SIZE];
    const char *text =
        texts->numbers ? tbn_number_write(texts->numbers[index], number) : texts->items[index];
    for (int i = 0; i < 2; i++) {
        const size_t digits = strspn(text, "0123456789");
        const char next = text[digits];
        if (digits == 0 || digits > 4 || (i ? next : next != '.' && next != ',')) return false;
        stamp->digits[i] = (int)digits;
        stamp->numbers[i] = (int)strtol(text, NULL, 10);
        text += digits + 1;
    }
    return true;
}

/* Months before years, as in 9.2019, whose zeros a spreadsheet drops: 10.2020 becomes 10.202. */
static bool read_months_first(const tbn_texts *texts, int64_t *keys) {
    bool any_whole = false;
    for (size_t text = 0; text < texts->count; text++) {
        tbn_stamp stamp;
        if (!split_decimal(texts, text, &stamp)) return false;
        int year = stamp.numbers[1];
        for (int digits = stamp.digits[1]; digits < 4; digits++) year *= 10;
        if (!is_month(year, stamp.numbers[0])) return false;
        any_whole |= stamp.digits[1] == 4;
        keys[text] = tbn_instant_of((tbn_date){year, stamp.numbers[0], 1, 0});
    }
    return any_whole;
}

/* Parts of years that are typed as decimals and are none: the months 2020.9 and 2020.10, or over
 * several years the quarters to 2020.4 or the halves to 2020.2. Beside 2020.09, 2020.1 is October
 * as a spreadsheet leaves it. A step that is given, as by a model, says which they are. */
static tbn_status read_year_parts(tbn_encoder *encoder, double step, int64_t *keys, bool *found) {
    const tbn_texts *texts = &encoder->texts;
    tbn_stamp stamp;
    int last = 0, last_short = 0, first_year = 0;
    size_t first_part = SIZE_MAX;
    bool padded = false, several = false, any_tenth = false;
    for (size_t text = 0; text < texts->count; text++) {
        if (!split_decimal(texts, text, &stamp) || stamp.digits[1] > 2 ||
            !is_month(stamp.numbers[0], stamp.numbers[1]))
            return TBN_OK;
        if (text == 0) first_year = stamp.numbers[0];
        if (stamp.numbers[1] == 1) first_part = TBN_MIN(first_part, text);
        several |= stamp.numbers[0] != first_year;
        last = TBN_MAX(last, stamp.numbers[1]);
        if (stamp.digits[1] == 1) last_short = TBN_MAX(last_short, stamp.numbers[1]);
        padded |= stamp.digits[1] == 2 && stamp.numbers[1] < 10;
        any_tenth |= stamp.numbers[1] == 10;
    }
    if (padded && last_short > 1) return TBN_OK;
    if (last > 10 && last_short == 9 && !any_tenth && first_part != SIZE_MAX)
        return TBN_FAIL_AT(encoder, first_part,
                           "the time in column \"%s\" may be January or October, since .10 becomes "
                           ".1 in a number; write the months as 2020-01 and 2020-10",
                           encoder->column.name);
    int months = several && (last == 2 || last == 4) ? 12 / last : 0; /* in a part */
    if (step > 0) months = step * last <= 12 ? (int)step : 1;
    if (padded || last >= 10) months = 1;
    *found = months > 0;
    for (size_t text = 0; *found && text < texts->count; text++) {
        split_decimal(texts, text, &stamp);
        const int part = padded && stamp.digits[1] == 1 ? 10 : stamp.numbers[1];
        keys[text] = tbn_instant_of((tbn_date){stamp.numbers[0], 1 + (part - 1) * months, 1, 0});
    }
    return TBN_OK;
}

/* Dates that could pass for decimals. They are those if a step is given with no unit. */
static tbn_status read_dotted(tbn_encoder *encoder, int64_t *keys, bool *found) {
    const char *given = encoder->options->step;
    tbn_spacing step = {0};
    if (given && tbn_spacing_read(encoder->context, given, TBN_TIME_INSTANT, &step) != TBN_OK)
        return TBN_OK;
    *found = read_months_first(&encoder->texts, keys);
    return *found ? TBN_OK : read_year_parts(encoder, step.months ? step.length : 0, keys, found);
}

/* School or fiscal years, such as 2011-12 or 2011/2012, each of which stands for its first year.
 * Months never fit this throughout, unless there is just one. */
static bool read_year_spans(const tbn_texts *texts, int64_t *keys) {
    bool several = false;
    for (size_t text = 0; text < texts->count; text++) {
        char *end, *rest;
        const long year = strtol(texts->items[text], &rest, 10);
        if (year < FIRST_YEAR || year > LAST_YEAR || (*rest != '-' && *rest != '/')) return false;
        const long next = strtol(++rest, &end, 10);
        if (*end || next != (end - rest == 2 ? (year + 1) % 100 : year + 1)) return false;
        keys[text] = year;
        several |= year != keys[0] || next > 12;
    }
    return several;
}

/* Gives each text its key. The first says whether they are numbers or dates. */
static tbn_status read_texts(tbn_encoder *encoder, tbn_time_kind *kind, int64_t *keys) {
    const tbn_texts *texts = &encoder->texts;
    for (size_t text = 0; text < texts->count; text++)
        if (tbn_is_missing(encoder->options, texts->items[text]))
            return TBN_FAIL_AT(encoder, text, "the time in column \"%s\" is missing",
                               encoder->column.name);
    *kind = TBN_TIME_INSTANT;
    bool dotted = false;
    TBN_TRY(read_dotted(encoder, keys, &dotted));
    if (dotted) return TBN_OK;
    if (texts->numbers) {
        *kind = texts->instants ? TBN_TIME_INSTANT : TBN_TIME_REAL;
        for (size_t text = 0; text < texts->count; text++)
            keys[text] = texts->instants ? (int64_t)texts->numbers[text]
                                         : tbn_key_of_real(texts->numbers[text]);
        return TBN_OK;
    }
    const char *first = texts->items[0];
    tbn_number number;
    const bool months = are_months(texts);
    *kind = TBN_TIME_INTEGER;
    if (read_year_spans(texts, keys) || (!months && read_integers(texts, keys))) return TBN_OK;
    const bool numeric =
        !months && (read_integer(first, keys) || tbn_number_read(first, '.', &number) ||
                    tbn_number_read(first, ',', &number));
    *kind = numeric ? TBN_TIME_REAL : TBN_TIME_INSTANT;
    return numeric ? read_reals(encoder, keys) : read_dates(encoder, keys);
}

tbn_status tbn_encode_times(tbn_encoder *encoder, tbn_times *times) {
    const tbn_texts texts = encoder->texts;
    tbn_status status;
    int64_t *keys = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(encoder->context, keys, texts.count));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(encoder->context, times->keys, texts.row_count));
    TBN_TRY_GOTO(read_texts(encoder, &times->kind, keys));
    tbn_stamp stamp;
    times->dateless = !texts.numbers && tbn_stamp_read(texts.items[0], &stamp) && stamp.count == 0;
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
