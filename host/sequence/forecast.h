/* What the parts of a forecast share. */
#ifndef TBN_SEQUENCE_FORECAST_H
#define TBN_SEQUENCE_FORECAST_H

#include "sequence/solver.h"

/* Where cells are missing, a subject's past is followed this many steps beyond the model's reach.
 */
enum { TBN_MOST_PAST = 1000 };

/* The distinct tracks of a table's subjects, one after another. */
typedef struct tbn_tracks {
    uint32_t *cells;
    size_t *starts; /* each one's first step, and then the end */
    size_t cell_capacity;
    uint32_t count, width;
} tbn_tracks;

static inline tbn_track tbn_track_at(const tbn_tracks *tracks, size_t i) {
    return (tbn_track){tracks->cells + tracks->starts[i] * tracks->width,
                       (uint32_t)(tracks->starts[i + 1] - tracks->starts[i])};
}

/* Finds the steps of each subject that bear on its future, and sets `cases[subject]` to their track
 * (tracks.c). `tracks` starts zeroed, and the caller frees its arrays even on failure. */
TBN_MUST_CHECK tbn_status tbn_tracks_find(tbn_context *context, tbn_solver *solver,
                                          const tbn_table *table, tbn_tracks *tracks,
                                          uint32_t *cases);

/* Estimates whatever is marked as `sampled` in the forecast, from its `samples` (paths.c). */
TBN_MUST_CHECK tbn_status tbn_forecast_sample(tbn_context *context, const tbn_stepper *stepper,
                                              const tbn_tracks *tracks, uint64_t seed,
                                              tbn_forecast *forecast);

/* A sampled probability is the mean of this many batches, whose spread gives its error. */
enum { TBN_FORECAST_BATCHES = 25 };

#endif
