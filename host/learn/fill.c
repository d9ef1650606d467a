/* Values for the gaps of a table, and the cells from which they can be copied. */
#include <tallybn/fill.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <tallybn/learn.h>

#include "base/bits.h"
#include "base/memory.h"
#include "infer/completion.h"
#include "model/columns.h"
#include "model/interventions.h"

enum { MAX_CELLS = 1 << 20 };

/* A column's observed rows, by state: the first of each or, if it is binned, all of them. */
typedef struct donors {
    uint32_t *rows;
    uint32_t *starts;      /* for each state, and the end */
    uint32_t *static_rows; /* for a static column, tbn_static_row for each subject */
} donors;

typedef struct filler {
    tbn_context *context;
    const tbn_table *table;
    tbn_fill_options options;
    tbn_table *wide;       /* NULL, or the table with the steps before and after each row */
    const bool *is_static; /* for each column, if the steps count */
    tbn_learned *learned;
    tbn_table unweighted; /* the columns that are nodes */
    uint64_t **set;
    tbn_pieces pieces;
    tbn_posteriors posteriors;
    tbn_completion completion;

    donors *donors;    /* for each column */
    uint32_t *columns; /* those to fill, as the source has them */
    uint32_t column_count;
    uint32_t *rows;  /* likewise */
    bool *ruled_out; /* for each node, in the row at hand */
    size_t left_open;
    tbn_filling *result;
} filler;

void tbn_fill_options_init(tbn_fill_options *options) {
    *options = (tbn_fill_options){.size = sizeof *options};
}

/* The row `offset` steps away in the same run of steps, or SIZE_MAX. */
static size_t neighbour(const tbn_table *table, size_t row, int offset) {
    const size_t later = row + (offset > 0);
    if (offset == 0) return row;
    if (later == table->row_count || table->sequences->history[later] == 0) return SIZE_MAX;
    return offset > 0 ? later : row - 1;
}

/* Its name starts with a byte that no text has. A static column takes any value that its subject
 * has. */
static tbn_status shift_column(const filler *self, uint32_t index, int offset,
                               tbn_table_column *column) {
    const tbn_table *table = self->table;
    const tbn_table_column *source = &table->columns[index];
    const char *const marks[] = {"\xfe", "", "\xff"};
    if (asprintf(&column->name, "%s%s", marks[offset + 1], source->name) < 0) column->name = NULL;
    column->codes = tbn_allocate(table->row_count, tbn_code_size(source->state_count));
    if (!column->name || !column->codes) return TBN_NO_MEMORY(self->context);
    TBN_TRY(tbn_column_copy_states(self->context, column, source));
    TBN_TRY(TBN_ALLOCATE(self->context, column->gaps, tbn_divide_up(table->row_count, 64)));
    const tbn_sequences *sequences = table->sequences;
    for (size_t row = 0, from = 0; row < table->row_count; row++) {
        if (!sequences->is_static[index])
            from = neighbour(table, row, offset);
        else if (row == sequences->subject_starts[sequences->subjects[row]])
            from = tbn_static_row(table, source, sequences->subjects[row]);
        if (from == SIZE_MAX || tbn_column_has_gap(source, from))
            tbn_bit_set(column->gaps, row);
        else
            tbn_column_set_code(column, row, tbn_column_code(source, from));
    }
    return TBN_OK;
}

/* A step's gaps are told of by the steps on both sides of it. */
static tbn_status widen(filler *self) {
    const tbn_table *table = self->table;
    uint32_t count = table->column_count;
    self->is_static = table->sequences->is_static;
    for (uint32_t i = 0; i < table->column_count; i++)
        count += table->sequences->is_static[i] ? 0 : 2;
    TBN_TRY(tbn_table_allocate(self->context, count, table->row_count, &self->wide));
    tbn_table_column *next = self->wide->columns + table->column_count;
    for (uint32_t i = 0; i < table->column_count; i++) {
        TBN_TRY(shift_column(self, i, 0, &self->wide->columns[i]));
        for (int offset = -1; offset <= 1 && !table->sequences->is_static[i]; offset += 2)
            TBN_TRY(shift_column(self, i, offset, next++));
    }
    self->wide->drop_gaps = table->drop_gaps;
    if (table->weights) {
        TBN_TRY(TBN_ALLOCATE(self->context, self->wide->weights, table->row_count));
        memcpy(self->wide->weights, table->weights, table->row_count * sizeof *table->weights);
    }
    return tbn_table_index(self->context, self->wide);
}

