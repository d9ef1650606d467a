/* The guess-and-forget likelihood against its formula, and its gradients against differences. */
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "memory/answer_search.h"
#include "support/suite.h"

/* The lags fill no whole number of bytes, and the last case has rows for several threads. */
enum { LAGS = 19, BYTES = 3, CHANNELS = 3, FILTERED = 3, LASTING = 1, ITEMS = 4, LEARNERS = 5 };
enum { SIZE = TBN_WEIGHTS + FILTERED + LASTING, SIDE = 8 };

static const struct {
    uint32_t rows;
    bool eased, group;
} cases[] = {{300, true, false},  {300, true, true},   {5, true, true},      {5, false, false},
             {300, false, false}, {33000, true, true}, {33000, false, false}};

static tbn_channel channels[CHANNELS] = {{{0, 1}, {1, -0.5}}, {{0, 1}, {1, 0.5}}, {{2, 0}, {1, 0}}};
static uint32_t starts[LEARNERS + 1];
static tbn_context *context;
static tbn_answer_log made;
static tbn_answer_search search;

static void start(int index) {
    const uint32_t rows = cases[index].rows;
    tbn_random random = tbn_random_start(8, (uint64_t)index);
    made = (tbn_answer_log){.row_count = rows,
                            .learner_count = LEARNERS,
                            .starts = starts,
                            .answers = calloc(rows, 1),
                            .item_count = ITEMS,
                            .items = calloc(rows, sizeof(uint32_t)),
                            .lags = LAGS,
                            .channel_count = CHANNELS,
                            .channels = channels,
                            .history = calloc(rows, CHANNELS * BYTES),
                            .filtered_count = FILTERED,
                            .lasting_count = LASTING,
                            .lasting = calloc(rows, sizeof(float))};
    for (uint32_t i = 0; i <= LEARNERS; i++) starts[i] = rows * i / LEARNERS;
    for (size_t row = 0; row < rows; row++) {
        made.answers[row] = (uint8_t)(tbn_random_below(&random, 5) % 3);
        made.items[row] = tbn_random_below(&random, ITEMS + 1);
        made.lasting[row] = (float)tbn_random_unit(&random);
        for (uint32_t lag = 0; lag < LAGS; lag++) {
            const uint32_t channel = tbn_random_below(&random, 2 * CHANNELS);
            if (channel < CHANNELS)
                made.history[(row * CHANNELS + channel) * BYTES + lag / 8] |=
                    (uint8_t)(1 << lag % 8);
        }
    }
    if (cases[index].eased) made.eases = calloc(rows, sizeof *made.eases);
    for (size_t row = 0; made.eases && row < rows; row++)
        made.eases[row] = tbn_row_ease_of(tbn_random_unit(&random), tbn_random_unit(&random));
    context = tbn_context_create(NULL);
    assert_ok(context, tbn_answer_search_start(context, &made, NAN, NAN, &search));
    if (cases[index].group)
        search.fixed[TBN_TERM_GUESS_SPREAD] = search.fixed[TBN_TERM_FORGET_SPREAD] = NAN;
    for (size_t i = 0; i < SIZE; i++) search.point[i] += 2 * tbn_random_unit(&random) - 1;
    tbn_answer_search_settle(&search);
}

static void finish(void) {
    tbn_answer_search_clear(&search);
    tbn_context_destroy(context);
    free(made.answers);
    free(made.items);
    free(made.eases);
    free(made.history);
    free(made.lasting);
}

static double logit_at(const double *p, const double *filter, size_t row) {
    double logit = p[TBN_TERM_INTERCEPT] + p[TBN_WEIGHTS + FILTERED] * made.lasting[row];
    for (size_t c = 0; c < CHANNELS; c++)
        for (size_t lag = 0; lag < LAGS; lag++)
            for (size_t k = 0; k < 2; k++)
                logit += (made.history[(row * CHANNELS + c) * BYTES + lag / 8] >> lag % 8 & 1) *
                         filter[lag] * channels[c].factors[k] *
                         p[TBN_WEIGHTS + channels[c].weights[k]];
    return logit;
}

