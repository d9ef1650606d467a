/* KL(A || B) = the sum over nodes of E[ln A(node | its parents in A)] - E[ln B(node | those in B)].
 * Both means are under A, so each needs only A's joint distribution of one family. */
#include <tallybn/compare.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "model/columns.h"
#include "model/query.h"

typedef struct matcher {
    tbn_context *context;
    const tbn_model *a, *b;
    size_t max_cells;
    uint32_t *in_a, *in_b; /* each node of the other model */
    uint32_t **states;     /* for each node of A, B's number for each state, or TBN_NO_TEXT */
    tbn_query *query;

    /* The latest family that was asked for, as nodes of A, and its distribution. */
    uint32_t family[TBN_MAX_FACTOR_SIZE], sizes[TBN_MAX_FACTOR_SIZE], size;
    const double *joint;
} matcher;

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

static tbn_status match(matcher *self) {
    tbn_context *context = self->context;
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

static tbn_status too_large(const matcher *self, const char *name) {
    return TBN_FAIL(self->context, TBN_ERROR_LIMIT,
                    "the exact distribution of \"%s\" and its parents needs over %zu MiB", name,
                    self->max_cells * sizeof(double) >> 20);
}

/* Finds A's distribution of a node and its parents in `model`, in that model's order. */
static tbn_status ask(matcher *self, const tbn_model *model, uint32_t node) {
    const uint32_t size = tbn_graph_parent_count(model->graph, node) + 1;
    if (size > TBN_MAX_FACTOR_SIZE) return too_large(self, model->graph->names[node]);
    bool same = self->joint && size == self->size;
    for (uint32_t i = 0; i < size; i++) {
        uint32_t member = i + 1 < size ? tbn_graph_parents(model->graph, node)[i] : node;
        if (model != self->a) member = self->in_a[member];
        same &= self->family[i] == member;
        self->family[i] = member;
        self->sizes[i] = self->a->conditionals[member].state_count;
    }
    self->size = size;
    if (same) return TBN_OK;
    tbn_query_select_joint(self->query, self->family, size);
    const tbn_status status = tbn_query_plan(self->query, self->family, size, self->max_cells);
    if (status == TBN_ERROR_LIMIT) return too_large(self, model->graph->names[node]);
    if (status != TBN_OK) return TBN_NO_MEMORY(self->context);
    int64_t exponent;
    self->joint = tbn_query_run(self->query, &exponent);
    return tbn_poll(self->context);
}

/* The probability that `model` gives to the last of `states`, which are A's, given the others. */
static double chance_of(const matcher *self, const tbn_model *model, uint32_t node,
                        const uint32_t *states) {
    uint32_t own[TBN_MAX_FACTOR_SIZE], last = 0;
    for (uint32_t i = 0; i < self->size; i++) {
        own[i] = last = model == self->a ? states[i] : self->states[self->family[i]][states[i]];
        if (last == TBN_NO_TEXT) return 0;
    }
    return tbn_model_distribution(model, node, own)[last];
}

static tbn_status mean_log(matcher *self, const tbn_model *model, uint32_t node, double *mean) {
    TBN_TRY(ask(self, model, node));
    uint32_t states[TBN_MAX_FACTOR_SIZE] = {0};
    double sum = 0, total = 0;
    const double *cell = self->joint;
    do {
        if (*cell > 0) sum += *cell * tbn_log(chance_of(self, model, node, states));
        total += *cell++;
    } while (tbn_next_states(states, self->sizes, self->size));
    *mean = sum / total;
    return TBN_OK;
}

/* Parents come first in B's order, so an infinite term is blamed on the node that causes it. */
static tbn_status sum_nodes(matcher *self, double *divergence) {
    const tbn_graph *graph = self->b->graph;
    double sum = 0;
    for (uint32_t i = 0; i < graph->node_count && isfinite(sum); i++) {
        const uint32_t node = graph->order[i];
        double own, other;
        tbn_progress(self->context, "comparing", i, graph->node_count);
        TBN_TRY(mean_log(self, self->a, self->in_a[node], &own));
        TBN_TRY(mean_log(self, self->b, node, &other));
        sum += own - other;
        if (isinf(sum))
            tbn_set_message(self->context,
                            "the second network rules out a state of \"%s\" that the first allows",
                            graph->names[node]);
    }
    *divergence = fmax(sum, 0);
    return TBN_OK;
}

tbn_status tbn_model_divergence(tbn_context *context, const tbn_model *a, const tbn_model *b,
                                const tbn_inference_options *options, double *divergence) {
    tbn_inference_options defaults;
    tbn_inference_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                   "tbn_inference_options_init"));
    TBN_TRY(tbn_model_require_tables(context, a));
    TBN_TRY(tbn_model_require_tables(context, b));
    TBN_TRY(tbn_model_require_no_memory(context, a->recalls ? a : b, "an unrolled network"));
    TBN_TRY(tbn_model_require_static(context, a->dynamics ? a : b, "have a divergence as it is"));
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    matcher self = {context, a, b, options->memory / sizeof(double), .query = tbn_query_create(a)};
    tbn_status status;
    TBN_TRY_GOTO(self.query ? TBN_OK : TBN_NO_MEMORY(context));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.in_a, b->graph->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.in_b, a->graph->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.states, a->graph->node_count));
    TBN_TRY_GOTO(match(&self));
    status = sum_nodes(&self, divergence);
done:
    for (uint32_t node = 0; self.states && node < a->graph->node_count; node++)
        free(self.states[node]);
    free((void *)self.states);
    free(self.in_a);
    free(self.in_b);
    tbn_query_destroy(self.query);
    tbn_enter_phase(context, phase);
    return status;
}
