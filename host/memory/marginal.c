#include "memory/marginal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/algebra.h"
#include "base/memory.h"
#include "memory/meixner.h"
#include "model/columns.h"

/* A lag whose prior variance is this small beside the first one's is left out. */
static const double NEGLIGIBLE = 1e-10;
/* Of f'f, added to the residual so that a perfect fit has a finite cost. */
static const double LEAST_RESIDUAL = 1e-9;

/* A column of F: `scale` times `length` taps, from `row` of the gram on. */
typedef struct basis {
    size_t row;
    uint32_t length;
    const double *taps;
    double scale;
    uint32_t input;
    uint32_t rank; /* among its channel's */
    bool shaped;   /* by the kernel; a value of the same step is not */
} basis;

/* Matrices are stored by column. */
struct tbn_marginal {
    const tbn_gram *gram;
    uint32_t lags, outputs;
    double shapes[TBN_SHAPES];
    double *taps, *by_pole, *by_order; /* the last two only for a bank */
    basis *bases;
    size_t count;
    double *projected; /* the gram times F */
    double *system;    /* H; then its Cholesky factor; then the cost's derivative by H */
    double *solution;  /* w */
};

static double range_of(int shape) {
    return shape == TBN_ORDER ? TBN_HIGHEST_ORDER + 1 : shape == TBN_CORRELATION ? 2 : 1;
}

static double least_of(int shape) {
    return shape == TBN_ORDER || shape == TBN_CORRELATION ? -1 : 0;
}

static double shape_value(int shape, double coordinate) {
    return least_of(shape) + range_of(shape) / (1 + exp(-coordinate));
}

double tbn_shape_coordinate(int shape, double value) {
    return -log(range_of(shape) / (value - least_of(shape)) - 1);
}

tbn_prior_family tbn_prior_family_of(tbn_memory_kernel kernel, uint32_t filters, double pole,
                                     double order) {
    tbn_prior_family family = {kernel, 0, {0, 0, NAN, 0}};
    if (kernel == TBN_MEMORY_RIDGE) family.fixed[TBN_DECAY] = 1;
    if (kernel == TBN_MEMORY_DC) family.fixed[TBN_CORRELATION] = NAN;
    if (kernel < TBN_MEMORY_LAGUERRE) return family;
    return (tbn_prior_family){
        kernel, filters, {pole, kernel == TBN_MEMORY_LAGUERRE ? 0 : order, filters > 1 ? NAN : 1}};
}

uint32_t tbn_prior_family_shapes(const tbn_prior_family *family, const double *point,
                                 double *shapes) {
    uint32_t free_count = 0;
    for (int i = 0; i < TBN_SHAPES; i++) {
        free_count += isnan(family->fixed[i]) != 0;
        shapes[i] = isnan(family->fixed[i]) ? shape_value(i, point[i]) : family->fixed[i];
    }
    if (family->kernel == TBN_MEMORY_TC) shapes[TBN_CORRELATION] = sqrt(shapes[TBN_DECAY]);
    return free_count;
}

tbn_status tbn_marginal_create(tbn_context *context, const tbn_gram *gram, bool dense,
                               tbn_marginal **marginal) {
    TBN_TRY(TBN_ALLOCATE(context, *marginal, 1));
    tbn_marginal *self = *marginal;
    *self = (tbn_marginal){.gram = gram, .lags = 1, .outputs = gram->series[0].channels};
    size_t most = 0;
    for (uint32_t i = 1; i < gram->series_count; i++) {
        const uint32_t lags = gram->series[i].lag_count;
        self->lags = TBN_MAX(self->lags, lags);
        most += (size_t)gram->series[i].channels * (dense ? lags : TBN_MIN(lags, TBN_MAX_FILTERS));
    }
    TBN_TRY(TBN_ALLOCATE(context, self->taps, 3 * TBN_MAX_FILTERS * self->lags));
    self->by_pole = self->taps + TBN_MAX_FILTERS * self->lags;
    self->by_order = self->by_pole + TBN_MAX_FILTERS * self->lags;
    TBN_TRY(TBN_ALLOCATE(context, self->bases, most));
    TBN_TRY(TBN_ALLOCATE(context, self->projected, most * gram->size));
    TBN_TRY(TBN_ALLOCATE(context, self->system, most * most));
    return TBN_ALLOCATE(context, self->solution, most * self->outputs);
}

