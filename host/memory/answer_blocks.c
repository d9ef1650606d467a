/* Sums an item's ease out of a learner's block of answers to it, at each point of their grid. */
#include "base/elementary.h"
#include "memory/answer_pass.h"
#include "model/columns.h"

enum { NODES = TBN_BLOCK_NODES, POINTS = TBN_FITTING_SIDE * TBN_FITTING_SIDE };

/* A row's own logistic has no ease in it. */
static inline double logistic_at(const tbn_answer_pass *pass, uint32_t row, double odds) {
    return pass->logistics[row] / (pass->logistics[row] + (1 - pass->logistics[row]) * odds);
}

/* Sets the odds against each node's ease, and the shares of each node and point, node by node.
 * Returns the logarithm of what those added up to. */
static inline double weigh(const tbn_answer_pass *pass, const tbn_answer_block *block,
                           uint32_t count, double odds[NODES], double *restrict joint) {
    const tbn_rate_grid *g = &pass->grid;
    double scale = 0;
    for (size_t k = 0; k < NODES; k++) {
        odds[k] = tbn_exp(-pass->parameters[TBN_TERM_EASE_SPREAD] * block->eases[k]);
        for (size_t q = 0; q < count; q++) joint[k * count + q] = block->weights[k];
    }
    for (uint32_t i = 0; i < block->row_count; i++) {
        const tbn_answer answer = pass->log->block_answers[block->rows[i]];
        for (size_t k = 0; k < NODES; k++) {
            const double chance = tbn_chance_of(answer, logistic_at(pass, block->rows[i], odds[k]));
            for (size_t q = 0; q < count; q++)
                joint[k * count + q] *= g->base[answer][q] + g->slope[q] * chance;
        }
        if ((i + 1) % TBN_ROWS_PER_RESCALE == 0)
            scale += tbn_log(tbn_shares_rescale(joint, NODES * count));
    }
    return scale;
}

static inline double sum_nodes(const double *joint, uint32_t count, size_t q) {
    double sum = 0;
    for (size_t k = 0; k < NODES; k++) sum += joint[k * count + q];
    return sum;
}

TBN_VECTORISED static double observe(const tbn_answer_pass *pass, const tbn_answer_block *block,
                                     double *restrict shares) {
    const uint32_t count = pass->grid.side * pass->grid.side;
    double odds[NODES], joint[NODES * TBN_MOST_POINTS];
    const double scale = count == POINTS ? weigh(pass, block, POINTS, odds, joint)
                                         : weigh(pass, block, count, odds, joint);
    for (size_t q = 0; q < count; q++) shares[q] *= sum_nodes(joint, count, q);
    return scale + tbn_log(tbn_shares_rescale(shares, count));
}

double tbn_blocks_observe(const tbn_answer_pass *pass, uint32_t learner, double *shares) {
    const tbn_answer_log *log = pass->log;
    double likelihood = 0;
    for (size_t i = log->block_starts[learner]; i < log->block_starts[learner + 1]; i++)
        likelihood += observe(pass, &log->blocks[i], shares);
    return likelihood;
}

/* It is inlined so that each `side` gets loops of its own. */
__attribute__((always_inline)) static inline void pull(const tbn_answer_pass *pass,
                                                       const tbn_answer_block *block,
                                                       const double *shares, tbn_answer_part *sum,
                                                       const uint32_t side) {
    const tbn_rate_grid *g = &pass->grid;
    const uint32_t count = side * side;
    double odds[NODES], joint[NODES * POINTS], by_base[2][POINTS] = {{0}}, by_slope[POINTS] = {0};
    weigh(pass, block, count, odds, joint);
    for (size_t q = 0; q < count; q++) {
        const double scale = shares[q] / sum_nodes(joint, count, q);
        for (size_t k = 0; k < NODES; k++) joint[k * count + q] *= scale;
    }
    for (const uint32_t *row = block->rows; row < block->rows + block->row_count; row++) {
        const tbn_answer answer = pass->log->block_answers[*row];
        pass->rows[*row] = 0;
        for (size_t k = 0; k < NODES; k++) {
            const double logistic = logistic_at(pass, *row, odds[k]);
            const double chance = tbn_chance_of(answer, logistic);
            double lanes[TBN_FITTING_SIDE] = {0}, total = 0;
            for (size_t line = 0; line < count; line += side)
                for (size_t lane = 0, q = line; lane < side; lane++, q++) {
                    const double part =
                        joint[k * count + q] / (g->base[answer][q] + g->slope[q] * chance);
                    by_base[answer][q] += part;
                    by_slope[q] += part * chance;
                    lanes[lane] += part * g->slope[q];
                }
            for (size_t lane = 0; lane < side; lane++) total += lanes[lane];
            total *= (2 * (int)answer - 1) * logistic * (1 - logistic);
            pass->rows[*row] += total;
            sum->by_rates[TBN_TERM_EASE_SPREAD] += total * block->eases[k];
        }
    }
    for (uint32_t q = 0; q < count; q++)
        tbn_part_add_point(sum, q, side, by_base[TBN_RIGHT][q] - by_slope[q],
                           by_base[TBN_WRONG][q] - by_slope[q]);
}

TBN_VECTORISED static void pull_block(const tbn_answer_pass *pass, const tbn_answer_block *block,
                                      const double *shares, tbn_answer_part *sum) {
    if (pass->grid.side == 1)
        pull(pass, block, shares, sum, 1);
    else
        pull(pass, block, shares, sum, TBN_FITTING_SIDE);
}

void tbn_blocks_pull(const tbn_answer_pass *pass, uint32_t learner, const double *shares,
                     tbn_answer_part *sum) {
    const tbn_answer_log *log = pass->log;
    for (size_t i = log->block_starts[learner]; i < log->block_starts[learner + 1]; i++)
        pull_block(pass, &log->blocks[i], shares, sum);
}