static double learner_likelihood(const double *p, const double *filter, size_t learner) {
    double logs[SIDE * SIDE] = {0}, top = -INFINITY, sum = 0;
    for (size_t row = starts[learner]; row < starts[learner + 1]; row++) {
        const double logit =
            logit_at(p, filter, row) + p[TBN_TERM_EASE_SPREAD] * made.eases[row].ease;
        const double logistic = 1 / (1 + exp(-logit * made.eases[row].damping));
        for (int q = 0; made.answers[row] != TBN_UNGRADED && q < SIDE * SIDE; q++) {
            const int i = q % SIDE, j = q / SIDE;
            const double guess = p[TBN_TERM_GUESS] + p[TBN_TERM_GUESS_SPREAD] * (i - 3.5) / 4;
            const double forget = p[TBN_TERM_FORGET] + p[TBN_TERM_FORGET_SPREAD] * (j - 3.5) / 4;
            const double right = guess + (1 - guess - forget) * logistic;
            logs[q] += log(made.answers[row] == TBN_RIGHT ? right : 1 - right);
        }
    }
    for (int q = 0; q < SIDE * SIDE; q++) top = fmax(top, logs[q]);
    for (int q = 0; q < SIDE * SIDE; q++) sum += exp(logs[q] - top);
    return top + log(sum / (SIDE * SIDE));
}

/* By a fine, fixed grid. The rows of item number ITEMS have no item. */
static double item_likelihood(const double *p, const double *filter, size_t item) {
    enum { POINTS = 701 };
    const double slope = 1 - p[TBN_TERM_GUESS] - p[TBN_TERM_FORGET], step = 14.0 / (POINTS - 1);
    double logs[POINTS] = {0}, top = -INFINITY, sum = 0;
    for (size_t row = 0; row < made.row_count; row++) {
        if (made.items[row] != item || made.answers[row] == TBN_UNGRADED) continue;
        const double logit = logit_at(p, filter, row);
        for (int k = 0; k < POINTS; k++) {
            const double ease = item < ITEMS ? p[TBN_TERM_EASE_SPREAD] * (k * step - 7) : 0;
            const double right = p[TBN_TERM_GUESS] + slope / (1 + exp(-logit - ease));
            logs[k] += log(made.answers[row] == TBN_RIGHT ? right : 1 - right);
        }
    }
    for (int k = 0; k < POINTS; k++) top = fmax(top, logs[k]);
    for (int k = 0; k < POINTS; k++) sum += exp(logs[k] - top - pow(k * step - 7, 2) / 2);
    return top + log(sum * step / sqrt(2 * M_PI));
}

START_TEST(the_likelihood_is_the_formula) {
    start(_i);
    const double *p = search.parameters;
    double filter[LAGS], peak = 0, expected = 0, gradient[SIZE];
    for (int l = 0; l < LAGS; l++) {
        filter[l] = tgamma(l + p[TBN_TERM_ORDER] + 1) * pow(p[TBN_TERM_POLE], l) / tgamma(l + 1);
        peak = fmax(peak, filter[l]);
    }
    for (int l = 0; l < LAGS; l++) filter[l] /= peak;
    for (size_t learner = 0; made.eases && learner < LEARNERS; learner++)
        expected += learner_likelihood(p, filter, learner);
    for (size_t item = 0; !made.eases && item <= ITEMS; item++)
        expected += item_likelihood(p, filter, item);
    ck_assert_int_eq(p[TBN_TERM_GUESS_SPREAD] > 0, cases[_i].group);
    ck_assert_double_eq_tol(tbn_answer_likelihood(search.pass, p, gradient), expected,
                            -1e-8 * expected);
    finish();
}

static void check_gradient(void) {
    const double step = 1e-5;
    double gradient[SIZE], unused[SIZE];
    tbn_answer_search_value(&search, search.point, gradient);
    for (size_t i = 0; i < SIZE; i++) {
        search.point[i] += step;
        const double above = tbn_answer_search_value(&search, search.point, unused);
        search.point[i] -= 2 * step;
        const double below = tbn_answer_search_value(&search, search.point, unused);
        search.point[i] += step;
        ck_assert_double_eq_tol(gradient[i], (above - below) / (2 * step),
                                1e-6 * fabs(gradient[i]) + 1e-9 * above);
    }
}

