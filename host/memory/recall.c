/* What a linear memory predicts. This is plain arithmetic, so it has the same bits everywhere. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/threads.h"
#include "memory/linear.h"

enum { ROWS_A_TASK = 1 << 12, TASKS_A_POLL = 64 };

/* Inlined for a constant `width`, it keeps the sums in registers. */
static inline void add_weights(const tbn_memory_input *input, const uint8_t *latest,
                               uint32_t states, size_t width, double *restrict sums) {
    const double *weights = input->weights;
    for (size_t l = 0; l < input->lag_count; l++, weights += states * width) {
        const uint32_t state = *(latest - l);
        for (size_t k = 0; state < states && k < width; k++) sums[k] += weights[state * width + k];
    }
}

void tbn_linear_sum(const tbn_memory *memory, const tbn_tape *tape, const uint32_t *columns,
                    size_t row, double *sums) {
    const tbn_table_column *variables = memory->variables->columns;
    const size_t width = variables[0].state_count;
    memcpy(sums, memory->base, width * sizeof *sums);
    for (uint32_t i = 0; i < memory->input_count; i++) {
        const tbn_memory_input *input = &memory->inputs[i];
        const uint32_t states = variables[input->variable].state_count;
        const uint8_t *latest =
            tbn_tape_codes(tape, columns[input->variable]) + tape->places[row] - input->first_lag;
        switch (width) {
        case 2: add_weights(input, latest, states, 2, sums); break;
        case 3: add_weights(input, latest, states, 3, sums); break;
        case 4: add_weights(input, latest, states, 4, sums); break;
        default: add_weights(input, latest, states, width, sums);
        }
    }
}

void tbn_linear_normalise(const tbn_memory *memory, double *sums) {
    const uint32_t width = memory->variables->columns[0].state_count;
    double total = 0;
    for (uint32_t k = 0; k < width; k++) {
        sums[k] = TBN_MAX(sums[k], memory->floor * memory->base[k]);
        total += sums[k];
    }
    for (uint32_t k = 0; k < width; k++) sums[k] /= total;
}

typedef struct predictor {
    const tbn_memory *memory;
    tbn_tape tape;
    uint32_t *columns;
    double *probabilities;
    size_t first; /* row of the tasks in hand */
} predictor;

static void predict_rows(void *data, size_t task) {
    const predictor *job = data;
    const size_t width = job->memory->variables->columns[0].state_count;
    const size_t first = job->first + task * ROWS_A_TASK;
    const size_t end = TBN_MIN(first + ROWS_A_TASK, job->tape.source->row_count);
    for (size_t row = first; row < end; row++) {
        tbn_linear_sum(job->memory, &job->tape, job->columns, row,
                       job->probabilities + row * width);
        tbn_linear_normalise(job->memory, job->probabilities + row * width);
    }
}

tbn_status tbn_linear_predict(tbn_context *context, const tbn_memory *memory,
                              const tbn_table *table, double *probabilities) {
    const uint32_t count = memory->variables->column_count;
    predictor job = {.memory = memory, .probabilities = probabilities};
    const tbn_table_column **variables = NULL;
    bool *tied = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, variables, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.columns, count));
    for (uint32_t i = 0; i < count; i++) {
        variables[i] = &memory->variables->columns[i];
        job.columns[i] = i;
    }
    TBN_TRY_GOTO(tbn_tape_create(context, table, variables, count, memory->lags, &job.tape));
    for (uint32_t i = 0; i < memory->input_count; i++)
        if (!memory->inputs[i].first_lag)
            tbn_tape_carry_forward(&job.tape, memory->inputs[i].variable);
    for (; job.first < table->row_count; job.first += (size_t)ROWS_A_TASK * TASKS_A_POLL) {
        const size_t tasks = tbn_divide_up(table->row_count - job.first, ROWS_A_TASK);
        tbn_parallel_for(TBN_MIN(tasks, TASKS_A_POLL), predict_rows, &job);
        TBN_TRY_GOTO(tbn_poll(context));
    }
    TBN_TRY_GOTO(tbn_find_ties(context, table, &tied));
    const size_t width = memory->variables->columns[0].state_count;
    for (size_t row = 1; tied && row < table->row_count; row++)
        if (tied[row])
            memcpy(probabilities + row * width, probabilities + (row - 1) * width,
                   width * sizeof *probabilities);
done:
    free(tied);
    tbn_tape_clear(&job.tape);
    free((void *)variables);
    free(job.columns);
    return status;
}
