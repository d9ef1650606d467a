/* Our JSON. Jansson keeps no lines, so messages name the node. Unknown fields are passed over. */
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/formats.h"
#include "io/json.h"
#include "io/memory_json.h"

static tbn_status bad_field(const tbn_draft *draft, const json_t *node, const char *key,
                            const char *expected) {
    return TBN_DRAFT_FAIL(draft, 0, "\"%s\" of node \"%s\" must be %s", key,
                          json_string_value(json_object_get(node, "name")), expected);
}

static bool is_array_of(const json_t *array, json_type type) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_typeof(json_array_get(array, i)) != type) return false;
    return json_is_array(array);
}

/* `holder` is the node, or one of its rows. */
static tbn_status take_words(tbn_draft *draft, const json_t *node, const json_t *holder,
                             const char *key, tbn_word_taker *taker) {
    const json_t *array = json_object_get(holder, key);
    if (array && !is_array_of(array, JSON_STRING))
        return bad_field(draft, node, key, "a list of strings");
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *word = json_array_get(array, i);
        TBN_TRY(taker(draft, json_string_value(word), json_string_length(word)));
    }
    return TBN_OK;
}

static tbn_status take_entry(tbn_draft *draft, const json_t *node, const json_t *holder,
                             const char *key, tbn_entry_kind kind) {
    const json_t *array = json_object_get(holder, key);
    if (!is_array_of(array, JSON_REAL)) return bad_field(draft, node, key, "a list of numbers");
    TBN_TRY(tbn_draft_add_entry(draft, kind));
    draft->entries[draft->entry_count - 1].weight =
        fmax(json_real_value(json_object_get(holder, "weight")), 0);
    for (size_t i = 0; i < json_array_size(array); i++)
        TBN_TRY(tbn_draft_add_number(draft, json_real_value(json_array_get(array, i))));
    return TBN_OK;
}

static const char *text_field(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

/* Starts a node that has the states of `variable`. */
static tbn_status start_node(tbn_draft *draft, const char *name, const json_t *variable) {
    TBN_TRY(tbn_draft_add_variable(draft, name, strlen(name)));
    TBN_TRY(take_words(draft, variable, variable, "states", tbn_draft_add_label));
    TBN_TRY(tbn_draft_add_table(draft));
    return tbn_draft_add_member(draft, name, strlen(name));
}

/* For a node whose table is never used. */
static tbn_status add_uniform_table(tbn_draft *draft) {
    const size_t count = draft->variables[draft->variable_count - 1].labels.count;
    if (count > 0) TBN_TRY(tbn_draft_add_entry(draft, TBN_ENTRY_DEFAULT));
    for (size_t i = 0; i < count; i++) TBN_TRY(tbn_draft_add_number(draft, 1 / (double)count));
    return TBN_OK;
}

static tbn_status take_node(tbn_draft *draft, const json_t *node, const json_t *variable) {
    const char *name = text_field(node, "name");
    if (!name)
        return TBN_DRAFT_FAIL(draft, 0, "node %zu has no \"name\"", draft->variable_count + 1);
    TBN_TRY(start_node(draft, name, variable));
    TBN_TRY(take_words(draft, node, node, "parents", tbn_draft_add_member));
    const json_t *rows = json_object_get(node, "rows");
    if (rows && !is_array_of(rows, JSON_OBJECT))
        return bad_field(draft, node, "rows", "a list of objects");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        TBN_TRY(take_entry(draft, node, json_array_get(rows, i), "p", TBN_ENTRY_ROW));
        TBN_TRY(take_words(draft, node, json_array_get(rows, i), "given", tbn_draft_add_given));
    }
    if (json_object_get(node, "default"))
        return take_entry(draft, node, node, "default", TBN_ENTRY_DEFAULT);
    return !rows && json_is_true(json_object_get(node, "static")) ? add_uniform_table(draft)
                                                                  : TBN_OK;
}

