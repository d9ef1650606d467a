#include "memory/tuning.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/minimise.h"
#include "memory/marginal.h"

enum { MOST_STEPS = 200, MAP_POLES = 25, MAP_ORDERS = 17, MOST_MAPS = 4 };
static const double TOLERANCE = 0.005; /* nats */
/* A scale that starts too small stays there, since the cost is flat near 0. */
static const double FIRST_SCALE = 0.5;

typedef struct candidate {
    tbn_prior_family family;
    double *point;
    double cost, penalised;
} candidate;

typedef struct tuner {
    tbn_context *context;
    const tbn_gram *gram;
    const tbn_memory_options *options;
    tbn_marginal *marginal;
    uint32_t lags;
    size_t size; /* of a point */
    candidate trial;
    candidate best[TBN_MEMORY_MEIXNER + 1]; /* of each kernel, and at TBN_MEMORY_AUTO of all */
} tuner;

static tbn_status objective(void *data, const double *point, double *value, double *gradient) {
    tuner *self = data;
    *value = tbn_marginal_cost(self->marginal, &self->trial.family, point, gradient);
    return TBN_OK;
}

static double penalty(const tuner *self, const tbn_prior_family *family) {
    double shapes[TBN_SHAPES];
    return tbn_prior_family_shapes(family, self->trial.point, shapes) *
           log(fmax(self->gram->weight, 2)) / 2;
}

static void copy_candidate(const tuner *self, const candidate *from, candidate *to) {
    memcpy(to->point, from->point, self->size * sizeof *to->point);
    *to = (candidate){from->family, to->point, from->cost, from->penalised};
}

/* Descends from the trial's point, and keeps the result if it is a best. */
static tbn_status descend(tuner *self) {
    candidate *trial = &self->trial;
    const tbn_minimisation problem = {objective, self, self->size, TOLERANCE, MOST_STEPS};
    TBN_TRY(tbn_minimise(self->context, &problem, trial->point, &trial->cost));
    trial->penalised = trial->cost + penalty(self, &trial->family);
    candidate *bests[] = {&self->best[trial->family.kernel], &self->best[TBN_MEMORY_AUTO]};
    for (size_t i = 0; i < TBN_COUNT_OF(bests); i++)
        if (trial->penalised < bests[i]->penalised) copy_candidate(self, trial, bests[i]);
    return TBN_OK;
}

static void start_scales(const tuner *self, double scale) {
    for (size_t i = TBN_SHAPES; i < self->size; i++) self->trial.point[i] = log(scale);
}

/* The cost has several valleys over pole and order, so the descent starts from a coarse grid. */
static void start_filter(tuner *self) {
    static const double poles[] = {0.1, 0.3, 0.5, 0.65, 0.75, 0.85, 0.92, 0.96, 0.99};
    static const double orders[] = {0, 1, 2, 4, 8, 16};
    double *point = self->trial.point;
    double lowest = INFINITY, best_pole = 0, best_order = 0;
    const size_t order_count =
        isnan(self->trial.family.fixed[TBN_ORDER]) ? TBN_COUNT_OF(orders) : 1;
    start_scales(self, FIRST_SCALE);
    for (size_t i = 0; i < TBN_COUNT_OF(poles) * order_count; i++) {
        point[TBN_POLE] = tbn_shape_coordinate(TBN_POLE, poles[i / order_count]);
        point[TBN_ORDER] = tbn_shape_coordinate(TBN_ORDER, orders[i % order_count]);
        const double cost = tbn_marginal_cost(self->marginal, &self->trial.family, point, NULL);
        if (cost >= lowest) continue;
        lowest = cost;
        best_pole = point[TBN_POLE];
        best_order = point[TBN_ORDER];
    }
    point[TBN_POLE] = best_pole;
    point[TBN_ORDER] = best_order;
}

/* One filter, and then a bank of them. */
static tbn_status try_filters(tuner *self, tbn_memory_kernel kernel) {
    const tbn_memory_options *options = self->options;
    self->trial.family = tbn_prior_family_of(kernel, 1, options->pole, options->order);
    start_filter(self);
    TBN_TRY(descend(self));
    if (self->lags < 2) return TBN_OK;
    self->trial.family = tbn_prior_family_of(kernel, TBN_MIN(self->lags, TBN_MAX_FILTERS),
                                             options->pole, options->order);
    self->trial.point[TBN_DECAY] = tbn_shape_coordinate(TBN_DECAY, 0.3);
    start_scales(self, FIRST_SCALE);
    return descend(self);
}

