#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

void *tbn_allocate(size_t count, size_t size) {
    return calloc(TBN_MAX(count, 1), size);
}

tbn_status tbn_grow(tbn_context *context, void *array_address, size_t *capacity, size_t count,
                    size_t size) {
    const size_t wanted = TBN_MAX(count, 2 * *capacity + 8);
    void *array;
    memcpy(&array, array_address, sizeof array);
    array = reallocarray(array, wanted, size);
    if (!array) return TBN_NO_MEMORY(context);
    memcpy(array_address, &array, sizeof array);
    *capacity = wanted;
    return TBN_OK;
}
