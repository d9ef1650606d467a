#include "cli/cli.h"

static tbn_score_options settings;

static void init(void) {
    tbn_score_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_NAME_FLAG("score", &settings.name, tbn_score_name, "(default: bic)"),
    TBN_FLAG("ess", "SIZE", &settings.ess, "bdeu, bds: the equivalent sample size (default: 1)"),
    TBN_FLAG("penalty", "NATS", &settings.penalty,
             "bic, mdl, ebic: the cost of a parameter (default: half the logarithm of the rows)"),
    TBN_FLAG("gamma", "X", &settings.gamma, "ebic: the weight of the extra penalty (default: 0.5)"),
    TBN_FLAG("confidence", "P", &settings.confidence,
             "mit: the level of the chi-square quantiles (default: 0.999)"),
    TBN_FLAG("pseudo-count", "X", &settings.pseudo_count,
             "bd: the prior of every cell (default: 1)"),
    {0}};

const tbn_flag_group tbn_score_flags = {"Score", flags, init};

tbn_status tbn_cli_score_options(tbn_cli *cli, tbn_score_options *options) {
    /* To the library a negative penalty means the default. */
    if (tbn_flag_given(cli, "penalty") && settings.penalty < 0)
        return tbn_cli_usage(cli, "--penalty cannot be negative");
    *options = settings;
    return tbn_score_options_check(cli->context, options);
}
