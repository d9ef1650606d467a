/* The guess-and-forget model on plain arrays: its likelihood, its gradient and its predictions. */
#ifndef TBN_MODEL_ANSWER_LIKELIHOOD_H
#define TBN_MODEL_ANSWER_LIKELIHOOD_H

#include <tallybn/answers.h>

#include "base/context.h"

typedef enum tbn_answer { TBN_WRONG, TBN_RIGHT, TBN_UNGRADED } tbn_answer;

/* A kind of earlier step, such as a right answer to the same item. One at lag l adds to the logit
 * the filter at l, times the sum of factors[k] * weight number weights[k]. */
typedef struct tbn_channel {
    uint32_t weights[2];
    double factors[2];
} tbn_channel;

/* Steps, sorted by learner and time. */
typedef struct tbn_answer_log {
    size_t row_count;
    uint32_t learner_count;
    const uint32_t *starts; /* each learner's first row, and then row_count */
    uint8_t *answers;       /* a tbn_answer for each row */
    uint32_t item_count;
    uint32_t *items; /* for each row; item_count or more where it has none, or an unseen one */

    uint32_t lags;
    uint32_t channel_count;
    tbn_channel *channels;
    /* For each row and channel, a bit for each lag, in whole bytes. Bit 0 is the step before. */
    uint8_t *history;

    uint32_t filtered_count, lasting_count; /* the weights, in this order */
    float *lasting;                         /* for each row, what the lasting weights multiply */
} tbn_answer_log;

/* A vector of parameters is ordered as those of a tbn_answers, and ends with each item's ease. */
enum { TBN_WEIGHTS = TBN_TERM_STATE };

static inline size_t tbn_first_ease(const tbn_answer_log *log) {
    return (size_t)TBN_WEIGHTS + log->filtered_count + log->lasting_count;
}

static inline size_t tbn_parameter_count(const tbn_answer_log *log) {
    return tbn_first_ease(log) + log->item_count;
}

/* Sets 3 * `lags` values: the first Meixner filter scaled to a peak of 1, then its derivative by
 * the pole, then that by the order. */
void tbn_answer_filter(double pole, double order, uint32_t lags, double *filter);

/* Room for passes over a log, which must outlive it. */
typedef struct tbn_answer_pass tbn_answer_pass;

TBN_MUST_CHECK tbn_status tbn_answer_pass_create(tbn_context *context, const tbn_answer_log *log,
                                                 tbn_answer_pass **pass);
void tbn_answer_pass_destroy(tbn_answer_pass *pass);

/* The log-likelihood, with each learner's guess and forget summed out if they have a spread, and
 * each item's ease summed out around its value in `parameters`. Sets its gradient. The bits do not
 * depend on the number of threads. */
double tbn_answer_likelihood(tbn_answer_pass *pass, const double *parameters, double *gradient);

/* Sets each item's curvature by its rows alone, observed or expected, whichever is larger. It
 * follows a call of tbn_answer_likelihood, whose parameters must still be there. */
void tbn_answer_curvatures(const tbn_answer_pass *pass, double *curvatures);

/* Sets each row's chance of a right answer, given the learner's earlier rows; and the numbers of
 * each learner, given all of them. Either may be NULL. */
void tbn_answer_chances(tbn_answer_pass *pass, const double *parameters, double *chances,
                        tbn_learner *learners);

#endif
