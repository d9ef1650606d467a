/* The scale-invariant alpha-beta divergence.
 *
 * Let G(s) = ln sum A^s B^(alpha + beta - s). The divergence is the second divided difference of G
 * at 0, alpha and alpha + beta, and its limits are the cases in which those points meet. G' and G''
 * are the mean and the variance of ln(A / B) under the terms of the sum, so elimination gives them
 * too, and points that are near each other lose no precision. */
#include <tallybn/compare.h>

#include <math.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "infer/cumulants.h"
#include "model/matching.h"

#define NEAR 1e-3
#define LARGEST_POWER 1000

/* The first half of the plan's factors make A, and the others B. */
typedef struct pair {
    tbn_context *context;
    tbn_elimination plan; /* its values are the logarithms of the probabilities */
    tbn_cumulants *cells;
    double alpha, beta;
} pair;

/* What one of the two does in a sum. */
typedef struct role {
    double power;
    double slope;      /* of a cell's value, against its logarithm */
    bool allows_zeros; /* outcomes that it rules out stay in the sum, with 1 added to their value */
} role;

static tbn_status sum_with(pair *job, role a, role b, tbn_cumulants *total) {
    for (uint32_t f = 0; f < job->plan.input_count; f++) {
        const role own = f < job->plan.input_count / 2 ? a : b;
        const tbn_factor *factor = &job->plan.factors[f];
        for (size_t i = factor->offset; i < factor->offset + factor->cell_count; i++) {
            const double log = job->plan.values[i];
            job->cells[i] = isinf(log) ? (tbn_cumulants){own.allows_zeros ? 0 : log, 1, 0}
                                       : (tbn_cumulants){own.power * log, own.slope * log, 0};
        }
    }
    return tbn_cumulants_run(job->context, &job->plan, job->cells, total);
}

typedef struct point {
    double s;
    tbn_cumulants g; /* over the outcomes that both allow */
} point;

static tbn_status evaluate(pair *job, double s, double t, point *at) {
    at->s = s;
    return sum_with(job, (role){s, 1, false}, (role){t, -1, false}, &at->g);
}

/* Between near points, from Hermite's interpolation. */
static double slope(point x, point y) {
    const double width = y.s - x.s;
    if (width >= NEAR) return (y.g.log - x.g.log) / width;
    return (x.g.mean + y.g.mean) / 2 - width * (y.g.variance - x.g.variance) / 12;
}

/* Among three near points it is a mean of G'' / 2, which their midpoints give to third order. */
static tbn_status second_difference(pair *job, const point given[3], double *difference) {
    point at[3] = {given[0], given[1], given[2]};
    for (size_t i = 0; i < 3; i++) {
        const point swapped = at[i % 2];
        if (swapped.s <= at[i % 2 + 1].s) continue;
        at[i % 2] = at[i % 2 + 1];
        at[i % 2 + 1] = swapped;
    }
    *difference = 0;
    if (at[2].s - at[0].s >= NEAR) {
        *difference = (slope(at[1], at[2]) - slope(at[0], at[1])) / (at[2].s - at[0].s);
        return TBN_OK;
    }
    for (size_t i = 0; i < 3; i++) {
        const double s = (at[i].s + at[(i + 1) % 3].s) / 2;
        point middle;
        TBN_TRY(evaluate(job, s, job->alpha + job->beta - s, &middle));
        *difference += middle.g.variance / 6;
    }
    return TBN_OK;
}

static bool has_zero(const pair *job, bool second) {
    const uint32_t half = job->plan.input_count / 2;
    for (uint32_t f = second * half; f < (second + 1) * half; f++)
        for (size_t i = 0; i < job->plan.factors[f].cell_count; i++)
            if (isinf(tbn_elimination_values(&job->plan, f)[i])) return true;
    return false;
}

/* Adds what comes of the outcomes that one of the two allows alone. They count only in its own sum,
 * which is `shared` without them, and they need the other's power to be positive. */
