/* tallybn info */
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

static tbn_strings given_names;
static bool entropy_only, as_matrix;

static tbn_flag flags[] = {
    TBN_FLAG("given", "COLUMN", &given_names,
             "hold this column fixed, for conditional measures; may be repeated"),
    TBN_FLAG("entropy", NULL, &entropy_only, "print each column's entropy, and no pairs"),
    TBN_FLAG("matrix", NULL, &as_matrix,
             "print mutual information as a square table, with entropies on its diagonal"),
    {0}};

static const tbn_flag_group info_flags = {"Measures", flags, NULL};

/* The view has the measured columns, and then the given ones. */
typedef struct info_job {
    tbn_cli *cli;
    tbn_info *info;
    uint32_t count; /* measured columns */
    tbn_set given;
    double *values; /* the matrix, or with --entropy its diagonal alone */
    size_t stride;  /* from one row of `values` to the next */
    FILE *text;     /* or NULL */
    char separator;
} info_job;

static const char *name_of(const info_job *job, uint32_t column) {
    const tbn_cli *cli = job->cli;
    return tbn_table_column_name(cli->table, tbn_view_column_source(cli->view, column).column);
}

static double value_at(const info_job *job, uint32_t x, uint32_t y) {
    return job->values[x * job->stride + y];
}

static tbn_dependence assess(const info_job *job, uint32_t x, uint32_t y) {
    return tbn_info_assess(job->info, &(tbn_pair){x, y, job->given}, value_at(job, x, y));
}

static void print_numbers(FILE *stream, char separator, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (i) putc_unlocked(separator, stream);
        tbn_write_number(stream, numbers[i], TBN_ALL_DIGITS);
    }
}

static void print_name(const info_job *job, const char *name, bool last) {
    tbn_csv_write_field(job->text, name, job->separator);
    putc_unlocked(last ? '\n' : job->separator, job->text);
}

static void print_line_end(const info_job *job, const double *numbers, size_t count) {
    print_numbers(job->text, job->separator, numbers, count);
    putc_unlocked('\n', job->text);
}

static void print_columns(const info_job *job) {
    print_name(job, "column", false);
    if (entropy_only) print_name(job, "entropy", true);
    for (uint32_t y = 0; as_matrix && y < job->count; y++)
        print_name(job, name_of(job, y), y + 1 == job->count);
    for (uint32_t x = 0; x < job->count; x++) {
        print_name(job, name_of(job, x), false);
        print_line_end(job, job->values + (as_matrix ? x * job->stride : x),
                       as_matrix ? job->count : 1);
    }
}

static tbn_status print_pairs(const info_job *job) {
    static const char *const header[] = {"x",       "y",       "information", "g2",
                                         "degrees", "p_value", "rows"};
    for (size_t i = 0; i < 7; i++) print_name(job, header[i], i == 6);
    for (uint32_t x = 0; x < job->count; x++) {
        for (uint32_t y = x + 1; y < job->count; y++) {
            const tbn_dependence d = assess(job, x, y);
            print_name(job, name_of(job, x), false);
            print_name(job, name_of(job, y), false);
            print_line_end(
                job, (double[]){d.information, d.statistic, d.degrees, d.p_value, d.weight}, 5);
        }
        TBN_TRY(tbn_cli_check_output(job->cli));
    }
    return TBN_OK;
}

/* Streamed, since there may be millions of pairs. */
static void print_json_matrix(const info_job *job) {
    tbn_cli_begin_field(job->cli, "information");
    for (uint32_t x = 0; x < job->count; x++) {
        fputs(x ? ", [" : "[[", stdout);
        print_numbers(stdout, ',', job->values + x * job->stride, job->count);
        putchar(']');
    }
    putchar(']');
}

static void print_json_pairs(const info_job *job, char *const *quoted) {
    tbn_cli_begin_field(job->cli, "pairs");
    putchar('[');
    for (uint32_t x = 0; x < job->count; x++) {
        for (uint32_t y = x + 1; y < job->count; y++) {
            const tbn_dependence d = assess(job, x, y);
            static const char *const keys[] = {
                ", \"information\": ", ", \"g2\": ", ", \"degrees\": ", ", \"p_value\": ",
                ", \"rows\": "};
            const double numbers[] = {d.information, d.statistic, d.degrees, d.p_value, d.weight};
            printf("%s{\"x\": %s, \"y\": %s", y > 1 ? ", " : "", quoted[x], quoted[y]);
            for (size_t i = 0; i < 5; i++) {
                fputs_unlocked(keys[i], stdout);
                tbn_write_number(stdout, numbers[i], TBN_ALL_DIGITS);
            }
            putchar('}');
        }
    }
    putchar(']');
}

static tbn_status print_json(const info_job *job) {
    json_t *names = json_array();
    json_t *entropies = json_array();
    char **quoted = calloc(job->count, sizeof *quoted);
    bool failed = !quoted;
    for (uint32_t x = 0; x < job->count && !failed; x++) {
        failed = json_array_append_new(names, json_string(name_of(job, x))) ||
                 json_array_append_new(entropies, tbn_cli_number(value_at(job, x, x)));
        quoted[x] = json_dumps(json_array_get(names, x), JSON_ENCODE_ANY);
        failed |= !quoted[x];
    }
    if (!failed && as_matrix) print_json_matrix(job);
    if (!failed && !as_matrix && !entropy_only) print_json_pairs(job, quoted);
    for (uint32_t x = 0; quoted && x < job->count; x++) free(quoted[x]);
    free((void *)quoted);
    TBN_TRY(tbn_cli_report(job->cli, "{s:o,s:o}", "columns", names, "entropy", entropies));
    return failed ? tbn_cli_no_memory(job->cli) : TBN_OK;
}

