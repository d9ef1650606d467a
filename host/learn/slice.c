#include "learn/slice.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/model.h"

static uint32_t column_of(const tbn_table *table, const char *name) {
    return tbn_dictionary_find_string(&table->names, name);
}

uint32_t tbn_name_lag(const tbn_table *table, const char *name) {
    size_t length;
    return name && column_of(table, name) == TBN_NO_TEXT ? tbn_past_lag(name, &length) : 0;
}

uint32_t tbn_graph_lag(const tbn_table *table, const tbn_graph *graph) {
    uint32_t longest = 0;
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const uint32_t lag = tbn_name_lag(table, graph->names[graph->arcs[i].from]);
        longest = TBN_MAX(longest, lag);
    }
    return longest;
}

static bool names_static(const tbn_slice *slice, const char *name) {
    const uint32_t column = column_of(slice->table, name);
    return column != TBN_NO_TEXT && slice->is_static[column];
}

static tbn_status adopt_static(tbn_slice *slice, const tbn_model *network) {
    const tbn_dynamics *dynamics = network->dynamics;
    for (uint32_t node = 0; node < dynamics->variable_count; node++) {
        const char *name = network->graph->names[node];
        uint32_t column;
        TBN_TRY(tbn_table_find_column(slice->context, slice->table, name, &column));
        if (dynamics->is_static[node] && !slice->is_static[column])
            return TBN_FAIL(slice->context, TBN_ERROR_INPUT,
                            "\"%s\" is static in the model, but changes within a subject here",
                            name);
        slice->is_static[column] = dynamics->is_static[node];
    }
    return TBN_OK;
}

/* In a plain graph, a variable changes if it has a past or a parent that changes. */
static void infer_changes(tbn_slice *slice, const tbn_graph *graph) {
    const tbn_dictionary *columns = &slice->table->names;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        size_t length;
        if (!tbn_past_lag(graph->names[node], &length)) continue;
        const uint32_t column = tbn_dictionary_find(columns, graph->names[node], length);
        if (column != TBN_NO_TEXT) slice->is_static[column] = false;
    }
    for (uint32_t place = 0; place < graph->node_count; place++) {
        const uint32_t node = graph->order[place];
        const uint32_t column = column_of(slice->table, graph->names[node]);
        for (size_t i = graph->first[node]; column != TBN_NO_TEXT && i < graph->first[node + 1];
             i++)
            slice->is_static[column] &= names_static(slice, graph->names[graph->parents[i]]);
    }
}

static bool is_complete(const tbn_slice *slice, size_t row) {
    for (uint32_t node = 0; node < slice->width; node++)
        if (tbn_column_has_gap(&slice->table->columns[slice->nodes.columns[node].column], row))
            return false;
    return true;
}

/* Each subject's first row. If gaps are dropped and none of those is complete, as may happen to a
 * single series, each subject's first complete row stands in. */
static void mark_first_rows(const tbn_slice *slice, uint8_t *mask) {
    const tbn_sequences *sequences = slice->table->sequences;
    const uint32_t *starts = sequences->subject_starts;
    bool any = !slice->table->drop_gaps;
    for (uint32_t subject = 0; !any && subject < sequences->subject_count; subject++)
        any = is_complete(slice, starts[subject]);
    for (uint32_t subject = 0; subject < sequences->subject_count; subject++) {
        size_t row = starts[subject];
        while (!any && row < starts[subject + 1] && !is_complete(slice, row)) row++;
        mask[row < starts[subject + 1] ? row : starts[subject]] = 1;
    }
}

static tbn_status mark_transitions(const tbn_slice *slice, uint8_t *mask) {
    const uint32_t *history = slice->table->sequences->history, lags = slice->lags;
    const size_t count = slice->table->row_count;
    uint32_t longest = 0;
    for (size_t row = 0; row < count; row++) {
        mask[row] = history[row] >= lags;
        longest = TBN_MAX(longest, history[row]);
    }
    if (longest >= lags) return TBN_OK;
    if (longest == 0)
        return TBN_FAIL(slice->context, TBN_ERROR_INPUT,
                        "there are no transitions: no subject has two consecutive steps");
    return TBN_FAIL(slice->context, TBN_ERROR_INPUT,
                    "%u lags are too many: no subject has more than %u consecutive steps", lags,
                    longest + 1);
}

