#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/memory_json.h"
#include "memory/linear.h"

/* Far past any weight that a fit gives, and no sum of them overflows. */
static const double LARGEST_NUMBER = 1e100;

static tbn_status bad_field(tbn_context *context, const char *key, const char *expected) {
    return TBN_FAIL(context, TBN_ERROR_INPUT, "\"%s\" of the memory must be %s", key, expected);
}

static double number_field(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_real(value) ? json_real_value(value) : NAN;
}

/* 0 unless it is a count. */
static uint32_t count_field(const json_t *object, const char *key) {
    const double value = number_field(object, key);
    return value >= 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
}

static tbn_status take_text(tbn_context *context, const json_t *object, const char *key,
                            char **text) {
    const json_t *value = json_object_get(object, key);
    if (!value) return TBN_OK;
    if (!json_is_string(value)) return bad_field(context, key, "a string");
    return (*text = strdup(json_string_value(value))) ? TBN_OK : TBN_NO_MEMORY(context);
}

static tbn_status take_choice(tbn_context *context, const json_t *object, const char *key,
                              const char *const *names, int *index) {
    const char *text = json_string_value(json_object_get(object, key));
    for (*index = 0; text && names[*index]; ++*index)
        if (strcmp(text, names[*index]) == 0) return TBN_OK;
    return bad_field(context, key, "one that this release knows");
}

/* Whether lists nest to these sizes, which end with 0. If `*next` is set, the numbers go there. */
static bool walk_numbers(const json_t *value, const size_t *sizes, double **next) {
    if (*sizes == 0 && *next) *(*next)++ = json_real_value(value);
    if (*sizes == 0) return json_is_real(value) && fabs(json_real_value(value)) < LARGEST_NUMBER;
    bool sound = json_array_size(value) == *sizes;
    for (size_t i = 0; sound && i < *sizes; i++)
        sound = walk_numbers(json_array_get(value, i), sizes + 1, next);
    return sound;
}

static tbn_status take_numbers(tbn_context *context, const json_t *object, const char *key,
                               const size_t *sizes, double **numbers) {
    double *next = NULL;
    if (*sizes == 0 || !walk_numbers(json_object_get(object, key), sizes, &next))
        return bad_field(context, key, "a list of the right size, with numbers in it");
    size_t count = 1;
    for (const size_t *size = sizes; *size; size++) count *= *size;
    TBN_TRY(TBN_ALLOCATE(context, *numbers, count));
    next = *numbers;
    walk_numbers(json_object_get(object, key), sizes, &next);
    return TBN_OK;
}

static tbn_status take_variable(tbn_context *context, const json_t *object,
                                tbn_table_column *variable) {
    const json_t *states = json_object_get(object, "states");
    const size_t count = json_array_size(states);
    TBN_TRY(take_text(context, object, "name", &variable->name));
    TBN_TRY(tbn_column_check_states(context, variable, variable->name ? count : 0));
    const char **labels;
    TBN_TRY(TBN_ALLOCATE(context, labels, count));
    bool sound = variable->name && count > 0;
    for (size_t i = 0; i < count; i++)
        sound &= (labels[i] = json_string_value(json_array_get(states, i))) != NULL;
    const tbn_status status =
        sound ? tbn_column_set_labels(context, variable, labels, (uint32_t)count)
              : bad_field(context, "variables", "objects with a \"name\" and \"states\"");
    free((void *)labels);
    if (status != TBN_OK || !json_object_get(object, "cuts")) return status;
    TBN_TRY(take_numbers(context, object, "cuts", (size_t[]){count - 1, 0}, &variable->cuts));
    for (size_t i = 2; i < count; i++)
        if (variable->cuts[i - 2] >= variable->cuts[i - 1])
            return bad_field(context, "cuts", "increasing");
    return TBN_OK;
}

static tbn_status take_variables(tbn_context *context, const json_t *list, tbn_memory *memory) {
    if (json_array_size(list) == 0) return bad_field(context, "variables", "a list");
    TBN_TRY(tbn_table_allocate(context, json_array_size(list), 0, &memory->variables));
    for (size_t i = 0; i < json_array_size(list); i++)
        TBN_TRY(take_variable(context, json_array_get(list, i), &memory->variables->columns[i]));
    return tbn_table_index(context, memory->variables);
}

