/* Without an arc, each completion's probability changes by some ratio. The completed rows then lose
 * the mean of its logarithm, but the observed cells only the logarithm of its mean. */
#include <stdlib.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "infer/em.h"

typedef struct ratio {
    double value, log; /* both are 0 until it is known */
} ratio;

typedef struct weigher {
    tbn_em *em;
    const tbn_graph *graph;
    tbn_query *query;
    tbn_model **lesser; /* number i is the model without parent number i of each node */
    size_t *first;      /* for each node, where `ratios` has one for each cell and parent */
    ratio *ratios;
    ratio *means; /* for each arc, over the piece at hand */
} weigher;

static tbn_status fit_lesser(const weigher *self, uint32_t place) {
    tbn_context *context = self->em->context;
    const tbn_graph *graph = self->graph;
    tbn_arc *arcs;
    size_t count = 0;
    TBN_TRY(TBN_ALLOCATE(context, arcs, tbn_graph_arc_count(graph)));
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++)
        if (i != graph->first[graph->arcs[i].to] + place) arcs[count++] = graph->arcs[i];
    tbn_fit_options smoothed;
    tbn_fit_options_init(&smoothed);
    tbn_status status;
    tbn_graph *lesser = NULL;
    TBN_TRY_GOTO(tbn_graph_create(context, (const char *const *)graph->names, graph->node_count,
                                  arcs, count, &lesser));
    TBN_TRY_GOTO(tbn_em_model(self->em, lesser, &self->lesser[place]));
    status = tbn_em_maximise(self->em, &smoothed, self->lesser[place]);
done:
    tbn_graph_destroy(lesser);
    free(arcs);
    return status;
}

/* The ratios for a node's parents at the query's states. The default row stands for many
 * configurations, so its ratios are never kept. */
static const ratio *ratios_of(const weigher *self, uint32_t node) {
    const tbn_conditional *table = &self->query->model->conditionals[node];
    const uint32_t state = self->query->states[node];
    const double *row = tbn_query_row(self->query, node);
    const size_t cell = (size_t)(row - table->probabilities) + state;
    ratio *ratios = self->ratios + self->first[node] + cell * table->parent_count;
    if (ratios->value > 0 && row != tbn_conditional_row(table, table->row_count)) return ratios;
    tbn_query without = *self->query;
    for (uint32_t i = 0; i < table->parent_count; i++) {
        without.model = self->lesser[i];
        ratios[i].value = row[state] > 0 ? tbn_query_row(&without, node)[state] / row[state] : 1;
        ratios[i].log = tbn_log(ratios[i].value);
    }
    return ratios;
}

static void add_completion(const weigher *self, const tbn_piece *piece, double share) {
    for (uint32_t i = 0; i < piece->table_count; i++) {
        const uint32_t node = tbn_piece_tables(&self->em->pieces, piece)[i];
        const uint32_t count = tbn_graph_parent_count(self->graph, node);
        if (count == 0 || tbn_piece_was_set(&self->em->pieces, piece, node)) continue;
        const ratio *restrict ratios = ratios_of(self, node);
        ratio *restrict means = self->means + self->graph->first[node];
        for (uint32_t j = 0; j < count; j++) {
            means[j].value += share * ratios[j].value;
            means[j].log += share * ratios[j].log;
        }
    }
}

static void add_piece(const weigher *self, uint32_t number, double *slack) {
    const tbn_pieces *pieces = &self->em->pieces;
    const tbn_piece *piece = &pieces->pieces[number];
    const tbn_posteriors *posteriors = &self->em->posteriors;
    const tbn_posterior *posterior = &posteriors->of_pieces[number];
    tbn_piece_read(pieces, piece, self->graph, self->query->states);
    for (size_t i = 0; i < posterior->count; i++) {
        const double share = posteriors->shares[posterior->first + i];
        if (share == 0) continue;
        const uint32_t *listed = posteriors->states + posterior->first_state + i * piece->size;
        for (uint32_t j = 0; j < piece->size; j++)
            self->query->states[tbn_piece_nodes(pieces, piece)[j]] = listed[j];
        add_completion(self, piece, share);
    }
    const double weight = (double)piece->weight / TBN_WEIGHT_ONE;
    for (uint32_t i = 0; i < piece->table_count; i++) {
        const uint32_t node = tbn_piece_tables(pieces, piece)[i];
        if (tbn_piece_was_set(pieces, piece, node)) continue;
        const size_t *first = self->graph->first + node;
        for (size_t arc = first[0]; arc < first[1]; arc++) {
            slack[arc] += weight * (tbn_log(self->means[arc].value) - self->means[arc].log);
            self->means[arc] = (ratio){0};
        }
    }
}

static tbn_status weigh(weigher *self, const tbn_model *model, double *slack) {
    tbn_context *context = self->em->context;
    if (!(self->query = tbn_query_create(model))) return TBN_NO_MEMORY(context);
    TBN_TRY(TBN_ALLOCATE(context, self->lesser, tbn_model_most_parents(model)));
    TBN_TRY(TBN_ALLOCATE(context, self->means, tbn_graph_arc_count(self->graph)));
    TBN_TRY(TBN_ALLOCATE(context, self->first, self->graph->node_count));
    size_t count = 0;
    for (uint32_t node = 0; node < self->graph->node_count; node++) {
        const tbn_conditional *table = &model->conditionals[node];
        self->first[node] = count;
        count += (table->row_count + 1) * table->state_count * table->parent_count;
    }
    TBN_TRY(TBN_ALLOCATE(context, self->ratios, count));
    for (uint32_t place = 0; place < tbn_model_most_parents(model); place++)
        TBN_TRY(fit_lesser(self, place));
    for (uint32_t number = 0; number < self->em->pieces.count; number++) {
        if (number % 256 == 0) TBN_TRY(tbn_poll(context));
        add_piece(self, number, slack);
    }
    return TBN_OK;
}

tbn_status tbn_em_slack(tbn_em *em, const tbn_model *model, double *slack) {
    const size_t count = tbn_graph_arc_count(model->graph);
    for (size_t i = 0; i < count; i++) slack[i] = 0;
    if (count == 0) return TBN_OK;
    weigher self = {.em = em, .graph = model->graph};
    const tbn_status status = weigh(&self, model, slack);
    for (uint32_t i = 0; self.lesser && i < tbn_model_most_parents(model); i++)
        tbn_model_destroy(self.lesser[i]);
    tbn_query_destroy(self.query);
    free((void *)self.lesser);
    free(self.first);
    free(self.ratios);
    free(self.means);
    return status;
}
