#include "cli/cli.h"

static const char *const shape_names[] = {
    [TBN_SHAPE_AUTO] = "auto", [TBN_SHAPE_CPU] = "cpu", [TBN_SHAPE_GPU] = "gpu", NULL};

static const char *selector;
static tbn_choice shape = {shape_names, TBN_SHAPE_AUTO};

static tbn_flag flags[] = {
    TBN_FLAG("device", "DEVICE", &selector,
             "an index from 'tallybn devices', part of a name, cpu, gpu, or all to share the work "
             "among them (default: the best GPU, "
             "or else the CPU)"),
    TBN_FLAG("kernel-shape", "SHAPE", &shape,
             "cpu or gpu: run that shape of the kernels, whatever the device"),
    {0}};

const tbn_flag_group tbn_device_flags = {"Device", flags, NULL};

tbn_device_options tbn_cli_device_options(void) {
    tbn_device_options options;
    tbn_device_options_init(&options);
    options.selector = selector;
    options.shape = (tbn_shape)shape.index;
    return options;
}

tbn_status tbn_cli_open_device(tbn_cli *cli) {
    tbn_device_options options = tbn_cli_device_options();
    options.background = true;
    return tbn_device_open(cli->context, &options, &cli->device);
}

tbn_status tbn_cli_make_view(tbn_cli *cli, const tbn_view_options *options) {
    TBN_TRY(tbn_view_create(cli->device, cli->table, options, &cli->view));
    tbn_interrupt_defer();
    return TBN_OK;
}
