/* Scores that were worked out elsewhere: by a separate prototype, by hand, or by R's bnlearn. The
 * small ones also hold the oracle to account. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/rig.h"

static const uint32_t AFTER_FIRST[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};

/* The first column, given the next `parent_count`. */
static tbn_family first_given(uint32_t parent_count) {
    return (tbn_family){0, parent_count, AFTER_FIRST};
}

/* Each string is a column of digits, and the list ends with NULL. */
static plain_table digits(const char *const *columns) {
    uint32_t count = 0;
    while (columns[count]) count++;
    plain_table table = plain_table_create(strlen(columns[0]), count);
    for (uint32_t c = 0; c < count; c++) {
        for (size_t row = 0; row < table.rows; row++) {
            const int32_t code = plain_column(&table, c)[row] = columns[c][row] - '0';
            table.state_counts[c] = TBN_MAX(table.state_counts[c], (uint32_t)code + 1);
        }
    }
    return table;
}
#define DIGITS(...) digits((const char *[]){__VA_ARGS__, NULL})

static void expect_with(const plain_table *table, tbn_score_options options, uint32_t parent_count,
                        double expected) {
    tbn_view_options whole;
    tbn_view_options_init(&whole);
    plain_table shown = oracle_view(table, &whole);
    uint32_t columns[TBN_COUNT_OF(AFTER_FIRST) + 1] = {0};
    memcpy(columns, AFTER_FIRST, parent_count * sizeof *columns);
    oracle_cells cells = oracle_count(&shown, columns, parent_count + 1);
    const tbn_family family = first_given(parent_count);
    const double oracle = (double)oracle_score(&shown, &options, &family, &cells);
    ck_assert_msg(oracle_accepts(oracle, expected), "the oracle's %s is %.10f, not %.10f",
                  options.name, oracle, expected);
    oracle_cells_destroy(&cells);
    plain_table_destroy(&shown);

    rig subject = rig_create(table, NULL);
    const double score = rig_score_one(subject.view, options, family);
    ck_assert_msg(oracle_accepts(score, expected), "%s is %.10f, not %.10f", options.name, score,
                  expected);
    rig_destroy(&subject);
}

static void expect(const plain_table *table, const char *name, uint32_t parents, double expected) {
    expect_with(table, score_named(name), parents, expected);
}

/* Y, A, B. */
#define TINY "00112220", "00000111", "00011000"

START_TEST(worked_values) {
    static const struct {
        const char *name;
        double two_parents, three_parents, tiny;
    } values[] = {
        {"loglik", 0, 0, -5.205379},
        {"aic", -4, -8, -13.205379},
        {"bic", -4.9698132996, -9.9396265992, -13.523146},
        {"mdl", -4.9698132996, -9.9396265992, -13.523146},
        {"ebic", -10.5149907441, -18.2573927659, NAN},
        {"k2", -5.5451774445, -5.5451774445, -9.287301},
        {"bd", -5.5451774445, -5.5451774445, -9.287301},
        {"bdeu", -3.4226644402, -3.1206342302, -12.881762},
        {"bds", -3.4226644402, -3.4226644402, -12.234432},
        {"bdj", -4.6526032392, -4.6526032392, -9.818746},
        {"fnml", -4.2434878427, -4.2434878427, -10.255591},
        {"qnml", -3.0995292820, -4.1558362252, -9.604692},
        {"mit", -8.0075443952, -26.4743713481, NAN},
    };
    /* X = Z xor W, and Y = Z and W. */
    plain_table logic = DIGITS("000111111000", "000111000111", "000000111111", "000000000111");
    plain_table tiny = DIGITS(TINY);
    for (size_t i = 0; i < TBN_COUNT_OF(values); i++) {
        expect(&logic, values[i].name, 2, values[i].two_parents);
        expect(&logic, values[i].name, 3, values[i].three_parents);
        if (!isnan(values[i].tiny)) expect(&tiny, values[i].name, 2, values[i].tiny);
    }
    expect(&logic, "bdj", 0, -9.8068202618);
    tbn_score_options heavier = score_named("bdeu");
    heavier.ess = 10;
    expect_with(&tiny, heavier, 2, -9.396974);
    plain_table_destroy(&tiny);
    plain_table_destroy(&logic);

    plain_table noisy = DIGITS("001011011001", "000111000111", "000000111111", "000000000111");
    expect(&noisy, "bdeu", 2, -14.7555178165);
    expect(&noisy, "bdeu", 3, -17.1066644761);
    plain_table_destroy(&noisy);
}
END_TEST

static tbn_status uniform_prior(void *data, const tbn_family *family, const uint32_t *states,
                                double *pseudo_counts) {
    (void)data, (void)family, (void)states;
    for (int k = 0; k < 3; k++) pseudo_counts[k] = 1.0 / 12;
    return TBN_OK;
}

START_TEST(a_uniform_prior_network_gives_bdeu) {
    plain_table tiny = DIGITS(TINY);
    tbn_score_options options = score_named("bd");
    options.prior = uniform_prior;
    expect_with(&tiny, options, 2, -12.881762);
    plain_table_destroy(&tiny);
}
END_TEST

START_TEST(declared_states_count) {
    plain_table tiny = DIGITS(TINY);
    tiny.state_counts[0] = 4;
    expect(&tiny, "bdeu", 2, -14.646691);
    expect(&tiny, "k2", 2, -11.184421);
    expect(&tiny, "bic", 2, -17.682029);
    plain_table_destroy(&tiny);
}
END_TEST

