#include "support/suite.h"

#include <stdlib.h>
#include <string.h>

void check_failure(const tbn_context *context, tbn_status status, tbn_status expected,
                   const char *words, int line) {
    const char *message = tbn_context_message(context);
    ck_assert_msg(status == expected && strstr(message, words),
                  "line %d: expected status %d with \"%s\", got %d with \"%s\"", line, expected,
                  words, status, message);
}

/* Tests run in this process, so that they can share an open device. CTest limits their time. */
int main(void) {
    SRunner *runner = srunner_create(test_suite());
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
