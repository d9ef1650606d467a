#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FLAGS = 128, FIRST_LONG_CODE = 256 };

static bool json, help;
static tbn_flag general_flags[] = {
    TBN_FLAG("json", NULL, &json, "print one JSON object in place of text"),
    {"help", NULL, &help, "print this help", tbn_parse_switch, .letter = 'h'},
    {0}};
static const tbn_flag_group general = {"General", general_flags, NULL};

tbn_status tbn_parse_switch(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    (void)cli, (void)text;
    *(bool *)flag->target = true;
    return TBN_OK;
}

tbn_status tbn_parse_text(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    (void)cli;
    *(const char **)flag->target = text;
    return TBN_OK;
}

tbn_status tbn_parse_texts(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    tbn_strings *texts = flag->target;
    if (!flag->given) *texts = (tbn_strings){0};
    const char **items = reallocarray((void *)texts->items, texts->count + 1, sizeof *items);
    if (!items) return tbn_cli_no_memory(cli);
    items[texts->count++] = text;
    texts->items = items;
    return TBN_OK;
}

tbn_status tbn_parse_choice(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    tbn_choice *choice = flag->target;
    char names[256] = "";
    for (int i = 0; choice->names[i]; i++) {
        if (!strcmp(choice->names[i], text)) {
            choice->index = i;
            return TBN_OK;
        }
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", i ? ", " : "", choice->names[i]);
    }
    return tbn_cli_usage(cli, "--%s takes one of %s, not '%s'", flag->name, names, text);
}

static tbn_status parse_whole(tbn_cli *cli, const tbn_flag *flag, const char *text, uint64_t most,
                              uint64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end)
        return tbn_cli_usage(cli, "--%s takes a whole number from 0, not '%s'", flag->name, text);
    if (errno || *value > most)
        return tbn_cli_usage(cli, "--%s is at most %" PRIu64 ", not %s", flag->name, most, text);
    return TBN_OK;
}

tbn_status tbn_parse_uint32(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    uint64_t value = 0;
    TBN_TRY(parse_whole(cli, flag, text, UINT32_MAX, &value));
    *(uint32_t *)flag->target = (uint32_t)value;
    return TBN_OK;
}

tbn_status tbn_parse_uint64(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    return parse_whole(cli, flag, text, UINT64_MAX, flag->target);
}

tbn_status tbn_parse_double(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    char *end = NULL;
    const double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        return tbn_cli_usage(cli, "--%s takes a number, not '%s'", flag->name, text);
    *(double *)flag->target = value;
    return TBN_OK;
}

const char *tbn_flag_help(const tbn_flag *flag) {
    static char text[1024];
    if (!flag->choice) return flag->help;
    size_t used = 0;
    for (size_t i = 0; flag->choice(i); i++, used = strlen(text)) {
        const char *before = i == 0 ? "" : flag->choice(i + 1) ? ", " : " or ";
        snprintf(text + used, sizeof text - used, "%s%s", before, flag->choice(i));
    }
    snprintf(text + used, sizeof text - used, " %s", flag->help);
    return text;
}

const tbn_flag_group *tbn_flag_group_at(const tbn_cli *cli, size_t index) {
    size_t count = 0;
    while (count < TBN_MAX_FLAG_GROUPS && cli->command->groups[count]) count++;
    if (index < count) return cli->command->groups[index];
    return index == count ? &general : NULL;
}

bool tbn_flag_given(const tbn_cli *cli, const char *name) {
    const tbn_flag_group *group = NULL;
    for (size_t i = 0; (group = tbn_flag_group_at(cli, i)); i++)
        for (const tbn_flag *flag = group->flags; flag->name; flag++)
            if (!strcmp(flag->name, name)) return flag->given;
    return false;
}

tbn_status tbn_cli_refuse_flags(tbn_cli *cli, const tbn_flag_group *group, const char *cause) {
    for (const tbn_flag *flag = group->flags; flag->name; flag++)
        if (flag->given) return tbn_cli_usage(cli, "--%s has no use with %s", flag->name, cause);
    return TBN_OK;
}

/* A command's flags as getopt_long wants them: `options[i]` describes `flags[i]`. */
typedef struct option_table {
    tbn_flag *flags[MAX_FLAGS];
    struct option options[MAX_FLAGS + 1];
    char letters[2 * MAX_FLAGS + 2];
    int count;
} option_table;

static void list_options(const tbn_cli *cli, option_table *table) {
    char *letters = table->letters;
    *letters++ = ':'; /* we word the errors */
    const tbn_flag_group *group = NULL;
    for (size_t i = 0; (group = tbn_flag_group_at(cli, i)); i++) {
        if (group->init) group->init();
        for (tbn_flag *flag = group->flags; flag->name && table->count < MAX_FLAGS; flag++) {
            const int code = flag->letter ? flag->letter : FIRST_LONG_CODE + table->count;
            table->options[table->count] =
                (struct option){flag->name, flag->value ? required_argument : no_argument, 0, code};
            table->flags[table->count++] = flag;
            if (flag->letter) *letters++ = flag->letter;
            if (flag->letter && flag->value) *letters++ = ':';
        }
    }
}

static tbn_flag *find_flag(const option_table *table, int code) {
    for (int i = 0; i < table->count; i++)
        if (table->options[i].val == code) return table->flags[i];
    return NULL;
}

static tbn_status refuse_flag(tbn_cli *cli, const option_table *table, const char *argument) {
    const tbn_flag *flag = find_flag(table, optopt);
    if (flag && flag->value) return tbn_cli_usage(cli, "--%s needs %s", flag->name, flag->value);
    if (flag) return tbn_cli_usage(cli, "--%s takes no value", flag->name);
    if (optopt) return tbn_cli_usage(cli, "%s has no flag -%c", cli->command->name, optopt);
    return tbn_cli_usage(cli, "%s has no flag %s", cli->command->name, argument);
}

tbn_status tbn_flags_parse(tbn_cli *cli, int argc, char **argv) {
    option_table table = {0};
    list_options(cli, &table);
    int code = 0;
    while ((code = getopt_long(argc, argv, table.letters, table.options, NULL)) != -1) {
        tbn_flag *flag = find_flag(&table, code);
        if (!flag) return refuse_flag(cli, &table, argv[optind - 1]);
        TBN_TRY(flag->parse(cli, flag, optarg));
        flag->given = true;
    }
    cli->json = json;
    cli->help = help;
    cli->operands = argv + optind;
    cli->operand_count = (size_t)(argc - optind);

    const tbn_command *command = cli->command;
    if (help) return TBN_OK;
    if (cli->operand_count < command->min_operands)
        return tbn_cli_usage(cli, "too few arguments: %s %s", command->name, command->usage);
    if (cli->operand_count > command->max_operands)
        return tbn_cli_usage(cli, "unexpected argument '%s'", cli->operands[command->max_operands]);
    return TBN_OK;
}
