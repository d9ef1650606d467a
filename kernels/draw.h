/* What the host tells the drawing kernel, and what comes back.
 *
 * A node is open if some row may need it drawn, and else closed. Every table is dense, with its
 * open members fastest, so the closed ones choose a slice of it once for each row. A step adds one
 * cell of a slice to a draw's log weight. The first steps are those of the open nodes, parents
 * first, and draw their node too. Small slices of closed children that have the same open parents
 * make one step, and are folded into their sum once for each row: 784 pixels under 25 hidden bits
 * cost a draw 41 steps.
 *
 * Logarithms are to base 2, with TBN_DRAW_POINT bits after the point. */
#ifndef TBN_KERNELS_DRAW_H
#define TBN_KERNELS_DRAW_H

#include "portable.h"

#define TBN_DRAW_POINT 32
#define TBN_DRAW_NEVER (-((i64)1 << 61)) /* the logarithm of 0; sums stop here */
#define TBN_DRAW_POWER_BITS 53           /* after the point, in a sum of powers of weights */
#define TBN_DRAW_COUNT_BITS 46           /* after the point, in a count */
#define TBN_DRAW_CERTAIN (1u << 31)      /* 1, as a threshold or a row's mass */
#define TBN_DRAW_MOST 1024u              /* draws in a task */
#define TBN_DRAW_BLOCK 8u                /* a folded slice is padded to a multiple of this */
#define TBN_DRAW_UNFOLDED 0xffffffffu

/* A row's record: these, and then each node's state, or its number of states if that is unknown.
 * A leaf is always closed, and has a slice of zeros for being unknown. */
enum { TBN_RECORD_STREAM, TBN_RECORD_MASS, TBN_RECORD_STATES };

/* A member of a family: a closed one's node, or an open one's step. */
typedef struct tbn_draw_term {
    u32 source, stride;
} tbn_draw_term;

typedef struct tbn_draw_table {
    u32 start;
    u32 first_term, end_term; /* its closed members */
} tbn_draw_table;

typedef struct tbn_draw_step {
    u32 first_term, end_term; /* its open parents */
    u32 first_table, end_table;
    u32 cells;             /* of a slice */
    u32 fold;              /* where the sum of its slices is among the folded cells */
    u32 node, state_count; /* of an open node, whose stride is 1 */
    u32 margin;            /* where its states are in a row's q and margins */
} tbn_draw_step;

/* One state of an open node in a row's own q. */
typedef struct tbn_draw_choice {
    i64 surprise;  /* minus the logarithm of its chance */
    u32 threshold; /* the chance of it or an earlier state */
    u32 unused;
} tbn_draw_choice;

/* A repeat is cut into sets of at most TBN_DRAW_MOST draws, and a task takes one or more sets. */
typedef struct tbn_draw_launch {
    u64 seed;
    u64 power; /* 1 - alpha, with 63 bits after the point */
    u32 round; /* with the seed, a record's stream and a draw's number, it fixes the draw */
    u32 samples, repeats, sets_a_repeat, set_size, sets_a_task, tasks_a_row;
    u32 first_row, first_task, task_count;

    u32 steps, tables, terms, owners; /* where they are in the plan; a folded block has an owner */
    u32 open_count, step_count, table_count, folded_cells, record_size, margin_size;

    u32 own_q;        /* or else likelihood weighting */
    u32 want_margins; /* a task then has one set */
    u32 want_counts;  /* only with margins */
    u32 margins;      /* where they start in the tallies, after the counts */
    u32 tally_size;   /* in the CPU shape each group has tallies of its own */
    u32 work_size;    /* bytes for each group */
} tbn_draw_launch;

/* The weights w of a set, leaving out those that are 0. */
typedef struct tbn_draw_sums {
    i64 top;       /* the logarithm of the largest */
    u64 powers;    /* the sum of (w / largest)^(1 - alpha) */
    u64 distances; /* the sum of the logarithms of largest / w */
    u64 count;
} tbn_draw_sums;

#endif
