/* Which score suits a table, by cross-validation. docs/confidence.md has the method. */
#ifndef TALLYBN_VALIDATION_H
#define TALLYBN_VALIDATION_H

#include <tallybn/learn.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TBN_DEFAULT_SCORES "bic,aic,bdeu,bdeu:10,bds,k2,fnml,qnml"
enum { TBN_DEFAULT_FOLDS = 5 };

/* Sets the score of `options` from a name or, with its `ess`, from a text like "bdeu:10" or
 * "bds:10", and checks them. */
TBN_API TBN_MUST_CHECK tbn_status tbn_score_options_parse(tbn_context *context, const char *text,
                                                          tbn_score_options *options);

typedef struct tbn_ranked_score {
    size_t index;          /* in the list of scores */
    double log_loss;       /* nats for each held-out row; infinite if a model ruled one out */
    double standard_error; /* of its distance from the best, over the folds; NaN with only one */
    double arcs;           /* their mean number */
} tbn_ranked_score;

/* It owns what it points to. */
typedef struct tbn_ranking {
    tbn_ranked_score *scores; /* best first; equals keep their order */
    size_t count;
    uint32_t folds; /* that were finished */
    size_t rows;    /* that were used */
} tbn_ranking;

/* Deals the rows into `folds`. For each fold and score, learns and fits a network on the other rows
 * as tbn_learn would, and tests it on the fold. `options` may be NULL; its score, prior network and
 * bootstrap are not read, and its time limit is for each search. A call that is cancelled once a
 * fold is finished still returns TBN_OK. Cost: `count` times `folds` searches, and one upload. */
TBN_API TBN_MUST_CHECK tbn_status tbn_rank_scores(tbn_context *context, tbn_device *device,
                                                  const tbn_table *table,
                                                  const tbn_learn_options *options,
                                                  const tbn_score_options *scores, size_t count,
                                                  uint32_t folds, tbn_ranking **ranking);
TBN_API void tbn_ranking_destroy(tbn_ranking *ranking);

#ifdef __cplusplus
}
#endif
#endif
