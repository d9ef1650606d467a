#include "infer/drawer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "count/drawing.h"
#include "infer/renyi.h"
#include "model/interventions.h"

enum {
    PADDING = 16,            /* cells that the kernel may read past a slice */
    MOST_WORDS = 1 << 20,    /* in the records, or the margins, of a chunk of rows */
    MOST_TALLIED = 1 << 17,  /* tasks whose counts fit in a cell */
    MOST_SUMS = 1 << 18,     /* from one launch */
    MOST_BYTES = 64 << 20,   /* of all the groups' own memory */
    TURNS_A_GROUP = 1 << 23, /* of the kernel's inner loops, in one launch: about 10 ms */
};

#define Q_STEP 0.5
#define Q_FLOOR 0.04 /* shared among a node's states */

enum { PLAN, LOGS, THRESHOLDS, RECORDS, CHOICES, WORK, TALLIES, SUMS, BUFFERS };

struct tbn_drawer {
    tbn_context *context;
    tbn_device *device;
    const tbn_table *table;
    tbn_weight heaviest; /* of its rows */
    tbn_draw_plan plan;
    tbn_buffer buffers[BUFFERS];
    int64_t *logs;
    uint32_t *thresholds;
    bool changed; /* those two, since they were uploaded */
    float *q;     /* for each of the table's rows; NULL until it is needed */

    /* For a chunk of rows. */
    uint32_t *records;
    tbn_draw_choice *choices;
    uint64_t *tallies;
    tbn_draw_sums *sums;
    size_t record_capacity, choice_capacity, tally_capacity, sum_capacity;
};

tbn_status tbn_drawer_create(tbn_context *context, tbn_device *device, const tbn_graph *graph,
                             const tbn_table *table, tbn_drawer **drawer) {
    TBN_TRY(TBN_ALLOCATE(context, *drawer, 1));
    tbn_drawer *self = *drawer;
    *self = (tbn_drawer){.context = context, .device = device, .table = table, .changed = true};
    self->heaviest = table->weights ? 1 : TBN_WEIGHT_ONE;
    for (size_t row = 0; table->weights && row < table->row_count; row++)
        self->heaviest = TBN_MAX(self->heaviest, table->weights[row]);
    const tbn_draw_plan *plan = &self->plan;
    TBN_TRY(tbn_draw_plan_make(context, graph, table, &self->plan));
    TBN_TRY(TBN_ALLOCATE(context, self->logs, plan->cell_count + PADDING));
    TBN_TRY(TBN_ALLOCATE(context, self->thresholds, plan->open_cells + PADDING));
    TBN_TRY(tbn_device_wait(device));
    TBN_TRY(tbn_device_drawing(device));
    if (!device->drawing.approved) TBN_TRY(tbn_drawer_trial(context, device));
    return tbn_buffer_assign(&device->driver, &self->buffers[PLAN], plan->words,
                             plan->word_count * sizeof *plan->words);
}

void tbn_drawer_destroy(tbn_drawer *drawer) {
    if (!drawer) return;
    for (size_t i = 0; i < BUFFERS; i++) tbn_buffer_release(&drawer->buffers[i]);
    tbn_draw_plan_clear(&drawer->plan);
    free(drawer->logs);
    free(drawer->thresholds);
    free(drawer->q);
    free(drawer->records);
    free(drawer->choices);
    free(drawer->tallies);
    free(drawer->sums);
    free(drawer);
}

const tbn_draw_plan *tbn_drawer_plan(const tbn_drawer *drawer) {
    return &drawer->plan;
}

/* ---- Tables and q ---- */

static int64_t fixed_log(double probability) {
    const double scale = M_LOG2E * (double)(UINT64_C(1) << TBN_DRAW_POINT);
    return probability > 0 ? (int64_t)(tbn_log(probability) * scale - 0.5) : TBN_DRAW_NEVER;
}

static uint32_t threshold_of(double part, double total) {
    return (uint32_t)(part / total * TBN_DRAW_CERTAIN + 0.5);
}

