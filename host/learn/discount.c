#include "learn/discount.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "graph/graph.h"

static const double CANDIDATES[] = {1,     0.5,   0.7,   0.8,    0.9,    0.95,   0.98,    0.99,
                                    0.995, 0.998, 0.999, 0.9995, 0.9998, 0.9999, 0.99995, 0.99999};

/* Losses are in nats a step. */
typedef struct choice {
    double discount, loss;
    const tbn_graph *graph; /* that reached it */
    double plain_loss;      /* with no discount */
    double price;           /* of choosing one at all, as BIC would set it for a parameter */
} choice;

tbn_status tbn_slice_discount(tbn_slice *slice, double discount) {
    const tbn_table *table = slice->table;
    slice->discount = discount;
    if (discount == 1 || slice->lags == 0) return TBN_OK;
    double *weights;
    TBN_TRY(TBN_ALLOCATE(slice->context, weights, table->row_count));
    slice->rows.weights = weights;
    const uint32_t latest = tbn_latest_position(table, slice->lags);
    const double rate = tbn_log(discount);
    for (size_t row = 0; row < table->row_count; row++)
        if (slice->rows.mask[row])
            weights[row] = tbn_table_row_weight(table, row) *
                           tbn_exp(rate * tbn_age_of(table->sequences, latest, row));
    return TBN_OK;
}

void tbn_slice_keep_latest(tbn_slice *slice) {
    const tbn_table *table = slice->table;
    const uint32_t latest = tbn_latest_position(table, slice->lags);
    const double steps = sqrt(latest + 3.0);
    for (size_t row = 0; row < table->row_count; row++)
        if (tbn_age_of(table->sequences, latest, row) >= steps)
            ((uint8_t *)slice->rows.mask)[row] = 0;
}

/* Improves `best`, which starts with infinite losses, by what this graph allows. A discount that
 * remembers more steps than there are is not tried. */
static tbn_status try_graph(const tbn_job *job, const tbn_graph *graph, uint32_t lags,
                            const tbn_fit_options *fit, choice *best) {
    const double span = tbn_latest_position(job->table, lags);
    size_t count = 2;
    while (count < TBN_COUNT_OF(CANDIDATES) && span * (1 - CANDIDATES[count]) >= 1) count++;
    double losses[TBN_COUNT_OF(CANDIDATES)], weight;
    TBN_TRY(tbn_one_step_losses(job, graph, lags, fit, CANDIDATES, count, losses, &weight));
    best->price = weight > 1 ? tbn_log(weight) / 2 / weight : INFINITY;
    best->plain_loss = fmin(best->plain_loss, losses[0]);
    for (size_t i = 1; i < count; i++) {
        if (losses[i] >= best->loss) continue;
        best->loss = losses[i];
        best->discount = CANDIDATES[i];
        best->graph = graph;
    }
    return TBN_OK;
}

tbn_status tbn_discount_choose(const tbn_job *job, const tbn_graph **graph, const tbn_graph *rival,
                               const tbn_fit_options *fit, double *discount) {
    tbn_context *context = job->context;
    const tbn_table *table = job->table;
    uint32_t lags = TBN_MAX(tbn_graph_lag(table, *graph), 1);
    if (rival) lags = TBN_MAX(lags, tbn_graph_lag(table, rival));
    choice best = {.loss = INFINITY, .plain_loss = INFINITY};
    TBN_TRY(try_graph(job, *graph, lags, fit, &best));
    if (rival) TBN_TRY(try_graph(job, rival, lags, fit, &best));
    *discount = 1;
    if (!(best.loss + best.price < best.plain_loss)) {
        tbn_notice(context,
                   "no discount is used: none clearly beats a one-step-ahead log-loss of %.4f",
                   best.plain_loss);
        return TBN_OK;
    }
    tbn_notice(context,
               "the discount is %g, which remembers about %.0f steps: the one-step-ahead log-loss "
               "falls from %.4f to %.4f",
               best.discount, 1 / (1 - best.discount), best.plain_loss, best.loss);
    *discount = best.discount;
    *graph = best.graph;
    return TBN_OK;
}

static bool has_rule(const tbn_knowledge *known, const char *from, const char *to) {
    for (size_t i = 0; i < known->rule_count; i++) {
        const tbn_arc_rule rule = known->rules[i];
        if (rule.probability > 0 && !strcmp(rule.from, from) && !strcmp(rule.to, to)) return true;
    }
    return false;
}

tbn_status tbn_keep_past_arcs(tbn_context *context, const tbn_table *table, const tbn_graph *graph,
                              tbn_knowledge *known, tbn_arc_rule **rules) {
    size_t count = known->rule_count;
    TBN_TRY(TBN_ALLOCATE(context, *rules, count + tbn_graph_arc_count(graph)));
    for (size_t i = 0; i < count; i++) (*rules)[i] = known->rules[i];
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const char *from = graph->names[graph->arcs[i].from], *to = graph->names[graph->arcs[i].to];
        if (tbn_name_lag(table, from) > 0 && !has_rule(known, from, to))
            (*rules)[count++] = (tbn_arc_rule){from, to, 1};
    }
    known->rules = *rules;
    known->rule_count = count;
    return TBN_OK;
}
