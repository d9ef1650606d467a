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
#include "model/columns.h"
#include "sequence/forecast.h"

enum { FEWEST_PARTICLES = 128, MOST_PARTICLES = 1 << 14, TASK_CELLS = 1 << 20 };

/* Paths go on in groups, a variable at a time, so that no draw waits for the one before it. */
enum { GROUP = 32, FEW_STATES = 12 };

typedef struct sampler {
    const tbn_stepper *stepper;
    const tbn_tracks *tracks;
    tbn_forecast *forecast;
    uint64_t seed;
    uint32_t *offsets;       /* each variable's in a step of the forecast, or TBN_UNKNOWN */
    size_t paths, particles; /* of a batch */
    size_t window;           /* a particle's cells: a step, after those that it can reach */
    size_t stride;           /* a path's cells: the steps that it can reach, and as many again */
    size_t task_tracks;
} sampler;

typedef struct worker {
    const sampler *job;
    tbn_solver solver;
    tbn_history history;
    tbn_random random;
    uint32_t *particles, *spare, *paths;
    uint32_t *picks; /* the particles that go on, as often as their weights say */
    double *weights;
    bool *needed; /* for each cell of the future: whether a sampled answer depends on it */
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
        now[variable] = tbn_cell_state(known[variable]);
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

/* SplitMix64's output function (Steele, Lea and Flood 2014). It spreads one draw of the stream over
 * a group, at a fraction of the cost of a draw for each path. */
static inline double unit_of(uint64_t key) {
    key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9;
    key = (key ^ key >> 27) * 0x94d049bb133111eb;
    return (uint32_t)(key >> 32) * 0x1p-32;
}

/* As draw_variable, from a small table, with the paths in the inner loops and no branch. */
TBN_VECTORISED static void draw_together(worker *self, const tbn_rule *rule, uint32_t *now,
                                         uint32_t variable, size_t count, double *sums) {
    const tbn_conditional *table = rule->table;
    const size_t stride = self->job->stride;
    uint32_t keys[GROUP] = {0};
    const double *rows[GROUP];
    double rests[GROUP];
    for (uint32_t parent = 0; parent < table->parent_count; parent++)
        for (size_t i = 0; i < count; i++)
            keys[i] =
                keys[i] * table->parent_sizes[parent] + (now + rule->places[parent])[i * stride];
    uint64_t key = tbn_random_bits(&self->random);
    key = key << 32 | tbn_random_bits(&self->random);
    for (size_t i = 0; i < count; i++, key += 0x9e3779b97f4a7c15) {
        rows[i] = tbn_conditional_row(table, table->index[keys[i]]);
        rests[i] = unit_of(key);
    }
    uint32_t drawn[GROUP] = {0};
    for (uint32_t state = 0; state < table->state_count; state++) {
        for (size_t i = 0; state + 1 < table->state_count && i < count; i++) {
            rests[i] -= rows[i][state];
            drawn[i] += rests[i] >= 0;
        }
        double sum = 0;
        for (size_t i = 0; sums && i < count; i++) sum += rows[i][state];
        if (sums) sums[state] += sum;
    }
    for (size_t i = 0; i < count; i++) now[i * stride + variable] = drawn[i];
}

/* Draws a variable at `now` in each of `count` paths, and adds what it is drawn from to `sums`. */
static void draw_variable(worker *self, uint32_t *now, uint32_t variable, size_t count,
                          double *sums) {
    const tbn_stepper *stepper = self->job->stepper;
    const tbn_rule *rule = tbn_stepper_rule(stepper, variable, self->history.before);
    const uint32_t states = rule->table->state_count;
    if (rule->table->index && states <= FEW_STATES && !stepper->remembers[variable]) {
        draw_together(self, rule, now, variable, count, sums);
        return;
    }
    for (size_t i = 0; i < count; i++, now += self->job->stride) {
        self->history.now = now;
        const double *chances = tbn_stepper_distribution(stepper, variable, &self->history);
        now[variable] = tbn_draw_state(chances, states, 1, &self->random);
        for (uint32_t state = 0; sums && state < states; state++) sums[state] += chances[state];
    }
}

/* Takes `count` paths, which hold their particles' steps, to the end of the forecast. */
static void add_paths(worker *self, size_t count) {
    const sampler *job = self->job;
    const tbn_stepper *stepper = job->stepper;
    const size_t width = stepper->width, kept = job->window - width;
    const bool *is_static = stepper->model->dynamics->is_static;
    for (size_t step = 0, at = kept; step < job->forecast->steps; step++, at += width) {
        double *sums = self->sums + step * job->forecast->state_count;
        uint32_t *const end = self->paths + count * job->stride;
        if (at == job->stride) {
            for (uint32_t *path = self->paths; path < end; path += job->stride)
                memcpy(path, path + at - kept, kept * sizeof *path);
            at = kept;
        }
        for (uint32_t variable = 0; stepper->order_count < width && variable < width; variable++)
            for (uint32_t *path = self->paths; is_static[variable] && path < end;
                 path += job->stride) {
                const uint32_t state = path[at + variable] = path[at + variable - width];
                if (job->offsets[variable] != TBN_UNKNOWN) sums[job->offsets[variable] + state]++;
            }
        self->history.before = self->solver.track.steps + step;
        for (uint32_t i = 0; i < stepper->order_count; i++) {
            if (!self->needed[step * width + stepper->order[i]]) continue;
            const uint32_t offset = job->offsets[stepper->order[i]];
            draw_variable(self, self->paths + at, stepper->order[i], count,
                          offset == TBN_UNKNOWN ? NULL : sums + offset);
        }
    }
}

/* Spreads a batch's paths evenly over the `count` particles. */
static void run_paths(worker *self, size_t count) {
    const sampler *job = self->job;
    const size_t width = job->stepper->width;
    size_t place = tbn_random_below(&self->random, (uint32_t)count);
    for (size_t i = 0; i < job->paths; i++, place += count) {
        memcpy(self->paths + i % GROUP * job->stride,
               self->particles + self->picks[place / job->paths] * job->window + width,
               (job->window - width) * sizeof *self->paths);
        if (i % GROUP == GROUP - 1 || i + 1 == job->paths) add_paths(self, i % GROUP + 1);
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
        run_paths(self, count);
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

/* Marks the sampled targets and their ancestors. A memory may read any cell before its own. */
static void mark_needed(worker *self, const bool *sampled) {
    const tbn_stepper *stepper = self->job->stepper;
    const tbn_forecast *forecast = self->job->forecast;
    const size_t width = stepper->width;
    memset(self->needed, false, forecast->steps * width);
    for (size_t step = forecast->steps; step-- > 0;) {
        bool *now = self->needed + step * width;
        for (uint32_t i = 0; i < forecast->target_count; i++)
            now[forecast->targets[i]] |= sampled[step * forecast->target_count + i];
        for (uint32_t place = stepper->order_count; place-- > 0;) {
            const uint32_t variable = stepper->order[place];
            if (!now[variable]) continue;
            if (stepper->remembers[variable]) {
                memset(self->needed, true, (step + 1) * width);
                return;
            }
            const tbn_rule *rule =
                tbn_stepper_rule(stepper, variable, self->solver.track.steps + step);
            for (uint32_t i = 0; i < rule->table->parent_count; i++)
                if (rule->places[i] >= self->needed - now) now[rule->places[i]] = true;
        }
    }
}

static void sample_track(worker *self, size_t number) {
    tbn_forecast *forecast = self->job->forecast;
    const size_t size = (size_t)forecast->steps * forecast->state_count;
    const size_t flags = (size_t)forecast->steps * forecast->target_count;
    const bool *sampled = forecast->sampled + number * flags;
    if (!memchr(sampled, true, flags)) return;
    tbn_solver_link(&self->solver, tbn_track_at(self->job->tracks, number));
    mark_needed(self, sampled);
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
    TBN_TRY(TBN_ALLOCATE(context, self->paths, GROUP * job->stride));
    TBN_TRY(TBN_ALLOCATE(context, self->needed, steps * job->stepper->width));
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
    void *arrays[] = {self.particles, self.spare, self.paths, self.picks,  self.needed,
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
                   .stride = 2 * (size_t)stepper->reach * stepper->width,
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
