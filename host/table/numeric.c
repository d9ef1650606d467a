/* Columns of numbers: which are measurements, which are codes, and which only number the rows. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "table/bins.h"
#include "table/encode.h"
#include "table/number.h"

enum {
    MANY_FRACTIONS = 10,  /* ratings in half stars are still states */
    NUMBERS_PER_SLIP = 8, /* with fewer distinct numbers for each word, the column is text */
    MIN_NUMBERED_ROWS = 5
};

/* What reading a column with one decimal mark found. */
typedef struct reading {
    size_t numbers, words; /* texts */
    size_t first_word, first_ambiguous;
    bool ambiguous, settled; /* some number could be read two ways; some other shows the mark */
    bool fractions, ornate;
    bool hundreds, padded; /* some number is like 250; some other is like 25.100 */
} reading;

static bool is_missing_word(const tbn_read_options *options, const char *text) {
    for (size_t at = 0; at < options->na.count; at++)
        if (strcasecmp(options->na.items[at], text) == 0) return true;
    return false;
}

/* The value of a plain number, or NaN. */
static double value_of(const char *text) {
    tbn_number number;
    return tbn_number_read(text, '.', &number) && !number.ornate ? number.value : NAN;
}

bool tbn_is_missing_number(const tbn_read_options *options, const char *text) {
    for (size_t at = 0; at < options->na.count; at++)
        if (value_of(options->na.items[at]) == value_of(text)) return true;
    return is_missing_word(options, text);
}

void tbn_forget_missing_numbers(const tbn_read_options *options, double *values, size_t count) {
    for (size_t mark = 0; mark < options->na.count; mark++) {
        const double missing = value_of(options->na.items[mark]);
        for (size_t at = 0; !isnan(missing) && at < count; at++)
            if (values[at] == missing) values[at] = NAN;
    }
}

/* All of a column's numbers must have the unit of its first. */
static reading read_with(tbn_encoder *encoder, char decimal) {
    reading found = {0};
    tbn_number first = {0}, number;
    for (size_t text = 0; text < encoder->texts.count; text++) {
        const char *item = encoder->texts.items[text];
        encoder->values[text] = NAN;
        if (!item) continue;
        bool valid = tbn_number_read(item, decimal, &number);
        if (valid && found.numbers == 0) first = number;
        if (valid && (number.unit_length || first.unit_length))
            valid = number.unit_length == first.unit_length &&
                    memcmp(number.unit, first.unit, first.unit_length) == 0;
        if (!valid) {
            if (!is_missing_word(encoder->options, item) && found.words++ == 0)
                found.first_word = text;
            continue;
        }
        encoder->values[text] = number.value;
        found.numbers++;
        if (number.ambiguous && !found.ambiguous) found.first_ambiguous = text;
        found.ambiguous |= number.ambiguous;
        found.settled |= number.marked && !number.ambiguous;
        found.fractions = found.fractions || number.value != floor(number.value);
        found.ornate |= number.ornate;
        found.hundreds |= !number.marked && fabs(number.value) >= 100;
        found.padded = found.padded || (number.ambiguous && strchr(item, '\0')[-1] == '0');
    }
    return found;
}

/* The same for numbers that were never text. */
static reading copy_numbers(tbn_encoder *encoder) {
    reading found = {0};
    for (size_t text = 0; text < encoder->texts.count; text++) {
        const double value = encoder->values[text] = encoder->texts.numbers[text];
        if (isnan(value)) continue;
        found.numbers++;
        found.fractions = found.fractions || value != floor(value);
    }
    return found;
}

/* Reads with the decimal mark that fits best. `ambiguous` is left set only if nothing decides. */
static reading read_numbers(tbn_encoder *encoder) {
    const char *const *items = encoder->texts.items;
    const char mark = encoder->decimal == ',' ? ',' : '.', other = mark == '.' ? ',' : '.';
    reading found = encoder->texts.numbers ? copy_numbers(encoder) : read_with(encoder, mark);
    bool try_other = false;
    for (size_t text = 0; found.words > 0 && !try_other && text < encoder->texts.count; text++)
        try_other = items[text] && isnan(encoder->values[text]) && strchr(items[text], other);
    if (try_other && !encoder->options->decimal) {
        const reading second = read_with(encoder, other);
        found = second.words < found.words ? second : read_with(encoder, mark);
    }
    tbn_forget_missing_numbers(encoder->options, encoder->values, encoder->texts.count);
    /* Whatever writes decimals as 25.100 also writes 250.000. */
    const bool points_may_group = encoder->points_may_group || (found.hundreds && found.padded);
    found.ambiguous = found.ambiguous && !found.settled && !encoder->decimal &&
                      (points_may_group || strchr(items[found.first_ambiguous], ','));
    return found;
}

