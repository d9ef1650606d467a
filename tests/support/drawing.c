/* An oracle repeats the kernel's draws one at a time, with Random123's Philox, and weights and
 * counts them in long double. Each case draws by likelihood weighting, and then from the new q. */
#include "support/drawing.h"

#include <Random123/philox.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"
#include "infer/drawer.h"
#include "support/oracle.h"
#include "support/rig.h"

enum { NODES = 12, STATES = 4, ROWS = 3, MOST_ROWS = 512, SEED = 77 };

/* Node 0 is hidden, and 1 to 4 and the leaf 7 have gaps. 6, 7 and 8 fold into one step. 9 has too
 * many cells to fold, and 11 has no open parent. */
static const uint32_t SIZES[NODES] = {4, 3, 4, 2, 4, 3, 2, 3, 2, 2, 2, 3};
static const char *const PARENTS[NODES] = {"",    "0",   "50",   "12",    "",  "",
                                           "013", "310", "0531", "01234", "4", "5"};
static const char GAPS[ROWS][NODES + 1] = {"?????..?....", "?.?.?.......", "??.?...?...."};
static const double WEIGHTS[ROWS] = {1, 2.5, 0.25};

typedef struct drawing_case {
    uint32_t samples, repeats;
    double alpha;
    bool zeros; /* some probabilities are 0 */
} drawing_case;

static const drawing_case CASES[] = {{21, 2, 0.25, true},       {1, 1100, 0.5, false},
                                     {2100, 2, 0.999, true},    {300, 5, 0, false},
                                     {40, 2, 1e-12, false},     {40, 2, 1, false},
                                     {40, 2, 1 - 1e-6, false},  {40, 2, 1 - 1e-7, false},
                                     {40, 2, 1 - 1e-15, false}, {1024, 2, 0.9, false}};

typedef struct world {
    tbn_graph *graph;
    tbn_table *table;
    int32_t cells[NODES][ROWS];
    double chances[NODES][MOST_ROWS][STATES];
    float q[ROWS][NODES][STATES];
    long double counts[NODES][MOST_ROWS][STATES];
} world;

static uint32_t configuration(uint32_t node, const uint32_t *states) {
    uint32_t row = 0;
    for (const char *parent = PARENTS[node]; *parent; parent++)
        row = row * SIZES[*parent - '0'] + states[*parent - '0'];
    return row;
}

static void draw_chances(tbn_random *random, uint32_t count, bool zeros, double *chances) {
    double total = 0;
    for (uint32_t state = 0; state < count; state++) {
        const double root = tbn_random_unit(random);
        total += chances[state] = zeros && state > 0 && root < 0.1 ? 0 : root * root * root;
    }
    for (uint32_t state = 0; state < count; state++) chances[state] /= total;
}

static world *make_world(const drawing_case *spec) {
    static const char *const names[NODES] = {"a", "b", "c", "d", "e", "f",
                                             "g", "h", "i", "j", "k", "l"};
    world *w = must_allocate(1, sizeof *w);
    tbn_random random = tbn_random_start(spec->samples, 0);
    tbn_arc arcs[NODES * NODES];
    tbn_column columns[NODES];
    size_t arc_count = 0;
    for (uint32_t node = 0; node < NODES; node++) {
        for (const char *parent = PARENTS[node]; *parent; parent++)
            arcs[arc_count++] = (tbn_arc){(uint32_t)(*parent - '0'), node};
        for (size_t row = 0; row < MOST_ROWS; row++)
            draw_chances(&random, SIZES[node], spec->zeros && node != 5 && node != 11,
                         w->chances[node][row]);
        for (size_t row = 0; row < ROWS; row++) {
            w->cells[node][row] =
                GAPS[row][node] == '?' ? -1 : (int32_t)tbn_random_below(&random, SIZES[node]);
            for (size_t state = 0; state < STATES; state++)
                w->q[row][node][state] = 1.0F / (float)SIZES[node];
        }
        columns[node] = (tbn_column){names[node], w->cells[node], SIZES[node], NULL};
    }
    must(tbn_graph_create(rig_context(), names, NODES, arcs, arc_count, &w->graph));
    must(tbn_table_create(rig_context(), columns, NODES, ROWS, WEIGHTS, &w->table));
    return w;
}

