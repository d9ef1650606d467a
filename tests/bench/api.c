/* Times the C API as it fills an array with BDeu scores, and checks a sample against the oracle.
 *
 *     bench_api TABLE (--families FILE | --all K) [--batch N] [--method NAME]
 *               [--counts COLUMN] [--weights COLUMN] [--device DEVICE] [--kernel-shape SHAPE]
 *
 * It prints the fields of `tallybn score --sum --json` that the benchmark reads. The scorer has
 * the default options, its cache included. */
#include "base/context.h"
#include "support/oracle.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tallybn/tallybn.h>

enum { MAX_SAMPLES = 32, MAX_SAMPLED_ROWS = 2000000, MAX_SIZE = 64 };

/* A family, as its parents and then its child, and its place in the array. */
typedef struct sample {
    size_t index;
    uint32_t size;
    uint32_t columns[MAX_SIZE];
} sample;

static const char *list_path;
static uint32_t max_parents;
static size_t batch = SIZE_MAX;
static tbn_read_options read_options;
static tbn_device_options device_options;
static tbn_view_options view_options;
static tbn_score_options score_options;

static tbn_context *context;
static tbn_table *table;
static tbn_scorer *scorer;
static double *scores;
static size_t score_count, sample_step;
static sample samples[MAX_SAMPLES];
static size_t sample_count;
static double seconds;

static _Noreturn void stop(const char *message) {
    fprintf(stderr, "bench_api: %s\n", message);
    exit(EXIT_FAILURE);
}

static void must(tbn_status status) {
    if (status != TBN_OK) stop(tbn_context_message(context));
}

static int index_of(const char *name, const char *const *names) {
    for (int i = 0; names[i]; i++)
        if (!strcmp(name, names[i])) return i;
    stop("unknown method or shape");
}

static void parse_flags(int argc, char **argv) {
    static const char *const methods[] = {"auto", "planes", "scan", "histogram", "hash", NULL};
    static const char *const shapes[] = {"auto", "cpu", "gpu", NULL};
    static const struct option flags[] = {
        {"families", 1, 0, 'f'}, {"all", 1, 0, 'a'},          {"batch", 1, 0, 'b'},
        {"method", 1, 0, 'm'},   {"counts", 1, 0, 'c'},       {"weights", 1, 0, 'w'},
        {"device", 1, 0, 'd'},   {"kernel-shape", 1, 0, 's'}, {0}};
    tbn_read_options_init(&read_options);
    tbn_device_options_init(&device_options);
    tbn_view_options_init(&view_options);
    tbn_score_options_init(&score_options);
    score_options.name = "bdeu";
    for (int flag = 0; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        switch (flag) {
        case 'f': list_path = optarg; break;
        case 'a': max_parents = (uint32_t)strtoul(optarg, NULL, 10); break;
        case 'b': batch = strtoul(optarg, NULL, 10); break;
        case 'm': view_options.method = (tbn_method)index_of(optarg, methods); break;
        case 'c': read_options.counts = optarg; break;
        case 'w': read_options.weights = optarg; break;
        case 'd': device_options.device = optarg; break;
        case 's': device_options.kernel_shape = (tbn_shape)index_of(optarg, shapes); break;
        default: stop("bad usage");
        }
    }
    if (optind != argc - 1 || batch == 0) stop("bad usage");
}

/* The caller's clock, stopped while the library builds programs or lays columns out. */
static double compute_clock(void) {
    const tbn_seconds spent = tbn_context_seconds(context);
    return tbn_now() - spent.setup - spent.load;
}

/* Makes the array, with its pages in place, and spreads the samples over it. */
static void make_array(size_t count) {
    scores = must_allocate(count, sizeof *scores);
    for (size_t i = 0; i < count; i++) scores[i] = 1;
    size_t wanted = 1 + MAX_SAMPLED_ROWS / tbn_table_row_count(table);
    if (wanted > MAX_SAMPLES) wanted = MAX_SAMPLES;
    sample_step = count / wanted + 1;
}

/* The place of the next sample, which is past the array once there are enough. */
static size_t next_sample(void) {
    return sample_count * sample_step + sample_step / 2;
}

