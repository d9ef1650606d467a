#include "support/cases.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* clang-format off */
#define ROWS(n) {#n " rows", n, 5, {2, 3, 4, 2, 5}, .lists = {2, 4, 4, 2}}
#define MANY_ROWS(n) {#n " rows", n, 4, {2, 3, 5, 2}, .lists = {2, 2, 3, 2}}

const conformance_case CONFORMANCE_CASES[] = {
    ROWS(1), ROWS(2), ROWS(31), ROWS(32), ROWS(33), ROWS(127), ROWS(128), ROWS(129), ROWS(511),
    ROWS(512), ROWS(513), MANY_ROWS(4097), MANY_ROWS(8191), MANY_ROWS(8192), MANY_ROWS(8193),
    MANY_ROWS(32767), MANY_ROWS(32768), MANY_ROWS(32769),
    {"few tables on many rows", 300001, 2, {2, 3}, .lists = {1, 0, 0, 0}},
    {"one column", 100, 1, {3}, .lists = {2, 0, 0, 0}},
    {"binary columns", 700, 9, {2}, .lists = {4, 8, 8, 3}},
    {"constant columns", 90, 6, {1, 2, 1, 3}, .lists = {3, 4, 5, 3}},
    {"only constant columns", 40, 3, {1}, .lists = {2, 2, 2, 2}},
    {"unseen states", 200, 5, {2, 3, 1}, {2, 6, 4, 3}, .unseen = true},
    {"32 and 33 states", 2000, 5, {32, 33, 2, 16, 17}, .lists = {2, 4, 3, 3}},
    {"256 and 257 states", 1500, 4, {256, 257, 3, 255}, {1, 4, 3, 2}, .tags = "long-loops"},
    {"70000 states", 60, 3, {70000, 2, 300}, {1, 2, 2, 0}, .tags = "long-loops"},
    {"more cells than rows", 300, 8, {7, 12, 20}, {1, 12, 6, 2}, .tags = "long-loops"},
    {"thousands of groups", 5000, 5, {12, 11, 13}, {0, 0, 0, 4}, .tags = "long-loops"},
    {"past 2^64 configurations", 150, 36, {20, 31}, .lists = {0, 6, 35, 0}},
    {"70 binary parents", 200, 71, {2}, .lists = {0, 4, 70, 0}},
    {"steps over 600 states", 600, 140, {2, 7, 3, 4, 6}, {0, 0, 0, 4}, .tags = "long-loops"},
    {"a thin last stripe", 6000, 130, {5}, {0, 0, 0, 3}, .tags = "long-loops"},
    {"pairs of 70 columns", 130, 70, {2, 3}, .lists = {1, 0, 0, 0}},
    {"lags", 1100, 3, {2, 3, 4}, {2, 6, 4, 3}, .lags = true},
    {"mask", 2100, 5, {2, 3, 4}, {2, 6, 4, 3}, .mask = true},
    {"gaps", 600, 5, {2, 3, 256}, {1, 6, 3, 2}, .gaps = true},
    {"whole weights", 600, 5, {2, 3, 4, 40}, {2, 6, 4, 3}, .weights = WEIGHTS_WHOLE},
    {"halves", 600, 5, {2, 3, 4, 40}, {2, 6, 4, 3}, .weights = WEIGHTS_HALVES},
    {"a quarter each", 600, 5, {2, 3, 4, 40}, {2, 6, 4, 3}, .weights = WEIGHTS_QUARTER},
    {"the finest short cells", 600, 5, {2, 3, 4, 40}, {2, 6, 4, 3}, .weights = WEIGHTS_FULL_CELL},
    {"huge weights", 300, 3, {2, 3, 2}, {2, 0, 0, 0}, .weights = WEIGHTS_HUGE},
    {"fractional weights", 600, 5, {2, 3, 4, 40}, {2, 6, 4, 3}, .weights = WEIGHTS_FRACTIONAL,
     .tags = "long-loops"},
    {"huge fractional weights", 300, 2, {2, 3}, {1, 0, 0, 0}, .weights = WEIGHTS_HUGE_FRACTIONAL},
    {"weights on many rows", 40000, 3, {2, 3, 9}, {2, 0, 0, 0}, .weights = WEIGHTS_FRACTIONAL},
    {"weights and wide keys", 100, 20, {20}, {0, 4, 19, 0}, .weights = WEIGHTS_FRACTIONAL},
    {"derived view", 900, 3, {2, 3, 4}, {2, 4, 4, 2}, .weights = WEIGHTS_WHOLE, .mask = true,
     .lags = true, .derived = true},
    {"a small table", 150, 3, {2, 3, 4}, {2, 0, 0, 0}, .tags = "quick"},
    {"a little of everything", 180, 2, {2, 5}, {1, 2, 3, 0}, .weights = WEIGHTS_FEW_BITS,
     .unseen = true, .gaps = true, .mask = true, .lags = true, .derived = true, .tags = "quick"},
    {"a few wide tables", 70, 6, {3, 300, 300, 300, 300}, {0, 2, 5, 0}, .tags = "quick"},
    {"streamed", 20001, 24, {2, 3, 4, 5, 40}, {0, 6, 6, 2}, .memory_limit = 256 << 10},
    {"streamed every family", 70001, 5, {2, 3, 2}, {2, 0, 0, 0}, .memory_limit = 256 << 10},
    {"streamed hash table", 30000, 5, {30, 200}, {0, 2, 4, 0}, .memory_limit = 256 << 10},
    {"streamed fractions", 20000, 2, {2, 3}, {1, 0, 0, 0}, .weights = WEIGHTS_FRACTIONAL,
     .memory_limit = 256 << 10},
    {"streamed view", 20000, 4, {2, 3, 300}, {0, 6, 4, 2}, .weights = WEIGHTS_WHOLE, .gaps = true,
     .mask = true, .lags = true, .derived = true, .memory_limit = 256 << 10},
};
/* clang-format on */
const size_t CONFORMANCE_CASE_COUNT = TBN_COUNT_OF(CONFORMANCE_CASES);

