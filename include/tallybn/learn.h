/* Learning the graph of a Bayesian network from a table. docs/search.md describes the searches. */
#ifndef TALLYBN_LEARN_H
#define TALLYBN_LEARN_H

#include <tallybn/graph.h>
#include <tallybn/knowledge.h>
#include <tallybn/model.h>
#include <tallybn/score.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tbn_learn_options {
    size_t size; /* set by tbn_learn_options_init */
    tbn_score_options score;
    tbn_knowledge knowledge;
    const char *search;     /* see tbn_search_name; NULL takes the best for the table's size */
    const tbn_graph *start; /* NULL, or arcs to start from; its nodes are matched by name */
    uint64_t seed;
    double effort;     /* scales the fixed work after which tabu, anneal and order end; 1 */
    uint32_t restarts; /* so many more searches, with other random draws; the best is kept */
    double time_limit; /* seconds of searching, or 0 for no limit */
    const tbn_model *prior_network; /* NULL, or for the score bd: see tbn_prior_create */
    tbn_fit_options fit;
    bool graph_only; /* do not fit the graph */
    /* If not 0, the result is the average of this many searches on resampled rows, which share the
     * time limit. docs/confidence.md has the method. */
    uint32_t bootstrap;
    double threshold; /* it joins the pairs that are stronger; negative, the default: estimated */

    /* For a table in time, from which a dynamic network is learned: see docs/dynamic.md. */
    uint32_t lags;     /* the longest; 1 */
    uint32_t max_lags; /* if not 0, the longest lag is chosen by the score, from 1 to this */
    bool no_same_step; /* a transition has no arcs between the values of one step */
    uint32_t block;    /* if not 0, a bootstrap draws blocks of this many steps, and not subjects */
    /* Give a variable a memory wherever that beats its table on held-out steps: see docs/memory.md.
     * It needs the model, so not `graph_only`. */
    bool memory;
    uint32_t memory_lags; /* how far back a memory reaches; 0 takes 32, or fewer for many states */
    /* A transition has the weight discount^age; 1. NaN has it chosen by one-step-ahead log-loss,
     * which takes two more searches. */
    double discount;
} tbn_learn_options;

TBN_API void tbn_learn_options_init(tbn_learn_options *options);

/* Checks what can be checked without a table, so that a mistake shows before one is read. */
TBN_API TBN_MUST_CHECK tbn_status tbn_learn_options_check(tbn_context *context,
                                                          const tbn_learn_options *options);

/* The name of search number `index`, or NULL past the last. */
TBN_API const char *tbn_search_name(size_t index);

typedef enum tbn_stop {
    TBN_STOP_LOCAL_OPTIMUM, /* no single arc can be added, removed or reversed with a gain */
    TBN_STOP_WORK_DONE,     /* the search has done its fixed amount of work */
    TBN_STOP_OPTIMUM,       /* no graph is better */
    TBN_STOP_TIME_LIMIT,
    TBN_STOP_INTERRUPTED
} tbn_stop;

/* "local optimum", "work done", "optimum", "time limit" or "interrupted". */
TBN_API const char *tbn_stop_name(tbn_stop stop);

/* What a bootstrap says of a pair of nodes. */
typedef struct tbn_strength {
    tbn_arc arc;
    double strength;  /* the share of the replicates that join the two */
    double direction; /* the share of those that point as `arc` does; a reversible arc is half */
} tbn_strength;

/* A variable's table against a memory, in nats a held-out step. All NaN if there was no trial. */
typedef struct tbn_memory_trial {
    double table_log_loss, memory_log_loss;
    double standard_error; /* of their difference */
} tbn_memory_trial;

/* A search's result. It owns what it points to. */
typedef struct tbn_learned {
    tbn_graph *graph;    /* nodes in the table's order; each node's parents in the order of names */
    bool *reversible;    /* for each arc: neither the data nor the knowledge fix its direction */
    double *node_scores; /* for each node, without the prior */
    double score;        /* their sum */
    double prior;        /* what the prior over graphs adds to it */
    size_t rows;         /* that were used */
    uint64_t families;   /* that were scored */
    const char *search;  /* the search that ran; static text */
    tbn_stop stopped;
    tbn_model *model; /* the graph with its tables, gains and settings; NULL with `graph_only` */

    /* From a bootstrap: one for each of the graph's arcs, in their order, and then for each other
     * pair that any replicate joined, strongest first. None if no replicate was finished. */
    tbn_strength *strengths;
    size_t strength_count;
    uint32_t replicates; /* that were finished */
    double threshold;

    /* From a table in time. All the above is then the transition network's, but for `model`, which
     * is dynamic. Its nodes are the table's columns, and then their past values, such as X[t-2]. */
    struct tbn_learned *initial; /* the first step's network, with no model or audit of its own */
    struct tbn_audit *audit;     /* of both, with no divergences: see tallybn/audit.h */
    uint32_t lags;
    double discount; /* as given or chosen; a model has the setting "discount" unless it is 1 */
    /* With `max_lags`: the best score plus prior with 1, 2, ... lags, all on the same rows. NaN for
     * fewer lags than the knowledge needs. */
    double *lag_scores;
    uint32_t lag_score_count;
    /* With `memory`, one for each variable. Those that won are in tbn_model_memory. */
    tbn_memory_trial *memory_trials;
    uint32_t memory_trial_count;
} tbn_learned;

/* Searches for the graph with the highest score plus prior; `options` may be NULL. A table with
 * gaps takes structural EM (docs/tables.md), whose draws follow the order of the rows. Otherwise,
 * short of a time limit, the named graph depends only on the data and the options: not on the
 * device, nor on the order of rows or columns. A search that is cancelled once it has scored its
 * first graph still returns TBN_OK, with the best graph so far. More than 20,000 columns are
 * TBN_ERROR_LIMIT. */
TBN_API TBN_MUST_CHECK tbn_status tbn_learn(tbn_context *context, tbn_device *device,
                                            const tbn_table *table,
                                            const tbn_learn_options *options,
                                            tbn_learned **learned);
TBN_API void tbn_learned_destroy(tbn_learned *learned);

/* Scores and fits the graph of `network` as tbn_learn would, and says how many rows were used. The
 * nodes are the table's columns, less that of the interventions, if any: the one that `options`
 * names, where "" is none, or else the one that `network` records; see tbn_table_read_for_model. Of
 * `options`, this reads `score`, `prior_network`, `fit`, `discount`, and `graph_only`, which leaves
 * the model bare but scored. On a table in time the model is dynamic, and `network` is either that
 * or a plain graph with nodes such as X[t-1]. Its memories are fitted again too, with no discount.
 */
TBN_API TBN_MUST_CHECK tbn_status tbn_learn_parameters(tbn_context *context, tbn_device *device,
                                                       const tbn_table *table,
                                                       const tbn_model *network,
                                                       const tbn_learn_options *options,
                                                       tbn_model **model, size_t *rows);

#ifdef __cplusplus
}
#endif
#endif