/* The file does not list past values. `known` is empty, and comes to number the nodes' names. */
static tbn_status add_past_nodes(tbn_draft *draft, const json_t *nodes, tbn_dictionary *known) {
    const size_t width = json_array_size(nodes);
    for (size_t i = 0; i < width; i++) {
        const char *name = text_field(json_array_get(nodes, i), "name");
        if (tbn_dictionary_add(known, name, strlen(name)) == TBN_NO_TEXT)
            return TBN_NO_MEMORY(draft->context);
    }
    for (size_t i = 0; i < width; i++) {
        const json_t *parents = json_object_get(json_array_get(nodes, i), "parents");
        for (size_t j = 0, length; j < json_array_size(parents); j++) {
            const char *name = json_string_value(json_array_get(parents, j));
            if (tbn_dictionary_find_string(known, name) != TBN_NO_TEXT) continue;
            tbn_past_lag(name, &length);
            const uint32_t variable = tbn_dictionary_find(known, name, length);
            if (variable >= width) continue;
            if (tbn_dictionary_add(known, name, strlen(name)) == TBN_NO_TEXT)
                return TBN_NO_MEMORY(draft->context);
            TBN_TRY(start_node(draft, name, json_array_get(nodes, variable)));
            TBN_TRY(add_uniform_table(draft));
        }
    }
    return TBN_OK;
}

static tbn_status take_cuts(const tbn_draft *draft, const json_t *node,
                            tbn_table_column *variable) {
    const json_t *cuts = json_object_get(node, "cuts");
    if (!cuts) return TBN_OK;
    const size_t count = json_array_size(cuts);
    bool sound = is_array_of(cuts, JSON_REAL) && count + 1 == variable->state_count;
    TBN_TRY(TBN_ALLOCATE(draft->context, variable->cuts, count));
    for (size_t i = 0; i < count; i++) {
        variable->cuts[i] = json_real_value(json_array_get(cuts, i));
        sound &= i == 0 || variable->cuts[i - 1] < variable->cuts[i];
    }
    return sound ? TBN_OK
                 : bad_field(draft, node, "cuts", "increasing numbers, one fewer than its states");
}

/* Whether every node has a list of this name, as long as its parents. */
static bool covers_arcs(const json_t *nodes, const tbn_graph *graph, const char *key) {
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const json_t *list = json_object_get(json_array_get(nodes, i), key);
        if (json_array_size(list) != tbn_graph_parent_count(graph, i)) return false;
    }
    return true;
}

static tbn_status take_arc_values(tbn_context *context, const json_t *nodes, const tbn_graph *graph,
                                  const char *key, double **values) {
    TBN_TRY(TBN_ALLOCATE(context, *values, tbn_graph_arc_count(graph)));
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const json_t *list = json_object_get(json_array_get(nodes, i), key);
        for (uint32_t j = 0; j < tbn_graph_parent_count(graph, i); j++)
            (*values)[graph->first[i] + j] = json_real_value(json_array_get(list, j));
    }
    return TBN_OK;
}

/* A file whose scores are incomplete, as after an edit by hand, is taken to have none. */
static tbn_status take_scores(tbn_context *context, const json_t *nodes, tbn_model *model) {
    const tbn_graph *graph = model->graph;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!json_is_real(json_object_get(json_array_get(nodes, i), "score"))) return TBN_OK;
    if (graph->node_count == 0 || !covers_arcs(nodes, graph, "gains")) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(context, model->scores, graph->node_count));
    for (uint32_t i = 0; i < graph->node_count; i++)
        model->scores[i] = json_real_value(json_object_get(json_array_get(nodes, i), "score"));
    return take_arc_values(context, nodes, graph, "gains", &model->gains);
}

/* Likewise. */
static tbn_status take_strengths(tbn_context *context, const json_t *nodes, tbn_model *model) {
    const tbn_graph *graph = model->graph;
    if (!json_object_get(json_array_get(nodes, 0), "strengths") ||
        !covers_arcs(nodes, graph, "strengths") || !covers_arcs(nodes, graph, "directions"))
        return TBN_OK;
    TBN_TRY(take_arc_values(context, nodes, graph, "strengths", &model->strengths));
    return take_arc_values(context, nodes, graph, "directions", &model->directions);
}