static tbn_status add_lone_outcomes(pair *job, bool second, double shared, double *divergence) {
    if (!has_zero(job, !second)) return TBN_OK;
    const double total = job->alpha + job->beta, power = second ? job->alpha : job->beta;
    role roles[2] = {{.allows_zeros = second}, {.allows_zeros = !second}};
    tbn_cumulants sum;
    TBN_TRY(sum_with(job, roles[0], roles[1], &sum));
    if (sum.mean == 0) return TBN_OK;
    if (power <= 0 || total <= 0) {
        tbn_set_message(job->context, "the %s rules out what the %s allows",
                        second ? "first" : "second", second ? "second" : "first");
        *divergence = INFINITY;
        return TBN_OK;
    }
    roles[second].power = total;
    TBN_TRY(sum_with(job, roles[0], roles[1], &sum));
    *divergence += fmax(sum.log - shared, 0) / (power * total);
    return TBN_OK;
}

static tbn_status diverge(pair *job, double *divergence) {
    const double total = job->alpha + job->beta;
    point at[3];
    TBN_TRY(TBN_ALLOCATE(job->context, job->cells, job->plan.value_capacity));
    TBN_TRY(evaluate(job, 0, total, &at[0]));
    if (isinf(at[0].g.log)) {
        tbn_set_message(job->context, "there is no outcome that both allow");
        *divergence = INFINITY;
        return TBN_OK;
    }
    TBN_TRY(evaluate(job, job->alpha, job->beta, &at[1]));
    TBN_TRY(evaluate(job, total, 0, &at[2]));
    TBN_TRY(second_difference(job, at, divergence));
    *divergence = fmax(*divergence, 0);
    TBN_TRY(add_lone_outcomes(job, false, at[2].g.log, divergence));
    return add_lone_outcomes(job, true, at[0].g.log, divergence);
}

static tbn_status check_powers(const pair *job) {
    if (fabs(job->alpha) <= LARGEST_POWER && fabs(job->beta) <= LARGEST_POWER) return TBN_OK;
    return TBN_FAIL(job->context, TBN_ERROR_ARGUMENT, "alpha and beta must be from -%d to %d",
                    LARGEST_POWER, LARGEST_POWER);
}

static tbn_status explain(const pair *job, tbn_status status) {
    if (status != TBN_ERROR_LIMIT) return status == TBN_OK ? TBN_OK : TBN_NO_MEMORY(job->context);
    return TBN_FAIL(job->context, status, "summing over both networks needs over %zu MiB",
                    job->plan.max_cells * (sizeof(double) + sizeof(tbn_cumulants)) >> 20);
}

/* ---- Two lists ---- */

static tbn_status plan_lists(tbn_elimination *plan, uint32_t count) {
    const uint32_t variable = 0;
    tbn_elimination_start(plan, SIZE_MAX / sizeof(tbn_cumulants));
    TBN_TRY(tbn_elimination_add_variable(plan, count));
    TBN_TRY(tbn_elimination_add_factor(plan, &variable, 1));
    TBN_TRY(tbn_elimination_add_factor(plan, &variable, 1));
    return tbn_elimination_plan(plan, NULL, 0);
}

static tbn_status fill_list(const pair *job, uint32_t factor, const double *list, size_t count) {
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (!(list[i] >= 0 && list[i] < INFINITY))
            return TBN_FAIL(job->context, TBN_ERROR_INPUT, "%g is not a probability", list[i]);
        tbn_elimination_values(&job->plan, factor)[i] = tbn_log(list[i]);
        any |= list[i] > 0;
    }
    return any ? TBN_OK : TBN_FAIL(job->context, TBN_ERROR_INPUT, "a distribution is all zeros");
}

tbn_status tbn_alpha_beta_divergence(tbn_context *context, const double *a, const double *b,
                                     size_t count, double alpha, double beta, double *divergence) {
    pair job = {.context = context, .alpha = alpha, .beta = beta};
    TBN_TRY(check_powers(&job));
    if (count == 0 || count > INT32_MAX)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there must be from 1 to 2^31 - 1 outcomes");
    tbn_status status = explain(&job, plan_lists(&job.plan, (uint32_t)count));
    if (status == TBN_OK) status = fill_list(&job, 0, a, count);
    if (status == TBN_OK) status = fill_list(&job, 1, b, count);
    if (status == TBN_OK) status = diverge(&job, divergence);
    free(job.cells);
    tbn_elimination_clear(&job.plan);
    return status;
}

/* ---- Two networks. A variable is a node of A, with A's states and then those of B alone. ---- */

