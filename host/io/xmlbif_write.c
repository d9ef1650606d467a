/* XMLBIF 0.3. */
#include <string.h>

#include "io/dense.h"
#include "io/formats.h"
#include "io/markup.h"

/* XML cannot hold control characters, U+FFFE or U+FFFF, and readers fold or trim white space. */
static void spell(const char *text, bool label, char *safe) {
    (void)label;
    const size_t length = strlen(text);
    memcpy(safe, length ? text : "_", length ? length + 1 : 2);
    for (size_t i = 0; i < length; i++) {
        const bool loose = text[i] == ' ' && (i == 0 || i + 1 == length || text[i - 1] == ' ');
        if ((unsigned char)text[i] < ' ' || loose) safe[i] = '_';
        if (strncmp(text + i, "\xef\xbf", 2) == 0 && (unsigned char)text[i + 2] >= 0xbe)
            memset(safe + i, '_', 3);
    }
}

static void write_element(FILE *stream, const char *tag, const tbn_dictionary *texts,
                          uint32_t number) {
    fprintf(stream, "  <%s>", tag);
    tbn_markup_write_text(stream, tbn_dictionary_text(texts, number));
    fprintf(stream, "</%s>\n", tag);
}

static void write_definition(tbn_dense *dense, uint32_t node, FILE *stream) {
    const uint32_t count = tbn_graph_parent_count(dense->model->graph, node);
    fputs("<DEFINITION>\n", stream);
    write_element(stream, "FOR", &dense->names, node);
    for (uint32_t i = 0; i < count; i++)
        write_element(stream, "GIVEN", &dense->names,
                      tbn_graph_parents(dense->model->graph, node)[i]);
    fputs("  <TABLE>", stream);
    tbn_dense_start_table(dense, node);
    do {
        fputs("\n    ", stream);
        tbn_dense_write_row(dense, node, " ", stream);
    } while (tbn_next_states(dense->states, dense->sizes, count));
    fputs("\n  </TABLE>\n</DEFINITION>\n", stream);
}

tbn_status tbn_xmlbif_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    tbn_dense dense = {0};
    tbn_status status;
    TBN_TRY_GOTO(tbn_dense_prepare(context, model, "XMLBIF", spell, &dense));
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<BIF VERSION=\"0.3\">\n<NETWORK>\n<NAME>tallybn</NAME>\n",
          stream);
    if (dense.interventions) {
        fputs("<PROPERTY>" TBN_INTERVENTIONS_KEY, stream);
        tbn_markup_write_text(stream, dense.interventions);
        fputs("</PROPERTY>\n", stream);
    }
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        fputs("<VARIABLE TYPE=\"nature\">\n", stream);
        write_element(stream, "NAME", &dense.names, node);
        for (uint32_t state = 0; state < dense.labels[node].count; state++)
            write_element(stream, "OUTCOME", &dense.labels[node], state);
        fputs("</VARIABLE>\n", stream);
    }
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        TBN_TRY_GOTO(tbn_poll(context));
        write_definition(&dense, node, stream);
    }
    fputs("</NETWORK>\n</BIF>\n", stream);
done:
    tbn_dense_clear(&dense);
    return status;
}
