#include "support/puzzle.h"

#include <math.h>
#include <stdlib.h>

/* Not in the order of the columns, so that a mix-up of the two numberings shows. */
static const char *const names[PUZZLE_MAX_NODES] = {"m", "c", "k", "a", "h", "f", "b",
                                                    "l", "d", "j", "e", "i", "g"};

/* The knowledge again, in the plainest form. */
typedef struct facts {
    uint32_t required[PUZZLE_MAX_NODES], forbidden[PUZZLE_MAX_NODES];
    double prior[PUZZLE_MAX_NODES][PUZZLE_MAX_NODES]; /* [to][from] */
} facts;

/* Required arcs and tiers both run from lower columns to higher, so they never clash. */
static void draw_knowledge(puzzle *subject, tbn_random *random, unsigned features, facts *known) {
    tbn_knowledge *knowledge = &subject->knowledge;
    const bool constrained = features & PUZZLE_CONSTRAINTS;
    knowledge->rules = subject->rules;
    knowledge->arc_penalty = features & PUZZLE_PRIORS ? 0.7 : 0;
    if (constrained) {
        subject->tiers[0] = (tbn_strings){names, 1};
        subject->tiers[1] = (tbn_strings){names + subject->nodes - 2, 2};
        knowledge->tiers = subject->tiers;
        knowledge->tier_count = 2;
        known->forbidden[0] = 3U << (subject->nodes - 2);
    }
    for (uint32_t to = 0; to < subject->nodes; to++) {
        for (uint32_t from = 0; from < subject->nodes; from++) {
            const uint32_t kind = from == to ? 99 : tbn_random_below(random, 12);
            const uint32_t required = (uint32_t)__builtin_popcount(known->required[to]);
            double probability = kind % 2 ? 0.9999 : tbn_random_unit(random);
            known->prior[to][from] = -knowledge->arc_penalty;
            if (constrained && kind == 0 && from < to && required < knowledge->max_parents) {
                known->required[to] |= 1U << from;
                probability = 1;
            } else if (constrained && (kind == 1 || kind == 2)) {
                known->forbidden[to] |= 1U << from;
                probability = 0;
            } else if (features & PUZZLE_PRIORS && (kind == 3 || kind == 4)) {
                known->prior[to][from] = log(probability / (1 - probability));
            } else {
                continue;
            }
            subject->rules[knowledge->rule_count++] =
                (tbn_arc_rule){names[from], names[to], probability};
        }
    }
}

static void fill_worth(puzzle *subject, const plain_table *rows, uint32_t child,
                       const facts *known) {
    for (uint32_t mask = 0; mask < 1U << subject->nodes; mask++) {
        double *worth = &subject->worth[child][mask];
        *worth = -INFINITY;
        if (mask & (known->forbidden[child] | 1U << child) || known->required[child] & ~mask ||
            (uint32_t)__builtin_popcount(mask) > subject->knowledge.max_parents)
            continue;
        uint32_t columns[PUZZLE_MAX_NODES];
        tbn_family family = {child, 0, columns};
        for (uint32_t node = 0; node < subject->nodes; node++)
            if (mask >> node & 1) columns[family.parent_count++] = node;
        columns[family.parent_count] = child;
        oracle_cells cells = oracle_count(rows, columns, family.parent_count + 1);
        *worth = (double)oracle_score(rows, &subject->score, &family, &cells);
        for (uint32_t i = 0; i < family.parent_count; i++)
            *worth += known->prior[child][columns[i]];
        oracle_cells_destroy(&cells);
    }
}

puzzle *puzzle_create(uint64_t seed, uint32_t nodes, uint32_t max_parents, const char *score,
                      unsigned features) {
    static const uint32_t states[][5] = {{2, 0}, {2, 3, 0}, {3, 1, 2, 5, 0}};
    tbn_random random = tbn_random_start(seed, features);
    puzzle *subject = must_allocate(1, sizeof *subject);
    subject->nodes = nodes;
    subject->score = score_named(score);
    subject->knowledge.max_parents = max_parents;
    facts known = {0};
    draw_knowledge(subject, &random, features, &known);

    const size_t rows = 12 + tbn_random_below(&random, 200);
    plain_table plain = synthetic_table(&random, rows, nodes, states[seed % 3]);
    int32_t *regimes = must_allocate(rows, sizeof *regimes);
    uint8_t *mask = must_allocate(rows, 1);
    if (features & PUZZLE_WEIGHTS) plain.weights = must_allocate(rows, sizeof(double));
    for (size_t row = 0; row < rows; row++) {
        /* The first three nodes are set now and then. */
        const int32_t regime = (int32_t)tbn_random_below(&random, 6);
        regimes[row] = regime < 3 ? regime : regime == 3 ? -1 : 3;
        if (plain.weights) plain.weights[row] = (1 + tbn_random_below(&random, 16)) / 16.0;
    }
    const char *const labels[] = {names[0], names[1], names[2], "none"};
    tbn_column columns[PUZZLE_MAX_NODES + 1];
    for (uint32_t node = 0; node < nodes; node++)
        columns[node] =
            (tbn_column){names[node], plain_column(&plain, node), plain.state_counts[node], NULL};
    const bool intervenes = features & PUZZLE_INTERVENTIONS;
    columns[nodes] = (tbn_column){"set", regimes, 4, labels};
    if (intervenes) subject->knowledge.interventions = "set";
    must(tbn_table_create(rig_context(), columns, nodes + intervenes, rows, plain.weights,
                          &subject->table));

    for (uint32_t child = 0; child < nodes; child++) {
        tbn_view_options options;
        tbn_view_options_init(&options);
        options.mask = mask;
        for (size_t row = 0; row < rows; row++)
            mask[row] = !intervenes || child >= 3 || regimes[row] != (int32_t)child;
        plain_table used = oracle_view(&plain, &options);
        fill_worth(subject, &used, child, &known);
        plain_table_destroy(&used);
    }
    free(regimes);
    free(mask);
    plain_table_destroy(&plain);
    return subject;
}

void puzzle_destroy(puzzle *subject) {
    tbn_table_destroy(subject->table);
    free(subject);
}

uint32_t parent_mask(const uint32_t *parents, uint32_t count) {
    uint32_t mask = 0;
    for (uint32_t i = 0; i < count; i++) mask |= 1U << parents[i];
    return mask;
}

double puzzle_worth(const puzzle *subject, const tbn_graph *graph) {
    double total = 0;
    for (uint32_t node = 0; node < subject->nodes; node++)
        total += subject->worth[node][parent_mask(tbn_graph_parents(graph, node),
                                                  tbn_graph_parent_count(graph, node))];
    return total;
}

/* Every graph has a last node, whose parents may be any of the others. */
double puzzle_optimum(const puzzle *subject) {
    static double best[1 << PUZZLE_MAX_NODES];
    for (uint32_t set = 1; set < 1U << subject->nodes; set++) {
        best[set] = -INFINITY;
        for (uint32_t last = 0; last < subject->nodes; last++) {
            const uint32_t rest = set ^ 1U << last;
            for (uint32_t parents = rest; rest < set; parents = (parents - 1) & rest) {
                best[set] = fmax(best[set], best[rest] + subject->worth[last][parents]);
                if (parents == 0) break;
            }
        }
    }
    return best[(1U << subject->nodes) - 1];
}
