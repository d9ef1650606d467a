/* The search for the guess-and-forget model's most probable parameters.
 *
 * It moves in free coordinates, one for each parameter and each with a normal prior. L-BFGS runs in
 * a frame where the last measured curvature is the identity, so that it needs a few passes over the
 * rows and not hundreds. */
#ifndef TBN_MEMORY_ANSWER_SEARCH_H
#define TBN_MEMORY_ANSWER_SEARCH_H

#include "memory/answer_likelihood.h"

/* The floor and the ceiling keep apart, which also rules out the mirror image of a fit. */
#define TBN_MOST_GUESS 0.6
#define TBN_MOST_FORGET 0.35

#define TBN_NOT_PINNED SIZE_MAX

typedef struct tbn_coordinate {
    double least, most;     /* a logistic takes it between these; both 0 if it has no bounds */
    double mean, deviation; /* its prior */
} tbn_coordinate;

typedef struct tbn_answer_search {
    tbn_context *context;
    const tbn_answer_log *log;
    size_t size;
    /* For each parameter, the value that it is held at, or NaN. */
    double fixed[TBN_WEIGHTS];

    double *point;      /* in free coordinates */
    double value;       /* there: minus the log posterior, but for a constant */
    double *parameters; /* what tbn_answer_search_settle last made of `point` */

    /* The frame: a step x in it moves the point by root x, so root root' is the covariance. */
    double *root; /* by column */

    tbn_answer_pass *pass;
    double *work; /* see answer_search.c */
} tbn_answer_search;

tbn_coordinate tbn_answer_coordinate(size_t index);

/* The value of a coordinate that has bounds. */
double tbn_answer_bounded(size_t index, double free);

/* Starts at the priors' means, with learners pooled. Clear `search` even on failure. */
TBN_MUST_CHECK tbn_status tbn_answer_search_start(tbn_context *context, const tbn_answer_log *log,
                                                  double pole, double order,
                                                  tbn_answer_search *search);
void tbn_answer_search_clear(tbn_answer_search *search);

/* Minus the log posterior at any point, and its gradient. */
double tbn_answer_search_value(tbn_answer_search *search, const double *point, double *gradient);

/* Measures the curvature at `point`, for a new frame. Cost: a pass for each coordinate. */
TBN_MUST_CHECK tbn_status tbn_answer_search_measure(tbn_answer_search *search);

/* Improves `point` until it stands to gain less than `tolerance`. The coordinate `pinned`, if there
 * is one, first moves by `shift`, with the others following as the frame expects, and stays there.
 */
TBN_MUST_CHECK tbn_status tbn_answer_search_descend(tbn_answer_search *search, size_t pinned,
                                                    double shift, double tolerance,
                                                    uint32_t most_steps);

/* Sets `parameters` from `point`. */
void tbn_answer_search_settle(tbn_answer_search *search);

/* The covariance of two coordinates in the frame. */
double tbn_answer_search_covariance(const tbn_answer_search *search, size_t a, size_t b);

/* The standard error of a parameter at `point`, by the delta method. */
double tbn_answer_search_error(tbn_answer_search *search, size_t index);

#endif