static tbn_status take_input(tbn_context *context, const json_t *object, tbn_memory *memory,
                             tbn_memory_input *input) {
    const size_t lags = json_array_size(json_object_get(object, "weights"));
    TBN_TRY(take_text(context, object, "name", &input->name));
    input->first_lag = count_field(object, "first_lag");
    input->lag_count = (uint32_t)lags;
    if (!input->name || input->first_lag > 1 || lags < 1 ||
        lags > (input->first_lag ? TBN_MAX_WEIGHTS : 1))
        return bad_field(context, "inputs",
                         "objects with a \"name\", and with lags from 1 or at 0 alone");
    memory->lags = TBN_MAX(memory->lags, input->first_lag + input->lag_count - 1);
    input->scale = fmax(number_field(object, "scale"), 0);
    TBN_TRY(tbn_table_find_column(context, memory->variables, input->name, &input->variable));
    if (input->variable == 0 && input->first_lag == 0)
        return bad_field(context, "first_lag", "1 for the target's own past");
    const tbn_table_column *variables = memory->variables->columns;
    const size_t sizes[] = {lags, variables[input->variable].state_count, variables->state_count,
                            0};
    return take_numbers(context, object, "weights", sizes, &input->weights);
}

static tbn_status take_map(tbn_context *context, const json_t *object, tbn_memory_map *map) {
    const size_t width = json_array_size(json_object_get(object, "x"));
    const size_t height = json_array_size(json_object_get(object, "y"));
    if (width < 2 || height < 2 ||
        json_unpack((json_t *)object, "{s:[F, F]}", "best", &map->best_x, &map->best_y))
        return bad_field(context, "map", "a grid of \"x\" and \"y\", with a \"best\" point");
    map->x_count = (uint32_t)width;
    map->y_count = (uint32_t)height;
    TBN_TRY(take_numbers(context, object, "x", (size_t[]){width, 0}, &map->x));
    TBN_TRY(take_numbers(context, object, "y", (size_t[]){height, 0}, &map->y));
    return take_numbers(context, object, "fit", (size_t[]){height, width, 0}, &map->fit);
}

static tbn_status take_linear(tbn_context *context, const json_t *object, tbn_memory *memory) {
    const json_t *inputs = json_object_get(object, "inputs");
    if (!json_is_array(inputs)) return bad_field(context, "inputs", "a list");
    TBN_TRY(TBN_ALLOCATE(context, memory->inputs, json_array_size(inputs)));
    for (size_t i = 0; i < json_array_size(inputs); i++)
        TBN_TRY(take_input(context, json_array_get(inputs, i), memory,
                           &memory->inputs[memory->input_count++]));
    for (size_t i = 0; i < TBN_COUNT_OF(memory->kernel_fits); i++)
        memory->kernel_fits[i] =
            number_field(json_object_get(object, "kernel_fits"), tbn_memory_kernel_names()[i]);
    const size_t width = memory->variables->columns[0].state_count;
    TBN_TRY(take_numbers(context, object, "base", (size_t[]){width, 0}, &memory->base));
    memory->floor = number_field(object, "floor");
    if (!(memory->floor > 0 && memory->floor <= 1))
        return bad_field(context, "floor", "above 0 and at most 1");
    for (size_t i = 0; i < width; i++)
        if (!(memory->floor * memory->base[i] > 0)) return bad_field(context, "base", "above 0");
    return tbn_linear_trace_curves(context, memory);
}

tbn_status tbn_memory_of_json(tbn_context *context, const json_t *object, tbn_memory **memory) {
    int link, kernel;
    TBN_TRY(take_choice(context, object, "link", tbn_link_names(), &link));
    TBN_TRY(take_choice(context, object, "kernel", tbn_memory_kernel_names(), &kernel));
    TBN_TRY(tbn_memory_create(context, (tbn_link)link, memory));
    tbn_memory *made = *memory;
    made->kernel = (tbn_memory_kernel)kernel;
    made->pole = number_field(object, "pole");
    made->order = number_field(object, "order");
    made->decay = number_field(object, "decay");
    made->correlation = number_field(object, "correlation");
    made->guess = number_field(object, "guess");
    made->forget = number_field(object, "forget");
    made->filters = count_field(object, "filters");
    made->rows = count_field(object, "rows");
    made->events = json_is_true(json_object_get(object, "events"));
    TBN_TRY(take_text(context, object, "time", &made->time));
    TBN_TRY(take_text(context, object, "id", &made->id));
    TBN_TRY(take_text(context, object, "step", &made->step));
    TBN_TRY(take_text(context, object, "missing_marks", &made->missing_marks));
    TBN_TRY(take_variables(context, json_object_get(object, "variables"), made));
    const json_t *map = json_object_get(object, "map");
    if (map) TBN_TRY(take_map(context, map, &made->map));
    if (link == TBN_LINK_LINEAR) return take_linear(context, object, made);
    made->lags = count_field(object, "lags");
    if (made->lags < 1 || made->lags > TBN_MAX_WEIGHTS)
        return bad_field(context, "lags", "a count within the limit");
    return tbn_answers_of_json(context, json_object_get(object, "answers"), made);
}
