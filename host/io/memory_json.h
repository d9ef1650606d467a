/* A memory as a JSON object, which is a file of its own or a field of a network's node.
 * docs/formats.md describes it. */
#ifndef TBN_IO_MEMORY_JSON_H
#define TBN_IO_MEMORY_JSON_H

#include <jansson.h>

#include "memory/memory.h"

/* Writes the fields, each on a line of its own after `indent`, and with commas between them. */
TBN_MUST_CHECK tbn_status tbn_memory_write_fields(tbn_context *context, const tbn_memory *memory,
                                                  const char *indent, FILE *stream);

/* `object` was parsed with JSON_DECODE_INT_AS_REAL. The caller destroys `memory` even on failure,
 * and adds to the message where the object lies. */
TBN_MUST_CHECK tbn_status tbn_memory_of_json(tbn_context *context, const json_t *object,
                                             tbn_memory **memory);

/* The same two for the field "answers" (answers_json.c). The memory has its variables and lags. */
TBN_MUST_CHECK tbn_status tbn_answers_write_json(tbn_context *context, const tbn_memory *memory,
                                                 const char *indent, FILE *stream);
TBN_MUST_CHECK tbn_status tbn_answers_of_json(tbn_context *context, const json_t *object,
                                              tbn_memory *memory);

#endif
