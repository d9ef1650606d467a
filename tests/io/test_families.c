#include "support/suite.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static tbn_context *context;
static tbn_table *table;

/* What the callback saw: the start of the list as "child:parents;", and totals. */
static char seen[256];
static size_t family_count, batch_count, parent_sum;

static void set_up(void) {
    static const int32_t codes[] = {0};
    const tbn_column columns[] = {{"A", codes, 1, NULL},
                                  {"B", codes, 1, NULL},
                                  {"dose, \"mg\"", codes, 1, NULL},
                                  {"=x", codes, 1, NULL}};
    context = tbn_context_create(NULL);
    assert_ok(context, tbn_table_create(context, columns, 4, 1, NULL, &table));
}

static void tear_down(void) {
    tbn_table_destroy(table);
    tbn_context_destroy(context);
}

static void note(char character) {
    const size_t length = strlen(seen);
    if (length + 1 < sizeof seen) seen[length] = character;
}

static tbn_status take(void *data, const tbn_family *families, size_t count) {
    (void)data;
    for (size_t i = 0; i < count; i++) {
        note((char)('0' + families[i].child));
        note(':');
        for (uint32_t k = 0; k < families[i].parent_count; k++) {
            note((char)('0' + families[i].parents[k]));
            parent_sum += families[i].parents[k];
        }
        note(';');
    }
    family_count += count;
    batch_count++;
    return TBN_OK;
}

static tbn_status read_repeated(const char *text, size_t size, size_t repeats) {
    memset(seen, 0, sizeof seen);
    family_count = batch_count = parent_sum = 0;
    FILE *file = tmpfile();
    ck_assert_ptr_nonnull(file);
    for (size_t i = 0; i < repeats; i++) fwrite(text, 1, size, file);
    fflush(file);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
    const tbn_status status = tbn_families_read(context, table, path, take, NULL);
    fclose(file);
    return status;
}

#define READ(literal) read_repeated(literal, sizeof(literal) - 1, 1)

START_TEST(lists_as_people_save_them) {
    static const char *const forms[] = {
        "A\tB\tdose, \"mg\"\n=x\n",
        "A\tB\tdose, \"mg\"\n=x",
        "A\tB\tdose, \"mg\"\r=x\r",
        "\xef\xbb\xbf\"A\"\tB\t\"dose, \"\"mg\"\"\"\r\n'=x\t\t\r\n",
        "\n A \t\tB\tdose, \"mg\" \n \t\n=x\n\n",
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        assert_ok(context, read_repeated(forms[i], strlen(forms[i]), 1));
        ck_assert_str_eq(seen, "0:12;3:;");
    }
}
END_TEST

START_TEST(faults_name_their_line) {
    assert_fails(context, READ("A\r\n\r\nC\r\n"), TBN_ERROR_INPUT, "line 3");
    assert_fails(context, READ("\tA\tB"), TBN_ERROR_INPUT, "line 1: the first field, the child");
    assert_fails(context, READ("A\tB\tA"), TBN_ERROR_INPUT, "line 1: 'A' is among its own");
    assert_fails(context, READ("B\nA\tB\tB"), TBN_ERROR_INPUT, "line 2: 'B' is named twice");
    assert_fails(context, READ("A\n\xe9\n"), TBN_ERROR_INPUT, "line 2: the text is not UTF-8");
    assert_fails(context, READ("A\0\n\0"), TBN_ERROR_INPUT, "line 1: the text is not UTF-8");
    assert_fails(context, read_repeated("AAAAAAAAAAAAAAAA", 16, 1100000), TBN_ERROR_LIMIT,
                 "line 1: the line is longer");
}
END_TEST

START_TEST(a_long_list_arrives_whole_in_batches) {
    static const char line[] = "A\tdose, \"mg\"\tB\r\n=x\tB\r\n";
    const size_t repeats = 800000; /* past the buffer and the batch */
    assert_ok(context, read_repeated(line, strlen(line), repeats));
    ck_assert_uint_eq(family_count, 2 * repeats);
    ck_assert_uint_eq(parent_sum, 4 * repeats);
    ck_assert_uint_eq(batch_count, 2);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("families");
    TCase *cases = tcase_create("list");
    tcase_add_unchecked_fixture(cases, set_up, tear_down);
    tcase_add_test(cases, lists_as_people_save_them);
    tcase_add_test(cases, faults_name_their_line);
    tcase_add_test(cases, a_long_list_arrives_whole_in_batches);
    suite_add_tcase(suite, cases);
    return suite;
}
