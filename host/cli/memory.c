/* tallybn memory */
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>

static tbn_memory_options settings;
static tbn_choice link, kernel, learners;
static const char *test_path, *model_path, *predictions_path;

static void init(void) {
    tbn_memory_options_init(&settings);
    link = (tbn_choice){tbn_link_names(), (int)settings.link};
    kernel = (tbn_choice){tbn_memory_kernel_names(), (int)settings.kernel};
    learners = (tbn_choice){tbn_learners_names(), (int)settings.learners};
}

static tbn_flag fitting_list[] = {
    TBN_FLAG("target", "COLUMN", &settings.target, "the column to predict"),
    TBN_PARSED_FLAG("inputs", "A,B", &settings.inputs, tbn_parse_list,
                    "the columns whose past predicts it (default: the target's own)"),
    TBN_FLAG("link", "NAME", &link, "linear or guess-forget (default: linear)"),
    TBN_FLAG(
        "lags", "L", &settings.lags,
        "how many steps to look back (default: 64, or fewer for short sequences or many states)"),
    TBN_FLAG("kernel", "NAME", &kernel,
             "ridge, diagonal, tc, dc, laguerre or meixner (default: auto, the likeliest)"),
    TBN_FLAG("pole", "X", &settings.pole, "fix the filters' pole, between 0 and 1"),
    TBN_FLAG("order", "X", &settings.order, "fix their order, whole or not, above -1"),
    TBN_FLAG("item", "COLUMN", &settings.item,
             "for guess-forget: the item or skill of each answer (default: a column named so)"),
    TBN_FLAG("group", "COLUMN", &settings.group, "items that share a value of this column compete"),
    TBN_FLAG("right", "LABEL", &settings.right,
             "the target's label for a right answer (default: 1, true, yes or the like)"),
    TBN_FLAG(
        "learners", "NAME", &learners,
        "pooled, or group to give each their own guess and forget (default: auto, the likelier)"),
    {0}};

static const tbn_flag_group fitting_flags = {"Memory", fitting_list, init};

static tbn_flag testing_list[] = {
    TBN_FLAG("test", "FILE", &test_path,
             "predict each step of FILE from those before it, and give the log-loss"),
    TBN_FLAG("model", "FILE", &model_path, "fit nothing, and test this saved memory on DATA"),
    TBN_FLAG("predictions", "FILE", &predictions_path,
             "write the probabilities for each row of the test to this CSV file"),
    {0}};

static const tbn_flag_group testing_flags = {"Test", testing_list, NULL};

static void print_input(FILE *stream, const tbn_memory_input *input) {
    static const double MOST = 0.9;
    uint32_t peak = 0, last = 0;
    double total = 0;
    for (uint32_t l = 0; l < input->lag_count; l++) {
        if (fabs(input->curve[l]) > fabs(input->curve[peak])) peak = l;
        total += fabs(input->curve[l]);
    }
    for (double sum = fabs(input->curve[0]); sum < MOST * total;) sum += fabs(input->curve[++last]);
    fprintf(stream, "%s: weight %.3f", input->name, input->curve[peak]);
    if (input->first_lag)
        fprintf(stream, " at lag %u, %.3f in all, 90%% of it by lag %u", peak + 1, total, last + 1);
    putc('\n', stream);
}

static void print_answers(FILE *stream, const tbn_answers *answers) {
    if (answers->learner_count)
        fprintf(stream, "%u learners, each with their own guess and forget\n",
                answers->learner_count);
    fprintf(stream, "%9s  %s\n", "estimate", "95% interval");
    for (uint32_t i = 0; i < answers->parameter_count; i++) {
        const tbn_estimate *estimate = &answers->parameters[i].estimate;
        if (!answers->parameters[i].fitted) continue;
        fprintf(stream, "%9.3f %7.3f %7.3f  %s%s\n", estimate->value, estimate->low, estimate->high,
                answers->parameters[i].name, estimate->identified ? "" : " (not identified)");
    }
}

static void print_memory(FILE *stream, const tbn_memory *memory) {
    fprintf(stream, "%s from %u lag%s, %zu rows\n", tbn_table_column_name(memory->variables, 0),
            memory->lags, memory->lags == 1 ? "" : "s", memory->rows);
    if (memory->answers) {
        print_answers(stream, memory->answers);
        return;
    }
    tbn_cli_print_kernel(stream, memory);
    putc('\n', stream);
    for (uint32_t i = 0; i < memory->input_count; i++) print_input(stream, &memory->inputs[i]);
}

/* --json prints the fields of the saved file. */
static tbn_status report_memory(tbn_cli *cli, const tbn_memory *memory) {
    char *text = NULL;
    size_t size;
    FILE *stream = tbn_text_stream_open(&text, &size);
    tbn_status status =
        stream ? tbn_memory_write(cli->context, memory, TBN_FORMAT_JSON, stream) : TBN_OK;
    const tbn_status closed = tbn_text_stream_close(cli->context, stream);
    if (status == TBN_OK) status = closed;
    if (status == TBN_OK && json_object_update_new(cli->report, json_loadb(text, size, 0, NULL)))
        status = tbn_cli_no_memory(cli);
    free(text);
    return status;
}

