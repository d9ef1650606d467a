/* The field "answers" of a memory's JSON. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/json.h"
#include "io/memory_json.h"
#include "memory/answers.h"
#include "table/table.h"

static const char ESTIMATE[] = "{s:f, s:f, s:f, s:b}";

/* ---- Writing ---- */

static json_t *estimate_object(const tbn_estimate *e) {
    return json_pack(ESTIMATE, "value", e->value, "low", e->low, "high", e->high, "identified",
                     e->identified);
}

static json_t *parameter_object(const tbn_answer_parameter *p) {
    /* Jansson ignores the arguments that the shorter format leaves. */
    json_t *object =
        json_pack(p->term == TBN_TERM_STATE ? "{s:s, s:s, s:b, s:I, s:I}" : "{s:s, s:s, s:b}",
                  "name", p->name, "term", tbn_answer_term_names()[p->term], "fitted", p->fitted,
                  "variable", (json_int_t)p->variable, "state", (json_int_t)p->state);
    if (json_object_update_new(object, estimate_object(&p->estimate)) == 0) return object;
    json_decref(object);
    return NULL;
}

static json_t *learner_object(const tbn_learner *learner) {
    return json_pack("{s:s, s:I, s:o, s:o}", "name", learner->name, "answers",
                     (json_int_t)learner->answers, "guess", estimate_object(&learner->guess),
                     "forget", estimate_object(&learner->forget));
}

/* Writes an entry of a list on its own line, and releases it. */
static bool write_entry(json_t *object, size_t index, const char *indent, FILE *stream) {
    fprintf(stream, "%s\n%s  ", index ? "," : "", indent);
    const bool written = json_dumpf(object, stream, 0) == 0 || ferror(stream);
    json_decref(object);
    return written;
}

tbn_status tbn_answers_write_json(tbn_context *context, const tbn_memory *memory,
                                  const char *indent, FILE *stream) {
    const tbn_answers *answers = memory->answers;
    bool written = true;
    fprintf(stream, ",\n%s\"answers\": {\"right\": %u, \"item\": %u, \"group\": %u, ", indent,
            answers->right, answers->item, answers->group);
    fprintf(stream, "\"log_likelihood\": %s, \"parameters\": [",
            tbn_decimal_of(answers->log_likelihood).text);
    for (uint32_t i = 0; i < answers->parameter_count; i++)
        written &= write_entry(parameter_object(&answers->parameters[i]), i, indent, stream);
    fprintf(stream, "],\n%s  \"ease\": ", indent);
    tbn_json_write_numbers(stream, answers->ease, tbn_memory_item_count(memory));
    fprintf(stream, ",\n%s  \"ease_errors\": ", indent);
    tbn_json_write_numbers(stream, answers->ease_errors, tbn_memory_item_count(memory));
    fprintf(stream, ",\n%s  \"learners\": [", indent);
    for (uint32_t i = 0; i < answers->learner_count; i++)
        written &= write_entry(learner_object(&answers->learners[i]), i, indent, stream);
    fputs("]}", stream);
    return written ? TBN_OK : TBN_NO_MEMORY(context);
}

/* ---- Reading ---- */

static tbn_status bad(tbn_context *context, const char *key, const char *expected) {
    return TBN_FAIL(context, TBN_ERROR_INPUT, "\"%s\" of the memory's \"answers\" must be %s", key,
                    expected);
}

/* Whether it is a number that no sum overflows with. */
static bool take_number(const json_t *value, double *number) {
    *number = json_real_value(value);
    return json_is_real(value) && fabs(*number) < 1e100;
}

static bool take_index(const json_t *object, const char *key, uint32_t count, uint32_t *index) {
    double value;
    if (!take_number(json_object_get(object, key), &value) || value < 0 || value >= count)
        return false;
    *index = (uint32_t)value;
    return true;
}

static bool take_estimate(const json_t *object, tbn_estimate *e) {
    e->identified = json_is_true(json_object_get(object, "identified"));
    return take_number(json_object_get(object, "value"), &e->value) &&
           take_number(json_object_get(object, "low"), &e->low) &&
           take_number(json_object_get(object, "high"), &e->high);
}

