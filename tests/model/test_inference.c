/* Posteriors against enumeration, on seeded random networks with sparse tables. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "infer/query.h"
#include "support/suite.h"

enum { NODES = 8, MOST_STATES = 4, ROWS = 60 };

static tbn_context *context;

static void start(void) {
    context = tbn_context_create(NULL);
}

static void stop(void) {
    tbn_context_destroy(context);
}

/* The test's own dense copy of a network. A node's parents come before it. */
typedef struct network {
    uint32_t sizes[NODES];
    uint32_t parent_counts[NODES];
    uint32_t parents[NODES][3];
    double tables[NODES][MOST_STATES * MOST_STATES * MOST_STATES][MOST_STATES];
    tbn_model *model;
} network;

static void print_row(FILE *bif, const double *row, uint32_t size) {
    for (uint32_t state = 0; state < size; state++) fprintf(bif, " %.17g", row[state]);
    fputs(";\n", bif);
}

static void draw_row(tbn_random *random, bool zeros, double *row, uint32_t size) {
    for (uint32_t state = 0; state < size; state++)
        row[state] = zeros && tbn_random_below(random, 3) == 0 ? 0 : tbn_random_unit(random);
    row[tbn_random_below(random, size)] += 0.1;
    tbn_normalise(row, size);
}

/* About a third of the rows are left to the default. */
static void draw_table(tbn_random *random, bool zeros, network *made, uint32_t node, FILE *bif) {
    uint32_t sizes[3], states[3] = {0}, count = 0;
    fprintf(bif, "probability (n%u", node);
    for (uint32_t parent = node; parent-- > 0 && count < 3;) {
        if (tbn_random_below(random, 5) >= 2) continue;
        fprintf(bif, " n%u", parent);
        sizes[count] = made->sizes[parent];
        made->parents[node][count++] = parent;
    }
    made->parent_counts[node] = count;
    double fallback[MOST_STATES];
    draw_row(random, zeros, fallback, made->sizes[node]);
    fputs(") { default", bif);
    print_row(bif, fallback, made->sizes[node]);
    size_t place = 0;
    do {
        double *row = memcpy(made->tables[node][place++], fallback, sizeof fallback);
        if (tbn_random_below(random, 3) == 0) continue;
        draw_row(random, zeros, row, made->sizes[node]);
        putc('(', bif);
        for (uint32_t i = 0; i < count; i++) fprintf(bif, " %u", states[i]);
        putc(')', bif);
        print_row(bif, row, made->sizes[node]);
    } while (tbn_next_states(states, sizes, count));
    fputs("}\n", bif);
}

/* Closes a stream from open_memstream, and frees its text. */
static tbn_model *parse_stream(FILE *stream, char **text) {
    tbn_model *model;
    ck_assert(fclose(stream) == 0);
    assert_ok(context, tbn_model_parse(context, "text", *text, &model));
    free(*text);
    return model;
}

static void draw_network(tbn_random *random, bool zeros, network *made) {
    char *text;
    size_t size;
    FILE *bif = open_memstream(&text, &size);
    for (uint32_t node = 0; node < NODES; node++) {
        made->sizes[node] = 1 + tbn_random_below(random, MOST_STATES);
        fprintf(bif, "variable n%u { type discrete [%u] {", node, made->sizes[node]);
        for (uint32_t state = 0; state < made->sizes[node]; state++) fprintf(bif, " %u", state);
        fputs("}; }\n", bif);
        draw_table(random, zeros, made, node, bif);
    }
    made->model = parse_stream(bif, &text);
}

/* Sets `joint` to P(target, evidence), and returns P(evidence). The target's own is ignored. */
static double enumerate(const network *net, const int32_t *evidence, uint32_t target,
                        double *joint) {
    uint32_t states[NODES] = {0};
    double total = 0;
    memset(joint, 0, MOST_STATES * sizeof *joint);
    do {
        double p = 1;
        for (uint32_t node = 0; node < NODES && p > 0; node++) {
            size_t place = 0;
            for (uint32_t i = 0; i < net->parent_counts[node]; i++)
                place = place * net->sizes[net->parents[node][i]] + states[net->parents[node][i]];
            p *= net->tables[node][place][states[node]];
            if (node != target && evidence[node] >= 0 && evidence[node] != (int32_t)states[node])
                p = 0;
        }
        joint[states[target]] += p;
        total += p;
    } while (tbn_next_states(states, net->sizes, NODES));
    return total;
}

/* A sample in which each column is whole, absent, or half missing. */
static tbn_table *draw_rows(tbn_random *random, const network *net, int32_t rows[ROWS][NODES]) {
    tbn_table *table;
    assert_ok(context,
              tbn_model_sample(context, net->model, tbn_random_bits(random), 0, ROWS, &table));
    int32_t codes[NODES][ROWS];
    tbn_column columns[NODES];
    for (uint32_t node = 0; node < NODES; node++) {
        const uint32_t halves = tbn_random_below(random, 3);
        for (size_t row = 0; row < ROWS; row++)
            rows[row][node] = codes[node][row] =
                tbn_random_below(random, 2) < halves ? tbn_table_cell(table, row, node) : -1;
        columns[NODES - 1 - node] =
            (tbn_column){tbn_graph_node_name(tbn_model_graph(net->model), node), codes[node],
                         net->sizes[node], NULL};
    }
    tbn_table_destroy(table);
    assert_ok(context, tbn_table_create(context, columns, NODES, ROWS, NULL, &table));
    return table;
}

