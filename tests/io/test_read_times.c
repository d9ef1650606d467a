/* Times and subjects: the order of the rows, their steps and their gaps. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/random.h"
#include "support/reading.h"
#include "table/calendar.h"

static const char *list(const uint32_t *values) {
    static char text[256];
    char *end = text;
    for (size_t row = 0; row < tbn_table_row_count(reading.table); row++)
        end += sprintf(end, row ? " %u" : "%u", values[row]);
    return text;
}

static const tbn_sequences *sequences(void) {
    return tbn_table_sequences(reading.table);
}

/* One series, of times that are separated by semicolons. */
static tbn_status read_times(const char *times) {
    char text[1024], *end = stpcpy(text, "t,x\n\"");
    for (; *times; times++) end = *times == ';' ? stpcpy(end, "\",a\n\"") : mempcpy(end, times, 1);
    stpcpy(end, "\",b\n");
    reading.options.time = "t";
    return read_text(text);
}

START_TEST(no_step_crosses_a_subject_or_a_gap) {
    reading.options.time = "t";
    reading.options.id = "s";
    reading.options.counts = "n";
    assert_reads(
        "s,t,x,g,n\ns1,4,c,u,1\ns2,2,,v,2\ns1,1,a,,3\ns3,7,a,u,4\ns2,1,b,v,5\ns1,2,b,u,6\n",
        "x{a|b|c} g{u|v}: a,?*3 b,u*6 c,u b,v*5 ?,v*2 a,u*4");
    ck_assert_str_eq(list(sequences()->history), "0 1 0 0 1 0");
    ck_assert_str_eq(list(sequences()->positions), "0 1 3 0 1 6");
    ck_assert_str_eq(list(sequences()->subjects), "0 0 0 1 1 2");
    ck_assert_str_eq(list(sequences()->file_rows), "2 5 0 4 1 3");
    ck_assert_str_eq(sequences()->subject_labels[2], "s3");
    ck_assert(!sequences()->is_static[0] && sequences()->is_static[1]);
    ck_assert_str_eq(reading.notice, "1 gap in time, which no transition crosses: the step is 1, "
                                     "but 2 is followed by 4 for subject \"s1\"");
}
END_TEST

START_TEST(repeats_and_uneven_steps_are_events) {
    const char *repeated = "s,t,x\n7,2,b\n8,2,a\n7.0,2,a\n7,1,c\n";
    reading.options.time = "t";
    reading.options.id = "s";
    assert_refused(repeated, "lines 2 and 4 (rows 1 and 3): the time 2 is repeated for subject");
    assert_refused("s,t,x\n7,0,a\n7,2,a\n7,4,b\n7,7,b\n", "4 is followed by 7");
    assert_refused("s,t,x\n7,0,a\n,2,a\n", "line 3 (row 2): the subject");
    assert_refused("s,t,x\n7,0,a\n7,NA,a\n", "line 3 (row 2): the time");
    reading.options.events = true;
    assert_reads(repeated, "x{a|b|c}: c b a a");
    ck_assert_str_eq(list(sequences()->history), "0 1 2 0");
    reading.options.time = NULL;
    assert_reads("s,x\n7,b\n8,a\n7,c\n", "x{a|b|c}: b c a");
}
END_TEST

START_TEST(each_subject_passes_midnight_by_its_own_rows) {
    reading.options.time = "t";
    reading.options.id = "s";
    reading.options.events = true;
    assert_reads("s,t,x\n7,23:00,a\n8,10:00,d\n7,0:10,b\n8,9:00,c\n", "x{a|b|c|d}: a b c d");
}
END_TEST

START_TEST(ids_that_are_alike_need_a_choice) {
    const char *text = "s,t,x\nZo\u00eb,1,a\nAl,1,a\nZoe\u0308,2,b\nAL,2,b\n";
    reading.options.time = "t";
    reading.options.id = "s";
    assert_refused(text, "line 5 (row 4): column \"s\" has \"AL\" beside \"Al\"");
    reading.options.spelling = TBN_SPELLING_KEEP;
    assert_ok(reading.context, read_text(text));
    ck_assert_str_eq(list(sequences()->subjects), "0 0 1 2");
    reading.options.spelling = TBN_SPELLING_FOLD;
    assert_ok(reading.context, read_text(text));
    ck_assert_str_eq(list(sequences()->subjects), "0 0 1 1");
    ck_assert_str_eq(sequences()->subject_labels[1], "Al");
}
END_TEST

