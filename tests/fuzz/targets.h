/* A fuzz target for each parser. fuzzer.c gives them to libFuzzer, and test_replay.c runs them on
 * the files of cases/. A target aborts if it finds a fault. */
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include <tallybn/tallybn.h>

typedef struct fuzz_input {
    tbn_context *context;
    const char *path; /* of a file that holds the bytes */
    const char *text; /* the same, with a NUL after them */
    size_t size;
} fuzz_input;

typedef struct fuzz_target {
    const char *name;
    /* Returns false for an input that belongs to another target. */
    bool (*run)(const fuzz_input *input);
} fuzz_target;

/* Ends with {0}. */
extern const fuzz_target fuzz_targets[];

bool fuzz_run(const fuzz_target *target, const void *bytes, size_t size);

#endif
