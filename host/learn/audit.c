#include <tallybn/audit.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "learn/job.h"
#include "model/columns.h"
#include "model/model.h"
#include "score/chi_square.h"
#include "score/joint.h"

/* A smaller gain is within the scores' accuracy. A larger G2 is not rounding, so the counts need no
 * exact test. */
static const double LEAST_GAIN = 1e-6, MOST_ROUNDED_STATISTIC = 1;

__extension__ typedef unsigned __int128 product;

typedef struct auditor {
    tbn_context *context;
    const tbn_job *job;
    const tbn_job_problem *posed;
    const tbn_model *scored;
    const double *slack;   /* NULL unless the rows were completed by EM */
    const uint32_t *inner; /* the views' column for each node */
    tbn_view *view;        /* of all rows */
    tbn_audit *result;
    uint32_t *columns; /* for each arc: the child's other parents, the parent and the child */
    tbn_pair *pairs;
    tbn_dependence *tests;
    tbn_set *suspects;
    size_t *suspect_arcs;
    tbn_weight *child_totals; /* 0 between uses */
    tbn_family *families;     /* for each node: with its parents, and alone */
    double *values;           /* for each of those */
    uint32_t *set;            /* room for every column */
    double entropies[2];      /* of whole rows, and of their given columns */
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
    TBN_TRY(TBN_ALLOCATE(self->context, self->families, 2UL * graph->node_count));
    TBN_TRY(TBN_ALLOCATE(self->context, self->set, graph->node_count));
    TBN_TRY(TBN_ALLOCATE(self->context, self->result->nodes, graph->node_count));
    return TBN_ALLOCATE(self->context, self->values, 2UL * graph->node_count);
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

/* The test of the completed rows becomes that of the observed cells. */
static void deduct(double slack, double weight, tbn_dependence *test) {
    test->statistic = fmax(test->statistic - 2 * slack, 0);
    test->information = test->statistic / (2 * weight);
    test->p_value = tbn_chi_square_tail(test->statistic, test->degrees);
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
            (tbn_arc_audit){.gain = self->scored->gains[i],
                            .dependence = view ? self->tests[i] : (tbn_dependence){.p_value = 1}};
        if (view && self->slack) deduct(self->slack[i], tbn_view_weight(view), &arc->dependence);
        if (arc->gain <= LEAST_GAIN || arc->dependence.statistic > MOST_ROUNDED_STATISTIC) continue;
        self->suspect_arcs[suspects] = i;
        self->suspects[suspects++] =
            (tbn_set){self->pairs[i].given.columns, self->pairs[i].given.size + 2};
    }
    return suspects ? tbn_view_count(view, self->suspects, suspects, test_exactly, self) : TBN_OK;
}

/* The same for the nodes from `first` to `end`. */
static tbn_status test_nodes(auditor *self, tbn_view *view, uint32_t first, uint32_t end) {
    const tbn_graph *graph = self->result->graph;
    memset(self->result->nodes + first, 0, (end - first) * sizeof(tbn_node_audit));
    if (!view) return TBN_OK;
    size_t count = 0;
    for (uint32_t node = first; node < end; node++) {
        const uint32_t parents = tbn_graph_parent_count(graph, node);
        self->families[count++] =
            (tbn_family){self->inner[node], parents,
                         parents ? self->pairs[graph->first[node]].given.columns : NULL};
        self->families[count++] = (tbn_family){.child = self->inner[node]};
    }
    tbn_info *info;
    TBN_TRY(tbn_info_create(view, &info));
    const tbn_status status = tbn_info_entropy(info, self->families, count, self->values);
    tbn_info_destroy(info);
    TBN_TRY(status);
    const double weight = tbn_view_weight(view);
    for (size_t at = 0; at < count; at += 2) {
        const tbn_family family = self->families[at];
        if (self->job->given[family.child]) continue;
        double configurations = 1;
        for (uint32_t i = 0; i < family.parent_count; i++)
            configurations *= tbn_view_state_count(view, family.parents[i]);
        const double added = (tbn_view_state_count(view, family.child) - 1) * (configurations - 1);
        const double gain = weight * fmax(self->values[at + 1] - self->values[at], 0);
        self->result->nodes[first + at / 2] =
            (tbn_node_audit){.likelihood = gain,
                             .aic = gain - added,
                             .bic = gain - added * tbn_log(fmax(weight, 1)) / 2,
                             .entropy = self->values[at + 1],
                             .weight = weight};
    }
    return TBN_OK;
}

