#include "memory/answers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "memory/answer_fit.h"
#include "memory/answer_log.h"
#include "memory/answer_plan.h"
#include "table/table.h"

const char *const *tbn_learners_names(void) {
    static const char *const names[] = {"auto", "pooled", "group", NULL};
    return names;
}

const char *const *tbn_answer_term_names(void) {
    static const char *const names[] = {"guess",
                                        "forget",
                                        "guess spread",
                                        "forget spread",
                                        "ease spread",
                                        "pole",
                                        "order",
                                        "intercept",
                                        "state",
                                        "same practice",
                                        "same success",
                                        "competing practice",
                                        "competing success",
                                        "unrelated success",
                                        "rest",
                                        "lasting practice",
                                        "lasting success",
                                        NULL};
    return names;
}

tbn_status tbn_answers_check_options(tbn_context *context, const tbn_memory_options *options) {
    const char *fault = NULL;
    if (options->link != TBN_LINK_GUESS_FORGET) {
        if (options->item || options->group || options->right || options->learners)
            fault = "--item, --group, --right and --learners go with --link guess-forget";
    } else if (options->learners > TBN_LEARNERS_GROUP) {
        fault = "learners are auto, pooled or group";
    } else if (options->kernel != TBN_MEMORY_AUTO && options->kernel < TBN_MEMORY_LAGUERRE) {
        fault = "the guess-forget link takes the kernel meixner or laguerre";
    } else if (options->order > TBN_MOST_ORDER) {
        fault = "the guess-forget link takes an order of at most 15";
    }
    return fault ? TBN_FAIL(context, TBN_ERROR_ARGUMENT, "%s", fault) : TBN_OK;
}

void tbn_answers_destroy(tbn_answers *answers) {
    if (!answers) return;
    for (uint32_t i = 0; i < answers->parameter_count; i++) free(answers->parameters[i].name);
    for (uint32_t i = 0; i < answers->learner_count; i++) free(answers->learners[i].name);
    free(answers->parameters);
    free(answers->ease);
    free(answers->ease_errors);
    free(answers->learners);
    free(answers);
}

/* NULL when out of memory. */
static char *name_of(const tbn_memory *memory, const tbn_answer_parameter *parameter) {
    if (parameter->term != TBN_TERM_STATE) return strdup(tbn_answer_term_names()[parameter->term]);
    const tbn_table_column *column = &memory->variables->columns[parameter->variable];
    char *name;
    return asprintf(&name, "%s=%s", column->name, column->labels[parameter->state]) < 0 ? NULL
                                                                                        : name;
}

static tbn_status add_curves(tbn_context *context, tbn_memory *memory, const double *filter) {
    const tbn_answers *answers = memory->answers;
    TBN_TRY(TBN_ALLOCATE(context, memory->inputs, answers->parameter_count));
    for (uint32_t i = 0; i < answers->parameter_count; i++) {
        tbn_answer_parameter *parameter = &answers->parameters[i];
        parameter->name = name_of(memory, parameter);
        if (!parameter->name) return TBN_NO_MEMORY(context);
        if (!tbn_term_is_filtered(parameter->term)) continue;
        tbn_memory_input *input = &memory->inputs[memory->input_count++];
        *input = (tbn_memory_input){
            .name = strdup(parameter->name),
            .variable = parameter->term == TBN_TERM_STATE ? parameter->variable : answers->item,
            .first_lag = 1,
            .lag_count = memory->lags};
        if (!input->name) return TBN_NO_MEMORY(context);
        TBN_TRY(TBN_ALLOCATE(context, input->curve, memory->lags));
        for (uint32_t l = 0; l < memory->lags; l++)
            input->curve[l] = parameter->estimate.value * filter[l];
    }
    return TBN_OK;
}

