#include "model/columns.h"

#include <stdlib.h>
#include <string.h>

#include <tallybn/inference.h>

#include "base/memory.h"
#include "base/text.h"
#include "model/model.h"
#include "table/bins.h"
#include "table/number.h"

enum { LABELS_IN_A_MESSAGE = 12 };

tbn_status tbn_column_copy_states(tbn_context *context, tbn_table_column *column,
                                  const tbn_table_column *source) {
    TBN_TRY(tbn_column_set_labels(context, column, (const char *const *)source->labels,
                                  source->state_count));
    if (!source->cuts || source->state_count == 0) return TBN_OK;
    TBN_TRY(TBN_ALLOCATE(context, column->cuts, source->state_count - 1));
    memcpy(column->cuts, source->cuts, (source->state_count - 1) * sizeof(double));
    return TBN_OK;
}

tbn_status tbn_column_copy_variable(tbn_context *context, tbn_table_column *column,
                                    const tbn_table_column *source) {
    TBN_TRY(TBN_COPY_TEXT(context, column->name, source->name));
    return tbn_column_copy_states(context, column, source);
}

tbn_status tbn_column_like(tbn_context *context, const tbn_table_column *source, const char *name,
                           size_t row_count, tbn_table_column *column) {
    TBN_TRY(TBN_COPY_TEXT(context, column->name, name));
    column->codes = tbn_allocate(row_count, tbn_code_size(source->state_count));
    return column->codes ? tbn_column_copy_states(context, column, source) : TBN_NO_MEMORY(context);
}

bool tbn_column_same_states(const tbn_table_column *a, const tbn_table_column *b) {
    bool same = a->state_count == b->state_count;
    for (uint32_t i = 0; same && i < a->state_count; i++)
        same = !strcmp(a->labels[i], b->labels[i]);
    return same;
}

tbn_status tbn_table_like(tbn_context *context, const tbn_table *source, size_t row_count,
                          tbn_table **table) {
    TBN_TRY(tbn_table_allocate(context, source->column_count, row_count, table));
    for (uint32_t i = 0; i < source->column_count; i++)
        TBN_TRY(tbn_column_like(context, &source->columns[i], source->columns[i].name, row_count,
                                &(*table)->columns[i]));
    return tbn_table_index(context, *table);
}

tbn_status tbn_column_match_states(tbn_context *context, const tbn_table_column *column,
                                   const tbn_table_column *variable, uint32_t **states,
                                   uint32_t *stranger) {
    TBN_TRY(TBN_ALLOCATE(context, *states, column->state_count));
    tbn_dictionary known = {0};
    bool added = true;
    for (uint32_t state = 0; state < variable->state_count && added; state++) {
        const char *label = variable->labels[state];
        added = tbn_dictionary_add(&known, label, strlen(label)) != TBN_NO_TEXT;
    }
    *stranger = TBN_NO_TEXT;
    for (uint32_t state = column->state_count; state-- > 0;) {
        const char *label = column->labels[state];
        (*states)[state] = tbn_dictionary_find(&known, label, strlen(label));
        if ((*states)[state] == TBN_NO_TEXT) *stranger = state;
    }
    tbn_dictionary_clear(&known);
    return added ? TBN_OK : TBN_NO_MEMORY(context);
}

void tbn_column_translate(const tbn_table_column *source, size_t row_count, const uint32_t *states,
                          tbn_table_column *column) {
    for (size_t row = 0; row < row_count; row++) {
        const uint32_t state =
            tbn_column_has_gap(source, row) ? 0 : states[tbn_column_code(source, row)];
        tbn_column_set_code(column, row, state);
    }
}

TBN_VECTORISED static void extend_narrow(const uint8_t *codes, size_t count, uint32_t radix,
                                         uint32_t *restrict keys) {
    for (size_t i = 0; i < count; i++) keys[i] = keys[i] * radix + codes[i];
}

TBN_VECTORISED static void extend_wide(const uint32_t *codes, size_t count, uint32_t radix,
                                       uint32_t *restrict keys) {
    for (size_t i = 0; i < count; i++) keys[i] = keys[i] * radix + codes[i];
}

