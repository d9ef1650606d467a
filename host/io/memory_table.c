/* Reads a table to fit a memory to, or to match a stored one. */
#include <stdlib.h>

#include "base/memory.h"
#include "memory/memory.h"
#include "model/model.h"

static tbn_status start_reading(tbn_context *context, const tbn_read_options *reading,
                                tbn_read_options *asked) {
    TBN_TRY(
        tbn_check_options_size(context, reading->size, sizeof *reading, "tbn_read_options_init"));
    *asked = *reading;
    asked->keep_gaps = true;
    if (reading->columns.count)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a memory takes no --columns; it reads its --target and --inputs");
    if (reading->gaps == TBN_GAPS_DROP)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a memory takes no --gaps drop; it uses every step whose target is known");
    return TBN_OK;
}

/* Points `list` at a copy of itself with those of two names that are not NULL. Free `items`. */
static tbn_status extend(tbn_context *context, tbn_strings *list, const char *first,
                         const char *second, const char ***items) {
    TBN_TRY(TBN_ALLOCATE(context, *items, list->count + 2));
    for (size_t i = 0; i < list->count; i++) (*items)[i] = list->items[i];
    if (first) (*items)[list->count++] = first;
    if (second) (*items)[list->count++] = second;
    list->items = *items;
    return TBN_OK;
}

tbn_status tbn_table_read_to_remember(tbn_context *context, const char *path,
                                      const tbn_read_options *reading,
                                      const tbn_memory_options *options, tbn_table **table) {
    *table = NULL;
    tbn_read_options asked;
    TBN_TRY(tbn_memory_options_check(context, options));
    TBN_TRY(start_reading(context, reading, &asked));
    /* An answer log's times only order it, unless it has a step. */
    asked.events |= options->link == TBN_LINK_GUESS_FORGET && !asked.step;
    if (!asked.time && !asked.events)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "name the column of times with --time, or say with --events that the rows "
                        "are in order");
    const char **lists[3] = {0};
    tbn_status status;
    asked.columns = options->inputs;
    TBN_TRY_GOTO(extend(context, &asked.columns, options->target, NULL, &lists[0]));
    TBN_TRY_GOTO(extend(context, &asked.columns, options->item, options->group, &lists[1]));
    TBN_TRY_GOTO(extend(context, &asked.items, options->item, options->group, &lists[2]));
    asked.keep = asked.columns;
    /* An answer log's whole numbers are more often codes than amounts. */
    asked.tidy = options->link == TBN_LINK_LINEAR;
    asked.find_items = options->link == TBN_LINK_GUESS_FORGET && !options->item;
    status = tbn_table_read(context, path, &asked, table);
done:
    for (size_t i = 0; i < TBN_COUNT_OF(lists); i++) free((void *)lists[i]);
    return status;
}

tbn_status tbn_table_read_for_memory(tbn_context *context, const char *path,
                                     const tbn_read_options *reading, const tbn_memory *memory,
                                     tbn_table **table) {
    *table = NULL;
    tbn_read_options asked;
    TBN_TRY(start_reading(context, reading, &asked));
    const tbn_answers *answers = memory->answers;
    const tbn_table_column *columns = memory->variables->columns;
    const char **list;
    TBN_TRY(extend(context, &asked.items,
                   answers && answers->item ? columns[answers->item].name : NULL,
                   answers && answers->group ? columns[answers->group].name : NULL, &list));
    /* Matching asks a model only for its variables, its settings and how its rows were ordered. */
    tbn_setting marks = {"missing_marks", memory->missing_marks};
    tbn_dynamics order = {.variable_count = memory->variables->column_count,
                          .time = memory->time,
                          .id = memory->id,
                          .step = memory->step,
                          .events = memory->events};
    const tbn_model bare = {
        .variables = memory->variables, .settings = &marks, .setting_count = 1, .dynamics = &order};
    const tbn_status status =
        tbn_table_read_for_model(context, path, &asked, &bare, TBN_MATCH_NODES, table);
    free((void *)list);
    return status;
}