/* In the order of the names, so that the order of the columns changes no bit. */
static void sum_nodes(tbn_audit *audit) {
    tbn_node_audit total = {.weight = audit->total.weight};
    for (uint32_t i = 0; i < audit->graph->node_count; i++) {
        const tbn_node_audit *node = &audit->nodes[audit->graph->by_name[i]];
        total.likelihood += node->likelihood;
        total.aic += node->aic;
        total.bic += node->bic;
        total.drift += node->drift;
        total.entropy += node->entropy;
    }
    audit->total = total;
}

/* `set` has the `given` columns first. */
static tbn_status find_entropies(auditor *self, uint32_t given) {
    tbn_info *info;
    TBN_TRY(tbn_info_create(self->view, &info));
    tbn_status status = tbn_info_joint_entropy(info, (tbn_set){self->set, self->job->node_count},
                                               &self->entropies[0]);
    if (status == TBN_OK && given > 0)
        status = tbn_info_joint_entropy(info, (tbn_set){self->set, given}, &self->entropies[1]);
    tbn_info_destroy(info);
    return status;
}

static double divergence_at(const auditor *self, double cross_entropy) {
    return fmax(cross_entropy - (self->entropies[0] - self->entropies[1]), 0);
}

/* Whether the model has the job's variables with their states. If so, `set` has each node's column.
 */
static bool match_model(const auditor *self, const tbn_model *model) {
    const tbn_job *job = self->job;
    uint32_t width = 0;
    for (uint32_t i = 0; i < job->node_count; i++) width += job->columns[i].lag == 0;
    if (!model->conditionals || width != tbn_model_width(model)) return false;
    for (uint32_t i = 0; i < model->graph->node_count; i++) {
        const tbn_table_column *b = &model->variables->columns[i];
        const uint32_t node = tbn_dictionary_find_string(&self->scored->variables->names, b->name);
        if (node == TBN_NO_TEXT) return false;
        self->set[i] = job->inner[node];
        const tbn_table_column *a = &job->table->columns[job->columns[self->set[i]].column];
        if (!tbn_column_same_states(a, b)) return false;
    }
    return true;
}

static tbn_status find_divergences(auditor *self, const tbn_model *model) {
    const tbn_job *job = self->job;
    tbn_audit *result = self->result;
    uint32_t given = 0;
    for (uint32_t column = 0, end = job->node_count; column < job->node_count; column++)
        self->set[job->given[column] ? given++ : --end] = column;
    const tbn_status status = find_entropies(self, given);
    if (status != TBN_OK) return status == TBN_ERROR_LIMIT ? TBN_OK : status; /* too many columns */
    const double weight = result->total.weight;
    result->divergence =
        divergence_at(self, result->total.entropy - result->total.likelihood / weight);
    if (!match_model(self, model)) return TBN_OK;
    const uint32_t count = model->graph->node_count;
    TBN_TRY(tbn_model_likelihoods(self->context, model, (tbn_model_part){0, count, self->set},
                                  self->view, self->values));
    double likelihood = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t node = model->graph->by_name[i];
        if (!job->given[self->set[node]]) likelihood += self->values[node];
    }
    result->model_divergence = divergence_at(self, -likelihood / weight);
    return TBN_OK;
}

