/* A pass goes forward over the rows for the likelihood, then over the items, and then back over the
 * rows for the gradient. */
#include "model/answer_likelihood.h"

#include <string.h>

#include "base/elementary.h"
#include "base/threads.h"
#include "model/answer_pass.h"
#include "model/columns.h"

enum { POINTS = TBN_FITTING_SIDE * TBN_FITTING_SIDE };

/* So that each size of grid gets loops of its own. */
#define INLINED __attribute__((always_inline)) static inline

/* ---- Forward ---- */

/* Sets a run, and its rows' information at its mean rates. Returns its log-likelihood. */
INLINED double weigh_run(tbn_answer_pass *pass, tbn_answer_run *run, size_t first, size_t end,
                         const uint32_t count) {
    double shares[POINTS], likelihood = 0, guess = 0, forget = 0;
    for (uint32_t q = 0; q < count; q++) shares[q] = 1.0 / count;
    for (size_t row = first; row < end; row++) {
        tbn_shares_observe(pass, row, shares, count);
        if ((end - 1 - row) % TBN_ROWS_PER_RESCALE == 0)
            likelihood += tbn_log(tbn_shares_rescale(shares, count));
    }
    for (uint32_t q = 0; q < count; q++) {
        run->shares[q] = shares[q];
        guess += shares[q] * pass->grid.base[TBN_RIGHT][q];
        forget += shares[q] * pass->grid.base[TBN_WRONG][q];
    }
    run->guess = guess;
    run->forget = forget;
    const double slope = 1 - guess - forget;
    for (size_t row = first; pass->log->item_count && row < end; row++) {
        const double up = pass->logistics[row], down = 1 - up;
        const double change = slope * up * down * (pass->log->answers[row] != TBN_UNGRADED);
        pass->rows[row] = change * change / ((guess + slope * up) * (forget + slope * down));
    }
    return likelihood;
}

TBN_VECTORISED static void weigh_part(void *data, size_t part) {
    tbn_answer_pass *pass = data;
    const uint32_t *starts = pass->log->starts;
    const size_t end = tbn_part_row(pass, part + 1);
    double likelihood = 0;
    if (pass->grid.side == 1)
        likelihood = weigh_run(pass, &pass->runs[part], tbn_part_row(pass, part), end, 1);
    else
        for (uint32_t i = tbn_part_learner(pass, part); starts[i] < end; i++)
            likelihood += weigh_run(pass, &pass->runs[i], starts[i], starts[i + 1], POINTS);
    pass->parts[part] = (tbn_answer_part){.likelihood = likelihood};
}

/* Laplace's method sums an item's ease out, at the cost of ease^2 / 2 spread^2 and of
 * ln(1 + spread^2 information) / 2. The information changes with every parameter. Leaving that out
 * would draw all weights, guess and forget far towards 0 wherever items are many. */
static double sum_items_out(tbn_answer_pass *pass, double *gradient) {
    const tbn_answer_log *log = pass->log;
    const double spread = pass->parameters[TBN_TERM_EASE_SPREAD], variance = spread * spread;
    const size_t first = tbn_first_ease(log);
    double cost = 0;
    memset(pass->items, 0, log->item_count * sizeof *pass->items);
    for (size_t row = 0; log->item_count && row < log->row_count; row++)
        if (log->items[row] < log->item_count) pass->items[log->items[row]] += pass->rows[row];
    for (size_t j = 0; j < log->item_count; j++) {
        const double ease = pass->parameters[first + j], ratio = variance * pass->items[j];
        cost += (ease * ease / variance + tbn_log1p(ratio)) / 2;
        gradient[first + j] = -ease / variance;
        gradient[TBN_TERM_EASE_SPREAD] += (ease * ease / variance - ratio / (1 + ratio)) / spread;
        pass->items[j] = -variance / (1 + ratio) / 2;
    }
    return -cost;
}

/* ---- Back ---- */

/* Turns the rows' information into the derivative of the items' cost by their logits, and sets
 * that by the run's mean rates. */
static void pull_information(tbn_answer_pass *pass, const tbn_answer_run *run, size_t first,
                             size_t end, double by_means[2]) {
    const tbn_answer_log *log = pass->log;
    const double guess = run->guess, forget = run->forget;
    const double slope = 1 - guess - forget, by_slope = -2 / slope;
    double by_guess = 0, by_forget = 0;
    for (size_t row = first; row < end; row++) {
        if (log->items[row] >= log->item_count) {
            pass->rows[row] = 0;
            continue;
        }
        const double by_log = pass->items[log->items[row]] * pass->rows[row];
        const double up = pass->logistics[row], down = 1 - up;
        const double right = guess + slope * up, wrong = forget + slope * down;
        const double by_right = (right - wrong) / (right * wrong);
        pass->rows[row] = by_log * (2 * (down - up) + by_right * slope * up * down);
        by_guess += by_log * (by_slope + by_right * down);
        by_forget += by_log * (by_slope - by_right * up);
    }
    by_means[0] = by_guess;
    by_means[1] = by_forget;
}

