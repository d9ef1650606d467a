#include "infer/posteriors.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "base/threads.h"

enum {
    LONGEST_LIST = 1 << 16,
    MOST_REPEATS = 64, /* a row with a larger count gets no more draws for it */
    MOST_WORKERS = 16,
    PIECES_A_TICKET = 8,
    PIECES_A_WORKER = 128, /* fewer are not worth a thread */
    WARMING_SWEEPS = 4
};

static const double SECONDS_A_POLL = 0.05;

typedef struct worker {
    tbn_simulation on; /* the piece at hand */
    uint32_t *traced;  /* a state for each variable of the elimination */
    bool failed;
} worker;

typedef struct solver {
    const tbn_pieces *pieces;
    tbn_posterior_options options;
    tbn_posteriors *result;
    worker workers[MOST_WORKERS];
    atomic_size_t next;
} solver;

uint32_t tbn_posterior_count(const tbn_piece *piece, uint32_t breadth) {
    const double rows = fmin(fmax(piece->row_count, ceil((double)piece->weight / TBN_WEIGHT_ONE)),
                             (double)MOST_REPEATS * piece->row_count);
    return (uint32_t)fmin(piece->completions, fmin(breadth * rows, LONGEST_LIST));
}

static double log_of(double value, int64_t exponent) {
    return tbn_log(value) + (double)exponent * M_LN2;
}

/* Most pieces have one node, and need no plan. NULL if the product comes near underflow. */
static const double *multiply_lines(const tbn_query *query, uint32_t node, uint32_t count) {
    enum { LINES_A_CHECK = 4 };
    double *joint = query->sums;
    for (uint32_t state = 0; state < count; state++) joint[state] = 1;
    for (uint32_t i = 1; i <= query->table_count; i++) {
        tbn_query_multiply_line(query, query->tables[i - 1], node, joint);
        for (uint32_t state = 0; i % LINES_A_CHECK == 0 && state < count; state++)
            if (joint[state] < 0x1p-400 && joint[state] > 0) return NULL;
    }
    return joint;
}

static tbn_status list_all(const solver *job, worker *self, tbn_posterior *posterior) {
    tbn_query *query = self->on.query;
    const uint32_t size = self->on.piece->size;
    const uint32_t *nodes = tbn_piece_nodes(job->pieces, self->on.piece);
    int64_t exponent = 0;
    const double *joint = size == 1 ? multiply_lines(query, *nodes, posterior->count) : NULL;
    if (!joint) {
        TBN_TRY(tbn_query_plan(query, nodes, size, SIZE_MAX));
        joint = tbn_query_run(query, &exponent);
    }
    double sum = 0;
    for (uint32_t i = 0; i < posterior->count; i++) sum += joint[i];
    posterior->log = log_of(sum, exponent);
    uint32_t sizes[TBN_MAX_FACTOR_SIZE], states[TBN_MAX_FACTOR_SIZE] = {0};
    for (uint32_t i = 0; i < size; i++) sizes[i] = query->model->conditionals[nodes[i]].state_count;
    uint32_t *listed = job->result->states + posterior->first_state;
    for (uint32_t i = 0; i < posterior->count; i++) {
        const double share = sum > 0 ? joint[i] / sum : 1.0 / posterior->count;
        job->result->shares[posterior->first + i] = share;
        job->result->logs[posterior->first + i] = tbn_log(share);
        for (uint32_t j = 0; j < size; j++) *listed++ = states[j];
        tbn_next_states(states, sizes, size);
    }
    return TBN_OK;
}

/* Keeps the tables of the observed nodes and their ancestors. Any other sums to 1. */
static void drop_barren(const tbn_pieces *pieces, tbn_query *query) {
    const uint32_t count = query->table_count;
    for (uint32_t i = count; i-- > 0;) {
        const uint32_t node = query->tables[i];
        if (!(query->roles[node] & TBN_HIDDEN)) continue;
        query->needed[node] = false;
        for (size_t at = pieces->first_holder[node]; at < pieces->first_holder[node + 1]; at++)
            query->needed[node] |= query->needed[pieces->holders[at]];
    }
    query->table_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (query->needed[query->tables[i]]) query->tables[query->table_count++] = query->tables[i];
}

