/* Local scores of families, in nats, higher being better. A score depends only on the data and the
 * options: not on the device, the batch, or the order of rows, columns or parents. */
#ifndef TALLYBN_SCORE_H
#define TALLYBN_SCORE_H

#include <tallybn/view.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_scorer tbn_scorer;

/* A child and its parents, as columns of a view. */
typedef struct tbn_family {
    uint32_t child;
    uint32_t parent_count;
    const uint32_t *parents;
} tbn_family;

/* Pseudo-counts for the score "bd". For the parent configuration `states`, which has one state for
 * each of `family->parents`, writes a positive pseudo-count for each state of the child. Called
 * only for configurations that occur. It must not count or score on the same table. */
typedef tbn_status (*tbn_prior_callback)(void *data, const tbn_family *family,
                                         const uint32_t *states, double *pseudo_counts);

typedef struct tbn_score_options {
    size_t size;              /* set by tbn_score_options_init */
    const char *name;         /* see tbn_score_name; "bic" by default */
    double ess;               /* bdeu, bds: the equivalent sample size; 1 */
    double penalty;           /* bic, mdl, ebic: nats a parameter; negative, the default: ln(N)/2 */
    double gamma;             /* ebic: 0.5 */
    double confidence;        /* mit: the level of its chi-square quantiles; 0.999 */
    double pseudo_count;      /* bd: the prior of every cell; 1 */
    tbn_prior_callback prior; /* bd: if not NULL, replaces `pseudo_count` */
    void *prior_data;
    size_t cache_bytes; /* most memory for remembered scores, or 0 to keep none; 128 MiB */
} tbn_score_options;

TBN_API void tbn_score_options_init(tbn_score_options *options);

/* Checks options without a scorer, so that a mistake shows before a table is read. */
TBN_API TBN_MUST_CHECK tbn_status tbn_score_options_check(tbn_context *context,
                                                          const tbn_score_options *options);

/* The name of score number `index`, or NULL past the last. */
TBN_API const char *tbn_score_name(size_t index);

/* Makes a scorer; `options` may be NULL. The view must outlive the scorer. If missing cells cost it
 * over half its rows, that is TBN_ERROR_INPUT, unless a mask or TBN_GAPS_DROP leaves those out. */
TBN_API TBN_MUST_CHECK tbn_status tbn_scorer_create(tbn_view *view,
                                                    const tbn_score_options *options,
                                                    tbn_scorer **scorer);
TBN_API void tbn_scorer_destroy(tbn_scorer *scorer);

/* Scores each family. `scores` has room for `count` values and is unspecified on failure.
 * Cost: at most one pass over the rows per family; families that share variables share work,
 * wherever they stand in the batch. */
TBN_API TBN_MUST_CHECK tbn_status tbn_scorer_score(tbn_scorer *scorer, const tbn_family *families,
                                                   size_t count, double *scores);

/* The families of `count` sets of `size` columns. A set makes one family for each member, whose
 * parents are the other members: `scores[i]` is the score of the child `columns[i]`. */
typedef struct tbn_score_block {
    size_t count;
    uint32_t size;
    const uint32_t *columns; /* `size` ascending columns for each set */
    const double *scores;    /* `size` scores for each set */
} tbn_score_block;

/* Receives a block, which is valid only during the call. The callback must not count or score on
 * the same table. Any status but TBN_OK stops the work and is returned. */
typedef tbn_status (*tbn_score_callback)(void *data, const tbn_score_block *block);

/* Scores every family of at most `max_parents` parents, in bounded memory. Sets arrive by size and
 * then in lexicographic order; how they are cut into blocks is unspecified. */
TBN_API TBN_MUST_CHECK tbn_status tbn_scorer_score_all(tbn_scorer *scorer, uint32_t max_parents,
                                                       tbn_score_callback callback, void *data);

/* How many families the scorer has computed, those found in its cache left out. */
TBN_API uint64_t tbn_scorer_family_count(const tbn_scorer *scorer);

/* A sum of scores that does not depend on the order of its terms. Start it as {0}. */
typedef struct tbn_total {
    uint64_t fixed[2];
    double overflow; /* terms past 2^50 nats, which only absurd penalties reach */
} tbn_total;

TBN_API void tbn_total_add(tbn_total *total, const double *scores, size_t count);
TBN_API double tbn_total_value(const tbn_total *total);

#ifdef __cplusplus
}
#endif
#endif
