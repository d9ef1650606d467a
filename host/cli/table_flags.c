#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static tbn_read_options settings;
static tbn_choice spelling = {(const char *const[]){"refuse", "keep", "fold", NULL}, 0};
static tbn_choice binning = {(const char *const[]){"quantiles", "widths", NULL}, 0};
static tbn_choice gaps = {(const char *const[]){"em", "drop", "state", NULL}, 0};

static tbn_choice date_order = {(const char *const[]){"detect", "dmy", "mdy", "ymd", NULL}, 0};

static void init(void) {
    tbn_read_options_init(&settings);
}

/* Copies the item at `*text`, which ends at `stop` unless that is within double quotes, and leaves
 * `*text` at its end. NULL when out of memory. */
static char *take_item(const char **text, char stop) {
    const char *at = *text + strspn(*text, " ");
    char *item = malloc(strlen(at) + 1), *end = item;
    if (!item) return NULL;
    bool quoted = *at == '"';
    for (at += quoted; *at && (quoted || *at != stop); at++) {
        if (quoted && *at == '"' && at[1] != '"') {
            quoted = false;
            continue;
        }
        at += quoted && *at == '"';
        *end++ = *at;
    }
    while (end > item && end[-1] == ' ') end--;
    *end = '\0';
    *text = at;
    return item;
}

/* The lists live as long as the program. */
static tbn_status append_items(tbn_cli *cli, const char *text, tbn_strings *list) {
    do {
        const char **items = reallocarray((void *)list->items, list->count + 1, sizeof *items);
        if (!items) return tbn_cli_no_memory(cli);
        list->items = items;
        items[list->count] = take_item(&text, ',');
        if (!items[list->count]) return tbn_cli_no_memory(cli);
        list->count++;
    } while (*text++);
    return TBN_OK;
}

tbn_status tbn_parse_list(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    if (!flag->given) *(tbn_strings *)flag->target = (tbn_strings){0};
    return append_items(cli, text, flag->target);
}

static tbn_status parse_character(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    if (!strcmp(text, "tab") || !strcmp(text, "\\t")) text = "\t";
    if (!strcmp(text, "space")) text = " ";
    if (strlen(text) != 1)
        return tbn_cli_usage(cli, "--%s takes one character, not '%s'", flag->name, text);
    *(char *)flag->target = *text;
    return TBN_OK;
}

static tbn_status read_cuts(tbn_cli *cli, tbn_strings texts, tbn_declaration *declaration) {
    double *cuts = calloc(texts.count, sizeof *cuts);
    declaration->cuts = cuts;
    declaration->state_count++;
    if (!cuts) return tbn_cli_no_memory(cli);
    for (size_t at = 0; at < texts.count; at++)
        TBN_TRY(tbn_parse_double(cli, &(tbn_flag){.name = "cuts", .target = &cuts[at]},
                                 texts.items[at]));
    return TBN_OK;
}

/* --states and --cuts. */
static tbn_status parse_declaration(tbn_cli *cli, const tbn_flag *flag, const char *text) {
    tbn_declaration *all =
        reallocarray((void *)settings.declarations, settings.declaration_count + 1, sizeof *all);
    if (!all) return tbn_cli_no_memory(cli);
    settings.declarations = all;
    tbn_declaration *next = &all[settings.declaration_count++];
    *next = (tbn_declaration){.name = take_item(&text, '=')};
    if (!next->name) return tbn_cli_no_memory(cli);
    if (*text != '=' || !text[1])
        return tbn_cli_usage(cli, "--%s takes %s", flag->name, flag->value);

    tbn_strings items = {0};
    tbn_status status = append_items(cli, text + 1, &items);
    next->state_count = (uint32_t)items.count;
    if (!strcmp(flag->name, "states")) {
        next->labels = items.items;
        return status;
    }
    if (status == TBN_OK) status = read_cuts(cli, items, next);
    for (size_t at = 0; at < items.count; at++) free((void *)items.items[at]);
    free((void *)items.items);
    return status;
}

