#include "search/problem.h"

#include <stdlib.h>

#include "base/memory.h"
#include "score/formulas.h"
#include "search/neighbourhood.h"

static double parameter_cost(const tbn_scorer *scorer) {
    if (!scorer) return 0;
    const tbn_score_options *options = tbn_scorer_options(scorer);
    if (tbn_score_has(options->name, TBN_SCORE_UNIT_PENALTY)) return 1;
    return tbn_score_has(options->name, TBN_SCORE_TAKES_PENALTY) ? TBN_MAX(options->penalty, 0) : 0;
}

/* The work that an effort of 1 allows. Hill climbing reads about children * nodes * rows cells, so
 * this keeps the wait in proportion to the table. */
static double budget(const tbn_problem *problem) {
    const double pairs = (double)problem->child_count * problem->node_count;
    return TBN_MIN(1.2e8 + pairs * (1e4 + 0.8 * problem->rows), 1.5e10);
}

tbn_status tbn_problem_init(tbn_context *context, const tbn_constraints *constraints,
                            const tbn_view *view, tbn_scorer *const *scorers,
                            tbn_problem *problem) {
    const uint32_t count = constraints->node_count;
    *problem = (tbn_problem){.context = context,
                             .constraints = constraints,
                             .node_count = count,
                             .one_scorer = true,
                             .rows = (double)tbn_view_row_count(view),
                             .weight = tbn_view_weight(view)};
    TBN_TRY(TBN_ALLOCATE(context, problem->nodes, count));
    for (uint32_t i = 0; i < count; i++) {
        tbn_problem_node *node = &problem->nodes[i];
        *node = (tbn_problem_node){.scorer = scorers[i],
                                   .states = tbn_view_state_count(view, i),
                                   .parameter_cost = parameter_cost(scorers[i])};
        for (size_t j = constraints->first_prior[i]; j < constraints->first_prior[i + 1]; j++)
            node->bonus += TBN_MAX(constraints->priors[j].log_odds, 0);
        problem->mean_states += (double)node->states / count;
        problem->child_count += tbn_constraints_choices(constraints, i) > 0;
        problem->one_scorer &= scorers[i] && scorers[i] == scorers[0];
    }
    TBN_TRY(tbn_neighbourhoods_create(context, &problem->memo));
    return tbn_dag_init(context, count, &problem->best);
}

void tbn_problem_release(tbn_problem *problem) {
    free(problem->nodes);
    tbn_neighbourhoods_destroy(problem->memo);
    tbn_dag_release(&problem->best);
}

/* The families of a batch that one scorer takes. */
typedef struct share {
    size_t *places;
    tbn_family *families;
    tbn_value *values;
    uint32_t *occupied;
} share;

static tbn_status score_in_shares(tbn_problem *problem, const tbn_family *families, size_t count,
                                  tbn_value *values, uint32_t *occupied) {
    tbn_context *context = problem->context;
    tbn_status status;
    share part = {0};
    bool *scored = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, scored, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, part.places, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, part.families, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, part.values, count));
    if (occupied) TBN_TRY_GOTO(TBN_ALLOCATE(context, part.occupied, count));
    for (size_t first = 0; first < count; first++) {
        if (scored[first]) continue;
        tbn_scorer *scorer = problem->nodes[families[first].child].scorer;
        size_t size = 0;
        for (size_t i = first; i < count; i++) {
            if (problem->nodes[families[i].child].scorer != scorer) continue;
            part.places[size] = i;
            part.families[size++] = families[i];
        }
        if (scorer)
            TBN_TRY_GOTO(
                tbn_scorer_evaluate(scorer, part.families, size, part.values, part.occupied));
        for (size_t i = 0; i < size; i++) {
            scored[part.places[i]] = true;
            values[part.places[i]] = scorer ? part.values[i] : 0;
            if (occupied) occupied[part.places[i]] = scorer ? part.occupied[i] : 0;
        }
    }
done:
    free(scored);
    free(part.places);
    free(part.families);
    free(part.values);
    free(part.occupied);
    return status;
}

tbn_value tbn_problem_prior(const tbn_problem *problem, tbn_family family) {
    tbn_value prior = 0;
    for (uint32_t i = 0; i < family.parent_count; i++)
        prior += tbn_value_from_nats(
            tbn_constraints_prior(problem->constraints, family.parents[i], family.child));
    return prior;
}

tbn_value tbn_problem_score(const tbn_problem *problem, tbn_family family, tbn_value value) {
    return value - tbn_problem_prior(problem, family) + family.parent_count * TBN_ARC_COST;
}

tbn_status tbn_problem_values(tbn_problem *problem, const tbn_family *families, size_t count,
                              tbn_value *values, uint32_t *occupied) {
    if (count == 0) return TBN_OK;
    TBN_TRY(problem->one_scorer
                ? tbn_scorer_evaluate(problem->nodes[0].scorer, families, count, values, occupied)
                : score_in_shares(problem, families, count, values, occupied));
    problem->families += count;
    const tbn_constraints *constraints = problem->constraints;
    const bool has_prior =
        constraints->arc_penalty > 0 || constraints->first_prior[problem->node_count] > 0;
    for (size_t i = 0; i < count; i++) {
        values[i] -= families[i].parent_count * TBN_ARC_COST;
        if (has_prior) values[i] += tbn_problem_prior(problem, families[i]);
    }
    return TBN_OK;
}

tbn_status tbn_problem_start(tbn_problem *problem, const tbn_graph *graph, tbn_random random,
                             double effort) {
    problem->random = random;
    problem->effort = effort;
    problem->budget = effort * budget(problem);
    tbn_context *context = problem->context;
    tbn_status status;
    tbn_family *families = NULL;
    tbn_value *values = NULL;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, families, problem->node_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, values, problem->node_count));
    for (uint32_t node = 0; node < problem->node_count; node++)
        families[node] =
            (tbn_family){node, tbn_graph_parent_count(graph, node), tbn_graph_parents(graph, node)};
    TBN_TRY_GOTO(tbn_problem_values(problem, families, problem->node_count, values, NULL));
    for (uint32_t node = 0; node < problem->node_count; node++)
        TBN_TRY_GOTO(tbn_dag_set(context, &problem->best, families[node], values[node]));
done:
    free(families);
    free(values);
    return status;
}

tbn_status tbn_problem_offer(tbn_problem *problem, const tbn_dag *dag) {
    if (dag->total <= problem->best.total) return TBN_OK;
    return tbn_dag_copy(problem->context, dag, &problem->best);
}

double tbn_problem_progress(const tbn_problem *problem, double done, double rounds) {
    const double progress =
        TBN_MAX(done / (rounds * problem->effort), problem->work / problem->budget);
    tbn_progress(problem->context, "searching", (uint64_t)(100 * TBN_MIN(progress, 1)), 100);
    return progress;
}
