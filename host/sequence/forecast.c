/* Forecasts. A target's outlook is moved ahead step by step, once for all subjects, for as long as
 * it fits. If few tracks are then left open, each is tried on its own, where its known cells make
 * the factors smaller. The rest is sampled. */
#include "sequence/forecast.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    MOST_PROBABILITIES = 1 << 28,
    FEW_QUESTIONS = 512, /* pairs of a track and a target */
    MOST_STEPS_ALONE = 64,
    MOST_SAMPLES = 10000,
    FEWEST_SAMPLES = 250,
    SAMPLED_CELLS = 1 << 28 /* in all, from which the default follows */
};

typedef struct forecaster {
    tbn_context *context;
    tbn_solver solver;
    tbn_tracks tracks;
    tbn_outlook outlook;
    tbn_forecast *made;
} forecaster;

void tbn_forecast_options_init(tbn_forecast_options *options) {
    *options =
        (tbn_forecast_options){.size = sizeof *options, .steps = 1, .memory = 8 << 20, .seed = 1};
}

void tbn_forecast_destroy(tbn_forecast *forecast) {
    if (!forecast) return;
    free(forecast->targets);
    free(forecast->offsets);
    free(forecast->cases);
    free(forecast->probabilities);
    free(forecast->errors);
    free(forecast->sampled);
    free(forecast);
}

static tbn_status list_targets(tbn_context *context, const tbn_model *model, tbn_strings names,
                               tbn_forecast *made) {
    const tbn_dynamics *dynamics = model->dynamics;
    TBN_TRY(TBN_ALLOCATE(context, made->targets, names.count + dynamics->variable_count));
    TBN_TRY(TBN_ALLOCATE(context, made->offsets, names.count + dynamics->variable_count + 1));
    for (uint32_t i = 0; names.count == 0 && i < dynamics->variable_count; i++)
        if (!dynamics->is_static[i]) made->targets[made->target_count++] = i;
    for (size_t i = 0; i < names.count; i++) {
        uint32_t *target = &made->targets[made->target_count++];
        TBN_TRY(
            tbn_table_find_column(context, dynamics->initial->variables, names.items[i], target));
        for (size_t j = 0; j < i; j++)
            if (made->targets[j] == *target)
                return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the target \"%s\" is given twice",
                                names.items[i]);
    }
    for (uint32_t i = 0; i < made->target_count; i++)
        made->offsets[i + 1] = made->state_count +=
            model->conditionals[made->targets[i]].state_count;
    if (made->target_count > 0) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "no variable of the model changes in time");
}

static tbn_status make_room(tbn_context *context, tbn_forecast *made) {
    const size_t steps = (size_t)made->case_count * made->steps;
    if ((double)steps * made->state_count > MOST_PROBABILITIES)
        return TBN_FAIL(context, TBN_ERROR_LIMIT,
                        "the forecast would have %.3g distinct probabilities, and the limit is %d; "
                        "ask for fewer steps, targets or subjects",
                        (double)steps * made->state_count, MOST_PROBABILITIES);
    TBN_TRY(TBN_ALLOCATE(context, made->probabilities, steps * made->state_count));
    TBN_TRY(TBN_ALLOCATE(context, made->errors, steps * made->state_count));
    TBN_TRY(TBN_ALLOCATE(context, made->sampled, steps * made->target_count));
    memset(made->sampled, true, steps * made->target_count);
    return TBN_OK;
}

/* What does not fit is no failure: it only clears `fits`. */
static tbn_status attempt(const forecaster *job, tbn_status status, bool *fits) {
    *fits = status == TBN_OK;
    return status == TBN_ERROR_MEMORY ? TBN_NO_MEMORY(job->context) : TBN_OK;
}

static bool *flag_of(const tbn_forecast *made, size_t track, uint32_t ahead, uint32_t target) {
    return made->sampled + (track * made->steps + ahead - 1) * made->target_count + target;
}