/* Odd seeds have zeros, and every fourth seed is denied the memory for exact answers. */
START_TEST(posteriors_equal_enumeration) {
    static network net;
    int32_t rows[ROWS][NODES];
    tbn_random random = tbn_random_start((uint64_t)_i, 0);
    draw_network(&random, _i % 2, &net);
    tbn_table *table = draw_rows(&random, &net, rows);
    const uint32_t target = tbn_random_below(&random, NODES);
    const bool sampled = _i % 4 == 0;
    tbn_inference_options options;
    tbn_inference_options_init(&options);
    options.samples = 2000;
    if (sampled) options.memory = 0;
    tbn_prediction *found;
    assert_ok(context, tbn_model_predict(context, net.model, table, target, &options, &found));
    ck_assert_uint_eq(found->sampled_rows, sampled ? ROWS : 0);
    ck_assert(sampled ? found->standard_error < 0.1 : found->standard_error == 0);
    double loss = 0, scored = 0;
    for (size_t row = 0; row < ROWS; row++) {
        double joint[MOST_STATES];
        const double total = enumerate(&net, rows[row], target, joint);
        ck_assert_msg(total > 0, "a row of probability 0 was drawn");
        for (uint32_t state = 0; state < found->state_count; state++)
            ck_assert_double_eq_tol(
                found->posteriors[found->cases[row] * found->state_count + state],
                joint[state] / total, 1e-12 + 4 * found->standard_error);
        scored += rows[row][target] >= 0;
        if (rows[row][target] >= 0) loss -= log(joint[rows[row][target]] / total);
    }
    ck_assert_double_eq(found->scored_weight, scored);
    if (scored > 0 && !sampled) ck_assert_double_eq_tol(found->log_loss, loss / scored, 1e-12);
    tbn_prediction_destroy(found);
    tbn_table_destroy(table);
    tbn_model_destroy(net.model);
}

START_TEST(the_evidence_equals_enumeration) {
    static network net;
    int32_t rows[ROWS][NODES];
    tbn_random random = tbn_random_start((uint64_t)_i, 1);
    draw_network(&random, _i % 2, &net);
    tbn_table_destroy(draw_rows(&random, &net, rows));
    tbn_query *query = tbn_query_create(net.model);
    for (uint32_t node = 1; node < NODES; node++) {
        query->roles[node] = rows[0][node] < 0 ? TBN_HIDDEN : TBN_OBSERVED;
        query->states[node] = (uint32_t)rows[0][node];
    }
    tbn_query_select_joint(query, NULL, 0);
    ck_assert(tbn_query_plan(query, NULL, 0, 1 << 20) == TBN_OK);
    int64_t exponent;
    double joint[MOST_STATES];
    const double value = *tbn_query_run(query, &exponent);
    ck_assert_double_eq_tol(ldexp(value, (int)exponent) / enumerate(&net, rows[0], 0, joint), 1,
                            1e-12);
    tbn_query_destroy(query);
    tbn_model_destroy(net.model);
}

/* The joint frequencies of every other node with the last lie within five standard errors. */
START_TEST(samples_follow_the_model) {
    enum { COUNT = 20000, SPLIT = 4321 };
    static network net;
    tbn_random random = tbn_random_start((uint64_t)_i, 2);
    draw_network(&random, _i % 2, &net);
    tbn_table *table, *tail;
    assert_ok(context, tbn_model_sample(context, net.model, 7, 0, COUNT, &table));
    assert_ok(context, tbn_model_sample(context, net.model, 7, SPLIT, COUNT - SPLIT, &tail));
    for (uint32_t node = 0; node < NODES - 1; node++) {
        double counts[MOST_STATES][MOST_STATES] = {{0}}, joint[MOST_STATES];
        bool same = true;
        for (size_t row = 0; row < COUNT; row++) {
            counts[tbn_table_cell(table, row, NODES - 1)][tbn_table_cell(table, row, node)]++;
            same &= row < SPLIT ||
                    tbn_table_cell(tail, row - SPLIT, node) == tbn_table_cell(table, row, node);
        }
        ck_assert(same);
        int32_t evidence[NODES];
        memset(evidence, -1, sizeof evidence);
        for (uint32_t last = 0; last < net.sizes[NODES - 1]; last++) {
            evidence[NODES - 1] = (int32_t)last;
            enumerate(&net, evidence, node, joint);
            for (uint32_t state = 0; state < net.sizes[node]; state++)
                ck_assert_double_eq_tol(counts[last][state], COUNT * joint[state],
                                        5 * sqrt(COUNT * joint[state]) + 1e-9);
        }
    }
    tbn_table_destroy(table);
    tbn_table_destroy(tail);
    tbn_model_destroy(net.model);
}

