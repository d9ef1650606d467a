/* Fitting the guess-and-forget model to a log.
 *
 * Each item's ease is summed out, and so are each learner's rates, over a grid. The two sums cannot
 * be taken together. So a group is fitted second, and each of its rows takes the ease that the
 * item's other rows give in the pooled fit. Where those are largely the same learner's, that ease
 * would take up what sets the learner apart. Such rows make a tbn_answer_block instead. */
#ifndef TBN_MEMORY_ANSWER_FIT_H
#define TBN_MEMORY_ANSWER_FIT_H

#include <tallybn/memory.h>

#include "memory/answer_search.h"

/* Sets the numbers of `answers`, which has its parameters' terms, and allocates the items' ease,
 * the learners without their names, and the map. Of the options it uses the kernel, pole, order and
 * `learners`. */
TBN_MUST_CHECK tbn_status tbn_answer_fit(tbn_context *context, const tbn_answer_log *log,
                                         const tbn_memory_options *options, tbn_answers *answers,
                                         tbn_memory_map *map);

/* Sets the estimates and the map, from a search that has ended and has measured its frame there
 * (answer_intervals.c). The search is left at its point. If it took the items' ease as given,
 * `pooled` is the one that summed it out, and no weight is surer than there. */
TBN_MUST_CHECK tbn_status tbn_answer_intervals(tbn_answer_search *search, tbn_answer_search *pooled,
                                               tbn_answers *answers, tbn_memory_map *map);

#endif
