/* The guess-and-forget model on plain arrays: its likelihood, its gradient and its predictions. */
#ifndef TBN_MEMORY_ANSWER_LIKELIHOOD_H
#define TBN_MEMORY_ANSWER_LIKELIHOOD_H

#include <math.h>

#include <tallybn/answers.h>

#include "base/context.h"

typedef enum tbn_answer { TBN_WRONG, TBN_RIGHT, TBN_UNGRADED } tbn_answer;

/* A kind of earlier step, such as a right answer to the same item. One at lag l adds to the logit
 * the filter at l, times the sum of factors[k] * weight number weights[k]. */
typedef struct tbn_channel {
    uint32_t weights[2];
    double factors[2];
} tbn_channel;

/* What a row takes from an item whose ease is known to within a normal error. Its logit gains
 * `ease` times the parameter "ease spread", and is then multiplied by `damping`. */
typedef struct tbn_row_ease {
    float ease, damping;
} tbn_row_ease;

/* Averaging a logistic over a normal error is close to flattening it (MacKay, 1992). */
static inline tbn_row_ease tbn_row_ease_of(double ease, double variance) {
    return (tbn_row_ease){(float)ease, (float)(1 / sqrt(1 + M_PI / 8 * variance))};
}

enum { TBN_BLOCK_NODES = 7 };

/* One learner's answers to an item that few others have answered. They cannot tell its ease from
 * that learner's rates, so it is summed out of them, by a rule with these nodes and weights. */
typedef struct tbn_answer_block {
    const uint32_t *rows;
    uint32_t row_count;
    double eases[TBN_BLOCK_NODES]; /* times the parameter "ease spread" */
    double weights[TBN_BLOCK_NODES];
} tbn_answer_block;

/* Steps, sorted by learner and time. */
typedef struct tbn_answer_log {
    size_t row_count;
    uint32_t learner_count;
    const uint32_t *starts; /* each learner's first row, and then row_count */
    uint8_t *answers;       /* a tbn_answer for each row */
    bool *tied; /* for each row, whether it has the time of the one before; or NULL if none has */
    uint32_t item_count;
    uint32_t *items;     /* for each row; item_count or more where it has none, or an unseen one */
    tbn_row_ease *eases; /* for each row; or NULL, and then the items' ease is summed out */
    /* With `eases`, there may be blocks. Their rows are ungraded above, and have no ease. */
    tbn_answer_block *blocks;
    uint32_t *block_starts; /* NULL, or each learner's first, and then their number */
    const uint8_t *block_answers;

    uint32_t lags;
    uint32_t channel_count;
    tbn_channel *channels;
    /* For each row and channel, a bit for each lag, in whole bytes. Bit 0 is the step before. */
    uint8_t *history;

    uint32_t filtered_count, lasting_count; /* the weights, in this order */
    float *lasting;                         /* for each row, what the lasting weights multiply */
} tbn_answer_log;

/* Rows that share a time have no known order, and may be one answer that is logged under several
 * skills. So a row sees only those before the first of its time, which this gives from the same for
 * the row before. */
static inline size_t tbn_rows_seen(const tbn_answer_log *log, size_t row, size_t before) {
    return log->tied && log->tied[row] ? before : row;
}

/* A vector of parameters is ordered as those of a tbn_answers. */
enum { TBN_WEIGHTS = TBN_TERM_STATE };

static inline size_t tbn_parameter_count(const tbn_answer_log *log) {
    return (size_t)TBN_WEIGHTS + log->filtered_count + log->lasting_count;
}

/* Sets 3 * `lags` values: the first Meixner filter scaled to a peak of 1, then its derivative by
 * the pole, then that by the order. */
void tbn_answer_filter(double pole, double order, uint32_t lags, double *filter);

/* Room for passes over a log, which must outlive it. */
typedef struct tbn_answer_pass tbn_answer_pass;

TBN_MUST_CHECK tbn_status tbn_answer_pass_create(tbn_context *context, const tbn_answer_log *log,
                                                 tbn_answer_pass **pass);
void tbn_answer_pass_destroy(tbn_answer_pass *pass);

/* The log-likelihood and its gradient. It sums out either the items' ease or, if they have a
 * spread, the learners' guess and forget. The bits do not depend on the number of threads. */
double tbn_answer_likelihood(tbn_answer_pass *pass, const double *parameters, double *gradient);

/* For a log whose items are summed out: sets the posterior mean and standard deviation of each
 * item's ease, and in `eases`, unless it is NULL, what all other rows say of each row's. */
void tbn_answer_eases(tbn_answer_pass *pass, const double *parameters, double *means,
                      double *errors, tbn_row_ease *eases);

/* Then gives a copy of the log, which has those `eases`, its blocks and with them its own
 * `answers`. They point into the pass. The caller frees the arrays even on failure. */
TBN_MUST_CHECK tbn_status tbn_answer_find_blocks(tbn_context *context, tbn_answer_pass *pass,
                                                 tbn_answer_log *eased);

/* Sets each row's chance of a right answer, given the learner's earlier rows; and the numbers of
 * each learner, given all of them. Either may be NULL. A log with items needs its `eases`,
 * and one with blocks gives no chances. */
void tbn_answer_chances(tbn_answer_pass *pass, const double *parameters, double *chances,
                        tbn_learner *learners);

#endif
