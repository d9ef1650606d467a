#include "cli/values.h"

void tbn_cli_print_arc(FILE *stream, const tbn_graph *graph, tbn_arc arc) {
    tbn_csv_write_field(stream, tbn_graph_node_name(graph, arc.from), '\t');
    fputs(" -> ", stream);
    tbn_csv_write_field(stream, tbn_graph_node_name(graph, arc.to), '\t');
}

static void print_parameter(FILE *stream, const char *name, double value) {
    if (!isnan(value)) fprintf(stream, ", %s %.3f", name, value);
}

void tbn_cli_print_kernel(FILE *stream, const tbn_memory *memory) {
    fprintf(stream, "kernel %s", tbn_memory_kernel_names()[memory->kernel]);
    if (memory->filters > 1) fprintf(stream, ", %u filters", memory->filters);
    print_parameter(stream, "pole", memory->pole);
    print_parameter(stream, "order", memory->order);
    print_parameter(stream, "decay", memory->decay);
    print_parameter(stream, "correlation", memory->correlation);
}

json_t *tbn_cli_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *tbn_cli_arc(const tbn_graph *graph, size_t index) {
    const tbn_arc arc = tbn_graph_arcs(graph)[index];
    return json_pack("[ss]", tbn_graph_node_name(graph, arc.from),
                     tbn_graph_node_name(graph, arc.to));
}

void tbn_cli_append(json_t **list, json_t *item) {
    if (json_array_append_new(*list, item) == 0) return;
    json_decref(*list);
    *list = NULL;
}

json_t *tbn_cli_numbers(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) tbn_cli_append(&list, tbn_cli_number(values[i]));
    return list;
}

json_t *tbn_cli_states(const tbn_table *table, uint32_t column) {
    json_t *list = json_array();
    for (uint32_t state = 0; state < tbn_table_state_count(table, column); state++)
        tbn_cli_append(&list, json_string(tbn_table_state_label(table, column, state)));
    return list;
}

json_t *tbn_cli_nodes(const tbn_graph *graph) {
    json_t *list = json_array();
    for (uint32_t node = 0; node < tbn_graph_node_count(graph); node++)
        tbn_cli_append(&list, json_string(tbn_graph_node_name(graph, node)));
    return list;
}

json_t *tbn_cli_arcs(const tbn_graph *graph, const bool *chosen) {
    json_t *list = json_array();
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++)
        if (!chosen || chosen[i]) tbn_cli_append(&list, tbn_cli_arc(graph, i));
    return list;
}
