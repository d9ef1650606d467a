#include "io/csv_column.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The index is kept this sparse, so that a second probe, which is mispredicted, is rare. */
enum { PLACES_PER_FIELD = 8, FIRST_PLACE_BITS = 6 };

/* Reads past the field's end, and masks that off. */
static inline tbn_short_field load(const char *text, size_t length, bool two_words) {
    static const uint64_t ramp[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    tbn_short_field field = {0}, mask = {0};
    const size_t size = two_words ? sizeof field : sizeof field.head;
    memcpy(&field, text, size);
    memcpy(&mask, (const char *)ramp + sizeof mask - length, size);
    return (tbn_short_field){field.head & mask.head, field.tail & mask.tail};
}

static inline size_t place_of(tbn_short_field field, unsigned shift) {
    return (field.head * 0x9e3779b97f4a7c15U + field.tail * 0xc2b2ae3d27d4eb4fU) >> shift;
}

static inline __attribute__((always_inline)) void look_up(const tbn_csv_column *column,
                                                          const tbn_fields *fields,
                                                          const uint32_t *firsts, size_t count,
                                                          uint16_t *restrict tags, bool two_words) {
    const char *text = fields->text;
    const uint32_t *starts = fields->starts + column->field;
    const uint16_t *index = column->tags;
    const tbn_short_field *shorts = column->shorts;
    const unsigned shift = column->shift;
    for (size_t row = 0; row < count; row++) {
        const uint32_t *bounds = starts + firsts[row];
        const size_t start = bounds[0], length = bounds[1] - start - 1;
        if (__builtin_expect(length > (two_words ? 16 : 8), 0)) {
            tags[row] = (uint16_t)(tbn_dictionary_find(&column->known, text + start, length) + 1);
            continue;
        }
        const tbn_short_field field = load(text + start, length, two_words);
        size_t place = place_of(field, shift), tag = index[place];
        while (__builtin_expect(shorts[tag].head != field.head ||
                                    (two_words && shorts[tag].tail != field.tail),
                                0) &&
               tag != 0)
            tag = index[place = (place + 1) & (SIZE_MAX >> shift)];
        tags[row] = (uint16_t)tag;
    }
}

bool tbn_csv_column_look_up(const tbn_csv_column *column, const tbn_fields *fields,
                            const uint32_t *firsts, size_t count, uint16_t *tags) {
    if (!column->tags || column->rest.size > 0)
        memset(tags, 0, count * sizeof *tags);
    else if (column->longest > sizeof(uint64_t))
        look_up(column, fields, firsts, count, tags, true);
    else
        look_up(column, fields, firsts, count, tags, false);
    uint16_t missed = 0;
    for (size_t row = 0; row < count; row++) missed |= tags[row] ? 0 : UINT16_MAX;
    return missed;
}

char *tbn_csv_column_copy_missed(const tbn_csv_column *column, const tbn_fields *fields,
                                 const uint32_t *firsts, size_t count, const uint16_t *tags,
                                 char *missed) {
    const char *text = fields->text;
    const uint32_t *starts = fields->starts + column->field;
    for (size_t row = 0; row < count; row++) {
        if (tags[row]) continue;
        const size_t start = starts[firsts[row]], length = starts[firsts[row] + 1] - start - 1;
        for (size_t at = 0; at < length; at += 16) memcpy(missed + at, text + start + at, 16);
        missed[length] = '\0';
        missed += length + 1;
    }
    return missed;
}

static void index_field(tbn_csv_column *column, uint32_t number) {
    if (tbn_dictionary_length(&column->known, number) > sizeof(tbn_short_field)) return;
    size_t place = place_of(column->shorts[number + 1], column->shift);
    while (column->tags[place]) place = (place + 1) & (SIZE_MAX >> column->shift);
    column->tags[place] = (uint16_t)(number + 1);
}

static tbn_status index_new_field(tbn_context *context, tbn_csv_column *column, const char *text,
                                  size_t length) {
    const uint32_t count = column->known.count;
    TBN_TRY(TBN_RESERVE(context, column->shorts, column->short_capacity, count + 1));
    column->shorts[0] = column->shorts[count] = (tbn_short_field){0};
    if (length <= sizeof(tbn_short_field)) {
        memcpy(&column->shorts[count], text, length);
        column->longest = TBN_MAX(column->longest, length);
    }
    if (!column->tags || count * PLACES_PER_FIELD > SIZE_MAX >> column->shift) {
        column->shift = column->tags ? column->shift - 2 : 64 - FIRST_PLACE_BITS;
        free(column->tags);
        TBN_TRY(TBN_ALLOCATE(context, column->tags, (SIZE_MAX >> column->shift) + 1));
        for (uint32_t number = 0; number + 1 < count; number++) index_field(column, number);
    }
    index_field(column, count - 1);
    return TBN_OK;
}

static tbn_status reserve_codes(tbn_context *context, tbn_csv_column *column, size_t capacity) {
    void *codes = reallocarray(column->codes, capacity, tbn_code_size(column->known.count));
    if (!codes) return TBN_NO_MEMORY(context);
    column->codes = codes;
    column->code_capacity = capacity;
    return TBN_OK;
}

/* Sets `number` to TBN_NO_TEXT if the field is new and there is no room for it. */
static tbn_status learn(tbn_context *context, tbn_csv_column *column, const char *text,
                        size_t length, uint32_t *number) {
    const uint32_t known = column->known.count;
    if (known == column->known_limit) {
        *number = tbn_dictionary_find(&column->known, text, length);
        return TBN_OK;
    }
    *number = tbn_dictionary_add(&column->known, text, length);
    if (*number == TBN_NO_TEXT) return TBN_NO_MEMORY(context);
    if (*number < known) return TBN_OK;
    if (known == TBN_NARROW_STATES) {
        TBN_TRY(reserve_codes(context, column, column->code_capacity));
        for (size_t row = column->coded_rows; row-- > 0;)
            ((uint32_t *)column->codes)[row] = ((const uint8_t *)column->codes)[row];
    }
    return index_new_field(context, column, text, length);
}

static void append_tags(tbn_csv_column *column, const uint16_t *restrict tags, size_t count) {
    if (column->known.count <= TBN_NARROW_STATES) {
        uint8_t *restrict codes = (uint8_t *)column->codes + column->coded_rows;
        for (size_t row = 0; row < count; row++) codes[row] = (uint8_t)(tags[row] - 1);
    } else {
        uint32_t *restrict codes = (uint32_t *)column->codes + column->coded_rows;
        for (size_t row = 0; row < count; row++) codes[row] = tags[row] - 1U;
    }
    column->coded_rows += count;
}

static tbn_status keep_text(tbn_context *context, tbn_buffer *rest, const char *text, size_t size) {
    TBN_TRY(TBN_RESERVE(context, rest->text, rest->capacity, rest->size + size));
    memcpy(rest->text + rest->size, text, size);
    rest->size += size;
    return TBN_OK;
}

/* Appends a row whose field was missed, and steps over that. */
static tbn_status append_missed(tbn_context *context, tbn_csv_column *column, const char **missed) {
    const char *text = *missed;
    const size_t length = strlen(text);
    *missed += length + 1;
    uint32_t number = TBN_NO_TEXT;
    if (column->rest.size == 0) TBN_TRY(learn(context, column, text, length, &number));
    if (number == TBN_NO_TEXT) return keep_text(context, &column->rest, text, length + 1);
    append_tags(column, &(uint16_t){(uint16_t)(number + 1)}, 1);
    return TBN_OK;
}

tbn_status tbn_csv_column_append(tbn_context *context, tbn_csv_column *column, const uint16_t *tags,
                                 size_t count, tbn_span missed, size_t expected_rows) {
    if (column->rest.size == 0 && column->coded_rows + count > column->code_capacity)
        TBN_TRY(reserve_codes(context, column, TBN_MAX(expected_rows, column->coded_rows + count)));
    const char *next = missed.text, *end = missed.text + missed.length;
    for (size_t row = 0; row < count;) {
        /* A run of rows that were all found, or all missed. */
        size_t stop = next == end ? count : row + 1;
        while (stop < count && !tags[stop] == !tags[row]) stop++;
        if (column->rest.size > 0 && stop == count && !tags[row])
            return keep_text(context, &column->rest, next, (size_t)(end - next));
        if (column->rest.size == 0 && tags[row]) {
            append_tags(column, tags + row, stop - row);
            row = stop;
        }
        for (; row < stop; row++) {
            const uint32_t number = tags[row] - 1U;
            TBN_TRY(!tags[row] ? append_missed(context, column, &next)
                               : keep_text(context, &column->rest,
                                           tbn_dictionary_text(&column->known, number),
                                           tbn_dictionary_length(&column->known, number) + 1));
        }
    }
    return TBN_OK;
}

tbn_status tbn_csv_column_finish(tbn_context *context, tbn_csv_column *column, size_t row_count,
                                 tbn_texts *texts) {
    const tbn_dictionary *known = &column->known;
    TBN_TRY(reserve_codes(context, column, column->coded_rows));
    *texts = (tbn_texts){.count = known->count + (row_count - column->coded_rows),
                         .row_count = row_count,
                         .coded_rows = column->coded_rows,
                         .coded_count = known->count,
                         .codes = column->codes};
    column->codes = NULL;
    TBN_TRY(TBN_ALLOCATE(context, texts->items, texts->count));
    for (uint32_t number = 0; number < known->count; number++)
        texts->items[number] = tbn_field_clean(known->bytes + known->starts[number],
                                               tbn_dictionary_length(known, number));
    char *field = column->rest.text;
    for (size_t text = known->count; text < texts->count; text++) {
        const size_t length = strlen(field);
        texts->items[text] = tbn_field_clean(field, length);
        field += length + 1;
    }
    return TBN_OK;
}

void tbn_csv_column_clear(tbn_csv_column *column) {
    tbn_dictionary_clear(&column->known);
    free(column->tags);
    free(column->shorts);
    free(column->codes);
    free(column->rest.text);
    *column = (tbn_csv_column){0};
}
