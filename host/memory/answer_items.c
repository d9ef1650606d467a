/* Sums each item's ease out, by the trapezoidal rule over a window that follows its posterior.
 *
 * Nothing cheaper serves where items have few answers each. Fitting the ease as parameters draws
 * the weights, guess and forget far towards 0, and Laplace's method sends items to the floor and
 * the ceiling, where the likelihood is flat. */
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "memory/answer_pass.h"
#include "model/columns.h"

enum { NODES = 32, LANES = 8, MOST_TRIES = 40 };

/* A window serves if its ends have less than this share of the top, and half its nodes have more.
 */
#define NEGLIGIBLE 1e-7
#define FIRST_WINDOW 7.0 /* standard deviations to each side */

typedef struct posterior {
    double eases[NODES], odds[NODES] /* exp(-ease) */, shares[NODES];
    double likelihood;
    double base[2], slope;           /* as in tbn_rate_grid */
    size_t left_out, left_out_count; /* a run of `by_item` */
} posterior;

/* An answer's chance at a node, times 1 + odds, is lines[0] + lines[1] odds. */
static inline void set_line(const posterior *p, tbn_answer answer, double line[2]) {
    line[0] = p->base[answer] + p->slope * (answer == TBN_RIGHT);
    line[1] = p->base[answer] + p->slope * (answer == TBN_WRONG);
}

/* Sets the shares to the normal curve over its height at the node nearest to 0, whose logarithm it
 * returns. From there outward, the ratios of neighbours fall geometrically. */
static double set_prior(posterior *p, double step, double spread) {
    int top = 0;
    while (top < NODES - 1 && fabs(p->eases[top + 1]) < fabs(p->eases[top])) top++;
    const double z = p->eases[top] / spread, stride = step / spread;
    const double fall = tbn_exp(-stride * stride);
    p->shares[top] = 1;
    for (int side = -1; side <= 1; side += 2) {
        double ratio = tbn_exp(-stride * (side * z + stride / 2));
        for (int k = top + side; k >= 0 && k < NODES; k += side) {
            p->shares[k] = p->shares[k - side] * ratio;
            ratio *= fall;
        }
    }
    return -z * z / 2;
}

TBN_VECTORISED static void weigh(const tbn_answer_pass *pass, size_t item, posterior *restrict p) {
    const double spread = pass->parameters[TBN_TERM_EASE_SPREAD], *window = pass->windows[item];
    const double step = (window[1] - window[0]) / (NODES - 1), fall = tbn_exp(-step);
    for (size_t k = 0; k < NODES; k++) {
        p->eases[k] = window[0] + step * (double)k;
        p->odds[k] = k ? p->odds[k - 1] * fall : tbn_exp(-window[0]);
    }
    p->likelihood = tbn_log(step > 0 ? step / (spread * sqrt(2 * M_PI)) : 1.0 / NODES) +
                    set_prior(p, step, spread);
    const size_t first = pass->item_starts[item], end = pass->item_starts[item + 1];
    for (size_t i = first; i < end; i++) {
        const double own = pass->logistics[pass->by_item[i]];
        double line[2];
        set_line(p, pass->log->answers[pass->by_item[i]], line);
        if (i - p->left_out >= p->left_out_count)
            for (size_t k = 0; k < NODES; k++)
                p->shares[k] *= (line[0] + line[1] * own * p->odds[k]) / (1 + own * p->odds[k]);
        if ((i + 1 - first) % TBN_ROWS_PER_RESCALE == 0)
            p->likelihood += tbn_log(tbn_shares_rescale(p->shares, NODES));
    }
    p->likelihood += tbn_log(tbn_shares_rescale(p->shares, NODES));
}

/* Starts from the item's last window. That of the rows with no item is the point 0. */
static void find_posterior(const tbn_answer_pass *pass, size_t item, size_t left_out,
                           size_t left_out_count, posterior *p) {
    p->left_out = left_out;
    p->left_out_count = left_out_count;
    double *window = pass->windows[item];
    p->base[TBN_RIGHT] = pass->parameters[TBN_TERM_GUESS];
    p->base[TBN_WRONG] = pass->parameters[TBN_TERM_FORGET];
    p->slope = 1 - p->base[0] - p->base[1];
    if (item < pass->log->item_count && !(window[0] < window[1])) {
        window[1] = FIRST_WINDOW * pass->parameters[TBN_TERM_EASE_SPREAD];
        window[0] = -window[1];
    }
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        weigh(pass, item, p);
        if (item == pass->log->item_count) return;
        if (!isfinite(p->likelihood)) break;
        double top = 0;
        for (size_t k = 0; k < NODES; k++) top = TBN_MAX(top, p->shares[k]);
        int low = 0, high = NODES - 1;
        while (p->shares[low] < NEGLIGIBLE * top) low++;
        while (p->shares[high] < NEGLIGIBLE * top) high--;
        if (low > 0 && high < NODES - 1 && high - low >= NODES / 2) return;
        const double step = p->eases[1] - p->eases[0], margin = 1 + (high - low) / 8.0;
        window[0] = p->eases[low] - step * (low > 0 ? margin : NODES / 2.0);
        window[1] = p->eases[high] + step * (high < NODES - 1 ? margin : NODES / 2.0);
    }
    window[0] = window[1] = 0;
}

