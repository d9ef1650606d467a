/* What makes a model dynamic. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/compare.h>

#include "base/memory.h"
#include "model/model.h"

char *tbn_past_name(const char *name, uint32_t lag) {
    char *made;
    return asprintf(&made, "%s[t-%u]", name, lag) < 0 ? NULL : made;
}

uint32_t tbn_past_lag(const char *name, size_t *length) {
    *length = strlen(name);
    const char *start = strrchr(name, '[');
    if (!start || strncmp(start, "[t-", 3) != 0 || start[3] == '0') return 0;
    const size_t digits = strspn(start + 3, "0123456789");
    if (digits == 0 || digits > 9 || strcmp(start + 3 + digits, "]") != 0) return 0;
    *length = (size_t)(start - name);
    return (uint32_t)strtoul(start + 3, NULL, 10);
}

const tbn_dynamics *tbn_model_dynamics(const tbn_model *model) {
    return model->dynamics;
}

void tbn_dynamics_destroy(tbn_dynamics *dynamics) {
    if (!dynamics) return;
    tbn_model_destroy((tbn_model *)dynamics->initial);
    free((void *)dynamics->nodes);
    free((void *)dynamics->is_static);
    free((void *)dynamics->time);
    free((void *)dynamics->id);
    free((void *)dynamics->step);
    free(dynamics);
}

static tbn_status copy_text(tbn_context *context, const char *text, const char **copy) {
    return !text || (*copy = strdup(text)) ? TBN_OK : TBN_NO_MEMORY(context);
}

static tbn_status check_variables(tbn_context *context, const tbn_model *model,
                                  const tbn_model *initial) {
    const tbn_table *own = model->variables;
    const tbn_table *first = initial->variables;
    if (!model->conditionals != !initial->conditionals)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "only one of the initial and the transition network has probabilities");
    for (uint32_t i = 0; i < first->column_count; i++)
        if (i >= own->column_count || strcmp(own->columns[i].name, first->columns[i].name) != 0 ||
            own->columns[i].state_count != first->columns[i].state_count)
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "node %u of the initial network, \"%s\", is not that of the "
                            "transition network",
                            i + 1, first->columns[i].name);
    return TBN_OK;
}

static tbn_status place_node(tbn_context *context, const tbn_model *model, tbn_dynamics *dynamics,
                             uint32_t node, tbn_view_column *place) {
    const char *name = model->graph->names[node];
    *place = (tbn_view_column){node, 0};
    if (node < dynamics->variable_count) return TBN_OK;
    size_t length;
    place->lag = tbn_past_lag(name, &length);
    place->column = tbn_dictionary_find(&dynamics->initial->variables->names, name, length);
    if (place->lag == 0 || place->column == TBN_NO_TEXT || dynamics->is_static[place->column])
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "\"%s\" is not the past of a variable that changes in time", name);
    dynamics->lags = TBN_MAX(dynamics->lags, place->lag);
    return TBN_OK;
}

/* Time fixes the direction of an arc from the past, or from a static node to one that changes. */
static tbn_status direct_arcs(tbn_context *context, tbn_model *model,
                              const tbn_dynamics *dynamics) {
    const tbn_graph *graph = model->graph;
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const tbn_arc arc = graph->arcs[i];
        const tbn_view_column from = dynamics->nodes[arc.from];
        const bool changes = !dynamics->is_static[from.column];
        if (arc.to >= dynamics->variable_count || (changes && dynamics->is_static[arc.to]))
            return TBN_FAIL(context, TBN_ERROR_INPUT, "the arc from \"%s\" to \"%s\" leads into %s",
                            graph->names[arc.from], graph->names[arc.to],
                            arc.to < dynamics->variable_count ? "a static node" : "the past");
        if (from.lag > 0 || changes == dynamics->is_static[arc.to]) model->reversible[i] = false;
    }
    tbn_graph_mark_reversible(graph, model->reversible);
    return TBN_OK;
}

