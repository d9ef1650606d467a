/* All that a linear regression on lags needs to know of the rows: the products B'B, B'f and f'f.
 * Each block of them is a two-way table from the counting engine.
 *
 * A column of r states enters as r - 1 channels: orthonormal contrasts of its one-hot code, less
 * their means. An absent cell is 0 in every channel. */
#ifndef TBN_MEMORY_GRAM_H
#define TBN_MEMORY_GRAM_H

#include "memory/tape.h"

/* Consecutive lags of one column of a tape. */
typedef struct tbn_series {
    uint32_t column, first_lag, lag_count;

    /* Set by tbn_gram_count. */
    uint32_t channels;
    size_t start, span; /* lag number l of channel c is row start + c span + l of the products */
    double *shares;     /* of each state, smoothed */
    double *codes;      /* the channels of each state, and then of an absent cell */
} tbn_series;

typedef struct tbn_gram {
    /* The target, at lag 0 alone, and then the inputs. Those whose first lag is not 0 have the same
     * number of lags, and the others have one. */
    tbn_series *series;
    uint32_t series_count;

    size_t size;      /* rows and columns. Those past a series' lags are scratch. */
    double *products; /* symmetric */
    size_t rows;
    double weight;
} tbn_gram;

/* The reach that a tape needs for lags up to `lags`. */
uint32_t tbn_gram_reach(uint32_t lags);

/* Fills in a gram that has its series. The steps that count are those whose target is known, among
 * the rows of the tape's source that `mask` marks; NULL marks all. */
TBN_MUST_CHECK tbn_status tbn_gram_count(tbn_context *context, tbn_device *device, tbn_tape *tape,
                                         const uint8_t *mask, tbn_gram *gram);

/* Frees what tbn_gram_count made, even if it failed. */
void tbn_gram_clear(tbn_gram *gram);

/* Helmert's orthonormal contrasts: what `state` has in `channel`, before the mean is taken off. */
double tbn_contrast(uint32_t state, uint32_t channel);

#endif
