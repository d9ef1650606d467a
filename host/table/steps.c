/* The step of a table in time: the commonest distance between a subject's rows. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "table/bins.h"
#include "table/calendar.h"
#include "table/number.h"

/* Fractions were rounded when they were written, as 2000.083 and 2000.167 are for months. So they
 * may miss their step by this share of it. */
static const double SLACK = 0.02;

static const struct {
    const char *name;
    double length;
    bool months;
} units[] = {
    {"year", 12, true},           {"month", 1, true},        {"week", 7.0 * TBN_DAY, false},
    {"day", TBN_DAY, false},      {"hour", TBN_HOUR, false}, {"minute", TBN_MINUTE, false},
    {"second", TBN_SECOND, false}};

static bool ends_month(tbn_date date) {
    return date.day == tbn_days_in_month(date.year, date.month);
}

/* Whole months, or 0. A short month's last day stands in for the days that it lacks. */
static int months_between(int64_t earlier, int64_t later) {
    const tbn_date from = tbn_date_of(earlier), to = tbn_date_of(later);
    const bool same_day = from.day == to.day || ends_month(from.day < to.day ? from : to);
    if (!same_day || from.clock != to.clock) return 0;
    return 12 * (to.year - from.year) + to.month - from.month;
}

static double distance_to(const tbn_times *times, bool months, size_t row) {
    const int64_t from = times->keys[row - 1], to = times->keys[row];
    if (months) return months_between(from, to);
    if (times->kind == TBN_TIME_REAL) return tbn_real_of_key(to) - tbn_real_of_key(from);
    return (double)((uint64_t)to - (uint64_t)from);
}

/* Whether most neighbours are whole months apart. */
static bool counts_months(const tbn_times *times, const uint32_t *subjects, size_t count) {
    size_t pairs = 0, monthly = 0;
    if (times->kind != TBN_TIME_INSTANT) return false;
    for (size_t row = 1; row < count; row++) {
        if (subjects[row] != subjects[row - 1]) continue;
        pairs++;
        monthly +=
            distance_to(times, false, row) >= 28.0 * TBN_DAY && distance_to(times, true, row) != 0;
    }
    return 2 * monthly > pairs;
}

/* The mean of the heaviest run of distances that lie within `slack` of each other. Of two such
 * runs, the shorter distance wins. */
static double commonest(const tbn_tally *tallies, size_t count, double slack) {
    size_t best_first = 0, best_end = 0;
    tbn_weight best = 0, weight = 0;
    for (size_t first = 0, end = 0; first < count; weight -= tallies[first++].weight) {
        while (end < count && tallies[end].value <= tallies[first].value * (1 + slack))
            weight += tallies[end++].weight;
        if (weight <= best) continue;
        best = weight;
        best_first = first;
        best_end = end;
    }
    double excess = 0;
    for (size_t at = best_first; at < best_end; at++)
        excess += (tallies[at].value - tallies[best_first].value) * (double)tallies[at].weight;
    return tallies[best_first].value + excess / (double)best;
}

static void describe(tbn_time_kind kind, tbn_spacing *step) {
    if (kind != TBN_TIME_INSTANT) {
        snprintf(step->text, sizeof step->text, "%s",
                 tbn_decimal_rounded(step->length, kind == TBN_TIME_REAL ? 6 : 20).text);
        return;
    }
    size_t unit = 0;
    while (unit + 1 < TBN_COUNT_OF(units) &&
           (units[unit].months != step->months || fmod(step->length, units[unit].length) != 0))
        unit++;
    const double count = step->length / units[unit].length;
    snprintf(step->text, sizeof step->text, "%s %s%s", tbn_decimal_rounded(count, 15).text,
             units[unit].name, count == 1 ? "" : "s");
}

tbn_status tbn_spacing_find(tbn_context *context, const tbn_times *times, const uint32_t *subjects,
                            size_t count, tbn_spacing *step) {
    tbn_status status = TBN_OK;
    tbn_tally *tallies = NULL;
    size_t size = 0, capacity = 0;
    *step = (tbn_spacing){.months = counts_months(times, subjects, count)};
    for (size_t row = 1; row < count; row++) {
        if (subjects[row] != subjects[row - 1]) continue;
        const double distance = distance_to(times, step->months, row);
        if (distance == 0) continue;
        if (size == 0 || tallies[size - 1].value != distance) {
            TBN_TRY_GOTO(TBN_RESERVE(context, tallies, capacity, size + 1));
            tallies[size++] = (tbn_tally){distance, 0};
        }
        tallies[size - 1].weight++;
    }
    if (size == 0) goto done;
    TBN_TRY_GOTO(tbn_tallies_sort(context, tallies, &size));
    step->length = commonest(tallies, size, times->kind == TBN_TIME_REAL ? SLACK : 0);
    describe(times->kind, step);
done:
    free(tallies);
    return status;
}

double tbn_steps_to(const tbn_times *times, const tbn_spacing *step, size_t row) {
    const double distance = distance_to(times, step->months, row);
    if (distance == step->length) return 1;
    const double steps = round(distance / step->length);
    const bool exact = times->kind != TBN_TIME_REAL && step->length == floor(step->length);
    const double slack = exact ? 0 : SLACK * step->length;
    return fabs(distance - steps * step->length) <= slack ? steps : 0;
}

