/* Remembers the values of families. A cache that is full starts again, which costs a search little:
 * what it asks for again, it asked for lately. */
#ifndef TBN_SCORE_CACHE_H
#define TBN_SCORE_CACHE_H

#include "base/map.h"
#include "base/memory.h"
#include "score/value.h"

typedef struct tbn_cache {
    size_t limit; /* entries */
    tbn_map keys;
    tbn_value *values;
    size_t capacity;
} tbn_cache;

/* An entry takes its value, and at worst four slots of the map and two of the map that it outgrew.
 */
static inline size_t tbn_cache_limit(size_t bytes) {
    return TBN_MIN(bytes / (6 * sizeof(tbn_digest) + sizeof(tbn_value)), UINT32_MAX / 4);
}

/* NULL if the key is absent. */
static inline const tbn_value *tbn_cache_find(const tbn_cache *cache, tbn_digest key) {
    const uint32_t number = tbn_map_find(&cache->keys, key);
    return number == TBN_ABSENT ? NULL : &cache->values[number];
}

/* Adds `count` entries, which is from 1 to the limit. A key may be repeated. */
static inline tbn_status tbn_cache_add(tbn_context *context, tbn_cache *cache,
                                       const tbn_digest *keys, const tbn_value *values,
                                       size_t count) {
    enum { AHEAD = 16 };
    if (cache->keys.count + count > cache->limit) tbn_map_clear(&cache->keys);
    TBN_TRY(tbn_map_reserve(context, &cache->keys, cache->keys.count + count));
    TBN_TRY(TBN_RESERVE(context, cache->values, cache->capacity, cache->keys.count + count));
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) tbn_map_prefetch(&cache->keys, keys[i + AHEAD]);
        if (tbn_map_find(&cache->keys, keys[i]) != TBN_ABSENT) continue;
        cache->values[cache->keys.count] = values[i];
        TBN_TRY(tbn_map_add(context, &cache->keys, keys[i]));
    }
    return TBN_OK;
}

#endif
