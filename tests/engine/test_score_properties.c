/* Changes to a table that must change no bit of any score. Each test runs at several seeds. */
#include <stdlib.h>

#include "base/memory.h"
#include "score/scorer.h"
#include "support/cases.h"
#include "support/rig.h"

enum { SEEDS = 4, COLUMNS = 7, FAMILIES = 30 };

static const uint32_t STATE_COUNTS[] = {2, 3, 5, 2, 11, 4, 0};

typedef struct family_list {
    tbn_family families[FAMILIES];
    uint32_t columns[FAMILIES][COLUMNS];
} family_list;

static void draw_order(tbn_random *random, uint32_t *order, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) order[i] = i;
    tbn_random_shuffle(random, order, count);
}

static void draw_families(tbn_random *random, family_list *list) {
    for (uint32_t i = 0; i < FAMILIES; i++) {
        draw_order(random, list->columns[i], COLUMNS);
        list->families[i] = (tbn_family){list->columns[i][0], i % 6, list->columns[i] + 1};
    }
}

static plain_table draw_table(tbn_random *random) {
    return synthetic_table(random, 50 + tbn_random_below(random, 3000), COLUMNS, STATE_COUNTS);
}

/* Takes both rigs. */
static void assert_same_bits(rig a, const family_list *in_a, rig b, const family_list *in_b) {
    for (size_t s = 0; tbn_score_name(s); s++) {
        const tbn_score_options options = score_named(tbn_score_name(s));
        double from_a[FAMILIES];
        double from_b[FAMILIES];
        rig_score(a.view, options, in_a->families, FAMILIES, from_a);
        rig_score(b.view, options, in_b->families, FAMILIES, from_b);
        for (size_t i = 0; i < FAMILIES; i++) {
            ck_assert_msg(from_a[i] == from_b[i], "%s of family %zu is %.17g and %.17g",
                          options.name, i, from_a[i], from_b[i]);
        }
    }
    rig_destroy(&a);
    rig_destroy(&b);
}

static plain_table pick_rows(const plain_table *table, const uint32_t *rows, size_t count) {
    plain_table picked = plain_table_create(count, table->columns);
    for (uint32_t c = 0; c < table->columns; c++) {
        picked.state_counts[c] = table->state_counts[c];
        for (size_t i = 0; i < count; i++)
            plain_column(&picked, c)[i] = plain_column(table, c)[rows[i]];
    }
    return picked;
}

/* Column c goes to places[c], and its states are numbered backwards. */
static plain_table move_columns(const plain_table *table, const uint32_t *places) {
    plain_table moved = plain_table_create(table->rows, table->columns);
    for (uint32_t c = 0; c < table->columns; c++) {
        const uint32_t states = moved.state_counts[places[c]] = table->state_counts[c];
        for (size_t row = 0; row < table->rows; row++) {
            plain_column(&moved, places[c])[row] =
                (int32_t)states - 1 - plain_column(table, c)[row];
        }
    }
    return moved;
}

START_TEST(order_of_rows_columns_states_and_parents) {
    tbn_random random = tbn_random_start(1, (uint64_t)_i);
    plain_table table = draw_table(&random);
    uint32_t *rows = must_allocate(table.rows, sizeof *rows);
    uint32_t places[COLUMNS];
    draw_order(&random, rows, (uint32_t)table.rows);
    draw_order(&random, places, COLUMNS);
    plain_table shuffled = pick_rows(&table, rows, table.rows);
    plain_table moved = move_columns(&shuffled, places);
    family_list before;
    family_list after;
    draw_families(&random, &before);
    for (size_t i = 0; i < FAMILIES; i++) {
        uint32_t *columns = after.columns[i];
        for (size_t c = 0; c < COLUMNS; c++) columns[c] = places[before.columns[i][c]];
        tbn_random_shuffle(&random, columns + 1, before.families[i].parent_count);
        after.families[i] = (tbn_family){columns[0], before.families[i].parent_count, columns + 1};
    }
    assert_same_bits(rig_create(&table, NULL), &before, rig_create(&moved, NULL), &after);
    free(rows);
    plain_table_destroy(&table);
    plain_table_destroy(&shuffled);
    plain_table_destroy(&moved);
}
END_TEST

START_TEST(whole_weights_are_repeated_rows) {
    tbn_random random = tbn_random_start(2, (uint64_t)_i);
    plain_table table = draw_table(&random);
    const uint32_t most = 2U << (2 * _i);
    uint32_t *rows = must_allocate(table.rows * most, sizeof *rows);
    size_t count = 0;
    table.weights = must_allocate(table.rows, sizeof(double));
    for (uint32_t row = 0; row < table.rows; row++) {
        const uint32_t repeats = tbn_random_below(&random, most);
        table.weights[row] = repeats;
        for (uint32_t i = 0; i < repeats; i++) rows[count++] = row;
    }
    plain_table repeated = pick_rows(&table, rows, count);
    family_list list;
    draw_families(&random, &list);
    assert_same_bits(rig_create(&table, NULL), &list, rig_create(&repeated, NULL), &list);
    free(rows);
    plain_table_destroy(&table);
    plain_table_destroy(&repeated);
}
END_TEST

