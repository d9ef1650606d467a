#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "learn/job.h"
#include "support/puzzle.h"

#define TOLERANCE 1e-4

static tbn_learn_options options_for(const puzzle *subject, const char *search, double effort) {
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    options.score = subject->score;
    options.knowledge = subject->knowledge;
    options.search = search;
    options.effort = effort;
    return options;
}

static tbn_learned *learn(const tbn_table *table, tbn_learn_options options) {
    tbn_learned *learned;
    must(tbn_learn(rig_context(), rig_device(TBN_SHAPE_AUTO), table, &options, &learned));
    return learned;
}

/* The graph is allowed, and is worth what the search says. Destroys it and returns that. */
static double checked_worth(const puzzle *subject, tbn_learned *learned) {
    const double worth = puzzle_worth(subject, learned->graph);
    ck_assert_double_eq_tol(learned->score + learned->prior, worth, TOLERANCE);
    tbn_learned_destroy(learned);
    return worth;
}

static double search_worth(const puzzle *subject, const char *search, double effort) {
    return checked_worth(subject, learn(subject->table, options_for(subject, search, effort)));
}

static bool is_acyclic(const uint32_t *parents, uint32_t nodes) {
    uint32_t placed = 0;
    for (uint32_t round = 0; round < nodes; round++)
        for (uint32_t node = 0; node < nodes; node++)
            if (!(parents[node] & ~placed)) placed |= 1U << node;
    return placed == (1U << nodes) - 1;
}

static double worth_of(const puzzle *subject, const uint32_t *parents) {
    double total = 0;
    for (uint32_t node = 0; node < subject->nodes; node++)
        total += subject->worth[node][parents[node]];
    return total > -INFINITY && is_acyclic(parents, subject->nodes) ? total : -INFINITY;
}

/* Tries every graph, one node's parents at a time. */
static double best_of_all_graphs(const puzzle *subject, uint32_t *parents, uint32_t node) {
    if (node == subject->nodes) return worth_of(subject, parents);
    double best = -INFINITY;
    for (parents[node] = 0; parents[node] < 1U << subject->nodes; parents[node]++)
        if (subject->worth[node][parents[node]] > -INFINITY)
            best = fmax(best, best_of_all_graphs(subject, parents, node + 1));
    return best;
}

/* Takes the best addition, removal or reversal by trying them all, or returns false. */
static bool take_steepest_step(const puzzle *subject, uint32_t *parents) {
    uint32_t best[PUZZLE_MAX_NODES], next[PUZZLE_MAX_NODES];
    const double before = worth_of(subject, parents) + TOLERANCE;
    double highest = before;
    for (uint32_t move = 0; move < 2 * subject->nodes * subject->nodes; move++) {
        const uint32_t from = move / 2 % subject->nodes, to = move / 2 / subject->nodes;
        memcpy(next, parents, sizeof next);
        next[to] ^= 1U << from;
        if (move % 2 && next[to] < parents[to]) next[from] |= 1U << to;
        if (worth_of(subject, next) <= highest) continue;
        highest = worth_of(subject, next);
        memcpy(best, next, sizeof best);
    }
    if (highest > before) memcpy(parents, best, sizeof best);
    return highest > before;
}

static void masks_of(const tbn_graph *graph, uint32_t *parents) {
    for (uint32_t node = 0; node < tbn_graph_node_count(graph); node++)
        parents[node] =
            parent_mask(tbn_graph_parents(graph, node), tbn_graph_parent_count(graph, node));
}

START_TEST(exact_search_equals_the_best_of_all_graphs) {
    for (unsigned i = 0; tbn_score_name(i); i++) {
        puzzle *subject = puzzle_create(i, 4 + (i < 2), 4, tbn_score_name(i), i % 8);
        uint32_t parents[PUZZLE_MAX_NODES];
        const double best = best_of_all_graphs(subject, parents, 0);
        ck_assert_double_eq_tol(puzzle_optimum(subject), best, TOLERANCE);
        ck_assert_double_eq_tol(search_worth(subject, "exact", 1), best, TOLERANCE);
        puzzle_destroy(subject);
    }
}
END_TEST

