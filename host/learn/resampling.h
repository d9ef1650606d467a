/* Random weights for the rows of a view, with one for each row of its table.
 *
 * What is drawn is an observation. That is a row, with its survey weight if it has one, except that
 * a row with a count stands for that many, which are drawn apart. From a table in time, a bootstrap
 * draws whole subjects in the same way, or else blocks of neighbouring rows. */
#ifndef TBN_LEARN_RESAMPLING_H
#define TBN_LEARN_RESAMPLING_H

#include <tallybn/view.h>

#include "base/context.h"
#include "base/random.h"

/* The weight in a view of a row of its table, which is 0 if the row is left out. */
double tbn_view_row_weight(const tbn_view *view, size_t row);

typedef struct tbn_resampler {
    const tbn_view *view;
    bool counted;   /* the weights are counts */
    uint32_t *rows; /* those of the view */
    double *drawn;  /* the latest result */
    double *rest;   /* the view's weights less `drawn`, after tbn_resampler_fold */
    double *undealt;
    uint32_t block; /* see tbn_resampler_follow; 0 for subjects */
} tbn_resampler;

/* Release the resampler even if this fails. */
TBN_MUST_CHECK tbn_status tbn_resampler_init(const tbn_view *view, tbn_resampler *resampler);
void tbn_resampler_release(tbn_resampler *resampler);

/* For a table in time, before tbn_resampler_draw. `block` is 0 for subjects, unless there is one.
 */
void tbn_resampler_follow(tbn_resampler *resampler, uint32_t block);

double tbn_resampler_observations(const tbn_resampler *resampler);

/* Draws as many observations as there are, with replacement. */
void tbn_resampler_draw(tbn_resampler *resampler, tbn_random *random);

/* Deals the observations into `count` folds, and draws number `fold`. Call it for each in turn.
 * Returns false if that fold or the rest is empty, as may happen to a handful of counts. */
bool tbn_resampler_fold(tbn_resampler *resampler, tbn_random *random, uint32_t fold,
                        uint32_t count);

#endif
