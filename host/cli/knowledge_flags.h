#ifndef TBN_CLI_KNOWLEDGE_FLAGS_H
#define TBN_CLI_KNOWLEDGE_FLAGS_H

#include "cli/cli.h"

extern const tbn_flag_group tbn_knowledge_flags;

/* What those flags say, and the memory behind it. All zeros can be released. */
typedef struct tbn_cli_knowledge {
    tbn_knowledge knowledge;
    tbn_arc_rule *rules;
    struct tbn_block {
        struct tbn_block *next;
    } * blocks;
} tbn_cli_knowledge;

/* Reads the knowledge, and `cli->table` from the first operand. Release `known` even on failure. */
TBN_MUST_CHECK tbn_status tbn_cli_read_with_knowledge(tbn_cli *cli, tbn_read_options *options,
                                                      tbn_cli_knowledge *known);
void tbn_cli_knowledge_release(tbn_cli_knowledge *known);

#endif
