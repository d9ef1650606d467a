#include <math.h>

#include "support/puzzle.h"

#define ARC_COST 0x1p-20

static bool beats_subsets(const double *worth, uint32_t mask) {
    for (uint32_t subset = mask; subset != 0;) {
        subset = (subset - 1) & mask;
        if (worth[mask] - ARC_COST * __builtin_popcount(mask ^ subset) <= worth[subset])
            return false;
    }
    return true;
}

static void check_list(const puzzle *subject, const tbn_parent_sets *sets, uint32_t node,
                       bool prune) {
    bool listed[1 << PUZZLE_MAX_NODES] = {0};
    const double *worth = subject->worth[node];
    double score, before = INFINITY;
    for (size_t i = 0; i < tbn_parent_sets_count(sets, node); i++) {
        const tbn_family family = tbn_parent_sets_get(sets, node, i, &score);
        const uint32_t mask = parent_mask(family.parents, family.parent_count);
        ck_assert(family.child == node && !listed[mask] && score <= before);
        ck_assert(oracle_accepts(score, worth[mask]));
        listed[mask] = true;
        before = score;
    }
    for (uint32_t mask = 0; mask < 1U << subject->nodes; mask++)
        ck_assert_msg(listed[mask] ==
                          (worth[mask] > -INFINITY && (!prune || beats_subsets(worth, mask))),
                      "%s: node %u, parents %#x", subject->score.name, node, mask);
}

/* Returns how many families were scored. */
static uint64_t check_lists(const puzzle *subject, bool prune) {
    tbn_parent_sets_options options;
    tbn_parent_sets_options_init(&options);
    options.score = subject->score;
    options.knowledge = subject->knowledge;
    options.prune = prune;
    tbn_parent_sets *sets;
    must(tbn_parent_sets_create(rig_context(), rig_device(TBN_SHAPE_AUTO), subject->table, &options,
                                &sets));
    ck_assert_uint_eq(tbn_parent_sets_node_count(sets), subject->nodes);
    for (uint32_t node = 0; node < subject->nodes; node++) check_list(subject, sets, node, prune);
    const uint64_t families = tbn_parent_sets_family_count(sets);
    tbn_parent_sets_destroy(sets);
    return families;
}

START_TEST(bounds_save_counting_and_lose_no_set) {
    const char *const scores[] = {"bic", "aic", "ebic", "bdeu"};
    uint64_t pruned = 0, all = 0;
    for (unsigned seed = 0; seed < 32; seed++) {
        const uint32_t max_parents = seed % 5 ? TBN_ANY_PARENT_COUNT : 2;
        puzzle *subject = puzzle_create(seed, 7, max_parents, scores[_i], seed % 16);
        pruned += check_lists(subject, true);
        all += check_lists(subject, false);
        puzzle_destroy(subject);
    }
    ck_assert_uint_lt(pruned, all);
}
END_TEST

START_TEST(every_score_lists_what_brute_force_keeps) {
    for (unsigned i = 0; tbn_score_name(i); i++) {
        puzzle *subject = puzzle_create(i, 6, 4, tbn_score_name(i), i % 8);
        check_lists(subject, true);
        puzzle_destroy(subject);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("parent sets");
    TCase *tests = tcase_create("parent sets");
    tcase_add_loop_test(tests, bounds_save_counting_and_lose_no_set, 0, 4);
    tcase_add_test(tests, every_score_lists_what_brute_force_keeps);
    suite_add_tcase(suite, tests);
    return suite;
}
