/* The model of a learned or given graph. Each node is fitted to the rows on which it was scored. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tallybn/hidden.h>
#include <tallybn/inference.h>

#include "base/memory.h"
#include "learn/discount.h"
#include "learn/gaps.h"
#include "learn/remembering.h"
#include "model/model.h"

tbn_status tbn_job_network_pose(tbn_job_network *network, const tbn_job_rows *rows,
                                const tbn_learn_options *options) {
    tbn_job *job = network->job;
    tbn_model *model = network->model;
    if (!job->has_gaps) {
        TBN_TRY(tbn_job_pose(job, rows, &options->score, &network->posed));
        return tbn_job_score(job, &network->posed, model);
    }
    TBN_TRY(TBN_ALLOCATE(job->context, network->slack, tbn_graph_arc_count(model->graph)));
    TBN_TRY(tbn_gaps_fit_job(job, rows, model->graph, options));
    network->gaps = job->fitted;
    TBN_TRY(tbn_job_pose(&network->gaps->twin, NULL, &options->score, &network->posed));
    TBN_TRY(tbn_job_score(job, &network->posed, model));
    TBN_TRY(tbn_gaps_correct_scores(network->gaps, model->scores));
    return tbn_gaps_correct_gains(network->gaps, model, network->slack);
}

void tbn_job_network_unpose(tbn_job_network *network) {
    tbn_job_problem_release(network->job, &network->posed);
    free(network->slack);
}

static tbn_status fit_nodes(const tbn_job_network *network, const tbn_fit_options *options) {
    const tbn_job *job = network->job;
    const tbn_job_problem *posed = &network->posed;
    tbn_model *model = network->model;
    tbn_model_part part = {.end = job->node_count, .columns = job->inner};
    if (job->has_gaps) {
        TBN_TRY(tbn_model_describe_data(job->context, model, part, job->view, options));
        TBN_TRY(tbn_model_set_setting(job->context, model, "gaps", "em"));
    }
    TBN_TRY(tbn_model_fit_part(job->context, model, part, posed->view, options));
    for (part.first = 0; part.first < job->node_count; part.first++) {
        const uint32_t apart = 1 + job->inner[part.first];
        if (!posed->own_views[apart]) continue;
        part.end = part.first + 1;
        TBN_TRY(tbn_model_fit_part(job->context, model, part, posed->own_views[apart], options));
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
    if (options->restarts)
        TBN_TRY(tbn_model_set_number(context, model, "restarts", options->restarts));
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
    tbn_status status = tbn_model_create(context, learned->graph, &learned->model);
    tbn_job_network network = {.job = job, .model = learned->model};
    if (status == TBN_OK) status = tbn_job_network_pose(&network, rows, options);
    if (status == TBN_OK) status = fit_nodes(&network, &options->fit);
    if (status == TBN_OK) status = record_search(context, options, learned);
    if (status == TBN_OK && learned->strengths) status = record_strengths(context, learned);
    tbn_job_network_unpose(&network);
    tbn_allow_cancelling(context, true);
    tbn_enter_phase(context, phase);
    return status;
}

/* Makes a bare model with the job's nodes and the arcs of `source`. */
static tbn_status adopt_graph(const tbn_job *job, const tbn_graph *source, tbn_model **model) {
    tbn_model *empty;
    tbn_graph *graph;
    TBN_TRY(tbn_model_create(job->context, job->nodes, &empty));
    tbn_status status = tbn_graph_for_table(job->context, source, empty->variables, &graph);
    if (status == TBN_OK) status = tbn_model_create(job->context, graph, model);
    if (status == TBN_OK) tbn_job_mark_reversible(job, graph, (*model)->reversible);
    tbn_graph_destroy(graph);
    tbn_model_destroy(empty);
    return status;
}

/* Poses and scores the graph on the job that `network` has. */
static tbn_status pose_graph(const tbn_graph *graph, const char *interventions,
                             const tbn_learn_options *options, tbn_job_network *network) {
    tbn_job *job = network->job;
    tbn_context *context = job->context;
    TBN_TRY(adopt_graph(job, graph, &network->model));
    if (interventions)
        TBN_TRY(tbn_model_set_setting(context, network->model, "interventions", interventions));
    tbn_learn_options own = *options;
    if (own.prior_network)
        TBN_TRY(
            tbn_prior_create(context, own.prior_network, job->view, &own.score, &network->prior));
    return tbn_job_network_pose(network, NULL, &own);
}

