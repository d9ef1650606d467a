#include "memory/answer_search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/algebra.h"
#include "base/elementary.h"
#include "base/memory.h"
#include "base/minimise.h"
#include "memory/answers.h"

#define DIFFERENCE_STEP 1e-5
#define WEIGHT_PRIOR 10.0

/* `work` holds these vectors of `size`, and then the filter. */
enum { STEP, MOVED, GRADIENT, OTHER_GRADIENT, RESULT, VECTORS };

static double *vector(const tbn_answer_search *s, size_t which) {
    return s->work + which * s->size;
}

/* ---- Free coordinates ---- */

tbn_coordinate tbn_answer_coordinate(size_t index) {
    static const tbn_coordinate coordinates[] = {
        [TBN_TERM_GUESS] = {0, TBN_MOST_GUESS, -1, 3},
        [TBN_TERM_FORGET] = {0, TBN_MOST_FORGET, -1, 3},
        [TBN_TERM_GUESS_SPREAD] = {0, 1, 0, 2}, /* as a share of the room to the nearer bound */
        [TBN_TERM_FORGET_SPREAD] = {0, 1, 0, 2},
        [TBN_TERM_EASE_SPREAD] = {0.02, 10, -2.5, 1},
        [TBN_TERM_POLE] = {0, 1, 1.2, 2},
        [TBN_TERM_ORDER] = {-1, TBN_MOST_ORDER, -2.3, 2},
        [TBN_TERM_INTERCEPT] = {0, 0, 0, WEIGHT_PRIOR}};
    return coordinates[TBN_MIN(index, (size_t)TBN_TERM_INTERCEPT)];
}

double tbn_answer_bounded(size_t index, double free) {
    const tbn_coordinate c = tbn_answer_coordinate(index);
    return c.least + (c.most - c.least) / (1 + tbn_exp(-free));
}

static bool is_fixed(const tbn_answer_search *s, size_t index) {
    return index < TBN_WEIGHTS && !isnan(s->fixed[index]);
}

/* Just under the distance from a rate to its nearer bound, but smooth. Sets its logarithm's slope.
 */
static double room_around(size_t index, double rate, double *slope) {
    const double rest = tbn_answer_coordinate(index).most - rate;
    const double a = rate * rate * rate * rate, b = rest * rest * rest * rest;
    const double norm = a * a + b * b;
    *slope = (b * b / rate - a * a / rest) / norm;
    return rate * rest / sqrt(sqrt(sqrt(norm)));
}

/* A filtered weight's coordinate belongs to the filter of length 1, as the peak moves from lag to
 * lag and is not smooth. Returns the length of the filter of peak 1, and its logarithm's slopes. */
static double filter_length(const tbn_answer_search *s, double slopes[2]) {
    const size_t lags = s->log->lags;
    double *filter = vector(s, VECTORS), dots[3] = {0};
    tbn_answer_filter(s->parameters[TBN_TERM_POLE], s->parameters[TBN_TERM_ORDER], s->log->lags,
                      filter);
    for (size_t k = 0; k < 3; k++)
        for (size_t l = 0; l < lags; l++) dots[k] += filter[l] * filter[k * lags + l];
    for (size_t k = 0; k < 2; k++) slopes[k] = dots[k + 1] / dots[0];
    return sqrt(dots[0]);
}

static void set_parameters(tbn_answer_search *s, const double *point) {
    double *p = s->parameters, slopes[2];
    memcpy(p, point, s->size * sizeof *p);
    for (size_t i = 0; i < TBN_TERM_INTERCEPT; i++)
        p[i] = is_fixed(s, i) ? s->fixed[i] : tbn_answer_bounded(i, point[i]);
    for (size_t i = TBN_TERM_GUESS; i <= TBN_TERM_FORGET; i++)
        p[TBN_TERM_GUESS_SPREAD + i] *= room_around(i, p[i], slopes);
    const double length = filter_length(s, slopes);
    for (size_t k = 0; k < s->log->filtered_count; k++) p[TBN_WEIGHTS + k] /= length;
}