/* Thirteen nodes take the exact search past one block. At this effort the order search cannot list
 * its sets, and has to grow them. */
START_TEST(exact_and_order_reach_the_optimum) {
    puzzle *subject = puzzle_create((unsigned)_i, 13, 3, _i % 3 ? "bic" : "bdeu", (unsigned)_i);
    const double best = puzzle_optimum(subject);
    ck_assert_double_eq_tol(search_worth(subject, "exact", 1), best, TOLERANCE);
    ck_assert_double_eq_tol(search_worth(subject, "order", 0.15), best, TOLERANCE);
    puzzle_destroy(subject);
}
END_TEST

/* K2 gives equivalent graphs different scores, so no tie has to be broken. */
START_TEST(hill_climbing_takes_the_steepest_path) {
    for (unsigned seed = 0; seed < 8; seed++) {
        puzzle *subject = puzzle_create(3 * seed + 1, 10, 3, "k2", seed & PUZZLE_PRIORS);
        uint32_t expected[PUZZLE_MAX_NODES] = {0};
        while (take_steepest_step(subject, expected)) {
        }
        ck_assert_double_eq_tol(search_worth(subject, "hc", 1), worth_of(subject, expected),
                                TOLERANCE);
        puzzle_destroy(subject);
    }
}
END_TEST

START_TEST(every_search_ends_on_an_allowed_local_optimum) {
    double gained = 0;
    for (unsigned seed = 0; seed < 16; seed++) {
        puzzle *subject = puzzle_create(seed, 9, 3, seed % 3 ? "aic" : "bdeu", seed);
        tbn_learned *learned =
            learn(subject->table, options_for(subject, tbn_search_name((size_t)_i), 0.03));
        uint32_t parents[PUZZLE_MAX_NODES] = {0};
        masks_of(learned->graph, parents);
        ck_assert(!take_steepest_step(subject, parents));
        const double gain = checked_worth(subject, learned) - search_worth(subject, "hc", 1);
        ck_assert_double_ge(gain, -TOLERANCE);
        gained += gain;
        puzzle_destroy(subject);
    }
    ck_assert(_i == 0 || gained > 1);
}
END_TEST

static bool count_down(void *data) {
    int *polls_left = data;
    return --*polls_left < 0;
}

START_TEST(a_cancelled_search_keeps_its_best_graph) {
    puzzle *subject = puzzle_create(1, 9, 4, "bic", PUZZLE_CONSTRAINTS);
    const tbn_learn_options options = options_for(subject, tbn_search_name((size_t)_i), 0.05);
    int polls_left = INT32_MAX, interruptions = 0;
    tbn_context *context =
        tbn_context_create(&(tbn_callbacks){.cancelled = count_down, .data = &polls_left});
    tbn_device *device = rig_open(context, TBN_SHAPE_AUTO, 0);
    double before = -INFINITY;
    for (int polls = 0, finished = false; !finished; polls += 1 + polls / 4) {
        tbn_learned *learned;
        polls_left = polls;
        const tbn_status status = tbn_learn(context, device, subject->table, &options, &learned);
        if (status == TBN_CANCELLED && interruptions == 0) continue;
        assert_ok(context, status);
        finished = polls_left >= 0;
        interruptions += !finished;
        ck_assert(finished == (learned->stopped != TBN_STOP_INTERRUPTED));
        const double worth = checked_worth(subject, learned);
        ck_assert_double_ge(worth, before - TOLERANCE);
        before = worth;
    }
    ck_assert_int_gt(interruptions, 3);
    tbn_device_close(device);
    tbn_context_destroy(context);
    puzzle_destroy(subject);
}
END_TEST