enum { MAX_FAMILIES = 8192, MAX_COLUMNS = 256 };

conformance_case random_case(uint64_t seed) {
    static const uint32_t states[] = {1, 2, 2, 2, 3, 3, 4, 5, 8, 9, 17, 31, 40, 300};
    static const case_weights weights[] = {WEIGHTS_WHOLE, WEIGHTS_HALVES, WEIGHTS_FRACTIONAL};
    tbn_random random = tbn_random_start(seed, 0);
    conformance_case spec = {.name = "random"};
    spec.rows = 200 + tbn_random_below(&random, 1U << tbn_random_below(&random, 16));
    spec.columns = 4 + tbn_random_below(&random, 1U << tbn_random_below(&random, 6));
    const uint32_t variety = 2 + tbn_random_below(&random, TBN_COUNT_OF(states) - 1);
    for (size_t i = 0; i + 1 < TBN_COUNT_OF(spec.state_counts); i++) {
        spec.state_counts[i] = states[tbn_random_below(&random, variety)];
    }
    spec.lists.every_up_to = tbn_random_below(&random, spec.columns < 8    ? 4
                                                       : spec.columns < 12 ? 3
                                                                           : 2);
    spec.lists.unrelated = tbn_random_below(&random, 10);
    spec.lists.widest = tbn_random_below(&random, spec.columns);
    spec.lists.steps = tbn_random_below(&random, 4);
    if (tbn_random_below(&random, 2)) spec.weights = weights[tbn_random_below(&random, 3)];
    bool *const features[] = {&spec.unseen, &spec.gaps, &spec.mask, &spec.lags, &spec.derived};
    for (size_t i = 0; i < TBN_COUNT_OF(features); i++) {
        *features[i] = tbn_random_below(&random, 4) == 0;
    }
    if (tbn_random_below(&random, 6) == 0) spec.memory_limit = 256 << 10;
    return spec;
}

static double draw_weight(tbn_random *random, case_weights kind, size_t rows) {
    const uint32_t huge = (uint32_t)(UINT32_MAX / rows);
    switch (kind) {
    case WEIGHTS_WHOLE: return tbn_random_below(random, 6);
    case WEIGHTS_HALVES: return 0.5 * tbn_random_below(random, 4);
    case WEIGHTS_QUARTER: return 0.25;
    case WEIGHTS_FEW_BITS:
        return tbn_random_below(random, 2) + 0x1p-30 * tbn_random_below(random, 2);
    case WEIGHTS_FULL_CELL: return 0x1p-22 * tbn_random_below(random, UINT32_MAX / (uint32_t)rows);
    case WEIGHTS_HUGE: return huge - tbn_random_below(random, huge / 8);
    case WEIGHTS_HUGE_FRACTIONAL: return huge * (1 - tbn_random_unit(random) / 8);
    default: break;
    }
    const double scale = tbn_random_below(random, 8) ? 3 : 1e-9;
    return scale * tbn_random_unit(random);
}

static void roughen_table(tbn_random *random, const conformance_case *spec, plain_table *table) {
    for (uint32_t c = 0; c < table->columns; c++) {
        const bool unseen = spec->unseen && c % 2 == 0;
        if (unseen) table->state_counts[c] += 3;
        for (size_t row = 0; row < table->rows; row++) {
            plain_column(table, c)[row] += unseen;
            if (spec->gaps && tbn_random_below(random, 25) == 0) plain_column(table, c)[row] = -1;
        }
    }
    if (spec->weights == WEIGHTS_NONE) return;
    table->weights = must_allocate(table->rows, sizeof(double));
    for (size_t row = 0; row < table->rows; row++) {
        table->weights[row] = draw_weight(random, spec->weights, table->rows);
    }
}

