/* The commands, in the order of the help. Each NAME stands for a tbn_NAME_command. */
#ifndef TBN_CLI_COMMANDS_H
#define TBN_CLI_COMMANDS_H

/* clang-format off */
#define TBN_COMMANDS(X) \
    X(learn) \
    X(fit) \
    X(fill) \
    X(predict) \
    X(forecast) \
    X(evidence) \
    X(sample) \
    X(memory) \
    X(convert) \
    X(audit) \
    X(compare) \
    X(rank_scores) \
    X(count) \
    X(score) \
    X(parent_sets) \
    X(info) \
    X(devices)
/* clang-format on */

#endif
