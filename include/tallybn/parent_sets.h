/* Lists of scored parent sets, which are what exact solvers such as GOBNILP take as input. */
#ifndef TALLYBN_PARENT_SETS_H
#define TALLYBN_PARENT_SETS_H

#include <stdio.h>

#include <tallybn/knowledge.h>
#include <tallybn/model.h>
#include <tallybn/score.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_parent_sets tbn_parent_sets;

typedef struct tbn_parent_sets_options {
    size_t size; /* set by tbn_parent_sets_options_init */
    tbn_score_options score;
    tbn_knowledge knowledge;
    const tbn_model *prior_network; /* NULL, or for the score bd: see tbn_prior_create */
    /* Keep only the sets that beat all their allowed subsets, by 2^-20 nats for each further
     * parent. That loses no optimum. True at first. */
    bool prune;
} tbn_parent_sets_options;

TBN_API void tbn_parent_sets_options_init(tbn_parent_sets_options *options);

/* Lists the parent sets that the knowledge allows, for each node; `options` may be NULL. The nodes
 * are the table's columns, in its order, less that of the interventions. A job too large to hold or
 * to finish is TBN_ERROR_LIMIT, with a message that says how many parents would do. */
TBN_API TBN_MUST_CHECK tbn_status tbn_parent_sets_create(tbn_context *context, tbn_device *device,
                                                         const tbn_table *table,
                                                         const tbn_parent_sets_options *options,
                                                         tbn_parent_sets **sets);
TBN_API void tbn_parent_sets_destroy(tbn_parent_sets *sets);

TBN_API uint32_t tbn_parent_sets_node_count(const tbn_parent_sets *sets);
TBN_API const char *tbn_parent_sets_node_name(const tbn_parent_sets *sets, uint32_t node);

/* The rows that were used, and the families that were scored. */
TBN_API size_t tbn_parent_sets_row_count(const tbn_parent_sets *sets);
TBN_API uint64_t tbn_parent_sets_family_count(const tbn_parent_sets *sets);

/* How many sets a node has. */
TBN_API size_t tbn_parent_sets_count(const tbn_parent_sets *sets, uint32_t node);

/* A node's set number `index`, best first, and its score plus prior. The parents are in the order
 * of their names, and live as long as `sets`. */
TBN_API tbn_family tbn_parent_sets_get(const tbn_parent_sets *sets, uint32_t node, size_t index,
                                       double *score);

/* Writes the sets in the .jkl format. With `numbers`, a node is written as its number from 0.
 * Otherwise a name with white space in it is TBN_ERROR_INPUT. The caller checks the stream. */
TBN_API TBN_MUST_CHECK tbn_status tbn_parent_sets_write_jkl(tbn_context *context,
                                                            const tbn_parent_sets *sets,
                                                            bool numbers, FILE *stream);

#ifdef __cplusplus
}
#endif
#endif