static void choose_view(tbn_random *random, const conformance_case *spec, trial *t) {
    tbn_view_options_init(&t->options);
    if (spec->mask) {
        uint8_t *mask = must_allocate(spec->rows, 1);
        for (size_t row = 0; row < spec->rows; row++) {
            const bool in_run = row > spec->rows / 4 && row < spec->rows * 3 / 5;
            mask[row] = in_run ? 0 : (uint8_t)(85 * tbn_random_below(random, 4));
        }
        t->options.mask = mask;
    }
    if (spec->lags) {
        tbn_view_column *columns = must_allocate(spec->columns + 2, sizeof *columns);
        for (uint32_t c = 0; c < spec->columns; c++) columns[c].column = spec->columns - 1 - c;
        columns[spec->columns] = (tbn_view_column){0, 1};
        columns[spec->columns + 1] = (tbn_view_column){1, 37};
        t->options.columns = columns;
        t->options.column_count = spec->columns + 2;
    }
    if (spec->derived) {
        t->options.weights = t->table.weights;
        t->table.weights = NULL;
    }
}

/* The child is member number `child` of a set, and the parents are the other members. */
static void add_family(trial *t, const uint32_t *set, uint32_t size, uint32_t child) {
    if (t->family_count == MAX_FAMILIES) abort();
    uint32_t *columns = must_allocate(size, sizeof *columns);
    for (uint32_t i = 0; i + 1 < size; i++) columns[i] = set[i + (i >= child)];
    columns[size - 1] = set[child];
    t->families[t->family_count++] = (tbn_family){set[child], size - 1, columns};
}

static void add_every_family(trial *t, uint32_t columns, uint32_t size) {
    uint32_t set[MAX_COLUMNS];
    for (uint32_t i = 0; i < size; i++) set[i] = i;
    for (uint32_t moving = size; moving > 0;) {
        for (uint32_t child = 0; child < size; child++) add_family(t, set, size, child);
        moving = size;
        while (moving > 0 && set[moving - 1] == columns - size + moving - 1) moving--;
        if (moving > 0) set[moving - 1]++;
        for (uint32_t i = moving; i > 0 && i < size; i++) set[i] = set[i - 1] + 1;
    }
}

static family_range range_since(const trial *t, family_range before) {
    const size_t first = before.first + before.count;
    return (family_range){first, t->family_count - first};
}

static void choose_families(tbn_random *random, const conformance_case *spec, trial *t) {
    const uint32_t columns = t->options.columns ? (uint32_t)t->options.column_count : spec->columns;
    t->families = must_allocate(MAX_FAMILIES, sizeof *t->families);
    for (uint32_t size = 1; size <= spec->lists.every_up_to + 1 && size <= columns; size++) {
        add_every_family(t, columns, size);
    }
    t->every = range_since(t, (family_range){0});

    uint32_t order[MAX_COLUMNS];
    for (uint32_t c = 0; c < MAX_COLUMNS; c++) order[c] = c;
    for (uint32_t base = 1; base <= spec->lists.steps; base++) {
        tbn_random_shuffle(random, order, columns);
        uint32_t set[MAX_COLUMNS];
        memcpy(set, order, sizeof set);
        for (uint32_t other = base; other < columns; other++) {
            set[base] = order[other];
            add_family(t, set, base + 1, 0);
        }
    }
    t->steps = range_since(t, t->every);

    for (uint32_t i = 0; i < spec->lists.unrelated; i++) {
        tbn_random_shuffle(random, order, columns);
        add_family(t, order,
                   1 + (i ? tbn_random_below(random, spec->lists.widest + 1) : spec->lists.widest),
                   0);
    }
    t->unrelated = range_since(t, t->steps);
}

trial trial_create(const conformance_case *spec) {
    tbn_random random = tbn_random_start(spec->rows, spec->columns);
    trial t = {.table = synthetic_table(&random, spec->rows, spec->columns, spec->state_counts)};
    roughen_table(&random, spec, &t.table);
    choose_view(&random, spec, &t);
    choose_families(&random, spec, &t);
    return t;
}

void trial_destroy(trial *subject) {
    for (size_t i = 0; i < subject->family_count; i++) free((void *)subject->families[i].parents);
    free(subject->families);
    free((void *)subject->options.columns);
    free((void *)subject->options.mask);
    free((void *)subject->options.weights);
    plain_table_destroy(&subject->table);
}
