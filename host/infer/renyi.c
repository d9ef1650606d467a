/* The bound is ln(mean w^b) / b, for b = 1 - alpha. Dividing by b magnifies the rounding of the
 * mean, so below LEAST_POWER the bound is interpolated between there and b = 0, where it is the
 * mean of ln w. Either way the error is about 1e-10. */
#include "infer/renyi.h"

#include <math.h>

#include "base/elementary.h"

#define LEAST_POWER 0x1p-20

uint64_t tbn_renyi_kernel_power(double power) {
    return (uint64_t)(fmax(power, LEAST_POWER) * 0x1p63);
}

void tbn_renyi_add_set(tbn_renyi *row, const tbn_draw_sums *sums) {
    if (sums->count == 0) return;
    const double nat = M_LN2 / (double)(UINT64_C(1) << TBN_DRAW_POINT);
    const double power = fmax(row->power, LEAST_POWER), top = (double)sums->top * nat;
    const double powers = (double)sums->powers / (double)(UINT64_C(1) << TBN_DRAW_POWER_BITS);
    if (row->count == 0)
        row->powers = powers;
    else if (top > row->top)
        row->powers = powers + row->powers * tbn_exp(power * (row->top - top));
    else
        row->powers += powers * tbn_exp(power * (top - row->top));
    if (row->count == 0 || top > row->top) row->top = top;
    row->count += (double)sums->count;
    row->logs += (double)sums->count * top - (double)sums->distances * nat;
}

static double bound_of(const tbn_renyi *row, uint32_t samples) {
    if (row->count == 0) return -INFINITY;
    double bound = row->top + tbn_log(row->powers / row->count) / fmax(row->power, LEAST_POWER);
    if (row->power < LEAST_POWER) {
        const double elbo = row->logs / row->count;
        bound = elbo + (bound - elbo) * (row->power / LEAST_POWER);
    }
    return row->count == samples ? bound : bound + tbn_log(row->count / samples) / row->power;
}

void tbn_renyi_end_repeat(tbn_renyi *row, uint32_t samples) {
    const double bound = bound_of(row, samples), step = bound - row->mean;
    row->count = row->logs = 0;
    row->repeats++;
    row->mean = isfinite(step) ? row->mean + step / row->repeats : -INFINITY;
    row->squares = isfinite(step) ? row->squares + step * (bound - row->mean) : INFINITY;
    if (row->repeats == row->kept) row->bound = row->mean;
}

double tbn_renyi_variance(const tbn_renyi *row) {
    return isfinite(row->bound) ? row->squares / (row->repeats - 1) / row->kept : 0;
}
