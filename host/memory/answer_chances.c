/* Follows each learner, row by row, with a posterior over their guess and forget. */
#include "base/threads.h"
#include "memory/answer_pass.h"

typedef struct follower {
    const tbn_answer_pass *pass;
    double *chances;
    tbn_learner *learners;
} follower;

/* Sums the grid's shares up for one rate, whose cells lie `stride` points apart. */
static tbn_estimate summarise(const double *shares, uint32_t side, uint32_t stride, double centre,
                              double spread) {
    double masses[TBN_PREDICTING_SIDE] = {0}, mean = 0, below = 0, ends[2] = {0, 0};
    for (uint32_t q = 0; q < side * side; q++) masses[q / stride % side] += shares[q];
    for (uint32_t i = 0; i < side; i++) {
        mean += masses[i] * tbn_grid_place(i, side);
        for (size_t k = 0; k < 2; k++) {
            const double level = k ? 0.975 : 0.025;
            if (below < level && level <= below + masses[i])
                ends[k] = 2 * (i + (level - below) / masses[i]) / side - 1;
        }
        below += masses[i];
    }
    return (tbn_estimate){centre + spread * mean, centre + spread * ends[0],
                          centre + spread * ends[1], ends[1] - ends[0] <= 1};
}

static double chance_of_right(const tbn_rate_grid *g, const double *shares, double logistic) {
    double total = 0, right = 0;
    for (uint32_t q = 0; q < g->side * g->side; q++) {
        total += shares[q];
        right += shares[q] * (g->base[TBN_RIGHT][q] + g->slope[q] * logistic);
    }
    return right / total;
}

static void follow_learner(const follower *job, uint32_t learner) {
    const tbn_answer_pass *pass = job->pass;
    const tbn_rate_grid *g = &pass->grid;
    const uint32_t count = g->side * g->side;
    const size_t first = pass->log->starts[learner], end = pass->log->starts[learner + 1];
    double shares[TBN_MOST_POINTS];
    size_t answers = 0;
    for (uint32_t q = 0; q < count; q++) shares[q] = 1.0 / count;
    const uint8_t *graded = pass->log->block_starts ? pass->log->block_answers : pass->log->answers;
    if (pass->log->block_starts) tbn_blocks_observe(pass, learner, shares);
    for (size_t row = first, predicted = first; row < end; row++) {
        /* All the rows of one time are predicted before any of them is observed. */
        while (job->chances && predicted < end && tbn_rows_seen(pass->log, predicted, row) == row) {
            job->chances[predicted] = chance_of_right(g, shares, pass->logistics[predicted]);
            predicted++;
        }
        tbn_shares_observe(pass, row, shares, count);
        if ((row - first) % TBN_ROWS_PER_RESCALE == 0 || row == end - 1)
            tbn_shares_rescale(shares, count);
        answers += graded[row] != TBN_UNGRADED;
    }
    if (!job->learners) return;
    const double *p = pass->parameters;
    tbn_learner *result = &job->learners[learner];
    result->answers = answers;
    result->guess = summarise(shares, g->side, 1, p[TBN_TERM_GUESS], p[TBN_TERM_GUESS_SPREAD]);
    result->forget =
        summarise(shares, g->side, g->side, p[TBN_TERM_FORGET], p[TBN_TERM_FORGET_SPREAD]);
}

static void follow_part(void *data, size_t index) {
    const follower *job = data;
    const uint32_t end = tbn_part_learner(job->pass, index + 1);
    for (uint32_t learner = tbn_part_learner(job->pass, index); learner < end; learner++)
        follow_learner(job, learner);
}

void tbn_answer_chances(tbn_answer_pass *pass, const double *parameters, double *chances,
                        tbn_learner *learners) {
    tbn_answer_pass_start(pass, parameters, TBN_PREDICTING_SIDE);
    follower job = {pass, chances, learners};
    tbn_parallel_for(pass->part_count, follow_part, &job);
}
