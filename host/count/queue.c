#include "count/queue.h"

#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "count/view.h"

/* A CPU's passes stay in its cache. A GPU's are as large as fills it. */
enum { RESULTS_PER_GROUP = 8192, MOST_RESULTS = 1 << 19, MEMORY_PER_RESULT = 512 };

tbn_status tbn_wrong_counts(const tbn_view *view) {
    return TBN_FAIL(view->context, TBN_ERROR_DEVICE,
                    "%s returned counts that do not add up to the rows; its driver is at fault",
                    view->driver->info.name);
}

static tbn_status deliver_job(tbn_view *view, const tbn_flight *flight, size_t index) {
    const tbn_cell_reader reader = view->residence->queue.reader;
    const tbn_pass *pass = &flight->pass;
    const tbn_job_record job = pass->jobs[index];
    const uint32_t *tags = pass->tags + job.results;
    if (reader.read && job.term_count) {
        const tbn_job *full = tbn_pass_job(pass, index);
        const tbn_job_output output = {full, pass->plan, tags,
                                       flight->cells + full->place * tbn_cell_size(view)};
        return reader.read(reader.data, &output);
    }
    const uint32_t check = tbn_check_of(tbn_weight_as_cell(view, view->total));
    const tbn_sum *results = flight->results + job.results;
    uint32_t differs = 0;
    for (size_t i = 0; i < job.term_count; i++) {
        tbn_sum *sum = &job.sums[tags[i]];
        *sum = job.is_first ? results[i] : tbn_sum_add(*sum, results[i]);
        differs |= sum->check ^ check;
    }
    return differs && job.is_last ? tbn_wrong_counts(view) : TBN_OK;
}

tbn_status tbn_queue_wait(tbn_view *view, uint64_t count) {
    tbn_queue *queue = &view->residence->queue;
    while (queue->delivered < count) {
        tbn_flight *flight = &queue->flights[queue->delivered++ % TBN_COUNT_OF(queue->flights)];
        TBN_TRY(tbn_driver_await(view->driver, &flight->done));
        TBN_TRY(tbn_driver_check_finished(view->driver, flight->groups_started,
                                          flight->groups_finished));
        for (size_t j = 0; j < flight->pass.job_count; j++) TBN_TRY(deliver_job(view, flight, j));
    }
    return TBN_OK;
}

static void empty_pass(tbn_pass *pass) {
    pass->word_count = pass->job_count = pass->result_count = pass->cells = pass->largest_cells = 0;
    pass->cost = pass->longest_cost = 0;
    pass->placed = false;
}

/* On a CPU the host and the kernels share the cores. While the host works about as long on each
 * pass as a core does, a core of its own keeps it from holding the others up. */
static size_t groups_to_use(const tbn_view *view, const tbn_pass *pass) {
    tbn_queue *queue = &view->residence->queue;
    const size_t groups = view->device->groups;
    if (!view->driver->is_cpu || groups == 1 || 2 * pass->result_count < tbn_queue_pass_size(view))
        return groups;
    struct timespec clock;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
    const double now = 1e9 * (double)clock.tv_sec + (double)clock.tv_nsec,
                 taken = now - queue->host_time;
    const bool is_steady = queue->launched - queue->launched_before > 4;
    queue->host_time = now;
    return groups - (is_steady && taken * (double)(groups - 1) > 0.7 * pass->cost * (double)groups);
}

static tbn_status launch(tbn_view *view, tbn_kernel kernel) {
    tbn_queue *queue = &view->residence->queue;
    const size_t flights = TBN_COUNT_OF(queue->flights);
    if (queue->open[kernel].job_count == 0) return TBN_OK;
    TBN_TRY(tbn_poll(view->context));
    if (queue->launched >= flights) TBN_TRY(tbn_queue_wait(view, queue->launched - flights + 1));
    const size_t groups = groups_to_use(view, &queue->open[kernel]);
    tbn_flight *flight = &queue->flights[queue->launched++ % flights];
    flight->groups = groups;
    const tbn_pass spent = flight->pass;
    flight->pass = queue->open[kernel];
    flight->pass.kernel = kernel;
    queue->open[kernel] = spent;
    empty_pass(&queue->open[kernel]);
    return tbn_flight_launch(view, flight, &queue->scratch, queue->launched, queue->reader.read);
}

tbn_status tbn_queue_flush(tbn_view *view) {
    for (tbn_kernel kernel = 0; kernel < TBN_KERNELS; kernel++) TBN_TRY(launch(view, kernel));
    return TBN_OK;
}

size_t tbn_queue_pass_size(const tbn_view *view) {
    const size_t size = (size_t)view->device->groups * RESULTS_PER_GROUP;
    const size_t most = TBN_MIN(view->device->memory / MEMORY_PER_RESULT, MOST_RESULTS);
    return view->layouts.streamed ? most : TBN_MIN(size, most);
}

