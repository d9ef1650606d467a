#include "base/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#include "base/elementary.h"

uint32_t tbn_random_bits(tbn_random *random) {
    if (random->drawn % 4 == 0) {
        const uint64_t block = random->drawn / 4;
        const philox4x32_ctr_t counter = {{(uint32_t)block, (uint32_t)(block >> 32),
                                           (uint32_t)random->stream,
                                           (uint32_t)(random->stream >> 32)}};
        const philox4x32_key_t key = {{(uint32_t)random->seed, (uint32_t)(random->seed >> 32)}};
        const philox4x32_ctr_t words = philox4x32(counter, key);
        memcpy(random->block, words.v, sizeof random->block);
    }
    return random->block[random->drawn++ % 4];
}

/* Lemire (2019), "Fast random integer generation in an interval". */
uint32_t tbn_random_below(tbn_random *random, uint32_t bound) {
    for (;;) {
        const uint64_t product = (uint64_t)tbn_random_bits(random) * bound;
        const uint32_t low = (uint32_t)product;
        if (low >= bound || low >= -bound % bound) return (uint32_t)(product >> 32);
    }
}

double tbn_random_unit(tbn_random *random) {
    const uint64_t high = tbn_random_bits(random);
    const uint64_t steps = high << 20 | tbn_random_bits(random) >> 12;
    return ((double)steps + 0.5) * 0x1p-52;
}

/* Inversion, outwards from the mode. A draw that rounding leaves over is made again. */
uint32_t tbn_random_binomial(tbn_random *random, uint32_t trials, double chance) {
    if (trials == 0 || chance <= 0) return 0;
    if (chance >= 1) return trials;
    const double n = trials, mode = fmin(floor((n + 1) * chance), n), odds = chance / (1 - chance);
    const double top =
        tbn_exp(tbn_log_gamma(n + 1) - tbn_log_gamma(mode + 1) - tbn_log_gamma(n - mode + 1) +
                mode * tbn_log(chance) + (n - mode) * tbn_log1p(-chance));
    for (;;) {
        double rest = tbn_random_unit(random) - top, below = top, above = top;
        if (rest <= 0) return (uint32_t)mode;
        for (uint32_t step = 1; below + above > 0x1p-60; step++) {
            const double low = mode - step, high = mode + step;
            below *= low < 0 ? 0 : (low + 1) / ((n - low) * odds);
            above *= high > n ? 0 : (n - high + 1) * odds / high;
            if (rest <= below) return (uint32_t)low;
            rest -= below;
            if (rest <= above) return (uint32_t)high;
            rest -= above;
        }
    }
}

void tbn_random_shuffle(tbn_random *random, uint32_t *items, uint32_t count) {
    for (; count > 1; count--) {
        const uint32_t other = tbn_random_below(random, count);
        const uint32_t item = items[other];
        items[other] = items[count - 1];
        items[count - 1] = item;
    }
}