/* Prior knowledge may have fixed arcs that the graph alone leaves open. */
static void take_directions(const json_t *nodes, tbn_model *model) {
    const tbn_graph *graph = model->graph;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const json_t *flags = json_object_get(json_array_get(nodes, i), "reversible");
        for (uint32_t j = 0; j < tbn_graph_parent_count(graph, i); j++)
            if (json_is_false(json_array_get(flags, j)))
                model->reversible[graph->first[i] + j] = false;
    }
}

static tbn_status take_history(const tbn_draft *draft, const json_t *root, tbn_model *model) {
    model->weight = json_real_value(json_object_get(root, "weight"));
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(root, "settings"), name, value) {
        if (!json_is_string(value))
            return TBN_DRAFT_FAIL(draft, 0, "the setting \"%s\" must be a string", name);
        TBN_TRY(tbn_model_set_setting(draft->context, model, name, json_string_value(value)));
    }
    const json_t *notes = json_object_get(root, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *column, *kind = "", *text;
        const bool whole = json_unpack(json_array_get(notes, i), "{s:s, s:s, s:s}", "column",
                                       &column, "kind", &kind, "text", &text) == 0;
        size_t k = 0;
        while (k < TBN_COUNT_OF(tbn_note_kinds) && strcmp(kind, tbn_note_kinds[k]) != 0) k++;
        if (!whole || k == TBN_COUNT_OF(tbn_note_kinds))
            return TBN_DRAFT_FAIL(
                draft, 0, "note %zu needs a \"column\", a known \"kind\" and a \"text\"", i + 1);
        TBN_TRY(tbn_table_add_note(draft->context, model->variables, (tbn_note_kind)k, column, "%s",
                                   text));
    }
    return TBN_OK;
}

/* `root` is the model or its "initial", and `variables` are the model's nodes. */
static tbn_status take_network(tbn_draft *draft, const json_t *root, const json_t *variables,
                               tbn_model **model) {
    const json_t *nodes = json_object_get(root, "nodes");
    if (!is_array_of(nodes, JSON_OBJECT))
        return TBN_DRAFT_FAIL(draft, 0, "\"nodes\" must be a list of objects");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        TBN_TRY(take_node(draft, json_array_get(nodes, i), json_array_get(variables, i)));
    if (json_object_get(root, "dynamic")) {
        tbn_dictionary known = {0};
        const tbn_status status = add_past_nodes(draft, nodes, &known);
        tbn_dictionary_clear(&known);
        TBN_TRY(status);
    }
    draft->bare = draft->labels.count == 0 && draft->entry_count == 0;
    TBN_TRY(tbn_draft_build(draft, model));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        TBN_TRY(take_cuts(draft, json_array_get(variables, i), &(*model)->variables->columns[i]));
    TBN_TRY(take_scores(draft->context, nodes, *model));
    TBN_TRY(take_strengths(draft->context, nodes, *model));
    take_directions(nodes, *model);
    return take_history(draft, root, *model);
}

static tbn_status take_initial(const tbn_draft *outer, const json_t *root, tbn_model **initial) {
    const json_t *nodes = json_object_get(root, "nodes");
    const json_t *network = json_object_get(root, "initial");
    const json_t *firsts = json_object_get(network, "nodes");
    bool same = json_array_size(firsts) == json_array_size(nodes);
    for (size_t i = 0; i < json_array_size(nodes); i++)
        same &= json_equal(json_object_get(json_array_get(nodes, i), "name"),
                           json_object_get(json_array_get(firsts, i), "name"));
    if (!same)
        return TBN_DRAFT_FAIL(outer, 0,
                              "a dynamic model needs an \"initial\" network whose \"nodes\" have "
                              "the names of its own, in the same order");
    char source[512];
    snprintf(source, sizeof source, "%.480s, initial network", outer->source);
    tbn_draft draft = {.context = outer->context, .source = source};
    const tbn_status status = take_network(&draft, network, nodes, initial);
    tbn_draft_clear(&draft);
    return status;
}

