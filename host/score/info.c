/* With LL the score loglik and N the view's weight:
 *
 *     H(x | V) = -LL(x | V) / N          MI(x; y | V) = (LL(x | V, y) - LL(x | V)) / N
 *
 * Measures of columns that hide gaps are then taken again, each on its own rows.
 */
#include <tallybn/info.h>

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "score/chi_square.h"
#include "score/joint.h"
#include "score/pairwise.h"
#include "score/recipes.h"

/* A smaller statistic is within the scores' rounding, and is taken for exact independence. */
static const double LEAST_STATISTIC = 1e-7;
static const double MOST_DEGREES = 1e300;

enum { BATCH_PAIRS = 1 << 16, FAMILIES_A_PAIR = 4 };

struct tbn_info {
    tbn_context *context;
    tbn_view *view;
    tbn_scorer *scorer;
    double weight;
    bool any_gaps;   /* in a column of the view */
    double *weights; /* with those: of each cell of the latest matrix */
};

tbn_status tbn_info_create(tbn_view *view, tbn_info **info) {
    *info = NULL;
    tbn_score_options options;
    tbn_score_options_init(&options);
    options.name = "loglik";
    tbn_scorer *scorer;
    TBN_TRY(tbn_scorer_create(view, &options, &scorer));
    tbn_context *context = tbn_scorer_context(scorer);
    *info = malloc(sizeof **info);
    if (!*info) {
        tbn_scorer_destroy(scorer);
        return TBN_NO_MEMORY(context);
    }
    **info = (tbn_info){context, view, scorer, tbn_view_weight(view), false, NULL};
    for (uint32_t column = 0; column < tbn_view_column_count(view); column++)
        (*info)->any_gaps |= tbn_view_hides_gaps(view, column);
    return TBN_OK;
}

void tbn_info_destroy(tbn_info *info) {
    if (!info) return;
    tbn_scorer_destroy(info->scorer);
    free(info->weights);
    free(info);
}

static double entropy_of(const tbn_info *info, double likelihood) {
    return likelihood < 0 ? -likelihood / info->weight : 0;
}

/* What y adds to the likelihood of x is also what x adds to that of y. Their sum rounds the same
 * whichever column is called x. */
static double information_of(const tbn_info *info, double gain_of_x, double gain_of_y) {
    const double statistic = gain_of_x + gain_of_y;
    return statistic < LEAST_STATISTIC ? 0 : statistic / (2 * info->weight);
}

static bool has_gaps(const tbn_info *info, const tbn_pair *pair) {
    bool any = tbn_view_hides_gaps(info->view, pair->x) || tbn_view_hides_gaps(info->view, pair->y);
    for (uint32_t i = 0; i < pair->given.size; i++)
        any |= tbn_view_hides_gaps(info->view, pair->given.columns[i]);
    return any;
}

/* Replaces the information and the weight of each pair that has gaps. */
static tbn_status mend(tbn_info *info, const tbn_pair *pairs, size_t count,
                       tbn_dependence *results) {
    tbn_pair *chosen = NULL;
    tbn_pair_sums *sums = NULL;
    size_t size = 0;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, chosen, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, sums, count));
    for (size_t i = 0; i < count; i++)
        if (has_gaps(info, &pairs[i])) chosen[size++] = pairs[i];
    TBN_TRY_GOTO(tbn_pairs_measure(info->view, chosen, size, sums));
    const tbn_pair_sums *next = sums;
    for (size_t i = 0; i < count; i++) {
        if (!has_gaps(info, &pairs[i])) continue;
        results[i].information = 2 * next->gain < LEAST_STATISTIC ? 0 : next->gain / next->weight;
        results[i].weight = next++->weight;
    }
done:
    free(chosen);
    free(sums);
    return status;
}

static tbn_status mend_entropies(tbn_info *info, const tbn_family *families, size_t count,
                                 double *entropies) {
    tbn_pair *pairs = NULL;
    tbn_dependence *results = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, pairs, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, results, count));
    for (size_t i = 0; i < count; i++) {
        const tbn_family *family = &families[i];
        pairs[i] =
            (tbn_pair){family->child, family->child, {family->parents, family->parent_count}};
        results[i].information = entropies[i];
    }
    TBN_TRY_GOTO(mend(info, pairs, count, results));
    for (size_t i = 0; i < count; i++) entropies[i] = results[i].information;
done:
    free(pairs);
    free(results);
    return status;
}

tbn_status tbn_info_entropy(tbn_info *info, const tbn_family *families, size_t count,
                            double *entropies) {
    TBN_TRY(tbn_scorer_score(info->scorer, families, count, entropies));
    for (size_t i = 0; i < count; i++) entropies[i] = entropy_of(info, entropies[i]);
    return info->any_gaps ? mend_entropies(info, families, count, entropies) : TBN_OK;
}

