#include "io/read_plan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "memory/answers.h"
#include "table/bins.h"
#include "table/spelling.h"

enum { DEFAULT_BINS = 4, MAX_HEADER_ROWS = 3 };

void tbn_read_options_init(tbn_read_options *options) {
    *options = (tbn_read_options){.size = sizeof *options,
                                  .skip = TBN_DETECT,
                                  .header = TBN_DETECT,
                                  .footer = TBN_DETECT,
                                  .na = {tbn_missing_marks, TBN_MISSING_MARK_COUNT},
                                  .bins = DEFAULT_BINS};
}

#define REFUSE(...) TBN_FAIL(context, TBN_ERROR_ARGUMENT, __VA_ARGS__)

static tbn_status check_declaration(tbn_context *context, const tbn_declaration *given) {
    if (!given->name) return REFUSE("a declared column has no name");
    if ((given->labels || given->cuts) && given->state_count == 0)
        return REFUSE("column \"%s\" is declared with no states", given->name);
    for (uint32_t state = 0; given->labels && state < given->state_count; state++)
        if (!given->labels[state])
            return REFUSE("state %u of column \"%s\" has no label", state, given->name);
    for (uint32_t cut = 0; given->cuts && cut + 1 < given->state_count; cut++)
        if (!isfinite(given->cuts[cut]) || (cut > 0 && given->cuts[cut] <= given->cuts[cut - 1]))
            return REFUSE("the cut points of column \"%s\" must be finite and increase",
                          given->name);
    return TBN_OK;
}

tbn_status tbn_read_options_check(tbn_context *context, const tbn_read_options *options) {
    TBN_TRY(
        tbn_check_options_size(context, options->size, sizeof *options, "tbn_read_options_init"));
    if (options->separator && (strchr("\"\r\n", options->separator) || options->separator & 0x80))
        return REFUSE("the separator must be an ASCII character, and no quote or line end");
    if (options->decimal && !strchr(".,", options->decimal))
        return REFUSE("the decimal mark must be a point or a comma");
    if (options->header != TBN_DETECT && options->header > MAX_HEADER_ROWS)
        return REFUSE("a header has at most %d rows; pass over others with --skip",
                      MAX_HEADER_ROWS);
    if (options->bins < 2 || options->bins > TBN_MAX_BINS)
        return REFUSE("the number of bins must be from 2 to %d", TBN_MAX_BINS);
    if (options->spelling > TBN_SPELLING_FOLD || options->binning > TBN_BINNING_WIDTHS ||
        options->date_order > TBN_DATE_ORDER_YMD)
        return REFUSE("there is no such way of spelling, binning or writing dates");
    if (options->gaps > TBN_GAPS_STATE) return REFUSE("there is no such way with gaps");
    if (options->counts && options->weights)
        return REFUSE("give a column of counts or of survey weights, not both");
    if (options->step && (!options->time || options->events))
        return REFUSE("--step needs --time, and does not go with --events");
    if (options->id && !options->time && !options->events)
        return REFUSE("--id needs --time, or --events if each subject's rows are in order");
    for (size_t at = 0; at < options->declaration_count; at++)
        TBN_TRY(check_declaration(context, &options->declarations[at]));
    return TBN_OK;
}

typedef struct planner {
    tbn_context *context;
    const tbn_dictionary *names;
    tbn_column_plan *plans;
    tbn_scratch scratch;
} planner;

/* Sets `plan` to NULL for a name that the file lacks, and fails unless that is `optional`. */
static tbn_status find(planner *job, const char *name, bool optional, tbn_column_plan **plan) {
    const char *clean = tbn_spelling_clean(name, &job->scratch);
    if (!clean) return TBN_NO_MEMORY(job->context);
    const uint32_t column = tbn_dictionary_find_string(job->names, clean);
    *plan = column == TBN_NO_TEXT ? NULL : &job->plans[column];
    return *plan || optional ? TBN_OK : tbn_fail_unknown_column(job->context, job->names, name);
}

/* Sets the flag at `offset` in the plan of each column that is named. */
static tbn_status mark(planner *job, tbn_strings names, size_t offset) {
    for (size_t at = 0; at < names.count; at++) {
        tbn_column_plan *plan;
        TBN_TRY(find(job, names.items[at], false, &plan));
        if (plan) *(bool *)((char *)plan + offset) = true;
    }
    return TBN_OK;
}

static tbn_status mark_one(planner *job, const char *name, size_t offset) {
    return mark(job, (tbn_strings){&name, name != NULL}, offset);
}

