/* tallybn compare */
#include "cli/cli.h"

#include <math.h>
#include <string.h>

static uint32_t mebibytes = TBN_DEFAULT_DIVERGENCE_MIB;
static uint32_t slices;
static double alpha = 1, beta;

static tbn_flag flags[] = {
    TBN_FLAG(
        "alpha", "A", &alpha,
        "also give the alpha-beta divergence, with this power of the first network (default: 1)"),
    TBN_FLAG("beta", "B", &beta, "and this power of the second (default: 1 less alpha)"),
    TBN_FLAG("memory", "MIB", &mebibytes,
             "give no divergence if one of its exact queries needs more (default: 1024)"),
    TBN_FLAG("slices", "N", &slices,
             "for dynamic models, take the divergence between their first N steps (default: one "
             "more than the longer lag)"),
    {0}};

static const tbn_flag_group divergence_flags = {"Divergence", flags, NULL};

/* Prints the arcs, and adds them to the JSON. */
static tbn_status write_arcs(tbn_cli *cli, FILE *stream, const char *kind, const tbn_graph *graph,
                             const size_t *places, size_t count) {
    json_t *list = json_array();
    int failed = 0;
    for (size_t i = 0; i < count; i++) {
        failed |= json_array_append_new(list, tbn_cli_arc(graph, places[i]));
        if (!stream) continue;
        fprintf(stream, "%-10s", kind);
        tbn_cli_print_arc(stream, graph, tbn_graph_arcs(graph)[places[i]]);
        putc('\n', stream);
    }
    TBN_TRY(tbn_cli_report(cli, "{s:o}", kind, list));
    return failed ? tbn_cli_no_memory(cli) : TBN_OK;
}

static tbn_status write_structure(tbn_cli *cli, FILE *stream, const tbn_graph *a,
                                  const tbn_graph *b, const tbn_comparison *found) {
    TBN_TRY(write_arcs(cli, stream, "added", b, found->added, found->added_count));
    TBN_TRY(write_arcs(cli, stream, "missing", a, found->missing, found->missing_count));
    TBN_TRY(write_arcs(cli, stream, "reversed", a, found->reversed, found->reversed_count));
    const size_t same = tbn_graph_arc_count(a) - found->missing_count - found->reversed_count;
    if (stream)
        fprintf(stream, "%s%zu arcs the same, %zu added, %zu missing, %zu reversed\nshd %zu\n",
                found->added_count + found->missing_count + found->reversed_count ? "\n" : "", same,
                found->added_count, found->missing_count, found->reversed_count, found->distance);
    return tbn_cli_report(cli, "{s:I}", "shd", (json_int_t)found->distance);
}

/* The arcs are worth having even where there is no divergence, so that is no failure. */
static tbn_status write_divergence(tbn_cli *cli, FILE *stream, const char *name, double divergence,
                                   const char *why) {
    const char *value = isnan(divergence) ? "unknown" : "infinite";
    if (isfinite(divergence)) {
        if (stream) fprintf(stream, "%s %.10g\n", name, divergence);
        return tbn_cli_report(cli, "{s:f}", name, divergence);
    }
    if (stream) fprintf(stream, "%s %s: %s\n", name, value, why);
    return tbn_cli_report(cli, "{s:n, s+:s++}", name, name, "_note", value, ": ", why);
}

/* Two dynamic models also have initial networks, and diverge over a number of steps. */
static tbn_status compare_steps(tbn_cli *cli, FILE *stream, const tbn_dynamics *a,
                                const tbn_dynamics *b) {
    tbn_comparison *found;
    TBN_TRY(tbn_model_compare(cli->context, a->initial, b->initial, &found));
    const size_t distance = found->distance;
    tbn_comparison_destroy(found);
    if (slices == 0) slices = (a->lags > b->lags ? a->lags : b->lags) + 1;
    if (stream) fprintf(stream, "initial_shd %zu\nslices %u\n", distance, slices);
    TBN_TRY(tbn_cli_report(cli, "{s:I, s:I}", "initial_shd", (json_int_t)distance, "slices",
                           (json_int_t)slices));
    tbn_model **models[] = {&cli->network, &cli->model};
    for (size_t i = 0; i < 2; i++) {
        tbn_model *unrolled;
        const tbn_status status = tbn_model_unroll(cli->context, *models[i], slices, &unrolled);
        if (status == TBN_ERROR_INPUT) break; /* it has a memory, as the divergence will say */
        TBN_TRY(status);
        tbn_model_destroy(*models[i]);
        *models[i] = unrolled;
    }
    return TBN_OK;
}

