/* Numbered tasks, shared among the members of the context's team. A member does its own tasks, and
 * puts their results. After the exchange it gets what the others have put:
 *
 *     tbn_share share = tbn_share_begin(context, true);
 *     for (size_t task = share.first; task < count; task += share.step) ... tbn_share_put ...
 *     status = tbn_share_exchange(&share, status);
 *     while (status == TBN_OK && tbn_share_has_more(&share)) ... tbn_share_get ...
 *     tbn_share_release(&share);
 *
 * So the outcome must not depend on the order of the results. Every member must reach the same
 * exchanges, whatever its clock says. With no team, nothing is copied. */
#ifndef TBN_BASE_SHARE_H
#define TBN_BASE_SHARE_H

#include "base/context.h"

typedef struct tbn_share {
    tbn_context *context;
    size_t first, step;
    uint64_t digest; /* set it if `step` > 1: of the data, which all members must have alike */
    bool out_of_memory;
    unsigned char *bytes;
    size_t size, capacity, taken;
} tbn_share;

/* Unless `wanted`, or within a task of another share, this member takes every task. */
tbn_share tbn_share_begin(tbn_context *context, bool wanted);
void tbn_share_put(tbn_share *share, const void *bytes, size_t size);

/* Call it once. `status` is that of this member's tasks; a failure is returned with no exchange. */
TBN_MUST_CHECK tbn_status tbn_share_exchange(tbn_share *share, tbn_status status);

bool tbn_share_has_more(const tbn_share *share);

/* Copies the next bytes, which a put of the same size has left. */
void tbn_share_get(tbn_share *share, void *bytes, size_t size);
void tbn_share_release(tbn_share *share);

#endif
