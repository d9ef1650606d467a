/* From the kernel's sums to the Renyi bound of a row. */
#ifndef TBN_INFER_RENYI_H
#define TBN_INFER_RENYI_H

#include "kernels/draw.h"

/* Start it with `power` and `kept`, and zeros for the rest. */
typedef struct tbn_renyi {
    double power; /* 1 - alpha */
    uint32_t kept;

    /* The weights of this repeat that are not 0: their number, the logarithm of the largest, and
     * the sums of their powers, relative to that one's, and of their logarithms. */
    double count, top, powers, logs;

    uint32_t repeats;
    double mean, squares; /* of the repeats' bounds, as Welford updates them */
    double bound;         /* the mean of the first `kept` */
} tbn_renyi;

/* The power that the kernel is to use. */
uint64_t tbn_renyi_kernel_power(double power);

void tbn_renyi_add_set(tbn_renyi *row, const tbn_draw_sums *sums);
void tbn_renyi_end_repeat(tbn_renyi *row, uint32_t samples);

/* Of `bound`; 0 if that is -inf. There have been two repeats or more. */
double tbn_renyi_variance(const tbn_renyi *row);

#endif
