/* Searching 64 bytes at once. */
#ifndef TBN_BASE_BYTES_H
#define TBN_BASE_BYTES_H

#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Bit i is set if text[i] is `byte`. */
static inline uint64_t tbn_find_byte(const char *text, char byte) {
    typedef char vector __attribute__((vector_size(16)));
    uint64_t found = 0;
    for (int at = 0; at < 64; at += 16) {
        vector bytes;
        memcpy(&bytes, text + at, sizeof bytes);
#ifdef __SSE2__
        found |= (uint64_t)_mm_movemask_epi8((__m128i)(bytes == byte)) << at;
#else
        /* The product adds up the bytes of a half, each of which holds its own bit. */
        typedef uint64_t halves __attribute__((vector_size(16)));
        const vector bits = {1, 2, 4, 8, 16, 32, 64, '\x80', 1, 2, 4, 8, 16, 32, 64, '\x80'};
        const halves sums = (halves)((vector)(bytes == byte) & bits) * 0x0101010101010101U >> 56;
        found |= (sums[0] | sums[1] << 8) << at;
#endif
    }
    return found;
}

#endif