void tbn_extend_keys(const uint32_t *digits, size_t count, uint32_t radix, uint32_t *keys) {
    extend_wide(digits, count, radix, keys);
}

void tbn_column_extend_keys(const tbn_table_column *column, size_t start, size_t count,
                            uint32_t radix, uint32_t *restrict keys) {
    if (column->state_count <= TBN_NARROW_STATES)
        extend_narrow((const uint8_t *)column->codes + start, count, radix, keys);
    else
        extend_wide((const uint32_t *)column->codes + start, count, radix, keys);
}

static bool find_label(const tbn_table_column *variable, const char *label, uint32_t *state) {
    for (*state = 0; *state < variable->state_count; ++*state)
        if (strcmp(variable->labels[*state], label) == 0) return true;
    return false;
}

tbn_status tbn_model_find_state(tbn_context *context, const tbn_model *model, uint32_t node,
                                const char *text, uint32_t *state) {
    TBN_TRY(tbn_model_require_tables(context, model));
    const tbn_table_column *variable = &model->variables->columns[node];
    if (find_label(variable, text, state)) return TBN_OK;
    tbn_number number;
    if (!strchr(text, ',') && tbn_number_read(text, '.', &number) && !number.ornate) {
        char label[TBN_NUMBER_SIZE];
        if (variable->cuts)
            *state = tbn_bin_of(variable->cuts, variable->state_count - 1, number.value);
        if (variable->cuts || find_label(variable, tbn_number_write(number.value, label), state))
            return TBN_OK;
    }
    tbn_set_message(context, "\"%s\" has no state \"%s\"; it takes%s", variable->name, text,
                    variable->cuts ? " a number or" : "");
    for (uint32_t i = 0; i < TBN_MIN(variable->state_count, LABELS_IN_A_MESSAGE); i++)
        tbn_set_message(context, "%s%s \"%s\"", tbn_context_message(context), i ? "," : "",
                        variable->labels[i]);
    if (variable->state_count > LABELS_IN_A_MESSAGE)
        tbn_set_message(context, "%s, ...", tbn_context_message(context));
    return TBN_ERROR_INPUT;
}

tbn_status tbn_graph_for_table(tbn_context *context, const tbn_graph *source,
                               const tbn_table *table, tbn_graph **graph) {
    *graph = NULL;
    const size_t arc_count = tbn_graph_arc_count(source);
    const char **names = NULL;
    uint32_t *columns = NULL;
    tbn_arc *arcs = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, names, table->column_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, columns, source->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, arcs, arc_count));
    for (uint32_t i = 0; i < table->column_count; i++) names[i] = table->columns[i].name;
    for (uint32_t node = 0; node < source->node_count; node++)
        TBN_TRY_GOTO(tbn_table_find_column(context, table, source->names[node], &columns[node]));
    for (size_t i = 0; i < arc_count; i++)
        arcs[i] = (tbn_arc){columns[source->arcs[i].from], columns[source->arcs[i].to]};
    status = tbn_graph_create(context, names, table->column_count, arcs, arc_count, graph);
done:
    free((void *)names);
    free(columns);
    free(arcs);
    return status;
}

void tbn_model_find_rows(const tbn_model *model, uint32_t node, const tbn_table_column *columns,
                         size_t start, size_t count, uint32_t *states, uint32_t *rows) {
    const tbn_conditional *table = &model->conditionals[node];
    const uint32_t *parents = tbn_graph_parents(model->graph, node);
    if (table->index) {
        memset(rows, 0, count * sizeof *rows);
        for (uint32_t j = 0; j < table->parent_count; j++)
            tbn_column_extend_keys(&columns[parents[j]], start, count, table->parent_sizes[j],
                                   rows);
        if ((double)table->row_count == table->configuration_count) return;
        for (size_t i = 0; i < count; i++) rows[i] = table->index[rows[i]];
        return;
    }
    for (size_t i = 0; i < count; i++) {
        for (uint32_t j = 0; j < table->parent_count; j++)
            states[j] = tbn_column_code(&columns[parents[j]], start + i);
        rows[i] = (uint32_t)tbn_conditional_find(table, states);
    }
}
