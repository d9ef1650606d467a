/* Forecasts from drawn paths. Unknown cells of the past are drawn by a bootstrap particle filter.
 * A path adds the distribution that each cell was drawn from, which varies less than the draw. All
 * tracks use the same random streams, so a subject's answer does not depend on the others'. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "base/tasks.h"
#include "base/threads.h"
#include "model/forecast.h"

enum { FEWEST_PARTICLES = 128, MOST_PARTICLES = 1 << 14, TASK_CELLS = 1 << 20 };

typedef struct sampler {
    const tbn_stepper *stepper;
    const tbn_tracks *tracks;
    tbn_forecast *forecast;
    uint64_t seed;
    uint32_t *offsets;       /* each variable's in a step of the forecast, or TBN_UNKNOWN */
    size_t paths, particles; /* of a batch */
    size_t window;           /* a particle's cells: a step, after those that it can reach */
    size_t task_tracks;
} sampler;

typedef struct worker {
    const sampler *job;
    tbn_solver solver;
    tbn_history history;
    tbn_random random;
    uint32_t *particles, *spare, *path;
    uint32_t *picks; /* the particles that go on, as often as their weights say */
    double *weights;
    double *sums, *means, *squares; /* each has the size of one track's forecast */
} worker;

/* Draws the marked cells of a particle's new step, and returns the logarithm of its weight. */
static double extend(worker *self, uint32_t step, uint32_t *now) {
    const tbn_stepper *stepper = self->job->stepper;
    const uint32_t *known = self->solver.track.cells + (size_t)step * stepper->width;
    const tbn_set order = tbn_stepper_order(stepper, step);
    double log_weight = 0;
    self->history.now = now;
    self->history.before = step;
    for (uint32_t i = 0; i < order.size; i++) {
        const uint32_t variable = order.columns[i];
        now[variable] = known[variable];
        if (!self->solver.active[(size_t)step * stepper->width + variable]) continue;
        const double *chances = tbn_stepper_distribution(stepper, variable, &self->history);
        if (known[variable] != TBN_UNKNOWN)
            log_weight += tbn_log(chances[known[variable]]);
        else
            now[variable] = tbn_draw_state(
                chances, stepper->model->conditionals[variable].state_count, 1, &self->random);
    }
    return log_weight;
}

/* Systematic resampling from logarithms of weights. False if they are all 0. */
static bool resample(worker *self, size_t count) {
    double *weights = self->weights;
    double top = -INFINITY, sum = 0;
    for (size_t i = 0; i < count; i++) top = fmax(top, weights[i]);
    if (isinf(top)) return false;
    for (size_t i = 0; i < count; i++) weights[i] = sum += tbn_exp(weights[i] - top);
    const double start = tbn_random_unit(&self->random);
    for (size_t i = 0, pick = 0; i < count; i++) {
        while (pick + 1 < count && weights[pick] < ((double)i + start) / (double)count * sum)
            pick++;
        self->picks[i] = (uint32_t)pick;
    }
    return true;
}

/* A particle moves on by a step, and starts the new one as a copy, for the static variables. */
static bool filter(worker *self, size_t count) {
    const size_t width = self->job->stepper->width, window = self->job->window;
    for (size_t i = 0; i < count; i++) self->picks[i] = 0;
    for (uint32_t step = 0; step < self->solver.track.steps; step++) {
        uint32_t *old = self->particles;
        self->particles = self->spare;
        self->spare = old;
        for (size_t i = 0; i < count; i++) {
            uint32_t *now = self->particles + (i + 1) * window - width;
            memcpy(self->particles + i * window, old + self->picks[i] * window + width,
                   (window - width) * sizeof *old);
            memcpy(now, now - width, width * sizeof *now);
            self->weights[i] = extend(self, step, now);
        }
        if (!resample(self, count)) return false;
    }
    return true;
}

static void add_path(worker *self, const uint32_t *particle) {
    const sampler *job = self->job;
    const tbn_forecast *forecast = job->forecast;
    const size_t width = job->stepper->width;
    memcpy(self->path, particle + width, (job->window - width) * sizeof *particle);
    uint32_t *now = self->path + job->window - width;
    for (size_t step = 0; step < forecast->steps; step++, now += width) {
        double *sums = self->sums + step * forecast->state_count;
        self->history.before = self->solver.track.steps + step;
        tbn_stepper_draw(job->stepper, now, self->history, &self->random, job->offsets, sums);
        for (uint32_t i = 0; job->stepper->order_count < width && i < forecast->target_count; i++)
            if (job->stepper->model->dynamics->is_static[forecast->targets[i]])
                sums[forecast->offsets[i] + now[forecast->targets[i]]]++;
    }
}

