/* A model's way through the C API: learned, saved, read and asked. */
#include <unistd.h>

#include "support/suite.h"

enum { ROWS = 40 };

/* Y copies A in 9 rows of 10. */
static tbn_table *make_table(tbn_context *context) {
    int32_t a[ROWS], y[ROWS];
    for (int row = 0; row < ROWS; row++) {
        a[row] = row % 2;
        y[row] = row < 4 ? 1 - a[row] : a[row];
    }
    const tbn_column columns[] = {{"Y", y, 2, NULL}, {"A", a, 2, NULL}};
    tbn_table *table;
    assert_ok(context, tbn_table_create(context, columns, 2, ROWS, NULL, &table));
    return table;
}

START_TEST(a_learned_model_is_saved_and_asked) {
    tbn_context *context = tbn_context_create(NULL);
    tbn_table *table = make_table(context);
    tbn_device *device;
    tbn_learned *learned;
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    options.fit.estimator = TBN_ESTIMATOR_MLE;
    assert_ok(context, tbn_device_open(context, NULL, &device));
    assert_ok(context, tbn_learn(context, device, table, &options, &learned));

    tbn_model *model;
    assert_ok(context, tbn_model_set_setting(context, learned->model, "search", "my own"));
    assert_ok(context, tbn_model_save(context, learned->model, "test_model.json"));
    assert_ok(context, tbn_model_read(context, "test_model.json", &model));
    unlink("test_model.json");
    ck_assert_str_eq(tbn_model_setting(model, "search"), "my own");
    ck_assert_uint_eq(tbn_graph_arc_count(tbn_model_graph(model)), 1);
    const uint32_t child = tbn_graph_arcs(tbn_model_graph(model))->to;
    ck_assert_double_eq(tbn_model_distribution(model, child, (uint32_t[]){1})[1], 0.9);
    /* 40 (ln 2 + 0.9 ln 0.9 + 0.1 ln 0.1) - ln(40) / 2 */
    ck_assert_double_eq_tol(*tbn_model_gains(model), 12.878129, 1e-6);

    tbn_prediction *prediction;
    assert_ok(context, tbn_model_predict(context, model, table, 0, NULL, &prediction));
    ck_assert_double_eq(prediction->accuracy, 0.9);
    tbn_prediction_destroy(prediction);
    assert_fails(context, tbn_model_query(context, model, (int32_t[]){-1, 2}, 0, NULL, &prediction),
                 TBN_ERROR_INPUT, "A");
    assert_fails(context, tbn_model_query(context, model, NULL, 2, NULL, &prediction),
                 TBN_ERROR_ARGUMENT, "no node 2");

    tbn_model_destroy(model);
    tbn_learned_destroy(learned);
    tbn_device_close(device);
    tbn_table_destroy(table);
    tbn_context_destroy(context);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("model");
    TCase *cases = tcase_create("model");
    tcase_add_test(cases, a_learned_model_is_saved_and_asked);
    suite_add_tcase(suite, cases);
    return suite;
}