tbn_status tbn_spacing_read(tbn_context *context, const char *text, tbn_time_kind kind,
                            tbn_spacing *step) {
    tbn_number number = {.value = 1, .unit = text, .unit_length = strlen(text)};
    const bool valid = !strpbrk(text, "0123456789") || tbn_number_read(text, '.', &number);
    const size_t length = number.unit_length;
    const size_t letters = length - (length > 1 && number.unit[length - 1] == 's');
    size_t matches = 0;
    *step = (tbn_spacing){.length = number.value};
    for (size_t unit = 0; valid && length > 0 && unit < TBN_COUNT_OF(units); unit++) {
        if (strncasecmp(units[unit].name, number.unit, letters) != 0) continue;
        *step = (tbn_spacing){round(number.value * units[unit].length), units[unit].months, ""};
        matches += number.unit[letters] && letters == 1 ? 2 : 1; /* ms and ds are no plurals */
    }
    if (!valid || !(step->length > 0) || matches != (length > 0))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the step is \"%s\", not a number above 0 or one of years, months, weeks, "
                        "days, hours, minutes or seconds",
                        text);
    if ((length > 0) != (kind == TBN_TIME_INSTANT))
        return TBN_FAIL(context, TBN_ERROR_INPUT, "the step is %s, but the times are %s", text,
                        length > 0 ? "numbers; give a --step such as 1"
                                   : "dates; give a --step such as \"1 day\"");
    describe(step->length == floor(step->length) ? kind : TBN_TIME_REAL, step);
    return TBN_OK;
}

char *tbn_time_write(const tbn_times *times, size_t row, char text[TBN_TIME_SIZE]) {
    const int64_t key = times->keys[row];
    if (times->kind == TBN_TIME_REAL) return tbn_number_write(tbn_real_of_key(key), text);
    if (times->kind == TBN_TIME_INTEGER) {
        snprintf(text, TBN_TIME_SIZE, "%" PRId64, key);
        return text;
    }
    const tbn_date date = tbn_date_of(key);
    const int64_t clock = times->dateless && key >= 0 ? key : date.clock;
    const int start = times->dateless ? 0
                                      : snprintf(text, TBN_TIME_SIZE, "%04d-%02d-%02d ", date.year,
                                                 date.month, date.day);
    snprintf(text + start, TBN_TIME_SIZE - (size_t)start, "%02d:%02d:%02d.%06d",
             (int)(clock / TBN_HOUR), (int)(clock / TBN_MINUTE % 60),
             (int)(clock / TBN_SECOND % 60), (int)(clock % TBN_SECOND));
    if (clock % TBN_SECOND == 0) *strrchr(text, clock || times->dateless ? '.' : ' ') = '\0';
    return text;
}

double tbn_steps_between(tbn_time_kind kind, const tbn_spacing *step, int64_t from, int64_t to) {
    static const double MEAN_MONTH = 365.2425 / 12 * TBN_DAY;
    const double distance = distance_to(&(tbn_times){kind, (int64_t[]){from, to}, false}, false, 1);
    return round(distance / (step->months ? step->length * MEAN_MONTH : step->length));
}

/* Keeps the day of the month. A month's last day may stand for a later one, which the subject's
 * earlier rows show; if a year of them are all last days, it stays the last. */
static int64_t add_months(const tbn_table *table, size_t row, int months) {
    const size_t first = table->sequences->subject_starts[table->sequences->subjects[row]];
    tbn_date date = tbn_date_of(table->times.keys[row]), shown = date;
    for (size_t at = row; ends_month(shown) && at > first && row - at < 12;)
        shown = tbn_date_of(table->times.keys[--at]);
    months += date.month - 1;
    date.year += months / 12;
    date.month = months % 12 + 1;
    const int days = tbn_days_in_month(date.year, date.month);
    date.day = ends_month(shown) ? days : TBN_MIN(TBN_MAX(date.day, shown.day), days);
    return tbn_instant_of(date);
}

char *tbn_table_time(const tbn_table *table, size_t row, uint32_t steps, char text[TBN_TIME_SIZE]) {
    const tbn_spacing *step = &table->step;
    const tbn_time_kind kind = table->times.kind;
    const double distance = steps * step->length;
    *text = '\0';
    if (!table->times.keys || (steps > 0 && step->length == 0)) return text;
    int64_t key = table->times.keys[row];
    if (kind == TBN_TIME_REAL || distance != floor(distance)) {
        const double value =
            (kind == TBN_TIME_REAL ? tbn_real_of_key(key) : (double)key) + distance;
        /* Twelve digits hide the errors of binary fractions. */
        char rounded[TBN_NUMBER_SIZE];
        snprintf(rounded, sizeof rounded, "%.12g", value);
        return tbn_number_write(steps ? strtod(rounded, NULL) : value, text);
    }
    const double span = step->months ? distance * 31 * TBN_DAY : distance;
    if (steps > 0 && fabs((double)key) + span > 9e18) return text;
    key =
        step->months && steps > 0 ? add_months(table, row, (int)distance) : key + (int64_t)distance;
    return tbn_time_write(&(tbn_times){kind, &key, table->times.dateless}, 0, text);
}
