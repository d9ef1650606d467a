/* Completes a pass's plan, and cuts its work into launches. */
#include "count/pass.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "count/view.h"

enum { CPU_PASS_BYTES = 64 << 20, GPU_PASS_BYTES = 1 << 30, LEAST_PASS_BYTES = 256 << 10 };
enum {
    CPU_JOB_BYTES = 16 << 20,
    GPU_JOB_BYTES = 64 << 20
}; /* that one group reduces in a launch */
enum { TICKETS_PER_GROUP = 128, LAUNCHES_PER_POLL = 8, SHORT_JOBS_A_GROUP = 32 };

size_t tbn_pass_cell_limit(const tbn_view *view) {
    const tbn_driver *driver = view->driver;
    const size_t groups = view->device->groups;
    size_t bytes = driver->is_cpu ? TBN_MAX(CPU_PASS_BYTES, groups << 21) : GPU_PASS_BYTES;
    bytes = TBN_MIN(bytes, TBN_MIN(driver->max_buffer, view->device->memory / 4));
    const uint64_t limit = view->device->options.memory_limit;
    if (limit) bytes = TBN_MIN(bytes, TBN_MAX(limit, LEAST_PASS_BYTES));
    return bytes / tbn_cell_size(view);
}

size_t tbn_job_cell_limit(const tbn_view *view) {
    const size_t bytes = view->driver->is_cpu ? CPU_JOB_BYTES : GPU_JOB_BYTES;
    return TBN_MIN(tbn_pass_cell_limit(view) / 2, bytes / tbn_cell_size(view));
}

tbn_status tbn_pass_extend(tbn_context *context, tbn_pass *pass, size_t count, uint32_t *offset) {
    const size_t start = TBN_MAX(pass->word_count, 2); /* word 0 counts tickets or groups */
    TBN_TRY(TBN_RESERVE(context, pass->plan, pass->word_capacity, start + count + 1));
    pass->plan[0] = pass->plan[1] = pass->plan[start + count] = 0;
    pass->word_count = tbn_round_up(start + count, 2);
    *offset = (uint32_t)start;
    return TBN_OK;
}

/* Lists the functions that the pass uses, and has its terms refer to them by that list. */
static tbn_status list_functions(tbn_view *view, tbn_flight *flight, uint64_t serial) {
    const tbn_pass *pass = &flight->pass;
    flight->function_count = 0;
    TBN_TRY(TBN_RESERVE(view->context, flight->functions, flight->function_capacity,
                        TBN_MIN(pass->result_count, view->functions.count)));
    for (size_t j = 0; j < pass->job_count; j++) {
        const tbn_job *job = tbn_pass_job(pass, j);
        tbn_term *term = (tbn_term *)(pass->plan + job->terms), *end = term + job->term_count;
        while (job->axes && term < end) {
            const uint32_t number = term->function;
            tbn_function_entry *entry = &view->functions.entries[number];
            if (entry->pass != serial) {
                entry->pass = serial;
                entry->index = (uint32_t)flight->function_count;
                flight->functions[flight->function_count++] = number;
            }
            uint32_t tables = 0, width = 0;
            for (; term < end && term->function == number; term++, tables++) {
                term->function = entry->index;
                width += term->plane_count + 1u;
            }
            entry->tables += tables;
            entry->cells += (double)width * job->lines;
        }
    }
    return TBN_OK;
}

static tbn_status append_functions(tbn_view *view, tbn_flight *flight, uint32_t *offset) {
    tbn_pass *pass = &flight->pass;
    TBN_TRY(tbn_pass_extend(view->context, pass,
                            flight->function_count * TBN_WORDS_OF(tbn_function), offset));
    for (size_t i = 0; i < flight->function_count; i++) {
        const tbn_function_entry *entry = &view->functions.entries[flight->functions[i]];
        tbn_function function = entry->function;
        if (entry->nodes) {
            TBN_TRY(tbn_pass_extend(view->context, pass, entry->node_count * TBN_WORDS_OF(int64_t),
                                    &function.curve));
            memcpy(pass->plan + function.curve, entry->nodes, entry->node_count * sizeof(int64_t));
        }
        memcpy(pass->plan + *offset + i * TBN_WORDS_OF(tbn_function), &function, sizeof function);
    }
    return TBN_OK;
}

/* A long job that started last would keep the other work-groups waiting. So those that are long
 * enough to matter go first, roughly by falling cost. */
static void list_jobs(const tbn_pass *pass, size_t groups, uint32_t *offsets) {
    const float short_cost = (float)(pass->cost / (double)groups / SHORT_JOBS_A_GROUP);
    float most = INFINITY, least = (float)fmin(pass->longest_cost, FLT_MAX);
    while (most >= 0) {
        least = least / 2 > short_cost ? least / 2 : -1;
        for (size_t j = 0; j < pass->job_count; j++)
            if (pass->jobs[j].cost > least && pass->jobs[j].cost <= most)
                *offsets++ = pass->jobs[j].offset;
        most = least;
    }
}

