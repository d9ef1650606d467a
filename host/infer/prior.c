/* BDe (Heckerman, Geiger and Chickering, 1995): a_jk = ess P0(child = k, parents = j).
 *
 * One query gives the joint table of the child and of as many of the last parents as keep it small.
 * The first parents are evidence. Configurations arrive in order, so most find the table ready. */
#include <tallybn/inference.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "infer/query.h"
#include "model/columns.h"
#include "score/formulas.h"

enum { JOINT_CELLS = 4096, MAX_CELLS = 1 << 25 };

/* Stands for 0. An empty cell adds nothing to the score, whatever its prior. */
#define LEAST_PSEUDO_COUNT 0x1p-900

typedef struct prior_column {
    uint32_t node;
    uint32_t state_count;
    uint32_t *states; /* the node's state for each of the column's */
} prior_column;

struct tbn_prior {
    tbn_context *context;
    double ess;
    prior_column *columns;
    uint32_t column_count;
    tbn_query *query;
    bool zero_noticed;

    tbn_family family; /* the one that is planned; its parents are `parents` */
    uint32_t *parents;
    uint32_t observed;   /* how many of the parents are evidence */
    const double *joint; /* NULL until there is a result */
    int64_t exponent;
};

void tbn_prior_destroy(tbn_prior *prior) {
    if (!prior) return;
    for (uint32_t i = 0; i < prior->column_count; i++) free(prior->columns[i].states);
    tbn_query_destroy(prior->query);
    free(prior->columns);
    free(prior->parents);
    free(prior);
}

static const char *name_of(const tbn_prior *prior, uint32_t column) {
    return prior->query->model->graph->names[prior->columns[column].node];
}

static tbn_status plan_family(tbn_prior *prior, const tbn_family *family) {
    tbn_query *query = prior->query;
    prior->joint = NULL;
    prior->family = (tbn_family){family->child, family->parent_count, prior->parents};
    uint32_t targets[TBN_MAX_FACTOR_SIZE] = {prior->columns[family->child].node};
    uint32_t count = 1;
    size_t cells = prior->columns[family->child].state_count;
    memset(query->roles, TBN_HIDDEN, query->model->graph->node_count);
    prior->observed = 0;
    for (uint32_t i = family->parent_count; i-- > 0;) {
        const prior_column *parent = &prior->columns[family->parents[i]];
        prior->parents[i] = family->parents[i];
        if (prior->observed == 0 && count < TBN_MAX_FACTOR_SIZE &&
            (cells *= parent->state_count) <= JOINT_CELLS) {
            targets[count++] = parent->node;
        } else {
            query->roles[parent->node] = TBN_OBSERVED;
            prior->observed++;
        }
    }
    tbn_query_select_joint(query, targets, count);
    const tbn_status status = tbn_query_plan(query, targets, count, MAX_CELLS);
    if (status != TBN_ERROR_LIMIT) return status == TBN_OK ? TBN_OK : TBN_NO_MEMORY(prior->context);
    return TBN_FAIL(prior->context, status,
                    "the prior network is too densely connected for exact inference on \"%s\" "
                    "and its parents",
                    name_of(prior, family->child));
}

static bool is_ready(const tbn_prior *prior, const tbn_family *family) {
    return prior->joint && prior->family.child == family->child &&
           prior->family.parent_count == family->parent_count &&
           tbn_compare_states(prior->parents, family->parents, family->parent_count) == 0;
}

static tbn_status give_pseudo_counts(void *data, const tbn_family *family, const uint32_t *states,
                                     double *pseudo_counts) {
    tbn_prior *prior = data;
    if (!is_ready(prior, family)) TBN_TRY(plan_family(prior, family));
    size_t place = 0;
    size_t stride = 1;
    for (uint32_t i = 0; i < family->parent_count; i++) {
        const prior_column *parent = &prior->columns[family->parents[i]];
        const uint32_t state = parent->states[states[i]];
        if (i >= prior->observed) {
            place += state * stride;
            stride *= parent->state_count;
        } else if (prior->query->states[parent->node] != state) {
            prior->query->states[parent->node] = state;
            prior->joint = NULL;
        }
    }
    if (!prior->joint) prior->joint = tbn_query_run(prior->query, &prior->exponent);
    const prior_column *child = &prior->columns[family->child];
    for (uint32_t state = 0; state < child->state_count; state++) {
        const double value = prior->joint[child->states[state] * stride + place];
        if (value == 0 && !prior->zero_noticed)
            tbn_notice(prior->context,
                       "the prior network gives probability 0 to some cells, as of \"%s\"; any "
                       "that occurs in the data costs over 600 nats, in place of infinitely many",
                       name_of(prior, family->child));
        prior->zero_noticed |= value == 0;
        pseudo_counts[state] =
            fmax(ldexp(prior->ess * value, (int)prior->exponent), LEAST_PSEUDO_COUNT);
    }
    return TBN_OK;
}

static tbn_status match_column(tbn_context *context, const tbn_model *model,
                               const tbn_table_column *column, prior_column *match) {
    if (tbn_graph_find_node(context, model->graph, column->name, &match->node) != TBN_OK)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "the prior network has no node \"%s\"",
                        column->name);
    const tbn_table_column *variable = &model->variables->columns[match->node];
    uint32_t stranger;
    match->state_count = column->state_count;
    TBN_TRY(tbn_column_match_states(context, column, variable, &match->states, &stranger));
    if (stranger != TBN_NO_TEXT)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "the prior network's \"%s\" has no state \"%s\"",
                        column->name, column->labels[stranger]);
    if (column->state_count == variable->state_count) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT,
                    "\"%s\" has %u states in the prior network, and %u in the table", column->name,
                    variable->state_count, column->state_count);
}

static tbn_status match_view(tbn_prior *prior, const tbn_model *model, const tbn_view *view) {
    tbn_context *context = prior->context;
    const uint32_t count = tbn_view_column_count(view);
    TBN_TRY(TBN_ALLOCATE(context, prior->columns, count));
    TBN_TRY(TBN_ALLOCATE(context, prior->parents, count));
    prior->column_count = count;
    for (uint32_t i = 0; i < count; i++) {
        const tbn_view_column source = tbn_view_column_source(view, i);
        tbn_table_column column = tbn_view_table(view)->columns[source.column];
        if (source.lag > 0 && !(column.name = tbn_past_name(column.name, source.lag)))
            return TBN_NO_MEMORY(context);
        const tbn_status status = match_column(context, model, &column, &prior->columns[i]);
        if (source.lag > 0) free(column.name);
        TBN_TRY(status);
    }
    prior->query = tbn_query_create(model);
    return prior->query ? TBN_OK : TBN_NO_MEMORY(context);
}

tbn_status tbn_prior_create(tbn_context *context, const tbn_model *model, const tbn_view *view,
                            tbn_score_options *options, tbn_prior **prior) {
    *prior = NULL;
    TBN_TRY(tbn_model_require_static(context, model, "be a prior network"));
    TBN_TRY(tbn_model_require_tables(context, model));
    if (!tbn_score_has(options->name, TBN_SCORE_TAKES_PRIOR))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "a prior network is for the score bd alone");
    tbn_prior *made;
    TBN_TRY(TBN_ALLOCATE(context, made, 1));
    *made = (tbn_prior){.context = context, .ess = options->ess};
    const tbn_status status = match_view(made, model, view);
    if (status != TBN_OK) {
        tbn_prior_destroy(made);
        return status;
    }
    options->prior = give_pseudo_counts;
    options->prior_data = *prior = made;
    return TBN_OK;
}