/* Keeps the batches' mean and their squared deviations, and returns how many found a path. */
static uint32_t run_batches(worker *self, size_t size) {
    const sampler *job = self->job;
    const size_t count = self->solver.marked.count ? job->particles : 1;
    uint32_t done = 0;
    memset(self->means, 0, size * sizeof(double));
    memset(self->squares, 0, size * sizeof(double));
    for (uint32_t batch = 0; batch < TBN_FORECAST_BATCHES; batch++) {
        self->random = tbn_random_start(job->seed, batch);
        if ((count > 1 || batch == 0) && !filter(self, count)) continue;
        memset(self->sums, 0, size * sizeof(double));
        size_t place = tbn_random_below(&self->random, (uint32_t)count);
        for (size_t i = 0; i < job->paths; i++, place += count)
            add_path(self, self->particles + self->picks[place / job->paths] * job->window);
        done++;
        for (size_t i = 0; i < size; i++) {
            const double value = self->sums[i] / (double)job->paths;
            const double distance = value - self->means[i];
            self->means[i] += distance / done;
            self->squares[i] += distance * (value - self->means[i]);
        }
    }
    return done;
}

static void sample_track(worker *self, size_t number) {
    tbn_forecast *forecast = self->job->forecast;
    const size_t size = (size_t)forecast->steps * forecast->state_count;
    const size_t flags = (size_t)forecast->steps * forecast->target_count;
    const bool *sampled = forecast->sampled + number * flags;
    if (!memchr(sampled, true, flags)) return;
    tbn_solver_link(&self->solver, tbn_track_at(self->job->tracks, number));
    const double batches = run_batches(self, size);
    for (size_t flag = 0, i = 0; flag < flags; flag++) {
        const uint32_t *offset = forecast->offsets + flag % forecast->target_count;
        for (const size_t end = i + offset[1] - offset[0]; i < end; i++) {
            if (!sampled[flag]) continue;
            forecast->probabilities[number * size + i] = batches > 0 ? self->means[i] : NAN;
            forecast->errors[number * size + i] =
                batches > 1 ? sqrt(self->squares[i] / (batches * (batches - 1))) : 0.5;
        }
    }
}

static tbn_status start_worker(tbn_context *context, worker *self) {
    const sampler *job = self->job;
    const size_t steps = job->forecast->steps;
    TBN_TRY(tbn_solver_start(context, &self->solver, job->stepper->reach + TBN_MOST_PAST));
    TBN_TRY(tbn_history_start(context, job->stepper, &self->history));
    TBN_TRY(TBN_ALLOCATE(context, self->particles, job->particles * job->window));
    TBN_TRY(TBN_ALLOCATE(context, self->spare, job->particles * job->window));
    TBN_TRY(TBN_ALLOCATE(context, self->path, job->window + steps * job->stepper->width));
    TBN_TRY(TBN_ALLOCATE(context, self->picks, job->particles));
    TBN_TRY(TBN_ALLOCATE(context, self->weights, job->particles));
    TBN_TRY(TBN_ALLOCATE(context, self->sums, steps * job->forecast->state_count));
    TBN_TRY(TBN_ALLOCATE(context, self->means, steps * job->forecast->state_count));
    return TBN_ALLOCATE(context, self->squares, steps * job->forecast->state_count);
}

static tbn_status sample_task(tbn_context *context, void *data, size_t task) {
    const sampler *job = data;
    worker self = {.job = job, .solver.stepper = job->stepper};
    const tbn_status status = start_worker(context, &self);
    const size_t end = TBN_MIN((task + 1) * job->task_tracks, job->tracks->count);
    for (size_t i = task * job->task_tracks; status == TBN_OK && i < end; i++)
        sample_track(&self, i);
    tbn_solver_clear(&self.solver);
    tbn_history_clear(&self.history);
    void *arrays[] = {self.particles, self.spare, self.path,  self.picks,
                      self.weights,   self.sums,  self.means, self.squares};
    for (size_t i = 0; i < TBN_COUNT_OF(arrays); i++) free(arrays[i]);
    return status;
}

tbn_status tbn_forecast_sample(tbn_context *context, const tbn_stepper *stepper,
                               const tbn_tracks *tracks, uint64_t seed, tbn_forecast *forecast) {
    const size_t paths = forecast->samples / TBN_FORECAST_BATCHES;
    sampler job = {.stepper = stepper,
                   .tracks = tracks,
                   .forecast = forecast,
                   .seed = seed,
                   .paths = paths,
                   .particles = TBN_MIN(TBN_MAX(paths, FEWEST_PARTICLES), MOST_PARTICLES),
                   .window = ((size_t)stepper->reach + 1) * stepper->width,
                   .task_tracks =
                       TASK_CELLS / forecast->samples / forecast->steps / stepper->width + 1};
    TBN_TRY(TBN_ALLOCATE(context, job.offsets, stepper->width));
    for (uint32_t i = 0; i < stepper->width; i++) job.offsets[i] = TBN_UNKNOWN;
    for (uint32_t i = 0; i < forecast->target_count; i++)
        job.offsets[forecast->targets[i]] = forecast->offsets[i];
    const size_t tasks = tbn_divide_up(tracks->count, job.task_tracks);
    tbn_status status = TBN_OK;
    for (size_t first = 0, round = 4 * tbn_thread_count(); first < tasks; first += round) {
        TBN_TRY_GOTO(tbn_poll(context));
        tbn_progress(context, "sampling", first, tasks);
        TBN_TRY_GOTO(
            tbn_run_tasks(context, first, TBN_MIN(first + round, tasks), true, sample_task, &job));
    }
done:
    free(job.offsets);
    return status;
}
