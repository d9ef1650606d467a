/* Running predictions: each step is predicted from the discounted counts of all earlier times. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/tasks.h"
#include "base/threads.h"
#include "learn/discount.h"
#include "model/model.h"

enum { FEW_CELLS = 1 << 16 };

/* Old counts are not decayed: new ones grow instead, until the logarithm of their unit is this. */
static const double LARGEST_GROWTH = 300;

typedef struct runner {
    const tbn_job *source;
    const tbn_table *table;
    const tbn_graph *graph;
    const tbn_fit_options *fit;
    const double *discounts;
    size_t discount_count;
    uint64_t *order; /* the complement of an age, and then a row; so the oldest are first */
    size_t row_count;
    double *losses; /* for each node, one for each discount */
} runner;

/* A row, as one family sees it. Its cell and its parents' configuration are places among counts. */
typedef struct event {
    uint32_t clock, row, cell, configuration;
} event;

typedef struct family {
    uint32_t size;
    uint32_t node;            /* the child, as the interventions number it */
    tbn_view_column *members; /* the parents, and then the child */
    event *events;
    size_t event_count, place_count;
    double *counts;
    tbn_map places; /* if there would be too many to have one for each */
} family;

static tbn_status find_members(tbn_context *context, const runner *job, uint32_t node,
                               family *made) {
    made->size = tbn_graph_parent_count(job->graph, node) + 1;
    TBN_TRY(TBN_ALLOCATE(context, made->members, made->size));
    for (uint32_t i = 0; i < made->size; i++) {
        const char *name =
            job->graph->names[i + 1 < made->size ? tbn_graph_parents(job->graph, node)[i] : node];
        size_t length = strlen(name);
        if (tbn_name_lag(job->table, name)) made->members[i].lag = tbn_past_lag(name, &length);
        made->members[i].column = tbn_dictionary_find(&job->table->names, name, length);
        if (made->members[i].column == TBN_NO_TEXT)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "there is no column for the node \"%s\"",
                            name);
    }
    TBN_TRY(tbn_graph_find_node(context, job->source->nodes, job->graph->names[node], &made->node));
    made->node = job->source->inner[made->node];
    return TBN_OK;
}

static tbn_status place_of(tbn_context *context, tbn_map *places, tbn_digest key, uint32_t *place) {
    *place = tbn_map_find(places, key);
    if (*place != TBN_ABSENT) return TBN_OK;
    *place = places->count;
    return tbn_map_add(context, places, key);
}

/* A row with a missing cell in the family is no event, nor one in which the child was set. */
static tbn_status list_events(tbn_context *context, const runner *job, family *made) {
    const tbn_table_column *columns = job->table->columns;
    double cells = 1;
    for (uint32_t i = 0; i < made->size; i++) cells *= columns[made->members[i].column].state_count;
    const bool dense = cells <= FEW_CELLS;
    const tbn_interventions *interventions = &job->source->interventions;
    const bool was_set = tbn_interventions_touch(interventions, made->node);
    TBN_TRY(TBN_ALLOCATE_BULK(context, made->events, job->row_count));
    for (size_t at = 0; at < job->row_count; at++) {
        event next = {.clock = (uint32_t)(job->order[at] >> 32), .row = (uint32_t)job->order[at]};
        tbn_digest parents = 0, all = tbn_digest_of(0, TBN_ROLE_KIND);
        bool known = !was_set || !tbn_interventions_set(interventions, made->node, next.row);
        for (uint32_t i = 0; i < made->size; i++) {
            const tbn_table_column *column = &columns[made->members[i].column];
            const uint32_t state = tbn_column_code(column, next.row - made->members[i].lag);
            known &= !tbn_column_has_gap(column, next.row - made->members[i].lag);
            next.configuration = (uint32_t)(dense ? cells : 0) + next.cell;
            next.cell = next.cell * column->state_count + state;
            parents = all;
            if (!dense) all += tbn_digest_of((uint64_t)i << 32 | state, TBN_ROLE_MEMBER);
        }
        if (!known) continue;
        if (!dense) TBN_TRY(place_of(context, &made->places, parents, &next.configuration));
        if (!dense) TBN_TRY(place_of(context, &made->places, all, &next.cell));
        made->events[made->event_count++] = next;
    }
    made->place_count = dense ? 2 * (size_t)cells : made->places.count;
    return TBN_ALLOCATE(context, made->counts, made->place_count);
}

/* The events of one time are all predicted before any is counted. Probabilities are multiplied
 * until they near underflow, which spares most logarithms. */