/* Turns a gradient by `parameters` into one by the coordinates of the point that gave them. */
static void pull_back(const tbn_answer_search *s, const double *point, double *gradient) {
    const double *p = s->parameters;
    double slopes[2];
    const double length = filter_length(s, slopes);
    for (size_t i = TBN_WEIGHTS; i < TBN_WEIGHTS + s->log->filtered_count; i++) {
        gradient[TBN_TERM_POLE] -= gradient[i] * p[i] * slopes[0];
        gradient[TBN_TERM_ORDER] -= gradient[i] * p[i] * slopes[1];
        gradient[i] /= length;
    }
    for (size_t i = TBN_TERM_GUESS; i <= TBN_TERM_FORGET; i++) {
        const double room = room_around(i, p[i], slopes);
        gradient[i] +=
            gradient[TBN_TERM_GUESS_SPREAD + i] * p[TBN_TERM_GUESS_SPREAD + i] * slopes[0];
        gradient[TBN_TERM_GUESS_SPREAD + i] *= room;
    }
    for (size_t i = 0; i < TBN_TERM_INTERCEPT; i++) {
        const tbn_coordinate c = tbn_answer_coordinate(i);
        const double share = 1 / (1 + tbn_exp(-point[i]));
        gradient[i] *= is_fixed(s, i) ? 0 : (c.most - c.least) * share * (1 - share);
    }
}

double tbn_answer_search_value(tbn_answer_search *s, const double *point, double *gradient) {
    set_parameters(s, point);
    double value = -tbn_answer_likelihood(s->pass, s->parameters, gradient);
    pull_back(s, point, gradient);
    for (size_t i = 0; i < s->size; i++) {
        const tbn_coordinate c = tbn_answer_coordinate(i);
        const double distance = (point[i] - c.mean) / c.deviation;
        value += distance * distance / 2;
        gradient[i] = distance / c.deviation - gradient[i];
        /* Far out, a parameter rounds to its bound. */
        if (!isfinite(gradient[i])) return INFINITY;
    }
    return value;
}

void tbn_answer_search_settle(tbn_answer_search *s) {
    set_parameters(s, s->point);
}

/* ---- Starting ---- */

tbn_status tbn_answer_search_start(tbn_context *context, const tbn_answer_log *log, double pole,
                                   double order, tbn_answer_search *s) {
    *s =
        (tbn_answer_search){.context = context,
                            .log = log,
                            .size = tbn_parameter_count(log),
                            .fixed = {NAN, NAN, 0, 0, log->item_count ? NAN : 0, pole, order, NAN}};
    TBN_TRY(TBN_ALLOCATE(context, s->point, s->size));
    TBN_TRY(TBN_ALLOCATE(context, s->parameters, s->size));
    TBN_TRY(TBN_ALLOCATE(context, s->root, s->size * s->size));
    TBN_TRY(TBN_ALLOCATE(context, s->work, VECTORS * s->size + 3 * (size_t)log->lags));
    for (size_t i = 0; i < s->size; i++) s->point[i] = tbn_answer_coordinate(i).mean;
    /* A guess at the frame, from a curvature of a tenth for each row. */
    for (size_t i = 0; i < s->size; i++)
        s->root[i * s->size + i] = 1 / sqrt(1 + (double)log->row_count / 10);
    return tbn_answer_pass_create(context, log, &s->pass);
}

void tbn_answer_search_clear(tbn_answer_search *s) {
    tbn_answer_pass_destroy(s->pass);
    free(s->point);
    free(s->parameters);
    free(s->root);
    free(s->work);
    *s = (tbn_answer_search){0};
}

/* ---- The frame ---- */

/* Sets `root` to the Hessian. */
static tbn_status take_differences(tbn_answer_search *s) {
    double *moved = vector(s, MOVED), *here = vector(s, GRADIENT);
    s->value = tbn_answer_search_value(s, s->point, here);
    memset(s->root, 0, s->size * s->size * sizeof *s->root);
    for (size_t a = 0; a < s->size; a++) {
        TBN_TRY(tbn_poll(s->context));
        double *column = s->root + a * s->size;
        column[a] = 1;
        if (is_fixed(s, a)) continue;
        memcpy(moved, s->point, s->size * sizeof *moved);
        moved[a] += DIFFERENCE_STEP;
        tbn_answer_search_value(s, moved, column);
        for (size_t i = 0; i < s->size; i++) column[i] = (column[i] - here[i]) / DIFFERENCE_STEP;
    }
    return TBN_OK;
}

tbn_status tbn_answer_search_measure(tbn_answer_search *s) {
    TBN_TRY(take_differences(s));
    /* LAPACK's work takes three vectors. */
    double *values = vector(s, STEP);
    if (!tbn_eigenvectors(s->root, s->size, values, vector(s, MOVED)))
        return TBN_FAIL(s->context, TBN_ERROR_INPUT, "the answers' likelihood has no curvature");
    /* Away from the best point, curvatures may be negative or flatter than any prior. */
    for (size_t k = 0; k < s->size; k++)
        for (size_t i = 0; i < s->size; i++)
            s->root[k * s->size + i] /=
                sqrt(fmax(fabs(values[k]), 1 / (WEIGHT_PRIOR * WEIGHT_PRIOR)));
    return TBN_OK;
}

