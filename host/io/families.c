#include <tallybn/families.h>

#include "base/memory.h"
#include "io/csv_guard.h"
#include "io/input.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_FAMILIES = 1 << 20,
    BATCH_PARENTS = 1 << 22,
    FIRST_BUFFER_SIZE = 1 << 16,
    LONGEST_LINE = 1 << 24
};

typedef struct list_reader {
    tbn_context *context;
    const tbn_table *table;
    const char *source;
    tbn_families_callback callback;
    void *data;
    tbn_phase callers_phase;

    char *buffer;
    size_t buffer_capacity;
    size_t line;
    size_t *named_on; /* for each column, the last line that named it */
    tbn_family *families;
    size_t family_count, family_capacity;
    uint32_t *parents; /* of the batch's families, one after another */
    size_t parent_count, parent_capacity;
} list_reader;

#define FAIL_AT_LINE(reader, status, format, ...)                                                  \
    TBN_FAIL((reader)->context, status, "%s, line %zu: " format, (reader)->source, (reader)->line, \
             __VA_ARGS__)

/* Undoes, in place, what a spreadsheet or tbn_csv_write_field does to a name. */
static char *unquote(char *name) {
    size_t length = strlen(name);
    if (length > 1 && name[0] == '"' && name[length - 1] == '"') {
        size_t kept = 0;
        for (size_t i = 1; i + 1 < length; i++) {
            if (name[i] == '"' && name[i + 1] == '"') i++;
            name[kept++] = name[i];
        }
        name[kept] = '\0';
        length = kept;
    }
    return name + tbn_csv_has_guard(name, length);
}

static tbn_status find_column(list_reader *reader, char *name, uint32_t *column) {
    tbn_context *context = reader->context;
    if (tbn_table_find_column(context, reader->table, name, column) == TBN_OK) return TBN_OK;
    name = unquote(name);
    if (tbn_table_find_column(context, reader->table, name, column) == TBN_OK) return TBN_OK;
    return FAIL_AT_LINE(reader, TBN_ERROR_INPUT, "%s%s", tbn_context_message(context),
                        strpbrk(name, ",; ") ? " (a family's names are separated by tabs)" : "");
}

static char *trim(char *text) {
    while (*text == ' ') text++;
    for (char *end = text + strlen(text); end > text && end[-1] == ' '; end--) end[-1] = '\0';
    return text;
}

static tbn_status add_family(list_reader *reader, char *line) {
    tbn_context *context = reader->context;
    tbn_family *family = NULL;
    if (line[strspn(line, " ")] == '\t' && line[strspn(line, " \t")])
        return FAIL_AT_LINE(reader, TBN_ERROR_INPUT, "%s", "the first field, the child, is empty");
    for (char *field = NULL; (field = strsep(&line, "\t"));) {
        field = trim(field);
        if (!*field) continue;
        uint32_t column = 0;
        TBN_TRY(find_column(reader, field, &column));
        if (family && reader->named_on[column] == reader->line)
            return FAIL_AT_LINE(
                reader, TBN_ERROR_INPUT, "'%s' is %s", tbn_table_column_name(reader->table, column),
                column == family->child ? "among its own parents" : "named twice as a parent");
        reader->named_on[column] = reader->line;
        if (family) {
            TBN_TRY(TBN_RESERVE(context, reader->parents, reader->parent_capacity,
                                reader->parent_count + 1));
            reader->parents[reader->parent_count++] = column;
            family->parent_count++;
        } else {
            TBN_TRY(TBN_RESERVE(context, reader->families, reader->family_capacity,
                                reader->family_count + 1));
            family = &reader->families[reader->family_count++];
            *family = (tbn_family){.child = column};
        }
    }
    return TBN_OK;
}

static tbn_status deliver(list_reader *reader) {
    const size_t count = reader->family_count;
    if (count == 0) return TBN_OK;
    for (size_t i = 0, first = 0; i < count; first += reader->families[i++].parent_count)
        if (reader->families[i].parent_count) reader->families[i].parents = reader->parents + first;
    reader->family_count = reader->parent_count = 0;

    tbn_enter_phase(reader->context, reader->callers_phase);
    const tbn_status status = reader->callback(reader->data, reader->families, count);
    tbn_enter_phase(reader->context, TBN_PHASE_LOAD);
    return status;
}

/* Takes the whole lines of `text`, which has a NUL after its `size` bytes, and sets `used` to
 * their length. A line ends with LF, CR or CRLF, or with the file. */
static tbn_status add_lines(list_reader *reader, char *text, size_t size, bool last, size_t *used) {
    for (*used = 0; *used < size;) {
        char *line = text + *used;
        const size_t length = strcspn(line, "\r\n");
        if (!last && *used + length + 1 >= size) break; /* its end, or half of it, is to come */
        reader->line++;
        if (tbn_utf8_prefix(line, length) < length || (!line[length] && *used + length < size))
            return FAIL_AT_LINE(reader, TBN_ERROR_INPUT, "%s", "the text is not UTF-8");
        *used += length + 1 + (line[length] == '\r' && line[length + 1] == '\n');
        line[length] = '\0';
        if (reader->line == 1 && !strncmp(line, "\xef\xbb\xbf", 3)) line += 3;
        TBN_TRY(add_family(reader, line));
        if (reader->family_count >= BATCH_FAMILIES || reader->parent_count >= BATCH_PARENTS)
            TBN_TRY(deliver(reader));
    }
    return TBN_OK;
}

static tbn_status read_list(list_reader *reader, tbn_input *input) {
    for (size_t size = 0, room = FIRST_BUFFER_SIZE;;) {
        size_t got = 0, used = 0;
        TBN_TRY(tbn_poll(reader->context));
        TBN_TRY(TBN_RESERVE(reader->context, reader->buffer, reader->buffer_capacity, room + 1));
        char *buffer = reader->buffer;
        TBN_TRY(tbn_input_read(reader->context, input, buffer + size, room - size, &got));
        size += got;
        buffer[size] = '\0';
        const bool last = size < room;
        TBN_TRY(add_lines(reader, buffer, size, last, &used));
        if (last) return deliver(reader);
        if (used == 0 && room == LONGEST_LINE) {
            reader->line++;
            return FAIL_AT_LINE(reader, TBN_ERROR_LIMIT, "the line is longer than %d MiB",
                                LONGEST_LINE >> 20);
        }
        if (used == 0) room *= 2;
        size -= used;
        memmove(buffer, buffer + used, size);
    }
}

tbn_status tbn_families_read(tbn_context *context, const tbn_table *table, const char *path,
                             tbn_families_callback callback, void *data) {
    list_reader reader = {.context = context,
                          .table = table,
                          .source = tbn_input_name(path),
                          .callback = callback,
                          .data = data,
                          .callers_phase = tbn_enter_phase(context, TBN_PHASE_LOAD)};
    tbn_input *input = NULL;
    tbn_status status = TBN_OK;
    TBN_TRY_GOTO(tbn_input_open(context, path, NULL, &input));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, reader.named_on, tbn_table_column_count(table)));
    status = read_list(&reader, input);
done:
    tbn_input_close(input);
    free(reader.buffer);
    free(reader.named_on);
    free(reader.families);
    free(reader.parents);
    tbn_enter_phase(context, reader.callers_phase);
    return status;
}
