#include "infer/query.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

tbn_query *tbn_query_create(const tbn_model *model) {
    tbn_query *query = tbn_allocate(1, sizeof *query);
    if (!query) return NULL;
    const uint32_t nodes = model->graph->node_count;
    uint32_t most_states = 0;
    for (uint32_t node = 0; node < nodes; node++)
        most_states = TBN_MAX(most_states, model->conditionals[node].state_count);
    *query = (tbn_query){
        .model = model,
        .roles = tbn_allocate(nodes, sizeof(uint8_t)),
        .states = tbn_allocate(nodes, sizeof(uint32_t)),
        .tables = tbn_allocate(nodes, sizeof(uint32_t)),
        .needed = tbn_allocate(nodes, sizeof(bool)),
        .groups = tbn_allocate(nodes, sizeof(uint32_t)),
        .variables = tbn_allocate(nodes, sizeof(uint32_t)),
        .family = tbn_allocate((size_t)tbn_model_most_parents(model) + 1, sizeof(uint32_t)),
        .sums = tbn_allocate(most_states, sizeof(double)),
        .even = tbn_allocate(most_states, sizeof(double))};
    if (!query->roles || !query->states || !query->tables || !query->needed || !query->groups ||
        !query->variables || !query->family || !query->sums || !query->even) {
        tbn_query_destroy(query);
        return NULL;
    }
    memset(query->roles, TBN_HIDDEN, nodes);
    return query;
}

void tbn_query_destroy(tbn_query *query) {
    if (!query) return;
    free(query->roles);
    free(query->states);
    free(query->tables);
    free(query->needed);
    free(query->groups);
    free(query->variables);
    free(query->family);
    free(query->sums);
    free(query->even);
    tbn_elimination_clear(&query->elimination);
    free(query);
}

/* Any other node's table sums to 1, and drops out. */
void tbn_query_select_joint(tbn_query *query, const uint32_t *targets, uint32_t count) {
    const tbn_graph *graph = query->model->graph;
    for (uint32_t node = 0; node < graph->node_count; node++)
        query->needed[node] = query->roles[node] & TBN_OBSERVED;
    for (uint32_t i = 0; i < count; i++) query->needed[targets[i]] = true;
    for (uint32_t i = graph->node_count; i-- > 0;) {
        const uint32_t node = graph->order[i];
        if (query->roles[node] == (TBN_OBSERVED | TBN_SET)) query->needed[node] = false;
        if (!query->needed[node] || query->roles[node] & TBN_SET) continue;
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            query->needed[graph->parents[arc]] = true;
    }
    query->table_count = 0;
    for (uint32_t i = 0; i < graph->node_count; i++)
        if (query->needed[graph->order[i]]) query->tables[query->table_count++] = graph->order[i];
}

/* Lists the hidden members of a node's family in `family`, the node last, and returns how many. */
static uint32_t list_hidden(const tbn_query *query, uint32_t node) {
    const tbn_graph *graph = query->model->graph;
    const size_t end = query->roles[node] & TBN_SET ? 0 : graph->first[node + 1];
    uint32_t count = 0;
    for (size_t arc = graph->first[node]; arc < end; arc++) {
        query->family[count] = graph->parents[arc];
        count += query->roles[graph->parents[arc]] & TBN_HIDDEN;
    }
    query->family[count] = node;
    return count + (query->roles[node] & TBN_HIDDEN);
}

static uint32_t find_group(uint32_t *groups, uint32_t node) {
    while (groups[node] != node) node = groups[node] = groups[groups[node]];
    return node;
}

void tbn_query_select_posterior(tbn_query *query, uint32_t target) {
    tbn_query_select_joint(query, &target, 1);
    uint32_t *groups = query->groups;
    for (uint32_t i = 0; i < query->table_count; i++) {
        const uint32_t node = query->tables[i];
        groups[node] = node;
        /* An observed node joins its hidden parents' group, and none of its children joins it. */
        for (uint32_t member = list_hidden(query, node); member-- > 0;)
            groups[find_group(groups, query->family[member])] = node;
    }
    const uint32_t group = find_group(groups, target);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < query->table_count; i++)
        if (find_group(groups, query->tables[i]) == group) query->tables[kept++] = query->tables[i];
    query->table_count = kept;
}

tbn_status tbn_query_plan(tbn_query *query, const uint32_t *targets, uint32_t count,
                          size_t max_cells) {
    tbn_elimination *elimination = &query->elimination;
    tbn_elimination_start(elimination, max_cells);
    for (uint32_t i = 0; i < query->table_count; i++) {
        const uint32_t node = query->tables[i];
        if (query->roles[node] & TBN_HIDDEN) {
            query->variables[node] = elimination->variable_count;
            TBN_TRY(tbn_elimination_add_variable(elimination,
                                                 query->model->conditionals[node].state_count));
        }
        const uint32_t size = list_hidden(query, node);
        for (uint32_t j = 0; j < size; j++) query->family[j] = query->variables[query->family[j]];
        TBN_TRY(tbn_elimination_add_factor(elimination, query->family, size));
    }
    if (count > TBN_MAX_FACTOR_SIZE) return TBN_ERROR_LIMIT;
    uint32_t kept[TBN_MAX_FACTOR_SIZE];
    for (uint32_t i = 0; i < count; i++) kept[i] = query->variables[targets[i]];
    return tbn_elimination_plan(elimination, kept, count);
}

