/* tallybn sample */
#include "cli/cli.h"

enum { PART_CELLS = 1 << 24 };

static uint64_t rows;
static uint64_t seed = TBN_DEFAULT_SAMPLE_SEED;
static uint32_t steps;

static tbn_flag flags[] = {
    TBN_FLAG("rows", "N", &rows, "how many rows to draw"),
    TBN_FLAG("steps", "N", &steps,
             "the rows of each sequence of a dynamic model (default: as many as its subjects had "
             "on average; or else one sequence)"),
    TBN_FLAG("seed", "N", &seed, "the same seed gives the same rows (default: 1)"),
    {0}};

static const tbn_flag_group sample_flags = {"Sample", flags, NULL};

static tbn_status write_part(tbn_cli *cli, uint64_t first, size_t count, FILE *stream) {
    tbn_table *part;
    if (steps > 0 || tbn_model_dynamics(cli->network))
        TBN_TRY(tbn_model_sample_sequences(cli->context, cli->network, seed, steps,
                                           steps ? first / steps : 0, count, &part));
    else
        TBN_TRY(tbn_model_sample(cli->context, cli->network, seed, first, count, &part));
    if (stream == stdout) tbn_cli_clear_progress();
    const tbn_status status =
        stream ? tbn_table_write(cli->context, part, first == 0, stream) : TBN_OK;
    tbn_table_destroy(part);
    return status == TBN_OK ? tbn_cli_check_output(cli) : status;
}

static tbn_status run(tbn_cli *cli) {
    if (!tbn_flag_given(cli, "rows")) return tbn_cli_usage(cli, "sample needs --rows N");
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    size_t most = PART_CELLS / (tbn_graph_node_count(tbn_model_graph(cli->network)) + 1);
    if (tbn_model_dynamics(cli->network)) { /* a part has whole sequences */
        if (steps == 0) steps = tbn_model_usual_steps(cli->network);
        most = steps ? (most / steps + 1) * steps : rows;
    }
    uint64_t done = 0;
    do {
        const size_t count = rows - done < most ? rows - done : most;
        TBN_TRY(write_part(cli, done, count, stream));
        tbn_cli_progress("sampling", done += count, rows);
    } while (done < rows);
    const tbn_seconds seconds = tbn_context_seconds(cli->context);
    return tbn_cli_report(cli, "{s:I, s:{s:f, s:f, s:f}}", "rows", (json_int_t)rows, "seconds",
                          "load", seconds.load, "setup", seconds.setup, "compute", seconds.compute);
}

const tbn_command tbn_sample_command = {
    .name = "sample",
    .summary = "draw rows or sequences from a model",
    .usage = "MODEL --rows N",
    .description =
        "Prints a CSV table of independent rows, with a column for each node. A binned "
        "column holds the labels of its bins. With one seed, a longer sample starts with "
        "the rows of a shorter one. A dynamic model gives sequences, with columns for the subject "
        "and the time.",
    .examples = "tallybn sample model.json --rows 1000\n"
                "tallybn sample dynamic.json --rows 1200 --steps 12\n"
                "tallybn sample alarm.bif.gz --rows 1000000 --seed 7 -o alarm.csv",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&sample_flags, &tbn_output_flags},
    .run = run,
};