/* Applies the outlook `extra` steps after a track, as its forecast for `ahead` steps. */
static tbn_status answer(forecaster *job, size_t track, uint32_t extra, uint32_t ahead,
                         uint32_t target, bool *fits) {
    const tbn_forecast *made = job->made;
    double *chances = made->probabilities + (track * made->steps + ahead - 1) * made->state_count +
                      made->offsets[target];
    const tbn_status status = tbn_outlook_apply(&job->solver, &job->outlook,
                                                tbn_track_at(&job->tracks, track), extra, chances);
    *flag_of(made, track, ahead, target) = status != TBN_OK;
    if (job->solver.marked.count > 0 || track % 4096 == 0) TBN_TRY(tbn_poll(job->context));
    return attempt(job, status, fits);
}

/* A track that is shorter than the lags has its first steps ahead under the early rules. One that
 * has failed would fail again, and is passed over. */
static tbn_status answer_together(forecaster *job, uint32_t target) {
    const tbn_forecast *made = job->made;
    const uint32_t lags = job->solver.stepper->lags;
    bool fits, answered;
    TBN_TRY(
        attempt(job, tbn_outlook_start(&job->solver, made->targets[target], &job->outlook), &fits));
    for (uint32_t moved = 0; fits; moved++) {
        for (size_t track = 0; track < made->case_count; track++) {
            const uint32_t early = lags - TBN_MIN(lags, tbn_track_at(&job->tracks, track).steps);
            for (uint32_t extra = moved ? early : 1; extra <= early; extra++) {
                const uint32_t ahead = moved + extra;
                if (ahead > made->steps || (ahead > 1 && *flag_of(made, track, ahead - 1, target)))
                    break;
                TBN_TRY(answer(job, track, extra, ahead, target, &answered));
            }
        }
        if (moved == made->steps) break;
        TBN_TRY(attempt(job, tbn_outlook_advance(&job->solver, &job->outlook), &fits));
    }
    return TBN_OK;
}

static tbn_status answer_alone(forecaster *job, uint32_t target) {
    const tbn_forecast *made = job->made;
    bool started;
    TBN_TRY(attempt(job, tbn_outlook_start(&job->solver, made->targets[target], &job->outlook),
                    &started));
    for (size_t track = 0; started && track < made->case_count; track++) {
        bool fits = true;
        for (uint32_t ahead = 1; fits && ahead <= TBN_MIN(made->steps, MOST_STEPS_ALONE); ahead++)
            if (*flag_of(made, track, ahead, target))
                TBN_TRY(answer(job, track, ahead, ahead, target, &fits));
    }
    return TBN_OK;
}

/* The pairs of a track and a target, and the tracks, whose last step has no exact answer. */
static size_t count_open(const tbn_forecast *made, size_t *tracks) {
    size_t count = 0;
    *tracks = 0;
    for (size_t track = 0; track < made->case_count; track++) {
        const size_t before = count;
        for (uint32_t target = 0; target < made->target_count; target++)
            count += *flag_of(made, track, made->steps, target);
        *tracks += count > before;
    }
    return count;
}

static tbn_status answer_all(forecaster *job, const tbn_forecast_options *options) {
    tbn_forecast *made = job->made;
    size_t tracks;
    for (uint32_t target = 0; target < made->target_count; target++) {
        TBN_TRY(answer_together(job, target));
        tbn_progress(job->context, "forecasting", target + 1, made->target_count);
    }
    const size_t open = count_open(made, &tracks);
    for (uint32_t target = 0; open > 0 && open <= FEW_QUESTIONS && target < made->target_count;
         target++)
        TBN_TRY(answer_alone(job, target));
    if (count_open(made, &tracks) == 0) return TBN_OK;
    const size_t afforded = SAMPLED_CELLS / tracks / made->steps / job->tracks.width;
    const size_t samples = options->samples
                               ? options->samples
                               : TBN_MAX(TBN_MIN(afforded, MOST_SAMPLES), FEWEST_SAMPLES);
    made->samples =
        (uint32_t)TBN_MAX(samples - samples % TBN_FORECAST_BATCHES, TBN_FORECAST_BATCHES);
    return tbn_forecast_sample(job->context, job->solver.stepper, &job->tracks, options->seed,
                               made);
}

