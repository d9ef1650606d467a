#include "count/function.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/view.h"

enum {
    FINEST_SCALE = 46,
    FAINT_SCALE = 40,
    COARSEST_SCALE = 33,
    SUM_BITS = 80,
    MEMO_SUM_BITS = 64
};
enum { MOST_POOL_VALUES = 2 << 20, LARGEST_MEMOS_A_POOL = 8 };

/* A function is at most 24 for each unit of weight. lnG adds up to -ln n for a cell below 1, which
 * is under 8 unless the cell's rows are light, and under 32 even then. With a sign, that is 6 bits.
 *
 * Cells with equal counts round the same way, and each may add as little as a third of a nat to a
 * score. So a view that would have fewer than COARSEST_SCALE bits in a memo does without, and uses
 * all the bits of a sum. Cells below a quarter may add nearly nothing, and need FAINT_SCALE. */
void tbn_functions_init(tbn_functions *functions, const tbn_view *view) {
    const uint64_t size =
        TBN_MAX(view->total / TBN_WEIGHT_ONE, view->row_count) + view->light_count;
    const int whole_bits = 64 - __builtin_clzll(size) + 6;
    const bool is_short =
        MEMO_SUM_BITS - whole_bits >= (view->cell_bits > 2 ? FAINT_SCALE : COARSEST_SCALE);
    const int scale = (is_short ? MEMO_SUM_BITS : SUM_BITS) - whole_bits;
    *functions = (tbn_functions){.scale = TBN_MIN(scale, FINEST_SCALE),
                                 .has_memos = is_short && !view->fractional};
}

void tbn_functions_destroy(tbn_functions *functions) {
    for (size_t i = 0; i < functions->numbers.count; i++) free(functions->entries[i].nodes);
    free(functions->entries);
    tbn_map_clear(&functions->numbers);
}

tbn_status tbn_functions_follow(tbn_context *context, tbn_functions *own,
                                const tbn_functions *leader) {
    TBN_TRY(TBN_RESERVE(context, own->entries, own->capacity, leader->count));
    for (; own->count < leader->count; own->count++) {
        const tbn_function_entry *entry = &leader->entries[own->count];
        tbn_function function = entry->function;
        function.memo = function.memo_size = 0;
        own->entries[own->count] = (tbn_function_entry){
            .function = function, .nodes = entry->nodes, .node_count = entry->node_count};
    }
    return TBN_OK;
}

tbn_real tbn_real_from_double(double x) {
    const uint64_t whole = (uint64_t)x;
    return (tbn_real){whole, (uint64_t)((x - (double)whole) * 0x1p64)};
}

tbn_function tbn_rising_function(double prior) {
    const tbn_real start = tbn_real_from_double(prior);
    const tbn_wide origin = tbn_fixed_log_gamma((tbn_real){start.whole + 1, start.fraction});
    return (tbn_function){.kind = TBN_FUNCTION_RISING, .prior = start, .origin = origin};
}

static tbn_status sample_curve(tbn_view *view, tbn_curve curve, double parameter,
                               tbn_function_entry *entry) {
    entry->function.kind = TBN_FUNCTION_CURVED;
    entry->node_count = tbn_curve_index(view->total / TBN_WEIGHT_ONE + 1) + 5;
    TBN_TRY(TBN_ALLOCATE(view->context, entry->nodes, entry->node_count));
    const double largest = curve(tbn_curve_node(entry->node_count - 1), parameter);
    const int scale = TBN_MIN(TBN_LOG_BITS - ilogb(largest + 1), FINEST_SCALE);
    entry->function.curve_scale = (uint32_t)scale;
    for (uint32_t i = 0; i < entry->node_count; i++)
        entry->nodes[i] = llround(ldexp(curve(tbn_curve_node(i), parameter), scale));
    return TBN_OK;
}

static tbn_status find(tbn_view *view, tbn_function_kind kind, tbn_curve curve, double parameter,
                       uint32_t *number) {
    tbn_functions *functions = &view->functions;
    uint64_t bits;
    memcpy(&bits, &parameter, sizeof bits);
    const tbn_digest key = tbn_digest_of(kind + (uintptr_t)curve, TBN_ROLE_KIND) +
                           tbn_digest_of(bits, TBN_ROLE_PARAMETER);
    *number = tbn_map_find(&functions->numbers, key);
    if (*number != TBN_ABSENT) return TBN_OK;

    *number = functions->numbers.count;
    TBN_TRY(TBN_RESERVE(view->context, functions->entries, functions->capacity, *number + 1));
    tbn_function_entry *entry = &functions->entries[*number];
    *entry = (tbn_function_entry){.function.kind = kind};
    if (kind == TBN_FUNCTION_RISING) entry->function = tbn_rising_function(parameter);
    if (curve) TBN_TRY(sample_curve(view, curve, parameter, entry));
    const tbn_status status = tbn_map_add(view->context, &functions->numbers, key);
    if (status != TBN_OK) free(entry->nodes);
    functions->count = functions->numbers.count;
    return status;
}

