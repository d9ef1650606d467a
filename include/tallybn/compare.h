/* How two networks differ. Nodes and states are matched by name, and no device is needed. */
#ifndef TALLYBN_COMPARE_H
#define TALLYBN_COMPARE_H

#include <tallybn/inference.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It owns what it points to. A node that one graph lacks is taken to have no arcs there. */
typedef struct tbn_comparison {
    /* Places in tbn_graph_arcs: of B for the arcs that only it has, and of A for the others. */
    size_t *added, *missing, *reversed;
    size_t added_count, missing_count, reversed_count;
    /* The pairs of nodes that the two equivalence classes join differently, or only one joins. */
    size_t distance;
    uint32_t shared_nodes;
} tbn_comparison;

TBN_API TBN_MUST_CHECK tbn_status tbn_graph_compare(tbn_context *context, const tbn_graph *a,
                                                    const tbn_graph *b,
                                                    tbn_comparison **comparison);

/* The same for two models' graphs. If either is dynamic, time fixes the direction of some arcs. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_compare(tbn_context *context, const tbn_model *a,
                                                    const tbn_model *b,
                                                    tbn_comparison **comparison);
TBN_API void tbn_comparison_destroy(tbn_comparison *comparison);

/* The exact Kullback-Leibler divergence of A from B, the sum of A ln(A / B), in nats. It is
 * infinite if B rules out what A allows, and the context's message then names the node. Models that
 * are bare, or differ in their nodes, cut points or all of a node's states, are TBN_ERROR_INPUT.
 * `options` may be NULL, and a query that needs more than their `memory` is TBN_ERROR_LIMIT. Cost:
 * up to two queries a node.
 */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_divergence(tbn_context *context, const tbn_model *a,
                                                       const tbn_model *b,
                                                       const tbn_inference_options *options,
                                                       double *divergence);

/* The scale-invariant alpha-beta divergence of A from B, exactly, for powers from -1000 to 1000:
 * (1, 0) is KL(A || B) and (0, 1) is KL(B || A). docs/confidence.md has the formula. Its limit at
 * (a, 0) is KL between A^a and B^a, both normalised, over a^2. With u = ln(A / B) and every outcome
 * counted once, that at (a, -a) is (ln mean e^(a u) - a mean u) / a^2, and that at (0, 0) is half
 * the variance of u. Outcomes that both rule out are ignored.
 * It is infinite if one rules out what the other allows, unless both its own power and alpha + beta
 * are positive. The errors are those of tbn_model_divergence. Cost: up to ten eliminations of
 * both graphs together. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_alpha_beta_divergence(
    tbn_context *context, const tbn_model *a, const tbn_model *b, double alpha, double beta,
    const tbn_inference_options *options, double *divergence);

/* The same for two distributions over `count` outcomes, which need not sum to 1. */
TBN_API TBN_MUST_CHECK tbn_status tbn_alpha_beta_divergence(tbn_context *context, const double *a,
                                                            const double *b, size_t count,
                                                            double alpha, double beta,
                                                            double *divergence);

/* ---- All of the above at once, for static and dynamic models ---- */

typedef struct tbn_difference_options {
    size_t size; /* set by tbn_difference_options_init */
    /* NaN at first. With either, `divergence` is found; alpha is then 1, and beta 1 - alpha. */
    double alpha, beta;
    uint64_t memory; /* most bytes for an exact query; 1 GiB */
    uint32_t slices; /* the steps over which dynamic models diverge; 0 is one more than the lags */
} tbn_difference_options;

TBN_API void tbn_difference_options_init(tbn_difference_options *options);

typedef struct tbn_divergence {
    double value; /* NaN if there is none */
    char *note;   /* why it is not finite; NULL if it is, or was not asked for */
} tbn_divergence;

/* It owns what it points to. */
typedef struct tbn_difference {
    tbn_comparison *arcs;
    tbn_comparison *initial; /* those of two dynamic models' first steps, or else NULL */
    uint32_t slices;
    tbn_divergence kl, divergence;
} tbn_difference;

/* Models that have no divergence are no failure. `options` may be NULL. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_difference(tbn_context *context, const tbn_model *a,
                                                       const tbn_model *b,
                                                       const tbn_difference_options *options,
                                                       tbn_difference **difference);
TBN_API void tbn_difference_destroy(tbn_difference *difference);

#ifdef __cplusplus
}
#endif
#endif
