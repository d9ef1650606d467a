#include "sequence/stepper.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "infer/elimination.h"

/* A table of which only some parents are kept. */
typedef struct shortening {
    const tbn_conditional *whole;
    uint32_t *places; /* of the kept parents, among all */
    uint32_t count;
} shortening;

static uint32_t kept_state(const shortening *job, size_t row, uint32_t i) {
    return job->whole->configurations[row * job->whole->parent_count + job->places[i]];
}

static int compare_kept(const shortening *job, size_t a, size_t b) {
    for (uint32_t i = 0; i < job->count; i++)
        if (kept_state(job, a, i) != kept_state(job, b, i))
            return kept_state(job, a, i) < kept_state(job, b, i) ? -1 : 1;
    return 0;
}

/* Ties go by row, so that sums have one order everywhere. */
static int by_kept_states(const void *a, const void *b, void *data) {
    const size_t left = *(const size_t *)a;
    const size_t right = *(const size_t *)b;
    const int side = compare_kept(data, left, right);
    return side ? side : (left > right) - (left < right);
}

/* The mean of `count` rows of the whole table by their weights. Without weights every configuration
 * counts alike, and those that have no row bring in the default. */
static void average_rows(const tbn_conditional *whole, const size_t *rows, size_t count,
                         double configurations, double *mean) {
    double total = 0;
    for (size_t i = 0; whole->weights && i < count; i++) total += whole->weights[rows[i]];
    for (size_t i = 0; i <= count; i++) {
        double share = i < count ? 1 / configurations : 1 - (double)count / configurations;
        if (total > 0) share = i < count ? whole->weights[rows[i]] / total : 0;
        const double *row = tbn_conditional_row(whole, i < count ? rows[i] : whole->row_count);
        for (uint32_t state = 0; state < whole->state_count; state++)
            mean[state] += share * row[state];
    }
}

static void merge_rows(const shortening *job, const size_t *rows, tbn_conditional *table) {
    const tbn_conditional *whole = job->whole;
    double dropped = 1;
    for (uint32_t i = 0, kept = 0; i < whole->parent_count; i++) {
        if (kept < job->count && job->places[kept] == i)
            kept++;
        else
            dropped *= whole->parent_sizes[i];
    }
    for (size_t row = 0, start = 0, end = 0; row < table->row_count; row++, start = end) {
        while (end < whole->row_count && compare_kept(job, rows[start], rows[end]) == 0) end++;
        for (uint32_t i = 0; i < job->count; i++)
            table->configurations[row * job->count + i] = kept_state(job, rows[start], i);
        average_rows(whole, rows + start, end - start, dropped, tbn_conditional_row(table, row));
    }
    memcpy(tbn_conditional_row(table, table->row_count),
           tbn_conditional_row(whole, whole->row_count), whole->state_count * sizeof(double));
}

/* Makes the rule of a variable without its parents of lag `end` and beyond. */
static tbn_status shorten(tbn_context *context, const tbn_model *model, uint32_t variable,
                          uint32_t end, tbn_rule *rule) {
    shortening job = {.whole = &model->conditionals[variable]};
    const size_t row_count = job.whole->row_count;
    size_t *rows = NULL;
    uint32_t *parents;
    tbn_conditional *table;
    TBN_TRY(TBN_ALLOCATE(context, parents, job.whole->parent_count));
    rule->parents = parents;
    TBN_TRY(TBN_ALLOCATE(context, table, 1));
    rule->table = table;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.places, job.whole->parent_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, rows, row_count));
    for (uint32_t i = 0; i < job.whole->parent_count; i++) {
        const uint32_t parent = tbn_graph_parents(model->graph, variable)[i];
        const uint32_t lag = model->dynamics->nodes[parent].lag;
        if (lag >= end) continue;
        rule->reach = TBN_MAX(rule->reach, lag);
        job.places[job.count] = i;
        parents[job.count++] = parent;
    }
    for (size_t row = 0; row < row_count; row++) rows[row] = row;
    qsort_r(rows, row_count, sizeof *rows, by_kept_states, &job);
    size_t merged = 0;
    for (size_t i = 0; i < row_count; i++)
        merged += i == 0 || compare_kept(&job, rows[i - 1], rows[i]) != 0;
    TBN_TRY_GOTO(tbn_conditional_start(context, model->variables,
                                       (tbn_family){variable, job.count, parents}, merged, table));
    merge_rows(&job, rows, table);
    status = tbn_conditional_index(context, table);
done:
    free(job.places);
    free(rows);
    return status;
}

static tbn_status place_parents(tbn_context *context, const tbn_stepper *stepper, tbn_rule *rule) {
    TBN_TRY(TBN_ALLOCATE(context, rule->places, rule->table->parent_count));
    for (uint32_t i = 0; i < rule->table->parent_count; i++) {
        const tbn_view_column parent = stepper->model->dynamics->nodes[rule->parents[i]];
        rule->places[i] = (ptrdiff_t)parent.column - (ptrdiff_t)parent.lag * stepper->width;
    }
    return TBN_OK;
}

