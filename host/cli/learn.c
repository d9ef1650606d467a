/* tallybn learn */
#include "cli/dynamic.h"
#include "cli/knowledge_flags.h"

static tbn_learn_options settings;
static const char *start_path;

static void init(void) {
    tbn_learn_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_NAME_FLAG("search", &settings.search, tbn_search_name,
                  "(default: exact for a small table, else order)"),
    TBN_FLAG("start", "FILE", &start_path,
             "the graph to start from: a model, a list of arcs, or a string such as '[A][B|A]'"),
    TBN_FLAG("effort", "X", &settings.effort,
             "tabu, anneal, order: do X times the usual work (default: 1)"),
    TBN_FLAG("restarts", "R", &settings.restarts,
             "search R more times with other random draws, and keep the best graph (default: 0)"),
    TBN_FLAG("time-limit", "SECONDS", &settings.time_limit,
             "stop searching then, and keep the best graph so far, as Ctrl-C does"),
    TBN_FLAG("seed", "N", &settings.seed, "the seed of everything random (default: 0)"),
    {0}};

static const tbn_flag_group search_flags = {"Search", flags, init};

static tbn_flag bootstrap_list[] = {
    TBN_FLAG("bootstrap", "B", &settings.bootstrap,
             "search on B resamples of the rows, and give the averaged graph with the strength and "
             "direction of each arc"),
    TBN_FLAG("threshold", "P", &settings.threshold,
             "keep the arcs whose strength is above P (default: estimated from the strengths)"),
    {0}};

static const tbn_flag_group bootstrap_flags = {"Confidence", bootstrap_list, NULL};

static tbn_flag lag_list[] = {
    TBN_FLAG("lags", "L", &settings.lags, "the longest lag of an arc (default: 1)"),
    TBN_FLAG("max-lags", "L", &settings.max_lags,
             "choose the longest lag from 1 to L, by their scores on the same rows"),
    TBN_FLAG("no-same-step", NULL, &settings.no_same_step,
             "no arcs within a step; with --max-parents, each node's parents are then exact"),
    TBN_FLAG("block", "STEPS", &settings.block,
             "the bootstrap draws blocks of this length (default: subjects, or for one series the "
             "cube root of its length)"),
    TBN_FLAG("memory", NULL, &settings.memory,
             "give a node a long memory wherever that beats its table on held-out steps"),
    TBN_FLAG("memory-lags", "L", &settings.memory_lags, "how far back it reaches (default: 32)"),
    {0}};

static const tbn_flag_group lag_flags = {"Dynamic networks", lag_list, NULL};

static const double LEAST_PRINTED_STRENGTH = 0.1;

static void print_arc(FILE *stream, const tbn_learned *learned, tbn_arc arc, size_t index) {
    tbn_cli_print_arc(stream, learned->graph, arc);
    if (learned->audit && index < tbn_graph_arc_count(learned->graph))
        fprintf(stream, "  weight %.3f, cmi %.6f",
                tbn_unsigned_zero(learned->audit->arcs[index].gain, 3),
                learned->audit->arcs[index].dependence.information);
    if (learned->strengths)
        fprintf(stream, "  strength %.3f, direction %.3f", learned->strengths[index].strength,
                learned->strengths[index].direction);
}

static void print_weak_pairs(FILE *stream, const tbn_learned *learned) {
    const size_t first = tbn_graph_arc_count(learned->graph);
    for (size_t i = first; i < learned->strength_count; i++) {
        if (learned->strengths[i].strength < LEAST_PRINTED_STRENGTH) break;
        print_arc(stream, learned, learned->strengths[i].arc, i);
        fputs("  (left out)\n", stream);
    }
}

static void print_graph(FILE *stream, const tbn_learned *learned) {
    const tbn_graph *graph = learned->graph;
    const tbn_arc *arcs = tbn_graph_arcs(graph);
    const size_t count = tbn_graph_arc_count(graph);
    if (learned->initial) {
        fputs("Initial network\n", stream);
        print_graph(stream, learned->initial);
        fputs("\nTransition network\n", stream);
    }
    for (size_t i = 0; i < count; i++) {
        print_arc(stream, learned, arcs[i], i);
        fputs(learned->reversible[i] ? "  (reversible)\n" : "\n", stream);
    }
    print_weak_pairs(stream, learned);
    const uint32_t nodes = tbn_graph_node_count(graph);
    fprintf(stream, "%s%u node%s, %zu arc%s, %zu row%s\n", count ? "\n" : "", nodes,
            nodes == 1 ? "" : "s", count, count == 1 ? "" : "s", learned->rows,
            learned->rows == 1 ? "" : "s");
    fprintf(stream, "%s %.6f", settings.score.name, tbn_unsigned_zero(learned->score, 6));
    if (learned->prior != 0) fprintf(stream, ", prior %.6f", learned->prior);
    fprintf(stream, "\nsearch %s, stopped: %s\n", learned->search, tbn_stop_name(learned->stopped));
    if (learned->strengths)
        fprintf(stream, "%u replicates, threshold %.3f\n", learned->replicates, learned->threshold);
    if (learned->initial) tbn_cli_print_lags(stream, learned);
    if (learned->initial) tbn_cli_print_time_adds(stream, learned->audit);
    if (learned->memory_trials) tbn_cli_print_memories(stream, learned);
}

