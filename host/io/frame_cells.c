/* The passes over the cells of a frame's column, whatever their type. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "io/frame.h"

#define WHOLE_TYPES(X)                                                                             \
    X(INT8, int8_t, uint8_t)                                                                       \
    X(INT16, int16_t, uint16_t)                                                                    \
    X(INT32, int32_t, uint32_t)                                                                    \
    X(INT64, int64_t, uint64_t)                                                                    \
    X(UINT8, uint8_t, uint8_t)                                                                     \
    X(UINT16, uint16_t, uint16_t)                                                                  \
    X(UINT32, uint32_t, uint32_t)                                                                  \
    X(UINT64, uint64_t, uint64_t)

/* 0.1f is written to a file as 0.1, and must fall into the same bin. */
static double widen(float value) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (value == 0 || !isfinite(value)) return value;
    /* From five or six digits on: fewer would give the same double. */
    for (int decimals = 4 - (int)floor(ilogbf(value) * 0.30103);
         abs(decimals) < (int)TBN_COUNT_OF(tens); decimals++) {
        const double ten = tens[abs(decimals)];
        const double decimal = decimals < 0 ? rint(value / ten) * ten : rint(value * ten) / ten;
        if ((float)decimal == value) return decimal;
    }
    return value;
}

static inline tbn_cell real_cell(double value) {
    tbn_cell cell = {.missing = isnan(value)};
    value += 0; /* never -0 */
    if (!cell.missing) memcpy(&cell.bits, &value, sizeof value);
    return cell;
}

static inline tbn_cell whole_cell(const tbn_frame_column *column, uint64_t bits) {
    const bool missing = column->labels && column->type != TBN_CELL_UINT64 && bits >> 63;
    return (tbn_cell){missing ? 0 : bits, missing};
}

static inline tbn_cell cell_at(const tbn_frame_column *column, size_t place) {
    if (column->missing && column->missing[place]) return (tbn_cell){.missing = true};
    const void *cell = (const char *)column->cells + (ptrdiff_t)place * column->stride;
    switch (column->type) {
#define LOAD(name, type, plain)                                                                    \
    case TBN_CELL_##name: return whole_cell(column, (uint64_t) * (const type *)cell);
        WHOLE_TYPES(LOAD)
    case TBN_CELL_FLOAT32: return real_cell(widen(*(const float *)cell));
    case TBN_CELL_FLOAT64: return real_cell(*(const double *)cell);
    default: return (tbn_cell){.bits = *(const uint8_t *)cell != 0};
    }
}

tbn_cell tbn_frame_cell(const tbn_frame_column *column, size_t place) {
    return cell_at(column, place);
}

enum { MISSING_CODE = TBN_SMALL_CODES, BLOCK_ROWS = 1 << 12 };

/* Writes the codes of a block, and returns all their bits. The first loop takes a vector a step. */
#define DEFINE_NARROW(name, type, plain)                                                           \
    static uint64_t narrow_##name(const char *cells, ptrdiff_t stride, size_t count,               \
                                  uint8_t *restrict codes) {                                       \
        const plain *packed = (const plain *)cells;                                                \
        const bool is_unsigned = (type)-1 > 0;                                                     \
        plain all = 0;                                                                             \
        size_t row = 0;                                                                            \
        for (const size_t end = stride == sizeof all ? count : 0; row < end; row++) {              \
            codes[row] = (uint8_t)(packed[row] + 1);                                               \
            all |= (plain)((packed[row] + 1) | (is_unsigned ? packed[row] : 0));                   \
        }                                                                                          \
        for (; row < count; row++) {                                                               \
            const plain cell = *(const plain *)(cells + (ptrdiff_t)row * stride);                  \
            codes[row] = (uint8_t)(cell + 1);                                                      \
            all |= (plain)((cell + 1) | (is_unsigned ? cell : 0));                                 \
        }                                                                                          \
        return all;                                                                                \
    }
WHOLE_TYPES(DEFINE_NARROW)

uint64_t tbn_frame_narrow(const tbn_frame_column *column, size_t first, size_t count,
                          uint8_t *codes) {
    const char *cells = (const char *)column->cells + (ptrdiff_t)first * column->stride;
    switch (column->type) {
#define NARROW(name, type, plain)                                                                  \
    case TBN_CELL_##name: return narrow_##name(cells, column->stride, count, codes);
        WHOLE_TYPES(NARROW)
    case TBN_CELL_BOOL: return narrow_UINT8(cells, column->stride, count, codes);
    default: return TBN_SMALL_CODES;
    }
}

/* Returns a bound on the codes of the cells that are there, or 0 if they are not all small. */
static size_t narrow(const tbn_frame_column *column, size_t row_count, uint8_t *codes) {
    uint64_t all = 0;
    for (size_t first = 0; first < row_count; first += BLOCK_ROWS) {
        all |=
            tbn_frame_narrow(column, first, TBN_MIN(row_count - first, BLOCK_ROWS), codes + first);
        if (all >= TBN_SMALL_CODES) return 0;
    }
    const bool *missing = column->missing;
    for (size_t row = 0; missing && row < row_count; row++)
        codes[row] = missing[row] ? MISSING_CODE : codes[row];
    return all + 1;
}

