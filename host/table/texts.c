#include "table/texts.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Up to this many texts, comparing vectors with each is faster than looking bytes up. */
enum { FEW_TEXTS = 8 };

size_t tbn_texts_first_row(const tbn_texts *texts, size_t text) {
    size_t row = 0;
    while (row + 1 < texts->row_count && tbn_texts_at(texts, row) != text) row++;
    return row;
}

tbn_status tbn_texts_weigh(tbn_context *context, tbn_texts *texts) {
    if (texts->weights) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(context, texts->weights, texts->coded_count));
    const tbn_texts fixed = *texts;
    for (size_t row = 0; row < fixed.coded_rows; row++)
        fixed.weights[tbn_texts_at(&fixed, row)] +=
            fixed.repeats ? fixed.repeats[row] : TBN_WEIGHT_ONE;
    return TBN_OK;
}

static void translate(uint8_t *codes, size_t row_count, const uint32_t *states, size_t count) {
    typedef uint8_t vector __attribute__((vector_size(16)));
    uint8_t table[TBN_NARROW_STATES] = {0};
    vector targets[FEW_TEXTS];
    bool same = true;
    for (size_t text = 0; text < count; text++) {
        table[text] = states[text] == TBN_MISSING ? 0 : (uint8_t)states[text];
        if (text < FEW_TEXTS) targets[text] = (vector){0} + table[text];
        same = same && table[text] == text;
    }
    if (same) return;
    size_t row = 0;
    for (; count <= FEW_TEXTS && row + sizeof(vector) <= row_count; row += sizeof(vector)) {
        vector from, to = {0};
        memcpy(&from, codes + row, sizeof from);
        for (size_t text = 0; text < count; text++, from -= 1)
            to |= (vector)(from == 0) & targets[text];
        memcpy(codes + row, &to, sizeof to);
    }
    for (; row < row_count; row++) codes[row] = table[codes[row]];
}

static tbn_status mark_gaps(tbn_context *context, const tbn_texts *texts, const uint32_t *states,
                            tbn_table_column *column) {
    size_t text = 0;
    while (text < texts->count && states[text] != TBN_MISSING) text++;
    if (text == texts->count) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(context, column->gaps, tbn_divide_up(texts->row_count, 64)));
    for (size_t first = 0; first < texts->row_count; first += 64) {
        uint64_t word = 0;
        for (size_t row = TBN_MIN(first + 64, texts->row_count); row-- > first;)
            word = 2 * word + (states[tbn_texts_at(texts, row)] == TBN_MISSING);
        column->gaps[first / 64] = word;
    }
    return TBN_OK;
}

tbn_status tbn_texts_apply(tbn_context *context, tbn_texts *texts, const uint32_t *states,
                           tbn_table_column *column) {
    TBN_TRY(mark_gaps(context, texts, states, column));
    const tbn_texts fixed = *texts;
    const size_t size = tbn_code_size(column->state_count);
    const bool in_place =
        fixed.coded_rows == fixed.row_count && size == tbn_code_size(fixed.coded_count);
    void *codes = column->codes = in_place ? fixed.codes : tbn_allocate(fixed.row_count, size);
    if (!codes) return TBN_NO_MEMORY(context);
    if (in_place) texts->codes = NULL;
    if (in_place && size == 1) {
        translate(codes, fixed.row_count, states, fixed.count);
        return TBN_OK;
    }
    for (size_t row = 0; row < fixed.row_count; row++) {
        uint32_t state = states[tbn_texts_at(&fixed, row)];
        if (state == TBN_MISSING) state = 0;
        if (size == 1)
            ((uint8_t *)codes)[row] = (uint8_t)state;
        else
            ((uint32_t *)codes)[row] = state;
    }
    return TBN_OK;
}

void tbn_texts_clear(tbn_texts *texts) {
    free(texts->items);
    free(texts->codes);
    free(texts->weights);
    *texts = (tbn_texts){0};
}
