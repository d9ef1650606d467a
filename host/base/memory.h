/* Arrays with checked sizes. Everything here is released with free. */
#ifndef TBN_BASE_MEMORY_H
#define TBN_BASE_MEMORY_H

#include "base/context.h"

#define TBN_COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define TBN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TBN_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Points `array` at `count` zeroed elements, and yields a status. */
#define TBN_ALLOCATE(context, array, count)                                                        \
    (((array) = tbn_allocate(count, sizeof *(array))) ? TBN_OK : TBN_NO_MEMORY(context))

/* Makes room for `count` elements in a growing `array`, whose `capacity` is a size_t, and yields a
 * status. New elements are not zeroed. On failure the array is as it was. */
#define TBN_RESERVE(context, array, capacity, count)                                               \
    ((count) <= (capacity) && (array)                                                              \
         ? TBN_OK                                                                                  \
         : tbn_grow(context, &(array), &(capacity), count, sizeof *(array)))

/* As TBN_RESERVE for code that has no context: yields false when out of memory. */
#define TBN_MAKE_ROOM(array, capacity, count) (TBN_RESERVE(NULL, array, capacity, count) == TBN_OK)

/* NULL only on failure, even for no elements. */
TBN_MUST_CHECK void *tbn_allocate(size_t count, size_t size) __attribute__((malloc));

/* As TBN_ALLOCATE, but not zeroed, aligned for any vector, and in huge pages if it is large: the
 * first touch of small pages costs more than most of what is then done with them. */
#define TBN_ALLOCATE_BULK(context, array, count)                                                   \
    (((array) = tbn_allocate_bulk(count, sizeof *(array))) ? TBN_OK : TBN_NO_MEMORY(context))

TBN_MUST_CHECK void *tbn_allocate_bulk(size_t count, size_t size) __attribute__((malloc));
TBN_MUST_CHECK tbn_status tbn_grow(tbn_context *context, void *array_address, size_t *capacity,
                                   size_t count, size_t size);

static inline size_t tbn_divide_up(size_t value, size_t step) {
    return (value + step - 1) / step;
}

static inline size_t tbn_round_up(size_t value, size_t step) {
    return tbn_divide_up(value, step) * step;
}

#endif
