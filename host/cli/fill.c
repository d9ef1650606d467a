/* tallybn fill */
#include "cli/cli.h"

static tbn_fill_options settings;
static const char *model_path;

static void init(void) {
    tbn_fill_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("model", "FILE", &model_path, "a fitted network (default: one learned from DATA)"),
    TBN_FLAG("draw", NULL, &settings.draw,
             "draw the values, which keeps each column's spread, in place of the likeliest ones"),
    TBN_FLAG("seed", "N", &settings.seed, "the seed of the draws (default: 0)"),
    {0}};

static const tbn_flag_group fill_flags = {"Filling", flags, init};

static tbn_status write_result(tbn_cli *cli, const tbn_filling *filling) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    tbn_cli_clear_progress();
    if (stream) TBN_TRY(tbn_filling_write(cli->context, cli->table, filling, stream));
    if (!cli->json) {
        fflush(stdout);
        tbn_cli_notice("filled %zu cell%s", filling->count, filling->count == 1 ? "" : "s");
    }
    return tbn_cli_report(cli, "{s:I}", "filled", (json_int_t)filling->count);
}

static tbn_status run(tbn_cli *cli) {
    const char *data = cli->operands[0];
    TBN_TRY(tbn_cli_check_inputs(cli, model_path, data, "the table and the model"));
    if (model_path) TBN_TRY(tbn_cli_refuse_flags(cli, &tbn_device_flags, "--model"));
    tbn_read_options reading;
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    TBN_TRY(model_path ? tbn_model_read(cli->context, model_path, &cli->network)
                       : tbn_cli_open_device(cli));
    TBN_TRY(tbn_table_read_to_fill(cli->context, data, &reading, cli->network, &cli->table));
    tbn_filling *filling;
    tbn_interrupt_defer();
    TBN_TRY(
        tbn_table_fill(cli->context, cli->device, cli->table, cli->network, &settings, &filling));
    const tbn_status status = write_result(cli, filling);
    tbn_filling_destroy(filling);
    return status;
}

const tbn_command tbn_fill_command = {
    .name = "fill",
    .summary = "fill in the missing cells of a table",
    .usage = "DATA [-o FILE]",
    .description =
        "Writes the file back with each row's gaps filled by their likeliest values, "
        "given the rest of the row. Nothing else in the file changes. A binned column "
        "gets one of its own numbers. With --time, the steps before and after count too.",
    .examples = "tallybn fill survey.csv -o filled.csv\n"
                "tallybn fill survey.csv --draw --seed 2 -o drawn.csv\n"
                "tallybn fill new.csv --model model.json",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&fill_flags, &tbn_intervention_flags, &tbn_table_flags, &tbn_time_flags,
               &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
