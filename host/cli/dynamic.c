#include "cli/dynamic.h"

#include <math.h>

void tbn_cli_print_lags(FILE *stream, const tbn_learned *learned) {
    if (learned->lag_score_count) fprintf(stream, "\n%4s %18s\n", "lags", "score, same rows");
    for (uint32_t lags = 1; lags <= learned->lag_score_count; lags++)
        if (!isnan(learned->lag_scores[lags - 1]))
            fprintf(stream, "%4u %18.3f%s\n", lags, learned->lag_scores[lags - 1],
                    lags == learned->lags ? "  (chosen)" : "");
}

static void print_gains(FILE *stream, const tbn_node_audit *node) {
    const double gains[] = {node->likelihood, node->aic, node->bic, node->drift};
    for (size_t i = 0; i < sizeof gains / sizeof *gains; i++)
        fprintf(stream, "%14.3f ", tbn_unsigned_zero(gains[i], 3));
    fputc(' ', stream);
}

void tbn_cli_print_time_adds(FILE *stream, const tbn_audit *audit) {
    fprintf(stream, "\nWhat time adds\n%14s %14s %14s %14s  node\n", "dL", "dQ (AIC)", "dQ (BIC)",
            "drift");
    for (uint32_t node = 0; node < tbn_graph_node_count(audit->graph); node++) {
        if (audit->nodes[node].weight == 0) continue;
        print_gains(stream, &audit->nodes[node]);
        tbn_csv_write_field(stream, tbn_graph_node_name(audit->graph, node), '\t');
        fputc('\n', stream);
    }
    print_gains(stream, &audit->total);
    fputs("(total)\n", stream);
}

json_t *tbn_cli_audited_arcs(const tbn_audit *audit) {
    const tbn_graph *graph = audit->graph;
    json_t *arcs = json_array();
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        const tbn_arc ends = tbn_graph_arcs(graph)[i];
        const tbn_arc_audit *arc = &audit->arcs[i];
        tbn_cli_append(&arcs,
                       json_pack("{s:s, s:s, s:o, s:f, s:f, s:b}", "from",
                                 tbn_graph_node_name(graph, ends.from), "to",
                                 tbn_graph_node_name(graph, ends.to), "gain",
                                 tbn_cli_number(arc->gain), "cmi", arc->dependence.information,
                                 "p_value", arc->dependence.p_value, "flagged", arc->flagged));
    }
    return arcs;
}

/* A field whose value is NULL is left out. */
static json_t *describe_gains(const char *name, const tbn_node_audit *node) {
    return json_pack("{s:s*, s:f, s:o, s:o, s:f}", "node", name, "dl", node->likelihood, "dq_aic",
                     tbn_cli_number(node->aic), "dq_bic", tbn_cli_number(node->bic), "drift",
                     node->drift);
}

json_t *tbn_cli_time_adds(const tbn_audit *audit) {
    json_t *nodes = json_array(), *total = describe_gains(NULL, &audit->total);
    for (uint32_t node = 0; node < tbn_graph_node_count(audit->graph); node++)
        if (audit->nodes[node].weight > 0)
            tbn_cli_append(&nodes, describe_gains(tbn_graph_node_name(audit->graph, node),
                                                  &audit->nodes[node]));
    if (json_object_set_new(total, "nodes", nodes) == 0) return total;
    json_decref(total);
    return NULL;
}

tbn_status tbn_cli_report_dynamic(tbn_cli *cli, const tbn_learned *learned) {
    const tbn_learned *initial = learned->initial;
    const tbn_sequences *sequences = tbn_table_sequences(cli->table);
    TBN_TRY(tbn_cli_report(cli, "{s:f}", "discount", learned->discount));
    json_t *fixed = json_array();
    for (uint32_t column = 0; column < tbn_table_column_count(cli->table); column++)
        if (sequences->is_static[column])
            tbn_cli_append(&fixed, json_string(tbn_table_column_name(cli->table, column)));
    return tbn_cli_report(
        cli, "{s:o, s:o, s:I, s:I, s:o, s:o, s:I, s:s?, s:I, s:o, s:o}", "initial_arcs",
        tbn_cli_arcs(initial->graph, NULL), "initial_score", tbn_cli_number(initial->score),
        "initial_rows", (json_int_t)initial->rows, "lags", (json_int_t)learned->lags, "lag_scores",
        tbn_cli_numbers(learned->lag_scores, learned->lag_score_count), "static", fixed, "subjects",
        (json_int_t)sequences->subject_count, "step", sequences->step, "time_gaps",
        (json_int_t)sequences->gap_count, "arc_weights", tbn_cli_audited_arcs(learned->audit),
        "time_adds", tbn_cli_time_adds(learned->audit));
}
