/* How far a table supports a network. docs/confidence.md explains the figures. */
#ifndef TALLYBN_AUDIT_H
#define TALLYBN_AUDIT_H

#include <tallybn/info.h>
#include <tallybn/learn.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_arc_audit {
    double gain;               /* how far the score falls when this arc alone is removed */
    tbn_dependence dependence; /* of its ends, given the child's other parents */
    bool flagged;              /* it gains, although they are exactly independent in the table */
} tbn_arc_audit;

/* What a node's parents add, in nats, over the same rows with no arcs. For a transition this is
 * what time adds. */
typedef struct tbn_node_audit {
    double likelihood; /* dL: N times the mutual information of the node and its parents */
    double aic, bic;   /* dQ: that, less the criterion's cost of the added parameters */
    double drift;      /* N times its entropy at the first step less that here; 0 without time */
    double entropy;    /* of the node alone, in nats a row */
    double weight;     /* N, the rows on which it is judged */
} tbn_node_audit;

/* It owns what it points to. */
typedef struct tbn_audit {
    tbn_graph *graph; /* the model's arcs, on the table's columns less that of the interventions */
    tbn_arc_audit *arcs; /* for each of tbn_graph_arcs */
    tbn_node_audit
        *nodes; /* for each of the graph's; zeros for a transition's past and static ones */
    tbn_node_audit total; /* their sums, but the weight of all rows */
    double score;
    size_t rows; /* that were used */
    /* KL of the table's frequencies from the graph with its likeliest tables, in nats a row.
     * NaN if a node was set by experiment, since the rows then have no one distribution, and
     * with gaps, and where whole rows pass the limit on a table's cells. */
    double divergence;
    /* The same from the model's own tables. Infinite if they rule a row out, and NaN if it has none
     * or if the table has other columns or states. */
    double model_divergence;
    /* On a table in time, the initial network's audit. The rest is then the transition network's,
     * whose divergences are those of a step given its past. Else NULL. */
    struct tbn_audit *initial;
} tbn_audit;

/* Audits a model, which may be bare; see tbn_table_read_for_model. With interventions, which are
 * named as for tbn_learn_parameters, each node's arcs are judged on the rows in which it was not
 * set. Of `options`, this also reads `score` and `prior_network`.
 * Memory follows the distinct rows. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_audit(tbn_context *context, tbn_device *device,
                                                  const tbn_table *table, const tbn_model *model,
                                                  const tbn_learn_options *options,
                                                  tbn_audit **audit);
TBN_API void tbn_audit_destroy(tbn_audit *audit);

#ifdef __cplusplus
}
#endif
#endif
