/* Models: a graph with a table of probabilities for each node, and how they were made. Once it is
 * built, a model may be shared between threads. docs/models.md has the estimators. */
#ifndef TALLYBN_MODEL_H
#define TALLYBN_MODEL_H

#include <stdio.h>

#include <tallybn/graph.h>
#include <tallybn/read.h>
#include <tallybn/score.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_model tbn_model;

/* Copies a graph into a bare model: one with no states or tables, which can be saved or drawn. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_create(tbn_context *context, const tbn_graph *graph,
                                                   tbn_model **model);
TBN_API void tbn_model_destroy(tbn_model *model);

/* False for a bare model, such as one that was read from a list of arcs. */
TBN_API bool tbn_model_is_fitted(const tbn_model *model);

TBN_API const tbn_graph *tbn_model_graph(const tbn_model *model);

/* A table with no rows and a column for each node, in the graph's order. It has the nodes' states
 * and cut points, and the notes on the data that the model was fitted to. */
TBN_API const tbn_table *tbn_model_variables(const tbn_model *model);

/* The probability of each state of a fitted model's `node`, given a state for each of
 * tbn_graph_parents. The array lives as long as the model. */
TBN_API const double *tbn_model_distribution(const tbn_model *model, uint32_t node,
                                             const uint32_t *parent_states);

/* ---- Fitting ---- */

/* With n_jk rows in the cell of parent configuration j and state k, of r states and q
 * configurations, the probability is proportional to n_jk + a_k. */
typedef enum tbn_estimator {
    TBN_ESTIMATOR_SMOOTHED = 0, /* a_k = ess times the node's smoothed frequency of k in all rows */
    TBN_ESTIMATOR_MLE,          /* a_k = 0; a configuration that never occurs is uniform */
    TBN_ESTIMATOR_BDEU,         /* a_k = ess / (r q) */
    TBN_ESTIMATOR_DIRICHLET     /* a_k = pseudo_count */
} tbn_estimator;

/* The estimators' names, in the order above and ending with NULL. */
TBN_API const char *const *tbn_estimator_names(void);

typedef struct tbn_fit_options {
    size_t size; /* set by tbn_fit_options_init */
    tbn_estimator estimator;
    double ess;          /* 1 */
    double pseudo_count; /* 1 */
} tbn_fit_options;

TBN_API void tbn_fit_options_init(tbn_fit_options *options);

/* Checks options without a view, so that a mistake shows before a table is read. */
TBN_API TBN_MUST_CHECK tbn_status tbn_fit_options_check(tbn_context *context,
                                                        const tbn_fit_options *options);

/* Fits the tables of a graph whose node i is the view's column i; see tbn_graph_for_table.
 * `options` may be NULL. Cost: one batch of counts. A table keeps a row for each configuration of
 * its parents that occurs, and one for all the others. Every node is fitted to all the view's rows;
 * tbn_learn_parameters heeds interventions. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_fit(tbn_context *context, tbn_view *view,
                                                const tbn_graph *graph,
                                                const tbn_fit_options *options, tbn_model **model);

/* Makes the graph whose nodes are the table's columns, in their order, and whose arcs are those of
 * `source`, matched by name. A node that is not a column is TBN_ERROR_INPUT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_graph_for_table(tbn_context *context, const tbn_graph *source,
                                                      const tbn_table *table, tbn_graph **graph);

/* Sets in `options` the score that the model records, if any, with those of its options that it
 * uses. A penalty that followed from the rows is not set. The name lives as long as the model. A
 * score that had a prior network is refused, unless the caller `has_prior`. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_lend_score(tbn_context *context, const tbn_model *model,
                                                       bool has_prior, tbn_score_options *options);

/* A score for each node, and a gain for each of tbn_graph_arcs. NULL if the model has none.
 * An arc's gain is how far the score falls when that arc alone is removed. */
TBN_API const double *tbn_model_scores(const tbn_model *model);
TBN_API const double *tbn_model_gains(const tbn_model *model);

/* For each of tbn_graph_arcs, as in tbn_strength. NULL unless a bootstrap made the model. */
TBN_API const double *tbn_model_strengths(const tbn_model *model);
TBN_API const double *tbn_model_directions(const tbn_model *model);

