/* Telling the user what was done to which column. */
#ifndef TBN_TABLE_NOTES_H
#define TBN_TABLE_NOTES_H

#include "table/encode.h"

/* Adds the notes on one encoded column. */
TBN_MUST_CHECK tbn_status tbn_table_note_column(tbn_context *context, tbn_table *table,
                                                const tbn_encoder *encoder);

/* Sums the notes up in one short notice, if there are any or lines of title were passed over. */
void tbn_table_notice(tbn_context *context, const tbn_table *table, size_t title_lines);

#endif
