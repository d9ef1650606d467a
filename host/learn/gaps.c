#include "learn/gaps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tallybn/info.h>

#include "base/memory.h"
#include "learn/resampling.h"
#include "model/columns.h"
#include "score/formulas.h"

/* EM's steps are cut short once they have completed this many cells in all. */
static const double MOST_CELLS = 4e9;
enum { LEAST_STEPS = 20 };

static const tbn_table_column *column_of(const tbn_job *job, uint32_t inner) {
    return &job->table->columns[job->columns[inner].column];
}

static bool is_used(const tbn_view *view, size_t row) {
    return tbn_view_row_weight(view, row) > 0;
}

static size_t count_incomplete(const tbn_job *job) {
    size_t count = 0;
    for (size_t row = 0; row < job->table->row_count; row++) {
        bool gap = false;
        for (uint32_t i = 0; i < job->node_count && !gap && is_used(job->view, row); i++)
            gap = tbn_column_has_gap(column_of(job, i), row - job->columns[i].lag);
        count += gap;
    }
    return count;
}

tbn_status tbn_gaps_prepare(tbn_job *job, const tbn_view_options *options, tbn_view *resident,
                            bool notify) {
    const tbn_table *table = job->table;
    bool any = false;
    for (uint32_t i = 0; i < job->node_count; i++) {
        const tbn_table_column *column = column_of(job, i);
        if (column->state_count == 0)
            return TBN_FAIL(job->context, TBN_ERROR_INPUT,
                            "every cell of column \"%s\" is missing; leave it out, or name its "
                            "states with --states",
                            column->name);
        any |= column->gaps != NULL;
    }
    if (!any || table->drop_gaps || job->rows.complete)
        return resident && tbn_view_table(resident) == table
                   ? tbn_view_derive(resident, options, &job->view)
                   : tbn_view_create(job->device, table, options, &job->view);
    job->blind = *table;
    TBN_TRY(TBN_ALLOCATE(job->context, job->blind.columns, table->column_count));
    for (uint32_t i = 0; i < table->column_count; i++) {
        job->blind.columns[i] = table->columns[i];
        job->blind.columns[i].gaps = NULL;
    }
    TBN_TRY(tbn_view_create(job->device, &job->blind, options, &job->view));
    const size_t incomplete = count_incomplete(job);
    job->has_gaps = incomplete > 0;
    if (job->has_gaps && notify)
        tbn_notice(job->context, "using all %zu rows, by EM; %zu %s a missing cell",
                   tbn_view_row_count(job->view), incomplete, incomplete == 1 ? "has" : "have");
    return TBN_OK;
}

static tbn_status gather_column(tbn_gaps *self, uint32_t inner, uint32_t place) {
    const tbn_job *job = self->job;
    const tbn_table_column *source = column_of(job, inner);
    tbn_table_column *column = &self->table->columns[place];
    const size_t count = self->table->row_count, words = tbn_divide_up(count, 64);
    const bool was_set = tbn_interventions_touch(&job->interventions, inner);
    TBN_TRY(tbn_column_like(job->context, source, job->constraints.required->names[inner], count,
                            column));
    if (source->gaps) TBN_TRY(TBN_ALLOCATE(job->context, column->gaps, words));
    if (was_set) TBN_TRY(TBN_ALLOCATE(job->context, self->set[place], words));
    for (size_t i = 0; i < count; i++) {
        const size_t row = self->rows[i] - job->columns[inner].lag;
        tbn_column_set_code(column, i, tbn_column_code(source, row));
        if (source->gaps)
            column->gaps[i / 64] |= (uint64_t)tbn_column_has_gap(source, row) << i % 64;
        if (was_set && tbn_interventions_set(&job->interventions, inner, self->rows[i]))
            tbn_bit_set(self->set[place], i);
    }
    return TBN_OK;
}

