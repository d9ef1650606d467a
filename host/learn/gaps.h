/* A job whose rows have gaps. EM completes them, and a twin of the job searches, scores and fits on
 * the completed rows as any job does.
 *
 * What the twin reports takes the completions for data. The score of the observed cells is that
 * plus the completions' entropy (Cheeseman and Stutz), and it alone decides between graphs. Linked
 * gaps share their entropy equally among their nodes.
 *
 * Each transition is completed by itself, from the steps that it spans. The past nodes get a
 * network of their own for this, which is not reported, and the score is that of the present given
 * the past. */
#ifndef TBN_LEARN_GAPS_H
#define TBN_LEARN_GAPS_H

#include "infer/em.h"
#include "learn/job.h"

/* For tbn_job_create: makes the job's view, and decides whether it has gaps. `resident` is as in
 * tbn_job_nodes. */
TBN_MUST_CHECK tbn_status tbn_gaps_prepare(tbn_job *job, const tbn_view_options *options,
                                           tbn_view *resident, bool notify);

typedef struct tbn_gaps {
    tbn_job *job;
    tbn_score_options score;
    tbn_table *table; /* the rows in use, with a column for each node */
    uint32_t *rows;   /* where the job's table has each */
    uint64_t **set;
    double *baselines; /* for a score that is a statistic: each node's likelihood with no arcs */
    tbn_em em;
    tbn_model *model; /* on the job's inner numbers */

    tbn_job twin;
    tbn_view_column *twin_columns;
    uint32_t *twin_rows;
    size_t twin_capacity;
} tbn_gaps;

/* `rows` is as for tbn_job_pose. Reads `score` and `seed`. Release `gaps` even if this fails. */
TBN_MUST_CHECK tbn_status tbn_gaps_open(tbn_job *job, const tbn_job_rows *rows,
                                        const tbn_learn_options *options, tbn_gaps *gaps);
void tbn_gaps_release(tbn_gaps *gaps);

/* Replaces `gaps->model` by one with uniform tables, for a graph on the job's nodes, which are
 * matched by name. */
TBN_MUST_CHECK tbn_status tbn_gaps_reset(tbn_gaps *gaps, const tbn_graph *graph);

/* Points the twin at the latest completed rows. */
TBN_MUST_CHECK tbn_status tbn_gaps_follow(tbn_gaps *gaps);

/* Fits `gaps->model` by EM from its present tables, and lets the twin follow. `options` is NULL for
 * the default estimator. */
TBN_MUST_CHECK tbn_status tbn_gaps_improve(tbn_gaps *gaps, const tbn_fit_options *options);

/* Opens `gaps` and fits a graph from the start. */
TBN_MUST_CHECK tbn_status tbn_gaps_fit(tbn_job *job, const tbn_job_rows *rows,
                                       const tbn_graph *graph, const tbn_learn_options *options,
                                       tbn_gaps *gaps);

/* Sets `job->fitted`. If it has one, that is of the same graph and rows. */
TBN_MUST_CHECK tbn_status tbn_gaps_fit_job(tbn_job *job, const tbn_job_rows *rows,
                                           const tbn_graph *graph,
                                           const tbn_learn_options *options);
void tbn_gaps_forget(tbn_job *job);

/* These turn the twin's figures for the graph of `gaps->model` into those of the observed cells.
 * `slack` is NULL, or receives for each of the model's arcs what tbn_em_slack gives. */
TBN_MUST_CHECK tbn_status tbn_gaps_correct_scores(tbn_gaps *gaps, double *node_scores);
TBN_MUST_CHECK tbn_status tbn_gaps_correct_gains(tbn_gaps *gaps, tbn_model *model, double *slack);

/* As tbn_job_rate, for the graph of `gaps->model`. */
TBN_MUST_CHECK tbn_status tbn_gaps_rate(tbn_gaps *gaps, const tbn_graph *graph,
                                        tbn_learned **learned);

/* The log-likelihood of the observed cells of some rows under a model on the job's nodes. */
TBN_MUST_CHECK tbn_status tbn_gaps_likelihood(tbn_job *job, const tbn_job_rows *rows,
                                              const tbn_model *model, double *likelihood,
                                              double *weight);

/* As tbn_job_search, by structural EM (structural_em.c). */
TBN_MUST_CHECK tbn_status tbn_gaps_search(tbn_job *job, const tbn_job_rows *rows,
                                          const tbn_learn_options *options, uint64_t stream,
                                          tbn_learned **learned);

#endif