void tbn_marginal_destroy(tbn_marginal *marginal) {
    if (!marginal) return;
    free(marginal->taps);
    free(marginal->bases);
    free(marginal->projected);
    free(marginal->system);
    free(marginal->solution);
    free(marginal);
}

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* Filter k is scaled by decay^(k/2), and all by what gives the first a length of 1. */
static void make_bank(tbn_marginal *self, uint32_t filters) {
    const uint32_t lags = self->lags;
    tbn_meixner_filters(self->shapes[TBN_POLE], self->shapes[TBN_ORDER], lags, filters, self->taps,
                        self->by_pole, self->by_order);
    const double energy = dot(self->taps, self->taps, lags);
    const double pole_slope = dot(self->taps, self->by_pole, lags) / energy;
    const double order_slope = dot(self->taps, self->by_order, lags) / energy;
    for (size_t k = 0; k < filters; k++) {
        const double scale = sqrt(pow(self->shapes[TBN_DECAY], (double)k) / energy);
        for (size_t i = k * lags; i < (k + 1) * lags; i++) {
            self->by_pole[i] = scale * (self->by_pole[i] - pole_slope * self->taps[i]);
            self->by_order[i] = scale * (self->by_order[i] - order_slope * self->taps[i]);
            self->taps[i] *= scale;
        }
    }
}

/* Returns how many lags matter. */
static uint32_t make_diagonal(tbn_marginal *self) {
    uint32_t count = 0;
    double variance = 1;
    while (count < self->lags && variance > NEGLIGIBLE) {
        self->taps[count++] = sqrt(variance);
        variance *= self->shapes[TBN_DECAY];
    }
    return count;
}

static void make_bases(tbn_marginal *self, uint32_t filters, const double *log_scales) {
    static const double one = 1;
    if (filters) make_bank(self, filters);
    const uint32_t ranks = filters ? filters : make_diagonal(self);
    const uint32_t length = filters ? self->lags : 1;
    self->count = 0;
    for (uint32_t input = 0; input + 1 < self->gram->series_count; input++) {
        const tbn_series *series = &self->gram->series[input + 1];
        const double scale = exp(log_scales[input]);
        for (uint32_t channel = 0; channel < series->channels; channel++) {
            const size_t row = series->start + channel * series->span;
            if (series->first_lag == 0)
                self->bases[self->count++] = (basis){row, 1, &one, scale, input, 0, false};
            for (uint32_t k = 0; series->first_lag > 0 && k < ranks; k++)
                self->bases[self->count++] = (basis){filters ? row : row + k,
                                                     length,
                                                     self->taps + k * length,
                                                     scale,
                                                     input,
                                                     k,
                                                     true};
        }
    }
}

TBN_VECTORISED static void project(const tbn_gram *gram, const basis *base, double *restrict out) {
    memset(out, 0, gram->size * sizeof *out);
    for (size_t l = 0; l < base->length; l++) {
        const double *column = gram->products + (base->row + l) * gram->size;
        const double factor = base->scale * base->taps[l];
        for (size_t i = 0; i < gram->size; i++) out[i] += factor * column[i];
    }
}

/* Sets the lower triangle of H, and returns ln det P. Each w but a channel's first adds
 * (w_k - correlation w_(k-1))^2 / (1 - correlation^2) to w'P w. */
static double make_system(tbn_marginal *self) {
    const size_t count = self->count;
    const double correlation = self->shapes[TBN_CORRELATION];
    const double precision = 1 / (1 - correlation * correlation);
    double links = 0;
    for (size_t c = 0; c < count; c++) {
        double *projected = self->projected + c * self->gram->size;
        double *diagonal = self->system + c * (count + 1);
        project(self->gram, &self->bases[c], projected);
        for (const basis *other = &self->bases[c]; other < self->bases + count; other++)
            diagonal[other - &self->bases[c]] =
                other->scale * dot(other->taps, projected + other->row, other->length);
        *diagonal += self->bases[c].rank ? precision : 1;
        if (self->bases[c].rank == 0) continue;
        *(diagonal - count) -= precision * correlation;
        *(diagonal - count - 1) += precision * correlation * correlation;
        links++;
    }
    return links * log(precision);
}

/* The gram's row of a channel of the target. */
static size_t output_row(const tbn_marginal *self, uint32_t output) {
    return output * self->gram->series[0].span;
}

/* Solves for w, and returns f'f - u'w. */
static double solve(tbn_marginal *self) {
    const size_t count = self->count, size = self->gram->size;
    for (uint32_t o = 0; o < self->outputs; o++)
        for (size_t c = 0; c < count; c++)
            self->solution[o * count + c] = self->projected[c * size + output_row(self, o)];
    tbn_cholesky_solve(self->system, count, self->solution, self->outputs);
    double residual = 0;
    for (uint32_t o = 0; o < self->outputs; o++) {
        residual += self->gram->products[output_row(self, o) * (size + 1)] * (1 + LEAST_RESIDUAL);
        for (size_t c = 0; c < count; c++)
            residual -=
                self->solution[o * count + c] * self->projected[c * size + output_row(self, o)];
    }
    return residual;
}

