/* Plain texts. The C library's classes of characters depend on the locale, and these do not. */
#ifndef TBN_BASE_TEXT_H
#define TBN_BASE_TEXT_H

#include <string.h>

#include "base/context.h"

/* Points `copy` at a copy of `text`, which is not NULL, and yields a status. */
#define TBN_COPY_TEXT(context, copy, text)                                                         \
    (((copy) = strdup(text)) ? TBN_OK : TBN_NO_MEMORY(context))

static inline bool tbn_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static inline bool tbn_is_blank(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Moves `start` and `end` inwards past ASCII's white space. */
static inline void tbn_trim_blanks(const char **start, const char **end) {
    while (*start < *end && tbn_is_blank(**start)) ++*start;
    while (*start < *end && tbn_is_blank((*end)[-1])) --*end;
}

#endif