START_TEST(a_given_step_says_what_the_parts_of_a_year_are) {
    static const char *const steps[][2] = {
        {"1 month", "0 1 12"}, {"3 months", "0 1 4"}, {NULL, "0 1 2"}, {"0.1", "0 1 10"}};
    for (size_t i = 0; i < TBN_COUNT_OF(steps); i++) {
        reading.options.step = steps[i][0];
        assert_ok(reading.context, read_times("2020.1;2020.2;2021.1"));
        ck_assert_str_eq(list(sequences()->positions), steps[i][1]);
    }
}
END_TEST

/* Each has four rows and a gap of one step before the last. `next` follows that. */
static const struct {
    const char *times, *step, *next;
} forms[] = {
    {"-50;0;50;150", "50", "200"},
    {"1.0;2.0;3.0;5.0", "1", "6"},
    {"0.1;0.2;0.3;0.5", "0.1", "0.6"},
    {"0,5;1;1,5;2,5", "0.5", "3"},
    {"2000.000;2000.083;2000.167;2000.333", "0.0835", "2000.4165"},
    {"1999;2000;2001;2003", "1", "2004"},
    {"201911;201912;202001;202003", "1 month", "2020-04-01"},
    {"20120228;20120229;20120301;20120303", "1 day", "2012-03-04"},
    {"1700000000000000001;1700000000000000002;1700000000000000003;1700000000000000005", "1",
     "1700000000000000006"},
    {"wave8;wave9;wave10;wave12", "1", "13"},
    {"2012-02-27;2012-02-28;2012-02-29;2012-03-02", "1 day", "2012-03-03"},
    {"1900/2/27;1900/2/28;1900/3/1;1900/3/3", "1 day", "1900-03-04"},
    {"12/30/99;12/31/99;1/1/00;1/3/00", "1 day", "2000-01-04"},
    {"30/01/2012;31/01/2012;01/02/2012;03/02/2012", "1 day", "2012-02-04"},
    {"01.01.12;01.02.12;01.03.12;01.05.12", "1 month", "2012-06-01"},
    {"31-Jan-13;28-Feb-13;31-Mar-13;31-May-13", "1 month", "2013-06-30"},
    {"Jan 30th, 2013;February 28, 2013;Sat, 30 Mar 2013;30MAY2013", "1 month", "2013-06-30"},
    {"2012-10-28;2012-11-28;2012-12-28;2013-02-28", "1 month", "2013-03-28"},
    {"2012-12-30;2013-01-30;2013-02-28;2013-04-30", "1 month", "2013-05-30"},
    {"2007-08;2008-09;2009-10;2011-12", "1", "2012"},
    {"1998/99;1999/00;2000/2001;2002/03", "1", "2003"},
    {"1969-11;12/1969;Jan 1970;1970M03", "1 month", "1970-04-01"},
    {"Nov-11;Dec-11;Jan-12;Mar-12", "1 month", "2012-04-01"},
    {"11.2011;12.2011;01.2012;03.2012", "1 month", "2012-04-01"},
    {"11.2011;12.2011;1.2012;3.2012", "1 month", "2012-04-01"},
    {"11,2019;12,2019;1,202;3,202", "1 month", "2020-04-01"},
    {"1.2;2.2;3.2;5.2", "1", "6.2"},
    {"2011.11;2011.12;2012.01;2012.03", "1 month", "2012-04-01"},
    {"2011.10;2011.11;2011.12;2012.2", "1 month", "2012-03-01"},
    {"2011.09;2011.1;2011.11;2012.01", "1 month", "2012-02-01"},
    {"2011.3;2011.4;2012.1;2012.3", "3 months", "2012-10-01"},
    {"2011,1;2011,2;2012,1;2013,1", "6 months", "2013-07-01"},
    {"2011.1;2011.2;2011.3;2011.5", "0.1", "2011.6"},
    {"2011 Nov;2011 Dec;2012 Jan;2012 Mar", "1 month", "2012-04-01"},
    {"2011Q3;2011-Q4;Q1 2012;2012 q3", "3 months", "2012-10-01"},
    {"2011-07-01;2012-07-01;2013-07-01;2015-07-01", "1 year", "2016-07-01"},
    {"2020-W52;2020-W53;2021-W01;2021-W03-1", "1 week", "2021-01-25"},
    {"2013-02-01;2013-03-01;2013-03-29;2013-05-24", "4 weeks", "2013-06-21"},
    {"1/31/2012 11:00 PM;2/1/2012 12:00 AM;2/1/2012 1 am;2/1/2012 3:00", "1 hour",
     "2012-02-01 04:00:00"},
    {"2021-10-31T01:00+02:00;2021-10-31T02:00+0200;2021-10-31 02:00:00 +01;20211031T030000Z",
     "1 hour", "2021-10-31 04:00:00"},
    {"2021-03-27 00:00+01:00;2021-03-28 00:00+01:00;2021-03-29 00:00+02:00;2021-03-31 00:00+02:00",
     "1 day", "2021-04-01"},
    {"23:59:59.5;23:59:59,750;24:00:00;24:00:00.500000000", "0.25 seconds", "24:00:00.750000"},
    {"9:00;9:30;10:00;11:00", "30 minutes", "11:30:00"},
    {"23:00;23:30;0:00;1:00", "30 minutes", "25:30:00"},
    {"11:00;12:00;14:00;10:00", "1 hour", "15:00:00"},
};