static double mean_loss(const runner *job, const family *own, double discount) {
    const tbn_table *table = job->table;
    const double states = table->columns[own->members[own->size - 1].column].state_count;
    const double prior = job->fit->estimator == TBN_ESTIMATOR_DIRICHLET ? job->fit->pseudo_count
                                                                        : job->fit->ess / states;
    const double rate = -tbn_log(discount), growth = 1 / discount;
    const event *events = own->events;
    double *counts = memset(own->counts, 0, own->place_count * sizeof(double));
    double loss = 0, product = 1, total = 0, unit = 1, log_unit = 0;
    for (size_t first = 0, end = 0; first < own->event_count; first = end) {
        const uint32_t steps = first ? events[first].clock - events[first - 1].clock : 0;
        log_unit += rate * steps;
        if (log_unit > LARGEST_GROWTH) {
            const double shrink = tbn_exp(-log_unit);
            for (size_t i = 0; i < own->place_count; i++) counts[i] *= shrink;
            log_unit = 0;
        }
        unit = steps == 1 && log_unit > 0 ? unit * growth
               : steps && rate > 0        ? tbn_exp(log_unit)
                                          : 1;
        for (; end < own->event_count && events[end].clock == events[first].clock; end++) {
            const double chance = (counts[events[end].cell] + prior * unit) /
                                  (counts[events[end].configuration] + prior * states * unit);
            if (table->weights) {
                loss -= tbn_table_row_weight(table, events[end].row) * tbn_log(chance);
            } else if ((product *= chance) < 1e-150) {
                loss -= tbn_log(product);
                product = 1;
            }
        }
        for (size_t i = first; i < end; i++) {
            const double weight = table->weights ? tbn_table_row_weight(table, events[i].row) : 1;
            counts[events[i].cell] += weight * unit;
            counts[events[i].configuration] += weight * unit;
            total += weight;
        }
    }
    return total > 0 ? (loss - tbn_log(product)) / total : 0;
}

static tbn_status run_node(tbn_context *context, void *data, size_t node) {
    const runner *job = data;
    const uint32_t column = tbn_dictionary_find_string(&job->table->names, job->graph->names[node]);
    if (column == TBN_NO_TEXT || job->table->sequences->is_static[column]) return TBN_OK;
    family own = {0};
    tbn_status status = find_members(context, job, (uint32_t)node, &own);
    if (status == TBN_OK) status = list_events(context, job, &own);
    for (size_t i = 0; status == TBN_OK && i < job->discount_count; i++)
        job->losses[node * job->discount_count + i] = mean_loss(job, &own, job->discounts[i]);
    free(own.members);
    free(own.events);
    free(own.counts);
    tbn_map_clear(&own.places);
    return status;
}

static int ascending(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static tbn_status order_rows(tbn_context *context, runner *job, uint32_t lags, double *weight) {
    const tbn_table *table = job->table;
    const uint32_t latest = tbn_latest_position(table, lags);
    TBN_TRY(TBN_ALLOCATE_BULK(context, job->order, table->row_count));
    *weight = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        if (table->sequences->history[row] < lags) continue;
        job->order[job->row_count++] =
            (uint64_t)~tbn_age_of(table->sequences, latest, row) << 32 | row;
        *weight += tbn_table_row_weight(table, row);
    }
    if (table->sequences->subject_count > 1)
        qsort(job->order, job->row_count, sizeof *job->order, ascending);
    return TBN_OK;
}

uint32_t tbn_latest_position(const tbn_table *table, uint32_t lags) {
    uint32_t latest = 0;
    for (size_t row = 0; row < table->row_count; row++)
        if (table->sequences->history[row] >= lags)
            latest = TBN_MAX(latest, table->sequences->positions[row]);
    return latest;
}

tbn_status tbn_one_step_losses(const tbn_job *source, const tbn_graph *graph, uint32_t lags,
                               const tbn_fit_options *fit, const double *discounts, size_t count,
                               double *losses, double *weight) {
    tbn_context *context = source->context;
    runner job = {.source = source,
                  .table = source->table,
                  .graph = graph,
                  .fit = fit,
                  .discounts = discounts,
                  .discount_count = count};
    const size_t nodes = graph->node_count;
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status;
    TBN_TRY_GOTO(order_rows(context, &job, lags, weight));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.losses, nodes * count));
    for (size_t first = 0, round = 4 * tbn_thread_count(); first < nodes; first += round) {
        TBN_TRY_GOTO(tbn_poll(context));
        tbn_progress(context, "choosing the discount", first, nodes);
        TBN_TRY_GOTO(
            tbn_run_tasks(context, first, TBN_MIN(first + round, nodes), true, run_node, &job));
    }
    for (size_t i = 0; i < count; i++) {
        losses[i] = 0;
        for (size_t place = 0; place < nodes; place++)
            losses[i] += job.losses[graph->by_name[place] * count + i];
    }
done:
    free(job.order);
    free(job.losses);
    tbn_enter_phase(context, before);
    return status;
}
