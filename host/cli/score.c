/* tallybn score */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static const char *list_path, *network_path;
static uint32_t max_parents;
static bool sum_only;

static tbn_flag flags[] = {
    TBN_FLAG("families", "FILE", &list_path,
             "score this list: one family a line, tab-separated names, the child first"),
    TBN_FLAG("all", "K", &max_parents, "score every family of at most K parents"),
    TBN_FLAG("network", "FILE", &network_path,
             "score each node of a model, a list of arcs or a string such as '[A][B|A]'"),
    TBN_FLAG("sum", NULL, &sum_only, "compute every family's score, but print only their sum"),
    {0}};

static const tbn_flag_group family_flags = {"Families", flags, NULL};

typedef struct score_job {
    tbn_cli *cli;
    tbn_scorer *scorer;
    FILE *text;          /* or NULL */
    char *names;         /* each column's name as it is printed, after a tab */
    size_t *name_starts; /* one for each column, and the end */
    uint64_t count;
    tbn_total total;
} score_job;

static tbn_status prepare_names(score_job *job) {
    const tbn_table *table = job->cli->table;
    const tbn_graph *graph = network_path ? tbn_model_graph(job->cli->model) : NULL;
    const uint32_t columns = graph ? tbn_graph_node_count(graph) : tbn_table_column_count(table);
    size_t size = 0;
    job->name_starts = calloc((size_t)columns + 1, sizeof *job->name_starts);
    FILE *stream = job->name_starts ? tbn_text_stream_open(&job->names, &size) : NULL;
    if (!stream) return tbn_cli_no_memory(job->cli);
    for (uint32_t i = 0; i < columns; i++) {
        fputc('\t', stream);
        tbn_csv_write_field(
            stream, graph ? tbn_graph_node_name(graph, i) : tbn_table_column_name(table, i), '\t');
        job->name_starts[i + 1] = (size_t)ftell(stream);
    }
    return tbn_text_stream_close(job->cli->context, stream);
}

/* Prints a family's line. `others` holds its parents, and may hold the child too. */
static void print_family(const score_job *job, double score, uint32_t child, const uint32_t *others,
                         size_t count) {
    const size_t *starts = job->name_starts;
    tbn_write_number(job->text, score, TBN_ALL_DIGITS);
    for (size_t i = 0; i <= count; i++) {
        const uint32_t column = i ? others[i - 1] : child;
        if (i && column == child) continue;
        fwrite_unlocked(job->names + starts[column], 1, starts[column + 1] - starts[column],
                        job->text);
    }
    putc_unlocked('\n', job->text);
}

/* Adds scores to the total, and to the array of --json. */
static tbn_status take_scores(score_job *job, const double *scores, size_t count) {
    tbn_total_add(&job->total, scores, count);
    if (job->cli->json && !sum_only) {
        for (size_t i = 0; i < count; i++) {
            if (job->count + i == 0) tbn_cli_begin_field(job->cli, "scores");
            putc_unlocked(job->count + i ? ',' : '[', stdout);
            tbn_write_number(stdout, scores[i], TBN_ALL_DIGITS);
        }
    }
    job->count += count;
    return tbn_cli_check_output(job->cli);
}

static tbn_status take_block(void *data, const tbn_score_block *block) {
    score_job *job = data;
    const size_t size = block->size;
    if (job->names) {
        tbn_cli_clear_progress();
        for (size_t first = 0; first < block->count * size; first += size)
            for (size_t i = first; i < first + size; i++)
                print_family(job, block->scores[i], block->columns[i], block->columns + first,
                             size);
    }
    return take_scores(job, block->scores, block->count * size);
}

static tbn_status score_batch(void *data, const tbn_family *families, size_t count) {
    score_job *job = data;
    double *scores = calloc(count, sizeof *scores);
    if (!scores) return tbn_cli_no_memory(job->cli);
    tbn_status status = tbn_scorer_score(job->scorer, families, count, scores);
    if (status == TBN_OK) {
        tbn_cli_clear_progress();
        for (size_t i = 0; job->names && i < count; i++)
            print_family(job, scores[i], families[i].child, families[i].parents,
                         families[i].parent_count);
        status = take_scores(job, scores, count);
    }
    free(scores);
    return status;
}

