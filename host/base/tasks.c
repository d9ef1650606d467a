#include "base/tasks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/threads.h"

typedef struct tasks {
    tbn_task *work;
    void *data;
    size_t step;
    atomic_size_t next, end; /* a failure moves the end to its task */
    pthread_mutex_t lock;
    tbn_context *context;
    tbn_status status;
} tasks;

static void take_tasks(void *data, size_t thread) {
    (void)thread;
    tasks *all = data;
    tbn_context *own = tbn_context_create(NULL);
    for (size_t first; own && (first = atomic_fetch_add(&all->next, all->step)) < all->end;) {
        for (size_t task = first; task < first + all->step && task < all->end; task++) {
            const tbn_status status = all->work(own, all->data, task);
            if (status == TBN_OK) continue;
            pthread_mutex_lock(&all->lock);
            if (task < all->end) {
                all->end = task;
                all->status = TBN_FAIL(all->context, status, "%s", tbn_context_message(own));
            }
            pthread_mutex_unlock(&all->lock);
        }
    }
    tbn_context_destroy(own);
}

tbn_status tbn_run_tasks(tbn_context *context, size_t first, size_t end, bool parallel,
                         tbn_task *work, void *data) {
    const size_t threads = parallel ? TBN_MIN(tbn_thread_count(), end - first) : 1;
    tasks all = {.work = work,
                 .data = data,
                 .step = 1 + (end - first) / (32 * threads + 1),
                 .next = first,
                 .end = end,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .context = context};
    tbn_parallel_for(threads, take_tasks, &all);
    if (all.next < all.end) return TBN_NO_MEMORY(context);
    return all.status;
}
