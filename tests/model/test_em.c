/* The E step and EM against enumeration of whole rows, on seeded random networks with gaps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "infer/em.h"
#include "support/rig.h"

enum { NODES = 6, STATES = 3, CELLS = STATES * STATES * STATES, ROWS = 200 };

static const char *const names[NODES] = {"a", "b", "c", "d", "e", "f"};

typedef struct scene {
    uint32_t sizes[NODES];
    int32_t cells[NODES][ROWS];
    double weights[ROWS];
    uint64_t set_rows[ROWS / 64 + 1], *set[NODES];
    tbn_table *table;
    tbn_model *model;
    tbn_em em;
} scene;

static void draw_table(tbn_random *random, tbn_model *model, uint32_t node) {
    tbn_conditional *table = &model->conditionals[node];
    must(tbn_model_start_table(rig_context(), model, node, (size_t)table->configuration_count,
                               false));
    uint32_t states[2] = {0};
    for (size_t row = 0; row <= table->row_count; row++) {
        double *cells = tbn_conditional_row(table, row);
        for (uint32_t i = 0; i < table->state_count; i++) cells[i] = tbn_random_unit(random) + 0.05;
        tbn_normalise(cells, table->state_count);
        for (uint32_t i = 0; row < table->row_count && i < table->parent_count; i++)
            table->configurations[row * table->parent_count + i] = states[i];
        tbn_next_states(states, table->parent_sizes, table->parent_count);
    }
}

/* Odd seeds have weights. Every third has a hidden node, and every fourth an experiment. */
static void draw_rows(tbn_random *random, scene *made, int seed) {
    tbn_column columns[NODES];
    for (uint32_t node = 0; node < NODES; node++) {
        made->sizes[node] = 2 + tbn_random_below(random, STATES - 1);
        for (size_t row = 0; row < ROWS; row++) {
            const bool gap = tbn_random_below(random, 5) < 2 || (seed % 3 == 0 && node == 4);
            made->cells[node][row] =
                gap ? -1 : (int32_t)tbn_random_below(random, made->sizes[node]);
        }
        columns[node] = (tbn_column){names[node], made->cells[node], made->sizes[node], NULL};
    }
    for (size_t row = 0; row < ROWS; row++) {
        made->weights[row] = seed % 2 ? (1 + tbn_random_below(random, 16)) / 4.0 : 1;
        if (row % 2) made->set_rows[row / 64] |= 1ULL << row % 64;
    }
    if (seed % 4 == 0) made->set[1] = made->set_rows;
    must(tbn_table_create(rig_context(), columns, NODES, ROWS, made->weights, &made->table));
}

static scene *draw_scene(int seed) {
    tbn_random random = tbn_random_start((uint64_t)seed, 0);
    scene *made = calloc(1, sizeof *made);
    draw_rows(&random, made, seed);
    tbn_arc arcs[2 * NODES];
    size_t count = 0;
    for (uint32_t to = 0; to < NODES; to++)
        for (uint32_t from = NODES - 1, left = 2; from > to && left > 0; from--)
            if (tbn_random_below(&random, 2)) arcs[count++] = (tbn_arc){from, to}, left--;
    tbn_graph *graph;
    must(tbn_graph_create(rig_context(), names, NODES, arcs, count, &graph));
    must(tbn_em_init(rig_context(), rig_device(TBN_SHAPE_CPU),
                     (tbn_partial){made->table, made->set}, 1, &made->em));
    must(tbn_em_model(&made->em, graph, &made->model));
    for (uint32_t node = 0; node < NODES; node++) draw_table(&random, made->model, node);
    must(tbn_em_split(&made->em, graph));
    tbn_graph_destroy(graph);
    return made;
}

static void destroy(scene *made) {
    tbn_em_release(&made->em);
    tbn_model_destroy(made->model);
    tbn_table_destroy(made->table);
    free(made);
}

static bool was_set(const scene *made, uint32_t node, size_t row) {
    return made->set[node] && made->set[node][row / 64] >> row % 64 & 1;
}