static void assert_same_graph(const tbn_learned *a, const tbn_learned *b) {
    ck_assert(a->score == b->score && a->rows == b->rows);
    ck_assert_uint_eq(tbn_graph_arc_count(a->graph), tbn_graph_arc_count(b->graph));
    ck_assert_mem_eq(tbn_graph_arcs(a->graph), tbn_graph_arcs(b->graph),
                     tbn_graph_arc_count(a->graph) * sizeof(tbn_arc));
}

START_TEST(a_job_run_on_weights_equals_a_weighted_table) {
    enum { ROWS = 300 };
    tbn_random random = tbn_random_start(5, 0);
    plain_table plain = synthetic_table(&random, ROWS, 8, (uint32_t[]){2, 3, 0});
    tbn_table *table, *weighted;
    must(plain_table_export(rig_context(), &plain, &table));
    plain.weights = must_allocate(ROWS, sizeof(double));
    for (size_t row = 0; row < ROWS; row++) plain.weights[row] = tbn_random_below(&random, 4);
    must(plain_table_export(rig_context(), &plain, &weighted));
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    tbn_job *job;
    must(tbn_job_create(rig_context(), rig_device(TBN_SHAPE_AUTO), table, NULL, (tbn_job_rows){0},
                        &options.knowledge, &job));
    for (int run = 0; run < 2; run++) {
        const tbn_job_rows rows = {.weights = plain.weights};
        tbn_learned *found, *expected = learn(run ? table : weighted, options);
        must(tbn_job_learn(job, run ? NULL : &rows, &options, 0, &found));
        assert_same_graph(found, expected);
        tbn_learned_destroy(found);
        tbn_learned_destroy(expected);
    }
    tbn_job_destroy(job);
    tbn_table_destroy(table);
    tbn_table_destroy(weighted);
    plain_table_destroy(&plain);
}
END_TEST

/* A series that repeats 0, 1, 2 is fixed by its past, which is given and not scored. */
START_TEST(a_given_node_has_no_parents_and_no_score) {
    enum { ROWS = 91 };
    int32_t codes[ROWS];
    for (int32_t row = 0; row < ROWS; row++) codes[row] = row % 3;
    tbn_table *table;
    must(
        tbn_table_create(rig_context(), &(tbn_column){"x", codes, 3, NULL}, 1, ROWS, NULL, &table));
    const tbn_job_nodes nodes = {2, (const char *[]){"x", "x[t-1]"},
                                 (tbn_view_column[]){{0, 0}, {0, 1}}, (bool[]){false, true}, NULL};
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    options.search = tbn_search_name((size_t)_i);
    options.effort = 0.01;
    tbn_job *job;
    tbn_learned *learned;
    must(tbn_job_create(rig_context(), rig_device(TBN_SHAPE_AUTO), table, &nodes, (tbn_job_rows){0},
                        &options.knowledge, &job));
    must(tbn_job_learn(job, NULL, &options, 0, &learned));
    ck_assert(tbn_graph_find_arc(learned->graph, 1, 0, NULL) && !learned->reversible[0]);
    ck_assert_double_eq_tol(learned->score, -6 * log(ROWS - 1) / 2, 1e-6);
    tbn_learned_destroy(learned);
    tbn_job_destroy(job);
    tbn_table_destroy(table);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("search");
    TCase *tests = tcase_create("search");
    int searches = 0;
    while (tbn_search_name((size_t)searches)) searches++;
    tcase_add_test(tests, exact_search_equals_the_best_of_all_graphs);
    tcase_add_loop_test(tests, exact_and_order_reach_the_optimum, 0, 8);
    tcase_add_test(tests, hill_climbing_takes_the_steepest_path);
    tcase_add_loop_test(tests, every_search_ends_on_an_allowed_local_optimum, 0, searches);
    tcase_add_loop_test(tests, a_cancelled_search_keeps_its_best_graph, 0, searches);
    tcase_add_test(tests, a_job_run_on_weights_equals_a_weighted_table);
    tcase_add_loop_test(tests, a_given_node_has_no_parents_and_no_score, 0, searches);
    suite_add_tcase(suite, tests);
    return suite;
}
