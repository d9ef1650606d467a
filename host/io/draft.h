/* A network as its file spells it. Each format's reader fills a draft, in any order, and one place
 * then matches the names, checks the tables and builds the model. */
#ifndef TBN_IO_DRAFT_H
#define TBN_IO_DRAFT_H

#include "base/text.h"
#include "model/model.h"

/* Neighbouring items of one of the draft's lists. */
typedef struct tbn_range {
    size_t first, count;
} tbn_range;

/* Numbers in the draft's dictionary. */
typedef struct tbn_words {
    uint32_t *items;
    size_t count, capacity;
} tbn_words;

typedef struct tbn_draft_variable {
    uint32_t name;
    size_t line;
    tbn_range labels;
} tbn_draft_variable;

typedef struct tbn_draft_table {
    size_t line;
    tbn_range family; /* the child, and then its parents */
    tbn_range entries;
} tbn_draft_table;

typedef enum tbn_entry_kind {
    TBN_ENTRY_ROW,           /* for the parents' states that `given` names */
    TBN_ENTRY_DEFAULT,       /* for every configuration that has no row */
    TBN_ENTRY_CHILD_FASTEST, /* the whole table, row after row, the last parent changing fastest */
    TBN_ENTRY_CHILD_SLOWEST  /* the same, but column after column */
} tbn_entry_kind;

typedef struct tbn_draft_entry {
    tbn_entry_kind kind;
    size_t line;
    tbn_range given;
    tbn_range numbers;
    double weight; /* 0 if unknown */
} tbn_draft_entry;

typedef struct tbn_draft_number {
    double value;
    size_t line;
} tbn_draft_number;

/* Start it zeroed, but for the first two fields. */
typedef struct tbn_draft {
    tbn_context *context;
    const char *source;
    size_t line;         /* which the reader keeps up to date, or 0 if it cannot */
    bool bare;           /* there are only names and arcs */
    char *interventions; /* NULL, or their column */

    tbn_dictionary words;
    tbn_words labels, families, given;
    tbn_draft_variable *variables;
    tbn_draft_table *tables;
    tbn_draft_entry *entries;
    tbn_draft_number *numbers;
    size_t variable_count, table_count, entry_count, number_count;
    size_t variable_capacity, table_capacity, entry_capacity, number_capacity;
} tbn_draft;

/* TBN_ERROR_INPUT, with a message that starts with the source and `line`, unless that is 0. */
#define TBN_DRAFT_FAIL(draft, line, ...)                                                           \
    (tbn_set_message((draft)->context, __VA_ARGS__), tbn_draft_locate(draft, line), TBN_ERROR_INPUT)
void tbn_draft_locate(const tbn_draft *draft, size_t line);

/* Fails, with the line, unless `text` is UTF-8. It starts at the draft's line. */
TBN_MUST_CHECK tbn_status tbn_draft_check_text(const tbn_draft *draft, const char *text,
                                               size_t size);

/* Takes a name or a label, which belongs to the latest variable, table or entry. */
typedef tbn_status tbn_word_taker(tbn_draft *draft, const char *text, size_t length);

tbn_word_taker tbn_draft_set_interventions;
tbn_word_taker tbn_draft_add_variable, tbn_draft_add_label;

TBN_MUST_CHECK tbn_status tbn_draft_add_table(tbn_draft *draft);
tbn_word_taker tbn_draft_add_member; /* the child first */

TBN_MUST_CHECK tbn_status tbn_draft_add_entry(tbn_draft *draft, tbn_entry_kind kind);
tbn_word_taker tbn_draft_add_given;
TBN_MUST_CHECK tbn_status tbn_draft_add_number(tbn_draft *draft, double value);

/* Adds the numbers of `text`, which has commas or white space between them. Counts its lines. */
TBN_MUST_CHECK tbn_status tbn_draft_add_numbers(tbn_draft *draft, const char *text, size_t length);

/* Node i is variable i (draft_model.c). The caller destroys `model` even on failure. */
TBN_MUST_CHECK tbn_status tbn_draft_build(const tbn_draft *draft, tbn_model **model);
void tbn_draft_clear(tbn_draft *draft);

/* For tbn_draft_build: fills the table of a node whose family has its states (draft_table.c). */
typedef struct tbn_draft_scratch {
    uint32_t *states;  /* one for each word; all 0 between calls */
    size_t rough_rows; /* those whose sums were noticeably off */
    size_t rough_line; /* of the first */
} tbn_draft_scratch;
TBN_MUST_CHECK tbn_status tbn_draft_fill_table(const tbn_draft *draft,
                                               const tbn_draft_table *source,
                                               tbn_draft_scratch *scratch, tbn_model *model,
                                               uint32_t node);

#endif