/* 0 unless the states agree with the row. */
static double joint(const scene *made, size_t row, const uint32_t *states) {
    double product = 1;
    for (uint32_t node = 0; node < NODES; node++) {
        if (made->cells[node][row] >= 0 && (uint32_t)made->cells[node][row] != states[node])
            return 0;
        uint32_t parents[2];
        for (uint32_t i = 0; i < tbn_graph_parent_count(made->model->graph, node); i++)
            parents[i] = states[tbn_graph_parents(made->model->graph, node)[i]];
        if (!was_set(made, node, row))
            product *= tbn_model_distribution(made->model, node, parents)[states[node]];
        else if (made->cells[node][row] < 0)
            product /= made->sizes[node];
    }
    return product;
}

typedef struct counts {
    double cells[NODES][CELLS];
    double likelihood;
} counts;

static void add_states(const scene *made, counts *sum, const uint32_t *states, double weight) {
    for (uint32_t node = 0; node < NODES; node++) {
        uint32_t cell = states[node];
        for (uint32_t i = 0; i < tbn_graph_parent_count(made->model->graph, node); i++)
            cell = cell * STATES + states[tbn_graph_parents(made->model->graph, node)[i]];
        sum->cells[node][cell] += weight;
    }
}

static counts enumerate(const scene *made) {
    counts sum = {0};
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t states[NODES] = {0};
        double total = 0;
        do total += joint(made, row, states);
        while (tbn_next_states(states, made->sizes, NODES));
        do add_states(made, &sum, states, made->weights[row] * joint(made, row, states) / total);
        while (tbn_next_states(states, made->sizes, NODES));
        sum.likelihood += made->weights[row] * log(total);
    }
    return sum;
}

static void read_row(const tbn_table *table, size_t row, uint32_t *states) {
    for (uint32_t node = 0; node < NODES; node++)
        states[node] = (uint32_t)tbn_table_cell(table, row, node);
}

static void add_completion(const scene *made, counts *sum, double share) {
    const tbn_table *table = made->em.completion.table;
    for (size_t row = 0; row < table->row_count; row++) {
        uint32_t states[NODES];
        read_row(table, row, states);
        add_states(made, sum, states, share * tbn_table_row_weight(table, row));
    }
}

/* The allowance is `absolute`, and `deviations` times the root of the expected count. */
static void check_counts(const scene *made, const counts *found, double absolute,
                         double deviations) {
    const counts expected = enumerate(made);
    for (uint32_t node = 0; node < NODES; node++)
        for (uint32_t cell = 0; cell < CELLS && !made->set[node]; cell++)
            ck_assert_double_eq_tol(found->cells[node][cell], expected.cells[node][cell],
                                    absolute + deviations * sqrt(expected.cells[node][cell]));
}

static bool has_short_cells(const tbn_table *table) {
    tbn_weight total = 0, bits = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        total += table->weights[row];
        bits |= table->weights[row];
    }
    return total >> __builtin_ctzll(bits) <= UINT32_MAX;
}

START_TEST(shares_give_the_expected_counts_and_the_likelihood) {
    scene *made = draw_scene(_i);
    made->em.grain = 1;
    must(tbn_em_expect(&made->em, made->model));
    ck_assert(made->em.exact);
    counts found = {0};
    add_completion(made, &found, 1);
    check_counts(made, &found, 1e-6, 0);
    ck_assert_double_eq_tol(made->em.likelihood, enumerate(made).likelihood, 1e-6);
    destroy(made);
}
END_TEST

/* By turns: the default grain, and one that most shares are below. */
START_TEST(a_grain_keeps_the_likelihood_and_biases_no_count) {
    scene *made = draw_scene(_i / 2);
    if (_i % 2) made->em.grain = TBN_WEIGHT_ONE / 4;
    must(tbn_em_expect(&made->em, made->model));
    ck_assert(has_short_cells(made->em.completion.table));
    counts found = {0};
    add_completion(made, &found, 1);
    check_counts(made, &found, _i % 2 ? 0.25 : 1e-5, _i % 2);
    ck_assert_double_eq_tol(made->em.likelihood, enumerate(made).likelihood, 1e-6);
    destroy(made);
}
END_TEST