static tbn_status try_dense(tuner *self, tbn_memory_kernel kernel) {
    self->trial.family = tbn_prior_family_of(kernel, 0, NAN, NAN);
    self->trial.point[TBN_DECAY] = tbn_shape_coordinate(TBN_DECAY, exp(-6.0 / self->lags));
    self->trial.point[TBN_CORRELATION] = tbn_shape_coordinate(TBN_CORRELATION, 0.5);
    start_scales(self, FIRST_SCALE / 2);
    return descend(self);
}

/* TC and diagonal are cases of DC, and ridge is one of diagonal. So a kernel is passed over if,
 * with its smaller penalty, even the cost of the wider one would not be the best. */
static tbn_status try_all_dense(tuner *self) {
    static const double MARGIN = 1; /* for a descent that ended short */
    TBN_TRY(try_dense(self, TBN_MEMORY_DC));
    const candidate *wider = &self->best[TBN_MEMORY_DC];
    for (tbn_memory_kernel kernel = TBN_MEMORY_TC; kernel >= TBN_MEMORY_RIDGE; kernel--) {
        copy_candidate(self, wider, &self->trial);
        self->trial.family = tbn_prior_family_of(kernel, 0, NAN, NAN);
        const double bound = wider->cost - MARGIN + penalty(self, &self->trial.family);
        if (bound >= self->best[TBN_MEMORY_AUTO].penalised) continue;
        TBN_TRY(descend(self));
        if (kernel == TBN_MEMORY_DIAGONAL) wider = &self->best[kernel];
    }
    return TBN_OK;
}

/* A bank at every pole and order, with its scales and decay as they are. */
static tbn_status draw_map(tuner *self, const candidate *bank, tbn_memory_map *map) {
    double shapes[TBN_SHAPES];
    tbn_prior_family_shapes(&bank->family, bank->point, shapes);
    map->best_x = shapes[TBN_POLE];
    map->best_y = shapes[TBN_ORDER];
    const double highest_order = fmax(map->best_y, TBN_HIGHEST_ORDER);
    const double step = fmin(ceil(fmax(map->best_y, 1) / 5) / 2, highest_order / (MAP_ORDERS - 2));
    tbn_prior_family family = bank->family;
    double lowest = bank->cost, highest = bank->cost;
    for (size_t y = 0; y < MAP_ORDERS; y++) {
        family.fixed[TBN_ORDER] = map->y[y] = y ? (double)(y - 1) * step : -0.5;
        for (size_t x = 0; x < MAP_POLES; x++) {
            family.fixed[TBN_POLE] = map->x[x] = ((double)x + 0.5) / MAP_POLES;
            const double cost = tbn_marginal_cost(self->marginal, &family, bank->point, NULL);
            map->fit[y * MAP_POLES + x] = cost;
            lowest = fmin(lowest, cost);
            if (cost < INFINITY) highest = fmax(highest, cost);
        }
        TBN_TRY(tbn_poll(self->context));
    }
    for (size_t i = 0; i < MAP_POLES * MAP_ORDERS; i++)
        map->fit[i] = lowest - fmin(map->fit[i], highest);
    return TBN_OK;
}

/* Maps the best bank. A cell that beats it lies in a valley that the descent missed, so the descent
 * goes on from there, and the map is drawn again. */
static tbn_status map_bank(tuner *self, tbn_memory_map *map) {
    const candidate *bank = &self->best[TBN_MEMORY_LAGUERRE];
    if (bank[1].penalised < bank->penalised) bank++;
    if (bank->penalised == INFINITY) return TBN_OK;
    *map = (tbn_memory_map){.x_count = MAP_POLES, .y_count = MAP_ORDERS};
    TBN_TRY(TBN_ALLOCATE(self->context, map->x, MAP_POLES));
    TBN_TRY(TBN_ALLOCATE(self->context, map->y, MAP_ORDERS));
    TBN_TRY(TBN_ALLOCATE(self->context, map->fit, MAP_POLES * MAP_ORDERS));
    const bool movable =
        isnan(bank->family.fixed[TBN_POLE]) && isnan(bank->family.fixed[TBN_ORDER]);
    for (int round = 1;; round++) {
        TBN_TRY(draw_map(self, bank, map));
        size_t cell = 0;
        while (cell < MAP_POLES * MAP_ORDERS && map->fit[cell] < 0) cell++;
        if (cell == MAP_POLES * MAP_ORDERS || !movable || round == MOST_MAPS) return TBN_OK;
        copy_candidate(self, bank, &self->trial);
        const double order = fmin(map->y[cell / MAP_POLES], TBN_HIGHEST_ORDER - 0.01);
        self->trial.point[TBN_POLE] = tbn_shape_coordinate(TBN_POLE, map->x[cell % MAP_POLES]);
        self->trial.point[TBN_ORDER] = tbn_shape_coordinate(TBN_ORDER, order);
        TBN_TRY(descend(self));
    }
}