void tbn_drawer_set_row(tbn_drawer *drawer, uint32_t node, uint32_t row,
                        const double *probabilities) {
    const tbn_dense_table *table = &drawer->plan.tables[node];
    const uint32_t place = table->rows[row];
    double total = 0, part = 0;
    for (uint32_t state = 0; state < table->state_count; state++) {
        drawer->logs[place + state * table->state_stride] = fixed_log(probabilities[state]);
        total += probabilities[state];
    }
    for (uint32_t state = 0; table->open && state < table->state_count; state++)
        drawer->thresholds[place + state] = threshold_of(part += probabilities[state], total);
    drawer->changed = true;
}

tbn_status tbn_drawer_set_table(tbn_drawer *drawer, uint32_t node, const tbn_conditional *table) {
    uint32_t *states, row = 0;
    TBN_TRY(TBN_ALLOCATE(drawer->context, states, table->parent_count));
    do
        tbn_drawer_set_row(drawer, node, row++,
                           tbn_conditional_row(table, tbn_conditional_find(table, states)));
    while (tbn_next_states(states, table->parent_sizes, table->parent_count));
    free(states);
    return TBN_OK;
}

void tbn_drawer_silence(tbn_drawer *drawer, uint32_t node) {
    const tbn_dense_table *table = &drawer->plan.tables[node];
    for (uint32_t row = 0; row < table->row_count; row++)
        for (uint32_t state = 0; state < table->state_count; state++)
            drawer->logs[table->rows[row] + state * table->state_stride] = 0;
    drawer->changed = true;
}

tbn_status tbn_drawer_level(tbn_drawer *drawer, uint32_t node) {
    const tbn_dense_table *table = &drawer->plan.tables[node];
    double *even;
    TBN_TRY(TBN_ALLOCATE(drawer->context, even, table->state_count));
    tbn_even_chances(even, table->state_count);
    for (uint32_t row = 0; row < table->row_count; row++)
        tbn_drawer_set_row(drawer, node, row, even);
    free(even);
    return TBN_OK;
}

static tbn_status start_q(tbn_drawer *self) {
    const tbn_draw_launch *launch = &self->plan.launch;
    TBN_TRY(TBN_ALLOCATE(self->context, self->q, self->table->row_count * launch->margin_size));
    float *next = self->q;
    for (size_t row = 0; row < self->table->row_count; row++)
        for (uint32_t i = 0; i < launch->open_count; i++)
            for (uint32_t count = self->plan.steps[i].state_count, left = count; left > 0; left--)
                *next++ = 1.0F / (float)count;
    return TBN_OK;
}

static void write_choices(const float *q, uint32_t count, tbn_draw_choice *choices) {
    double total = 0, part = 0;
    for (uint32_t state = 0; state < count; state++) total += q[state];
    for (uint32_t state = 0; state < count; state++)
        choices[state] = (tbn_draw_choice){.surprise = -fixed_log(q[state] / total),
                                           .threshold = threshold_of(part += q[state], total)};
}

static void move_q(float *q, uint32_t count, const uint64_t *margins) {
    uint64_t total = 0;
    for (uint32_t state = 0; state < count; state++) total += margins[state];
    for (uint32_t state = 0; total > 0 && state < count; state++) {
        const double moved =
            q[state] + Q_STEP * ((double)margins[state] / (double)total - q[state]);
        q[state] = (float)TBN_MAX(moved, Q_FLOOR / count);
    }
}

/* ---- Launches ---- */

/* The launch for all of `draws`, and how its tasks are spread. */
typedef struct schedule {
    tbn_draw_launch launch;
    size_t chunk_rows, groups, launch_tasks;
    size_t copies; /* of the tallies */
} schedule;

static void cut_into_sets(const tbn_draws *draws, tbn_draw_launch *launch) {
    launch->samples = draws->samples;
    launch->repeats = draws->repeats;
    launch->sets_a_repeat = (uint32_t)tbn_divide_up(draws->samples, TBN_DRAW_MOST);
    launch->set_size = TBN_MIN(draws->samples, TBN_DRAW_MOST);
    launch->sets_a_task =
        draws->refit ? 1 : TBN_MIN(TBN_DRAW_MOST / launch->set_size, draws->repeats);
    launch->tasks_a_row = (uint32_t)tbn_divide_up((size_t)draws->repeats * launch->sets_a_repeat,
                                                  launch->sets_a_task);
}