/* By turns: whole lists, draws by elimination, and simulation. */
START_TEST(draws_average_to_the_expected_counts) {
    enum { REPEATS = 25 };
    scene *made = draw_scene(_i / 3);
    tbn_em *em = &made->em;
    em->by_shares = false;
    em->max_rows = (size_t)4 * ROWS;
    if (_i % 3) em->breadth = 4;
    if (_i % 3 == 2) em->max_cells = 1;
    counts found = {0};
    for (em->seed = 0; em->seed < REPEATS; em->seed++) {
        must(tbn_em_expect(em, made->model));
        add_completion(made, &found, 1.0 / REPEATS);
        found.likelihood += em->likelihood / REPEATS;
    }
    ck_assert(!em->exact);
    check_counts(made, &found, 0.05, 0.4);
    ck_assert_double_eq_tol(found.likelihood, enumerate(made).likelihood, _i % 3 == 2 ? 3 : 1e-6);
    destroy(made);
}
END_TEST

START_TEST(many_draws_become_every_combination) {
    scene *made = draw_scene(_i);
    must(tbn_em_expect(&made->em, made->model));
    must(tbn_em_draw(&made->em, 1e6, 0));
    counts found = {0};
    add_completion(made, &found, 1);
    check_counts(made, &found, 1e-5, 0);
    destroy(made);
}
END_TEST

START_TEST(the_best_completion_is_the_likeliest) {
    scene *made = draw_scene(_i);
    tbn_em *em = &made->em;
    const tbn_posterior_options options = {.best = true, .max_cells = 1 << 16};
    must(tbn_posteriors_find(rig_context(), made->model, &em->pieces, options, &em->posteriors));
    must(tbn_complete_by_draws(rig_context(), &em->pieces, &em->posteriors, 0, 0, 1,
                               &em->completion));
    ck_assert_uint_eq(em->completion.table->row_count, ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        uint32_t states[NODES] = {0};
        double best = 0;
        do best = fmax(best, joint(made, row, states));
        while (tbn_next_states(states, made->sizes, NODES));
        read_row(em->completion.table, row, states);
        ck_assert_double_eq_tol(joint(made, row, states) / best, 1, 1e-12);
    }
    destroy(made);
}
END_TEST

START_TEST(exact_em_never_lowers_the_likelihood) {
    scene *made = draw_scene(_i);
    tbn_fit_options options;
    tbn_fit_options_init(&options);
    options.estimator = TBN_ESTIMATOR_MLE;
    made->em.max_steps = 1;
    const double start = enumerate(made).likelihood;
    double before = start;
    for (int step = 0; step < 12; step++) {
        must(tbn_em_fit(&made->em, &options, made->model));
        ck_assert_double_ge(made->em.likelihood, before - 1e-7);
        before = made->em.likelihood;
    }
    ck_assert_double_gt(before, start + 1);
    ck_assert_double_eq_tol(before, enumerate(made).likelihood, 1e-6);
    destroy(made);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("em");
    TCase *tests = tcase_create("em");
    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, shares_give_the_expected_counts_and_the_likelihood, 0, 12);
    tcase_add_loop_test(tests, a_grain_keeps_the_likelihood_and_biases_no_count, 0, 12);
    tcase_add_loop_test(tests, draws_average_to_the_expected_counts, 0, 12);
    tcase_add_loop_test(tests, many_draws_become_every_combination, 0, 2);
    tcase_add_loop_test(tests, the_best_completion_is_the_likeliest, 0, 12);
    tcase_add_loop_test(tests, exact_em_never_lowers_the_likelihood, 0, 6);
    suite_add_tcase(suite, tests);
    return suite;
}
