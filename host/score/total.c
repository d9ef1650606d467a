#include <tallybn/score.h>

#include "base/memory.h"
#include "score/value.h"

/* Adding WHOLES to a number below LARGEST leaves its nearest integer in the sum's low bits, and
 * adding FRACTIONS to what remains leaves that in units of 2^-48. Unlike casts, this vectorises. */
#define LARGEST 0x1p50
#define WHOLES 0x1.8p52
#define FRACTIONS 0x1.8p4

enum { RUN = 1024 }; /* terms whose parts cannot overflow 64 bits */

static uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* Returns false, and adds nothing, if a term is too large. */
static inline bool add_run(tbn_value *sum, const double *scores, size_t count) {
    uint64_t wholes = 0, fractions = 0, too_large = 0;
    for (size_t i = 0; i < count; i++) {
        const double rounded = scores[i] + WHOLES;
        wholes += bits_of(rounded) - bits_of(WHOLES);
        fractions += bits_of(scores[i] - (rounded - WHOLES) + FRACTIONS) - bits_of(FRACTIONS);
        too_large |= bits_of(LARGEST) - bits_of(fabs(scores[i]));
    }
    if (too_large >> 63) return false;
    *sum += (int64_t)wholes * TBN_VALUE_ONE + (int64_t)fractions;
    return true;
}

void tbn_total_add(tbn_total *total, const double *scores, size_t count) {
    tbn_value sum;
    memcpy(&sum, total->fixed, sizeof sum);
    for (size_t first = 0; first < count; first += RUN) {
        const size_t end = TBN_MIN(first + RUN, count);
        if (!add_run(&sum, scores + first, end - first))
            for (size_t i = first; i < end; i++)
                if (!add_run(&sum, scores + i, 1)) total->overflow += scores[i];
        if ((sum < 0 ? -sum : sum) >> 125) { /* before it could wrap */
            total->overflow += (double)sum / (double)TBN_VALUE_ONE;
            sum = 0;
        }
    }
    memcpy(total->fixed, &sum, sizeof sum);
}

double tbn_total_value(const tbn_total *total) {
    tbn_value sum;
    memcpy(&sum, total->fixed, sizeof sum);
    return (double)sum / (double)TBN_VALUE_ONE + total->overflow;
}
