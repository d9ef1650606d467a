/* tallybn evidence */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>

static uint32_t mebibytes = 256;
static bool each_row;
static tbn_evidence_options settings;

static void init(void) {
    tbn_evidence_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("samples", "K", &settings.samples,
             "give the bound, from this many draws for each row with unknown cells (default: exact "
             "where that fits, and else 1000)"),
    TBN_FLAG("alpha", "A", &settings.alpha,
             "from 0, the importance-weighted bound, to 1, the ELBO (default: 0)"),
    TBN_FLAG("repeats", "M", &settings.repeats, "average this many bounds (default: 4)"),
    TBN_FLAG("refits", "N", &settings.refits,
             "first fit a factorised q to each row in this many rounds (default: 0, which is "
             "likelihood weighting)"),
    TBN_FLAG("memory", "MIB", &mebibytes,
             "draw where an exact answer would need more memory than this (default: 256)"),
    TBN_FLAG("seed", "N", &settings.seed, "for the draws (default: 1)"),
    TBN_FLAG("each", NULL, &each_row, "print each row's log probability, in the file's order"),
    {0}};

static const tbn_flag_group evidence_flags = {"Evidence", flags, init};

static tbn_status print_rows(tbn_cli *cli, FILE *stream, const tbn_evidence *evidence) {
    const tbn_sequences *sequences = tbn_table_sequences(cli->table);
    double *logs = malloc((evidence->row_count + 1) * sizeof *logs);
    if (!logs) return tbn_cli_no_memory(cli);
    for (size_t row = 0; row < evidence->row_count; row++)
        logs[sequences ? sequences->file_rows[row] : row] = evidence->row_log_evidence[row];
    if (stream) fputs("log_evidence\n", stream);
    for (size_t row = 0; stream && row < evidence->row_count; row++) {
        tbn_write_number(stream, logs[row], 12);
        putc_unlocked('\n', stream);
    }
    json_t *list = tbn_cli_numbers(logs, cli->json ? evidence->row_count : 0);
    free(logs);
    return tbn_cli_report(cli, "{s:o}", "row_log_evidence", list);
}

static tbn_status report(tbn_cli *cli, const tbn_evidence *evidence) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (each_row) TBN_TRY(print_rows(cli, stream, evidence));
    if (stream && !each_row) {
        fprintf(stream, "log evidence %.10g, ", evidence->log_evidence);
        if (evidence->exact)
            fputs("exact\n", stream);
        else
            fprintf(stream, "a lower bound with a standard error of %.2g\n",
                    evidence->standard_error);
        fprintf(stream, "%.10g nats a row, over %.10g\n", evidence->log_evidence / evidence->weight,
                evidence->weight);
    }
    return tbn_cli_report(cli, "{s:o, s:b, s:o, s:f, s:I, s:I}", "log_evidence",
                          tbn_cli_number(evidence->log_evidence), "exact", evidence->exact,
                          "standard_error", tbn_cli_number(evidence->standard_error), "weight",
                          evidence->weight, "sampled", (json_int_t)evidence->sampled_rows,
                          "impossible", (json_int_t)evidence->impossible_rows);
}

/* An exact answer needs no device, so none is opened until that proves to be too wide. */
static tbn_status run(tbn_cli *cli) {
    TBN_TRY(
        tbn_cli_check_inputs(cli, cli->operands[0], cli->operands[1], "the model and the table"));
    if (tbn_flag_given(cli, "samples") && settings.samples == 0)
        return tbn_cli_usage(cli, "--samples must be at least 1");
    settings.memory = (uint64_t)mebibytes << 20;
    tbn_read_options reading;
    TBN_TRY(tbn_evidence_options_check(cli->context, &settings));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    if (settings.samples) TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    TBN_TRY(tbn_table_read_for_model(cli->context, cli->operands[1], &reading, cli->network,
                                     TBN_MATCH_STATES, &cli->table));
    tbn_evidence *evidence;
    tbn_status status = tbn_model_evidence(cli->context, cli->device, cli->network, cli->table,
                                           &settings, &evidence);
    if (status == TBN_ERROR_NO_DEVICE && !cli->device) {
        TBN_TRY(tbn_cli_open_device(cli));
        status = tbn_model_evidence(cli->context, cli->device, cli->network, cli->table, &settings,
                                    &evidence);
    }
    tbn_cli_clear_progress();
    if (status == TBN_OK) status = report(cli, evidence);
    tbn_evidence_destroy(evidence);
    return status;
}

const tbn_command tbn_evidence_command = {
    .name = "evidence",
    .summary = "the log probability of rows, complete or not",
    .usage = "MODEL DATA",
    .description =
        "Prints the log probability, in nats, that the model gives to the known cells of DATA. A "
        "node that DATA lacks is summed out, as are missing cells. The result is exact where "
        "inference fits in memory. Elsewhere, or with --samples, it is the Renyi lower bound.",
    .examples = "tallybn evidence model.json test.csv\n"
                "tallybn evidence model.json test.csv --samples 100 --alpha 0.5 --repeats 10",
    .min_operands = 2,
    .max_operands = 2,
    .groups = {&evidence_flags, &tbn_intervention_flags, &tbn_table_flags, &tbn_time_flags,
               &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