static tbn_status complete_plan(tbn_view *view, tbn_flight *flight, uint64_t serial,
                                tbn_launch *launch) {
    tbn_pass *pass = &flight->pass;
    TBN_TRY(list_functions(view, flight, serial));
    TBN_TRY(tbn_memo_prepare(view, flight->functions, flight->function_count, &flight->memo));
    TBN_TRY(append_functions(view, flight, &launch->functions));
    TBN_TRY(tbn_pass_extend(view->context, pass, pass->job_count, &launch->jobs));
    list_jobs(pass, view->device->groups, pass->plan + launch->jobs);
    const size_t bytes = pass->word_count * sizeof *pass->plan;
    TBN_TRY(tbn_buffer_reserve(view->driver, &flight->plan, bytes));
    return tbn_buffer_upload(view->driver, &flight->plan, pass->plan, bytes);
}

/* A pass that is being launched. */
typedef struct run {
    tbn_view *view;
    tbn_flight *flight;
    tbn_scratch *scratch;
    tbn_launch launch;
    size_t groups; /* at most */
} run;

static tbn_status launch_entry(run *r, const tbn_layout *layout, size_t entry, size_t groups) {
    tbn_view *view = r->view;
    tbn_launch *launch = &r->launch;
    const tbn_kernel kernel = r->flight->pass.kernel;
    launch->row_stride = layout->row_stride;
    launch->segment_count = layout->segment_count;
    const tbn_buffer bits = kernel == TBN_SCAN ? layout->one_hot : layout->planes;
    const tbn_argument arguments[] = {TBN_VALUE_ARGUMENT(*launch),
                                      TBN_BUFFER_ARGUMENT(r->flight->plan),
                                      TBN_BUFFER_ARGUMENT(view->layouts.columns),
                                      TBN_BUFFER_ARGUMENT(layout->codes),
                                      TBN_BUFFER_ARGUMENT(bits),
                                      TBN_BUFFER_ARGUMENT(layout->segments),
                                      TBN_BUFFER_ARGUMENT(layout->weights),
                                      TBN_BUFFER_ARGUMENT(view->margins),
                                      TBN_BUFFER_ARGUMENT(view->residence->memo.values),
                                      TBN_BUFFER_ARGUMENT(r->scratch->cells),
                                      TBN_BUFFER_ARGUMENT(r->scratch->work),
                                      TBN_BUFFER_ARGUMENT(r->flight->device_results)};
    if (view->device->lanes > 1) r->flight->groups_started += (uint32_t)groups;
    return tbn_driver_launch(view->driver, view->kernels->entries[entry], arguments,
                             TBN_COUNT_OF(arguments), groups, view->device->lanes);
}

static tbn_status launch_steps(run *r, const tbn_layout *layout, uint32_t steps) {
    tbn_launch *launch = &r->launch;
    const tbn_kernel kernel = r->flight->pass.kernel;
    const size_t tasks = (size_t)launch->job_count * launch->parts;
    if (r->view->device->lanes > 1) {
        if (steps == TBN_STEP_COUNT)
            return launch_entry(r, layout, TBN_ENTRY_COUNT + kernel, tasks);
        if (kernel <= TBN_SCAN) TBN_TRY(launch_entry(r, layout, TBN_ENTRY_RECOVER + kernel, tasks));
        return launch_entry(r, layout, TBN_ENTRY_REDUCE, tasks);
    }
    const size_t groups = TBN_MIN(tasks, r->groups);
    launch->steps = steps;
    launch->grain = (uint32_t)tbn_divide_up(tasks, groups * TICKETS_PER_GROUP);
    TBN_TRY(launch_entry(r, layout, TBN_ENTRY_RUN_TASKS, groups));
    /* Each group draws one ticket too many, which tells it to stop. */
    launch->first_ticket += (uint32_t)(tbn_divide_up(tasks, launch->grain) + groups);
    return TBN_OK;
}

/* How many work-groups should share each job's rows. The CPU shape has no atomics for a hash table,
 * and slow ones for a histogram that does not fit its working memory. */
static size_t choose_parts(const tbn_view *view, const tbn_pass *pass) {
    const size_t groups = view->device->groups;
    const bool is_cpu_shape = view->device->lanes == 1;
    const bool fits = pass->largest_cells * tbn_cell_size(view) <= TBN_CPU_WORK_BYTES;
    if (is_cpu_shape && (pass->kernel == TBN_HASH || (pass->kernel == TBN_HISTOGRAM && !fits)))
        return 1;
    const double alone = pass->longest_cost * (double)groups, saving = alone - pass->cost;
    if (pass->cells > tbn_pass_cell_limit(view) || saving < pass->cost / 2 ||
        saving < 4 * view->kernels->rates.launch)
        return 1;
    /* Each part adds its counts to the cells once, which should be the lesser work. */
    const size_t most =
        view->row_count / TBN_MAX(TBN_ROW_ALIGNMENT * 8, is_cpu_shape * pass->largest_cells);
    return TBN_MAX(TBN_MIN((size_t)ceil(alone / pass->cost), most), 1);
}

