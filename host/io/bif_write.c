/* BIF, in the layout and the alphabet that bnlearn, pgmpy and aGrUM all read. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "io/dense.h"
#include "io/formats.h"

static bool is_letter(char byte) {
    return (byte | ' ') >= 'a' && (byte | ' ') <= 'z';
}

static bool is_keyword(const char *text) {
    static const char *const keywords[] = {"default",  "discrete", "network", "probability",
                                           "property", "table",    "type",    "variable"};
    for (size_t i = 0; i < TBN_COUNT_OF(keywords); i++)
        if (strcmp(text, keywords[i]) == 0) return true;
    return false;
}

/* A word for a sign whose loss would change the meaning, or else nothing. */
static const char *word_for(const char *text, const char *at) {
    switch (*at) {
    case '<': return at[1] == '=' ? "le" : "lt";
    case '>': return at[1] == '=' ? "ge" : "gt";
    case '+': return "plus";
    case '-': return at == text || strchr("([, ", at[-1]) ? "minus" : "";
    default: return "";
    }
}

/* Letters, digits and underscores, with a letter first unless a label is a whole number. */
static void spell(const char *text, bool label, char *safe) {
    const size_t digits = strspn(text, "0123456789");
    const bool number = label && !text[digits] && digits < 10 && (digits == 1 || *text > '0');
    char *end = safe;
    bool gap = false;
    for (const char *at = text; *at; at++) {
        const char *word = word_for(text, at);
        const bool plain = is_letter(*at) || tbn_is_digit(*at) || *at == '_';
        if (end > safe && (*word || (plain && gap))) *end++ = '_';
        if (end == safe && plain && !is_letter(*at) && !number) *end++ = 'x';
        end = stpcpy(end, word);
        if (plain) *end++ = *at;
        gap = !plain;
    }
    *end = '\0';
    if (end == safe || is_keyword(safe)) memcpy(end, end == safe ? "x" : "_", 2);
}

static void write_variable(const tbn_dense *dense, uint32_t node, FILE *stream) {
    const tbn_dictionary *labels = &dense->labels[node];
    fprintf(stream, "variable %s {\n  type discrete [ %u ] {",
            tbn_dictionary_text(&dense->names, node), labels->count);
    for (uint32_t state = 0; state < labels->count; state++)
        fprintf(stream, "%s %s", state ? "," : "", tbn_dictionary_text(labels, state));
    fputs(" };\n}\n", stream);
}

static void write_table(tbn_dense *dense, uint32_t node, FILE *stream) {
    const uint32_t count = tbn_graph_parent_count(dense->model->graph, node);
    const uint32_t *parents = tbn_graph_parents(dense->model->graph, node);
    fprintf(stream, "probability ( %s", tbn_dictionary_text(&dense->names, node));
    for (uint32_t i = 0; i < count; i++)
        fprintf(stream, "%s %s", i ? "," : " |", tbn_dictionary_text(&dense->names, parents[i]));
    fputs(" ) {\n", stream);
    tbn_dense_start_table(dense, node);
    do {
        for (uint32_t i = 0; i < count; i++)
            fprintf(stream, "%s%s", i ? ", " : "  (",
                    tbn_dictionary_text(&dense->labels[parents[i]], dense->states[i]));
        fputs(count ? ") " : "  table ", stream);
        tbn_dense_write_row(dense, node, ", ", stream);
        fputs(";\n", stream);
    } while (tbn_next_states(dense->states, dense->sizes, count));
    fputs("}\n", stream);
}

tbn_status tbn_bif_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    tbn_dense dense = {0};
    tbn_status status;
    TBN_TRY_GOTO(tbn_dense_prepare(context, model, "BIF", spell, &dense));
    fputs("network tallybn {\n", stream);
    if (dense.interventions)
        fprintf(stream, "  // " TBN_INTERVENTIONS_KEY "%s\n", dense.interventions);
    fputs("}\n", stream);
    for (uint32_t node = 0; node < model->graph->node_count; node++)
        write_variable(&dense, node, stream);
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        TBN_TRY_GOTO(tbn_poll(context));
        write_table(&dense, node, stream);
    }
done:
    tbn_dense_clear(&dense);
    return status;
}
