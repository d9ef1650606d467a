/* Sequences drawn from a dynamic model, each from a random stream of its own. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/tasks.h"
#include "base/threads.h"
#include "model/columns.h"
#include "sequence/stepper.h"
#include "table/calendar.h"
#include "table/timeline.h"

enum { TASK_CELLS = 1 << 18, BLOCK_STEPS = 256, FIRST_YEAR = 2000, LAST_YEAR = 9999 };

typedef struct sampler {
    const tbn_stepper *stepper;
    uint64_t seed, first_sequence;
    size_t steps, task_rows; /* a task has whole sequences */
    tbn_table *table;
} sampler;

static void store_block(const sampler *job, const uint32_t *block, size_t row, size_t count) {
    const uint32_t width = job->stepper->width;
    for (uint32_t variable = 0; variable < width; variable++) {
        const tbn_table_column *column = &job->table->columns[variable];
        if (column->state_count <= TBN_NARROW_STATES)
            for (size_t i = 0; i < count; i++)
                ((uint8_t *)column->codes)[row + i] = (uint8_t)block[i * width + variable];
        else
            for (size_t i = 0; i < count; i++)
                ((uint32_t *)column->codes)[row + i] = block[i * width + variable];
    }
}

/* `block` follows room for the steps that can be reached from it. */
static tbn_status draw_sequence(tbn_context *context, const sampler *job, size_t first_row,
                                uint32_t *block, tbn_history history) {
    const size_t width = job->stepper->width;
    const size_t kept = job->stepper->reach * width;
    const size_t steps = TBN_MIN(job->steps, job->table->row_count - first_row);
    tbn_random random = tbn_random_start(job->seed, job->first_sequence + first_row / job->steps);
    for (size_t done = 0; done < steps; done += BLOCK_STEPS) {
        const size_t count = TBN_MIN(BLOCK_STEPS, steps - done);
        if (done > 0) {
            memmove(block - kept, block + BLOCK_STEPS * width - kept, kept * sizeof *block);
            TBN_TRY(tbn_poll(context));
        }
        for (size_t i = 0; i < count; i++) {
            history.before = done + i;
            tbn_stepper_draw(job->stepper, block + i * width, history, &random);
        }
        store_block(job, block, first_row + done, count);
    }
    return TBN_OK;
}

static tbn_status draw_task(tbn_context *context, void *data, size_t task) {
    const sampler *job = data;
    const tbn_stepper *stepper = job->stepper;
    const size_t end = TBN_MIN((task + 1) * job->task_rows, job->table->row_count);
    tbn_history history = {0};
    uint32_t *cells = NULL;
    tbn_status status;
    TBN_TRY_GOTO(tbn_history_start(context, stepper, &history));
    TBN_TRY_GOTO(
        TBN_ALLOCATE(context, cells, ((size_t)stepper->reach + BLOCK_STEPS) * stepper->width));
    for (size_t row = task * job->task_rows; row < end; row += job->steps)
        TBN_TRY_GOTO(draw_sequence(context, job, row,
                                   cells + (size_t)stepper->reach * stepper->width, history));
done:
    tbn_history_clear(&history);
    free(cells);
    return status;
}

/* A lone task runs in the caller's context, so that one long sequence can be cancelled. */
static tbn_status draw_all(tbn_context *context, sampler *job) {
    job->task_rows = tbn_round_up(TASK_CELLS / (job->stepper->width + 1) + 1, job->steps);
    const size_t tasks = tbn_divide_up(job->table->row_count, job->task_rows);
    if (tasks == 1) return draw_task(context, job, 0);
    for (size_t first = 0, round = 4 * tbn_thread_count(); first < tasks; first += round) {
        TBN_TRY(tbn_poll(context));
        TBN_TRY(tbn_run_tasks(context, first, TBN_MIN(first + round, tasks), true, draw_task, job));
    }
    return TBN_OK;
}

/* Sets the times of a sequence's `count` steps to multiples of the model's step, or to dates. They
 * are 1, 2, ... if it has no step, or the calendar is too short. */
