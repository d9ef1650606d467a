/* Wrong calls, failing callbacks and cancellation. Each must leave the engine fit for use. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/rig.h"

enum { ROWS = 200, COLUMNS = 12 };

static const tbn_family FAMILY = {0, 2, (const uint32_t[]){1, 2}};
static const tbn_set SET = {(const uint32_t[]){2, 0}, 2};

/* A context of its own, so that notices and cancellation can be watched. */
static struct {
    tbn_context *context;
    tbn_device *device;
    plain_table plain;
    tbn_table *table;
    tbn_view *view;
    tbn_scorer *scorer;
    double score; /* of FAMILY */
    bool cancelled;
    char notice[256];
} f;

static void on_notice(void *data, const char *text) {
    (void)data;
    strncpy(f.notice, text, sizeof f.notice - 1);
}

static bool on_poll(void *data) {
    (void)data;
    return f.cancelled;
}

static void open_all(void) {
    f.context = tbn_context_create(&(tbn_callbacks){.notice = on_notice, .cancelled = on_poll});
    f.device = rig_open(f.context, TBN_SHAPE_AUTO, 0);
    tbn_random random = tbn_random_start(1, 0);
    f.plain = synthetic_table(&random, ROWS, COLUMNS, (const uint32_t[]){2, 3, 4, 0});
    for (size_t row = 0; row < 17; row++) plain_column(&f.plain, COLUMNS - 1)[row] = -1;
    assert_ok(f.context, plain_table_export(f.context, &f.plain, &f.table));
    assert_ok(f.context, tbn_view_create(f.device, f.table, NULL, &f.view));
    tbn_score_options options = score_named("bdeu");
    options.cache_bytes = 0;
    assert_ok(f.context, tbn_scorer_create(f.view, &options, &f.scorer));
    assert_ok(f.context, tbn_scorer_score(f.scorer, &FAMILY, 1, &f.score));
}

static void close_all(void) {
    tbn_scorer_destroy(f.scorer);
    tbn_view_destroy(f.view);
    tbn_table_destroy(f.table);
    plain_table_destroy(&f.plain);
    tbn_device_close(f.device);
    tbn_context_destroy(f.context);
}

static void assert_still_works(void) {
    double score;
    assert_ok(f.context, tbn_scorer_score(f.scorer, &FAMILY, 1, &score));
    ck_assert_double_eq(score, f.score);
}

static tbn_status refuse_cells(void *data, size_t index, const tbn_cells *cells) {
    (void)index, (void)cells;
    ++*(int *)data;
    return TBN_ERROR_IO;
}

static tbn_status refuse_block(void *data, const tbn_score_block *block) {
    (void)block;
    ++*(int *)data;
    return TBN_ERROR_IO;
}

static void assert_bad_family(uint32_t child, uint32_t first, uint32_t second, const char *words) {
    const tbn_family batch[] = {FAMILY, {child, 2, (const uint32_t[]){first, second}}};
    double scores[2];
    assert_fails(f.context, tbn_scorer_score(f.scorer, batch, 2, scores), TBN_ERROR_ARGUMENT,
                 words);
}

START_TEST(bad_families_and_sets_are_named) {
    assert_bad_family(3, 1, 3, "c3");
    assert_bad_family(0, 5, 5, "c5");
    assert_bad_family(77, 1, 2, "77");
    assert_bad_family(0, 1, COLUMNS, "12");
    int calls = 0;
    const tbn_set twice = {(const uint32_t[]){4, 1, 4}, 3};
    const tbn_set beyond = {(const uint32_t[]){1, 99}, 2};
    assert_fails(f.context, tbn_view_count(f.view, &twice, 1, refuse_cells, &calls),
                 TBN_ERROR_ARGUMENT, "c4");
    assert_fails(f.context, tbn_view_count(f.view, &beyond, 1, refuse_cells, &calls),
                 TBN_ERROR_ARGUMENT, "99");
    ck_assert_int_eq(calls, 0);
}
END_TEST

START_TEST(empty_batches_do_nothing) {
    int calls = 0;
    assert_ok(f.context, tbn_scorer_score(f.scorer, NULL, 0, NULL));
    assert_ok(f.context, tbn_view_count(f.view, NULL, 0, refuse_cells, &calls));
    ck_assert_int_eq(calls, 0);
}
END_TEST

static tbn_status keep_total(void *data, size_t index, const tbn_cells *cells) {
    (void)index;
    *(double *)data = cells->count == 1 ? cells->weights[0] : NAN;
    return TBN_OK;
}

START_TEST(the_empty_set_has_one_cell) {
    double total = 0;
    assert_ok(f.context, tbn_view_count(f.view, &(tbn_set){NULL, 0}, 1, keep_total, &total));
    ck_assert_double_eq(total, ROWS - 17);
}
END_TEST

