#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

tbn_digest tbn_digest_of(uint64_t number, tbn_role role) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(&number, sizeof number, role);
    return (tbn_digest)hash.high64 << 64 | hash.low64;
}

static tbn_status grow(tbn_context *context, tbn_map *map) {
    const size_t size = map->slots ? map->mask + 1 : 0;
    tbn_map larger = {.mask = size ? 2 * size - 1 : 255, .count = map->count};
    TBN_TRY(TBN_ALLOCATE_BULK(context, larger.slots, larger.mask + 1));
    memset(larger.slots, 0, (larger.mask + 1) * sizeof *larger.slots);
    for (size_t i = 0; i < size; i++)
        if ((uint32_t)map->slots[i]) *tbn_map_slot(&larger, map->slots[i]) = map->slots[i];
    free(map->slots);
    *map = larger;
    return TBN_OK;
}

tbn_status tbn_map_add(tbn_context *context, tbn_map *map, tbn_digest key) {
    if (!map->slots || map->count > map->mask / 2) TBN_TRY(grow(context, map));
    *tbn_map_slot(map, key) = key >> 32 << 32 | ++map->count;
    return TBN_OK;
}

void tbn_map_clear(tbn_map *map) {
    free(map->slots);
    *map = (tbn_map){0};
}
