/* tallybn fit */
#include "cli/hidden_flags.h"

#include <stdlib.h>
#include <string.h>

static const char *network_path;

static tbn_flag flags[] = {
    TBN_FLAG("network", "FILE", &network_path,
             "the graph: a model, a list of arcs with the columns from and to, or a string such as "
             "'[A][B|A]'"),
    {0}};

static const tbn_flag_group network_flags = {"Network", flags, NULL};

static tbn_status run(tbn_cli *cli) {
    const char *data = cli->operands[0];
    if (!network_path) return tbn_cli_usage(cli, "fit needs --network FILE");
    TBN_TRY(tbn_cli_check_inputs(cli, network_path, data, "the table and the network"));
    tbn_score_options scoring;
    tbn_fit_options fitting;
    tbn_read_options reading;
    TBN_TRY(tbn_cli_score_options(cli, &scoring));
    TBN_TRY(tbn_cli_fit_options(cli, &scoring, &fitting));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    reading.tidy = true;
    TBN_TRY(tbn_cli_check_model_output(cli));
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY(tbn_cli_read_prior(cli, &scoring));
    TBN_TRY(tbn_model_read(cli->context, network_path, &cli->network));
    bool hidden;
    const tbn_learn_options plain = tbn_cli_network_options(cli, &scoring);
    TBN_TRY(tbn_cli_hide(cli, &plain, &hidden));
    TBN_TRY(tbn_cli_read_table(cli, data, &reading));
    TBN_TRY(hidden ? tbn_cli_fit_hidden(cli, &fitting, plain.seed)
                   : tbn_cli_apply_network(cli, &scoring, &fitting));
    TBN_TRY(tbn_cli_name_data(cli, cli->model, data));
    TBN_TRY(tbn_cli_write_model(cli, cli->model));
    const tbn_graph *graph = tbn_model_graph(cli->model);
    if (hidden) return tbn_cli_report_graph(cli, graph);
    tbn_total total = {0};
    tbn_total_add(&total, tbn_model_scores(cli->model), tbn_graph_node_count(graph));
    TBN_TRY(tbn_cli_report(cli, "{s:o}", "score", tbn_cli_number(tbn_total_value(&total))));
    const char *discount = tbn_model_setting(cli->model, "discount");
    if (tbn_model_dynamics(cli->model))
        TBN_TRY(tbn_cli_report(cli, "{s:f}", "discount", discount ? strtod(discount, NULL) : 1));
    return tbn_cli_report_graph(cli, graph);
}

const tbn_command tbn_fit_command = {
    .name = "fit",
    .summary = "fit the probabilities of a given graph",
    .usage = "DATA --network FILE [-o FILE]",
    .description =
        "Estimates each node's table by EM if cells are missing, and writes the "
        "model. The score serves only to rate the nodes and the arcs. A network that has "
        "states and cut points lends them to the data. With a list of arcs, the other "
        "columns become nodes with no arcs.",
    .examples = "tallybn fit survey.csv --network arcs.csv -o model.json\n"
                "tallybn fit survey.csv --network '[age][income|age]' --estimator mle -o model.bif",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&network_flags, &tbn_intervention_flags, &tbn_estimator_flags, &tbn_hidden_flags,
               &tbn_seed_flags, &tbn_score_flags, &tbn_prior_flags, &tbn_table_flags,
               &tbn_time_flags, &tbn_discount_flags, &tbn_device_flags, &tbn_format_flags,
               &tbn_output_flags},
    .run = run,
};
