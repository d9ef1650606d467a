#include "table/calendar.h"

/* Years are counted from March, so that a leap day comes last, and from an origin that makes every
 * instant's year positive. */
enum { ORIGIN_YEARS = 400000, DAYS_IN_400_YEARS = 146097 };

static int64_t days_before_year(int64_t year) {
    return 365 * year + year / 4 - year / 100 + year / 400;
}

/* From March on, every five months have 153 days. */
static int64_t days_since_origin(int year, int month, int day) {
    return days_before_year(year + ORIGIN_YEARS - (month < 3)) +
           (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
}

int tbn_days_in_month(int year, int month) {
    if (month == 2) return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + (month + month / 8) % 2;
}

bool tbn_date_exists(tbn_date date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= tbn_days_in_month(date.year, date.month);
}

int64_t tbn_instant_of(tbn_date date) {
    const int64_t days =
        days_since_origin(date.year, date.month, date.day) - days_since_origin(1970, 1, 1);
    return days * TBN_DAY + date.clock;
}

tbn_date tbn_date_of(int64_t instant) {
    const int64_t rest = instant % TBN_DAY;
    const int64_t days = instant / TBN_DAY - (rest < 0) + days_since_origin(1970, 1, 1);
    int64_t year = days * 400 / DAYS_IN_400_YEARS + 1;
    while (days_before_year(year) > days) year--;
    const int day = (int)(days - days_before_year(year)), month = (5 * day + 2) / 153;
    return (tbn_date){.year = (int)year - ORIGIN_YEARS + (month >= 10),
                      .month = (month + 2) % 12 + 1,
                      .day = day - (153 * month + 2) / 5 + 1,
                      .clock = rest < 0 ? rest + TBN_DAY : rest};
}