START_TEST(gradients_match_finite_differences) {
    start(_i);
    check_gradient();
    finish();
}

/* Where each learner has an item of their own, both sums can be taken by brute force. */
static double own_items_likelihood(const double *p) {
    double filter[3 * LAGS], total = 0;
    tbn_answer_filter(p[TBN_TERM_POLE], p[TBN_TERM_ORDER], LAGS, filter);
    for (size_t learner = 0; learner < LEARNERS; learner++) {
        double sum = 0;
        for (int q = 0; q < SIDE * SIDE; q++) {
            const int i = q % SIDE, j = q / SIDE;
            double own[SIZE];
            for (size_t k = 0; k < SIZE; k++) own[k] = p[k];
            own[TBN_TERM_GUESS] += p[TBN_TERM_GUESS_SPREAD] * (i - 3.5) / 4;
            own[TBN_TERM_FORGET] += p[TBN_TERM_FORGET_SPREAD] * (j - 3.5) / 4;
            sum += exp(item_likelihood(own, filter, learner));
        }
        total += log(sum / (SIDE * SIDE));
    }
    return total;
}

START_TEST(blocks_sum_an_items_ease_and_its_learners_rates_together) {
    start(4);
    for (uint32_t row = 0; row < made.row_count; row++)
        made.items[row] = row * LEARNERS / (uint32_t)made.row_count;
    tbn_answer_pass *pooled;
    tbn_answer_log eased = made;
    double means[ITEMS], errors[ITEMS], gradient[SIZE];
    eased.eases = calloc(made.row_count, sizeof *eased.eases);
    assert_ok(context, tbn_answer_pass_create(context, &made, &pooled));
    tbn_answer_eases(pooled, search.parameters, means, errors, eased.eases);
    assert_ok(context, tbn_answer_find_blocks(context, pooled, &eased));
    ck_assert_uint_eq(eased.block_starts[LEARNERS], ITEMS);
    tbn_answer_pass_destroy(search.pass);
    search.log = &eased;
    assert_ok(context, tbn_answer_pass_create(context, &eased, &search.pass));
    for (int group = 0; group < 2; group++) {
        if (group) search.fixed[TBN_TERM_GUESS_SPREAD] = search.fixed[TBN_TERM_FORGET_SPREAD] = NAN;
        tbn_answer_search_settle(&search);
        ck_assert_double_eq_tol(tbn_answer_likelihood(search.pass, search.parameters, gradient),
                                own_items_likelihood(search.parameters), 0.01);
        check_gradient();
    }
    tbn_answer_pass_destroy(pooled);
    void *arrays[] = {eased.eases, eased.answers, eased.blocks, eased.block_starts};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    finish();
}

/* A learner's answers have the probability that is the product of each given those before it. The
 * two use grids of different sizes. */
START_TEST(predictions_multiply_to_the_likelihood) {
    start(_i);
    double chances[300], gradient[SIZE], total = 0;
    tbn_answer_chances(search.pass, search.parameters, chances, NULL);
    for (size_t row = 0; row < made.row_count; row++)
        if (made.answers[row] != TBN_UNGRADED)
            total += log(made.answers[row] == TBN_RIGHT ? chances[row] : 1 - chances[row]);
    ck_assert_double_eq_tol(total, tbn_answer_likelihood(search.pass, search.parameters, gradient),
                            cases[_i].group ? -1e-3 * total : 1e-9);
    finish();
}

Suite *test_suite(void) {
    Suite *suite = suite_create("answers");
    TCase *tests = tcase_create("answers");
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, the_likelihood_is_the_formula, 0, sizeof cases / sizeof *cases);
    tcase_add_loop_test(tests, gradients_match_finite_differences, 0, sizeof cases / sizeof *cases);
    tcase_add_loop_test(tests, predictions_multiply_to_the_likelihood, 0, 3);
    tcase_add_test(tests, blocks_sum_an_items_ease_and_its_learners_rates_together);
    suite_add_tcase(suite, tests);
    return suite;
}
