#include "count/dispatch.h"

#include "base/memory.h"
#include "count/relief.h"
#include "device/discovery.h"

static tbn_queue *queue_of(const tbn_view *view) {
    return &view->residence->queue;
}

/* Each device is expected to take as long for a request as it has on average. Until it has had
 * one, that is the time of a histogram. */
static double finishing_time(const tbn_view *view, size_t requests) {
    const tbn_queue *queue = queue_of(view);
    const tbn_rates *rates = &view->kernels->rates;
    const double each = view->requests > 0 ? view->planned / view->requests
                                           : rates->work[TBN_HISTOGRAM] * (double)view->row_count;
    return rates->launch + queue->planned + each * (double)requests;
}

/* Cells stay on the first device: a reader takes the parts of one hash table at a time. */
tbn_status tbn_dispatch_plan(tbn_view *view, const tbn_group *group) {
    if (!view->twin || queue_of(view)->reader.read) return tbn_plan(view, group);
    tbn_view *best = view;
    for (tbn_view *twin = view->twin; twin; twin = twin->twin)
        if (finishing_time(twin, group->count) < finishing_time(best, group->count)) best = twin;
    const double before = queue_of(best)->planned;
    TBN_TRY(tbn_functions_follow(view->context, &best->functions, &view->functions));
    TBN_TRY(tbn_plan(best, group));
    best->planned += queue_of(best)->planned - before;
    best->requests += (double)group->count;
    return TBN_OK;
}

tbn_status tbn_dispatch_advance(tbn_view *view) {
    for (tbn_view *twin = view; twin; twin = twin->twin) TBN_TRY(tbn_queue_flush(twin));
    for (tbn_view *twin = view; twin; twin = twin->twin) {
        tbn_queue *queue = queue_of(twin);
        TBN_TRY(tbn_queue_wait(twin, queue->advanced));
        queue->advanced = queue->launched;
    }
    return TBN_OK;
}

static tbn_status attempt(tbn_view *view, tbn_cell_reader reader, tbn_status (*work)(void *data),
                          void *data) {
    TBN_TRY(tbn_view_lay_out(view));
    for (tbn_view *twin = view; twin; twin = twin->twin) tbn_queue_begin(twin, reader);
    tbn_status status = work(data);
    for (int i = 0; i < 2 && status == TBN_OK; i++) status = tbn_dispatch_advance(view);
    for (tbn_view *twin = view; twin; twin = twin->twin) tbn_queue_end(twin, status);
    return status;
}

tbn_status tbn_dispatch(tbn_view *view, tbn_cell_reader reader, tbn_status (*work)(void *data),
                        void *data) {
    TBN_TRY(tbn_check_not_forked(view->context));
    if (queue_of(view)->busy)
        return TBN_FAIL(view->context, TBN_ERROR_ARGUMENT,
                        "a callback may not count or score on the table that called it");
    const tbn_phase phase = tbn_enter_phase(view->context, TBN_PHASE_COMPUTE);
    tbn_status status;
    unsigned failures = 0;
    for (tbn_view *twin = view; twin; twin = twin->twin) twin->driver->exhausted = false;
    do {
        status = attempt(view, reader, work, data);
    } while (tbn_relieve_devices(view, status, &failures));
    tbn_enter_phase(view->context, phase);
    return status;
}