TBN_VECTORISED static void pull(const tbn_answer_pass *pass, size_t item, const posterior *p,
                                tbn_answer_part *sum) {
    double by_base[2][NODES] = {{0}}, by_slope[NODES] = {0};
    for (size_t i = pass->item_starts[item]; i < pass->item_starts[item + 1]; i++) {
        const uint32_t row = pass->by_item[i];
        const tbn_answer answer = pass->log->answers[row];
        const double own = pass->logistics[row], right = answer == TBN_RIGHT;
        double line[2], lanes[LANES] = {0}, total = 0;
        set_line(p, answer, line);
        for (size_t start = 0; start < NODES; start += LANES) {
            for (size_t k = start, lane = 0; lane < LANES; k++, lane++) {
                const double odds = own * p->odds[k], whole = 1 + odds;
                const double part = p->shares[k] / ((line[0] + line[1] * odds) * whole);
                by_base[answer][k] += part * whole * whole;
                by_slope[k] += part * whole * (right + (1 - right) * odds);
                lanes[lane] += part * odds;
            }
        }
        for (size_t lane = 0; lane < LANES; lane++) total += lanes[lane];
        pass->rows[row] = (2 * right - 1) * p->slope * total;
    }
    const double spread = pass->parameters[TBN_TERM_EASE_SPREAD];
    double squares = 0;
    for (size_t k = 0; k < NODES; k++) {
        sum->by_rates[TBN_TERM_GUESS] += by_base[TBN_RIGHT][k] - by_slope[k];
        sum->by_rates[TBN_TERM_FORGET] += by_base[TBN_WRONG][k] - by_slope[k];
        squares += p->shares[k] * p->eases[k] * p->eases[k];
    }
    if (item < pass->log->item_count)
        sum->by_rates[TBN_TERM_EASE_SPREAD] += (squares / (spread * spread) - 1) / spread;
}

void tbn_sum_items(void *data, size_t part) {
    tbn_answer_pass *pass = data;
    const uint32_t *starts = pass->item_starts;
    const size_t first = tbn_part_row(pass, part), end = tbn_part_row(pass, part + 1);
    tbn_answer_part sum = {0};
    for (size_t item = 0; item <= pass->log->item_count && starts[item] < end; item++) {
        if (starts[item] < first || starts[item] == starts[item + 1]) continue;
        posterior p;
        find_posterior(pass, item, 0, 0, &p);
        sum.likelihood += p.likelihood;
        pull(pass, item, &p, &sum);
    }
    pass->parts[part] = sum;
}

/* Sets the mean and the variance of the ease under shares that need not add up to 1. */
static void find_moments(const posterior *p, const double *shares, double moments[2]) {
    double total = 0, first = 0, second = 0;
    for (size_t k = 0; k < NODES; k++) {
        total += shares[k];
        first += shares[k] * p->eases[k];
        second += shares[k] * p->eases[k] * p->eases[k];
    }
    moments[0] = first / total;
    moments[1] = TBN_MAX(second / total - moments[0] * moments[0], 0);
}

void tbn_answer_eases(tbn_answer_pass *pass, const double *parameters, double *means,
                      double *errors, tbn_row_ease *eases) {
    const tbn_answer_log *log = pass->log;
    tbn_answer_pass_start(pass, parameters, 1);
    for (size_t row = 0; eases && row < log->row_count; row++) eases[row] = tbn_row_ease_of(0, 0);
    for (size_t item = 0; item < log->item_count; item++) {
        posterior p;
        double moments[2], others[NODES], line[2];
        find_posterior(pass, item, 0, 0, &p);
        find_moments(&p, p.shares, moments);
        means[item] = moments[0];
        errors[item] = sqrt(moments[1]);
        for (size_t i = pass->item_starts[item]; eases && i < pass->item_starts[item + 1]; i++) {
            const uint32_t row = pass->by_item[i];
            set_line(&p, log->answers[row], line);
            for (size_t k = 0; k < NODES; k++) {
                const double odds = pass->logistics[row] * p.odds[k];
                others[k] = p.shares[k] * (1 + odds) / (line[0] + line[1] * odds);
            }
            find_moments(&p, others, moments);
            eases[row] = tbn_row_ease_of(moments[0] / parameters[TBN_TERM_EASE_SPREAD], moments[1]);
        }
    }
}

