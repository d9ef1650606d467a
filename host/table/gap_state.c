#include "table/gap_state.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include <tallybn/read.h>

#include "base/memory.h"

bool tbn_column_has_gap_state(const tbn_table_column *column) {
    return column->state_count > 0 &&
           strcmp(column->labels[column->state_count - 1], TBN_GAP_LABEL) == 0;
}

static tbn_status widen(tbn_context *context, tbn_table_column *column, size_t row_count) {
    uint32_t *codes;
    TBN_TRY(TBN_ALLOCATE(context, codes, row_count));
    for (size_t row = 0; row < row_count; row++) codes[row] = tbn_column_code(column, row);
    free(column->codes);
    column->codes = codes;
    return TBN_OK;
}

/* Among bins it is one past the largest number, so that none falls into it. */
static tbn_status add_state(tbn_context *context, tbn_table_column *column, size_t row_count) {
    const size_t count = column->state_count;
    for (size_t state = 0; state < count; state++)
        if (strcmp(column->labels[state], TBN_GAP_LABEL) == 0)
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "column \"%s\" has both gaps and the value %s; add it to --na",
                            column->name, TBN_GAP_LABEL);
    TBN_TRY(tbn_column_check_states(context, column, count + 1));
    size_t labels = count, cuts = count - 1;
    TBN_TRY(TBN_RESERVE(context, column->labels, labels, count + 1));
    if (column->cuts) TBN_TRY(TBN_RESERVE(context, column->cuts, cuts, count));
    if (column->cuts) column->cuts[count - 1] = DBL_MAX;
    if (count == TBN_NARROW_STATES) TBN_TRY(widen(context, column, row_count));
    column->labels[column->state_count++] = strdup(TBN_GAP_LABEL);
    return column->labels[count] ? TBN_OK : TBN_NO_MEMORY(context);
}

tbn_status tbn_column_close_gaps(tbn_context *context, tbn_table_column *column, size_t row_count) {
    if (!column->gaps) return TBN_OK;
    if (!tbn_column_has_gap_state(column)) TBN_TRY(add_state(context, column, row_count));
    for (size_t row = 0; row < row_count; row++)
        if (tbn_column_has_gap(column, row))
            tbn_column_set_code(column, row, column->state_count - 1);
    free(column->gaps);
    column->gaps = NULL;
    return TBN_OK;
}
