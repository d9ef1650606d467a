#include <tallybn/audit.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "model/model.h"

/* A smaller gain is within the scores' accuracy. A larger G2 is not rounding, so the counts need no
 * exact test. */
static const double LEAST_GAIN = 1e-6, MOST_ROUNDED_STATISTIC = 1;

__extension__ typedef unsigned __int128 product;

typedef struct auditor {
    tbn_context *context;
    tbn_view *view;
    tbn_info *info;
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

static tbn_status find_gains(const auditor *self, tbn_scorer *scorer) {
    const tbn_graph *graph = self->result->graph;
    tbn_model *bare;
    TBN_TRY(tbn_model_create(self->context, graph, &bare));
    const tbn_status status = tbn_model_score(bare, scorer);
    if (status == TBN_OK) {
        tbn_total total = {0};
        tbn_total_add(&total, bare->scores, graph->node_count);
        self->result->score = tbn_total_value(&total);
        for (size_t i = 0; i < tbn_graph_arc_count(graph); i++)
            self->result->arcs[i].gain = bare->gains[i];
    }
    tbn_model_destroy(bare);
    return status;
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

static tbn_status test_arcs(auditor *self) {
    const tbn_graph *graph = self->result->graph;
    const size_t count = tbn_graph_arc_count(graph);
    uint32_t *next = self->columns;
    for (size_t i = 0; i < count; i++) {
        const tbn_arc arc = graph->arcs[i];
        self->pairs[i] =
            (tbn_pair){arc.from, arc.to, {next, tbn_graph_parent_count(graph, arc.to) - 1}};
        for (size_t other = graph->first[arc.to]; other < graph->first[arc.to + 1]; other++)
            if (other != i) *next++ = graph->parents[other];
        *next++ = arc.from;
        *next++ = arc.to;
    }
    TBN_TRY(tbn_info_test(self->info, self->pairs, count, self->tests));
    size_t suspects = 0;
    for (size_t i = 0; i < count; i++) {
        self->result->arcs[i].dependence = self->tests[i];
        if (self->result->arcs[i].gain <= LEAST_GAIN ||
            self->tests[i].statistic > MOST_ROUNDED_STATISTIC)
            continue;
        self->suspect_arcs[suspects] = i;
        self->suspects[suspects++] =
            (tbn_set){self->pairs[i].given.columns, self->pairs[i].given.size + 2};
    }
    return suspects ? tbn_view_count(self->view, self->suspects, suspects, test_exactly, self)
                    : TBN_OK;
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

static bool has_states_of(const tbn_table *table, const tbn_model *model) {
    if (!model->conditionals || table->column_count != model->graph->node_count) return false;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const tbn_table_column *a = &table->columns[i], *b = &model->variables->columns[i];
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
        self->families[node] =
            (tbn_family){node, tbn_graph_parent_count(graph, node), tbn_graph_parents(graph, node)};
    }
    const tbn_set whole = {self->every_column, graph->node_count};
    TBN_TRY(tbn_view_count(self->view, &whole, 1, take_entropy, self));
    TBN_TRY(tbn_info_entropy(self->info, self->families, graph->node_count, self->values));
    self->result->divergence = divergence_of(self, 1);
    self->result->model_divergence = NAN;
    if (!has_states_of(tbn_view_table(self->view), model)) return TBN_OK;
    TBN_TRY(tbn_model_likelihoods(self->context, model, (tbn_model_part){.end = graph->node_count},
                                  self->view, self->values));
    self->result->model_divergence = divergence_of(self, -1 / tbn_view_weight(self->view));
    return TBN_OK;
}

static tbn_status check_view(tbn_context *context, const tbn_view *view) {
    bool whole = tbn_view_column_count(view) == tbn_view_table(view)->column_count;
    for (uint32_t i = 0; whole && i < tbn_view_column_count(view); i++)
        whole = tbn_view_column_source(view, i).column == i;
    if (whole) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                    "an audit needs a view of all the table's columns, in their order");
}

tbn_status tbn_model_audit(tbn_context *context, const tbn_model *model, tbn_view *view,
                           tbn_scorer *scorer, tbn_audit **audit) {
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    auditor self = {.context = context, .view = view};
    tbn_status status;
    *audit = NULL;
    TBN_TRY_GOTO(check_view(context, view));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, self.result, 1));
    TBN_TRY_GOTO(
        tbn_graph_for_table(context, model->graph, tbn_view_table(view), &self.result->graph));
    TBN_TRY_GOTO(make_room(&self));
    TBN_TRY_GOTO(tbn_info_create(view, &self.info));
    TBN_TRY_GOTO(find_gains(&self, scorer));
    TBN_TRY_GOTO(test_arcs(&self));
    TBN_TRY_GOTO(find_divergences(&self, model));
    *audit = self.result;
    self.result = NULL;
done:
    tbn_audit_destroy(self.result);
    tbn_info_destroy(self.info);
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
