/* tbn_scorer_score_all: streams every family up to a number of parents, in blocks. */
#include <stdlib.h>

#include "base/subsets.h"
#include "count/sweep.h"
#include "score/evaluate.h"

#define MOST_FAMILIES 1e15

enum { BLOCK_FAMILIES = 2048, BATCH_FAMILIES = 1 << 16, BLOCKS_PER_REPORT = 64 };

typedef struct stream {
    tbn_scorer *scorer;
    tbn_score_callback callback;
    void *data;
    uint32_t size;
    size_t sets, families; /* in the block so far */
    uint32_t *columns;
    double *scores;
    uint64_t blocks, done, total;
} stream;

static tbn_status send_block(stream *s) {
    if (s->families == 0) return TBN_OK;
    const tbn_score_block block = {s->sets, s->size, s->columns, s->scores};
    s->done += s->families;
    s->sets = s->families = 0;
    if (++s->blocks % BLOCKS_PER_REPORT == 0 || s->done == s->total)
        tbn_progress(s->scorer->context, "scoring families", s->done, s->total);
    return s->callback(s->data, &block);
}

static tbn_status add_run(void *data, const tbn_scored_run *run) {
    stream *s = data;
    const size_t size = s->size, count = run->count * size;
    uint32_t *columns = s->columns + s->families;
    double *scores = s->scores + s->families;
    for (size_t k = 0; k < run->base.size; k++)
        for (size_t i = k; i < count; i += size) columns[i] = run->base.columns[k];
    for (uint32_t i = 0; i < run->count; i++) columns[(i + 1) * size - 1] = run->first + i;
    for (size_t i = 0; i < count; i++) scores[i] = tbn_value_to_nats(run->values[i]);
    s->sets += run->count;
    s->families += count;
    s->scorer->family_count += count;
    return s->families < BLOCK_FAMILIES ? TBN_OK : send_block(s);
}

/* For when the lattice would not fit: the families are listed, a batch at a time. */
static tbn_status score_in_batches(stream *s, size_t capacity) {
    tbn_context *context = s->scorer->context;
    const uint32_t size = s->size;
    uint32_t *set = NULL, *parents = NULL;
    tbn_family *families = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, set, size));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, parents, capacity * (size - 1)));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, families, capacity));
    tbn_subset_first(set, size);
    for (bool more = true; more;) {
        for (; more && s->families + size <= capacity;
             more = tbn_subset_next(set, size, s->scorer->view->column_count)) {
            s->sets++;
            for (size_t member = 0; member < size; member++, s->families++) {
                uint32_t *own = parents + s->families * (size - 1);
                for (size_t k = 0; k + 1 < size; k++) own[k] = set[k + (k >= member)];
                families[s->families] = (tbn_family){set[member], size - 1, own};
                s->columns[s->families] = set[member];
            }
        }
        TBN_TRY_GOTO(
            tbn_evaluate(s->scorer, families, s->families, (tbn_results){.nats = s->scores}));
        TBN_TRY_GOTO(send_block(s));
    }
done:
    free(set);
    free(parents);
    free(families);
    return status;
}

static tbn_status score_sizes(stream *s, uint32_t largest) {
    tbn_view *view = s->scorer->view;
    double total = 0;
    for (uint32_t size = 1; size <= largest && total < MOST_FAMILIES; size++)
        total += size * tbn_subset_count(view->column_count, size);
    if (total >= MOST_FAMILIES)
        return TBN_FAIL(view->context, TBN_ERROR_LIMIT,
                        "%u columns make more than 1e15 families of up to %u parents",
                        view->column_count, largest - 1);
    s->total = (uint64_t)total;
    const size_t capacity = BATCH_FAMILIES + (size_t)view->column_count * largest;
    TBN_TRY(TBN_ALLOCATE(view->context, s->columns, capacity));
    TBN_TRY(TBN_ALLOCATE(view->context, s->scores, capacity));
    if (tbn_lattice_fits(s->scorer, largest)) TBN_TRY(tbn_sweep_prepare(view, largest));
    for (s->size = 1; s->size <= largest; s->size++) {
        TBN_TRY(tbn_lattice_fits(s->scorer, s->size)
                    ? tbn_lattice_score(s->scorer, s->size, (tbn_window){0}, add_run, s)
                    : score_in_batches(s, capacity));
        TBN_TRY(send_block(s));
    }
    return TBN_OK;
}

tbn_status tbn_scorer_score_all(tbn_scorer *scorer, uint32_t max_parents,
                                tbn_score_callback callback, void *data) {
    stream s = {.scorer = scorer, .callback = callback, .data = data};
    const tbn_phase phase = tbn_enter_phase(scorer->context, TBN_PHASE_COMPUTE);
    const tbn_status status =
        score_sizes(&s, TBN_MIN(max_parents, scorer->view->column_count - 1) + 1);
    tbn_enter_phase(scorer->context, phase);
    free(s.columns);
    free(s.scores);
    return status;
}