static tbn_status check_numbers(tbn_encoder *encoder, const reading *found, const char *advice) {
    const char *const *items = encoder->texts.items, *name = encoder->column.name;
    if (found->words > 0)
        return TBN_FAIL_AT(encoder, found->first_word,
                           "\"%s\" in column \"%s\" is not a number like the others, %s",
                           items[found->first_word], name, advice);
    if (found->ambiguous)
        return TBN_FAIL_AT(encoder, found->first_ambiguous,
                           "\"%s\" in column \"%s\" may have decimals or thousands; give the "
                           "decimal mark with --decimal . or --decimal ,",
                           items[found->first_ambiguous], name);
    return TBN_OK;
}

tbn_status tbn_require_numbers(tbn_encoder *encoder, const char *advice) {
    const reading found = read_numbers(encoder);
    return check_numbers(encoder, &found, advice);
}

/* "id", "user_id", "Individual ID" or "userId", but not "acid" or "COVID". */
static bool is_id_name(const char *name) {
    const size_t length = strlen(name);
    if (length < 2 || strcasecmp(name + length - 2, "id") != 0) return false;
    if (length == 2 || strchr("_ .-", name[length - 3])) return true;
    return name[length - 2] == 'I' && name[length - 3] >= 'a' && name[length - 3] <= 'z';
}

/* Whole numbers that never repeat number the rows if they lie too close together to be measured. */
static bool is_row_number(const tbn_encoder *encoder, const tbn_tally *tallies, size_t count) {
    if (count < MIN_NUMBERED_ROWS || count != encoder->texts.row_count) return false;
    for (size_t at = 0; encoder->texts.repeats && at < count; at++)
        if (tallies[at].weight != TBN_WEIGHT_ONE) return false;
    const double span = tallies[count - 1].value - tallies[0].value;
    return span < (double)(count > TBN_MANY_VALUES ? 2 * count : count);
}

/* Whether the words are few enough to be slips or marks of a missing value. */
static tbn_status are_slips(tbn_encoder *encoder, size_t distinct_numbers, bool *slips) {
    tbn_dictionary words = {0};
    tbn_status status = TBN_OK;
    const size_t most = distinct_numbers / NUMBERS_PER_SLIP;
    for (size_t text = 0; text < encoder->texts.count && words.count <= most; text++) {
        const char *item = encoder->texts.items[text];
        if (item && isnan(encoder->values[text]) &&
            tbn_dictionary_add_string(&words, item) == TBN_NO_TEXT)
            status = TBN_NO_MEMORY(encoder->context);
    }
    *slips = words.count <= most;
    tbn_dictionary_clear(&words);
    return status;
}

void tbn_encoder_assign(tbn_encoder *encoder, const double *cuts) {
    for (size_t text = 0; text < encoder->texts.count; text++)
        if (!isnan(encoder->values[text]))
            encoder->states[text] =
                tbn_bin_of(cuts, encoder->column.state_count - 1, encoder->values[text]);
}

static tbn_status make_bins(tbn_encoder *encoder, const tbn_tally *tallies, size_t count) {
    double cuts[TBN_MAX_BINS];
    const tbn_read_options *options = encoder->options;
    const uint32_t bins = tbn_bins_choose(tallies, count, options->binning, options->bins, cuts);
    TBN_TRY(tbn_column_set_bins(encoder->context, &encoder->column, cuts, NULL, bins));
    tbn_encoder_assign(encoder, cuts);
    return TBN_OK;
}

