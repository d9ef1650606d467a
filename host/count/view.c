#include "count/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/relief.h"
#include "device/discovery.h"

enum { MODE_SAMPLE = 128 };

void tbn_view_options_init(tbn_view_options *options) {
    *options = (tbn_view_options){.size = sizeof *options};
}

/* Any state would give the right counts, so a sample will do. */
static void find_mode(const tbn_table *table, uint32_t c, uint32_t *mode, float *share) {
    const tbn_table_column *column = &table->columns[c];
    const size_t sample = TBN_MIN(table->row_count, MODE_SAMPLE);
    uint32_t seen[TBN_NARROW_STATES] = {0};
    *mode = 0;
    for (size_t i = 0; i < sample; i++) {
        const uint32_t state = tbn_column_code(column, i * table->row_count / sample);
        if (state < TBN_NARROW_STATES && ++seen[state] > seen[*mode]) *mode = state;
    }
    *share = (float)seen[*mode] / (float)(sample + 1);
}

static void leave_residence(tbn_residence *residence) {
    if (!residence || --residence->references > 0) return;
    tbn_queue_destroy(&residence->queue);
    tbn_buffer_release(&residence->memo.values);
    tbn_buffer_release(&residence->source);
    free(residence->units);
    free(residence->modes);
    free(residence->shares);
    free(residence);
}

static tbn_status found_residence(tbn_view *view, const tbn_table *table) {
    TBN_TRY(TBN_ALLOCATE(view->context, view->residence, 1));
    tbn_residence *residence = view->residence;
    *residence = (tbn_residence){.references = 1, .table = table};
    TBN_TRY(TBN_ALLOCATE(view->context, residence->units, table->column_count + 1));
    TBN_TRY(TBN_ALLOCATE(view->context, residence->modes, table->column_count));
    TBN_TRY(TBN_ALLOCATE(view->context, residence->shares, table->column_count));
    for (uint32_t c = 0; c < table->column_count; c++) {
        find_mode(table, c, &residence->modes[c], &residence->shares[c]);
        residence->units[c + 1] =
            residence->units[c] + (uint32_t)tbn_code_size(table->columns[c].state_count);
    }
    return TBN_OK;
}

static tbn_status choose_columns(tbn_view *view, const tbn_view_options *options) {
    const tbn_table *table = view->residence->table;
    const size_t count = options->columns ? options->column_count : table->column_count;
    if (count == 0 || count > TBN_MAX_COLUMNS)
        return TBN_FAIL(view->context, count ? TBN_ERROR_LIMIT : TBN_ERROR_ARGUMENT,
                        "a view has from 1 to %d columns, not %zu", TBN_MAX_COLUMNS, count);
    view->column_count = (uint32_t)count;
    TBN_TRY(TBN_ALLOCATE(view->context, view->origins, count));
    TBN_TRY(TBN_ALLOCATE(view->context, view->facts, count));
    TBN_TRY(TBN_ALLOCATE(view->context, view->set, count));
    for (uint32_t c = 0; c < count; c++) {
        const tbn_view_column origin =
            options->columns ? options->columns[c] : (tbn_view_column){c, 0};
        if (origin.column >= table->column_count)
            return TBN_FAIL(view->context, TBN_ERROR_ARGUMENT,
                            "there is no column %u in a table of %u columns", origin.column,
                            table->column_count);
        view->origins[c] = origin;
        view->facts[c] =
            (tbn_column_facts){.digest = tbn_digest_of(c, TBN_ROLE_MEMBER),
                               .states = table->columns[origin.column].state_count,
                               .omitted_share = view->residence->shares[origin.column]};
    }
    return TBN_OK;
}

/* Marks the rows that count, and returns how many others would have but for a missing cell. */
static size_t mark_rows(tbn_view *view, const uint8_t *mask) {
    const tbn_table *table = view->residence->table;
    size_t first = 0, incomplete = 0;
    for (uint32_t c = 0; c < view->column_count; c++) first = TBN_MAX(first, view->origins[c].lag);
    for (size_t row = first; row < table->row_count; row++)
        view->used[row] = (!mask || mask[row]) && (!view->weights || view->weights[row]);
    for (uint32_t c = 0; c < view->column_count; c++) {
        const uint64_t *gaps = table->columns[view->origins[c].column].gaps;
        for (size_t word = 0; gaps && word < tbn_divide_up(table->row_count, 64); word++) {
            for (uint64_t bits = gaps[word]; bits; bits &= bits - 1) {
                const size_t row = 64 * word + (size_t)__builtin_ctzll(bits) + view->origins[c].lag;
                if (row >= table->row_count) break;
                incomplete += view->used[row];
                view->used[row] = 0;
            }
        }
    }
    return incomplete;
}

