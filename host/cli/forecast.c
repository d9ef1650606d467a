/* tallybn forecast */
#include "cli/cli.h"

#include <math.h>

static tbn_forecast_options settings;
static uint32_t mebibytes;

static void init(void) {
    tbn_forecast_options_init(&settings);
    mebibytes = (uint32_t)(settings.memory >> 20);
}

static tbn_flag flags[] = {
    TBN_FLAG("steps", "H", &settings.steps, "how far to look ahead (default: 1)"),
    TBN_FLAG("target", "COLUMN", &settings.target,
             "a column to forecast; may be repeated (default: all that change in time)"),
    TBN_FLAG("memory", "MIB", &mebibytes,
             "sample where an exact answer would need more memory than this (default: 8)"),
    TBN_FLAG("samples", "N", &settings.samples,
             "the paths for each subject that is sampled (default: 10000, or down to 250 in a "
             "large job)"),
    TBN_FLAG("seed", "N", &settings.seed, "for those paths (default: 1)"),
    {0}};

static const tbn_flag_group forecast_flags = {"Forecast", flags, init};

/* One distribution of the forecast. */
typedef struct entry {
    const tbn_table *variables;
    const char *subject, *time, *when; /* the last is the CSV between the subject and the column */
    uint32_t ahead, variable, state_count;
    const double *probabilities, *errors;
    bool sampled, first;
} entry;

static void print_lines(FILE *stream, const entry *item) {
    for (uint32_t state = 0; state < item->state_count; state++) {
        if (item->subject) tbn_csv_write_label(stream, item->subject, ',');
        fputs_unlocked(item->when, stream);
        tbn_csv_write_label(stream, tbn_table_column_name(item->variables, item->variable), ',');
        putc_unlocked(',', stream);
        tbn_csv_write_label(stream, tbn_table_state_label(item->variables, item->variable, state),
                            ',');
        if (isnan(item->probabilities[state])) {
            fputs(",NA,NA\n", stream);
            continue;
        }
        putc_unlocked(',', stream);
        tbn_write_number(stream, item->probabilities[state], item->sampled ? 6 : 12);
        putc_unlocked(',', stream);
        tbn_write_number(stream, item->sampled ? item->errors[state] : 0, 2);
        putc_unlocked('\n', stream);
    }
}

static void print_list(const char *key, const double *values, const entry *item) {
    printf(", \"%s\": ", key);
    if (isnan(item->probabilities[0])) {
        fputs("null", stdout);
        return;
    }
    for (uint32_t state = 0; state < item->state_count; state++) {
        fputs(state ? ", " : "[", stdout);
        tbn_write_number(stdout, values[state], TBN_ALL_DIGITS);
    }
    putchar(']');
}

static tbn_status print_object(tbn_cli *cli, const entry *item) {
    json_t *head =
        json_pack("{s:s?, s:s?, s:I, s:s, s:b}", "subject", item->subject, "time",
                  *item->time ? item->time : NULL, "ahead", (json_int_t)item->ahead, "column",
                  tbn_table_column_name(item->variables, item->variable), "exact", !item->sampled);
    if (!head) return tbn_cli_no_memory(cli);
    fputs(item->first ? "[{" : ", {", stdout);
    const bool failed = json_dumpf(head, stdout, JSON_EMBED) != 0;
    json_decref(head);
    if (failed && !ferror(stdout)) return tbn_cli_no_memory(cli);
    print_list("p", item->probabilities, item);
    if (item->sampled) print_list("standard_errors", item->errors, item);
    putchar('}');
    return TBN_OK;
}

