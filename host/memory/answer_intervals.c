/* Intervals, and the map over (guess, forget).
 *
 * The likelihood is far from quadratic in a floor or a ceiling that the data rarely approach, so
 * those two are profiled: held at several values while all else is fitted again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "memory/answer_fit.h"

enum { MOST_STOPS = 12, STOP_STEPS = 40, MAP_SIDE = 41 };

#define Z_95 1.959963984540054
#define FARTHEST_Z 3.2    /* where a profile ends, in standard errors */
#define FARTHEST_FREE 7.0 /* or in its coordinate, which is then a thousandth from the bound */
#define LONGEST_STRIDE 1.5
#define STOP_TOLERANCE 0.004
#define CLEAR_Z 3.3 /* a weight this far from 0 shows that there is a memory to shape */

/* Rates in ascending order, and the signed root of twice the nats that each loses. */
typedef struct profile {
    size_t count;
    double rates[2 * MOST_STOPS + 1], roots[2 * MOST_STOPS + 1];
    double ends[2]; /* the least and the most that it covers */
} profile;

static void include(tbn_estimate *estimate, double value) {
    estimate->low = fmin(estimate->low, value);
    estimate->high = fmax(estimate->high, value);
}

static void set_from_curvature(tbn_answer_search *s, size_t index, tbn_estimate *estimate) {
    const double value = s->parameters[index];
    *estimate = (tbn_estimate){value, value, value, true};
    if (index >= TBN_TERM_INTERCEPT) {
        const double reach = Z_95 * tbn_answer_search_error(s, index);
        *estimate = (tbn_estimate){value, value - reach, value + reach, true};
    } else if (index >= TBN_TERM_GUESS_SPREAD && isnan(s->fixed[index])) {
        const double reach = Z_95 * sqrt(tbn_answer_search_covariance(s, index, index));
        const double room = index <= TBN_TERM_FORGET_SPREAD
                                ? value / tbn_answer_bounded(index, s->point[index])
                                : 1;
        include(estimate, room * tbn_answer_bounded(index, s->point[index] - reach));
        include(estimate, room * tbn_answer_bounded(index, s->point[index] + reach));
        /* Its coordinate never reaches 0, but a spread may be that. */
        if (index <= TBN_TERM_EASE_SPREAD)
            include(estimate, fmax(value - Z_95 * tbn_answer_search_error(s, index), 0));
    }
}

/* The search's value without a rate's own prior, which must not shorten its interval. */
static double loss(const tbn_answer_search *s, size_t index) {
    const tbn_coordinate c = tbn_answer_coordinate(index);
    const double distance = (s->point[index] - c.mean) / c.deviation;
    return s->value - distance * distance / 2;
}

/* Walks from the best point to one side, in strides of about a standard error, and adds each stop
 * to the profile with its loss as its root. What the other parameters become on the way, within
 * the rate's interval, widens theirs. */
static tbn_status walk(tbn_answer_search *s, size_t index, double direction, tbn_answers *answers,
                       profile *p) {
    const double start = loss(s, index);
    double stride = 1.1 * sqrt(tbn_answer_search_covariance(s, index, index)), root = 0;
    p->ends[direction > 0] = direction > 0 ? tbn_answer_coordinate(index).most : 0;
    for (size_t stop = 0; stop < MOST_STOPS && direction * s->point[index] < FARTHEST_FREE;
         stop++) {
        stride = fmin(stride, LONGEST_STRIDE);
        TBN_TRY(
            tbn_answer_search_descend(s, index, direction * stride, STOP_TOLERANCE, STOP_STEPS));
        tbn_answer_search_settle(s);
        const size_t place = direction > 0 ? p->count : 0;
        memmove(p->rates + place + 1, p->rates + place, (p->count - place) * sizeof *p->rates);
        memmove(p->roots + place + 1, p->roots + place, (p->count - place) * sizeof *p->roots);
        p->count++;
        p->rates[place] = s->parameters[index];
        p->roots[place] = loss(s, index);
        const double before = root;
        root = sqrt(2 * fmax(p->roots[place] - start, 0));
        for (size_t i = TBN_TERM_GUESS_SPREAD; i < s->size && root <= Z_95; i++)
            include(&answers->parameters[i].estimate, s->parameters[i]);
        if (root >= FARTHEST_Z) {
            p->ends[direction > 0] = p->rates[place];
            break;
        }
        stride *= fmin(1.1 / fmax(root - before, 0.1), 2);
    }
    return TBN_OK;
}

/* The line through the points (xs, ys), which is level past its ends. */
static double interpolate(const double *xs, const double *ys, size_t count, double x) {
    if (x <= xs[0]) return ys[0];
    for (size_t i = 1; i < count; i++)
        if (x <= xs[i])
            return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1]);
    return ys[count - 1];
}

static tbn_status trace(tbn_answer_search *s, size_t index, const double *best_point,
                        tbn_answers *answers, profile *p) {
    tbn_estimate *estimate = &answers->parameters[index].estimate;
    const double best_value = s->value;
    *p = (profile){.count = 1, .rates = {estimate->value}, .roots = {loss(s, index)}};
    for (int direction = -1; direction <= 1; direction += 2) {
        tbn_progress(s->context, "intervals", 2 * index + (direction > 0), 4);
        TBN_TRY(walk(s, index, direction, answers, p));
        memcpy(s->point, best_point, s->size * sizeof *s->point);
        s->value = best_value;
    }
    size_t best = 0;
    for (size_t i = 1; i < p->count; i++)
        if (p->roots[i] < p->roots[best]) best = i;
    const double least = p->roots[best];
    for (size_t i = 0; i < p->count; i++)
        p->roots[i] = (i < best ? -1 : 1) * sqrt(2 * (p->roots[i] - least));
    include(estimate, p->roots[0] > -Z_95 ? 0 : interpolate(p->roots, p->rates, p->count, -Z_95));
    include(estimate, p->roots[p->count - 1] < Z_95
                          ? tbn_answer_coordinate(index).most
                          : interpolate(p->roots, p->rates, p->count, Z_95));
    return TBN_OK;
}

