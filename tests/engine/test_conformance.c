/* Every case, by every method in both shapes, against the oracle. The first score that the engine
 * gives for a family must be accurate, and every later one must have the same bits.
 *
 * All paths of a case try one score, and each tries two more, which between them cover most others.
 *
 *     TALLYBN_TEST_SCORES   how many scores each path tries, in place of 3
 *     TALLYBN_TEST_RANDOM   how many random cases to run, in place of 4
 *     TALLYBN_TEST_SHAPE    cpu or gpu: that shape alone
 *     TALLYBN_TEST_BITS     a file to add a hash of each case's scores to, for comparing devices */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "support/cases.h"
#include "support/drawing.h"
#include "support/rig.h"

/* Differs from cell to cell, but does not depend on the order of the parents. */
static tbn_status uneven_prior(void *data, const tbn_family *family, const uint32_t *states,
                               double *pseudo_counts) {
    const plain_table *shown = data;
    uint32_t mix = family->child;
    for (uint32_t p = 0; p < family->parent_count; p++) mix += (family->parents[p] + 1) * states[p];
    for (uint32_t k = 0; k < shown->state_counts[family->child]; k++) {
        pseudo_counts[k] = 0.125 + (mix + k) % 7 * 0.5;
    }
    return TBN_OK;
}

enum { NAMED_SCORES = 13, SCORES = NAMED_SCORES + 7, SCORES_A_PATH = 3, RANDOM_CASES = 4 };

/* Every score with its defaults, and then some with other options. */
static tbn_score_options score_variant(size_t index, plain_table *shown) {
    static const char *const others[] = {"bdeu", "ebic", "bd", "mit", "bds", "bd", "bdeu"};
    tbn_score_options o =
        score_named(index < NAMED_SCORES ? tbn_score_name(index) : others[index - NAMED_SCORES]);
    if (index < NAMED_SCORES) return o;
    o.ess = index == SCORES - 1 ? 1e6 : 0.003 * (double)index;
    o.penalty = 1.5;
    o.gamma = 0.8;
    o.confidence = 0.9;
    o.pseudo_count = 2.7;
    o.prior = index == SCORES - 2 ? uneven_prior : NULL;
    o.prior_data = shown;
    return o;
}

typedef struct run {
    size_t number; /* of the case */
    trial trial;
    plain_table shown;   /* what the view stands for */
    oracle_cells *cells; /* of each family */
    double *known;       /* for each score, each family's first result, or NaN */
    tbn_random random;
    /* The current path. */
    char path[128];
    const char *list;
    tbn_score_options options;
    double *known_now;
    size_t received;
} run;

static void judge(run *r, size_t index, double score) {
    const tbn_family *family = &r->trial.families[index];
    const bool first = isnan(r->known_now[index]);
    const long double wanted = first
                                   ? oracle_score(&r->shown, &r->options, family, &r->cells[index])
                                   : r->known_now[index];
    if (first ? !oracle_accepts(score, wanted) : score != wanted) {
        ck_abort_msg("%s, %s, %s: family %zu (child %u, %u parents) scored %.17g, but %s %.17Lg",
                     r->path, r->options.name, r->list, index, family->child, family->parent_count,
                     score, first ? "the oracle gives" : "another path gave", wanted);
    }
    r->known_now[index] = score;
}

static tbn_status receive_cells(void *data, size_t index, const tbn_cells *found) {
    run *r = data;
    const oracle_cells *wanted = &r->cells[index];
    const size_t size = wanted->size;
    if (found->count != wanted->count || found->size != size) {
        ck_abort_msg("%s: set %zu has %zu cells of %u columns, not %zu of %zu", r->path, index,
                     found->count, found->size, wanted->count, size);
    }
    for (size_t i = 0; i < found->count; i++) {
        if (memcmp(found->states + i * size, wanted->states + i * size, size * sizeof(uint32_t))) {
            ck_abort_msg("%s: cell %zu of set %zu has the wrong states", r->path, i, index);
        }
        if (found->weights[i] != (double)wanted->weights[i]) {
            ck_abort_msg("%s: cell %zu of set %zu counts %.17g, not %.17Lg", r->path, i, index,
                         found->weights[i], wanted->weights[i]);
        }
    }
    r->received += index + 1;
    return TBN_OK;
}

