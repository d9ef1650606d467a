/* A table on a device, with its nodes and what is known of them: all that one search needs, and all
 * that many searches on other rows or weights can share.
 *
 * The caller numbers the nodes, and results use those numbers. Inside, they are numbered by name,
 * so that no tie depends on the order of the columns. */
#ifndef TBN_LEARN_JOB_H
#define TBN_LEARN_JOB_H

#include <tallybn/audit.h>
#include <tallybn/inference.h>

#include "model/interventions.h"
#include "search/problem.h"

/* Nodes other than a table's own columns, such as lagged ones. */
typedef struct tbn_job_nodes {
    uint32_t count;
    const char *const *names;
    const tbn_view_column *columns;
    /* NULL, or true for each node that is only conditioned on: it has no parents and scores 0. */
    const bool *given;
    tbn_view *resident; /* NULL, or a view that spares the upload if it is of the same table */
} tbn_job_nodes;

/* The rows of a run, as in tbn_view_options. All zeros is the table as it is. */
typedef struct tbn_job_rows {
    const uint8_t *mask;
    const double *weights;
    bool complete; /* for tbn_job_create: leave out the rows with gaps, whatever the table says */
} tbn_job_rows;

typedef struct tbn_job {
    tbn_context *context;
    tbn_device *device;
    const tbn_table *table;
    tbn_job_rows rows;
    uint32_t node_count;
    tbn_graph *nodes; /* with no arcs, as the caller numbers them */
    uint32_t *inner;  /* the number by name of each of the caller's nodes */

    /* These are by name. */
    tbn_view_column *columns;
    bool *given;
    tbn_constraints constraints; /* may be tightened with tbn_constraints_forbid before a run */
    tbn_interventions interventions;
    tbn_view *view;
    bool fixed; /* it runs no search, so of the constraints it has only the nodes */

    /* With gaps, the job goes by EM and cannot be posed; see gaps.h. Its view is then of `blind`,
     * the table with its gaps unmarked, and tells only of rows, weights and states. */
    bool has_gaps;
    tbn_table blind;
    tbn_learned *background; /* NULL, or a network of the given nodes, with its log-likelihood */
    /* NULL, or the EM of the graph that was last found or posed, on the rows of that run. Posing a
     * network goes on from it, and a search replaces it. */
    struct tbn_gaps *fitted;
} tbn_job;

/* Checks the knowledge and uploads the table. `nodes` is NULL for the table's columns, less that of
 * the interventions. `rows` are those of a run that names none. They, the device and the table must
 * outlive the job; nothing else is kept. */
TBN_MUST_CHECK tbn_status tbn_job_create(tbn_context *context, tbn_device *device,
                                         const tbn_table *table, const tbn_job_nodes *nodes,
                                         tbn_job_rows rows, const tbn_knowledge *knowledge,
                                         tbn_job **job);
/* A job that can be posed but not searched. It has no limit on nodes. */
TBN_MUST_CHECK tbn_status tbn_job_create_fixed(tbn_context *context, tbn_device *device,
                                               const tbn_table *table, const tbn_job_nodes *nodes,
                                               tbn_job_rows rows, const char *interventions,
                                               tbn_job **job);
void tbn_job_destroy(tbn_job *job);

/* A view of other rows of the job's nodes. */
TBN_MUST_CHECK tbn_status tbn_job_view(const tbn_job *job, tbn_job_rows rows, tbn_view **view);

/* A problem on some rows of a job, with the views and scorers behind it. */
typedef struct tbn_job_problem {
    tbn_problem problem;
    tbn_view *view;       /* of those rows */
    tbn_scorer **scorers; /* for each node, as in the problem */
    /* What is to be destroyed: entry 0 for all rows, and 1 + i for node i alone. */
    tbn_view **own_views;
    tbn_scorer **own_scorers;
} tbn_job_problem;

/* `rows` is NULL for the job's own, or replaces them. Release the problem even if this fails. */
TBN_MUST_CHECK tbn_status tbn_job_pose(tbn_job *job, const tbn_job_rows *rows,
                                       const tbn_score_options *score, tbn_job_problem *posed);
void tbn_job_problem_release(const tbn_job *job, tbn_job_problem *posed);

/* A given network, posed on a table with the interventions that it records. */
typedef struct tbn_job_network {
    tbn_job *job;
    tbn_prior *prior;
    tbn_job_problem posed;
    tbn_model *model; /* bare, on the job's nodes, with scores and gains */
    /* NULL, or the job's EM, on whose completed rows it is posed, and tbn_em_slack for each arc. */
    struct tbn_gaps *gaps;
    double *slack;
    /* On a table in time, the above is the transition network. */
    struct tbn_slice *slice;
    struct tbn_job_network *initial;
} tbn_job_network;

