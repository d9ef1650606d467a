/* tallybn predict */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_BETWEEN_CHECKS = 1 << 16 };

static const char *target_name;
static tbn_strings given;
static uint32_t mebibytes = 256;
static tbn_inference_options settings;

static void init(void) {
    tbn_inference_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("target", "COLUMN", &target_name, "the column to predict"),
    TBN_FLAG("given", "COLUMN=VALUE", &given,
             "in place of DATA, a cell that is known; may be repeated"),
    TBN_FLAG("memory", "MIB", &mebibytes,
             "sample where an exact answer would need more memory than this (default: 256)"),
    TBN_FLAG("samples", "N", &settings.samples, "for each answer that is sampled (default: 10000)"),
    TBN_FLAG("seed", "N", &settings.seed, "for those samples (default: 1)"),
    {0}};

static const tbn_flag_group query_flags = {"Query", flags, init};

typedef struct answer {
    tbn_cli *cli;
    const tbn_table *variables;
    uint32_t target;
    tbn_prediction *prediction;
    char *lines; /* each case as it is printed */
    size_t *line_starts;
} answer;

static const char *label_of(const answer *job, uint32_t state) {
    return tbn_table_state_label(job->variables, job->target, state);
}

/* A name may hold '=' too, so the first split that names a node counts. `text` is changed. */
static tbn_status take_given(const answer *job, char *text, int32_t *evidence) {
    tbn_cli *cli = job->cli;
    if (!strchr(text, '=')) return tbn_cli_usage(cli, "--given needs COLUMN=VALUE, not '%s'", text);
    uint32_t node = 0;
    char *sign = strchr(text, '=');
    for (;;) {
        *sign = '\0';
        const tbn_status status = tbn_table_find_column(cli->context, job->variables, text, &node);
        if (status == TBN_OK) break;
        *sign = '=';
        if (!(sign = strchr(sign + 1, '='))) return status;
    }
    if (node == job->target || evidence[node] >= 0)
        return tbn_cli_usage(cli, "'%s' is %s", text,
                             node == job->target ? "the target, and cannot be given"
                                                 : "given twice");
    uint32_t state = 0;
    const tbn_status status =
        tbn_model_find_state(cli->context, cli->network, node, sign + 1, &state);
    if (status == TBN_OK) evidence[node] = (int32_t)state;
    return !strcmp(sign + 1, "?") ? TBN_OK : status;
}

static tbn_status ask(answer *job) {
    tbn_cli *cli = job->cli;
    const size_t nodes = tbn_table_column_count(job->variables);
    int32_t *evidence = malloc(nodes * sizeof *evidence);
    if (!evidence) return tbn_cli_no_memory(cli);
    memset(evidence, -1, nodes * sizeof *evidence);
    tbn_status status = TBN_OK;
    for (size_t i = 0; i < given.count && status == TBN_OK; i++) {
        char *text = strdup(given.items[i]);
        status = text ? take_given(job, text, evidence) : tbn_cli_no_memory(cli);
        free(text);
    }
    if (status == TBN_OK)
        status = tbn_model_query(cli->context, cli->network, evidence, job->target, &settings,
                                 &job->prediction);
    free(evidence);
    if (status != TBN_OK || job->prediction->impossible_rows == 0) return status;
    return tbn_cli_fail(cli, TBN_ERROR_INPUT, "the query has no answer");
}

/* Writes a title such as P(x=a) as one field. */
static tbn_status print_title(const answer *job, FILE *stream, const char *label) {
    char *title = NULL;
    if (asprintf(&title, "P(%s=%s)", target_name, label) < 0) return tbn_cli_no_memory(job->cli);
    putc(',', stream);
    tbn_csv_write_field(stream, title, ',');
    free(title);
    return TBN_OK;
}

static tbn_status make_lines(answer *job) {
    const tbn_prediction *prediction = job->prediction;
    size_t size = 0;
    job->line_starts = calloc(prediction->case_count + 1, sizeof *job->line_starts);
    FILE *stream = job->line_starts ? tbn_text_stream_open(&job->lines, &size) : NULL;
    if (!stream) return tbn_cli_no_memory(job->cli);
    for (size_t i = 0; i < prediction->case_count; i++) {
        const int32_t best = prediction->best[i];
        if (best < 0)
            fputs("NA", stream);
        else
            tbn_csv_write_label(stream, label_of(job, (uint32_t)best), ',');
        for (uint32_t state = 0; state < prediction->state_count; state++) {
            fputs_unlocked(best < 0 ? ",NA" : ",", stream);
            if (best >= 0)
                tbn_write_number(stream,
                                 prediction->posteriors[i * prediction->state_count + state], 12);
        }
        putc('\n', stream);
        job->line_starts[i + 1] = (size_t)ftell(stream);
    }
    return tbn_text_stream_close(job->cli->context, stream);
}