static void assert_bad_options(tbn_score_options options, const char *words) {
    tbn_scorer *scorer;
    assert_fails(f.context, tbn_score_options_check(f.context, &options), TBN_ERROR_ARGUMENT,
                 words);
    assert_fails(f.context, tbn_scorer_create(f.view, &options, &scorer), TBN_ERROR_ARGUMENT,
                 words);
}

#define assert_bad_option(name, field, value, words)                                               \
    do {                                                                                           \
        tbn_score_options options = score_named(name);                                             \
        options.field = (value);                                                                   \
        assert_bad_options(options, words);                                                        \
    } while (0)

START_TEST(bad_score_options_are_named) {
    assert_bad_options(score_named("bde"), "bde");
    assert_bad_option("bic", size, 0, "tbn_score_options_init");
    const double bad[] = {0, -1, NAN, INFINITY};
    for (size_t i = 0; i < TBN_COUNT_OF(bad); i++) {
        assert_bad_option("bdeu", ess, bad[i], "ess");
        assert_bad_option("bd", pseudo_count, bad[i], "pseudo");
        assert_bad_option("mit", confidence, bad[i], "confidence");
    }
    assert_bad_option("mit", confidence, 1, "confidence");
    assert_bad_option("ebic", gamma, NAN, "gamma");
    assert_bad_option("bic", penalty, NAN, "penalty");
}
END_TEST

static void assert_bad_view(tbn_view_options options, tbn_status status, const char *words) {
    tbn_view *view;
    options.size = sizeof options;
    assert_fails(f.context, tbn_view_create(f.device, f.table, &options, &view), status, words);
    assert_fails(f.context, tbn_view_derive(f.view, &options, &view), status, words);
}

START_TEST(bad_views_are_named) {
    const uint8_t none[ROWS] = {0};
    double weights[ROWS] = {0};
    assert_bad_view((tbn_view_options){.mask = none}, TBN_ERROR_INPUT, "no row");
    assert_bad_view((tbn_view_options){.weights = weights}, TBN_ERROR_INPUT, "no row");
    assert_bad_view((tbn_view_options){.columns = &(tbn_view_column){0, ROWS}, .column_count = 1},
                    TBN_ERROR_INPUT, "no row");
    assert_bad_view(
        (tbn_view_options){.columns = &(tbn_view_column){0, UINT32_MAX}, .column_count = 1},
        TBN_ERROR_INPUT, "no row");
    assert_bad_view((tbn_view_options){.columns = &(tbn_view_column){55, 0}, .column_count = 1},
                    TBN_ERROR_ARGUMENT, "55");
    assert_bad_view((tbn_view_options){.method = (tbn_method)9}, TBN_ERROR_ARGUMENT, "method");
    weights[30] = -1;
    assert_bad_view((tbn_view_options){.weights = weights}, TBN_ERROR_INPUT, "row 31");
    weights[30] = weights[31] = 0x1p31;
    assert_bad_view((tbn_view_options){.weights = weights}, TBN_ERROR_LIMIT, "2^32");
    tbn_view *view;
    assert_fails(f.context, tbn_view_create(f.device, f.table, &(tbn_view_options){0}, &view),
                 TBN_ERROR_ARGUMENT, "tbn_view_options_init");
}
END_TEST

START_TEST(rows_lost_to_gaps_get_one_notice) {
    tbn_view *view;
    f.notice[0] = 0;
    assert_ok(f.context, tbn_view_derive(f.view, NULL, &view));
    tbn_view_destroy(view);
    ck_assert_str_eq(f.notice, "");
    assert_ok(f.context, tbn_view_create(f.device, f.table, NULL, &view));
    tbn_view_destroy(view);
    ck_assert_ptr_nonnull(strstr(f.notice, "17"));
}
END_TEST

/* Gives every cell the pseudo-count at `data`, or fails if there is none. */
static tbn_status constant_prior(void *data, const tbn_family *family, const uint32_t *states,
                                 double *pseudo_counts) {
    (void)states;
    if (!data) return TBN_ERROR_IO;
    for (uint32_t k = 0; k < f.plain.state_counts[family->child]; k++)
        pseudo_counts[k] = *(double *)data;
    return TBN_OK;
}

static tbn_status score_with_prior(void *data) {
    tbn_score_options options = score_named("bd");
    options.prior = constant_prior;
    options.prior_data = data;
    tbn_scorer *scorer;
    double score;
    assert_ok(f.context, tbn_scorer_create(f.view, &options, &scorer));
    const tbn_status status = tbn_scorer_score(scorer, &FAMILY, 1, &score);
    tbn_scorer_destroy(scorer);
    return status;
}