double tbn_answer_search_covariance(const tbn_answer_search *s, size_t a, size_t b) {
    double sum = 0;
    for (size_t k = 0; k < s->size; k++) sum += s->root[k * s->size + a] * s->root[k * s->size + b];
    return sum;
}

/* Sets `framed` to root' `gradient`. */
static void frame_gradient(const tbn_answer_search *s, const double *gradient, double *framed) {
    for (size_t k = 0; k < s->size; k++) {
        framed[k] = 0;
        for (size_t i = 0; i < s->size; i++) framed[k] += s->root[k * s->size + i] * gradient[i];
    }
}

double tbn_answer_search_error(tbn_answer_search *s, size_t index) {
    double *gradient = vector(s, GRADIENT), *framed = vector(s, STEP), variance = 0;
    for (size_t i = 0; i < s->size; i++) gradient[i] = i == index;
    set_parameters(s, s->point);
    pull_back(s, s->point, gradient);
    frame_gradient(s, gradient, framed);
    for (size_t k = 0; k < s->size; k++) variance += framed[k] * framed[k];
    return sqrt(variance);
}

/* ---- Descending ---- */

/* Sets `moved`, which may be `point` itself, to `point` after a step in the frame. */
static void take_step(const tbn_answer_search *s, const double *step, double *moved) {
    for (size_t i = 0; i < s->size; i++) {
        moved[i] = s->point[i];
        for (size_t k = 0; k < s->size; k++) moved[i] += s->root[k * s->size + i] * step[k];
    }
}

/* Adds to a step the shortest one that moves a coordinate by `shift`. */
static void add_shift(const tbn_answer_search *s, size_t index, double shift, double *step) {
    const double scale = shift / tbn_answer_search_covariance(s, index, index);
    for (size_t k = 0; k < s->size; k++) step[k] += scale * s->root[k * s->size + index];
}

/* The value after a step, and its gradient in the frame. Returns that gradient's length. */
static double framed_value(tbn_answer_search *s, size_t pinned, const double *step, double *value,
                           double *framed) {
    double *moved = vector(s, MOVED), *gradient = vector(s, GRADIENT), shift = 0, squares = 0;
    take_step(s, step, moved);
    *value = tbn_answer_search_value(s, moved, gradient);
    frame_gradient(s, gradient, framed);
    if (pinned != TBN_NOT_PINNED) {
        /* With no part that would move the pinned coordinate, L-BFGS never moves it. */
        for (size_t k = 0; k < s->size; k++) shift += s->root[k * s->size + pinned] * framed[k];
        add_shift(s, pinned, -shift, framed);
    }
    for (size_t i = 0; i < s->size; i++) squares += framed[i] * framed[i];
    return sqrt(squares);
}

/* L-BFGS takes a first step of length 1, so its unit is the length of Newton's step. */
typedef struct descent {
    tbn_answer_search *search;
    size_t pinned;
    double unit;
    double flat;  /* a gradient this short promises less than the tolerance */
    bool started; /* the first call is answered from what gave the unit */
} descent;

static tbn_status objective(void *data, const double *point, double *value, double *gradient) {
    descent *d = data;
    tbn_answer_search *s = d->search;
    double *step = vector(s, STEP), *framed = vector(s, OTHER_GRADIENT), length = d->unit;
    *value = s->value;
    for (size_t i = 0; i < s->size; i++) step[i] = point[i] * d->unit;
    if (d->started) length = framed_value(s, d->pinned, step, value, framed);
    d->started = true;
    for (size_t i = 0; i < s->size; i++) gradient[i] = length < d->flat ? 0 : framed[i] * d->unit;
    return TBN_OK;
}

tbn_status tbn_answer_search_descend(tbn_answer_search *s, size_t pinned, double shift,
                                     double tolerance, uint32_t most_steps) {
    double *step = vector(s, RESULT);
    memset(step, 0, s->size * sizeof *step);
    if (pinned != TBN_NOT_PINNED) {
        add_shift(s, pinned, shift, step);
        take_step(s, step, s->point);
        memset(step, 0, s->size * sizeof *step);
    }
    descent d = {.search = s, .pinned = pinned, .flat = sqrt(2 * tolerance)};
    d.unit = framed_value(s, pinned, step, &s->value, vector(s, OTHER_GRADIENT));
    if (!isfinite(s->value)) return TBN_OK;
    const tbn_minimisation problem = {.objective = objective,
                                      .data = &d,
                                      .size = s->size,
                                      .tolerance = tolerance,
                                      .most_steps = most_steps};
    double value;
    TBN_TRY(tbn_minimise(s->context, &problem, step, &value));
    s->value = value;
    for (size_t i = 0; i < s->size; i++) step[i] *= d.unit;
    take_step(s, step, s->point);
    return TBN_OK;
}
