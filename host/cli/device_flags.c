#include "cli/cli.h"

#include <string.h>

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
    options.device = selector;
    options.kernel_shape = (tbn_shape)shape.index;
    return options;
}

/* The default device and its like. Those of other drivers may be the same hardware again. */
static bool is_like(const tbn_device_info *device, const tbn_device_info *chosen) {
    return !device->skipped && !strcmp(device->platform, chosen->platform) &&
           (chosen->is_gpu ? device->is_gpu : !strcmp(device->name, chosen->name));
}

/* The processes of a host take its devices in turn. */
static tbn_status take_own_device(tbn_cli *cli, tbn_device_options *options) {
    enum { MOST_DEVICES = 64 };
    static char index[24];
    tbn_device_info devices[MOST_DEVICES];
    size_t count, chosen = 0;
    TBN_TRY(tbn_device_list(cli->context, devices, MOST_DEVICES, &count));
    if (count > MOST_DEVICES) count = MOST_DEVICES;
    while (chosen < count && !devices[chosen].is_default) chosen++;
    if (chosen == count || (selector && !devices[chosen].is_gpu)) return TBN_OK;
    size_t own = chosen;
    for (uint32_t passed = 0; passed < cli->cluster->place;) {
        own = (own + 1) % count;
        passed += is_like(&devices[own], &devices[chosen]);
    }
    snprintf(index, sizeof index, "%zu", own);
    options->device = index;
    return TBN_OK;
}

tbn_status tbn_cli_open_device(tbn_cli *cli) {
    tbn_device_options options = tbn_cli_device_options();
    if (cli->cluster && cli->cluster->place > 0 && (!selector || !strcmp(selector, "gpu")))
        TBN_TRY(take_own_device(cli, &options));
    options.background = true;
    return tbn_device_open(cli->context, &options, &cli->device);
}

tbn_status tbn_cli_make_view(tbn_cli *cli, const tbn_view_options *options) {
    TBN_TRY(tbn_view_create(cli->device, cli->table, options, &cli->view));
    tbn_interrupt_defer();
    return TBN_OK;
}