static tbn_status write_result(tbn_cli *cli, const tbn_memory *memory, tbn_format format,
                               const tbn_memory_prediction *test) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (cli->output_path) TBN_TRY(tbn_memory_write(cli->context, memory, format, stream));
    if (cli->json) {
        TBN_TRY(report_memory(cli, memory));
        return tbn_cli_report(cli, "{s:o, s:o, s:I}", "test_log_loss",
                              tbn_cli_number(test ? test->log_loss : NAN), "test_auc",
                              tbn_cli_number(test ? test->auc : NAN), "test_rows",
                              (json_int_t)(test ? test->scored_rows : 0));
    }
    print_memory(stdout, memory);
    if (!test || test->scored_rows == 0) return TBN_OK;
    printf("test: %zu rows, log-loss %.4f", test->scored_rows, test->log_loss);
    if (!isnan(test->auc)) printf(", AUC %.4f", test->auc);
    putchar('\n');
    return TBN_OK;
}

static tbn_status write_predictions(tbn_cli *cli, const tbn_memory *memory, const tbn_table *table,
                                    const tbn_memory_prediction *prediction) {
    tbn_output *output;
    TBN_TRY(tbn_output_open(cli->context, predictions_path, &output));
    tbn_status status = tbn_memory_prediction_write(cli->context, memory, table, prediction,
                                                    tbn_output_stream(output));
    if (status == TBN_OK) status = tbn_output_commit(output);
    tbn_output_destroy(output);
    return status;
}

static tbn_status check_usage(tbn_cli *cli, tbn_format *format) {
    if (model_path) TBN_TRY(tbn_cli_refuse_flags(cli, &fitting_flags, "--model"));
    if (model_path) TBN_TRY(tbn_cli_refuse_flags(cli, &tbn_device_flags, "--model"));
    if (model_path && test_path) return tbn_cli_usage(cli, "with --model, DATA is the test");
    if (predictions_path && !test_path && !model_path)
        return tbn_cli_usage(cli, "--predictions needs --test or --model");
    if (tbn_flag_given(cli, "lags") && settings.lags == 0)
        return tbn_cli_usage(cli, "--lags must be above 0");
    if (predictions_path) TBN_TRY(tbn_output_plan(cli->context, predictions_path));
    if (cli->output_path) TBN_TRY(tbn_format_of_path(cli->context, cli->output_path, format));
    return tbn_memory_format_check(cli->context, *format);
}

static tbn_status fit(tbn_cli *cli, const tbn_read_options *reading, tbn_memory **memory) {
    settings.link = (tbn_link)link.index;
    settings.kernel = (tbn_memory_kernel)kernel.index;
    settings.learners = (tbn_learners)learners.index;
    TBN_TRY(tbn_memory_options_check(cli->context, &settings));
    TBN_TRY(settings.link == TBN_LINK_LINEAR
                ? tbn_cli_open_device(cli)
                : tbn_cli_refuse_flags(cli, &tbn_device_flags, "--link guess-forget"));
    TBN_TRY(tbn_table_read_to_remember(cli->context, cli->operands[0], reading, &settings,
                                       &cli->table));
    tbn_interrupt_defer();
    return tbn_memory_fit(cli->context, cli->device, cli->table, &settings, memory);
}

static tbn_status run(tbn_cli *cli) {
    tbn_format format = TBN_FORMAT_JSON;
    tbn_read_options reading;
    TBN_TRY(check_usage(cli, &format));
    TBN_TRY(tbn_cli_read_options(cli, &reading));
    tbn_memory *memory = NULL;
    tbn_memory_prediction *prediction = NULL;
    tbn_status status;
    TBN_TRY_GOTO(model_path ? tbn_memory_read(cli->context, model_path, &memory)
                            : fit(cli, &reading, &memory));
    if (model_path || test_path) {
        tbn_table_destroy(cli->table);
        cli->table = NULL;
        reading.declaration_count = 0; /* the memory has them now */
        TBN_TRY_GOTO(tbn_table_read_for_memory(cli->context,
                                               model_path ? cli->operands[0] : test_path, &reading,
                                               memory, &cli->table));
        TBN_TRY_GOTO(tbn_memory_predict(cli->context, memory, cli->table, &prediction));
    }
    if (predictions_path) TBN_TRY_GOTO(write_predictions(cli, memory, cli->table, prediction));
    status = write_result(cli, memory, format, prediction);
done:
    tbn_memory_prediction_destroy(prediction);
    tbn_memory_destroy(memory);
    return status;
}

const tbn_command tbn_memory_command = {
    .name = "memory",
    .summary = "fit a long-memory model of one column",
    .usage = "DATA --time COLUMN --target COLUMN",
    .description = "Predicts a column from dozens or hundreds of earlier steps. The weights of the "
                   "lags share a smooth shape with a handful of parameters, which are chosen from "
                   "the data. With -o, saves the memory as .json, or draws it as .svg or .html.",
    .examples = "tallybn memory weather.csv --time day --target sky\n"
                "tallybn memory visits.csv --id patient --time week --target pain \\\n"
                "    --inputs pain,dose --test others.csv -o pain.json\n"
                "tallybn memory answers.csv --id student --time when --target correct \\\n"
                "    --link guess-forget --item skill -o answers.html",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&fitting_flags, &testing_flags, &tbn_time_flags, &tbn_table_flags, &tbn_device_flags,
               &tbn_output_flags},
    .run = run,
};
