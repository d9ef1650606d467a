/* Sets of small numbers, as arrays of 64-bit words. */
#ifndef TBN_BASE_BITS_H
#define TBN_BASE_BITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline bool tbn_bit_test(const uint64_t *words, size_t bit) {
    return words[bit / 64] >> bit % 64 & 1;
}

static inline void tbn_bit_set(uint64_t *words, size_t bit) {
    words[bit / 64] |= (uint64_t)1 << bit % 64;
}

#endif
