/* Runs each fuzz target on its folder of cases/: seeds, and every input that once showed a fault.
 */
#include <glob.h>
#include <stdlib.h>

#include "fuzz/targets.h"
#include "support/suite.h"

START_TEST(replays_its_cases) {
    const fuzz_target *target = &fuzz_targets[_i];
    static char bytes[1 << 16];
    snprintf(bytes, sizeof bytes, TEST_SOURCE_DIR "/tests/fuzz/cases/%s/*", target->name);
    glob_t cases;
    ck_assert_msg(glob(bytes, 0, NULL, &cases) == 0, "%s has no cases", target->name);
    for (char **path = cases.gl_pathv; *path; path++) {
        FILE *file = fopen(*path, "rb");
        ck_assert(file);
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        ck_assert(feof(file) && fclose(file) == 0);
        fprintf(stderr, "%s\n", *path); /* a fault aborts */
        ck_assert_msg(fuzz_run(target, bytes, size), "%s is not for this target", *path);
    }
    globfree(&cases);
}
END_TEST

Suite *test_suite(void) {
    int count = 0;
    while (fuzz_targets[count].name) count++;
    Suite *suite = suite_create("replay");
    TCase *cases = tcase_create("cases");
    tcase_add_loop_test(cases, replays_its_cases, 0, count);
    suite_add_tcase(suite, cases);
    return suite;
}