static void weigh_rows(tbn_view *view) {
    const size_t rows = view->residence->table->row_count;
    for (size_t row = 0; row < rows; row++) view->row_count += view->used[row];
    view->total = view->row_count * TBN_WEIGHT_ONE;
    view->bit_count = view->row_count;
    if (!view->weights) return;
    tbn_weight bits = 0;
    view->total = view->bit_count = 0;
    for (size_t row = 0; row < rows; row++) {
        const tbn_weight weight = view->used[row] ? view->weights[row] : 0;
        view->total += weight;
        view->bit_count += (size_t)__builtin_popcountll(weight);
        view->light_count += weight > 0 && weight < TBN_WEIGHT_ONE >> 11;
        bits |= weight;
    }
    /* Halves and quarters, such as the draws of EM, are counted as quickly as whole numbers. */
    view->cell_bits = 32 - __builtin_ctzll(bits | TBN_WEIGHT_ONE);
    view->fractional = tbn_weight_as_cell(view, view->total) > UINT32_MAX;
    if (view->fractional) view->cell_bits = 32;
    if (bits == TBN_WEIGHT_ONE) view->weights = NULL;
}

tbn_status tbn_view_require_most_rows(const tbn_view *view) {
    const tbn_table *table = view->residence->table;
    if (view->incomplete <= view->row_count || (table->drop_gaps && view->row_count)) return TBN_OK;
    const char *worst = NULL;
    size_t most = 0;
    for (uint32_t c = 0; c < view->column_count; c++) {
        const tbn_table_column *column = &table->columns[view->origins[c].column];
        const size_t gaps = tbn_column_gap_count(column, table->row_count);
        if (gaps > most) worst = column->name;
        most = TBN_MAX(most, gaps);
    }
    return TBN_FAIL(view->context, TBN_ERROR_INPUT,
                    "%zu of %zu rows have a missing cell, most often in \"%s\" (%zu). Use fewer "
                    "columns (--columns, --drop), or fill the gaps first (tallybn fill --draw)%s",
                    view->incomplete, view->incomplete + view->row_count, worst, most,
                    view->row_count ? "; --gaps drop takes the few complete rows" : "");
}

static tbn_status choose_rows(tbn_view *view, const tbn_view_options *options, bool notify) {
    const tbn_table *table = view->residence->table;
    view->weights = table->weights;
    if (options->weights) {
        TBN_TRY(TBN_ALLOCATE(view->context, view->own_weights, table->row_count));
        TBN_TRY(tbn_weights_round(view->context, options->weights, table->row_count,
                                  view->own_weights));
        view->weights = view->own_weights;
    }
    TBN_TRY(TBN_ALLOCATE(view->context, view->used, table->row_count));
    const size_t incomplete = view->incomplete = mark_rows(view, options->mask);
    weigh_rows(view);
    if (view->row_count == 0 && incomplete) return tbn_view_require_most_rows(view);
    if (view->row_count == 0)
        return TBN_FAIL(view->context, TBN_ERROR_INPUT, "there are no rows to count");
    if (incomplete && notify)
        tbn_notice(view->context, "using the %zu complete row%s of %zu; %zu %s a missing cell",
                   view->row_count, view->row_count == 1 ? "" : "s", view->row_count + incomplete,
                   incomplete, incomplete == 1 ? "has" : "have");
    if (view->row_count == table->row_count) {
        free(view->used);
        view->used = NULL;
    }
    return TBN_OK;
}

static tbn_status fill(tbn_view *view, const tbn_table *table, const tbn_view_options *options,
                       bool notify) {
    TBN_TRY(tbn_check_options_size(view->context, options->size, sizeof *options,
                                   "tbn_view_options_init"));
    if (options->method > TBN_METHOD_HASH)
        return TBN_FAIL(view->context, TBN_ERROR_ARGUMENT, "unknown counting method");
    view->method = options->method;
    if (!view->residence) TBN_TRY(found_residence(view, table));
    TBN_TRY(choose_columns(view, options));
    TBN_TRY(choose_rows(view, options, notify));
    TBN_TRY(tbn_device_kernels(view->device, view->fractional, &view->kernels));
    tbn_functions_init(&view->functions, view);
    return TBN_OK;
}

