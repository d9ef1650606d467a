#include "cli/cli.h"

static tbn_read_options settings;

static void init(void) {
    tbn_read_options_init(&settings);
}

static tbn_flag flags[] = {
    TBN_FLAG("encoding", "NAME", &settings.encoding, "the file's encoding (default: UTF-8)"), {0}};

const tbn_flag_group tbn_table_flags = {"Table", flags, init};

tbn_status tbn_cli_read_options(tbn_cli *cli, tbn_read_options *options) {
    (void)cli;
    *options = settings;
    return TBN_OK;
}

tbn_status tbn_cli_read_table(tbn_cli *cli, const char *path, const tbn_read_options *options) {
    tbn_read_options flagged;
    if (!options) TBN_TRY(tbn_cli_read_options(cli, &flagged));
    return tbn_table_read(cli->context, path, options ? options : &flagged, &cli->table);
}