static bool is_drawn(uint32_t row, uint32_t node) {
    return GAPS[row][node] == '?' && node != 7;
}

/* Returns ln w. An unknown leaf has the state STATES. */
static long double draw_once(const world *w, const tbn_draws *draws, uint32_t row, uint32_t number,
                             uint32_t *states) {
    long double log = 0;
    for (uint32_t i = 0, drawn = 0; i < NODES; i++) {
        const uint32_t node = w->graph->order[i];
        const double *chances = w->chances[node][configuration(node, states)];
        states[node] = w->cells[node][row] < 0 ? STATES : (uint32_t)w->cells[node][row];
        if (is_drawn(row, node)) {
            const philox4x32_ctr_t counter = {{drawn / 4, number, row, draws->round}};
            const philox4x32_key_t key = {{SEED, 0}};
            const philox4x32_ctr_t block = philox4x32(counter, key);
            double q[STATES], total = 0;
            for (uint32_t s = 0; s < SIZES[node]; s++)
                total += q[s] = draws->own_q ? w->q[row][node][s] : chances[s];
            double rest = ((block.v[drawn++ % 4] >> 1) + 0.5) * 0x1p-31 * total;
            for (states[node] = 0; (rest -= q[states[node]]) > 0;) states[node]++;
            log -= logl(q[states[node]] / total);
        }
        if (states[node] < STATES) log += logl(chances[states[node]]);
    }
    return log;
}

/* Returns the bound of one repeat, and adds its weighted draws to `margins` and to the counts. */
static long double run_repeat(world *w, const tbn_draws *draws, uint32_t row, uint32_t repeat,
                              long double margins[NODES][STATES]) {
    const uint32_t count = draws->samples;
    const long double power = 1 - draws->alpha;
    uint32_t(*states)[NODES] = must_allocate(count, sizeof *states);
    long double *logs = must_allocate(count, sizeof *logs), top = -INFINITY, lack = 0, mean = 0;
    for (uint32_t k = 0; k < count; k++) {
        logs[k] = draw_once(w, draws, row, repeat * count + k, states[k]);
        top = fmaxl(top, logs[k]);
        mean += logs[k] / count;
    }
    for (uint32_t k = 0; k < count; k++) lack += expm1l(power * (logs[k] - top)) / count;
    for (uint32_t k = 0; draws->refit && k < count; k++)
        for (uint32_t node = 0; node < NODES && !isinf(top); node++) {
            const long double share = expl(power * (logs[k] - top)) / (count * (1 + lack));
            if (states[k][node] == STATES) continue;
            margins[node][states[k][node]] += share / draws->repeats;
            w->counts[node][configuration(node, states[k])][states[k][node]] +=
                share * WEIGHTS[row] / draws->repeats;
        }
    free(states);
    free(logs);
    return power == 0 || isinf(top) ? mean : top + log1pl(lack) / power;
}

static void check_row(world *w, const tbn_draws *draws, uint32_t row) {
    long double margins[NODES][STATES] = {{0}}, sum = 0, squares = 0, kept = 0;
    for (uint32_t repeat = 0; repeat < draws->repeats; repeat++) {
        const long double bound = run_repeat(w, draws, row, repeat, margins);
        sum += bound;
        squares += bound * bound;
        if (repeat < draws->kept) kept += bound / draws->kept;
    }
    const double variance = (double)((squares - sum * sum / draws->repeats) / (draws->repeats - 1));
    const double tolerance = draws->own_q ? 1e-6 : 2e-9; /* q is held in floats */
    ck_assert(isinf(kept) == isinf(draws->bounds[row]));
    if (!isinf(kept)) ck_assert_double_eq_tol(draws->bounds[row], (double)kept, tolerance);
    if (!isinf(sum))
        ck_assert_double_eq_tol(draws->variances[row], variance / draws->kept,
                                1e-5 * (1 + variance));
    for (uint32_t node = 0; draws->refit && node < NODES; node++) {
        long double total = 0;
        for (uint32_t state = 0; state < SIZES[node]; state++) total += margins[node][state];
        for (uint32_t state = 0; total > 0 && state < SIZES[node]; state++) {
            float *q = &w->q[row][node][state];
            *q = (float)fmaxl((*q + margins[node][state] / total) / 2, 0.04L / SIZES[node]);
        }
    }
}

