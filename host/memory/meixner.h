/* The Meixner filters G_k(z) = (1 - pole/z)^-(order+1) ((1/z - pole) / (1 - pole/z))^k, for a pole
 * in (0, 1) and any real order above -1. Order 0 gives the Laguerre filters. */
#ifndef TBN_MEMORY_MEIXNER_H
#define TBN_MEMORY_MEIXNER_H

#include <stdint.h>

/* Sets taps[k * lags + l] to g_k(l), the response of filter k < `filters` at lag l < `lags`. They
 * are not scaled: g_0(l) = pole^l Gamma(l + order + 1) / (Gamma(order + 1) l!), so g_0(0) = 1.
 * `by_pole` and `by_order` are both NULL, or receive the derivatives in the same layout. */
void tbn_meixner_filters(double pole, double order, uint32_t lags, uint32_t filters, double *taps,
                         double *by_pole, double *by_order);

#endif
