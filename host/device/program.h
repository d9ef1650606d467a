/* Builds OpenCL programs, or takes them from the cache. */
#ifndef TBN_DEVICE_PROGRAM_H
#define TBN_DEVICE_PROGRAM_H

#include "device/driver.h"

typedef struct tbn_program {
    cl_program handle;
    uint64_t key; /* in the store: of the source, the options, the device and its driver */
    bool cached;
} tbn_program;

TBN_MUST_CHECK tbn_status tbn_program_build(tbn_driver *driver, const char *source,
                                            const char *options, tbn_program *program);

/* Adds a program to the cache. Call it once the program has run, and has passed its self-test. */
void tbn_program_save(const tbn_program *program);

#endif
