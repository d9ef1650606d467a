/* Required, forbidden and probable arcs, typed one at a time or listed in a file. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/knowledge.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/arcs.h"
#include "io/input.h"

enum { MOST_BYTES = 1 << 30 };

typedef struct rule_reader {
    tbn_draft draft; /* for its messages */
    double probability;
    tbn_arc_rule_callback *take;
    void *data;
} rule_reader;

/* A probability has no thousands, so a comma in it is a decimal one. */
static bool parse_probability(const char *text, double *probability) {
    char digits[128];
    if ((size_t)snprintf(digits, sizeof digits, "%s", text) >= sizeof digits) return false;
    char *comma = strchr(digits, ',');
    if (comma) *comma = '.';
    return tbn_decimal_parse(digits, probability) && *probability >= 0 && *probability <= 1;
}

static tbn_status take_rule(void *data, const tbn_arc_line *arc) {
    const rule_reader *self = data;
    tbn_arc_rule rule = {strcmp(arc->from, "*") != 0 ? arc->from : NULL,
                         strcmp(arc->to, "*") != 0 ? arc->to : NULL, self->probability};
    if (!arc->probability || parse_probability(arc->probability, &rule.probability))
        return self->take(self->data, &rule);
    tbn_set_message(self->draft.context,
                    "the probability of '%s' -> '%s' is '%s', not a number from 0 to 1", arc->from,
                    arc->to, arc->probability);
    if (!arc->line) return TBN_ERROR_ARGUMENT;
    tbn_draft_locate(&self->draft, arc->line);
    return TBN_ERROR_INPUT;
}

/* Ends the text at `end` or before, without the blanks around it. */
static const char *cut_word(char *text, const char *end) {
    const char *start = text;
    tbn_trim_blanks(&start, &end);
    text[end - text] = '\0';
    return start;
}

static tbn_status read_typed(rule_reader *self, char *text) {
    char *arrow = strstr(text, "->"), *to = arrow + 2, *end = to + strlen(to);
    tbn_arc_line arc = {0};
    if (self->probability == TBN_OWN_PROBABILITY) {
        char *equals = strrchr(to, '=');
        if (!equals)
            return TBN_FAIL(self->draft.context, TBN_ERROR_ARGUMENT,
                            "'%s' needs a probability: 'A->B=0.9'", text);
        arc.probability = cut_word(equals + 1, end);
        end = equals;
    }
    arc.from = cut_word(text, arrow);
    arc.to = cut_word(to, end);
    return take_rule(self, &arc);
}

static tbn_status read_list(rule_reader *self, char *text, size_t size) {
    const bool own = self->probability == TBN_OWN_PROBABILITY;
    const tbn_arc_list list = {own,
                               own ? "The list needs the columns from, to and probability"
                                   : "The list needs the columns from and to",
                               take_rule, self};
    TBN_TRY(tbn_draft_check_text(&self->draft, text, size));
    if (!text[strspn(text, " \t\r\n")]) return TBN_DRAFT_FAIL(&self->draft, 0, "the file is empty");
    return tbn_arc_list_read(&self->draft, text, size, &list);
}

tbn_status tbn_arc_rules_read(tbn_context *context, const char *source, double probability,
                              tbn_arc_rule_callback *take, void *data) {
    rule_reader self = {
        {.context = context, .source = tbn_input_name(source), .line = 1}, probability, take, data};
    tbn_status status;
    char *text;
    if (strstr(source, "->")) {
        text = strdup(source);
        status = text ? read_typed(&self, text) : TBN_NO_MEMORY(context);
    } else {
        size_t size;
        status = tbn_input_read_all(context, source, MOST_BYTES, &text, &size);
        if (status == TBN_OK)
            status = read_list(&self, text, size);
        else if (status == TBN_ERROR_IO)
            tbn_set_message(context, "%s; an arc is written 'A->B', with the quotes",
                            tbn_context_message(context));
    }
    free(text);
    return status;
}
