#include "count/planner.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "count/margins.h"
#include "count/methods.h"

/* One work-group reduces all of a table's terms, and a list may repeat a family without end. */
enum { MOST_TABLE_TERMS = 64 };

#define LEAST_SAVING 0.125 /* of a scan's cost, to be worth a second job and its planning */

typedef struct choice {
    tbn_kernel kernel;
    double cost;
} choice;

/* `margins` is how many smaller tables are wanted too, which a hash table cannot give. */
static choice choose_for_table(const tbn_view *view, uint32_t size, double cells, size_t margins) {
    const double histogram = tbn_histogram_cost(view, size, cells);
    const double hash = tbn_hash_cost(view, size, cells);
    bool by_hash = hash * (double)(1 + margins) < histogram;
    if (view->method == TBN_METHOD_HISTOGRAM) by_hash = isinf(histogram);
    if (view->method == TBN_METHOD_HASH) by_hash = true;
    return by_hash ? (choice){TBN_HASH, hash} : (choice){TBN_HISTOGRAM, histogram};
}

static void move_to_front(uint32_t *columns, uint32_t size, uint32_t column) {
    for (size_t i = 0; i < size; i++) {
        if (columns[i] != column) continue;
        columns[i] = columns[0];
        columns[0] = column;
    }
}

static tbn_status add_table(tbn_view *view, tbn_lone_table *table, size_t margins,
                            tbn_kernel *kernel) {
    table->cells = tbn_cell_count(view, table->set);
    const choice best = choose_for_table(view, table->set.size, table->cells, margins);
    *kernel = best.kernel;
    return tbn_table_add(view, table, best.kernel, best.cost);
}

/* Counts the table of one extension by itself. */
static tbn_status plan_table(tbn_view *view, const tbn_group *group, const tbn_request *requests,
                             size_t count) {
    const uint32_t size = group->base.size + 1;
    for (size_t i = 0; i < group->base.size; i++) view->set[i] = group->base.columns[i];
    view->set[size - 1] = requests[0].extension;
    size_t margins = 0;
    for (size_t i = 0; i < count; i++) margins += requests[i].without != TBN_NO_COLUMN;
    move_to_front(view->set, size, requests[count - 1].without); /* the cheapest to sum out */

    tbn_kernel kernel;
    tbn_lone_table table = {{view->set, size}, 0, requests, count, TBN_NO_COLUMN, group->sums};
    TBN_TRY(add_table(view, &table, TBN_MIN(margins, size), &kernel));
    if (kernel != TBN_HASH || margins == 0) return TBN_OK;
    for (size_t i = 0; i < size; i++) {
        table.without = i < group->base.size ? group->base.columns[i] : requests[0].extension;
        move_to_front(view->set, size, table.without);
        table.set = (tbn_set){view->set + 1, size - 1};
        TBN_TRY(add_table(view, &table, 0, &kernel));
    }
    return TBN_OK;
}

/* Takes a method whose layout is not built once going without has cost as much as building would.
 */
static bool is_affordable(tbn_view *view, tbn_kernel kernel, double saving) {
    tbn_layouts *layouts = &view->layouts;
    if (layouts->built[kernel]) return true;
    const size_t planes = layouts->built[TBN_PLANES] ? 0 : layouts->bytes[TBN_PLANES];
    const size_t bytes = planes + (kernel == TBN_SCAN ? layouts->bytes[TBN_SCAN] : 0);
    view->forgone[kernel] += saving;
    if (view->forgone[kernel] < (double)bytes * view->kernels->rates.work[TBN_HISTOGRAM])
        return false;
    return layouts->built[TBN_PLANES] = layouts->built[kernel] = true;
}

/* A matrix method, or else TBN_KERNELS if the tables are best counted one by one. */
static choice choose_for_matrix(tbn_view *view, const tbn_matrix *matrix) {
    choice best = {TBN_KERNELS, INFINITY};
    if (matrix->tables == 0) return best;
    if (view->method == TBN_METHOD_AUTO) {
        const double cells = matrix->lines * (matrix->planes + matrix->tables) / matrix->tables;
        best.cost =
            matrix->tables * choose_for_table(view, matrix->group->base.size + 1, cells, 0).cost;
    }
    for (tbn_kernel kernel = TBN_PLANES; kernel <= TBN_SCAN; kernel++) {
        const bool excluded = view->method == TBN_METHOD_SCAN && kernel != TBN_SCAN;
        if (excluded || !view->layouts.bytes[kernel]) continue;
        const double cost =
            kernel == TBN_PLANES ? tbn_planes_cost(view, matrix) : tbn_scan_cost(view, matrix);
        if (cost < best.cost && is_affordable(view, kernel, best.cost - cost))
            best = (choice){kernel, cost};
    }
    return best;
}

static tbn_status plan_as(tbn_view *view, const tbn_matrix *matrix, choice best) {
    const tbn_group *group = matrix->group;
    const bool has_matrix = best.kernel != TBN_KERNELS;
    if (has_matrix) {
        if (view->margin_levels == 0) TBN_TRY(tbn_margins_extend(view, 1));
        TBN_TRY(tbn_matrix_add(view, matrix, best.kernel, best.cost));
        if (matrix->terms == group->count) return TBN_OK;
    }
    for (size_t first = 0, end = 0; first < group->count; first = end) {
        const uint32_t extension = group->requests[first].extension;
        const size_t stop = TBN_MIN(group->count, first + MOST_TABLE_TERMS);
        while (end < stop && group->requests[end].extension == extension) end++;
        if (!has_matrix || !view->facts[extension].has_planes)
            TBN_TRY(plan_table(view, group, group->requests + first, end - first));
    }
    return TBN_OK;
}

/* How many requests come before those at the end that reach into the last stripe. */
static size_t before_last_stripe(const tbn_view *view, const tbn_matrix *matrix) {
    const uint32_t start = (matrix->end_plane - 1) / TBN_STRIPE_PLANES * TBN_STRIPE_PLANES;
    size_t count = matrix->group->count;
    for (; count > 0; count--) {
        const tbn_column_facts *column = &view->facts[matrix->group->requests[count - 1].extension];
        if (column->first_plane + tbn_plane_count(column) <= start) break;
    }
    return count;
}

/* A scan pays for whole stripes, so a last one with few planes may be better counted apart. */
tbn_status tbn_plan(tbn_view *view, const tbn_group *group) {
    const tbn_matrix matrix = tbn_matrix_of(view, group);
    const choice best = choose_for_matrix(view, &matrix);
    const size_t cut = best.kernel == TBN_SCAN ? before_last_stripe(view, &matrix) : 0;
    if (cut == 0 || cut == group->count) return plan_as(view, &matrix, best);
    tbn_group head = *group, tail = *group;
    head.count = cut;
    tail.requests += cut;
    tail.count -= cut;
    const tbn_matrix rest = tbn_matrix_of(view, &tail);
    const choice for_rest = choose_for_matrix(view, &rest);
    if (tbn_scan_cost(view, &rest) - for_rest.cost < LEAST_SAVING * best.cost)
        return plan_as(view, &matrix, best);
    const tbn_matrix most = tbn_matrix_of(view, &head);
    const choice for_most = choose_for_matrix(view, &most);
    if (for_most.cost + for_rest.cost >= best.cost) return plan_as(view, &matrix, best);
    TBN_TRY(plan_as(view, &most, for_most));
    return plan_as(view, &rest, for_rest);
}
