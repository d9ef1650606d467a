#include "memory/answer_likelihood.h"

#include <string.h>

#include "base/elementary.h"
#include "base/threads.h"
#include "memory/answer_pass.h"
#include "model/columns.h"

enum { POINTS = TBN_FITTING_SIDE * TBN_FITTING_SIDE };

/* Adds rows that share one point of the grid to a part, and sets their derivatives. It is inlined
 * so that each `side` gets loops of its own. */
__attribute__((always_inline)) static inline void add_rows(tbn_answer_pass *pass,
                                                           tbn_answer_part *sum, size_t first,
                                                           size_t end, uint32_t learner,
                                                           const uint32_t side) {
    const tbn_rate_grid *g = &pass->grid;
    const uint32_t count = side * side;
    double shares[POINTS], pulls[POINTS], inverses[2][POINTS], answers[2] = {0, 0};
    for (uint32_t q = 0; q < count; q++) shares[q] = 1.0 / count;
    if (pass->log->block_starts) sum->likelihood += tbn_blocks_observe(pass, learner, shares);
    for (size_t row = first; row < end; row++) {
        tbn_shares_observe(pass, row, shares, count);
        if ((end - 1 - row) % TBN_ROWS_PER_RESCALE == 0)
            sum->likelihood += tbn_log(tbn_shares_rescale(shares, count));
    }
    if (pass->log->block_starts) tbn_blocks_pull(pass, learner, shares, sum);
    for (uint32_t q = 0; q < count; q++) {
        pulls[q] = shares[q] * g->slope[q];
        inverses[0][q] = inverses[1][q] = 0;
    }
    for (size_t row = first; row < end; row++) {
        const tbn_answer answer = pass->log->answers[row];
        if (answer == TBN_UNGRADED) continue;
        const double logistic = pass->logistics[row], chance = tbn_chance_of(answer, logistic);
        double lanes[TBN_FITTING_SIDE] = {0}, pull = 0;
        for (size_t line = 0; line < count; line += side) {
            for (size_t i = 0; i < side; i++) {
                const double inverse =
                    1 / (g->base[answer][line + i] + g->slope[line + i] * chance);
                inverses[answer][line + i] += inverse;
                lanes[i] += pulls[line + i] * inverse;
            }
        }
        for (uint32_t i = 0; i < side; i++) pull += lanes[i];
        pass->rows[row] = (2 * (int)answer - 1) * pull * logistic * (1 - logistic);
        answers[answer]++;
    }
    for (uint32_t q = 0; q < count; q++) {
        /* The sum of chance * inverse, as base * inverse + slope * chance * inverse = 1. */
        const double by_slope = (answers[0] - g->base[0][q] * inverses[0][q] + answers[1] -
                                 g->base[1][q] * inverses[1][q]) /
                                g->slope[q];
        const double by_guess = shares[q] * (inverses[TBN_RIGHT][q] - by_slope);
        const double by_forget = shares[q] * (inverses[TBN_WRONG][q] - by_slope);
        tbn_part_add_point(sum, q, side, by_guess, by_forget);
    }
}

TBN_VECTORISED static void sum_learners(void *data, size_t part) {
    tbn_answer_pass *pass = data;
    const uint32_t *starts = pass->log->starts;
    const size_t end = tbn_part_row(pass, part + 1);
    tbn_answer_part sum = {0};
    if (pass->grid.side > 1)
        for (uint32_t i = tbn_part_learner(pass, part); starts[i] < end; i++)
            add_rows(pass, &sum, starts[i], starts[i + 1], i, TBN_FITTING_SIDE);
    else if (pass->log->block_starts)
        for (uint32_t i = tbn_part_learner(pass, part); starts[i] < end; i++)
            add_rows(pass, &sum, starts[i], starts[i + 1], i, 1);
    else
        add_rows(pass, &sum, tbn_part_row(pass, part), end, 0, 1);
    pass->parts[part] = sum;
}

