/* tallybn compare */
#include "cli/cli.h"

#include <math.h>

static tbn_difference_options settings;
static uint32_t mebibytes;

static void init(void) {
    tbn_difference_options_init(&settings);
    mebibytes = (uint32_t)(settings.memory >> 20);
}

static tbn_flag flags[] = {
    TBN_FLAG(
        "alpha", "A", &settings.alpha,
        "also give the alpha-beta divergence, with this power of the first network (default: 1)"),
    TBN_FLAG("beta", "B", &settings.beta, "and this power of the second (default: 1 less alpha)"),
    TBN_FLAG("memory", "MIB", &mebibytes,
             "give no divergence if one of its exact queries needs more (default: 1024)"),
    TBN_FLAG("slices", "N", &settings.slices,
             "for dynamic models, take the divergence between their first N steps (default: one "
             "more than the longer lag)"),
    {0}};

static const tbn_flag_group divergence_flags = {"Divergence", flags, init};

/* Prints the arcs, and adds them to the JSON. */
static tbn_status write_arcs(tbn_cli *cli, FILE *stream, const char *kind, const tbn_graph *graph,
                             const size_t *places, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        tbn_cli_append(&list, tbn_cli_arc(graph, places[i]));
        if (!stream) continue;
        fprintf(stream, "%-10s", kind);
        tbn_cli_print_arc(stream, graph, tbn_graph_arcs(graph)[places[i]]);
        putc('\n', stream);
    }
    return tbn_cli_report(cli, "{s:o}", kind, list);
}

static tbn_status write_structure(tbn_cli *cli, FILE *stream, const tbn_graph *a,
                                  const tbn_graph *b, const tbn_comparison *found) {
    TBN_TRY(write_arcs(cli, stream, "added", b, found->added, found->added_count));
    TBN_TRY(write_arcs(cli, stream, "missing", a, found->missing, found->missing_count));
    TBN_TRY(write_arcs(cli, stream, "reversed", a, found->reversed, found->reversed_count));
    const size_t same = tbn_graph_arc_count(a) - found->missing_count - found->reversed_count;
    if (stream)
        fprintf(stream, "%sarcs: %zu the same, %zu added, %zu missing, %zu reversed\nshd %zu\n",
                found->added_count + found->missing_count + found->reversed_count ? "\n" : "", same,
                found->added_count, found->missing_count, found->reversed_count, found->distance);
    return tbn_cli_report(cli, "{s:I}", "shd", (json_int_t)found->distance);
}

static tbn_status write_divergence(tbn_cli *cli, FILE *stream, const char *name,
                                   tbn_divergence found) {
    const char *value = isnan(found.value) ? "unknown" : "infinite";
    if (isfinite(found.value)) {
        if (stream) fprintf(stream, "%s %.10g\n", name, found.value);
        return tbn_cli_report(cli, "{s:f}", name, found.value);
    }
    if (!found.note) return TBN_OK;
    if (stream) fprintf(stream, "%s %s: %s\n", name, value, found.note);
    return tbn_cli_report(cli, "{s:n, s+:s++}", name, name, "_note", value, ": ", found.note);
}

static tbn_status write_result(tbn_cli *cli, FILE *stream, const tbn_difference *found) {
    tbn_cli_clear_progress();
    TBN_TRY(write_structure(cli, stream, tbn_model_graph(cli->network), tbn_model_graph(cli->model),
                            found->arcs));
    if (found->initial) {
        const size_t distance = found->initial->distance;
        if (stream) fprintf(stream, "initial_shd %zu\nslices %u\n", distance, found->slices);
        TBN_TRY(tbn_cli_report(cli, "{s:I, s:I}", "initial_shd", (json_int_t)distance, "slices",
                               (json_int_t)found->slices));
    }
    TBN_TRY(write_divergence(cli, stream, "kl", found->kl));
    return write_divergence(cli, stream, "divergence", found->divergence);
}

static tbn_status run(tbn_cli *cli) {
    TBN_TRY(tbn_cli_check_inputs(cli, cli->operands[0], cli->operands[1], "the networks"));
    if (tbn_flag_given(cli, "slices") && settings.slices == 0)
        return tbn_cli_usage(cli, "--slices must be at least 1");
    settings.memory = (uint64_t)mebibytes << 20;
    TBN_TRY(tbn_model_read(cli->context, cli->operands[0], &cli->network));
    TBN_TRY(tbn_model_read(cli->context, cli->operands[1], &cli->model));
    FILE *stream;
    tbn_difference *found;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    TBN_TRY(tbn_model_difference(cli->context, cli->network, cli->model, &settings, &found));
    const tbn_status status = write_result(cli, stream, found);
    tbn_difference_destroy(found);
    return status;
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
