/* Reading tables from text, and describing them as text. */
#ifndef TESTS_SUPPORT_READING_H
#define TESTS_SUPPORT_READING_H

#include "support/suite.h"

/* A fixture: `reading` has a context, default options, and the last table and notice. */
typedef struct reading_state {
    tbn_context *context;
    tbn_read_options options;
    tbn_table *table;
    char path[64];
    char notice[4096];
    int polls_left; /* before it is cancelled; negative for never */
} reading_state;

extern reading_state reading;
void reading_start(void);
void reading_end(void);

#define STRINGS(...)                                                                               \
    ((tbn_strings){(const char *const[]){__VA_ARGS__},                                             \
                   sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *)})

/* Write `reading.path`, and read it into `reading.table`. */
tbn_status read_bytes(const char *bytes, size_t size);
tbn_status read_text(const char *text);
tbn_status read_path(const char *path);

/* Such as "a{x|y} b{1|2}: x,2 ?,1*3": the columns' states, and the rows with any weights. The text
 * lasts until the next call. */
const char *describe(const tbn_table *table);

/* The text of the first note on a column, or "". */
const char *note_on(const char *column);

#define assert_reads(text, expected)                                                               \
    do {                                                                                           \
        assert_ok(reading.context, read_text(text));                                               \
        ck_assert_str_eq(describe(reading.table), expected);                                       \
    } while (0)

#define assert_refused(text, words)                                                                \
    assert_fails(reading.context, read_text(text), TBN_ERROR_INPUT, words)

#endif
