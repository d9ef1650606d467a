#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *tbn_allocate(size_t count, size_t size) {
    return calloc(TBN_MAX(count, 1), size);
}

void *tbn_allocate_bulk(size_t count, size_t size) {
    enum { HUGE_PAGE = 2 << 20, WIDEST_VECTOR = 128 };
    if (count > SIZE_MAX / 2 / size) return NULL;
    const size_t alignment = count * size >= 2 * (size_t)HUGE_PAGE ? HUGE_PAGE : WIDEST_VECTOR;
    const size_t bytes = tbn_round_up(TBN_MAX(count, 1) * size, alignment);
    void *memory = aligned_alloc(alignment, bytes);
#ifdef MADV_HUGEPAGE
    if (memory && alignment == HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

tbn_status tbn_grow(tbn_context *context, void *array_address, size_t *capacity, size_t count,
                    size_t size) {
    const size_t wanted = TBN_MAX(count, 2 * *capacity + 8);
    void *array;
    memcpy(&array, array_address, sizeof array);
    array = reallocarray(array, wanted, size);
    if (!array) return context ? TBN_NO_MEMORY(context) : TBN_ERROR_MEMORY;
    memcpy(array_address, &array, sizeof array);
    *capacity = wanted;
    return TBN_OK;
}
