/* The slow, obvious way to count and score: sort the rows, and apply the textbook formulas in long
 * double with libm. It shares no code with the product. */
#ifndef TESTS_SUPPORT_ORACLE_H
#define TESTS_SUPPORT_ORACLE_H

#include <tallybn/score.h>

/* A table as plain arrays. */
typedef struct plain_table {
    size_t rows;
    uint32_t columns;
    uint32_t *state_counts;
    int32_t *codes;  /* column after column; negative where a cell is missing */
    double *weights; /* or NULL */
} plain_table;

typedef struct oracle_cells {
    size_t count;
    uint32_t size;
    uint32_t *states; /* `size` for each cell, the cells being sorted */
    long double *weights;
} oracle_cells;

/* Zeroed memory, or the end of the test program. */
void *must_allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* A table of zeros with no weights. */
plain_table plain_table_create(size_t rows, uint32_t columns);
void plain_table_destroy(plain_table *table);

static inline int32_t *plain_column(const plain_table *table, uint32_t column) {
    return table->codes + column * table->rows;
}

/* The table that a view stands for. It has no missing cells, and has rounded weights. */
plain_table oracle_view(const plain_table *table, const tbn_view_options *options);

/* `table` comes from oracle_view. */
oracle_cells oracle_count(const plain_table *table, const uint32_t *columns, uint32_t size);
void oracle_cells_destroy(oracle_cells *cells);

/* `cells` counts the family's parents and then its child. */
long double oracle_score(const plain_table *table, const tbn_score_options *options,
                         const tbn_family *family, const oracle_cells *cells);

/* ln C(n, k), and the upper tail of the chi-square distribution, each by its finite sum. */
long double oracle_log_regret(uint64_t n, long double k);
long double oracle_chi_square_tail(long double statistic, unsigned degrees);

/* The product's promise: within 1e-9 relative, or 1e-6 absolute if that is larger. */
bool oracle_accepts(double score, long double exact);

#endif
