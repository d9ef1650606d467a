/* bnlearn's model string: [A][B|A][C|A:B]. */
#include <string.h>

#include "io/formats.h"

static char *skip_blanks(tbn_draft *draft, char *at) {
    for (; tbn_is_blank(*at) || *at == '"'; at++) draft->line += *at == '\n';
    return at;
}

/* From the '[' at `*at` to just past its ']'. */
static tbn_status parse_node(tbn_draft *draft, char **at) {
    TBN_TRY(tbn_draft_add_table(draft));
    for (bool child = true; **at != ']'; child = false) {
        const char *start = *at + 1;
        *at += 1 + strcspn(start, child ? "[]|\n" : "[]|:\n");
        const char *end = *at;
        tbn_trim_blanks(&start, &end);
        if (start == end || (**at != ']' && **at != (child ? '|' : ':')))
            return TBN_DRAFT_FAIL(draft, draft->line, "node %zu is not of the form [C] or [C|A:B]",
                                  draft->table_count);
        if (child) TBN_TRY(tbn_draft_add_variable(draft, start, (size_t)(end - start)));
        TBN_TRY(tbn_draft_add_member(draft, start, (size_t)(end - start)));
    }
    ++*at;
    return TBN_OK;
}

tbn_status tbn_string_read(tbn_draft *draft, char *text, size_t size, tbn_model **model) {
    const char *end = text + size;
    draft->bare = true;
    if (strncmp(text, "[1] \"[", 6) == 0) text += 4; /* as R prints it */
    for (text = skip_blanks(draft, text); text < end; text = skip_blanks(draft, text)) {
        if (*text != '[')
            return TBN_DRAFT_FAIL(draft, draft->line, "expected '[' after node %zu",
                                  draft->table_count);
        TBN_TRY(parse_node(draft, &text));
    }
    return tbn_draft_build(draft, model);
}

tbn_status tbn_string_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    const tbn_graph *graph = model->graph;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        const char *name = graph->names[node];
        if (!*name || strpbrk(name, "[]|:\n") || tbn_is_blank(*name) ||
            tbn_is_blank(strchr(name, 0)[-1]))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "a model string cannot hold the name \"%s\"; a list of arcs can", name);
    }
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const uint32_t node = graph->order[i];
        fprintf(stream, "[%s", graph->names[node]);
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            fprintf(stream, "%c%s", arc == graph->first[node] ? '|' : ':',
                    graph->names[graph->parents[arc]]);
        putc(']', stream);
    }
    putc('\n', stream);
    return TBN_OK;
}