static void check_counts(run *r, tbn_view *view) {
    long double weight = 0;
    for (size_t row = 0; row < r->shown.rows; row++) weight += r->shown.weights[row];
    ck_assert_uint_eq(tbn_view_row_count(view), r->shown.rows);
    ck_assert_double_eq(tbn_view_weight(view), (double)weight);

    const size_t count = r->trial.family_count;
    tbn_set *sets = must_allocate(count, sizeof *sets);
    for (size_t i = 0; i < count; i++) {
        sets[i] = (tbn_set){r->trial.families[i].parents, r->trial.families[i].parent_count + 1};
    }
    r->received = 0;
    must(tbn_view_count(view, sets, count, receive_cells, r));
    ck_assert_uint_eq(r->received, count * (count + 1) / 2);
    free(sets);
}

static void check_range(run *r, tbn_scorer *scorer, const char *list, family_range range) {
    double *scores = must_allocate(range.count, sizeof *scores);
    r->list = list;
    must(tbn_scorer_score(scorer, r->trial.families + range.first, range.count, scores));
    for (size_t i = 0; i < range.count; i++) judge(r, range.first + i, scores[i]);
    free(scores);
}

/* Draws families with repeats, and shuffles the parents of each. */
static void check_drawn(run *r, tbn_scorer *scorer, const char *list, size_t count) {
    size_t *indices = must_allocate(count, sizeof *indices);
    tbn_family *families = must_allocate(count, sizeof *families);
    uint32_t *parents = must_allocate(count * r->shown.columns, sizeof *parents);
    double *scores = must_allocate(count, sizeof *scores);
    for (size_t i = 0; i < count; i++) {
        indices[i] = tbn_random_below(&r->random, (uint32_t)r->trial.family_count);
        families[i] = r->trial.families[indices[i]];
        uint32_t *own = parents + i * r->shown.columns;
        memcpy(own, families[i].parents, families[i].parent_count * sizeof *own);
        tbn_random_shuffle(&r->random, own, families[i].parent_count);
        families[i].parents = own;
    }
    r->list = list;
    must(tbn_scorer_score(scorer, families, count, scores));
    for (size_t i = 0; i < count; i++) judge(r, indices[i], scores[i]);
    free(indices);
    free(families);
    free(parents);
    free(scores);
}

static tbn_status receive_block(void *data, const tbn_score_block *block) {
    run *r = data;
    for (size_t i = 0; i < block->count * block->size; i++, r->received++) {
        const tbn_family *due = &r->trial.families[r->received];
        if (r->received == r->trial.every.count || due->child != block->columns[i] ||
            due->parent_count + 1 != block->size) {
            ck_abort_msg("%s: family %zu of all came out of order", r->path, r->received);
        }
        judge(r, r->received, block->scores[i]);
    }
    return TBN_OK;
}

static void check_score(run *r, tbn_view *view, const conformance_case *spec, size_t turn,
                        bool cached) {
    const size_t variant = (r->number + 7 * turn) % SCORES;
    r->options = score_variant(variant, &r->shown);
    if (!cached) r->options.cache_bytes = 0;
    r->known_now = r->known + variant * r->trial.family_count;
    tbn_scorer *scorer;
    must(tbn_scorer_create(view, &r->options, &scorer));
    check_drawn(r, scorer, "one family", 1);
    check_range(r, scorer, "unrelated families", r->trial.unrelated);
    check_range(r, scorer, "search steps", r->trial.steps);
    check_range(r, scorer, "every family as a list", r->trial.every);
    check_drawn(r, scorer, "shuffled with repeats", r->trial.family_count * 3 / 2);
    r->list = "tbn_scorer_score_all";
    r->received = 0;
    must(tbn_scorer_score_all(scorer, spec->lists.every_up_to, receive_block, r));
    ck_assert_uint_eq(r->received, r->trial.every.count);
    tbn_scorer_destroy(scorer);
}

static tbn_view *make_view(tbn_device *device, const tbn_table *table, const run *r, bool derived) {
    tbn_view *view;
    must(tbn_view_create(device, table, derived ? NULL : &r->trial.options, &view));
    if (derived) {
        tbn_view *source = view;
        must(tbn_view_derive(source, &r->trial.options, &view));
        tbn_view_destroy(source);
    }
    return view;
}

