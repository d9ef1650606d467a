/* The engine at the edges of what it promises. */
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "count/view.h"
#include "support/rig.h"

static const tbn_family FAMILY = {0, 1, (const uint32_t[]){1}};

/* Column 1 numbers runs of `run` rows, and column 0 says whether that number is odd. */
static plain_table numbered_table(size_t rows, size_t run, bool weighted) {
    plain_table plain = plain_table_create(rows, 2);
    plain.state_counts[0] = 2;
    plain.state_counts[1] = (uint32_t)(rows / run);
    for (size_t row = 0; row < rows; row++) {
        plain_column(&plain, 0)[row] = (int32_t)(row / run % 2);
        plain_column(&plain, 1)[row] = (int32_t)(row / run);
    }
    if (weighted) plain.weights = must_allocate(rows, sizeof *plain.weights);
    return plain;
}

static void assert_accurate(const plain_table *plain, tbn_view *view, tbn_score_options options) {
    plain_table seen = oracle_view(plain, &(tbn_view_options){0});
    oracle_cells cells = oracle_count(&seen, (const uint32_t[]){1, 0}, 2);
    const long double exact = oracle_score(&seen, &options, &FAMILY, &cells);
    const double score = rig_score_one(view, options, FAMILY);
    ck_assert_msg(oracle_accepts(score, exact), "%s is %.12f, not %.12Lf", options.name, score,
                  exact);
    oracle_cells_destroy(&cells);
    plain_table_destroy(&seen);
}

/* Every light row adds ln 2^32 to a sum, and the heavy one adds N ln N. */
START_TEST(the_lightest_rows_and_a_heavy_one_fit_one_sum) {
    enum { ROWS = (1 << 17) - 1 };
    plain_table plain = numbered_table(ROWS, 1, true);
    for (size_t row = 0; row < ROWS; row++) plain.weights[row] = row ? 0x1p-32 : ROWS;
    rig subject = rig_create(&plain, NULL);
    tbn_score_options options = score_named("bdeu");
    options.ess = 7e-5;
    assert_accurate(&plain, subject.view, options);
    rig_destroy(&subject);
    plain_table_destroy(&plain);
}
END_TEST

/* The sums have their fewest bits, and the score is small: no error may be common to all cells. */
START_TEST(a_certain_child_is_accurate_at_the_largest_weight) {
    enum { ROWS = 2000 };
    plain_table plain = numbered_table(ROWS, 1, true);
    for (size_t row = 0; row < ROWS; row++) plain.weights[row] = 1e6 + 1009.0 * (double)row;
    rig subject = rig_create(&plain, NULL);
    tbn_score_options options = score_named("bdeu");
    for (int ess = 1; ess <= 8; ess++) {
        options.ess = ess;
        assert_accurate(&plain, subject.view, options);
    }
    rig_destroy(&subject);
    plain_table_destroy(&plain);
}
END_TEST

/* Every cell has the same count, so that all round the same way, and adds only about ln 2. */
START_TEST(equal_cells_are_accurate_at_any_weight) {
    enum { ROWS = 1000 };
    static const double totals[] = {3.3e7, 3.4e7, 3e8, 4.29e9};
    plain_table plain = numbered_table(ROWS, 1, true);
    for (size_t i = 0; i < 2 * TBN_COUNT_OF(totals); i++) {
        for (size_t row = 0; row < ROWS; row++)
            plain.weights[row] = totals[i / 2] / ROWS + (i % 2 ? 0.25 : 0);
        rig subject = rig_create(&plain, NULL);
        for (size_t score = 0; tbn_score_name(score); score++) {
            tbn_score_options options = score_named(tbn_score_name(score));
            if (strstr(options.name, "nml")) continue; /* the oracle sums over the weight */
            for (int ess = 1; ess <= 4; ess++) {
                options.ess = ess;
                assert_accurate(&plain, subject.view, options);
            }
        }
        rig_destroy(&subject);
    }
    plain_table_destroy(&plain);
}
END_TEST

