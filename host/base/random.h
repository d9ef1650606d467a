/* Counter-based random numbers: Philox 4x32-10. A seed and a stream number fix every draw, on any
 * machine, and a stream costs nothing to start, so give one to each row or replicate. */
#ifndef TBN_BASE_RANDOM_H
#define TBN_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct tbn_random {
    uint64_t seed;
    uint64_t stream;
    uint64_t drawn; /* 32-bit words so far */
    uint32_t block[4];
} tbn_random;

static inline tbn_random tbn_random_start(uint64_t seed, uint64_t stream) {
    return (tbn_random){.seed = seed, .stream = stream};
}

uint32_t tbn_random_bits(tbn_random *random);

/* Uniform in [0, bound), with no bias; `bound` is at least 1. */
uint32_t tbn_random_below(tbn_random *random, uint32_t bound);

/* Uniform in (0, 1), in steps of 2^-52, so its logarithm is finite. */
double tbn_random_unit(tbn_random *random);

/* The successes in `trials` with this chance each. Cost: about their standard deviation. */
uint32_t tbn_random_binomial(tbn_random *random, uint32_t trials, double chance);

void tbn_random_shuffle(tbn_random *random, uint32_t *items, uint32_t count);

#endif
