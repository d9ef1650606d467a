#include "memory/answer_plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "memory/answers.h"
#include "model/columns.h"

enum { DEFAULT_LAGS = 64, MOST_VARIABLES = TBN_MAX_ANSWER_WEIGHTS + 3 };

#define REFUSE(...) TBN_FAIL(p->context, TBN_ERROR_INPUT, __VA_ARGS__)

typedef struct plan {
    tbn_context *context;
    const tbn_table *table;
    const tbn_memory_options *options;
    tbn_answers *answers;
    const tbn_table_column *columns[MOST_VARIABLES]; /* of the memory's variables */
    uint32_t count;
} plan;

bool tbn_names_items(const char *name) {
    static const char *const stems[] = {"item", "skill"};
    static const char *const endings[] = {"", "id", "name"};
    for (size_t i = 0; i < TBN_COUNT_OF(stems); i++) {
        if (strncasecmp(name, stems[i], strlen(stems[i])) != 0) continue;
        const char *ending = name + strlen(stems[i]);
        for (size_t j = 0; j < TBN_COUNT_OF(endings); j++)
            if (strcasecmp(ending + strspn(ending, " _.-"), endings[j]) == 0) return true;
    }
    return false;
}

/* ---- Columns ---- */

static tbn_status too_many(const plan *p, const char *name) {
    return TBN_FAIL(p->context, TBN_ERROR_LIMIT,
                    "with the states of \"%s\", the inputs need more than %d weights; if it holds "
                    "items or skills, name it with --item, and if amounts, with --bin",
                    name, TBN_MAX_ANSWER_WEIGHTS);
}

/* Sets `variable` to the column's place, which is new unless it already has one. */
static tbn_status add_variable(plan *p, const char *name, uint32_t *variable) {
    uint32_t index;
    TBN_TRY(tbn_table_find_column(p->context, p->table, name, &index));
    for (*variable = 0; *variable < p->count; ++*variable)
        if (p->columns[*variable] == &p->table->columns[index]) return TBN_OK;
    if (p->table->columns[index].state_count == 0) return REFUSE("column \"%s\" is empty", name);
    if (p->count == MOST_VARIABLES) return too_many(p, name);
    p->columns[p->count++] = &p->table->columns[index];
    return TBN_OK;
}

static tbn_status add_role(plan *p, const char *name, const char *role, uint32_t *variable) {
    const uint32_t before = p->count;
    TBN_TRY(add_variable(p, name, variable));
    if (p->count == before)
        return TBN_FAIL(p->context, TBN_ERROR_ARGUMENT,
                        "column \"%s\" can be only one of target, item and group", name);
    if (p->columns[*variable]->cuts)
        return REFUSE("the %s \"%s\" was binned; read it among the `items`", role, name);
    return TBN_OK;
}

static bool is_named(const char *name, const char *other) {
    return other && strcmp(name, other) == 0;
}

/* Looks among the inputs, or with `inputs` NULL among all columns. */
static tbn_status find_item(const plan *p, const tbn_strings *inputs, const char **item) {
    for (size_t i = 0; i < (inputs ? inputs->count : p->table->column_count); i++) {
        const char *name = inputs ? inputs->items[i] : p->table->columns[i].name;
        if (!tbn_names_items(name) || is_named(name, p->options->target) ||
            is_named(name, p->options->group))
            continue;
        if (*item)
            return REFUSE("either \"%s\" or \"%s\" may hold the items; choose with --item", *item,
                          name);
        *item = name;
    }
    if (*item) tbn_notice(p->context, "the items are those of column \"%s\"", *item);
    return TBN_OK;
}

static tbn_status add_roles(plan *p) {
    const char *item = p->options->item, *group = p->options->group;
    uint32_t target;
    TBN_TRY(add_variable(p, p->options->target, &target));
    if (!item) TBN_TRY(find_item(p, &p->options->inputs, &item));
    if (!item) TBN_TRY(find_item(p, NULL, &item));
    if (group && !item)
        return TBN_FAIL(p->context, TBN_ERROR_ARGUMENT, "--group needs the items: give --item");
    if (!item && !p->options->inputs.count)
        tbn_notice(p->context, "with no --item or --inputs, only earlier answers are used");
    if (item) TBN_TRY(add_role(p, item, "item", &p->answers->item));
    return group ? add_role(p, group, "group", &p->answers->group) : TBN_OK;
}

/* ---- Answers ---- */

static tbn_status find_right(const plan *p) {
    static const char *const rights[] = {"1",     "true",    "t",    "yes",    "y",
                                         "right", "correct", "pass", "success"};
    const tbn_table_column *target = p->columns[0];
    const char *given = p->options->right;
    if (target->state_count != 2)
        return REFUSE("the guess-forget link needs a target with two states, right and wrong, but "
                      "\"%s\" has %u",
                      target->name, target->state_count);
    bool right[2] = {false, false};
    for (size_t state = 0; state < 2; state++) {
        right[state] = is_named(target->labels[state], given);
        for (size_t i = 0; !given && i < TBN_COUNT_OF(rights); i++)
            right[state] |= strcasecmp(target->labels[state], rights[i]) == 0;
    }
    /* Coded 1 and 2, either may be the right one. */
    if (!given && is_named(target->labels[1], "2")) right[0] = false;
    p->answers->right = right[1];
    if (right[0] != right[1]) return TBN_OK;
    return REFUSE(
        "\"%s\" holds \"%s\" and \"%s\"; say which of those is a right answer with --right",
        target->name, target->labels[0], target->labels[1]);
}