/* As in a search with many interventions, each view leaves out other rows. */
START_TEST(many_views_take_turns_in_memory) {
    enum { ROWS = 1 << 18, COLUMNS = 64, VIEWS = 24 };
    static uint8_t mask[ROWS];
    plain_table plain = plain_table_create(ROWS, COLUMNS);
    for (uint32_t c = 0; c < COLUMNS; c++) plain.state_counts[c] = 2;
    for (size_t row = 0; row < ROWS; row++) plain_column(&plain, 0)[row] = (int32_t)(row % 2);
    rig subject = rig_create(&plain, NULL);
    tbn_view *views[VIEWS];
    for (size_t i = 0; i < VIEWS; i++) {
        memset(mask, 1, ROWS);
        memset(mask, 0, 2 * (i + 1));
        const tbn_view_options options = {.size = sizeof options, .mask = mask};
        must(tbn_view_derive(subject.view, &options, &views[i]));
    }
    size_t laid_out = 0;
    for (size_t i = 0; i < VIEWS; i++) {
        const double score = rig_score_one(views[i], score_named("loglik"), FAMILY);
        ck_assert_double_eq_tol(score, -log(2) * (double)(ROWS - 2 * (i + 1)), 1e-6);
    }
    for (size_t i = 0; i < VIEWS; i++) {
        laid_out += views[i]->layouts.slabs != NULL;
        tbn_view_destroy(views[i]);
    }
    ck_assert_uint_le(laid_out, 16); /* of 16 MiB and more each */
    rig_destroy(&subject);
    plain_table_destroy(&plain);
}
END_TEST

/* Two equal rows have the probability (a + 1) / (2 (2a + 1)). */
START_TEST(the_largest_pseudo_counts_are_accurate) {
    enum { PAIRS = 4000 };
    plain_table plain = numbered_table(2 * (size_t)PAIRS, 2, false);
    rig subject = rig_create(&plain, NULL);
    tbn_score_options options = score_named("bd");
    for (int i = 0; i < 40; i++) {
        const long double a = options.pseudo_count = 1e6 - 2.3e4 * i;
        const long double exact = PAIRS * logl((a + 1) / (4 * a + 2));
        const double score = rig_score_one(subject.view, options, FAMILY);
        ck_assert_msg(oracle_accepts(score, exact), "%Lg gives %.9f, not %.9Lf", a, score, exact);
    }
    options.pseudo_count = 9.77e8;
    assert_fails(rig_context(), tbn_score_options_check(rig_context(), &options),
                 TBN_ERROR_ARGUMENT, "at most 1e6");
    rig_destroy(&subject);
    plain_table_destroy(&plain);
}
END_TEST

/* Under this limit, a job has room for fewer cells than the view has planes. */
START_TEST(a_view_may_have_more_planes_than_fit_a_job) {
    tbn_random random = tbn_random_start(2, 0);
    plain_table plain = synthetic_table(&random, 600, 1100, (const uint32_t[]){32, 0});
    tbn_device *device = rig_open(rig_context(), TBN_SHAPE_AUTO, 1);
    tbn_table *table;
    must(plain_table_export(rig_context(), &plain, &table));
    tbn_view_options options;
    tbn_view_options_init(&options);
    for (; options.method <= TBN_METHOD_SCAN; options.method++) {
        tbn_view *view;
        must(tbn_view_create(device, table, &options, &view));
        assert_accurate(&plain, view, score_named("bic"));
        tbn_view_destroy(view);
    }
    tbn_table_destroy(table);
    tbn_device_close(device);
    plain_table_destroy(&plain);
}
END_TEST

START_TEST(repeats_of_a_family_have_its_score) {
    enum { REPEATS = 203 };
    plain_table plain = numbered_table(999, 3, false);
    tbn_family families[REPEATS];
    for (size_t i = 0; i < REPEATS; i++) families[i] = FAMILY;
    tbn_view_options options;
    tbn_view_options_init(&options);
    for (options.method = TBN_METHOD_HISTOGRAM; options.method <= TBN_METHOD_HASH;
         options.method++) {
        rig subject = rig_create(&plain, &options);
        double scores[REPEATS];
        rig_score(subject.view, score_named("k2"), families, REPEATS, scores);
        for (size_t i = 0; i < REPEATS; i++) ck_assert(oracle_accepts(scores[i], -333 * logl(4)));
        rig_destroy(&subject);
    }
    plain_table_destroy(&plain);
}
END_TEST

