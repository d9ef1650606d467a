#include "count/relief.h"

#include "base/memory.h"

/* Enough attempts to go from the largest card's memory to the least that is of use. */
enum { LEAST_MEMORY = 1 << 20, SHRINKAGE = 4, MOST_FAILURES = 12 };

/* The views of one table may keep this many bytes laid out, or that many views if it is more. */
enum { KEPT_BYTES = 256 << 20, KEPT_VIEWS = 8 };

/* All of it is built again when it is next needed. */
static void drop_layouts(tbn_view *view) {
    tbn_layouts_destroy(&view->layouts);
    tbn_buffer_release(&view->margins);
    view->margin_levels = 0;
}

/* The newest go, so that a search which takes its views in turn still finds the others. */
void tbn_thin_views(tbn_view *view) {
    if (view->residence->references <= KEPT_VIEWS || view->residence->queue.busy) return;
    size_t bytes = 0, count = 0;
    tbn_view *other, *newest = NULL;
    LIST_FOREACH(other, &view->device->views, on_device) {
        if (other->residence != view->residence || !other->layouts.slabs) continue;
        bytes += tbn_layouts_size(&other->layouts);
        if (count++ == 0) newest = other;
    }
    if (count >= KEPT_VIEWS && bytes > KEPT_BYTES) drop_layouts(newest);
}

static void evict(tbn_view *view) {
    tbn_residence *residence = view->residence;
    drop_layouts(view);
    tbn_buffer_release(&residence->source);
    tbn_buffer_release(&residence->memo.values);
    tbn_memo_forget(&residence->memo);
    tbn_queue_release_buffers(&residence->queue);
}

static void relieve(tbn_device *device) {
    tbn_driver *driver = &device->driver;
    if (!device->relieved)
        tbn_notice(driver->context, "%s is short of memory; going on in smaller batches",
                   driver->info.name);
    device->relieved = true;
    device->memory = TBN_MAX(device->memory / SHRINKAGE, LEAST_MEMORY);
    tbn_driver_settle(driver);
    tbn_view *view;
    LIST_FOREACH(view, &device->views, on_device) {
        if (!view->residence->queue.busy) evict(view);
    }
}

bool tbn_relieve_devices(tbn_view *view, tbn_status status, unsigned *failures) {
    const bool may_retry = status == TBN_ERROR_MEMORY && ++*failures <= MOST_FAILURES;
    bool relieved = false;
    for (tbn_view *twin = view; twin; twin = twin->twin) {
        if (may_retry && twin->driver->exhausted) {
            relieve(twin->device);
            relieved = true;
        }
        twin->driver->exhausted = false;
    }
    return relieved;
}