static void report_doubts(tbn_context *context, const tbn_forecast_options *options,
                          tbn_forecast *made) {
    const size_t size = (size_t)made->steps * made->state_count;
    const size_t flags = (size_t)made->steps * made->target_count;
    size_t sampled = 0;
    for (size_t i = 0; made->samples && i < made->case_count * size; i++)
        if (!isnan(made->probabilities[i]))
            made->standard_error = fmax(made->standard_error, made->errors[i]);
    for (size_t subject = 0; subject < made->subject_count; subject++) {
        const size_t track = made->cases[subject];
        bool impossible = false;
        for (size_t i = 0; made->samples && i < flags; i++)
            sampled += made->sampled[track * flags + i];
        for (size_t i = size - made->state_count; i < size; i++)
            impossible |= isnan(made->probabilities[track * size + i]);
        made->impossible_subjects += impossible;
    }
    if (sampled > 0)
        tbn_notice(
            context,
            "%zu of %zu distributions have no exact answer within %.3g MiB, and come from %u "
            "drawn paths; the standard error of a probability is at most %.2g",
            sampled, made->subject_count * flags, (double)options->memory * 0x1p-20, made->samples,
            made->standard_error);
    if (made->impossible_subjects > 0)
        tbn_notice(context, "no forecast for %u of %u subjects: their past has probability 0%s",
                   made->impossible_subjects, made->subject_count,
                   sampled > 0 ? ", or no path agreed with it" : "");
}

tbn_status tbn_forecast_options_check(tbn_context *context, const tbn_model *model,
                                      const tbn_forecast_options *options) {
    TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                   "tbn_forecast_options_init"));
    TBN_TRY(tbn_model_require_dynamic(context, model, "forecast"));
    TBN_TRY(tbn_model_require_tables(context, model));
    if (options->steps > 0) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the number of steps must be at least 1");
}

tbn_status tbn_model_forecast(tbn_context *context, const tbn_model *model, const tbn_table *table,
                              const tbn_forecast_options *options, tbn_forecast **forecast) {
    *forecast = NULL;
    tbn_forecast_options defaults;
    tbn_forecast_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_forecast_options_check(context, model, options));
    if (!table->sequences)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a forecast needs a table that is ordered in time");
    forecaster job = {.context = context, .solver.max_cells = options->memory / sizeof(double)};
    TBN_TRY(TBN_ALLOCATE(context, job.made, 1));
    tbn_forecast *made = job.made;
    made->subject_count = table->sequences->subject_count;
    made->steps = options->steps;
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_stepper *stepper = NULL;
    tbn_status status;
    TBN_TRY_GOTO(list_targets(context, model, options->target, made));
    TBN_TRY_GOTO(tbn_stepper_create(context, model, &stepper));
    job.solver.stepper = stepper;
    TBN_TRY_GOTO(tbn_solver_start(context, &job.solver,
                                  (size_t)stepper->reach + TBN_MOST_PAST + MOST_STEPS_ALONE));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, made->cases, made->subject_count));
    TBN_TRY_GOTO(tbn_tracks_find(context, &job.solver, table, &job.tracks, made->cases));
    made->case_count = job.tracks.count;
    TBN_TRY_GOTO(make_room(context, made));
    TBN_TRY_GOTO(answer_all(&job, options));
    report_doubts(context, options, made);
    *forecast = made;
    made = NULL;
done:
    free(job.outlook.values);
    free(job.tracks.cells);
    free(job.tracks.starts);
    tbn_solver_clear(&job.solver);
    tbn_stepper_destroy(stepper);
    tbn_forecast_destroy(made);
    tbn_enter_phase(context, before);
    return status;
}