/* Sets the derivatives by a run's logits, and adds those by the rates to `by_rates`. */
INLINED void pull_run(tbn_answer_pass *pass, const tbn_answer_run *run, size_t first, size_t end,
                      double *by_rates, const uint32_t side) {
    const tbn_rate_grid *g = &pass->grid;
    const uint32_t count = side * side;
    double by_means[2], by_point[POINTS], pulls[POINTS], inverses[2][POINTS], answers[2] = {0, 0};
    pull_information(pass, run, first, end, by_means);
    for (uint32_t q = 0; q < count; q++) {
        /* A point's log-likelihood counts by its share, and also draws the means towards it. */
        by_point[q] = run->shares[q] * (1 + by_means[0] * (g->base[TBN_RIGHT][q] - run->guess) +
                                        by_means[1] * (g->base[TBN_WRONG][q] - run->forget));
        pulls[q] = by_point[q] * g->slope[q];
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
        pass->rows[row] += (2 * (int)answer - 1) * pull * logistic * (1 - logistic);
        answers[answer]++;
    }
    for (uint32_t q = 0; q < count; q++) {
        /* The sum of chance * inverse, as base * inverse + slope * chance * inverse = 1. */
        const double by_slope = (answers[0] - g->base[0][q] * inverses[0][q] + answers[1] -
                                 g->base[1][q] * inverses[1][q]) /
                                g->slope[q];
        const double by_guess =
            by_point[q] * (inverses[TBN_RIGHT][q] - by_slope) + run->shares[q] * by_means[0];
        const double by_forget =
            by_point[q] * (inverses[TBN_WRONG][q] - by_slope) + run->shares[q] * by_means[1];
        by_rates[TBN_TERM_GUESS] += by_guess;
        by_rates[TBN_TERM_FORGET] += by_forget;
        by_rates[TBN_TERM_GUESS_SPREAD] += by_guess * tbn_grid_place(q % side, side);
        by_rates[TBN_TERM_FORGET_SPREAD] += by_forget * tbn_grid_place(q / side, side);
    }
}

TBN_VECTORISED static void pull_part(void *data, size_t index) {
    tbn_answer_pass *pass = data;
    const tbn_answer_log *log = pass->log;
    tbn_answer_part sum = pass->parts[index];
    size_t first = tbn_part_row(pass, index), end = tbn_part_row(pass, index + 1);
    if (pass->grid.side == 1) {
        pull_run(pass, &pass->runs[index], first, end, sum.by_rates, 1);
    } else {
        uint32_t i = tbn_part_learner(pass, index);
        for (first = log->starts[i]; log->starts[i] < end; i++)
            pull_run(pass, &pass->runs[i], log->starts[i], log->starts[i + 1], sum.by_rates,
                     TBN_FITTING_SIDE);
        end = log->starts[i];
    }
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
    pass->parts[index] = sum;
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
    tbn_parallel_for(pass->part_count, weigh_part, pass);
    memset(gradient, 0, tbn_parameter_count(log) * sizeof *gradient);
    double likelihood = sum_items_out(pass, gradient), by_intercept = 0;
    tbn_parallel_for(pass->part_count, pull_part, pass);
    for (size_t i = 0; i < pass->part_count; i++) {
        likelihood += pass->parts[i].likelihood;
        for (size_t k = 0; k <= TBN_TERM_FORGET_SPREAD; k++)
            gradient[k] += pass->parts[i].by_rates[k];
        add_filtered_gradient(pass, i, gradient);
    }
    double *by_lasting = gradient + TBN_WEIGHTS + log->filtered_count;
    double *by_ease = gradient + tbn_first_ease(log);
    for (size_t row = 0; row < log->row_count; row++) {
        const double derivative = pass->rows[row];
        by_intercept += derivative;
        if (log->items[row] < log->item_count) by_ease[log->items[row]] += derivative;
        for (uint32_t k = 0; k < log->lasting_count; k++)
            by_lasting[k] += derivative * log->lasting[row * log->lasting_count + k];
    }
    gradient[TBN_TERM_INTERCEPT] = by_intercept;
    return likelihood;
}

void tbn_answer_curvatures(const tbn_answer_pass *pass, double *curvatures) {
    const tbn_answer_log *log = pass->log;
    const double spread = pass->parameters[TBN_TERM_EASE_SPREAD];
    for (size_t j = 0; j < log->item_count; j++) curvatures[j] = 1 / (spread * spread);
    /* Any chance is linear in the logistic s, so its logarithm has l'' = l' (1 - 2 s) - l'^2. */
    for (size_t row = 0; row < log->row_count; row++)
        if (log->items[row] < log->item_count)
            curvatures[log->items[row]] +=
                pass->rows[row] * (pass->rows[row] - 1 + 2 * pass->logistics[row]);
    for (size_t j = 0; j < log->item_count; j++)
        curvatures[j] = TBN_MAX(curvatures[j], -0.5 / pass->items[j]);
}
