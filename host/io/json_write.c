/* Our JSON, streamed with a row of a table on each line. Jansson writes the strings. */
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/formats.h"
#include "io/json.h"
#include "io/memory_json.h"

typedef struct writer {
    tbn_context *context;
    const tbn_model *model;
    bool initial; /* it is an initial network, and the transition network has the states */
    size_t most_rows;
    FILE *stream;
    tbn_json_faults faults;
} writer;

static void write_text(writer *self, const char *before, const char *text) {
    tbn_json_write_text(&self->faults, self->stream, before, text);
}

static void write_field(FILE *stream, const char *key, const double *values, size_t count) {
    fprintf(stream, ",\n      \"%s\": ", key);
    tbn_json_write_numbers(stream, values, count);
}

static int by_falling_weight(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* The rows to write are those heavier than `least`, and the first `ties` of that weight. */
static tbn_status choose_rows(const writer *self, const tbn_conditional *table, double *least,
                              size_t *ties) {
    *least = 0;
    *ties = self->most_rows;
    if (!table->weights || table->row_count <= self->most_rows) return TBN_OK;
    double *sorted;
    TBN_TRY(TBN_ALLOCATE(self->context, sorted, table->row_count));
    for (size_t row = 0; row < table->row_count; row++) sorted[row] = table->weights[row];
    qsort(sorted, table->row_count, sizeof *sorted, by_falling_weight);
    *least = sorted[self->most_rows - 1];
    for (size_t row = 0; sorted[row] > *least; row++) --*ties;
    free(sorted);
    return TBN_OK;
}

static tbn_status write_table(writer *self, uint32_t node) {
    FILE *stream = self->stream;
    const tbn_conditional *table = &self->model->conditionals[node];
    const uint32_t *parents = tbn_graph_parents(self->model->graph, node);
    double least;
    size_t ties;
    TBN_TRY(choose_rows(self, table, &least, &ties));
    fputs(",\n      \"rows\": [", stream);
    for (size_t row = 0, written = 0; row < table->row_count; row++) {
        const double weight = table->weights ? table->weights[row] : 0;
        if (weight < least || (weight == least && ties == 0)) continue;
        ties -= weight == least;
        fprintf(stream, "%s\n        {\"given\": [", written++ ? "," : "");
        const uint32_t *states = table->configurations + row * table->parent_count;
        for (uint32_t i = 0; i < table->parent_count; i++)
            write_text(self, i ? ", " : "",
                       self->model->variables->columns[parents[i]].labels[states[i]]);
        putc(']', stream);
        if (table->weights) tbn_json_write_number(stream, ", \"weight\": ", weight);
        fputs(", \"p\": ", stream);
        tbn_json_write_numbers(stream, tbn_conditional_row(table, row), table->state_count);
        putc('}', stream);
    }
    fputs("\n      ]", stream);
    if ((double)table->row_count < table->configuration_count)
        write_field(stream, "default", tbn_conditional_row(table, table->row_count),
                    table->state_count);
    return TBN_OK;
}

static void write_states(writer *self, const tbn_table_column *variable) {
    for (uint32_t state = 0; state < variable->state_count; state++)
        write_text(self, state ? ", " : ",\n      \"states\": [", variable->labels[state]);
    if (variable->state_count > 0) putc(']', self->stream);
    if (variable->cuts)
        write_field(self->stream, "cuts", variable->cuts, variable->state_count - 1);
}

static tbn_status write_node(writer *self, uint32_t node) {
    FILE *stream = self->stream;
    const tbn_model *model = self->model;
    const tbn_table_column *variable = &model->variables->columns[node];
    const uint32_t parent_count = tbn_graph_parent_count(model->graph, node);
    write_text(self, "\n    {\n      \"name\": ", variable->name);
    if (model->dynamics && model->dynamics->is_static[node])
        fputs(",\n      \"static\": true", stream);
    if (!self->initial) write_states(self, variable);
    fputs(",\n      \"parents\": [", stream);
    for (uint32_t i = 0; i < parent_count; i++)
        write_text(self, i ? ", " : "",
                   model->graph->names[tbn_graph_parents(model->graph, node)[i]]);
    putc(']', stream);
    for (uint32_t i = 0; i < parent_count; i++)
        fprintf(stream, "%s%s", i ? ", " : ",\n      \"reversible\": [",
                model->reversible[model->graph->first[node] + i] ? "true" : "false");
    if (parent_count > 0) putc(']', stream);
    if (model->scores) {
        tbn_json_write_number(stream, ",\n      \"score\": ", model->scores[node]);
        write_field(stream, "gains", model->gains + model->graph->first[node], parent_count);
    }
    if (model->strengths) {
        const size_t first = model->graph->first[node];
        write_field(stream, "strengths", model->strengths + first, parent_count);
        write_field(stream, "directions", model->directions + first, parent_count);
    }
    if (model->conditionals) TBN_TRY(write_table(self, node));
    if (tbn_model_memory(model, node)) {
        fputs(",\n      \"memory\": {", stream);
        TBN_TRY(tbn_memory_write_fields(self->context, tbn_model_memory(model, node), "        ",
                                        stream));
        fputs("\n      }", stream);
    }
    fputs("\n    }", stream);
    return tbn_poll(self->context);
}

/* Each field is followed by its comma. */
static void write_history(writer *self) {
    FILE *stream = self->stream;
    const tbn_model *model = self->model;
    if (model->scores) {
        tbn_total total = {0};
        tbn_total_add(&total, model->scores, tbn_model_width(model));
        tbn_json_write_number(stream, "\n  \"score\": ", tbn_total_value(&total));
        putc(',', stream);
    }
    if (model->weight > 0)
        fprintf(stream, "\n  \"weight\": %s,", tbn_decimal_of(model->weight).text);
    for (size_t i = 0; i < model->setting_count; i++) {
        write_text(self, i ? ",\n    " : "\n  \"settings\": {\n    ", model->settings[i].name);
        write_text(self, ": ", model->settings[i].value);
    }
    if (model->setting_count > 0) fputs("\n  },", stream);
    const size_t note_count = self->initial ? 0 : model->variables->note_count;
    for (size_t i = 0; i < note_count; i++) {
        const tbn_note *note = &model->variables->notes[i];
        fputs(i ? "},\n" : "\n  \"notes\": [\n", stream);
        write_text(self, "    {\"column\": ", note->column);
        write_text(self, ", \"kind\": ", tbn_note_kinds[note->kind]);
        write_text(self, ", \"text\": ", note->text);
    }
    if (note_count > 0) fputs("}\n  ],", stream);
}

static void write_dynamics(writer *self, const tbn_dynamics *dynamics) {
    fprintf(self->stream, "\n  \"dynamic\": {\"lags\": %u", dynamics->lags);
    if (dynamics->time) write_text(self, ", \"time\": ", dynamics->time);
    if (dynamics->id) write_text(self, ", \"id\": ", dynamics->id);
    if (dynamics->step) write_text(self, ", \"step\": ", dynamics->step);
    fputs(dynamics->events ? ", \"events\": true}," : "},", self->stream);
}

static tbn_status write_network(writer *self) {
    write_history(self);
    fputs("\n  \"nodes\": [", self->stream);
    for (uint32_t node = 0; node < tbn_model_width(self->model); node++) {
        if (node > 0) putc(',', self->stream);
        TBN_TRY(write_node(self, node));
    }
    fputs("\n  ]", self->stream);
    return TBN_OK;
}

tbn_status tbn_json_write_part(tbn_context *context, const tbn_model *model, size_t most_rows,
                               FILE *stream) {
    writer self = {.context = context, .model = model, .most_rows = most_rows, .stream = stream};
    fprintf(stream, "{\n  \"format\": \"tallybn\",\n  \"version\": %d,", TBN_JSON_VERSION);
    if (model->dynamics) write_dynamics(&self, model->dynamics);
    TBN_TRY(write_network(&self));
    if (model->dynamics) {
        self.model = model->dynamics->initial;
        self.initial = true;
        fputs(",\n  \"initial\": {", stream);
        TBN_TRY(write_network(&self));
        putc('}', stream);
    }
    fputs("\n}\n", stream);
    return tbn_json_check(context, &self.faults);
}

tbn_status tbn_json_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    return tbn_json_write_part(context, model, SIZE_MAX, stream);
}
