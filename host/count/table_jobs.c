/* The host's side of histograms and hash tables, which count one table at a time. */
#include <math.h>

#include "base/memory.h"
#include "count/methods.h"

/* The unit of work is one row's increment; each column adds a little for the key. In the CPU
 * shape, a row past the last whole block costs three. */
double tbn_histogram_cost(const tbn_view *view, uint32_t size, double cells) {
    const tbn_rates *rates = &view->kernels->rates;
    if (size > TBN_MAX_AXES || 2 * cells > (double)tbn_job_cell_limit(view)) return INFINITY;
    const size_t loose = view->device->lanes == 1 ? view->row_count % TBN_ROW_ALIGNMENT : 0;
    return rates->work[TBN_HISTOGRAM] * (double)(view->row_count + 2 * loose) * (1 + size / 12.0) +
           rates->cell * cells;
}

static double most_occupied(const tbn_view *view, double cells) {
    return TBN_MIN(cells, (double)view->row_count);
}

/* The unit of work is one row's insertion. */
double tbn_hash_cost(const tbn_view *view, uint32_t size, double cells) {
    const tbn_rates *rates = &view->kernels->rates;
    return rates->work[TBN_HASH] * (double)view->row_count * (1 + size / 32.0) +
           rates->cell * 2 * most_occupied(view, cells);
}

/* Packs the columns into key words, and returns how many that takes. `ends` may be NULL. */
static uint32_t pack_keys(const tbn_view *view, tbn_set set, uint32_t *ends) {
    uint32_t words = 0;
    uint64_t keys = 1;
    for (uint32_t i = 0; i < set.size; i++) {
        const uint32_t states = view->facts[set.columns[i]].states;
        keys *= states;
        if (keys <= UINT32_MAX) continue;
        if (ends) ends[words] = i;
        words++;
        keys = states;
    }
    if (ends) ends[words] = set.size;
    return words + 1;
}

/* A table is at most half full, or two thirds if that lets it fit. One that is larger still is
 * counted in parts. */
static tbn_status size_hash_table(const tbn_view *view, const tbn_lone_table *table, tbn_job *job) {
    const double keys = most_occupied(view, table->cells);
    job->key_words = pack_keys(view, table->set, NULL);
    if (job->key_words > TBN_MAX_KEY_WORDS)
        return TBN_FAIL(view->context, TBN_ERROR_LIMIT,
                        "a table of %u columns is past the limit of about 2^8000 cells",
                        table->set.size);
    job->stride += (uint32_t)tbn_divide_up(job->key_words * sizeof(uint32_t), tbn_cell_size(view));
    const size_t most = tbn_job_cell_limit(view) / job->stride;
    job->lines = (uint32_t)TBN_MIN((size_t)(2 * keys) + TBN_LINE_ALIGNMENT, most);
    if (job->lines < 1.5 * keys) job->parts = (uint32_t)ceil(2 * keys / job->lines);
    return TBN_OK;
}

static bool serves(const tbn_lone_table *table, tbn_kernel kernel, const tbn_request *request) {
    return (kernel == TBN_HISTOGRAM && table->without == TBN_NO_COLUMN) ||
           request->without == table->without;
}

static void write_job(const tbn_view *view, const tbn_lone_table *table, tbn_kernel kernel,
                      tbn_job_space space) {
    for (size_t i = 0; i < table->set.size; i++) space.columns[i] = table->set.columns[i];
    if (kernel == TBN_HASH) pack_keys(view, table->set, space.columns + table->set.size);
    for (size_t i = 0; i < table->count; i++) {
        const tbn_request *request = &table->requests[i];
        if (!serves(table, kernel, request)) continue;
        const uint16_t axis = tbn_axis_of(table->set, request->without);
        if (table->sums) space.job->axes |= 1u << axis;
        *space.terms++ = (tbn_term){.function = request->function, .axis = axis};
        *space.tags++ = request->tag;
    }
}

tbn_status tbn_table_add(tbn_view *view, const tbn_lone_table *table, tbn_kernel kernel,
                         double cost) {
    tbn_job job = {.size = table->set.size, .stride = 1, .parts = 1};
    for (size_t i = 0; i < table->count; i++)
        job.term_count += serves(table, kernel, &table->requests[i]);
    if (job.term_count == 0) return TBN_OK;
    if (kernel == TBN_HASH)
        TBN_TRY(size_hash_table(view, table, &job));
    else
        job.lines = (uint32_t)table->cells;
    /* The method's cost allows for the two terms of one family. */
    if (job.term_count > 2) cost += view->kernels->rates.cell * job.lines * (job.term_count - 2);
    const size_t cells = (size_t)job.lines * (kernel == TBN_HASH ? job.stride : 2);
    for (job.part = 0; job.part < job.parts; job.part++) {
        tbn_job_space space;
        TBN_TRY(tbn_queue_add(view, kernel, &job, cells, cost, table->sums, &space));
        write_job(view, table, kernel, space);
    }
    return TBN_OK;
}
