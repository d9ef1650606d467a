/* Without an arc, each completion's probability changes by some ratio. The completed rows then lose
 * the mean of its logarithm, but the observed cells only the logarithm of its mean. */
#include <stdlib.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "model/em.h"

/* `model`, and the same without parent number `place` of each node. */
typedef struct pair {
    const tbn_em *em;
    tbn_query *with, *without; /* they share their states */
    uint32_t place;
    double *slack;
} pair;

static double slack_in(const pair *self, uint32_t number, uint32_t node) {
    const tbn_piece *piece = &self->em->pieces.pieces[number];
    const tbn_posteriors *posteriors = &self->em->posteriors;
    const tbn_posterior *posterior = &posteriors->of_pieces[number];
    const uint32_t *nodes = tbn_piece_nodes(&self->em->pieces, piece);
    uint32_t *states = self->with->states;
    double mean = 0, mean_log = 0, ratio = 1, log = 0;
    for (size_t i = 0; i < posterior->count; i++) {
        const double share = posteriors->shares[posterior->first + i];
        if (share == 0) continue;
        for (uint32_t j = 0; j < piece->size; j++)
            states[nodes[j]] = posteriors->states[posterior->first_state + i * piece->size + j];
        const double with = tbn_query_row(self->with, node)[states[node]];
        const double next = with > 0 ? tbn_query_row(self->without, node)[states[node]] / with : 1;
        if (next != ratio) log = tbn_log(ratio = next);
        mean += share * ratio;
        mean_log += share * log;
    }
    return (double)piece->weight / TBN_WEIGHT_ONE * (tbn_log(mean) - mean_log);
}

static tbn_status add_slack(const pair *self) {
    const tbn_pieces *pieces = &self->em->pieces;
    const tbn_graph *graph = self->with->model->graph;
    for (uint32_t number = 0; number < pieces->count; number++) {
        const tbn_piece *piece = &pieces->pieces[number];
        if (number % 256 == 0) TBN_TRY(tbn_poll(self->em->context));
        tbn_piece_read(pieces, piece, graph, self->with->states);
        for (uint32_t i = 0; i < piece->table_count; i++) {
            const uint32_t node = tbn_piece_tables(pieces, piece)[i];
            if (self->place < tbn_graph_parent_count(graph, node))
                self->slack[graph->first[node] + self->place] += slack_in(self, number, node);
        }
    }
    return TBN_OK;
}

static tbn_status take_place(tbn_em *em, pair *self, tbn_arc *arcs) {
    const tbn_graph *graph = self->with->model->graph;
    size_t count = 0;
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++)
        if (i != graph->first[graph->arcs[i].to] + self->place) arcs[count++] = graph->arcs[i];
    if (count == tbn_graph_arc_count(graph)) return TBN_OK;
    tbn_fit_options smoothed;
    tbn_fit_options_init(&smoothed);
    tbn_status status;
    tbn_graph *lesser;
    tbn_model *model = NULL;
    TBN_TRY(tbn_graph_create(em->context, (const char *const *)graph->names, graph->node_count,
                             arcs, count, &lesser));
    TBN_TRY_GOTO(tbn_em_model(em, lesser, &model));
    TBN_TRY_GOTO(tbn_em_maximise(em, &smoothed, model));
    tbn_query without = *self->with;
    without.model = model;
    self->without = &without;
    status = add_slack(self);
    self->without = NULL;
done:
    tbn_model_destroy(model);
    tbn_graph_destroy(lesser);
    return status;
}

tbn_status tbn_em_slack(tbn_em *em, const tbn_model *model, double *slack) {
    const size_t count = tbn_graph_arc_count(model->graph);
    tbn_arc *arcs;
    TBN_TRY(TBN_ALLOCATE(em->context, arcs, count));
    for (size_t i = 0; i < count; i++) slack[i] = 0;
    pair self = {.em = em, .with = tbn_query_create(model), .slack = slack};
    tbn_status status = self.with ? TBN_OK : TBN_NO_MEMORY(em->context);
    for (; status == TBN_OK && self.place < tbn_model_most_parents(model); self.place++)
        status = take_place(em, &self, arcs);
    tbn_query_destroy(self.with);
    free(arcs);
    return status;
}
