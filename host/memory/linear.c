#include "memory/linear.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "memory/tuning.h"
#include "model/columns.h"

enum { FLOOR_SAMPLE = 1 << 14, FLOORS = 24 };

/* Gives the memory its variables and inputs, and sets the tape's column for each variable. */
static tbn_status describe(tbn_context *context, const tbn_regression *regression,
                           uint32_t *columns, tbn_memory *memory) {
    TBN_TRY(TBN_ALLOCATE(context, memory->inputs, regression->series_count - 1));
    uint32_t count = 1;
    columns[0] = regression->series[0].column;
    for (uint32_t i = 1; i < regression->series_count; i++) {
        const tbn_series *series = &regression->series[i];
        uint32_t variable = 0;
        while (variable < count && columns[variable] != series->column) variable++;
        if (variable == count) columns[count++] = series->column;
        tbn_memory_input *input = &memory->inputs[memory->input_count++];
        *input =
            (tbn_memory_input){.name = strdup(regression->tape->variables[series->column]->name),
                               .variable = variable,
                               .first_lag = series->first_lag,
                               .lag_count = series->lag_count};
        if (!input->name) return TBN_NO_MEMORY(context);
        memory->lags = TBN_MAX(memory->lags, series->first_lag + series->lag_count - 1);
    }
    TBN_TRY(tbn_table_allocate(context, count, 0, &memory->variables));
    for (uint32_t i = 0; i < count; i++)
        TBN_TRY(tbn_column_copy_variable(context, &memory->variables->columns[i],
                                         regression->tape->variables[columns[i]]));
    return tbn_table_index(context, memory->variables);
}

/* From weights between channels to weights between states. */
static tbn_status spell_out(tbn_context *context, const tbn_gram *gram, const tbn_series *series,
                            const double *weights, tbn_memory_input *input) {
    const size_t outputs = gram->series[0].channels, states = series->channels + 1;
    TBN_TRY(TBN_ALLOCATE(context, input->weights, series->lag_count * states * (outputs + 1)));
    for (size_t line = 0; line < series->lag_count * states; line++) {
        const double *code = series->codes + line % states * series->channels;
        for (uint32_t o = 0; o < outputs; o++) {
            const double *first = weights + o * gram->size + series->start + line / states;
            double sum = 0;
            for (size_t c = 0; c < series->channels; c++) sum += code[c] * first[c * series->span];
            for (uint32_t k = 0; k <= o + 1; k++)
                input->weights[line * (outputs + 1) + k] += sum * tbn_contrast(k, o);
        }
    }
    return TBN_OK;
}

tbn_status tbn_linear_trace_curves(tbn_context *context, tbn_memory *memory) {
    const size_t width = memory->variables->columns[0].state_count;
    for (tbn_memory_input *input = memory->inputs; input < memory->inputs + memory->input_count;
         input++) {
        const size_t states = memory->variables->columns[input->variable].state_count;
        TBN_TRY(TBN_ALLOCATE(context, input->curve, input->lag_count));
        for (size_t i = 0; i < input->lag_count * width; i++) {
            const double *weights = input->weights + i / width * states * width + i % width;
            double least = INFINITY, most = -INFINITY;
            for (size_t state = 0; state < states; state++) {
                least = fmin(least, weights[state * width]);
                most = fmax(most, weights[state * width]);
            }
            input->curve[i / width] = fmax(input->curve[i / width], most - least);
        }
    }
    return TBN_OK;
}

/* From 1/2 down, two to an octave. */
static double floor_number(int i) {
    return (i % 2 ? M_SQRT1_2 : 1) / (2 << i / 2);
}

/* Adds one step's loss under each floor. The floors below the first that lifts nothing are alike.
 */
static void try_floors(tbn_memory *memory, const double *sums, uint32_t truth, double weight,
                       double *losses) {
    const uint32_t states = memory->variables->columns[0].state_count;
    double lowest = INFINITY, loss = 0, chances[TBN_MAX_TAPE_STATES];
    for (uint32_t k = 0; k < states; k++) lowest = TBN_MIN(lowest, sums[k] / memory->base[k]);
    for (int i = 0; i < FLOORS; i++) {
        if (i == 0 || lowest < memory->floor) {
            memory->floor = floor_number(i);
            tbn_linear_normalise(memory, memcpy(chances, sums, states * sizeof *sums));
            loss = -weight * log(chances[truth]);
        }
        losses[i] += loss;
    }
}

/* A sum of weights can fall below 0, and how often that is wrong the gram cannot tell. So the floor
 * is that of least log-loss on a sample of the steps and one more, imagined, that lands on it. */
static void choose_floor(const tbn_regression *regression, const uint32_t *columns,
                         tbn_memory *memory) {
    const tbn_tape *tape = regression->tape;
    const uint32_t absent = memory->variables->columns[0].state_count;
    const size_t rows = tape->source->row_count, sample = TBN_MIN(rows, FLOOR_SAMPLE);
    double losses[FLOORS], sums[TBN_MAX_TAPE_STATES];
    for (int i = 0; i < FLOORS; i++) losses[i] = -log(floor_number(i));
    for (size_t drawn = 0; drawn < sample; drawn++) {
        /* The second term keeps the sample out of step with any season. */
        const size_t row = drawn * rows / sample + drawn * drawn % (rows / sample);
        const uint32_t truth = tbn_tape_codes(tape, columns[0])[tape->places[row]];
        if (truth == absent || (regression->mask && !regression->mask[row])) continue;
        tbn_linear_sum(memory, tape, columns, row, sums);
        try_floors(memory, sums, truth, tbn_table_row_weight(tape->source, row), losses);
    }
    int best = 0;
    for (int i = 1; i < FLOORS; i++)
        if (losses[i] < losses[best]) best = i;
    memory->floor = floor_number(best);
}