static tbn_status judge(auditor *self, const tbn_model *source) {
    const tbn_job *job = self->job;
    const tbn_graph *graph = self->scored->graph;
    tbn_total total = {0};
    tbn_total_add(&total, self->scored->scores, graph->node_count);
    TBN_TRY(TBN_ALLOCATE(self->context, self->result, 1));
    *self->result = (tbn_audit){.total.weight = tbn_view_weight(self->view),
                                .score = tbn_total_value(&total),
                                .rows = tbn_view_row_count(job->view),
                                .divergence = NAN,
                                .model_divergence = NAN};
    TBN_TRY(tbn_graph_copy(self->context, graph, &self->result->graph));
    TBN_TRY(make_room(self));
    list_pairs(self);
    TBN_TRY(test_arcs(self, self->view, 0, tbn_graph_arc_count(graph)));
    TBN_TRY(test_nodes(self, self->view, 0, graph->node_count));
    bool observed = !job->has_gaps;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (!tbn_interventions_touch(&job->interventions, job->inner[node])) continue;
        observed = false;
        tbn_view *own = self->posed->own_views[1 + job->inner[node]];
        TBN_TRY(test_arcs(self, own, graph->first[node], graph->first[node + 1]));
        TBN_TRY(test_nodes(self, own, node, node + 1));
    }
    sum_nodes(self->result);
    return observed && source ? find_divergences(self, source) : TBN_OK;
}

/* `source` is the model whose divergences are wanted, or NULL. */
static tbn_status audit_network(const tbn_job_network *network, const tbn_model *source,
                                tbn_audit **audit) {
    auditor self = {.context = network->job->context,
                    .job = network->job,
                    .posed = &network->posed,
                    .scored = network->model,
                    .slack = network->slack,
                    .inner = network->job->inner,
                    .view = network->posed.view};
    const tbn_status status = judge(&self, source);
    if (status == TBN_OK)
        *audit = self.result;
    else
        tbn_audit_destroy(self.result);
    free(self.columns);
    free(self.pairs);
    free(self.tests);
    free(self.suspects);
    free(self.suspect_arcs);
    free(self.child_totals);
    free(self.families);
    free(self.set);
    free(self.values);
    return status;
}

void tbn_audit_join(tbn_audit *audit, tbn_audit *initial) {
    audit->initial = initial;
    for (uint32_t node = 0; node < initial->graph->node_count; node++) {
        tbn_node_audit *later = &audit->nodes[node];
        if (later->weight > 0 && initial->nodes[node].weight > 0)
            later->drift = later->weight * (initial->nodes[node].entropy - later->entropy);
    }
    sum_nodes(audit);
}

tbn_status tbn_job_audit(tbn_job *job, const tbn_learn_options *options, tbn_learned *learned) {
    tbn_context *context = job->context;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_allow_cancelling(context, false); /* that would lose the whole search */
    tbn_job_network network = {.job = job};
    tbn_status status = tbn_model_create(context, learned->graph, &network.model);
    if (status == TBN_OK) status = tbn_job_network_pose(&network, NULL, options);
    if (status == TBN_OK) status = audit_network(&network, NULL, &learned->audit);
    tbn_model_destroy(network.model);
    tbn_job_network_unpose(&network);
    tbn_allow_cancelling(context, true);
    tbn_enter_phase(context, phase);
    return status;
}

tbn_status tbn_model_audit(tbn_context *context, tbn_device *device, const tbn_table *table,
                           const tbn_model *model, const tbn_learn_options *options,
                           tbn_audit **audit) {
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_job_network network;
    tbn_audit *initial = NULL;
    *audit = NULL;
    tbn_status status = tbn_job_network_init(context, device, table, model, options, &network);
    if (status == TBN_OK && network.initial)
        status = audit_network(network.initial, model->dynamics ? model->dynamics->initial : model,
                               &initial);
    if (status == TBN_OK) status = audit_network(&network, model, audit);
    if (status != TBN_OK)
        tbn_audit_destroy(initial);
    else if (initial)
        tbn_audit_join(*audit, initial);
    tbn_job_network_release(&network);
    tbn_enter_phase(context, phase);
    return status;
}