/* The caller frees `counts`. */
static tbn_status count_states(const plan *p, uint32_t variable, size_t **counts) {
    const tbn_table_column *column = p->columns[variable];
    TBN_TRY(TBN_ALLOCATE(p->context, *counts, column->state_count));
    for (size_t row = 0; row < p->table->row_count; row++)
        if (!tbn_column_has_gap(column, row)) (*counts)[tbn_column_code(column, row)]++;
    return TBN_OK;
}

/* ---- Terms ---- */

static tbn_status add_term(const plan *p, tbn_answer_term term, uint32_t variable, uint32_t state) {
    tbn_answers *answers = p->answers;
    if (answers->parameter_count == TBN_TERM_STATE + TBN_MAX_ANSWER_WEIGHTS)
        return too_many(p, p->columns[variable ? variable : p->count - 1]->name);
    answers->parameters[answers->parameter_count++] =
        (tbn_answer_parameter){.term = term, .variable = variable, .state = state};
    return TBN_OK;
}

static tbn_status add_states(const plan *p, uint32_t variable) {
    const uint32_t state_count = p->columns[variable]->state_count;
    size_t *counts;
    TBN_TRY(count_states(p, variable, &counts));
    uint32_t commonest = 0;
    for (uint32_t state = 1; state < state_count; state++)
        if (counts[state] > counts[commonest]) commonest = state;
    tbn_status status = TBN_OK;
    for (uint32_t state = 0; status == TBN_OK && state < state_count; state++)
        if (state != commonest && counts[state])
            status = add_term(p, TBN_TERM_STATE, variable, state);
    free(counts);
    return status;
}

static tbn_status add_terms(plan *p) {
    const tbn_strings inputs = p->options->inputs;
    tbn_answers *answers = p->answers;
    TBN_TRY(TBN_ALLOCATE(p->context, answers->parameters, TBN_TERM_STATE + TBN_MAX_ANSWER_WEIGHTS));
    for (tbn_answer_term term = 0; term < TBN_TERM_STATE; term++) TBN_TRY(add_term(p, term, 0, 0));
    bool own = inputs.count == 0;
    for (size_t i = 0; i < inputs.count; i++) {
        const uint32_t before = p->count;
        uint32_t variable;
        TBN_TRY(add_variable(p, inputs.items[i], &variable));
        own |= variable == 0;
        if (variable == before) TBN_TRY(add_states(p, variable));
    }
    /* One learner who never rests has only their first few steps to show what a rest does. */
    const tbn_sequences *sequences = p->table->sequences;
    const tbn_table_column *practice = p->columns[answers->item];
    const bool rests = sequences->subject_count > 1 || sequences->gap_count || practice->gaps;
    for (tbn_answer_term term = TBN_TERM_SAME_PRACTICE; term <= TBN_TERM_LASTING_SUCCESS; term++) {
        bool wanted = answers->item;
        if (term == TBN_TERM_COMPETING_PRACTICE || term == TBN_TERM_COMPETING_SUCCESS)
            wanted = answers->group;
        if (term == TBN_TERM_SAME_SUCCESS) wanted |= own;
        if (term == TBN_TERM_REST) wanted = (wanted || own) && rests;
        if (wanted) TBN_TRY(add_term(p, term, 0, 0));
    }
    return TBN_OK;
}

static tbn_status copy_variables(const plan *p, tbn_table **variables) {
    TBN_TRY(tbn_table_allocate(p->context, p->count, 0, variables));
    for (uint32_t i = 0; i < p->count; i++)
        TBN_TRY(tbn_column_copy_variable(p->context, &(*variables)->columns[i], p->columns[i]));
    return tbn_table_index(p->context, *variables);
}

static tbn_status make_plan(plan *p, tbn_memory *memory) {
    const tbn_sequences *sequences = p->table->sequences;
    if (p->table->weights) return REFUSE("the guess-forget link takes no weights for rows");
    if (p->options->learners == TBN_LEARNERS_GROUP && sequences->subject_count < 2)
        return REFUSE("a group needs several learners; name their column with --id");
    if (!sequences->id) tbn_notice(p->context, "with no --id, all rows are of one learner");
    TBN_TRY(add_roles(p));
    TBN_TRY(find_right(p));
    TBN_TRY(add_terms(p));
    for (size_t row = 0; row < p->table->row_count; row++)
        memory->rows += !tbn_column_has_gap(p->columns[0], row);
    if (memory->rows == 0) return REFUSE("\"%s\" has no answers", p->columns[0]->name);
    memory->lags = p->options->lags ? p->options->lags : DEFAULT_LAGS;
    return copy_variables(p, &memory->variables);
}

tbn_status tbn_answer_plan(tbn_context *context, const tbn_table *table,
                           const tbn_memory_options *options, tbn_memory *memory) {
    TBN_TRY(TBN_ALLOCATE(context, memory->answers, 1));
    plan p = {.context = context, .table = table, .options = options, .answers = memory->answers};
    return make_plan(&p, memory);
}