static void print_binary(FILE *bif, uint32_t node) {
    fprintf(bif, "variable n%u { type discrete [2] {0 1}; } probability (n%u", node, node);
}

static double ask(const tbn_model *model, const int32_t *evidence, uint32_t target, bool exact) {
    tbn_prediction *found;
    assert_ok(context, tbn_model_query(context, model, evidence, target, NULL, &found));
    ck_assert_uint_eq(found->sampled_rows, !exact);
    const double p = found->posteriors[0];
    tbn_prediction_destroy(found);
    return p;
}

/* The first half of the children favour one state by 99^600, and the second half the other. */
START_TEST(a_thousand_children_do_not_underflow) {
    enum { CHILDREN = 1200 };
    char *text;
    size_t size;
    int32_t evidence[CHILDREN + 1] = {-1};
    FILE *bif = open_memstream(&text, &size);
    print_binary(bif, 0);
    fputs(") { table 0.3 0.7; }", bif);
    for (uint32_t node = 1; node <= CHILDREN; node++) {
        print_binary(bif, node);
        fputs(" n0) { (0) 0.99 0.01; (1) 0.01 0.99; }", bif);
        evidence[node] = node > CHILDREN / 2;
    }
    tbn_model *model = parse_stream(bif, &text);
    ck_assert_double_eq_tol(ask(model, evidence, 0, true), 0.3, 1e-12);
    tbn_model_destroy(model);
}

/* 2^70 configurations, of which one is listed. */
START_TEST(a_sparse_table_stays_sparse) {
    enum { PARENTS = 70 };
    char *text;
    size_t size;
    FILE *bif = open_memstream(&text, &size);
    for (uint32_t node = 0; node < PARENTS; node++) {
        print_binary(bif, node);
        fputs(") { table 0.99 0.01; }", bif);
    }
    print_binary(bif, PARENTS);
    for (uint32_t node = 0; node < PARENTS; node++) fprintf(bif, " n%u", node);
    fputs(") { default 0.2 0.8; (", bif);
    for (uint32_t node = 0; node < PARENTS; node++) fputs(" 0", bif);
    fputs(") 0.9 0.1; }", bif);
    tbn_model *model = parse_stream(bif, &text);
    int32_t evidence[PARENTS + 1] = {-1, -1};
    ck_assert_double_eq_tol(ask(model, evidence, PARENTS, true), 0.2 + 0.7 * 0.99 * 0.99, 1e-12);
    const double marginal = 0.2 + 0.7 * pow(0.99, PARENTS);
    ck_assert_double_eq_tol(ask(model, NULL, PARENTS, false), marginal, 0.02);
    tbn_table *table;
    assert_ok(context, tbn_model_sample(context, model, 1, 0, 10000, &table));
    double ones = 0;
    for (size_t row = 0; row < 10000; row++) ones += tbn_table_cell(table, row, PARENTS);
    ck_assert_double_eq_tol(ones / 10000, 1 - marginal, 0.02);
    tbn_table_destroy(table);
    tbn_model_destroy(model);
}

START_TEST(a_table_is_matched_by_its_labels) {
    tbn_model *model;
    assert_ok(
        context,
        tbn_model_parse(context, "text",
                        "variable A { type discrete [2] {a, b}; } probability (A) { table .5, .5; }"
                        "variable Y { type discrete [2] {y, n}; } probability (Y | A) { (a) .9, "
                        ".1; (b) .3, .7; }",
                        &model));
    const tbn_column column = {"A", (int32_t[]){-1, 2, 0}, 3, (const char *[]){"c", "b", "a"}};
    tbn_table *table;
    tbn_prediction *found;
    assert_ok(context, tbn_table_create(context, &column, 1, 2, NULL, &table));
    assert_ok(context, tbn_model_predict(context, model, table, 1, NULL, &found));
    ck_assert_double_eq_tol(found->posteriors[2 * found->cases[0]], 0.6, 1e-15);
    ck_assert_double_eq_tol(found->posteriors[2 * found->cases[1]], 0.9, 1e-15);
    tbn_prediction_destroy(found);
    tbn_table_destroy(table);
    assert_ok(context, tbn_table_create(context, &column, 1, 3, NULL, &table));
    assert_fails(context, tbn_model_predict(context, model, table, 1, NULL, &found),
                 TBN_ERROR_INPUT, "row 3, column \"A\": the model has no state \"c\"");
    tbn_table_destroy(table);
    tbn_model_destroy(model);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("inference");
    TCase *cases = tcase_create("inference");
    tcase_add_checked_fixture(cases, start, stop);
    tcase_add_loop_test(cases, posteriors_equal_enumeration, 0, 120);
    tcase_add_loop_test(cases, the_evidence_equals_enumeration, 0, 40);
    tcase_add_loop_test(cases, samples_follow_the_model, 0, 12);
    tcase_add_test(cases, a_thousand_children_do_not_underflow);
    tcase_add_test(cases, a_sparse_table_stays_sparse);
    tcase_add_test(cases, a_table_is_matched_by_its_labels);
    suite_add_tcase(suite, cases);
    return suite;
}
