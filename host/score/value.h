/* Scores as 128-bit fixed point. Every view's scores share this one scale. */
#ifndef TBN_SCORE_VALUE_H
#define TBN_SCORE_VALUE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

__extension__ typedef __int128 tbn_value;

enum { TBN_VALUE_BITS = 48 }; /* after the point */

#define TBN_VALUE_ONE ((tbn_value)1 << TBN_VALUE_BITS)

/* A penalty of 2^60 nats or more does not fit. The family's value is then TBN_VALUE_HOPELESS less
 * the bits of that penalty as a double: below every real score, and still in order. 2^16 such
 * values can be added, but only a single one can be turned back into nats. */
#define TBN_VALUE_MAX_NATS 0x1p60
#define TBN_VALUE_HOPELESS (-((tbn_value)1 << 110))

static inline bool tbn_value_is_hopeless(tbn_value value) {
    return value <= TBN_VALUE_HOPELESS;
}

/* Rounds towards zero; `nats` is below TBN_VALUE_MAX_NATS in size. */
static inline tbn_value tbn_value_from_nats(double nats) {
    const int64_t whole = (int64_t)nats;
    return whole * TBN_VALUE_ONE + (int64_t)((nats - (double)whole) * 0x1p48);
}

static inline tbn_value tbn_value_hopeless(double penalty) {
    uint64_t bits;
    memcpy(&bits, &penalty, sizeof bits);
    return TBN_VALUE_HOPELESS - bits;
}

static inline double tbn_value_to_nats(tbn_value value) {
    if (__builtin_expect(tbn_value_is_hopeless(value), 0)) {
        const uint64_t bits = (uint64_t)(TBN_VALUE_HOPELESS - value);
        double penalty;
        memcpy(&penalty, &bits, sizeof penalty);
        return -penalty;
    }
    return (double)(int64_t)(value >> TBN_VALUE_BITS) +
           (double)(int64_t)(value & (TBN_VALUE_ONE - 1)) * 0x1p-48;
}

#endif
