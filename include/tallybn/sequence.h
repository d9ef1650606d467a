/* Dynamic models: models of sequences. docs/dynamic.md has the rules.
 *
 * A dynamic model is a tbn_model, the transition network, with an initial network attached. Its
 * first nodes are its variables at the present step. The others are their past values, which have
 * names such as X[t-2], no parents, and tables that mean nothing.
 *
 * The initial network gives the first step of a sequence, static variables included. The transition
 * network gives the other variables at each later step. A parent that lies before the first step is
 * averaged out of its child's table, by the weights of the table's rows. */
#ifndef TALLYBN_SEQUENCE_H
#define TALLYBN_SEQUENCE_H

#include <tallybn/inference.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_dynamics {
    const tbn_model *initial; /* its node i is variable i */
    uint32_t variable_count;
    uint32_t lags;                /* no node lies further back */
    const tbn_view_column *nodes; /* each node's variable, as `column`, and its lag */
    const bool *is_static;        /* for each variable: it keeps its first value, and has no past */

    /* How the data were ordered, as in tbn_read_options. Any of the texts may be NULL. */
    const char *time, *id, *step;
    bool events;
} tbn_dynamics;

/* NULL for a static model. It lives as long as the model. */
TBN_API const tbn_dynamics *tbn_model_dynamics(const tbn_model *model);

/* Makes the static model of the first `slices` steps, or for 0 of one more than the lags, which is
 * the fewest that show every arc. Its nodes are the variables at the first step, named X[1], and
 * then those that are not static at each later step. A static variable keeps its name. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_unroll(tbn_context *context, const tbn_model *model,
                                                   uint32_t slices, tbn_model **unrolled);

/* Draws `row_count` rows, as sequences of `steps` of which the last may be cut short. They start at
 * number `first_sequence` of the endless sample that `seed` stands for. For 0 steps, a sequence has
 * tbn_model_usual_steps or, if that is 0, all the rows. The table is ordered in time, with the
 * model's step, and its column i is variable i. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_sample_sequences(tbn_context *context,
                                                             const tbn_model *model, uint64_t seed,
                                                             uint32_t steps,
                                                             uint64_t first_sequence,
                                                             size_t row_count, tbn_table **table);

/* The mean length of the sequences that a model of many subjects was fitted to, or else 0. */
TBN_API uint32_t tbn_model_usual_steps(const tbn_model *model);

/* ---- Forecasts ---- */

typedef struct tbn_forecast_options {
    size_t size;        /* set by tbn_forecast_options_init */
    uint32_t steps;     /* how far ahead; 1 */
    tbn_strings target; /* the variables to forecast; with none, all that are not static */
    uint64_t memory;    /* most bytes for the factors of an exact answer; 8 MiB */
    uint32_t samples; /* paths for each other case; 0 takes 10,000, or down to 250 in a large job */
    uint64_t seed;
} tbn_forecast_options;

TBN_API void tbn_forecast_options_init(tbn_forecast_options *options);

/* Checks a request without a table, so that a mistake shows before one is read. */
TBN_API TBN_MUST_CHECK tbn_status tbn_forecast_options_check(tbn_context *context,
                                                             const tbn_model *model,
                                                             const tbn_forecast_options *options);

/* Subjects whose pasts say the same about the future share a case. */
typedef struct tbn_forecast {
    uint32_t subject_count, case_count, steps, target_count;
    uint32_t state_count; /* of all the targets together */
    uint32_t *targets;    /* variables of the model */
    uint32_t *offsets;    /* each target's first state among those, and then `state_count` */
    uint32_t *cases;      /* for each subject of tbn_table_sequences */

    double *probabilities; /* by case, then step, then state; NaN if the past has probability 0 */
    double *errors;        /* their standard errors, which are 0 where they are exact */
    bool *sampled;         /* by case, then step, then target: it is not exact */

    uint32_t samples;      /* the paths of a sampled case; 0 if all is exact */
    double standard_error; /* the largest of `errors` */
    uint32_t impossible_subjects;
} tbn_forecast;

/* The distribution of each target at each of the steps after each subject's last row, given its
 * rows. The table is ordered in time, and its columns and states are matched by name. Missing cells
 * and the steps in a gap are summed over, up to 1,000 steps back. `options` may be NULL.
 * Cost, where it is exact and the latest steps are complete: one elimination for each target and
 * step, whatever the number of subjects. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_forecast(tbn_context *context, const tbn_model *model,
                                                     const tbn_table *table,
                                                     const tbn_forecast_options *options,
                                                     tbn_forecast **forecast);
TBN_API void tbn_forecast_destroy(tbn_forecast *forecast);

#ifdef __cplusplus
}
#endif
#endif
