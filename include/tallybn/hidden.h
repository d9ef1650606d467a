/* Fitting networks with hidden nodes, and fitting by the Renyi bound. See docs/models.md. */
#ifndef TALLYBN_HIDDEN_H
#define TALLYBN_HIDDEN_H

#include <tallybn/learn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Marks a node as one that no column holds, so that tbn_table_read_for_model asks for none. With a
 * `state_count` of 0 it keeps its states, or gets two. Saved models keep the mark. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_hide(tbn_context *context, tbn_model *network,
                                                 const char *name, uint32_t state_count);
TBN_API bool tbn_model_is_hidden(const tbn_model *model, uint32_t node);

typedef struct tbn_hidden_options {
    size_t size; /* set by tbn_hidden_options_init */
    tbn_fit_options fit;
    /* Random tables to start from, of which the likeliest result is kept. 0, the default, is 10 for
     * exact EM and 1 for the bound. */
    uint32_t starts;
    uint64_t seed;
    /* 0, the default, is exact EM where the hidden nodes have few configurations, and the bound
     * with 100 draws a row elsewhere. Any other number, up to 1,024, asks for the bound. */
    uint32_t samples;
    double alpha;     /* from 0, the default, to below 1 */
    uint32_t repeats; /* sets of `samples` draws for a row in one step; 1 */
    uint32_t batch;   /* rows a step; 128 */
    uint32_t epochs;  /* passes over the rows; 0, the default, makes about 1,000 steps */
} tbn_hidden_options;

TBN_API void tbn_hidden_options_init(tbn_hidden_options *options);
TBN_API TBN_MUST_CHECK tbn_status tbn_hidden_options_check(tbn_context *context,
                                                           const tbn_hidden_options *options);

/* Says whether `network` is one for tbn_learn_hidden with `options`, or else for
 * tbn_learn_parameters with `plain`. Fails if an option is set that the chosen one would ignore. */
TBN_API TBN_MUST_CHECK tbn_status tbn_hidden_wanted(tbn_context *context, const tbn_model *network,
                                                    const tbn_hidden_options *options,
                                                    const tbn_learn_options *plain, bool *wanted);

/* It owns what it points to. */
typedef struct tbn_hidden_fit {
    tbn_model *model;
    size_t rows;
    uint32_t samples;    /* that the bound drew for a row, or 0 after exact EM */
    double log_evidence; /* of the table under `model` */
    bool exact;          /* or else that is a lower bound */
    double score;        /* BIC, with `log_evidence` as the likelihood */
    uint32_t start_count;
    double *start_log_evidence; /* where each start ended */
} tbn_hidden_fit;

/* Fits the graph of `network` to all the table's rows, whatever their gaps. Each node must be a
 * column or be hidden, and other columns become nodes with no arcs. `options` may be NULL. */
TBN_API TBN_MUST_CHECK tbn_status tbn_learn_hidden(tbn_context *context, tbn_device *device,
                                                   const tbn_table *table, const tbn_model *network,
                                                   const tbn_hidden_options *options,
                                                   tbn_hidden_fit **fit);
TBN_API void tbn_hidden_fit_destroy(tbn_hidden_fit *fit);

#ifdef __cplusplus
}
#endif
#endif
