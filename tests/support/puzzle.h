/* Small random problems of structure learning, with every family's worth by the oracle. */
#ifndef TESTS_SUPPORT_PUZZLE_H
#define TESTS_SUPPORT_PUZZLE_H

#include "support/rig.h"

enum { PUZZLE_MAX_NODES = 13, PUZZLE_MAX_RULES = PUZZLE_MAX_NODES * PUZZLE_MAX_NODES };

/* What a puzzle has beside its table. */
enum { PUZZLE_CONSTRAINTS = 1, PUZZLE_PRIORS = 2, PUZZLE_INTERVENTIONS = 4, PUZZLE_WEIGHTS = 8 };

typedef struct puzzle {
    uint32_t nodes;
    tbn_table *table;
    tbn_score_options score;
    tbn_knowledge knowledge;
    /* Score plus prior, for each child and bit mask of parents; -INFINITY if it is not allowed. */
    double worth[PUZZLE_MAX_NODES][1 << PUZZLE_MAX_NODES];

    tbn_arc_rule rules[PUZZLE_MAX_RULES];
    tbn_strings tiers[2];
} puzzle;

puzzle *puzzle_create(uint64_t seed, uint32_t nodes, uint32_t max_parents, const char *score,
                      unsigned features);
void puzzle_destroy(puzzle *subject);

uint32_t parent_mask(const uint32_t *parents, uint32_t count);

/* The total worth of a graph, and of the best graph. */
double puzzle_worth(const puzzle *subject, const tbn_graph *graph);
double puzzle_optimum(const puzzle *subject);

#endif
