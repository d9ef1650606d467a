#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/oracle.h"

void *must_allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) abort();
    return memory;
}

plain_table plain_table_create(size_t rows, uint32_t columns) {
    return (plain_table){.rows = rows,
                         .columns = columns,
                         .state_counts = must_allocate(columns, sizeof(uint32_t)),
                         .codes = must_allocate(rows * columns, sizeof(int32_t))};
}

void plain_table_destroy(plain_table *table) {
    free(table->state_counts);
    free(table->codes);
    free(table->weights);
}

static tbn_view_column source_of(const tbn_view_options *options, uint32_t column) {
    return options->columns ? options->columns[column] : (tbn_view_column){column, 0};
}

static int32_t shown_cell(const plain_table *table, tbn_view_column source, size_t row) {
    return row < source.lag ? -1 : plain_column(table, source.column)[row - source.lag];
}

plain_table oracle_view(const plain_table *table, const tbn_view_options *options) {
    const uint32_t columns = options->columns ? (uint32_t)options->column_count : table->columns;
    const double *given = options->weights ? options->weights : table->weights;
    size_t *kept = must_allocate(table->rows, sizeof *kept);
    double *weights = must_allocate(table->rows, sizeof *weights);
    size_t rows = 0;
    for (size_t row = 0; row < table->rows; row++) {
        weights[rows] = given ? round(given[row] * 0x1p32) / 0x1p32 : 1;
        bool counts = weights[rows] > 0 && (!options->mask || options->mask[row]);
        for (uint32_t c = 0; c < columns; c++) {
            if (shown_cell(table, source_of(options, c), row) < 0) counts = false;
        }
        if (counts) kept[rows++] = row;
    }
    plain_table view = plain_table_create(rows, columns);
    view.weights = weights;
    for (uint32_t c = 0; c < columns; c++) {
        const tbn_view_column source = source_of(options, c);
        view.state_counts[c] = table->state_counts[source.column];
        for (size_t i = 0; i < rows; i++) {
            plain_column(&view, c)[i] = shown_cell(table, source, kept[i]);
        }
    }
    free(kept);
    return view;
}

/* A stable counting sort of row numbers by one column. Takes `order` and returns its successor. */
static size_t *sort_by(const plain_table *table, uint32_t column, size_t *order) {
    const int32_t *codes = plain_column(table, column);
    size_t *starts = must_allocate(table->state_counts[column] + 1, sizeof *starts);
    size_t *sorted = must_allocate(table->rows, sizeof *sorted);
    for (size_t i = 0; i < table->rows; i++) starts[codes[i] + 1]++;
    for (uint32_t s = 0; s < table->state_counts[column]; s++) starts[s + 1] += starts[s];
    for (size_t i = 0; i < table->rows; i++) sorted[starts[codes[order[i]]]++] = order[i];
    free(starts);
    free(order);
    return sorted;
}

oracle_cells oracle_count(const plain_table *table, const uint32_t *columns, uint32_t size) {
    size_t *order = must_allocate(table->rows, sizeof *order);
    for (size_t i = 0; i < table->rows; i++) order[i] = i;
    for (uint32_t c = size; c-- > 0;) order = sort_by(table, columns[c], order);
    oracle_cells cells = {.size = size,
                          .states = must_allocate(table->rows * size, sizeof(uint32_t)),
                          .weights = must_allocate(table->rows, sizeof(long double))};
    for (size_t i = 0; i < table->rows; i++) {
        uint32_t *next = cells.states + cells.count * size;
        for (uint32_t c = 0; c < size; c++) {
            next[c] = (uint32_t)plain_column(table, columns[c])[order[i]];
        }
        if (i == 0 || memcmp(next - size, next, size * sizeof *next) != 0) cells.count++;
        cells.weights[cells.count - 1] += table->weights[order[i]];
    }
    free(order);
    return cells;
}

void oracle_cells_destroy(oracle_cells *cells) {
    free(cells->states);
    free(cells->weights);
}