/* Numbers the codes that occur, in the order of their first rows. */
static tbn_status code_small(tbn_context *context, const tbn_frame_column *column, size_t bound,
                             tbn_texts *texts, tbn_cell **distinct) {
    const uint8_t *firsts[TBN_SMALL_CODES + 1] = {0};
    size_t end = 0;
    for (size_t code = 0; code <= TBN_SMALL_CODES; code++) {
        if (code == MISSING_CODE ? column->missing != NULL : code < bound)
            firsts[code] = memchr(texts->codes, (int)code, texts->row_count);
        if (firsts[code]) end = code + 1;
    }
    TBN_TRY(TBN_ALLOCATE(context, *distinct, end));
    uint32_t numbers[TBN_SMALL_CODES + 1] = {0};
    for (size_t code = 0; code < end; code++) {
        if (!firsts[code]) continue;
        for (size_t other = 0; other < end; other++)
            numbers[code] += firsts[other] && firsts[other] < firsts[code];
        (*distinct)[numbers[code]] =
            code == MISSING_CODE ? (tbn_cell){.missing = true} : whole_cell(column, code - 1);
        texts->coded_count++;
    }
    tbn_codes_translate(texts->codes, texts->row_count, numbers, end);
    return TBN_OK;
}

/* The mix can be undone, so two cells never share a digest. */
static inline tbn_digest digest_of(tbn_cell cell) {
    uint64_t mix = (cell.bits ^ cell.bits >> 32) * 0x9e3779b97f4a7c15U;
    mix = (mix ^ mix >> 32) * 0x9e3779b97f4a7c15U;
    return (tbn_digest)(mix ^ mix >> 32) << 64 | (uint64_t)cell.missing << 32;
}

/* Codes are bytes until there are too many values. */
static tbn_status widen_codes(tbn_context *context, tbn_texts *texts, size_t row_count) {
    uint32_t *wide;
    TBN_TRY(TBN_ALLOCATE_BULK(context, wide, texts->row_count));
    for (size_t row = 0; row < row_count; row++) wide[row] = ((const uint8_t *)texts->codes)[row];
    free(texts->codes);
    texts->codes = wide;
    return TBN_OK;
}

static tbn_status code_any(tbn_context *context, const tbn_frame_column *source,
                           const tbn_frame_rows *rows, size_t most, tbn_texts *texts,
                           tbn_cell **distinct) {
    const tbn_frame_column column = *source;
    tbn_status status = TBN_OK;
    tbn_map known = {0};
    size_t capacity = 0;
    for (size_t row = 0; row < rows->count && known.count <= most; row++) {
        const tbn_cell cell = cell_at(&column, tbn_frame_place(rows, row));
        uint32_t code = tbn_map_find(&known, digest_of(cell));
        if (code == TBN_ABSENT) {
            code = known.count;
            TBN_TRY_GOTO(TBN_RESERVE(context, *distinct, capacity, (size_t)code + 1));
            (*distinct)[code] = cell;
            TBN_TRY_GOTO(tbn_map_add(context, &known, digest_of(cell)));
            if (code == TBN_NARROW_STATES) TBN_TRY_GOTO(widen_codes(context, texts, row));
        }
        if (known.count <= TBN_NARROW_STATES)
            ((uint8_t *)texts->codes)[row] = (uint8_t)code;
        else
            ((uint32_t *)texts->codes)[row] = code;
    }
    texts->coded_count = known.count;
done:
    tbn_map_clear(&known);
    return status;
}

tbn_status tbn_frame_code(tbn_context *context, const tbn_frame_column *column,
                          const tbn_frame_rows *rows, size_t most, tbn_texts *texts,
                          tbn_cell **distinct) {
    *texts = (tbn_texts){.row_count = rows->count, .coded_rows = rows->count};
    texts->codes = tbn_allocate_bulk(rows->count, 1);
    if (!texts->codes) return TBN_NO_MEMORY(context);
    const size_t bound = rows->places ? 0 : narrow(column, rows->count, texts->codes);
    TBN_TRY(bound ? code_small(context, column, bound, texts, distinct)
                  : code_any(context, column, rows, most, texts, distinct));
    texts->count = texts->coded_count;
    if (texts->count > most) tbn_texts_clear(texts);
    return TBN_OK;
}

bool tbn_frame_numbers(const tbn_frame_column *source, const tbn_frame_rows *rows,
                       double *numbers) {
    const tbn_frame_column column = *source;
    const bool real = column.type >= TBN_CELL_FLOAT32;
    for (size_t row = 0; row < rows->count; row++) {
        const tbn_cell cell = cell_at(&column, tbn_frame_place(rows, row));
        double number = (double)(int64_t)cell.bits;
        if (real) memcpy(&number, &cell.bits, sizeof number);
        if (fabs(number) >= (real ? INFINITY : 0x1p53)) return false;
        if (number < 0 && column.type == TBN_CELL_UINT64) return false;
        numbers[row] = cell.missing ? NAN : number;
    }
    return true;
}