tbn_status tbn_linear_regress(tbn_context *context, const tbn_regression *regression,
                              const tbn_memory_options *options, tbn_memory *memory) {
    tbn_gram gram = {.series = regression->series, .series_count = regression->series_count};
    uint32_t *columns = NULL;
    double *weights = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, columns, gram.series_count));
    TBN_TRY_GOTO(describe(context, regression, columns, memory));
    TBN_TRY_GOTO(
        tbn_gram_count(context, regression->device, regression->tape, regression->mask, &gram));
    const size_t outputs = gram.series[0].channels;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, weights, outputs * gram.size));
    TBN_TRY_GOTO(tbn_tune(context, &gram, options, regression->mapped, memory, weights));
    for (uint32_t i = 0; i < memory->input_count; i++)
        TBN_TRY_GOTO(spell_out(context, &gram, &gram.series[i + 1], weights, &memory->inputs[i]));
    TBN_TRY_GOTO(tbn_linear_trace_curves(context, memory));
    memory->rows = gram.rows;
    memory->base = gram.series[0].shares;
    gram.series[0].shares = NULL;
    choose_floor(regression, columns, memory);
done:
    tbn_gram_clear(&gram);
    free(columns);
    free(weights);
    return status;
}

/* Lists the target and the inputs, all but their lags, and their distinct columns. A static column
 * has no past, and enters by its value. */
static tbn_status name_series(tbn_context *context, const tbn_table *table,
                              const tbn_memory_options *options, const tbn_regression *regression,
                              const tbn_table_column **variables, uint32_t *count) {
    for (uint32_t i = 0; i < regression->series_count; i++) {
        const char *name =
            i && options->inputs.count ? options->inputs.items[i - 1] : options->target;
        uint32_t column;
        TBN_TRY(tbn_table_find_column(context, table, name, &column));
        const tbn_table_column *variable = &table->columns[column];
        if (variable->state_count < 2)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "\"%s\" has fewer than two states", name);
        const bool is_target = i > 0 && variable == variables[0];
        const bool has_past = is_target || (i > 0 && !table->sequences->is_static[column]);
        regression->series[i] =
            (tbn_series){.column = is_target ? 0 : *count, .first_lag = has_past, .lag_count = 1};
        if (!is_target) variables[(*count)++] = variable;
    }
    return TBN_OK;
}

static tbn_status choose_lags(tbn_context *context, const tbn_table *table,
                              const tbn_table_column *const *variables,
                              const tbn_regression *regression, uint32_t *lags) {
    size_t channels[2] = {0}; /* without a past, and with one */
    tbn_series *end = regression->series + regression->series_count;
    for (const tbn_series *series = regression->series + 1; series < end; series++)
        channels[series->first_lag] += variables[series->column]->state_count - 1;
    const size_t longest = tbn_longest_sequence(table);
    if (longest < 2)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "no subject has two steps, so there is nothing to remember");
    if (*lags == 0) {
        const size_t affordable = TBN_MAX(TBN_USUAL_WEIGHTS / TBN_MAX(channels[1], 1), 1);
        *lags = (uint32_t)TBN_MIN(TBN_MIN(TBN_USUAL_LAGS, longest - 1), affordable);
    }
    if (channels[1] == 0) *lags = 1;
    const size_t weights = channels[0] + channels[1] * *lags;
    if (weights > TBN_MAX_WEIGHTS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT,
                        "%u lags of these inputs take %zu weights, and the limit is %d; ask for "
                        "fewer lags or inputs",
                        *lags, weights, TBN_MAX_WEIGHTS);
    for (tbn_series *series = regression->series + 1; series < end; series++)
        if (series->first_lag) series->lag_count = *lags;
    return TBN_OK;
}

tbn_status tbn_linear_fit(tbn_context *context, tbn_device *device, const tbn_table *table,
                          const tbn_memory_options *options, tbn_memory *memory) {
    tbn_tape tape = {0};
    tbn_regression regression = {.device = device,
                                 .tape = &tape,
                                 .series_count = 1 + (uint32_t)TBN_MAX(options->inputs.count, 1),
                                 .mapped = true};
    const tbn_table_column **variables = NULL;
    uint32_t count = 0, lags = options->lags;
    bool *tied = NULL;
    uint8_t *mask = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, regression.series, regression.series_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, variables, regression.series_count));
    TBN_TRY_GOTO(name_series(context, table, options, &regression, variables, &count));
    TBN_TRY_GOTO(choose_lags(context, table, variables, &regression, &lags));
    TBN_TRY_GOTO(tbn_tape_create(context, table, variables, count, tbn_gram_reach(lags), &tape));
    for (uint32_t i = 1; i < regression.series_count; i++)
        if (!regression.series[i].first_lag)
            tbn_tape_carry_forward(&tape, regression.series[i].column);
    /* Only the first row of a time has, as its lags, the past that all of them see. */
    TBN_TRY_GOTO(tbn_find_ties(context, table, &tied));
    if (tied) TBN_TRY_GOTO(TBN_ALLOCATE(context, mask, table->row_count));
    for (size_t row = 0; tied && row < table->row_count; row++) mask[row] = !tied[row];
    regression.mask = mask;
    status = tbn_linear_regress(context, &regression, options, memory);
done:
    tbn_tape_clear(&tape);
    free(tied);
    free(mask);
    free(regression.series);
    free((void *)variables);
    return status;
}
