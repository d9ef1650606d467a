#include "infer/pieces.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/bits.h"
#include "base/map.h"
#include "base/memory.h"

#define GAP UINT32_MAX
#define CUT (GAP - 1) /* in a key, for the whole family of a gap that was set */

typedef struct finder {
    tbn_context *context;
    const tbn_graph *graph;
    tbn_pieces *found;
    tbn_map known;
    size_t member_count;
    uint32_t *ranks; /* each node's place in the graph's order */

    /* Of the present row. A node is marked by that row's number plus 1. */
    uint32_t row;
    uint32_t *states, *gaps, *node_marks, *table_marks;

    /* Of the present piece. Its key is each table's node and the states of its family. */
    uint32_t *nodes, *tables, *key;
    uint32_t size, table_count;
    size_t key_size;
    uint64_t *ranked; /* a bit for each rank, clear between pieces */
} finder;

static tbn_status prepare(finder *self) {
    const tbn_graph *graph = self->graph;
    const size_t nodes = graph->node_count, arcs = tbn_graph_arc_count(graph);
    uint32_t **lists[] = {&self->ranks,       &self->states, &self->gaps,  &self->node_marks,
                          &self->table_marks, &self->nodes,  &self->tables};
    TBN_TRY(TBN_ALLOCATE(self->context, self->key, (TBN_COUNT_OF(lists) + 2) * nodes + arcs));
    TBN_TRY(TBN_ALLOCATE(self->context, self->ranked, tbn_divide_up(nodes, 64)));
    uint32_t *next = self->key + 2 * nodes + arcs;
    for (size_t i = 0; i < TBN_COUNT_OF(lists); i++, next += nodes) *lists[i] = next;

    tbn_pieces *found = self->found;
    free(found->first_holder);
    free(found->holders);
    found->holders = NULL;
    TBN_TRY(TBN_ALLOCATE(self->context, found->first_holder, nodes + 1));
    TBN_TRY(TBN_ALLOCATE(self->context, found->holders, nodes + arcs));
    size_t *first = found->first_holder;
    for (size_t arc = 0; arc < arcs; arc++) first[graph->parents[arc]]++;
    for (size_t node = 0, end = 0; node <= nodes; node++)
        first[node] = end += first[node] + (node < nodes);
    for (size_t arc = 0; arc < arcs; arc++)
        found->holders[--first[graph->parents[arc]]] = graph->arcs[arc].to;
    for (uint32_t node = 0; node < nodes; node++) {
        found->holders[--first[node]] = node;
        self->ranks[graph->order[node]] = node;
    }
    return TBN_OK;
}

static void reach(finder *self, uint32_t node) {
    self->key[self->key_size++] = self->states[node];
    if (self->states[node] != GAP || self->node_marks[node] > self->row) return;
    self->node_marks[node] = self->row + 1;
    self->nodes[self->size++] = node;
}

/* Equal pieces are walked in the same order, since each starts from its lowest node. */
static void walk_piece(finder *self, uint32_t start) {
    const tbn_graph *graph = self->graph;
    uint64_t *const *set = self->found->rows.set;
    const size_t *first = self->found->first_holder;
    self->node_marks[start] = self->row + 1;
    self->nodes[0] = start;
    self->size = 1;
    self->key_size = self->table_count = 0;
    for (uint32_t i = 0; i < self->size; i++) {
        const uint32_t node = self->nodes[i];
        for (size_t at = first[node]; at < first[node + 1]; at++) {
            const uint32_t table = self->found->holders[at];
            if (self->table_marks[table] > self->row) continue;
            const bool cut = tbn_was_set(set, table, self->row);
            if (cut && table != node) continue;
            self->table_marks[table] = self->row + 1;
            self->key[self->key_size++] = self->tables[self->table_count++] = table;
            if (cut) {
                self->key[self->key_size++] = CUT;
                continue;
            }
            for (size_t arc = graph->first[table]; arc < graph->first[table + 1]; arc++)
                reach(self, graph->parents[arc]);
            reach(self, table);
        }
    }
}

/* Puts parents first. */
static void sort_tables(const finder *self) {
    for (uint32_t i = 0; i < self->table_count; i++)
        tbn_bit_set(self->ranked, self->ranks[self->tables[i]]);
    for (size_t word = 0, count = 0; count < self->table_count; word++)
        for (uint64_t *bits = &self->ranked[word]; *bits; *bits &= *bits - 1)
            self->tables[count++] = self->graph->order[64 * word + (size_t)__builtin_ctzll(*bits)];
}

