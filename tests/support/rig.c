#include "support/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

tbn_context *rig_context(void) {
    static tbn_context *context;
    if (!context) context = tbn_context_create(NULL);
    if (!context) abort();
    return context;
}

tbn_device *rig_open(tbn_context *context, tbn_shape shape, uint64_t memory_limit) {
    tbn_device_options options;
    tbn_device_options_init(&options);
    options.device = getenv("TALLYBN_TEST_DEVICE");
    options.kernel_shape = shape;
    options.memory_limit = memory_limit;
    tbn_device *device;
    assert_ok(context, tbn_device_open(context, &options, &device));
    const char *wanted = getenv("TALLYBN_TEST_PLATFORM");
    const char *platform = tbn_device_describe(device)->platform;
    ck_assert_msg(!wanted || strstr(platform, wanted), "the platform is %s", platform);
    return device;
}

tbn_device *rig_device(tbn_shape shape) {
    static tbn_device *devices[TBN_SHAPE_GPU + 1];
    if (!devices[shape]) devices[shape] = rig_open(rig_context(), shape, 0);
    return devices[shape];
}

rig rig_create(const plain_table *plain, const tbn_view_options *options) {
    rig subject;
    must(plain_table_export(rig_context(), plain, &subject.table));
    must(tbn_view_create(rig_device(TBN_SHAPE_AUTO), subject.table, options, &subject.view));
    return subject;
}

void rig_destroy(rig *subject) {
    tbn_view_destroy(subject->view);
    tbn_table_destroy(subject->table);
}

tbn_score_options score_named(const char *name) {
    tbn_score_options options;
    tbn_score_options_init(&options);
    options.name = name;
    return options;
}

void rig_score(tbn_view *view, tbn_score_options options, const tbn_family *families, size_t count,
               double *scores) {
    tbn_scorer *scorer;
    must(tbn_scorer_create(view, &options, &scorer));
    must(tbn_scorer_score(scorer, families, count, scores));
    tbn_scorer_destroy(scorer);
}

double rig_score_one(tbn_view *view, tbn_score_options options, tbn_family family) {
    double score;
    rig_score(view, options, &family, 1, &score);
    return score;
}

bool rig_find_shared(const char *name, char *path, size_t size) {
    (void)snprintf(path, size, "%s/../shared/%s", TEST_SOURCE_DIR, name);
    if (access(path, R_OK) == 0) return true;
    (void)printf("SKIPPED: ../shared/%s is absent\n", name);
    return false;
}
