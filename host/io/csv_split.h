/* Finds the fields and rows of delimited text, 64 bytes at a time. A quote opens only at the start
 * of a field, after any blanks, so 5'11" is plain text. Rows end in '\n'; a '\r' before it stays in
 * the last field, as white space. With ' ' as the separator, any run of blanks is one. */
#ifndef TBN_IO_CSV_SPLIT_H
#define TBN_IO_CSV_SPLIT_H

#include "base/context.h"

/* Any text here must be followed by this many readable bytes. */
enum { TBN_TEXT_PADDING = 64 };

/* Zeroed at first, and reusable. */
typedef struct tbn_fields {
    const char *text;
    uint32_t *starts; /* field i is text[starts[i], starts[i + 1] - 1) */
    uint32_t *ends;   /* the offset after each row's newline */
    size_t count, row_count, capacity;
    bool multiline; /* some field holds a newline */
    /* For each byte of a bit mask, the places of its bits and their number. */
    uint32_t places[256][8];
    uint8_t bit_counts[256];
} tbn_fields;

typedef struct tbn_span {
    const char *text;
    size_t length;
} tbn_span;

/* The size of the longest run of whole rows at the start of `text`. */
size_t tbn_whole_rows(char separator, const char *text, size_t size);

/* Splits whole rows, of less than 4 GiB. */
TBN_MUST_CHECK tbn_status tbn_split(tbn_context *context, char separator, const char *text,
                                    size_t size, tbn_fields *fields);
void tbn_fields_clear(tbn_fields *fields);

/* How many fields the row has that starts with field `first`. */
static inline uint32_t tbn_row_width(const tbn_fields *fields, size_t row, uint32_t first) {
    uint32_t width = 1;
    while (fields->starts[first + width] != fields->ends[row]) width++;
    return width;
}

/* A field without the white space and the quotes around it. */
tbn_span tbn_field_view(const tbn_fields *fields, uint32_t field);

/* Whether a field that opens a quote also ends with its closing. */
bool tbn_field_is_sound(const tbn_fields *fields, uint32_t field);

/* Turns a field into its value, in place: without quotes, white space or the apostrophe that guards
 * it in a spreadsheet, and with a NUL at its end. The byte after the field may be overwritten. */
const char *tbn_field_clean(char *text, size_t length);

size_t tbn_count_lines(const char *text, size_t size);

#endif
