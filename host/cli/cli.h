/* What the commands share. A command is one file that defines a tbn_command, and one line in
 * commands.h. Its `run` returns a status; main prints the message and the JSON, puts the output
 * file in place, and releases everything in the tbn_cli. */
#ifndef TBN_CLI_CLI_H
#define TBN_CLI_CLI_H

#include "cli/flags.h"
#include "cli/values.h"

/* Returns from the caller if `call` fails. */
#define TBN_TRY(call)                                                                              \
    do {                                                                                           \
        const tbn_status try_status = (call);                                                      \
        if (try_status != TBN_OK) return try_status;                                               \
    } while (0)

/* Stores the result of `call` in the caller's `status`, and jumps to its `done` on failure. */
#define TBN_TRY_GOTO(call)                                                                         \
    do {                                                                                           \
        status = (call);                                                                           \
        if (status != TBN_OK) goto done;                                                           \
    } while (0)

enum { TBN_MAX_FLAG_GROUPS = 16, TBN_CLI_MESSAGE_SIZE = 4096, TBN_EXIT_INTERRUPTED = 130 };

typedef struct tbn_command {
    const char *name;
    const char *summary;     /* one short line, in lower case */
    const char *usage;       /* what follows the name, such as "DATA COLUMN..." */
    const char *description; /* paragraphs, which --help wraps */
    const char *examples;    /* lines, printed as they are */
    size_t min_operands, max_operands;
    const tbn_flag_group *groups[TBN_MAX_FLAG_GROUPS]; /* --json and --help need not be listed */
    tbn_status (*run)(tbn_cli *cli);
} tbn_command;

/* The place of this process among those of tallybn-mpi. */
typedef struct tbn_cluster {
    tbn_team team;
    const char *host;
    uint32_t place;                                           /* among the processes of this host */
    void (*before_report)(const struct tbn_cluster *cluster); /* of a failure */
} tbn_cluster;

/* The whole program (program.c). `cluster` is NULL for one process. Returns the exit status. */
int tbn_cli_main(int argc, char **argv, const tbn_cluster *cluster);

struct tbn_cli {
    const tbn_cluster *cluster;
    const tbn_command *command;
    char **operands;
    size_t operand_count;
    bool help;               /* --help */
    bool json;               /* --json */
    const char *output_path; /* -o, or NULL */
    tbn_context *context;

    /* Released by main. With a table, --json gains `device`, `seconds` and `rows`. */
    tbn_device *device;
    tbn_table *table;
    tbn_view *view;
    tbn_model *network;       /* one that was read; tbn_cli_read_table matches the table to it */
    tbn_model *prior_network; /* likewise */
    tbn_prior *prior;
    tbn_model *model; /* one that was made */

    json_t *report;     /* what --json prints; see tbn_cli_report */
    bool report_begun;  /* a streamed field has been printed */
    tbn_output *output; /* the file of -o, once it is open */
    char message[TBN_CLI_MESSAGE_SIZE];
};

/* ---- Messages (terminal.c) ---- */

