/* What the reader and the writer of our JSON share. docs/formats.md describes the format. */
#ifndef TBN_IO_JSON_H
#define TBN_IO_JSON_H

#include <stdio.h>

#include "base/context.h"

enum { TBN_JSON_VERSION = 1 };

/* In the order of tbn_note_kind. */
static const char *const tbn_note_kinds[] = {"left_out", "binned", "merged", "missing", "weights"};

/* What went wrong in writing strings. Start it as {0}, and check it once at the end. */
typedef struct tbn_json_faults {
    const char *bad_text; /* one that Jansson refused */
    bool out_of_memory;
} tbn_json_faults;

/* Writes `before` as it is, and then `text` as a string. */
void tbn_json_write_text(tbn_json_faults *faults, FILE *stream, const char *before,
                         const char *text);
TBN_MUST_CHECK tbn_status tbn_json_check(tbn_context *context, const tbn_json_faults *faults);

/* A number, or null for what JSON cannot hold; and an array of them. */
void tbn_json_write_number(FILE *stream, const char *before, double value);
void tbn_json_write_numbers(FILE *stream, const double *values, size_t count);

#endif