/* `places` has the column for each inner number, or is NULL for that number. */
static tbn_status gather(tbn_gaps *self, const tbn_view *view, const uint32_t *places) {
    tbn_context *context = self->job->context;
    const uint32_t nodes = self->job->node_count;
    const size_t used = tbn_view_row_count(view);
    TBN_TRY(tbn_table_allocate(context, nodes, used, &self->table));
    TBN_TRY(TBN_ALLOCATE(context, self->rows, used));
    TBN_TRY(TBN_ALLOCATE(context, self->set, nodes));
    TBN_TRY(TBN_ALLOCATE(context, self->table->weights, used));
    for (uint32_t row = 0, count = 0; row < self->job->table->row_count; row++) {
        if (!is_used(view, row)) continue;
        self->table->weights[count] = (tbn_weight)(tbn_view_row_weight(view, row) * TBN_WEIGHT_ONE);
        self->rows[count++] = row;
    }
    for (uint32_t i = 0; i < nodes; i++) TBN_TRY(gather_column(self, i, places ? places[i] : i));
    return TBN_OK;
}

static tbn_status start(tbn_gaps *self, const tbn_job_rows *rows, const uint32_t *places,
                        uint64_t seed) {
    tbn_job *job = self->job;
    tbn_view *view = NULL;
    if (rows) TBN_TRY(tbn_job_view(job, *rows, &view));
    const tbn_status status = gather(self, view ? view : job->view, places);
    tbn_view_destroy(view);
    TBN_TRY(status);
    tbn_em *em = &self->em;
    TBN_TRY(
        tbn_em_init(job->context, job->device, (tbn_partial){self->table, self->set}, seed, em));
    const double steps = MOST_CELLS / ((double)em->max_rows * job->node_count);
    em->max_steps = (uint32_t)fmin(em->max_steps, fmax(steps, LEAST_STEPS));
    return TBN_OK;
}

/* The given nodes have no parents in the network, but a gap in one of them is filled well only if
 * their dependence on each other is known. Otherwise a neighbour of theirs would gain an arc by
 * standing in for it. So they get a network of their own, which is never reported. */
static tbn_status learn_background(tbn_job *job) {
    tbn_context *context = job->context;
    tbn_status status;
    const char **names = NULL;
    tbn_view_column *columns = NULL;
    tbn_job *own = NULL;
    tbn_learned *learned = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, names, job->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, columns, job->node_count));
    tbn_job_nodes nodes = {.names = names, .columns = columns};
    for (uint32_t i = 0; i < job->node_count; i++) {
        if (!job->given[i]) continue;
        names[nodes.count] = job->constraints.required->names[i];
        columns[nodes.count++] = job->columns[i];
    }
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    options.search = "hc";
    TBN_TRY_GOTO(tbn_job_create(context, job->device, job->table, &nodes, job->rows,
                                &options.knowledge, &own));
    TBN_TRY_GOTO(tbn_job_search(own, NULL, &options, 0, &learned));
    options.score.name = "loglik";
    status = tbn_job_rate(own, learned->graph, &options.score, &job->background);
done:
    tbn_learned_destroy(learned);
    tbn_job_destroy(own);
    free((void *)names);
    free(columns);
    return status;
}

static bool is_statistic(const tbn_gaps *self) {
    return tbn_score_has(self->score.name, TBN_SCORE_IS_STATISTIC);
}

static tbn_status find_baselines(tbn_gaps *self) {
    const tbn_job *job = self->job;
    TBN_TRY(TBN_ALLOCATE(job->context, self->baselines, job->node_count));
    TBN_TRY(tbn_gaps_reset(self, job->nodes));
    TBN_TRY(tbn_gaps_improve(self, NULL));
    for (uint32_t i = 0; i < job->node_count; i++)
        self->baselines[i] = self->em.likelihoods[i] + self->em.completion.entropies[i];
    return TBN_OK;
}

tbn_status tbn_gaps_open(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                         tbn_gaps *gaps) {
    *gaps = (tbn_gaps){.job = job, .score = options->score};
    for (uint32_t i = 0; i < job->node_count && !job->background; i++)
        if (job->given[i] && column_of(job, i)->gaps) TBN_TRY(learn_background(job));
    TBN_TRY(start(gaps, rows, NULL, options->seed));
    TBN_TRY(TBN_ALLOCATE(job->context, gaps->twin_columns, job->node_count));
    for (uint32_t i = 0; i < job->node_count; i++) gaps->twin_columns[i].column = i;
    return is_statistic(gaps) ? find_baselines(gaps) : TBN_OK;
}

void tbn_gaps_release(tbn_gaps *gaps) {
    tbn_model_destroy(gaps->model);
    tbn_em_release(&gaps->em);
    for (uint32_t i = 0; gaps->set && i < gaps->job->node_count; i++) free(gaps->set[i]);
    free((void *)gaps->set);
    tbn_table_destroy(gaps->table);
    free(gaps->rows);
    free(gaps->baselines);
    free(gaps->twin_columns);
    free(gaps->twin_rows);
}