/* ln N - T / N, where T is the first of the two terms of the set's likelihood as a family. */
tbn_status tbn_info_joint_entropy(tbn_info *info, tbn_set set, double *entropy) {
    const tbn_family family = {set.columns[0], set.size - 1, set.columns + 1};
    uint32_t recipe;
    tbn_sum sums[2] = {0};
    TBN_TRY(tbn_recipe_find(info->scorer, &family, &recipe));
    const tbn_ingredient *whole = &info->scorer->recipes[recipe].whole;
    const uint32_t functions[] = {whole->function, TBN_ABSENT};
    TBN_TRY(tbn_batch_run(info->view, &(tbn_batch){&family, 1, functions, sums, {0}}));
    const double term = tbn_value_to_nats(tbn_term_value(info->scorer, whole, sums[0]));
    *entropy = tbn_log(info->weight) - term / info->weight;
    return TBN_OK;
}

static double states_of(const tbn_info *info, uint32_t column) {
    return fmax(tbn_view_state_count(info->view, column) - tbn_view_hides_gaps(info->view, column),
                1);
}

static tbn_dependence assess(const tbn_info *info, const tbn_pair *pair, double information,
                             double weight) {
    double degrees = (states_of(info, pair->x) - 1) * (states_of(info, pair->y) - 1);
    double configurations = 1;
    for (uint32_t i = 0; i < pair->given.size; i++) {
        configurations *= states_of(info, pair->given.columns[i]);
    }
    if (degrees > 0) degrees = fmin(degrees * configurations, MOST_DEGREES);
    const double statistic = 2 * weight * information;
    return (tbn_dependence){information, statistic, degrees,
                            tbn_chi_square_tail(statistic, degrees), weight};
}

tbn_dependence tbn_info_assess(const tbn_info *info, const tbn_pair *pair, double information) {
    const size_t cell = (size_t)pair->x * tbn_view_column_count(info->view) + pair->y;
    return assess(info, pair, information, info->weights ? info->weights[cell] : info->weight);
}

/* Lays a pair out as y, the given columns and x, so that each of its families' parents is a run.
 * Returns the end of those columns. */
static uint32_t *list_families(const tbn_pair *pair, uint32_t *columns, tbn_family *families) {
    const uint32_t size = pair->given.size;
    columns[0] = pair->y;
    for (uint32_t i = 0; i < size; i++) columns[1 + i] = pair->given.columns[i];
    columns[1 + size] = pair->x;
    families[0] = (tbn_family){pair->x, size + 1, columns};
    families[1] = (tbn_family){pair->x, size, columns + 1};
    families[2] = (tbn_family){pair->y, size + 1, columns + 1};
    families[3] = (tbn_family){pair->y, size, columns + 1};
    return columns + size + 2;
}

static tbn_status test_batch(tbn_info *info, const tbn_pair *pairs, size_t count,
                             tbn_dependence *results) {
    tbn_status status;
    uint32_t *columns = NULL;
    tbn_family *families = NULL;
    double *scores = NULL;
    size_t column_count = 0;
    for (size_t i = 0; i < count; i++) column_count += (size_t)pairs[i].given.size + 2;
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, columns, column_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, families, FAMILIES_A_PAIR * count));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, scores, FAMILIES_A_PAIR * count));
    uint32_t *next = columns;
    for (size_t i = 0; i < count; i++) {
        next = list_families(&pairs[i], next, families + FAMILIES_A_PAIR * i);
    }
    TBN_TRY_GOTO(tbn_scorer_score(info->scorer, families, FAMILIES_A_PAIR * count, scores));
    for (size_t i = 0; i < count; i++) {
        const double *own = scores + FAMILIES_A_PAIR * i;
        results[i].information = information_of(info, own[0] - own[1], own[2] - own[3]);
        results[i].weight = info->weight;
    }
    if (info->any_gaps) TBN_TRY_GOTO(mend(info, pairs, count, results));
    for (size_t i = 0; i < count; i++)
        results[i] = assess(info, &pairs[i], results[i].information, results[i].weight);
done:
    free(columns);
    free(families);
    free(scores);
    return status;
}

tbn_status tbn_info_test(tbn_info *info, const tbn_pair *pairs, size_t count,
                         tbn_dependence *results) {
    for (size_t first = 0; first < count; first += BATCH_PAIRS) {
        const size_t size = TBN_MIN(count - first, (size_t)BATCH_PAIRS);
        TBN_TRY(test_batch(info, pairs + first, size, results + first));
    }
    return TBN_OK;
}

/* While a matrix is being filled, row x holds LL(x | given, y) in column y, and LL(x | given) on
 * the diagonal. */
typedef struct square {
    double *cells;
    size_t size;
} square;

static tbn_status take_block(void *data, const tbn_score_block *block) {
    const square *matrix = data;
    for (size_t i = 0; i < block->count * block->size; i++) {
        const uint32_t other = block->columns[block->size == 1 ? i : i ^ 1];
        matrix->cells[block->columns[i] * matrix->size + other] = block->scores[i];
    }
    return TBN_OK;
}

