/* The ways to compute the values of families that have been checked. */
#ifndef TBN_SCORE_EVALUATE_H
#define TBN_SCORE_EVALUATE_H

#include "count/sweep.h"
#include "score/recipes.h"

/* Some of a list's families. Results keep the list's numbering. */
typedef struct tbn_selection {
    const tbn_family *families;
    const size_t *indices; /* NULL for those from `first` on */
    size_t first, count;
} tbn_selection;

static inline size_t tbn_selected(tbn_selection selection, size_t i) {
    return selection.indices ? selection.indices[i] : selection.first + i;
}

/* Any list, by the best of the ways below. */
TBN_MUST_CHECK tbn_status tbn_evaluate(tbn_scorer *scorer, const tbn_family *families, size_t count,
                                       tbn_results results);

/* At most TBN_BATCH_LIMIT families, as one batch. */
TBN_MUST_CHECK tbn_status tbn_evaluate_batch(tbn_scorer *scorer, tbn_selection selection,
                                             tbn_results results);

/* As tbn_evaluate_batch, with the caller's pseudo-counts. */
TBN_MUST_CHECK tbn_status tbn_evaluate_with_prior(tbn_scorer *scorer, tbn_selection selection,
                                                  tbn_results results);

/* A run of sets, with the values of their families as in a tbn_score_block. */
typedef struct tbn_scored_run {
    tbn_set base;
    uint32_t first, count; /* the sets' last columns */
    const tbn_value *values;
    const uint32_t *occupied; /* for each set */
} tbn_scored_run;

typedef tbn_status (*tbn_run_callback)(void *data, const tbn_scored_run *run);

/* Whether tbn_lattice_score can take the sets of `size` columns in bounded memory. */
bool tbn_lattice_fits(const tbn_scorer *scorer, uint32_t size);

/* Scores the families of the sets of `size` columns in the window, in lexicographic order. */
TBN_MUST_CHECK tbn_status tbn_lattice_score(tbn_scorer *scorer, uint32_t size, tbn_window window,
                                            tbn_run_callback callback, void *data);

#endif
