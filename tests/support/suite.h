/* What every Check program shares. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <check.h>
#include <tallybn/tallybn.h>

/* Each test program defines this. */
Suite *test_suite(void);

/* Fails the test with the library's message unless `call` succeeds. */
#define assert_ok(context, call) ck_assert_msg((call) == TBN_OK, "%s", tbn_context_message(context))

/* Fails the test unless `call` returns `expected` with a message that holds `words`. */
#define assert_fails(context, call, expected, words)                                               \
    check_failure(context, call, expected, words, __LINE__)
void check_failure(const tbn_context *context, tbn_status status, tbn_status expected,
                   const char *words, int line);

#endif
