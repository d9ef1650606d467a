/* Exact answers about one sequence of a dynamic model, by variable elimination over the unknown
 * cells that bear on the question. Each thread may own a solver. */
#ifndef TBN_SEQUENCE_SOLVER_H
#define TBN_SEQUENCE_SOLVER_H

#include "infer/elimination.h"
#include "sequence/stepper.h"

/* What is known of the latest steps of a sequence: a state, or TBN_UNKNOWN, for each variable at
 * each step. The first counts as the start. A static variable is the same throughout. */
typedef struct tbn_track {
    const uint32_t *cells;
    uint32_t steps;
} tbn_track;

/* Added to a state that an experiment set, which tells nothing of the cell's parents. */
enum { TBN_SET_CELL = 1 << 30 };

/* Such a cell whose state is unknown. It has no table, so its states are equally likely. */
#define TBN_SET_UNKNOWN (TBN_UNKNOWN - 1)

static inline uint32_t tbn_cell_state(uint32_t cell) {
    return cell >= TBN_SET_UNKNOWN ? TBN_UNKNOWN : cell & ~(uint32_t)TBN_SET_CELL;
}

/* The distribution of one variable some steps ahead, for every configuration of the cells that it
 * depends on. For a chain, it is a power of the transition matrix. */
typedef struct tbn_outlook {
    uint32_t size;
    tbn_view_column scope[TBN_MAX_FACTOR_SIZE]; /* lag 0 is the latest step */
    uint32_t sizes[TBN_MAX_FACTOR_SIZE];
    uint32_t state_count;
    double *values; /* the states are fastest, and then the last of the scope */
    size_t capacity;
} tbn_outlook;

/* A cell is step * width + variable, and a static variable's is that of step 0. */
typedef struct tbn_cell_list {
    uint32_t *items;
    size_t count;
} tbn_cell_list;

/* Start it zeroed, but for the first two fields. */
typedef struct tbn_solver {
    const tbn_stepper *stepper;
    size_t max_cells; /* for the factors */

    tbn_track track;
    uint32_t earliest;      /* the first step with a marked cell */
    tbn_cell_list marked;   /* unknown cells, in the order of the elimination's variables */
    tbn_cell_list families; /* the cells whose distributions involve those */
    uint32_t *numbers;      /* for each cell, one more than its place in `marked` */
    bool *active;           /* and whether it is in `families` */
    uint32_t *members, *states;
    tbn_elimination elimination;
} tbn_solver;

/* Makes room for questions that reach over this many steps in all. The caller clears the solver
 * even on failure. */
TBN_MUST_CHECK tbn_status tbn_solver_start(tbn_context *context, tbn_solver *solver, size_t steps);
void tbn_solver_clear(tbn_solver *solver);

/* Finds what the future depends on: the unknown cells within reach of it, and all linked to them.
 */
void tbn_solver_link(tbn_solver *solver, tbn_track track);

/* The three below set no message, and have the statuses of tbn_elimination_plan. A variable that
 * does not follow its rules is TBN_ERROR_LIMIT too. */

/* Makes the outlook of no steps ahead, and moves one a step further. */
TBN_MUST_CHECK tbn_status tbn_outlook_start(tbn_solver *solver, uint32_t variable,
                                            tbn_outlook *outlook);
TBN_MUST_CHECK tbn_status tbn_outlook_advance(tbn_solver *solver, tbn_outlook *outlook);

/* The mean of an outlook from `extra` steps after the track, given the track; NaN if that has
 * probability 0. Once it has been advanced, those must make at least the stepper's `lags`. */
TBN_MUST_CHECK tbn_status tbn_outlook_apply(tbn_solver *solver, const tbn_outlook *outlook,
                                            tbn_track track, uint32_t extra, double *chances);

#endif
