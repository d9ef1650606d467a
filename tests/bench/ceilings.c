/* Measures what this CPU, on all its cores, can do of the one operation that bounds each way of
 * counting, and prints the rates a second as JSON.
 *
 *     bench_ceilings BYTES     BYTES is the size of the data that is read again and again
 */
#include "base/context.h"
#include "base/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __AVX512VPOPCNTDQ__
#include <immintrin.h>
#endif

#ifdef __AVX512F__
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif
enum { TILE = 4, PLANE_VECTORS = 48, KEYS = 8192, CELLS = 2048, TRIALS = 7 };

typedef uint64_t vector __attribute__((vector_size(LANES * sizeof(uint64_t))));

/* All but `memory` fit the first-level cache. */
static vector planes[2 * TILE][PLANE_VECTORS];
static uint16_t keys[KEYS];
static vector *memory;
static size_t memory_vectors;

/* Makes the compiler compute `*address`, and assume that any memory has changed. */
static inline void keep(const void *address) {
    __asm__ volatile("" : : "r"(address) : "memory");
}

#ifdef __AVX512VPOPCNTDQ__
/* Each function does one pass, and returns the units of work in it. Here: bits, by the vector
 * instruction, in a tile of registers. */
static double and_popcount(void) {
    vector totals[TILE][TILE] = {0};
    for (size_t v = 0; v < PLANE_VECTORS; v++)
        for (size_t i = 0; i < TILE; i++)
            for (size_t j = 0; j < TILE; j++)
                totals[i][j] +=
                    (vector)_mm512_popcnt_epi64((__m512i)(planes[i][v] & planes[TILE + j][v]));
    vector total = {0};
    for (size_t i = 0; i < TILE; i++)
        for (size_t j = 0; j < TILE; j++) total += totals[i][j];
    keep(&total);
    return 8.0 * sizeof planes[0] * TILE * TILE;
}
#else
/* Adds `a` and `b` to the one-bit counters `sum`, and returns the carries. */
static inline vector carry_save(vector *sum, vector a, vector b) {
    const vector either = a ^ b, carry = (a & b) | (either & *sum);
    *sum ^= either;
    return carry;
}

static inline vector add_four(vector sums[2], const vector *a, const vector *b) {
    const vector first = carry_save(&sums[0], a[0] & b[0], a[1] & b[1]);
    return carry_save(&sums[1], first, carry_save(&sums[0], a[2] & b[2], a[3] & b[3]));
}

/* Each function does one pass, and returns the units of work in it. Here: bits, by three levels
 * of carry-save adders before the scalar instruction. */
static double and_popcount(void) {
    vector sums[3] = {0};
    int total = 0;
    for (size_t pair = 0; pair < TILE * TILE; pair++) {
        const vector *a = planes[pair / TILE], *b = planes[TILE + pair % TILE];
        for (size_t v = 0; v < PLANE_VECTORS; v += 8) {
            const vector first = add_four(sums, a + v, b + v);
            const vector eights = carry_save(&sums[2], first, add_four(sums, a + v + 4, b + v + 4));
            for (size_t lane = 0; lane < LANES; lane++) total += __builtin_popcountll(eights[lane]);
        }
    }
    const vector result = sums[0] + sums[1] + sums[2] + (uint64_t)total;
    keep(&result);
    return 8.0 * sizeof planes[0] * TILE * TILE;
}
#endif

/* Bytes. */
static double read_memory(void) {
    vector even = {0}, odd = {0};
    for (size_t v = 0; v < memory_vectors; v += 2) {
        even ^= memory[v];
        odd ^= memory[v + 1];
    }
    const vector total = even ^ odd;
    keep(&total);
    return (double)(memory_vectors * sizeof *memory);
}

/* Increments of random cells. */
static double increment(void) {
    static _Thread_local uint32_t cells[CELLS];
    uint32_t *counts = cells;
    keep(counts);
#pragma GCC unroll 8
    for (size_t i = 0; i < KEYS; i++) counts[keys[i]]++;
    keep(counts);
    return KEYS;
}

typedef struct trial {
    double (*pass)(void);
    double deadline;
    double work[TBN_MAX_THREADS];
} trial;

static void run_trial(void *data, size_t thread) {
    trial *run = data;
    const size_t passes = run->pass == read_memory ? 1 : 256; /* between looks at the clock */
    double work = 0;
    while (tbn_now() < run->deadline)
        for (size_t i = 0; i < passes; i++) work += run->pass();
    run->work[thread] = work;
}

static double best_rate(double (*pass)(void)) {
    double best = 0;
    for (size_t i = 0; i < TRIALS; i++) {
        const double start = tbn_now();
        trial run = {.pass = pass, .deadline = start + 0.05};
        tbn_parallel_for(tbn_thread_count(), run_trial, &run);
        const double seconds = tbn_now() - start;
        double work = 0;
        for (size_t thread = 0; thread < TBN_MAX_THREADS; thread++) work += run.work[thread];
        if (work / seconds > best) best = work / seconds;
    }
    return best;
}

int main(int argc, char **argv) {
    memory_vectors = argc == 2 ? strtoul(argv[1], NULL, 10) / sizeof *memory / 2 * 2 : 0;
    memory = memory_vectors ? aligned_alloc(sizeof *memory, memory_vectors * sizeof *memory) : NULL;
    if (!memory) {
        fputs("usage: bench_ceilings BYTES\n", stderr);
        return EXIT_FAILURE;
    }
    memset(memory, 0x5a, memory_vectors * sizeof *memory);
    memset(planes, 0x5a, sizeof planes);
    keep(planes);
    uint64_t state = 1;
    for (size_t i = 0; i < KEYS; i++) {
        state = state * 6364136223846793005U + 1;
        keys[i] = (uint16_t)((state >> 40) % CELLS);
    }
    printf("{\"popcount\": %g, ", best_rate(and_popcount));
    printf("\"read\": %g, ", best_rate(read_memory));
    printf("\"increment\": %g}\n", best_rate(increment));
    free(memory);
    return EXIT_SUCCESS;
}