static bool cancel_at_zero(void *polls_left) {
    return --*(int *)polls_left == 0;
}

/* A device that seems this slow gets a launch for every 512 rows. */
START_TEST(one_long_job_can_be_cancelled) {
    int polls_left = 0;
    tbn_context *context =
        tbn_context_create(&(tbn_callbacks){.cancelled = cancel_at_zero, .data = &polls_left});
    tbn_device *device = rig_open(context, TBN_SHAPE_AUTO, 0);
    device->kernels[0].rates.work[TBN_HISTOGRAM] = 1e5;
    plain_table plain = numbered_table(40000, 4000, false);
    tbn_table *table;
    tbn_view *view;
    tbn_scorer *scorer;
    double score;
    const tbn_view_options options = {.size = sizeof options, .method = TBN_METHOD_HISTOGRAM};
    assert_ok(context, plain_table_export(context, &plain, &table));
    assert_ok(context, tbn_view_create(device, table, &options, &view));
    assert_ok(context, tbn_scorer_create(view, NULL, &scorer));
    polls_left = 5;
    ck_assert_int_eq(tbn_scorer_score(scorer, &FAMILY, 1, &score), TBN_CANCELLED);
    assert_ok(context, tbn_scorer_score(scorer, &FAMILY, 1, &score));
    ck_assert(oracle_accepts(score, -10 * logl(40000) / 2));
    tbn_scorer_destroy(scorer);
    tbn_view_destroy(view);
    tbn_table_destroy(table);
    plain_table_destroy(&plain);
    tbn_device_close(device);
    tbn_context_destroy(context);
}
END_TEST

static bool names_spawn(tbn_status status) {
    return status == TBN_ERROR_DEVICE && strstr(tbn_context_message(rig_context()), "spawn");
}

/* The driver's threads are not in the child, so whatever waited for them would wait for ever. */
START_TEST(a_forked_child_is_refused) {
    plain_table plain = numbered_table(10, 2, false);
    rig subject = rig_create(&plain, NULL);
    tbn_scorer *scorer;
    must(tbn_scorer_create(subject.view, NULL, &scorer));
    const pid_t child = fork();
    if (child == 0) {
        double score;
        tbn_view *view;
        tbn_device *device;
        (void)signal(SIGALRM, SIG_DFL);
        alarm(10);
        const bool refused = names_spawn(tbn_scorer_score(scorer, &FAMILY, 1, &score)) &&
                             names_spawn(tbn_view_derive(subject.view, NULL, &view)) &&
                             names_spawn(tbn_device_open(rig_context(), NULL, &device));
        tbn_scorer_destroy(scorer);
        rig_destroy(&subject);
        tbn_device_close(rig_device(TBN_SHAPE_AUTO));
        _exit(!refused);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    tbn_scorer_destroy(scorer);
    rig_destroy(&subject);
    plain_table_destroy(&plain);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("engine limits");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, the_lightest_rows_and_a_heavy_one_fit_one_sum);
    tcase_add_test(tests, a_certain_child_is_accurate_at_the_largest_weight);
    tcase_add_test(tests, equal_cells_are_accurate_at_any_weight);
    tcase_add_test(tests, many_views_take_turns_in_memory);
    tcase_add_test(tests, the_largest_pseudo_counts_are_accurate);
    tcase_add_test(tests, repeats_of_a_family_have_its_score);
    tcase_add_test(tests, one_long_job_can_be_cancelled);
    tcase_add_test(tests, a_forked_child_is_refused);
    tcase_add_test(tests, a_view_may_have_more_planes_than_fit_a_job);
    suite_add_tcase(suite, tests);
    return suite;
}
