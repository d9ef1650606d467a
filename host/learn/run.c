/* The stages of learning one network: the search or the bootstrap, the fit, and the audit. */
#include "learn/job.h"

tbn_status tbn_job_run(tbn_job *job, const tbn_learn_options *options, tbn_learned **learned) {
    tbn_learn_options own = *options;
    tbn_prior *prior = NULL;
    tbn_status status = TBN_OK;
    *learned = NULL;
    if (own.prior_network)
        status = tbn_prior_create(job->context, own.prior_network, job->view, &own.score, &prior);
    if (status == TBN_OK)
        status = own.bootstrap ? tbn_job_bootstrap(job, &own, learned)
                               : tbn_job_learn(job, NULL, &own, 0, learned);
    if (status == TBN_OK && !own.graph_only) status = tbn_job_fit(job, NULL, &own, *learned);
    if (status == TBN_OK && job->table->sequences) status = tbn_job_audit(job, &own, *learned);
    tbn_prior_destroy(prior);
    return status;
}