/* Counts one slab, in as many launches as keep each short. A launch cannot be taken back, so
 * only a few are given ahead of asking whether to go on. */
static tbn_status count_slab(run *r, size_t slab, double time) {
    const tbn_layout *layout;
    TBN_TRY(tbn_layout_acquire(r->view, slab, r->flight->pass.kernel, &layout));
    const size_t rounds = (size_t)(time / TBN_LAUNCH_TIME) + 1;
    const size_t step = tbn_round_up(tbn_divide_up(layout->row_count, rounds), TBN_ROW_ALIGNMENT);
    for (size_t row = 0; row < layout->row_count; row += step) {
        if (row > 0 && row / step % LAUNCHES_PER_POLL == 0) {
            TBN_TRY(tbn_driver_finish(r->view->driver));
            TBN_TRY(tbn_poll(r->view->context));
        }
        r->launch.begin = (uint32_t)row;
        r->launch.end = (uint32_t)TBN_MIN(row + step, layout->row_count);
        TBN_TRY(launch_steps(r, layout, TBN_STEP_COUNT));
    }
    TBN_TRY(tbn_layout_release(r->view, slab));
    return tbn_poll(r->view->context);
}

static tbn_status run_placed(run *r, size_t parts) {
    tbn_view *view = r->view;
    const tbn_pass *pass = &r->flight->pass;
    const size_t bytes = pass->cells * tbn_cell_size(view), slabs = view->layouts.slab_count;
    const double time = TBN_MAX(pass->cost, pass->longest_cost * (double)r->groups / (double)parts);
    TBN_TRY(tbn_buffer_reserve(view->driver, &r->scratch->cells, bytes));
    TBN_TRY(tbn_buffer_zero(view->driver, &r->scratch->cells, bytes));
    r->launch.parts = (uint32_t)parts;
    for (size_t slab = 0; slab < slabs; slab++) TBN_TRY(count_slab(r, slab, time / (double)slabs));
    r->launch.parts = 1;
    return launch_steps(r, &(tbn_layout){0}, TBN_STEP_RECOVER | TBN_STEP_REDUCE);
}

static tbn_status run_whole(run *r) {
    tbn_view *view = r->view;
    const tbn_pass *pass = &r->flight->pass;
    const tbn_layout *layout;
    r->groups = TBN_MIN(TBN_MIN(r->groups, pass->job_count),
                        tbn_pass_cell_limit(view) / pass->largest_cells);
    TBN_TRY(tbn_buffer_reserve(view->driver, &r->scratch->cells,
                               r->groups * pass->largest_cells * tbn_cell_size(view)));
    TBN_TRY(tbn_layout_acquire(view, 0, pass->kernel, &layout));
    r->launch.parts = 1;
    r->launch.end = layout->row_count;
    r->launch.group_cells = (uint32_t)pass->largest_cells;
    return launch_steps(r, layout,
                        TBN_STEP_CLEAR | TBN_STEP_COUNT | TBN_STEP_RECOVER | TBN_STEP_REDUCE);
}

tbn_status tbn_flight_launch(tbn_view *view, tbn_flight *flight, tbn_scratch *scratch,
                             uint64_t serial, bool read_cells) {
    const tbn_pass *pass = &flight->pass;
    run r = {view, flight, scratch,
             (tbn_launch){.total = tbn_weight_as_cell(view, view->total),
                          .kernel_index = pass->kernel,
                          .job_count = (uint32_t)pass->job_count,
                          .plane_count = view->plane_count,
                          .weighted = view->weights != NULL,
                          .scale = (uint32_t)view->functions.scale,
                          .cell_bits = (uint32_t)view->cell_bits},
             flight->groups};
    const size_t result_bytes = TBN_MAX(pass->result_count, 1) * sizeof *flight->results;
    TBN_TRY(
        TBN_RESERVE(view->context, flight->results, flight->result_capacity, pass->result_count));
    TBN_TRY(tbn_buffer_reserve(view->driver, &flight->device_results, result_bytes));
    if (view->device->lanes == 1)
        TBN_TRY(tbn_buffer_reserve(view->driver, &scratch->work,
                                   (size_t)view->device->groups * TBN_CPU_WORK_BYTES));
    TBN_TRY(complete_plan(view, flight, serial, &r.launch));
    const size_t parts = choose_parts(view, pass);
    flight->groups_started = flight->groups_finished = 0;
    TBN_TRY(pass->placed || parts > 1 ? run_placed(&r, parts) : run_whole(&r));
    if (view->device->lanes > 1)
        TBN_TRY(tbn_buffer_read(view->driver, &flight->plan, &flight->groups_finished,
                                sizeof flight->groups_finished));
    if (read_cells) {
        const size_t bytes = pass->cells * tbn_cell_size(view);
        TBN_TRY(TBN_RESERVE(view->context, flight->cells, flight->cell_capacity, bytes));
        TBN_TRY(tbn_buffer_read(view->driver, &scratch->cells, flight->cells, bytes));
    }
    return tbn_buffer_download(view->driver, &flight->device_results, flight->results, result_bytes,
                               &flight->done);
}