/* Turns H's factor into the cost's derivative by H, (m H^-1 + noise_precision w w') / 2, whole. */
static void differentiate_by_system(tbn_marginal *self, double noise_precision) {
    const size_t count = self->count;
    tbn_cholesky_invert(self->system, count);
    for (size_t c = 0; c < count; c++)
        for (size_t e = c; e < count; e++) {
            double sum = self->outputs * self->system[c * count + e];
            for (size_t at = 0; at < self->outputs * count; at += count)
                sum += noise_precision * self->solution[at + c] * self->solution[at + e];
            self->system[c * count + e] = self->system[e * count + c] = sum / 2;
        }
}

/* The cost's derivative by the entry of F in this row and column. */
static double slope_of_entry(const tbn_marginal *self, double noise_precision, size_t row,
                             size_t c) {
    const size_t count = self->count, size = self->gram->size;
    double slope = 0;
    for (size_t e = 0; e < count; e++)
        slope += 2 * self->projected[e * size + row] * self->system[c * count + e];
    for (uint32_t o = 0; o < self->outputs; o++)
        slope -= noise_precision * self->gram->products[output_row(self, o) * size + row] *
                 self->solution[o * count + c];
    return slope;
}

/* What the link between w_c and the one before it adds to the derivative by the correlation. */
static double slope_of_link(const tbn_marginal *self, size_t c) {
    const double *own = self->system + c * (self->count + 1);
    const double correlation = self->shapes[TBN_CORRELATION], square = correlation * correlation;
    const double ends = *own + *(own - self->count - 1), between = *(own - 1);
    return 2 * (correlation * ends - (1 + square) * between) / ((1 - square) * (1 - square)) -
           self->outputs * correlation / (1 - square);
}

static void differentiate(tbn_marginal *self, const tbn_prior_family *family,
                          double noise_precision, double *gradient) {
    differentiate_by_system(self, noise_precision);
    memset(gradient, 0, (TBN_SHAPES + self->gram->series_count - 1) * sizeof *gradient);
    for (size_t c = 0; c < self->count; c++) {
        const basis *base = &self->bases[c];
        for (size_t l = 0; l < base->length; l++) {
            const double slope =
                base->scale * slope_of_entry(self, noise_precision, base->row + l, c);
            gradient[TBN_SHAPES + base->input] += slope * base->taps[l];
            gradient[TBN_DECAY] += slope * base->taps[l] * base->rank / 2 / self->shapes[TBN_DECAY];
            if (!base->shaped || !family->filters) continue;
            gradient[TBN_POLE] += slope * self->by_pole[base->rank * self->lags + l];
            gradient[TBN_ORDER] += slope * self->by_order[base->rank * self->lags + l];
        }
        if (base->rank) gradient[TBN_CORRELATION] += slope_of_link(self, c);
    }
    if (family->kernel == TBN_MEMORY_TC)
        gradient[TBN_DECAY] += gradient[TBN_CORRELATION] / 2 / self->shapes[TBN_CORRELATION];
    for (int i = 0; i < TBN_SHAPES; i++) {
        const double above = self->shapes[i] - least_of(i);
        gradient[i] = isnan(family->fixed[i]) ? gradient[i] * above * (1 - above / range_of(i)) : 0;
    }
}

double tbn_marginal_cost(tbn_marginal *marginal, const tbn_prior_family *family,
                         const double *point, double *gradient) {
    tbn_marginal *self = marginal;
    tbn_prior_family_shapes(family, point, self->shapes);
    if (!(self->shapes[TBN_DECAY] > 0 && self->shapes[TBN_ORDER] > -1)) return INFINITY;
    make_bases(self, family->filters, point + TBN_SHAPES);
    double log_ratio = -make_system(self);
    if (!tbn_cholesky(self->system, self->count)) return INFINITY;
    for (size_t c = 0; c < self->count; c++)
        log_ratio += 2 * log(self->system[c * (self->count + 1)]);
    const double residual = solve(self);
    const double n = fmax(self->gram->weight - 1, 1) * self->outputs;
    const double cost = (n * log(residual) + self->outputs * log_ratio) / 2;
    if (!isfinite(cost)) return INFINITY;
    if (gradient) differentiate(self, family, n / residual, gradient);
    return cost;
}

void tbn_marginal_weights(const tbn_marginal *marginal, double *weights) {
    for (uint32_t o = 0; o < marginal->outputs; o++)
        for (size_t c = 0; c < marginal->count; c++) {
            const basis *base = &marginal->bases[c];
            const double factor = base->scale * marginal->solution[o * marginal->count + c];
            for (size_t l = 0; l < base->length; l++)
                weights[o * marginal->gram->size + base->row + l] += factor * base->taps[l];
        }
}