static bool take_parameter(const json_t *object, const tbn_table *variables, uint32_t index,
                           tbn_answer_parameter *p) {
    const char *const *names = tbn_answer_term_names();
    const char *term = json_string_value(json_object_get(object, "term"));
    while (term && names[p->term] && strcmp(names[p->term], term) != 0) p->term++;
    if (!term || !names[p->term] || !take_estimate(object, &p->estimate)) return false;
    p->fitted = json_is_true(json_object_get(object, "fitted"));
    if (index < TBN_TERM_STATE) return p->term == index;
    if (p->term != TBN_TERM_STATE) return p->term > p[-1].term;
    return p->term >= p[-1].term &&
           take_index(object, "variable", variables->column_count, &p->variable) &&
           take_index(object, "state", variables->columns[p->variable].state_count, &p->state);
}

static bool in_range(const tbn_answer_parameter *p) {
    double highest = 0;
    for (size_t i = TBN_TERM_GUESS; i <= TBN_TERM_FORGET; i++) {
        const double spread = p[TBN_TERM_GUESS_SPREAD + i].estimate.value;
        if (spread < 0 || spread > p[i].estimate.value) return false;
        highest += p[i].estimate.value + spread;
    }
    const double pole = p[TBN_TERM_POLE].estimate.value, order = p[TBN_TERM_ORDER].estimate.value;
    return highest < 1 && pole > 0 && pole <= 1 && order > -1 && order <= TBN_MOST_ORDER;
}

static tbn_status take_parameters(tbn_context *context, const json_t *list, tbn_memory *memory) {
    tbn_answers *answers = memory->answers;
    const size_t count = json_array_size(list);
    bool sound = count >= TBN_TERM_STATE && count <= TBN_TERM_STATE + TBN_MAX_ANSWER_WEIGHTS;
    TBN_TRY(TBN_ALLOCATE(context, answers->parameters, count));
    for (uint32_t i = 0; sound && i < count; i++)
        sound = take_parameter(json_array_get(list, i), memory->variables, i,
                               &answers->parameters[answers->parameter_count++]);
    if (sound && in_range(answers->parameters)) return TBN_OK;
    return bad(context, "parameters", "estimates in the order of their terms, and in their ranges");
}

static tbn_status take_learners(tbn_context *context, const json_t *list, tbn_answers *answers) {
    TBN_TRY(TBN_ALLOCATE(context, answers->learners, json_array_size(list)));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(object, "name"));
        tbn_learner *learner = &answers->learners[answers->learner_count++];
        uint32_t count;
        if (!name || !take_index(object, "answers", UINT32_MAX, &count) ||
            !take_estimate(json_object_get(object, "guess"), &learner->guess) ||
            !take_estimate(json_object_get(object, "forget"), &learner->forget))
            return bad(context, "learners", "objects with a name, answers, guess and forget");
        learner->answers = count;
        TBN_TRY(TBN_COPY_TEXT(context, learner->name, name));
    }
    return TBN_OK;
}

static tbn_status take_items(tbn_context *context, const json_t *object, const char *key,
                             size_t count, double **numbers) {
    const json_t *list = json_object_get(object, key);
    bool sound = json_array_size(list) == count;
    TBN_TRY(TBN_ALLOCATE(context, *numbers, count));
    for (size_t j = 0; sound && j < count; j++)
        sound = take_number(json_array_get(list, j), *numbers + j) && fabs((*numbers)[j]) < FLT_MAX;
    return sound ? TBN_OK : bad(context, key, "a number for each item");
}

tbn_status tbn_answers_of_json(tbn_context *context, const json_t *object, tbn_memory *memory) {
    const tbn_table *variables = memory->variables;
    TBN_TRY(TBN_ALLOCATE(context, memory->answers, 1));
    tbn_answers *answers = memory->answers;
    if (variables->columns[0].state_count != 2 || !take_index(object, "right", 2, &answers->right))
        return bad(context, "right", "one of the target's two states");
    if (!take_index(object, "item", variables->column_count, &answers->item) ||
        !take_index(object, "group", variables->column_count, &answers->group))
        return bad(context, "item\" and \"group", "places among its variables");
    if (!take_number(json_object_get(object, "log_likelihood"), &answers->log_likelihood))
        return bad(context, "log_likelihood", "a number");
    const size_t items = tbn_memory_item_count(memory);
    TBN_TRY(take_items(context, object, "ease", items, &answers->ease));
    TBN_TRY(take_items(context, object, "ease_errors", items, &answers->ease_errors));
    TBN_TRY(take_parameters(context, json_object_get(object, "parameters"), memory));
    TBN_TRY(take_learners(context, json_object_get(object, "learners"), answers));
    return tbn_answers_finish(context, memory);
}