/* The nodes come in the order of the table's columns. */
static tbn_status score_network(score_job *job) {
    tbn_cli *cli = job->cli;
    const tbn_graph *graph = tbn_model_graph(cli->model);
    const double *scores = tbn_model_scores(cli->model);
    tbn_cli_clear_progress();
    for (uint32_t node = 0; job->text && !sum_only && node < tbn_graph_node_count(graph); node++)
        print_family(job, scores[node], node, tbn_graph_parents(graph, node),
                     tbn_graph_parent_count(graph, node));
    TBN_TRY(take_scores(job, scores, tbn_graph_node_count(graph)));
    if (!sum_only && !cli->json) {
        fflush(stdout);
        tbn_cli_notice("the network's score is %.6f",
                       tbn_unsigned_zero(tbn_total_value(&job->total), 6));
    }
    return tbn_cli_report_graph(cli, graph);
}

static tbn_status print_total(score_job *job) {
    const double sum = tbn_total_value(&job->total);
    tbn_cli_clear_progress();
    if (job->text && sum_only) {
        tbn_write_number(job->text, sum, TBN_ALL_DIGITS);
        fputc('\n', job->text);
    }
    if (!job->cli->json) return TBN_OK;
    if (!sum_only) {
        if (job->count == 0) tbn_cli_begin_field(job->cli, "scores");
        fputs(job->count ? "]" : "[]", stdout);
    }
    return tbn_cli_report(job->cli, "{s:I, s:f}", "families", (json_int_t)job->count, "sum", sum);
}

static tbn_status score_families(score_job *job, const tbn_score_options *options) {
    tbn_cli *cli = job->cli;
    if (network_path) {
        TBN_TRY(tbn_cli_apply_network(cli, options, NULL));
    } else {
        TBN_TRY(tbn_cli_make_view(cli, NULL));
        TBN_TRY(tbn_cli_make_scorer(cli, options, &job->scorer));
    }
    TBN_TRY(tbn_cli_text_stream(cli, &job->text));
    if (job->text && !sum_only) TBN_TRY(prepare_names(job));
    if (list_path)
        TBN_TRY(tbn_families_read(cli->context, cli->table, list_path, score_batch, job));
    else if (network_path)
        TBN_TRY(score_network(job));
    else
        TBN_TRY(tbn_scorer_score_all(job->scorer, max_parents, take_block, job));
    return print_total(job);
}

static tbn_status run(tbn_cli *cli) {
    if (tbn_flag_given(cli, "families") + tbn_flag_given(cli, "all") +
            tbn_flag_given(cli, "network") !=
        1)
        return tbn_cli_usage(cli, "score needs one of --network FILE, --families FILE or --all K");
    const char *other = list_path ? list_path : network_path;
    if (other && !strcmp(other, "-") && !strcmp(cli->operands[0], "-"))
        return tbn_cli_usage(cli, "the table and the %s cannot both be standard input",
                             list_path ? "list" : "network");
    if (tbn_cli_interventions() && !network_path)
        return tbn_cli_usage(cli, "--interventions needs --network");
    tbn_score_options options;
    TBN_TRY(tbn_cli_score_options(cli, &options));
    options.cache_bytes = 0;
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY(tbn_cli_read_prior(cli, &options));
    if (network_path) TBN_TRY(tbn_model_read(cli->context, network_path, &cli->network));
    TBN_TRY(tbn_cli_read_table(cli, cli->operands[0], NULL));
    if (!network_path && tbn_table_sequences(cli->table))
        return tbn_cli_usage(cli, "a table in time is scored only with --network");

    score_job job = {.cli = cli};
    const tbn_status status = score_families(&job, &options);
    tbn_scorer_destroy(job.scorer);
    free(job.names);
    free(job.name_starts);
    return status;
}

const tbn_command tbn_score_command = {
    .name = "score",
    .summary = "score families: a child and its parents",
    .usage = "DATA (--families FILE | --all K | --network FILE)",
    .description =
        "Prints the local score of each family, in nats, higher being better. A line "
        "holds the score, the child and its parents, separated by tabs. All families "
        "are scored on the same rows: those with no missing cell, which must be "
        "half of them unless --gaps drop is given. A network is scored on all rows, by EM.",
    .examples = "tallybn score survey.csv --all 2 | sort -gr | head\n"
                "printf 'income\\tage\\tdegree\\n' | tallybn score survey.csv --families -\n"
                "tallybn score survey.csv --all 3 --score bdeu --ess 10 --sum --json",
    .min_operands = 1,
    .max_operands = 1,
    .groups = {&family_flags, &tbn_intervention_flags, &tbn_score_flags, &tbn_prior_flags,
               &tbn_time_flags, &tbn_table_flags, &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