/* Records a setting that made the model, such as "search", in place of any of the same name. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_set_setting(tbn_context *context, tbn_model *model,
                                                        const char *name, const char *value);

/* The value of a setting, or NULL. */
TBN_API const char *tbn_model_setting(const tbn_model *model, const char *name);

/* ---- Files ---- */

typedef enum tbn_format {
    TBN_FORMAT_JSON = 0, /* ours, and the only one that keeps everything */
    TBN_FORMAT_BIF,
    TBN_FORMAT_XMLBIF,
    TBN_FORMAT_ARCS,   /* a CSV file with the columns from and to */
    TBN_FORMAT_STRING, /* bnlearn's [A][B|A] */
    TBN_FORMAT_DOT,    /* this and those below are pictures, and are not read */
    TBN_FORMAT_SVG,    /* laid out by Graphviz's dot, which must be on the PATH */
    TBN_FORMAT_HTML    /* likewise */
} tbn_format;

/* The names of all formats, ending with NULL. A name's index is its tbn_format. */
TBN_API const char *const *tbn_format_names(void);

/* The format that the extension of `path` stands for. Any other is TBN_ERROR_ARGUMENT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_format_of_path(tbn_context *context, const char *path,
                                                     tbn_format *format);

/* Fails if the format needs Graphviz and that is absent, so that it shows before any long work. */
TBN_API TBN_MUST_CHECK tbn_status tbn_format_check(tbn_context *context, tbn_format format);

/* Reads a model, gzipped or not, and knows its format by its content. The path "-" is standard
 * input, and one that names no file may be a model string. A fault is TBN_ERROR_INPUT, with a
 * message that names its line or its node. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_read(tbn_context *context, const char *path,
                                                 tbn_model **model);

/* As tbn_model_read, from text in memory. Messages call it `name`. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_parse(tbn_context *context, const char *name,
                                                  const char *text, tbn_model **model);

/* Writes a model to a stream, which the caller checks for errors. BIF and XMLBIF list every
 * configuration of a node's parents, and refuse more than 2^24 probabilities in all. They hold a
 * dynamic model as tbn_model_unroll gives it for 0 slices. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_write(tbn_context *context, const tbn_model *model,
                                                  tbn_format format, FILE *stream);

/* Writes a file, whole or not at all, in the format of its extension. */
TBN_API TBN_MUST_CHECK tbn_status tbn_model_save(tbn_context *context, const tbn_model *model,
                                                 const char *path);

/* How a table is to match a model. Either way it is binned at the model's cut points. */
typedef enum tbn_match {
    /* To fit or score the graph: every node must be a column. A column takes its node's states if
     * it has no others, and else keeps its own. Other columns are ignored, unless the model is a
     * list of arcs, which cannot name the nodes that have none. A column of interventions is
     * required too, and comes last: that of the options, where "" is none, or else the model's. */
    TBN_MATCH_GRAPH = 0,
    /* For a prior network: the same, with no column of interventions. */
    TBN_MATCH_NODES,
    /* To use the tables: the columns are the nodes, with their states. Any other value is an error,
     * a column that the file lacks is missing throughout, and a row of empty cells is kept. The
     * column of interventions comes last here too, but the file need not have the model's. */
    TBN_MATCH_STATES
} tbn_match;

/* As tbn_table_read, for use with a model. A dynamic model's past nodes are no columns, and it
 * supplies whichever of the time, id and step the options lack; an id of "" stands for none. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_read_for_model(tbn_context *context, const char *path,
                                                           const tbn_read_options *options,
                                                           const tbn_model *model, tbn_match match,
                                                           tbn_table **table);

/* Reads the table of a job on `network` under `prior_network`, either of which may be NULL. It
 * matches the first of them that has states, or else a bare `network`. */
TBN_API TBN_MUST_CHECK tbn_status tbn_table_read_for_job(tbn_context *context, const char *path,
                                                         const tbn_read_options *options,
                                                         const tbn_model *network,
                                                         const tbn_model *prior_network,
                                                         tbn_table **table);

#ifdef __cplusplus
}
#endif
#endif
