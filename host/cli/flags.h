/* Command-line flags. A flag is declared once, with its help text and the variable that it sets. */
#ifndef TBN_CLI_FLAGS_H
#define TBN_CLI_FLAGS_H

#include <stdio.h>
#include <tallybn/tallybn.h>

typedef struct tbn_cli tbn_cli;
typedef struct tbn_flag tbn_flag;

/* Stores `text` in `flag->target`, or explains itself through tbn_cli_usage. */
typedef tbn_status tbn_flag_parser(tbn_cli *cli, const tbn_flag *flag, const char *text);

struct tbn_flag {
    const char *name;  /* without the dashes */
    const char *value; /* its name in the help, such as "FILE"; NULL for a switch */
    void *target;
    const char *help; /* one paragraph, which --help wraps */
    tbn_flag_parser *parse;
    char letter;                         /* the short form, or 0 */
    bool given;                          /* set by the parser */
    const char *(*choice)(size_t index); /* NULL, or the library's names, which open the help */
};

typedef struct tbn_flag_group {
    const char *title;
    tbn_flag *flags;    /* ends with {0} */
    void (*init)(void); /* NULL, or sets the defaults before the flags are parsed */
} tbn_flag_group;

/* One of `names`, which ends with NULL. `index` starts at the default. */
typedef struct tbn_choice {
    const char *const *names;
    int index;
} tbn_choice;

tbn_flag_parser tbn_parse_switch, tbn_parse_text, tbn_parse_texts, tbn_parse_choice,
    tbn_parse_uint32, tbn_parse_uint64, tbn_parse_double;

/* Declares a flag whose parser follows from the type of `address`. A tbn_strings collects every
 * value of a repeated flag, in place of its default. */
/* clang-format off */
#define TBN_FLAG(flag_name, value_name, address, help_text)                                        \
    {.name = (flag_name), .value = (value_name), .target = (address), .help = (help_text),         \
     .parse = _Generic(address,                                                                    \
         bool *: tbn_parse_switch,                                                                 \
         const char **: tbn_parse_text,                                                            \
         tbn_strings *: tbn_parse_texts,                                                           \
         tbn_choice *: tbn_parse_choice,                                                           \
         uint32_t *: tbn_parse_uint32,                                                             \
         uint64_t *: tbn_parse_uint64,                                                             \
         double *: tbn_parse_double)}

/* Declares a flag that has a parser of its own. */
#define TBN_PARSED_FLAG(flag_name, value_name, address, parser, help_text) \
    {.name = (flag_name), .value = (value_name), .target = (address), .help = (help_text), \
     .parse = (parser)}

/* Declares a flag for one of the names that `name_at` lists, as tbn_score_name does. */
#define TBN_NAME_FLAG(flag_name, address, name_at, help_text) \
    {.name = (flag_name), .value = "NAME", .target = (address), .help = (help_text), \
     .parse = _Generic(address, const char **: tbn_parse_text, tbn_choice *: tbn_parse_choice), \
     .choice = (name_at)}
/* clang-format on */

/* All of a flag's help, which lasts until the next call. */
const char *tbn_flag_help(const tbn_flag *flag);

/* Parses the arguments of `cli->command`, which start at argv[1], and sets `cli->operands`. */
TBN_MUST_CHECK tbn_status tbn_flags_parse(tbn_cli *cli, int argc, char **argv);

/* Whether the command's flag of this name was given. */
bool tbn_flag_given(const tbn_cli *cli, const char *name);

/* The command's group number `index`, or NULL past the last. The last is that of every command. */
const tbn_flag_group *tbn_flag_group_at(const tbn_cli *cli, size_t index);

#endif
