#include "table/encode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "table/bins.h"

bool tbn_is_missing(const tbn_read_options *options, const char *text) {
    for (size_t at = 0; at < options->na.count; at++) {
        const char *missing = options->na.items[at];
        if (*missing == *text && strcmp(missing, text) == 0) return true;
    }
    return !*text;
}

tbn_status tbn_encoder_weigh(tbn_encoder *encoder, tbn_weight *present, tbn_weight *total) {
    tbn_texts *texts = &encoder->texts;
    TBN_TRY(tbn_texts_weigh(encoder->context, texts));
    *present = *total = 0;
    for (size_t text = 0; text < texts->count; text++) {
        *total += tbn_texts_weight(texts, text);
        if (texts->items[text]) *present += tbn_texts_weight(texts, text);
    }
    return TBN_OK;
}

static tbn_status encode_undeclared(tbn_encoder *encoder) {
    tbn_texts *texts = &encoder->texts;
    bool gaps = false;
    for (size_t text = 0; text < texts->count; text++) {
        if (!tbn_is_missing(encoder->options, texts->items[text])) continue;
        texts->items[text] = NULL;
        gaps = true;
    }
    if (gaps && encoder->options->gaps != TBN_GAPS_STATE && tbn_encoder_may_drop(encoder)) {
        tbn_weight present, total;
        TBN_TRY(tbn_encoder_weigh(encoder, &present, &total));
        if (present < total - present) {
            encoder->left_out = present ? "over half missing" : "empty";
            return TBN_OK;
        }
    }
    bool done = false;
    if (!encoder->categorical && !encoder->items) TBN_TRY(tbn_encode_numbers(encoder, &done));
    return done ? TBN_OK : tbn_encode_labels(encoder);
}

static tbn_status begin(tbn_encoder *encoder) {
    TBN_TRY(TBN_ALLOCATE(encoder->context, encoder->states, encoder->texts.count));
    memset(encoder->states, 0xff, encoder->texts.count * sizeof *encoder->states); /* TBN_MISSING */
    return TBN_ALLOCATE(encoder->context, encoder->values, encoder->texts.count);
}

static tbn_status end(tbn_encoder *encoder, tbn_status status) {
    free(encoder->states);
    free(encoder->values);
    encoder->states = NULL;
    encoder->values = NULL;
    return status;
}

static tbn_status keep_numbers(tbn_encoder *encoder) {
    const tbn_texts *texts = &encoder->texts;
    TBN_TRY(TBN_ALLOCATE_BULK(encoder->context, encoder->column.numbers, texts->row_count));
    for (size_t row = 0; row < texts->row_count; row++)
        encoder->column.numbers[row] = encoder->values[tbn_texts_at(texts, row)];
    return TBN_OK;
}

tbn_status tbn_encode(tbn_encoder *encoder) {
    const tbn_declaration *declaration = encoder->declaration;
    tbn_status status = begin(encoder);
    if (status == TBN_OK)
        status = declaration && (declaration->labels || declaration->cuts)
                     ? tbn_encode_declared(encoder)
                     : encode_undeclared(encoder);
    if (status == TBN_OK && encoder->column.cuts && encoder->options->keep_numbers)
        status = keep_numbers(encoder);
    if (status == TBN_OK && !encoder->left_out)
        status =
            tbn_texts_apply(encoder->context, &encoder->texts, encoder->states, &encoder->column);
    return end(encoder, status);
}

/* Scales the weights to total Kish's effective size, (sum w)^2 / sum w^2. Summing them in sorted
 * order keeps the order of the rows from changing a bit. */
static tbn_status scale_survey(tbn_encoder *encoder) {
    size_t count = encoder->texts.count;
    TBN_TRY(tbn_texts_weigh(encoder->context, &encoder->texts));
    tbn_tally *tallies;
    TBN_TRY(TBN_ALLOCATE(encoder->context, tallies, count));
    for (size_t text = 0; text < count; text++)
        tallies[text] = (tbn_tally){encoder->values[text], tbn_texts_weight(&encoder->texts, text)};
    const tbn_status status = tbn_tallies_sort(encoder->context, tallies, &count);
    const double largest = tallies[count - 1].value;
    double sum = 0, squares = 0;
    for (size_t at = 0; largest > 0 && at < count; at++) {
        const double weight = tallies[at].value / largest;
        sum += (double)tallies[at].weight * weight;
        squares += (double)tallies[at].weight * weight * weight;
    }
    for (size_t text = 0; largest > 0 && text < encoder->texts.count; text++)
        encoder->values[text] = encoder->values[text] / largest * (sum / squares);
    free(tallies);
    return status;
}

static tbn_status read_weights(tbn_encoder *encoder, bool survey, tbn_weight *weights) {
    const tbn_texts *texts = &encoder->texts;
    const char *name = encoder->column.name;
    TBN_TRY(begin(encoder));
    TBN_TRY(tbn_require_numbers(encoder, "but every row needs a weight"));
    for (size_t text = 0; text < texts->count; text++) {
        if (encoder->values[text] >= 0) continue;
        const char *item = texts->items[text];
        return TBN_FAIL_AT(
            encoder, text, "column \"%s\" has \"%s\", but every row needs a weight of 0 or more",
            name, *item && texts->numbers ? tbn_decimal_of(texts->numbers[text]).text : item);
    }
    if (survey) TBN_TRY(scale_survey(encoder));
    double *rows;
    TBN_TRY(TBN_ALLOCATE(encoder->context, rows, texts->row_count));
    for (size_t row = 0; row < texts->row_count; row++)
        rows[row] = encoder->values[tbn_texts_at(texts, row)];
    const tbn_status status = tbn_weights_round(encoder->context, rows, texts->row_count, weights);
    free(rows);
    if (status == TBN_OK) return TBN_OK;
    return TBN_FAIL(encoder->context, status,
                    "the counts in column \"%s\" total 2^32 or more; if they are survey weights, "
                    "use --weights",
                    name);
}

tbn_status tbn_encode_weights(tbn_encoder *encoder, bool survey, tbn_weight *weights) {
    return end(encoder, read_weights(encoder, survey, weights));
}
