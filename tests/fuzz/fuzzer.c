/* libFuzzer's entry points. $FUZZ_TARGET names the target; without it, the names are listed. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/targets.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const fuzz_target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *name = getenv("FUZZ_TARGET");
    for (target = fuzz_targets; target->name; target++) {
        if (!name) puts(target->name);
        if (name && strcmp(name, target->name) == 0) return 0;
    }
    if (name) fprintf(stderr, "There is no target named %s\n", name);
    exit(name ? EXIT_FAILURE : EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    fuzz_run(target, bytes, size);
    return 0;
}