tbn_status tbn_function_entropy(tbn_view *view, tbn_curve curve, double parameter,
                                uint32_t *number) {
    return find(view, TBN_FUNCTION_ENTROPY, curve, parameter, number);
}

tbn_status tbn_function_rising(tbn_view *view, double prior, uint32_t *number) {
    return find(view, TBN_FUNCTION_RISING, NULL, prior, number);
}

/* The pool takes at most a small share of the device. */
static uint32_t pool_size(const tbn_view *view) {
    return (uint32_t)TBN_MIN(view->device->memory / 128 / sizeof(uint64_t), MOST_POOL_VALUES);
}

static uint32_t largest_memo(const tbn_view *view) {
    return pool_size(view) / LARGEST_MEMOS_A_POOL;
}

/* A memo of m values costs the host m evaluations. A table of weight N has at most N / m cells past
 * it, which the device evaluates, so m = sqrt(tables N) balances the two. A GPU evaluates so much
 * faster than the host that far less is worth it. */
static uint32_t worthwhile_size(const tbn_view *view, const tbn_function_entry *entry) {
    if (!view->functions.has_memos) return 1;
    const double weight = (double)tbn_weight_as_cell(view, view->total);
    const double balance = sqrt(entry->tables * weight) / (view->driver->is_cpu ? 3 : 16);
    return (uint32_t)TBN_MIN(TBN_MIN(balance, entry->cells / 4) + 1,
                             TBN_MIN(weight + 1, largest_memo(view)));
}

static tbn_status extend_memo(tbn_view *view, tbn_function_entry *entry, tbn_memo_update *update) {
    tbn_memo *pool = &view->residence->memo;
    tbn_function *function = &entry->function;
    if (entry->memo_generation != pool->generation) function->memo = function->memo_size = 0;
    const uint32_t size = worthwhile_size(view, entry);
    const bool completes =
        size > function->memo_size && size > tbn_weight_as_cell(view, view->total);
    if ((size < 3 * function->memo_size && !completes) || size > pool_size(view) - pool->used)
        return TBN_OK;
    TBN_TRY(TBN_RESERVE(view->context, update->values, update->capacity, update->count + size));
    uint64_t *values = update->values + update->count;
    values[0] = 0;
    for (uint32_t n = 1; n < size; n++)
        values[n] = tbn_function_at(function, entry->nodes, tbn_real_of_cell(n, view->cell_bits),
                                    view->functions.scale)
                        .low;
    entry->memo_generation = pool->generation;
    function->memo = pool->used;
    function->memo_size = size;
    pool->used += size;
    update->count += size;
    return TBN_OK;
}

tbn_status tbn_memo_prepare(tbn_view *view, const uint32_t *numbers, size_t count,
                            tbn_memo_update *update) {
    if (view->fractional) return TBN_OK;
    tbn_memo *pool = &view->residence->memo;
    TBN_TRY(
        tbn_buffer_reserve_sparse(view->driver, &pool->values, pool_size(view) * sizeof(uint64_t)));
    if (pool->used > pool_size(view) - largest_memo(view)) tbn_memo_forget(pool);
    const uint32_t start = pool->used;
    update->count = 0;
    for (size_t i = 0; i < count; i++) {
        tbn_function_entry *entry = &view->functions.entries[numbers[i]];
        TBN_TRY(extend_memo(view, entry, update));
        /* One that found no room shares the 0 with which the pool starts. */
        entry->function.memo_size = TBN_MAX(entry->function.memo_size, 1);
    }
    if (update->count == 0) return TBN_OK;
    return tbn_buffer_write(view->driver, &pool->values, start * sizeof(uint64_t), update->values,
                            update->count * sizeof(uint64_t));
}

void tbn_memo_forget(tbn_memo *pool) {
    pool->used = 0;
    pool->generation++;
}
