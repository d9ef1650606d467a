/* tallybn parent-sets */
#include "cli/knowledge_flags.h"

static bool keep_all;
static const char *map_path;

static tbn_flag flags[] = {
    TBN_FLAG("no-prune", NULL, &keep_all, "keep the sets that a subset beats, too"),
    TBN_FLAG("numbers", "MAP", &map_path,
             "write nodes as numbers from 0, and their names to the CSV file MAP"),
    {0}};

static const tbn_flag_group list_flags = {"Parent sets", flags, NULL};

static void print_map(FILE *stream, const tbn_parent_sets *sets) {
    fputs("number,name\n", stream);
    for (uint32_t node = 0; node < tbn_parent_sets_node_count(sets); node++) {
        fprintf(stream, "%u,", node);
        tbn_csv_write_field(stream, tbn_parent_sets_node_name(sets, node), ',');
        fputc('\n', stream);
    }
}

static tbn_status write_map(tbn_cli *cli, const tbn_parent_sets *sets) {
    tbn_output *map;
    TBN_TRY(tbn_output_open(cli->context, map_path, &map));
    print_map(tbn_output_stream(map), sets);
    const tbn_status status = tbn_output_commit(map);
    tbn_output_destroy(map);
    return status;
}

static tbn_status write_result(tbn_cli *cli, const tbn_parent_sets *sets, FILE *stream) {
    tbn_cli_clear_progress();
    if (stream) TBN_TRY(tbn_parent_sets_write_jkl(cli->context, sets, map_path != NULL, stream));
    TBN_TRY(tbn_cli_check_output(cli));
    if (map_path) TBN_TRY(write_map(cli, sets));
    size_t count = 0;
    for (uint32_t node = 0; node < tbn_parent_sets_node_count(sets); node++)
        count += tbn_parent_sets_count(sets, node);
    return tbn_cli_report(cli, "{s:I, s:I, s:I}", "sets", (json_int_t)count, "families",
                          (json_int_t)tbn_parent_sets_family_count(sets), "rows",
                          (json_int_t)tbn_parent_sets_row_count(sets));
}

static tbn_status run(tbn_cli *cli) {
    tbn_status status;
    tbn_parent_sets_options options;
    tbn_read_options reading;
    tbn_cli_knowledge known = {0};
    tbn_parent_sets *sets = NULL;
    FILE *stream;
    tbn_parent_sets_options_init(&options);
    options.prune = !keep_all;
    if (map_path) TBN_TRY(tbn_output_plan(cli->context, map_path));
    TBN_TRY(tbn_cli_score_options(cli, &options.score));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    TBN_TRY(tbn_cli_read_prior(cli, &options.score));
    options.prior_network = cli->prior_network;
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY_GOTO(tbn_cli_read_with_knowledge(cli, &reading, &known));
    options.knowledge = known.knowledge;
    tbn_interrupt_defer();
    TBN_TRY_GOTO(tbn_cli_text_stream(cli, &stream));
    TBN_TRY_GOTO(tbn_parent_sets_create(cli->context, cli->device, cli->table, &options, &sets));
    status = write_result(cli, sets, stream);
done:
    tbn_parent_sets_destroy(sets);
    tbn_cli_knowledge_release(&known);
    return status;
}

const tbn_command tbn_parent_sets_command = {
    .name = "parent-sets",
    .summary = "write scored parent sets for an exact solver",
    .usage = "DATA --max-parents K",
    .description = "Writes each node's parent sets, best first, in the .jkl format that GOBNILP "
                   "and other exact solvers read. A set that does not beat all its subsets is in "
                   "no best graph, and is left out, where possible without being counted.",
    .examples = "tallybn parent-sets survey.csv --max-parents 3 -o survey.jkl\n"
                "tallybn parent-sets survey.csv --max-parents 2 --score bdeu --no-prune\n"
                "tallybn parent-sets survey.csv --max-parents 3 --numbers names.csv -o survey.jkl",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&list_flags, &tbn_knowledge_flags, &tbn_score_flags, &tbn_prior_flags,
               &tbn_table_flags, &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
