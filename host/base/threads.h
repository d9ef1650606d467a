/* Host threads. They live only as long as one call, so none spins while a CPU device works. */
#ifndef TBN_BASE_THREADS_H
#define TBN_BASE_THREADS_H

#include <stddef.h>

enum { TBN_MAX_THREADS = 64 };

/* The cores that this process may use, from 1 to TBN_MAX_THREADS. */
size_t tbn_thread_count(void);

/* Calls `work` once for each task in [0, count), on this thread and on as many others as are
 * useful and can be started. `work` must not touch a context. */
void tbn_parallel_for(size_t count, void (*work)(void *data, size_t task), void *data);

#endif
