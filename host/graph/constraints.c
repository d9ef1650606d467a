#include "graph/constraints.h"

#include <stdlib.h>

#include "base/elementary.h"
#include "base/memory.h"

#define MAX_ARC_PENALTY 1e12

/* By child, then by parent. A tbn_arc_prior starts with its arc, so this sorts those too. */
static int compare_arcs(const void *left, const void *right) {
    const tbn_arc *a = left, *b = right;
    if (a->to != b->to) return a->to < b->to ? -1 : 1;
    return (a->from > b->from) - (a->from < b->from);
}

tbn_status tbn_knowledge_check(tbn_context *context, const tbn_knowledge *knowledge) {
    if (!(knowledge->arc_penalty >= 0 && knowledge->arc_penalty <= MAX_ARC_PENALTY))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the arc penalty is %g, not from 0 to %g",
                        knowledge->arc_penalty, MAX_ARC_PENALTY);
    for (size_t i = 0; i < knowledge->rule_count; i++) {
        const tbn_arc_rule *rule = &knowledge->rules[i];
        const char *from = rule->from ? rule->from : "*", *to = rule->to ? rule->to : "*";
        if (!(rule->probability >= 0 && rule->probability <= 1))
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                            "the probability of '%s' -> '%s' is %g, not from 0 to 1", from, to,
                            rule->probability);
        if (rule->probability > 0 && !(rule->from && rule->to))
            return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                            "'%s' -> '%s': only a forbidden arc can stand for every node", from,
                            to);
    }
    return TBN_OK;
}

static tbn_status find_arc(tbn_context *context, const tbn_graph *nodes, const char *from,
                           const char *to, tbn_arc *arc) {
    if ((!from || tbn_graph_find_node(context, nodes, from, &arc->from) == TBN_OK) &&
        (!to || tbn_graph_find_node(context, nodes, to, &arc->to) == TBN_OK))
        return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "the arc '%s' -> '%s': %s", from ? from : "*",
                    to ? to : "*", tbn_context_message(context));
}

static tbn_status check_parent_counts(tbn_context *context, const tbn_graph *graph,
                                      uint32_t max_parents) {
    for (uint32_t node = 0; node < graph->node_count; node++) {
        if (tbn_graph_parent_count(graph, node) <= max_parents) continue;
        tbn_set_message(context, "'%s' may have at most %u parent%s, but has arcs from",
                        graph->names[node], max_parents, max_parents == 1 ? "" : "s");
        for (size_t i = graph->first[node]; i < graph->first[node + 1]; i++)
            tbn_set_message(context, "%s%s '%s'", tbn_context_message(context),
                            i > graph->first[node] ? "," : "", graph->names[graph->parents[i]]);
        return TBN_ERROR_INPUT;
    }
    return TBN_OK;
}

/* Makes a graph on the constraints' nodes from arcs that may repeat. `what` heads a message. */
static tbn_status make_graph(tbn_context *context, const tbn_constraints *constraints,
                             tbn_arc *arcs, size_t count, const char *what, tbn_graph **graph) {
    qsort(arcs, count, sizeof *arcs, compare_arcs);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_arcs(&arcs[i], &arcs[distinct - 1]) != 0) arcs[distinct++] = arcs[i];
    tbn_status status = tbn_graph_create(context, (const char *const *)constraints->required->names,
                                         constraints->node_count, arcs, distinct, graph);
    if (status == TBN_OK) status = check_parent_counts(context, *graph, constraints->max_parents);
    if (status == TBN_OK) return TBN_OK;
    tbn_graph_destroy(*graph);
    *graph = NULL;
    return TBN_FAIL(context, status, "%s: %s", what, tbn_context_message(context));
}

static tbn_status add_required(tbn_context *context, tbn_constraints *constraints,
                               const tbn_knowledge *knowledge) {
    tbn_status status;
    tbn_arc *arcs = NULL;
    size_t count = 0;
    tbn_graph *required;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, arcs, knowledge->rule_count));
    for (size_t i = 0; i < knowledge->rule_count; i++) {
        const tbn_arc_rule *rule = &knowledge->rules[i];
        if (rule->probability < 1) continue;
        TBN_TRY_GOTO(find_arc(context, constraints->required, rule->from, rule->to, &arcs[count]));
        count++;
    }
    TBN_TRY_GOTO(make_graph(context, constraints, arcs, count, "the required arcs", &required));
    tbn_graph_destroy(constraints->required);
    constraints->required = required;
