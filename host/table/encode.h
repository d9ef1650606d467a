/* Turns a column of texts into states, by the rules of docs/tables.md. Columns are independent, so
 * each may be encoded on a thread of its own, with a context of its own. */
#ifndef TBN_TABLE_ENCODE_H
#define TBN_TABLE_ENCODE_H

#include <tallybn/read.h>

#include "table/texts.h"

/* More values than this are measurements if they are whole numbers, and may be free text if not. */
enum { TBN_MANY_VALUES = 32 };

typedef struct tbn_encoder {
    /* Given by the caller. */
    tbn_context *context;
    const tbn_read_options *options;
    const tbn_declaration *declaration; /* or NULL */
    bool keep, bin, categorical, items; /* the options list this column */
    char decimal;                       /* the mark that the file seems to use, or 0 */
    bool points_may_group;              /* without one, 1.234 is as doubtful as 1,234 */
    bool any_case;                      /* its texts match declared states as if they were folded */
    tbn_texts texts;

    /* The result. The caller gives the column its name, and frees it and `merged`. */
    tbn_table_column column;
    const char *left_out; /* NULL, or why the column has no codes */
    char *merged;         /* NULL, or two spellings that are now one state */
    bool faulted;         /* the failure is at text number `fault` */
    size_t fault;

    /* For each text, while the work goes on. A text whose state is known becomes NULL. */
    uint32_t *states;
    double *values; /* NaN if it is no number */
} tbn_encoder;

TBN_MUST_CHECK tbn_status tbn_encode(tbn_encoder *encoder);

/* Reads the column as row weights, which `survey` scales to the effective number of rows. */
TBN_MUST_CHECK tbn_status tbn_encode_weights(tbn_encoder *encoder, bool survey,
                                             tbn_weight *weights);

/* Whether the text is empty or one of the options' missing texts. */
bool tbn_is_missing(const tbn_read_options *options, const char *text);

/* ---- Between the parts of the encoder ---- */

#define TBN_FAIL_AT(encoder, text, ...)                                                            \
    ((encoder)->faulted = true, (encoder)->fault = (text),                                         \
     TBN_FAIL((encoder)->context, TBN_ERROR_INPUT, __VA_ARGS__))

/* Whether the column may be left out unasked. */
static inline bool tbn_encoder_may_drop(const tbn_encoder *encoder) {
    return encoder->options->tidy && !encoder->keep && !encoder->bin && !encoder->categorical &&
           !encoder->declaration;
}

/* The weight of the rows whose text is not NULL, and of all rows. */
TBN_MUST_CHECK tbn_status tbn_encoder_weigh(tbn_encoder *encoder, tbn_weight *present,
                                            tbn_weight *total);

/* Numbers become states or bins. `done` stays false if the column is one of labels (numeric.c). */
TBN_MUST_CHECK tbn_status tbn_encode_numbers(tbn_encoder *encoder, bool *done);

/* Fills `values`, and refuses any text that is no number, adding `advice` (numeric.c). */
TBN_MUST_CHECK tbn_status tbn_require_numbers(tbn_encoder *encoder, const char *advice);

/* Among numbers, "nan" also stands for "NaN", and "-99.0" for "-99" (numeric.c). */
bool tbn_is_missing_number(const tbn_read_options *options, const char *text);

/* Makes NaN of the values that such a mark stands for (numeric.c). */
void tbn_forget_missing_numbers(const tbn_read_options *options, double *values, size_t count);

/* Gives each text that has a value the state of its bin (numeric.c). */
void tbn_encoder_assign(tbn_encoder *encoder, const double *cuts);

/* labels.c and declared.c. */
TBN_MUST_CHECK tbn_status tbn_encode_labels(tbn_encoder *encoder);
TBN_MUST_CHECK tbn_status tbn_encode_declared(tbn_encoder *encoder);

#endif