START_TEST(other_columns_and_merged_rows_change_nothing) {
    plain_table wider = DIGITS(TINY, "01234567");
    expect(&wider, "bdeu", 2, -12.881762);
    plain_table_destroy(&wider);

    plain_table merged = DIGITS("011220", "000011", "001100");
    const double repeats[] = {2, 1, 1, 1, 2, 1};
    merged.weights = memcpy(must_allocate(1, sizeof repeats), repeats, sizeof repeats);
    expect(&merged, "bdeu", 2, -12.881762);
    plain_table_destroy(&merged);
}
END_TEST

START_TEST(parents_past_2_to_the_64_configurations) {
    plain_table table = plain_table_create(40, 17);
    for (uint32_t c = 0; c < table.columns; c++) {
        const int32_t states = c ? 20 : 2;
        table.state_counts[c] = (uint32_t)states;
        for (int32_t row = 0; row < 40; row++) plain_column(&table, c)[row] = row / 2 % states;
    }
    for (uint32_t parents = 8; parents <= 16; parents += 8) {
        expect(&table, "bdeu", parents, -13.862944);
        expect(&table, "k2", parents, -21.972246);
    }
    expect(&table, "aic", 16, -6.5536e20);
    plain_table_destroy(&table);
}
END_TEST

static tbn_status keep_first_weight(void *data, size_t index, const tbn_cells *cells) {
    (void)index;
    *(double *)data = cells->weights[0];
    return TBN_OK;
}

/* One more than a float can count. */
START_TEST(a_cell_of_16777217_rows_is_exact) {
    const size_t n = 16777217;
    plain_table table = plain_table_create(n + 1, 1);
    table.state_counts[0] = 2;
    table.codes[n] = 1;
    rig subject = rig_create(&table, NULL);
    double weight = 0;
    must(tbn_view_count(subject.view, &(tbn_set){(uint32_t[]){0}, 1}, 1, keep_first_weight,
                        &weight));
    ck_assert_double_eq(weight, (double)n);
    ck_assert(oracle_accepts(rig_score_one(subject.view, score_named("k2"), first_given(0)),
                             -logl(n + 1) - logl(n + 2)));
    rig_destroy(&subject);
    plain_table_destroy(&table);
}
END_TEST

static rig read_shared_table(const char *name) {
    char relative[256];
    char path[4096];
    (void)snprintf(relative, sizeof relative, "data/tables/%s", name);
    ck_assert(rig_find_shared(relative, path, sizeof path));
    rig subject;
    must(tbn_table_read(rig_context(), path, NULL, &subject.table));
    must(tbn_view_create(rig_device(TBN_SHAPE_AUTO), subject.table, NULL, &subject.view));
    return subject;
}

/* `fields` is a line after its table's name: the child, the parents, and a value for each score. */
static void check_bnlearn_line(const rig *subject, char *fields) {
    static const char *const names[] = {"loglik", "aic",  "bic",  "ebic",
                                        "k2",     "bdeu", "bdeu", "bds"};
    uint32_t parents[16];
    tbn_family family = {.parents = parents};
    const char *child = strsep(&fields, "\t");
    must(tbn_table_find_column(rig_context(), subject->table, child, &family.child));
    for (char *list = strsep(&fields, "\t"); list && *list; family.parent_count++) {
        must(tbn_table_find_column(rig_context(), subject->table, strsep(&list, ","),
                                   &parents[family.parent_count]));
    }
    for (size_t i = 0; i < TBN_COUNT_OF(names); i++) {
        tbn_score_options options = score_named(names[i]);
        if (i == 6) options.ess = 10;
        ck_assert_ptr_nonnull(fields);
        const double expected = strtod(strsep(&fields, "\t"), NULL);
        const double score = rig_score_one(subject->view, options, family);
        ck_assert_msg(oracle_accepts(score, expected), "%s of %s is %.10f, not %.10f", names[i],
                      child, score, expected);
    }
}

START_TEST(scores_match_bnlearn) {
    char path[4096];
    if (!rig_find_shared("expected/bnlearn-5.1-local-scores.tsv", path, sizeof path)) return;
    FILE *file = fopen(path, "r");
    char line[1024];
    ck_assert(file && fgets(line, sizeof line, file));
    char current[128] = "";
    rig subject = {0};
    size_t lines = 0;
    for (; fgets(line, sizeof line, file); lines++) {
        char *fields = line;
        const char *name = strsep(&fields, "\t");
        if (strcmp(name, current) != 0) {
            rig_destroy(&subject);
            subject = read_shared_table(name);
            (void)snprintf(current, sizeof current, "%.127s", name);
        }
        check_bnlearn_line(&subject, fields);
    }
    ck_assert_uint_ge(lines, 100);
    rig_destroy(&subject);
    (void)fclose(file);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("known scores");
    TCase *tests = tcase_create("all");
    tcase_add_test(tests, worked_values);
    tcase_add_test(tests, a_uniform_prior_network_gives_bdeu);
    tcase_add_test(tests, declared_states_count);
    tcase_add_test(tests, other_columns_and_merged_rows_change_nothing);
    tcase_add_test(tests, parents_past_2_to_the_64_configurations);
    tcase_add_test(tests, a_cell_of_16777217_rows_is_exact);
    tcase_add_test(tests, scores_match_bnlearn);
    suite_add_tcase(suite, tests);
    return suite;
}
