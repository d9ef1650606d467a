/* With LL the score loglik and N the view's weight:
 *
 *     H(x | V) = -LL(x | V) / N          MI(x; y | V) = (LL(x | V, y) - LL(x | V)) / N
 */
#include <tallybn/info.h>

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "score/chi_square.h"
#include "score/joint.h"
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
    **info = (tbn_info){context, view, scorer, tbn_view_weight(view)};
    return TBN_OK;
}

void tbn_info_destroy(tbn_info *info) {
    if (!info) return;
    tbn_scorer_destroy(info->scorer);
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

tbn_status tbn_info_entropy(tbn_info *info, const tbn_family *families, size_t count,
                            double *entropies) {
    TBN_TRY(tbn_scorer_score(info->scorer, families, count, entropies));
    for (size_t i = 0; i < count; i++) entropies[i] = entropy_of(info, entropies[i]);
    return TBN_OK;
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

tbn_dependence tbn_info_assess(const tbn_info *info, const tbn_pair *pair, double information) {
    double degrees = (tbn_view_state_count(info->view, pair->x) - 1.0) *
                     (tbn_view_state_count(info->view, pair->y) - 1.0);
    double configurations = 1;
    for (uint32_t i = 0; i < pair->given.size; i++) {
        configurations *= tbn_view_state_count(info->view, pair->given.columns[i]);
    }
    if (degrees > 0) degrees = fmin(degrees * configurations, MOST_DEGREES);
    const double statistic = 2 * info->weight * information;
    return (tbn_dependence){information, statistic, degrees,
                            tbn_chi_square_tail(statistic, degrees)};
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
        const double information = information_of(info, own[0] - own[1], own[2] - own[3]);
        results[i] = tbn_info_assess(info, &pairs[i], information);
    }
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
    tbn_enter_phase(info->context, phase);
    return TBN_OK;
}
