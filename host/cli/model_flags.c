/* What the commands that read, fit or write a model share. */
#include "cli/cli.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static tbn_choice estimator, format;
static const char *prior_path;
static uint32_t slices;

static tbn_flag prior_flags[] = {
    TBN_FLAG("prior-network", "MODEL", &prior_path,
             "bd: give each cell a prior of --ess times its probability in this model (BDe)"),
    {0}};

const tbn_flag_group tbn_prior_flags = {"Prior network", prior_flags, NULL};

static void init_estimator(void) {
    estimator.names = tbn_estimator_names();
}

static tbn_flag estimator_flags[] = {
    TBN_FLAG("estimator", "NAME", &estimator,
             "how counts become probabilities: smoothed, towards the node's overall frequencies by "
             "--ess rows; mle, not at all; bdeu, with --ess; or dirichlet, with --pseudo-count "
             "(default: smoothed)"),
    {0}};

const tbn_flag_group tbn_estimator_flags = {"Probabilities", estimator_flags, init_estimator};

static void init_format(void) {
    format.names = tbn_format_names();
}

static const char *format_name(size_t index) {
    return tbn_format_names()[index];
}

static tbn_flag format_flags[] = {
    TBN_NAME_FLAG("format", &format, format_name,
                  "(default: as the output file's name ends, or else json)"),
    TBN_FLAG("slices", "N", &slices,
             "write a dynamic model as the static one of its first N steps (default: for bif and "
             "xmlbif, one more than the lags)"),
    {0}};

const tbn_flag_group tbn_format_flags = {"Model", format_flags, init_format};

static uint64_t seed;

static tbn_flag seed_flags[] = {
    TBN_FLAG("seed", "N", &seed, "the seed of everything random (default: 0)"), {0}};

const tbn_flag_group tbn_seed_flags = {"Draws", seed_flags, NULL};

static const char *interventions;

static tbn_flag intervention_flags[] = {
    TBN_FLAG("interventions", "COLUMN", &interventions,
             "the column that says which variable was set by experiment in each row, or '' for "
             "none (default: the network's)"),
    {0}};

const tbn_flag_group tbn_intervention_flags = {"Experiments", intervention_flags, NULL};

const char *tbn_cli_interventions(void) {
    return interventions;
}

tbn_status tbn_cli_read_prior(tbn_cli *cli, const tbn_score_options *score) {
    if (!prior_path) return TBN_OK;
    if (strcmp(score->name, "bd") != 0)
        return tbn_cli_usage(cli, "--prior-network needs --score bd");
    return tbn_model_read(cli->context, prior_path, &cli->prior_network);
}

tbn_status tbn_cli_make_scorer(tbn_cli *cli, const tbn_score_options *options,
                               tbn_scorer **scorer) {
    tbn_score_options own = *options;
    if (cli->prior_network)
        TBN_TRY(tbn_prior_create(cli->context, cli->prior_network, cli->view, &own, &cli->prior));
    return tbn_scorer_create(cli->view, &own, scorer);
}

tbn_learn_options tbn_cli_network_options(const tbn_cli *cli, const tbn_score_options *score) {
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    options.score = *score;
    options.seed = seed;
    options.knowledge.interventions = interventions;
    options.prior_network = cli->prior_network;
    options.discount = tbn_cli_discount();
    return options;
}

tbn_status tbn_cli_apply_network(tbn_cli *cli, const tbn_score_options *score,
                                 const tbn_fit_options *fit) {
    tbn_learn_options options = tbn_cli_network_options(cli, score);
    options.graph_only = !fit;
    if (fit) options.fit = *fit;
    size_t rows;
    tbn_interrupt_defer();
    TBN_TRY(tbn_learn_parameters(cli->context, cli->device, cli->table, cli->network, &options,
                                 &cli->model, &rows));
    return tbn_cli_report(cli, "{s:I}", "rows", (json_int_t)rows);
}

tbn_status tbn_cli_fit_options(tbn_cli *cli, const tbn_score_options *score,
                               tbn_fit_options *options) {
    tbn_fit_options_init(options);
    options->estimator = (tbn_estimator)estimator.index;
    options->ess = score->ess;
    options->pseudo_count = score->pseudo_count;
    return tbn_fit_options_check(cli->context, options);
}

bool tbn_cli_wants_model(const tbn_cli *cli) {
    return cli->output_path || tbn_flag_given(cli, "format");
}

tbn_status tbn_cli_check_model_output(tbn_cli *cli) {
    const char *path = cli->output_path;
    if (tbn_flag_given(cli, "slices") && slices == 0)
        return tbn_cli_usage(cli, "--slices must be at least 1");
    if (path && !tbn_flag_given(cli, "format") && strncmp(path, "/dev/", strlen("/dev/")) != 0) {
        tbn_format named;
        TBN_TRY(tbn_format_of_path(cli->context, path, &named));
        format.index = (int)named;
    }
    TBN_TRY(tbn_format_check(cli->context, (tbn_format)format.index));
    /* The file is only tried, so that a run that is killed leaves nothing behind. A pipe's reader
     * would take that for the end. */
    struct stat found;
    if (!path || (stat(path, &found) == 0 && S_ISFIFO(found.st_mode))) return TBN_OK;
    tbn_output *output;
    TBN_TRY(tbn_output_open(cli->context, path, &output));
    tbn_output_destroy(output);
    return TBN_OK;
}

tbn_status tbn_cli_name_data(tbn_cli *cli, tbn_model *model, const char *path) {
    const char *slash = strrchr(path, '/');
    errno = 0;
    json_t *name = json_string(slash ? slash + 1 : path); /* NULL unless it is UTF-8 */
    tbn_status status = !name && errno == ENOMEM ? tbn_cli_no_memory(cli) : TBN_OK;
    if (name && strcmp(path, "-") != 0)
        status = tbn_model_set_setting(cli->context, model, "data", json_string_value(name));
    json_decref(name);
    return status;
}

tbn_status tbn_cli_write_model(tbn_cli *cli, const tbn_model *model) {
    FILE *stream;
    TBN_TRY(tbn_cli_text_stream(cli, &stream));
    if (!stream) return TBN_OK;
    tbn_model *unrolled = NULL;
    if (slices > 0) TBN_TRY(tbn_model_unroll(cli->context, model, slices, &unrolled));
    const tbn_status status = tbn_model_write(cli->context, unrolled ? unrolled : model,
                                              (tbn_format)format.index, stream);
    tbn_model_destroy(unrolled);
    return status;
}