static void make_times(tbn_context *context, size_t count, tbn_timeline *timeline) {
    const char *text = timeline->step ? timeline->step : "1";
    const int64_t origin = tbn_instant_of((tbn_date){FIRST_YEAR, 1, 1, 0});
    const double years = LAST_YEAR - FIRST_YEAR;
    tbn_times *times = &timeline->times;
    tbn_spacing step;
    if (tbn_spacing_read(context, text, TBN_TIME_INTEGER, &step) == TBN_OK &&
        step.length * (double)count < 9e18) {
        times->kind = step.length == floor(step.length) ? TBN_TIME_INTEGER : TBN_TIME_REAL;
    } else if (tbn_spacing_read(context, text, TBN_TIME_INSTANT, &step) == TBN_OK &&
               step.length * (double)count < years * (step.months ? 12 : 365.0 * TBN_DAY)) {
        times->kind = TBN_TIME_INSTANT;
    } else {
        text = "1";
        step = (tbn_spacing){.length = 1};
    }
    timeline->step = timeline->events ? NULL : text;
    for (size_t i = 0; i < count; i++) {
        double time = step.length * (double)(i + 1);
        const int months = step.months ? (int)(time - step.length) : 0;
        if (times->kind == TBN_TIME_REAL) {
            tbn_decimal_parse(tbn_decimal_rounded(time, 15).text, &time);
            times->keys[i] = tbn_key_of_real(time);
        } else if (step.months) {
            times->keys[i] =
                tbn_instant_of((tbn_date){FIRST_YEAR + months / 12, 1 + months % 12, 1, 0});
        } else {
            const int64_t length = (int64_t)step.length;
            times->keys[i] =
                (times->kind == TBN_TIME_INSTANT ? origin : length) + (int64_t)i * length;
        }
    }
}

static tbn_status lay_out(tbn_context *context, const sampler *job, tbn_timeline *timeline) {
    const size_t rows = job->table->row_count;
    TBN_TRY(TBN_ALLOCATE_BULK(context, timeline->times.keys, rows));
    TBN_TRY(TBN_ALLOCATE_BULK(context, timeline->subjects, rows));
    make_times(context, TBN_MIN(job->steps, rows), timeline);
    for (size_t row = 0, subject = 0; row < rows; subject++) {
        char label[24];
        snprintf(label, sizeof label, "%" PRIu64, job->first_sequence + subject + 1);
        if (tbn_dictionary_add_string(&timeline->labels, label) == TBN_NO_TEXT)
            return TBN_NO_MEMORY(context);
        for (size_t step = 0; step < job->steps && row < rows; step++, row++) {
            timeline->times.keys[row] = timeline->times.keys[step];
            timeline->subjects[row] = (uint32_t)subject;
        }
    }
    return tbn_table_follow(context, job->table, timeline);
}

/* A name for a column that the model does not record, and that no variable has. */
static const char *spare_name(const tbn_model *model, char name[32]) {
    for (size_t length = strlen(name);
         length < 31 && tbn_dictionary_find_string(&model->variables->names, name) != TBN_NO_TEXT;)
        name[length++] = '_';
    return name;
}

uint32_t tbn_model_usual_steps(const tbn_model *model) {
    if (!model->dynamics || !model->dynamics->id) return 0;
    const char *rows = tbn_model_setting(model, "rows_read");
    const char *starts = tbn_model_setting(model->dynamics->initial, "rows_used");
    double total, count;
    if (!rows || !starts || !tbn_decimal_parse(rows, &total) || !tbn_decimal_parse(starts, &count))
        return 0;
    return (uint32_t)fmin(fmax(round(total / count), model->dynamics->lags + 1), UINT32_MAX);
}

tbn_status tbn_model_sample_sequences(tbn_context *context, const tbn_model *model, uint64_t seed,
                                      uint32_t steps, uint64_t first_sequence, size_t row_count,
                                      tbn_table **table) {
    *table = NULL;
    TBN_TRY(tbn_model_require_dynamic(context, model, "give sequences"));
    TBN_TRY(tbn_model_require_tables(context, model));
    if (row_count == 0 || row_count > TBN_MAX_ROWS)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a sample of sequences has from 1 to %zu rows, not %zu", TBN_MAX_ROWS,
                        row_count);
    const tbn_dynamics *dynamics = model->dynamics;
    char time[32] = "time", id[32] = "id";
    tbn_timeline timeline = {.time = dynamics->time ? dynamics->time : spare_name(model, time),
                             .id = dynamics->id || !steps ? dynamics->id : spare_name(model, id),
                             .step = dynamics->step,
                             .events = dynamics->events};
    if (steps == 0) steps = tbn_model_usual_steps(model);
    sampler job = {
        .seed = seed, .first_sequence = first_sequence, .steps = steps ? steps : row_count};
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_stepper *stepper = NULL;
    tbn_status status;
    TBN_TRY_GOTO(tbn_stepper_create(context, model, &stepper));
    job.stepper = stepper;
    TBN_TRY_GOTO(tbn_table_like(context, dynamics->initial->variables, row_count, &job.table));
    TBN_TRY_GOTO(draw_all(context, &job));
    TBN_TRY_GOTO(lay_out(context, &job, &timeline));
    *table = job.table;
    job.table = NULL;
done:
    tbn_timeline_clear(&timeline);
    tbn_table_destroy(job.table);
    tbn_stepper_destroy(stepper);
    tbn_enter_phase(context, before);
    return status;
}