/* Only the rows that agree with the evidence are looked up, so a sparse table stays small. */
static void fill_factor(const tbn_query *query, uint32_t node, double *values) {
    const tbn_conditional *table = &query->model->conditionals[node];
    if (query->roles[node] & TBN_SET) {
        tbn_even_chances(values, table->state_count);
        return;
    }
    const uint32_t *parents = tbn_graph_parents(query->model->graph, node);
    uint32_t *states = query->family;
    /* The hidden parents, fastest first, and how far each moves the place in the table's index. */
    uint32_t open[TBN_MAX_FACTOR_SIZE + 1], count = 0;
    size_t strides[TBN_MAX_FACTOR_SIZE + 1], place = 0, stride = 1;
    for (uint32_t i = table->parent_count; i-- > 0; stride *= table->parent_sizes[i]) {
        const uint32_t hidden = query->roles[parents[i]] & TBN_HIDDEN ? 1 : 0;
        states[i] = query->states[parents[i]] * !hidden;
        place += stride * states[i];
        open[count] = i;
        strides[count] = stride;
        count += hidden;
    }
    const bool hidden = query->roles[node] & TBN_HIDDEN;
    const uint32_t first = hidden ? 0 : query->states[node];
    const uint32_t end = hidden ? table->state_count : first + 1;
    for (;;) {
        const double *row = tbn_conditional_row(
            table, table->index ? table->index[place] : tbn_conditional_find(table, states));
        for (uint32_t state = first; state < end; state++) *values++ = row[state];
        uint32_t at = 0;
        for (; at < count && states[open[at]] + 1 == table->parent_sizes[open[at]]; at++) {
            place -= strides[at] * states[open[at]];
            states[open[at]] = 0;
        }
        if (at == count) return;
        states[open[at]]++;
        place += strides[at];
    }
}

const double *tbn_query_run(tbn_query *query, int64_t *exponent) {
    for (uint32_t i = 0; i < query->table_count; i++)
        fill_factor(query, query->tables[i], tbn_elimination_values(&query->elimination, i));
    return tbn_elimination_run(&query->elimination, exponent);
}

void tbn_query_multiply_line(const tbn_query *query, uint32_t node, uint32_t member,
                             double *restrict weights) {
    const tbn_conditional *table = &query->model->conditionals[node];
    const uint32_t count = query->model->conditionals[member].state_count;
    if (node == member) {
        const double *row = tbn_query_row(query, node);
        for (uint32_t state = 0; state < count; state++) weights[state] *= row[state];
    } else if (table->index && !(query->roles[node] & TBN_SET)) {
        const uint32_t *parents = query->model->graph->parents + query->model->graph->first[node];
        size_t place = 0, stride = 0;
        query->states[member] = 0;
        for (uint32_t i = 0; i < table->parent_count; i++) {
            place = place * table->parent_sizes[i] + query->states[parents[i]];
            stride = stride * table->parent_sizes[i] + (parents[i] == member);
        }
        for (uint32_t state = 0; state < count; state++, place += stride)
            weights[state] *= tbn_conditional_row(table, table->index[place])[query->states[node]];
    } else {
        for (uint32_t state = 0; state < count; state++) {
            query->states[member] = state;
            weights[state] *= tbn_query_row(query, node)[query->states[node]];
        }
    }
}

void tbn_normalise(double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    for (size_t i = 0; i < count; i++) values[i] = sum > 0 ? values[i] / sum : NAN;
}

/* Draws the hidden nodes into `states`. The weight is the result times 2^`exponent`. */
static double draw_weighted(tbn_query *query, tbn_random *random, int *exponent) {
    double weight = 1;
    *exponent = 0;
    for (uint32_t i = 0; i < query->table_count && weight > 0; i++) {
        const uint32_t node = query->tables[i];
        const tbn_conditional *table = &query->model->conditionals[node];
        const double *row = tbn_query_row(query, node);
        if (query->roles[node] & TBN_HIDDEN) {
            query->states[node] = tbn_draw_state(row, table->state_count, 1, random);
            continue;
        }
        int shift;
        weight = frexp(weight * row[query->states[node]], &shift);
        *exponent += shift;
    }
    return weight;
}

/* The delta method's error for a ratio of sums. Where a few weights dominate it is too hopeful, so
 * it is raised to the error of a fair coin at the effective sample size. */
static double largest_error(const double *sums, const double *squares, uint32_t count) {
    double sum = 0;
    double square = 0;
    for (uint32_t state = 0; state < count; state++) {
        sum += sums[state];
        square += squares[state];
    }
    if (sum == 0) return 0;
    double variance = square / 4;
    for (uint32_t state = 0; state < count; state++) {
        const double p = sums[state] / sum;
        variance = fmax(variance, squares[state] * (1 - 2 * p) + square * p * p);
    }
    return sqrt(variance) / sum;
}

double tbn_query_sample(tbn_query *query, uint32_t target, uint32_t samples, uint64_t seed,
                        double *posterior) {
    const uint32_t count = query->model->conditionals[target].state_count;
    double *squares = query->sums;
    memset(posterior, 0, count * sizeof *posterior);
    memset(squares, 0, count * sizeof *squares);
    tbn_random random = tbn_random_start(seed, 0);
    int top = INT32_MIN / 4; /* the sums are in units of 2^top */
    for (uint32_t sample = 0; sample < samples; sample++) {
        int exponent;
        double weight = draw_weighted(query, &random, &exponent);
        if (weight == 0) continue;
        for (uint32_t state = 0; exponent > top && state < count; state++) {
            posterior[state] = ldexp(posterior[state], top - exponent);
            squares[state] = ldexp(squares[state], 2 * (top - exponent));
        }
        top = TBN_MAX(top, exponent);
        weight = ldexp(weight, exponent - top);
        posterior[query->states[target]] += weight;
        squares[query->states[target]] += weight * weight;
    }
    const double error = largest_error(posterior, squares, count);
    tbn_normalise(posterior, count);
    return error;
}
