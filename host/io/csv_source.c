#include "io/csv_source.h"

#include <string.h>

#include "base/memory.h"

tbn_status tbn_source_locate(tbn_context *context, const tbn_source *source, size_t line,
                             tbn_status status) {
    return TBN_FAIL(context, status, "%s, line %zu: %s", source->name, line,
                    tbn_context_message(context));
}

static tbn_status reserve(tbn_context *context, tbn_buffer *buffer, size_t size) {
    return TBN_RESERVE(context, buffer->text, buffer->capacity, size + 1 + TBN_TEXT_PADDING);
}

static tbn_status keep(tbn_context *context, tbn_buffer *kept, const char *text, size_t size) {
    TBN_TRY(reserve(context, kept, kept->size + size));
    memcpy(kept->text + kept->size, text, size);
    kept->size += size;
    kept->text[kept->size] = '\n';
    memset(kept->text + kept->size + 1, 0, TBN_TEXT_PADDING);
    return TBN_OK;
}

static tbn_status fill(tbn_context *context, tbn_source *source, tbn_buffer *buffer, size_t size) {
    if (source->ended || buffer->size >= size) return TBN_OK;
    TBN_TRY(reserve(context, buffer, size));
    char *text = buffer->text + buffer->size;
    size_t read;
    TBN_TRY(tbn_input_read(context, source->input, text, size - buffer->size, &read));
    if (source->copying) TBN_TRY(keep(context, &source->copy, text, read));
    for (size_t at = 0; source->old_mac && at < read; at++)
        if (text[at] == '\r') text[at] = '\n';
    buffer->size += read;
    source->ended = buffer->size < size;
    if (source->ended && buffer->size > 0 && buffer->text[buffer->size - 1] != '\n')
        buffer->text[buffer->size++] = '\n';
    memset(buffer->text + buffer->size, 0, TBN_TEXT_PADDING);
    return TBN_OK;
}

tbn_status tbn_source_peek(tbn_context *context, tbn_source *source, size_t size) {
    return fill(context, source, &source->pending, size);
}

void tbn_source_skip(tbn_source *source, size_t size) {
    source->pending.size -= size;
    memmove(source->pending.text, source->pending.text + size, source->pending.size);
}

/* Where the footer would start, if the text ended here. */
static size_t before_footer(const tbn_source *source, const tbn_buffer *buffer) {
    const char *text = buffer->text;
    size_t end = buffer->size;
    for (uint32_t line = 0; line < source->footer && end > 0; line++) {
        while (end > 0 &&
               (text[end - 1] == source->separator || strchr("\" \t\r\n", text[end - 1])))
            end--;
        while (end > 0 && text[end - 1] != '\n') end--;
    }
    return end;
}

size_t tbn_source_whole_rows(const tbn_source *source, const tbn_buffer *buffer) {
    return tbn_whole_rows(source->separator, buffer->text, before_footer(source, buffer));
}

static tbn_status copy(tbn_context *context, tbn_buffer *to, const char *text, size_t size) {
    TBN_TRY(reserve(context, to, size));
    memcpy(to->text, text, size);
    memset(to->text + size, 0, TBN_TEXT_PADDING);
    to->size = size;
    return TBN_OK;
}

tbn_status tbn_source_take(tbn_context *context, tbn_source *source, size_t size, tbn_buffer *block,
                           bool *stuck) {
    TBN_TRY(copy(context, block, source->pending.text, source->pending.size));
    size_t whole;
    for (;; size = TBN_MIN(2 * block->size + 1, TBN_MAX_ROW_SIZE)) {
        TBN_TRY(fill(context, source, block, size));
        whole = tbn_source_whole_rows(source, block);
        if (whole > 0 || source->ended || block->size >= TBN_MAX_ROW_SIZE) break;
    }
    *stuck = whole == 0 && (!source->ended || before_footer(source, block) > 0);
    if (*stuck && source->ended)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "a quote is opened and never closed");
    if (*stuck)
        return TBN_FAIL(context, TBN_ERROR_LIMIT,
                        "the row is past the limit of %d MiB, or a quote is never closed",
                        TBN_MAX_ROW_MIB);
    TBN_TRY(copy(context, &source->pending, block->text + whole, block->size - whole));
    block->size = whole;
    return TBN_OK;
}

tbn_status tbn_check_text(tbn_context *context, const char *text, size_t size, size_t *line) {
    const size_t valid = tbn_utf8_prefix(text, size);
    if (valid == size) return TBN_OK;
    *line = tbn_count_lines(text, valid);
    if (text[valid] == '\0')
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "there is a NUL byte, so this is not text; save a workbook as CSV, and "
                        "read UTF-16 with --encoding UTF-16");
    return TBN_FAIL(context, TBN_ERROR_INPUT,
                    "the text is not UTF-8 (byte 0x%02X); name its encoding, such as --encoding %s",
                    (unsigned char)text[valid],
                    valid == 0 && (unsigned char)*text >= 0xfe ? "UTF-16" : "windows-1252");
}