START_TEST(every_form_of_time_gives_the_same_steps) {
    char next[TBN_TIME_SIZE];
    assert_ok(reading.context, read_times(forms[_i].times));
    ck_assert_str_eq(sequences()->step, forms[_i].step);
    ck_assert_str_eq(list(sequences()->positions), "0 1 2 4");
    ck_assert_str_eq(tbn_table_time(reading.table, 3, 1, next), forms[_i].next);
    reading.options.step = forms[_i].step;
    assert_ok(reading.context, read_times(forms[_i].times));
    ck_assert_str_eq(list(sequences()->history), "0 1 2 0");
}
END_TEST

START_TEST(dates_in_doubt_are_named) {
    const char *either = "01/01/2012;01/02/2012;01/03/2012";
    tbn_context *context = reading.context;
    assert_fails(context, read_times(either), TBN_ERROR_INPUT,
                 "line 3 (row 2): \"01/02/2012\" in column \"t\" is ambiguous");
    assert_fails(context, read_times("13-01-02;14-01-02"), TBN_ERROR_INPUT, "--date-order ymd");
    assert_fails(context, read_times("13/01/2012;01/14/2012"), TBN_ERROR_INPUT, "\"01/14/2012\"");
    assert_fails(context, read_times("2013-02-28;2013-02-29"), TBN_ERROR_INPUT, "not a date like");
    assert_fails(context, read_times("Jan 29;Jan 30;Jan 31;Feb 01"), TBN_ERROR_INPUT, "a day or");
    assert_fails(context, read_times("2019.9;2019.1;2019.11"), TBN_ERROR_INPUT, "or October");
    assert_fails(context, read_times("30-Jan;31-Jan"), TBN_ERROR_INPUT, "a whole date");
    assert_fails(context, read_times("2013-02-28 10:00Z;2013-02-28 11:00"), TBN_ERROR_INPUT,
                 "zone");
    assert_fails(context, read_times("2013-01-01;2013-02-01;2013-03-01;2013-03-15"),
                 TBN_ERROR_INPUT, "step is 1 month, but 2013-03-01 is followed by 2013-03-15");
    reading.options.date_order = TBN_DATE_ORDER_DMY;
    assert_ok(context, read_times(either));
    ck_assert_str_eq(sequences()->step, "1 month");
    reading.options.date_order = TBN_DATE_ORDER_MDY;
    assert_ok(context, read_times(either));
    ck_assert_str_eq(sequences()->step, "1 day");
}
END_TEST

START_TEST(the_calendar_is_that_of_the_c_library) {
    for (int64_t day = -200000; day < 200000; day += 13) {
        struct tm expected;
        gmtime_r(&(time_t){day * 86400 + 1}, &expected);
        const tbn_date date = tbn_date_of(day * TBN_DAY + TBN_SECOND);
        if (date.year != expected.tm_year + 1900 || date.month != expected.tm_mon + 1 ||
            date.day != expected.tm_mday || !tbn_date_exists(date) ||
            tbn_instant_of(date) != day * TBN_DAY + TBN_SECOND)
            ck_abort_msg("day %d is wrong", (int)day);
    }
}
END_TEST

