#include "model/model.h"

#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/text.h"

/* A table has a direct index if that is small in itself, or beside the table. */
enum { SMALL_INDEX = 4096, INDEX_ENTRIES_A_ROW = 16 };

static tbn_status describe_graph(tbn_context *context, tbn_model *model) {
    TBN_TRY(TBN_ALLOCATE(context, model->reversible, tbn_graph_arc_count(model->graph)));
    memset(model->reversible, true, tbn_graph_arc_count(model->graph));
    tbn_graph_mark_reversible(model->graph, model->reversible);
    TBN_TRY(tbn_table_allocate(context, model->graph->node_count, 0, &model->variables));
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        TBN_TRY(TBN_COPY_TEXT(context, model->variables->columns[node].name,
                              model->graph->names[node]));
    }
    return tbn_table_index(context, model->variables);
}

tbn_status tbn_model_create(tbn_context *context, const tbn_graph *graph, tbn_model **model) {
    TBN_TRY(TBN_ALLOCATE(context, *model, 1));
    tbn_status status = tbn_graph_copy(context, graph, &(*model)->graph);
    if (status == TBN_OK) status = describe_graph(context, *model);
    if (status == TBN_OK) return TBN_OK;
    tbn_model_destroy(*model);
    *model = NULL;
    return status;
}

void tbn_conditional_free(const tbn_conditional *table) {
    free(table->parent_sizes);
    free(table->configurations);
    free(table->probabilities);
    free(table->weights);
    free(table->index);
}

void tbn_model_destroy(tbn_model *model) {
    if (!model) return;
    for (uint32_t node = 0; model->conditionals && node < model->graph->node_count; node++)
        tbn_conditional_free(&model->conditionals[node]);
    for (size_t i = 0; i < model->setting_count; i++) {
        free(model->settings[i].name);
        free(model->settings[i].value);
    }
    tbn_model_forget(model);
    tbn_dynamics_destroy(model->dynamics);
    free(model->places);
    free(model->settings);
    free(model->conditionals);
    free(model->scores);
    free(model->gains);
    free(model->strengths);
    free(model->directions);
    free(model->reversible);
    tbn_table_destroy(model->variables);
    tbn_graph_destroy(model->graph);
    free(model);
}

bool tbn_model_is_fitted(const tbn_model *model) {
    return model->conditionals != NULL;
}

tbn_status tbn_model_require_tables(tbn_context *context, const tbn_model *model) {
    if (model->conditionals) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT,
                    "the network has arcs but no probabilities; fit it to data first");
}

const tbn_graph *tbn_model_graph(const tbn_model *model) {
    return model->graph;
}

const tbn_table *tbn_model_variables(const tbn_model *model) {
    return model->variables;
}

const double *tbn_model_scores(const tbn_model *model) {
    return model->scores;
}

const double *tbn_model_gains(const tbn_model *model) {
    return model->gains;
}

const double *tbn_model_strengths(const tbn_model *model) {
    return model->strengths;
}

const double *tbn_model_directions(const tbn_model *model) {
    return model->directions;
}

uint32_t tbn_model_most_parents(const tbn_model *model) {
    uint32_t most = 1;
    for (uint32_t node = 0; node < model->graph->node_count; node++)
        most = TBN_MAX(most, tbn_graph_parent_count(model->graph, node));
    return most;
}

tbn_status tbn_conditional_start(tbn_context *context, const tbn_table *variables,
                                 tbn_family family, size_t row_count, tbn_conditional *table) {
    *table = (tbn_conditional){.state_count = variables->columns[family.child].state_count,
                               .parent_count = family.parent_count,
                               .configuration_count = 1,
                               .row_count = row_count};
    TBN_TRY(TBN_ALLOCATE(context, table->parent_sizes, table->parent_count));
    for (uint32_t i = 0; i < table->parent_count; i++) {
        table->parent_sizes[i] = variables->columns[family.parents[i]].state_count;
        table->configuration_count *= table->parent_sizes[i];
    }
    TBN_TRY(TBN_ALLOCATE(context, table->configurations, row_count * table->parent_count));
    return TBN_ALLOCATE(context, table->probabilities, (row_count + 1) * table->state_count);
}

