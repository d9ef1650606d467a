#include "base/share.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

tbn_status tbn_team_join(tbn_context *context, const tbn_team *team) {
    if (team->member >= team->member_count || !team->broadcast)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a team needs a broadcast, and member %u must be below its count, %u",
                        team->member, team->member_count);
    tbn_context_membership(context)->team = *team;
    return TBN_OK;
}

tbn_share tbn_share_begin(tbn_context *context, bool wanted) {
    tbn_membership *own = tbn_context_membership(context);
    if (!wanted || own->sharing || own->team.member_count < 2)
        return (tbn_share){.context = context, .step = 1};
    own->sharing = true;
    return (tbn_share){
        .context = context, .first = own->team.member, .step = own->team.member_count};
}

void tbn_share_put(tbn_share *share, const void *bytes, size_t size) {
    if (share->step == 1 || size == 0) return;
    share->out_of_memory |= !TBN_MAKE_ROOM(share->bytes, share->capacity, share->size + size);
    if (share->out_of_memory) return;
    memcpy(share->bytes + share->size, bytes, size);
    share->size += size;
}

static tbn_status broadcast(const tbn_share *share, uint32_t from, void *bytes, size_t size) {
    const tbn_team *team = &tbn_context_membership(share->context)->team;
    const tbn_status status = size ? team->broadcast(team->data, from, bytes, size) : TBN_OK;
    if (status == TBN_OK) return TBN_OK;
    return TBN_FAIL(share->context, status, "cannot share results with the other processes");
}

/* The others' bytes are put after this member's own. */
tbn_status tbn_share_exchange(tbn_share *share, tbn_status status) {
    if (share->step == 1) return status;
    tbn_context_membership(share->context)->sharing = false;
    TBN_TRY(status);
    if (share->out_of_memory) return TBN_NO_MEMORY(share->context);
    share->taken = share->size;
    for (uint32_t from = 0; from < share->step; from++) {
        const bool sends = from == share->first;
        uint64_t heading[] = {share->taken, share->digest};
        TBN_TRY(broadcast(share, from, heading, sizeof heading));
        if (heading[1] != share->digest)
            return TBN_FAIL(share->context, TBN_ERROR_INPUT,
                            "processes %u and %zu have read different tables", from, share->first);
        const size_t size = heading[0];
        TBN_TRY(TBN_RESERVE(share->context, share->bytes, share->capacity,
                            share->size + (sends ? 0 : size)));
        TBN_TRY(broadcast(share, from, share->bytes + (sends ? 0 : share->size), size));
        if (!sends) share->size += size;
    }
    return TBN_OK;
}

bool tbn_share_has_more(const tbn_share *share) {
    return share->taken < share->size;
}

void tbn_share_get(tbn_share *share, void *bytes, size_t size) {
    memcpy(bytes, share->bytes + share->taken, size);
    share->taken += size;
}

void tbn_share_release(tbn_share *share) {
    free(share->bytes);
}
