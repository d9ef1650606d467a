/* Times BDeu on generated tables, and checks a sample of the scores against the oracle. Usage:
 * card_bench [DEVICE [DIVISOR]], where DIVISOR shrinks every table's rows.
 *
 * The goal for a data-centre card is 3e12 rows times families a second on the first table, and half
 * of the card's population-count ceiling when bit planes count it. That share counts one bit for
 * each row in each free cell, which is one that subtraction cannot give. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "card/ceiling.h"
#include "support/synthetic.h"

enum { RUNS = 3, SAMPLES = 8, MAX_SIZE = 8 };

typedef enum batch_kind { EVERY_FAMILY, SEARCH_STEPS, UNRELATED } batch_kind;

typedef struct workload {
    const char *name;
    size_t rows;
    const uint32_t *state_counts;
    uint32_t columns;
    batch_kind kind;
    uint32_t parents;
    uint32_t count; /* of steps, or of unrelated families */
    tbn_method method;
} workload;

/* As in the network alarm: 13 columns of two states, 17 of three and 7 of four. */
static const uint32_t ALARM[] = {2, 3, 4, 2, 3, 3, 2, 3, 4, 2, 3, 2, 3, 4, 3, 2, 3, 2, 4,
                                 3, 2, 3, 2, 3, 4, 2, 3, 3, 2, 4, 3, 2, 3, 4, 2, 3, 3, 0};
static const uint32_t MANY_STATES[] = {16, 26, 12, 0};

static const workload WORKLOADS[] = {
    {"every family, 3 parents", 1000000, ALARM, 37, EVERY_FAMILY, 3, 0, TBN_METHOD_AUTO},
    {"the same by bit planes", 1000000, ALARM, 37, EVERY_FAMILY, 3, 0, TBN_METHOD_PLANES},
    {"every family, few rows", 20000, ALARM, 37, EVERY_FAMILY, 3, 0, TBN_METHOD_AUTO},
    {"search steps, 3 parents", 50000, ALARM, 700, SEARCH_STEPS, 3, 100, TBN_METHOD_AUTO},
    {"unrelated, 5 parents", 1000000, ALARM, 37, UNRELATED, 5, 1000, TBN_METHOD_AUTO},
    {"more cells than rows", 100000, MANY_STATES, 30, UNRELATED, 6, 500, TBN_METHOD_AUTO},
};

typedef struct batch {
    tbn_family *families; /* in memory each is its parents and then its child */
    uint32_t (*columns)[MAX_SIZE];
    double *scores;
    size_t count;
} batch;

static tbn_context *context;

static void require(tbn_status status) {
    if (status == TBN_OK) return;
    printf("FAILED: %s\n", tbn_context_message(context));
    exit(EXIT_FAILURE);
}

/* The sum over all sets of at most `size` columns of the product of a number for each member: 1,
 * or with `by_planes` its states less one. Without, each set counts once for each member. */
static double sum_over_sets(const plain_table *plain, uint32_t size, bool by_planes) {
    double sums[MAX_SIZE + 1] = {1};
    for (uint32_t c = 0; c < plain->columns; c++) {
        const double factor = by_planes ? plain->state_counts[c] - 1 : 1;
        for (uint32_t k = size; k > 0; k--) sums[k] += sums[k - 1] * factor;
    }
    double total = 0;
    for (uint32_t k = 1; k <= size; k++) total += sums[k] * (by_planes ? 1 : k);
    return total;
}

static void add_family(batch *b, const uint32_t *set, uint32_t size, uint32_t child) {
    uint32_t *columns = b->columns[b->count];
    for (uint32_t i = 0; i + 1 < size; i++) columns[i] = set[i + (i >= child)];
    columns[size - 1] = set[child];
    b->families[b->count++] = (tbn_family){set[child], size - 1, columns};
}

static tbn_status take_block(void *data, const tbn_score_block *block) {
    batch *b = data;
    const size_t count = block->count * block->size;
    memcpy(b->scores + b->count, block->scores, count * sizeof *b->scores);
    if (b->families[b->count].parents) { /* listed by an earlier run */
        b->count += count;
        return TBN_OK;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t child = (uint32_t)(i % block->size);
        add_family(b, block->columns + i - child, block->size, child);
    }
    return TBN_OK;
}

static batch make_batch(const workload *w, const plain_table *plain, tbn_random *random) {
    const size_t room = w->kind == EVERY_FAMILY
                            ? (size_t)sum_over_sets(plain, w->parents + 1, false)
                            : (size_t)w->count * w->columns;
    batch b = {must_allocate(room, sizeof *b.families), must_allocate(room, sizeof *b.columns),
               must_allocate(room, sizeof *b.scores), 0};
    uint32_t *order = must_allocate(w->columns, sizeof *order);
    for (uint32_t c = 0; c < w->columns; c++) order[c] = c;
    for (uint32_t i = 0; i < w->count; i++) {
        tbn_random_shuffle(random, order, w->columns);
        uint32_t set[MAX_SIZE];
        memcpy(set, order, sizeof set);
        const uint32_t end = w->kind == UNRELATED ? w->parents + 1 : w->columns;
        for (uint32_t last = w->parents; last < end; last++) {
            set[w->parents] = order[last];
            add_family(&b, set, w->parents + 1, 0);
        }
    }
    free(order);
    return b;
}

