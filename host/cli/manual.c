/* The manual page, in roff, from the texts of --help. */
#include "cli/cli.h"

/* Prints text so that none of it is taken for a request, and so that it can be pasted. */
static void print_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n')) fputs("\\&", stdout);
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                                           : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*at);
    }
}

static void print_part(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_text(text);
    fputs(after, stdout);
}

static void print_flags(const tbn_flag_group *group) {
    for (const tbn_flag *flag = group->flags; flag->name; flag++) {
        fputs(".TP\n", stdout);
        if (flag->letter) printf("\\fB\\-%c\\fR, ", flag->letter);
        print_part("\\fB\\-\\-", flag->name, "\\fR");
        if (flag->value) print_part(" \\fI", flag->value, "\\fR");
        print_part("\n", tbn_flag_help(flag), "\n");
    }
}

static const tbn_flag_group *group_at(const tbn_command *command, size_t index) {
    return tbn_flag_group_at(&(tbn_cli){.command = command}, index);
}

static bool has_group(const tbn_command *command, const tbn_flag_group *group) {
    size_t i = 0;
    while (group_at(command, i) && group_at(command, i) != group) i++;
    return group_at(command, i) != NULL;
}

/* A group that an earlier command has shown is only named. */
static void print_command(const tbn_command *const *commands, size_t index) {
    const tbn_command *command = commands[index];
    print_part(".SS tallybn ", command->name, " ");
    print_part("", command->usage, "\n");
    print_part("", command->description, "\n");
    print_part(".PP\n.RS 4\n.EX\n", command->examples, "\n.EE\n.RE\n");
    const tbn_flag_group *group;
    for (size_t i = 0; (group = group_at(command, i)); i++) {
        size_t first = 0;
        while (!has_group(commands[first], group)) first++;
        print_part(".PP\n\\fI", group->title, "\\fR");
        if (first < index) print_part(": as for \\fB", commands[first]->name, "\\fR.");
        putchar('\n');
        if (first == index) print_flags(group);
    }
}

void tbn_print_manual(const tbn_command *const *commands) {
    printf(".TH TALLYBN 1 \"\" \"tallybn %s\"\n.nh\n.ad l\n"
           ".SH NAME\ntallybn \\- learn Bayesian networks from tables, counting in OpenCL kernels\n"
           ".SH SYNOPSIS\n\\fBtallybn\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIFLAGS\\fR]\n"
           ".SH DESCRIPTION\n",
           tbn_version());
    print_part("", tbn_overview_notes, "");
    for (size_t i = 0; commands[i]; i++) {
        print_part(".TP 14\n\\fB", commands[i]->name, "\\fR\n");
        print_part("", commands[i]->summary, "\n");
    }
    puts(".SH COMMANDS");
    for (size_t i = 0; commands[i]; i++) print_command(commands, i);
    puts(".SH EXIT STATUS\n0 when done, 1 for bad input or a failed run, 2 for bad usage, and 130 "
         "when interrupted.\n"
         ".SH ENVIRONMENT\n.TP\n.B TALLYBN_CACHE_DIR\nWhere built kernels are kept; by default, "
         "tallybn/ under $XDG_CACHE_HOME or \\(ti/.cache. Deleting it only costs time.");
}
