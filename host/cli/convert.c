/* tallybn convert */
#include "cli/cli.h"

#include <string.h>

static tbn_status run(tbn_cli *cli) {
    if (strcmp(cli->operands[1], "-") != 0) cli->output_path = cli->operands[1];
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    TBN_TRY(tbn_cli_check_model_output(cli));
    TBN_TRY(tbn_cli_write_model(cli, cli->network));
    return tbn_cli_report_graph(cli, tbn_model_graph(cli->network));
}

const tbn_command tbn_convert_command = {
    .name = "convert",
    .summary = "write a model in another format, or draw it",
    .usage = "IN OUT",
    .description =
        "Reads a model as JSON, BIF or XMLBIF, or a graph as a list of arcs or a string "
        "such as [A][B|A]. OUT ends in .json, .bif, .xmlbif, .csv for the arcs, .txt for "
        "the string, or .dot, .svg or .html for a picture. Either may be - for a "
        "standard stream.",
    .examples = "tallybn convert model.json model.html\n"
                "tallybn convert dynamic.json week.bif --slices 7\n"
                "tallybn convert alarm.bif.gz - --format dot | dot -Tpdf > alarm.pdf",
    .min_operands = 2,
    .max_operands = 2,
    .groups = {&tbn_format_flags},
    .run = run,
};
