/* Entropy, mutual information and tests of independence, in nats, from the frequencies of a view.
 * Like scores, they come in batches and do not depend on the device or on any order. If the table
 * was read with `pairwise`, each is taken on the rows that are complete in its own columns. */
#ifndef TALLYBN_INFO_H
#define TALLYBN_INFO_H

#include <stdio.h>

#include <tallybn/score.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_info tbn_info;

/* The view must outlive the result, which remembers what it has counted. */
TBN_API TBN_MUST_CHECK tbn_status tbn_info_create(tbn_view *view, tbn_info **info);
TBN_API void tbn_info_destroy(tbn_info *info);

/* The entropy of each family's child given its parents. */
TBN_API TBN_MUST_CHECK tbn_status tbn_info_entropy(tbn_info *info, const tbn_family *families,
                                                   size_t count, double *entropies);

/* Two columns, and others that are held fixed. All are distinct. */
typedef struct tbn_pair {
    uint32_t x, y;
    tbn_set given;
} tbn_pair;

typedef struct tbn_dependence {
    double information; /* MI(x; y | given), never negative */
    double statistic;   /* G2: twice that, times the weight */
    double degrees;     /* of freedom, from the declared states */
    double p_value;     /* the chi-square tail; 1 if the statistic is 0 */
    double weight;      /* of the rows that were measured */
} tbn_dependence;

/* Tests each pair for independence. Pairs that share columns share work. */
TBN_API TBN_MUST_CHECK tbn_status tbn_info_test(tbn_info *info, const tbn_pair *pairs, size_t count,
                                                tbn_dependence *results);

/* Fills a symmetric matrix, with a row for each column of the view, with MI(x; y | given). Its
 * diagonal holds H(x | given), and the rows of the given columns hold 0. */
TBN_API TBN_MUST_CHECK tbn_status tbn_info_matrix(tbn_info *info, tbn_set given, double *matrix);

/* What tbn_info_test gives for a pair whose information is from the latest tbn_info_matrix. */
TBN_API tbn_dependence tbn_info_assess(const tbn_info *info, const tbn_pair *pair,
                                       double information);

/* Draws the first `count` rows and columns of such a matrix as an SVG heat map. More than 2,000 is
 * TBN_ERROR_LIMIT. The caller checks the stream. */
TBN_API TBN_MUST_CHECK tbn_status tbn_info_draw(tbn_context *context, const tbn_view *view,
                                                const double *matrix, uint32_t count, FILE *stream);

#ifdef __cplusplus
}
#endif
#endif