tbn_status tbn_answers_finish(tbn_context *context, tbn_memory *memory) {
    const tbn_answer_parameter *parameters = memory->answers->parameters;
    memory->guess = parameters[TBN_TERM_GUESS].estimate.value;
    memory->forget = parameters[TBN_TERM_FORGET].estimate.value;
    memory->pole = parameters[TBN_TERM_POLE].estimate.value;
    memory->order = parameters[TBN_TERM_ORDER].estimate.value;
    memory->kernel = memory->order == 0 ? TBN_MEMORY_LAGUERRE : TBN_MEMORY_MEIXNER;
    memory->filters = 1;
    double *filter;
    TBN_TRY(TBN_ALLOCATE(context, filter, 3 * (size_t)memory->lags));
    tbn_answer_filter(memory->pole, memory->order, memory->lags, filter);
    const tbn_status status = add_curves(context, memory, filter);
    free(filter);
    return status;
}

/* ---- Fitting ---- */

static void notice_unidentified(tbn_context *context, const tbn_answers *answers) {
    for (uint32_t i = 0; i < answers->parameter_count; i++) {
        const tbn_answer_parameter *parameter = &answers->parameters[i];
        if (parameter->estimate.identified) continue;
        tbn_notice(context, "the data do not identify \"%s\": anything from %s to %s fits them",
                   parameter->name, tbn_decimal_rounded(parameter->estimate.low, 3).text,
                   tbn_decimal_rounded(parameter->estimate.high, 3).text);
    }
}

tbn_status tbn_answers_fit(tbn_context *context, const tbn_table *table,
                           const tbn_memory_options *options, tbn_memory *memory) {
    tbn_answer_log log = {0};
    tbn_status status;
    TBN_TRY_GOTO(tbn_answer_plan(context, table, options, memory));
    tbn_answers *answers = memory->answers;
    TBN_TRY_GOTO(tbn_answer_log_create(context, memory, table, &log));
    TBN_TRY_GOTO(tbn_answer_fit(context, &log, options, answers, &memory->map));
    for (uint32_t i = 0; i < answers->learner_count; i++) {
        answers->learners[i].name = strdup(table->sequences->subject_labels[i]);
        TBN_TRY_GOTO(answers->learners[i].name ? TBN_OK : TBN_NO_MEMORY(context));
    }
    TBN_TRY_GOTO(tbn_answers_finish(context, memory));
    notice_unidentified(context, answers);
done:
    tbn_answer_log_clear(&log);
    return status;
}

/* ---- Predicting ---- */

static tbn_status set_eases(tbn_context *context, const tbn_answers *answers, tbn_answer_log *log) {
    TBN_TRY(TBN_ALLOCATE(context, log->eases, log->row_count));
    for (size_t row = 0; row < log->row_count; row++) {
        const uint32_t item = log->items[row];
        const bool seen = item < log->item_count;
        const double error = seen ? answers->ease_errors[item]
                                  : answers->parameters[TBN_TERM_EASE_SPREAD].estimate.value;
        log->eases[row] = tbn_row_ease_of(seen ? answers->ease[item] : 0, error * error);
    }
    return TBN_OK;
}

tbn_status tbn_answers_predict(tbn_context *context, const tbn_memory *memory,
                               const tbn_table *table, double *probabilities) {
    const tbn_answers *answers = memory->answers;
    tbn_answer_log log;
    tbn_answer_pass *pass = NULL;
    double *parameters = NULL;
    tbn_status status;
    TBN_TRY_GOTO(tbn_answer_log_create(context, memory, table, &log));
    if (log.item_count) TBN_TRY_GOTO(set_eases(context, answers, &log));
    TBN_TRY_GOTO(tbn_answer_pass_create(context, &log, &pass));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, parameters, tbn_parameter_count(&log)));
    for (uint32_t i = 0; i < answers->parameter_count; i++)
        parameters[i] = answers->parameters[i].estimate.value;
    parameters[TBN_TERM_EASE_SPREAD] = 1; /* the ease has its scale already */
    tbn_answer_chances(pass, parameters, probabilities, NULL);
    for (size_t row = log.row_count; row-- > 0;) {
        const double right = probabilities[row];
        probabilities[2 * row + answers->right] = right;
        probabilities[2 * row + !answers->right] = 1 - right;
    }
done:
    free(parameters);
    tbn_answer_pass_destroy(pass);
    tbn_answer_log_clear(&log);
    return status;
}
