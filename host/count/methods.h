/* For each method: what a job would cost, and how it is written into a pass. Costs are in
 * nanoseconds, from the device's measured rates, and are INFINITY for a job that cannot be done. */
#ifndef TBN_COUNT_METHODS_H
#define TBN_COUNT_METHODS_H

#include "count/planner.h"

/* The matrix of a group, over those of its extensions that have planes. */
typedef struct tbn_matrix {
    const tbn_group *group;
    double lines;
    uint32_t tables, terms;
    uint32_t planes, first_plane, end_plane;
    bool consecutive; /* the extensions' planes are all of [first_plane, end_plane), in order */
    uint32_t summed_width; /* cells of a line that the terms read, all told */
    uint32_t known;        /* see tbn_job */
    bool keep;
} tbn_matrix;

tbn_matrix tbn_matrix_of(const tbn_view *view, const tbn_group *group);
double tbn_planes_cost(const tbn_view *view, const tbn_matrix *matrix);
double tbn_scan_cost(const tbn_view *view, const tbn_matrix *matrix);
TBN_MUST_CHECK tbn_status tbn_matrix_add(tbn_view *view, const tbn_matrix *matrix,
                                         tbn_kernel kernel, double cost);

/* One table, and requests on it. A hash table has no axes, so it serves only those that sum out
 * exactly the column `without`, which is not in its set. */
typedef struct tbn_lone_table {
    tbn_set set;
    double cells;
    const tbn_request *requests;
    size_t count;
    uint32_t without;
    tbn_sum *sums;
} tbn_lone_table;

double tbn_histogram_cost(const tbn_view *view, uint32_t size, double cells);
double tbn_hash_cost(const tbn_view *view, uint32_t size, double cells);
TBN_MUST_CHECK tbn_status tbn_table_add(tbn_view *view, const tbn_lone_table *table,
                                        tbn_kernel kernel, double cost);

static inline double tbn_cell_count(const tbn_view *view, tbn_set set) {
    double cells = 1;
    for (size_t i = 0; i < set.size; i++) cells *= view->facts[set.columns[i]].states;
    return cells;
}

static inline uint16_t tbn_axis_of(tbn_set set, uint32_t column) {
    for (uint32_t axis = 0; column != TBN_NO_COLUMN && axis < set.size; axis++)
        if (set.columns[axis] == column) return (uint16_t)axis;
    return TBN_NO_AXIS;
}

#endif
