/* Each rate is found by timing a typical job, many times over, against what the planner expected.
 */
#include "count/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/dispatch.h"

enum { COLUMNS = 64, STATES = 9, CPU_ROWS = 1 << 15, GPU_ROWS = 1 << 19, FEW_ROWS = 512 };
enum { ROUNDS = 3, REPEATS = 3, MOST_JOBS = 1 << 14 };

#define ENOUGH_TIME 1e6 /* nanoseconds for one measurement */

/* A guess, for the planner to work with until the rates are measured. */
static const tbn_rates first_guess = {{1e-3, 0.5, 0.2, 1}, 0.4, 3e4};

typedef struct probe {
    tbn_method method;
    uint32_t base_size, extensions;
    bool few_rows;
} probe;

static const probe method_probes[TBN_KERNELS] = {{TBN_METHOD_PLANES, 2, 4, false},
                                                 {TBN_METHOD_SCAN, 1, COLUMNS - 1, false},
                                                 {TBN_METHOD_HISTOGRAM, 2, 1, false},
                                                 {TBN_METHOD_HASH, 4, 1, false}};
static const probe cell_probe = {TBN_METHOD_SCAN, 2, COLUMNS - 2, true};

/* The columns are windows on one sequence of random states. */
static tbn_status make_table(tbn_context *context, size_t rows, tbn_table **table) {
    int32_t *codes;
    TBN_TRY(TBN_ALLOCATE(context, codes, rows + COLUMNS));
    for (size_t i = 0; i < rows + COLUMNS; i++)
        codes[i] = (int32_t)((uint32_t)tbn_digest_of(i, TBN_ROLE_MEMBER) % STATES);
    tbn_column columns[COLUMNS];
    char names[COLUMNS][12];
    for (int c = 0; c < COLUMNS; c++) {
        snprintf(names[c], sizeof names[c], "%d", c);
        columns[c] = (tbn_column){names[c], codes + c, STATES, NULL};
    }
    const tbn_status status = tbn_table_create(context, columns, COLUMNS, rows, NULL, table);
    free(codes);
    return status;
}

typedef struct copies {
    tbn_view *view;
    const tbn_group *group;
    size_t count;
} copies;

static tbn_status plan_copies(void *data) {
    const copies *c = data;
    for (size_t i = 0; i < c->count; i++) TBN_TRY(tbn_dispatch_plan(c->view, c->group));
    return TBN_OK;
}

/* The least time that `count` copies of a group take, and the time that was planned for them. */
static tbn_status time_group(tbn_view *view, const tbn_group *group, size_t count, double *taken,
                             double *planned) {
    *taken = INFINITY;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        const double start = tbn_now();
        TBN_TRY(
            tbn_dispatch(view, (tbn_cell_reader){0}, plan_copies, &(copies){view, group, count}));
        *taken = fmin(*taken, 1e9 * (tbn_now() - start));
    }
    *planned = view->residence->queue.planned;
    return TBN_OK;
}

static tbn_status measure_on(tbn_view *view, const probe *job, tbn_rates *rates, double *rate) {
    static const uint32_t base[] = {0, 1, 2, 3};
    tbn_request requests[COLUMNS];
    tbn_sum sums[COLUMNS];
    uint32_t function;
    TBN_TRY(tbn_function_entropy(view, NULL, 0, &function));
    for (uint32_t i = 0; i < job->extensions; i++)
        requests[i] = (tbn_request){job->base_size + i, TBN_NO_COLUMN, function, i};
    const tbn_group group = {{base, job->base_size}, requests, job->extensions, false, sums};
    double taken = 0, planned = 0;
    if (job->few_rows) {
        const tbn_group trivial = {{base, 0}, requests, 1, false, sums};
        TBN_TRY(time_group(view, &trivial, 1, &rates->launch, &planned));
    }
    for (size_t count = view->device->groups; taken < ENOUGH_TIME && count <= MOST_JOBS; count *= 4)
        TBN_TRY(time_group(view, &group, count, &taken, &planned));
    if (planned > 0) *rate *= fmax(taken - rates->launch, taken / 2) / planned;
    return TBN_OK;
}

static tbn_status measure(tbn_device *device, const tbn_table *table, const double *weights,
                          const probe *job, tbn_rates *rates, double *rate) {
    tbn_view_options options;
    tbn_view_options_init(&options);
    options.method = job->method;
    options.weights = weights;
    tbn_view *view;
    TBN_TRY(tbn_view_create_now(device, table, &options, &view));
    const tbn_status status = measure_on(view, job, rates, rate);
    tbn_view_destroy(view);
    return status;
}

static tbn_status measure_all(tbn_device *device, bool fractional, tbn_rates *rates) {
    tbn_context *context = device->driver.context;
    const size_t rows = device->driver.is_cpu ? CPU_ROWS : GPU_ROWS;
    tbn_table *small = NULL, *large = NULL;
    double *weights = NULL;
    tbn_status status;
    TBN_TRY_GOTO(make_table(context, FEW_ROWS, &small));
    TBN_TRY_GOTO(make_table(context, rows, &large));
    if (fractional) TBN_TRY_GOTO(TBN_ALLOCATE(context, weights, rows));
    for (size_t row = 0; weights && row < rows; row++)
        weights[row] = row ? 1 : 0x1p-32; /* one bit each, but no short cell */
    /* Noise only ever slows a measurement, and comes in spells, so each keeps its best round. */
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i <= TBN_KERNELS; i++) {
            double *rate = i ? &rates->work[i - 1] : &rates->cell;
            const double before = round ? *rate : INFINITY;
            TBN_TRY_GOTO(measure(device, i ? large : small, weights,
                                 i ? &method_probes[i - 1] : &cell_probe, rates, rate));
            *rate = fmin(*rate, before);
        }
    }
done:
    tbn_table_destroy(small);
    tbn_table_destroy(large);
    free(weights);
    return status;
}

/* The user's memory limit is lifted meanwhile: the rates are the device's, and are kept. */
tbn_status tbn_trial_run(tbn_device *device, bool fractional, tbn_rates *rates) {
    const uint64_t memory_limit = device->options.memory_limit;
    const bool is_simulator = strcmp(device->driver.info.platform, "Oclgrind") == 0; /* too slow */
    device->options.memory_limit = 0;
    *rates = first_guess;
    tbn_status status = tbn_self_test(device, fractional);
    if (status == TBN_OK && !is_simulator) status = measure_all(device, fractional, rates);
    device->options.memory_limit = memory_limit;
    return status;
}
