/* tallybn learn */
#include "cli/knowledge_flags.h"

static tbn_learn_options settings;
static const char *start_path;

static void init(void) {
    tbn_learn_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("search", "NAME", &settings.search,
             "hc, tabu, anneal, order or exact (default: exact for a small table, else order)"),
    TBN_FLAG("start", "FILE", &start_path,
             "the graph to start from: a model, a list of arcs, or a string such as '[A][B|A]'"),
    TBN_FLAG("effort", "X", &settings.effort,
             "tabu, anneal, order: do X times the usual work (default: 1)"),
    TBN_FLAG("time-limit", "SECONDS", &settings.time_limit,
             "stop searching then, and keep the best graph so far, as Ctrl-C does"),
    TBN_FLAG("seed", "N", &settings.seed, "the seed of everything random (default: 0)"),
    {0}};

static const tbn_flag_group search_flags = {"Search", flags, init};

static void print_graph(FILE *stream, const tbn_learned *learned) {
    const tbn_graph *graph = learned->graph;
    const tbn_arc *arcs = tbn_graph_arcs(graph);
    const size_t count = tbn_graph_arc_count(graph);
    for (size_t i = 0; i < count; i++) {
        tbn_csv_write_field(stream, tbn_graph_node_name(graph, arcs[i].from), '\t');
        fputs(" -> ", stream);
        tbn_csv_write_field(stream, tbn_graph_node_name(graph, arcs[i].to), '\t');
        fputs(learned->reversible[i] ? "  (reversible)\n" : "\n", stream);
    }
    fprintf(stream, "%s%u nodes, %zu arcs, %zu rows\n", count ? "\n" : "",
            tbn_graph_node_count(graph), count, learned->rows);
    fprintf(stream, "%s %.6f", settings.score.name, learned->score);
    if (learned->prior != 0) fprintf(stream, ", prior %.6f", learned->prior);
    fprintf(stream, "\nsearch %s, stopped: %s\n", learned->search, tbn_stop_name(learned->stopped));
}

static tbn_status report_graph(tbn_cli *cli, const tbn_learned *learned) {
    const tbn_graph *graph = learned->graph;
    json_t *reversible = json_array();
    int failed = 0;
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++)
        if (learned->reversible[i])
            failed |= json_array_append_new(reversible, tbn_cli_arc(graph, i));
    TBN_TRY(tbn_cli_report(cli, "{s:o?, s:f, s:o, s:I, s:s, s:s, s:I}", "score",
                           json_real(learned->score), "prior", learned->prior, "reversible",
                           reversible, "families", (json_int_t)learned->families, "search",
                           learned->search, "stopped", tbn_stop_name(learned->stopped), "rows",
                           (json_int_t)learned->rows));
    TBN_TRY(tbn_cli_report_graph(cli, graph));
    return failed ? tbn_cli_no_memory(cli) : TBN_OK;
}

static tbn_status write_result(tbn_cli *cli, const tbn_learned *learned) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (learned->model) {
        TBN_TRY(tbn_cli_name_data(cli, learned->model, cli->operands[0]));
        TBN_TRY(tbn_cli_write_model(cli, learned->model));
    } else if (stream) {
        print_graph(stream, learned);
    }
    return cli->json ? report_graph(cli, learned) : TBN_OK;
}

static tbn_status run(tbn_cli *cli) {
    tbn_status status;
    tbn_read_options reading;
    tbn_cli_knowledge known = {0};
    tbn_model *start = NULL;
    tbn_learned *learned = NULL;
    if (tbn_flag_given(cli, "time-limit") && settings.time_limit <= 0)
        return tbn_cli_usage(cli, "--time-limit must be above 0");
    TBN_TRY(tbn_cli_score_options(cli, &settings.score));
    TBN_TRY(tbn_cli_fit_options(cli, &settings.score, &settings.fit));
    settings.graph_only = !tbn_cli_wants_model(cli);
    TBN_TRY(tbn_learn_options_check(cli->context, &settings));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    reading.tidy = true;
    TBN_TRY(tbn_cli_check_model_output(cli));
    TBN_TRY(tbn_cli_read_prior(cli, &settings.score));
    settings.prior_network = cli->prior_network;
    TBN_TRY(tbn_cli_open_device(cli));
    if (start_path) {
        TBN_TRY(tbn_cli_read_model(cli, start_path, &start));
        settings.start = tbn_model_graph(start);
    }
    TBN_TRY_GOTO(tbn_cli_read_with_knowledge(cli, &reading, &known));
    settings.knowledge = known.knowledge;
    tbn_interrupt_defer();
    TBN_TRY_GOTO(tbn_learn(cli->context, cli->device, cli->table, &settings, &learned));
    tbn_interrupt_resume();
    if (learned->stopped == TBN_STOP_TIME_LIMIT || learned->stopped == TBN_STOP_INTERRUPTED)
        tbn_cli_notice("the search stopped early (%s); this is the best graph so far",
                       tbn_stop_name(learned->stopped));
    status = write_result(cli, learned);
done:
    tbn_learned_destroy(learned);
    tbn_model_destroy(start);
    tbn_cli_knowledge_release(&known);
    return status;
}

const tbn_command tbn_learn_command = {
    .name = "learn",
    .summary = "learn a network from a table",
    .usage = "DATA [-o FILE]",
    .description = "Searches for the graph with the highest score, and prints its arcs. An arc is "
                   "marked reversible if neither the data nor what you know can tell its "
                   "direction. The search ends by itself after a fixed amount of work, so the same "
                   "table gives the same graph on any machine. With -o or --format, fits the graph "
                   "and writes the model or its picture.",
    .examples = "tallybn learn survey.csv\n"
                "tallybn learn survey.csv -o survey.html\n"
                "tallybn learn survey.csv --search hc --score bdeu --max-parents 3 --json\n"
                "tallybn learn survey.csv --tier age,sex --tier degree --forbid 'income->*'",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&search_flags, &tbn_knowledge_flags, &tbn_score_flags, &tbn_prior_flags,
               &tbn_estimator_flags, &tbn_table_flags, &tbn_device_flags, &tbn_format_flags,
               &tbn_output_flags},
    .run = run,
};