static schedule make_schedule(const tbn_drawer *self, const tbn_draws *draws) {
    const tbn_draw_plan *plan = &self->plan;
    const tbn_device *device = self->device;
    schedule made = {.launch = plan->launch};
    tbn_draw_launch *launch = &made.launch;
    cut_into_sets(draws, launch);
    launch->seed = draws->seed;
    launch->power = tbn_renyi_kernel_power(1 - draws->alpha);
    launch->round = draws->round;
    launch->own_q = draws->own_q;
    launch->want_margins = draws->refit;
    launch->want_counts = draws->counts != NULL;
    made.chunk_rows = TBN_MIN(MOST_WORDS / TBN_MAX(launch->record_size, launch->margin_size),
                              MOST_TALLIED / launch->tasks_a_row);
    made.chunk_rows = TBN_MAX(TBN_MIN(made.chunk_rows, draws->row_count), 1);
    launch->margins = draws->counts ? (uint32_t)plan->cell_count : 0;
    const size_t margins = draws->refit ? made.chunk_rows * launch->margin_size : 0;
    launch->tally_size = (uint32_t)tbn_round_up(launch->margins + margins + 1, PADDING);

    const size_t task_draws = (size_t)launch->set_size * launch->sets_a_task;
    const size_t held =
        tbn_round_up(draws->refit ? task_draws : 1, TBN_MAX(device->drawing.lanes, 16));
    const size_t work = (TBN_DRAW_MOST + 2 * (size_t)launch->folded_cells) * sizeof(int64_t) +
                        (tbn_round_up(launch->table_count, 16) + held * launch->open_count) * 4;
    launch->work_size = (uint32_t)tbn_round_up(work, PADDING * sizeof(int64_t));
    const bool alone = device->drawing.lanes == 1;
    const size_t own = launch->work_size + alone * launch->tally_size * sizeof(uint64_t);
    const size_t turns = task_draws * (launch->step_count + launch->margin_size + PADDING) +
                         plan->term_count + 4 * (size_t)launch->table_count;
    made.groups = TBN_MAX(TBN_MIN(MOST_BYTES, device->driver.max_buffer) / own, 1);
    made.launch_tasks = TBN_MIN(device->groups * tbn_divide_up(TURNS_A_GROUP, turns),
                                MOST_SUMS / launch->sets_a_task);
    made.launch_tasks = TBN_MIN(made.launch_tasks, made.chunk_rows * launch->tasks_a_row);
    made.groups =
        TBN_MIN(TBN_MIN(made.groups, made.launch_tasks), alone ? device->groups : SIZE_MAX);
    if (!alone) made.launch_tasks = made.groups;
    made.copies = alone ? made.groups : 1;
    return made;
}

static tbn_status make_room(tbn_drawer *self, const schedule *plan) {
    tbn_context *context = self->context;
    const tbn_draw_launch *launch = &plan->launch;
    const size_t records = plan->chunk_rows * launch->record_size;
    const size_t choices = 1 + launch->own_q * plan->chunk_rows * launch->margin_size;
    const size_t tallies = plan->copies * launch->tally_size;
    const size_t sums = plan->launch_tasks * launch->sets_a_task;
    TBN_TRY(TBN_RESERVE(context, self->records, self->record_capacity, records));
    TBN_TRY(TBN_RESERVE(context, self->choices, self->choice_capacity, choices));
    TBN_TRY(TBN_RESERVE(context, self->tallies, self->tally_capacity, tallies));
    TBN_TRY(TBN_RESERVE(context, self->sums, self->sum_capacity, sums));
    const size_t sizes[BUFFERS] = {[LOGS] = (self->plan.cell_count + PADDING) * sizeof *self->logs,
                                   [THRESHOLDS] =
                                       (self->plan.open_cells + PADDING) * sizeof *self->thresholds,
                                   [RECORDS] = records * sizeof *self->records,
                                   [CHOICES] = choices * sizeof *self->choices,
                                   [WORK] = plan->groups * launch->work_size,
                                   [TALLIES] = tallies * sizeof *self->tallies,
                                   [SUMS] = sums * sizeof *self->sums};
    tbn_driver *driver = &self->device->driver;
    for (size_t i = 0; i < BUFFERS; i++)
        TBN_TRY(tbn_buffer_reserve(driver, &self->buffers[i], sizes[i]));
    if (!self->changed) return TBN_OK;
    self->changed = false;
    TBN_TRY(tbn_buffer_write(driver, &self->buffers[LOGS], 0, self->logs, sizes[LOGS]));
    return tbn_buffer_write(driver, &self->buffers[THRESHOLDS], 0, self->thresholds,
                            sizes[THRESHOLDS]);
}

