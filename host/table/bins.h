/* Cutting measurements into bins. */
#ifndef TBN_TABLE_BINS_H
#define TBN_TABLE_BINS_H

#include <tallybn/read.h>

#include "table/table.h"

enum { TBN_MAX_BINS = 1000 };

/* A value and how often it occurs. */
typedef struct tbn_tally {
    double value;
    tbn_weight weight;
} tbn_tally;

/* Sorts by value, merges equal values, and lowers `count` to match. */
TBN_MUST_CHECK tbn_status tbn_tallies_sort(tbn_context *context, tbn_tally *tallies, size_t *count);

/* Chooses at most `bins` bins for one or more sorted, distinct values. Writes their cut points,
 * and returns how many bins there are. */
uint32_t tbn_bins_choose(const tbn_tally *tallies, size_t count, tbn_binning binning, uint32_t bins,
                         double *cuts);

/* Gives a column a copy of its cut points and, unless `labels` names the bins, labels such as
 * (2,7]. */
TBN_MUST_CHECK tbn_status tbn_column_set_bins(tbn_context *context, tbn_table_column *column,
                                              const double *cuts, const char *const *labels,
                                              uint32_t bins);

/* How many of the increasing `cuts` lie below `value`, which is its bin. */
static inline uint32_t tbn_bin_of(const double *cuts, uint32_t count, double value) {
    if (count == 0) return 0;
    uint32_t low = 0;
    for (; count > 1; count -= count / 2)
        low += count / 2 & -(uint32_t)(cuts[low + count / 2 - 1] < value);
    return low + (cuts[low] < value);
}

#endif
