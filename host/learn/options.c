/* The options of learning: their defaults and their limits. */
#include <tallybn/learn.h>

#include "memory/linear.h"
#include "search/search.h"

#define MAX_EFFORT 1e6
#define MAX_RESTARTS 1000000U

void tbn_learn_options_init(tbn_learn_options *options) {
    *options = (tbn_learn_options){.size = sizeof *options,
                                   .knowledge.max_parents = TBN_ANY_PARENT_COUNT,
                                   .effort = 1,
                                   .lags = 1,
                                   .discount = 1,
                                   .threshold = -1};
    tbn_score_options_init(&options->score);
    tbn_fit_options_init(&options->fit);
}

tbn_status tbn_learn_options_check(tbn_context *context, const tbn_learn_options *options) {
    const tbn_search *search;
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_learn_options_init"));
    if (options->memory ? options->graph_only : options->memory_lags > 0)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "%s",
                        options->memory ? "a memory needs the model, not the graph only"
                                        : "--memory-lags needs --memory");
    if (options->memory_lags > TBN_MAX_WEIGHTS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a memory has at most %d lags", TBN_MAX_WEIGHTS);
    if (options->search) TBN_TRY(tbn_search_find(context, options->search, &search));
    if (!(options->effort > 0 && options->effort <= MAX_EFFORT))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the effort is %g, not above 0 and at most %g",
                        options->effort, MAX_EFFORT);
    if (options->restarts > MAX_RESTARTS)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there may be %u restarts, not %u",
                        MAX_RESTARTS, options->restarts);
    if (!(options->time_limit >= 0))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the time limit is %g, not 0 or more seconds",
                        options->time_limit);
    if (!(options->threshold <= 1))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the threshold is %g, not from 0 to 1",
                        options->threshold);
    if (options->threshold >= 0 && !options->bootstrap)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--threshold needs --bootstrap");
    if (options->lags == 0) return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--lags must be above 0");
    if (options->lags > 1 && options->max_lags)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "give --lags or --max-lags, not both");
    if (options->discount <= 0 || options->discount > 1)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the discount is %g, not above 0 and at most 1", options->discount);
    if (options->discount != 1 && options->memory)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a memory cannot be discounted; give --memory or --discount, not both");
    if (options->block && !options->bootstrap)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "--block needs --bootstrap");
    TBN_TRY(tbn_knowledge_check(context, &options->knowledge));
    TBN_TRY(tbn_fit_options_check(context, &options->fit));
    return tbn_score_options_check(context, &options->score);
}
