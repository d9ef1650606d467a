/* Hands out the text of a table in blocks of whole rows. */
#ifndef TBN_IO_CSV_SOURCE_H
#define TBN_IO_CSV_SOURCE_H

#include "io/csv_split.h"
#include "io/input.h"

/* The longest row, and so the longest field. It also bounds what an unclosed quote can cost. */
enum { TBN_MAX_ROW_MIB = 64, TBN_MAX_ROW_SIZE = TBN_MAX_ROW_MIB << 20 };

typedef struct tbn_buffer {
    char *text;
    size_t size, capacity;
} tbn_buffer;

typedef struct tbn_source {
    tbn_input *input;
    const char *name;
    tbn_buffer pending; /* read, and not yet handed out */
    bool ended;         /* nothing follows `pending`, which then ends in a newline */
    bool old_mac;       /* lines end in '\r', which is read as '\n' */
    char separator;
    uint32_t footer; /* lines at the end to hold back */
    bool copying;    /* all that is read is added to `copy`, with a newline and padding after it */
    tbn_buffer copy;
} tbn_source;

/* Puts the file and the line before the context's message, and returns `status`. */
TBN_MUST_CHECK tbn_status tbn_source_locate(tbn_context *context, const tbn_source *source,
                                            size_t line, tbn_status status);

#define TBN_FAIL_IN(context, source, line, ...)                                                    \
    (tbn_set_message(context, __VA_ARGS__),                                                        \
     tbn_source_locate(context, source, line, TBN_ERROR_INPUT))

/* Reads until `pending` holds `size` bytes, or all that are left. */
TBN_MUST_CHECK tbn_status tbn_source_peek(tbn_context *context, tbn_source *source, size_t size);

/* Forgets the first `size` pending bytes. */
void tbn_source_skip(tbn_source *source, size_t size);

/* The size of the whole rows at the start of `buffer`, short of the footer. */
size_t tbn_source_whole_rows(const tbn_source *source, const tbn_buffer *buffer);

/* Fills `block` with about `size` bytes of whole rows; with none at the end. `stuck` is set if the
 * failure is that the next row never ends, and the message then lacks its file and line. */
TBN_MUST_CHECK tbn_status tbn_source_take(tbn_context *context, tbn_source *source, size_t size,
                                          tbn_buffer *block, bool *stuck);

/* Refuses text that is not UTF-8, and sets `line` to the number of lines before the fault. */
TBN_MUST_CHECK tbn_status tbn_check_text(tbn_context *context, const char *text, size_t size,
                                         size_t *line);

#endif
