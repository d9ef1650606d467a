#include "search/search.h"

#include "base/memory.h"
#include "search/listing.h"

/* With no limit on parents, independent nodes try every set by default if it takes only this. */
#define UNLIMITED_WORK 1e9

#define PLACE(file, name, stop) PLACE_##file,
#define ROW(file, name, stop) {name, tbn_search_##file, stop},
enum { TBN_SEARCHES(PLACE) };
static const tbn_search searches[] = {TBN_SEARCHES(ROW)};

const char *tbn_search_name(size_t index) {
    return index < TBN_COUNT_OF(searches) ? searches[index].name : NULL;
}

const char *tbn_stop_name(tbn_stop stop) {
    switch (stop) {
    case TBN_STOP_LOCAL_OPTIMUM: return "local optimum";
    case TBN_STOP_WORK_DONE: return "work done";
    case TBN_STOP_OPTIMUM: return "optimum";
    case TBN_STOP_TIME_LIMIT: return "time limit";
    case TBN_STOP_INTERRUPTED: return "interrupted";
    }
    return NULL;
}

tbn_status tbn_search_find(tbn_context *context, const char *name, const tbn_search **search) {
    for (*search = searches; *search < searches + TBN_COUNT_OF(searches); ++*search)
        if (strcmp(name, (*search)->name) == 0) return TBN_OK;
    tbn_set_message(context, "no search is named '%s'; the searches are", name);
    for (size_t i = 0; i < TBN_COUNT_OF(searches); i++)
        tbn_set_message(context, "%s%s %s", tbn_context_message(context), i ? "," : "",
                        searches[i].name);
    return TBN_ERROR_ARGUMENT;
}

const tbn_search *tbn_search_default(const tbn_problem *problem) {
    double families, work;
    if (tbn_independent_size(problem, &families, &work)) {
        if (problem->constraints->max_parents + 1 < problem->node_count)
            return &searches[PLACE_exact];
        const double allowance = TBN_MAX(problem->budget, problem->effort * UNLIMITED_WORK);
        return &searches[work <= allowance ? PLACE_exact : PLACE_order];
    }
    const bool small =
        problem->child_count <= 20 &&
        tbn_listing_work(problem, tbn_listing_depth(problem, true)) <= problem->budget;
    return &searches[small ? PLACE_exact : PLACE_order];
}