/* The two profiles' roots are taken as jointly normal (Bates and Watts, Nonlinear Regression
 * Analysis, 1988, ch. 6), which costs no more passes and agrees with both intervals. */
static tbn_status draw_map(const tbn_answer_search *s, const profile profiles[2],
                           const tbn_answers *answers, tbn_memory_map *map) {
    TBN_TRY(TBN_ALLOCATE(s->context, map->x, MAP_SIDE));
    TBN_TRY(TBN_ALLOCATE(s->context, map->y, MAP_SIDE));
    TBN_TRY(TBN_ALLOCATE(s->context, map->fit, MAP_SIDE * MAP_SIDE));
    map->x_count = map->y_count = MAP_SIDE;
    map->best_x = answers->parameters[TBN_TERM_GUESS].estimate.value;
    map->best_y = answers->parameters[TBN_TERM_FORGET].estimate.value;
    double *const axes[] = {map->x, map->y}, roots[2][MAP_SIDE];
    for (size_t k = 0; k < 2; k++) {
        const profile *p = &profiles[k];
        for (size_t i = 0; i < MAP_SIDE; i++) {
            axes[k][i] = p->ends[0] + (p->ends[1] - p->ends[0]) * (double)i / (MAP_SIDE - 1);
            roots[k][i] = interpolate(p->rates, p->roots, p->count, axes[k][i]);
        }
    }
    const double correlation =
        tbn_answer_search_covariance(s, TBN_TERM_GUESS, TBN_TERM_FORGET) /
        sqrt(tbn_answer_search_covariance(s, TBN_TERM_GUESS, TBN_TERM_GUESS) *
             tbn_answer_search_covariance(s, TBN_TERM_FORGET, TBN_TERM_FORGET));
    for (size_t i = 0; i < MAP_SIDE * MAP_SIDE; i++) {
        const double x = roots[0][i % MAP_SIDE], rest = roots[1][i / MAP_SIDE] - correlation * x;
        map->fit[i] = -(x * x + rest * rest / (1 - correlation * correlation)) / 2;
    }
    return TBN_OK;
}

/* A parameter is not identified if its interval is wider than this, and for a weight, wider
 * than the weight is large. */
static double widest(size_t index) {
    static const double widths[] = {
        [TBN_TERM_GUESS] = 0.2,         [TBN_TERM_FORGET] = 0.15,   [TBN_TERM_GUESS_SPREAD] = 0.15,
        [TBN_TERM_FORGET_SPREAD] = 0.1, [TBN_TERM_EASE_SPREAD] = 3, [TBN_TERM_POLE] = 0.4,
        [TBN_TERM_ORDER] = 4,           [TBN_TERM_INTERCEPT] = 4};
    return widths[TBN_MIN(index, (size_t)TBN_TERM_INTERCEPT)];
}

static void judge(const tbn_answer_search *s, tbn_answers *answers) {
    for (size_t i = 0; i < s->size; i++) {
        tbn_estimate *estimate = &answers->parameters[i].estimate;
        if (estimate->high - estimate->low >
            fmax(widest(i), i < TBN_TERM_INTERCEPT ? 0 : fabs(estimate->value)))
            estimate->identified = false;
    }
    /* A filter can always be bent sharply round some noise, so its curvature proves nothing. */
    for (size_t i = TBN_WEIGHTS; i < TBN_WEIGHTS + s->log->filtered_count; i++)
        if (fabs(s->point[i]) > CLEAR_Z * sqrt(tbn_answer_search_covariance(s, i, i))) return;
    for (size_t i = TBN_TERM_POLE; i <= TBN_TERM_ORDER; i++) {
        const tbn_coordinate c = tbn_answer_coordinate(i);
        if (isnan(s->fixed[i]))
            answers->parameters[i].estimate =
                (tbn_estimate){answers->parameters[i].estimate.value, c.least, c.most, false};
    }
}

tbn_status tbn_answer_intervals(tbn_answer_search *s, tbn_answer_search *pooled,
                                tbn_answers *answers, tbn_memory_map *map) {
    tbn_answer_search_settle(s);
    for (size_t i = 0; i < s->size; i++) {
        answers->parameters[i].fitted = i >= TBN_WEIGHTS || isnan(s->fixed[i]);
        set_from_curvature(s, i, &answers->parameters[i].estimate);
        if (!s->log->eases || (i != TBN_TERM_EASE_SPREAD && i < TBN_TERM_INTERCEPT)) continue;
        const double reach = Z_95 * tbn_answer_search_error(pooled, i);
        const double least = i == TBN_TERM_EASE_SPREAD ? 0 : -INFINITY;
        include(&answers->parameters[i].estimate, fmax(s->parameters[i] - reach, least));
        include(&answers->parameters[i].estimate, s->parameters[i] + reach);
    }
    double *best_point;
    TBN_TRY(TBN_ALLOCATE(s->context, best_point, s->size));
    memcpy(best_point, s->point, s->size * sizeof *best_point);
    profile profiles[2];
    tbn_status status = trace(s, TBN_TERM_GUESS, best_point, answers, &profiles[0]);
    if (status == TBN_OK) status = trace(s, TBN_TERM_FORGET, best_point, answers, &profiles[1]);
    free(best_point);
    TBN_TRY(status);
    judge(s, answers);
    return draw_map(s, profiles, answers, map);
}