/* ---- Blocks ---- */

/* A learner has a block if they gave this share of an item's answers, and more than one. */
enum { BLOCK_SHARE = 8 };

/* Gauss and Hermite's rule is laid over the item's whole posterior, where the integrand lies. What
 * the other learners' answers say of the ease is taken as normal. */
static tbn_answer_block make_block(const tbn_answer_pass *pass, size_t item, size_t first,
                                   size_t count) {
    static const double places[] = {0, 1.154405394739968, 2.366759410734541, 3.750439717725742};
    static const double masses[] = {16.0 / 35, 0.2401231786050127, 0.0307571239675865,
                                    0.0005482688559722};
    posterior p;
    double others[2], all[2];
    find_posterior(pass, item, first, count, &p);
    find_moments(&p, p.shares, others);
    find_posterior(pass, item, 0, 0, &p);
    find_moments(&p, p.shares, all);
    tbn_answer_block block = {.rows = pass->by_item + first, .row_count = (uint32_t)count};
    for (int k = 0; k < TBN_BLOCK_NODES; k++) {
        const int side = k - TBN_BLOCK_NODES / 2;
        const double x = copysign(places[abs(side)], side), ease = all[0] + x * sqrt(all[1]);
        const double distance = (ease - others[0]) * (ease - others[0]) / others[1];
        block.eases[k] = ease / pass->parameters[TBN_TERM_EASE_SPREAD];
        block.weights[k] =
            masses[abs(side)] * sqrt(all[1] / others[1]) * tbn_exp((x * x - distance) / 2);
    }
    return block;
}

static uint32_t learner_of(const tbn_answer_log *log, uint32_t row) {
    uint32_t low = 0;
    for (uint32_t high = log->learner_count; high - low > 1;)
        *(log->starts[(low + high) / 2] <= row ? &low : &high) = (low + high) / 2;
    return low;
}

static int by_first_row(const void *a, const void *b) {
    return *((const tbn_answer_block *)a)->rows > *((const tbn_answer_block *)b)->rows ? 1 : -1;
}

tbn_status tbn_answer_find_blocks(tbn_context *context, tbn_answer_pass *pass,
                                  tbn_answer_log *eased) {
    const tbn_answer_log *log = pass->log;
    size_t count = 0, capacity = 0;
    for (size_t item = 0; item < log->item_count; item++) {
        const size_t start = pass->item_starts[item], stop = pass->item_starts[item + 1];
        for (size_t first = start, end = start; first < stop; first = end) {
            const uint32_t next = log->starts[learner_of(log, pass->by_item[first]) + 1];
            while (end < stop && pass->by_item[end] < next) end++;
            if (end - first == 1 || (end - first) * BLOCK_SHARE < stop - start) continue;
            TBN_TRY(TBN_RESERVE(context, eased->blocks, capacity, count + 1));
            eased->blocks[count++] = make_block(pass, item, first, end - first);
        }
    }
    if (count == 0) return TBN_OK;
    qsort(eased->blocks, count, sizeof *eased->blocks, by_first_row);
    eased->block_answers = log->answers;
    TBN_TRY(TBN_ALLOCATE(context, eased->answers, log->row_count));
    memcpy(eased->answers, log->answers, log->row_count);
    TBN_TRY(TBN_ALLOCATE(context, eased->block_starts, (size_t)log->learner_count + 1));
    for (const tbn_answer_block *block = eased->blocks; block < eased->blocks + count; block++) {
        eased->block_starts[learner_of(log, *block->rows) + 1]++;
        for (uint32_t i = 0; i < block->row_count; i++) {
            eased->answers[block->rows[i]] = TBN_UNGRADED;
            eased->eases[block->rows[i]] = tbn_row_ease_of(0, 0);
        }
    }
    for (uint32_t i = 0; i < log->learner_count; i++)
        eased->block_starts[i + 1] += eased->block_starts[i];
    return TBN_OK;
}
