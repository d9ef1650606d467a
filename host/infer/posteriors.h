/* The E step: for each piece, the probability of its observed cells and a list of completions. A
 * piece with few completions lists them all, and one with more gets exact draws by variable
 * elimination. Only one that is too wide for that is simulated, and has its probability
 * estimated. */
#ifndef TBN_INFER_POSTERIORS_H
#define TBN_INFER_POSTERIORS_H

#include "infer/pieces.h"
#include "infer/query.h"

typedef struct tbn_posterior_options {
    /* A list has at most this many completions for each row of the piece: all of them if they are
     * so few, and otherwise draws. With 0 there are no lists. */
    uint32_t breadth;
    bool best;        /* in place of that, the most probable one alone; `log` is then not set */
    size_t max_cells; /* for the elimination of one piece; a wider one is simulated */
    bool only_exact;  /* with no lists: a wider one is just marked as `simulated` */
    uint64_t seed;
} tbn_posterior_options;

typedef struct tbn_posterior {
    /* ln P(the observed nodes among the piece's tables | their observed parents). If that is
     * -INFINITY, the completions are uniform. */
    double log;
    size_t first, first_state; /* its list, in the arrays below */
    uint32_t count;
    bool whole;     /* the list has every completion */
    bool simulated; /* `log` is an estimate, and the draws are from a Markov chain */
} tbn_posterior;

typedef struct tbn_posteriors {
    tbn_posterior *of_pieces;
    size_t count;     /* of the completions in all lists, which each have: */
    uint32_t *states; /* one for each of the piece's missing nodes */
    double *shares;   /* a share of the piece; they sum to 1 */
    double *logs;     /* ln P(the completion | the row) */
    size_t piece_capacity, state_capacity, share_capacity, log_capacity;
} tbn_posteriors;

/* The length of a piece's list at some breadth. */
uint32_t tbn_posterior_count(const tbn_piece *piece, uint32_t breadth);

/* `model` is fitted, and has the graph of `pieces` and the states of their table. `posteriors` is
 * zeroed, or has been used before. Clear it even if this fails. Runs on all cores. */
TBN_MUST_CHECK tbn_status tbn_posteriors_find(tbn_context *context, const tbn_model *model,
                                              const tbn_pieces *pieces,
                                              tbn_posterior_options options,
                                              tbn_posteriors *posteriors);
void tbn_posteriors_clear(tbn_posteriors *posteriors);

/* ---- For pieces that are too wide to eliminate (simulation.c) ---- */

/* A query on one piece: its missing nodes alone are hidden, and `needed` marks its `tables`. */
typedef struct tbn_simulation {
    tbn_query *query;
    const tbn_pieces *pieces;
    const tbn_piece *piece;
    tbn_random random;
    uint32_t *particles;
    size_t capacity;
} tbn_simulation;

/* Estimates the piece's `log`, and leaves a likely completion in the query's states. Returns false
 * when out of memory. */
TBN_MUST_CHECK bool tbn_simulation_start(tbn_simulation *simulation, double *log);

/* Draws each missing node again given all the others or, if `greedy`, takes its likeliest state. */
void tbn_simulation_sweep(tbn_simulation *simulation, bool greedy);

#endif
