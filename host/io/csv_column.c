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

/* The look-up's slow end: a long field, a new one, or one that another has pushed from its place.
 */
static __attribute__((noinline)) uint16_t search(const tbn_csv_column *column, const char *text,
                                                 size_t length, bool *missed) {
    size_t tag;
    if (length > sizeof(tbn_short_field)) {
        tag = (uint32_t)(tbn_dictionary_find(&column->known, text, length) + 1);
    } else {
        const tbn_short_field field = load(text, length, true);
        size_t place = place_of(field, column->shift);
        while ((tag = column->tags[place]) &&
               (column->shorts[tag].head != field.head || column->shorts[tag].tail != field.tail))
            place = (place + 1) & (SIZE_MAX >> column->shift);
    }
    if (tag == 0) *missed = true;
    return (uint16_t)tag;
}

/* Tags rows from `row` on, and returns the first that needs a search. It calls nothing, so that
 * all that it needs stays in registers. */
static inline __attribute__((always_inline)) size_t
tag_rows(const tbn_csv_column *column, const tbn_fields *fields, const uint32_t *firsts, size_t row,
         size_t count, uint16_t *restrict tags, bool two_words) {
    const char *text = fields->text;
    const uint32_t *starts = fields->starts + column->field;
    const uint16_t *index = column->tags;
    const tbn_short_field *shorts = column->shorts;
    const unsigned shift = column->shift;
    for (; row < count; row++) {
        const uint32_t *bounds = starts + firsts[row];
        const size_t start = bounds[0], length = bounds[1] - start - 1;
        if (length > (two_words ? 16 : 8)) break;
        const tbn_short_field field = load(text + start, length, two_words);
        const size_t tag = tags[row] = index[place_of(field, shift)];
        if (shorts[tag].head != field.head || (two_words && shorts[tag].tail != field.tail)) break;
    }
    return row;
}

/* The same for a column of single characters, such as 0 and 1, which need no hash. */
static inline size_t tag_characters(const tbn_csv_column *column, const tbn_fields *fields,
                                    const uint32_t *firsts, size_t row, size_t count,
                                    uint16_t *restrict tags) {
    const unsigned char *text = (const unsigned char *)fields->text;
    const uint32_t *starts = fields->starts + column->field;
    for (; row < count; row++) {
        const uint32_t *bounds = starts + firsts[row];
        if (bounds[1] - bounds[0] != 2) break;
        tags[row] = column->characters[text[bounds[0]]];
        if (!tags[row]) break;
    }
    return row;
}

bool tbn_csv_column_look_up(const tbn_csv_column *column, const tbn_fields *fields,
                            const uint32_t *firsts, size_t count, uint16_t *tags) {
    if (!column->tags || column->rest.size > 0) {
        memset(tags, 0, count * sizeof *tags);
        return true;
    }
    bool missed = false;
    for (size_t row = 0;; row++) {
        if (column->lengths == 1 << 1)
            row = tag_characters(column, fields, firsts, row, count, tags);
        else if (column->lengths < 1 << 9)
            row = tag_rows(column, fields, firsts, row, count, tags, false);
        else
            row = tag_rows(column, fields, firsts, row, count, tags, true);
        if (row == count) return missed;
        const uint32_t *bounds = fields->starts + column->field + firsts[row];
        tags[row] = search(column, fields->text + bounds[0], bounds[1] - bounds[0] - 1, &missed);
    }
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
    column->shorts[0] = (tbn_short_field){0x00ff00ff00ff00ff, 0}; /* NULs within: equals no field */
    column->shorts[count] = (tbn_short_field){0};
    if (length <= sizeof(tbn_short_field)) {
        memcpy(&column->shorts[count], text, length);
        column->lengths |= 1U << length;
    }
    if (length == 1 && count <= UINT8_MAX)
        column->characters[(unsigned char)*text] = (uint8_t)count;
    if (!column->tags || count * PLACES_PER_FIELD > SIZE_MAX >> column->shift) {
        column->shift = column->tags ? column->shift - 2 : 64 - FIRST_PLACE_BITS;
        free(column->tags);
        TBN_TRY(TBN_ALLOCATE(context, column->tags, (SIZE_MAX >> column->shift) + 1));
        for (uint32_t number = 0; number + 1 < count; number++) index_field(column, number);
    }
    index_field(column, count - 1);
    return TBN_OK;
}

