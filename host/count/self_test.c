#include <stdlib.h>

#include "base/memory.h"
#include "count/batch.h"
#include "count/trial.h"

/* The child is the last column, so its table's cells are those of its parents', each cut in three.
 */
enum { COLUMNS = 3, CHILD_STATES = 3, CELLS = 2 * 5 * CHILD_STATES, MOST_REPEATS = 97 };
enum { MOST_ROWS = CELLS * MOST_REPEATS };
static const uint32_t states[COLUMNS] = {2, 5, CHILD_STATES};

static uint32_t repeats(uint32_t cell) {
    return cell * cell * 7 % MOST_REPEATS;
}

static double weight(uint32_t cell, bool fractional) {
    return fractional ? 0.75 + 0x1p-30 : 0.5 + cell % 2;
}

/* Rows are dealt out a cell at a time, so that neighbours differ. */
static tbn_status make_table(tbn_context *context, bool fractional, tbn_table **table) {
    struct {
        int32_t codes[COLUMNS][MOST_ROWS];
        double weights[MOST_ROWS];
    } * rows;
    TBN_TRY(TBN_ALLOCATE(context, rows, 1));
    size_t count = 0;
    for (uint32_t i = 0; i < MOST_ROWS; i++) {
        if (i / CELLS >= repeats(i % CELLS)) continue;
        for (uint32_t c = COLUMNS, rest = i % CELLS; c-- > 0; rest /= states[c])
            rows->codes[c][count] = (int32_t)(rest % states[c]);
        rows->weights[count++] = weight(i % CELLS, fractional);
    }
    const tbn_column columns[COLUMNS] = {{"a", rows->codes[0], states[0], NULL},
                                         {"b", rows->codes[1], states[1], NULL},
                                         {"c", rows->codes[2], states[2], NULL}};
    const tbn_status status =
        tbn_table_create(context, columns, COLUMNS, count, rows->weights, table);
    free(rows);
    return status;
}

/* Whether `sum` is that of the function over the table whose cells are runs of `run` cells. */
static bool is_right(const tbn_view *view, uint32_t function, uint32_t run, tbn_sum sum) {
    tbn_sum right = {0};
    for (uint32_t first = 0; first < CELLS; first += run) {
        double count = 0;
        for (uint32_t cell = first; cell < first + run; cell++)
            count += repeats(cell) * weight(cell, view->fractional);
        if (count == 0) continue;
        right.occupied++;
        right = tbn_sum_add_value(
            right, tbn_function_at(&view->functions.entries[function].function, NULL,
                                   tbn_real_from_double(count), view->functions.scale));
    }
    return sum.low == right.low && sum.high == right.high && sum.occupied == right.occupied;
}

static tbn_status test_view(tbn_view *view) {
    static const uint32_t parents[] = {0, 1};
    const tbn_family family = {2, 2, parents};
    uint32_t functions[2];
    tbn_sum sums[2];
    TBN_TRY(tbn_function_rising(view, 1.0 / 3, &functions[0]));
    TBN_TRY(tbn_function_entropy(view, NULL, 0, &functions[1]));
    TBN_TRY(tbn_batch_run(view, &(tbn_batch){&family, 1, functions, sums, {0}}));
    if (!is_right(view, functions[0], 1, sums[0]) ||
        !is_right(view, functions[1], CHILD_STATES, sums[1]))
        return TBN_FAIL(view->context, TBN_ERROR_DEVICE, "counting method %d gave a wrong sum",
                        view->method);
    return TBN_OK;
}

tbn_status tbn_self_test(tbn_device *device, bool fractional) {
    tbn_context *context = device->driver.context;
    tbn_table *table;
    TBN_TRY(make_table(context, fractional, &table));
    tbn_view_options options;
    tbn_view_options_init(&options);
    tbn_status status = TBN_OK;
    while (status == TBN_OK && options.method++ < TBN_METHOD_HASH) {
        tbn_view *view;
        status = tbn_view_create_now(device, table, &options, &view);
        if (status == TBN_OK) status = test_view(view);
        tbn_view_destroy(view);
    }
    tbn_table_destroy(table);
    if (status != TBN_ERROR_DEVICE) return status;
    return TBN_FAIL(context, status, "%s failed its self-test: %s", device->driver.info.name,
                    tbn_context_message(context));
}
