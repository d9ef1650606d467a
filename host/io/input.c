#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "io/claims.h"

enum { STEP = 1 << 16 };

struct tbn_input {
    const char *name;
    gzFile file;
    off_t size; /* 0 for a pipe */
    /* The rest is for another encoding. */
    const char *encoding;
    iconv_t converter;
    char *raw, *text; /* STEP bytes each: before and after conversion */
    size_t raw_size, text_start, text_end, line;
};

const char *tbn_input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static tbn_status open_converter(tbn_context *context, tbn_input *input, const char *encoding) {
    input->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)input->converter == -1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "there is no encoding \"%s\"; `iconv -l` lists them", encoding);
    input->encoding = encoding;
    input->line = 1;
    TBN_TRY(TBN_ALLOCATE(context, input->raw, STEP));
    return TBN_ALLOCATE(context, input->text, STEP);
}

static tbn_status open_file(tbn_context *context, tbn_input *input, const char *path) {
    const bool standard = strcmp(path, "-") == 0;
    if (standard && tbn_context_membership(context)->team.member_count > 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "standard input cannot be read by several processes; name a file");
    const int descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return TBN_FAIL(context, TBN_ERROR_IO, "cannot open %s: %s", input->name, strerror(errno));
    struct stat facts = {0};
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode)) input->size = facts.st_size;
    input->file = gzdopen(descriptor, "rb");
    if (input->file) return tbn_claim_file(context, &facts, input->name, TBN_USE_READ);
    close(descriptor);
    return TBN_NO_MEMORY(context);
}

tbn_status tbn_input_open(tbn_context *context, const char *path, const char *encoding,
                          tbn_input **input) {
    TBN_TRY(TBN_ALLOCATE(context, *input, 1));
    (*input)->name = tbn_input_name(path);
    tbn_status status = encoding ? open_converter(context, *input, encoding) : TBN_OK;
    if (status == TBN_OK) status = open_file(context, *input, path);
    if (status != TBN_OK) {
        tbn_input_close(*input);
        *input = NULL;
    }
    return status;
}

void tbn_input_close(tbn_input *input) {
    if (!input) return;
    if (input->file) gzclose(input->file);
    if (input->encoding) iconv_close(input->converter);
    free(input->raw);
    free(input->text);
    free(input);
}

static tbn_status read_bytes(tbn_context *context, tbn_input *input, char *buffer, size_t capacity,
                             size_t *size) {
    *size = gzfread(buffer, 1, capacity, input->file);
    const int cause = errno;
    int error;
    gzerror(input->file, &error);
    if (error == Z_OK) return TBN_OK;
    if (error == Z_MEM_ERROR) return TBN_NO_MEMORY(context);
    if (error == Z_ERRNO)
        return TBN_FAIL(context, TBN_ERROR_IO, "cannot read %s: %s", input->name, strerror(cause));
    return TBN_FAIL(context, TBN_ERROR_INPUT, "%s: the gzip data is %s", input->name,
                    error == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* Fills `text` again. It stays empty only at the end. */
static tbn_status convert(tbn_context *context, tbn_input *input) {
    size_t size;
    TBN_TRY(
        read_bytes(context, input, input->raw + input->raw_size, STEP - input->raw_size, &size));
    input->raw_size += size;
    char *from = input->raw, *to = input->text;
    size_t room = STEP;
    /* At the end, a converter gives up a letter that it held back in case an accent followed. */
    const bool ended = input->raw_size == 0;
    const size_t result =
        iconv(input->converter, ended ? NULL : &from, &input->raw_size, &to, &room);
    memmove(input->raw, from, input->raw_size);
    input->text_start = 0;
    input->text_end = STEP - room;
    for (size_t at = 0; at < input->text_end; at++) input->line += input->text[at] == '\n';
    if (input->text_end > 0) return TBN_OK;
    if (result != (size_t)-1) return ended ? TBN_OK : convert(context, input);
    return TBN_FAIL(context, TBN_ERROR_INPUT, "%s, line %zu: the text is not %s; check --encoding",
                    input->name, input->line, input->encoding);
}

tbn_status tbn_input_read(tbn_context *context, tbn_input *input, char *buffer, size_t capacity,
                          size_t *size) {
    if (!input->encoding) return read_bytes(context, input, buffer, capacity, size);
    for (*size = 0; *size < capacity;) {
        if (input->text_start == input->text_end) TBN_TRY(convert(context, input));
        const size_t step = TBN_MIN(capacity - *size, input->text_end - input->text_start);
        if (step == 0) break;
        memcpy(buffer + *size, input->text + input->text_start, step);
        input->text_start += step;
        *size += step;
    }
    return TBN_OK;
}

double tbn_input_share(const tbn_input *input) {
    const off_t offset = input->size > 0 ? gzoffset(input->file) : 0;
    return offset > 0 ? (double)TBN_MIN(offset, input->size) / (double)input->size : 0;
}

tbn_status tbn_input_read_all(tbn_context *context, const char *path, size_t limit, char **text,
                              size_t *size) {
    tbn_status status;
    tbn_input *input = NULL;
    size_t capacity = 0;
    *text = NULL;
    *size = 0;
    TBN_TRY_GOTO(tbn_input_open(context, path, NULL, &input));
    for (size_t step = STEP; step == STEP; *size += step) {
        TBN_TRY_GOTO(tbn_poll(context));
        TBN_TRY_GOTO(TBN_RESERVE(context, *text, capacity, *size + STEP));
        TBN_TRY_GOTO(tbn_input_read(context, input, *text + *size, STEP, &step));
        if (*size + step > limit)
            TBN_TRY_GOTO(TBN_FAIL(context, TBN_ERROR_LIMIT, "%s is past the limit of %zu bytes",
                                  input->name, limit));
    }
    if (*size >= 3 && memcmp(*text, "\xef\xbb\xbf", 3) == 0) memmove(*text, *text + 3, *size -= 3);
    (*text)[*size] = '\0';
done:
    tbn_input_close(input);
    if (status != TBN_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}