static tbn_status compare_arcs(tbn_cli *cli, FILE *stream, const tbn_model *a, const tbn_model *b) {
    const tbn_graph *first = tbn_model_graph(a), *second = tbn_model_graph(b);
    tbn_comparison *found;
    TBN_TRY(tbn_model_compare(cli->context, a, b, &found));
    const uint32_t unshared =
        tbn_graph_node_count(first) + tbn_graph_node_count(second) - 2 * found->shared_nodes;
    if (unshared > 0 && !tbn_model_dynamics(a) && !tbn_model_dynamics(b))
        tbn_cli_notice("nodes in both networks: %u; in only one: %u", found->shared_nodes,
                       unshared);
    const tbn_status status = write_structure(cli, stream, first, second, found);
    tbn_comparison_destroy(found);
    return status;
}

static tbn_status compare_tables(tbn_cli *cli, FILE *stream, bool general) {
    const tbn_model *a = cli->network, *b = cli->model;
    tbn_inference_options options;
    tbn_inference_options_init(&options);
    options.memory = (uint64_t)mebibytes << 20;
    double divergence = NAN;
    const tbn_status status = general
                                  ? tbn_model_alpha_beta_divergence(cli->context, a, b, alpha, beta,
                                                                    &options, &divergence)
                                  : tbn_model_divergence(cli->context, a, b, &options, &divergence);
    if (status != TBN_ERROR_INPUT && status != TBN_ERROR_LIMIT) TBN_TRY(status);
    char why[TBN_CLI_MESSAGE_SIZE];
    snprintf(why, sizeof why, "%s%s", tbn_context_message(cli->context),
             status == TBN_ERROR_LIMIT ? "; see --memory" : "");
    tbn_cli_clear_progress();
    return write_divergence(cli, stream, general ? "divergence" : "kl", divergence, why);
}

static tbn_status run(tbn_cli *cli) {
    if (!strcmp(cli->operands[0], "-") && !strcmp(cli->operands[1], "-"))
        return tbn_cli_usage(cli, "the networks cannot both be standard input");
    TBN_TRY(tbn_cli_read_model(cli, cli->operands[0], &cli->network));
    TBN_TRY(tbn_cli_read_model(cli, cli->operands[1], &cli->model));
    const tbn_dynamics *a = tbn_model_dynamics(cli->network), *b = tbn_model_dynamics(cli->model);
    if (tbn_flag_given(cli, "slices") && (!a || !b || slices == 0))
        return tbn_cli_usage(cli, "--slices is at least 1, and is for two dynamic models");
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    TBN_TRY(compare_arcs(cli, stream, cli->network, cli->model));
    if (a && b) TBN_TRY(compare_steps(cli, stream, a, b));
    TBN_TRY(compare_tables(cli, stream, false));
    if (!tbn_flag_given(cli, "beta")) beta = 1 - alpha;
    const bool general = tbn_flag_given(cli, "alpha") || tbn_flag_given(cli, "beta");
    return general ? compare_tables(cli, stream, true) : TBN_OK;
}

const tbn_command tbn_compare_command = {
    .name = "compare",
    .summary = "say how two networks differ",
    .usage = "A B",
    .description =
        "Lists the arcs that B adds to A, lacks and reverses. shd counts the pairs of nodes in "
        "which their equivalence classes differ, so turning a reversible arc costs nothing. kl is "
        "the exact Kullback-Leibler divergence of A from B, in nats: put the true network first.",
    .examples = "tallybn compare truth.bif learned.json\n"
                "tallybn compare '[A][B|A][C|B]' '[A][C][B|A:C]' --json",
    .min_operands = 2,
    .max_operands = 2,
    .groups = {&divergence_flags, &tbn_output_flags},
    .run = run,
};