static tbn_status list_nodes(tbn_slice *slice, uint32_t skipped) {
    tbn_context *context = slice->context;
    const tbn_table *table = slice->table;
    tbn_job_nodes *nodes = &slice->nodes;
    size_t changing = 0;
    for (uint32_t column = 0; column < table->column_count; column++)
        changing += column != skipped && !slice->is_static[column];
    if (changing == 0 && slice->lags > 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "no column ever changes within a subject");
    const size_t count = slice->width + changing * slice->lags;
    if (count > TBN_MAX_COLUMNS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "%u lags make %zu nodes; the limit is %d",
                        slice->lags, count, TBN_MAX_COLUMNS);
    TBN_TRY(TBN_ALLOCATE(context, nodes->names, count));
    TBN_TRY(TBN_ALLOCATE(context, nodes->columns, count));
    TBN_TRY(TBN_ALLOCATE(context, nodes->given, count));
    for (uint32_t lag = 0; lag <= slice->lags; lag++) {
        for (uint32_t column = 0; column < table->column_count; column++) {
            if (column == skipped || (lag > 0 && slice->is_static[column])) continue;
            const char *name = table->columns[column].name;
            const uint32_t node = nodes->count++;
            ((tbn_view_column *)nodes->columns)[node] = (tbn_view_column){column, lag};
            ((bool *)nodes->given)[node] = slice->lags > 0 && (lag > 0 || slice->is_static[column]);
            name = ((const char **)nodes->names)[node] = lag ? tbn_past_name(name, lag) : name;
            if (!name) return TBN_NO_MEMORY(context);
            if (lag > 0 && column_of(table, name) != TBN_NO_TEXT)
                return TBN_FAIL(context, TBN_ERROR_INPUT,
                                "the column \"%s\" has the name of a past value; drop or rename it",
                                name);
        }
    }
    return TBN_OK;
}

tbn_status tbn_slice_init(tbn_context *context, const tbn_table *table, const char *interventions,
                          const tbn_model *network, uint32_t lags, tbn_slice *slice) {
    *slice = (tbn_slice){.context = context,
                         .table = table,
                         .lags = lags,
                         .discount = 1,
                         .width = table->column_count - (interventions != NULL)};
    uint32_t skipped = TBN_NO_TEXT;
    if (interventions) TBN_TRY(tbn_table_find_column(context, table, interventions, &skipped));
    TBN_TRY(TBN_ALLOCATE(context, slice->is_static, table->column_count));
    memcpy(slice->is_static, table->sequences->is_static, table->column_count);
    if (network && network->dynamics) TBN_TRY(adopt_static(slice, network));
    if (network && !network->dynamics) infer_changes(slice, network->graph);
    uint8_t *mask;
    TBN_TRY(TBN_ALLOCATE(context, mask, table->row_count));
    slice->rows.mask = mask;
    if (lags > 0) TBN_TRY(mark_transitions(slice, mask));
    TBN_TRY(list_nodes(slice, skipped));
    if (lags == 0) mark_first_rows(slice, mask);
    return TBN_OK;
}

void tbn_slice_release(tbn_slice *slice) {
    for (uint32_t node = slice->width; node < slice->nodes.count; node++)
        free((void *)slice->nodes.names[node]);
    free((void *)slice->nodes.names);
    free((void *)slice->nodes.columns);
    free((void *)slice->nodes.given);
    free((void *)slice->rows.mask);
    free((void *)slice->rows.weights);
    free(slice->is_static);
    *slice = (tbn_slice){0};
}

static bool reaches(const tbn_slice *slice, const char *name) {
    return tbn_name_lag(slice->table, name) <= slice->lags;
}

/* An arc between static nodes is the initial network's alone. */
static bool has_arc(const tbn_slice *slice, const char *from, const char *to) {
    return reaches(slice, from) && reaches(slice, to) &&
           !(slice->lags > 0 && names_static(slice, from) && names_static(slice, to));
}

