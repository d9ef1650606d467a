/* Numbers things by their 128-bit digests.
 *
 * The digest of a set is the sum of its members' digests, so it needs no sorting and can be updated
 * member by member. The map compares 96 bits and stores nothing else of a key: among a billion keys
 * the chance that any two are confused is below 10^-11. */
#ifndef TBN_BASE_MAP_H
#define TBN_BASE_MAP_H

#include "base/context.h"

__extension__ typedef unsigned __int128 tbn_digest;

#define TBN_ABSENT UINT32_MAX

/* Start a map as {0}. Keys are numbered from 0, in the order in which they were added. */
typedef struct tbn_map {
    tbn_digest *slots; /* a key's top 96 bits, then its number plus 1; or 0 */
    size_t mask;
    uint32_t count;
} tbn_map;

/* What a number stands for. Each role has digests that are unrelated to any other's. */
typedef enum tbn_role {
    TBN_ROLE_MEMBER,
    TBN_ROLE_CHILD,
    TBN_ROLE_OCCUPIED,
    TBN_ROLE_KIND,
    TBN_ROLE_PARAMETER
} tbn_role;

tbn_digest tbn_digest_of(uint64_t number, tbn_role role);

/* The slot that holds `key`, or the empty one where it belongs. The map has slots. */
static inline tbn_digest *tbn_map_slot(const tbn_map *map, tbn_digest key) {
    size_t i = (size_t)(key >> 64) & map->mask;
    while ((uint32_t)map->slots[i] && (map->slots[i] ^ key) >> 32) i = (i + 1) & map->mask;
    return map->slots + i;
}

/* The key's number, or TBN_ABSENT. */
static inline uint32_t tbn_map_find(const tbn_map *map, tbn_digest key) {
    return map->slots ? (uint32_t)*tbn_map_slot(map, key) - 1 : TBN_ABSENT;
}

/* Starts to fetch the key's slot. The map has slots. */
static inline void tbn_map_prefetch(const tbn_map *map, tbn_digest key) {
    __builtin_prefetch(map->slots + ((size_t)(key >> 64) & map->mask));
}

/* Makes room for `count` keys in all, so that the map grows once and not step by step. */
TBN_MUST_CHECK tbn_status tbn_map_reserve(tbn_context *context, tbn_map *map, size_t count);

/* Adds a key that is absent, with the number `map->count`. */
TBN_MUST_CHECK tbn_status tbn_map_add(tbn_context *context, tbn_map *map, tbn_digest key);

/* Empties the map and frees its memory. */
void tbn_map_clear(tbn_map *map);

#endif
