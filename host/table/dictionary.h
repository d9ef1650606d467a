/* Numbers distinct texts from 0, in the order of their arrival. It uses no context, so any thread
 * may own one. A zeroed dictionary is empty. */
#ifndef TBN_TABLE_DICTIONARY_H
#define TBN_TABLE_DICTIONARY_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define TBN_NO_TEXT UINT32_MAX

typedef struct tbn_dictionary {
    uint32_t count;
    uint32_t slot_count; /* 0, or a power of two that is at least twice `count` */
    uint64_t *slots;     /* 0, or a text's 32-bit hash above its number plus one */
    size_t *starts;      /* text i lies in `bytes` from starts[i], and ends in a NUL */
    char *bytes;
    size_t byte_capacity;
} tbn_dictionary;

/* The text's number, which is the old `count` if it is new. TBN_NO_TEXT when out of memory. */
uint32_t tbn_dictionary_add(tbn_dictionary *dictionary, const char *text, size_t length);

/* The text's number, or TBN_NO_TEXT. */
uint32_t tbn_dictionary_find(const tbn_dictionary *dictionary, const char *text, size_t length);

/* Frees the texts, and leaves the dictionary empty. */
void tbn_dictionary_clear(tbn_dictionary *dictionary);

/* The same two for a string. Both give TBN_NO_TEXT for NULL. */
static inline uint32_t tbn_dictionary_add_string(tbn_dictionary *dictionary, const char *text) {
    return text ? tbn_dictionary_add(dictionary, text, strlen(text)) : TBN_NO_TEXT;
}

static inline uint32_t tbn_dictionary_find_string(const tbn_dictionary *dictionary,
                                                  const char *text) {
    return text ? tbn_dictionary_find(dictionary, text, strlen(text)) : TBN_NO_TEXT;
}

/* Valid until the next text is added. */
static inline const char *tbn_dictionary_text(const tbn_dictionary *dictionary, uint32_t number) {
    return dictionary->bytes + dictionary->starts[number];
}

static inline size_t tbn_dictionary_length(const tbn_dictionary *dictionary, uint32_t number) {
    return dictionary->starts[number + 1] - dictionary->starts[number] - 1;
}

#endif