static tbn_status take_timing(const tbn_draft *draft, const json_t *object, tbn_dynamics *given) {
    const json_t *field = json_object_get(object, "lags");
    const double lags = field ? json_real_value(field) : 1;
    bool sound = json_is_object(object) && lags >= 1 && lags < 1e9 && lags == floor(lags);
    const char *const keys[] = {"time", "id", "step"};
    const char **texts[] = {&given->time, &given->id, &given->step};
    for (size_t i = 0; i < TBN_COUNT_OF(keys); i++)
        sound &= (*texts[i] = text_field(object, keys[i])) || !json_object_get(object, keys[i]);
    if (!sound)
        return TBN_DRAFT_FAIL(draft, 0,
                              "\"dynamic\" must be an object in which \"lags\" is a positive whole "
                              "number, and \"time\", \"id\" and \"step\" are strings");
    given->lags = (uint32_t)lags;
    given->events = json_is_true(json_object_get(object, "events"));
    return TBN_OK;
}

static tbn_status take_dynamics(const tbn_draft *draft, const json_t *root, tbn_model *model) {
    const json_t *nodes = json_object_get(root, "nodes");
    tbn_dynamics given = {0};
    TBN_TRY(take_timing(draft, json_object_get(root, "dynamic"), &given));
    bool *is_static;
    TBN_TRY(TBN_ALLOCATE(draft->context, is_static, json_array_size(nodes)));
    for (size_t i = 0; i < json_array_size(nodes); i++)
        is_static[i] = json_is_true(json_object_get(json_array_get(nodes, i), "static"));
    given.is_static = is_static;
    tbn_model *initial = NULL;
    tbn_status status = take_initial(draft, root, &initial);
    if (status != TBN_OK)
        tbn_model_destroy(initial);
    else if ((status = tbn_model_make_dynamic(draft->context, model, initial, &given)) != TBN_OK)
        tbn_draft_locate(draft, 0);
    free(is_static);
    TBN_TRY(status);
    for (size_t i = json_array_size(nodes); i < model->graph->node_count; i++)
        TBN_TRY(take_cuts(draft, json_array_get(nodes, model->dynamics->nodes[i].column),
                          &model->variables->columns[i]));
    return TBN_OK;
}

static tbn_status take_memories(const tbn_draft *draft, const json_t *nodes, tbn_model *model) {
    for (uint32_t node = 0; node < json_array_size(nodes); node++) {
        const json_t *object = json_object_get(json_array_get(nodes, node), "memory");
        if (!object) continue;
        tbn_memory *memory = NULL;
        tbn_status status = tbn_memory_of_json(draft->context, object, &memory);
        if (status == TBN_OK)
            status = tbn_model_set_memory(draft->context, model, node, memory);
        else
            tbn_memory_destroy(memory);
        if (status == TBN_ERROR_INPUT)
            return TBN_DRAFT_FAIL(draft, 0, "node \"%s\": %s", model->graph->names[node],
                                  tbn_context_message(draft->context));
        TBN_TRY(status);
    }
    return TBN_OK;
}

static tbn_status take_model(tbn_draft *draft, const json_t *root, tbn_model **model) {
    const char *format = text_field(root, "format");
    const double version = json_real_value(json_object_get(root, "version"));
    if (!format || strcmp(format, "tallybn") != 0 || version < 1)
        return TBN_DRAFT_FAIL(
            draft, 0,
            "this JSON is not a model, which has a \"format\" of \"tallybn\" and a \"version\"");
    if (version > TBN_JSON_VERSION)
        return TBN_DRAFT_FAIL(
            draft, 0,
            "the model has format version %g, and this release reads up to %d; use a newer tallybn",
            version, TBN_JSON_VERSION);
    TBN_TRY(take_network(draft, root, json_object_get(root, "nodes"), model));
    if (json_object_get(root, "dynamic")) TBN_TRY(take_dynamics(draft, root, *model));
    return take_memories(draft, json_object_get(root, "nodes"), *model);
}

tbn_status tbn_json_read(tbn_draft *draft, char *text, size_t size, tbn_model **model) {
    json_error_t error;
    errno = 0;
    json_t *root = json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    if (!root && (errno == ENOMEM || !*error.text)) return TBN_NO_MEMORY(draft->context);
    if (!root)
        return TBN_DRAFT_FAIL(draft, draft->line - 1 + (size_t)TBN_MAX(error.line, 1),
                              "bad JSON: %s", error.text);
    draft->line = 0;
    const tbn_status status = take_model(draft, root, model);
    json_decref(root);
    return status;
}