static tbn_status learn(filler *self, tbn_device *device) {
    tbn_learn_options options;
    tbn_learn_options_init(&options);
    if (!device) return TBN_FAIL(self->context, TBN_ERROR_ARGUMENT, "give a model or a device");
    if (self->table->sequences) TBN_TRY(widen(self));
    TBN_TRY(tbn_learn(self->context, device, self->wide ? self->wide : self->table, &options,
                      &self->learned));
    if (self->learned->stopped != TBN_STOP_INTERRUPTED) return TBN_OK;
    return TBN_FAIL(self->context, TBN_CANCELLED, "interrupted");
}

static tbn_status check_model(tbn_context *context, const tbn_table *table,
                              const tbn_model *model) {
    const uint32_t nodes = tbn_model_width(model);
    const tbn_table_column *regimes = tbn_model_regimes(model, table);
    bool same = table->column_count == nodes + (regimes != NULL);
    for (uint32_t i = 0; same && i < nodes; i++) {
        const tbn_table_column *a = &table->columns[i], *b = &model->variables->columns[i];
        same = strcmp(a->name, b->name) == 0 && tbn_column_same_states(a, b);
    }
    if (same) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "the table was not read for this model");
}

static tbn_status complete(filler *self, const tbn_model *model) {
    self->unweighted = *(self->wide ? self->wide : self->table);
    self->unweighted.weights = NULL;
    self->unweighted.column_count = tbn_model_width(model);
    const tbn_partial rows = {&self->unweighted, self->set};
    const tbn_posterior_options options = {.breadth = 1,
                                           .best = !self->options.draw,
                                           .max_cells = MAX_CELLS,
                                           .seed = self->options.seed};
    if (model->dynamics)
        return tbn_complete_steps(self->context, model, rows, options, &self->completion.table);
    TBN_TRY(tbn_pieces_find(self->context, model->graph, rows, &self->pieces));
    TBN_TRY(tbn_posteriors_find(self->context, model, &self->pieces, options, &self->posteriors));
    return tbn_complete_by_draws(self->context, &self->pieces, &self->posteriors, 0, options.seed,
                                 1, &self->completion);
}

static int by_number(const void *left, const void *right, void *data) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const double *numbers = data;
    return numbers[a] != numbers[b] ? (numbers[a] > numbers[b] ? 1 : -1) : (a > b) - (a < b);
}

static tbn_status list_donors(const filler *self, const tbn_table_column *column, donors *found) {
    const uint32_t rows = (uint32_t)self->table->row_count;
    TBN_TRY(TBN_ALLOCATE(self->context, found->starts, (size_t)column->state_count + 1));
    uint32_t *starts = found->starts;
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t *count = &starts[tbn_column_code(column, row)];
        *count += !tbn_column_has_gap(column, row) && (column->cuts || *count == 0);
    }
    for (uint32_t state = 0; state < column->state_count; state++)
        starts[state + 1] += starts[state];
    TBN_TRY(TBN_ALLOCATE(self->context, found->rows, starts[column->state_count]));
    for (uint32_t row = rows; row-- > 0;) {
        if (tbn_column_has_gap(column, row)) continue;
        uint32_t *end = &starts[tbn_column_code(column, row)];
        found->rows[column->cuts ? --*end : *end - 1] = row;
    }
    if (!column->cuts) {
        memmove(starts + 1, starts, column->state_count * sizeof *starts);
        starts[0] = 0;
    }
    if (column->cuts && column->numbers && !self->options.draw)
        qsort_r(found->rows, starts[column->state_count], sizeof *found->rows, by_number,
                column->numbers);
    return TBN_OK;
}

static tbn_status list_static_rows(const filler *self, const tbn_table_column *column,
                                   donors *found) {
    const uint32_t count = self->table->sequences->subject_count;
    TBN_TRY(TBN_ALLOCATE(self->context, found->static_rows, count));
    for (uint32_t subject = 0; subject < count; subject++)
        found->static_rows[subject] = (uint32_t)tbn_static_row(self->table, column, subject);
    return TBN_OK;
}

