/* The engine counts each bit of a weight apart, or else adds whole weights row by row, so a table
 * with long weights is up to ten times slower to search. A search does as well on weights of two
 * bits, and then needs only a climb on the true ones. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "learn/series.h"

enum {
    FEWEST_ROWS = 4000,
    LONG_BITS = 6,  /* set in the mean weight */
    RANGE_BITS = 8, /* a weight further below the largest than this is lost */
    MOST_LOSS = 16  /* the rounding may change one part in this many of the total */
};

static tbn_weight weight_of(const tbn_table *table, tbn_job_rows rows, size_t row) {
    if (rows.mask && !rows.mask[row]) return 0;
    const double weight = rows.weights ? rows.weights[row] : tbn_table_row_weight(table, row);
    return (tbn_weight)(weight * TBN_WEIGHT_ONE);
}

static int top_bit(tbn_weight weight) {
    return 63 - __builtin_clzll(weight | 1);
}

/* Depends on the weight alone, and not on the order of the rows. */
static tbn_weight shorten(tbn_weight weight, int lowest_bit) {
    const tbn_weight step = (tbn_weight)1 << TBN_MAX(top_bit(weight) - 1, lowest_bit);
    return (weight + step / 2) & -step;
}

/* Leaves `rounded` NULL if short weights would save little time, or stray too far. */
static tbn_status round_weights(const tbn_job *job, tbn_job_rows rows, double **rounded) {
    const tbn_table *table = job->table;
    tbn_weight total = 0, short_total = 0, largest = 0;
    size_t count = 0, bits = 0;
    *rounded = NULL;
    for (size_t row = 0; (rows.weights || table->weights) && row < table->row_count; row++) {
        const tbn_weight weight = weight_of(table, rows, row);
        total += weight;
        largest |= weight;
        count += weight > 0;
        bits += (size_t)__builtin_popcountll(weight);
    }
    /* Past 2^31, rounding up could pass the limit on the total. */
    if (count < FEWEST_ROWS || bits < LONG_BITS * count || top_bit(total) == 63) return TBN_OK;
    const int lowest_bit = TBN_MAX(top_bit(largest) - RANGE_BITS, 0);
    for (size_t row = 0; row < table->row_count; row++)
        short_total += shorten(weight_of(table, rows, row), lowest_bit);
    if (TBN_MAX(total, short_total) - TBN_MIN(total, short_total) > total / MOST_LOSS)
        return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(job->context, *rounded, table->row_count));
    for (size_t row = 0; row < table->row_count; row++)
        (*rounded)[row] = (double)shorten(weight_of(table, rows, row), lowest_bit) / TBN_WEIGHT_ONE;
    return TBN_OK;
}

/* What was proved of the rounded weights must be proved again. An early stop keeps their graph. */
static tbn_status refine(tbn_job *job, const tbn_job_rows *rows, tbn_learn_options options,
                         const tbn_learned *rough, tbn_learned **learned) {
    const bool is_over = tbn_stop_is_early(rough->stopped);
    options.start = rough->graph;
    options.search = rough->stopped == TBN_STOP_OPTIMUM ? rough->search : "hc";
    tbn_status status =
        is_over ? TBN_CANCELLED : tbn_job_solve(job, rows, &options, 0, true, learned);
    if (status == TBN_CANCELLED) {
        const bool allowed = tbn_allow_cancelling(job->context, false);
        status = tbn_job_solve(job, rows, &options, 0, false, learned);
        tbn_allow_cancelling(job->context, allowed);
        if (status == TBN_OK) (*learned)->stopped = is_over ? rough->stopped : TBN_STOP_INTERRUPTED;
    }
    TBN_TRY(status);
    (*learned)->search = rough->search;
    (*learned)->families += rough->families;
    if (!tbn_stop_is_early((*learned)->stopped)) (*learned)->stopped = rough->stopped;
    return TBN_OK;
}

/* A search from a given graph keeps the true weights, so that it cannot end below that graph. */
tbn_status tbn_job_search_rounded(tbn_job *job, const tbn_job_rows *rows,
                                  const tbn_learn_options *options, uint64_t stream,
                                  tbn_learned **learned) {
    const double start = tbn_now();
    tbn_job_rows rounded = rows ? *rows : job->rows;
    double *weights = NULL;
    *learned = NULL;
    if (!options->start && !(options->search && strcmp(options->search, "exact") == 0))
        TBN_TRY(round_weights(job, rounded, &weights));
    if (!weights) return tbn_job_solve(job, rows, options, stream, true, learned);
    rounded.weights = weights;
    tbn_learned *rough;
    tbn_status status = tbn_job_solve(job, &rounded, options, stream, true, &rough);
    free(weights);
    tbn_learn_options rest = *options;
    if (rest.time_limit > 0) rest.time_limit = fmax(rest.time_limit + start - tbn_now(), 1e-9);
    if (status == TBN_OK) status = refine(job, rows, rest, rough, learned);
    tbn_learned_destroy(rough);
    return status;
}