static double log_joint(const tbn_simulation *on) {
    tbn_chance joint = {1, 0};
    for (uint32_t i = 0; i < on->piece->table_count; i++) {
        const uint32_t node = tbn_piece_tables(on->pieces, on->piece)[i];
        tbn_chance_multiply(&joint, tbn_query_row(on->query, node)[on->query->states[node]]);
    }
    return tbn_chance_log(joint);
}

/* Puts the next completion in the query's states, and returns ln P(it | the row). Barren nodes
 * follow from their parents. */
static double draw(const solver *job, worker *self, const tbn_posterior *posterior) {
    tbn_query *query = self->on.query;
    const bool possible = posterior->simulated || posterior->log > -INFINITY;
    tbn_chance share = {1, 0};
    if (posterior->simulated)
        tbn_simulation_sweep(&self->on, job->options.best);
    else if (possible)
        share = tbn_elimination_trace(&query->elimination, &self->on.random, self->traced);
    for (uint32_t i = 0; i < self->on.piece->size; i++) {
        const uint32_t node = tbn_piece_nodes(job->pieces, self->on.piece)[i];
        const uint32_t count = query->model->conditionals[node].state_count;
        if (!possible) {
            query->states[node] = tbn_random_below(&self->on.random, count);
        } else if (!query->needed[node]) {
            const double *row = tbn_query_row(query, node);
            query->states[node] = tbn_draw_state(row, count, 1, &self->on.random);
            tbn_chance_multiply(&share, row[query->states[node]]);
        } else if (!posterior->simulated) {
            query->states[node] = self->traced[query->variables[node]];
        }
    }
    if (isinf(posterior->log)) return -tbn_log(self->on.piece->completions);
    return posterior->simulated ? log_joint(&self->on) - posterior->log : tbn_chance_log(share);
}

static tbn_status list_draws(const solver *job, worker *self, tbn_posterior *posterior) {
    tbn_query *query = self->on.query;
    const tbn_piece *piece = self->on.piece;
    if (!job->options.best) drop_barren(job->pieces, query);
    const tbn_status planned = tbn_query_plan(query, NULL, 0, job->options.max_cells);
    posterior->simulated = planned == TBN_ERROR_LIMIT;
    if (posterior->simulated && job->options.only_exact) return TBN_OK;
    if (posterior->simulated) {
        if (!tbn_simulation_start(&self->on, &posterior->log)) return TBN_ERROR_MEMORY;
        for (int i = 0; posterior->count > 0 && i < WARMING_SWEEPS; i++) draw(job, self, posterior);
    } else {
        TBN_TRY(planned);
        int64_t exponent;
        const double sum = *tbn_query_run(query, &exponent);
        posterior->log = log_of(sum, exponent);
    }
    uint32_t *listed = job->result->states + posterior->first_state;
    for (size_t i = posterior->first; i < posterior->first + posterior->count; i++) {
        job->result->logs[i] = draw(job, self, posterior);
        for (uint32_t j = 0; j < piece->size; j++)
            *listed++ = query->states[tbn_piece_nodes(job->pieces, piece)[j]];
        job->result->shares[i] = 1.0 / posterior->count;
    }
    return TBN_OK;
}

static void mark_piece(const tbn_simulation *on, bool marked) {
    for (uint32_t i = 0; i < on->piece->size; i++) {
        const uint32_t node = tbn_piece_nodes(on->pieces, on->piece)[i];
        const uint8_t set = tbn_piece_was_set(on->pieces, on->piece, node) ? TBN_SET : 0;
        on->query->roles[node] = marked ? TBN_HIDDEN | set : TBN_OBSERVED;
    }
    for (uint32_t i = 0; i < on->piece->table_count; i++)
        on->query->needed[tbn_piece_tables(on->pieces, on->piece)[i]] = marked;
}

