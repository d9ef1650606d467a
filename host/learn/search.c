/* Searching and rating on any job. One with gaps goes by EM, which comes back here with a job of
 * completed rows. */
#include "learn/gaps.h"

tbn_status tbn_job_search(tbn_job *job, const tbn_job_rows *rows, const tbn_learn_options *options,
                          uint64_t stream, tbn_learned **learned) {
    if (job->has_gaps) return tbn_gaps_search(job, rows, options, stream, learned);
    return tbn_job_search_rounded(job, rows, options, stream, learned);
}

tbn_status tbn_job_rate(tbn_job *job, const tbn_graph *graph, const tbn_score_options *score,
                        tbn_learned **learned) {
    const tbn_learn_options options = {
        .score = *score, .start = graph, .effort = 1, .graph_only = true};
    if (!job->has_gaps) return tbn_job_solve(job, NULL, &options, 0, false, learned);
    tbn_gaps gaps;
    *learned = NULL;
    tbn_status status = tbn_gaps_fit(job, NULL, graph, &options, &gaps);
    if (status == TBN_OK) status = tbn_gaps_rate(&gaps, graph, learned);
    tbn_gaps_release(&gaps);
    return status;
}
