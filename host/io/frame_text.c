/* Numbers the texts of an Arrow stream, or of a column of objects. The structs are those of Arrow's
 * C data interface, which is meant to be declared by each program that uses it. */
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "io/frame.h"

typedef struct arrow_schema {
    const char *format, *name, *metadata;
    int64_t flags, child_count;
    void *children, *dictionary;
    void (*release)(struct arrow_schema *);
    void *private_data;
} arrow_schema;

typedef struct arrow_array {
    int64_t length, null_count, offset, buffer_count, child_count;
    const void **buffers;
    void *children, *dictionary;
    void (*release)(struct arrow_array *);
    void *private_data;
} arrow_array;

typedef struct arrow_stream {
    int (*get_schema)(struct arrow_stream *, arrow_schema *);
    int (*get_next)(struct arrow_stream *, arrow_array *);
} arrow_stream;

/* In the order of FORMATS. A view is a length, and then 12 bytes of text or else where they lie. */
typedef enum layout { OFFSETS, LARGE_OFFSETS, VIEWS, LAYOUT_COUNT } layout;
static const char *const FORMATS[LAYOUT_COUNT] = {"u", "U", "vu"};

enum { KEY_SIZE = 16, VIEWED_TEXT = 12, RECENT_BITS = 10 };

/* A short text is its own key, with its length. One that was seen lately needs no dictionary. */
typedef struct recent {
    uint64_t key[2];
    uint32_t tag; /* its label's number plus one, or 0 */
} recent;

typedef struct numbering {
    tbn_context *context;
    tbn_frame_column *column;
    tbn_packed_column *packed;
    size_t row, row_count;
    recent recents[1 << RECENT_BITS];
} numbering;

static inline size_t offset_at(const arrow_array *array, layout kind, size_t place) {
    if (kind == OFFSETS) return (size_t)((const int32_t *)array->buffers[1])[place];
    return (size_t)((const int64_t *)array->buffers[1])[place];
}

static tbn_span text_at(const arrow_array *array, layout kind, size_t place) {
    if (kind != VIEWS) {
        const size_t start = offset_at(array, kind, place), end = offset_at(array, kind, place + 1);
        return (tbn_span){start < end ? (const char *)array->buffers[2] + start : "", end - start};
    }
    const uint32_t *view = (const uint32_t *)array->buffers[1] + 4 * place;
    if (view[0] <= VIEWED_TEXT) return (tbn_span){(const char *)(view + 1), view[0]};
    return (tbn_span){(const char *)array->buffers[2 + view[2]] + view[3], view[0]};
}

/* False if the text is long, or too near `end`, the size of all texts, to be read in one go. */
static inline bool load_key(const arrow_array *array, layout kind, size_t place, size_t end,
                            uint64_t key[2]) {
    static const uint64_t ramp[4] = {~0ULL, ~0ULL};
    if (kind == VIEWS) {
        const uint32_t *view = (const uint32_t *)array->buffers[1] + 4 * place;
        memcpy(key, view, KEY_SIZE);
        return true; /* a long text's view is shared by no other text of its array */
    }
    const size_t start = offset_at(array, kind, place);
    const size_t length = offset_at(array, kind, place + 1) - start;
    if (length >= KEY_SIZE || start + KEY_SIZE > end) return false;
    uint64_t mask[2];
    memcpy(mask, (const char *)ramp + KEY_SIZE - length, KEY_SIZE);
    memcpy(key, (const char *)array->buffers[2] + start, KEY_SIZE);
    key[0] &= mask[0];
    key[1] = (key[1] & mask[1]) | (uint64_t)length << 56;
    return true;
}

/* Codes are bytes until there are too many labels. */
static tbn_status widen_codes(numbering *job, size_t filled) {
    int32_t *wide;
    TBN_TRY(TBN_ALLOCATE_BULK(job->context, wide, job->row_count));
    const uint8_t *bytes = job->packed->cells;
    for (size_t row = 0; row < filled; row++) wide[row] = bytes[row] > INT8_MAX ? -1 : bytes[row];
    free(job->packed->cells);
    job->column->cells = job->packed->cells = wide;
    job->column->type = TBN_CELL_INT32;
    job->column->stride = sizeof *wide;
    return TBN_OK;
}

static tbn_status look_up(numbering *job, tbn_span text, size_t row, uint32_t *tag) {
    tbn_dictionary *texts = &job->packed->texts;
    const uint32_t known = texts->count, number = tbn_dictionary_add(texts, text.text, text.length);
    if (number > INT32_MAX) return TBN_NO_MEMORY(job->context);
    *tag = number + 1;
    if (number == known && memchr(text.text, '\0', text.length))
        return TBN_FAIL(job->context, TBN_ERROR_INPUT, "row %zu of column \"%s\" holds a NUL",
                        row + 1, job->column->name);
    return number == known && number == INT8_MAX + 1 ? widen_codes(job, row) : TBN_OK;
}

static inline void put_code(void *codes, bool narrow, size_t row, uint32_t tag) {
    if (narrow)
        ((int8_t *)codes)[row] = (int8_t)(tag - 1);
    else
        ((int32_t *)codes)[row] = (int32_t)(tag - 1);
}

