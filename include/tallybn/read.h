/* Reading a table from a file, as people save them. docs/tables.md has the rules. */
#ifndef TALLYBN_READ_H
#define TALLYBN_READ_H

#include <tallybn/frame.h>
#include <tallybn/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_strings {
    const char *const *items;
    size_t count;
} tbn_strings;

/* The states of a column, given in advance. They keep this order, and need not all occur. */
typedef struct tbn_declaration {
    const char *name;
    uint32_t state_count;
    /* One for each state. Without `cuts`, any other value in the column is an error. With `cuts`
     * they name the bins, and may be NULL. With neither, the file decides the states. */
    const char *const *labels;
    const double *cuts; /* NULL, or state_count - 1 cut points, as from tbn_table_cuts */
} tbn_declaration;

/* For `skip`, `header` and `footer`: the reader decides. It refuses a file that leaves it in doubt.
 */
#define TBN_DETECT UINT32_MAX

/* What to do with labels of one column that differ only in case, spacing, the style of their
 * punctuation or a final full stop, such as Yes and yes. */
typedef enum tbn_spelling {
    TBN_SPELLING_REFUSE = 0,
    TBN_SPELLING_KEEP,
    TBN_SPELLING_FOLD
} tbn_spelling;

typedef enum tbn_binning { TBN_BINNING_QUANTILES = 0, TBN_BINNING_WIDTHS } tbn_binning;

/* How to read a date such as 01/02/03. By default it is the one order that suits every time. */
typedef enum tbn_date_order {
    TBN_DATE_ORDER_DETECT = 0,
    TBN_DATE_ORDER_DMY,
    TBN_DATE_ORDER_MDY,
    TBN_DATE_ORDER_YMD
} tbn_date_order;

/* What becomes of missing cells. docs/tables.md says what each call does with them. */
typedef enum tbn_gap_method {
    TBN_GAPS_EM = 0, /* networks are learned, fitted and scored on all rows */
    TBN_GAPS_DROP,   /* on the complete rows alone */
    TBN_GAPS_STATE   /* a column's gaps are one more state, TBN_GAP_LABEL */
} tbn_gap_method;

#define TBN_GAP_LABEL "(missing)"

typedef struct tbn_read_options {
    size_t size; /* set by tbn_read_options_init */

    /* NULL, or columns to read in place of the file. The path then only names them in messages, and
     * the options on a file's layout have no effect. */
    const tbn_frame *frame;

    /* Set this to learn a network: it also bins whole numbers with many values, and leaves out row
     * numbers, free text and columns that are mostly missing. Otherwise only fractions with many
     * values are binned, and no column is left out unasked. */
    bool tidy;

    const char *encoding; /* a name that iconv knows, or NULL for UTF-8 */
    char separator;       /* 0 finds a comma, semicolon, tab, bar or space */
    char decimal;         /* '.' or ',', or 0 to find it */
    uint32_t skip;        /* lines above the header */
    uint32_t header;      /* rows of names, which are joined; with 0 the columns are V1, V2, ... */
    uint32_t footer;      /* lines below the data, such as totals, not counting blank ones */
    tbn_strings na;       /* texts of a missing cell, beside ""; at first NA, N/A, NaN and ? */
    tbn_gap_method gaps;
    tbn_spelling spelling;

    uint32_t bins; /* the most for a column of measurements */
    tbn_binning binning;

    tbn_strings columns;     /* if there are any, read these alone, in the file's order */
    tbn_strings drop;        /* leave these out */
    tbn_strings keep;        /* never leave these out */
    tbn_strings bin;         /* bin these, however few their values */
    tbn_strings categorical; /* keep every spelling in these as a state, also of numbers */
    tbn_strings items; /* labels, never numbers or left out; spelled by the rules, as ids are */
    bool find_items;   /* also read, as such, any column that is named like item or skill_id */
    const char *interventions; /* NULL, or that column of tbn_knowledge, which is read as text */

    const char *counts;  /* NULL, or a column that says how often its row is repeated */
    const char *weights; /* NULL, or survey weights, which are scaled to the effective size */

    /* With `time` or `events`, the rows are sorted into sequences: see tallybn/times.h. */
    const char *time; /* NULL, or the column of times */
    const char *id;   /* NULL, or the column of subjects */
    const char *step; /* such as "0.5" or "3 months"; NULL for the commonest one */
    bool events;      /* time only orders the rows; with no `time`, they are in order */
    tbn_date_order date_order;

    bool keep_numbers; /* binned columns keep their numbers too, for tbn_table_numbers */
    bool keep_gaps;    /* with `tidy`, a static column's value still fills no other rows */
    /* For tbn_info, unless `gaps` says otherwise: a column's gaps become its last state, so that a
     * view keeps every row, and each measure leaves out only the gaps of its own columns. */
    bool pairwise;
    bool keep_source; /* set by tbn_table_read_to_fill */

    const tbn_declaration *declarations;
    size_t declaration_count;

    /* To match a stored model: the table has exactly the declared columns, in their order, and the
     * file's other columns are ignored. */
    bool declared_only;
    bool allow_absent;  /* with declared_only: a column that the file lacks is missing throughout */
    bool allow_unknown; /* a value that is like none of the declared states is missing */
    /* For results that must line up with the rows: a row of empty cells is not passed over. A blank
     * line still is, unless the file has one column. It has no effect with counts, weights, times
     * or ids. */
    bool keep_empty_rows;
} tbn_read_options;

TBN_API void tbn_read_options_init(tbn_read_options *options);

/* Reads delimited text or a GOBNILP .dat file, gzipped or not. The path "-" is standard input.
 * `options` may be NULL. States that are not declared are numbered in the order of their labels, so
 * the order of the rows changes nothing. One notice sums up tbn_table_notes. A file that is
 * malformed or ambiguous is TBN_ERROR_INPUT, with a message that names the line and the cause.
 * Cost: one pass on all cores, and about a byte of memory for each cell. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_read(tbn_context *context, const char *path,
                                                 const tbn_read_options *options,
                                                 tbn_table **table);

#ifdef __cplusplus
}
#endif
#endif