/* `map` may be NULL. */
static tbn_status search(tuner *self, tbn_memory_map *map) {
    const tbn_memory_options *options = self->options;
    const tbn_memory_kernel kernel = options->kernel;
    const bool any = kernel == TBN_MEMORY_AUTO, dense = !any && kernel < TBN_MEMORY_LAGUERRE;
    if (any ? isnan(options->order) || options->order == 0 : kernel == TBN_MEMORY_LAGUERRE)
        TBN_TRY(try_filters(self, TBN_MEMORY_LAGUERRE));
    if (any ? options->order != 0 : kernel == TBN_MEMORY_MEIXNER || (dense && map))
        TBN_TRY(try_filters(self, TBN_MEMORY_MEIXNER));
    if (map) TBN_TRY(map_bank(self, map));
    if (any && isnan(options->pole) && isnan(options->order)) return try_all_dense(self);
    if (!dense) return TBN_OK;
    self->best[TBN_MEMORY_AUTO].penalised = INFINITY; /* the bank was only for the map */
    return try_dense(self, kernel);
}

static tbn_status take_best(const tuner *self, tbn_memory *memory, double *weights) {
    const candidate *best = &self->best[TBN_MEMORY_AUTO];
    if (best->penalised == INFINITY)
        return TBN_FAIL(self->context, TBN_ERROR_INPUT,
                        "no memory of that shape can be computed over so many lags");
    const tbn_prior_family *family = &best->family;
    double shapes[TBN_SHAPES];
    tbn_prior_family_shapes(family, best->point, shapes);
    memory->kernel = family->kernel;
    memory->filters = family->filters;
    if (family->filters) memory->pole = shapes[TBN_POLE];
    if (family->filters) memory->order = shapes[TBN_ORDER];
    if (isnan(family->fixed[TBN_DECAY])) memory->decay = shapes[TBN_DECAY];
    if (isnan(family->fixed[TBN_CORRELATION])) memory->correlation = shapes[TBN_CORRELATION];
    for (uint32_t i = 0; i < memory->input_count; i++)
        memory->inputs[i].scale = exp(best->point[TBN_SHAPES + i]);
    for (size_t kernel = TBN_MEMORY_RIDGE; kernel < TBN_COUNT_OF(self->best); kernel++)
        if (self->best[kernel].penalised < INFINITY)
            memory->kernel_fits[kernel] = best->penalised - self->best[kernel].penalised;
    tbn_marginal_cost(self->marginal, family, best->point, NULL);
    tbn_marginal_weights(self->marginal, weights);
    return TBN_OK;
}

tbn_status tbn_tune(tbn_context *context, const tbn_gram *gram, const tbn_memory_options *options,
                    bool mapped, tbn_memory *memory, double *weights) {
    tuner self = {.context = context,
                  .gram = gram,
                  .options = options,
                  .lags = TBN_MAX(memory->lags, 1),
                  .size = TBN_SHAPES + memory->input_count};
    TBN_TRY(TBN_ALLOCATE(context, self.trial.point, (TBN_COUNT_OF(self.best) + 1) * self.size));
    for (size_t i = 0; i < TBN_COUNT_OF(self.best); i++)
        self.best[i] =
            (candidate){.point = self.trial.point + (i + 1) * self.size, .penalised = INFINITY};
    const bool dense = options->kernel < TBN_MEMORY_LAGUERRE;
    tbn_status status;
    TBN_TRY_GOTO(tbn_marginal_create(context, gram, dense, &self.marginal));
    TBN_TRY_GOTO(search(&self, mapped ? &memory->map : NULL));
    status = take_best(&self, memory, weights);
done:
    tbn_marginal_destroy(self.marginal);
    free(self.trial.point);
    return status;
}