/* Notes two spellings of a fraction, since 1.1 and 1.10 may be meant as codes. */
static tbn_status note_merged(tbn_encoder *encoder) {
    const char **spellings;
    TBN_TRY(TBN_ALLOCATE(encoder->context, spellings, encoder->column.state_count));
    for (size_t text = 0; text < encoder->texts.count && !encoder->merged; text++) {
        const double value = encoder->values[text];
        if (isnan(value) || value == floor(value)) continue;
        const char *item = encoder->texts.items[text], **first = &spellings[encoder->states[text]];
        if (!*first) *first = item;
        if (strcmp(*first, item) != 0 &&
            asprintf(&encoder->merged, "\"%s\" and \"%s\"", *first, item) < 0)
            encoder->merged = NULL;
    }
    free(spellings);
    return TBN_OK;
}

static tbn_status make_states(tbn_encoder *encoder, const tbn_tally *tallies, size_t count) {
    tbn_table_column *column = &encoder->column;
    TBN_TRY(tbn_column_allocate_labels(encoder->context, column, count));
    double *values;
    TBN_TRY(TBN_ALLOCATE(encoder->context, values, count));
    bool copied = true;
    for (size_t state = 0; state < count; state++) {
        char label[TBN_NUMBER_SIZE];
        values[state] = tallies[state].value;
        column->labels[state] = strdup(tbn_number_write(values[state], label));
        copied = copied && column->labels[state];
    }
    tbn_encoder_assign(encoder, values);
    free(values);
    if (!copied) return TBN_NO_MEMORY(encoder->context);
    return note_merged(encoder);
}

static tbn_status decide(tbn_encoder *encoder, const reading *found, const tbn_tally *tallies,
                         size_t count, bool *done) {
    const bool id = !found->fractions && !encoder->bin && is_id_name(encoder->column.name);
    bool measured = encoder->bin ||
                    ((found->fractions || found->ambiguous) && count > MANY_FRACTIONS) ||
                    (encoder->options->tidy && count > TBN_MANY_VALUES && !id);
    if (measured && found->words > 0 && !encoder->bin)
        TBN_TRY(are_slips(encoder, count, &measured));
    if (!measured && (found->words > 0 || found->ornate || found->ambiguous)) return TBN_OK;
    TBN_TRY(check_numbers(encoder, found,
                          "so correct it, make it missing with --na, or keep the column as text "
                          "with --categorical"));
    *done = true;
    if (tbn_encoder_may_drop(encoder) && !found->fractions) {
        const bool unique = count == encoder->texts.row_count && !encoder->texts.repeats;
        if (is_row_number(encoder, tallies, count))
            encoder->left_out = "a row number";
        else if (id && (count > TBN_MANY_VALUES || (unique && count >= MIN_NUMBERED_ROWS)))
            encoder->left_out = "an identifier";
        if (encoder->left_out) return TBN_OK;
    }
    return measured ? make_bins(encoder, tallies, count) : make_states(encoder, tallies, count);
}

tbn_status tbn_encode_numbers(tbn_encoder *encoder, bool *done) {
    const reading found = read_numbers(encoder);
    if (found.numbers == 0)
        return encoder->bin ? check_numbers(encoder, &found, "so it cannot be binned") : TBN_OK;
    /* Weighing takes a pass over the rows, which a column of a few codes can do without. */
    tbn_texts *texts = &encoder->texts;
    const bool weighed = encoder->bin || texts->repeats || found.numbers > TBN_MANY_VALUES ||
                         (found.fractions && found.numbers > MANY_FRACTIONS);
    if (weighed) TBN_TRY(tbn_texts_weigh(encoder->context, texts));
    tbn_tally *tallies;
    TBN_TRY(TBN_ALLOCATE(encoder->context, tallies, found.numbers));
    size_t count = 0;
    for (size_t text = 0; text < texts->count; text++)
        if (!isnan(encoder->values[text]))
            tallies[count++] =
                (tbn_tally){encoder->values[text], weighed ? tbn_texts_weight(texts, text) : 0};
    tbn_status status = tbn_tallies_sort(encoder->context, tallies, &count);
    if (status == TBN_OK && count > 0) status = decide(encoder, &found, tallies, count, done);
    free(tallies);
    return status;
}
