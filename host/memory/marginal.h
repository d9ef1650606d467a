/* The marginal likelihood of a linear model of lags, from its gram alone.
 *
 * Each channel's weights are v = F w, where w has the precision P, so its kernel is F P^-1 F'. A
 * Meixner bank has its filters in F, and P = I. The other kernels have a diagonal F, and the
 * tridiagonal P of an autoregression. With H = P + F'B'B F and u = F'B'f, w = H^-1 u, and for m
 * channels of the target the cost is (n/2) ln(f'f - u'w) + (m/2) ln(det H / det P). */
#ifndef TBN_MEMORY_MARGINAL_H
#define TBN_MEMORY_MARGINAL_H

#include <tallybn/memory.h>

#include "memory/gram.h"

enum { TBN_MAX_FILTERS = 6, TBN_HIGHEST_ORDER = 63 };

/* A point has an unbounded coordinate for each of these, and then the logarithm of each input's
 * scale. Those that a kernel lacks, or that are fixed, are ignored. */
enum { TBN_POLE, TBN_ORDER, TBN_DECAY, TBN_CORRELATION, TBN_SHAPES };

double tbn_shape_coordinate(int shape, double value);

typedef struct tbn_prior_family {
    tbn_memory_kernel kernel;
    uint32_t filters;         /* of a bank; 0 for the other kernels */
    double fixed[TBN_SHAPES]; /* NaN for each that the point sets */
} tbn_prior_family;

/* The family of a kernel. A bank's `pole` and `order` may each be NaN, for free. */
tbn_prior_family tbn_prior_family_of(tbn_memory_kernel kernel, uint32_t filters, double pole,
                                     double order);

/* Sets the TBN_SHAPES values that a point stands for, and returns how many are free. */
uint32_t tbn_prior_family_shapes(const tbn_prior_family *family, const double *point,
                                 double *shapes);

typedef struct tbn_marginal tbn_marginal;

/* `dense` makes room for the kernels that are not banks. Destroy the result even on failure. */
TBN_MUST_CHECK tbn_status tbn_marginal_create(tbn_context *context, const tbn_gram *gram,
                                              bool dense, tbn_marginal **marginal);
void tbn_marginal_destroy(tbn_marginal *marginal);

/* The cost, or INFINITY where rounding leaves none. `gradient` may be NULL. */
double tbn_marginal_cost(tbn_marginal *marginal, const tbn_prior_family *family,
                         const double *point, double *gradient);

/* Adds v at the last point to `weights`, which has a column for each channel of the target, and a
 * row for each of the gram's. */
void tbn_marginal_weights(const tbn_marginal *marginal, double *weights);

#endif
