#include "io/claims.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

struct tbn_claim {
    dev_t device;
    ino_t inode;
    tbn_use use;
    char entry[NAME_MAX + 1];
};

static tbn_status add(tbn_context *context, const struct tbn_claim *claim) {
    tbn_claims *claims = tbn_context_claims(context);
    TBN_TRY(TBN_RESERVE(context, claims->items, claims->capacity, claims->count + 1));
    claims->items[claims->count++] = *claim;
    return TBN_OK;
}

static tbn_status refuse_shared(tbn_context *context, const char *name) {
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                    "%s is also the file of another output; give each its own name", name);
}

tbn_status tbn_claim_file(tbn_context *context, const struct stat *file, const char *name,
                          tbn_use use) {
    const tbn_claims *claims = tbn_context_claims(context);
    if (!claims->kept || !S_ISREG(file->st_mode)) return TBN_OK;
    /* A new file may have the number of one that was replaced, so the latest claim holds. */
    for (size_t i = claims->count; use != TBN_USE_MADE && i-- > 0;) {
        const struct tbn_claim *claim = &claims->items[i];
        if (claim->device != file->st_dev || claim->inode != file->st_ino) continue;
        if (claim->use == TBN_USE_PLANNED) continue;
        if (claim->use == use) return TBN_OK;
        if (claim->use == TBN_USE_MADE) return refuse_shared(context, name);
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the output would replace %s, which is being read; give another name",
                        name);
    }
    return add(context, &(struct tbn_claim){file->st_dev, file->st_ino, use, ""});
}

tbn_status tbn_claim_place(tbn_context *context, const struct stat *place, const char *entry,
                           const char *name) {
    const tbn_claims *claims = tbn_context_claims(context);
    struct tbn_claim own = {place->st_dev, place->st_ino, TBN_USE_PLANNED, ""};
    (void)snprintf(own.entry, sizeof own.entry, "%s", entry);
    for (size_t i = 0; i < claims->count; i++) {
        const struct tbn_claim *claim = &claims->items[i];
        if (claim->use == own.use && claim->device == own.device && claim->inode == own.inode &&
            strcmp(claim->entry, own.entry) == 0)
            return refuse_shared(context, name);
    }
    return add(context, &own);
}
