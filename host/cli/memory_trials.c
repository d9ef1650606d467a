/* learn --memory: what it found. */
#include <math.h>

#include "cli/dynamic.h"

void tbn_cli_print_memories(FILE *stream, const tbn_learned *learned) {
    fprintf(stream, "\nMemories, by log-loss on held-out steps\n%10s %10s  node\n", "table",
            "memory");
    for (uint32_t node = 0; node < learned->memory_trial_count; node++) {
        const tbn_memory_trial *trial = &learned->memory_trials[node];
        const tbn_memory *memory = tbn_model_memory(learned->model, node);
        if (isnan(trial->table_log_loss)) continue;
        fprintf(stream, "%10.4f %10.4f  ", trial->table_log_loss, trial->memory_log_loss);
        tbn_csv_write_field(stream, tbn_graph_node_name(learned->graph, node), '\t');
        fputs(memory ? " remembers " : " keeps its table", stream);
        for (uint32_t i = 0, listed = 0; memory && i < memory->input_count; i++) {
            if (memory->inputs[i].first_lag == 0) continue;
            fputs(listed++ ? ", " : "", stream);
            tbn_csv_write_field(stream, memory->inputs[i].name, ',');
        }
        if (memory) fputs(": ", stream);
        if (memory) tbn_cli_print_kernel(stream, memory);
        putc('\n', stream);
    }
}

static json_t *describe(const tbn_learned *learned, uint32_t node) {
    const tbn_memory_trial *trial = &learned->memory_trials[node];
    const tbn_memory *memory = tbn_model_memory(learned->model, node);
    json_t *entry = json_pack("{s:s, s:b, s:f, s:f, s:f}", "node",
                              tbn_graph_node_name(learned->graph, node), "chosen", memory != NULL,
                              "table_log_loss", trial->table_log_loss, "memory_log_loss",
                              trial->memory_log_loss, "standard_error", trial->standard_error);
    if (!memory) return entry;
    json_t *inputs = json_array();
    for (uint32_t i = 0; i < memory->input_count; i++)
        if (memory->inputs[i].first_lag)
            tbn_cli_append(&inputs, json_string(memory->inputs[i].name));
    const int failed = json_object_update_new(
        entry,
        json_pack("{s:o, s:I, s:s, s:o, s:o}", "inputs", inputs, "lags", (json_int_t)memory->lags,
                  "kernel", tbn_memory_kernel_names()[memory->kernel], "pole",
                  tbn_cli_number(memory->pole), "order", tbn_cli_number(memory->order)));
    if (failed) json_decref(entry);
    return failed ? NULL : entry;
}

tbn_status tbn_cli_report_memories(tbn_cli *cli, const tbn_learned *learned) {
    json_t *list = json_array();
    for (uint32_t node = 0; node < learned->memory_trial_count; node++)
        if (!isnan(learned->memory_trials[node].table_log_loss))
            tbn_cli_append(&list, describe(learned, node));
    return tbn_cli_report(cli, "{s:o}", "memories", list);
}
