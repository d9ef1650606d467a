/* A particle filter over a piece's tables, parents first, and Gibbs sampling from where it ends. */
#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "infer/posteriors.h"

enum { PARTICLES = 32 };

/* A particle has a state for each missing node, at that node's number in `query->variables`. */
static const double *row_for(const tbn_query *query, uint32_t node, const uint32_t *particle) {
    const tbn_graph *graph = query->model->graph;
    for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++) {
        const uint32_t parent = graph->parents[arc];
        if (query->roles[parent] & TBN_HIDDEN)
            query->states[parent] = particle[query->variables[parent]];
    }
    return tbn_query_row(query, node);
}

/* Systematic resampling. The weights have a mean of 1. */
static void resample(tbn_simulation *self, double *weights) {
    const size_t size = self->piece->size;
    uint32_t *old = self->particles + PARTICLES * size;
    memcpy(old, self->particles, PARTICLES * size * sizeof *old);
    double rest = tbn_random_unit(&self->random);
    for (size_t i = 0, source = 0; i < PARTICLES; i++) {
        while (source + 1 < PARTICLES && rest >= weights[source]) rest -= weights[source++];
        memcpy(self->particles + i * size, old + source * size, size * sizeof *old);
        rest += 1;
    }
    for (size_t i = 0; i < PARTICLES; i++) weights[i] = 1;
}

/* Returns the mean weight, which it takes out. If no particle fits, they all go on as they were. */
static double observe(tbn_simulation *self, uint32_t node, double *weights) {
    const tbn_query *query = self->query;
    double next[PARTICLES], mean = 0, squares = 0;
    for (size_t i = 0; i < PARTICLES; i++) {
        const double *row = row_for(query, node, self->particles + i * self->piece->size);
        next[i] = weights[i] * row[query->states[node]];
        mean += next[i] / PARTICLES;
    }
    if (mean == 0) return 0;
    for (size_t i = 0; i < PARTICLES; i++) {
        weights[i] = next[i] / mean;
        squares += weights[i] * weights[i];
    }
    if (squares > 2 * PARTICLES) resample(self, weights);
    return mean;
}

bool tbn_simulation_start(tbn_simulation *simulation, double *log) {
    tbn_query *query = simulation->query;
    const tbn_piece *piece = simulation->piece;
    const uint32_t *nodes = tbn_piece_nodes(simulation->pieces, piece);
    if (!TBN_MAKE_ROOM(simulation->particles, simulation->capacity,
                       (size_t)2 * PARTICLES * piece->size))
        return false;
    double weights[PARTICLES];
    for (size_t i = 0; i < PARTICLES; i++) weights[i] = 1;
    for (uint32_t i = 0; i < piece->size; i++) query->variables[nodes[i]] = i;
    *log = 0;
    for (uint32_t at = 0; at < piece->table_count; at++) {
        const uint32_t node = tbn_piece_tables(simulation->pieces, piece)[at];
        if (!(query->roles[node] & TBN_HIDDEN)) {
            *log += tbn_log(observe(simulation, node, weights));
            continue;
        }
        for (size_t i = 0; i < PARTICLES; i++) {
            uint32_t *particle = simulation->particles + i * piece->size;
            particle[query->variables[node]] = tbn_draw_state(
                row_for(query, node, particle), query->model->conditionals[node].state_count, 1,
                &simulation->random);
        }
    }
    const size_t chosen = tbn_draw_state(weights, PARTICLES, PARTICLES, &simulation->random);
    for (uint32_t i = 0; i < piece->size; i++)
        query->states[nodes[i]] = simulation->particles[chosen * piece->size + i];
    return true;
}

/* Leaves in `query->sums` the node's distribution given all other nodes, or NaN. */
static void condition(const tbn_simulation *self, uint32_t node, uint32_t count) {
    const tbn_query *query = self->query;
    const size_t *first = self->pieces->first_holder;
    memcpy(query->sums, tbn_query_row(query, node), count * sizeof *query->sums);
    for (size_t at = first[node] + 1; at < first[node + 1]; at++) {
        const uint32_t child = self->pieces->holders[at];
        if (!query->needed[child]) continue;
        tbn_query_multiply_line(query, child, node, query->sums);
        tbn_normalise(query->sums, count);
    }
}

void tbn_simulation_sweep(tbn_simulation *simulation, bool greedy) {
    const tbn_query *query = simulation->query;
    for (uint32_t i = 0; i < simulation->piece->size; i++) {
        const uint32_t node = tbn_piece_nodes(simulation->pieces, simulation->piece)[i];
        const uint32_t count = query->model->conditionals[node].state_count;
        uint32_t chosen = query->states[node];
        condition(simulation, node, count);
        for (uint32_t state = 0; greedy && state < count; state++)
            if (query->sums[state] > query->sums[chosen]) chosen = state;
        if (!greedy && !isnan(query->sums[0]))
            chosen = tbn_draw_state(query->sums, count, 1, &simulation->random);
        query->states[node] = chosen;
    }
}