static tbn_status print_subject(tbn_cli *cli, FILE *stream, const tbn_forecast *made,
                                uint32_t subject) {
    const tbn_sequences *sequences = tbn_table_sequences(cli->table);
    char time[TBN_TIME_SIZE], when[TBN_TIME_SIZE + 16];
    entry item = {.variables = tbn_model_variables(cli->network),
                  .subject = sequences->id ? sequences->subject_labels[subject] : NULL,
                  .time = time,
                  .when = when,
                  .first = subject == 0};
    for (item.ahead = 1; item.ahead <= made->steps; item.ahead++) {
        const size_t step = (size_t)made->cases[subject] * made->steps + item.ahead - 1;
        tbn_table_time(cli->table, sequences->subject_starts[subject + 1] - 1, item.ahead, time);
        snprintf(when, sizeof when, "%s%s,%u,", item.subject ? "," : "", time, item.ahead);
        for (uint32_t i = 0; i < made->target_count; i++, item.first = false) {
            item.variable = made->targets[i];
            item.state_count = made->offsets[i + 1] - made->offsets[i];
            item.probabilities = made->probabilities + step * made->state_count + made->offsets[i];
            item.errors = made->errors + step * made->state_count + made->offsets[i];
            item.sampled = made->sampled[step * made->target_count + i];
            if (stream) print_lines(stream, &item);
            if (cli->json) TBN_TRY(print_object(cli, &item));
        }
        if (tbn_interrupt_pending()) return TBN_CANCELLED;
        TBN_TRY(tbn_cli_check_output(cli));
    }
    return TBN_OK;
}

static tbn_status report(tbn_cli *cli, const tbn_forecast *made) {
    const tbn_table *variables = tbn_model_variables(cli->network);
    json_t *states = json_object();
    int failed = 0;
    for (uint32_t i = 0; i < made->target_count; i++)
        failed |= json_object_set_new(states, tbn_table_column_name(variables, made->targets[i]),
                                      tbn_cli_states(variables, made->targets[i]));
    TBN_TRY(tbn_cli_report(cli, "{s:o, s:I, s:b, s:I, s:f, s:I}", "states", states, "subjects",
                           (json_int_t)made->subject_count, "exact", made->samples == 0, "samples",
                           (json_int_t)made->samples, "standard_error", made->standard_error,
                           "impossible", (json_int_t)made->impossible_subjects));
    return failed ? tbn_cli_no_memory(cli) : TBN_OK;
}

static tbn_status print_forecast(tbn_cli *cli, FILE *stream, const tbn_forecast *made) {
    TBN_TRY(report(cli, made));
    tbn_cli_clear_progress();
    if (stream)
        fprintf(stream, "%stime,ahead,column,state,probability,standard_error\n",
                tbn_table_sequences(cli->table)->id ? "subject," : "");
    if (cli->json) tbn_cli_begin_field(cli, "forecasts");
    for (uint32_t subject = 0; subject < made->subject_count; subject++)
        TBN_TRY(print_subject(cli, stream, made, subject));
    if (cli->json) putchar(']');
    return TBN_OK;
}

static tbn_status run(tbn_cli *cli) {
    TBN_TRY(
        tbn_cli_check_inputs(cli, cli->operands[0], cli->operands[1], "the model and the table"));
    settings.memory = (uint64_t)mebibytes << 20;
    tbn_read_options reading;
    FILE *stream;
    tbn_forecast *made;
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    TBN_TRY(tbn_forecast_options_check(cli->context, cli->network, &settings));
    TBN_TRY(tbn_table_read_for_model(cli->context, cli->operands[1], &reading, cli->network,
                                     TBN_MATCH_STATES, &cli->table));
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    TBN_TRY(tbn_model_forecast(cli->context, cli->network, cli->table, &settings, &made));
    const tbn_status status = print_forecast(cli, stream, made);
    tbn_forecast_destroy(made);
    return status;
}

const tbn_command tbn_forecast_command = {
    .name = "forecast",
    .summary = "the next steps of each sequence, under a dynamic model",
    .usage = "MODEL DATA --steps H",
    .description =
        "For each subject of DATA and each of the H steps after its last row, prints the "
        "probability of each state of each column, as CSV. Missing cells and gaps are summed "
        "over. An answer is exact where that fits in --memory, and is otherwise sampled and has a "
        "standard error. The model knows the columns of times and subjects.",
    .examples = "tallybn forecast model.json panel.csv --steps 12\n"
                "tallybn forecast model.json weather.csv --steps 7 --target rain -o week.csv",
    .min_operands = 2,
    .max_operands = 2,
    .groups = {&forecast_flags, &tbn_intervention_flags, &tbn_time_flags, &tbn_table_flags,
               &tbn_output_flags},
    .run = run,
};
