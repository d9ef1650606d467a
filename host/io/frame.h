/* A frame as the source of a table: it gives the reader what the head and the body of a file do. */
#ifndef TBN_IO_FRAME_H
#define TBN_IO_FRAME_H

#include "io/read_plan.h"
#include "table/encode.h"

/* The rows of a frame that are read. */
typedef struct tbn_frame_rows {
    size_t count;
    uint32_t *places; /* of each in the frame, from malloc; NULL if all are read */
} tbn_frame_rows;

static inline size_t tbn_frame_place(const tbn_frame_rows *rows, size_t row) {
    return rows->places ? rows->places[row] : row;
}

/* Checks the frame, and names the columns of a zeroed head. */
TBN_MUST_CHECK tbn_status tbn_frame_head(tbn_context *context, const tbn_frame *frame,
                                         tbn_head *head);

/* What a packed column points into. */
typedef struct tbn_packed_column {
    void *cells;
    tbn_dictionary texts;
    const char **labels;
} tbn_packed_column;

/* A frame that is quick to read, and has no Arrow text or objects. Zeroed at first. */
typedef struct tbn_packed_frame {
    tbn_frame frame;
    tbn_frame_column *columns;
    tbn_packed_column *packed;
} tbn_packed_frame;

/* The functions below take the result, which shares most columns with `frame`. */
TBN_MUST_CHECK tbn_status tbn_frame_pack(tbn_context *context, const tbn_frame *frame,
                                         tbn_packed_frame *made);
void tbn_packed_frame_clear(tbn_packed_frame *made);

/* Passes over the rows in which every cell is missing, unless they are to be kept. */
TBN_MUST_CHECK tbn_status tbn_frame_choose_rows(tbn_context *context, const tbn_frame *frame,
                                                bool keep_empty, tbn_frame_rows *rows);

/* What the texts of a column point into. Zeroed at first. */
typedef struct tbn_frame_store {
    tbn_dictionary spellings;
    tbn_declaration declaration;
    const char **states;
} tbn_frame_store;

/* Fills `encoder->texts`, and tells the encoder what the column's type says. Measurements and
 * times of many values stay numbers, unless the plan needs their text. */
TBN_MUST_CHECK tbn_status tbn_frame_gather(const tbn_frame_column *column,
                                           const tbn_frame_rows *rows, const tbn_column_plan *plan,
                                           tbn_encoder *encoder, tbn_frame_store *store);
void tbn_frame_store_clear(tbn_frame_store *store);

/* ---- Between the parts ---- */

/* Makes a column of Arrow text or objects into one of codes and labels (frame_text.c). */
TBN_MUST_CHECK tbn_status tbn_frame_number_texts(tbn_context *context, size_t row_count,
                                                 tbn_frame_column *column,
                                                 tbn_packed_column *packed);

/* Most columns hold small whole numbers, or -1. Such a cell plus one is a code below this. */
enum { TBN_SMALL_CODES = 128 };

/* Writes the codes of some rows, and returns all their bits, which are more unless all are small.
 */
uint64_t tbn_frame_narrow(const tbn_frame_column *column, size_t first, size_t count,
                          uint8_t *codes);

/* A cell's value: a whole number, modulo 2^64, or the bits of a double. */
typedef struct tbn_cell {
    uint64_t bits;
    bool missing;
} tbn_cell;

tbn_cell tbn_frame_cell(const tbn_frame_column *column, size_t place);

/* Gives `texts` its codes and counts, and `distinct` the value of each code, from malloc. Stops,
 * with no codes, once there are more than `most` values. */
TBN_MUST_CHECK tbn_status tbn_frame_code(tbn_context *context, const tbn_frame_column *column,
                                         const tbn_frame_rows *rows, size_t most, tbn_texts *texts,
                                         tbn_cell **distinct);

/* Writes each row's number, or NaN if it is missing. False if one is infinite, or a whole number
 * too large for a double, which a file would hold as a word. */
bool tbn_frame_numbers(const tbn_frame_column *column, const tbn_frame_rows *rows, double *numbers);

#endif
