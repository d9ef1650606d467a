/* What the likelihood and the predictions of answer_likelihood.h share.
 *
 * A row's logit is a sum over the bytes of its history, each looked up in a table of 256 sums. The
 * gradient runs the same way backwards, so no filtered input is ever formed, and a new pole costs
 * no more than a new weight. */
#ifndef TBN_MEMORY_ANSWER_PASS_H
#define TBN_MEMORY_ANSWER_PASS_H

#include "base/memory.h"
#include "memory/answer_likelihood.h"

enum { TBN_BYTE_VALUES = 256, TBN_MOST_PARTS = 8 };
/* Most bytes are 0. With tables a power of two apart, those entries would share one cache set. */
enum { TBN_BYTE_TABLE = TBN_BYTE_VALUES + 8 };
/* Each learner's (guess, forget) lies on a square grid with this many points a side. */
enum { TBN_FITTING_SIDE = 8, TBN_PREDICTING_SIDE = 24 };
enum { TBN_MOST_POINTS = TBN_PREDICTING_SIDE * TBN_PREDICTING_SIDE };

/* With these two bounds, a run of this many chances cannot underflow. */
enum { TBN_ROWS_PER_RESCALE = 16 };
#define TBN_LARGEST_LOGIT 20.0
#define TBN_LEAST_SHARE 1e-150

/* At a point, an answer's chance is base[answer] + slope * (its chance under the logistic). */
typedef struct tbn_rate_grid {
    uint32_t side;
    double base[2][TBN_MOST_POINTS], slope[TBN_MOST_POINTS];
} tbn_rate_grid;

/* What one task adds up. */
typedef struct tbn_answer_part {
    double likelihood;
    double by_rates[TBN_TERM_EASE_SPREAD + 1]; /* its derivatives */
} tbn_answer_part;

struct tbn_answer_pass {
    const tbn_answer_log *log;
    size_t width;      /* bytes of history for a row */
    double *filter;    /* as from tbn_answer_filter */
    double *tables;    /* for each byte of history, what each value adds to the logit */
    double *sums;      /* for each part, the derivatives by those */
    double *logistics; /* for each row; while items are summed out, exp(-logit) with no ease */
    double *rows;      /* the derivative by each row's logit */
    /* The graded rows by item, with those that have none last; and where each item's ease lies. */
    uint32_t *by_item, *item_starts;
    double (*windows)[2];
    size_t part_count;
    tbn_answer_part parts[TBN_MOST_PARTS];

    /* For the pass that is running. */
    const double *parameters;
    tbn_rate_grid grid;
};

/* Sets the tables and the grid, which has one point if the learners are pooled, and then each row's
 * logistic. */
void tbn_answer_pass_start(tbn_answer_pass *pass, const double *parameters, uint32_t side);

static inline bool tbn_sums_items(const tbn_answer_log *log) {
    return log->item_count && !log->eases;
}

/* A task that sets a part's likelihood and derivatives, summing its items out (answer_items.c).
 * `data` is the pass. */
void tbn_sum_items(void *data, size_t part);

/* The first learner who starts at or after a part's first row. */
uint32_t tbn_part_learner(const tbn_answer_pass *pass, size_t part);

static inline size_t tbn_part_row(const tbn_answer_pass *pass, size_t part) {
    return pass->log->row_count * part / pass->part_count;
}

static inline double tbn_channel_weight(const tbn_channel *channel, const double *parameters) {
    return channel->factors[0] * parameters[TBN_WEIGHTS + channel->weights[0]] +
           channel->factors[1] * parameters[TBN_WEIGHTS + channel->weights[1]];
}

/* The middle of cell `i` of `side`, from -1 to 1. */
static inline double tbn_grid_place(uint32_t i, uint32_t side) {
    return (2.0 * i + 1) / side - 1;
}

/* Adds the derivatives by the rates at point `q` to those by their centres and spreads. */
static inline void tbn_part_add_point(tbn_answer_part *sum, uint32_t q, uint32_t side,
                                      double by_guess, double by_forget) {
    sum->by_rates[TBN_TERM_GUESS] += by_guess;
    sum->by_rates[TBN_TERM_FORGET] += by_forget;
    sum->by_rates[TBN_TERM_GUESS_SPREAD] += by_guess * tbn_grid_place(q % side, side);
    sum->by_rates[TBN_TERM_FORGET_SPREAD] += by_forget * tbn_grid_place(q / side, side);
}

/* ---- A learner's shares of the grid's points ---- */

/* For a log with blocks (answer_blocks.c). The first weighs the shares by the learner's blocks, and
 * returns their log-likelihood. The second adds their derivatives, given the final shares. */
double tbn_blocks_observe(const tbn_answer_pass *pass, uint32_t learner, double *shares);
void tbn_blocks_pull(const tbn_answer_pass *pass, uint32_t learner, const double *shares,
                     tbn_answer_part *sum);

/* Makes the shares add up to 1, and returns what they added up to. */
static inline double tbn_shares_rescale(double *shares, uint32_t count) {
    double total = 0;
    for (uint32_t q = 0; q < count; q++) total += shares[q];
    const double scale = 1 / total;
    for (uint32_t q = 0; q < count; q++) shares[q] = TBN_MAX(shares[q] * scale, TBN_LEAST_SHARE);
    return total;
}

static inline double tbn_chance_of(tbn_answer answer, double logistic) {
    const double chances[2] = {1 - logistic, logistic};
    return chances[answer];
}

static inline void tbn_shares_observe(const tbn_answer_pass *pass, size_t row,
                                      double *restrict shares, uint32_t count) {
    const tbn_answer answer = pass->log->answers[row];
    if (answer == TBN_UNGRADED) return;
    const double chance = tbn_chance_of(answer, pass->logistics[row]);
    for (uint32_t q = 0; q < count; q++)
        shares[q] *= pass->grid.base[answer][q] + pass->grid.slope[q] * chance;
}

#endif
