/* Tables of discrete columns. A table never changes, and may be shared between threads. */
#ifndef TALLYBN_TABLE_H
#define TALLYBN_TABLE_H

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_table tbn_table;

/* A column in the caller's memory. */
typedef struct tbn_column {
    const char *name;
    const int32_t *codes;      /* a state from 0 for each row; negative where the cell is missing */
    uint32_t state_count;      /* declared states, which need not all occur */
    const char *const *labels; /* one for each state, or NULL for "0", "1", ... */
} tbn_column;

/* Copies columns into a new table. `weights` is NULL, or says how many rows each row stands for.
 * Weights may be fractional, are rounded to multiples of 2^-32, and total less than 2^32. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_create(tbn_context *context, const tbn_column *columns,
                                                   size_t column_count, size_t row_count,
                                                   const double *weights, tbn_table **table);
TBN_API void tbn_table_destroy(tbn_table *table);

TBN_API size_t tbn_table_row_count(const tbn_table *table);
TBN_API uint32_t tbn_table_column_count(const tbn_table *table);
TBN_API const char *tbn_table_column_name(const tbn_table *table, uint32_t column);
TBN_API uint32_t tbn_table_state_count(const tbn_table *table, uint32_t column);
TBN_API const char *tbn_table_state_label(const tbn_table *table, uint32_t column, uint32_t state);

/* The state of one cell, or -1 if it is missing. */
TBN_API int32_t tbn_table_cell(const tbn_table *table, size_t row, uint32_t column);

/* Writes the same for each row of a column. */
TBN_API void tbn_table_copy_column(const tbn_table *table, uint32_t column, int32_t *states);

/* How many rows this row stands for. */
TBN_API double tbn_table_row_weight(const tbn_table *table, size_t row);

/* NULL unless the column holds binned numbers. Then there are state_count - 1 increasing cut
 * points, and state i holds the x with cuts[i - 1] < x <= cuts[i]. The outer bins have no end. */
TBN_API const double *tbn_table_cuts(const tbn_table *table, uint32_t column);

/* Writes each row's number in a column, or NaN where the cell is missing. Labels that are not
 * numbers are TBN_ERROR_INPUT, and so are bins, unless they were read with `keep_numbers`. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_numbers(tbn_context *context, const tbn_table *table,
                                                    uint32_t column, double *numbers);

/* Finds a column by name, in constant time. An unknown name is TBN_ERROR_INPUT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_find_column(tbn_context *context,
                                                        const tbn_table *table, const char *name,
                                                        uint32_t *column);

typedef enum tbn_note_kind {
    TBN_NOTE_LEFT_OUT, /* the column is not in the table */
    TBN_NOTE_BINNED,
    TBN_NOTE_MERGED,  /* labels that differ in the file are one state */
    TBN_NOTE_MISSING, /* it has missing cells */
    TBN_NOTE_WEIGHTS  /* it gave the rows their weights, and is not in the table */
} tbn_note_kind;

/* Something that reading did to a column of the file, or found in it. */
typedef struct tbn_note {
    tbn_note_kind kind;
    const char *column;
    const char *text; /* follows the name and a colon: "left out (a row number)" */
} tbn_note;

/* The notes, in the order of the file's columns. They live as long as the table. */
TBN_API const tbn_note *tbn_table_notes(const tbn_table *table, size_t *count);

#ifdef __cplusplus
}
#endif
#endif