START_TEST(a_step_can_be_given) {
    reading.options.step = "1";
    assert_ok(reading.context, read_times("1;3;5;6"));
    ck_assert_str_eq(list(sequences()->history), "0 0 0 1");
    reading.options.step = "week";
    assert_fails(reading.context, read_times("1;2"), TBN_ERROR_INPUT, "the times are numbers");
    reading.options.step = "5m";
    assert_fails(reading.context, read_times("1;2"), TBN_ERROR_ARGUMENT, "months, weeks");
}
END_TEST

START_TEST(binned_numbers_follow_their_rows) {
    double numbers[3];
    reading.options.time = "t";
    reading.options.bin = STRINGS("x");
    reading.options.keep_numbers = true;
    assert_ok(reading.context, read_text("t,x,y,z\n3,1.5,7,a\n1,,8,a\n2,9.25,7,b\n"));
    assert_ok(reading.context, tbn_table_numbers(reading.context, reading.table, 0, numbers));
    ck_assert(isnan(numbers[0]) && numbers[1] == 9.25 && numbers[2] == 1.5);
    assert_ok(reading.context, tbn_table_numbers(reading.context, reading.table, 1, numbers));
    ck_assert(numbers[0] == 8 && numbers[1] == 7);
    assert_fails(reading.context, tbn_table_numbers(reading.context, reading.table, 2, numbers),
                 TBN_ERROR_INPUT, "not a number");
}
END_TEST

/* Each row's code is its row, and times have many ties. */
START_TEST(shuffled_events_are_sorted_stably) {
    enum { ROWS = 5000 };
    static int32_t codes[ROWS], subjects[ROWS];
    static int64_t times[ROWS];
    tbn_random random = tbn_random_start(1, (uint64_t)_i);
    for (int32_t row = 0; row < ROWS; row++) {
        codes[row] = row;
        subjects[row] = (int32_t)tbn_random_below(&random, 1U << 3 * _i);
        times[row] = ((int64_t)tbn_random_below(&random, 900) - 450) * (row % 3 ? 1 : 1L << 50);
    }
    const tbn_frame_column columns[] = {
        {.name = "x", .type = TBN_CELL_INT32, .cells = codes, .stride = sizeof *codes},
        {.name = "id", .type = TBN_CELL_INT32, .cells = subjects, .stride = sizeof *subjects},
        {.name = "t", .type = TBN_CELL_INT64, .cells = times, .stride = sizeof *times}};
    reading.options.frame = &(tbn_frame){columns, 3, ROWS};
    reading.options.time = "t";
    reading.options.id = "id";
    reading.options.events = true;
    assert_ok(reading.context, read_path("frame"));
    ck_assert_uint_eq(sequences()->subject_count, 1U << 3 * _i);
    for (size_t row = 1; row < ROWS; row++) {
        const int32_t at = tbn_table_cell(reading.table, row, 0);
        const int32_t before = tbn_table_cell(reading.table, row - 1, 0);
        const bool follows = sequences()->history[row] > 0;
        if (at != (int32_t)sequences()->file_rows[row] ||
            follows != (subjects[at] == subjects[before]) ||
            (follows && (times[at] == times[before] ? at <= before : times[at] < times[before])))
            ck_abort_msg("row %zu is out of place", row);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("times");
    TCase *cases = tcase_create("times");
    tcase_add_checked_fixture(cases, reading_start, reading_end);
    tcase_add_test(cases, no_step_crosses_a_subject_or_a_gap);
    tcase_add_test(cases, repeats_and_uneven_steps_are_events);
    tcase_add_loop_test(cases, every_form_of_time_gives_the_same_steps, 0, TBN_COUNT_OF(forms));
    tcase_add_test(cases, each_subject_passes_midnight_by_its_own_rows);
    tcase_add_test(cases, ids_that_are_alike_need_a_choice);
    tcase_add_test(cases, a_given_step_says_what_the_parts_of_a_year_are);
    tcase_add_test(cases, dates_in_doubt_are_named);
    tcase_add_test(cases, the_calendar_is_that_of_the_c_library);
    tcase_add_test(cases, a_step_can_be_given);
    tcase_add_test(cases, binned_numbers_follow_their_rows);
    tcase_add_loop_test(cases, shuffled_events_are_sorted_stably, 0, 3);
    suite_add_tcase(suite, cases);
    return suite;
}
