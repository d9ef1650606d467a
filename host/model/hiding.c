/* Which nodes no column holds. Their names are a setting, one a line. */
#include <tallybn/hidden.h>

#include <stdlib.h>
#include <string.h>

#include "model/model.h"

enum { USUAL_STATES = 2, MOST_STATES = 1 << 12 };

bool tbn_model_is_hidden(const tbn_model *model, uint32_t node) {
    const char *name = model->variables->columns[node].name,
               *line = tbn_model_setting(model, "hidden");
    for (const size_t length = line ? strlen(name) : 0; line; line++) {
        const char *end = strchrnul(line, '\n');
        if ((size_t)(end - line) == length && !memcmp(line, name, length)) return true;
        if (!*(line = end)) break;
    }
    return false;
}

/* Tables for other states would mean nothing. */
static tbn_status replace_states(tbn_context *context, tbn_model *model, uint32_t node,
                                 uint32_t state_count) {
    tbn_table_column *variable = &model->variables->columns[node], made = {0};
    const tbn_status status = tbn_column_set_labels(context, &made, NULL, state_count);
    if (status != TBN_OK) {
        tbn_column_clear(&made);
        return status;
    }
    made.name = variable->name;
    variable->name = NULL;
    tbn_column_clear(variable);
    *variable = made;
    for (uint32_t i = 0; model->conditionals && i < model->graph->node_count; i++)
        tbn_conditional_free(&model->conditionals[i]);
    free(model->conditionals);
    model->conditionals = NULL;
    return TBN_OK;
}

tbn_status tbn_model_hide(tbn_context *context, tbn_model *network, const char *name,
                          uint32_t state_count) {
    uint32_t node;
    TBN_TRY(tbn_model_require_static(context, network, "have hidden nodes"));
    TBN_TRY(tbn_graph_find_node(context, network->graph, name, &node));
    if (state_count > MOST_STATES || strchr(name, '\n'))
        return TBN_FAIL(context, TBN_ERROR_LIMIT,
                        "a hidden node has at most %d states, and a name of one line", MOST_STATES);
    const uint32_t own = network->variables->columns[node].state_count;
    if (state_count == 0) state_count = own ? own : USUAL_STATES;
    if (state_count != own) TBN_TRY(replace_states(context, network, node, state_count));
    if (tbn_model_is_hidden(network, node)) return TBN_OK;
    const char *others = tbn_model_setting(network, "hidden");
    char *names;
    if (asprintf(&names, "%s%s%s", others ? others : "", others ? "\n" : "", name) < 0)
        return TBN_NO_MEMORY(context);
    const tbn_status status = tbn_model_set_setting(context, network, "hidden", names);
    free(names);
    return status;
}
