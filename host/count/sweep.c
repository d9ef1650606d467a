#include "count/sweep.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/subsets.h"
#include "count/margins.h"
#include "count/planner.h"

/* A place in the order of runs. */
typedef struct cursor {
    uint32_t *base;
    bool ended;
} cursor;

/* Runs that are planned, and then consumed, together. */
typedef struct block {
    tbn_sum *sums;
    size_t run_count;
    uint64_t passes; /* that must have been delivered for its sums to be whole */
} block;

typedef struct sweeper {
    tbn_view *view;
    const tbn_sweep *sweep;
    uint32_t base_size;
    size_t block_size; /* sums */
    uint32_t *functions;
    tbn_request *requests;
    cursor planned, consumed;
    block blocks[2];
} sweeper;

static tbn_run run_at(const sweeper *s, const cursor *place) {
    const uint32_t first = s->base_size ? place->base[s->base_size - 1] + 1 : 0;
    return (tbn_run){
        {place->base, s->base_size}, first, s->sweep->size ? s->view->column_count - first : 1};
}

static void advance(const sweeper *s, cursor *place) {
    place->ended = !tbn_subset_next(place->base, s->base_size, s->view->column_count - 1);
}

static tbn_status plan_run(sweeper *s, const tbn_run *run, tbn_sum *sums) {
    const tbn_sweep *sweep = s->sweep;
    const uint32_t without = sweep->size ? TBN_NO_COLUMN : 0; /* the empty set is {0} less 0 */
    TBN_TRY(sweep->choose(sweep->data, run, s->functions));
    tbn_group group = {run->base, s->requests, 0, true, sums};
    for (uint32_t i = 0, tag = 0; i < run->count; i++) {
        for (const uint32_t end = tag + sweep->width; tag < end; tag++) {
            s->requests[group.count] =
                (tbn_request){run->first + i, without, s->functions[tag], tag};
            group.count += s->functions[tag] != TBN_ABSENT;
        }
    }
    return tbn_plan(s->view, &group);
}

static tbn_status plan_block(sweeper *s, block *next) {
    next->run_count = 0;
    for (size_t used = 0; !s->planned.ended && used + next->run_count < s->block_size;) {
        const tbn_run run = run_at(s, &s->planned);
        TBN_TRY(plan_run(s, &run, next->sums + used));
        used += (size_t)run.count * s->sweep->width;
        next->run_count++;
        advance(s, &s->planned);
    }
    TBN_TRY(tbn_queue_flush(s->view));
    next->passes = s->view->residence->queue.launched;
    return TBN_OK;
}

static tbn_status consume_block(sweeper *s, const block *ready) {
    TBN_TRY(tbn_queue_wait(s->view, ready->passes));
    for (size_t i = 0, used = 0; i < ready->run_count; i++) {
        const tbn_run run = run_at(s, &s->consumed);
        TBN_TRY(s->sweep->consume(s->sweep->data, &run, ready->sums + used));
        used += (size_t)run.count * s->sweep->width;
        advance(s, &s->consumed);
    }
    return TBN_OK;
}

static tbn_status run_blocks(sweeper *s) {
    tbn_context *context = s->view->context;
    const size_t longest_run = (size_t)s->view->column_count * s->sweep->width;
    const double all = tbn_subset_count(s->view->column_count, s->sweep->size) * s->sweep->width;
    s->block_size = (size_t)TBN_MIN((double)tbn_queue_pass_size(s->view), 2 * all);
    TBN_TRY(TBN_ALLOCATE_BULK(context, s->functions, longest_run));
    TBN_TRY(TBN_ALLOCATE_BULK(context, s->requests, longest_run));
    TBN_TRY(TBN_ALLOCATE(context, s->planned.base, s->base_size));
    TBN_TRY(TBN_ALLOCATE(context, s->consumed.base, s->base_size));
    for (size_t i = 0; i < TBN_COUNT_OF(s->blocks); i++)
        TBN_TRY(TBN_ALLOCATE_BULK(context, s->blocks[i].sums, s->block_size + longest_run));
    tbn_subset_first(s->planned.base, s->base_size);
    tbn_subset_first(s->consumed.base, s->base_size);
    /* One block is consumed while the device counts the next. */
    for (size_t i = 0; !s->consumed.ended; i++) {
        TBN_TRY(plan_block(s, &s->blocks[i % 2]));
        TBN_TRY(consume_block(s, &s->blocks[(i + 1) % 2]));
    }
    return TBN_OK;
}

tbn_status tbn_sweep_run(tbn_view *view, const tbn_sweep *sweep) {
    sweeper s = {.view = view, .sweep = sweep, .base_size = TBN_MAX(sweep->size, 1) - 1};
    TBN_TRY(tbn_queue_begin(view, (tbn_cell_reader){0}));
    const tbn_status status = tbn_queue_end(view, run_blocks(&s));
    free(s.functions);
    free(s.requests);
    free(s.planned.base);
    free(s.consumed.base);
    free(s.blocks[0].sums);
    free(s.blocks[1].sums);
    return status;
}

tbn_status tbn_sweep_prepare(tbn_view *view, uint32_t size) {
    TBN_TRY(tbn_queue_begin(view, (tbn_cell_reader){0}));
    return tbn_queue_end(view, tbn_margins_extend(view, tbn_margins_worthwhile(view, size)));
}
