/* Columns of text, whose states are their distinct labels in sorted order. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "table/encode.h"
#include "table/spelling.h"

enum { MIN_UNIQUE_ROWS = 5, FREE_TEXT_ROWS = 10 };

typedef struct label {
    const char *text;
    tbn_weight weight;
    uint32_t group; /* of the labels that are one state */
} label;

typedef struct labelling {
    tbn_encoder *encoder; /* whose `states` are label numbers until the end */
    tbn_dictionary distinct, keys;
    tbn_scratch scratch;
    label *labels;
    label *groups;    /* the label that stands for each */
    uint32_t *states; /* of each group */
    uint32_t group_count;
} labelling;

static tbn_status collect(labelling *job) {
    tbn_encoder *encoder = job->encoder;
    for (size_t text = 0; text < encoder->texts.count; text++) {
        if (!encoder->texts.items[text]) continue;
        const char *clean =
            tbn_spelling_clean(tbn_label_of_cell(encoder->texts.items[text]), &job->scratch);
        if (!clean) return TBN_NO_MEMORY(encoder->context);
        const size_t length = encoder->categorical ? strlen(clean) : tbn_plain_length(clean);
        encoder->states[text] = tbn_dictionary_add(&job->distinct, clean, length);
        if (encoder->states[text] == TBN_NO_TEXT) return TBN_NO_MEMORY(encoder->context);
        if (job->distinct.count > TBN_MAX_STATES) break;
    }
    return TBN_OK;
}

static tbn_status judge(tbn_encoder *encoder, size_t label_count) {
    const bool many = label_count > TBN_MANY_VALUES;
    const bool unique = label_count == encoder->texts.row_count && label_count >= MIN_UNIQUE_ROWS;
    if (!tbn_encoder_may_drop(encoder) || !(many || unique)) return TBN_OK;
    tbn_weight present, total;
    TBN_TRY(tbn_encoder_weigh(encoder, &present, &total));
    if (present == label_count * TBN_WEIGHT_ONE)
        encoder->left_out = "different in every row";
    else if (label_count > TBN_MAX_STATES ||
             (many && present < FREE_TEXT_ROWS * label_count * TBN_WEIGHT_ONE))
        encoder->left_out = "free text";
    return TBN_OK;
}

static size_t first_text(const tbn_encoder *encoder, uint32_t number) {
    size_t text = 0;
    while (encoder->states[text] != number) text++;
    return text;
}

static tbn_status check_errors(const labelling *job) {
    static const char *const errors[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NAME?", "#NUM!",   "#NULL!"};
    tbn_encoder *encoder = job->encoder;
    for (size_t at = 0; !encoder->categorical && at < TBN_COUNT_OF(errors); at++) {
        const uint32_t number = tbn_dictionary_find_string(&job->distinct, errors[at]);
        if (number != TBN_NO_TEXT)
            return TBN_FAIL_AT(encoder, first_text(encoder, number),
                               "\"%s\" in column \"%s\" is a spreadsheet's error, so correct it, "
                               "make it missing with --na, or keep it with --categorical",
                               errors[at], encoder->column.name);
    }
    return TBN_OK;
}

/* Of the spellings of one state, the commonest names it, and then the first in order. */
static tbn_status fold(labelling *job, uint32_t number, label *group) {
    tbn_encoder *encoder = job->encoder;
    const label *other = &job->labels[number];
    if (encoder->options->spelling == TBN_SPELLING_REFUSE)
        return TBN_FAIL_AT(encoder, first_text(encoder, number),
                           "column \"%s\" has \"%s\" beside \"%s\"; make them one state with "
                           "--spelling fold, or two with --spelling keep",
                           encoder->column.name, other->text, group->text);
    if (!encoder->merged &&
        asprintf(&encoder->merged, "\"%s\" and \"%s\"", group->text, other->text) < 0)
        encoder->merged = NULL;
    if (other->weight > group->weight ||
        (other->weight == group->weight && strcmp(other->text, group->text) < 0))
        *group = *other;
    return TBN_OK;
}

static tbn_status group_labels(labelling *job) {
    tbn_encoder *encoder = job->encoder;
    const tbn_spelling spelling =
        encoder->categorical ? TBN_SPELLING_KEEP : encoder->options->spelling;
    TBN_TRY(TBN_ALLOCATE(encoder->context, job->labels, job->distinct.count));
    TBN_TRY(TBN_ALLOCATE(encoder->context, job->groups, job->distinct.count));
    if (spelling == TBN_SPELLING_FOLD) {
        TBN_TRY(tbn_texts_weigh(encoder->context, &encoder->texts));
        for (size_t text = 0; text < encoder->texts.count; text++)
            if (encoder->states[text] != TBN_MISSING)
                job->labels[encoder->states[text]].weight +=
                    tbn_texts_weight(&encoder->texts, text);
    }
    for (uint32_t number = 0; number < job->distinct.count; number++) {
        label *next = &job->labels[number];
        next->text = tbn_dictionary_text(&job->distinct, number);
        next->group = spelling == TBN_SPELLING_KEEP
                          ? number
                          : tbn_dictionary_add_string(&job->keys,
                                                      tbn_spelling_key(next->text, &job->scratch));
        if (next->group == TBN_NO_TEXT) return TBN_NO_MEMORY(encoder->context);
        if (next->group == job->group_count)
            job->groups[job->group_count++] = *next;
        else
            TBN_TRY(fold(job, number, &job->groups[next->group]));
    }
    return TBN_OK;
}

static int compare_labels(const void *a, const void *b) {
    return strcmp(((const label *)a)->text, ((const label *)b)->text);
}

static tbn_status number_states(labelling *job) {
    tbn_encoder *encoder = job->encoder;
    tbn_table_column *column = &encoder->column;
    qsort(job->groups, job->group_count, sizeof *job->groups, compare_labels);
    TBN_TRY(tbn_column_allocate_labels(encoder->context, column, job->group_count));
    TBN_TRY(TBN_ALLOCATE(encoder->context, job->states, job->group_count));
    for (uint32_t state = 0; state < job->group_count; state++) {
        job->states[job->groups[state].group] = state;
        TBN_TRY(TBN_COPY_TEXT(encoder->context, column->labels[state], job->groups[state].text));
    }
    for (size_t text = 0; text < encoder->texts.count; text++)
        if (encoder->states[text] != TBN_MISSING)
            encoder->states[text] = job->states[job->labels[encoder->states[text]].group];
    return TBN_OK;
}

tbn_status tbn_encode_labels(tbn_encoder *encoder) {
    tbn_status status;
    labelling job = {.encoder = encoder};
    TBN_TRY_GOTO(collect(&job));
    TBN_TRY_GOTO(judge(encoder, job.distinct.count));
    if (encoder->left_out) goto done;
    TBN_TRY_GOTO(tbn_column_check_states(encoder->context, &encoder->column, job.distinct.count));
    TBN_TRY_GOTO(check_errors(&job));
    TBN_TRY_GOTO(group_labels(&job));
    TBN_TRY_GOTO(number_states(&job));
done:
    tbn_dictionary_clear(&job.distinct);
    tbn_dictionary_clear(&job.keys);
    free(job.scratch.text);
    free(job.labels);
    free(job.groups);
    free(job.states);
    return status;
}
