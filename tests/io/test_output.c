#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/csv_guard.h"
#include "support/suite.h"

static tbn_context *context;
static char folder[32];

static void enter_folder(void) {
    context = tbn_context_create(NULL);
    memcpy(folder, "output-XXXXXX", sizeof "output-XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
}

/* Fails if a temporary file was left behind. */
static void leave_folder(void) {
    unlink("file");
    unlink("link");
    ck_assert(chdir("..") == 0 && rmdir(folder) == 0);
    tbn_context_destroy(context);
}

static tbn_status write_text(const char *path, const char *text, bool commit) {
    tbn_output *output;
    tbn_status status = tbn_output_open(context, path, &output);
    if (status == TBN_OK) (void)fputs(text, tbn_output_stream(output));
    if (status == TBN_OK && commit) status = tbn_output_commit(output);
    tbn_output_destroy(output);
    return status;
}

static void assert_holds(const char *path, const char *expected) {
    char text[32] = {0};
    FILE *file = fopen(path, "r");
    ck_assert(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    ck_assert_str_eq(text, expected);
}

START_TEST(only_a_commit_replaces_the_file) {
    assert_ok(context, write_text("file", "old", true));
    ck_assert(chmod("file", 0640) == 0);
    assert_ok(context, write_text("file", "half", false));
    assert_holds("file", "old");
    assert_ok(context, write_text("file", "new", true));
    assert_holds("file", "new");
    struct stat status;
    ck_assert(stat("file", &status) == 0 && (status.st_mode & 0777) == 0640);
}

START_TEST(a_link_stays_a_link) {
    ck_assert(symlink("file", "link") == 0);
    assert_ok(context, write_text("link", "first", true));
    assert_ok(context, write_text("link", "second", true));
    assert_holds("file", "second");
}

START_TEST(failures_name_the_file_and_the_cause) {
    assert_fails(context, write_text("/dev/full", "text", true), TBN_ERROR_IO,
                 "cannot write /dev/full: No space");
    assert_fails(context, write_text("no/file", "text", true), TBN_ERROR_IO, "no/file: No such");
    assert_fails(context, write_text(".", "text", true), TBN_ERROR_IO, "Is a directory");
}

static const char *const fields[][2] = {
    {"plain", "plain"},     {"=1+1", "'=1+1"},      {"'=1+1", "''=1+1"},    {"@a", "'@a"},
    {"-1.5e-3", "-1.5e-3"}, {"-1+1", "'-1+1"},      {"-e1", "'-e1"},        {"+", "+"},
    {"'tis", "'tis"},       {"a\"b", "\"a\"\"b\""}, {"(0,5]", "\"(0,5]\""}, {" a", "\" a\""}};

START_TEST(fields_stay_text) {
    char text[32] = {0};
    FILE *stream = fmemopen(text, sizeof text, "w");
    tbn_csv_write_field(stream, fields[_i][0], ',');
    ck_assert(fclose(stream) == 0);
    ck_assert_str_eq(text, fields[_i][1]);
    if (text[0] != '"')
        ck_assert_str_eq(text + tbn_csv_has_guard(text, strlen(text)), fields[_i][0]);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("output");
    TCase *cases = tcase_create("output");
    tcase_add_checked_fixture(cases, enter_folder, leave_folder);
    tcase_add_test(cases, only_a_commit_replaces_the_file);
    tcase_add_test(cases, a_link_stays_a_link);
    tcase_add_test(cases, failures_name_the_file_and_the_cause);
    tcase_add_loop_test(cases, fields_stay_text, 0, sizeof fields / sizeof *fields);
    suite_add_tcase(suite, cases);
    return suite;
}
