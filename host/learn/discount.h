/* Discounted counts: a transition that lies `age` steps before the latest has the weight
 * discount^age.
 *
 * The automatic choice predicts each step from the discounted counts of the earlier ones. The
 * lowest log-loss wins, but must beat no discount by ln(N) / 2 nats in all. A search for it runs
 * first with no discount and then on the latest steps alone, where an arc shows even if its effect
 * cancels over time. It takes the best discount for either graph, and runs again. */
#ifndef TBN_LEARN_DISCOUNT_H
#define TBN_LEARN_DISCOUNT_H

#include "learn/slice.h"

/* Gives the rows of a transition their weights. The initial network keeps the table's own. */
TBN_MUST_CHECK tbn_status tbn_slice_discount(tbn_slice *slice, double discount);

/* Leaves a transition only its latest steps, as many as the root of their number. */
void tbn_slice_keep_latest(tbn_slice *slice);

/* Finds the discount under which a transition graph, whose nodes are matched by name, best
 * predicts each step from those before it. `rival` is NULL, or takes the place of `graph` if it
 * does better under a discount. A notice gives the result. */
TBN_MUST_CHECK tbn_status tbn_discount_choose(const tbn_job *job, const tbn_graph **graph,
                                              const tbn_graph *rival, const tbn_fit_options *fit,
                                              double *discount);

/* Makes `known` require the graph's arcs from the past, in a list that the caller frees even on
 * failure. A short memory often has too few rows for a score to find the very arcs that made it
 * predict well. */
TBN_MUST_CHECK tbn_status tbn_keep_past_arcs(tbn_context *context, const tbn_table *table,
                                             const tbn_graph *graph, tbn_knowledge *known,
                                             tbn_arc_rule **rules);

/* The steps from a row to the table's latest time. Events share no clock, so they count to their
 * subject's last row. */
static inline uint32_t tbn_age_of(const tbn_sequences *sequences, uint32_t latest, size_t row) {
    if (!sequences->events) return latest - sequences->positions[row];
    return sequences->subject_starts[sequences->subjects[row] + 1] - 1 - (uint32_t)row;
}

/* The position of the latest row that has `lags` steps before it. */
uint32_t tbn_latest_position(const tbn_table *table, uint32_t lags);

/* Sets `losses[i]` to the log-loss, in nats a step, of predicting each step that has `lags` before
 * it from the earlier ones' counts under `discounts[i]`, and `weight` to those steps' total weight
 * (prequential.c). The job gives the table, and the cells that were set and so are left out. */
TBN_MUST_CHECK tbn_status tbn_one_step_losses(const tbn_job *job, const tbn_graph *graph,
                                              uint32_t lags, const tbn_fit_options *fit,
                                              const double *discounts, size_t count, double *losses,
                                              double *weight);

#endif
