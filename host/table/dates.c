#include "table/dates.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "table/calendar.h"

enum { MAX_DIGITS = 9, PIVOT_YEAR = 69 /* as in POSIX, 69 is 1969 and 68 is 2068 */ };

static size_t word_length(const char *text) {
    size_t length = 0;
    while ((text[length] | 0x20) >= 'a' && (text[length] | 0x20) <= 'z') length++;
    return length;
}

/* Takes at most `most` digits, and returns how many. */
static int take_number(const char **text, int most, int *value) {
    const char *at = *text;
    int digits = 0, sum = 0;
    for (; digits < most && tbn_is_digit(*at); digits++) sum = 10 * sum + (*at++ - '0');
    *text = at;
    *value = sum;
    return digits;
}

/* Steps over `prefix`, in either case, if the text starts with it. */
static bool take(const char **text, const char *prefix) {
    const size_t length = strlen(prefix);
    if (!**text || strncasecmp(*text, prefix, length) != 0) return false;
    *text += length;
    return true;
}

static void take_spaces(const char **text) {
    while (take(text, " ") || take(text, "\u00a0") || take(text, "\u202f")) continue;
}

/* The number from 1 of the name that the word is or shortens, or 0. */
static int find_name(const char *word, size_t length, const char *const *names) {
    for (int at = 0; length >= 3 && names[at]; at++)
        if (strncasecmp(word, names[at], length) == 0) return at + 1;
    return 0;
}

/* Z, UTC, +01, +0100 or GMT+1:00, or nothing. */
static bool take_zone(const char **text, tbn_stamp *stamp) {
    take_spaces(text);
    stamp->zoned = take(text, "z") || take(text, "utc") || take(text, "gmt");
    const char sign = **text;
    if (sign != '+' && sign != '-') return true;
    int hours, minutes;
    ++*text;
    if (take_number(text, 2, &hours) == 0) return false;
    take(text, ":");
    const int digits = take_number(text, 2, &minutes);
    stamp->offset = (hours * TBN_HOUR + minutes * TBN_MINUTE) * (sign == '+' ? 1 : -1);
    stamp->zoned = true;
    return digits != 1 && hours < 24 && minutes < 60;
}

static bool take_half_day(const char **text, int *hours) {
    take_spaces(text);
    const bool morning = take(text, "am") || take(text, "a.m.");
    if (!morning && !take(text, "pm") && !take(text, "p.m.")) return true;
    const bool valid = *hours >= 1 && *hours <= 12;
    *hours = *hours % 12 + (morning ? 0 : 12);
    return valid;
}

/* With no date, the hours may pass 24, as those of a duration do. */
static bool take_clock(const char **text, tbn_stamp *stamp) {
    int hours, minutes = 0, seconds = 0, fraction = 0;
    if (take_number(text, stamp->count ? 2 : 6, &hours) == 0) return false;
    for (int *part = &minutes; part; part = part == &minutes ? &seconds : NULL) {
        if (**text != ':' && !tbn_is_digit(**text)) break;
        *text += **text == ':';
        if (take_number(text, 2, part) != 2) return false;
        if (part == &minutes || (**text != '.' && **text != ',')) continue;
        ++*text;
        for (int digits = take_number(text, 6, &fraction); digits < 6; digits++) fraction *= 10;
        while (tbn_is_digit(**text)) ++*text;
    }
    if (**text && !(take_half_day(text, &hours) && take_zone(text, stamp))) return false;
    stamp->clock = hours * TBN_HOUR + minutes * TBN_MINUTE + seconds * TBN_SECOND + fraction;
    return minutes < 60 && seconds < 60 && (stamp->count == 0 || stamp->clock <= TBN_DAY);
}

static bool add_number(tbn_stamp *stamp, int value, int digits) {
    if (stamp->count == 3) return false;
    stamp->numbers[stamp->count] = value;
    stamp->digits[stamp->count++] = digits;
    return true;
}

/* A month, a weekday, the ending of 1st, or the letter in 2012Q1, 2012M01 or 2012-W05. */
static bool take_word(const char **text, size_t length, tbn_stamp *stamp) {
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    const char *word = *text;
    const int month = find_name(word, length, months);
    if (length == 2)
        return stamp->count > 0 &&
               (take(text, "st") || take(text, "nd") || take(text, "rd") || take(text, "th"));
    *text += length;
    if (month) {
        const bool first = stamp->month < 0;
        stamp->month = stamp->count;
        return first && add_number(stamp, month, 2);
    }
    if (length > 1) return find_name(word, length, weekdays);
    const char letter = (char)(*word | 0x20);
    if (letter == 'm') return stamp->count == 1 && stamp->digits[0] == 4;
    stamp->period = letter;
    stamp->part = stamp->count;
    return letter == 'q' || letter == 'w';
}