tbn_status tbn_view_lay_out(tbn_view *view) {
    const tbn_phase phase = tbn_enter_phase(view->context, TBN_PHASE_LOAD);
    tbn_status status = TBN_OK;
    for (tbn_view *twin = view; twin && status == TBN_OK; twin = twin->twin) {
        if (twin->layouts.slabs) continue;
        tbn_thin_views(twin);
        status = tbn_layouts_create(twin);
        if (status != TBN_OK) tbn_layouts_destroy(&twin->layouts);
    }
    tbn_enter_phase(view->context, phase);
    return status;
}

/* Makes a view on each device from `device` up to `end`. `source` is NULL, or has a twin on each.
 */
static tbn_status make_twins(tbn_device *device, const tbn_device *end, const tbn_table *table,
                             const tbn_view *source, const tbn_view_options *options,
                             tbn_view **first) {
    for (tbn_view **link = first; device != end; device = device->next, link = &(*link)->twin) {
        tbn_driver *driver = &device->driver;
        TBN_TRY(TBN_ALLOCATE(driver->context, *link, 1));
        **link = (tbn_view){.context = driver->context, .device = device, .driver = driver};
        LIST_INSERT_HEAD(&device->views, *link, on_device);
        if (source) {
            (*link)->residence = source->residence;
            source->residence->references++;
        }
        TBN_TRY(fill(*link, table, options, link == first && !source));
        if (source) source = source->twin;
    }
    return TBN_OK;
}

static tbn_status create(tbn_device *device, const tbn_device *end, const tbn_table *table,
                         const tbn_view *source, const tbn_view_options *options, tbn_view **view) {
    tbn_context *context = device->driver.context;
    tbn_view_options defaults;
    tbn_view_options_init(&defaults);
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_LOAD);
    tbn_status status;
    unsigned failures = 0;
    *view = NULL;
    TBN_TRY_GOTO(make_twins(device, end, table, source, options ? options : &defaults, view));
    do {
        status = tbn_view_lay_out(*view);
    } while (tbn_relieve_devices(*view, status, &failures));
done:
    tbn_enter_phase(context, phase);
    if (status == TBN_OK) return TBN_OK;
    tbn_view_destroy(*view);
    *view = NULL;
    return status;
}

tbn_status tbn_view_create_now(tbn_device *device, const tbn_table *table,
                               const tbn_view_options *options, tbn_view **view) {
    return create(device, device->next, table, NULL, options, view);
}

tbn_status tbn_view_create(tbn_device *device, const tbn_table *table,
                           const tbn_view_options *options, tbn_view **view) {
    *view = NULL;
    TBN_TRY(tbn_device_wait(device));
    return create(device, NULL, table, NULL, options, view);
}

tbn_status tbn_view_derive(tbn_view *source, const tbn_view_options *options, tbn_view **view) {
    *view = NULL;
    TBN_TRY(tbn_check_not_forked(source->context));
    return create(source->device, NULL, source->residence->table, source, options, view);
}

static void destroy_alone(tbn_view *view) {
    LIST_REMOVE(view, on_device);
    tbn_layouts_destroy(&view->layouts);
    tbn_functions_destroy(&view->functions);
    tbn_buffer_release(&view->margins);
    leave_residence(view->residence);
    free(view->origins);
    free(view->facts);
    free(view->set);
    free(view->columns);
    free(view->used);
    free(view->own_weights);
    free(view);
}

void tbn_view_destroy(tbn_view *view) {
    while (view) {
        tbn_view *twin = view->twin;
        destroy_alone(view);
        view = twin;
    }
}

const tbn_table *tbn_view_table(const tbn_view *view) {
    return view->residence->table;
}

uint32_t tbn_view_column_count(const tbn_view *view) {
    return view->column_count;
}

tbn_view_column tbn_view_column_source(const tbn_view *view, uint32_t column) {
    return view->origins[column];
}

uint32_t tbn_view_state_count(const tbn_view *view, uint32_t column) {
    return view->facts[column].states;
}

size_t tbn_view_row_count(const tbn_view *view) {
    return view->row_count;
}

double tbn_view_weight(const tbn_view *view) {
    return (double)view->total / (double)TBN_WEIGHT_ONE;
}
