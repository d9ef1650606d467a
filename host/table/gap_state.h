/* Missing cells as a state of their own. */
#ifndef TBN_TABLE_GAP_STATE_H
#define TBN_TABLE_GAP_STATE_H

#include "table/table.h"

/* Whether a column's last state is TBN_GAP_LABEL. */
bool tbn_column_has_gap_state(const tbn_table_column *column);

/* Moves a column's gaps into that state, which is added if need be. */
TBN_MUST_CHECK tbn_status tbn_column_close_gaps(tbn_context *context, tbn_table_column *column,
                                                size_t row_count);

#endif
