/* tbn_learn, for a table of any kind. */
#include "learn/job.h"

static tbn_status learn(tbn_context *context, tbn_device *device, const tbn_table *table,
                        const tbn_learn_options *options, tbn_learned **learned) {
    tbn_job *job;
    *learned = NULL;
    TBN_TRY(tbn_learn_options_check(context, options));
    if (table->sequences) return tbn_learn_dynamic(context, device, table, options, learned);
    if (options->discount != 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--discount needs --time");
    if (options->lags > 1 || options->max_lags || options->no_same_step || options->block ||
        options->memory)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "--lags, --max-lags, --no-same-step, --block and --memory need --time");
    TBN_TRY(
        tbn_job_create(context, device, table, NULL, (tbn_job_rows){0}, &options->knowledge, &job));
    const tbn_status status = tbn_job_run(job, options, learned);
    tbn_job_destroy(job);
    if (status == TBN_OK) return TBN_OK;
    tbn_learned_destroy(*learned);
    *learned = NULL;
    return status;
}

tbn_status tbn_learn(tbn_context *context, tbn_device *device, const tbn_table *table,
                     const tbn_learn_options *options, tbn_learned **learned) {
    tbn_learn_options defaults;
    tbn_learn_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(learn(context, device, table, options, learned));
    const tbn_stop stopped = (*learned)->stopped;
    const uint32_t replicates = (*learned)->replicates;
    if (replicates < options->bootstrap)
        tbn_notice(context, "the bootstrap stopped early (%s), after %u of %u replicates%s",
                   tbn_stop_name(stopped), replicates, options->bootstrap,
                   replicates ? "" : "; this is the first one's best graph so far");
    else if (stopped == TBN_STOP_TIME_LIMIT || stopped == TBN_STOP_INTERRUPTED)
        tbn_notice(context, "the search stopped early (%s); this is the best graph so far",
                   tbn_stop_name(stopped));
    return TBN_OK;
}
