/* The subset that is common to C and OpenCL C, for the headers that both compile. */
#ifndef TBN_KERNELS_PORTABLE_H
#define TBN_KERNELS_PORTABLE_H

#ifdef __OPENCL_C_VERSION__
typedef uint u32;
typedef ulong u64;
typedef long i64;
#define TBN_CONSTANT __constant
#define TBN_GLOBAL __global
#define TBN_LEADING_ZEROS(value) ((int)clz(value))
#else
#include <stdint.h>
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;
#define TBN_CONSTANT static const
#define TBN_GLOBAL
#define TBN_LEADING_ZEROS(value) __builtin_clzll(value)
#endif

/* Oclgrind, which runs unoptimised code, does not know the marks that inlining leaves. */
#ifdef __OPTIMIZE__
#define TBN_INLINE static inline __attribute__((always_inline, unused))
#else
#define TBN_INLINE static inline __attribute__((unused))
#endif

/* The high half of a 128-bit product. CPU drivers piece mul_hi together from 32-bit products. */
TBN_INLINE u64 tbn_multiply_high(u64 a, u64 b) {
#if !defined __OPENCL_C_VERSION__ || defined __x86_64__ || defined __aarch64__
    return (u64)((__uint128_t)a * b >> 64);
#else
    return mul_hi(a, b);
#endif
}

#endif
