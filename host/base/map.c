#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

tbn_digest tbn_digest_of(uint64_t number, tbn_role role) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(&number, sizeof number, role);
    return (tbn_digest)hash.high64 << 64 | hash.low64;
}

tbn_status tbn_map_reserve(tbn_context *context, tbn_map *map, size_t count) {
    const size_t size = map->slots ? map->mask + 1 : 0;
    if (2 * count <= size) return TBN_OK;
    tbn_map larger = {.mask = 255, .count = map->count};
    while (larger.mask + 1 < 2 * count) larger.mask = 2 * larger.mask + 1;
    TBN_TRY(TBN_ALLOCATE_BULK(context, larger.slots, larger.mask + 1));
    memset(larger.slots, 0, (larger.mask + 1) * sizeof *larger.slots);
    for (size_t i = 0; i < size; i++)
        if ((uint32_t)map->slots[i]) *tbn_map_slot(&larger, map->slots[i]) = map->slots[i];
    free(map->slots);
    *map = larger;
    return TBN_OK;
}

tbn_status tbn_map_add(tbn_context *context, tbn_map *map, tbn_digest key) {
    if (map->count >= map->mask / 2) TBN_TRY(tbn_map_reserve(context, map, (size_t)map->count + 1));
    *tbn_map_slot(map, key) = key >> 32 << 32 | ++map->count;
    return TBN_OK;
}

void tbn_map_clear(tbn_map *map) {
    free(map->slots);
    *map = (tbn_map){0};
}