/* Reads the score and the prior network of `options`, and with gaps also `seed`, `fit` and
 * `graph_only`. Release `network` even if this fails. */
TBN_MUST_CHECK tbn_status tbn_job_network_init(tbn_context *context, tbn_device *device,
                                               const tbn_table *table, const tbn_model *source,
                                               const tbn_learn_options *options,
                                               tbn_job_network *network);
void tbn_job_network_release(tbn_job_network *network);

/* Poses a network that has its job and its model, and gives that its scores and gains. `rows` is as
 * for tbn_job_pose. Undo it even if this fails; the job and the model stay. */
TBN_MUST_CHECK tbn_status tbn_job_network_pose(tbn_job_network *network, const tbn_job_rows *rows,
                                               const tbn_learn_options *options);
void tbn_job_network_unpose(tbn_job_network *network);

/* The scores and gains alone, from a problem that has been posed. */
TBN_MUST_CHECK tbn_status tbn_job_score(const tbn_job *job, const tbn_job_problem *posed,
                                        tbn_model *model);

/* All that tbn_learn does once it has a job. Destroy `learned` even if this fails. */
TBN_MUST_CHECK tbn_status tbn_job_run(tbn_job *job, const tbn_learn_options *options,
                                      tbn_learned **learned);

/* tbn_learn for a table in time, with options that have been checked (dynamic.c). */
TBN_MUST_CHECK tbn_status tbn_learn_dynamic(tbn_context *context, tbn_device *device,
                                            const tbn_table *table,
                                            const tbn_learn_options *options,
                                            tbn_learned **learned);

/* Runs a search as tbn_learn does, with no upload; `options->knowledge` is not read. `rows` is as
 * above. Runs that should draw differently under one seed differ in `stream`. */
TBN_MUST_CHECK tbn_status tbn_job_learn(tbn_job *job, const tbn_job_rows *rows,
                                        const tbn_learn_options *options, uint64_t stream,
                                        tbn_learned **learned);

/* The same with no restarts. Restart r adds r times this to its stream. */
#define TBN_RESTART_STREAMS ((uint64_t)1 << 40)
TBN_MUST_CHECK tbn_status tbn_job_search(tbn_job *job, const tbn_job_rows *rows,
                                         const tbn_learn_options *options, uint64_t stream,
                                         tbn_learned **learned);

/* The same for a job with no gaps (rounding.c). */
TBN_MUST_CHECK tbn_status tbn_job_search_rounded(tbn_job *job, const tbn_job_rows *rows,
                                                 const tbn_learn_options *options, uint64_t stream,
                                                 tbn_learned **learned);

/* The same on the weights as they are. Unless it is `searching`, it describes `options->start`. */
TBN_MUST_CHECK tbn_status tbn_job_solve(tbn_job *job, const tbn_job_rows *rows,
                                        const tbn_learn_options *options, uint64_t stream,
                                        bool searching, tbn_learned **learned);

/* Describes a graph that keeps the constraints as if a search on the job's rows had found it, but
 * for `search` and `stopped`. Its nodes are matched by name. */
TBN_MUST_CHECK tbn_status tbn_job_rate(tbn_job *job, const tbn_graph *graph,
                                       const tbn_score_options *score, tbn_learned **learned);

/* As tbn_job_learn, for `options->bootstrap` replicates. Destroy `learned` even if this fails. */
TBN_MUST_CHECK tbn_status tbn_job_bootstrap(tbn_job *job, const tbn_learn_options *options,
                                            tbn_learned **learned);

/* Sets `learned->model`. `rows` is as above. */
TBN_MUST_CHECK tbn_status tbn_job_fit(tbn_job *job, const tbn_job_rows *rows,
                                      const tbn_learn_options *options, tbn_learned *learned);

/* Sets `learned->audit`, with no divergences (audit.c). */
TBN_MUST_CHECK tbn_status tbn_job_audit(tbn_job *job, const tbn_learn_options *options,
                                        tbn_learned *learned);

/* Gives a transition's audit that of the initial network, and with it the drift. */
void tbn_audit_join(tbn_audit *audit, tbn_audit *initial);

/* Flags the reversible arcs of a graph on the caller's nodes, given the job's knowledge. */
void tbn_job_mark_reversible(const tbn_job *job, const tbn_graph *graph, bool *reversible);

#endif
