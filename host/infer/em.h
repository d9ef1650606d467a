/* EM for the tables of a given graph. The E step completes the rows, and the M step is an ordinary
 * fit to the engine's counts of them. A column may be missing throughout. */
#ifndef TBN_INFER_EM_H
#define TBN_INFER_EM_H

#include "infer/completion.h"

typedef struct tbn_em {
    tbn_context *context;
    tbn_device *device;
    tbn_partial rows;
    double weight; /* theirs */
    uint64_t seed;
    /* These have defaults, which the caller may change. */
    size_t max_rows;  /* of a completed table: a smaller one is sampled more coarsely */
    size_t max_cells; /* as in tbn_posterior_options */
    /* The step of the completed rows' weights. By default their total has 32 bits, if the rows' own
     * weights allow that, so that the engine needs no program for fractional cells. */
    tbn_weight grain;
    uint32_t max_steps;
    double tolerance; /* a fit ends when no more than this many nats seem to be left to gain */

    /* From the latest E step. */
    tbn_pieces pieces;
    tbn_posteriors posteriors;
    tbn_completion completion;
    tbn_view *view;      /* of the completed table */
    tbn_view **apart;    /* for each node that was set: of its other rows, or NULL if none */
    tbn_cells *families; /* each node's counts, for the graph that was last counted */
    double *likelihoods; /* of the completed rows, for each node */
    double likelihood;   /* of the observed cells; exact unless a piece was simulated */
    bool exact;          /* nothing was drawn */

    uint32_t breadth;
    bool by_shares;
    uint32_t steps; /* M steps so far */
    double work;    /* the tables of all the pieces that have been solved so far */
} tbn_em;

/* The rows and the device must outlive it. Release it even if this fails. */
TBN_MUST_CHECK tbn_status tbn_em_init(tbn_context *context, tbn_device *device, tbn_partial rows,
                                      uint64_t seed, tbn_em *em);
void tbn_em_release(tbn_em *em);

/* Makes a model with the states of the rows, and with uniform tables. Destroy it even if this
 * fails. */
TBN_MUST_CHECK tbn_status tbn_em_model(const tbn_em *em, const tbn_graph *graph, tbn_model **model);

/* Finds the pieces for a graph, which the E steps that follow must have. */
TBN_MUST_CHECK tbn_status tbn_em_split(tbn_em *em, const tbn_graph *graph);

TBN_MUST_CHECK tbn_status tbn_em_expect(tbn_em *em, const tbn_model *model);

/* The first half of an E step: the posteriors alone, at a breadth of one's own. */
TBN_MUST_CHECK tbn_status tbn_em_infer(tbn_em *em, const tbn_model *model, uint32_t breadth);

/* Completes the rows anew from the latest posteriors, by tbn_complete_by_draws. An M step may then
 * take any graph. */
TBN_MUST_CHECK tbn_status tbn_em_draw(tbn_em *em, double draws, uint64_t seed);

TBN_MUST_CHECK tbn_status tbn_em_maximise(tbn_em *em, const tbn_fit_options *options,
                                          tbn_model *model);

/* Improves a fitted model's tables, after tbn_em_split for its graph. It ends with an E step, so
 * `likelihood` is that of the result. */
TBN_MUST_CHECK tbn_status tbn_em_fit(tbn_em *em, const tbn_fit_options *options, tbn_model *model);

/* After an E step for `model`, finds for each of its arcs by how much the completed rows overstate
 * the likelihood that removing the arc would cost. It is never negative (em_slack.c). */
TBN_MUST_CHECK tbn_status tbn_em_slack(tbn_em *em, const tbn_model *model, double *slack);

#endif
