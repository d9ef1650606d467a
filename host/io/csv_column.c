#include "io/csv_column.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* The index is kept this sparse, so that a second probe, which is mispredicted, is rare. */
enum { PLACES_PER_FIELD = 8, FIRST_PLACE_BITS = 6, MAX_WORDS = 8 };
enum { TRIAL_FIELDS = 500 };

#define INLINE static inline __attribute__((always_inline))

/* Makes a field's key, and returns its hash. Reads past the field's end, and masks that off. */
INLINE uint64_t load_key(const char *text, size_t length, size_t words, uint64_t *key) {
    static const uint64_t ramp[2 * MAX_WORDS] = {~0ULL, ~0ULL, ~0ULL, ~0ULL,
                                                 ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    uint64_t hash = 0;
    for (size_t at = 0; at < words; at++) {
        uint64_t word, mask;
        memcpy(&word, text + 8 * at, sizeof word);
        memcpy(&mask, (const char *)(ramp + MAX_WORDS + at) - length, sizeof mask);
        key[at] = word & mask;
        hash += key[at] * (0x9e3779b97f4a7c15U + at * 0xc2b2ae3d27d4eb4eU);
    }
    return hash;
}

INLINE bool same_key(const uint64_t *a, const uint64_t *b, size_t words) {
    uint64_t difference = 0;
    for (size_t at = 0; at < words; at++) difference |= a[at] ^ b[at];
    return difference == 0;
}

/* The look-up's slow end: a long field, a new one, or one that another has pushed from its place.
 */
static uint16_t search(const tbn_csv_column *column, const char *text, size_t length) {
    if (length > 8 * column->words)
        return (uint16_t)(tbn_dictionary_find(&column->known, text, length) + 1);
    uint64_t key[MAX_WORDS];
    size_t place = load_key(text, length, column->words, key) >> column->shift;
    while (column->tags[place] &&
           !same_key(key, column->keys + column->tags[place] * column->words, column->words))
        place = (place + 1) & (SIZE_MAX >> column->shift);
    return column->tags[place];
}

/* Tags rows from `row` on, and returns the first that needs a search. It calls nothing, so that
 * all that it needs stays in registers. */
INLINE size_t tag_rows(const tbn_csv_column *column, const tbn_fields *fields,
                       const uint32_t *firsts, size_t row, size_t count, uint16_t *restrict tags,
                       size_t words) {
    const char *text = fields->text;
    const uint32_t *starts = fields->starts + column->field;
    const uint16_t *index = column->tags;
    const uint64_t *keys = column->keys;
    const unsigned shift = column->shift;
    for (; row < count; row++) {
        const uint32_t *bounds = starts + firsts[row];
        const size_t start = bounds[0], length = bounds[1] - start - 1;
        if (length > 8 * words) break;
        uint64_t key[MAX_WORDS];
        const size_t tag = tags[row] = index[load_key(text + start, length, words, key) >> shift];
        if (!same_key(key, keys + tag * words, words)) break;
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
        switch (column->only_characters ? 0 : column->words) {
        case 0: row = tag_characters(column, fields, firsts, row, count, tags); break;
        case 1: row = tag_rows(column, fields, firsts, row, count, tags, 1); break;
        case 2: row = tag_rows(column, fields, firsts, row, count, tags, 2); break;
        case 4: row = tag_rows(column, fields, firsts, row, count, tags, 4); break;
        default: row = tag_rows(column, fields, firsts, row, count, tags, MAX_WORDS);
        }
        if (row == count) return missed;
        const uint32_t *bounds = fields->starts + column->field + firsts[row];
        tags[row] = search(column, fields->text + bounds[0], bounds[1] - bounds[0] - 1);
        missed |= !tags[row];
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
    const size_t length = tbn_dictionary_length(&column->known, number);
    if (length > 8 * column->words) return;
    char text[8 * MAX_WORDS] = "";
    memcpy(text, tbn_dictionary_text(&column->known, number), length);
    uint64_t *key = column->keys + (number + 1) * column->words;
    size_t place = load_key(text, length, column->words, key) >> column->shift;
    while (column->tags[place]) place = (place + 1) & (SIZE_MAX >> column->shift);
    column->tags[place] = (uint16_t)(number + 1);
    if (length == 1 && number < UINT8_MAX)
        column->characters[(unsigned char)*text] = (uint8_t)(number + 1);
}

/* Indexes the newest field, and all the others again if that needs more places or longer keys. */
static tbn_status index_newest(tbn_context *context, tbn_csv_column *column, size_t length) {
    const uint32_t count = column->known.count;
    column->only_characters = length == 1 && (count == 1 || column->only_characters);
    size_t words = TBN_MAX(1, column->words);
    while (length > 8 * words && length <= 8 * MAX_WORDS) words *= 2;
    unsigned shift = count == 1 ? 64 - FIRST_PLACE_BITS : column->shift;
    if (count * PLACES_PER_FIELD > SIZE_MAX >> shift) shift -= 2;
    if (words != column->words || shift != column->shift) {
        const size_t places = (SIZE_MAX >> shift) + 1;
        free(column->tags);
        free(column->keys);
        column->keys = NULL;
        column->words = words;
        column->shift = shift;
        TBN_TRY(TBN_ALLOCATE(context, column->tags, places));
        TBN_TRY(TBN_ALLOCATE(context, column->keys, places / PLACES_PER_FIELD * words));
        column->keys[0] = 0x00ff00ff00ff00ff; /* with NULs within, it equals no field */
        for (uint32_t number = 0; number + 1 < count; number++) index_field(column, number);
    }
    index_field(column, count - 1);
    return TBN_OK;
}

/* Sets `tag`, to 0 if the field is new and there is no room for it. */
static tbn_status learn(tbn_context *context, tbn_csv_column *column, const char *text,
                        size_t length, uint16_t *tag) {
    *tag = column->tags ? search(column, text, length) : 0;
    if (*tag || column->known.count == column->known_limit) return TBN_OK;
    if (tbn_dictionary_add(&column->known, text, length) == TBN_NO_TEXT)
        return TBN_NO_MEMORY(context);
    *tag = (uint16_t)column->known.count;
    return index_newest(context, column, length);
}

static tbn_status keep_text(tbn_context *context, tbn_buffer *rest, const char *text, size_t size) {
    TBN_TRY(TBN_RESERVE(context, rest->text, rest->capacity, rest->size + size));
    memcpy(rest->text + rest->size, text, size);
    rest->size += size;
    return TBN_OK;
}

/* Decimals that hardly ever repeat would only fill the index, so it stops growing early. */
static bool are_measurements(const tbn_csv_column *column, size_t row, const char *field) {
    return column->known.count == TRIAL_FIELDS && row <= TRIAL_FIELDS + TRIAL_FIELDS / 128 &&
           strpbrk(field, ".,");
}

tbn_status tbn_csv_column_resolve(tbn_context *context, tbn_csv_column *column, size_t first_row,
                                  uint16_t *tags, size_t count, tbn_span missed) {
    const char *next = missed.text, *end = missed.text + missed.length;
    size_t row = 0;
    for (; column->rest.size == 0; row++) {
        if (next == end) return TBN_OK;
        while (tags[row]) row++;
        const size_t length = strlen(next);
        if (are_measurements(column, first_row + row, next)) column->known_limit = TRIAL_FIELDS;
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
    free(column->keys);
    free(column->codes);
    free(column->rest.text);
    *column = (tbn_csv_column){0};
}
