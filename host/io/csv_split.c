#include "io/csv_split.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "io/csv_guard.h"
#include "table/spelling.h"

/* What one word of 64 bytes hands on to the next. */
typedef struct scanner {
    uint64_t inside;   /* all ones within quotes */
    uint64_t may_open; /* 1 after a separator, a newline or a closing quote */
    uint64_t in_blank; /* 1 within a run of blanks, or at the start of a row */
    bool multiline;
} scanner;

static bool follows_blanks(char separator, const char *text, size_t at) {
    if (separator == ' ') return at > 0 && strchr(" \t", text[at - 1]);
    size_t start = at;
    while (start > 0 && text[start - 1] != separator && strchr(" \t", text[start - 1])) start--;
    return start == 0 || text[start - 1] == separator || text[start - 1] == '\n';
}

/* Bit i is the parity of bits 0 to i. */
static inline uint64_t parity(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

/* The bytes within quotes. Each quote toggles the state, except one that would open in the middle
 * of a field: those are taken out, from the first. */
static inline uint64_t find_quoted(scanner *state, char separator, const char *text, size_t at,
                                   uint64_t breaks, uint64_t *quotes) {
    uint64_t inside, allowed = 0;
    for (;;) {
        inside = parity(*quotes) ^ state->inside;
        const uint64_t doubtful =
            *quotes & inside & ~((breaks | *quotes) << 1 | state->may_open | allowed);
        if (!doubtful) break;
        const uint64_t first = doubtful & -doubtful;
        if (follows_blanks(separator, text, at + (size_t)__builtin_ctzll(first)))
            allowed |= first;
        else
            *quotes ^= first;
    }
    state->inside = -(inside >> 63);
    return inside;
}

/* The bytes of the word at `at` that end a field, and in `newlines` those that end a row. */
static inline __attribute__((always_inline)) uint64_t
scan(scanner *state, char separator, const char *text, size_t at, size_t size, uint64_t *newlines) {
    const uint64_t valid = size - at < 64 ? ((uint64_t)1 << (size - at)) - 1 : UINT64_MAX;
    uint64_t separators = tbn_find_byte(text + at, separator),
             quotes = tbn_find_byte(text + at, '"') & valid;
    *newlines = tbn_find_byte(text + at, '\n') & valid;
    if (separator == ' ') {
        separators |= tbn_find_byte(text + at, '\t');
        const uint64_t blanks = separators | *newlines;
        separators &= ~(blanks << 1 | state->in_blank);
        state->in_blank = blanks >> 63;
    }
    uint64_t breaks = (separators & valid) | *newlines;
    if (quotes | state->inside) {
        const uint64_t inside = find_quoted(state, separator, text, at, breaks, &quotes);
        state->multiline |= (*newlines & inside) != 0;
        *newlines &= ~inside;
        breaks &= ~inside;
    }
    state->may_open = (breaks | quotes) >> 63;
    return breaks;
}

size_t tbn_whole_rows(char separator, const char *text, size_t size) {
    if (!memchr(text, '"', size)) {
        const char *last = memrchr(text, '\n', size);
        return last ? (size_t)(last + 1 - text) : 0;
    }
    scanner state = {.may_open = 1, .in_blank = 1};
    size_t end = 0;
    for (size_t at = 0; at < size; at += 64) {
        uint64_t newlines;
        scan(&state, separator, text, at, size, &newlines);
        const size_t after = at + 64 - (size_t)__builtin_clzll(newlines | 1);
        end = newlines ? after : end;
    }
    return end;
}

static tbn_status prepare(tbn_context *context, size_t size, tbn_fields *fields) {
    for (unsigned byte = 0; !fields->capacity && byte < 256; byte++)
        for (uint32_t bit = 0; bit < 8; bit++)
            if (byte >> bit & 1) fields->places[byte][fields->bit_counts[byte]++] = bit;
    if (size + 64 <= fields->capacity) return TBN_OK;
    /* Room for a field in every byte. Only the pages that are used cost memory. */
    free(fields->starts);
    free(fields->ends);
    fields->capacity = 2 * size + 64;
    fields->starts = malloc(fields->capacity * sizeof *fields->starts);
    fields->ends = malloc(fields->capacity * sizeof *fields->ends);
    if (fields->starts && fields->ends) return TBN_OK;
    tbn_fields_clear(fields);
    return TBN_NO_MEMORY(context);
}

tbn_status tbn_split(tbn_context *context, char separator, const char *text, size_t size,
                     tbn_fields *fields) {
    typedef uint32_t vector __attribute__((vector_size(16), aligned(4), may_alias));
    TBN_TRY(prepare(context, size, fields));
    scanner state = {.may_open = 1, .in_blank = 1};
    uint32_t *start = fields->starts, *end = fields->ends;
    *start++ = 0;
    vector base = {1, 1, 1, 1};
    for (size_t at = 0; at < size; at += 64) {
        uint64_t newlines, breaks = scan(&state, separator, text, at, size, &newlines);
        /* Eight places are written for each byte of the mask, and the true ones kept: no branch. */
        for (int step = 0; step < 8; step++, breaks >>= 8, base += 8) {
            const vector *places = (const vector *)fields->places[breaks & 0xff];
            ((vector *)start)[0] = places[0] + base;
            ((vector *)start)[1] = places[1] + base;
            start += fields->bit_counts[breaks & 0xff];
        }
        do {
            *end = (uint32_t)at + 1 + (uint32_t)__builtin_ctzll(newlines | (uint64_t)1 << 63);
            end += newlines != 0;
            newlines &= newlines - 1;
        } while (newlines);
    }
    fields->count = (size_t)(start - fields->starts) - 1;
    fields->text = text;
    fields->row_count = (size_t)(end - fields->ends);
    fields->multiline = state.multiline;
    return TBN_OK;
}

void tbn_fields_clear(tbn_fields *fields) {
    free(fields->starts);
    free(fields->ends);
    memset(fields, 0, sizeof *fields);
}

static bool is_quoted(const char *start, const char *end) {
    return end - start >= 2 && *start == '"' && end[-1] == '"';
}

tbn_span tbn_field_view(const tbn_fields *fields, uint32_t field) {
    const char *start = fields->text + fields->starts[field];
    const char *end = fields->text + fields->starts[field + 1] - 1;
    tbn_trim(&start, &end);
    if (is_quoted(start, end)) {
        start++, end--;
        tbn_trim(&start, &end);
    }
    return (tbn_span){start, (size_t)(end - start)};
}

bool tbn_field_is_sound(const tbn_fields *fields, uint32_t field) {
    const char *start = fields->text + fields->starts[field];
    const char *end = fields->text + fields->starts[field + 1] - 1;
    tbn_trim(&start, &end);
    if (start == end || *start != '"') return true;
    for (start++; start + 1 < end; start++)
        if (*start == '"' && *++start != '"') return false;
    return start + 1 == end && *start == '"';
}

const char *tbn_field_clean(char *text, size_t length) {
    const char *start = text, *end = text + length;
    /* Most fields start and end with a letter or a digit. */
    if (length == 0 || (signed char)*start <= '\'' || (signed char)end[-1] <= '\'') {
        tbn_trim(&start, &end);
        if (is_quoted(start, end)) {
            char *to = text;
            for (start++, end--; start < end; start++) {
                start += (*start == '"' && start[1] == '"' && start + 1 < end) ||
                         (*start == '\r' && start[1] == '\n');
                *to++ = *start;
            }
            start = text;
            end = to;
            tbn_trim(&start, &end);
        }
        start += tbn_csv_has_guard(start, (size_t)(end - start));
    }
    text[end - text] = '\0';
    return start;
}

size_t tbn_count_lines(const char *text, size_t size) {
    size_t lines = 0;
    for (size_t at = 0; at < size; at++) lines += text[at] == '\n';
    return lines;
}