static tbn_status add_arcs(const tbn_job *job, const tbn_graph *graph, tbn_arc *arcs,
                           size_t *count) {
    for (size_t i = 0; graph && i < tbn_graph_arc_count(graph); i++) {
        const tbn_graph *inner = job->constraints.required;
        tbn_arc *arc = &arcs[(*count)++];
        TBN_TRY(tbn_graph_find_node(job->context, inner, graph->names[graph->arcs[i].from],
                                    &arc->from));
        TBN_TRY(
            tbn_graph_find_node(job->context, inner, graph->names[graph->arcs[i].to], &arc->to));
    }
    return TBN_OK;
}

tbn_status tbn_gaps_reset(tbn_gaps *gaps, const tbn_graph *graph) {
    const tbn_job *job = gaps->job;
    const tbn_graph *background = job->background ? job->background->graph : NULL;
    tbn_status status;
    tbn_graph *inner = NULL;
    tbn_arc *arcs;
    size_t count = 0;
    TBN_TRY(TBN_ALLOCATE(job->context, arcs,
                         tbn_graph_arc_count(graph) +
                             (background ? tbn_graph_arc_count(background) : 0)));
    TBN_TRY_GOTO(add_arcs(job, graph, arcs, &count));
    TBN_TRY_GOTO(add_arcs(job, background, arcs, &count));
    TBN_TRY_GOTO(tbn_graph_create(job->context,
                                  (const char *const *)job->constraints.required->names,
                                  job->node_count, arcs, count, &inner));
    tbn_model *model;
    status = tbn_em_model(&gaps->em, inner, &model);
    tbn_model_destroy(gaps->model);
    gaps->model = model;
done:
    tbn_graph_destroy(inner);
    free(arcs);
    return status;
}

tbn_status tbn_gaps_follow(tbn_gaps *gaps) {
    const tbn_completion *completion = &gaps->em.completion;
    tbn_job *twin = &gaps->twin;
    *twin = *gaps->job;
    twin->has_gaps = false;
    twin->table = completion->table;
    twin->rows = (tbn_job_rows){0};
    twin->columns = gaps->twin_columns;
    twin->view = gaps->em.view;
    if (!twin->interventions.column) return TBN_OK;
    const size_t count = completion->table->row_count;
    TBN_TRY(TBN_RESERVE(twin->context, gaps->twin_rows, gaps->twin_capacity, count));
    for (size_t i = 0; i < count; i++) gaps->twin_rows[i] = gaps->rows[completion->origins[i]];
    twin->interventions.rows = gaps->twin_rows;
    return TBN_OK;
}

tbn_status tbn_gaps_improve(tbn_gaps *gaps, const tbn_fit_options *options) {
    tbn_fit_options smoothed;
    tbn_fit_options_init(&smoothed);
    const tbn_phase phase = tbn_enter_phase(gaps->em.context, TBN_PHASE_COMPUTE);
    tbn_status status = tbn_em_split(&gaps->em, gaps->model->graph);
    if (status == TBN_OK)
        status = tbn_em_fit(&gaps->em, options ? options : &smoothed, gaps->model);
    tbn_enter_phase(gaps->em.context, phase);
    return status == TBN_OK ? tbn_gaps_follow(gaps) : status;
}

tbn_status tbn_gaps_fit(tbn_job *job, const tbn_job_rows *rows, const tbn_graph *graph,
                        const tbn_learn_options *options, tbn_gaps *gaps) {
    TBN_TRY(tbn_gaps_open(job, rows, options, gaps));
    TBN_TRY(tbn_gaps_reset(gaps, graph));
    return tbn_gaps_improve(gaps, options->graph_only ? NULL : &options->fit);
}

tbn_status tbn_gaps_fit_job(tbn_job *job, const tbn_job_rows *rows, const tbn_graph *graph,
                            const tbn_learn_options *options) {
    if (!job->fitted) {
        TBN_TRY(TBN_ALLOCATE(job->context, job->fitted, 1));
        return tbn_gaps_fit(job, rows, graph, options, job->fitted);
    }
    const tbn_fit_options *fit = &options->fit;
    tbn_fit_options used;
    tbn_fit_options_init(&used);
    const bool as_searched = fit->estimator == used.estimator && fit->ess == used.ess;
    return options->graph_only || as_searched ? TBN_OK : tbn_gaps_improve(job->fitted, fit);
}

