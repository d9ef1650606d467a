/* The functions of a cell's count, in integer arithmetic, so that host and devices agree to the
 * bit. "Qn" is a number with n bits after the point. */
#ifndef TBN_KERNELS_FIXED_H
#define TBN_KERNELS_FIXED_H

#include "log_table.h"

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

/* mantissa / 2^63 * 2^exponent, with the mantissa's top bit set. */
typedef struct tbn_float {
    u64 mantissa;
    int exponent;
} tbn_float;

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

/* `x` is not 0. */
TBN_INLINE tbn_float tbn_normalise(tbn_real x) {
    const int zeros = TBN_LEADING_ZEROS(x.whole ? x.whole : x.fraction);
    tbn_float y;
    y.mantissa = x.whole ? x.whole << zeros | x.fraction >> 1 >> (63 - zeros) : x.fraction << zeros;
    y.exponent = (x.whole ? 63 : -1) - zeros;
    return y;
}

TBN_INLINE tbn_float tbn_float_multiply(tbn_float a, tbn_float b) {
    const u64 high = tbn_multiply_high(a.mantissa, b.mantissa);
    const int carry = (int)(high >> 63);
    a.mantissa = high << (1 - carry);
    a.exponent += b.exponent + carry;
    return a;
}

/* x = 2^e m (1 + z), with m from the table and z below 2^-7. The series in z are taken two terms at
 * a time, so that few products wait for each other. */
typedef struct tbn_reduced {
    int exponent;
    u32 entry;
    u64 z, z2, z4; /* Q64 */
} tbn_reduced;

TBN_INLINE tbn_reduced tbn_reduce(tbn_float x) {
    tbn_reduced y;
    y.exponent = x.exponent;
    y.entry = x.mantissa >> 56 & 127;
    y.z = tbn_multiply_high(x.mantissa << 8 >> 6, tbn_log_table[y.entry].reciprocal);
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

/* 1 / x in Q64, to 42 bits, for x from 4 on. */
TBN_INLINE u64 tbn_fixed_inverse(tbn_reduced x) {
    u64 inverse = tbn_log_table[x.entry].reciprocal >> (x.exponent - 1);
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
    const i64 log = tbn_fixed_log(tbn_reduce(tbn_normalise(x)));
    if (x.whole) return tbn_real_multiply(x, (u64)log);
    return tbn_widen(-(i64)tbn_multiply_high(x.fraction, (u64)(log < 0 ? -log : 0)), 0);
}

/* x (x + 1) ... (x + 9), for x below 10. The factors i and 9 - i multiply to p + i (9 - i), where p
 * is x (x + 9). */
TBN_INLINE tbn_float tbn_rising_product(tbn_real x) {
    const u64 one = (u64)1 << 56, near = x.whole << 60 | x.fraction >> 4;
    const u64 p = tbn_multiply_high(near, near) + 9 * (near >> 4); /* Q56 */
    const u64 a = tbn_multiply_high(p + 8 * one, p + 20 * one);    /* Q48 */
    const u64 b = tbn_multiply_high(p + 14 * one, p + 18 * one);
    const u64 last = (near >> 1) + (9 * one << 3); /* x + 9, in Q59 */
    const tbn_real rest = {0, tbn_multiply_high(tbn_multiply_high(a, b) << 1, last)}; /* Q28 */
    tbn_float product = tbn_float_multiply(tbn_normalise(x), tbn_normalise(rest));
    product.exponent += 36;
    return product;
}

/* lnG(x) plus a constant that cancels in every use. The recurrence lnG(x) = lnG(x + 1) - ln x lifts
 * x past 10, where five terms of Stirling's series suffice; from 256 on, two do. */
TBN_INLINE tbn_wide tbn_fixed_log_gamma(tbn_real x) {
    i64 small = 0;
    if (x.whole < 10) {
        small -= tbn_fixed_log(tbn_reduce(tbn_rising_product(x)));
        x.whole += 10;
    }
    const tbn_reduced y = tbn_reduce(tbn_normalise(x));
    const u64 inverse = tbn_fixed_inverse(y);
    const u64 square = tbn_multiply_high(inverse, inverse);
    u64 series = TBN_ONE_OVER(360);
    if (x.whole < 256) {
        const u64 tail = TBN_ONE_OVER(1680) - tbn_multiply_high(square, TBN_ONE_OVER(1188));
        series -= tbn_multiply_high(square, TBN_ONE_OVER(1260) - tbn_multiply_high(square, tail));
    }
    series = TBN_ONE_OVER(12) - tbn_multiply_high(square, series);
    small += (i64)(tbn_multiply_high(inverse, series) >> (64 - TBN_LOG_BITS));

    const u64 one_half = (u64)1 << 63; /* (x - 1/2)(ln x - 1) */
    x.whole -= x.fraction < one_half;
    x.fraction ^= one_half;
    const u64 factor = (u64)(tbn_fixed_log(y) - ((i64)1 << TBN_LOG_BITS));
    return tbn_wide_add(tbn_real_multiply(x, factor), tbn_widen(small, 0));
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