static tbn_flag flags[] = {
    TBN_PARSED_FLAG(
        "columns", "A,B", &settings.columns, tbn_parse_list,
        "use these columns alone. In any list, put double quotes around an item that holds a "
        "comma"),
    TBN_PARSED_FLAG("drop", "A,B", &settings.drop, tbn_parse_list, "leave these columns out"),
    TBN_PARSED_FLAG("keep", "A,B", &settings.keep, tbn_parse_list,
                    "keep these columns, which learn would leave out"),
    TBN_PARSED_FLAG("categorical", "A,B", &settings.categorical, tbn_parse_list,
                    "keep these columns as text: every spelling is a state, and nothing is binned"),
    TBN_PARSED_FLAG("states", "COLUMN=X,Y", NULL, parse_declaration,
                    "declare a column's states, in order"),
    TBN_PARSED_FLAG("bin", "A,B", &settings.bin, tbn_parse_list,
                    "bin these columns, however few their values"),
    TBN_FLAG("bins", "N", &settings.bins, "the most bins for a column (default: 4)"),
    TBN_FLAG("binning", "HOW", &binning, "quantiles (the default), or equal widths"),
    TBN_PARSED_FLAG("cuts", "COLUMN=X,Y", NULL, parse_declaration,
                    "bin a column at these cut points"),
    TBN_FLAG("counts", "COLUMN", &settings.counts, "says how often each row is repeated"),
    TBN_FLAG("weights", "COLUMN", &settings.weights,
             "survey weights, which are scaled to the effective number of rows"),
    TBN_PARSED_FLAG("na", "X,Y", &settings.na, tbn_parse_list,
                    "the texts of a missing cell, beside the empty one (default: NA,N/A,NaN,?)"),
    TBN_FLAG("gaps", "HOW", &gaps,
             "em (the default): a network is learned, fitted or scored on all rows; drop: on the "
             "complete ones; state: a missing cell is one more state"),
    TBN_FLAG("spelling", "WHAT", &spelling,
             "refuse (the default), fold or keep labels that are as alike as Yes, yes and yes."),
    TBN_FLAG("encoding", "NAME", &settings.encoding, "the file's encoding (default: UTF-8)"),
    TBN_PARSED_FLAG("separator", "CHARACTER", &settings.separator, parse_character,
                    "between fields; also tab or space (default: found)"),
    TBN_PARSED_FLAG("decimal", "MARK", &settings.decimal, parse_character,
                    "a point or a comma (default: found)"),
    TBN_FLAG("skip", "LINES", &settings.skip, "lines above the header (default: any title)"),
    TBN_FLAG("header", "ROWS", &settings.header,
             "rows of column names: 0 for none, 2 to join two (default: 1)"),
    TBN_FLAG("footer", "LINES", &settings.footer, "lines below the data, such as totals"),
    {0}};

const tbn_flag_group tbn_table_flags = {"Table", flags, init};

static tbn_flag time_flags[] = {
    TBN_FLAG("time", "COLUMN", &settings.time,
             "each row's time: integers, evenly spaced numbers, dates or timestamps"),
    TBN_FLAG("id", "COLUMN", &settings.id, "each row's subject (default: one series)"),
    TBN_FLAG("step", "LENGTH", &settings.step,
             "such as 0.5 or '3 months'; its multiples are gaps (default: the commonest)"),
    TBN_FLAG("date-order", "ORDER", &date_order,
             "dmy, mdy or ymd, for dates such as 01/02/03 (default: the one that suits them all)"),
    TBN_FLAG("events", NULL, &settings.events,
             "time only orders the rows, so it may repeat or be unevenly spaced"),
    {0}};

const tbn_flag_group tbn_time_flags = {"Time", time_flags, NULL};

tbn_status tbn_cli_read_options(tbn_cli *cli, tbn_read_options *options) {
    (void)cli;
    *options = settings;
    options->interventions = tbn_cli_interventions();
    options->gaps = (tbn_gap_method)gaps.index;
    options->spelling = (tbn_spelling)spelling.index;
    options->date_order = (tbn_date_order)date_order.index;
    options->binning = (tbn_binning)binning.index;
    return TBN_OK;
}

tbn_status tbn_cli_read_table(tbn_cli *cli, const char *path, const tbn_read_options *options) {
    tbn_read_options flagged;
    if (!options) TBN_TRY(tbn_cli_read_options(cli, &flagged));
    if (!options) options = &flagged;
    return tbn_table_read_for_job(cli->context, path, options, cli->network, cli->prior_network,
                                  &cli->table);
}

tbn_status tbn_cli_check_inputs(tbn_cli *cli, const char *first, const char *second,
                                const char *both) {
    if (!first || strcmp(first, "-") != 0 || strcmp(second, "-") != 0) return TBN_OK;
    return tbn_cli_usage(cli, "%s cannot both be standard input", both);
}

tbn_status tbn_cli_find_columns(tbn_cli *cli, tbn_strings names, tbn_view_column *columns) {
    for (size_t i = 0; i < names.count; i++) {
        TBN_TRY(
            tbn_table_find_column(cli->context, cli->table, names.items[i], &columns[i].column));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (columns[earlier].column == columns[i].column)
                return tbn_cli_usage(cli, "the column '%s' is named twice", names.items[i]);
    }
    return TBN_OK;
}