static tbn_status solve(const solver *job, worker *self, size_t number) {
    const tbn_piece *piece = self->on.piece = &job->pieces->pieces[number];
    tbn_posterior *posterior = &job->result->of_pieces[number];
    tbn_query *query = self->on.query;
    self->on.random = tbn_random_start(job->options.seed, number);
    query->table_count = piece->table_count;
    memcpy(query->tables, tbn_piece_tables(job->pieces, piece),
           piece->table_count * sizeof *query->tables);
    tbn_piece_read(job->pieces, piece, query->model->graph, query->states);
    mark_piece(&self->on, true);
    const tbn_status status = (posterior->whole ? list_all : list_draws)(job, self, posterior);
    mark_piece(&self->on, false);
    return status;
}

/* Takes tickets until it is time for the calling thread to poll. */
static void work(void *data, size_t index) {
    solver *job = data;
    worker *self = &job->workers[index];
    for (const double end = tbn_now() + SECONDS_A_POLL; !self->failed && tbn_now() < end;) {
        const size_t first = atomic_fetch_add(&job->next, PIECES_A_TICKET);
        if (first >= job->pieces->count) return;
        for (size_t i = first; i < TBN_MIN(first + PIECES_A_TICKET, job->pieces->count); i++)
            self->failed |= solve(job, self, i) != TBN_OK;
    }
}

static tbn_status lay_out(tbn_context *context, const solver *job) {
    tbn_posteriors *result = job->result;
    size_t states = 0;
    TBN_TRY(TBN_RESERVE(context, result->of_pieces, result->piece_capacity, job->pieces->count));
    result->count = 0;
    for (uint32_t i = 0; i < job->pieces->count; i++) {
        const tbn_piece *piece = &job->pieces->pieces[i];
        const bool best = job->options.best;
        const uint32_t count = best ? 1 : tbn_posterior_count(piece, job->options.breadth);
        result->of_pieces[i] = (tbn_posterior){.first = result->count,
                                               .first_state = states,
                                               .count = count,
                                               .whole = count == piece->completions &&
                                                        piece->size <= TBN_MAX_FACTOR_SIZE};
        result->count += count;
        states += (size_t)count * piece->size;
    }
    TBN_TRY(TBN_RESERVE(context, result->states, result->state_capacity, states));
    TBN_TRY(TBN_RESERVE(context, result->shares, result->share_capacity, result->count));
    return TBN_RESERVE(context, result->logs, result->log_capacity, result->count);
}

static tbn_status hire(tbn_context *context, const solver *job, const tbn_model *model,
                       worker *self) {
    self->on = (tbn_simulation){.query = tbn_query_create(model), .pieces = job->pieces};
    if (!self->on.query) return TBN_NO_MEMORY(context);
    memset(self->on.query->roles, TBN_OBSERVED, model->graph->node_count);
    self->on.query->elimination.traced = job->options.best || job->options.breadth > 0;
    self->on.query->elimination.maximise = job->options.best;
    return TBN_ALLOCATE(context, self->traced, model->graph->node_count);
}

tbn_status tbn_posteriors_find(tbn_context *context, const tbn_model *model,
                               const tbn_pieces *pieces, tbn_posterior_options options,
                               tbn_posteriors *posteriors) {
    solver job = {.pieces = pieces, .options = options, .result = posteriors};
    const size_t useful = TBN_MIN(1 + pieces->count / PIECES_A_WORKER, (size_t)MOST_WORKERS);
    const size_t count = TBN_MIN(useful, tbn_thread_count());
    tbn_status status;
    TBN_TRY_GOTO(lay_out(context, &job));
    for (size_t i = 0; i < count; i++) TBN_TRY_GOTO(hire(context, &job, model, &job.workers[i]));
    while (job.next < pieces->count) {
        TBN_TRY_GOTO(tbn_poll(context));
        tbn_parallel_for(count, work, &job);
        for (size_t i = 0; i < count; i++)
            if (job.workers[i].failed) TBN_TRY_GOTO(TBN_NO_MEMORY(context));
    }
done:
    for (size_t i = 0; i < count; i++) {
        tbn_query_destroy(job.workers[i].on.query);
        free(job.workers[i].on.particles);
        free(job.workers[i].traced);
    }
    return status;
}

void tbn_posteriors_clear(tbn_posteriors *posteriors) {
    free(posteriors->of_pieces);
    free(posteriors->states);
    free(posteriors->shares);
    free(posteriors->logs);
    *posteriors = (tbn_posteriors){0};
}
