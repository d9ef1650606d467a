#include "memory/answer_pass.h"

#include <stdlib.h>

#include "base/elementary.h"
#include "base/threads.h"
#include "memory/meixner.h"

enum { LEAST_PART_ROWS = 16384 };

void tbn_answer_filter(double pole, double order, uint32_t lags, double *filter) {
    double *by_pole = filter + lags, *by_order = by_pole + lags;
    tbn_meixner_filters(pole, order, lags, 1, filter, by_pole, by_order);
    uint32_t top = 0;
    for (uint32_t l = 1; l < lags; l++)
        if (filter[l] > filter[top]) top = l;
    const double peak = filter[top], peak_by_pole = by_pole[top], peak_by_order = by_order[top];
    for (uint32_t l = 0; l < lags; l++) {
        filter[l] /= peak;
        by_pole[l] = (by_pole[l] - filter[l] * peak_by_pole) / peak;
        by_order[l] = (by_order[l] - filter[l] * peak_by_order) / peak;
    }
}

static tbn_status sort_by_item(tbn_context *context, tbn_answer_pass *pass) {
    const tbn_answer_log *log = pass->log;
    const size_t count = (size_t)log->item_count + 1;
    TBN_TRY(TBN_ALLOCATE(context, pass->by_item, log->row_count));
    TBN_TRY(TBN_ALLOCATE(context, pass->item_starts, count + 2));
    TBN_TRY(TBN_ALLOCATE(context, pass->windows, count));
    uint32_t *next = pass->item_starts + 1;
    for (size_t row = 0; row < log->row_count; row++)
        next[TBN_MIN(log->items[row], log->item_count) + 1] += log->answers[row] != TBN_UNGRADED;
    for (size_t j = 1; j < count; j++) next[j] += next[j - 1];
    for (uint32_t row = 0; row < log->row_count; row++)
        if (log->answers[row] != TBN_UNGRADED)
            pass->by_item[next[TBN_MIN(log->items[row], log->item_count)]++] = row;
    return TBN_OK;
}

tbn_status tbn_answer_pass_create(tbn_context *context, const tbn_answer_log *log,
                                  tbn_answer_pass **pass) {
    TBN_TRY(TBN_ALLOCATE(context, *pass, 1));
    tbn_answer_pass *p = *pass;
    p->log = log;
    p->width = log->channel_count * tbn_divide_up(log->lags, 8);
    p->part_count = 1;
    while (p->part_count < TBN_MOST_PARTS &&
           log->row_count / (2 * p->part_count) >= LEAST_PART_ROWS)
        p->part_count *= 2;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, p->filter, 3 * (size_t)log->lags));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, p->tables, p->width * TBN_BYTE_TABLE));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, p->sums, p->part_count * p->width * TBN_BYTE_TABLE));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, p->rows, log->row_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, p->logistics, log->row_count));
    if (tbn_sums_items(log)) TBN_TRY_GOTO(sort_by_item(context, p));
    return TBN_OK;
done:
    tbn_answer_pass_destroy(p);
    *pass = NULL;
    return status;
}

void tbn_answer_pass_destroy(tbn_answer_pass *pass) {
    if (!pass) return;
    free(pass->filter);
    free(pass->tables);
    free(pass->sums);
    free(pass->rows);
    free(pass->logistics);
    free(pass->by_item);
    free(pass->item_starts);
    free(pass->windows);
    free(pass);
}

/* ---- Setting a pass up ---- */

uint32_t tbn_part_learner(const tbn_answer_pass *pass, size_t part) {
    uint32_t learner = 0;
    while (pass->log->starts[learner] < tbn_part_row(pass, part)) learner++;
    return learner;
}

static void find_logistics(void *data, size_t part) {
    const tbn_answer_pass *pass = data;
    const size_t first = tbn_part_row(pass, part), end = tbn_part_row(pass, part + 1);
    const tbn_answer_log *log = pass->log;
    const double *lasting = pass->parameters + TBN_WEIGHTS + log->filtered_count;
    for (size_t row = first; row < end; row++) {
        double logit = pass->parameters[TBN_TERM_INTERCEPT], other = 0;
        if (log->eases) other = pass->parameters[TBN_TERM_EASE_SPREAD] * log->eases[row].ease;
        for (uint32_t k = 0; k < log->lasting_count; k++)
            logit += lasting[k] * log->lasting[row * log->lasting_count + k];
        const uint8_t *bytes = log->history + row * pass->width;
        size_t i = 0;
        for (; i + 1 < pass->width; i += 2) {
            logit += pass->tables[i * TBN_BYTE_TABLE + bytes[i]];
            other += pass->tables[(i + 1) * TBN_BYTE_TABLE + bytes[i + 1]];
        }
        if (i < pass->width) logit += pass->tables[i * TBN_BYTE_TABLE + bytes[i]];
        logit = (logit + other) * (log->eases ? log->eases[row].damping : 1);
        pass->logistics[row] = TBN_MAX(TBN_MIN(logit, TBN_LARGEST_LOGIT), -TBN_LARGEST_LOGIT);
    }
    for (size_t row = first; row < end; row++)
        pass->logistics[row] = tbn_exp(-pass->logistics[row]);
    if (tbn_sums_items(log)) return;
    for (size_t row = first; row < end; row++)
        pass->logistics[row] = 1 / (1 + pass->logistics[row]);
}

void tbn_answer_pass_start(tbn_answer_pass *pass, const double *parameters, uint32_t side) {
    const tbn_answer_log *log = pass->log;
    pass->parameters = parameters;
    tbn_answer_filter(parameters[TBN_TERM_POLE], parameters[TBN_TERM_ORDER], log->lags,
                      pass->filter);
    double *table = pass->tables;
    for (uint32_t c = 0; c < log->channel_count; c++) {
        const double weight = tbn_channel_weight(&log->channels[c], parameters);
        for (uint32_t lag = 0; lag < log->lags; table += TBN_BYTE_TABLE)
            for (size_t bit = 1; bit < TBN_BYTE_VALUES && lag < log->lags; bit *= 2, lag++)
                for (size_t value = 0; value < bit; value++)
                    table[bit + value] = table[value] + weight * pass->filter[lag];
    }
    if (parameters[TBN_TERM_GUESS_SPREAD] == 0 && parameters[TBN_TERM_FORGET_SPREAD] == 0) side = 1;
    tbn_rate_grid *g = &pass->grid;
    g->side = side;
    for (uint32_t q = 0; q < side * side; q++) {
        g->base[TBN_RIGHT][q] = parameters[TBN_TERM_GUESS] +
                                parameters[TBN_TERM_GUESS_SPREAD] * tbn_grid_place(q % side, side);
        g->base[TBN_WRONG][q] = parameters[TBN_TERM_FORGET] +
                                parameters[TBN_TERM_FORGET_SPREAD] * tbn_grid_place(q / side, side);
        g->slope[q] = 1 - g->base[TBN_RIGHT][q] - g->base[TBN_WRONG][q];
    }
    tbn_parallel_for(pass->part_count, find_logistics, pass);
}