static void check_counts(const world *w, const tbn_draw_plan *plan, const double *counts) {
    for (uint32_t node = 0; node < NODES; node++) {
        const tbn_dense_table *table = &plan->tables[node];
        for (uint32_t row = 0; row < table->row_count; row++)
            for (uint32_t state = 0; state < SIZES[node]; state++)
                if (fabsl(counts[table->rows[row] + state * table->state_stride] -
                          w->counts[node][row][state]) > 1e-5)
                    ck_abort_msg("a wrong count in row %u of node %u", row, node);
    }
}

/* Returns a digest of all that the device gave. */
static uint64_t check_shape(const drawing_case *spec, tbn_shape shape) {
    world *w = make_world(spec);
    tbn_drawer *drawer;
    must(tbn_drawer_create(rig_context(), rig_device(shape), w->graph, w->table, &drawer));
    const tbn_draw_plan *plan = tbn_drawer_plan(drawer);
    ck_assert_uint_eq(plan->launch.step_count, NODES - 3); /* 5 and 11 are folded together too */
    for (uint32_t node = 0; node < NODES; node++)
        for (uint32_t row = 0; row < plan->tables[node].row_count; row++)
            tbn_drawer_set_row(drawer, node, row, w->chances[node][row]);
    static const uint32_t rows[ROWS] = {0, 1, 2};
    double results[2 * ROWS], *counts = must_allocate(plan->cell_count, sizeof *counts);
    tbn_draws draws = {rows,
                       ROWS,
                       spec->samples,
                       spec->repeats,
                       spec->alpha,
                       SEED,
                       .bounds = results,
                       .variances = results + ROWS,
                       .kept = spec->repeats - 1};
    draws.refit = spec->samples <= TBN_DRAW_MOST && spec->repeats <= 2;
    draws.counts = draws.refit ? counts : NULL;
    uint64_t digest = 0;
    for (; draws.round < 2; draws.round++, draws.own_q = true) {
        must(tbn_drawer_run(drawer, &draws));
        for (uint32_t row = 0; row < ROWS; row++) check_row(w, &draws, row);
        check_counts(w, plan, counts);
        digest = XXH3_64bits_withSeed(results, sizeof results, digest);
    }
    digest = XXH3_64bits_withSeed(counts, plan->cell_count * sizeof *counts, digest);
    free(counts);
    tbn_drawer_destroy(drawer);
    tbn_table_destroy(w->table);
    tbn_graph_destroy(w->graph);
    free(w);
    return digest;
}

START_TEST(drawn_rows) {
    const char *only = getenv("TALLYBN_TEST_SHAPE"), *path = getenv("TALLYBN_TEST_BITS");
    const uint64_t digest =
        check_shape(&CASES[_i], only && !strcmp(only, "gpu") ? TBN_SHAPE_GPU : TBN_SHAPE_CPU);
    if (!only) ck_assert_uint_eq(check_shape(&CASES[_i], TBN_SHAPE_GPU), digest);
    if (!path) return;
    FILE *file = fopen(path, "a");
    ck_assert_ptr_nonnull(file);
    (void)fprintf(file, "%016llx drawing %d\n", (unsigned long long)digest, _i);
    ck_assert_int_eq(fclose(file), 0);
}
END_TEST

void add_drawing_cases(Suite *suite) {
    TCase *few = tcase_create("a few draws"), *many = tcase_create("many draws");
    tcase_set_tags(few, "quick");
    tcase_add_loop_test(few, drawn_rows, 0, 1);
    tcase_add_loop_test(many, drawn_rows, 1, TBN_COUNT_OF(CASES));
    suite_add_tcase(suite, few);
    suite_add_tcase(suite, many);
}
