/* What the host tells the kernels, and what comes back.
 *
 * A pass uploads one plan, an array of 32-bit words that holds the structs below. They refer to
 * each other by word offsets.
 *
 * A job counts one matrix of cells, with a line for each configuration of its base columns, the
 * last column varying fastest. A line has a cell for each of the job's planes (a plane is one state
 * of some other column), and then the line's total. So one matrix holds the table of the base plus
 * any one of those columns: each column has planes for all states but its omitted one, whose cell
 * is what the others leave of the total. A job with no planes is the plain table of its base.
 *
 * A term sums a function over the cells of one such table. */
#ifndef TBN_KERNELS_PLAN_H
#define TBN_KERNELS_PLAN_H

#include "fixed.h"

#define TBN_ROW_ALIGNMENT 512 /* of every layout's rows, and of the ranges that launches count */
#define TBN_LINE_ALIGNMENT 16 /* of the lines of a job that has planes */
#define TBN_STRIPE_PLANES 512 /* planes in 64 bytes of a one-hot row */
#define TBN_NO_ROW 0xffffffffu
#define TBN_MAX_PLANE_STATES 32 /* a column with more has no planes */
#define TBN_MAX_AXES 30
#define TBN_NO_AXIS 31

/* Each work-group's working memory: local memory on a GPU, its own part of a buffer on a CPU. */
#define TBN_GPU_WORK_BYTES 24576
#define TBN_CPU_WORK_BYTES 393216

/* The rows that a scan sorts at a time, and the most groups that it can sort them into. */
#define TBN_GPU_SCAN_ROWS 4096
#define TBN_CPU_SCAN_ROWS 32768
#define TBN_GPU_SCAN_GROUPS 2048
#define TBN_CPU_SCAN_GROUPS 16384

#define TBN_MAX_KEY_WORDS 256
#define TBN_MARGIN_LEVELS 8

typedef enum tbn_kernel { TBN_PLANES, TBN_SCAN, TBN_HISTOGRAM, TBN_HASH, TBN_KERNELS } tbn_kernel;

/* What a launch does with each job, in this order. */
#define TBN_STEP_CLEAR 1u
#define TBN_STEP_COUNT 2u
#define TBN_STEP_RECOVER 4u /* the cells that planes and scans do not count */
#define TBN_STEP_REDUCE 8u

typedef struct tbn_column_layout {
    u32 states;
    u32 omitted;     /* the state that has no plane: the commonest, so that planes are sparse */
    u32 first_plane; /* its other states follow in order */
    u32 unit;        /* its codes start unit * row_stride bytes into a layout */
} tbn_column_layout;

/* Rows of a bit layout that all weigh 2^shift. */
typedef struct tbn_segment {
    u32 begin, end, shift;
} tbn_segment;

typedef struct tbn_job {
    u32 columns, size; /* the base */
    u32 lines;         /* for a hash table, its slots */
    u32 stride;        /* cells from one line to the next */
    u32 plane_count;
    u32 plane_list; /* or 0 for consecutive planes, from first_plane */
    u32 first_plane;
    u32 known; /* lines with fewer states that are not omitted are copied from the margins */
    u32 keep;  /* whether to add this job's counts to the margins */
    u32 key_words, part, parts; /* a hash table holds one part of the keys */
    u32 terms, term_count;
    u32 axes;    /* bit i is set if some term has axis i */
    u32 results; /* where its terms' sums start */
    u32 place;   /* where its cells are, in a launch that gives each job its own */
} tbn_job;

typedef struct tbn_term {
    u32 function; /* an index among the plan's functions */
    u32 offset;   /* of the extension's planes in a line */
    unsigned short plane_count;
    unsigned short axis; /* a base column to sum out first, or TBN_NO_AXIS */
} tbn_term;

/* A term's result. Its value has 80 bits, at the view's scale. */
typedef struct tbn_sum {
    u64 low;
    unsigned short high;
    unsigned short check; /* of the cells' weight, for the host to compare with the view's */
    u32 occupied;         /* cells that are not empty */
} tbn_sum;

/* The check of a sum is the check of the sum of the checks. */
TBN_INLINE unsigned short tbn_check_of(u64 weight) {
    return (unsigned short)(weight % 0xffff);
}

TBN_INLINE tbn_sum tbn_sum_add_value(tbn_sum sum, tbn_wide value) {
    sum.low += value.low;
    sum.high = (unsigned short)(sum.high + value.high + (sum.low < value.low));
    return sum;
}

TBN_INLINE tbn_sum tbn_sum_add(tbn_sum a, tbn_sum b) {
    const tbn_wide value = {b.low, b.high};
    a.occupied += b.occupied;
    a.check = tbn_check_of((u64)a.check + b.check);
    return tbn_sum_add_value(a, value);
}

typedef struct tbn_launch {
    u64 total;      /* the view's weight, as a cell */
    u64 row_stride; /* the layout's rows, with padding */
    u32 kernel_index, steps;
    u32 jobs, job_count; /* the offsets of the jobs */
    u32 functions;
    u32 begin, end, parts; /* each job's rows are shared among `parts` work-groups */
    u32 segment_count;
    u32 plane_count; /* in the view */
    u32 weighted;
    u32 scale;
    u32 group_cells; /* cells that each group reuses for its jobs, or 0 if jobs have places */
    u32 first_ticket, grain; /* groups draw tickets from word 0 of the plan, for `grain` tasks */
    u32 cell_bits;           /* after the point */
} tbn_launch;

#endif