bool tbn_stamp_read(const char *text, tbn_stamp *stamp) {
    *stamp = (tbn_stamp){.month = -1};
    while (*text) {
        const char *start = text;
        int value;
        const int digits = stamp->count < 3 ? take_number(&text, MAX_DIGITS, &value) : 0;
        if (digits > 0 ? *text == ':' : tbn_is_digit(*text))
            return take_clock(&start, stamp) && !*start;
        if (digits == 8 && stamp->count == 0) {
            *stamp = (tbn_stamp){
                3, {value / 10000, value / 100 % 100, value % 100}, {4, 2, 2}, .month = -1};
        } else if (digits > 0) {
            if (digits > 4 || !add_number(stamp, value, digits)) return false;
        } else if (*text == ' ' || (*text >= ',' && *text <= '/') ||
                   (stamp->count == 3 && (*text == 'T' || *text == ':'))) {
            if (!stamp->mark && stamp->count > 0) stamp->mark = *text;
            if (stamp->count == 3 && *text == '-' && text[-1] != ' ') return false;
            text++;
        } else if (word_length(text) > 0) {
            if (!take_word(&text, word_length(text), stamp)) return false;
        } else {
            take_spaces(&text);
            if (text == start) return false;
        }
    }
    return stamp->count > 1;
}

bool tbn_stamp_is_open(const tbn_stamp *stamp) {
    if (stamp->count == 0 || stamp->period || stamp->digits[0] == 4) return false;
    return stamp->digits[stamp->count - 1] != 4 || (stamp->count == 3 && stamp->month < 0);
}

static bool year_at(const tbn_stamp *stamp, int place, int *year) {
    *year = stamp->numbers[place];
    if (stamp->digits[place] == 2) *year += *year < PIVOT_YEAR ? 2000 : 1900;
    return place != stamp->month && stamp->digits[place] % 2 == 0;
}

/* A week starts on a Monday, and the first of a year is the one that has January 4. */
static bool start_period(const tbn_stamp *stamp, int64_t *instant) {
    tbn_date date = {.month = 1, .day = 1};
    if (stamp->part > 1 || stamp->count < 2 || !year_at(stamp, 1 - stamp->part, &date.year))
        return false;
    const int number = stamp->numbers[stamp->part], day = stamp->count == 3 ? stamp->numbers[2] : 1;
    if (stamp->period == 'q') {
        date.month = 3 * number - 2;
        *instant = tbn_instant_of(date);
        return stamp->count == 2 && number >= 1 && number <= 4;
    }
    const int64_t fourth = tbn_instant_of(date) / TBN_DAY + 3;
    const int64_t monday = fourth - ((fourth + 3) % 7 + 7) % 7; /* day 0 was a Thursday */
    *instant = (monday + 7 * (number - 1) + day - 1) * TBN_DAY;
    return number >= 1 && number <= 53 && day >= 1 && day <= 7;
}

/* Whether anyone writes a stamp of three numbers in this order. */
static bool is_usual(const tbn_stamp *stamp, tbn_date_order order) {
    const bool plain = stamp->month < 0;
    if (order == TBN_DATE_ORDER_YMD)
        return plain && stamp->mark != '.' && stamp->digits[1] == 2 && stamp->digits[2] == 2;
    return order == TBN_DATE_ORDER_DMY || !plain || stamp->mark != '.';
}

bool tbn_stamp_instant(const tbn_stamp *stamp, tbn_date_order order, bool sure, int64_t *instant) {
    /* Where the year, the month and the day stand. */
    static const int places[][3] = {[TBN_DATE_ORDER_DMY] = {2, 1, 0},
                                    [TBN_DATE_ORDER_MDY] = {2, 0, 1},
                                    [TBN_DATE_ORDER_YMD] = {0, 1, 2}};
    *instant = stamp->clock;
    if (stamp->count == 0) return true;
    if (stamp->period) return start_period(stamp, instant);
    if (stamp->digits[0] == 4)
        order = TBN_DATE_ORDER_YMD;
    else if (stamp->month == 0 || (stamp->count == 2 && stamp->digits[1] == 4))
        order = TBN_DATE_ORDER_MDY;
    else if (stamp->month == 1 && stamp->digits[2] == 4)
        order = TBN_DATE_ORDER_DMY;
    else if (!sure && (stamp->count < 3 || !is_usual(stamp, order)))
        return false;
    const int *at = places[order];
    tbn_date date = {.month = stamp->numbers[at[1]],
                     .day = stamp->count == 3 ? stamp->numbers[at[2]] : 1,
                     .clock = stamp->clock};
    if (stamp->count < (order == TBN_DATE_ORDER_DMY ? 3 : 2) ||
        (stamp->month >= 0 && stamp->month != at[1]) ||
        !year_at(stamp, TBN_MIN(at[0], stamp->count - 1), &date.year) || !tbn_date_exists(date))
        return false;
    *instant = tbn_instant_of(date);
    return true;
}
