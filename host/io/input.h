/* The bytes of a file or of standard input, unzipped and in UTF-8. */
#ifndef TBN_IO_INPUT_H
#define TBN_IO_INPUT_H

#include "base/context.h"
#include "base/utf8.h"

typedef struct tbn_input tbn_input;

/* What messages call `path`: itself, or "standard input" for "-". */
const char *tbn_input_name(const char *path);

/* Opens a file, or standard input for "-". Gzip is known by its content. `encoding` is a name that
 * iconv knows, or NULL to pass the bytes through unchecked. `path` must outlive the input. */
TBN_MUST_CHECK tbn_status tbn_input_open(tbn_context *context, const char *path,
                                         const char *encoding, tbn_input **input);
void tbn_input_close(tbn_input *input);

/* Reads `capacity` bytes, or fewer at the end alone. */
TBN_MUST_CHECK tbn_status tbn_input_read(tbn_context *context, tbn_input *input, char *buffer,
                                         size_t capacity, size_t *size);

/* The share of the file that has been read, or 0 if its size is unknown. */
double tbn_input_share(const tbn_input *input);

/* Reads a whole file, less any byte order mark, and puts a NUL after its `size` bytes. More than
 * `limit` bytes is TBN_ERROR_LIMIT. The caller frees `text`, which is NULL on failure. */
TBN_MUST_CHECK tbn_status tbn_input_read_all(tbn_context *context, const char *path, size_t limit,
                                             char **text, size_t *size);

#endif
