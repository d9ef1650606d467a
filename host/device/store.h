/* The cache on disk, for built programs and what was measured of a device. It only ever saves time:
 * a missing, damaged or read-only cache is never an error. */
#ifndef TBN_DEVICE_STORE_H
#define TBN_DEVICE_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns the entry in memory from malloc, or NULL. `damaged` may be NULL. */
void *tbn_store_load(uint64_t key, const char *extension, size_t *size, bool *damaged);

/* Other processes see the old entry or the new, never a part. */
void tbn_store_save(uint64_t key, const char *extension, const void *data, size_t size);

/* PoCL cannot run unless it can write to a cache of its own. Where the usual one is read-only, as a
 * home is on many clusters, this sets $POCL_CACHE_DIR to a private folder for temporary files. */
void tbn_store_provide_for_pocl(void);

#endif