/* The engine's scale follows the larger of the rows and their weight, so here they are equal. */
START_TEST(a_row_may_be_split_into_fractions) {
    tbn_random random = tbn_random_start(3, (uint64_t)_i);
    plain_table table = draw_table(&random);
    uint32_t *rows = must_allocate(2 * table.rows, sizeof *rows);
    for (uint32_t i = 0; i < 2 * table.rows; i++) rows[i] = i / 2;
    plain_table split = pick_rows(&table, rows, 2 * table.rows);
    table.weights = must_allocate(table.rows, sizeof(double));
    split.weights = must_allocate(split.rows, sizeof(double));
    for (size_t i = 0; i < split.rows; i += 2) {
        split.weights[i] = tbn_random_bits(&random) * 0x1p-32;
        split.weights[i + 1] = 2 - split.weights[i];
        table.weights[i / 2] = 2;
    }
    family_list list;
    draw_families(&random, &list);
    assert_same_bits(rig_create(&table, NULL), &list, rig_create(&split, NULL), &list);
    free(rows);
    plain_table_destroy(&table);
    plain_table_destroy(&split);
}
END_TEST

START_TEST(a_view_is_the_table_that_it_stands_for) {
    static const case_weights weights[SEEDS] = {WEIGHTS_NONE, WEIGHTS_WHOLE, WEIGHTS_HUGE,
                                                WEIGHTS_FRACTIONAL};
    trial t = trial_create(&(conformance_case){.rows = 700 + (size_t)_i,
                                               .columns = COLUMNS - 2,
                                               .state_counts = {2, 3, 5},
                                               .weights = weights[_i],
                                               .gaps = true,
                                               .mask = true,
                                               .lags = true,
                                               .derived = _i % 2});
    plain_table shown = oracle_view(&t.table, &t.options);
    tbn_random random = tbn_random_start(4, (uint64_t)_i);
    family_list list;
    draw_families(&random, &list);
    assert_same_bits(rig_create(&t.table, &t.options), &list, rig_create(&shown, NULL), &list);
    plain_table_destroy(&shown);
    trial_destroy(&t);
}
END_TEST

/* Complete graphs over the same columns are all equivalent. */
static tbn_value complete_graph_value(tbn_scorer *scorer, tbn_random *random) {
    uint32_t order[COLUMNS];
    tbn_family families[COLUMNS];
    tbn_value values[COLUMNS];
    draw_order(random, order, COLUMNS);
    for (uint32_t i = 0; i < COLUMNS; i++) families[i] = (tbn_family){order[i], i, order};
    must(tbn_scorer_values(scorer, families, COLUMNS, values));
    tbn_value sum = 0;
    for (uint32_t i = 0; i < COLUMNS; i++) sum += values[i];
    return sum;
}

START_TEST(equivalent_graphs_tie) {
    static const char *const names[] = {"loglik", "aic", "bic", "bdeu", "qnml"};
    tbn_random random = tbn_random_start(5, (uint64_t)_i);
    plain_table table = draw_table(&random);
    rig subject = rig_create(&table, NULL);
    for (size_t s = 0; s < TBN_COUNT_OF(names); s++) {
        const tbn_score_options options = score_named(names[s]);
        tbn_scorer *scorer;
        must(tbn_scorer_create(subject.view, &options, &scorer));
        const tbn_value first = complete_graph_value(scorer, &random);
        for (int i = 0; i < 10; i++) {
            const tbn_value other = complete_graph_value(scorer, &random);
            ck_assert_msg(first == other, "%s differs by %g", names[s],
                          tbn_value_to_nats(first - other));
        }
        tbn_scorer_destroy(scorer);
    }
    rig_destroy(&subject);
    plain_table_destroy(&table);
}
END_TEST

START_TEST(a_total_does_not_depend_on_the_order_of_its_terms) {
    const double terms[] = {-1e15, -0.1, 1e15, -0.3, -2.5e-7};
    tbn_total forwards = {0};
    tbn_total backwards = {0};
    tbn_total_add(&forwards, terms, TBN_COUNT_OF(terms));
    for (size_t i = TBN_COUNT_OF(terms); i-- > 0;) tbn_total_add(&backwards, &terms[i], 1);
    ck_assert_double_eq(tbn_total_value(&forwards), tbn_total_value(&backwards));
    ck_assert_double_eq_tol(tbn_total_value(&forwards), -0.40000025, 1e-9);
    tbn_total_add(&forwards, &(double){-1e30}, 1);
    ck_assert_double_eq(tbn_total_value(&forwards), -1e30);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("score properties");
    TCase *tests = tcase_create("all");
    tcase_add_loop_test(tests, order_of_rows_columns_states_and_parents, 0, SEEDS);
    tcase_add_loop_test(tests, whole_weights_are_repeated_rows, 0, SEEDS);
    tcase_add_loop_test(tests, a_row_may_be_split_into_fractions, 0, SEEDS);
    tcase_add_loop_test(tests, a_view_is_the_table_that_it_stands_for, 0, SEEDS);
    tcase_add_loop_test(tests, equivalent_graphs_tie, 0, SEEDS);
    tcase_add_test(tests, a_total_does_not_depend_on_the_order_of_its_terms);
    suite_add_tcase(suite, tests);
    return suite;
}
