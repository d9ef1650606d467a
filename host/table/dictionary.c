#include "table/dictionary.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

/* The slot that holds the text, or the empty one where it belongs. */
static uint64_t *probe(const tbn_dictionary *dictionary, uint32_t hash, const char *text,
                       size_t length) {
    for (uint32_t at = hash;; at++) {
        uint64_t *slot = &dictionary->slots[at & (dictionary->slot_count - 1)];
        if (*slot == 0) return slot;
        const uint32_t number = (uint32_t)*slot - 1;
        if (*slot >> 32 == hash && tbn_dictionary_length(dictionary, number) == length &&
            memcmp(tbn_dictionary_text(dictionary, number), text, length) == 0)
            return slot;
    }
}

static bool grow_slots(tbn_dictionary *dictionary) {
    if (dictionary->slot_count > UINT32_MAX / 2) return false;
    const uint32_t slot_count = TBN_MAX(8, 2 * dictionary->slot_count);
    size_t *starts = reallocarray(dictionary->starts, slot_count / 2 + 1, sizeof *starts);
    if (!starts) return false;
    starts[0] = 0;
    dictionary->starts = starts;
    uint64_t *slots = tbn_allocate(slot_count, sizeof *slots);
    if (!slots) return false;
    for (uint32_t old = 0; old < dictionary->slot_count; old++) {
        const uint64_t slot = dictionary->slots[old];
        if (slot == 0) continue;
        uint32_t at = (uint32_t)(slot >> 32);
        while (slots[at & (slot_count - 1)]) at++;
        slots[at & (slot_count - 1)] = slot;
    }
    free(dictionary->slots);
    dictionary->slots = slots;
    dictionary->slot_count = slot_count;
    return true;
}

uint32_t tbn_dictionary_add(tbn_dictionary *dictionary, const char *text, size_t length) {
    if (dictionary->count == dictionary->slot_count / 2 && !grow_slots(dictionary))
        return TBN_NO_TEXT;
    const uint32_t hash = (uint32_t)XXH3_64bits(text, length);
    uint64_t *slot = probe(dictionary, hash, text, length);
    if (*slot) return (uint32_t)*slot - 1;

    const size_t start = dictionary->starts[dictionary->count], end = start + length + 1;
    if (end > dictionary->byte_capacity) {
        char *bytes = realloc(dictionary->bytes, 2 * end);
        if (!bytes) return TBN_NO_TEXT;
        dictionary->bytes = bytes;
        dictionary->byte_capacity = 2 * end;
    }
    memcpy(dictionary->bytes + start, text, length);
    dictionary->bytes[end - 1] = '\0';
    dictionary->starts[++dictionary->count] = end;
    *slot = (uint64_t)hash << 32 | dictionary->count;
    return dictionary->count - 1;
}

uint32_t tbn_dictionary_find(const tbn_dictionary *dictionary, const char *text, size_t length) {
    if (dictionary->count == 0) return TBN_NO_TEXT;
    const uint64_t slot = *probe(dictionary, (uint32_t)XXH3_64bits(text, length), text, length);
    return slot ? (uint32_t)slot - 1 : TBN_NO_TEXT;
}

void tbn_dictionary_clear(tbn_dictionary *dictionary) {
    free(dictionary->slots);
    free(dictionary->starts);
    free(dictionary->bytes);
    *dictionary = (tbn_dictionary){0};
}