tbn_status tbn_model_start_table(tbn_context *context, tbn_model *model, uint32_t node,
                                 size_t row_count, bool weighted) {
    if (!model->conditionals)
        TBN_TRY(TBN_ALLOCATE(context, model->conditionals, model->graph->node_count));
    const tbn_family family = {node, tbn_graph_parent_count(model->graph, node),
                               tbn_graph_parents(model->graph, node)};
    tbn_conditional *table = &model->conditionals[node];
    tbn_conditional_free(table);
    TBN_TRY(tbn_conditional_start(context, model->variables, family, row_count, table));
    return weighted ? TBN_ALLOCATE(context, table->weights, row_count) : TBN_OK;
}

static size_t place_in_index(const tbn_conditional *conditional, const uint32_t *parent_states) {
    size_t place = 0;
    for (uint32_t i = 0; i < conditional->parent_count; i++)
        place = place * conditional->parent_sizes[i] + parent_states[i];
    return place;
}

tbn_status tbn_conditional_index(tbn_context *context, tbn_conditional *conditional) {
    const size_t rows = conditional->row_count;
    const size_t most = TBN_MIN(SMALL_INDEX + INDEX_ENTRIES_A_ROW * rows, UINT32_MAX);
    if (conditional->configuration_count > (double)most) return TBN_OK;
    const size_t size = (size_t)conditional->configuration_count;
    TBN_TRY(TBN_ALLOCATE(context, conditional->index, size));
    for (size_t place = 0; place < size; place++) conditional->index[place] = (uint32_t)rows;
    for (size_t row = 0; row < rows; row++) {
        const uint32_t *states = conditional->configurations + row * conditional->parent_count;
        conditional->index[place_in_index(conditional, states)] = (uint32_t)row;
    }
    return TBN_OK;
}

int tbn_compare_states(const uint32_t *a, const uint32_t *b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (a[i] != b[i]) return a[i] < b[i] ? -1 : 1;
    return 0;
}

size_t tbn_conditional_find(const tbn_conditional *conditional, const uint32_t *parent_states) {
    if (conditional->index) return conditional->index[place_in_index(conditional, parent_states)];
    const uint32_t size = conditional->parent_count;
    for (size_t low = 0, high = conditional->row_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int side =
            tbn_compare_states(parent_states, conditional->configurations + middle * size, size);
        if (side == 0) return middle;
        if (side < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return conditional->row_count;
}

const double *tbn_model_distribution(const tbn_model *model, uint32_t node,
                                     const uint32_t *parent_states) {
    const tbn_conditional *conditional = &model->conditionals[node];
    return tbn_conditional_row(conditional, tbn_conditional_find(conditional, parent_states));
}

static size_t find_setting(const tbn_model *model, const char *name) {
    size_t i = 0;
    while (i < model->setting_count && strcmp(model->settings[i].name, name) != 0) i++;
    return i;
}

const char *tbn_model_setting(const tbn_model *model, const char *name) {
    const size_t i = find_setting(model, name);
    return i < model->setting_count ? model->settings[i].value : NULL;
}

const char *tbn_model_interventions(const tbn_model *model, const char *given) {
    if (given) return *given ? given : NULL;
    return tbn_model_setting(model, "interventions");
}

tbn_status tbn_model_set_setting(tbn_context *context, tbn_model *model, const char *name,
                                 const char *value) {
    const size_t i = find_setting(model, name);
    TBN_TRY(TBN_RESERVE(context, model->settings, model->setting_capacity, i + 1));
    tbn_setting spare = {strdup(name), strdup(value)};
    const bool copied = spare.name && spare.value;
    if (copied) {
        if (i == model->setting_count) model->settings[model->setting_count++] = (tbn_setting){0};
        const tbn_setting old = model->settings[i];
        model->settings[i] = spare;
        spare = old;
    }
    free(spare.name);
    free(spare.value);
    return copied ? TBN_OK : TBN_NO_MEMORY(context);
}

tbn_status tbn_model_set_number(tbn_context *context, tbn_model *model, const char *name,
                                double value) {
    return tbn_model_set_setting(context, model, name, tbn_decimal_of(value).text);
}