static tbn_status print_rows(answer *job, FILE *stream) {
    const tbn_prediction *prediction = job->prediction;
    TBN_TRY(make_lines(job));
    tbn_csv_write_field(stream, target_name, ',');
    for (uint32_t state = 0; state < prediction->state_count; state++)
        TBN_TRY(print_title(job, stream, label_of(job, state)));
    putc('\n', stream);
    for (size_t row = 0; row < prediction->row_count; row++) {
        const size_t *start = job->line_starts + prediction->cases[row];
        fwrite_unlocked(job->lines + *start, 1, start[1] - start[0], stream);
        if (row % ROWS_BETWEEN_CHECKS == 0) TBN_TRY(tbn_cli_check_output(job->cli));
    }
    return TBN_OK;
}

static void print_query(const answer *job, FILE *stream) {
    tbn_csv_write_field(stream, target_name, ',');
    fputs(",probability\n", stream);
    for (uint32_t state = 0; state < job->prediction->state_count; state++) {
        tbn_csv_write_label(stream, label_of(job, state), ',');
        fprintf(stream, ",%.12g\n", job->prediction->posteriors[state]);
    }
}

static tbn_status report(const answer *job) {
    const tbn_prediction *prediction = job->prediction;
    TBN_TRY(tbn_cli_report(job->cli, "{s:s, s:o}", "target", target_name, "states",
                           tbn_cli_states(job->variables, job->target)));
    if (!job->cli->table)
        TBN_TRY(tbn_cli_report(job->cli, "{s:o}", "posterior",
                               tbn_cli_numbers(prediction->posteriors, prediction->state_count)));
    TBN_TRY(tbn_cli_report(job->cli, "{s:b, s:f}", "exact", prediction->sampled_rows == 0,
                           "standard_error", prediction->standard_error));
    if (!job->cli->table) return TBN_OK;
    return tbn_cli_report(
        job->cli, "{s:I, s:f, s:o, s:o}", "impossible", (json_int_t)prediction->impossible_rows,
        "scored", prediction->scored_weight, "log_loss", tbn_cli_number(prediction->log_loss),
        "accuracy", tbn_cli_number(prediction->accuracy));
}

static tbn_status predict(answer *job) {
    tbn_cli *cli = job->cli;
    FILE *stream;
    TBN_TRY(tbn_table_find_column(cli->context, job->variables, target_name, &job->target));
    if (cli->operand_count == 1) {
        const char *const cause = "a single query; put its cells in a file of one row";
        TBN_TRY(tbn_cli_refuse_flags(cli, &tbn_intervention_flags, cause));
        TBN_TRY(tbn_cli_refuse_flags(cli, &tbn_table_flags, cause));
        TBN_TRY(ask(job));
        TBN_TRY(tbn_cli_text_stream(cli, &stream));
        if (stream) print_query(job, stream);
        return report(job);
    }
    tbn_read_options reading;
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    TBN_TRY(tbn_table_read_for_model(cli->context, cli->operands[1], &reading, cli->network,
                                     TBN_MATCH_STATES, &cli->table));
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    TBN_TRY(tbn_model_predict(cli->context, cli->network, cli->table, job->target, &settings,
                              &job->prediction));
    tbn_cli_clear_progress();
    if (stream) TBN_TRY(print_rows(job, stream));
    fflush(stdout);
    if (job->prediction->scored_weight > 0 && !cli->json)
        tbn_cli_notice("over %.10g rows with the truth: accuracy %.2f%%, log-loss %.4f nats a row",
                       job->prediction->scored_weight, 100 * job->prediction->accuracy,
                       job->prediction->log_loss);
    return report(job);
}

static tbn_status run(tbn_cli *cli) {
    if (!target_name) return tbn_cli_usage(cli, "predict needs --target COLUMN");
    if (cli->operand_count == 2 && given.count > 0)
        return tbn_cli_usage(cli, "--given asks a single query, which takes no DATA");
    if (cli->operand_count == 2)
        TBN_TRY(tbn_cli_check_inputs(cli, cli->operands[0], cli->operands[1],
                                     "the model and the table"));
    settings.memory = (uint64_t)mebibytes << 20;
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    answer job = {.cli = cli, .variables = tbn_model_variables(cli->network)};
    const tbn_status status = predict(&job);
    tbn_prediction_destroy(job.prediction);
    free(job.lines);
    free(job.line_starts);
    return status;
}

const tbn_command tbn_predict_command = {
    .name = "predict",
    .summary = "the posterior of a column for each row, or for one query",
    .usage = "MODEL [DATA] --target COLUMN",
    .description = "For each row of DATA, prints the likeliest state of the target and the "
                   "probability of each state, given whichever other cells the row has. Where DATA "
                   "holds the target too, the accuracy and the log-loss follow on standard error. "
                   "Without DATA, prints the target's distribution given the cells of --given.",
    .examples = "tallybn predict model.json new.csv --target income -o predictions.csv\n"
                "tallybn predict model.json --target income --given age=42 --given degree=yes",
    .min_operands = 1,
    .max_operands = 2,
    .groups = {&query_flags, &tbn_intervention_flags, &tbn_table_flags, &tbn_output_flags},
    .run = run,
};
