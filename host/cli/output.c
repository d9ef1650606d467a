/* Where results go: standard output, the file of -o, and the object of --json. */
#include "cli/cli.h"

#include <errno.h>

#include <stdarg.h>
#include <string.h>

static tbn_status parse_path(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    if (!*text) return tbn_cli_usage(cli, "--%s needs a file name", flag->name);
    cli->output_path = strcmp(text, "-") ? text : NULL;
    return TBN_OK;
}

static tbn_flag flags[] = {{"output", "FILE", NULL, "write the result to FILE, whole or not at all",
                            parse_path, .letter = 'o'},
                           {0}};

const tbn_flag_group tbn_output_flags = {"Output", flags, NULL};

tbn_status tbn_cli_text_stream(tbn_cli *cli, FILE **stream) {
    tbn_cli_clear_progress();
    *stream = cli->json ? NULL : stdout;
    if (!cli->output_path) return TBN_OK;
    tbn_interrupt_defer();
    if (!cli->output) TBN_TRY(tbn_output_open(cli->context, cli->output_path, &cli->output));
    *stream = tbn_output_stream(cli->output);
    return TBN_OK;
}

tbn_status tbn_cli_check_output(tbn_cli *cli) {
    if (ferror(stdout))
        return tbn_cli_fail(cli, TBN_ERROR_IO, "cannot write to standard output: %s",
                            strerror(errno));
    return cli->output ? tbn_output_check(cli->output) : TBN_OK;
}

tbn_status tbn_cli_report(tbn_cli *cli, const char *format, ...) {
    json_error_t error;
    va_list values;
    va_start(values, format);
    json_t *fields = json_vpack_ex(&error, 0, format, values);
    va_end(values);
    if (!fields && json_error_code(&error) != json_error_invalid_utf8)
        return tbn_cli_no_memory(cli);
    if (!fields) return tbn_cli_fail(cli, TBN_ERROR_LIMIT, "cannot write JSON: %s", error.text);
    return json_object_update_new(cli->report, fields) ? tbn_cli_no_memory(cli) : TBN_OK;
}

tbn_status tbn_cli_report_graph(tbn_cli *cli, const tbn_graph *graph) {
    return tbn_cli_report(cli, "{s:o, s:o}", "nodes", tbn_cli_nodes(graph), "arcs",
                          tbn_cli_arcs(graph, NULL));
}

void tbn_cli_begin_field(tbn_cli *cli, const char *key) {
    tbn_cli_clear_progress();
    printf("%s\"%s\": ", cli->report_begun ? ", " : "{", key);
    cli->report_begun = true;
}

/* A command's own `rows` stands. */
static tbn_status report_run(tbn_cli *cli) {
    if (!cli->table) return TBN_OK;
    if (!json_object_get(cli->report, "rows")) {
        const size_t rows =
            cli->view ? tbn_view_row_count(cli->view) : tbn_table_row_count(cli->table);
        TBN_TRY(tbn_cli_report(cli, "{s:I}", "rows", (json_int_t)rows));
    }
    if (cli->device) TBN_TRY(tbn_device_wait(cli->device));
    const char *device = cli->device ? tbn_device_describe(cli->device)->name : NULL;
    const tbn_seconds seconds = tbn_context_seconds(cli->context);
    return tbn_cli_report(cli, "{s:s?, s:{s:f, s:f, s:f}}", "device", device, "seconds", "load",
                          seconds.load, "setup", seconds.setup, "compute", seconds.compute);
}

static tbn_status print_report(tbn_cli *cli) {
    if (!cli->report_begun)
        putchar('{');
    else if (json_object_size(cli->report))
        fputs(", ", stdout);
    if (json_dumpf(cli->report, stdout, JSON_EMBED | JSON_REAL_PRECISION(17)) != 0 &&
        !ferror(stdout))
        return tbn_cli_no_memory(cli);
    puts("}");
    return TBN_OK;
}

tbn_status tbn_cli_finish_output(tbn_cli *cli) {
    tbn_cli_clear_progress();
    if (cli->json) TBN_TRY(report_run(cli));
    if (cli->output) TBN_TRY(tbn_output_commit(cli->output));
    tbn_output_destroy(cli->output);
    cli->output = NULL;
    if (cli->json) TBN_TRY(print_report(cli));
    fflush(stdout);
    return tbn_cli_check_output(cli);
}