static tbn_status unite_states(tbn_context *context, tbn_matching *both, uint32_t node,
                               uint32_t *count) {
    const uint32_t own = both->a->conditionals[node].state_count;
    const uint32_t other = both->b->conditionals[both->in_b[node]].state_count;
    size_t capacity = own;
    bool *shared;
    TBN_TRY(TBN_RESERVE(context, both->states[node], capacity, (size_t)own + other));
    TBN_TRY(TBN_ALLOCATE(context, shared, other));
    uint32_t *states = both->states[node];
    for (uint32_t state = 0; state < own; state++)
        if (states[state] != TBN_NO_TEXT) shared[states[state]] = true;
    *count = own;
    for (uint32_t state = 0; state < other; state++)
        if (!shared[state]) states[(*count)++] = state;
    free(shared);
    return TBN_OK;
}

static tbn_status add_families(tbn_elimination *plan, const tbn_graph *graph,
                               const uint32_t *in_a) {
    for (uint32_t node = 0; node < graph->node_count; node++) {
        const uint32_t size = tbn_graph_parent_count(graph, node) + 1;
        if (size > TBN_MAX_FACTOR_SIZE) return TBN_ERROR_LIMIT;
        uint32_t family[TBN_MAX_FACTOR_SIZE];
        for (uint32_t i = 0; i < size; i++) {
            const uint32_t member = i + 1 < size ? tbn_graph_parents(graph, node)[i] : node;
            family[i] = in_a ? in_a[member] : member;
        }
        TBN_TRY(tbn_elimination_add_factor(plan, family, size));
    }
    return TBN_OK;
}

static void fill_family(const tbn_elimination *plan, const tbn_matching *both, uint32_t number) {
    const uint32_t nodes = both->a->graph->node_count;
    const tbn_factor *factor = &plan->factors[number];
    uint32_t sizes[TBN_MAX_FACTOR_SIZE], states[TBN_MAX_FACTOR_SIZE] = {0};
    for (uint32_t i = 0; i < factor->size; i++)
        sizes[i] = plan->variables[factor->variables[i]].state_count;
    double *values = tbn_elimination_values(plan, number);
    do {
        uint32_t own[TBN_MAX_FACTOR_SIZE], last = 0;
        for (uint32_t i = 0; i < factor->size && last != TBN_NO_TEXT; i++) {
            const uint32_t node = factor->variables[i];
            last = number < nodes ? states[i] : both->states[node][states[i]];
            if (number < nodes && last >= both->a->conditionals[node].state_count)
                last = TBN_NO_TEXT;
            own[i] = last;
        }
        const tbn_model *model = number < nodes ? both->a : both->b;
        *values++ = last == TBN_NO_TEXT
                        ? -INFINITY
                        : tbn_log(tbn_model_distribution(
                              model, number < nodes ? number : number - nodes, own)[last]);
    } while (tbn_next_states(states, sizes, factor->size));
}

static tbn_status plan_networks(pair *job, tbn_matching *both) {
    tbn_elimination *plan = &job->plan;
    tbn_elimination_start(plan, both->memory / (sizeof(double) + sizeof(tbn_cumulants)));
    for (uint32_t node = 0, count; node < both->a->graph->node_count; node++) {
        TBN_TRY(unite_states(job->context, both, node, &count));
        TBN_TRY(explain(job, tbn_elimination_add_variable(plan, count)));
    }
    TBN_TRY(explain(job, add_families(plan, both->a->graph, NULL)));
    TBN_TRY(explain(job, add_families(plan, both->b->graph, both->in_a)));
    TBN_TRY(explain(job, tbn_elimination_plan(plan, NULL, 0)));
    for (uint32_t f = 0; f < plan->input_count; f++) fill_family(plan, both, f);
    return TBN_OK;
}

tbn_status tbn_model_alpha_beta_divergence(tbn_context *context, const tbn_model *a,
                                           const tbn_model *b, double alpha, double beta,
                                           const tbn_inference_options *options,
                                           double *divergence) {
    pair job = {.context = context, .alpha = alpha, .beta = beta};
    TBN_TRY(check_powers(&job));
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_matching both;
    tbn_status status = tbn_matching_make(context, a, b, options, &both);
    if (status == TBN_OK) status = plan_networks(&job, &both);
    if (status == TBN_OK) status = diverge(&job, divergence);
    tbn_matching_clear(&both);
    free(job.cells);
    tbn_elimination_clear(&job.plan);
    tbn_enter_phase(context, phase);
    return status;
}
