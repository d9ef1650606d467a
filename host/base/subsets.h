/* The subsets of a given size of {0, ..., n - 1}, as ascending arrays in lexicographic order. */
#ifndef TBN_BASE_SUBSETS_H
#define TBN_BASE_SUBSETS_H

#include <stdbool.h>
#include <stdint.h>

/* How many there are; exact below 2^53. */
static inline double tbn_subset_count(uint32_t n, uint32_t size) {
    double count = size <= n;
    for (uint32_t i = 0; size <= n && i < size && i < n - size; i++)
        count = count * (n - i) / (i + 1);
    return count;
}

static inline void tbn_subset_first(uint32_t *members, uint32_t size) {
    for (uint32_t i = 0; i < size; i++) members[i] = i;
}

/* Returns false, and changes nothing, at the last subset. */
static inline bool tbn_subset_next(uint32_t *members, uint32_t size, uint32_t n) {
    uint32_t i = size;
    while (i > 0 && members[i - 1] + (size - i) + 1 >= n) i--;
    if (i == 0) return false;
    for (members[i - 1]++; i < size; i++) members[i] = members[i - 1] + 1;
    return true;
}

#endif