static bool is_among(tbn_set set, uint32_t column) {
    for (uint32_t i = 0; i < set.size; i++) {
        if (set.columns[i] == column) return true;
    }
    return false;
}

/* Scores the free columns in the `count` rows from `first` on, each with every free column. */
static tbn_status fill_rows(tbn_info *info, square matrix, const uint32_t *free_columns,
                            size_t free_count, size_t first, size_t count, tbn_set given) {
    tbn_status status;
    uint32_t *parents = NULL;
    tbn_family *families = NULL;
    double *scores = NULL;
    const size_t width = (size_t)given.size + 1;
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, parents, free_count * width));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, families, count * free_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, scores, count * free_count));
    for (size_t y = 0; y < free_count; y++) {
        memcpy(parents + y * width, given.columns, given.size * sizeof *parents);
        parents[y * width + given.size] = free_columns[y];
    }
    for (size_t i = 0; i < count * free_count; i++) {
        const size_t x = first + i / free_count;
        const size_t y = i % free_count;
        families[i] = (tbn_family){free_columns[x], given.size + (x != y), parents + y * width};
    }
    TBN_TRY_GOTO(tbn_scorer_score(info->scorer, families, count * free_count, scores));
    for (size_t i = 0; i < count * free_count; i++) {
        matrix.cells[families[i].child * matrix.size + free_columns[i % free_count]] = scores[i];
    }
done:
    free(parents);
    free(families);
    free(scores);
    return status;
}

static tbn_status fill_given(tbn_info *info, square matrix, tbn_set given) {
    memset(matrix.cells, 0, matrix.size * matrix.size * sizeof *matrix.cells);
    uint32_t *free_columns;
    TBN_TRY(TBN_ALLOCATE(info->context, free_columns, matrix.size));
    size_t count = 0;
    for (uint32_t column = 0; column < matrix.size; column++) {
        if (!is_among(given, column)) free_columns[count++] = column;
    }
    const size_t step = 1 + (size_t)BATCH_PAIRS * FAMILIES_A_PAIR / matrix.size;
    tbn_status status = TBN_OK;
    for (size_t first = 0; first < count && status == TBN_OK; first += step) {
        status = fill_rows(info, matrix, free_columns, count, first, TBN_MIN(step, count - first),
                           given);
    }
    free(free_columns);
    return status;
}

/* A batch is some whole rows of the upper triangle. */
static tbn_status mend_matrix(tbn_info *info, tbn_set given, double *matrix) {
    const size_t n = tbn_view_column_count(info->view);
    tbn_pair *pairs = NULL;
    tbn_dependence *results = NULL;
    tbn_status status;
    if (!info->weights) TBN_TRY(TBN_ALLOCATE(info->context, info->weights, n * n));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, pairs, TBN_MIN(n * n, BATCH_PAIRS) + n));
    TBN_TRY_GOTO(TBN_ALLOCATE(info->context, results, TBN_MIN(n * n, BATCH_PAIRS) + n));
    for (uint32_t x = 0; x < n;) {
        size_t count = 0;
        for (; x < n && count < BATCH_PAIRS; x++)
            for (uint32_t y = x; y < n; y++) {
                if (is_among(given, x) || is_among(given, y)) continue;
                results[count] = (tbn_dependence){matrix[x * n + y], .weight = info->weight};
                pairs[count++] = (tbn_pair){x, y, given};
            }
        TBN_TRY_GOTO(mend(info, pairs, count, results));
        for (size_t i = 0; i < count; i++) {
            const size_t above = pairs[i].x * n + pairs[i].y, below = pairs[i].y * n + pairs[i].x;
            matrix[above] = matrix[below] = results[i].information;
            info->weights[above] = info->weights[below] = results[i].weight;
        }
    }
done:
    free(pairs);
    free(results);
    return status;
}

tbn_status tbn_info_matrix(tbn_info *info, tbn_set given, double *matrix) {
    const size_t n = tbn_view_column_count(info->view);
    square filled = {matrix, n};
    TBN_TRY(given.size ? fill_given(info, filled, given)
                       : tbn_scorer_score_all(info->scorer, 1, take_block, &filled));
    const tbn_phase phase = tbn_enter_phase(info->context, TBN_PHASE_COMPUTE);
    for (size_t x = 0; x < n; x++) {
        const double alone = matrix[x * n + x];
        for (size_t y = x + 1; y < n; y++) {
            matrix[x * n + y] = matrix[y * n + x] = information_of(
                info, matrix[x * n + y] - alone, matrix[y * n + x] - matrix[y * n + y]);
        }
        matrix[x * n + x] = entropy_of(info, alone);
    }
    const tbn_status status = info->any_gaps ? mend_matrix(info, given, matrix) : TBN_OK;
    tbn_enter_phase(info->context, phase);
    return status;
}