static void write_records(tbn_drawer *self, const uint32_t *rows, size_t count) {
    const tbn_table *table = self->table;
    const size_t size = self->plan.launch.record_size;
    for (size_t i = 0; i < count; i++) {
        uint32_t *restrict record = self->records + i * size;
        const uint32_t row = record[TBN_RECORD_STREAM] = rows[i];
        record[TBN_RECORD_MASS] =
            table->weights ? threshold_of((double)table->weights[row], (double)self->heaviest)
                           : TBN_DRAW_CERTAIN;
        for (uint32_t node = 0; node < self->plan.node_count; node++) {
            const tbn_table_column *column = &table->columns[node];
            record[TBN_RECORD_STATES + node] = tbn_column_has_gap(column, row)
                                                   ? column->state_count
                                                   : tbn_column_code(column, row);
        }
    }
}

static tbn_status upload_rows(tbn_drawer *self, const schedule *plan, const tbn_draws *chunk) {
    tbn_driver *driver = &self->device->driver;
    const tbn_draw_launch *launch = &plan->launch;
    write_records(self, chunk->rows, chunk->row_count);
    TBN_TRY(tbn_buffer_write(driver, &self->buffers[RECORDS], 0, self->records,
                             chunk->row_count * launch->record_size * sizeof *self->records));
    if (chunk->refit)
        TBN_TRY(tbn_buffer_zero(driver, &self->buffers[TALLIES],
                                plan->copies * launch->tally_size * sizeof *self->tallies));
    if (!chunk->own_q || launch->open_count == 0) return TBN_OK;
    for (size_t i = 0; i < chunk->row_count; i++)
        for (const tbn_draw_step *step = self->plan.steps;
             step < self->plan.steps + launch->open_count; step++)
            write_choices(self->q + (size_t)chunk->rows[i] * launch->margin_size + step->margin,
                          step->state_count,
                          self->choices + i * launch->margin_size + step->margin);
    return tbn_buffer_write(driver, &self->buffers[CHOICES], 0, self->choices,
                            chunk->row_count * launch->margin_size * sizeof *self->choices);
}

static tbn_status download(tbn_drawer *self, size_t buffer, void *data, size_t size) {
    tbn_driver *driver = &self->device->driver;
    TBN_TRY(tbn_buffer_read(driver, &self->buffers[buffer], data, size));
    return tbn_driver_finish(driver);
}

static tbn_status distrust(const tbn_drawer *self) {
    return TBN_FAIL(self->context, TBN_ERROR_DEVICE, "the draws from %s do not add up",
                    self->device->driver.info.name);
}

/* The largest weight adds 1 to the powers, and no other adds more. */
static bool is_plausible(const tbn_draw_sums *sums) {
    const uint64_t whole = sums->powers >> TBN_DRAW_POWER_BITS;
    return sums->count <= TBN_DRAW_MOST && whole <= sums->count && whole >= (sums->count > 0);
}

/* `row` holds what earlier launches found of the first row. */
static tbn_status take_sums(tbn_drawer *self, const tbn_draw_launch *launch, const tbn_draws *chunk,
                            tbn_renyi *row) {
    TBN_TRY(download(self, SUMS, self->sums,
                     (size_t)launch->task_count * launch->sets_a_task * sizeof *self->sums));
    const uint32_t sets = launch->repeats * launch->sets_a_repeat;
    for (size_t task = 0; task < launch->task_count; task++) {
        const size_t number = launch->first_task + task;
        const uint32_t first = (uint32_t)(number % launch->tasks_a_row) * launch->sets_a_task;
        if (first == 0) *row = (tbn_renyi){.power = 1 - chunk->alpha, .kept = chunk->kept};
        for (uint32_t i = 0; i < TBN_MIN(launch->sets_a_task, sets - first); i++) {
            const tbn_draw_sums *sums = &self->sums[task * launch->sets_a_task + i];
            if (!is_plausible(sums)) return distrust(self);
            tbn_renyi_add_set(row, sums);
            if ((first + i + 1) % launch->sets_a_repeat == 0)
                tbn_renyi_end_repeat(row, launch->samples);
        }
        if (row->repeats < launch->repeats) continue;
        chunk->bounds[launch->first_row + number / launch->tasks_a_row] = row->bound;
        chunk->variances[launch->first_row + number / launch->tasks_a_row] =
            tbn_renyi_variance(row);
    }
    return TBN_OK;
}

