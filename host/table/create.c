/* Tables from columns in the caller's memory. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "table/table.h"

/* Below this many cells, starting a thread costs more than it saves. */
enum { PARALLEL_CELLS = 1 << 18 };

tbn_status tbn_weights_round(tbn_context *context, const double *weights, size_t count,
                             tbn_weight *rounded) {
    tbn_weight total = 0;
    for (size_t row = 0; row < count; row++) {
        if (!isfinite(weights[row]) || weights[row] < 0)
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "row %zu has the weight %g, but weights are finite and not negative",
                            row + 1, weights[row]);
        const double scaled = round(weights[row] * 0x1p32);
        if (scaled >= 0x1p64 || __builtin_add_overflow(total, (tbn_weight)scaled, &total))
            return TBN_FAIL(context, TBN_ERROR_LIMIT, "the weights total 2^32 or more");
        rounded[row] = (tbn_weight)scaled;
    }
    return TBN_OK;
}

typedef struct copy {
    const tbn_column *sources;
    tbn_table *table;
    int32_t *lowest, *highest; /* code of each column */
} copy;

static void copy_codes(void *data, size_t column) {
    const copy *job = data;
    const int32_t *source = job->sources[column].codes;
    const tbn_table_column *target = &job->table->columns[column];
    const size_t row_count = job->table->row_count;
    int32_t lowest = 0, highest = -1;
    for (size_t row = 0; row < row_count; row++) {
        lowest = TBN_MIN(lowest, source[row]);
        highest = TBN_MAX(highest, source[row]);
    }
    job->lowest[column] = lowest;
    job->highest[column] = highest;
    uint8_t *narrow = target->codes;
    uint32_t *wide = target->codes;
    if (target->state_count <= TBN_NARROW_STATES)
        for (size_t row = 0; row < row_count; row++) narrow[row] = (uint8_t)TBN_MAX(source[row], 0);
    else
        for (size_t row = 0; row < row_count; row++) wide[row] = (uint32_t)TBN_MAX(source[row], 0);
}

static tbn_status describe_column(tbn_context *context, const tbn_column *source, size_t row_count,
                                  tbn_table_column *column) {
    if (!source->name || (!source->codes && row_count > 0))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "every column needs a name and codes");
    for (uint32_t state = 0; source->labels && state < source->state_count; state++)
        if (!source->labels[state])
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "state %u of column \"%s\" has no label",
                            state, source->name);
    column->name = strdup(source->name);
    column->codes = tbn_allocate(row_count, tbn_code_size(source->state_count));
    if (!column->name || !column->codes) return TBN_NO_MEMORY(context);
    return tbn_column_set_labels(context, column, source->labels, source->state_count);
}

/* Marks the missing cells, and finds a code that is not a state. */
static tbn_status check_codes(tbn_context *context, const tbn_column *source, size_t row_count,
                              tbn_table_column *column) {
    TBN_TRY(TBN_ALLOCATE(context, column->gaps, tbn_divide_up(row_count, 64)));
    for (size_t row = 0; row < row_count; row++) {
        if (source->codes[row] >= (int32_t)source->state_count)
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "row %zu of column \"%s\" has the code %d, but there are %u states",
                            row + 1, source->name, source->codes[row], source->state_count);
        column->gaps[row / 64] |= (uint64_t)(source->codes[row] < 0) << row % 64;
    }
    return TBN_OK;
}

static tbn_status copy_columns(tbn_context *context, copy *job) {
    tbn_table *table = job->table;
    for (uint32_t column = 0; column < table->column_count; column++)
        TBN_TRY(describe_column(context, &job->sources[column], table->row_count,
                                &table->columns[column]));
    TBN_TRY(tbn_table_index(context, table));
    TBN_TRY(TBN_ALLOCATE(context, job->lowest, table->column_count));
    TBN_TRY(TBN_ALLOCATE(context, job->highest, table->column_count));
    if (table->row_count * table->column_count >= PARALLEL_CELLS)
        tbn_parallel_for(table->column_count, copy_codes, job);
    else
        for (uint32_t column = 0; column < table->column_count; column++) copy_codes(job, column);
    for (uint32_t column = 0; column < table->column_count; column++) {
        const tbn_column *source = &job->sources[column];
        if (job->lowest[column] < 0 || job->highest[column] >= (int32_t)source->state_count)
            TBN_TRY(check_codes(context, source, table->row_count, &table->columns[column]));
    }
    return TBN_OK;
}

tbn_status tbn_table_create(tbn_context *context, const tbn_column *columns, size_t column_count,
                            size_t row_count, const double *weights, tbn_table **table) {
    *table = NULL;
    if (column_count == 0) return TBN_FAIL(context, TBN_ERROR_INPUT, "the table has no columns");
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_LOAD);
    tbn_status status;
    copy job = {.sources = columns};
    TBN_TRY_GOTO(tbn_table_allocate(context, column_count, row_count, &job.table));
    TBN_TRY_GOTO(copy_columns(context, &job));
    if (weights) {
        TBN_TRY_GOTO(TBN_ALLOCATE(context, job.table->weights, row_count));
        TBN_TRY_GOTO(tbn_weights_round(context, weights, row_count, job.table->weights));
    }
    *table = job.table;
    job.table = NULL;
done:
    tbn_table_destroy(job.table);
    free(job.lowest);
    free(job.highest);
    tbn_enter_phase(context, phase);
    return status;
}