static tbn_status add_piece(finder *self, tbn_digest key) {
    tbn_pieces *found = self->found;
    if (found->count == TBN_ABSENT - 1)
        return TBN_FAIL(self->context, TBN_ERROR_LIMIT, "the table has more than 2^32 gaps");
    TBN_TRY(tbn_map_add(self->context, &self->known, key));
    TBN_TRY(TBN_RESERVE(self->context, found->pieces, found->piece_capacity, found->count + 1));
    TBN_TRY(TBN_RESERVE(self->context, found->members, found->member_capacity,
                        self->member_count + self->size + self->table_count));
    tbn_piece *piece = &found->pieces[found->count++];
    *piece = (tbn_piece){self->member_count, self->size, self->table_count, self->row, 0, 0, 1};
    sort_tables(self);
    uint32_t *nodes = found->members + piece->first, *tables = nodes + piece->size;
    for (uint32_t i = 0; i < self->table_count; i++) {
        const uint32_t node = tables[i] = self->tables[i];
        if (self->states[node] != GAP) continue;
        *nodes++ = node;
        piece->completions *= found->rows.table->columns[node].state_count;
    }
    self->member_count += self->size + self->table_count;
    return TBN_OK;
}

static tbn_status split_row(finder *self) {
    tbn_pieces *found = self->found;
    const tbn_table *table = found->rows.table;
    uint32_t gap_count = 0;
    for (uint32_t node = 0; node < self->graph->node_count; node++) {
        const bool missing = tbn_column_has_gap(&table->columns[node], self->row);
        self->states[node] = tbn_column_code(&table->columns[node], self->row) | GAP * missing;
        self->gaps[gap_count] = node;
        gap_count += missing;
    }
    size_t end = found->first[self->row];
    TBN_TRY(TBN_RESERVE(self->context, found->of_rows, found->of_rows_capacity, end + gap_count));
    for (uint32_t i = 0; i < gap_count; i++) {
        if (self->node_marks[self->gaps[i]] > self->row) continue;
        walk_piece(self, self->gaps[i]);
        const XXH128_hash_t hash = XXH3_128bits(self->key, self->key_size * sizeof *self->key);
        const tbn_digest key = (tbn_digest)hash.high64 << 64 | hash.low64;
        uint32_t number = tbn_map_find(&self->known, key);
        if (number == TBN_ABSENT) {
            number = found->count;
            TBN_TRY(add_piece(self, key));
        }
        found->pieces[number].row_count++;
        found->pieces[number].weight += tbn_row_weight(table, self->row);
        found->of_rows[end++] = number;
    }
    found->first[self->row + 1] = end;
    return TBN_OK;
}

tbn_status tbn_pieces_find(tbn_context *context, const tbn_graph *graph, tbn_partial rows,
                           tbn_pieces *pieces) {
    enum { ROWS_A_POLL = 1 << 12 };
    finder self = {.context = context, .graph = graph, .found = pieces};
    const size_t row_count = rows.table->row_count;
    tbn_status status;
    pieces->rows = rows;
    pieces->count = 0;
    TBN_TRY_GOTO(prepare(&self));
    TBN_TRY_GOTO(TBN_RESERVE(context, pieces->first, pieces->first_capacity, row_count + 1));
    pieces->first[0] = 0;
    for (uint64_t incomplete = 0; self.row < row_count; self.row++, incomplete >>= 1) {
        if (self.row % ROWS_A_POLL == 0) TBN_TRY_GOTO(tbn_poll(context));
        for (uint32_t node = 0; self.row % 64 == 0 && node < graph->node_count; node++)
            if (rows.table->columns[node].gaps)
                incomplete |= rows.table->columns[node].gaps[self.row / 64];
        pieces->first[self.row + 1] = pieces->first[self.row];
        if (incomplete & 1) TBN_TRY_GOTO(split_row(&self));
    }
done:
    tbn_map_clear(&self.known);
    free(self.key);
    free(self.ranked);
    return status;
}

void tbn_pieces_clear(tbn_pieces *pieces) {
    free(pieces->pieces);
    free(pieces->members);
    free(pieces->first);
    free(pieces->of_rows);
    free(pieces->first_holder);
    free(pieces->holders);
    *pieces = (tbn_pieces){0};
}

void tbn_piece_read(const tbn_pieces *pieces, const tbn_piece *piece, const tbn_graph *graph,
                    uint32_t *states) {
    const tbn_table_column *columns = pieces->rows.table->columns;
    /* Families overlap, so for a large piece the whole row is less to read. */
    if (3 * (size_t)piece->table_count > graph->node_count) {
        for (uint32_t node = 0; node < graph->node_count; node++)
            states[node] = tbn_column_code(&columns[node], piece->example);
        return;
    }
    for (uint32_t i = 0; i < piece->table_count; i++) {
        const uint32_t node = tbn_piece_tables(pieces, piece)[i];
        states[node] = tbn_column_code(&columns[node], piece->example);
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            states[graph->parents[arc]] =
                tbn_column_code(&columns[graph->parents[arc]], piece->example);
    }
}
