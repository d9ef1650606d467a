/* What memories of every link share. */
#include "memory/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "memory/answers.h"
#include "memory/linear.h"
#include "model/columns.h"

static const char *const link_names[] = {"linear", "guess-forget", NULL};
static const char *const kernel_names[] = {"auto", "ridge",    "diagonal", "tc",
                                           "dc",   "laguerre", "meixner",  NULL};

const char *const *tbn_link_names(void) {
    return link_names;
}

const char *const *tbn_memory_kernel_names(void) {
    return kernel_names;
}

void tbn_memory_options_init(tbn_memory_options *options) {
    *options = (tbn_memory_options){.size = sizeof *options, .pole = NAN, .order = NAN};
}

static tbn_status check_shape(tbn_context *context, const tbn_memory_options *options) {
    if (options->kernel > TBN_MEMORY_MEIXNER)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there is no kernel %d", options->kernel);
    if (options->pole <= 0 || options->pole >= 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the pole must lie between 0 and 1");
    if (options->order <= -1 || isinf(options->order))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the order must be above -1");
    const bool has_pole = options->kernel == TBN_MEMORY_AUTO || options->kernel > TBN_MEMORY_DC;
    if (!has_pole && !(isnan(options->pole) && isnan(options->order)))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the kernel %s has no pole or order",
                        kernel_names[options->kernel]);
    if (options->kernel == TBN_MEMORY_LAGUERRE && fabs(options->order) > 0)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the kernel laguerre has order 0; meixner takes any");
    if (options->lags > TBN_MAX_WEIGHTS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a memory has at most %d lags", TBN_MAX_WEIGHTS);
    return TBN_OK;
}

tbn_status tbn_memory_options_check(tbn_context *context, const tbn_memory_options *options) {
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_memory_options_init"));
    if (!options->target)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a memory needs a column to predict (--target)");
    if (options->link > TBN_LINK_GUESS_FORGET)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there is no link %d", options->link);
    if (options->inputs.count > TBN_MAX_WEIGHTS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a memory has at most %d inputs",
                        TBN_MAX_WEIGHTS);
    for (size_t i = 0; i < options->inputs.count; i++)
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(options->inputs.items[i], options->inputs.items[earlier]) == 0)
                return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the input \"%s\" is named twice",
                                options->inputs.items[i]);
    TBN_TRY(check_shape(context, options));
    return tbn_answers_check_options(context, options);
}

tbn_status tbn_memory_create(tbn_context *context, tbn_link link, tbn_memory **memory) {
    TBN_TRY(TBN_ALLOCATE(context, *memory, 1));
    tbn_memory *made = *memory;
    made->link = link;
    made->pole = made->order = made->decay = made->correlation = NAN;
    made->guess = made->forget = made->floor = made->map.best_x = made->map.best_y = NAN;
    for (size_t i = 0; i < TBN_COUNT_OF(made->kernel_fits); i++) made->kernel_fits[i] = NAN;
    return TBN_OK;
}

void tbn_memory_destroy(tbn_memory *memory) {
    if (!memory) return;
    for (uint32_t i = 0; i < memory->input_count; i++) {
        free(memory->inputs[i].name);
        free(memory->inputs[i].curve);
        free(memory->inputs[i].weights);
    }
    tbn_table_destroy(memory->variables);
    free(memory->inputs);
    free(memory->base);
    free(memory->time);
    free(memory->id);
    free(memory->step);
    free(memory->missing_marks);
    tbn_answers_destroy(memory->answers);
    free(memory->map.x);
    free(memory->map.y);
    free(memory->map.fit);
    free(memory);
}

static tbn_status require_sequences(tbn_context *context, const tbn_table *table) {
    if (table->sequences) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                    "a memory needs rows that are ordered in time (--time, or --events)");
}

static tbn_status fit(tbn_context *context, tbn_device *device, const tbn_table *table,
                      const tbn_memory_options *options, tbn_memory *memory) {
    const tbn_sequences *order = table->sequences;
    const char *const texts[] = {order->time, order->id, order->step, table->missing_marks};
    char **const copies[] = {&memory->time, &memory->id, &memory->step, &memory->missing_marks};
    for (size_t i = 0; i < TBN_COUNT_OF(texts); i++)
        if (texts[i] && !(*copies[i] = strdup(texts[i]))) return TBN_NO_MEMORY(context);
    memory->events = order->events;
    if (options->link == TBN_LINK_GUESS_FORGET)
        return tbn_answers_fit(context, table, options, memory);
    return tbn_linear_fit(context, device, table, options, memory);
}

