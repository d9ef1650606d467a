#include <tallybn/audit.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "learn/job.h"
#include "model/model.h"

/* A smaller gain is within the scores' accuracy. A larger G2 is not rounding, so the counts need no
 * exact test. */
static const double LEAST_GAIN = 1e-6, MOST_ROUNDED_STATISTIC = 1;

__extension__ typedef unsigned __int128 product;

typedef struct auditor {
    tbn_context *context;
    tbn_job_network network;
    const uint32_t *inner; /* the views' column for each node */
    tbn_view *view;        /* of all rows */
    tbn_audit *result;
    uint32_t *columns; /* for each arc: the child's other parents, the parent and the child */
    tbn_pair *pairs;
    tbn_dependence *tests;
    tbn_set *suspects;
    size_t *suspect_arcs;
    tbn_weight *child_totals; /* 0 between uses */
    tbn_family *families;
    uint32_t *every_column;
    double *values; /* one for each node */
    double entropy; /* of whole rows */
} auditor;

static tbn_status make_room(auditor *self) {
    const tbn_graph *graph = self->result->graph;
    const size_t arcs = tbn_graph_arc_count(graph);
    size_t columns = 0, states = 0;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        const size_t parents = tbn_graph_parent_count(graph, node);
        columns += parents * (parents + 1);
        states = TBN_MAX(states, tbn_view_state_count(self->view, node));
    }
    TBN_TRY(TBN_ALLOCATE(self->context, self->result->arcs, arcs));
    TBN_TRY(TBN_ALLOCATE(self->context, self->columns, columns));
    TBN_TRY(TBN_ALLOCATE(self->context, self->pairs, arcs));
    TBN_TRY(TBN_ALLOCATE(self->context, self->tests, arcs));
    TBN_TRY(TBN_ALLOCATE(self->context, self->suspects, arcs));
    TBN_TRY(TBN_ALLOCATE(self->context, self->suspect_arcs, arcs));
    TBN_TRY(TBN_ALLOCATE(self->context, self->child_totals, states));
    TBN_TRY(TBN_ALLOCATE(self->context, self->families, graph->node_count));
    TBN_TRY(TBN_ALLOCATE(self->context, self->every_column, graph->node_count));
    return TBN_ALLOCATE(self->context, self->values, graph->node_count);
}

static tbn_weight weight_at(const tbn_cells *cells, size_t cell) {
    return (tbn_weight)(cells->weights[cell] * (double)TBN_WEIGHT_ONE);
}

static uint32_t child_at(const tbn_cells *cells, size_t cell) {
    return cells->states[(cell + 1) * cells->size - 1];
}

/* Sums the cells from `first` on that share their first `size` states, and returns their end. */
static size_t sum_run(const tbn_cells *cells, size_t first, uint32_t size, tbn_weight *total) {
    size_t end = first;
    for (*total = 0;
         end < cells->count && tbn_compare_states(cells->states + first * cells->size,
                                                  cells->states + end * cells->size, size) == 0;
         end++)
        *total += weight_at(cells, end);
    return end;
}

/* Tests n_uxy n_u = n_ux n_uy. If it holds in the occupied cells, their right sides already sum to
 * n_u^2, so it holds in the empty ones too. */
static tbn_status test_exactly(void *data, size_t index, const tbn_cells *cells) {
    const auditor *self = data;
    tbn_weight *n_uy = self->child_totals, n_u, n_ux = 0;
    bool independent = true;
    for (size_t first = 0, end; first < cells->count && independent; first = end) {
        end = sum_run(cells, first, cells->size - 2, &n_u);
        for (size_t i = first; i < end; i++) n_uy[child_at(cells, i)] += weight_at(cells, i);
        for (size_t i = first, next = first; i < end; i++) {
            if (i == next) next = sum_run(cells, i, cells->size - 1, &n_ux);
            independent &=
                (product)weight_at(cells, i) * n_u == (product)n_ux * n_uy[child_at(cells, i)];
        }
        for (size_t i = first; i < end; i++) n_uy[child_at(cells, i)] = 0;
    }
    self->result->arcs[self->suspect_arcs[index]].flagged = independent;
    return TBN_OK;
}

static void list_pairs(const auditor *self) {
    const tbn_graph *graph = self->result->graph;
    uint32_t *next = self->columns;
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const tbn_arc arc = graph->arcs[i];
        self->pairs[i] = (tbn_pair){self->inner[arc.from],
                                    self->inner[arc.to],
                                    {next, tbn_graph_parent_count(graph, arc.to) - 1}};
        for (size_t other = graph->first[arc.to]; other < graph->first[arc.to + 1]; other++)
            if (other != i) *next++ = self->inner[graph->parents[other]];
        *next++ = self->inner[arc.from];
        *next++ = self->inner[arc.to];
    }
}

/* Judges the arcs from `first` to `end` on a view, which is NULL if they have no rows. */
static tbn_status test_arcs(auditor *self, tbn_view *view, size_t first, size_t end) {
    if (view && first < end) {
        tbn_info *info;
        TBN_TRY(tbn_info_create(view, &info));
        const tbn_status status =
            tbn_info_test(info, self->pairs + first, end - first, self->tests + first);
        tbn_info_destroy(info);
        TBN_TRY(status);
    }
    size_t suspects = 0;
    for (size_t i = first; i < end; i++) {
        tbn_arc_audit *arc = &self->result->arcs[i];
        *arc =
            (tbn_arc_audit){.gain = self->network.model->gains[i],
                            .dependence = view ? self->tests[i] : (tbn_dependence){.p_value = 1}};
        if (arc->gain <= LEAST_GAIN || arc->dependence.statistic > MOST_ROUNDED_STATISTIC) continue;
        self->suspect_arcs[suspects] = i;
        self->suspects[suspects++] =
            (tbn_set){self->pairs[i].given.columns, self->pairs[i].given.size + 2};
    }
    return suspects ? tbn_view_count(view, self->suspects, suspects, test_exactly, self) : TBN_OK;
}

