#include "cli/cli.h"

#include <string.h>

enum { WIDTH = 80, HELP_COLUMN = 26 };

/* Prints `text` from column `indent`, where the cursor stands, breaking lines between words. */
static void print_wrapped(FILE *stream, const char *text, int indent) {
    int column = indent;
    while (*text) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n') column = fprintf(stream, "\n%*s", indent, "") - 1;
        if (*text) text++;
    }
    fputc('\n', stream);
}

static void print_flag(FILE *stream, const tbn_flag *flag) {
    int column = flag->letter ? fprintf(stream, "  -%c, ", flag->letter) : fprintf(stream, "  ");
    column += fprintf(stream, "--%s", flag->name);
    if (flag->value) column += fprintf(stream, " %s", flag->value);
    if (column + 2 > HELP_COLUMN) column = fprintf(stream, "\n") - 1;
    fprintf(stream, "%*s", HELP_COLUMN - column, "");
    print_wrapped(stream, tbn_flag_help(flag), HELP_COLUMN);
}

void tbn_print_help(FILE *stream, const tbn_cli *cli) {
    const tbn_command *command = cli->command;
    fprintf(stream, "Usage: tallybn %s %s%s[FLAGS]\n\n", command->name, command->usage,
            *command->usage ? " " : "");
    print_wrapped(stream, command->description, 0);

    fputs("\nExamples:\n", stream);
    for (const char *line = command->examples; *line;) {
        const int length = (int)strcspn(line, "\n");
        fprintf(stream, "  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }

    const tbn_flag_group *group = NULL;
    for (size_t i = 0; (group = tbn_flag_group_at(cli, i)); i++) {
        fprintf(stream, "\n%s:\n", group->title);
        for (const tbn_flag *flag = group->flags; flag->name; flag++) print_flag(stream, flag);
    }
}

const char tbn_overview_notes[] =
    "'tallybn COMMAND --help' describes a command, 'tallybn --version' prints the\n"
    "version, and 'tallybn --manual' the manual page, for 'man -l -'. A file named\n"
    "'-' is standard input, and any input may be compressed with gzip.\n";

void tbn_print_overview(FILE *stream, const tbn_command *const *commands) {
    fputs("Usage: tallybn COMMAND [ARGUMENTS] [FLAGS]\n\n"
          "Learns Bayesian networks from tables, counting in OpenCL kernels.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; commands[i]; i++)
        fprintf(stream, "  %-13s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  tallybn learn survey.csv\n"
          "  tallybn count survey.csv age income\n\n",
          stream);
    fputs(tbn_overview_notes, stream);
}
