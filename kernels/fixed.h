/* The functions of a cell's count, in integer arithmetic, so that host and devices agree to the
 * bit. "Qn" is a number with n bits after the point. */
#ifndef TBN_KERNELS_FIXED_H
#define TBN_KERNELS_FIXED_H

#include "log_table.h"
#include "stirling_table.h"

#define TBN_LOG_BITS 58
#define TBN_LN_2 ((i64)0x2c5c85fdf473de7) /* Q58 */
#define TBN_ONE_OVER(n) (~(u64)0 / (n))   /* Q64 */

/* A curve is sampled at every n below 256, and then 128 times an octave. Each octave has four more
 * nodes, which reach into the next, so that any five in a row are evenly spaced. */
#define TBN_CURVE_EXACT 256
#define TBN_CURVE_OCTAVE 132

/* A number in [0, 2^64), as whole + fraction / 2^64. */
typedef struct tbn_real {
    u64 whole, fraction;
} tbn_real;

/* An integer of 128 bits, in two's complement. */
typedef struct tbn_wide {
    u64 low, high;
} tbn_wide;

typedef enum tbn_function_kind {
    TBN_FUNCTION_ENTROPY, /* n ln n */
    TBN_FUNCTION_CURVED,  /* n ln n + curve(n) */
    TBN_FUNCTION_RISING   /* lnG(prior + n) - lnG(prior + 1) */
} tbn_function_kind;

/* A function of a count. Every one is 0 for an empty cell. */
typedef struct tbn_function {
    tbn_real prior;
    tbn_wide origin; /* tbn_fixed_log_gamma of prior + 1 */
    u32 kind;        /* a tbn_function_kind */
    u32 curve;       /* where its nodes start in the plan, */
    u32 curve_scale; /* and their bits after the point */
    u32 unused;
    u32 memo, memo_size; /* where its values for the counts below memo_size are in the memo */
} tbn_function;

TBN_INLINE tbn_wide tbn_wide_add(tbn_wide a, tbn_wide b) {
    a.low += b.low;
    a.high += b.high + (a.low < b.low);
    return a;
}

TBN_INLINE tbn_wide tbn_wide_subtract(tbn_wide a, tbn_wide b) {
    a.high -= b.high + (a.low < b.low);
    a.low -= b.low;
    return a;
}

/* value * 2^shift, for a shift below 64. */
TBN_INLINE tbn_wide tbn_widen(i64 value, int shift) {
    const tbn_wide wide = {(u64)value << shift, (u64)(value >> 1 >> (63 - shift))};
    return wide;
}

/* From Q58 to `scale` bits after the point, which are fewer. */
TBN_INLINE tbn_wide tbn_wide_round(tbn_wide x, int scale) {
    const int shift = TBN_LOG_BITS - scale;
    x = tbn_wide_add(x, tbn_widen((i64)1 << (shift - 1), 0));
    x.low = x.high << (64 - shift) | x.low >> shift;
    x.high = (u64)((i64)x.high >> shift);
    return x;
}

/* A cell has up to 32 `bits` after the point. */
TBN_INLINE tbn_real tbn_real_of_cell(u64 cell, int bits) {
    const tbn_real real = {cell >> bits, cell << (32 - bits) << 32};
    return real;
}

/* x = 2^e m (1 + z), with m from the table and z below 2^-7. The series in z are taken two terms at
 * a time, so that few products wait for each other. */
typedef struct tbn_reduced {
    int exponent;
    u32 entry;
    u64 z, z2, z4; /* Q64 */
} tbn_reduced;

/* `x` is not 0. */
TBN_INLINE tbn_reduced tbn_reduce(tbn_real x) {
    const int zeros = TBN_LEADING_ZEROS(x.whole ? x.whole : x.fraction);
    const u64 mantissa =
        x.whole ? x.whole << zeros | x.fraction >> 1 >> (63 - zeros) : x.fraction << zeros;
    tbn_reduced y;
    y.exponent = (x.whole ? 63 : -1) - zeros;
    y.entry = mantissa >> 56 & 127;
    y.z = tbn_multiply_high(mantissa << 8 >> 6, tbn_log_table[y.entry].reciprocal);
    y.z2 = tbn_multiply_high(y.z, y.z);
    y.z4 = tbn_multiply_high(y.z2, y.z2);
    return y;
}

/* 1 / n - z / (n + 1). */
#define TBN_TWO_TERMS(z, n) (TBN_ONE_OVER(n) - tbn_multiply_high(z, TBN_ONE_OVER((n) + 1)))

/* ln x in Q58, for x between 2^-45 and 2^45. Seven terms leave an error below 2^-59. */
TBN_INLINE i64 tbn_fixed_log(tbn_reduced x) {
    const u64 tail = TBN_TWO_TERMS(x.z, 4) + tbn_multiply_high(x.z2, TBN_TWO_TERMS(x.z, 6));
    const u64 log = tbn_log_table[x.entry].log + x.z -
                    tbn_multiply_high(x.z2, TBN_TWO_TERMS(x.z, 2)) - tbn_multiply_high(x.z4, tail);
    return x.exponent * TBN_LN_2 + (i64)((log + 32) >> (64 - TBN_LOG_BITS));
}

/* 1 / x in Q63, to 42 bits and below 1, for x from 1 on. */
TBN_INLINE u64 tbn_fixed_inverse(tbn_reduced x) {
    u64 inverse = (tbn_log_table[x.entry].reciprocal - 1) >> x.exponent;
    inverse -= tbn_multiply_high(inverse, x.z);
    return inverse + tbn_multiply_high(inverse, x.z2 + x.z4);
}

