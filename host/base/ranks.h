/* The place of a subset in the lexicographic order of base/subsets.h. */
#ifndef TBN_BASE_RANKS_H
#define TBN_BASE_RANKS_H

#include "base/memory.h"
#include "base/subsets.h"

/* The rank of a subset is the sum over i of steps[i * n + members[i]], modulo 2^32. Subsets that
 * differ only in their last member have ranks that differ by as much. */
typedef struct tbn_ranks {
    uint32_t *steps; /* the owner frees it */
    uint32_t n, count;
} tbn_ranks;

/* There must be fewer than 2^32 subsets. Those that come after a given one are counted by where
 * they first differ from it. */
static inline tbn_status tbn_ranks_init(tbn_context *context, uint32_t n, uint32_t size,
                                        tbn_ranks *ranks) {
    *ranks = (tbn_ranks){.n = n, .count = (uint32_t)tbn_subset_count(n, size)};
    TBN_TRY(TBN_ALLOCATE(context, ranks->steps, (size_t)n * size));
    for (uint32_t i = 0; i < size; i++)
        for (uint32_t member = i; member < n; member++)
            ranks->steps[(size_t)i * n + member] =
                (i ? 0 : ranks->count - 1) - (uint32_t)tbn_subset_count(n - 1 - member, size - i);
    return TBN_OK;
}

static inline uint32_t tbn_rank_step(const tbn_ranks *ranks, size_t i, uint32_t member) {
    return ranks->steps[i * ranks->n + member];
}

#endif