static tbn_status describe(tbn_context *context, tbn_model *model, const tbn_dynamics *given,
                           tbn_dynamics *made) {
    TBN_TRY(check_variables(context, model, made->initial));
    TBN_TRY(copy_text(context, given->time, &made->time));
    TBN_TRY(copy_text(context, given->id, &made->id));
    TBN_TRY(copy_text(context, given->step, &made->step));
    bool *is_static;
    TBN_TRY(TBN_ALLOCATE(context, is_static, made->variable_count));
    made->is_static = is_static;
    if (given->is_static) memcpy(is_static, given->is_static, made->variable_count);
    tbn_view_column *nodes;
    TBN_TRY(TBN_ALLOCATE(context, nodes, model->graph->node_count));
    made->nodes = nodes;
    for (uint32_t node = 0; node < model->graph->node_count; node++)
        TBN_TRY(place_node(context, model, made, node, &nodes[node]));
    size_t changing = 0;
    for (uint32_t i = 0; i < made->variable_count; i++) changing += !is_static[i];
    if (changing * made->lags > TBN_MAX_COLUMNS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "%u lags make %zu past values; the limit is %d",
                        made->lags, changing * made->lags, TBN_MAX_COLUMNS);
    return direct_arcs(context, model, made);
}

tbn_status tbn_model_make_dynamic(tbn_context *context, tbn_model *model, tbn_model *initial,
                                  const tbn_dynamics *given) {
    tbn_dynamics *made = tbn_allocate(1, sizeof *made);
    if (!made) {
        tbn_model_destroy(initial);
        return TBN_NO_MEMORY(context);
    }
    *made = (tbn_dynamics){.initial = initial,
                           .variable_count = initial->graph->node_count,
                           .lags = TBN_MAX(given->lags, 1),
                           .events = given->events};
    const tbn_status status = describe(context, model, given, made);
    if (status != TBN_OK) {
        tbn_dynamics_destroy(made);
        return status;
    }
    for (uint32_t node = made->variable_count; model->scores && node < model->graph->node_count;
         node++)
        model->scores[node] = 0;
    tbn_dynamics_destroy(model->dynamics);
    model->dynamics = made;
    return TBN_OK;
}

tbn_status tbn_model_require_static(tbn_context *context, const tbn_model *model, const char *use) {
    if (!model->dynamics) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT,
                    "a dynamic model cannot %s; convert --slices unrolls it into a static one",
                    use);
}

tbn_status tbn_model_require_dynamic(tbn_context *context, const tbn_model *model,
                                     const char *use) {
    if (model->dynamics) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "a static model cannot %s; learn one with --time",
                    use);
}

/* A list of arcs shows the past only in its names, and takes its static nodes from `other`. */
static tbn_status mark_untimed(tbn_context *context, const tbn_model *model, const tbn_model *other,
                               bool **open) {
    const tbn_graph *graph = model->graph;
    const tbn_dynamics *dynamics = model->dynamics ? model->dynamics : other->dynamics;
    TBN_TRY(TBN_ALLOCATE(context, *open, tbn_graph_arc_count(graph)));
    for (size_t i = 0, length; i < tbn_graph_arc_count(graph); i++) {
        const char *ends[] = {graph->names[graph->arcs[i].from], graph->names[graph->arcs[i].to]};
        int statics = 0;
        for (int end = 0; end < 2; end++) {
            const uint32_t variable =
                tbn_dictionary_find_string(&dynamics->initial->variables->names, ends[end]);
            statics += variable != TBN_NO_TEXT && dynamics->is_static[variable];
        }
        (*open)[i] = statics != 1 && tbn_past_lag(ends[0], &length) == 0;
    }
    return TBN_OK;
}

tbn_status tbn_model_compare(tbn_context *context, const tbn_model *a, const tbn_model *b,
                             tbn_comparison **comparison) {
    bool *open_a = NULL, *open_b = NULL;
    tbn_status status;
    *comparison = NULL;
    if (a->dynamics || b->dynamics) {
        TBN_TRY_GOTO(mark_untimed(context, a, b, &open_a));
        TBN_TRY_GOTO(mark_untimed(context, b, a, &open_b));
    }
    status = tbn_graph_compare_open(context, a->graph, open_a, b->graph, open_b, comparison);
done:
    free(open_a);
    free(open_b);
    return status;
}