static bool writes(const tbn_cli *cli, const char *extension) {
    const char *own = cli->output_path ? strrchr(cli->output_path, '.') : NULL;
    return own && !strcasecmp(own, extension);
}

static tbn_status print(info_job *job) {
    tbn_cli *cli = job->cli;
    job->separator = writes(cli, ".csv") ? ',' : '\t';
    tbn_cli_clear_progress();
    TBN_TRY(tbn_cli_text_stream(cli, &job->text));
    if (writes(cli, ".svg"))
        TBN_TRY(tbn_info_draw(cli->context, cli->view, job->values, job->count, job->text));
    else if (job->text && (entropy_only || as_matrix))
        print_columns(job);
    else if (job->text)
        TBN_TRY(print_pairs(job));
    return cli->json ? print_json(job) : TBN_OK;
}

static tbn_status measure(info_job *job) {
    tbn_cli *cli = job->cli;
    TBN_TRY(tbn_info_create(cli->view, &job->info));
    const size_t columns = tbn_view_column_count(cli->view);
    job->stride = entropy_only ? 0 : columns;
    job->values = calloc(columns, (entropy_only ? 1 : columns) * sizeof *job->values);
    if (!job->values) return tbn_cli_no_memory(cli);
    if (!entropy_only) return tbn_info_matrix(job->info, job->given, job->values);

    tbn_family *families = calloc(job->count, sizeof *families);
    if (!families) return tbn_cli_no_memory(cli);
    for (uint32_t x = 0; x < job->count; x++)
        families[x] = (tbn_family){x, job->given.size, job->given.columns};
    const tbn_status status = tbn_info_entropy(job->info, families, job->count, job->values);
    free(families);
    return status;
}

/* `names` holds the measured columns, if any were named, and then the given ones. */
static tbn_status choose_columns(info_job *job, tbn_strings names, tbn_view_column *sources,
                                 uint32_t *given) {
    tbn_cli *cli = job->cli;
    const uint32_t all = tbn_table_column_count(cli->table);
    const size_t total = names.count > given_names.count ? names.count : all;
    tbn_view_column *named = sources + all;
    TBN_TRY(tbn_cli_find_columns(cli, names, named));
    tbn_view_column *first = named;
    for (uint32_t column = all; total > names.count && column-- > 0;) {
        size_t i = 0;
        while (i < names.count && named[i].column != column) i++;
        if (i == names.count) (--first)->column = column;
    }
    job->count = (uint32_t)(total - given_names.count);
    if (job->count == 0)
        return tbn_cli_usage(cli, "every column is given, so none is left to measure");
    for (uint32_t i = 0; i < given_names.count; i++) given[i] = job->count + i;
    job->given = (tbn_set){given, (uint32_t)given_names.count};
    tbn_view_options options;
    tbn_view_options_init(&options);
    options.columns = first;
    options.column_count = total;
    return tbn_cli_make_view(cli, &options);
}

static tbn_status run_on(tbn_cli *cli, tbn_strings names) {
    tbn_read_options options;
    TBN_TRY(tbn_cli_read_options(cli, &options));
    if (cli->operand_count > 1 && options.columns.count == 0) options.columns = names;
    options.pairwise = true;
    TBN_TRY(tbn_cli_open_device(cli));
    TBN_TRY(tbn_cli_read_table(cli, cli->operands[0], &options));

    tbn_status status;
    info_job job = {.cli = cli};
    tbn_view_column *sources =
        calloc(tbn_table_column_count(cli->table) + names.count, sizeof *sources);
    uint32_t *given = calloc(given_names.count + 1, sizeof *given);
    TBN_TRY_GOTO(sources && given ? choose_columns(&job, names, sources, given)
                                  : tbn_cli_no_memory(cli));
    if (job.count == 1 && !as_matrix && !writes(cli, ".svg")) entropy_only = true;
    TBN_TRY_GOTO(measure(&job));
    TBN_TRY_GOTO(print(&job));
done:
    tbn_info_destroy(job.info);
    free(job.values);
    free(sources);
    free(given);
    return status;
}

static tbn_status run(tbn_cli *cli) {
    if (entropy_only && (as_matrix || writes(cli, ".svg")))
        return tbn_cli_usage(cli, "--entropy makes no matrix and no heat map");
    const size_t measured = cli->operand_count - 1;
    const size_t count = measured + given_names.count;
    const char **names = calloc(count + 1, sizeof *names);
    if (!names) return tbn_cli_no_memory(cli);
    for (size_t i = 0; i < count; i++)
        names[i] = i < measured ? cli->operands[1 + i] : given_names.items[i - measured];
    const tbn_status status = run_on(cli, (tbn_strings){names, count});
    free((void *)names);
    return status;
}

const tbn_command tbn_info_command = {
    .name = "info",
    .summary = "entropy, mutual information and tests of independence",
    .usage = "DATA [COLUMN...]",
    .description = "For each pair of the named columns, or of all columns, prints their mutual "
                   "information in nats and the G2 test of their independence. For one column it "
                   "prints the entropy. Each measure takes the rows that are complete in its own "
                   "columns and the given ones. The result is separated by tabs, or by commas in a "
                   "file whose name ends in "
                   ".csv. A file whose name ends in .svg gets a heat map.",
    .examples = "tallybn info survey.csv | sort -t \"$(printf '\\t')\" -k3 -gr | head\n"
                "tallybn info survey.csv income travel --given age --given degree\n"
                "tallybn info survey.csv --entropy --given age\n"
                "tallybn info survey.csv -o information.svg",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .groups = {&info_flags, &tbn_table_flags, &tbn_device_flags, &tbn_output_flags},
    .run = run,
};
