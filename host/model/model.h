/* Models, as the rest of the library sees them. */
#ifndef TBN_MODEL_MODEL_H
#define TBN_MODEL_MODEL_H

#include <tallybn/memory.h>
#include <tallybn/sequence.h>

#include "graph/graph.h"
#include "table/table.h"

/* A node's table: a row for each listed configuration of its parents, and a last row, the default,
 * for all the others. */
typedef struct tbn_conditional {
    uint32_t state_count;
    uint32_t parent_count;
    uint32_t *parent_sizes;     /* each parent's number of states */
    double configuration_count; /* their product, which may be far past 2^64 */
    size_t row_count;           /* without the default */
    uint32_t *configurations;   /* `parent_count` states a row; ascending, first parent first */
    double *probabilities;      /* `state_count` a row */
    double *weights;            /* the rows of data behind each listed row, or NULL if unknown */
    uint32_t *index; /* every configuration's row, last parent fastest; NULL if they are too many */
} tbn_conditional;

typedef struct tbn_setting {
    char *name;
    char *value;
} tbn_setting;

/* Where a node of an unrolled model came from. */
typedef struct tbn_place {
    uint32_t variable;
    uint32_t slice; /* from 1; or 0 for a static variable */
} tbn_place;

/* A memory that stands in for a node's table. */
typedef struct tbn_recall {
    tbn_memory *memory;  /* NULL if the node has none */
    uint32_t *variables; /* the model's variable for each of the memory's */
} tbn_recall;

struct tbn_model {
    tbn_graph *graph;
    tbn_table *variables;
    tbn_conditional *conditionals; /* NULL in a bare model */
    bool arcs_only;                /* its source could not name nodes that have no arcs */
    double weight;                 /* of the rows that it was fitted to, or 0 if unknown */
    double *scores;
    double *gains;
    double *strengths, *directions; /* for each arc, from a bootstrap; or NULL */
    bool *reversible;               /* for each arc, as from tbn_graph_mark_reversible */
    tbn_setting *settings;
    size_t setting_count, setting_capacity;
    tbn_dynamics *dynamics; /* NULL in a static model */
    tbn_place *places;      /* for each node, if it was unrolled; or NULL */
    tbn_recall *recalls;    /* for each variable; NULL if none has a memory */
};

/* A fitted model is built from a bare one: give each of `variables` its states, then call
 * tbn_model_start_table for each node, fill the rows in, and call tbn_conditional_index. */
TBN_MUST_CHECK tbn_status tbn_model_start_table(tbn_context *context, tbn_model *model,
                                                uint32_t node, size_t row_count, bool weighted);
TBN_MUST_CHECK tbn_status tbn_conditional_index(tbn_context *context, tbn_conditional *conditional);

/* As tbn_model_start_table with no weights, for any family of the `variables`. The caller frees
 * `table` even on failure. */
TBN_MUST_CHECK tbn_status tbn_conditional_start(tbn_context *context, const tbn_table *variables,
                                                tbn_family family, size_t row_count,
                                                tbn_conditional *table);
void tbn_conditional_free(const tbn_conditional *table);

/* The row for a state of each parent, which is `row_count` for the default. */
size_t tbn_conditional_find(const tbn_conditional *conditional, const uint32_t *parent_states);

static inline double *tbn_conditional_row(const tbn_conditional *conditional, size_t row) {
    return conditional->probabilities + row * conditional->state_count;
}

/* Orders configurations as a table does, with a result like strcmp's. */
int tbn_compare_states(const uint32_t *a, const uint32_t *b, uint32_t count);

/* Steps to the next configuration, last place fastest. After the last, returns false at zeros. */
static inline bool tbn_next_states(uint32_t *states, const uint32_t *sizes, uint32_t count) {
    while (count-- > 0) {
        if (++states[count] < sizes[count]) return true;
        states[count] = 0;
    }
    return false;
}

/* At least 1, to size an array. */
uint32_t tbn_model_most_parents(const tbn_model *model);

/* Some of a model's nodes, and where a view has all of them. */
typedef struct tbn_model_part {
    uint32_t first, end; /* the nodes */
    const uint32_t
        *columns; /* the view's column for each node of the model; NULL for its own number */
} tbn_model_part;

static inline uint32_t tbn_part_column(tbn_model_part part, uint32_t node) {
    return part.columns ? part.columns[node] : node;
}

/* As tbn_model_fit, on a model that exists. The first call covers every node, and later ones may
 * redo some from other rows. `options` have been checked. */
TBN_MUST_CHECK tbn_status tbn_model_fit_part(tbn_context *context, tbn_model *model,
                                             tbn_model_part part, tbn_view *view,
                                             const tbn_fit_options *options);
