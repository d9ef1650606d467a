/* Encoded columns, as the rest of the library sees them. */
#ifndef TBN_TABLE_TABLE_H
#define TBN_TABLE_TABLE_H

#include "base/context.h"
#include "table/dictionary.h"
#include "table/times.h"

/* A column with at most this many states keeps a byte for each cell; any other keeps a uint32_t. */
enum { TBN_NARROW_STATES = 256 };

#define TBN_MAX_ROWS ((size_t)UINT32_MAX)
enum { TBN_MAX_COLUMNS = 1 << 20, TBN_MAX_STATES = 1 << 24 };

/* A weight in 32.32 fixed point. */
typedef uint64_t tbn_weight;
#define TBN_WEIGHT_ONE ((tbn_weight)1 << 32)

typedef struct tbn_table_column {
    char *name;
    uint32_t state_count; /* at least 1, unless every cell is missing */
    char **labels;
    void *codes;     /* a state for each row; 0 where the cell is missing */
    uint64_t *gaps;  /* bit i % 64 of word i / 64 is set if row i is missing; NULL if none is */
    double *cuts;    /* see tbn_table_cuts */
    double *numbers; /* NULL, or for each row what was binned */
    bool shifted;    /* up to here, the table lacks or moves a named column of the file */
    bool regimes;    /* it was read as the column of interventions */
    bool hides_gaps; /* see `pairwise` in tbn_read_options */
} tbn_table_column;

/* Where a table's cells are in its file or frame. */
typedef struct tbn_table_source {
    uint32_t *fields; /* for each column, from 1; or 0 if the source lacks it */
    size_t *places; /* for each row as it was read: its line in the file, or its row in the frame */
    size_t unread;  /* the source's columns that were not asked for */
    /* For a file: its text in UTF-8, followed by a newline and padding, and how it was written. */
    char *text, *encoding;
    size_t size;
    char separator, decimal;
    bool old_mac;
} tbn_table_source;

struct tbn_table {
    size_t row_count; /* below 2^32 */
    uint32_t column_count;
    tbn_table_column *columns;
    tbn_weight *weights;  /* NULL when every row counts once */
    bool survey;          /* the weights are not counts: each row is one observation */
    bool drop_gaps;       /* jobs use its complete rows alone */
    tbn_dictionary names; /* a name's number is its column's */
    char *missing_marks;  /* those that it was read with, one a line; NULL for the default ones */
    tbn_sequences *sequences; /* NULL unless it is ordered in time; it owns its arrays */
    tbn_times times;
    tbn_spacing step;
    tbn_table_source *source; /* NULL unless it was read with `keep_source` */
    tbn_note *notes;
    size_t note_count, note_capacity;
};

static inline size_t tbn_code_size(uint32_t state_count) {
    return state_count <= TBN_NARROW_STATES ? sizeof(uint8_t) : sizeof(uint32_t);
}

static inline uint32_t tbn_column_code(const tbn_table_column *column, size_t row) {
    if (column->state_count <= TBN_NARROW_STATES) return ((const uint8_t *)column->codes)[row];
    return ((const uint32_t *)column->codes)[row];
}

static inline void tbn_column_set_code(tbn_table_column *column, size_t row, uint32_t code) {
    if (column->state_count <= TBN_NARROW_STATES)
        ((uint8_t *)column->codes)[row] = (uint8_t)code;
    else
        ((uint32_t *)column->codes)[row] = code;
}

static inline bool tbn_column_has_gap(const tbn_table_column *column, size_t row) {
    return column->gaps && (column->gaps[row / 64] >> row % 64 & 1);
}

/* A row of the subject that has the value of a static column, if any has. */
size_t tbn_static_row(const tbn_table *table, const tbn_table_column *column, uint32_t subject);

size_t tbn_column_gap_count(const tbn_table_column *column, size_t row_count);

/* Makes a table whose columns are zeroed. The caller fills them with memory from malloc, which the
 * table then owns, and ends with tbn_table_index. It can be destroyed at any point. */
TBN_MUST_CHECK tbn_status tbn_table_allocate(tbn_context *context, size_t column_count,
                                             size_t row_count, tbn_table **table);

/* A hash of the cells and the weights. */
uint64_t tbn_table_digest(const tbn_table *table);

/* Indexes the columns by name, and refuses a name that is repeated. */
TBN_MUST_CHECK tbn_status tbn_table_index(tbn_context *context, tbn_table *table);

TBN_MUST_CHECK tbn_status tbn_table_add_note(tbn_context *context, tbn_table *table,
                                             tbn_note_kind kind, const char *column,
                                             const char *format, ...) TBN_PRINTF(5);

/* Refuses more than TBN_MAX_STATES. */
TBN_MUST_CHECK tbn_status tbn_column_check_states(tbn_context *context,
                                                  const tbn_table_column *column,
                                                  size_t state_count);

/* Sets the state count, and makes room for the labels' pointers. */
TBN_MUST_CHECK tbn_status tbn_column_allocate_labels(tbn_context *context, tbn_table_column *column,
                                                     size_t state_count);

/* Gives a column copies of `labels`, or "0", "1", ... for NULL. Refuses a repeated label. */
TBN_MUST_CHECK tbn_status tbn_column_set_labels(tbn_context *context, tbn_table_column *column,
                                                const char *const *labels, uint32_t state_count);

/* Frees what the column points to, and zeroes it. */
void tbn_column_clear(tbn_table_column *column);

/* Rounds weights to fixed point. Refuses one that is negative or not finite, naming its row, and a
 * total of 2^32 or more. */
TBN_MUST_CHECK tbn_status tbn_weights_round(tbn_context *context, const double *weights,
                                            size_t count, tbn_weight *rounded);

#endif
