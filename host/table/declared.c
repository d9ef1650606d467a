/* Columns whose states or cut points are given, by the user or by a stored model. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "table/bins.h"
#include "table/encode.h"
#include "table/number.h"
#include "table/spelling.h"

/* The ways in which a text may match a label, from the strictest. */
typedef enum match { BY_TEXT, BY_NUMBER, BY_KEY, MATCH_COUNT } match;

typedef struct matcher {
    tbn_encoder *encoder;
    tbn_dictionary forms[MATCH_COUNT];
    uint32_t *states[MATCH_COUNT]; /* of each form; TBN_MISSING if two states share it */
    tbn_scratch scratch;
    char number[TBN_NUMBER_SIZE];
} matcher;

/* "" if the text has no such form, and NULL when out of memory. */
static const char *form_of(matcher *job, match way, const char *text) {
    if (way == BY_TEXT) return tbn_spelling_clean(text, &job->scratch);
    if (way == BY_KEY) return tbn_spelling_key(text, &job->scratch);
    const char mark = job->encoder->decimal == ',' ? ',' : '.';
    tbn_number number;
    const bool valid = tbn_number_read(text, mark, &number) ||
                       tbn_number_read(text, mark == '.' ? ',' : '.', &number);
    return valid && !number.ornate ? tbn_number_write(number.value, job->number) : "";
}

static tbn_status index_labels(matcher *job, match way) {
    tbn_context *context = job->encoder->context;
    const tbn_table_column *column = &job->encoder->column;
    TBN_TRY(TBN_ALLOCATE(context, job->states[way], column->state_count));
    for (uint32_t state = 0; state < column->state_count; state++) {
        const char *form = form_of(job, way, column->labels[state]);
        if (way != BY_TEXT && form && !*form) continue;
        const uint32_t known = job->forms[way].count;
        const uint32_t number = tbn_dictionary_add_string(&job->forms[way], form);
        if (number == TBN_NO_TEXT) return TBN_NO_MEMORY(context);
        if (number < known && way == BY_TEXT)
            return TBN_FAIL(
                context, TBN_ERROR_INPUT,
                "a file cannot tell the states \"%s\" and \"%s\" of column \"%s\" apart",
                column->labels[number], column->labels[state], column->name);
        job->states[way][number] = number < known ? TBN_MISSING : state;
    }
    return TBN_OK;
}

/* Sets `state`, to TBN_MISSING if the text matches none. */
static tbn_status look_up(matcher *job, match way, const char *text, uint32_t *state) {
    if (!job->states[way]) TBN_TRY(index_labels(job, way));
    const char *form = form_of(job, way, text);
    if (!form) return TBN_NO_MEMORY(job->encoder->context);
    const uint32_t number = tbn_dictionary_find_string(&job->forms[way], form);
    *state = number == TBN_NO_TEXT ? TBN_MISSING : job->states[way][number];
    return TBN_OK;
}

/* `alike` is the state that the text would be folded into, or TBN_MISSING. */
static tbn_status fail_unknown(const matcher *job, size_t text, uint32_t alike) {
    enum { LISTED = 6 };
    tbn_encoder *encoder = job->encoder;
    const tbn_table_column *column = &encoder->column;
    const char *item = encoder->texts.items[text];
    const char *near = tbn_near_miss(&job->forms[BY_TEXT], item);
    char hint[512] = "";
    if (alike != TBN_MISSING) {
        const char *label = column->labels[alike];
        const size_t length = strlen(label);
        const bool stop = strncmp(item, label, length) == 0 && strcmp(item + length, ".") == 0;
        snprintf(hint, sizeof hint, "; it is \"%.200s\" but for %s, which --spelling fold ignores",
                 label, stop ? "a trailing full stop" : "its case or punctuation");
    } else if (near) {
        snprintf(hint, sizeof hint, "; did you mean \"%.200s\"?", near);
    } else if (column->state_count <= LISTED) {
        for (uint32_t state = 0; state < column->state_count; state++)
            snprintf(hint + strlen(hint), sizeof hint - strlen(hint), "%s \"%.60s\"",
                     state ? "," : ", which has", column->labels[state]);
    }
    return TBN_FAIL_AT(encoder, text, "\"%s\" is not a state of column \"%s\"%s", item,
                       column->name, hint);
}

/* A label is a state even if it is also a mark of a missing cell, or a number in a bin. */
static tbn_status match_labels(matcher *job) {
    tbn_encoder *encoder = job->encoder;
    for (size_t text = 0; text < encoder->texts.count; text++) {
        const char *item = encoder->texts.items[text];
        if (*item && encoder->texts.numbers) continue; /* only bins take those */
        uint32_t *state = &encoder->states[text];
        TBN_TRY(look_up(job, BY_TEXT, tbn_label_of_cell(item), state));
        if (*state == TBN_MISSING && !tbn_is_missing(encoder->options, item)) {
            if (encoder->column.cuts) continue;
            TBN_TRY(look_up(job, BY_NUMBER, item, state));
            if (*state == TBN_MISSING &&
                !(job->forms[BY_NUMBER].count && tbn_is_missing_number(encoder->options, item))) {
                TBN_TRY(look_up(job, BY_KEY, item, state));
                const bool fold =
                    encoder->any_case || encoder->options->spelling == TBN_SPELLING_FOLD;
                if (*state == TBN_MISSING ? !encoder->options->allow_unknown : !fold)
                    return fail_unknown(job, text, *state);
            }
        }
        encoder->texts.items[text] = NULL;
    }
    return TBN_OK;
}

static tbn_status match_bins(tbn_encoder *encoder) {
    const tbn_table_column *column = &encoder->column;
    TBN_TRY(tbn_require_numbers(encoder, "so correct it, or make it missing with --na"));
    tbn_encoder_assign(encoder, column->cuts);
    return TBN_OK;
}

tbn_status tbn_encode_declared(tbn_encoder *encoder) {
    const tbn_declaration *given = encoder->declaration;
    tbn_table_column *column = &encoder->column;
    TBN_TRY(given->cuts ? tbn_column_set_bins(encoder->context, column, given->cuts, given->labels,
                                              given->state_count)
                        : tbn_column_set_labels(encoder->context, column, given->labels,
                                                given->state_count));
    matcher job = {.encoder = encoder};
    tbn_status status = match_labels(&job);
    if (status == TBN_OK && given->cuts) status = match_bins(encoder);
    for (match way = 0; way < MATCH_COUNT; way++) {
        tbn_dictionary_clear(&job.forms[way]);
        free(job.states[way]);
    }
    free(job.scratch.text);
    return status;
}
