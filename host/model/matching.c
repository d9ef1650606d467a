#include "model/matching.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/columns.h"

static tbn_status require_nodes(tbn_context *context, const tbn_graph *of, const tbn_graph *in,
                                uint32_t *twins) {
    for (uint32_t node = 0; node < of->node_count; node++)
        if (tbn_graph_find_node(context, in, of->names[node], &twins[node]) != TBN_OK)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "only one of the networks has \"%s\"",
                            of->names[node]);
    return TBN_OK;
}

static bool cut_alike(const tbn_table_column *a, const tbn_table_column *b) {
    if (!a->cuts || !b->cuts) return true; /* BIF keeps only the labels */
    bool alike = a->state_count == b->state_count;
    for (uint32_t i = 0; alike && i + 1 < a->state_count; i++) alike = a->cuts[i] == b->cuts[i];
    return alike;
}

static tbn_status match(tbn_context *context, const tbn_matching *self) {
    TBN_TRY(require_nodes(context, self->a->graph, self->b->graph, self->in_b));
    TBN_TRY(require_nodes(context, self->b->graph, self->a->graph, self->in_a));
    for (uint32_t node = 0, stranger; node < self->a->graph->node_count; node++) {
        const tbn_table_column *a = &self->a->variables->columns[node];
        const tbn_table_column *b = &self->b->variables->columns[self->in_b[node]];
        if (!cut_alike(a, b))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "the networks bin \"%s\" at different cut points", a->name);
        TBN_TRY(tbn_column_match_states(context, a, b, &self->states[node], &stranger));
        bool shared = false;
        for (uint32_t i = 0; i < a->state_count; i++)
            shared |= self->states[node][i] != TBN_NO_TEXT;
        if (!shared)
            return TBN_FAIL(
                context, TBN_ERROR_INPUT,
                "the networks name the states of \"%s\" differently, as \"%s\" and \"%s\"", a->name,
                a->labels[0], b->labels[0]);
    }
    return TBN_OK;
}

tbn_status tbn_matching_make(tbn_context *context, const tbn_model *a, const tbn_model *b,
                             const tbn_inference_options *options, tbn_matching *matching) {
    *matching = (tbn_matching){.a = a, .b = b};
    tbn_inference_options defaults;
    tbn_inference_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                   "tbn_inference_options_init"));
    TBN_TRY(tbn_model_require_tables(context, a));
    TBN_TRY(tbn_model_require_tables(context, b));
    TBN_TRY(tbn_model_require_no_memory(context, a->recalls ? a : b, "an unrolled network"));
    TBN_TRY(tbn_model_require_static(context, a->dynamics ? a : b, "have a divergence as it is"));
    matching->memory = options->memory;
    TBN_TRY(TBN_ALLOCATE(context, matching->in_a, b->graph->node_count));
    TBN_TRY(TBN_ALLOCATE(context, matching->in_b, a->graph->node_count));
    TBN_TRY(TBN_ALLOCATE(context, matching->states, a->graph->node_count));
    return match(context, matching);
}

void tbn_matching_clear(tbn_matching *matching) {
    for (uint32_t node = 0; matching->states && node < matching->a->graph->node_count; node++)
        free(matching->states[node]);
    free((void *)matching->states);
    free(matching->in_a);
    free(matching->in_b);
}
