#include "count/sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/subsets.h"
#include "count/dispatch.h"
#include "count/margins.h"

/* A place in the order of runs. */
typedef struct cursor {
    uint32_t *base;
    size_t rank; /* of its first set */
    bool ended;
} cursor;

/* Runs that are planned, and then consumed, together. */
typedef struct block {
    tbn_sum *sums;
    size_t run_count;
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
    const size_t end = s->sweep->window.end;
    place->rank += run_at(s, place).count;
    place->ended = !tbn_subset_next(place->base, s->base_size, s->view->column_count - 1) ||
                   (end > 0 && place->rank >= end);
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
    return tbn_dispatch_plan(s->view, &group);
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
    return TBN_OK;
}

static tbn_status consume_block(sweeper *s, const block *ready) {
    for (size_t i = 0, used = 0; i < ready->run_count; i++) {
        const tbn_run run = run_at(s, &s->consumed);
        TBN_TRY(s->sweep->consume(s->sweep->data, &run, ready->sums + used));
        used += (size_t)run.count * s->sweep->width;
        advance(s, &s->consumed);
    }
    return TBN_OK;
}

/* One block is consumed while the devices count the next. */
static tbn_status run_blocks(void *data) {
    sweeper *s = data;
    memcpy(s->planned.base, s->consumed.base, s->base_size * sizeof *s->planned.base);
    s->planned.rank = s->consumed.rank;
    s->planned.ended = s->consumed.ended;
    s->blocks[1].run_count = 0;
    for (size_t i = 0; !s->consumed.ended; i++) {
        TBN_TRY(plan_block(s, &s->blocks[i % 2]));
        TBN_TRY(tbn_dispatch_advance(s->view));
        TBN_TRY(consume_block(s, &s->blocks[(i + 1) % 2]));
    }
    return TBN_OK;
}

static tbn_status run_sweep(sweeper *s) {
    tbn_context *context = s->view->context;
    const size_t longest_run = (size_t)s->view->column_count * s->sweep->width;
    const double all = tbn_subset_count(s->view->column_count, s->sweep->size) * s->sweep->width;
    for (const tbn_view *twin = s->view; twin; twin = twin->twin)
        s->block_size += tbn_queue_pass_size(twin);
    s->block_size = (size_t)TBN_MIN((double)s->block_size, 2 * all);
    TBN_TRY(TBN_ALLOCATE_BULK(context, s->functions, longest_run));
    TBN_TRY(TBN_ALLOCATE_BULK(context, s->requests, longest_run));
    TBN_TRY(TBN_ALLOCATE(context, s->planned.base, s->base_size));
    TBN_TRY(TBN_ALLOCATE(context, s->consumed.base, s->base_size));
    for (size_t i = 0; i < TBN_COUNT_OF(s->blocks); i++)
        TBN_TRY(TBN_ALLOCATE_BULK(context, s->blocks[i].sums, s->block_size + longest_run));
    tbn_subset_first(s->consumed.base, s->base_size);
    while (s->consumed.rank + run_at(s, &s->consumed).count <= s->sweep->window.first)
        advance(s, &s->consumed);
    return tbn_dispatch(s->view, (tbn_cell_reader){0}, run_blocks, s);
}

tbn_status tbn_sweep_run(tbn_view *view, const tbn_sweep *sweep) {
    sweeper s = {.view = view, .sweep = sweep, .base_size = TBN_MAX(sweep->size, 1) - 1};
    const tbn_status status = run_sweep(&s);
    free(s.functions);
    free(s.requests);
    free(s.planned.base);
    free(s.consumed.base);
    free(s.blocks[0].sums);
    free(s.blocks[1].sums);
    return status;
}

typedef struct preparation {
    tbn_view *view;
    uint32_t size;
} preparation;

static tbn_status extend_margins(void *data) {
    const preparation *p = data;
    for (tbn_view *twin = p->view; twin; twin = twin->twin)
        TBN_TRY(tbn_margins_extend(twin, tbn_margins_worthwhile(twin, p->size)));
    return TBN_OK;
}

tbn_status tbn_sweep_prepare(tbn_view *view, uint32_t size) {
    return tbn_dispatch(view, (tbn_cell_reader){0}, extend_margins, &(preparation){view, size});
}
