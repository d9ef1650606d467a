#include "support/reading.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

reading_state reading;
static char *description;

static void keep_notice(void *data, const char *text) {
    (void)data;
    ck_assert_msg(!*reading.notice || reading.options.time, "a second notice: %s", text);
    snprintf(reading.notice, sizeof reading.notice, "%s", text);
}

static bool cancelled(void *data) {
    (void)data;
    return reading.polls_left >= 0 && reading.polls_left-- == 0;
}

void reading_start(void) {
    reading = (reading_state){.path = "/tmp/tallybn-table-XXXXXX", .polls_left = -1};
    reading.context =
        tbn_context_create(&(tbn_callbacks){.notice = keep_notice, .cancelled = cancelled});
    tbn_read_options_init(&reading.options);
    ck_assert_int_eq(close(mkstemp(reading.path)), 0);
}

void reading_end(void) {
    tbn_table_destroy(reading.table);
    tbn_context_destroy(reading.context);
    unlink(reading.path);
    free(description);
    description = NULL;
}

tbn_status read_path(const char *path) {
    tbn_table_destroy(reading.table);
    reading.notice[0] = '\0';
    return tbn_table_read(reading.context, path, &reading.options, &reading.table);
}

tbn_status read_bytes(const char *bytes, size_t size) {
    unlink(reading.path); /* some file systems flush a file that is truncated and written again */
    FILE *file = fopen(reading.path, "wbx");
    ck_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return read_path(reading.path);
}

tbn_status read_text(const char *text) {
    return read_bytes(text, strlen(text));
}

const char *describe(const tbn_table *table) {
    size_t size;
    free(description);
    FILE *out = open_memstream(&description, &size);
    const uint32_t columns = tbn_table_column_count(table);
    for (uint32_t column = 0; column < columns; column++) {
        fprintf(out, "%s%s{", column ? " " : "", tbn_table_column_name(table, column));
        for (uint32_t state = 0; state < tbn_table_state_count(table, column); state++)
            fprintf(out, "%s%s", state ? "|" : "", tbn_table_state_label(table, column, state));
        fputc('}', out);
    }
    fputc(':', out);
    for (size_t row = 0; row < tbn_table_row_count(table); row++) {
        for (uint32_t column = 0; column < columns; column++) {
            const int32_t state = tbn_table_cell(table, row, column);
            fputc(column ? ',' : ' ', out);
            fputs(state < 0 ? "?" : tbn_table_state_label(table, column, (uint32_t)state), out);
        }
        if (tbn_table_row_weight(table, row) != 1)
            fprintf(out, "*%g", tbn_table_row_weight(table, row));
    }
    fclose(out);
    return description;
}

const char *note_on(const char *column) {
    size_t count;
    const tbn_note *notes = tbn_table_notes(reading.table, &count);
    for (size_t at = 0; at < count; at++)
        if (strcmp(notes[at].column, column) == 0) return notes[at].text;
    return "";
}
