/* The context and devices that a test program shares, and small tables on them.
 *
 * $TALLYBN_TEST_DEVICE selects the device, as --device does. If $TALLYBN_TEST_PLATFORM is set, the
 * device's platform must have it in its name, so that a run cannot fall back to another driver. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "support/suite.h"
#include "support/synthetic.h"

/* Fails the test with the shared context's message unless `call` succeeds. */
#define must(call) assert_ok(rig_context(), call)

tbn_context *rig_context(void);

/* Open until the program ends. */
tbn_device *rig_device(tbn_shape shape);

/* A device for the caller to close. */
tbn_device *rig_open(tbn_context *context, tbn_shape shape, uint64_t memory_limit);

typedef struct rig {
    tbn_table *table;
    tbn_view *view;
} rig;

/* A copy of `plain` on the shared device. `options` may be NULL. */
rig rig_create(const plain_table *plain, const tbn_view_options *options);
void rig_destroy(rig *subject);

/* The default options of the score `name`. */
tbn_score_options score_named(const char *name);

/* Scores families with a scorer of their own. */
void rig_score(tbn_view *view, tbn_score_options options, const tbn_family *families, size_t count,
               double *scores);
double rig_score_one(tbn_view *view, tbn_score_options options, tbn_family family);

/* Writes the path of a file of the optional shared material, or says that it is absent. */
bool rig_find_shared(const char *name, char *path, size_t size);

#endif
