/* KL(A || B) = the sum over nodes of E[ln A(node | its parents in A)] - E[ln B(node | those in B)].
 * Both means are under A, so each needs only A's joint distribution of one family. */
#include <tallybn/compare.h>

#include <math.h>

#include "base/elementary.h"
#include "infer/query.h"
#include "model/matching.h"

/* Before a question of this many cells is answered, all are planned, lest the work be in vain. */
enum { COSTLY_CELLS = 1 << 18 };

typedef struct matcher {
    tbn_context *context;
    tbn_matching both;
    tbn_query *query;

    /* The latest family that was asked for, as nodes of A, and its distribution. */
    uint32_t family[TBN_MAX_FACTOR_SIZE], sizes[TBN_MAX_FACTOR_SIZE], size;
    const double *joint;
    bool all_fit;
} matcher;

static tbn_status too_large(const matcher *self, const char *name) {
    return TBN_FAIL(self->context, TBN_ERROR_LIMIT,
                    "the exact distribution of \"%s\" and its parents needs over %zu MiB", name,
                    self->both.memory >> 20);
}

/* Plans A's distribution of a node and its parents in `model`, in that model's order. `joint` is
 * kept if it is that already. */
static tbn_status plan(matcher *self, const tbn_model *model, uint32_t node) {
    const uint32_t size = tbn_graph_parent_count(model->graph, node) + 1;
    if (size > TBN_MAX_FACTOR_SIZE) return too_large(self, model->graph->names[node]);
    bool same = self->joint && size == self->size;
    for (uint32_t i = 0; i < size; i++) {
        uint32_t member = i + 1 < size ? tbn_graph_parents(model->graph, node)[i] : node;
        if (model != self->both.a) member = self->both.in_a[member];
        same &= self->family[i] == member;
        self->family[i] = member;
        self->sizes[i] = self->both.a->conditionals[member].state_count;
    }
    self->size = size;
    if (same) return TBN_OK;
    self->joint = NULL;
    tbn_query_select_joint(self->query, self->family, size);
    const tbn_status status =
        tbn_query_plan(self->query, self->family, size, self->both.memory / sizeof(double));
    if (status == TBN_ERROR_LIMIT) return too_large(self, model->graph->names[node]);
    return status == TBN_OK ? tbn_poll(self->context) : TBN_NO_MEMORY(self->context);
}

/* The last nodes have the most ancestors, so they are the likeliest not to fit. */
static tbn_status plan_all(matcher *self) {
    const tbn_graph *graph = self->both.b->graph;
    for (uint32_t i = graph->node_count; i-- > 0;) {
        TBN_TRY(plan(self, self->both.a, self->both.in_a[graph->order[i]]));
        TBN_TRY(plan(self, self->both.b, graph->order[i]));
    }
    self->all_fit = true;
    return TBN_OK;
}

static tbn_status ask(matcher *self, const tbn_model *model, uint32_t node) {
    TBN_TRY(plan(self, model, node));
    if (self->joint) return TBN_OK;
    if (!self->all_fit && self->query->elimination.product_offset > COSTLY_CELLS) {
        TBN_TRY(plan_all(self));
        TBN_TRY(plan(self, model, node));
    }
    int64_t exponent;
    self->joint = tbn_query_run(self->query, &exponent);
    return TBN_OK;
}

/* The probability that `model` gives to the last of `states`, which are A's, given the others. */
static double chance_of(const matcher *self, const tbn_model *model, uint32_t node,
                        const uint32_t *states) {
    uint32_t own[TBN_MAX_FACTOR_SIZE], last = 0;
    for (uint32_t i = 0; i < self->size; i++) {
        own[i] = last =
            model == self->both.a ? states[i] : self->both.states[self->family[i]][states[i]];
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
    const tbn_graph *graph = self->both.b->graph;
    double sum = 0;
    for (uint32_t i = 0; i < graph->node_count && isfinite(sum); i++) {
        const uint32_t node = graph->order[i];
        double own, other;
        tbn_progress(self->context, "comparing", i, graph->node_count);
        TBN_TRY(mean_log(self, self->both.a, self->both.in_a[node], &own));
        TBN_TRY(mean_log(self, self->both.b, node, &other));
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
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    matcher self = {.context = context};
    tbn_status status = tbn_matching_make(context, a, b, options, &self.both);
    if (status == TBN_OK && !(self.query = tbn_query_create(a))) status = TBN_NO_MEMORY(context);
    if (status == TBN_OK) status = sum_nodes(&self, divergence);
    tbn_matching_clear(&self.both);
    tbn_query_destroy(self.query);
    tbn_enter_phase(context, phase);
    return status;
}
