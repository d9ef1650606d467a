/* Parallel work that can fail. */
#ifndef TBN_BASE_TASKS_H
#define TBN_BASE_TASKS_H

#include "base/context.h"

/* `context` is the task's own, and has no callbacks. */
typedef tbn_status tbn_task(tbn_context *context, void *data, size_t task);

/* Runs the tasks in [first, end), on all cores if `parallel`. The status and the message are those
 * of the lowest task that fails, whatever the timing. */
TBN_MUST_CHECK tbn_status tbn_run_tasks(tbn_context *context, size_t first, size_t end,
                                        bool parallel, tbn_task *work, void *data);

#endif
