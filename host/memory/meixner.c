#include "memory/meixner.h"

#include <stddef.h>

/* Sends `in` through (1/z - pole) / (1 - pole/z). */
static void pass_all(double pole, uint32_t lags, const double *in, double *out) {
    for (uint32_t l = 0; l < lags; l++)
        out[l] = (l ? in[l - 1] + pole * out[l - 1] : 0) - pole * in[l];
}

void tbn_meixner_filters(double pole, double order, uint32_t lags, uint32_t filters, double *taps,
                         double *by_pole, double *by_order) {
    double harmonic = 0; /* the sum of 1 / (j + order) up to this lag */
    for (uint32_t l = 0; l < lags; l++) {
        taps[l] = l ? taps[l - 1] * pole * (l + order) / l : 1;
        if (!by_pole) continue;
        if (l) harmonic += 1 / (l + order);
        by_pole[l] = l ? taps[l - 1] * (l + order) : 0;
        by_order[l] = taps[l] * harmonic;
    }
    for (size_t now = lags; now < (size_t)filters * lags; now += lags) {
        const size_t before = now - lags;
        pass_all(pole, lags, taps + before, taps + now);
        if (!by_pole) continue;
        pass_all(pole, lags, by_order + before, by_order + now);
        pass_all(pole, lags, by_pole + before, by_pole + now);
        double own = 0; /* what the pole of this last section adds */
        for (uint32_t l = 0; l < lags; l++) {
            own = pole * own + (l ? taps[now + l - 1] : 0) - taps[before + l];
            by_pole[now + l] += own;
        }
    }
}
