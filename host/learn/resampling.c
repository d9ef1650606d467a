#include "learn/resampling.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "count/view.h"

enum { FEW_SUBJECTS = 5 };

double tbn_view_row_weight(const tbn_view *view, size_t row) {
    if (view->used && !view->used[row]) return 0;
    return view->weights ? (double)view->weights[row] / (double)TBN_WEIGHT_ONE : 1;
}

tbn_status tbn_resampler_init(const tbn_view *view, tbn_resampler *resampler) {
    const tbn_table *table = tbn_view_table(view);
    *resampler = (tbn_resampler){.view = view, .counted = view->weights && !table->survey};
    TBN_TRY(TBN_ALLOCATE(view->context, resampler->rows, view->row_count));
    TBN_TRY(TBN_ALLOCATE(view->context, resampler->drawn, table->row_count));
    TBN_TRY(TBN_ALLOCATE(view->context, resampler->rest, table->row_count));
    TBN_TRY(TBN_ALLOCATE(view->context, resampler->undealt, table->row_count));
    for (uint32_t row = 0, count = 0; row < table->row_count; row++)
        if (!view->used || view->used[row]) resampler->rows[count++] = row;
    return TBN_OK;
}

void tbn_resampler_release(tbn_resampler *resampler) {
    free(resampler->rows);
    free(resampler->drawn);
    free(resampler->rest);
    free(resampler->undealt);
}

double tbn_resampler_observations(const tbn_resampler *resampler) {
    const tbn_view *view = resampler->view;
    return resampler->counted ? tbn_view_weight(view) : (double)view->row_count;
}

/* A multinomial, as a binomial for each row, so that the cost does not follow the total. */
static void draw_counts(tbn_resampler *resampler, tbn_random *random) {
    const tbn_view *view = resampler->view;
    uint32_t draws = (uint32_t)fmin(fmax(round(tbn_view_weight(view)), 1), UINT32_MAX);
    tbn_weight ahead = view->total;
    for (size_t i = 0; i < view->row_count; i++) {
        const uint32_t row = resampler->rows[i];
        const uint32_t count =
            tbn_random_binomial(random, draws, (double)view->weights[row] / (double)ahead);
        resampler->drawn[row] = count;
        draws -= count;
        ahead -= view->weights[row];
    }
}

/* Survey weights are scaled to their old total, so that a score's penalty stays the same. */
static void draw_rows(tbn_resampler *resampler, tbn_random *random) {
    const tbn_view *view = resampler->view;
    const uint32_t count = (uint32_t)view->row_count, *rows = resampler->rows;
    double total = 0;
    for (uint32_t i = 0; i < count; i++) resampler->drawn[rows[i]] = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t row = rows[tbn_random_below(random, count)];
        resampler->drawn[row] += tbn_view_row_weight(view, row);
        total += tbn_view_row_weight(view, row);
    }
    const double scale = tbn_view_weight(view) / total;
    for (uint32_t i = 0; view->weights && i < count; i++) resampler->drawn[rows[i]] *= scale;
}

static uint32_t subject_at(const tbn_resampler *resampler, size_t i) {
    return tbn_view_table(resampler->view)->sequences->subjects[resampler->rows[i]];
}

static bool starts_subject(const tbn_resampler *resampler, size_t i) {
    return i == 0 || subject_at(resampler, i) != subject_at(resampler, i - 1);
}

void tbn_resampler_follow(tbn_resampler *resampler, uint32_t block) {
    const tbn_view *view = resampler->view;
    size_t subjects = 0;
    for (size_t i = 0; i < view->row_count; i++) {
        const bool starts = starts_subject(resampler, i);
        subjects += starts;
        /* A count is that of a whole subject only if all its rows have it. */
        if (!starts && tbn_view_row_weight(view, resampler->rows[i]) !=
                           tbn_view_row_weight(view, resampler->rows[i - 1]))
            resampler->counted = false;
    }
    resampler->block = block;
    /* The cube root is the rate at which the best length grows. */
    for (size_t length = 1; !block && subjects == 1 && !resampler->block; length++)
        if (length * length * length >= view->row_count) resampler->block = (uint32_t)length;
    if (!resampler->block && !resampler->counted && subjects < FEW_SUBJECTS)
        tbn_notice(view->context,
                   "the bootstrap draws from only %zu subjects, so strengths are coarse; --block "
                   "draws blocks of steps instead",
                   subjects);
}

