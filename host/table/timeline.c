#include "table/timeline.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "table/calendar.h"

enum { WHOSE_SIZE = 96 };

void tbn_timeline_clear(tbn_timeline *timeline) {
    free(timeline->times.keys);
    free(timeline->subjects);
    tbn_dictionary_clear(&timeline->labels);
}

/* The words for a step from one row to the next. */
typedef struct move {
    char from[TBN_TIME_SIZE], to[TBN_TIME_SIZE];
    char whose[WHOSE_SIZE]; /* with a space before it, or empty */
} move;

static move describe_move(const tbn_timeline *timeline, size_t row) {
    move words = {.whose = ""};
    tbn_time_write(&timeline->times, row - 1, words.from);
    tbn_time_write(&timeline->times, row, words.to);
    if (timeline->id)
        snprintf(words.whose, sizeof words.whose, " for subject \"%.64s\"",
                 tbn_dictionary_text(&timeline->labels, timeline->subjects[row]));
    return words;
}

static move blame(tbn_timeline *timeline, const tbn_sequences *made, size_t row) {
    timeline->faulted = true;
    timeline->faults[0] = made->file_rows[row - 1];
    timeline->faults[1] = made->file_rows[row];
    return describe_move(timeline, row);
}

static tbn_status check_repeats(tbn_context *context, tbn_timeline *timeline,
                                const tbn_sequences *made, size_t count) {
    const int64_t *keys = timeline->times.keys;
    for (size_t row = 1; row < count; row++) {
        if (keys[row] != keys[row - 1] || timeline->subjects[row] != timeline->subjects[row - 1])
            continue;
        const move words = blame(timeline, made, row);
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "the time %s is repeated%s; %s, or give --events to use time only for "
                        "ordering the rows",
                        words.to, words.whose,
                        timeline->id ? "remove one row" : "name a column of subjects with --id");
    }
    return TBN_OK;
}

static void notice_gaps(tbn_context *context, const tbn_timeline *timeline,
                        const tbn_sequences *made, size_t first) {
    const move words = describe_move(timeline, first);
    tbn_notice(context,
               "%zu gap%s in time, which no transition crosses: the step is %s, but %s is followed "
               "by %s%s",
               made->gap_count, made->gap_count == 1 ? "" : "s", made->step, words.from, words.to,
               words.whose);
}

static tbn_status choose_step(tbn_context *context, tbn_timeline *timeline, tbn_table *table) {
    tbn_sequences *made = table->sequences;
    const tbn_times *times = &timeline->times;
    tbn_spacing *step = &table->step;
    TBN_TRY(check_repeats(context, timeline, made, table->row_count));
    TBN_TRY(timeline->step
                ? tbn_spacing_read(context, timeline->step, times->kind, step)
                : tbn_spacing_find(context, times, timeline->subjects, table->row_count, step));
    if (step->length == 0) return TBN_OK;
    made->step = step->text;
    const uint32_t *starts = made->subject_starts;
    int64_t earliest = INT64_MAX;
    for (uint32_t subject = 0; subject < made->subject_count; subject++)
        earliest = TBN_MIN(earliest, times->keys[starts[subject]]);
    for (uint32_t subject = 0; subject < made->subject_count; subject++) {
        const double steps =
            tbn_steps_between(times->kind, step, earliest, times->keys[starts[subject]]);
        ((uint32_t *)made->positions)[starts[subject]] = (uint32_t)TBN_MIN(steps, UINT32_MAX);
    }
    return TBN_OK;
}

/* Fills `history` and `positions` after each subject's first row. */
static tbn_status count_steps(tbn_context *context, tbn_timeline *timeline, tbn_table *table) {
    tbn_sequences *made = table->sequences;
    const size_t count = table->row_count;
    uint32_t *history = (uint32_t *)made->history, *positions = (uint32_t *)made->positions;
    const tbn_spacing step = table->step;
    size_t first_gap = 0;
    for (size_t row = 1; row < count; row++) {
        if (timeline->subjects[row] != timeline->subjects[row - 1]) continue;
        const double steps = timeline->events ? 1 : tbn_steps_to(&timeline->times, &step, row);
        if (steps == 0) {
            const move words = blame(timeline, made, row);
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "the times are unevenly spaced: the %sstep is %s, but %s is "
                            "followed by %s%s; give --events to use time only for ordering the "
                            "rows, or another --step",
                            timeline->step ? "" : "commonest ", step.text, words.from, words.to,
                            words.whose);
        }
        positions[row] = (uint32_t)TBN_MIN(positions[row - 1] + steps, UINT32_MAX);
        if (steps == 1)
            history[row] = history[row - 1] + 1;
        else if (made->gap_count++ == 0)
            first_gap = row;
    }
    if (made->gap_count > 0) notice_gaps(context, timeline, made, first_gap);
    return TBN_OK;
}

static bool never_changes(const tbn_table_column *column, const tbn_sequences *made) {
    for (uint32_t subject = 0; subject < made->subject_count; subject++) {
        size_t row = made->subject_starts[subject];
        const size_t end = made->subject_starts[subject + 1];
        while (row < end && tbn_column_has_gap(column, row)) row++;
        for (const size_t first = row; row < end; row++)
            if (tbn_column_code(column, row) != tbn_column_code(column, first) &&
                !tbn_column_has_gap(column, row))
                return false;
    }
    return true;
}