/* The factor and the product are in Q58, as are the results below. */
TBN_INLINE tbn_wide tbn_real_multiply(tbn_real x, u64 factor) {
    const tbn_wide whole = {x.whole * factor, tbn_multiply_high(x.whole, factor)};
    const tbn_wide part = {tbn_multiply_high(x.fraction, factor), 0};
    return tbn_wide_add(whole, part);
}

TBN_INLINE tbn_wide tbn_fixed_entropy(tbn_real x) {
    const i64 log = tbn_fixed_log(tbn_reduce(x));
    if (x.whole) return tbn_real_multiply(x, (u64)log);
    return tbn_widen(-(i64)tbn_multiply_high(x.fraction, (u64)(log < 0 ? -log : 0)), 0);
}

/* R of stirling_table.h, in Q58. From 256 on, 1 / (12 x) - 1 / (360 x^3) will do. The table's
 * higher terms are small enough for 32 bits of t. */
TBN_INLINE i64 tbn_stirling_remainder(tbn_reduced x) {
    const u64 inverse = tbn_fixed_inverse(x), row = inverse >> 58, t = inverse << 6;
    if (x.exponent >= 8) {
        const u64 square = tbn_multiply_high(inverse, inverse); /* Q62 */
        const u64 series = TBN_ONE_OVER(12) - tbn_multiply_high(square, TBN_ONE_OVER(90));
        return (i64)(tbn_multiply_high(inverse, series) >> (63 - TBN_LOG_BITS));
    }
    const i64 short_t = (i64)(t >> 32);
    i64 slope = tbn_stirling_table[row][3] + (tbn_stirling_table[row][4] * short_t >> 32);
    slope = tbn_stirling_table[row][2] + (slope * short_t >> 32);
    slope = tbn_stirling_table[row][1] + (slope * short_t >> 32);
    return (tbn_stirling_table[row][0] + (i64)tbn_multiply_high((u64)slope, t)) *
           (1 << (TBN_LOG_BITS - 48));
}

/* lnG(x) plus a constant that cancels in every use. Below 1 it is lnG(x + 1) - ln x. */
TBN_INLINE tbn_wide tbn_fixed_log_gamma(tbn_real x) {
    i64 small = 0;
    if (x.whole == 0) {
        small = -tbn_fixed_log(tbn_reduce(x));
        x.whole = 1;
    }
    const tbn_reduced y = tbn_reduce(x);
    const i64 log = tbn_fixed_log(y);
    const tbn_wide rest = tbn_widen(small + tbn_stirling_remainder(y) - log / 2, 0);
    const tbn_wide product = tbn_real_multiply(x, (u64)log);
    return tbn_wide_add(tbn_wide_subtract(product, tbn_real_multiply(x, (u64)1 << TBN_LOG_BITS)),
                        rest);
}

/* value * t for t in Q64, rounded towards zero. */
TBN_INLINE i64 tbn_fraction_of(i64 value, u64 t) {
    const i64 size = (i64)tbn_multiply_high((u64)(value < 0 ? -value : value), t);
    return value < 0 ? -size : size;
}

/* The count at which node `index` of a curve is sampled. */
TBN_INLINE u64 tbn_curve_node(u32 index) {
    if (index < TBN_CURVE_EXACT) return index;
    index -= TBN_CURVE_EXACT;
    return (u64)(128 + index % TBN_CURVE_OCTAVE) << (1 + index / TBN_CURVE_OCTAVE);
}

/* The first of the five nodes that give a curve's value at `n`. */
TBN_INLINE u32 tbn_curve_index(u64 n) {
    if (n < TBN_CURVE_EXACT) return (u32)n;
    const int shift = 56 - TBN_LEADING_ZEROS(n);
    return TBN_CURVE_EXACT + (u32)(shift - 1) * TBN_CURVE_OCTAVE + (u32)(n >> shift) - 128;
}

/* Newton's forward-difference formula, of degree 4. */
TBN_INLINE i64 tbn_curve_at(TBN_GLOBAL const i64 *nodes, u64 n) {
    TBN_GLOBAL const i64 *y = nodes + tbn_curve_index(n);
    if (n < TBN_CURVE_EXACT) return y[0];
    const u64 t = n << (8 + TBN_LEADING_ZEROS(n));
    const i64 a = y[1] - y[0], b = y[2] - y[1], c = y[3] - y[2], d = y[4] - y[3];
    i64 term = d - 3 * c + 3 * b - a;
    term = c - 2 * b + a + (tbn_fraction_of(term, t) - 3 * term) / 4;
    term = b - a + (tbn_fraction_of(term, t) - 2 * term) / 3;
    term = a + (tbn_fraction_of(term, t) - term) / 2;
    return y[0] + tbn_fraction_of(term, t);
}

/* The function's value at a count `n` above 0, rounded once to `scale` bits after the point.
 * Between whole counts a curve is linear. */
TBN_INLINE tbn_wide tbn_function_at(TBN_GLOBAL const tbn_function *function,
                                    TBN_GLOBAL const i64 *nodes, tbn_real n, int scale) {
    if (function->kind == TBN_FUNCTION_RISING) {
        n.fraction += function->prior.fraction;
        n.whole += function->prior.whole + (n.fraction < function->prior.fraction);
        return tbn_wide_round(tbn_wide_subtract(tbn_fixed_log_gamma(n), function->origin), scale);
    }
    tbn_wide value = tbn_fixed_entropy(n);
    if (function->kind == TBN_FUNCTION_CURVED && nodes) {
        i64 curve = tbn_curve_at(nodes, n.whole);
        if (n.fraction)
            curve += tbn_fraction_of(tbn_curve_at(nodes, n.whole + 1) - curve, n.fraction);
        value = tbn_wide_add(value, tbn_widen(curve, TBN_LOG_BITS - (int)function->curve_scale));
    }
    return tbn_wide_round(value, scale);
}

#endif
