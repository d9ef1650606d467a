/* Memories as nodes of a dynamic model. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "memory/linear.h"
#include "model/columns.h"
#include "sequence/stepper.h"

const tbn_memory *tbn_model_memory(const tbn_model *model, uint32_t node) {
    return model->recalls && node < tbn_model_width(model) ? model->recalls[node].memory : NULL;
}

/* The model's variable for one of the memory's. */
static tbn_status match_variable(tbn_context *context, const tbn_model *model,
                                 const tbn_table_column *column, uint32_t *variable) {
    *variable = tbn_dictionary_find_string(&model->variables->names, column->name);
    if (*variable < tbn_model_width(model) &&
        tbn_column_same_states(column, &model->variables->columns[*variable]))
        return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT,
                    "the memory's \"%s\" is not a variable of the model with the same states",
                    column->name);
}

tbn_status tbn_model_set_memory(tbn_context *context, tbn_model *model, uint32_t node,
                                tbn_memory *memory) {
    const bool can = model->dynamics && model->conditionals && !model->dynamics->is_static[node] &&
                     memory->link == TBN_LINK_LINEAR && memory->input_count > 0;
    if (can && !model->recalls)
        model->recalls = tbn_allocate(tbn_model_width(model), sizeof *model->recalls);
    if (!can || !model->recalls) {
        tbn_memory_destroy(memory);
        if (can) return TBN_NO_MEMORY(context);
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "only a changing variable of a fitted dynamic model can have a memory, "
                        "which is linear and has inputs");
    }
    tbn_recall *recall = &model->recalls[node];
    recall->memory = memory;
    TBN_TRY(TBN_ALLOCATE(context, recall->variables, memory->variables->column_count));
    for (uint32_t i = 0; i < memory->variables->column_count; i++)
        TBN_TRY(
            match_variable(context, model, &memory->variables->columns[i], &recall->variables[i]));
    if (recall->variables[0] != node)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "the memory is that of \"%s\"",
                        memory->variables->columns[0].name);
    for (const tbn_memory_input *input = memory->inputs;
         input < memory->inputs + memory->input_count; input++)
        if (input->first_lag == 0 &&
            !tbn_graph_find_arc(model->graph, recall->variables[input->variable], node, NULL))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "the memory reads \"%s\" within the step, so that must be a parent",
                            input->name);
    return TBN_OK;
}

void tbn_model_forget(tbn_model *model) {
    for (uint32_t node = 0; model->recalls && node < tbn_model_width(model); node++) {
        tbn_memory_destroy(model->recalls[node].memory);
        free(model->recalls[node].variables);
    }
    free(model->recalls);
    model->recalls = NULL;
}

tbn_status tbn_model_require_no_memory(tbn_context *context, const tbn_model *model,
                                       const char *holder) {
    for (uint32_t node = 0; model->recalls && node < tbn_model_width(model); node++)
        if (model->recalls[node].memory)
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "\"%s\" has a memory in place of a table, which %s cannot hold",
                            model->graph->names[node], holder);
    return TBN_OK;
}

void tbn_recall_sum(const tbn_stepper *stepper, uint32_t variable, const tbn_history *history,
                    double *restrict sums) {
    const tbn_recall *recall = &stepper->model->recalls[variable];
    const tbn_memory *memory = recall->memory;
    const size_t width = memory->variables->columns[0].state_count;
    const size_t step = stepper->width * (size_t)history->spacing;
    memcpy(sums, memory->base, width * sizeof *sums);
    for (const tbn_memory_input *input = memory->inputs;
         input < memory->inputs + memory->input_count; input++) {
        const size_t states = memory->variables->columns[input->variable].state_count;
        const size_t count = TBN_MIN(input->lag_count, history->before + 1 - input->first_lag);
        const uint32_t *now = history->now + recall->variables[input->variable] * history->spacing;
        for (size_t l = 0; l < count; l++) {
            const uint32_t state = *(now - (input->first_lag + l) * step);
            const double *weights = input->weights + l * states * width;
            for (size_t k = 0; state < states && k < width; k++)
                sums[k] += weights[state * width + k];
        }
    }
}

void tbn_recall_distribution(const tbn_stepper *stepper, uint32_t variable,
                             const tbn_history *history) {
    tbn_recall_sum(stepper, variable, history, history->values);
    tbn_linear_normalise(stepper->model->recalls[variable].memory, history->values);
}