/* For a model whose tables will come from other views: takes the states, notes and settings from
 * this one, as the first call above would. */
TBN_MUST_CHECK tbn_status tbn_model_describe_data(tbn_context *context, tbn_model *model,
                                                  tbn_model_part part, const tbn_view *view,
                                                  const tbn_fit_options *options);

/* Stores each node's score, each arc's gain and the scorer's settings, part by part as above. */
TBN_MUST_CHECK tbn_status tbn_model_score_part(tbn_model *model, tbn_model_part part,
                                               tbn_scorer *scorer);

/* Fits one node to the cells of its family, which have `weight` in all. */
TBN_MUST_CHECK tbn_status tbn_model_fit_cells(tbn_context *context, tbn_model *model, uint32_t node,
                                              const tbn_cells *cells, double weight,
                                              const tbn_fit_options *options);

/* Records the table's notes, its rows and the estimator. */
TBN_MUST_CHECK tbn_status tbn_model_describe_fit(tbn_context *context, tbn_model *model,
                                                 const tbn_table *table, size_t rows_used,
                                                 const tbn_fit_options *options);

/* Counts each node's parents and then itself. Table number i is that of node `part.first` + i. */
TBN_MUST_CHECK tbn_status tbn_count_families(tbn_context *context, const tbn_graph *graph,
                                             tbn_model_part part, tbn_view *view,
                                             tbn_cells_callback callback, void *data);

/* The sum of ln P(node | its parents) over the cells of its family. */
double tbn_cells_likelihood(const tbn_model *model, uint32_t node, const tbn_cells *cells);

/* Sets `likelihoods[node]` to that, for a view that has the model's states. */
TBN_MUST_CHECK tbn_status tbn_model_likelihoods(tbn_context *context, const tbn_model *model,
                                                tbn_model_part part, tbn_view *view,
                                                double *likelihoods);

/* TBN_ERROR_INPUT for a bare model. */
TBN_MUST_CHECK tbn_status tbn_model_require_tables(tbn_context *context, const tbn_model *model);

TBN_MUST_CHECK tbn_status tbn_model_set_number(tbn_context *context, tbn_model *model,
                                               const char *name, double value);

/* ---- Memories (memory_nodes.c) ---- */

/* Gives a variable that has none a memory, which the model owns from now on, even on failure. After
 * a failure the model can only be destroyed. */
TBN_MUST_CHECK tbn_status tbn_model_set_memory(tbn_context *context, tbn_model *model,
                                               uint32_t node, tbn_memory *memory);
void tbn_model_forget(tbn_model *model);

/* TBN_ERROR_INPUT if a node has a memory, "which `holder` cannot hold". */
TBN_MUST_CHECK tbn_status tbn_model_require_no_memory(tbn_context *context, const tbn_model *model,
                                                      const char *holder);

/* ---- Dynamic models (dynamics.c) ---- */

/* Makes `model` the transition network of a dynamic model, which owns `initial` from now on, even
 * on failure. Both are fitted, or both bare. The first nodes of `model` are those of `initial`. The
 * others are any of their past values, in any order, named by tbn_past_name; their scores become 0.
 * Of `given` this copies `lags`, `is_static` (which may be NULL) and how the data were ordered. */
TBN_MUST_CHECK tbn_status tbn_model_make_dynamic(tbn_context *context, tbn_model *model,
                                                 tbn_model *initial, const tbn_dynamics *given);
void tbn_dynamics_destroy(tbn_dynamics *dynamics);

/* X[t-2], for the caller to free; NULL when out of memory. */
TBN_MUST_CHECK char *tbn_past_name(const char *name, uint32_t lag);

/* The lag in such a name, or 0 for any other. The variable's own name has `length` bytes. */
uint32_t tbn_past_lag(const char *name, size_t *length);

/* The nodes that are not past values. They come first. */
static inline uint32_t tbn_model_width(const tbn_model *model) {
    return model->dynamics ? model->dynamics->variable_count : model->graph->node_count;
}

/* TBN_ERROR_INPUT for a model of the other kind, which "cannot `use`". */
TBN_MUST_CHECK tbn_status tbn_model_require_dynamic(tbn_context *context, const tbn_model *model,
                                                    const char *use);
TBN_MUST_CHECK tbn_status tbn_model_require_static(tbn_context *context, const tbn_model *model,
                                                   const char *use);

/* The column of interventions, or NULL: the `given` one, where "" is none, or else the model's. */
const char *tbn_model_interventions(const tbn_model *model, const char *given);

#endif
