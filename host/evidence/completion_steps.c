/* One completion of each sequence, window by window. */
#include <math.h>
#include <stdlib.h>

#include "base/bits.h"
#include "base/memory.h"
#include "evidence/walker.h"
#include "infer/cases.h"
#include "infer/completion.h"
#include "model/columns.h"

/* Elimination takes a time that grows with the square of a window's cells. */
enum { MOST_CELLS = 1 << 11 };

typedef struct completer {
    const tbn_table *table;
    tbn_table *recalled; /* NULL, or a copy with states for the cells that memories read */
    tbn_posterior_options options;
    tbn_pieces pieces;
    tbn_posteriors posteriors;
    tbn_table *result;
} completer;

static void take_piece(const completer *self, tbn_window *window, uint32_t number) {
    const tbn_piece *piece = &self->pieces.pieces[number];
    const tbn_posterior *posterior = &self->posteriors.of_pieces[number];
    for (uint32_t i = 0; i < piece->size; i++) {
        tbn_window_cell *cell = &window->cells[tbn_piece_nodes(&self->pieces, piece)[i]];
        tbn_table_column *column = &self->result->columns[cell->variable - self->table->columns];
        cell->chosen = self->posteriors.states[posterior->first_state + i];
        if (cell->row == SIZE_MAX) continue;
        if (posterior->log == -INFINITY)
            tbn_bit_set(column->gaps, cell->row);
        else
            tbn_column_set_code(column, cell->row, cell->chosen);
    }
}

static tbn_status visit(void *data, tbn_window *window, size_t row, tbn_row_evidence known) {
    (void)known;
    completer *self = data;
    if (window->count == 0) return TBN_OK;
    tbn_posterior_options options = self->options;
    options.seed += row * UINT64_C(0x9e3779b97f4a7c15);
    TBN_TRY(tbn_pieces_find(window->context, &window->graph, (tbn_partial){.table = &window->row},
                            &self->pieces));
    TBN_TRY(tbn_posteriors_find(window->context, &window->model, &self->pieces, options,
                                &self->posteriors));
    /* A whole list has one completion here, since the window has one row. */
    for (uint32_t number = 0; number < self->pieces.count; number++)
        take_piece(self, window, number);
    return TBN_OK;
}

static void take_recalled(void *data, uint32_t variable, size_t row, uint32_t state) {
    const completer *self = data;
    tbn_table_column *column = &self->recalled->columns[variable];
    column->gaps[row / 64] &= ~((uint64_t)1 << row % 64);
    tbn_column_set_code(column, row, state);
    tbn_column_set_code(&self->result->columns[variable], row, state);
}

/* A window knows nothing of what memories read, so a beam chooses those cells first. */
static tbn_status complete_recalled(tbn_context *context, const tbn_model *model, tbn_partial rows,
                                    completer *self) {
    tbn_evidence_options summing;
    tbn_evidence_options_init(&summing);
    summing.seed = self->options.seed;
    const tbn_chooser chooser = {take_recalled, self, !self->options.best};
    TBN_TRY(tbn_table_align(context, rows.table, rows.table, &self->recalled));
    self->table = self->recalled;
    return tbn_walk_steps(context, model, rows, rows.table->sequences,
                          (tbn_step_visitor){visit, self, 0, &summing, &chooser});
}

tbn_status tbn_complete_steps(tbn_context *context, const tbn_model *model, tbn_partial rows,
                              tbn_posterior_options options, tbn_table **completed) {
    const tbn_table *table = rows.table;
    TBN_TRY(tbn_table_like(context, table, table->row_count, completed));
    for (uint32_t i = 0; i < table->column_count; i++)
        TBN_TRY(TBN_ALLOCATE(context, (*completed)->columns[i].gaps,
                             tbn_divide_up(table->row_count, 64)));
    completer self = {.table = table, .options = options, .result = *completed};
    tbn_status status = model->recalls ? complete_recalled(context, model, rows, &self) : TBN_OK;
    rows.table = self.table;
    if (status == TBN_OK)
        status = tbn_walk_steps(context, model, rows, table->sequences,
                                (tbn_step_visitor){visit, &self, MOST_CELLS, NULL, NULL});
    tbn_table_destroy(self.recalled);
    tbn_posteriors_clear(&self.posteriors);
    tbn_pieces_clear(&self.pieces);
    return status;
}