/* Adds the rows' derivatives up by the bits of their histories. */
static void sum_bits(void *data, size_t index) {
    const tbn_answer_pass *pass = data;
    const tbn_answer_log *log = pass->log;
    const size_t first = tbn_part_row(pass, index), end = tbn_part_row(pass, index + 1);
    for (size_t row = first; log->eases && row < end; row++)
        pass->rows[row] *= log->eases[row].damping;
    const size_t width = pass->width;
    double *restrict sums = pass->sums + index * width * TBN_BYTE_TABLE;
    memset(sums, 0, width * TBN_BYTE_TABLE * sizeof *sums);
    for (size_t row = first; row < end; row++) {
        const uint8_t *bytes = log->history + row * width;
        const double derivative = pass->rows[row];
        for (size_t i = 0; i < width; i++) sums[i * TBN_BYTE_TABLE + bytes[i]] += derivative;
    }
    /* Halving leaves at entry 2^k the sum over the values that have bit k. */
    for (double *table = sums; table < sums + width * TBN_BYTE_TABLE; table += TBN_BYTE_TABLE) {
        for (size_t bit = TBN_BYTE_VALUES / 2; bit > 0; bit /= 2) {
            double total = 0;
            for (size_t value = 0; value < bit; value++) {
                total += table[bit + value];
                table[value] += table[bit + value];
            }
            table[bit] = total;
        }
    }
}

static void add_filtered_gradient(const tbn_answer_pass *pass, size_t index, double *gradient) {
    const tbn_answer_log *log = pass->log;
    const size_t lags = log->lags, bytes = tbn_divide_up(lags, 8);
    for (uint32_t c = 0; c < log->channel_count; c++) {
        const double *sums = pass->sums + (index * pass->width + c * bytes) * TBN_BYTE_TABLE;
        double dots[3] = {0};
        for (size_t lag = 0; lag < lags; lag++)
            for (size_t k = 0; k < 3; k++)
                dots[k] += pass->filter[k * lags + lag] *
                           sums[lag / 8 * TBN_BYTE_TABLE + ((size_t)1 << lag % 8)];
        const tbn_channel *channel = &log->channels[c];
        for (size_t k = 0; k < 2; k++)
            gradient[TBN_WEIGHTS + channel->weights[k]] += channel->factors[k] * dots[0];
        gradient[TBN_TERM_POLE] += tbn_channel_weight(channel, pass->parameters) * dots[1];
        gradient[TBN_TERM_ORDER] += tbn_channel_weight(channel, pass->parameters) * dots[2];
    }
}

double tbn_answer_likelihood(tbn_answer_pass *pass, const double *parameters, double *gradient) {
    const tbn_answer_log *log = pass->log;
    tbn_answer_pass_start(pass, parameters, TBN_FITTING_SIDE);
    tbn_parallel_for(pass->part_count, tbn_sums_items(log) ? tbn_sum_items : sum_learners, pass);
    tbn_parallel_for(pass->part_count, sum_bits, pass);
    memset(gradient, 0, tbn_parameter_count(log) * sizeof *gradient);
    double likelihood = 0, by_intercept = 0, by_spread = 0;
    for (size_t i = 0; i < pass->part_count; i++) {
        likelihood += pass->parts[i].likelihood;
        for (size_t k = 0; k <= TBN_TERM_EASE_SPREAD; k++)
            gradient[k] += pass->parts[i].by_rates[k];
        add_filtered_gradient(pass, i, gradient);
    }
    double *by_lasting = gradient + TBN_WEIGHTS + log->filtered_count;
    for (size_t row = 0; row < log->row_count; row++) {
        const double derivative = pass->rows[row];
        by_intercept += derivative;
        if (log->eases) by_spread += derivative * log->eases[row].ease;
        for (uint32_t k = 0; k < log->lasting_count; k++)
            by_lasting[k] += derivative * log->lasting[row * log->lasting_count + k];
    }
    gradient[TBN_TERM_INTERCEPT] = by_intercept;
    gradient[TBN_TERM_EASE_SPREAD] += by_spread;
    return likelihood;
}