static void check_shape(run *r, const conformance_case *spec, const tbn_table *table,
                        tbn_shape shape) {
    static const char *const methods[] = {"planner", "planes", "scan", "histogram", "hash"};
    const char *shape_name = shape == TBN_SHAPE_CPU ? "cpu" : "gpu";
    const char *only = getenv("TALLYBN_TEST_SHAPE");
    if (only && strcmp(only, shape_name) != 0) return;
    const char *asked = getenv("TALLYBN_TEST_SCORES");
    const size_t scores = asked ? strtoul(asked, NULL, 10) : SCORES_A_PATH;
    tbn_device *limited =
        spec->memory_limit ? rig_open(rig_context(), shape, spec->memory_limit) : NULL;
    for (size_t method = 0; method < TBN_COUNT_OF(methods); method++) {
        (void)snprintf(r->path, sizeof r->path, "%s in the %s shape", methods[method], shape_name);
        r->trial.options.method = (tbn_method)method;
        tbn_view *view = make_view(limited ? limited : rig_device(shape), table, r, spec->derived);
        check_counts(r, view);
        for (size_t i = 0; i < scores; i++) {
            check_score(r, view, spec, i ? i + method * (scores - 1) : 0, i == 2);
        }
        tbn_view_destroy(view);
    }
    tbn_device_close(limited);
}

static void record_bits(const run *r, const char *name) {
    const char *path = getenv("TALLYBN_TEST_BITS");
    if (!path) return;
    FILE *file = fopen(path, "a");
    ck_assert_ptr_nonnull(file);
    const size_t bytes = SCORES * r->trial.family_count * sizeof *r->known;
    (void)fprintf(file, "%016llx %s\n", (unsigned long long)XXH3_64bits(r->known, bytes), name);
    ck_assert_int_eq(fclose(file), 0);
}

static void check_case(const conformance_case *spec, size_t number) {
    run r = {.number = number, .trial = trial_create(spec), .random = tbn_random_start(1, 0)};
    const size_t count = r.trial.family_count;
    r.shown = oracle_view(&r.trial.table, &r.trial.options);
    r.cells = must_allocate(count, sizeof *r.cells);
    r.known = must_allocate(SCORES * count, sizeof *r.known);
    for (size_t i = 0; i < count; i++) {
        const tbn_family *family = &r.trial.families[i];
        r.cells[i] = oracle_count(&r.shown, family->parents, family->parent_count + 1);
    }
    for (size_t i = 0; i < SCORES * count; i++) r.known[i] = NAN;

    tbn_table *table;
    must(plain_table_export(rig_context(), &r.trial.table, &table));
    check_shape(&r, spec, table, TBN_SHAPE_CPU);
    check_shape(&r, spec, table, TBN_SHAPE_GPU);
    ck_assert_msg(r.list, "nothing was scored");
    record_bits(&r, spec->name);

    tbn_table_destroy(table);
    for (size_t i = 0; i < count; i++) oracle_cells_destroy(&r.cells[i]);
    free(r.cells);
    free(r.known);
    plain_table_destroy(&r.shown);
    trial_destroy(&r.trial);
}

START_TEST(listed_case) {
    check_case(&CONFORMANCE_CASES[_i], (size_t)_i);
}
END_TEST

START_TEST(drawn_case) {
    const conformance_case spec = random_case((uint64_t)_i);
    check_case(&spec, (size_t)_i);
}
END_TEST

START_TEST(no_score_is_left_out) {
    ck_assert_ptr_nonnull(tbn_score_name(NAMED_SCORES - 1));
    ck_assert_ptr_null(tbn_score_name(NAMED_SCORES));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("conformance");
    for (int i = 0; i < (int)CONFORMANCE_CASE_COUNT; i++) {
        TCase *one = tcase_create(CONFORMANCE_CASES[i].name);
        tcase_set_tags(one, CONFORMANCE_CASES[i].tags);
        tcase_add_loop_test(one, listed_case, i, i + 1);
        suite_add_tcase(suite, one);
    }
    const char *asked = getenv("TALLYBN_TEST_RANDOM");
    TCase *drawn = tcase_create("random");
    tcase_set_tags(drawn, "long-loops");
    tcase_add_loop_test(drawn, drawn_case, 0, asked ? (int)strtol(asked, NULL, 10) : RANDOM_CASES);
    suite_add_tcase(suite, drawn);
    TCase *list = tcase_create("scores");
    tcase_add_test(list, no_score_is_left_out);
    suite_add_tcase(suite, list);
    add_drawing_cases(suite);
    return suite;
}
