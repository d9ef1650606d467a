#include "base/minimise.h"

#include <lbfgs.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

/* A liblbfgs that was built with SSE takes only multiples of this many coordinates. */
enum { LANES = 8, REMEMBERED_STEPS = 16, MOST_TRIALS = 20 };

typedef struct search {
    tbn_context *context;
    const tbn_minimisation *problem;
    tbn_status status;
    double *best_point, best;
    double last;         /* the value after the last step */
    uint32_t slow_steps; /* in a row */
} search;

static double evaluate(void *data, const double *point, double *gradient, int size, double step) {
    (void)step;
    search *s = data;
    double value = INFINITY;
    memset(gradient, 0, (size_t)size * sizeof *gradient);
    if (s->status == TBN_OK) s->status = tbn_poll(s->context);
    if (s->status == TBN_OK)
        s->status = s->problem->objective(s->problem->data, point, &value, gradient);
    if (s->status != TBN_OK || !isfinite(value)) {
        memset(gradient, 0, (size_t)size * sizeof *gradient);
        return INFINITY;
    }
    if (value < s->best) {
        s->best = value;
        memcpy(s->best_point, point, s->problem->size * sizeof *point);
    }
    return value;
}

static int should_stop(void *data, const double *point, const double *gradient, double value,
                       double point_norm, double gradient_norm, double step, int size, int steps,
                       int trials) {
    (void)point, (void)gradient, (void)point_norm, (void)gradient_norm;
    (void)step, (void)size, (void)steps, (void)trials;
    search *s = data;
    s->slow_steps = s->last - value < s->problem->tolerance ? s->slow_steps + 1 : 0;
    s->last = value;
    return s->slow_steps == 2;
}

tbn_status tbn_minimise(tbn_context *context, const tbn_minimisation *problem, double *point,
                        double *value) {
    const int size = (int)tbn_round_up(TBN_MAX(problem->size, 1), LANES);
    double *current = lbfgs_malloc(size);
    if (!current) return TBN_NO_MEMORY(context);
    memset(current, 0, (size_t)size * sizeof *current);
    memcpy(current, point, problem->size * sizeof *point);

    lbfgs_parameter_t parameters;
    lbfgs_parameter_init(&parameters);
    parameters.m = REMEMBERED_STEPS;
    parameters.epsilon = 1e-9;
    parameters.max_iterations = (int)problem->most_steps;
    parameters.max_linesearch = MOST_TRIALS;
    /* Unlike the default, it does not interpolate, so it survives an infinite value. */
    parameters.linesearch = LBFGS_LINESEARCH_BACKTRACKING_WOLFE;
    search s = {context, problem, TBN_OK, point, INFINITY, INFINITY, 0};
    /* Its other failures only say that it can get no further than the best point. */
    const int result = lbfgs(size, current, NULL, evaluate, should_stop, &s, &parameters);
    lbfgs_free(current);
    *value = s.best;
    return result == LBFGSERR_OUTOFMEMORY ? TBN_NO_MEMORY(context) : s.status;
}
