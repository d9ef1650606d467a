#include "device/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "device/store.h"

enum { LONGEST_OPTIONS = 1024 };

static uint64_t program_key(const tbn_driver *driver, const char *source, const char *options) {
    const char *const parts[] = {source, options, driver->info.name, driver->info.platform,
                                 driver->info.driver};
    uint64_t key = 0;
    for (size_t i = 0; i < TBN_COUNT_OF(parts); i++)
        key = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), key);
    return key;
}

static cl_program load(tbn_driver *driver, uint64_t key, const char *options, bool *damaged) {
    size_t size;
    unsigned char *binary = tbn_store_load(key, "program", &size, damaged);
    if (!binary) return NULL;
    const unsigned char *binaries[] = {binary};
    cl_program program =
        clCreateProgramWithBinary(driver->handle, 1, &driver->id, &size, binaries, NULL, NULL);
    free(binary);
    if (!program || clBuildProgram(program, 1, &driver->id, options, NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

static tbn_status report_log(tbn_driver *driver, cl_program program) {
    size_t size = 0;
    char *log;
    clGetProgramBuildInfo(program, driver->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    TBN_TRY(TBN_ALLOCATE(driver->context, log, size + 1));
    clGetProgramBuildInfo(program, driver->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    tbn_set_message(driver->context, "the driver of %s cannot build the kernels:\n%s",
                    driver->info.name, log);
    free(log);
    return TBN_ERROR_DEVICE;
}

tbn_status tbn_program_build(tbn_driver *driver, const char *source, const char *options,
                             tbn_program *program) {
    program->key = program_key(driver, source, options);
    bool damaged = false;
    program->handle = load(driver, program->key, options, &damaged);
    program->cached = program->handle != NULL;
    if (program->cached) return TBN_OK;
    /* What damaged our cache may have reached the driver's, where PoCL would abort on it. Options
     * that were never used before make the driver pass that over. */
    char afresh[LONGEST_OPTIONS];
    if (damaged && snprintf(afresh, sizeof afresh, "%s -DTBN_REBUILT=%.9f", options, tbn_now()) <
                       LONGEST_OPTIONS)
        options = afresh;
    cl_int code;
    program->handle = clCreateProgramWithSource(driver->handle, 1, &source, NULL, &code);
    TBN_TRY(tbn_driver_check(driver, code, "clCreateProgramWithSource"));
    code = clBuildProgram(program->handle, 1, &driver->id, options, NULL, NULL);
    if (code == CL_BUILD_PROGRAM_FAILURE) return report_log(driver, program->handle);
    return tbn_driver_check(driver, code, "clBuildProgram");
}

void tbn_program_save(const tbn_program *program) {
    size_t size = 0;
    clGetProgramInfo(program->handle, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = size ? malloc(size) : NULL;
    if (binary && clGetProgramInfo(program->handle, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                   NULL) == CL_SUCCESS)
        tbn_store_save(program->key, "program", binary, size);
    free(binary);
}