static tbn_status add_rules(tbn_context *context, tbn_stepper *stepper, uint32_t variable) {
    const tbn_model *model = stepper->model;
    const tbn_model *initial = model->dynamics->initial;
    size_t *end = &stepper->first[variable + 1];
    *end = stepper->first[variable] + 2;
    tbn_rule *rule = &stepper->rules[*end - 1];
    rule[-1] = (tbn_rule){.table = &initial->conditionals[variable],
                          .parents = tbn_graph_parents(initial->graph, variable)};
    *rule = (tbn_rule){.table = &model->conditionals[variable],
                       .parents = tbn_graph_parents(model->graph, variable)};
    for (uint32_t i = 0; i < rule->table->parent_count; i++)
        rule->reach = TBN_MAX(rule->reach, model->dynamics->nodes[rule->parents[i]].lag);
    stepper->lags = TBN_MAX(stepper->lags, rule->reach);
    stepper->reach = TBN_MAX(stepper->reach, rule->reach);
    stepper->most_states = TBN_MAX(stepper->most_states, rule->table->state_count);
    for (; rule->reach > 1; rule++) {
        ++*end;
        TBN_TRY(shorten(context, model, variable, rule->reach, rule + 1));
    }
    for (size_t i = stepper->first[variable]; i < *end; i++)
        TBN_TRY(place_parents(context, stepper, &stepper->rules[i]));
    return tbn_poll(context);
}

tbn_status tbn_stepper_create(tbn_context *context, const tbn_model *model, tbn_stepper **stepper) {
    TBN_TRY(TBN_ALLOCATE(context, *stepper, 1));
    const uint32_t width = model->dynamics->variable_count;
    const uint32_t initial_parents = tbn_model_most_parents(model->dynamics->initial);
    **stepper =
        (tbn_stepper){.model = model,
                      .width = width,
                      .reach = 1,
                      .lags = 1,
                      .most_parents = TBN_MAX(tbn_model_most_parents(model), initial_parents)};
    TBN_TRY(TBN_ALLOCATE(context, (*stepper)->first, (size_t)width + 1));
    TBN_TRY(TBN_ALLOCATE(context, (*stepper)->rules,
                         2 * (size_t)width + tbn_graph_arc_count(model->graph)));
    for (uint32_t variable = 0; variable < width; variable++)
        TBN_TRY(add_rules(context, *stepper, variable));
    TBN_TRY(TBN_ALLOCATE(context, (*stepper)->remembers, width));
    for (uint32_t variable = 0; variable < width; variable++) {
        const tbn_memory *memory = tbn_model_memory(model, variable);
        (*stepper)->remembers[variable] = memory != NULL;
        if (memory) (*stepper)->reach = TBN_MAX((*stepper)->reach, memory->lags);
    }
    TBN_TRY(TBN_ALLOCATE(context, (*stepper)->order, width));
    for (uint32_t i = 0; i < model->graph->node_count; i++) {
        const uint32_t node = model->graph->order[i];
        if (node < width && !model->dynamics->is_static[node])
            (*stepper)->order[(*stepper)->order_count++] = node;
    }
    return TBN_OK;
}

void tbn_stepper_destroy(tbn_stepper *stepper) {
    if (!stepper) return;
    for (uint32_t variable = 0; stepper->rules && variable < stepper->width; variable++)
        for (size_t i = stepper->first[variable]; i < stepper->first[variable + 1]; i++) {
            const tbn_rule *rule = &stepper->rules[i];
            free(rule->places);
            if (i < stepper->first[variable] + 2) continue; /* the model's own */
            if (rule->table) tbn_conditional_free(rule->table);
            free((void *)rule->table);
            free((void *)rule->parents);
        }
    free(stepper->remembers);
    free(stepper->order);
    free(stepper->first);
    free(stepper->rules);
    free(stepper);
}

tbn_status tbn_history_start(tbn_context *context, const tbn_stepper *stepper,
                             tbn_history *history) {
    history->spacing = 1;
    TBN_TRY(TBN_ALLOCATE(context, history->states, stepper->most_parents));
    return TBN_ALLOCATE(context, history->values, stepper->most_states);
}

void tbn_history_clear(tbn_history *history) {
    free(history->states);
    free(history->values);
    *history = (tbn_history){0};
}

const double *tbn_stepper_distribution(const tbn_stepper *stepper, uint32_t variable,
                                       const tbn_history *history) {
    if (stepper->remembers[variable] && history->before > 0) {
        tbn_recall_distribution(stepper, variable, history);
        return history->values;
    }
    const tbn_rule *rule = tbn_stepper_rule(stepper, variable, history->before);
    const tbn_conditional *table = rule->table;
    size_t key = 0;
    for (uint32_t i = 0; i < table->parent_count; i++)
        key = key * table->parent_sizes[i] +
              (history->states[i] = history->now[rule->places[i] * history->spacing]);
    return tbn_conditional_row(table, table->index ? table->index[key]
                                                   : tbn_conditional_find(table, history->states));
}

void tbn_stepper_draw(const tbn_stepper *stepper, uint32_t *now, tbn_history history,
                      tbn_random *random) {
    const tbn_set order = tbn_stepper_order(stepper, history.before);
    history.now = now;
    if (order.size < stepper->width)
        memcpy(now, now - stepper->width, stepper->width * sizeof *now);
    for (uint32_t i = 0; i < order.size; i++) {
        const uint32_t variable = order.columns[i];
        const uint32_t count = stepper->model->conditionals[variable].state_count;
        const double *chances = tbn_stepper_distribution(stepper, variable, &history);
        now[variable] = tbn_draw_state(chances, count, 1, random);
    }
}
