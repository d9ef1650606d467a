/* Which names and labels are the same, and what a user may have meant by one that matches nothing.
 */
#ifndef TBN_TABLE_SPELLING_H
#define TBN_TABLE_SPELLING_H

#include "base/context.h"
#include "table/dictionary.h"

/* Room for a rewritten text, which its owner frees. Zeroed at first. */
typedef struct tbn_scratch {
    char *text;
    size_t capacity;
} tbn_scratch;

/* What stands for a missing cell by default. */
enum { TBN_MISSING_MARK_COUNT = 4 };
extern const char *const tbn_missing_marks[TBN_MISSING_MARK_COUNT];

/* Whether a label is such a mark, after any apostrophes. In a file it gets one more in front, which
 * tells the state 'NA from the gap NA, and which tbn_label_of_cell drops. */
bool tbn_label_needs_guard(const char *label);
const char *tbn_label_of_cell(const char *cell);

/* Narrows [*start, *end) to leave out white space at both ends, no-break spaces too. */
void tbn_trim(const char **start, const char **end);

/* The text, trimmed and with its accents composed (NFC): `text` itself, or a text in `scratch`.
 * NULL when out of memory. */
const char *tbn_spelling_clean(const char *text, tbn_scratch *scratch);

/* The length of a label, less the ".0" of a whole number. */
size_t tbn_plain_length(const char *text);

/* A text in `scratch` that is the same for all that tbn_spelling calls alike. NULL when out of
 * memory. */
const char *tbn_spelling_key(const char *text, tbn_scratch *scratch);

/* The known text that is closest to `text`, if it differs only in case and a slip or two. Else
 * NULL. */
const char *tbn_near_miss(const tbn_dictionary *known, const char *text);

/* TBN_ERROR_INPUT, with a message that offers the near miss among `names`. */
TBN_MUST_CHECK tbn_status tbn_fail_unknown_column(tbn_context *context, const tbn_dictionary *names,
                                                  const char *name);

#endif