START_TEST(a_failing_callback_stops_the_work) {
    int calls = 0;
    const tbn_set sets[] = {SET, SET, SET};
    ck_assert_int_eq(tbn_view_count(f.view, sets, 3, refuse_cells, &calls), TBN_ERROR_IO);
    ck_assert_int_eq(calls, 1);
    ck_assert_int_eq(tbn_scorer_score_all(f.scorer, 3, refuse_block, &calls), TBN_ERROR_IO);
    ck_assert_int_eq(calls, 2);
    ck_assert_int_eq(score_with_prior(NULL), TBN_ERROR_IO);
    assert_fails(f.context, score_with_prior(&(double){0}), TBN_ERROR_ARGUMENT, "pseudo");
    assert_fails(f.context, score_with_prior(&(double){NAN}), TBN_ERROR_ARGUMENT, "pseudo");
}
END_TEST

static tbn_status cancel_after_block(void *data, const tbn_score_block *block) {
    *(uint32_t *)data = block->size;
    f.cancelled = true;
    return TBN_OK;
}

START_TEST(cancellation_is_a_status) {
    uint32_t last_size = 0;
    const tbn_status all = tbn_scorer_score_all(f.scorer, 6, cancel_after_block, &last_size);
    double score;
    const tbn_status list = tbn_scorer_score(f.scorer, &FAMILY, 1, &score);
    const tbn_status count = tbn_view_count(f.view, &SET, 1, keep_total, &score);
    f.cancelled = false;
    ck_assert_int_eq(all, TBN_CANCELLED);
    ck_assert_uint_lt(last_size, 7);
    ck_assert_int_eq(list, TBN_CANCELLED);
    ck_assert_int_eq(count, TBN_CANCELLED);
}
END_TEST

/* Scores all pairs twice, and returns how many of them the scorer computed. */
static uint64_t computed_with_cache(size_t cache_bytes) {
    enum { PAIRS = COLUMNS * (COLUMNS - 1) };
    uint32_t parents[PAIRS];
    tbn_family families[PAIRS];
    for (uint32_t i = 0; i < PAIRS; i++) {
        parents[i] = (i + 1 + i / COLUMNS) % COLUMNS;
        families[i] = (tbn_family){i % COLUMNS, 1, &parents[i]};
    }
    double expected[PAIRS];
    assert_ok(f.context, tbn_scorer_score(f.scorer, families, PAIRS, expected));
    tbn_score_options options = score_named("bdeu");
    options.cache_bytes = cache_bytes;
    tbn_scorer *scorer;
    assert_ok(f.context, tbn_scorer_create(f.view, &options, &scorer));
    for (int round = 0; round < 2; round++) {
        double scores[PAIRS];
        assert_ok(f.context, tbn_scorer_score(scorer, families, PAIRS, scores));
        ck_assert_mem_eq(scores, expected, sizeof scores);
    }
    const uint64_t computed = tbn_scorer_family_count(scorer);
    tbn_scorer_destroy(scorer);
    return computed;
}

START_TEST(the_cache_keeps_what_fits) {
    ck_assert_uint_eq(computed_with_cache(1 << 20), 132);
    ck_assert_uint_gt(computed_with_cache(1000), 132);
    ck_assert_uint_eq(computed_with_cache(1), 264);
    ck_assert_uint_eq(computed_with_cache(0), 264);
}
END_TEST

START_TEST(an_unknown_device_is_named) {
    tbn_device_options options;
    tbn_device_options_init(&options);
    options.device = "abacus";
    tbn_device *device;
    assert_fails(f.context, tbn_device_open(f.context, &options, &device), TBN_ERROR_NO_DEVICE,
                 "abacus");
    options.background = true;
    assert_ok(f.context, tbn_device_open(f.context, &options, &device));
    tbn_view *view;
    assert_fails(f.context, tbn_view_create(device, f.table, NULL, &view), TBN_ERROR_NO_DEVICE,
                 "abacus");
    assert_fails(f.context, tbn_device_wait(device), TBN_ERROR_NO_DEVICE, "abacus");
    tbn_device_close(device);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("engine errors");
    TCase *tests = tcase_create("all");
    tcase_add_unchecked_fixture(tests, open_all, close_all);
    tcase_add_checked_fixture(tests, NULL, assert_still_works);
    tcase_add_test(tests, bad_families_and_sets_are_named);
    tcase_add_test(tests, empty_batches_do_nothing);
    tcase_add_test(tests, the_empty_set_has_one_cell);
    tcase_add_test(tests, bad_score_options_are_named);
    tcase_add_test(tests, bad_views_are_named);
    tcase_add_test(tests, rows_lost_to_gaps_get_one_notice);
    tcase_add_test(tests, a_failing_callback_stops_the_work);
    tcase_add_test(tests, cancellation_is_a_status);
    tcase_add_test(tests, the_cache_keeps_what_fits);
    tcase_add_test(tests, an_unknown_device_is_named);
    suite_add_tcase(suite, tests);
    return suite;
}