static int by_field(const void *left, const void *right, void *data) {
    const uint32_t *fields = data;
    return fields[*(const uint32_t *)left] > fields[*(const uint32_t *)right] ? 1 : -1;
}

static tbn_status prepare(filler *self) {
    tbn_context *context = self->context;
    const tbn_table *table = self->table;
    size_t count = 0;
    TBN_TRY(TBN_ALLOCATE(context, self->donors, table->column_count));
    TBN_TRY(TBN_ALLOCATE(context, self->columns, table->column_count));
    TBN_TRY(TBN_ALLOCATE(context, self->ruled_out, self->unweighted.column_count));
    TBN_TRY(TBN_ALLOCATE(context, self->rows, table->row_count));
    for (uint32_t i = 0; i < TBN_MIN(table->column_count, self->unweighted.column_count); i++) {
        if (!table->columns[i].gaps || (table->source && !table->source->fields[i])) continue;
        self->columns[self->column_count++] = i;
        count += tbn_column_gap_count(&table->columns[i], table->row_count);
        TBN_TRY(list_donors(self, &table->columns[i], &self->donors[i]));
        if (self->is_static && self->is_static[i])
            TBN_TRY(list_static_rows(self, &table->columns[i], &self->donors[i]));
    }
    if (table->source)
        qsort_r(self->columns, self->column_count, sizeof *self->columns, by_field,
                table->source->fields);
    for (uint32_t row = 0; row < table->row_count; row++)
        self->rows[table->sequences ? table->sequences->file_rows[row] : row] = row;
    TBN_TRY(TBN_ALLOCATE(context, self->result->rows, count));
    TBN_TRY(TBN_ALLOCATE(context, self->result->columns, count));
    TBN_TRY(TBN_ALLOCATE(context, self->result->states, count));
    TBN_TRY(TBN_ALLOCATE(context, self->result->donors, count));
    return TBN_ALLOCATE(context, self->result->numbers, count);
}

static int64_t place_of(const tbn_table *table, size_t row) {
    if (table->sequences) row = table->sequences->file_rows[row];
    return (int64_t)(table->source && !table->source->text ? table->source->places[row] : row);
}

/* A bin holds its upper end, and the last has none. */
static double number_in(const tbn_table_column *column, uint32_t state) {
    if (!column->cuts) return NAN;
    if (column->state_count == 1) return 0;
    if (state + 1 < column->state_count) return column->cuts[state];
    return column->cuts[state - 1] + fmax(1, fabs(column->cuts[state - 1]) / 16);
}

/* A static cell is its subject's, if that is known, and else is chosen once: under a
 * network of neighbouring steps, at the middle one. */
static void fill_cell(filler *self, uint32_t row, uint32_t index) {
    const tbn_table *table = self->table;
    const tbn_table_column *column = &table->columns[index];
    const tbn_sequences *sequences = table->sequences;
    size_t own = row, guide = row;
    if (self->is_static && self->is_static[index]) {
        const uint32_t subject = sequences->subjects[row];
        own = self->donors[index].static_rows[subject];
        guide = sequences->subject_starts[subject];
        if (self->wide) guide = (guide + sequences->subject_starts[subject + 1]) / 2;
    }
    const tbn_table_column *completed = &self->completion.table->columns[index];
    const bool is_known = !tbn_column_has_gap(column, own);
    if (!is_known && (self->ruled_out[index] || tbn_column_has_gap(completed, guide))) {
        self->left_open++;
        return;
    }
    const uint32_t state =
        is_known ? tbn_column_code(column, own) : tbn_column_code(completed, guide);
    const donors *known = &self->donors[index];
    const uint32_t first = known->starts[state], count = known->starts[state + 1] - first;
    tbn_random random = tbn_random_start(~self->options.seed, (uint64_t)index << 32 | guide);
    const uint32_t chosen =
        count > 1 && self->options.draw ? tbn_random_below(&random, count) : (count - 1) / 2;
    tbn_filling *result = self->result;
    const size_t at = result->count++;
    result->rows[at] = place_of(table, row);
    result->columns[at] = index;
    result->states[at] = state;
    result->donors[at] = count ? place_of(table, is_known ? own : known->rows[first + chosen]) : -1;
    result->numbers[at] = count ? NAN : number_in(column, state);
}