/* Compute seconds, on a new view so that nothing is remembered. */
static double time_batch(const workload *w, tbn_device *device, const tbn_table *table,
                         const tbn_score_options *options, batch *b) {
    tbn_view_options view_options;
    tbn_view_options_init(&view_options);
    view_options.method = w->method;
    tbn_view *view;
    tbn_scorer *scorer;
    const double before = tbn_context_seconds(context).compute;
    require(tbn_view_create(device, table, &view_options, &view));
    require(tbn_scorer_create(view, options, &scorer));
    if (w->kind == EVERY_FAMILY) {
        b->count = 0;
        require(tbn_scorer_score_all(scorer, w->parents, take_block, b));
    } else {
        require(tbn_scorer_score(scorer, b->families, b->count, b->scores));
    }
    tbn_scorer_destroy(scorer);
    tbn_view_destroy(view);
    return tbn_context_seconds(context).compute - before;
}

static bool sample_is_right(const plain_table *plain, const tbn_score_options *options,
                            const batch *b, tbn_random *random) {
    tbn_view_options whole;
    tbn_view_options_init(&whole);
    plain_table shown = oracle_view(plain, &whole);
    bool right = true;
    for (int i = 0; i < SAMPLES; i++) {
        const size_t index = tbn_random_below(random, (uint32_t)b->count);
        const tbn_family *family = &b->families[index];
        oracle_cells cells = oracle_count(&shown, family->parents, family->parent_count + 1);
        right &= oracle_accepts(b->scores[index], oracle_score(&shown, options, family, &cells));
        oracle_cells_destroy(&cells);
    }
    plain_table_destroy(&shown);
    return right;
}

static int rising(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static bool run_workload(const workload *w, size_t rows, tbn_device *device, double ceiling) {
    tbn_random random = tbn_random_start(1, 0);
    plain_table plain = synthetic_table(&random, rows, w->columns, w->state_counts);
    batch b = make_batch(w, &plain, &random);
    tbn_table *table;
    require(plain_table_export(context, &plain, &table));
    tbn_score_options options;
    tbn_score_options_init(&options);
    options.name = "bdeu";
    options.cache_bytes = 0;
    double seconds[1 + RUNS]; /* the first run warms up */
    for (int i = 0; i <= RUNS; i++) seconds[i] = time_batch(w, device, table, &options, &b);
    qsort(seconds + 1, RUNS, sizeof *seconds, rising);
    const double median = seconds[1 + RUNS / 2];
    const bool right = sample_is_right(&plain, &options, &b, &random);
    printf("%-24s %8zu %8u %9zu %9.4f %17.2e  %s\n", w->name, rows, w->columns, b.count, median,
           (double)rows * (double)b.count / median, right ? "right" : "WRONG");
    if (w->method == TBN_METHOD_PLANES && tbn_device_describe(device)->is_gpu) {
        const double rate = (double)rows * sum_over_sets(&plain, w->parents + 1, true) / median;
        printf("    %.2e rows x free cells a second: %.0f%% of the ceiling\n", rate,
               100 * rate / ceiling);
    }
    fflush(stdout);
    tbn_table_destroy(table);
    plain_table_destroy(&plain);
    free(b.families);
    free(b.columns);
    free(b.scores);
    return right;
}

int main(int argc, char **argv) {
    context = tbn_context_create(NULL);
    const size_t divisor = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    if (!context || divisor == 0 || divisor > 10000) return EXIT_FAILURE;
    tbn_device_options options;
    tbn_device_options_init(&options);
    options.device = argc > 1 ? argv[1] : NULL;
    tbn_device *device;
    require(tbn_device_open(context, &options, &device));
    const tbn_device_info *info = tbn_device_describe(device);
    const double ceiling = measure_popcount_ceiling(info);
    printf("%s, %u compute units, driver %s\n", info->name, info->compute_units, info->driver);
    printf("Population-count ceiling: %.2e bits a second%s\n\n", ceiling,
           info->is_gpu ? "" : " (no bound on a CPU, where the kernels count in other ways)");
    printf("%-24s %8s %8s %9s %9s %17s  %s\n", "BDeu", "rows", "columns", "families", "seconds",
           "rows x families/s", "sample");
    bool right = ceiling > 0;
    for (size_t i = 0; i < TBN_COUNT_OF(WORKLOADS); i++) {
        right &= run_workload(&WORKLOADS[i], WORKLOADS[i].rows / divisor, device, ceiling);
    }
    tbn_device_close(device);
    tbn_context_destroy(context);
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