done:
    free(arcs);
    return status;
}

tbn_status tbn_constraints_forbid(tbn_context *context, tbn_constraints *constraints, tbn_arc arc,
                                  const char *reason) {
    char *const *names = constraints->required->names;
    if (tbn_constraints_require(constraints, arc.from, arc.to))
        return TBN_FAIL(context, TBN_ERROR_INPUT, "the arc '%s' -> '%s' is required, but %s",
                        names[arc.from], names[arc.to], reason);
    tbn_bit_set(constraints->forbidden + arc.to * constraints->words, arc.from);
    return TBN_OK;
}

static tbn_status add_forbidden(tbn_context *context, tbn_constraints *constraints,
                                const tbn_arc_rule *rule) {
    tbn_arc first = {0, 0};
    TBN_TRY(find_arc(context, constraints->required, rule->from, rule->to, &first));
    const uint32_t from_end = rule->from ? first.from + 1 : constraints->node_count;
    const uint32_t to_end = rule->to ? first.to + 1 : constraints->node_count;
    for (tbn_arc arc = first; arc.to < to_end; arc.to++)
        for (arc.from = first.from; arc.from < from_end; arc.from++)
            TBN_TRY(tbn_constraints_forbid(context, constraints, arc, "is also forbidden"));
    return TBN_OK;
}

/* Sets each node's tier, counted from 1. */
static tbn_status find_tiers(tbn_context *context, const tbn_graph *nodes,
                             const tbn_knowledge *knowledge, size_t *tiers) {
    for (size_t tier = 1; tier <= knowledge->tier_count; tier++) {
        const tbn_strings *names = &knowledge->tiers[tier - 1];
        for (size_t i = 0; i < names->count; i++) {
            uint32_t node;
            if (tbn_graph_find_node(context, nodes, names->items[i], &node) != TBN_OK)
                return TBN_FAIL(context, TBN_ERROR_INPUT, "tier %zu: %s", tier,
                                tbn_context_message(context));
            if (tiers[node] && tiers[node] != tier)
                return TBN_FAIL(context, TBN_ERROR_INPUT, "'%s' is in both tier %zu and tier %zu",
                                names->items[i], tiers[node], tier);
            tiers[node] = tier;
        }
    }
    return TBN_OK;
}

static tbn_status add_tiers(tbn_context *context, tbn_constraints *constraints,
                            const tbn_knowledge *knowledge) {
    tbn_status status;
    size_t *tiers = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, tiers, constraints->node_count));
    TBN_TRY_GOTO(find_tiers(context, constraints->required, knowledge, tiers));
    for (uint32_t to = 0; to < constraints->node_count; to++)
        for (uint32_t from = 0; tiers[to] && from < constraints->node_count; from++)
            if (tiers[from] > tiers[to])
                TBN_TRY_GOTO(tbn_constraints_forbid(context, constraints, (tbn_arc){from, to},
                                                    "runs from a later tier to an earlier one"));
done:
    free(tiers);
    return status;
}

