#include <tallybn/compare.h>

#include "base/random.h"
#include "learn/averaging.h"
#include "support/suite.h"

enum { NODES = 7, PAIRS = NODES * (NODES - 1) / 2, ROUNDS = 300 };
static const char *const names[NODES] = {"A", "B", "C", "D", "E", "F", "G"};

static tbn_graph *draw_graph(tbn_context *context, tbn_random *random) {
    uint32_t order[NODES] = {0, 1, 2, 3, 4, 5, 6};
    tbn_random_shuffle(random, order, NODES);
    tbn_arc arcs[PAIRS];
    size_t count = 0;
    const uint32_t density = tbn_random_below(random, 10);
    for (uint32_t to = 0; to < NODES; to++)
        for (uint32_t from = 0; from < to; from++)
            if (tbn_random_below(random, 10) <= density)
                arcs[count++] = (tbn_arc){order[from], order[to]};
    tbn_graph *graph;
    ck_assert_int_eq(tbn_graph_create(context, names, NODES, arcs, count, &graph), TBN_OK);
    return graph;
}

static tbn_graph *average(tbn_context *context, const tbn_knowledge *knowledge,
                          const tbn_votes *pairs, size_t count) {
    tbn_constraints constraints;
    tbn_graph *graph;
    ck_assert_int_eq(tbn_constraints_init(context, names, NODES, knowledge, &constraints), TBN_OK);
    ck_assert_int_eq(tbn_average(context, &constraints, pairs, count, &graph), TBN_OK);
    tbn_constraints_release(&constraints);
    return graph;
}

/* Each pair has 6 of 10 votes from the class, and 4 at random. */
START_TEST(a_majority_for_one_class_gives_a_member_of_it) {
    tbn_context *context = tbn_context_create(NULL);
    tbn_random random = tbn_random_start(1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        tbn_graph *truth = draw_graph(context, &random);
        bool reversible[PAIRS];
        tbn_votes pairs[PAIRS];
        for (size_t i = 0; i < PAIRS; i++) reversible[i] = true;
        tbn_graph_mark_reversible(truth, reversible);
        for (size_t i = 0; i < tbn_graph_arc_count(truth); i++) {
            const tbn_arc arc = truth->arcs[i];
            const int head = arc.to > arc.from;
            pairs[i] = (tbn_votes){.joined = 10};
            pairs[i].ends[head] = arc.to;
            pairs[i].ends[1 - head] = arc.from;
            pairs[i].into[head] = reversible[i] ? 0 : 6;
            pairs[i].into[tbn_random_below(&random, 2)] += tbn_random_below(&random, 5);
        }
        const tbn_knowledge none = {.max_parents = TBN_ANY_PARENT_COUNT};
        tbn_graph *graph = average(context, &none, pairs, tbn_graph_arc_count(truth));
        tbn_comparison *found;
        ck_assert_int_eq(tbn_graph_compare(context, truth, graph, &found), TBN_OK);
        ck_assert_uint_eq(found->distance, 0);
        tbn_comparison_destroy(found);
        tbn_graph_destroy(graph);
        tbn_graph_destroy(truth);
    }
    tbn_context_destroy(context);
}
END_TEST

/* tbn_average would fail on a cycle. */
START_TEST(any_votes_give_a_graph_within_the_constraints) {
    tbn_context *context = tbn_context_create(NULL);
    tbn_random random = tbn_random_start(2, 0);
    const tbn_arc_rule rules[] = {{"G", "F", 1}, {"F", "A", 1}, {"B", NULL, 0}};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        tbn_votes pairs[PAIRS], *pair = pairs;
        for (uint32_t b = 0; b < NODES; b++)
            for (uint32_t a = 0; a < b; a++)
                *pair++ = (tbn_votes){
                    {a, b}, 10, {tbn_random_below(&random, 6), tbn_random_below(&random, 6)}};
        const tbn_knowledge known = {.max_parents = 1 + round % 6, .rules = rules, .rule_count = 3};
        tbn_graph *graph = average(context, &known, pairs, PAIRS);
        ck_assert(tbn_graph_find_arc(graph, 6, 5, NULL) && tbn_graph_find_arc(graph, 5, 0, NULL));
        for (uint32_t node = 0; node < NODES; node++) {
            ck_assert(!tbn_graph_find_arc(graph, 1, node, NULL));
            ck_assert_uint_le(tbn_graph_parent_count(graph, node), known.max_parents);
        }
        tbn_graph_destroy(graph);
    }
    tbn_context_destroy(context);
}
END_TEST

START_TEST(the_weakest_arc_of_a_cycle_is_turned) {
    tbn_context *context = tbn_context_create(NULL);
    const tbn_votes pairs[] = {{{0, 2}, 9, {9, 0}}, {{1, 2}, 8, {0, 8}}, {{0, 1}, 7, {0, 7}}};
    const tbn_knowledge none = {.max_parents = TBN_ANY_PARENT_COUNT};
    tbn_graph *graph = average(context, &none, pairs, 3);
    ck_assert(tbn_graph_find_arc(graph, 2, 0, NULL) && tbn_graph_find_arc(graph, 1, 2, NULL) &&
              tbn_graph_find_arc(graph, 1, 0, NULL));
    tbn_graph_destroy(graph);
    tbn_context_destroy(context);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("averaging");
    TCase *tests = tcase_create("averaging");
    tcase_add_test(tests, a_majority_for_one_class_gives_a_member_of_it);
    tcase_add_test(tests, any_votes_give_a_graph_within_the_constraints);
    tcase_add_test(tests, the_weakest_arc_of_a_cycle_is_turned);
    suite_add_tcase(suite, tests);
    return suite;
}
