#include "learn/hidden_start.h"

#include <stdlib.h>
#include <string.h>

#include <tallybn/hidden.h>

#include "base/memory.h"
#include "infer/cases.h"
#include "infer/query.h"
#include "model/columns.h"

enum { MOST_CELLS = 1 << 24 };

#define LEANING 1 /* against a total of 1.5 for all states alike */

static tbn_status copy_variable(tbn_context *context, const tbn_table_column *source,
                                tbn_table_column *copy) {
    if (source->state_count == 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "\"%s\" has no values; to fit it, hide it and give it states",
                        source->name);
    return tbn_column_copy_variable(context, copy, source);
}

static tbn_status list_variables(tbn_context *context, const tbn_table *table,
                                 const tbn_model *network, tbn_hidden_problem *problem,
                                 tbn_table **variables) {
    const uint32_t nodes = network->graph->node_count;
    uint32_t count = problem->first_hidden = table->column_count;
    for (uint32_t node = 0; node < nodes; node++) count += tbn_model_is_hidden(network, node);
    TBN_TRY(tbn_table_allocate(context, count, 0, variables));
    tbn_table_column *next = (*variables)->columns;
    for (uint32_t i = 0; i < table->column_count; i++)
        TBN_TRY(copy_variable(context, &table->columns[i], next++));
    problem->configurations = 1;
    for (uint32_t node = 0; node < nodes; node++) {
        const tbn_table_column *variable = &network->variables->columns[node];
        if (!tbn_model_is_hidden(network, node)) continue;
        if (tbn_dictionary_find_string(&table->names, variable->name) != TBN_NO_TEXT)
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "\"%s\" is hidden, but the table has such a column", variable->name);
        TBN_TRY(copy_variable(context, variable, next++));
        problem->configurations *= variable->state_count;
    }
    return tbn_table_index(context, *variables);
}

tbn_status tbn_hidden_problem_pose(tbn_context *context, const tbn_table *table,
                                   const tbn_model *network, tbn_hidden_problem *problem) {
    TBN_TRY(
        tbn_model_require_static(context, network, "be fitted with hidden nodes or by the bound"));
    if (tbn_model_setting(network, "interventions") || table->sequences)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "hidden nodes and the bound cannot be fitted to %s",
                        table->sequences ? "a table that is ordered in time" : "interventions");
    tbn_table *variables = NULL;
    tbn_status status = list_variables(context, table, network, problem, &variables);
    if (status == TBN_OK) status = tbn_table_align(context, variables, table, &problem->table);
    if (status == TBN_OK)
        status = tbn_graph_for_table(context, network->graph, variables, &problem->graph);
    tbn_table_destroy(variables);
    TBN_TRY(status);
    for (size_t row = 0; row < table->row_count; row++) {
        problem->weight += tbn_table_row_weight(problem->table, row);
        problem->rows += tbn_table_row_weight(problem->table, row) > 0;
    }
    return problem->rows ? TBN_OK : TBN_FAIL(context, TBN_ERROR_INPUT, "no row is left to fit");
}

void tbn_hidden_problem_release(tbn_hidden_problem *problem) {
    tbn_table_destroy(problem->table);
    tbn_graph_destroy(problem->graph);
}

/* Each state of a hidden node takes a random row of the data as its example, and its children lean
 * towards that row. So the states start apart, each near some of the data, and a hidden node means
 * the same to all its children. The noise parts states whose examples agree. */
static void start_row(const tbn_hidden_problem *problem, uint32_t node, const uint32_t *states,
                      uint64_t salt, tbn_random *random, double *probabilities) {
    const tbn_table_column *column = &problem->table->columns[node];
    const uint32_t *parents = tbn_graph_parents(problem->graph, node);
    for (uint32_t state = 0; state < column->state_count; state++)
        probabilities[state] = (1 + tbn_random_unit(random)) / column->state_count;
    for (uint32_t i = 0; i < tbn_graph_parent_count(problem->graph, node); i++) {
        if (parents[i] < problem->first_hidden) continue;
        tbn_random choice = tbn_random_start(salt, (uint64_t)parents[i] << 32 | states[i]);
        const uint32_t row = tbn_random_below(&choice, (uint32_t)problem->table->row_count);
        if (!tbn_column_has_gap(column, row))
            probabilities[tbn_column_code(column, row)] += LEANING;
    }
    tbn_normalise(probabilities, column->state_count);
}

static bool has_hidden_parent(const tbn_hidden_problem *problem, uint32_t node) {
    for (size_t arc = problem->graph->first[node]; arc < problem->graph->first[node + 1]; arc++)
        if (problem->graph->parents[arc] >= problem->first_hidden) return true;
    return false;
}

tbn_status tbn_hidden_start(tbn_context *context, const tbn_hidden_problem *problem,
                            tbn_random *random, tbn_model *model) {
    const uint64_t salt = tbn_random_bits(random);
    double cells = 0;
    for (uint32_t node = 0; node < problem->graph->node_count; node++) {
        if (!has_hidden_parent(problem, node)) continue;
        tbn_conditional *table = &model->conditionals[node];
        cells += table->configuration_count * table->state_count;
        if (cells > MOST_CELLS)
            return TBN_FAIL(context, TBN_ERROR_LIMIT,
                            "with that of \"%s\", the tables of the hidden nodes' children have "
                            "more than %d cells",
                            problem->graph->names[node], MOST_CELLS);
        TBN_TRY(
            tbn_model_start_table(context, model, node, (size_t)table->configuration_count, false));
        const size_t size = table->parent_count;
        for (size_t row = 0; row < table->row_count; row++) {
            uint32_t *states = table->configurations + row * size;
            if (row > 0) memcpy(states, states - size, size * sizeof *states);
            if (row > 0) tbn_next_states(states, table->parent_sizes, table->parent_count);
            start_row(problem, node, states, salt, random, tbn_conditional_row(table, row));
        }
        TBN_TRY(tbn_conditional_index(context, table));
    }
    return TBN_OK;
}