/* Replaces a transition's job by one under the graph's best discount, if that is not 1. */
static tbn_status choose_discount(const tbn_graph *graph, const char *interventions,
                                  const tbn_fit_options *fit, tbn_job_network *network) {
    tbn_job *plain = network->job;
    tbn_slice *slice = network->slice;
    double discount;
    TBN_TRY(tbn_discount_choose(plain, &graph, NULL, fit, &discount));
    if (discount == 1) return TBN_OK;
    TBN_TRY(tbn_slice_discount(slice, discount));
    slice->nodes.resident = plain->view;
    tbn_job *discounted;
    TBN_TRY(tbn_job_create_fixed(plain->context, plain->device, plain->table, &slice->nodes,
                                 slice->rows, interventions, &discounted));
    network->job = discounted;
    tbn_job_destroy(plain);
    return TBN_OK;
}

/* The initial network, if `transition` has been posed, or else that one. A plain graph lends the
 * initial network its arcs within the step. */
static tbn_status pose_slice(tbn_context *context, tbn_device *device, const tbn_table *table,
                             const tbn_model *source, const tbn_learn_options *options,
                             const tbn_job *transition, tbn_job_network *network) {
    const char *interventions = tbn_model_interventions(source, options->knowledge.interventions);
    const tbn_dynamics *dynamics = source->dynamics;
    const uint32_t lags = dynamics ? dynamics->lags : tbn_graph_lag(table, source->graph);
    TBN_TRY(TBN_ALLOCATE(context, network->slice, 1));
    tbn_slice *slice = network->slice;
    TBN_TRY(tbn_slice_init(context, table, interventions, source, transition ? 0 : TBN_MAX(lags, 1),
                           slice));
    const bool choosing = !transition && isnan(options->discount);
    TBN_TRY(tbn_slice_discount(slice, transition || choosing ? 1 : options->discount));
    if (transition) slice->nodes.resident = transition->view;
    TBN_TRY(tbn_job_create_fixed(context, device, table, &slice->nodes, slice->rows, interventions,
                                 &network->job));
    if (choosing) TBN_TRY(choose_discount(source->graph, interventions, &options->fit, network));
    tbn_graph *graph;
    TBN_TRY(tbn_slice_graph(slice, (transition && dynamics ? dynamics->initial : source)->graph,
                            &graph));
    const tbn_status status = pose_graph(graph, interventions, options, network);
    tbn_graph_destroy(graph);
    return status;
}

tbn_status tbn_job_network_init(tbn_context *context, tbn_device *device, const tbn_table *table,
                                const tbn_model *source, const tbn_learn_options *options,
                                tbn_job_network *network) {
    *network = (tbn_job_network){0};
    TBN_TRY(tbn_learn_options_check(context, options));
    for (uint32_t node = 0; node < source->graph->node_count; node++)
        if (tbn_model_is_hidden(source, node))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "node \"%s\" is hidden, so its families cannot be scored; evidence "
                            "gives the model's likelihood, and fit its BIC",
                            source->graph->names[node]);
    if (table->sequences) {
        TBN_TRY(pose_slice(context, device, table, source, options, NULL, network));
        TBN_TRY(TBN_ALLOCATE(context, network->initial, 1));
        return pose_slice(context, device, table, source, options, network->job, network->initial);
    }
    if (options->discount != 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--discount needs --time");
    if (source->dynamics)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "a dynamic model needs a table in time: give --time");
    const char *interventions = tbn_model_interventions(source, options->knowledge.interventions);
    TBN_TRY(tbn_job_create_fixed(context, device, table, NULL, (tbn_job_rows){0}, interventions,
                                 &network->job));
    return pose_graph(source->graph, interventions, options, network);
}

void tbn_job_network_release(tbn_job_network *network) {
    if (network->initial) tbn_job_network_release(network->initial);
    free(network->initial);
    tbn_model_destroy(network->model);
    tbn_job_network_unpose(network);
    tbn_prior_destroy(network->prior);
    tbn_job_destroy(network->job);
    if (network->slice) tbn_slice_release(network->slice);
    free(network->slice);
}

tbn_status tbn_learn_parameters(tbn_context *context, tbn_device *device, const tbn_table *table,
                                const tbn_model *network, const tbn_learn_options *options,
                                tbn_model **model, size_t *rows) {
    tbn_job_network given;
    *model = NULL;
    tbn_status status = tbn_job_network_init(context, device, table, network, options, &given);
    for (tbn_job_network *part = &given; part && !options->graph_only; part = part->initial)
        if (status == TBN_OK) status = fit_nodes(part, &options->fit);
    if (status == TBN_OK && given.initial) {
        status = tbn_slice_join(given.slice, given.model, given.initial->model);
        given.initial->model = NULL;
    }
    if (status == TBN_OK && !options->graph_only)
        status = tbn_job_remember_again(given.job, device, network, given.model);
    if (status == TBN_OK) {
        *rows = tbn_view_row_count(given.job->view);
        *model = given.model;
        given.model = NULL;
    }
    tbn_job_network_release(&given);
    return status;
}
