/* Counts any list of families, after finding those that can share their work. */
#ifndef TBN_COUNT_BATCH_H
#define TBN_COUNT_BATCH_H

#include <tallybn/score.h>

#include "count/view.h"

/* A batch has at most this many families, which bounds its memory. */
enum { TBN_BATCH_LIMIT = 1 << 19 };

/* Family i has the functions 2 i, for its whole table, and 2 i + 1, for that of its parents or
 * TBN_ABSENT; `sums` is numbered likewise. When cells are read, both are NULL and a tag is 2 i. */
typedef struct tbn_batch {
    const tbn_family *families;
    size_t count;
    const uint32_t *functions;
    tbn_sum *sums;
    tbn_cell_reader reader;
} tbn_batch;

/* The families have been checked. A reader may be given a family's cells more than once. */
TBN_MUST_CHECK tbn_status tbn_batch_run(tbn_view *view, const tbn_batch *batch);

/* Refuses a column that the view lacks or that is repeated. `noun` is "family" or "set". */
TBN_MUST_CHECK tbn_status tbn_families_check(const tbn_view *view, const tbn_family *families,
                                             size_t count, size_t first_number, const char *noun);

/* The child comes last. */
static inline uint32_t tbn_family_member(const tbn_family *family, size_t i) {
    return i < family->parent_count ? family->parents[i] : family->child;
}

/* Of the child and parents as one set. */
static inline tbn_digest tbn_family_digest(const tbn_view *view, const tbn_family *family) {
    tbn_digest digest = view->facts[family->child].digest;
    for (size_t i = 0; i < family->parent_count; i++)
        digest += view->facts[family->parents[i]].digest;
    return digest;
}

#endif
