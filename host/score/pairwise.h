/* Information between columns that have a state for their gaps, on the rows that show them all. */
#ifndef TBN_SCORE_PAIRWISE_H
#define TBN_SCORE_PAIRWISE_H

#include <tallybn/info.h>

/* Whether the last state of a view's column stands for its gaps. */
bool tbn_view_hides_gaps(const tbn_view *view, uint32_t column);

typedef struct tbn_pair_sums {
    double gain;   /* the information, times the weight */
    double weight; /* of the rows with no gap in the pair or in what is given */
} tbn_pair_sums;

/* Where x is y, the information is that column's entropy. */
TBN_MUST_CHECK tbn_status tbn_pairs_measure(tbn_view *view, const tbn_pair *pairs, size_t count,
                                            tbn_pair_sums *sums);

#endif
