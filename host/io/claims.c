#include "io/claims.h"

#include <string.h>
#include <unistd.h>

#include <tallybn/output.h>

#include "base/memory.h"

struct tbn_claim {
    dev_t device;
    ino_t inode;
    tbn_use use;
};

tbn_status tbn_claim_file(tbn_context *context, const struct stat *file, const char *name,
                          tbn_use use) {
    tbn_claims *claims = tbn_context_claims(context);
    if (!claims->kept || !S_ISREG(file->st_mode)) return TBN_OK;
    /* A new file may have the number of one that was replaced, so the latest claim holds. */
    for (size_t i = claims->count; use != TBN_USE_MADE && i-- > 0;) {
        const struct tbn_claim *claim = &claims->items[i];
        if (claim->device != file->st_dev || claim->inode != file->st_ino) continue;
        if (claim->use == use) return TBN_OK;
        if (claim->use == TBN_USE_MADE)
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                            "%s already holds another output; give each its own name", name);
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the output would replace %s, which is being read; give another name",
                        name);
    }
    TBN_TRY(TBN_RESERVE(context, claims->items, claims->capacity, claims->count + 1));
    claims->items[claims->count++] = (struct tbn_claim){file->st_dev, file->st_ino, use};
    return TBN_OK;
}

tbn_status tbn_output_plan(tbn_context *context, const char *path) {
    const bool standard = !path || strcmp(path, "-") == 0;
    struct stat file;
    tbn_context_claims(context)->kept = true;
    if ((standard ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) != 0) return TBN_OK;
    return tbn_claim_file(context, &file, standard ? "standard output" : path, TBN_USE_REPLACE);
}