static void copy_cell(tbn_table_column *column, size_t from, size_t to) {
    const size_t size = tbn_code_size(column->state_count);
    memmove((char *)column->codes + to * size, (char *)column->codes + from * size, size);
    if (column->numbers && tbn_column_has_gap(column, to))
        column->numbers[to] = column->numbers[from];
    column->gaps[to / 64] &= ~((uint64_t)1 << to % 64);
}

void tbn_table_spread_static(tbn_table *table, uint32_t index) {
    const tbn_sequences *sequences = table->sequences;
    tbn_table_column *column = &table->columns[index];
    if (!column->gaps || !sequences->is_static[index]) return;
    bool whole = true;
    for (uint32_t subject = 0; subject < sequences->subject_count; subject++) {
        const size_t first = sequences->subject_starts[subject];
        const size_t end = sequences->subject_starts[subject + 1];
        const size_t known = tbn_static_row(table, column, subject);
        const bool found = !tbn_column_has_gap(column, known);
        whole &= found;
        for (size_t row = first; found && row < end; row++) copy_cell(column, known, row);
    }
    if (!whole) return;
    free(column->gaps);
    column->gaps = NULL;
}

/* The labels lie behind their pointers, in one block. */
static tbn_status list_subjects(tbn_context *context, const tbn_timeline *timeline, size_t count,
                                tbn_sequences *made) {
    const tbn_dictionary *known = &timeline->labels;
    const size_t pointers = known->count * sizeof(char *), bytes = known->starts[known->count];
    const char **labels = tbn_allocate(pointers + bytes, 1);
    uint32_t *starts = tbn_allocate(known->count + 1UL, sizeof *starts);
    made->subject_count = known->count;
    made->subject_labels = labels;
    made->subject_starts = starts;
    if (!labels || !starts) return TBN_NO_MEMORY(context);
    const char *texts = memcpy((char *)labels + pointers, known->bytes, bytes);
    for (size_t row = 0; row < count; row++) starts[timeline->subjects[row] + 1]++;
    for (uint32_t subject = 0; subject < known->count; subject++) {
        labels[subject] = texts + known->starts[subject];
        starts[subject + 1] += starts[subject];
    }
    return TBN_OK;
}

/* How a subject's times of day run through the file. */
typedef struct clock_run {
    int64_t first, last, fall;   /* `fall` is the way through midnight where they drop */
    size_t rows, falls, morning; /* that drop's row */
} clock_run;

/* A night's rows rise but for one drop, and end before they began. They pass midnight if that way
 * is shorter than the one from their end to their beginning. */
static tbn_status pass_midnight(tbn_context *context, tbn_timeline *timeline, size_t count) {
    int64_t *keys = timeline->times.keys;
    clock_run *runs = NULL;
    TBN_TRY(TBN_ALLOCATE(context, runs, timeline->labels.count));
    for (size_t row = 0; row < count; row++) {
        clock_run *run = &runs[timeline->subjects[row]];
        if (run->rows++ == 0) run->first = run->last = keys[row];
        if (keys[row] < run->last) {
            run->fall = keys[row] + TBN_DAY - run->last;
            run->morning = row;
            run->falls++;
        }
        run->last = keys[row];
    }
    for (size_t row = 0; row < count; row++) {
        const clock_run *run = &runs[timeline->subjects[row]];
        if (run->falls == 1 && run->fall > 0 && run->fall < run->first - run->last &&
            row >= run->morning)
            keys[row] += TBN_DAY;
    }
    free(runs);
    return TBN_OK;
}

tbn_status tbn_table_follow(tbn_context *context, tbn_table *table, tbn_timeline *timeline) {
    const size_t count = table->row_count;
    if (!timeline->subjects) {
        TBN_TRY(TBN_ALLOCATE(context, timeline->subjects, count));
        if (tbn_dictionary_add(&timeline->labels, "", 0) == TBN_NO_TEXT)
            return TBN_NO_MEMORY(context);
    }
    TBN_TRY(TBN_ALLOCATE(context, table->sequences, 1));
    tbn_sequences *made = table->sequences;
    made->events = timeline->events;
    if ((timeline->time && !(made->time = strdup(timeline->time))) ||
        (timeline->id && !(made->id = strdup(timeline->id))))
        return TBN_NO_MEMORY(context);
    TBN_TRY(TBN_ALLOCATE(context, made->history, count));
    TBN_TRY(TBN_ALLOCATE(context, made->positions, count));
    TBN_TRY(TBN_ALLOCATE_BULK(context, made->file_rows, count));
    TBN_TRY(TBN_ALLOCATE(context, made->is_static, table->column_count));
    TBN_TRY(list_subjects(context, timeline, count, made));
    if (timeline->times.keys && timeline->times.dateless)
        TBN_TRY(pass_midnight(context, timeline, count));
    else if (timeline->times.keys)
        tbn_times_settle(&timeline->times, count,
                         !timeline->step || strpbrk(timeline->step, "dhmswyDHMSWY"));
    TBN_TRY(tbn_timeline_sort(context, timeline, made->subject_starts, table,
                              (uint32_t *)made->file_rows));
    if (!timeline->events) TBN_TRY(choose_step(context, timeline, table));
    TBN_TRY(count_steps(context, timeline, table));
    table->times = timeline->times;
    timeline->times.keys = NULL;
    made->subjects = timeline->subjects;
    timeline->subjects = NULL;
    for (uint32_t column = 0; column < table->column_count; column++)
        ((bool *)made->is_static)[column] = never_changes(&table->columns[column], made);
    return TBN_OK;
}