void tbn_gaps_forget(tbn_job *job) {
    if (job->fitted) tbn_gaps_release(job->fitted);
    free(job->fitted);
    job->fitted = NULL;
}

/* A statistic is twice the likelihood gained over no arcs, which the twin takes on its own rows. */
static tbn_status rebase(const tbn_gaps *self, uint32_t inner, double *correction) {
    tbn_view *view = self->set[inner] ? self->em.apart[inner] : self->em.view;
    double entropy = 0;
    tbn_info *info;
    if (!view) return TBN_OK;
    TBN_TRY(tbn_info_create(view, &info));
    const tbn_status status = tbn_info_entropy(info, &(tbn_family){.child = inner}, 1, &entropy);
    tbn_info_destroy(info);
    *correction -= entropy * tbn_view_weight(view) + self->baselines[inner];
    return status;
}

/* What the given nodes gain from the others, by way of their gaps, is shared among those. */
tbn_status tbn_gaps_correct_scores(tbn_gaps *gaps, double *node_scores) {
    const tbn_job *job = gaps->job;
    const double *entropies = gaps->em.completion.entropies;
    double shared = job->background && !gaps->baselines ? -job->background->score : 0;
    uint32_t scored = 0;
    for (uint32_t i = 0; i < job->node_count; i++) {
        scored += !job->given[i];
        if (job->given[i] && job->background)
            shared +=
                gaps->em.likelihoods[i] + entropies[i] - (gaps->baselines ? gaps->baselines[i] : 0);
    }
    for (uint32_t i = 0; i < job->node_count; i++) {
        if (job->given[i]) continue;
        double correction = entropies[i] + shared / scored;
        if (gaps->baselines) TBN_TRY(rebase(gaps, i, &correction));
        node_scores[job->nodes->by_name[i]] += (gaps->baselines ? 2 : 1) * correction;
    }
    return TBN_OK;
}

tbn_status tbn_gaps_correct_gains(tbn_gaps *gaps, tbn_model *model, double *slack) {
    const tbn_job *job = gaps->job;
    double *inner;
    TBN_TRY(TBN_ALLOCATE(job->context, inner, tbn_graph_arc_count(gaps->model->graph)));
    const tbn_status status = tbn_em_slack(&gaps->em, gaps->model, inner);
    for (size_t i = 0, at = 0; status == TBN_OK && i < tbn_graph_arc_count(model->graph); i++) {
        const tbn_arc arc = model->graph->arcs[i];
        tbn_graph_find_arc(gaps->model->graph, job->inner[arc.from], job->inner[arc.to], &at);
        model->gains[i] -= (gaps->baselines ? 2 : 1) * inner[at];
        if (slack) slack[i] = inner[at];
    }
    free(inner);
    return status;
}

tbn_status tbn_gaps_rate(tbn_gaps *gaps, const tbn_graph *graph, tbn_learned **learned) {
    TBN_TRY(tbn_job_rate(&gaps->twin, graph, &gaps->score, learned));
    const tbn_status status = tbn_gaps_correct_scores(gaps, (*learned)->node_scores);
    tbn_total total = {0};
    tbn_total_add(&total, (*learned)->node_scores, gaps->job->node_count);
    (*learned)->score = tbn_total_value(&total);
    (*learned)->rows = gaps->table->row_count;
    if (status == TBN_OK) return TBN_OK;
    tbn_learned_destroy(*learned);
    *learned = NULL;
    return status;
}

tbn_status tbn_gaps_likelihood(tbn_job *job, const tbn_job_rows *rows, const tbn_model *model,
                               double *likelihood, double *weight) {
    tbn_gaps self = {.job = job};
    tbn_status status;
    TBN_TRY_GOTO(start(&self, rows, job->nodes->by_name, 0));
    TBN_TRY_GOTO(tbn_em_split(&self.em, model->graph));
    TBN_TRY_GOTO(tbn_em_expect(&self.em, model));
    *likelihood = self.em.likelihood;
    *weight = self.em.weight;
done:
    tbn_gaps_release(&self);
    return status;
}