tbn_status tbn_memory_fit(tbn_context *context, tbn_device *device, const tbn_table *table,
                          const tbn_memory_options *options, tbn_memory **memory) {
    *memory = NULL;
    TBN_TRY(tbn_memory_options_check(context, options));
    TBN_TRY(require_sequences(context, table));
    TBN_TRY(tbn_memory_create(context, options->link, memory));
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    const tbn_status status = fit(context, device, table, options, *memory);
    tbn_enter_phase(context, before);
    if (status == TBN_OK) return TBN_OK;
    tbn_memory_destroy(*memory);
    *memory = NULL;
    return status;
}

/* A step whose target is known. */
typedef struct outcome {
    double chance; /* of the second state */
    double weight; /* negative if the first came */
} outcome;

static int by_chance(const void *a, const void *b) {
    const double left = ((const outcome *)a)->chance, right = ((const outcome *)b)->chance;
    return (left > right) - (left < right);
}

/* The share of the pairs of unlike outcomes that the chances put in order; a tie counts half. */
static double area_under_curve(outcome *outcomes, size_t count) {
    qsort(outcomes, count, sizeof *outcomes, by_chance);
    double firsts = 0, seconds = 0, ordered = 0;
    for (size_t i = 0; i < count;) {
        double tied[2] = {0};
        for (const double chance = outcomes[i].chance; i < count && outcomes[i].chance <= chance;
             i++)
            tied[outcomes[i].weight > 0] += fabs(outcomes[i].weight);
        ordered += tied[1] * (firsts + tied[0] / 2);
        firsts += tied[0];
        seconds += tied[1];
    }
    return firsts > 0 && seconds > 0 ? ordered / (firsts * seconds) : NAN;
}

static tbn_status score(tbn_context *context, const tbn_table_column *variable,
                        const tbn_table *table, tbn_memory_prediction *prediction) {
    uint32_t number, stranger, *states = NULL;
    outcome *outcomes = NULL;
    const bool binary = variable->state_count == 2;
    double loss = 0, total = 0;
    tbn_status status;
    TBN_TRY_GOTO(tbn_table_find_column(context, table, variable->name, &number));
    const tbn_table_column *column = &table->columns[number];
    TBN_TRY_GOTO(tbn_column_match_states(context, column, variable, &states, &stranger));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, outcomes, binary ? table->row_count : 0));
    for (size_t row = 0; row < table->row_count; row++) {
        if (tbn_column_has_gap(column, row)) continue;
        const uint32_t truth = states[tbn_column_code(column, row)];
        const double weight = tbn_table_row_weight(table, row);
        if (truth == TBN_NO_TEXT || weight == 0) continue;
        const double *chances = prediction->probabilities + row * prediction->state_count;
        if (binary)
            outcomes[prediction->scored_rows] = (outcome){chances[1], truth ? weight : -weight};
        prediction->scored_rows++;
        loss -= weight * log(chances[truth]);
        total += weight;
    }
    prediction->log_loss = total > 0 ? loss / total : NAN;
    prediction->auc = binary ? area_under_curve(outcomes, prediction->scored_rows) : NAN;
done:
    free(states);
    free(outcomes);
    return status;
}

static tbn_status predict(tbn_context *context, const tbn_memory *memory, const tbn_table *table,
                          tbn_memory_prediction *prediction) {
    const tbn_table_column *target = &memory->variables->columns[0];
    prediction->row_count = table->row_count;
    prediction->state_count = target->state_count;
    TBN_TRY(TBN_ALLOCATE_BULK(context, prediction->probabilities,
                              table->row_count * target->state_count));
    TBN_TRY((memory->answers ? tbn_answers_predict : tbn_linear_predict)(
        context, memory, table, prediction->probabilities));
    return score(context, target, table, prediction);
}

tbn_status tbn_memory_predict(tbn_context *context, const tbn_memory *memory,
                              const tbn_table *table, tbn_memory_prediction **prediction) {
    *prediction = NULL;
    TBN_TRY(require_sequences(context, table));
    TBN_TRY(TBN_ALLOCATE(context, *prediction, 1));
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    const tbn_status status = predict(context, memory, table, *prediction);
    tbn_enter_phase(context, before);
    if (status == TBN_OK) return TBN_OK;
    tbn_memory_prediction_destroy(*prediction);
    *prediction = NULL;
    return status;
}

void tbn_memory_prediction_destroy(tbn_memory_prediction *prediction) {
    if (prediction) free(prediction->probabilities);
    free(prediction);
}
