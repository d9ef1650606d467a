#include "learn/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/share.h"

#define NO_RESULT UINT32_MAX /* in place of a number: the member has stopped early */

/* What a member sends before the arrays of a result. Its pointers mean nothing to another. */
typedef struct heading {
    uint32_t number, search;
    size_t arc_count;
    tbn_learned learned;
} heading;

static void put_result(tbn_share *share, uint32_t number, const tbn_learned *learned) {
    const tbn_graph *graph = learned->graph;
    heading head = {number, 0, tbn_graph_arc_count(graph), *learned};
    while (tbn_search_name(head.search) &&
           strcmp(tbn_search_name(head.search), learned->search) != 0)
        head.search++;
    tbn_share_put(share, &head, sizeof head);
    tbn_share_put(share, graph->arcs, head.arc_count * sizeof *graph->arcs);
    tbn_share_put(share, learned->reversible, head.arc_count * sizeof *learned->reversible);
    tbn_share_put(share, learned->node_scores, graph->node_count * sizeof *learned->node_scores);
}

static tbn_status get_result(const tbn_job *job, tbn_share *share, const heading *head,
                             tbn_learned *learned) {
    const size_t count = head->arc_count;
    *learned = (tbn_learned){.score = head->learned.score,
                             .prior = head->learned.prior,
                             .rows = head->learned.rows,
                             .families = head->learned.families,
                             .search = tbn_search_name(head->search),
                             .stopped = head->learned.stopped};
    tbn_arc *arcs;
    TBN_TRY(TBN_ALLOCATE(job->context, learned->reversible, count));
    TBN_TRY(TBN_ALLOCATE(job->context, learned->node_scores, job->node_count));
    TBN_TRY(TBN_ALLOCATE(job->context, arcs, count));
    tbn_share_get(share, arcs, count * sizeof *arcs);
    tbn_share_get(share, learned->reversible, count * sizeof *learned->reversible);
    tbn_share_get(share, learned->node_scores, job->node_count * sizeof *learned->node_scores);
    const tbn_status status = tbn_graph_create(job->context, (const char *const *)job->nodes->names,
                                               job->node_count, arcs, count, &learned->graph);
    free(arcs);
    return status;
}

static tbn_status take(tbn_series *series, uint32_t number, tbn_learned **learned) {
    series->families += (*learned)->families;
    if (number == 0) series->search = (*learned)->search;
    if (tbn_stop_is_early((*learned)->stopped)) series->stopped = (*learned)->stopped;
    return series->take(series->data, number, learned);
}

/* A member's first search has the whole time limit, so that it always has a result. */
static tbn_status run_own(tbn_series *series, const tbn_learn_options *options, tbn_share *share) {
    const double deadline = options->time_limit > 0 ? tbn_now() + options->time_limit : INFINITY;
    tbn_learn_options own = *options;
    for (size_t number = share->first; number < series->count; number += share->step) {
        if (number > share->first && (own.time_limit = deadline - tbn_now()) <= 0)
            series->stopped = TBN_STOP_TIME_LIMIT;
        if (tbn_stop_is_early(series->stopped)) break;
        tbn_progress(share->context, series->task, number, series->count);
        const bool allowed = tbn_allow_progress(share->context, false);
        tbn_learned *learned = NULL;
        tbn_status status = series->run(series->data, (uint32_t)number, &own, &learned);
        tbn_allow_progress(share->context, allowed);
        if (status == TBN_OK && learned) {
            put_result(share, (uint32_t)number, learned);
            status = take(series, (uint32_t)number, &learned);
        }
        tbn_learned_destroy(learned);
        if (status != TBN_CANCELLED || number == 0)
            TBN_TRY(status);
        else
            series->stopped = TBN_STOP_INTERRUPTED;
    }
    const heading last = {.number = NO_RESULT, .learned.stopped = series->stopped};
    if (tbn_stop_is_early(series->stopped)) tbn_share_put(share, &last, sizeof last);
    return TBN_OK;
}

static tbn_status take_shared(const tbn_job *job, tbn_series *series, tbn_share *share) {
    heading head;
    tbn_share_get(share, &head, sizeof head);
    if (head.number == NO_RESULT) {
        series->stopped = head.learned.stopped;
        return TBN_OK;
    }
    tbn_learned *learned;
    TBN_TRY(TBN_ALLOCATE(job->context, learned, 1));
    tbn_status status = get_result(job, share, &head, learned);
    if (status == TBN_OK) status = take(series, head.number, &learned);
    tbn_learned_destroy(learned);
    return status;
}

tbn_status tbn_series_run(tbn_job *job, const tbn_learn_options *options, tbn_series *series) {
    series->stopped = TBN_STOP_WORK_DONE;
    tbn_share share = tbn_share_begin(job->context, true);
    if (share.step > 1) share.digest = tbn_table_digest(job->table) + job->node_count;
    tbn_status status = tbn_share_exchange(&share, run_own(series, options, &share));
    while (status == TBN_OK && tbn_share_has_more(&share))
        status = take_shared(job, series, &share);
    tbn_share_release(&share);
    return status;
}
