/* Picks the command, runs it, and turns its status into a message and an exit status. */
#include "cli/cli.h"
#include "cli/commands.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

#define DECLARE(name) extern const tbn_command tbn_##name##_command;
#define ADDRESS(name) &tbn_##name##_command,
TBN_COMMANDS(DECLARE)
static const tbn_command *const commands[] = {TBN_COMMANDS(ADDRESS) NULL};

static void on_notice(void *data, const char *text) {
    (void)data;
    tbn_cli_notice("%s", text);
}

static void on_progress(void *data, const char *task, uint64_t done, uint64_t total) {
    (void)data;
    tbn_cli_progress(task, done, total);
}

static bool on_poll(void *data) {
    (void)data;
    return tbn_interrupt_pending();
}

static tbn_status find_command(tbn_cli *cli, const char *name) {
    for (size_t i = 0; commands[i]; i++) {
        if (strcmp(commands[i]->name, name) != 0) continue;
        cli->command = commands[i];
        return TBN_OK;
    }
    return tbn_cli_usage(cli, "unknown command '%s'", name);
}

static tbn_status run_command(tbn_cli *cli) {
    const tbn_callbacks callbacks = {on_notice, on_progress, on_poll, NULL};
    cli->context = tbn_context_create(&callbacks);
    cli->report = json_object();
    if (!cli->context || !cli->report) return tbn_cli_no_memory(cli);
    TBN_TRY(tbn_output_plan(cli->context, NULL));
    TBN_TRY(tbn_output_plan(cli->context, cli->output_path));
    if (cli->cluster)
        TBN_TRY(tbn_team_join(cli->context, &cli->cluster->team));
    else
        tbn_interrupt_watch();
    TBN_TRY(cli->command->run(cli));
    return tbn_cli_finish_output(cli);
}

static tbn_status run(tbn_cli *cli, int argc, char **argv) {
    const bool help =
        !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (!strcmp(argv[1], "--version")) {
        printf("tallybn %s\n", tbn_version());
    } else if (!strcmp(argv[1], "--manual")) {
        tbn_print_manual(commands);
    } else if (help && argc == 2) {
        tbn_print_overview(stdout, commands);
    } else {
        TBN_TRY(find_command(cli, argv[help ? 2 : 1]));
        if (!help) TBN_TRY(tbn_flags_parse(cli, argc - 1, argv + 1));
        if (!help && !cli->help) return run_command(cli);
        tbn_print_help(stdout, cli);
    }
    fflush(stdout);
    return tbn_cli_check_output(cli);
}

static void print_failure(const tbn_cli *cli, tbn_status status) {
    const char *message = *cli->message ? cli->message : tbn_context_message(cli->context);
    const tbn_cluster *cluster = cli->cluster;
    if (cluster) cluster->before_report(cluster);
    tbn_cli_set_quiet(false);
    if (cluster && cluster->team.member > 0)
        tbn_cli_notice("rank %u on %s: %s", cluster->team.member, cluster->host, message);
    else
        tbn_cli_notice("%s", message);
    if (status != TBN_ERROR_ARGUMENT) return;
    fprintf(stderr, "Try 'tallybn %s%s--help'.\n", cli->command ? cli->command->name : "",
            cli->command ? " " : "");
}

int tbn_cli_main(int argc, char **argv, const tbn_cluster *cluster) {
    const bool speaks = !cluster || cluster->team.member == 0;
    tbn_cli_set_quiet(!speaks);
    if (!speaks && !freopen("/dev/null", "w", stdout)) return EXIT_FAILURE;
    if (argc < 2) {
        if (speaks) tbn_print_overview(stderr, commands);
        return speaks ? EXIT_USAGE : EXIT_SUCCESS;
    }
    signal(SIGXFSZ, SIG_IGN); /* a limit on file sizes is then a write's error, like a full disk */
    static char buffer[1 << 16]; /* a pipe's capacity; stdio would take a sixteenth of it */
    if (!isatty(STDOUT_FILENO)) setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    static tbn_cli cli;
    cli.cluster = cluster;
    const tbn_status status = run(&cli, argc, argv);
    tbn_cli_clear_progress();
    if (status != TBN_OK) print_failure(&cli, status);

    tbn_output_destroy(cli.output);
    json_decref(cli.report);
    tbn_model_destroy(cli.model);
    tbn_prior_destroy(cli.prior);
    tbn_model_destroy(cli.prior_network);
    tbn_model_destroy(cli.network);
    tbn_view_destroy(cli.view);
    tbn_table_destroy(cli.table);
    tbn_device_close(cli.device);
    tbn_context_destroy(cli.context);

    if (tbn_interrupt_happened()) return TBN_EXIT_INTERRUPTED;
    if (status == TBN_ERROR_ARGUMENT) return EXIT_USAGE;
    return status == TBN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