/* Each pair is listed both ways, so that any arc can be looked up. */
static tbn_status report_strengths(tbn_cli *cli, const tbn_learned *learned) {
    json_t *list = json_array();
    for (size_t i = 0; i < 2 * learned->strength_count; i++) {
        const tbn_strength pair = learned->strengths[i / 2];
        const char *ends[] = {tbn_graph_node_name(learned->graph, pair.arc.from),
                              tbn_graph_node_name(learned->graph, pair.arc.to)};
        tbn_cli_append(&list, json_pack("{s:s, s:s, s:f, s:f}", "from", ends[i % 2], "to",
                                        ends[1 - i % 2], "strength", pair.strength, "direction",
                                        i % 2 ? 1 - pair.direction : pair.direction));
    }
    return tbn_cli_report(cli, "{s:o, s:I, s:f}", "strengths", list, "replicates",
                          (json_int_t)learned->replicates, "threshold", learned->threshold);
}

static tbn_status report_graph(tbn_cli *cli, const tbn_learned *learned) {
    const tbn_graph *graph = learned->graph;
    TBN_TRY(tbn_cli_report(cli, "{s:o, s:f, s:o, s:I, s:s, s:s, s:I}", "score",
                           tbn_cli_number(learned->score), "prior", learned->prior, "reversible",
                           tbn_cli_arcs(graph, learned->reversible), "families",
                           (json_int_t)learned->families, "search", learned->search, "stopped",
                           tbn_stop_name(learned->stopped), "rows", (json_int_t)learned->rows));
    TBN_TRY(tbn_cli_report_graph(cli, graph));
    if (learned->initial) TBN_TRY(tbn_cli_report_dynamic(cli, learned));
    if (learned->memory_trials) TBN_TRY(tbn_cli_report_memories(cli, learned));
    return settings.bootstrap ? report_strengths(cli, learned) : TBN_OK;
}

static tbn_status write_result(tbn_cli *cli, const tbn_learned *learned) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (tbn_cli_wants_model(cli)) {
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
    if (tbn_flag_given(cli, "bootstrap") && settings.bootstrap == 0)
        return tbn_cli_usage(cli, "--bootstrap must be above 0");
    if (tbn_flag_given(cli, "threshold") && settings.threshold < 0)
        return tbn_cli_usage(cli, "--threshold is from 0 to 1");
    TBN_TRY(tbn_cli_score_options(cli, &settings.score));
    TBN_TRY(tbn_cli_fit_options(cli, &settings.score, &settings.fit));
    settings.discount = tbn_cli_discount();
    settings.graph_only = !tbn_cli_wants_model(cli) && !settings.memory;
    TBN_TRY(tbn_learn_options_check(cli->context, &settings));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    reading.tidy = true;
    TBN_TRY(tbn_cli_check_model_output(cli));
    TBN_TRY(tbn_cli_read_prior(cli, &settings.score));
    settings.prior_network = cli->prior_network;
    TBN_TRY(tbn_cli_open_device(cli));
    if (start_path) {
        TBN_TRY(tbn_model_read(cli->context, start_path, &start));
        settings.start = tbn_model_graph(start);
    }
    TBN_TRY_GOTO(tbn_cli_read_with_knowledge(cli, &reading, &known));
    settings.knowledge = known.knowledge;
    tbn_interrupt_defer();
    TBN_TRY_GOTO(tbn_learn(cli->context, cli->device, cli->table, &settings, &learned));
    tbn_interrupt_resume();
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
                   "and writes the model or its picture. With --time, learns a dynamic network, "
                   "and says what time adds.",
    .examples = "tallybn learn survey.csv\n"
                "tallybn learn survey.csv -o survey.html\n"
                "tallybn learn survey.csv --search hc --score bdeu --max-parents 3 --json\n"
                "tallybn learn survey.csv --search hc --bootstrap 200\n"
                "tallybn learn panel.csv --id person --time month --lags 2\n"
                "tallybn learn survey.csv --tier age,sex --tier degree --forbid 'income->*'",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&search_flags, &bootstrap_flags, &tbn_time_flags, &lag_flags, &tbn_discount_flags,
               &tbn_knowledge_flags, &tbn_score_flags, &tbn_prior_flags, &tbn_estimator_flags,
               &tbn_table_flags, &tbn_device_flags, &tbn_format_flags, &tbn_output_flags},
    .run = run,
};
