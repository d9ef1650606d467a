/* What learn and audit say of dynamic networks. */
#ifndef TBN_CLI_DYNAMIC_H
#define TBN_CLI_DYNAMIC_H

#include "cli/cli.h"

void tbn_cli_print_lags(FILE *stream, const tbn_learned *learned);
void tbn_cli_print_time_adds(FILE *stream, const tbn_audit *audit);

/* Both are NULL when out of memory. */
json_t *tbn_cli_audited_arcs(const tbn_audit *audit);
json_t *tbn_cli_time_adds(const tbn_audit *audit);

/* Adds to what --json prints of a transition network. */
TBN_MUST_CHECK tbn_status tbn_cli_report_dynamic(tbn_cli *cli, const tbn_learned *learned);

/* What --memory found (memory_trials.c). */
void tbn_cli_print_memories(FILE *stream, const tbn_learned *learned);
TBN_MUST_CHECK tbn_status tbn_cli_report_memories(tbn_cli *cli, const tbn_learned *learned);

#endif
