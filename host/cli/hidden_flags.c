#include "cli/hidden_flags.h"

#include <stdlib.h>
#include <string.h>

static tbn_strings hidden;
static tbn_hidden_options settings;

static void init(void) {
    tbn_hidden_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("hidden", "NODE[=STATES]", &hidden,
             "a node that no column holds, and its number of states (default: its own, or 2); may "
             "be repeated"),
    TBN_FLAG(
        "starts", "N", &settings.starts,
        "keep the best of this many random starts (default: 10 for exact EM, 1 for the bound)"),
    TBN_FLAG("samples", "K", &settings.samples,
             "fit by the Renyi bound, with this many draws for a row (default: exact EM where that "
             "fits, and else 100)"),
    TBN_FLAG("alpha", "A", &settings.alpha, "of the bound, from 0 to below 1 (default: 0)"),
    TBN_FLAG("repeats", "M", &settings.repeats, "sets of draws for a row in a step (default: 1)"),
    TBN_FLAG("batch", "N", &settings.batch, "rows in a step (default: 128)"),
    TBN_FLAG("epochs", "N", &settings.epochs,
             "passes over the rows (default: enough for 1000 steps, from 5 to 200)"),
    {0}};

const tbn_flag_group tbn_hidden_flags = {"Hidden nodes and the bound", flags, init};

/* A name may hold '=' too, so the text is split only if it names no node. `text` is changed. */
static tbn_status hide(tbn_cli *cli, char *text) {
    char *sign = strrchr(text, '=');
    uint32_t node, states = 0;
    if (sign && tbn_graph_find_node(cli->context, tbn_model_graph(cli->network), text, &node)) {
        *sign = '\0';
        TBN_TRY(tbn_parse_uint32(cli, &(tbn_flag){.name = "hidden", .target = &states}, sign + 1));
        if (states == 0) return tbn_cli_usage(cli, "'%s' needs at least 1 state", text);
    }
    return tbn_model_hide(cli->context, cli->network, text, states);
}

tbn_status tbn_cli_hide(tbn_cli *cli, const tbn_learn_options *plain, bool *wanted) {
    for (size_t i = 0; i < hidden.count; i++) {
        char *text = strdup(hidden.items[i]);
        const tbn_status status = text ? hide(cli, text) : tbn_cli_no_memory(cli);
        free(text);
        TBN_TRY(status);
    }
    return tbn_hidden_wanted(cli->context, cli->network, &settings, plain, wanted);
}

static tbn_status report(tbn_cli *cli, const tbn_hidden_fit *fit) {
    if (!cli->json)
        tbn_cli_notice("log evidence %s%.10g, BIC %.10g, from %u start%s",
                       fit->exact ? "" : "at least ", fit->log_evidence, fit->score,
                       fit->start_count, fit->start_count == 1 ? "" : "s");
    return tbn_cli_report(cli, "{s:I, s:o, s:o, s:b, s:I, s:o}", "rows", (json_int_t)fit->rows,
                          "score", tbn_cli_number(fit->score), "log_evidence",
                          tbn_cli_number(fit->log_evidence), "exact", fit->exact, "samples",
                          (json_int_t)fit->samples, "starts",
                          tbn_cli_numbers(fit->start_log_evidence, fit->start_count));
}

tbn_status tbn_cli_fit_hidden(tbn_cli *cli, const tbn_fit_options *fit, uint64_t seed) {
    settings.fit = *fit;
    settings.seed = seed;
    tbn_hidden_fit *result;
    TBN_TRY(
        tbn_learn_hidden(cli->context, cli->device, cli->table, cli->network, &settings, &result));
    cli->model = result->model;
    result->model = NULL;
    const tbn_status status = report(cli, result);
    tbn_hidden_fit_destroy(result);
    return status;
}
