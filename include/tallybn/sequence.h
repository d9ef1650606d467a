/* Dynamic models: models of sequences. docs/forecasts.md has the rules.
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

#ifdef __cplusplus
}
#endif
#endif
