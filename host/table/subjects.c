/* Columns of subjects. Two ids are one subject if they would be one state of a column of labels. */
#include <stdlib.h>

#include "base/memory.h"
#include "table/spelling.h"
#include "table/timeline.h"

typedef struct roll {
    tbn_encoder *encoder;
    tbn_dictionary *labels;
    uint32_t *numbers; /* each text's label */
    tbn_scratch scratch;
    tbn_dictionary keys, kept; /* the spelling keys, and the first label that has each */
    uint32_t *groups;          /* each label's key */
} roll;

static tbn_status number_texts(roll *self) {
    tbn_encoder *encoder = self->encoder;
    const char *const *items = encoder->texts.items;
    for (size_t text = 0; text < encoder->texts.count; text++) {
        if (text > 0 && strcmp(items[text], items[text - 1]) == 0) {
            self->numbers[text] = self->numbers[text - 1];
            continue;
        }
        if (tbn_is_missing(encoder->options, items[text]))
            return TBN_FAIL_AT(encoder, text, "the subject in column \"%s\" is missing%s",
                               encoder->column.name,
                               *items[text] ? "; if that is its name, give --na ''" : "");
        const char *clean = tbn_spelling_clean(items[text], &self->scratch);
        if (!clean) return TBN_NO_MEMORY(encoder->context);
        self->numbers[text] = tbn_dictionary_add(self->labels, clean, tbn_plain_length(clean));
        if (self->numbers[text] == TBN_NO_TEXT) return TBN_NO_MEMORY(encoder->context);
    }
    return TBN_OK;
}

/* Ids such as 1042, P-17 or 9f3a cannot be alike if all their letters have one case. */
static bool may_be_alike(const tbn_dictionary *labels) {
    bool small = false, capital = false, other = false;
    for (size_t at = 0; at < labels->starts[labels->count]; at++) {
        const unsigned char byte = (unsigned char)labels->bytes[at];
        small |= byte >= 'a' && byte <= 'z';
        capital |= byte >= 'A' && byte <= 'Z';
        other |= byte == '.' || byte > '~' || (byte > 0 && byte <= ' ');
    }
    return other || (small && capital);
}

static tbn_status refuse_alike(const roll *self, uint32_t label) {
    size_t text = 0;
    while (self->numbers[text] != label) text++;
    return TBN_FAIL_AT(self->encoder, text,
                       "column \"%s\" has \"%s\" beside \"%s\"; make them one subject with "
                       "--spelling fold, or two with --spelling keep",
                       self->encoder->column.name, tbn_dictionary_text(self->labels, label),
                       tbn_dictionary_text(&self->kept, self->groups[label]));
}

static tbn_status fold_alike(roll *self) {
    tbn_encoder *encoder = self->encoder;
    TBN_TRY(TBN_ALLOCATE(encoder->context, self->groups, self->labels->count));
    for (uint32_t label = 0; label < self->labels->count; label++) {
        const char *text = tbn_dictionary_text(self->labels, label);
        const uint32_t group = self->groups[label] =
            tbn_dictionary_add_string(&self->keys, tbn_spelling_key(text, &self->scratch));
        const bool known = group < self->kept.count;
        if (known && encoder->options->spelling == TBN_SPELLING_REFUSE)
            return refuse_alike(self, label);
        if (group == TBN_NO_TEXT ||
            (!known && tbn_dictionary_add_string(&self->kept, text) != group))
            return TBN_NO_MEMORY(encoder->context);
    }
    for (size_t text = 0; text < encoder->texts.count; text++)
        self->numbers[text] = self->groups[self->numbers[text]];
    tbn_dictionary_clear(self->labels);
    *self->labels = self->kept;
    self->kept = (tbn_dictionary){0};
    return TBN_OK;
}

tbn_status tbn_encode_subjects(tbn_encoder *encoder, tbn_timeline *timeline) {
    const tbn_texts texts = encoder->texts;
    tbn_status status;
    roll self = {.encoder = encoder, .labels = &timeline->labels};
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(encoder->context, self.numbers, texts.count));
    TBN_TRY_GOTO(TBN_ALLOCATE_BULK(encoder->context, timeline->subjects, texts.row_count));
    TBN_TRY_GOTO(number_texts(&self));
    if (encoder->options->spelling != TBN_SPELLING_KEEP && may_be_alike(self.labels))
        TBN_TRY_GOTO(fold_alike(&self));
    for (size_t row = 0; row < texts.row_count; row++)
        timeline->subjects[row] = self.numbers[tbn_texts_at(&texts, row)];
done:
    free(self.numbers);
    free(self.groups);
    free(self.scratch.text);
    tbn_dictionary_clear(&self.keys);
    tbn_dictionary_clear(&self.kept);
    return status;
}
