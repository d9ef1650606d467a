/* What a fitted model says: samples, posteriors, and priors for the score BDe. None of it needs a
 * device, and the results do not depend on the machine or on the number of threads. */
#ifndef TALLYBN_INFERENCE_H
#define TALLYBN_INFERENCE_H

#include <tallybn/model.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TBN_DEFAULT_SAMPLE_SEED = 1 };

/* Draws rows [first_row, first_row + row_count) of the endless sample that `seed` stands for, so
 * that a large sample can be taken in parts. Column i of the table is node i. A dynamic model is
 * for tbn_model_sample_sequences. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_sample(tbn_context *context, const tbn_model *model,
                                                   uint64_t seed, uint64_t first_row,
                                                   size_t row_count, tbn_table **table);

/* Writes a table's cells as CSV, after a line of names if `header` is set, with NA for a missing
 * cell and with no weights. A table in time starts with its columns of subjects and times. The
 * caller checks the stream for errors. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_write(tbn_context *context, const tbn_table *table,
                                                  bool header, FILE *stream);

typedef struct tbn_inference_options {
    size_t size; /* set by tbn_inference_options_init */
    /* Most bytes for the factors of one exact query, on each of up to 8 threads; 256 MiB. A query
     * that needs more is answered by likelihood weighting, with a notice. */
    uint64_t memory;
    uint32_t samples; /* for each such query; 10,000 */
    uint64_t seed;
} tbn_inference_options;

TBN_API void tbn_inference_options_init(tbn_inference_options *options);

/* The posteriors of one node. Rows that say the same about it may share a case. */
typedef struct tbn_prediction {
    size_t row_count;
    size_t case_count;
    uint32_t state_count;
    uint32_t *cases;    /* each row's case */
    double *posteriors; /* `state_count` for each case; NaN if it has probability 0 */
    int32_t *best;      /* each case's likeliest state, the first of equals; -1 for NaN */

    size_t impossible_rows; /* those whose posterior is NaN */
    size_t sampled_rows;    /* those that were not answered exactly */
    double standard_error;  /* the largest of any sampled probability */

    /* Over the rows that have a posterior and the node's true state, by their weights. Those in
     * which an experiment set it do not count. */
    double scored_weight; /* 0 if there are none, and the two below are then NaN */
    double log_loss;      /* nats a row */
    double accuracy;
} tbn_prediction;

/* The posterior of `target` for each row, given whichever other cells the row has. Columns and
 * states are matched by name; a state that the model lacks is TBN_ERROR_INPUT. A cell that the
 * table's column of interventions says was set tells nothing of its parents. `options` may be
 * NULL. Cost: only the columns that bear on the target are read. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_predict(tbn_context *context, const tbn_model *model,
                                                    const tbn_table *table, uint32_t target,
                                                    const tbn_inference_options *options,
                                                    tbn_prediction **prediction);

/* As tbn_model_predict for a single row. `evidence` has a state for each node, or -1 where it is
 * unknown, or is NULL. A state for the target is taken as the truth, and not as evidence. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_query(tbn_context *context, const tbn_model *model,
                                                  const int32_t *evidence, uint32_t target,
                                                  const tbn_inference_options *options,
                                                  tbn_prediction **prediction);
TBN_API void tbn_prediction_destroy(tbn_prediction *prediction);

/* Finds the state of `node` that has the label `text` or, if the node is binned, that holds the
 * number `text`. Anything else is TBN_ERROR_INPUT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_find_state(tbn_context *context, const tbn_model *model,
                                                       uint32_t node, const char *text,
                                                       uint32_t *state);

/* The pseudo-counts of BDe: ess P(child = k, parents = j) under a prior network. */
typedef struct tbn_prior tbn_prior;

/* Makes a prior for the columns of a view, and sets `options->prior` and `options->prior_data` to
 * use it with `options->ess`. Each column must be a node of `model` and have that node's states, in
 * any order. The model must outlive the prior, and the prior any scorer that uses it. */
TBN_API TBN_MUST_CHECK tbn_status tbn_prior_create(tbn_context *context, const tbn_model *model,
                                                   const tbn_view *view, tbn_score_options *options,
                                                   tbn_prior **prior);
TBN_API void tbn_prior_destroy(tbn_prior *prior);

#ifdef __cplusplus
}
#endif
#endif
