#ifndef TBN_BASE_UTF8_H
#define TBN_BASE_UTF8_H

#include <stddef.h>

/* How many bytes at the start of `text` are valid UTF-8 and not NUL. */
size_t tbn_utf8_prefix(const char *text, size_t length);

#endif
