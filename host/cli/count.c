/* tallybn count */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static const char *label(const tbn_cli *cli, const tbn_cells *cells, size_t cell, uint32_t column) {
    return tbn_table_state_label(cli->table, tbn_view_column_source(cli->view, column).column,
                                 cells->states[cell * cells->size + column]);
}

static const char *column_name(const tbn_cli *cli, uint32_t column) {
    return tbn_table_column_name(cli->table, tbn_view_column_source(cli->view, column).column);
}

static void print_text(const tbn_cli *cli, const tbn_cells *cells, FILE *stream) {
    const char *extension = cli->output_path ? strrchr(cli->output_path, '.') : NULL;
    const char separator = extension && !strcasecmp(extension, ".csv") ? ',' : '\t';
    size_t underscores = 0; /* enough to tell our column from any of the user's */
    for (uint32_t i = 0; i < cells->size; i++) {
        const char *name = column_name(cli, i);
        const size_t length = strlen(name);
        if (!strncmp(name, "count", 5) && 5 + strspn(name + 5, "_") == length &&
            length - 4 > underscores)
            underscores = length - 4;
        tbn_csv_write_field(stream, name, separator);
        fputc(separator, stream);
    }
    fputs("count", stream);
    while (underscores--) fputc('_', stream);
    fputc('\n', stream);

    for (size_t cell = 0; cell < cells->count; cell++) {
        for (uint32_t i = 0; i < cells->size; i++) {
            tbn_csv_write_label(stream, label(cli, cells, cell, i), separator);
            putc_unlocked(separator, stream);
        }
        tbn_write_number(stream, cells->weights[cell], TBN_ALL_DIGITS);
        putc_unlocked('\n', stream);
    }
}

static tbn_status print_json_string(tbn_cli *cli, const char *before, const char *text) {
    json_t *string = json_string(text);
    if (!string) return tbn_cli_no_memory(cli);
    fputs(before, stdout);
    const bool failed = json_dumpf(string, stdout, JSON_ENCODE_ANY) != 0 && !ferror(stdout);
    json_decref(string);
    return failed ? tbn_cli_no_memory(cli) : TBN_OK;
}

/* Streamed, since there may be a cell for every row. */
static tbn_status print_json(tbn_cli *cli, const tbn_cells *cells) {
    tbn_cli_begin_field(cli, "columns");
    for (uint32_t i = 0; i < cells->size; i++)
        TBN_TRY(print_json_string(cli, i ? ", " : "[", column_name(cli, i)));
    putchar(']');
    tbn_cli_begin_field(cli, "cells");
    for (size_t cell = 0; cell < cells->count; cell++) {
        fputs(cell ? ", {\"states\": " : "[{\"states\": ", stdout);
        for (uint32_t i = 0; i < cells->size; i++)
            TBN_TRY(print_json_string(cli, i ? ", " : "[", label(cli, cells, cell, i)));
        fputs("], \"count\": ", stdout);
        tbn_write_number(stdout, cells->weights[cell], TBN_ALL_DIGITS);
        putchar('}');
    }
    putchar(']');
    return TBN_OK;
}

static tbn_status print_cells(void *data, size_t index, const tbn_cells *cells) {
    (void)index;
    tbn_cli *cli = data;
    FILE *stream = NULL;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (stream) print_text(cli, cells, stream);
    return cli->json ? print_json(cli, cells) : TBN_OK;
}

/* The view has the named columns alone, so that a gap elsewhere costs no row. */
static tbn_status count(tbn_cli *cli, tbn_strings names, tbn_view_column *sources,
                        uint32_t *columns) {
    TBN_TRY(tbn_cli_find_columns(cli, names, sources));
    for (uint32_t i = 0; i < names.count; i++) columns[i] = i;
    tbn_view_options options;
    tbn_view_options_init(&options);
    options.columns = sources;
    options.column_count = names.count;
    TBN_TRY(tbn_cli_make_view(cli, &options));
    const tbn_set set = {columns, (uint32_t)names.count};
    return tbn_view_count(cli->view, &set, 1, print_cells, cli);
}

static tbn_status run(tbn_cli *cli) {
    const tbn_strings names = {(const char *const *)cli->operands + 1, cli->operand_count - 1};
    tbn_read_options options;
    TBN_TRY(tbn_cli_read_options(cli, &options));
    if (options.columns.count == 0) options.columns = names;
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY(tbn_cli_read_table(cli, cli->operands[0], &options));

    tbn_view_column *sources = calloc(names.count, sizeof *sources);
    uint32_t *columns = calloc(names.count, sizeof *columns);
    const tbn_status status =
        sources && columns ? count(cli, names, sources, columns) : tbn_cli_no_memory(cli);
    free(sources);
    free(columns);
    return status;
}

const tbn_command tbn_count_command = {
    .name = "count",
    .summary = "print a contingency table",
    .usage = "DATA COLUMN...",
    .description = "Counts the rows for each combination of states that occurs in the named "
                   "columns, leaving out rows where one of them is missing. The result is "
                   "separated by tabs, or by commas in a file whose name ends in .csv.",
    .examples = "tallybn count survey.csv age income\n"
                "tallybn count survey.csv age income --weights weight -o cells.csv",
    .min_operands = 2,
    .max_operands = SIZE_MAX,
    .groups = {&tbn_table_flags, &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
