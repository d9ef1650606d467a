/* tallybn devices */
#include "cli/cli.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_DEVICES = 256 };

static void print_device(size_t index, const tbn_device_info *info) {
    printf("%zu  %s%s\n", index, info->name, info->is_default ? " (default)" : "");
    printf("   %s, %" PRIu32 " compute units, %.1f GiB; %s, driver %s\n",
           info->is_gpu ? "GPU" : "CPU", info->compute_units, (double)info->memory / (1 << 30),
           info->platform, info->driver);
    fflush(stdout); /* the self-test may take seconds */
}

/* Returns why the device failed, or NULL. */
static const char *test_device(tbn_cli *cli, size_t index) {
    char selector[24];
    snprintf(selector, sizeof selector, "%zu", index);
    tbn_device_options options = tbn_cli_device_options();
    options.device = selector;
    options.retest = true;
    tbn_device *device = NULL;
    const tbn_status status = tbn_device_open(cli->context, &options, &device);
    tbn_device_close(device);
    return status == TBN_OK ? NULL : tbn_context_message(cli->context);
}

static json_t *describe(size_t index, const tbn_device_info *info, const char *fault) {
    const char *self_test = fault ? "failed" : "passed";
    return json_pack("{s:I, s:s, s:s, s:s, s:s, s:b, s:b, s:I, s:I, s:s?, s:s?, s:s?}", "index",
                     (json_int_t)index, "name", info->name, "platform", info->platform, "driver",
                     info->driver, "type", info->is_gpu ? "gpu" : "cpu", "default",
                     info->is_default, "in_all", info->in_all, "compute_units",
                     (json_int_t)info->compute_units, "memory", (json_int_t)info->memory, "skipped",
                     info->skipped, "self_test", info->skipped ? NULL : self_test, "fault", fault);
}

/* Whether --device leaves this device in. Cards of one name count as one choice. */
static bool is_chosen(const tbn_cli *cli, const tbn_device_info *info) {
    const char *selector = tbn_cli_device_options().device;
    if (!selector) return true;
    if (strcasecmp(selector, "all") == 0) return info->in_all;
    const tbn_device_info *chosen = tbn_device_describe(cli->device);
    return !strcmp(chosen->name, info->name) && !strcmp(chosen->platform, info->platform);
}

static tbn_status run(tbn_cli *cli) {
    static tbn_device_info devices[MAX_DEVICES];
    size_t count = 0;
    TBN_TRY(tbn_device_list(cli->context, devices, MAX_DEVICES, &count));
    const tbn_device_options options = tbn_cli_device_options();
    if (options.device) TBN_TRY(tbn_device_open(cli->context, &options, &cli->device));
    TBN_TRY(tbn_cli_report(cli, "{s:[]}", "devices"));

    size_t passed = 0, failed = 0;
    for (size_t i = 0; i < count && i < MAX_DEVICES; i++) {
        const tbn_device_info *info = &devices[i];
        if (!is_chosen(cli, info)) continue;
        if (!cli->json) print_device(i, info);
        const char *fault = info->skipped ? NULL : test_device(cli, i);
        passed += !info->skipped && !fault;
        failed += fault != NULL;
        tbn_cli_clear_progress();
        if (cli->json) {
            json_t *list = json_object_get(cli->report, "devices");
            if (json_array_append_new(list, describe(i, info, fault)))
                return tbn_cli_no_memory(cli);
        } else if (info->skipped) {
            printf("   skipped: %s\n", info->skipped);
        } else {
            printf("   self-test %s%s\n", fault ? "failed: " : "passed", fault ? fault : "");
        }
    }
    if (passed && !failed) return TBN_OK;
    TBN_TRY(tbn_cli_finish_output(cli)); /* the list says what is wrong */
    return tbn_cli_fail(cli, TBN_ERROR_DEVICE, "%s",
                        failed ? "a device failed its self-test" : "no device can be used");
}

const tbn_command tbn_devices_command = {
    .name = "devices",
    .summary = "list the OpenCL devices and test them",
    .usage = "",
    .description = "Lists the OpenCL devices, says which is the default and why any is skipped, "
                   "and runs each one's self-test. This also builds the kernels and measures the "
                   "device again, which takes seconds.",
    .examples = "tallybn devices\n"
                "tallybn devices --device gpu --json",
    .groups = {&tbn_device_flags},
    .run = run,
};
