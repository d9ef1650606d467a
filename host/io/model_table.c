/* Reads a table so that it matches a stored model. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/hidden.h>

#include "base/memory.h"
#include "model/columns.h"
#include "model/model.h"
#include "table/encode.h"
#include "table/gap_state.h"
#include "table/spelling.h"
#include "table/timeline.h"

/* Options, and the lists that they point to. */
typedef struct request {
    tbn_read_options options;
    tbn_declaration *declarations;
    const char **keep;
    const char **categorical;
    const char *interventions; /* their column, if it is to be read */
    const char **missing;
    char *marks;
} request;

static const tbn_declaration *find_declaration(const tbn_read_options *options, const char *name) {
    for (size_t i = 0; i < options->declaration_count; i++)
        if (strcmp(options->declarations[i].name, name) == 0) return &options->declarations[i];
    return NULL;
}

static bool holds_items(const tbn_read_options *options, const char *name) {
    for (size_t i = 0; i < options->items.count; i++)
        if (strcmp(options->items.items[i], name) == 0) return true;
    return false;
}

static tbn_status copy_list(tbn_context *context, tbn_strings *list, size_t more,
                            const char ***items) {
    TBN_TRY(TBN_ALLOCATE(context, *items, list->count + more));
    for (size_t i = 0; i < list->count; i++) (*items)[i] = list->items[i];
    list->items = *items;
    return TBN_OK;
}

/* A code such as -99 must stay missing, or it would fall into the lowest bin. The model's marks
 * replace the default ones, and add to the caller's. */
static tbn_status adopt_marks(tbn_context *context, const tbn_model *model, request *made) {
    const char *stored = tbn_model_setting(model, "missing_marks");
    if (!stored) return TBN_OK;
    tbn_strings *list = &made->options.na;
    if (list->items == tbn_missing_marks) list->count = 0;
    TBN_TRY(copy_list(context, list, strlen(stored) + 1, &made->missing));
    char *rest = made->marks = strdup(stored);
    if (!rest) return TBN_NO_MEMORY(context);
    for (const char *mark; (mark = strsep(&rest, "\n"));) made->missing[list->count++] = mark;
    return TBN_OK;
}

/* The caller's own words come before the model's. An empty id says that there is one series. */
static void adopt_order(const tbn_dynamics *dynamics, tbn_read_options *options) {
    if (!options->id) options->id = dynamics->id;
    if (options->id && !*options->id) options->id = NULL;
    if (!options->time && !options->events) options->time = dynamics->time;
    if (!options->step) options->events |= dynamics->events || !options->time;
    if (!options->step && !options->events) options->step = dynamics->step;
}

/* A list of arcs shows the past only in its names. */
static bool is_past(const tbn_model *model, const tbn_read_options *options, uint32_t node) {
    size_t length;
    if (model->dynamics) return node >= model->dynamics->variable_count;
    return (options->time || options->events) &&
           tbn_past_lag(model->variables->columns[node].name, &length);
}

/* The caller's own declarations come before the model's. */
static tbn_status declare_nodes(tbn_context *context, const tbn_read_options *given,
                                const tbn_model *model, tbn_match match, request *made) {
    const uint32_t nodes = model->variables->column_count;
    tbn_read_options *options = &made->options;
    TBN_TRY(TBN_ALLOCATE(context, made->declarations, nodes + 1 + given->declaration_count));
    TBN_TRY(copy_list(context, &options->keep, nodes, &made->keep));
    TBN_TRY(copy_list(context, &options->categorical, nodes, &made->categorical));
    options->declarations = made->declarations;
    options->declared_only = !model->arcs_only;
    options->allow_absent = match == TBN_MATCH_STATES;
    options->keep_empty_rows |= match == TBN_MATCH_STATES && !options->keep_source;
    options->declaration_count = 0;
    for (uint32_t node = 0; node < nodes; node++) {
        if (is_past(model, given, node)) continue;
        const tbn_table_column *variable = &model->variables->columns[node];
        if (match == TBN_MATCH_GRAPH && tbn_model_is_hidden(model, node)) continue;
        const tbn_declaration *own = find_declaration(given, variable->name);
        if (tbn_column_has_gap_state(variable)) options->gaps = TBN_GAPS_STATE;
        tbn_declaration declaration = {.name = variable->name};
        if (match == TBN_MATCH_STATES || variable->cuts)
            declaration = (tbn_declaration){variable->name, variable->state_count,
                                            (const char *const *)variable->labels, variable->cuts};
        made->declarations[options->declaration_count++] = own ? *own : declaration;
        if (own || declaration.labels) continue;
        made->keep[options->keep.count++] = variable->name;
        if (variable->state_count > TBN_MANY_VALUES && !holds_items(given, variable->name))
            made->categorical[options->categorical.count++] = variable->name;
    }
    if (made->interventions) {
        made->declarations[options->declaration_count++].name = made->interventions;
        options->interventions = made->interventions;
    }
    for (size_t i = 0; model->arcs_only && i < given->declaration_count; i++)
        if (tbn_dictionary_find_string(&model->variables->names, given->declarations[i].name) ==
            TBN_NO_TEXT)
            made->declarations[options->declaration_count++] = given->declarations[i];
    return TBN_OK;
}