/* A column that may be absent must not seem so only because the file spells its name otherwise. */
static tbn_status check_absent(planner *job, const char *name) {
    const char *key = tbn_spelling_key(name, &job->scratch);
    char *wanted = key ? strdup(key) : NULL;
    uint32_t column = 0;
    for (; wanted && key && column < job->names->count; column++) {
        if (job->plans[column].declaration) continue;
        key = tbn_spelling_key(tbn_dictionary_text(job->names, column), &job->scratch);
        if (key && strcmp(key, wanted) == 0) break;
    }
    const bool done = wanted && key;
    free(wanted);
    if (!done) return TBN_NO_MEMORY(job->context);
    if (column == job->names->count) return TBN_OK;
    return TBN_FAIL(job->context, TBN_ERROR_INPUT,
                    "there is no column \"%s\"; is it \"%s\"? Rename that", name,
                    tbn_dictionary_text(job->names, column));
}

static tbn_status declare(planner *job, const tbn_read_options *options) {
    tbn_context *context = job->context;
    const bool optional = options->declared_only && options->allow_absent;
    tbn_column_plan *plan;
    for (size_t at = 0; at < options->declaration_count; at++) {
        const tbn_declaration *given = &options->declarations[at];
        TBN_TRY(find(job, given->name, optional, &plan));
        if (plan && plan->declaration)
            return REFUSE("column \"%s\" is declared twice", given->name);
        if (plan) plan->declaration = given;
    }
    for (size_t at = 0; optional && at < options->declaration_count; at++) {
        TBN_TRY(find(job, options->declarations[at].name, true, &plan));
        if (!plan) TBN_TRY(check_absent(job, options->declarations[at].name));
    }
    return TBN_OK;
}

static tbn_status settle(tbn_context *context, const tbn_read_options *options, const char *name,
                         tbn_column_plan *plan) {
    const int roles = plan->weights + plan->time + plan->id;
    if (options->find_items && !plan->dropped && !plan->bin && !roles && tbn_names_items(name))
        plan->chosen = plan->items = true;
    plan->keep |= plan->items;
    const bool kept = plan->keep || plan->bin || plan->categorical;
    const bool needed = options->declared_only && plan->declaration && !options->allow_absent;
    if (plan->dropped && (kept || needed || roles))
        return REFUSE("column \"%s\" is dropped, but also asked for", name);
    if (plan->bin && plan->items)
        return REFUSE("column \"%s\" holds labels, and cannot be binned", name);
    if (plan->bin && plan->categorical)
        return REFUSE("column \"%s\" cannot be both binned and categorical", name);
    if (roles > 1) return REFUSE("column \"%s\" can be only one of weights, time and id", name);
    if (roles && (kept || plan->declaration))
        return REFUSE("column \"%s\" cannot be both the %s and a variable", name,
                      plan->weights ? "weights"
                      : plan->time  ? "time"
                                    : "id");
    const bool chosen = options->columns.count == 0 || plan->chosen;
    plan->keep |= plan->chosen;
    plan->read = options->declared_only ? plan->declaration && (needed || chosen) : chosen;
    plan->read = roles || (plan->read && !plan->dropped);
    return TBN_OK;
}

tbn_status tbn_plan_columns(tbn_context *context, const tbn_read_options *options,
                            const tbn_head *head, tbn_column_plan *plans) {
    tbn_status status;
    planner job = {.context = context, .names = &head->names, .plans = plans};
    const char *weights = options->counts ? options->counts : options->weights;
    TBN_TRY_GOTO(mark(&job, options->columns, offsetof(tbn_column_plan, chosen)));
    TBN_TRY_GOTO(mark(&job, options->drop, offsetof(tbn_column_plan, dropped)));
    TBN_TRY_GOTO(mark(&job, options->keep, offsetof(tbn_column_plan, keep)));
    TBN_TRY_GOTO(mark(&job, options->bin, offsetof(tbn_column_plan, bin)));
    TBN_TRY_GOTO(mark(&job, options->items, offsetof(tbn_column_plan, items)));
    TBN_TRY_GOTO(mark(&job, options->categorical, offsetof(tbn_column_plan, categorical)));
    TBN_TRY_GOTO(mark_one(&job, weights, offsetof(tbn_column_plan, weights)));
    TBN_TRY_GOTO(mark_one(&job, options->time, offsetof(tbn_column_plan, time)));
    TBN_TRY_GOTO(mark_one(&job, options->id, offsetof(tbn_column_plan, id)));
    tbn_column_plan *regimes = NULL;
    if (options->interventions)
        TBN_TRY_GOTO(find(&job, options->interventions, options->allow_absent, &regimes));
    if (regimes && !(regimes->dropped && options->allow_absent))
        regimes->regimes = regimes->chosen = regimes->categorical = true;
    TBN_TRY_GOTO(declare(&job, options));
    for (uint32_t column = 0; column < head->names.count; column++)
        TBN_TRY_GOTO(
            settle(context, options, tbn_dictionary_text(&head->names, column), &plans[column]));
done:
    free(job.scratch.text);
    return status;
}