tbn_status tbn_slice_graph(const tbn_slice *slice, const tbn_graph *source, tbn_graph **graph) {
    tbn_status status;
    const char **names = NULL;
    uint32_t *places = NULL, node_count = 0;
    tbn_arc *arcs = NULL;
    size_t arc_count = 0;
    TBN_TRY_GOTO(TBN_ALLOCATE(slice->context, names, source->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(slice->context, places, source->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(slice->context, arcs, tbn_graph_arc_count(source)));
    for (uint32_t node = 0; node < source->node_count; node++) {
        places[node] = node_count;
        if (reaches(slice, source->names[node])) names[node_count++] = source->names[node];
    }
    for (size_t i = 0; i < tbn_graph_arc_count(source); i++) {
        const tbn_arc arc = source->arcs[i];
        if (tbn_name_lag(slice->table, source->names[arc.to]) > 0)
            TBN_TRY_GOTO(TBN_FAIL(slice->context, TBN_ERROR_INPUT,
                                  "the arc '%s' -> '%s' leads into the past",
                                  source->names[arc.from], source->names[arc.to]));
        if (has_arc(slice, source->names[arc.from], source->names[arc.to]))
            arcs[arc_count++] = (tbn_arc){places[arc.from], places[arc.to]};
    }
    status = tbn_graph_create(slice->context, names, node_count, arcs, arc_count, graph);
done:
    free((void *)names);
    free(places);
    free(arcs);
    return status;
}

static tbn_status keep_static_apart(const tbn_slice *slice, tbn_job *job) {
    for (tbn_arc arc = {0, 0}; arc.to < job->node_count; arc.to++) {
        if (!slice->is_static[job->columns[arc.to].column]) continue;
        for (arc.from = 0; arc.from < job->node_count; arc.from++)
            if (!slice->is_static[job->columns[arc.from].column])
                TBN_TRY(tbn_constraints_forbid(job->context, &job->constraints, arc,
                                               "leads from what changes to what is static"));
    }
    return TBN_OK;
}

tbn_status tbn_slice_job(const tbn_slice *slice, tbn_device *device, const tbn_knowledge *knowledge,
                         tbn_job **job) {
    tbn_context *context = slice->context;
    tbn_status status;
    tbn_arc_rule *rules = NULL;
    tbn_strings *tiers = NULL;
    const char **names = NULL;
    size_t name_count = 0;
    for (size_t i = 0; i < knowledge->tier_count; i++) name_count += knowledge->tiers[i].count;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, rules, knowledge->rule_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, tiers, knowledge->tier_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, names, name_count));
    tbn_knowledge own = *knowledge;
    own.rules = rules;
    own.rule_count = name_count = 0;
    own.tiers = tiers;
    for (size_t i = 0; i < knowledge->rule_count; i++)
        if (has_arc(slice, knowledge->rules[i].from, knowledge->rules[i].to))
            rules[own.rule_count++] = knowledge->rules[i];
    for (size_t i = 0; i < knowledge->tier_count; i++) {
        const tbn_strings tier = knowledge->tiers[i];
        const size_t first = name_count;
        for (size_t at = 0; at < tier.count; at++)
            if (reaches(slice, tier.items[at])) names[name_count++] = tier.items[at];
        tiers[i] = (tbn_strings){names + first, name_count - first};
    }
    TBN_TRY_GOTO(
        tbn_job_create(context, device, slice->table, &slice->nodes, slice->rows, &own, job));
    if (slice->lags == 0) status = keep_static_apart(slice, *job);
done:
    free(rules);
    free(tiers);
    free((void *)names);
    return status;
}

tbn_status tbn_slice_join(const tbn_slice *slice, tbn_model *model, tbn_model *initial) {
    const tbn_sequences *sequences = slice->table->sequences;
    /* Of the variables, a transition gives exactly the static ones. */
    TBN_TRY(tbn_model_make_dynamic(slice->context, model, initial,
                                   &(tbn_dynamics){.lags = slice->lags,
                                                   .is_static = slice->nodes.given,
                                                   .time = sequences->time,
                                                   .id = sequences->id,
                                                   .step = sequences->step,
                                                   .events = sequences->events}));
    if (slice->discount == 1) return TBN_OK;
    return tbn_model_set_number(slice->context, model, "discount", slice->discount);
}