static tbn_status add_priors(tbn_context *context, tbn_constraints *constraints,
                             const tbn_knowledge *knowledge) {
    TBN_TRY(TBN_ALLOCATE(context, constraints->priors, knowledge->rule_count));
    TBN_TRY(TBN_ALLOCATE(context, constraints->first_prior, (size_t)constraints->node_count + 1));
    tbn_arc_prior *priors = constraints->priors;
    size_t count = 0, distinct = 0;
    for (size_t i = 0; i < knowledge->rule_count; i++) {
        const tbn_arc_rule *rule = &knowledge->rules[i];
        if (rule->probability == 0 || rule->probability == 1) continue;
        TBN_TRY(find_arc(context, constraints->required, rule->from, rule->to, &priors[count].arc));
        priors[count++].log_odds = tbn_log(rule->probability / (1 - rule->probability));
    }
    qsort(priors, count, sizeof *priors, compare_arcs);
    for (size_t i = 0; i < count; i++) {
        const tbn_arc arc = priors[i].arc;
        if (i == 0 || compare_arcs(&arc, &priors[distinct - 1]) != 0) {
            priors[distinct++] = priors[i];
            constraints->first_prior[arc.to + 1]++;
        } else if (priors[i].log_odds != priors[distinct - 1].log_odds) {
            char *const *names = constraints->required->names;
            return TBN_FAIL(context, TBN_ERROR_INPUT, "the arc '%s' -> '%s' has two probabilities",
                            names[arc.from], names[arc.to]);
        }
    }
    for (uint32_t node = 0; node < constraints->node_count; node++)
        constraints->first_prior[node + 1] += constraints->first_prior[node];
    return TBN_OK;
}

tbn_status tbn_constraints_init(tbn_context *context, const char *const *names, uint32_t node_count,
                                const tbn_knowledge *knowledge, tbn_constraints *constraints) {
    *constraints = (tbn_constraints){.node_count = node_count,
                                     .max_parents = TBN_MIN(knowledge->max_parents, node_count - 1),
                                     .words = tbn_divide_up(node_count, 64),
                                     .arc_penalty = knowledge->arc_penalty};
    TBN_TRY(tbn_knowledge_check(context, knowledge));
    TBN_TRY(tbn_graph_create(context, names, node_count, NULL, 0, &constraints->required));
    TBN_TRY(add_required(context, constraints, knowledge));
    TBN_TRY(TBN_ALLOCATE(context, constraints->forbidden, node_count * constraints->words));
    for (uint32_t node = 0; node < node_count; node++)
        tbn_bit_set(constraints->forbidden + node * constraints->words, node);
    for (size_t i = 0; i < knowledge->rule_count; i++)
        if (knowledge->rules[i].probability == 0)
            TBN_TRY(add_forbidden(context, constraints, &knowledge->rules[i]));
    TBN_TRY(add_tiers(context, constraints, knowledge));
    return add_priors(context, constraints, knowledge);
}

void tbn_constraints_release(tbn_constraints *constraints) {
    tbn_graph_destroy(constraints->required);
    free(constraints->forbidden);
    free(constraints->priors);
    free(constraints->first_prior);
}

tbn_status tbn_constraints_start(tbn_context *context, const tbn_constraints *constraints,
                                 const tbn_graph *start, tbn_graph **graph) {
    const tbn_graph *required = constraints->required;
    const size_t given = start ? tbn_graph_arc_count(start) : 0;
    const size_t count = given + tbn_graph_arc_count(required);
    tbn_status status;
    tbn_arc *arcs = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, arcs, count));
    for (size_t i = 0; i < given; i++) {
        const char *from = start->names[start->arcs[i].from], *to = start->names[start->arcs[i].to];
        TBN_TRY_GOTO(find_arc(context, required, from, to, &arcs[i]));
        if (!tbn_constraints_allow(constraints, arcs[i].from, arcs[i].to))
            TBN_TRY_GOTO(TBN_FAIL(context, TBN_ERROR_INPUT,
                                  "the starting graph has the forbidden arc '%s' -> '%s'", from,
                                  to));
    }
    for (size_t i = given; i < count; i++) arcs[i] = required->arcs[i - given];
    status = make_graph(
        context, constraints, arcs, count,
        count > given ? "the starting graph, with the required arcs" : "the starting graph", graph);
done:
    free(arcs);
    return status;
}

double tbn_constraints_prior(const tbn_constraints *constraints, uint32_t from, uint32_t to) {
    const size_t first = constraints->first_prior[to];
    const tbn_arc_prior *prior =
        bsearch(&(tbn_arc){from, to}, constraints->priors + first,
                constraints->first_prior[to + 1] - first, sizeof *prior, compare_arcs);
    return prior ? prior->log_odds : -constraints->arc_penalty;
}
