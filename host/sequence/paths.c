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
#include "model/thresholds.h"
#include "sequence/forecast.h"

enum { FEWEST_PARTICLES = 128, MOST_PARTICLES = 1 << 14, TASK_CELLS = 1 << 20 };

/* Paths go on in groups, a variable at a time. Each cell has its group's states side by side. */
enum { LARGEST_GROUP = 512, GROUP_CELLS = 1 << 16, SMALLEST_GROUP = 16 };

typedef struct sampler {
    const tbn_stepper *stepper;
    const tbn_tracks *tracks;
    tbn_forecast *forecast;
    uint64_t seed;
    uint32_t *offsets;     /* each variable's in a step of the forecast, or TBN_UNKNOWN */
    uint32_t **thresholds; /* for each rule */
    size_t group;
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
    uint64_t key, position; /* of the paths' draws from tables */
    uint32_t *particles, *spare, *paths;
    uint32_t *picks; /* the particles that go on, as often as their weights say */
    double *weights;
    bool *needed; /* for each cell of the future: whether a sampled answer depends on it */
    double *sums, *means, *squares; /* each has the size of one track's forecast */
} worker;

/* Draws a marked cell of each particle's new step or, if it is known, weighs the particles by it.
 */
static void extend(worker *self, uint32_t variable, uint32_t known, size_t count) {
    const tbn_stepper *stepper = self->job->stepper;
    const uint32_t states = stepper->model->conditionals[variable].state_count;
    for (size_t i = 0; i < count; i++) {
        uint32_t *now = self->particles + (i + 1) * self->job->window - stepper->width;
        if (known == TBN_SET_UNKNOWN) {
            now[variable] = tbn_random_below(&self->random, states);
            continue;
        }
        self->history.now = now;
        const double *chances = tbn_stepper_distribution(stepper, variable, &self->history);
        if (known != TBN_UNKNOWN)
            self->weights[i] += tbn_log(chances[known]);
        else
            now[variable] = tbn_draw_state(chances, states, 1, &self->random);
    }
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

/* Each particle that was picked moves on by a step, which starts with the known cells. */
static void shift(worker *self, const uint32_t *known, size_t count) {
    const tbn_stepper *stepper = self->job->stepper;
    const size_t width = stepper->width, window = self->job->window;
    const tbn_set order = tbn_stepper_order(stepper, self->history.before);
    uint32_t *old = self->particles, *first = self->spare + window - width;
    self->particles = self->spare;
    self->spare = old;
    for (uint32_t i = 0; i < width; i++) first[i] = tbn_cell_state(known[i]);
    for (size_t i = 0; i < count; i++) {
        uint32_t *now = first + i * window;
        memcpy(self->particles + i * window, old + self->picks[i] * window + width,
               (window - width) * sizeof *old);
        if (i > 0) memcpy(now, first, width * sizeof *now);
        for (size_t j = 0; order.size < width && j < width; j++)
            if (stepper->model->dynamics->is_static[j]) now[j] = now[j - width];
        self->weights[i] = 0;
    }
}

static bool filter(worker *self, size_t count) {
    const tbn_stepper *stepper = self->job->stepper;
    for (size_t i = 0; i < count; i++) self->picks[i] = 0;
    self->history.spacing = 1;
    for (uint32_t step = 0; step < self->solver.track.steps; step++) {
        const size_t first = (size_t)step * stepper->width;
        const tbn_set order = tbn_stepper_order(stepper, step);
        self->history.before = step;
        shift(self, self->solver.track.cells + first, count);
        bool weighed = false;
        for (uint32_t i = 0; i < order.size; i++) {
            const uint32_t variable = order.columns[i],
                           known = self->solver.track.cells[first + variable];
            const bool cut = known == TBN_SET_UNKNOWN && self->solver.numbers[first + variable];
            if (!cut && !self->solver.active[first + variable]) continue;
            extend(self, variable, known, count);
            weighed |= !cut && known != TBN_UNKNOWN;
        }
        for (uint32_t i = 0; !weighed && i < count; i++) self->picks[i] = i;
        if (weighed && !resample(self, count)) return false;
    }
    return true;
}

/* Finds the row of a rule's table, which has an index, for each path. */
static void find_rows(const tbn_rule *rule, const uint32_t *now, ptrdiff_t group, size_t count,
                      uint32_t *rows) {
    const tbn_conditional *table = rule->table;
    memset(rows, 0, count * sizeof *rows);
    for (uint32_t i = 0; i < table->parent_count; i++)
        tbn_extend_keys(now + rule->places[i] * group, count, table->parent_sizes[i], rows);
    if ((double)table->row_count == table->configuration_count) return;
    for (size_t i = 0; i < count; i++) rows[i] = table->index[rows[i]];
}

/* Draws a variable at `now` in each of `count` paths, and adds what it is drawn from to `sums`. */
static void draw_variable(worker *self, uint32_t *now, uint32_t variable, size_t count,
                          double *sums) {
    const sampler *job = self->job;
    const tbn_stepper *stepper = job->stepper;
    const tbn_rule *rule = tbn_stepper_rule(stepper, variable, self->history.before);
    const uint32_t states = rule->table->state_count;
    uint32_t *drawn = now + variable * job->group;
    self->history.spacing = (ptrdiff_t)job->group;
    if (rule->table->index && !stepper->remembers[variable]) {
        find_rows(rule, now, self->history.spacing, count, drawn);
        tbn_thresholds_draw(rule->table, job->thresholds[rule - stepper->rules], self->key,
                            self->position, count, drawn, sums);
        self->position += count;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        self->history.now = now + i;
        const double *chances = tbn_stepper_distribution(stepper, variable, &self->history);
        drawn[i] = tbn_draw_state(chances, states, 1, &self->random);
        for (uint32_t state = 0; sums && state < states; state++) sums[state] += chances[state];
    }
}

static void keep_static(const sampler *job, uint32_t *now, size_t count, double *sums) {
    const size_t width = job->stepper->width;
    for (size_t variable = 0; job->stepper->order_count < width && variable < width; variable++) {
        if (!job->stepper->model->dynamics->is_static[variable]) continue;
        uint32_t *states = now + variable * job->group;
        memcpy(states, states - width * job->group, count * sizeof *states);
        for (size_t i = 0; job->offsets[variable] != TBN_UNKNOWN && i < count; i++)
            sums[job->offsets[variable] + states[i]]++;
    }
}

/* Takes `count` paths, which hold their particles' steps, to the end of the forecast. */
static void add_paths(worker *self, size_t count) {
    const sampler *job = self->job;
    const tbn_stepper *stepper = job->stepper;
    const size_t width = stepper->width, kept = job->window - width;
    for (size_t step = 0, at = kept; step < job->forecast->steps; step++, at += width) {
        double *sums = self->sums + step * job->forecast->state_count;
        if (at == job->stride) {
            memcpy(self->paths, self->paths + kept * job->group,
                   kept * job->group * sizeof *self->paths);
            at = kept;
        }
        uint32_t *now = self->paths + at * job->group;
        keep_static(job, now, count, sums);
        self->history.before = self->solver.track.steps + step;
        for (uint32_t i = 0; i < stepper->order_count; i++) {
            const uint32_t variable = stepper->order[i];
            if (!self->needed[step * width + variable]) continue;
            const uint32_t offset = job->offsets[variable];
            draw_variable(self, now, variable, count, offset == TBN_UNKNOWN ? NULL : sums + offset);
        }
    }
}

/* Spreads a batch's paths evenly over the `count` particles. */
static void run_paths(worker *self, size_t count) {
    const sampler *job = self->job;
    const size_t width = job->stepper->width;
    const size_t place = tbn_random_below(&self->random, (uint32_t)count);
    self->key = (uint64_t)tbn_random_bits(&self->random) << 32;
    self->key |= tbn_random_bits(&self->random);
    self->position = 0;
    for (size_t first = 0; first < job->paths; first += job->group) {
        const size_t size = TBN_MIN(job->group, job->paths - first);
        size_t starts[LARGEST_GROUP];
        for (size_t i = 0; count > 1 && i < size; i++)
            starts[i] = self->picks[(place + (first + i) * count) / job->paths] * job->window;
        for (size_t cell = width; cell < job->window; cell++) {
            uint32_t *states = self->paths + (cell - width) * job->group;
            const uint32_t *source = self->particles + cell, only = *source;
            for (size_t i = 0; i < size; i++) states[i] = count > 1 ? source[starts[i]] : only;
        }
        add_paths(self, size);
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
    TBN_TRY(TBN_ALLOCATE(context, self->paths, job->group * job->stride));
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
    job.group = TBN_MAX(TBN_MIN(GROUP_CELLS / job.stride, LARGEST_GROUP), SMALLEST_GROUP);
    job.group = tbn_round_up(tbn_divide_up(paths, tbn_divide_up(paths, job.group)), SMALLEST_GROUP);
    const size_t rules = stepper->first[stepper->width];
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.offsets, stepper->width));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.thresholds, rules));
    for (size_t i = 0; i < rules; i++)
        TBN_TRY_GOTO(tbn_thresholds_create(context, stepper->rules[i].table, &job.thresholds[i]));
    for (uint32_t i = 0; i < stepper->width; i++) job.offsets[i] = TBN_UNKNOWN;
    for (uint32_t i = 0; i < forecast->target_count; i++)
        job.offsets[forecast->targets[i]] = forecast->offsets[i];
    const size_t tasks = tbn_divide_up(tracks->count, job.task_tracks);
    for (size_t first = 0, round = 4 * tbn_thread_count(); first < tasks; first += round) {
        TBN_TRY_GOTO(tbn_poll(context));
        tbn_progress(context, "sampling", first, tasks);
        TBN_TRY_GOTO(
            tbn_run_tasks(context, first, TBN_MIN(first + round, tasks), true, sample_task, &job));
    }
done:
    for (size_t i = 0; job.thresholds && i < rules; i++) free(job.thresholds[i]);
    free((void *)job.thresholds);
    free(job.offsets);
    return status;
}
