/* Two PoCL devices opened as one: a pool of threads, and a single thread. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/view.h"
#include "device/discovery.h"
#include "support/rig.h"

enum { ROWS = 3000, COLUMNS = 24, FAMILIES = 3000, MOST_PARENTS = 4 };

static struct {
    tbn_device *all;
    plain_table plain;
    rig one;
    tbn_view *view;
} f;

static void open_all(void) {
    setenv("POCL_DEVICES", "pthread basic", 1);
    tbn_device_options options;
    tbn_device_options_init(&options);
    options.device = "all";
    must(tbn_device_open(rig_context(), &options, &f.all));
    tbn_random random = tbn_random_start(7, 0);
    f.plain = synthetic_table(&random, ROWS, COLUMNS, (const uint32_t[]){2, 3, 5, 40, 0});
    f.one = rig_create(&f.plain, NULL);
    must(tbn_view_create(f.all, f.one.table, NULL, &f.view));
}

static void close_all(void) {
    tbn_view_destroy(f.view);
    rig_destroy(&f.one);
    plain_table_destroy(&f.plain);
    tbn_device_close(f.all);
}

static void assert_shared(const tbn_view *view) {
    ck_assert_ptr_nonnull(view->twin);
    double requests = 0, most = 0;
    for (; view; view = view->twin) {
        requests += view->requests;
        most = TBN_MAX(most, view->requests);
    }
    ck_assert_double_lt(most, requests);
}

static void assert_same_scores(tbn_view *one, tbn_view *several, const char *name) {
    static uint32_t parents[FAMILIES][MOST_PARENTS];
    static tbn_family families[FAMILIES];
    static double expected[FAMILIES], found[FAMILIES];
    tbn_random random = tbn_random_start(8, 0);
    for (uint32_t i = 0; i < FAMILIES; i++) {
        families[i] = (tbn_family){i % COLUMNS, i % (MOST_PARENTS + 1), parents[i]};
        for (uint32_t k = 0, column = families[i].child; k < MOST_PARENTS; k++)
            parents[i][k] = (column += 1 + (uint32_t)tbn_random_below(&random, 5)) % COLUMNS;
    }
    rig_score(one, score_named(name), families, FAMILIES, expected);
    rig_score(several, score_named(name), families, FAMILIES, found);
    ck_assert_mem_eq(found, expected, sizeof found);
    assert_shared(several);
}

START_TEST(a_list_has_the_same_bits) {
    assert_same_scores(f.one.view, f.view, tbn_score_name((size_t)_i));
}
END_TEST

START_TEST(a_derived_view_has_the_same_bits) {
    static double weights[ROWS];
    for (size_t row = 0; row < ROWS; row++) weights[row] = (double)(row % 4);
    const tbn_view_options options = {.size = sizeof options, .weights = weights};
    tbn_view *one, *several;
    must(tbn_view_derive(f.one.view, &options, &one));
    must(tbn_view_derive(f.view, &options, &several));
    assert_same_scores(one, several, "bdeu");
    tbn_view_destroy(one);
    tbn_view_destroy(several);
}
END_TEST

static tbn_status digest_scores(void *data, const tbn_score_block *block) {
    uint64_t *digest = data, bits;
    for (size_t i = 0; i < block->count * block->size; i++) {
        memcpy(&bits, &block->scores[i], sizeof bits);
        *digest = *digest * 1000003 + bits;
    }
    return TBN_OK;
}

START_TEST(a_sweep_has_the_same_bits_in_the_same_order) {
    tbn_view *views[] = {f.one.view, NULL};
    uint64_t digests[] = {0, 0};
    must(tbn_view_derive(f.view, NULL, &views[1]));
    const tbn_score_options options = score_named("bds");
    for (size_t i = 0; i < 2; i++) {
        tbn_scorer *scorer;
        must(tbn_scorer_create(views[i], &options, &scorer));
        must(tbn_scorer_score_all(scorer, 2, digest_scores, &digests[i]));
        tbn_scorer_destroy(scorer);
    }
    ck_assert_uint_eq(digests[0], digests[1]);
    assert_shared(views[1]);
    tbn_view_destroy(views[1]);
}
END_TEST

START_TEST(hardware_that_two_drivers_show_counts_once) {
    enum { NVIDIA = 0x10de, AMD = 0x1002 };
    static const struct {
        size_t platform;
        cl_uint vendor;
        bool is_cpu;
        double merit;
        bool in_all;
    } machine[] = {{0, NVIDIA, false, 9, true},  {0, NVIDIA, false, 7, true},
                   {1, AMD, false, 8, true},     {2, AMD, false, 6, false},
                   {2, 0x10005, true, 1, false}, {3, AMD, true, 2, true},
                   {3, NVIDIA, false, 8, false}};
    static char handles[TBN_COUNT_OF(machine)];
    static tbn_found_devices list = {.count = TBN_COUNT_OF(machine) + 1};
    for (size_t i = 0; i < TBN_COUNT_OF(machine); i++)
        list.devices[i] = (tbn_found_device){.platform = (void *)&handles[machine[i].platform],
                                             .id = (void *)&handles[i],
                                             .vendor = machine[i].vendor,
                                             .is_cpu = machine[i].is_cpu,
                                             .merit = machine[i].merit};
    list.devices[TBN_COUNT_OF(machine)] = list.devices[0]; /* a driver that is listed twice */
    tbn_devices_mark_distinct(&list);
    for (size_t i = 0; i < list.count; i++)
        ck_assert_int_eq(list.devices[i].info.in_all,
                         i < TBN_COUNT_OF(machine) && machine[i].in_all);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("several devices");
    TCase *tests = tcase_create("all");
    int scores = 0;
    while (tbn_score_name((size_t)scores)) scores++;
    tcase_add_unchecked_fixture(tests, open_all, close_all);
    tcase_add_loop_test(tests, a_list_has_the_same_bits, 0, scores);
    tcase_add_test(tests, a_derived_view_has_the_same_bits);
    tcase_add_test(tests, a_sweep_has_the_same_bits_in_the_same_order);
    tcase_add_test(tests, hardware_that_two_drivers_show_counts_once);
    suite_add_tcase(suite, tests);
    return suite;
}