static bool is_full(const tbn_view *view, const tbn_pass *pass, size_t cells, bool placed) {
    const size_t groups = view->device->groups;
    if ((placed || pass->placed) && pass->cells + cells > tbn_pass_cell_limit(view)) return true;
    /* The first passes are small, so that the device starts soon. */
    const tbn_queue *queue = &view->residence->queue;
    const size_t share = queue->launched - queue->launched_before < 2 ? 4 : 1;
    return (pass->result_count + pass->job_count) * share >= tbn_queue_pass_size(view) ||
           (pass->cost >= TBN_LAUNCH_TIME && !view->layouts.streamed &&
            (!pass->placed || pass->job_count >= groups));
}

tbn_status tbn_queue_add(tbn_view *view, tbn_kernel kernel, const tbn_job *job, size_t cells,
                         double cost, tbn_sum *sums, tbn_job_space *space) {
    tbn_queue *queue = &view->residence->queue;
    tbn_pass *pass = &queue->open[kernel];
    const bool placed = view->device->lanes > 1 || queue->reader.read ||
                        view->layouts.slab_count > 1 ||
                        cost * view->device->groups > TBN_LAUNCH_TIME;
    cells = tbn_round_up(cells, TBN_LINE_ALIGNMENT);
    if (is_full(view, pass, cells, placed)) TBN_TRY(launch(view, kernel));

    const uint32_t columns = TBN_WORDS_OF(tbn_job), planes = columns + job->size + job->key_words;
    const uint32_t terms = planes + (job->plane_list ? job->plane_count : 0);
    const size_t results = pass->result_count + job->term_count;
    uint32_t offset;
    TBN_TRY(TBN_RESERVE(view->context, pass->jobs, pass->job_capacity, pass->job_count + 1));
    TBN_TRY(TBN_RESERVE(view->context, pass->tags, pass->tag_capacity, results));
    TBN_TRY(tbn_pass_extend(view->context, pass, terms + job->term_count * TBN_WORDS_OF(tbn_term),
                            &offset));
    uint32_t *words = pass->plan + offset;
    *space = (tbn_job_space){(tbn_job *)words, words + columns, words + planes,
                             (tbn_term *)(words + terms), pass->tags + pass->result_count};
    *space->job = *job;
    space->job->columns = offset + columns;
    space->job->plane_list = job->plane_list ? offset + planes : 0;
    space->job->terms = offset + terms;
    space->job->results = (uint32_t)pass->result_count;
    space->job->place = (uint32_t)pass->cells;
    pass->jobs[pass->job_count++] =
        (tbn_job_record){offset,      space->job->results, job->term_count,
                         (float)cost, job->part == 0,      job->part + 1 == job->parts,
                         sums};
    pass->result_count = results;
    pass->cells += cells;
    pass->largest_cells = TBN_MAX(pass->largest_cells, cells);
    pass->cost += cost;
    queue->planned += cost;
    pass->longest_cost = TBN_MAX(pass->longest_cost, cost);
    pass->placed |= placed;
    return TBN_OK;
}

void tbn_queue_begin(tbn_view *view, tbn_cell_reader reader) {
    tbn_queue *queue = &view->residence->queue;
    queue->busy = true;
    queue->launched_before = queue->launched;
    queue->planned = 0;
    queue->reader = reader;
}

/* The dropped passes may have been filling memos or margins, so neither can be trusted. */
static void drop_work(tbn_view *view) {
    tbn_queue *queue = &view->residence->queue;
    tbn_driver_settle(view->driver);
    for (size_t i = 0; i < TBN_COUNT_OF(queue->flights); i++) {
        if (queue->flights[i].done) clReleaseEvent(queue->flights[i].done);
        queue->flights[i].done = NULL;
    }
    for (size_t i = 0; i < TBN_KERNELS; i++) empty_pass(&queue->open[i]);
    queue->delivered = queue->launched;
    tbn_memo_forget(&view->residence->memo);
    view->margin_levels = 0;
}

void tbn_queue_end(tbn_view *view, tbn_status status) {
    if (status != TBN_OK) drop_work(view);
    view->residence->queue.busy = false;
}

void tbn_queue_release_buffers(tbn_queue *queue) {
    for (size_t i = 0; i < TBN_COUNT_OF(queue->flights); i++) {
        tbn_buffer_release(&queue->flights[i].plan);
        tbn_buffer_release(&queue->flights[i].device_results);
    }
    tbn_buffer_release(&queue->scratch.cells);
    tbn_buffer_release(&queue->scratch.work);
}

static void destroy_pass(tbn_pass *pass) {
    free(pass->plan);
    free(pass->jobs);
    free(pass->tags);
}

void tbn_queue_destroy(tbn_queue *queue) {
    for (size_t i = 0; i < TBN_KERNELS; i++) destroy_pass(&queue->open[i]);
    for (size_t i = 0; i < TBN_COUNT_OF(queue->flights); i++) {
        tbn_flight *flight = &queue->flights[i];
        destroy_pass(&flight->pass);
        free(flight->results);
        free(flight->cells);
        free(flight->functions);
        free(flight->memo.values);
    }
    tbn_queue_release_buffers(queue);
}
