/* A model's score, node by node and arc by arc. */
#include <math.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "model/model.h"
#include "score/formulas.h"
#include "score/scorer.h"

/* For each node, its family and then that family without each parent in turn. */
static void list_families(const tbn_graph *graph, tbn_model_part part, tbn_family *families,
                          uint32_t *columns) {
    for (uint32_t node = part.first; node < part.end; node++) {
        const uint32_t count = tbn_graph_parent_count(graph, node);
        const tbn_family whole = *families++ =
            (tbn_family){tbn_part_column(part, node), count, columns};
        for (uint32_t i = 0; i < count; i++)
            *columns++ = tbn_part_column(part, tbn_graph_parents(graph, node)[i]);
        for (uint32_t i = 0; i < count; i++) {
            *families++ = (tbn_family){whole.child, count - 1, columns};
            for (uint32_t j = 0; j < count; j++)
                if (j != i) *columns++ = whole.parents[j];
        }
    }
}

/* Only the options that the score reads. */
static tbn_status record_options(tbn_context *context, tbn_model *model,
                                 const tbn_score_options *options) {
    const struct {
        const char *name;
        double value;
        unsigned traits;
    } settings[] = {
        {"ess", options->ess, TBN_SCORE_TAKES_ESS | (options->prior ? TBN_SCORE_TAKES_PRIOR : 0)},
        {"penalty", options->penalty, TBN_SCORE_TAKES_PENALTY},
        {"gamma", options->gamma, TBN_SCORE_TAKES_GAMMA},
        {"confidence", options->confidence, TBN_SCORE_TAKES_CONFIDENCE},
        {"pseudo_count", options->pseudo_count, options->prior ? 0 : TBN_SCORE_TAKES_PRIOR}};
    TBN_TRY(tbn_model_set_setting(context, model, "score", options->name));
    for (size_t i = 0; i < TBN_COUNT_OF(settings); i++)
        if (tbn_score_has(options->name, settings[i].traits))
            TBN_TRY(tbn_model_set_number(context, model, settings[i].name, settings[i].value));
    return TBN_OK;
}

static double recorded(const tbn_model *model, const char *name, double otherwise) {
    const char *text = tbn_model_setting(model, name);
    double value;
    return text && tbn_decimal_parse(text, &value) ? value : otherwise;
}

tbn_status tbn_model_lend_score(tbn_context *context, const tbn_model *model, bool has_prior,
                                tbn_score_options *options) {
    if (!tbn_model_setting(model, "score")) return TBN_OK;
    options->name = tbn_model_setting(model, "score");
    options->ess = recorded(model, "ess", options->ess);
    options->gamma = recorded(model, "gamma", options->gamma);
    options->confidence = recorded(model, "confidence", options->confidence);
    options->pseudo_count = recorded(model, "pseudo_count", options->pseudo_count);
    const double penalty = recorded(model, "penalty", options->penalty);
    if (fabs(penalty - log(model->weight) / 2) > 1e-9) options->penalty = penalty;
    if (has_prior || !tbn_score_has(options->name, TBN_SCORE_TAKES_PRIOR) ||
        tbn_model_setting(model, "pseudo_count"))
        return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                    "the model was scored with a prior network; give that with "
                    "--prior-network, or another --score");
}

static tbn_status store_scores(tbn_context *context, tbn_model *model, tbn_model_part part,
                               const tbn_value *values) {
    const tbn_graph *graph = model->graph;
    if (!model->gains) TBN_TRY(TBN_ALLOCATE(context, model->gains, tbn_graph_arc_count(graph)));
    if (!model->scores) TBN_TRY(TBN_ALLOCATE(context, model->scores, graph->node_count));
    for (uint32_t node = part.first; node < part.end; node++) {
        model->scores[node] = tbn_value_to_nats(*values++);
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            model->gains[arc] = model->scores[node] - tbn_value_to_nats(*values++);
    }
    return TBN_OK;
}

tbn_status tbn_model_score_part(tbn_model *model, tbn_model_part part, tbn_scorer *scorer) {
    tbn_context *context = tbn_scorer_context(scorer);
    size_t count = 0;
    size_t column_count = 0;
    for (uint32_t node = part.first; node < part.end; node++) {
        const size_t parents = tbn_graph_parent_count(model->graph, node);
        count += 1 + parents;
        column_count += parents * parents;
    }
    tbn_family *families = NULL;
    uint32_t *columns = NULL;
    tbn_value *values = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, families, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, columns, column_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, values, count));
    list_families(model->graph, part, families, columns);
    TBN_TRY_GOTO(tbn_scorer_values(scorer, families, count, values));
    if (part.end - part.first == model->graph->node_count)
        TBN_TRY_GOTO(record_options(context, model, tbn_scorer_options(scorer)));
    status = store_scores(context, model, part, values);
done:
    free(families);
    free(columns);
    free(values);
    return status;
}