/* A multinomial over the subjects, as in draw_counts. */
static void draw_subjects(tbn_resampler *resampler, tbn_random *random) {
    const tbn_view *view = resampler->view;
    double ahead = 0, scale = 0;
    for (size_t i = 0; i < view->row_count; i++)
        if (starts_subject(resampler, i))
            ahead += resampler->counted ? tbn_view_row_weight(view, resampler->rows[i]) : 1;
    uint32_t draws = (uint32_t)fmin(fmax(round(ahead), 1), UINT32_MAX);
    for (size_t i = 0; i < view->row_count; i++) {
        const double weight = tbn_view_row_weight(view, resampler->rows[i]);
        if (starts_subject(resampler, i)) {
            const double share = resampler->counted ? weight : 1;
            scale = tbn_random_binomial(random, draws, share < ahead ? share / ahead : 1);
            draws -= (uint32_t)scale;
            ahead -= share;
        }
        resampler->drawn[resampler->rows[i]] = resampler->counted ? scale : scale * weight;
    }
}

/* The rows form a ring, so that each is as likely as any other. A row brings its own past with it,
 * so the end of a block makes no false transition. */
static void draw_blocks(tbn_resampler *resampler, tbn_random *random) {
    const uint32_t count = (uint32_t)resampler->view->row_count, *rows = resampler->rows;
    for (uint32_t i = 0; i < count; i++) resampler->drawn[rows[i]] = 0;
    for (uint32_t i = 0, at = 0; i < count; i++, at = at + 1 < count ? at + 1 : 0) {
        if (i % resampler->block == 0) at = tbn_random_below(random, count);
        resampler->drawn[rows[at]] += tbn_view_row_weight(resampler->view, rows[at]);
    }
}

void tbn_resampler_draw(tbn_resampler *resampler, tbn_random *random) {
    if (tbn_view_table(resampler->view)->sequences)
        (resampler->block ? draw_blocks : draw_subjects)(resampler, random);
    else
        (resampler->counted ? draw_counts : draw_rows)(resampler, random);
}

/* Takes from a count what falls to the first of `folds`. A fraction is one more observation. */
static double deal_count(tbn_random *random, double *count, uint32_t folds) {
    const double whole = floor(*count);
    double dealt = tbn_random_binomial(random, (uint32_t)whole, 1.0 / folds);
    if (*count > whole && tbn_random_below(random, folds) == 0) dealt += *count - whole;
    *count -= dealt;
    return dealt;
}

bool tbn_resampler_fold(tbn_resampler *resampler, tbn_random *random, uint32_t fold,
                        uint32_t count) {
    const tbn_view *view = resampler->view;
    if (fold == 0) tbn_random_shuffle(random, resampler->rows, (uint32_t)view->row_count);
    bool has_drawn = false, has_rest = false;
    for (size_t i = 0; i < view->row_count; i++) {
        const uint32_t row = resampler->rows[i];
        const double weight = tbn_view_row_weight(view, row);
        if (fold == 0) resampler->undealt[row] = weight;
        if (resampler->counted)
            resampler->drawn[row] = deal_count(random, &resampler->undealt[row], count - fold);
        else
            resampler->drawn[row] = i % count == fold ? weight : 0;
        resampler->rest[row] = weight - resampler->drawn[row];
        has_drawn |= resampler->drawn[row] > 0;
        has_rest |= resampler->rest[row] > 0;
    }
    return has_drawn && has_rest;
}