static tbn_status take_entropy(void *data, size_t index, const tbn_cells *cells) {
    (void)index;
    auditor *self = data;
    tbn_total total = {0};
    const double weight = tbn_view_weight(self->view);
    for (size_t cell = 0; cell < cells->count; cell++) {
        const double term = -cells->weights[cell] * tbn_log(cells->weights[cell] / weight);
        tbn_total_add(&total, &term, 1);
    }
    self->entropy = tbn_total_value(&total) / weight;
    return TBN_OK;
}

/* The divergence at a cross-entropy of `scale` times the sum of the nodes' values. */
static double divergence_of(const auditor *self, double scale) {
    double sum = 0;
    for (uint32_t i = 0; i < self->result->graph->node_count; i++)
        sum += self->values[self->result->graph->by_name[i]];
    return fmax(scale * sum - self->entropy, 0);
}

static bool has_states_of(const tbn_job *job, const tbn_model *model) {
    if (!model->conditionals || job->node_count != model->graph->node_count) return false;
    for (uint32_t i = 0; i < job->node_count; i++) {
        const tbn_table_column *a = &job->table->columns[job->columns[job->inner[i]].column];
        const tbn_table_column *b = &model->variables->columns[i];
        if (strcmp(a->name, b->name) != 0 || a->state_count != b->state_count) return false;
        for (uint32_t state = 0; state < a->state_count; state++)
            if (strcmp(a->labels[state], b->labels[state]) != 0) return false;
    }
    return true;
}

static tbn_status find_divergences(auditor *self, const tbn_model *model) {
    const tbn_graph *graph = self->result->graph;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        self->every_column[node] = node;
        const uint32_t parents = tbn_graph_parent_count(graph, node);
        self->families[node] =
            (tbn_family){self->inner[node], parents,
                         parents ? self->pairs[graph->first[node]].given.columns : NULL};
    }
    const tbn_set whole = {self->every_column, graph->node_count};
    TBN_TRY(tbn_view_count(self->view, &whole, 1, take_entropy, self));
    tbn_info *info;
    TBN_TRY(tbn_info_create(self->view, &info));
    const tbn_status status =
        tbn_info_entropy(info, self->families, graph->node_count, self->values);
    tbn_info_destroy(info);
    TBN_TRY(status);
    self->result->divergence = divergence_of(self, 1);
    if (!has_states_of(self->network.job, model)) return TBN_OK;
    TBN_TRY(tbn_model_likelihoods(self->context, model,
                                  (tbn_model_part){0, graph->node_count, self->inner}, self->view,
                                  self->values));
    self->result->model_divergence = divergence_of(self, -1 / tbn_view_weight(self->view));
    return TBN_OK;
}

static tbn_status judge(auditor *self, const tbn_model *model) {
    const tbn_job *job = self->network.job;
    const tbn_graph *graph = self->network.model->graph;
    self->inner = job->inner;
    self->view = job->view;
    tbn_total total = {0};
    tbn_total_add(&total, self->network.model->scores, graph->node_count);
    TBN_TRY(TBN_ALLOCATE(self->context, self->result, 1));
    *self->result = (tbn_audit){.score = tbn_total_value(&total),
                                .rows = tbn_view_row_count(job->view),
                                .divergence = NAN,
                                .model_divergence = NAN};
    TBN_TRY(tbn_graph_copy(self->context, graph, &self->result->graph));
    TBN_TRY(make_room(self));
    list_pairs(self);
    TBN_TRY(test_arcs(self, job->view, 0, tbn_graph_arc_count(graph)));
    bool observed = true;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (!tbn_interventions_touch(&job->interventions, job->inner[node])) continue;
        observed = false;
        TBN_TRY(test_arcs(self, self->network.posed.own_views[1 + job->inner[node]],
                          graph->first[node], graph->first[node + 1]));
    }
    return observed ? find_divergences(self, model) : TBN_OK;
}

tbn_status tbn_model_audit(tbn_context *context, tbn_device *device, const tbn_table *table,
                           const tbn_model *model, const tbn_learn_options *options,
                           tbn_audit **audit) {
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    auditor self = {.context = context};
    tbn_status status;
    *audit = NULL;
    TBN_TRY_GOTO(tbn_job_network_init(context, device, table, model, options, &self.network));
    TBN_TRY_GOTO(judge(&self, model));
    *audit = self.result;
    self.result = NULL;
done:
    tbn_audit_destroy(self.result);
    tbn_job_network_release(&self.network);
    free(self.columns);
    free(self.pairs);
    free(self.tests);
    free(self.suspects);
    free(self.suspect_arcs);
    free(self.child_totals);
    free(self.families);
    free(self.every_column);
    free(self.values);
    tbn_enter_phase(context, phase);
    return status;
}

void tbn_audit_destroy(tbn_audit *audit) {
    if (!audit) return;
    tbn_graph_destroy(audit->graph);
    free(audit->arcs);
    free(audit);
}
