/* The probability that a model gives to rows, complete or not. docs/models.md has the method. */
#ifndef TALLYBN_EVIDENCE_H
#define TALLYBN_EVIDENCE_H

#include <tallybn/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With w = p(row, z) / q(z) for a draw z of a row's unknown cells, the Renyi bound is the mean over
 * `repeats` of ln(the mean over `samples` of w^(1 - alpha)) / (1 - alpha). */
typedef struct tbn_evidence_options {
    size_t size; /* set by tbn_evidence_options_init */
    /* 0, the default, is exact where inference fits in `memory`, and draws 1,000 elsewhere. Any
     * other number asks for the bound. Where a memory reads unknown cells, it is the most of their
     * completions that are kept, by default 256, and `alpha` and `refits` are not used. */
    uint32_t samples;
    double alpha;     /* from 0, the default and the importance-weighted bound, to 1, the ELBO */
    uint32_t repeats; /* 4 */
    /* Rounds that fit a factorised q to each row first. With 0, the default, q is likelihood
     * weighting. */
    uint32_t refits;
    uint64_t memory; /* most bytes for the factors of one row, on each thread; 256 MiB */
    uint64_t seed;
} tbn_evidence_options;

TBN_API void tbn_evidence_options_init(tbn_evidence_options *options);
TBN_API TBN_MUST_CHECK tbn_status tbn_evidence_options_check(tbn_context *context,
                                                             const tbn_evidence_options *options);

/* It owns what it points to. */
typedef struct tbn_evidence {
    double log_evidence;   /* in nats, summed by the rows' weights; -inf if a row is impossible */
    double standard_error; /* of that sum, from the draws; 0 if it is exact */
    bool exact;
    double weight; /* of all the rows */
    size_t row_count;
    /* For each of the table's rows, without its weight. Steps of a sequence that share unknown
     * cells have one value, at the last of them, and 0 at the others. */
    double *row_log_evidence;
    size_t sampled_rows;    /* those that got the bound */
    size_t impossible_rows; /* those of probability 0, or that no draw agreed with */
} tbn_evidence;

/* The log probability of the known cells of each row or, under a dynamic model, of each sequence.
 * Columns and states are matched as by tbn_model_predict, and a node with no column is hidden.
 * A known cell that an experiment set adds no term.
 * `options` may be NULL. So may `device`, and a row that needs draws is then TBN_ERROR_NO_DEVICE.
 * A seed gives the same bits on every device. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_evidence(tbn_context *context, tbn_device *device,
                                                     const tbn_model *model, const tbn_table *table,
                                                     const tbn_evidence_options *options,
                                                     tbn_evidence **evidence);
TBN_API void tbn_evidence_destroy(tbn_evidence *evidence);

#ifdef __cplusplus
}
#endif
#endif
