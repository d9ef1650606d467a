#include "base/random.h"
#include "support/suite.h"

enum { NODES = 6, MAX_ARCS = NODES * (NODES - 1) / 2 };

static const char *const names[NODES] = {"f", "e", "d", "c", "b", "a"};
static tbn_context *context;

static void set_up(void) {
    context = tbn_context_create(NULL);
}

static void tear_down(void) {
    tbn_context_destroy(context);
}

START_TEST(a_graph_keeps_its_parents_in_the_order_given) {
    const tbn_arc arcs[] = {{4, 0}, {5, 4}, {1, 0}, {3, 0}};
    tbn_graph *source, *graph;
    assert_ok(context, tbn_graph_create(context, names, NODES, arcs, 4, &source));
    assert_ok(context, tbn_graph_copy(context, source, &graph));
    tbn_graph_destroy(source);
    ck_assert_uint_eq(tbn_graph_parent_count(graph, 0), 3);
    ck_assert_mem_eq(tbn_graph_parents(graph, 0), ((uint32_t[]){4, 1, 3}), 3 * sizeof(uint32_t));
    ck_assert_mem_eq(tbn_graph_order(graph), ((uint32_t[]){5, 4, 1, 3, 0, 2}), sizeof(uint32_t[6]));
    uint32_t found;
    for (uint32_t node = 0; node < NODES; node++) {
        assert_ok(context, tbn_graph_find_node(context, graph, names[node], &found));
        ck_assert_uint_eq(found, node);
    }
    assert_fails(context, tbn_graph_find_node(context, graph, "g", &found), TBN_ERROR_INPUT, "'g'");
    tbn_graph_destroy(graph);
}
END_TEST

START_TEST(a_bad_graph_is_refused_by_name) {
    const struct {
        tbn_arc arcs[4];
        tbn_status status;
        const char *words;
    } cases[] = {
        {{{1, 0}, {1, 2}, {2, 3}, {3, 1}}, TBN_ERROR_INPUT, "cycle: 'e' -> 'd' -> 'c' -> 'e'"},
        {{{1, 0}, {1, 2}, {2, 3}, {4, 4}}, TBN_ERROR_INPUT, "cycle: 'b' -> 'b'"},
        {{{1, 0}, {1, 2}, {2, 0}, {1, 0}}, TBN_ERROR_INPUT, "'e' -> 'f' is given twice"},
        {{{1, 0}, {1, 2}, {2, 0}, {6, 0}}, TBN_ERROR_ARGUMENT, "only 6 nodes"},
    };
    tbn_graph *graph;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(context, tbn_graph_create(context, names, NODES, cases[i].arcs, 4, &graph),
                     cases[i].status, cases[i].words);
    const char *const twins[] = {"x", "y", "x"};
    assert_fails(context, tbn_graph_create(context, twins, 3, NULL, 0, &graph), TBN_ERROR_INPUT,
                 "named 'x'");
}
END_TEST

/* Two graphs on one skeleton are equivalent if they have the same v-structures. */
static bool equivalent(const tbn_graph *graph, const tbn_arc *a, const tbn_arc *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            const tbn_arc *collider = a[i].to == a[j].to ? a : b;
            const uint32_t x = collider[i].from, y = collider[j].from;
            const bool same = a[i].to == b[i].to && a[j].to == b[j].to;
            if (collider[i].to == collider[j].to && !same &&
                !tbn_graph_find_arc(graph, x, y, NULL) && !tbn_graph_find_arc(graph, y, x, NULL))
                return false;
        }
    }
    return true;
}

/* Tries every way to turn the arcs that are `loose`. */
static uint32_t reversible_by_brute_force(const tbn_graph *graph, uint32_t loose) {
    const tbn_arc *arcs = tbn_graph_arcs(graph);
    const size_t count = tbn_graph_arc_count(graph);
    uint32_t reversible = 0;
    for (uint32_t flips = loose; flips; flips = (flips - 1) & loose) {
        tbn_arc turned[MAX_ARCS];
        for (size_t i = 0; i < count; i++)
            turned[i] = flips >> i & 1 ? (tbn_arc){arcs[i].to, arcs[i].from} : arcs[i];
        tbn_graph *other;
        if (!(flips & ~reversible) || !equivalent(graph, arcs, turned, count) ||
            tbn_graph_create(context, names, NODES, turned, count, &other) != TBN_OK)
            continue;
        tbn_graph_destroy(other);
        reversible |= flips;
    }
    return reversible;
}

START_TEST(reversible_arcs_match_brute_force) {
    tbn_random random = tbn_random_start(1, 0);
    for (int trial = 0; trial < 1500; trial++) {
        uint32_t order[NODES] = {0, 1, 2, 3, 4, 5};
        tbn_random_shuffle(&random, order, NODES);
        tbn_arc arcs[MAX_ARCS];
        size_t count = 0;
        for (int i = 0; i < NODES; i++)
            for (int j = 0; j < i; j++)
                if (tbn_random_below(&random, 5) < 3) arcs[count++] = (tbn_arc){order[j], order[i]};
        tbn_graph *graph;
        assert_ok(context, tbn_graph_create(context, names, NODES, arcs, count, &graph));
        bool reversible[MAX_ARCS];
        uint32_t loose = 0, marked = 0;
        for (size_t i = 0; i < count; i++) {
            reversible[i] = trial % 2 || tbn_random_below(&random, 4) > 0;
            loose |= (uint32_t)reversible[i] << i;
        }
        tbn_graph_mark_reversible(graph, reversible);
        for (size_t i = 0; i < count; i++) marked |= (uint32_t)reversible[i] << i;
        ck_assert_uint_eq(marked, reversible_by_brute_force(graph, loose));
        tbn_graph_destroy(graph);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("graph");
    TCase *tests = tcase_create("graph");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_graph_keeps_its_parents_in_the_order_given);
    tcase_add_test(tests, a_bad_graph_is_refused_by_name);
    tcase_add_test(tests, reversible_arcs_match_brute_force);
    suite_add_tcase(suite, tests);
    return suite;
}
