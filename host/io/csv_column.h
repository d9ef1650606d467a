/* Gathers one column of a file. Its distinct fields are numbered as they are spelled, quotes and
 * blanks included, so a cell costs one look-up and all cleaning waits until the end. Threads look
 * cells up in a column at once, and leave the fields that they miss for a later, lone step. A
 * column of too many distinct fields, such as measurements, keeps the rest as text. */
#ifndef TBN_IO_CSV_COLUMN_H
#define TBN_IO_CSV_COLUMN_H

#include "io/csv_source.h"
#include "table/texts.h"

enum { TBN_MAX_KNOWN_FIELDS = 1 << 14 };

/* Zeroed at first, but for `field` and `known_limit`. */
typedef struct tbn_csv_column {
    uint32_t field; /* its place in a row */
    uint32_t known_limit;
    tbn_dictionary known;

    /* A faster index of the known fields of up to 64 bytes. A tag is a field's number plus one, or
     * 0. A key is a field padded with NULs, which text never holds. */
    uint16_t *tags;
    uint64_t *keys;          /* by tag */
    size_t words;            /* in a key: 1, 2, 4 or 8 */
    unsigned shift;          /* from a hash to its place in `tags` */
    bool only_characters;    /* every known field is one byte */
    uint8_t characters[256]; /* the tags of fields of one byte */

    void *codes;
    size_t code_size, code_capacity;
    tbn_buffer rest; /* once it is not empty, the fields from `rest_row` on, each with a NUL */
    size_t rest_row;
} tbn_csv_column;

/* Writes the tag of this column's field in each of `count` rows, which start with the fields
 * `firsts`. Returns whether any is 0. */
bool tbn_csv_column_look_up(const tbn_csv_column *column, const tbn_fields *fields,
                            const uint32_t *firsts, size_t count, uint16_t *tags);

/* Copies the fields whose tag is 0 to `missed`, each with a NUL, and returns their end. It needs
 * room for TBN_TEXT_PADDING more bytes. */
char *tbn_csv_column_copy_missed(const tbn_csv_column *column, const tbn_fields *fields,
                                 const uint32_t *firsts, size_t count, const uint16_t *tags,
                                 char *missed);

/* Gives tags to the missed fields of the `count` rows from `first_row`, or keeps them as text. Rows
 * come in order, but those with no miss may be passed over while `rest` is empty. */
TBN_MUST_CHECK tbn_status tbn_csv_column_resolve(tbn_context *context, tbn_csv_column *column,
                                                 size_t first_row, uint16_t *tags, size_t count,
                                                 tbn_span missed);

/* Makes room for the codes of `capacity` rows, or of those before `rest_row`. */
TBN_MUST_CHECK tbn_status tbn_csv_column_reserve(tbn_context *context, tbn_csv_column *column,
                                                 size_t stored_rows, size_t capacity);

/* Writes resolved rows into their room. Threads may store different rows at once. */
void tbn_csv_column_store(const tbn_csv_column *column, size_t first_row, const uint16_t *tags,
                          size_t count);

/* Cleans the fields. `texts` takes the codes, and points into the column until that is cleared. */
TBN_MUST_CHECK tbn_status tbn_csv_column_finish(tbn_context *context, tbn_csv_column *column,
                                                size_t row_count, tbn_texts *texts);
void tbn_csv_column_clear(tbn_csv_column *column);

#endif