static void fill_row(filler *self, uint32_t row) {
    const tbn_pieces *pieces = &self->pieces;
    const size_t end = pieces->first ? pieces->first[row + 1] : 0;
    for (size_t at = end ? pieces->first[row] : 0; at < end; at++) {
        const uint32_t number = pieces->of_rows[at];
        for (uint32_t i = 0; i < pieces->pieces[number].size; i++)
            self->ruled_out[tbn_piece_nodes(pieces, &pieces->pieces[number])[i]] =
                self->posteriors.of_pieces[number].log == -INFINITY;
    }
    for (uint32_t i = 0; i < self->column_count; i++)
        if (tbn_column_has_gap(&self->table->columns[self->columns[i]], row))
            fill_cell(self, row, self->columns[i]);
}

static void tell_of_others(const filler *self, const tbn_model *model) {
    const tbn_table *table = self->table;
    size_t count = model && table->source ? table->source->unread : 0;
    for (size_t i = 0; i < table->note_count; i++)
        count += table->notes[i].kind == TBN_NOTE_LEFT_OUT;
    if (count > 0)
        tbn_notice(self->context, "any gaps stay open in the %zu column%s that %s", count,
                   count == 1 ? "" : "s",
                   model        ? "the model does not read"
                   : count == 1 ? "was left out"
                                : "were left out");
}

static tbn_status fill(filler *self, tbn_device *device, const tbn_model *model) {
    const tbn_table *table = self->table;
    if (model) {
        TBN_TRY(tbn_model_require_tables(self->context, model));
        TBN_TRY(check_model(self->context, table, model));
        TBN_TRY(tbn_model_find_set(self->context, model, table, &self->set));
        if (model->dynamics) self->is_static = model->dynamics->is_static;
    }
    TBN_TRY(TBN_ALLOCATE(self->context, self->result, 1));
    tell_of_others(self, model);
    bool any = false;
    for (uint32_t i = 0; i < table->column_count; i++) any |= table->columns[i].gaps != NULL;
    if (!any) return TBN_OK;
    if (!model) TBN_TRY(learn(self, device));
    TBN_TRY(complete(self, model ? model : self->learned->model));
    TBN_TRY(prepare(self));
    for (size_t i = 0; i < table->row_count; i++) fill_row(self, self->rows[i]);
    if (self->left_open > 0)
        tbn_notice(self->context, "%zu %s open, since the model rules out the cells around %s",
                   self->left_open, self->left_open == 1 ? "gap stays" : "gaps stay",
                   self->left_open == 1 ? "it" : "them");
    return TBN_OK;
}

tbn_status tbn_table_fill(tbn_context *context, tbn_device *device, const tbn_table *table,
                          const tbn_model *model, const tbn_fill_options *options,
                          tbn_filling **filling) {
    filler self = {.context = context, .table = table};
    *filling = NULL;
    if (options)
        TBN_TRY(tbn_check_options_size(context, options->size, sizeof *options,
                                       "tbn_fill_options_init"));
    if (options) self.options = *options;
    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    const tbn_status status = fill(&self, device, model);
    tbn_enter_phase(context, phase);
    if (status == TBN_OK)
        *filling = self.result;
    else
        tbn_filling_destroy(self.result);
    for (uint32_t i = 0; self.donors && i < table->column_count; i++) {
        free(self.donors[i].rows);
        free(self.donors[i].starts);
        free(self.donors[i].static_rows);
    }
    free((void *)self.set);
    free(self.donors);
    free(self.columns);
    free(self.rows);
    free(self.ruled_out);
    tbn_completion_clear(&self.completion);
    tbn_posteriors_clear(&self.posteriors);
    tbn_pieces_clear(&self.pieces);
    tbn_learned_destroy(self.learned);
    tbn_table_destroy(self.wide);
    return status;
}

void tbn_filling_destroy(tbn_filling *filling) {
    if (!filling) return;
    free(filling->rows);
    free(filling->columns);
    free(filling->states);
    free(filling->donors);
    free(filling->numbers);
    free(filling);
}
