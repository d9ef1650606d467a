/* What differs between the CPU shape and the GPU shape. The host defines:
 *
 *   LANES       work-items in a group: 1 is the CPU shape, which works on vectors instead
 *   FRACTIONAL  1 if cells are 32.32 fixed point, 0 if they have 32 bits in all
 *   VPOPCNT     1 if the CPU has AVX-512's population count, which PoCL may not know of */
#ifndef TBN_KERNELS_SHAPE_CL
#define TBN_KERNELS_SHAPE_CL

#include "plan.h"

#if VPOPCNT && defined __AVX512F__
#define TARGET __attribute__((target("avx512vpopcntdq"), min_vector_width(512)))
#elif defined __AVX512F__
#define TARGET __attribute__((min_vector_width(512)))
#else
#define TARGET
#endif

#define INLINE TBN_INLINE TARGET
#define KERNEL __kernel __attribute__((reqd_work_group_size(LANES, 1, 1))) TARGET
#if LANES == 1 && (defined __x86_64__ || defined __aarch64__)
#define PREFETCH(address) __builtin_prefetch(address)
#else
#define PREFETCH(address) (void)(address)
#endif

#define LIKELY(condition) __builtin_expect(condition, 1)
#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(unroll) /* PoCL unrolls no loop unless it is asked to */
#define UNROLL_BY(count) PRAGMA(unroll count)

#if FRACTIONAL
typedef ulong cell;
typedef ulong4 cell4;
typedef ulong16 cell16;
#define convert_cell4 convert_ulong4
#define convert_cell16 convert_ulong16
#else
typedef uint cell;
typedef uint4 cell4;
typedef uint16 cell16;
#define convert_cell4 convert_uint4
#define convert_cell16 convert_uint16
#endif

/* A CPU compiles a STAGE by itself, which is far quicker than compiling them all as one. */
#if LANES == 1
#define STAGE static __attribute__((noinline)) TARGET
#define LANE 0u
#define SYNC()
#define UNROLL_ON_GPU
#define WORK __global
#define WORK_BYTES TBN_CPU_WORK_BYTES
#define CELL_VECTOR 16u
typedef cell16 cell_vector;
typedef size_t position; /* whichever makes addresses with the least work */
#else
#define STAGE INLINE
#define LANE ((uint)get_local_id(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define UNROLL_ON_GPU UNROLL /* where an array would otherwise leave the registers */
#define WORK __local
#define WORK_BYTES TBN_GPU_WORK_BYTES
#define CELL_VECTOR 1u
typedef cell cell_vector;
typedef uint position;
#endif

/* Sixteen cells anywhere, for the CPU shape. PoCL's vload16 takes them in four pieces. */
typedef cell16 loose_cells __attribute__((aligned(sizeof(cell))));
#define SIXTEEN(address) (*(__global loose_cells *)(address))

/* A loop whose turns are shared among the lanes of a group. */
#define FOR_LANES(i, count) for (position i = LANE; i < (count); i += LANES)

/* A 64-bit cell is added to in halves: whoever makes the low half wrap adds the carry. */
#define DEFINE_ATOMIC_ADD(name, space)                                                             \
    INLINE void name(space cell *target, cell value) {                                             \
        volatile space uint *halves = (volatile space uint *)target;                               \
        const uint low = (uint)value, before = atomic_add(halves, low);                            \
        const uint high = (uint)((ulong)value >> 32) + (before + low < low);                       \
        if (FRACTIONAL && high) atomic_add(halves + 1, high);                                      \
    }
DEFINE_ATOMIC_ADD(atomic_add_cell, __global)
DEFINE_ATOMIC_ADD(atomic_add_work, WORK)

/* A kernel's last act, by which the host knows that no watchdog has ended it. */
INLINE void report_finished(__global uint *groups) {
#if LANES > 1
    if (LANE == 0) atomic_inc(groups);
#endif
}

/* The lanes of a group cut into teams, one for each of some items. */
typedef struct teams {
    uint count, size; /* both powers of two */
    uint team, member;
} teams;

/* As many teams as there are items, if each can have `least` members, a power of two. */
INLINE teams form_teams(uint items, uint least) {
    uint size = LANES;
    while (size > least && size * items > LANES) size /= 2;
    return (teams){LANES / size, size, LANE / size, LANE % size};
}

INLINE uint divide_up(uint value, uint step) {
    return (value + step - 1) / step;
}

/* A carry-save adder: adds the bits of `a` and `b` to those of `sum`, and sets `carry`. AVX-512 can
 * do each half in one instruction, which the compiler does not see. */
#if LANES == 1 && defined __AVX512F__
#define TERNARY(type, a, b, c, table)                                                              \
    as_##type(                                                                                     \
        __builtin_ia32_pternlogd512_mask(as_int16(a), as_int16(b), as_int16(c), table, 0xffff))
#define CARRY_SAVE(type, carry, sum, a, b)                                                         \
    do {                                                                                           \
        const type before = (sum), second = (b);                                                   \
        (sum) = TERNARY(type, a, before, second, 0x96);                                            \
        (carry) = TERNARY(type, before, second, sum, 0xd4);                                        \
    } while (0)
#define as_word as_ulong8
#define as_stripe as_uint16
#else
#define CARRY_SAVE(type, carry, sum, a, b)                                                         \
    do {                                                                                           \
        const type first = (a), second = (b), odd = first ^ second;                                \
        (carry) = (first & second) | (odd & (sum));                                                \
        (sum) ^= odd;                                                                              \
    } while (0)
#endif

/* The 16 words of a stripe of one-hot planes, or the one of them that a GPU lane holds. Plane p of
 * the stripe is bit p / 16 of word p % 16, so that one bit of each word makes a run of cells. */
#if LANES == 1
typedef uint16 stripe;
#define STRIPE_LANES 1u
#else
typedef uint stripe;
#define STRIPE_LANES 16u
#endif

/* Transposes each square of `size` by `size` bits that `size` words hold side by side. */
INLINE void transpose_bits(stripe *words, const uint size) {
    UNROLL for (uint level = 0; level < 5; level++) {
        const uint step = 1u << level, low = 0xffffffffu / ((1u << step) + 1);
        UNROLL for (uint i = 0; i < 32; i++) {
            if (i + step >= size || (i & step)) continue;
            const stripe swapped = ((words[i] >> step) ^ words[i + step]) & low;
            words[i + step] ^= swapped;
            words[i] ^= swapped << step;
        }
    }
}

#endif
