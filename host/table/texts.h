/* A column of texts, before they are states. Whatever is done to a text is done once, however many
 * rows share it. */
#ifndef TBN_TABLE_TEXTS_H
#define TBN_TABLE_TEXTS_H

#include "table/table.h"

#define TBN_MISSING UINT32_MAX

/* The text of a cell that is among a column's `numbers`. Not being UTF-8, it equals no other. */
#define TBN_UNSPELLED "\xff"

/* The first `coded_rows` rows share the first `coded_count` texts, which stand in the order of
 * their first rows. Each later row has the next text to itself. Texts may repeat. */
typedef struct tbn_texts {
    size_t count;
    const char **items; /* trimmed UTF-8 */
    double *numbers;    /* NULL, or from malloc: the value of each text, which is unspelled or "" */
    bool instants;      /* those are times, as in table/calendar.h */
    size_t row_count, coded_rows;
    uint32_t coded_count;
    void *codes;               /* of tbn_code_size(coded_count), from malloc */
    const tbn_weight *repeats; /* how often each row occurs; NULL for once */
    tbn_weight *weights;       /* of the coded texts, once they are weighed */
} tbn_texts;

static inline size_t tbn_texts_at(const tbn_texts *texts, size_t row) {
    if (row >= texts->coded_rows) return texts->coded_count + (row - texts->coded_rows);
    if (texts->coded_count <= TBN_NARROW_STATES) return ((const uint8_t *)texts->codes)[row];
    return ((const uint32_t *)texts->codes)[row];
}

size_t tbn_texts_first_row(const tbn_texts *texts, size_t text);

/* Prepares tbn_texts_weight, in one pass over the rows the first time. */
TBN_MUST_CHECK tbn_status tbn_texts_weigh(tbn_context *context, tbn_texts *texts);

/* How often a text occurs. */
static inline tbn_weight tbn_texts_weight(const tbn_texts *texts, size_t text) {
    if (text < texts->coded_count) return texts->weights[text];
    if (!texts->repeats) return TBN_WEIGHT_ONE;
    return texts->repeats[texts->coded_rows + (text - texts->coded_count)];
}

/* Replaces each byte, which is below `count`, by its state, or by 0 for TBN_MISSING. */
void tbn_codes_translate(uint8_t *codes, size_t row_count, const uint32_t *states, size_t count);

/* Fills the codes and gaps of a column that has its labels, from each text's state or TBN_MISSING.
 * It may take `texts->codes`. */
TBN_MUST_CHECK tbn_status tbn_texts_apply(tbn_context *context, tbn_texts *texts,
                                          const uint32_t *states, tbn_table_column *column);

void tbn_texts_clear(tbn_texts *texts);

#endif
