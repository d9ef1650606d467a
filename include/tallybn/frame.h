/* Typed columns in the caller's memory, which are read by the same rules as a file. Set
 * tbn_read_options.frame, and call any function that reads a table. */
#ifndef TALLYBN_FRAME_H
#define TALLYBN_FRAME_H

#include <tallybn/context.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tbn_cell_type {
    TBN_CELL_BOOL, /* a byte: False or True, which match a declared state in any case */
    TBN_CELL_INT8,
    TBN_CELL_INT16,
    TBN_CELL_INT32,
    TBN_CELL_INT64,
    TBN_CELL_UINT8,
    TBN_CELL_UINT16,
    TBN_CELL_UINT32,
    TBN_CELL_UINT64,
    TBN_CELL_FLOAT32, /* stands for the shortest decimal that rounds to it; NaN is missing */
    TBN_CELL_FLOAT64,
    /* `cells` is a struct ArrowArrayStream of utf8, large_utf8 or utf8_view, which must be valid.
     * It is read to its end, perhaps on another thread, and is not released. */
    TBN_CELL_ARROW_TEXT,
    TBN_CELL_OBJECT /* a pointer, whose text `spell` gives */
} tbn_cell_type;

typedef struct tbn_frame_column {
    const char *name;
    tbn_cell_type type;
    const void *cells;   /* in the machine's byte order, and aligned */
    ptrdiff_t stride;    /* bytes from one cell to the next */
    const bool *missing; /* NULL, or a flag for each row */

    /* NULL for numbers. Else the column is text: its cells are whole numbers that choose one of
     * these UTF-8 labels, which may repeat, and a negative one is missing. */
    const char *const *labels;
    uint32_t label_count;
    /* The labels are the column's states, in order, unless the options bin it or declare others. A
     * blank one is still a missing cell. */
    bool declared;

    bool instants; /* the whole numbers are times, in microseconds since 1970 and with no zone */

    /* Called once for each distinct object, perhaps on another thread. It gives UTF-8 text, which
     * lasts until that thread calls again, or leaves it NULL for a missing cell. False is failure.
     */
    bool (*spell)(const void *object, const char **text, size_t *length);
} tbn_frame_column;

typedef struct tbn_frame {
    const tbn_frame_column *columns;
    size_t column_count;
    size_t row_count;
} tbn_frame;

#ifdef __cplusplus
}
#endif
#endif