/* `others` holds the parents, and may hold the child too. */
static void add_sample(uint32_t child, const uint32_t *others, uint32_t count) {
    if (count >= MAX_SIZE) stop("a family is too large");
    const size_t index = next_sample();
    sample *next = &samples[sample_count++];
    next->index = index;
    for (uint32_t i = 0; i < count; i++)
        if (others[i] != child) next->columns[next->size++] = others[i];
    next->columns[next->size++] = child;
}

static tbn_status score_list(void *data, const tbn_family *families, size_t count) {
    (void)data;
    if (scores) stop("the list is too long to arrive at once");
    make_array(count);
    const double start = compute_clock();
    for (size_t size = 0; score_count < count; score_count += size) {
        size = count - score_count < batch ? count - score_count : batch;
        TBN_TRY(tbn_scorer_score(scorer, families + score_count, size, scores + score_count));
    }
    seconds = compute_clock() - start;
    while (next_sample() < count) {
        const tbn_family *family = &families[next_sample()];
        add_sample(family->child, family->parents, family->parent_count);
    }
    return TBN_OK;
}

static tbn_status take_block(void *room, const tbn_score_block *block) {
    const size_t count = block->count * block->size;
    if (count > *(const size_t *)room - score_count) stop("too many families");
    memcpy(scores + score_count, block->scores, count * sizeof *scores);
    while (next_sample() < score_count + count) {
        const size_t i = next_sample() - score_count;
        add_sample(block->columns[i], block->columns + i - i % block->size, block->size);
    }
    score_count += count;
    return TBN_OK;
}

static void score_all(void) {
    const size_t columns = tbn_table_column_count(table);
    size_t room = 0;
    for (size_t size = 1, sets = columns; size <= max_parents + 1; size++) {
        room += sets * size;
        sets = sets * (columns - size) / (size + 1);
    }
    make_array(room);
    const double start = compute_clock();
    must(tbn_scorer_score_all(scorer, max_parents, take_block, &room));
    seconds = compute_clock() - start;
}

static void check(const sample *checked) {
    const size_t rows = tbn_table_row_count(table);
    plain_table plain = plain_table_create(rows, checked->size);
    plain.weights = must_allocate(rows, sizeof *plain.weights);
    for (size_t row = 0; row < rows; row++) plain.weights[row] = tbn_table_row_weight(table, row);
    uint32_t order[MAX_SIZE];
    for (uint32_t i = 0; i < checked->size; i++) {
        order[i] = i;
        plain.state_counts[i] = tbn_table_state_count(table, checked->columns[i]);
        for (size_t row = 0; row < rows; row++)
            plain_column(&plain, i)[row] = tbn_table_cell(table, row, checked->columns[i]);
    }
    const tbn_family family = {checked->size - 1, checked->size - 1, order};
    oracle_cells cells = oracle_count(&plain, order, checked->size);
    const long double exact = oracle_score(&plain, &score_options, &family, &cells);
    oracle_cells_destroy(&cells);
    plain_table_destroy(&plain);
    if (oracle_accepts(scores[checked->index], exact)) return;
    fprintf(stderr, "family %zu: %.9f, not %.9Lf\n", checked->index, scores[checked->index], exact);
    stop("a score is wrong");
}

int main(int argc, char **argv) {
    parse_flags(argc, argv);
    context = tbn_context_create(NULL);
    if (!context) stop("out of memory");
    tbn_device *device = NULL;
    tbn_view *view = NULL;
    must(tbn_device_open(context, &device_options, &device));
    must(tbn_table_read(context, argv[optind], &read_options, &table));
    must(tbn_view_create(device, table, &view_options, &view));
    must(tbn_scorer_create(view, &score_options, &scorer));
    if (list_path)
        must(tbn_families_read(context, table, list_path, score_list, NULL));
    else
        score_all();

    if (sample_count == 0) stop("no score was checked");
    for (size_t i = 0; i < sample_count; i++) check(&samples[i]);
    tbn_total total = {0};
    tbn_total_add(&total, scores, score_count);
    printf("{\"families\": %zu, \"sum\": %.17g, \"seconds\": {\"compute\": %.9f}}\n", score_count,
           tbn_total_value(&total), seconds);

    free(scores);
    tbn_scorer_destroy(scorer);
    tbn_view_destroy(view);
    tbn_table_destroy(table);
    tbn_device_close(device);
    tbn_context_destroy(context);
    return EXIT_SUCCESS;
}
