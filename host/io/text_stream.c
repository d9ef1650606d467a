/* The C library's open_memstream drops what it has no room for, and sets no error. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/output.h>

#include "base/memory.h"

typedef struct sink {
    char **text;
    size_t *size, capacity;
} sink;

static ssize_t append(void *data, const char *bytes, size_t count) {
    sink *self = data;
    if (!TBN_MAKE_ROOM(*self->text, self->capacity, *self->size + count + 1)) return 0;
    memcpy(*self->text + *self->size, bytes, count);
    *self->size += count;
    (*self->text)[*self->size] = '\0';
    return (ssize_t)count;
}

static int tell(void *data, off64_t *offset, int whence) {
    if (*offset != 0 || whence != SEEK_CUR) return -1;
    *offset = (off64_t) * ((sink *)data)->size;
    return 0;
}

static int release(void *data) {
    free(data);
    return 0;
}

FILE *tbn_text_stream_open(char **text, size_t *size) {
    sink *self = malloc(sizeof *self);
    *text = calloc(1, 1);
    *size = 0;
    if (self) *self = (sink){text, size, 1};
    const cookie_io_functions_t functions = {.write = append, .seek = tell, .close = release};
    FILE *stream = self && *text ? fopencookie(self, "w", functions) : NULL;
    if (!stream) free(self);
    return stream;
}

tbn_status tbn_text_stream_close(tbn_context *context, FILE *stream) {
    if (!stream) return TBN_NO_MEMORY(context);
    const bool failed = ferror(stream);
    return fclose(stream) != 0 || failed ? TBN_NO_MEMORY(context) : TBN_OK;
}
