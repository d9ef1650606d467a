#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/memory.h"

typedef struct loop {
    atomic_size_t next;
    size_t count;
    void (*work)(void *data, size_t task);
    void *data;
} loop;

size_t tbn_thread_count(void) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
    return (size_t)TBN_MIN(CPU_COUNT(&cores), TBN_MAX_THREADS);
}

static void *take_tasks(void *data) {
    loop *shared = data;
    for (size_t task; (task = atomic_fetch_add(&shared->next, 1)) < shared->count;)
        shared->work(shared->data, task);
    return NULL;
}

void tbn_parallel_for(size_t count, void (*work)(void *data, size_t task), void *data) {
    loop shared = {.count = count, .work = work, .data = data};
    const size_t cores = count > 1 ? tbn_thread_count() : 1;
    pthread_t threads[TBN_MAX_THREADS];
    size_t started = 0;
    while (started + 1 < TBN_MIN(count, cores) &&
           pthread_create(&threads[started], NULL, take_tasks, &shared) == 0)
        started++;
    take_tasks(&shared);
    while (started > 0) pthread_join(threads[--started], NULL);
}
