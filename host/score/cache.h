/* Remembers the values of families. A cache that is full starts again, which costs a search little:
 * what it asks for again, it asked for lately. */
#ifndef TBN_SCORE_CACHE_H
#define TBN_SCORE_CACHE_H

#include <stdlib.h>

#include "base/map.h"
#include "base/memory.h"
#include "score/value.h"

/* Entries in arrays that are freed with them. A key may be repeated. */
typedef struct tbn_cache_entries {
    tbn_digest *keys;
    tbn_value *values;
    size_t count; /* at most the cache's limit */
} tbn_cache_entries;

typedef struct tbn_cache {
    size_t limit; /* entries */
    tbn_map keys;
    tbn_value *values;
    size_t capacity;
    /* Filing an entry can cost more than counting it did, so it waits until the next question. */
    tbn_cache_entries unfiled;
} tbn_cache;

/* An entry takes its value, and at worst four slots of the map and two of the map that it outgrew.
 */
static inline size_t tbn_cache_limit(size_t bytes) {
    return TBN_MIN(bytes / (6 * sizeof(tbn_digest) + sizeof(tbn_value)), UINT32_MAX / 4);
}

/* NULL if the key is absent, or not yet filed. */
static inline const tbn_value *tbn_cache_find(const tbn_cache *cache, tbn_digest key) {
    const uint32_t number = tbn_map_find(&cache->keys, key);
    return number == TBN_ABSENT ? NULL : &cache->values[number];
}

static inline void tbn_cache_entries_free(tbn_cache_entries *entries) {
    free(entries->keys);
    free(entries->values);
    *entries = (tbn_cache_entries){0};
}

static inline tbn_status tbn_cache_file(tbn_context *context, tbn_cache *cache) {
    enum { AHEAD = 16 };
    const tbn_digest *keys = cache->unfiled.keys;
    const size_t count = cache->unfiled.count;
    if (count == 0) return TBN_OK;
    if (cache->keys.count + count > cache->limit) tbn_map_clear(&cache->keys);
    TBN_TRY(tbn_map_reserve(context, &cache->keys, cache->keys.count + count));
    TBN_TRY(TBN_RESERVE(context, cache->values, cache->capacity, cache->keys.count + count));
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) tbn_map_prefetch(&cache->keys, keys[i + AHEAD]);
        if (tbn_map_find(&cache->keys, keys[i]) != TBN_ABSENT) continue;
        cache->values[cache->keys.count] = cache->unfiled.values[i];
        TBN_TRY(tbn_map_add(context, &cache->keys, keys[i]));
    }
    tbn_cache_entries_free(&cache->unfiled);
    return TBN_OK;
}

#endif
