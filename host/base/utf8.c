#include "base/utf8.h"

#include "base/memory.h"

/* The size of the character at `bytes`, or 0 if it is NUL or not well formed. */
static size_t character_size(const unsigned char *bytes, size_t length) {
    const unsigned lead = bytes[0];
    if (lead < 0x80) return lead != 0;
    const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc2 || lead > 0xf4 || size > length) return 0;
    /* The second byte rules out overlong forms, surrogates and anything past U+10FFFF. */
    unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (size_t next = 1; next < size; next++, low = 0x80, high = 0xbf)
        if (bytes[next] < low || bytes[next] > high) return 0;
    return size;
}

size_t tbn_utf8_prefix(const char *text, size_t length) {
    enum { RUN = 128 };
    const unsigned char *bytes = (const unsigned char *)text;
    size_t at = 0;
    while (at < length) {
        const size_t end = TBN_MIN(at + RUN, length);
        if (end - at == RUN) {
            unsigned char unusual = 0; /* its top bit is set by a NUL and by all but ASCII */
            for (size_t next = 0; next < RUN; next++)
                unusual |= bytes[at + next] | (unsigned char)(bytes[at + next] - 1);
            if (unusual < 0x80) at = end;
        }
        for (size_t size; at < end; at += size) {
            size = character_size(bytes + at, length - at);
            if (size == 0) return at;
        }
    }
    return at;
}
