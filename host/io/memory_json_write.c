#include <math.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/json.h"
#include "io/memory_json.h"
#include "table/table.h"

typedef struct writer {
    FILE *stream;
    const char *indent;
    tbn_json_faults faults;
} writer;

static void write_text(writer *self, const char *before, const char *text) {
    tbn_json_write_text(&self->faults, self->stream, before, text);
}

/* Starts any field but the first. */
static void write_key(const writer *self, const char *key) {
    fprintf(self->stream, ",\n%s\"%s\": ", self->indent, key);
}

static void write_number(const writer *self, const char *key, double value) {
    write_key(self, key);
    tbn_json_write_number(self->stream, "", value);
}

static void write_list(const writer *self, const char *key, const double *values, size_t count) {
    fprintf(self->stream, ", \"%s\": ", key);
    tbn_json_write_numbers(self->stream, values, count);
}

/* Starts an object of a list, on its own line. */
static void write_name(writer *self, size_t index, const char *name) {
    fprintf(self->stream, "%c\n%s  ", index ? ',' : '[', self->indent);
    write_text(self, "{\"name\": ", name);
}

static void write_variables(writer *self, const tbn_table *variables) {
    write_key(self, "variables");
    for (uint32_t i = 0; i < variables->column_count; i++) {
        const tbn_table_column *variable = &variables->columns[i];
        write_name(self, i, variable->name);
        fputs(", \"states\": [", self->stream);
        for (uint32_t state = 0; state < variable->state_count; state++)
            write_text(self, state ? ", " : "", variable->labels[state]);
        putc(']', self->stream);
        if (variable->cuts) write_list(self, "cuts", variable->cuts, variable->state_count - 1);
        putc('}', self->stream);
    }
    putc(']', self->stream);
}

/* A line for each lag. */
static void write_weights(const writer *self, const tbn_memory *memory,
                          const tbn_memory_input *input) {
    const size_t width = memory->variables->columns[0].state_count;
    const size_t states = memory->variables->columns[input->variable].state_count;
    fprintf(self->stream, ", \"scale\": %s, \"weights\": ", tbn_decimal_of(input->scale).text);
    for (size_t lag = 0; lag < input->lag_count; lag++) {
        fprintf(self->stream, "%c\n%s    ", lag ? ',' : '[', self->indent);
        for (size_t state = 0; state < states; state++) {
            fputs(state ? ", " : "[", self->stream);
            tbn_json_write_numbers(self->stream, input->weights + (lag * states + state) * width,
                                   width);
        }
        putc(']', self->stream);
    }
    putc(']', self->stream);
}

static void write_inputs(writer *self, const tbn_memory *memory) {
    write_key(self, "inputs");
    for (uint32_t i = 0; i < memory->input_count; i++) {
        const tbn_memory_input *input = &memory->inputs[i];
        write_name(self, i, input->name);
        fprintf(self->stream, ", \"first_lag\": %u", input->first_lag);
        write_list(self, "curve", input->curve, input->lag_count);
        if (input->weights) write_weights(self, memory, input);
        putc('}', self->stream);
    }
    fputs(memory->input_count ? "]" : "[]", self->stream);
}

static void write_map(const writer *self, const tbn_memory_map *map) {
    write_key(self, "map");
    fputs("{\"best\": ", self->stream);
    tbn_json_write_numbers(self->stream, (const double[]){map->best_x, map->best_y}, 2);
    write_list(self, "x", map->x, map->x_count);
    write_list(self, "y", map->y, map->y_count);
    fputs(", \"fit\": ", self->stream);
    for (size_t y = 0; y < map->y_count; y++) {
        fprintf(self->stream, "%c\n%s  ", y ? ',' : '[', self->indent);
        tbn_json_write_numbers(self->stream, map->fit + y * map->x_count, map->x_count);
    }
    fputs("]}", self->stream);
}

static void write_linear(const writer *self, const tbn_memory *memory) {
    write_key(self, "kernel_fits");
    const char *before = "";
    putc('{', self->stream);
    for (size_t i = 0; i < TBN_COUNT_OF(memory->kernel_fits); i++) {
        if (!isfinite(memory->kernel_fits[i])) continue;
        fprintf(self->stream, "%s\"%s\": %s", before, tbn_memory_kernel_names()[i],
                tbn_decimal_of(memory->kernel_fits[i]).text);
        before = ", ";
    }
    putc('}', self->stream);
    write_number(self, "floor", memory->floor);
    write_list(self, "base", memory->base, memory->variables->columns[0].state_count);
}

tbn_status tbn_memory_write_fields(tbn_context *context, const tbn_memory *memory,
                                   const char *indent, FILE *stream) {
    writer self = {.stream = stream, .indent = indent};
    fprintf(stream, "\n%s\"link\": \"%s\"", indent, tbn_link_names()[memory->link]);
    write_key(&self, "kernel");
    write_text(&self, "", tbn_memory_kernel_names()[memory->kernel]);
    write_number(&self, "pole", memory->pole);
    write_number(&self, "order", memory->order);
    write_number(&self, "decay", memory->decay);
    write_number(&self, "correlation", memory->correlation);
    write_number(&self, "guess", memory->guess);
    write_number(&self, "forget", memory->forget);
    fprintf(stream, ",\n%s\"filters\": %u, \"lags\": %u, \"rows\": %zu", indent, memory->filters,
            memory->lags, memory->rows);
    if (memory->time) write_text(&self, ", \"time\": ", memory->time);
    if (memory->id) write_text(&self, ", \"id\": ", memory->id);
    if (memory->events) fputs(", \"events\": true", stream);
    if (memory->step) write_text(&self, ", \"step\": ", memory->step);
    if (memory->missing_marks) write_text(&self, ", \"missing_marks\": ", memory->missing_marks);
    write_variables(&self, memory->variables);
    if (memory->link == TBN_LINK_LINEAR) write_linear(&self, memory);
    if (memory->answers) TBN_TRY(tbn_answers_write_json(context, memory, indent, stream));
    write_inputs(&self, memory);
    if (memory->map.x_count) write_map(&self, &memory->map);
    return tbn_json_check(context, &self.faults);
}