/* Sets the message that main prints in place of the context's, and yields `status`. */
#define tbn_cli_fail(cli, status, ...) (tbn_cli_set_message(cli, __VA_ARGS__), (tbn_status)(status))
/* TBN_ERROR_ARGUMENT, from here or from the library, is bad usage: exit status 2. */
#define tbn_cli_usage(cli, ...) tbn_cli_fail(cli, TBN_ERROR_ARGUMENT, __VA_ARGS__)
#define tbn_cli_no_memory(cli) tbn_cli_fail(cli, TBN_ERROR_MEMORY, "out of memory")
void tbn_cli_set_message(tbn_cli *cli, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Turns notices and progress off or on. */
void tbn_cli_set_quiet(bool on);

/* Prints one line on standard error. */
void tbn_cli_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shows progress if standard error is a terminal, until the next notice or result. */
void tbn_cli_progress(const char *task, uint64_t done, uint64_t total);
void tbn_cli_clear_progress(void);

/* ---- Ctrl-C (interrupt.c) ---- */

/* Call before any thread starts. Ctrl-C then ends the program at once, with status 130. */
void tbn_interrupt_watch(void);

/* From now on there is something to lose or to clean up, so the first Ctrl-C only cancels the
 * library's work. Making the view and opening the output file both call this. */
void tbn_interrupt_defer(void);
bool tbn_interrupt_pending(void);

/* Lets the library work again after Ctrl-C, to fit and write the best result so far. The command
 * then returns TBN_OK, and the exit status is still 130. */
void tbn_interrupt_resume(void);
bool tbn_interrupt_happened(void);

/* ---- The device (device_flags.c), the table (table_flags.c) and the score (score_flags.c) ---- */

extern const tbn_flag_group tbn_device_flags, tbn_table_flags, tbn_score_flags;

/* --time, --id, --step and --events. They go with the table flags, into the same options. */
extern const tbn_flag_group tbn_time_flags;

/* Parses names that are separated by commas into a tbn_strings. */
tbn_flag_parser tbn_parse_list;

/* What --device and --kernel-shape ask for. */
tbn_device_options tbn_cli_device_options(void);

/* Starts to open `cli->device` in the background. Call it before reading anything large. */
TBN_MUST_CHECK tbn_status tbn_cli_open_device(tbn_cli *cli);

/* Refuses each flag of a group, as having no use with `cause`. */
TBN_MUST_CHECK tbn_status tbn_cli_refuse_flags(tbn_cli *cli, const tbn_flag_group *group,
                                               const char *cause);

/* What the table flags ask for, for a command to adjust. */
TBN_MUST_CHECK tbn_status tbn_cli_read_options(tbn_cli *cli, tbn_read_options *options);

/* Reads `cli->table`. With `options` NULL, it is read as the table flags ask. */
TBN_MUST_CHECK tbn_status tbn_cli_read_table(tbn_cli *cli, const char *path,
                                             const tbn_read_options *options);

/* Refuses two paths that are both standard input, and calls them `both`. `first` may be NULL. */
TBN_MUST_CHECK tbn_status tbn_cli_check_inputs(tbn_cli *cli, const char *first, const char *second,
                                               const char *both);

/* Finds the named columns of `cli->table`, and refuses one that is named twice. */
TBN_MUST_CHECK tbn_status tbn_cli_find_columns(tbn_cli *cli, tbn_strings names,
                                               tbn_view_column *columns);

/* Makes `cli->view` of `cli->table` on `cli->device`; `options` may be NULL. */
TBN_MUST_CHECK tbn_status tbn_cli_make_view(tbn_cli *cli, const tbn_view_options *options);

/* What the score flags ask for, checked. Call it first, so that a mistake shows at once. */
TBN_MUST_CHECK tbn_status tbn_cli_score_options(tbn_cli *cli, tbn_score_options *options);

/* ---- Results (output.c) ---- */

/* The flag -o. A command that hands `cli->output_path` to the library needs nothing more. */
extern const tbn_flag_group tbn_output_flags;

/* Where a text result goes: the file of -o, which appears only if the command succeeds; else NULL
 * under --json; else standard output. Writes need no checks, since main checks the stream. */
TBN_MUST_CHECK tbn_status tbn_cli_text_stream(tbn_cli *cli, FILE **stream);

/* Fails if a write to standard output or to that file has failed, to stop long output early. */
TBN_MUST_CHECK tbn_status tbn_cli_check_output(tbn_cli *cli);

/* Adds fields to what --json prints: `format` is json_pack's, and describes an object. */
TBN_MUST_CHECK tbn_status tbn_cli_report(tbn_cli *cli, const char *format, ...);

/* Adds a graph's `nodes` and `arcs`. */
TBN_MUST_CHECK tbn_status tbn_cli_report_graph(tbn_cli *cli, const tbn_graph *graph);

/* For a field that is too large to hold: prints its key, and the caller prints its value on
 * standard output. Only under --json. */
void tbn_cli_begin_field(tbn_cli *cli, const char *key);

/* Prints the JSON, and completes the output. For main. */
TBN_MUST_CHECK tbn_status tbn_cli_finish_output(tbn_cli *cli);

/* ---- Models (model_flags.c) ---- */

/* --estimator, --prior-network, and --format, which goes with tbn_output_flags. */
extern const tbn_flag_group tbn_estimator_flags, tbn_prior_flags, tbn_format_flags;

/* --seed, for tbn_cli_network_options. */
extern const tbn_flag_group tbn_seed_flags;

/* --interventions of a given network, for tbn_cli_read_options and tbn_cli_network_options. */
extern const tbn_flag_group tbn_intervention_flags;
const char *tbn_cli_interventions(void);

/* Reads `cli->prior_network`, if --prior-network names one. Call it before reading the table. */
TBN_MUST_CHECK tbn_status tbn_cli_read_prior(tbn_cli *cli, const tbn_score_options *score);

/* Makes a scorer on `cli->view`, with the prior network if there is one. */
TBN_MUST_CHECK tbn_status tbn_cli_make_scorer(tbn_cli *cli, const tbn_score_options *options,
                                              tbn_scorer **scorer);

/* Options for work on `cli->network` under a score, with the prior network if there is one. */
tbn_learn_options tbn_cli_network_options(const tbn_cli *cli, const tbn_score_options *score);

/* Makes `cli->model` by scoring `cli->network` on the table, and fitting it unless `fit` is NULL.
 */
TBN_MUST_CHECK tbn_status tbn_cli_apply_network(tbn_cli *cli, const tbn_score_options *score,
                                                const tbn_fit_options *fit);

/* What --estimator asks for, with the priors of `score`, checked. */
TBN_MUST_CHECK tbn_status tbn_cli_fit_options(tbn_cli *cli, const tbn_score_options *score,
                                              tbn_fit_options *options);

/* Fails now if the model could not be written later. Call it before any long work. */
TBN_MUST_CHECK tbn_status tbn_cli_check_model_output(tbn_cli *cli);

/* Whether -o or --format asks for a model. */
bool tbn_cli_wants_model(const tbn_cli *cli);

/* Records in a model the name of the file that it was fitted to, with no folder. */
TBN_MUST_CHECK tbn_status tbn_cli_name_data(tbn_cli *cli, tbn_model *model, const char *path);

/* Writes a model where tbn_cli_text_stream says. */
TBN_MUST_CHECK tbn_status tbn_cli_write_model(tbn_cli *cli, const tbn_model *model);

/* ---- Drift (discount_flags.c) ---- */

extern const tbn_flag_group tbn_discount_flags;

/* What --discount asks for, as in tbn_learn_options. */
double tbn_cli_discount(void);

/* ---- Help (help.c, manual.c) ---- */

extern const char tbn_overview_notes[];

void tbn_print_manual(const tbn_command *const *commands);
void tbn_print_overview(FILE *stream, const tbn_command *const *commands);
void tbn_print_help(FILE *stream, const tbn_cli *cli);

#endif