static inline __attribute__((always_inline)) tbn_status
number_cells(numbering *job, const arrow_array *given, layout kind) {
    const void *buffers[] = {NULL, given->buffers[1], kind == VIEWS ? NULL : given->buffers[2]};
    const arrow_array array = {.buffers = buffers}; /* a copy, which no code can overwrite */
    const uint8_t *valid = given->null_count ? given->buffers[0] : NULL;
    const size_t last = (size_t)(given->offset + given->length);
    const size_t end = kind == VIEWS ? 0 : offset_at(&array, kind, last);
    void *codes = job->packed->cells;
    bool narrow = job->column->type == TBN_CELL_INT8;
    for (size_t place = (size_t)given->offset, row = job->row; place < last; place++, row++) {
        uint32_t tag = 0;
        if (!valid || valid[place / 8] >> place % 8 & 1) {
            uint64_t key[2] = {0};
            const bool keyed = load_key(&array, kind, place, end, key);
            recent *seen =
                &job->recents[(key[0] * 0x9e3779b97f4a7c15U + key[1] * 0xc2b2ae3d27d4eb4fU) >>
                              (64 - RECENT_BITS)];
            tag = seen->tag;
            if (!keyed || !tag || seen->key[0] != key[0] || seen->key[1] != key[1]) {
                uint32_t found;
                TBN_TRY(look_up(job, text_at(given, kind, place), row, &found));
                if (keyed) *seen = (recent){{key[0], key[1]}, found};
                tag = found;
                codes = job->packed->cells;
                narrow = job->column->type == TBN_CELL_INT8;
            }
        }
        put_code(codes, narrow, row, tag);
    }
    return TBN_OK;
}

static tbn_status number_array(numbering *job, const arrow_array *array, layout kind) {
    if (array->length == 0) return TBN_OK;
    if (kind == OFFSETS) return number_cells(job, array, OFFSETS);
    if (kind == LARGE_OFFSETS) return number_cells(job, array, LARGE_OFFSETS);
    memset(job->recents, 0, sizeof job->recents);
    return number_cells(job, array, VIEWS);
}

static layout layout_of(arrow_stream *stream) {
    arrow_schema schema;
    if (stream->get_schema(stream, &schema) != 0) return LAYOUT_COUNT;
    layout kind = 0;
    while (kind < LAYOUT_COUNT && strcmp(schema.format, FORMATS[kind]) != 0) kind++;
    schema.release(&schema);
    return kind;
}

static tbn_status number_stream(numbering *job, arrow_stream *stream) {
    const layout kind = layout_of(stream);
    arrow_array array;
    while (kind < LAYOUT_COUNT && stream->get_next(stream, &array) == 0 && array.release) {
        const bool fits = job->row + (size_t)array.length <= job->row_count;
        const tbn_status status = fits ? number_array(job, &array, kind) : TBN_OK;
        job->row += (size_t)array.length;
        array.release(&array);
        TBN_TRY(status);
    }
    if (job->row == job->row_count) return TBN_OK;
    return TBN_FAIL(job->context, TBN_ERROR_ARGUMENT, "column \"%s\" is not a stream of %zu texts",
                    job->column->name, job->row_count);
}

/* The objects that have been spelled, and the tag of each. */
typedef struct spelled {
    tbn_map objects;
    uint32_t *tags;
    size_t capacity;
} spelled;

static tbn_status tag_object(numbering *job, const tbn_frame_column *source, spelled *known,
                             const void *object, size_t row, uint32_t *tag) {
    const tbn_digest key = tbn_digest_of((uintptr_t)object, TBN_ROLE_MEMBER);
    uint32_t number = tbn_map_find(&known->objects, key);
    if (number == TBN_ABSENT) {
        number = known->objects.count;
        TBN_TRY(TBN_RESERVE(job->context, known->tags, known->capacity, (size_t)number + 1));
        TBN_TRY(tbn_map_add(job->context, &known->objects, key));
        tbn_span text = {0};
        if (!source->spell(object, &text.text, &text.length))
            return TBN_FAIL(job->context, TBN_ERROR_INPUT,
                            "row %zu of column \"%s\" has no text in UTF-8", row + 1, source->name);
        known->tags[number] = 0;
        if (text.text) TBN_TRY(look_up(job, text, row, &known->tags[number]));
    }
    *tag = known->tags[number];
    return TBN_OK;
}

static tbn_status number_objects(numbering *job, const tbn_frame_column *source) {
    tbn_status status = TBN_OK;
    spelled known = {0};
    const char *cell = source->cells;
    const ptrdiff_t stride = source->stride;
    void *codes = job->packed->cells;
    bool narrow = true;
    for (size_t row = 0, end = job->row_count; row < end; row++, cell += stride) {
        const void *object = *(const void *const *)cell;
        const uint64_t key = ~(uint64_t)(uintptr_t)object; /* never that of an unused entry */
        recent *seen = &job->recents[key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
        if (seen->key[0] != key) {
            TBN_TRY_GOTO(tag_object(job, source, &known, object, row, &seen->tag));
            seen->key[0] = key;
            codes = job->packed->cells;
            narrow = job->column->type == TBN_CELL_INT8;
        }
        put_code(codes, narrow, row, seen->tag);
    }
done:
    tbn_map_clear(&known.objects);
    free(known.tags);
    return status;
}

tbn_status tbn_frame_number_texts(tbn_context *context, size_t row_count, tbn_frame_column *column,
                                  tbn_packed_column *packed) {
    const tbn_frame_column source = *column;
    packed->cells = tbn_allocate_bulk(row_count, 1);
    if (!packed->cells) return TBN_NO_MEMORY(context);
    *column = (tbn_frame_column){column->name, TBN_CELL_INT8, packed->cells, 1,
                                 .missing = column->missing};
    numbering job = {context, column, packed, .row_count = row_count};
    TBN_TRY(source.type == TBN_CELL_OBJECT ? number_objects(&job, &source)
                                           : number_stream(&job, (arrow_stream *)source.cells));
    TBN_TRY(TBN_ALLOCATE(context, packed->labels, packed->texts.count));
    for (uint32_t label = 0; label < packed->texts.count; label++)
        packed->labels[label] = tbn_dictionary_text(&packed->texts, label);
    column->labels = packed->labels;
    column->label_count = packed->texts.count;
    return TBN_OK;
}