static tbn_status recode(tbn_context *context, tbn_table_column *column, size_t row_count,
                         const tbn_table_column *variable, const uint32_t *states) {
    tbn_table_column made = {0};
    const tbn_status status = tbn_column_like(context, variable, column->name, row_count, &made);
    if (status == TBN_OK) {
        tbn_column_translate(column, row_count, states, &made);
        const tbn_table_column old = *column;
        *column = made;
        column->gaps = old.gaps;
        column->shifted = old.shifted;
        made = old;
        made.gaps = NULL;
    }
    tbn_column_clear(&made);
    return status;
}

static tbn_status adopt_states(tbn_context *context, const tbn_read_options *given,
                               const tbn_model *model, tbn_table *table) {
    const tbn_table_column *example = NULL;
    const char *example_label = NULL;
    size_t others = 0;
    for (uint32_t node = 0; node < model->variables->column_count; node++) {
        if (is_past(model, given, node)) continue;
        const tbn_table_column *variable = &model->variables->columns[node];
        const uint32_t i = tbn_dictionary_find_string(&table->names, variable->name);
        if (i == TBN_NO_TEXT || variable->cuts || find_declaration(given, variable->name)) continue;
        tbn_table_column *column = &table->columns[i];
        uint32_t *states = NULL;
        uint32_t stranger = TBN_NO_TEXT;
        tbn_status status = tbn_column_match_states(context, column, variable, &states, &stranger);
        if (status == TBN_OK && stranger == TBN_NO_TEXT)
            status = recode(context, column, table->row_count, variable, states);
        free(states);
        TBN_TRY(status);
        if (stranger == TBN_NO_TEXT || others++ > 0) continue;
        example = column;
        example_label = column->labels[stranger];
    }
    if (example)
        tbn_notice(context,
                   "%zu %s values that the network lacks, such as \"%s\" in \"%s\", so the data's "
                   "own states are used there",
                   others, others == 1 ? "column has" : "columns have", example_label,
                   example->name);
    return TBN_OK;
}

/* If the reader missed a column that only the model asked for, says why it is wanted. */
static void explain_absence(tbn_context *context, const char *column, const char *why) {
    char words[256];
    if (!column) return;
    snprintf(words, sizeof words, "no column \"%s\"", column);
    if (strstr(tbn_context_message(context), words))
        tbn_set_message(context, "%s (the model was learned with the %s)",
                        tbn_context_message(context), why);
}

tbn_status tbn_table_read_for_model(tbn_context *context, const char *path,
                                    const tbn_read_options *options, const tbn_model *model,
                                    tbn_match match, tbn_table **table) {
    *table = NULL;
    tbn_read_options given;
    tbn_read_options_init(&given);
    if (options)
        TBN_TRY(
            tbn_check_options_size(context, options->size, sizeof given, "tbn_read_options_init"));
    if (options) given = *options;
    if (match == TBN_MATCH_STATES) TBN_TRY(tbn_model_require_tables(context, model));
    if (match == TBN_MATCH_STATES && given.declaration_count > 0)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the model fixes every column's states and cut points");
    if (model->dynamics) adopt_order(model->dynamics, &given);
    request asked = {.options = given};
    if (match != TBN_MATCH_NODES)
        asked.interventions = tbn_model_interventions(model, given.interventions);
    if (given.interventions && !*given.interventions) asked.options.interventions = NULL;
    tbn_status status = declare_nodes(context, &given, model, match, &asked);
    if (status == TBN_OK) status = adopt_marks(context, model, &asked);
    if (status == TBN_OK) status = tbn_table_read(context, path, &asked.options, table);
    if (status == TBN_OK && match == TBN_MATCH_STATES && given.interventions &&
        asked.interventions && !(*table)->columns[(*table)->column_count - 1].regimes)
        status = TBN_FAIL(context, TBN_ERROR_INPUT, "there is no column \"%s\" of interventions",
                          given.interventions);
    if (status == TBN_ERROR_INPUT && !given.interventions && match == TBN_MATCH_GRAPH)
        explain_absence(context, asked.interventions,
                        "interventions in that column; name another with --interventions, or give "
                        "--interventions '' for observations alone");
    if (status == TBN_ERROR_INPUT && model->dynamics) {
        explain_absence(
            context, model->dynamics->id,
            "subjects in that column; name another with --id, or give --id '' for one series");
        explain_absence(context, model->dynamics->time,
                        "times in that column; name another with --time, or give --events if the "
                        "rows are in order");
    }
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_LOAD);
    if (status == TBN_OK && match != TBN_MATCH_STATES && model->conditionals)
        status = adopt_states(context, &given, model, *table);
    if (status == TBN_OK && match == TBN_MATCH_GRAPH && model->dynamics && !given.keep_source)
        for (uint32_t node = 0; node < model->dynamics->variable_count; node++)
            if (model->dynamics->is_static[node]) tbn_table_spread_static(*table, node);
    tbn_enter_phase(context, before);
    free(asked.declarations);
    free((void *)asked.keep);
    free((void *)asked.categorical);
    free((void *)asked.missing);
    free(asked.marks);
    if (status == TBN_OK) return TBN_OK;
    tbn_table_destroy(*table);
    *table = NULL;
    return status;
}

tbn_status tbn_table_read_for_job(tbn_context *context, const char *path,
                                  const tbn_read_options *options, const tbn_model *network,
                                  const tbn_model *prior_network, tbn_table **table) {
    if (network && (!prior_network || tbn_model_is_fitted(network)))
        return tbn_table_read_for_model(context, path, options, network, TBN_MATCH_GRAPH, table);
    if (!prior_network) return tbn_table_read(context, path, options, table);
    return tbn_table_read_for_model(context, path, options, prior_network, TBN_MATCH_NODES, table);
}