/* Sets `tag`, to 0 if the field is new and there is no room for it. */
static tbn_status learn(tbn_context *context, tbn_csv_column *column, const char *text,
                        size_t length, uint16_t *tag) {
    bool missed = !column->tags;
    *tag = missed ? 0 : search(column, text, length, &missed);
    if (!missed || column->known.count == column->known_limit) return TBN_OK;
    if (tbn_dictionary_add(&column->known, text, length) == TBN_NO_TEXT)
        return TBN_NO_MEMORY(context);
    *tag = (uint16_t)column->known.count;
    return index_new_field(context, column, text, length);
}

static tbn_status keep_text(tbn_context *context, tbn_buffer *rest, const char *text, size_t size) {
    TBN_TRY(TBN_RESERVE(context, rest->text, rest->capacity, rest->size + size));
    memcpy(rest->text + rest->size, text, size);
    rest->size += size;
    return TBN_OK;
}

tbn_status tbn_csv_column_resolve(tbn_context *context, tbn_csv_column *column, size_t first_row,
                                  uint16_t *tags, size_t count, tbn_span missed) {
    const char *next = missed.text, *end = missed.text + missed.length;
    size_t row = 0;
    for (; column->rest.size == 0; row++) {
        if (next == end) return TBN_OK;
        while (tags[row]) row++;
        const size_t length = strlen(next);
        TBN_TRY(learn(context, column, next, length, &tags[row]));
        if (!tags[row]) TBN_TRY(keep_text(context, &column->rest, next, length + 1));
        column->rest_row = first_row + row;
        next += length + 1;
    }
    uint16_t found = 0;
    for (size_t at = row; at < count; at++) found |= tags[at];
    if (!found) return keep_text(context, &column->rest, next, (size_t)(end - next));
    for (; row < count; row++) {
        const char *text = tags[row] ? tbn_dictionary_text(&column->known, tags[row] - 1U) : next;
        const size_t size = strlen(text) + 1;
        TBN_TRY(keep_text(context, &column->rest, text, size));
        if (!tags[row]) next += size;
    }
    return TBN_OK;
}

tbn_status tbn_csv_column_reserve(tbn_context *context, tbn_csv_column *column, size_t stored_rows,
                                  size_t capacity) {
    const size_t size = tbn_code_size(column->known.count);
    if (column->rest.size > 0) capacity = column->rest_row;
    if (capacity == column->code_capacity && size == column->code_size) return TBN_OK;
    void *codes = reallocarray(column->codes, capacity, size);
    if (!codes) return TBN_NO_MEMORY(context);
    for (size_t row = stored_rows; size > column->code_size && row-- > 0;)
        ((uint32_t *)codes)[row] = ((const uint8_t *)codes)[row];
    column->codes = codes;
    column->code_capacity = capacity;
    column->code_size = size;
    return TBN_OK;
}

void tbn_csv_column_store(const tbn_csv_column *column, size_t first_row,
                          const uint16_t *restrict tags, size_t count) {
    if (first_row >= column->code_capacity) return;
    count = TBN_MIN(count, column->code_capacity - first_row);
    if (column->code_size == 1) {
        uint8_t *restrict codes = (uint8_t *)column->codes + first_row;
        for (size_t row = 0; row < count; row++) codes[row] = (uint8_t)(tags[row] - 1);
    } else {
        uint32_t *restrict codes = (uint32_t *)column->codes + first_row;
        for (size_t row = 0; row < count; row++) codes[row] = tags[row] - 1U;
    }
}

tbn_status tbn_csv_column_finish(tbn_context *context, tbn_csv_column *column, size_t row_count,
                                 tbn_texts *texts) {
    const tbn_dictionary *known = &column->known;
    TBN_TRY(tbn_csv_column_reserve(context, column, row_count, row_count));
    *texts = (tbn_texts){.count = known->count + (row_count - column->code_capacity),
                         .row_count = row_count,
                         .coded_rows = column->code_capacity,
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
