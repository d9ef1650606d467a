#include "table/bins.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "table/number.h"

enum { MAX_BUCKET_BITS = 11, FEW_TALLIES = 32, MIN_SPARE_ROWS = 10 };

/* An integer that is ordered as the value is. */
static uint64_t key_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | (uint64_t)1 << 63);
}

static void sort_few(tbn_tally *tallies, size_t count) {
    for (size_t next = 1; next < count; next++) {
        const tbn_tally moved = tallies[next];
        size_t at = next;
        for (; at > 0 && tallies[at - 1].value > moved.value; at--) tallies[at] = tallies[at - 1];
        tallies[at] = moved;
    }
}

/* A radix sort from the highest bits in which the keys differ. Each level settles at least five. */
static void sort_many(tbn_tally *tallies, tbn_tally *spare, size_t count) {
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t at = 0; at < count; at++) {
        low = TBN_MIN(low, key_of(tallies[at].value));
        high = TBN_MAX(high, key_of(tallies[at].value));
    }
    if (low >= high) return;
    const int bits = TBN_MIN(MAX_BUCKET_BITS, 64 - __builtin_clzll(count));
    const int shift = TBN_MAX(0, 64 - __builtin_clzll(high - low) - bits);
    const size_t buckets = ((high - low) >> shift) + 1;
    uint32_t ends[(1 << MAX_BUCKET_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t at = 0; at < count; at++) ends[((key_of(tallies[at].value) - low) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < buckets; bucket++) ends[bucket] += ends[bucket - 1];
    for (size_t at = 0; at < count; at++)
        spare[ends[(key_of(tallies[at].value) - low) >> shift]++] = tallies[at];
    memcpy(tallies, spare, count * sizeof *tallies);
    for (size_t bucket = 0, start = 0; bucket < buckets; start = ends[bucket++])
        if (ends[bucket] - start > FEW_TALLIES)
            sort_many(tallies + start, spare, ends[bucket] - start);
}

tbn_status tbn_tallies_sort(tbn_context *context, tbn_tally *tallies, size_t *count) {
    if (*count > FEW_TALLIES) {
        tbn_tally *spare;
        TBN_TRY(TBN_ALLOCATE(context, spare, *count));
        sort_many(tallies, spare, *count);
        free(spare);
    }
    sort_few(tallies, *count); /* nothing is now far from its place */
    size_t distinct = 0;
    for (size_t at = 0; at < *count; at++) {
        if (distinct > 0 && tallies[distinct - 1].value == tallies[at].value)
            tallies[distinct - 1].weight += tallies[at].weight;
        else
            tallies[distinct++] = tallies[at];
    }
    *count = distinct;
    return TBN_OK;
}

/* The number in [low, high) that has the fewest decimals. */
static double roundest(double low, double high) {
    double scale = 1;
    for (int decimals = 0; decimals < 16; decimals++) {
        if (round(low * scale) / scale == low) break;
        const double cut = ceil(low * scale) / scale;
        if (cut >= low && cut < high) return cut + 0; /* never -0 */
        scale *= 10;
    }
    return low;
}

static uint32_t cut_widths(double low, double high, uint32_t bins, double *cuts) {
    const double width = high / bins - low / bins, slack = 1e-6 * width;
    uint32_t count = 0;
    for (uint32_t bin = 1; bin < bins; bin++) {
        const double cut = low + bin * width;
        cuts[count] = roundest(cut - slack, cut + slack);
        count += cuts[count] < high && (count == 0 || cuts[count] > cuts[count - 1]);
    }
    return count + 1;
}

/* Neighbouring values that get whole bins: one value that fills a bin, or all between two such. */
typedef struct stretch {
    size_t start, end;
    tbn_weight weight;
    uint32_t bins;
    bool heavy;
} stretch;

static size_t find_stretches(const tbn_tally *tallies, size_t count, double share,
                             stretch *stretches) {
    size_t found = 0;
    for (size_t at = 0; at < count; at++) {
        const bool heavy = (double)tallies[at].weight >= share;
        if (found == 0 || heavy || stretches[found - 1].heavy)
            stretches[found++] = (stretch){.start = at, .bins = 1, .heavy = heavy};
        stretches[found - 1].end = at + 1;
        stretches[found - 1].weight += tallies[at].weight;
    }
    return found;
}

/* Joins the lightest pair of neighbours. */
static void join_stretches(stretch *stretches, size_t count) {
    stretch *best = stretches;
    for (stretch *at = stretches; at + 1 < stretches + count; at++)
        if (at[0].weight + at[1].weight < best[0].weight + best[1].weight) best = at;
    best->end = best[1].end;
    best->weight += best[1].weight;
    memmove(best + 1, best + 2, (size_t)(stretches + count - best - 2) * sizeof *best);
}

/* Gives one more bin to the stretch whose bins then stay fullest. What heavy values leave over is
 * handed on, so that the few incomes above 0 are told apart, but not for a handful of rows. */
static bool add_bin(stretch *stretches, size_t count, double share) {
    stretch *best = NULL;
    double fullest = fmin(share / 2, MIN_SPARE_ROWS * (double)TBN_WEIGHT_ONE);
    for (stretch *at = stretches; at < stretches + count; at++) {
        const double fill = (double)at->weight / (at->bins + 1);
        if (at->bins < at->end - at->start && fill >= fullest) {
            best = at;
            fullest = fill;
        }
    }
    if (best) best->bins++;
    return best;
}

/* Cuts at the gap between values that is nearest each quantile of the stretch, and at its end. */
static uint32_t cut_stretch(const tbn_tally *tallies, size_t count, const stretch *part,
                            double *cuts) {
    uint32_t made = 0;
    tbn_weight below = 0;
    for (size_t at = part->start; at < part->end && at + 1 < count; at++) {
        below += tallies[at].weight;
        const double quantile = (double)part->weight * (made + 1) / part->bins;
        const bool nearest = (double)below + (double)tallies[at + 1].weight / 2 > quantile;
        if (at + 1 == part->end || (made + 1 < part->bins && nearest))
            cuts[made++] = roundest(tallies[at].value, tallies[at + 1].value);
    }
    return made;
}

uint32_t tbn_bins_choose(const tbn_tally *tallies, size_t count, tbn_binning binning, uint32_t bins,
                         double *cuts) {
    if (binning == TBN_BINNING_WIDTHS)
        return cut_widths(tallies[0].value, tallies[count - 1].value, bins, cuts);
    tbn_weight total = 0;
    for (size_t at = 0; at < count; at++) total += tallies[at].weight;
    if (total == 0) return 1;
    const double share = (double)total / bins;

    stretch stretches[2 * TBN_MAX_BINS + 1];
    size_t parts = find_stretches(tallies, count, share, stretches);
    for (; parts > bins; parts--) join_stretches(stretches, parts);
    for (size_t used = parts; used < bins && add_bin(stretches, parts, share);) used++;
    uint32_t made = 0;
    for (size_t part = 0; part < parts; part++)
        made += cut_stretch(tallies, count, &stretches[part], cuts + made);
    return made + 1;
}

tbn_status tbn_column_set_bins(tbn_context *context, tbn_table_column *column, const double *cuts,
                               const char *const *labels, uint32_t bins) {
    TBN_TRY(TBN_ALLOCATE(context, column->cuts, bins - 1));
    memcpy(column->cuts, cuts, (bins - 1) * sizeof *cuts);
    if (labels) return tbn_column_set_labels(context, column, labels, bins);
    TBN_TRY(tbn_column_allocate_labels(context, column, bins));
    for (uint32_t bin = 0; bin < bins; bin++) {
        char low[TBN_NUMBER_SIZE], high[TBN_NUMBER_SIZE], label[3 * TBN_NUMBER_SIZE];
        const bool last = bin + 1 == bins;
        snprintf(label, sizeof label, "(%s,%s%c",
                 bin ? tbn_number_write(cuts[bin - 1], low) : "-inf",
                 last ? "inf" : tbn_number_write(cuts[bin], high), last ? ')' : ']');
        TBN_TRY(TBN_COPY_TEXT(context, column->labels[bin], label));
    }
    return TBN_OK;
}
