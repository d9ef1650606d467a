#include "table/texts.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"

/* Up to this many texts, comparing vectors with each is faster than looking bytes up. */
enum { FEW_TEXTS = 8 };

size_t tbn_texts_first_row(const tbn_texts *texts, size_t text) {
    size_t row = 0;
    while (row + 1 < texts->row_count && tbn_texts_at(texts, row) != text) row++;
    return row;
}

/* Sums of bytes take a vector at a time. */
static size_t count_code(const uint8_t *codes, size_t row_count, uint8_t code) {
    enum { STEP = 240 };
    size_t count = 0, row = 0;
    for (; row + STEP <= row_count; row += STEP) {
        uint8_t part = 0;
        for (size_t at = 0; at < STEP; at++) part = (uint8_t)(part + (codes[row + at] == code));
        count += part;
    }
    for (; row < row_count; row++) count += codes[row] == code;
    return count;
}

tbn_status tbn_texts_weigh(tbn_context *context, tbn_texts *texts) {
    if (texts->weights) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(context, texts->weights, texts->coded_count));
    const tbn_texts fixed = *texts;
    if (fixed.coded_count <= FEW_TEXTS && !fixed.repeats) {
        for (uint32_t text = 0; text < fixed.coded_count; text++)
            fixed.weights[text] =
                count_code(fixed.codes, fixed.coded_rows, (uint8_t)text) * TBN_WEIGHT_ONE;
        return TBN_OK;
    }
    for (size_t row = 0; row < fixed.coded_rows; row++)
        fixed.weights[tbn_texts_at(&fixed, row)] +=
            fixed.repeats ? fixed.repeats[row] : TBN_WEIGHT_ONE;
    return TBN_OK;
}

void tbn_codes_translate(uint8_t *codes, size_t row_count, const uint32_t *states, size_t count) {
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
    size_t missing = 0, last = 0;
    for (size_t text = 0; text < texts->count; text++) {
        missing += states[text] == TBN_MISSING;
        if (states[text] == TBN_MISSING) last = text;
    }
    if (missing == 0) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(context, column->gaps, tbn_divide_up(texts->row_count, 64)));
    size_t first = 0;
    if (missing == 1 && last < texts->coded_count && texts->coded_count <= TBN_NARROW_STATES)
        for (; first + 64 <= texts->coded_rows; first += 64)
            column->gaps[first / 64] =
                tbn_find_byte((const char *)texts->codes + first, (char)last);
    for (; first < texts->row_count; first += 64) {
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
        tbn_codes_translate(codes, fixed.row_count, states, fixed.count);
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
    free(texts->numbers);
    free(texts->codes);
    free(texts->weights);
    *texts = (tbn_texts){0};
}
