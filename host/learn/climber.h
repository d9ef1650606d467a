/* The state of structural EM, and its judge: how a graph is fitted, pruned and compared with the
 * best. structural_em.c proposes the graphs. */
#ifndef TBN_LEARN_CLIMBER_H
#define TBN_LEARN_CLIMBER_H

#include "learn/gaps.h"

typedef struct tbn_climber {
    tbn_gaps gaps; /* its model is the one on trial */
    tbn_context *context;
    const tbn_learn_options *options;
    uint64_t stream;
    double deadline;
    double draws;
    /* A bold search takes each row for several, and so finds the arcs that the completions hide. */
    double boldness, sweep_boldness;
    uint32_t searches;

    tbn_learned *found; /* by the latest search, until it is judged */
    tbn_learned *trial, *best;
    tbn_model *best_model;
    double gain;  /* of the latest proposal */
    bool settled; /* no step gains */
    bool at_best; /* the latest E step was for that model */
    uint64_t families;
    const char *search;
} tbn_climber;

/* Its score and its prior. */
double tbn_climber_value(const tbn_learned *learned);

/* The part of the E steps' allowance of work that has been used. */
double tbn_climber_share_spent(const tbn_climber *self);

/* Whether a gain earns another try. */
bool tbn_climber_goes_on(const tbn_climber *self, double gain);

/* Fits a graph to the latest completed rows, if there are any, as `gaps.model`. */
TBN_MUST_CHECK tbn_status tbn_climber_adopt(tbn_climber *self, const tbn_graph *graph);

/* Fits `gaps.model` by EM, and makes `trial` of its graph, which is given on the job's nodes. */
TBN_MUST_CHECK tbn_status tbn_climber_fit_trial(tbn_climber *self, const tbn_graph *graph);

/* Both of those. */
TBN_MUST_CHECK tbn_status tbn_climber_try_graph(tbn_climber *self, const tbn_graph *graph);

/* Makes the trial the best, if it is clearly better. */
bool tbn_climber_keep_if_best(tbn_climber *self);

/* Completes the rows under the best model. */
TBN_MUST_CHECK tbn_status tbn_climber_return_to_best(tbn_climber *self);

/* Takes from the trial the arcs that the observed cells do not pay for. */
TBN_MUST_CHECK tbn_status tbn_climber_prune_trial(tbn_climber *self);

/* Tries the best graph without its least sure arcs, one at a time. */
TBN_MUST_CHECK tbn_status tbn_climber_remove_doubtful(tbn_climber *self, bool *gained);

#endif
