/* Puts rows in the order of their subjects and times. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/tasks.h"
#include "table/timeline.h"

enum { FEW_ROWS = 48, DIGIT_BITS = 8, PARALLEL_CELLS = 1 << 18 };

/* Rows with their keys, side by side. */
typedef struct keyed {
    int64_t *keys;
    uint32_t *rows;
} keyed;

static bool in_order(const int64_t *keys, size_t count) {
    size_t at = 1;
    while (at < count && keys[at - 1] <= keys[at]) at++;
    return at >= count;
}

static void sort_few(keyed items, size_t count) {
    for (size_t next = 1; next < count; next++) {
        const int64_t key = items.keys[next];
        const uint32_t row = items.rows[next];
        size_t at = next;
        for (; at > 0 && items.keys[at - 1] > key; at--) {
            items.keys[at] = items.keys[at - 1];
            items.rows[at] = items.rows[at - 1];
        }
        items.keys[at] = key;
        items.rows[at] = row;
    }
}

/* A stable radix sort, from the highest bits in which the keys differ. */
static void sort_keys(keyed items, keyed spare, size_t count) {
    if (in_order(items.keys, count)) return;
    if (count <= FEW_ROWS) {
        sort_few(items, count);
        return;
    }
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t at = 0; at < count; at++) {
        low = TBN_MIN(low, items.keys[at]);
        high = TBN_MAX(high, items.keys[at]);
    }
    const uint64_t base = (uint64_t)low;
    const int shift = TBN_MAX(0, 64 - __builtin_clzll((uint64_t)high - base) - DIGIT_BITS);
    uint32_t ends[(1 << DIGIT_BITS) + 1] = {0};
    for (size_t at = 0; at < count; at++) ends[(((uint64_t)items.keys[at] - base) >> shift) + 1]++;
    for (size_t digit = 1; digit < 1 << DIGIT_BITS; digit++) ends[digit] += ends[digit - 1];
    for (size_t at = 0; at < count; at++) {
        const uint32_t place = ends[((uint64_t)items.keys[at] - base) >> shift]++;
        spare.keys[place] = items.keys[at];
        spare.rows[place] = items.rows[at];
    }
    memcpy(items.keys, spare.keys, count * sizeof *items.keys);
    memcpy(items.rows, spare.rows, count * sizeof *items.rows);
    for (size_t digit = 0, start = 0; digit < 1 << DIGIT_BITS; start = ends[digit++])
        sort_keys((keyed){items.keys + start, items.rows + start}, spare, ends[digit] - start);
}

/* Reorders the array at `address`, unless that is NULL. Its elements have 1, 4 or 8 bytes. */
static tbn_status gather(tbn_context *context, void *address, size_t size, const uint32_t *rows,
                         size_t count) {
    char *from, *to;
    memcpy((void *)&from, address, sizeof from);
    if (!from) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE_BULK(context, to, count * size));
    for (size_t at = 0; size == 1 && at < count; at++) to[at] = from[rows[at]];
    for (size_t at = 0; size == 4 && at < count; at++)
        memcpy(to + 4 * at, from + 4UL * rows[at], 4);
    for (size_t at = 0; size == 8 && at < count; at++)
        memcpy(to + 8 * at, from + 8UL * rows[at], 8);
    free(from);
    memcpy(address, (const void *)&to, sizeof to);
    return TBN_OK;
}

typedef struct mover {
    tbn_table *table;
    const uint32_t *rows;
} mover;

static tbn_status move_column(tbn_context *context, void *data, size_t index) {
    const mover *job = data;
    tbn_table_column *column = &job->table->columns[index];
    const size_t count = job->table->row_count;
    TBN_TRY(gather(context, (void *)&column->codes, tbn_code_size(column->state_count), job->rows,
                   count));
    TBN_TRY(gather(context, (void *)&column->numbers, sizeof(double), job->rows, count));
    if (!column->gaps) return TBN_OK;
    uint64_t *gaps;
    TBN_TRY(TBN_ALLOCATE(context, gaps, tbn_divide_up(count, 64)));
    for (size_t row = 0; row < count; row++)
        gaps[row / 64] |= (uint64_t)tbn_column_has_gap(column, job->rows[row]) << row % 64;
    free(column->gaps);
    column->gaps = gaps;
    return TBN_OK;
}

static tbn_status group_subjects(tbn_context *context, tbn_timeline *timeline,
                                 const uint32_t *starts, size_t count, uint32_t *rows) {
    uint32_t *next, *subjects = timeline->subjects;
    TBN_TRY(TBN_ALLOCATE(context, next, timeline->labels.count));
    memcpy(next, starts, timeline->labels.count * sizeof *next);
    for (size_t row = 0; row < count; row++) rows[next[subjects[row]]++] = (uint32_t)row;
    free(next);
    for (uint32_t subject = 0; subject < timeline->labels.count; subject++)
        for (size_t row = starts[subject]; row < starts[subject + 1]; row++)
            subjects[row] = subject;
    return gather(context, (void *)&timeline->times.keys, sizeof(int64_t), rows, count);
}

static tbn_status sort_times(tbn_context *context, const tbn_timeline *timeline,
                             const uint32_t *starts, uint32_t *rows) {
    tbn_status status;
    keyed spare = {0};
    size_t longest = 0;
    for (uint32_t subject = 0; subject < timeline->labels.count; subject++)
        longest = TBN_MAX(longest, starts[subject + 1] - starts[subject]);
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, spare.keys, longest));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(context, spare.rows, longest));
    for (uint32_t subject = 0; subject < timeline->labels.count; subject++)
        sort_keys((keyed){timeline->times.keys + starts[subject], rows + starts[subject]}, spare,
                  starts[subject + 1] - starts[subject]);
done:
    free(spare.keys);
    free(spare.rows);
    return status;
}

tbn_status tbn_timeline_sort(tbn_context *context, tbn_timeline *timeline, const uint32_t *starts,
                             tbn_table *table, uint32_t *file_rows) {
    const size_t count = table->row_count;
    bool mixed = false, moved = false;
    for (size_t row = 0; row < count; row++) file_rows[row] = (uint32_t)row;
    for (size_t row = 1; row < count; row++)
        mixed |= timeline->subjects[row] < timeline->subjects[row - 1];
    if (mixed) TBN_TRY(group_subjects(context, timeline, starts, count, file_rows));
    if (timeline->times.keys) TBN_TRY(sort_times(context, timeline, starts, file_rows));
    for (size_t row = 0; row < count; row++) moved |= file_rows[row] != (uint32_t)row;
    if (!moved) return TBN_OK;
    TBN_TRY(tbn_poll(context));
    TBN_TRY(gather(context, (void *)&table->weights, sizeof(tbn_weight), file_rows, count));
    return tbn_run_tasks(context, 0, table->column_count,
                         count * table->column_count >= PARALLEL_CELLS, move_column,
                         &(mover){table, file_rows});
}
