/* The model of a learned graph. Each node is fitted to the rows on which it was scored. */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "learn/job.h"
#include "model/model.h"

static tbn_status fit_nodes(const tbn_job *job, const tbn_job_problem *posed,
                            const tbn_fit_options *options, tbn_model *model) {
    tbn_model_part part = {.end = job->node_count, .columns = job->inner};
    TBN_TRY(tbn_model_fit_part(job->context, model, part, posed->view, options));
    TBN_TRY(tbn_model_score_part(model, part, posed->own_scorers[0]));
    for (part.first = 0; part.first < job->node_count; part.first++) {
        const uint32_t apart = 1 + job->inner[part.first];
        if (!posed->own_views[apart]) continue;
        part.end = part.first + 1;
        TBN_TRY(tbn_model_fit_part(job->context, model, part, posed->own_views[apart], options));
        TBN_TRY(tbn_model_score_part(model, part, posed->own_scorers[apart]));
    }
    return TBN_OK;
}

static tbn_status record_search(tbn_context *context, const tbn_learn_options *options,
                                const tbn_learned *learned) {
    tbn_model *model = learned->model;
    memcpy(model->reversible, learned->reversible,
           tbn_graph_arc_count(model->graph) * sizeof(bool));
    memcpy(model->scores, learned->node_scores, model->graph->node_count * sizeof(double));
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, options->seed);
    TBN_TRY(tbn_model_set_setting(context, model, "search", learned->search));
    TBN_TRY(tbn_model_set_setting(context, model, "stopped", tbn_stop_name(learned->stopped)));
    TBN_TRY(tbn_model_set_setting(context, model, "seed", seed));
    TBN_TRY(tbn_model_set_number(context, model, "effort", options->effort));
    const tbn_knowledge *known = &options->knowledge;
    if (known->max_parents != TBN_ANY_PARENT_COUNT)
        TBN_TRY(tbn_model_set_number(context, model, "max_parents", known->max_parents));
    if (learned->prior != 0)
        TBN_TRY(tbn_model_set_number(context, model, "graph_prior", learned->prior));
    if (!known->interventions) return TBN_OK;
    return tbn_model_set_setting(context, model, "interventions", known->interventions);
}

static tbn_status record_strengths(tbn_context *context, const tbn_learned *learned) {
    tbn_model *model = learned->model;
    const size_t count = tbn_graph_arc_count(model->graph);
    TBN_TRY(TBN_ALLOCATE(context, model->strengths, count));
    TBN_TRY(TBN_ALLOCATE(context, model->directions, count));
    for (size_t i = 0; i < count; i++) {
        model->strengths[i] = learned->strengths[i].strength;
        model->directions[i] = learned->strengths[i].direction;
    }
    TBN_TRY(tbn_model_set_number(context, model, "replicates", learned->replicates));
    return tbn_model_set_number(context, model, "threshold", learned->threshold);
}

tbn_status tbn_job_fit(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                       tbn_learned *learned) {
    tbn_context *context = job->context;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_allow_cancelling(context, false); /* that would lose the whole search */
    tbn_job_problem posed = {0};
    tbn_status status = tbn_job_pose(job, rows, &options->score, &posed);
    if (status == TBN_OK) status = tbn_model_create(context, learned->graph, &learned->model);
    if (status == TBN_OK) status = fit_nodes(job, &posed, &options->fit, learned->model);
    if (status == TBN_OK) status = record_search(context, options, learned);
    if (status == TBN_OK && learned->strengths) status = record_strengths(context, learned);
    tbn_job_problem_release(job, &posed);
    tbn_allow_cancelling(context, true);
    tbn_enter_phase(context, phase);
    return status;
}
