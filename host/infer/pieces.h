/* The gaps of a table, as independent pieces.
 *
 * Given a row's observed cells, two of its gaps depend on each other only if a chain of families
 * links them through other gaps. A piece is a set of gaps so linked, with the observed cells of
 * their families. The same piece recurs in many rows, and is kept once. */
#ifndef TBN_INFER_PIECES_H
#define TBN_INFER_PIECES_H

#include "model/interventions.h"

/* Rows with gaps, for a graph whose node i is the table's column i. */
typedef struct tbn_partial {
    const tbn_table *table;
    /* NULL, or for each node NULL or the rows in which it was set by experiment, as bits. Its table
     * then says nothing of its value, and links it to no parent. */
    uint64_t *const *set;
} tbn_partial;

typedef struct tbn_piece {
    size_t first; /* in `members`: its missing nodes, then the nodes whose tables hold them */
    uint32_t size, table_count; /* of those two lists, which have parents first */
    uint32_t example;           /* a row that has it */
    uint32_t row_count;
    tbn_weight weight;  /* of its rows */
    double completions; /* the product of its missing nodes' state counts */
} tbn_piece;

typedef struct tbn_pieces {
    tbn_partial rows;
    tbn_piece *pieces;
    uint32_t count;
    uint32_t *members;
    size_t *first; /* row i has the pieces of_rows[first[i]] to before of_rows[first[i + 1]] */
    uint32_t *of_rows;
    /* The tables that hold node i, its own first: from holders[first_holder[i]] to the next's. */
    size_t *first_holder;
    uint32_t *holders;
    size_t piece_capacity, member_capacity, first_capacity, of_rows_capacity;
} tbn_pieces;

/* `pieces` is zeroed, or has been used before. Clear it even if this fails. */
TBN_MUST_CHECK tbn_status tbn_pieces_find(tbn_context *context, const tbn_graph *graph,
                                          tbn_partial rows, tbn_pieces *pieces);
void tbn_pieces_clear(tbn_pieces *pieces);

static inline const uint32_t *tbn_piece_nodes(const tbn_pieces *pieces, const tbn_piece *piece) {
    return pieces->members + piece->first;
}

static inline const uint32_t *tbn_piece_tables(const tbn_pieces *pieces, const tbn_piece *piece) {
    return pieces->members + piece->first + piece->size;
}

/* Whether an experiment set one of a piece's missing nodes. */
static inline bool tbn_piece_was_set(const tbn_pieces *pieces, const tbn_piece *piece,
                                     uint32_t node) {
    return tbn_was_set(pieces->rows.set, node, piece->example);
}

/* Puts in `states`, which has one for each node, the observed cells of a piece's families. */
void tbn_piece_read(const tbn_pieces *pieces, const tbn_piece *piece, const tbn_graph *graph,
                    uint32_t *states);

static inline tbn_weight tbn_row_weight(const tbn_table *table, size_t row) {
    return table->weights ? table->weights[row] : TBN_WEIGHT_ONE;
}

#endif
