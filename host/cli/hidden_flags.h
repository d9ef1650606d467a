/* The part of `fit` that has hidden nodes or fits by the bound. */
#ifndef TBN_CLI_HIDDEN_FLAGS_H
#define TBN_CLI_HIDDEN_FLAGS_H

#include "cli/cli.h"

extern const tbn_flag_group tbn_hidden_flags;

/* Checks the flags, and hides those nodes of `cli->network`. `wanted` says whether the fit is one
 * for tbn_cli_fit_hidden. Call it before reading the table. */
TBN_MUST_CHECK tbn_status tbn_cli_hide(tbn_cli *cli, const tbn_learn_options *plain, bool *wanted);

/* Makes `cli->model`, and reports its score and evidence. */
TBN_MUST_CHECK tbn_status tbn_cli_fit_hidden(tbn_cli *cli, const tbn_fit_options *fit,
                                             uint64_t seed);

#endif