/* Every table has counted the same draws. */
static bool add_up(const tbn_draw_plan *plan, const uint64_t *counts) {
    uint64_t all = 0, first = 0;
    for (size_t i = 0; i < plan->cell_count; i++) all += counts[i];
    for (size_t i = 0; i < plan->first_cells; i++) first += counts[i];
    return all == first * plan->node_count;
}

static tbn_status take_tallies(tbn_drawer *self, const schedule *plan, const tbn_draws *chunk) {
    const tbn_draw_launch *launch = &plan->launch;
    uint64_t *tallies = self->tallies;
    TBN_TRY(download(self, TALLIES, tallies, plan->copies * launch->tally_size * sizeof *tallies));
    for (size_t copy = 1, size = launch->tally_size; copy < plan->copies; copy++)
        for (size_t i = 0; i < size; i++) tallies[i] += tallies[copy * size + i];
    if (launch->margins > 0 && !add_up(&self->plan, tallies)) return distrust(self);
    const double unit = ldexp((double)self->heaviest, -32 - TBN_DRAW_COUNT_BITS) / chunk->repeats;
    for (size_t i = 0; i < launch->margins; i++) chunk->counts[i] += (double)tallies[i] * unit;
    for (size_t i = 0; i < chunk->row_count; i++)
        for (const tbn_draw_step *step = self->plan.steps;
             step < self->plan.steps + launch->open_count; step++)
            move_q(self->q + (size_t)chunk->rows[i] * launch->margin_size + step->margin,
                   step->state_count,
                   tallies + launch->margins + i * launch->margin_size + step->margin);
    return TBN_OK;
}

static tbn_status run_chunk(tbn_drawer *self, const schedule *plan, const tbn_draws *chunk) {
    tbn_driver *driver = &self->device->driver;
    tbn_draw_launch launch = plan->launch;
    tbn_argument arguments[1 + BUFFERS] = {TBN_VALUE_ARGUMENT(launch)};
    for (size_t i = 0; i < BUFFERS; i++) arguments[1 + i] = TBN_BUFFER_ARGUMENT(self->buffers[i]);
    TBN_TRY(upload_rows(self, plan, chunk));
    tbn_renyi row = {0};
    const size_t tasks = chunk->row_count * launch.tasks_a_row;
    for (size_t done = 0; done < tasks; done += launch.task_count) {
        if (done > 0) TBN_TRY(tbn_driver_finish(driver));
        TBN_TRY(tbn_poll(self->context));
        launch.first_row = (uint32_t)(done / launch.tasks_a_row);
        launch.first_task = (uint32_t)(done % launch.tasks_a_row);
        launch.task_count = (uint32_t)TBN_MIN(plan->launch_tasks, tasks - done);
        TBN_TRY(tbn_driver_run(driver, self->device->drawing.kernel, arguments,
                               TBN_COUNT_OF(arguments), TBN_MIN(plan->groups, launch.task_count),
                               self->device->drawing.lanes));
        if (chunk->bounds) TBN_TRY(take_sums(self, &launch, chunk, &row));
    }
    return chunk->refit ? take_tallies(self, plan, chunk) : TBN_OK;
}

tbn_status tbn_drawer_run(tbn_drawer *drawer, const tbn_draws *draws) {
    if ((draws->own_q || draws->refit) && !drawer->q) TBN_TRY(start_q(drawer));
    const schedule plan = make_schedule(drawer, draws);
    tbn_status status = make_room(drawer, &plan);
    for (size_t done = 0; status == TBN_OK && done < draws->row_count; done += plan.chunk_rows) {
        tbn_draws chunk = *draws;
        chunk.rows += done;
        chunk.row_count = TBN_MIN(plan.chunk_rows, draws->row_count - done);
        if (draws->bounds) {
            chunk.bounds += done;
            chunk.variances += done;
            tbn_progress(drawer->context, "drawing", done, draws->row_count);
        }
        status = run_chunk(drawer, &plan, &chunk);
    }
    if (status != TBN_OK) tbn_driver_settle(&drawer->device->driver);
    return status;
}
