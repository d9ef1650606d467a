#include "table/table.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "table/number.h"
#include "table/spelling.h"

tbn_status tbn_table_allocate(tbn_context *context, size_t column_count, size_t row_count,
                              tbn_table **table) {
    *table = NULL;
    if (column_count > TBN_MAX_COLUMNS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "%zu columns are more than the limit of %d",
                        column_count, TBN_MAX_COLUMNS);
    if (row_count > TBN_MAX_ROWS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "%zu rows are more than the limit of %zu",
                        row_count, TBN_MAX_ROWS);
    TBN_TRY(TBN_ALLOCATE(context, *table, 1));
    TBN_TRY(TBN_ALLOCATE(context, (*table)->columns, column_count));
    (*table)->column_count = (uint32_t)column_count;
    (*table)->row_count = row_count;
    return TBN_OK;
}

tbn_status tbn_table_index(tbn_context *context, tbn_table *table) {
    for (uint32_t column = 0; column < table->column_count; column++) {
        const char *name = table->columns[column].name;
        const uint32_t first = tbn_dictionary_add_string(&table->names, name);
        if (first == TBN_NO_TEXT) return TBN_NO_MEMORY(context);
        if (first != column)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "two columns are named \"%s\"", name);
    }
    return TBN_OK;
}

tbn_status tbn_table_add_note(tbn_context *context, tbn_table *table, tbn_note_kind kind,
                              const char *column, const char *format, ...) {
    TBN_TRY(TBN_RESERVE(context, table->notes, table->note_capacity, table->note_count + 1));
    char *text;
    va_list values;
    va_start(values, format);
    if (vasprintf(&text, format, values) < 0) text = NULL;
    va_end(values);
    const tbn_note note = {.kind = kind, .column = strdup(column), .text = text};
    table->notes[table->note_count++] = note;
    return note.column && note.text ? TBN_OK : TBN_NO_MEMORY(context);
}

tbn_status tbn_column_check_states(tbn_context *context, const tbn_table_column *column,
                                   size_t state_count) {
    if (state_count <= TBN_MAX_STATES) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_LIMIT, "column \"%s\" is past the limit of %d states",
                    column->name, TBN_MAX_STATES);
}

tbn_status tbn_column_allocate_labels(tbn_context *context, tbn_table_column *column,
                                      size_t state_count) {
    TBN_TRY(tbn_column_check_states(context, column, state_count));
    TBN_TRY(TBN_ALLOCATE(context, column->labels, state_count));
    column->state_count = (uint32_t)state_count;
    return TBN_OK;
}

tbn_status tbn_column_set_labels(tbn_context *context, tbn_table_column *column,
                                 const char *const *labels, uint32_t state_count) {
    TBN_TRY(tbn_column_allocate_labels(context, column, state_count));
    tbn_status status = TBN_OK;
    tbn_dictionary seen = {0};
    for (uint32_t state = 0; state < state_count && status == TBN_OK; state++) {
        char number[16];
        if (!labels) snprintf(number, sizeof number, "%u", state);
        const char *label = labels ? labels[state] : number;
        const uint32_t first = labels ? tbn_dictionary_add_string(&seen, label) : state;
        column->labels[state] = strdup(label);
        if (first == TBN_NO_TEXT || !column->labels[state])
            status = TBN_NO_MEMORY(context);
        else if (first != state)
            status = TBN_FAIL(context, TBN_ERROR_INPUT, "column \"%s\" has the state \"%s\" twice",
                              column->name, label);
    }
    tbn_dictionary_clear(&seen);
    return status;
}

void tbn_column_clear(tbn_table_column *column) {
    for (uint32_t state = 0; column->labels && state < column->state_count; state++)
        free(column->labels[state]);
    free(column->name);
    free(column->labels);
    free(column->codes);
    free(column->gaps);
    free(column->cuts);
    free(column->numbers);
    *column = (tbn_table_column){0};
}

static void destroy_sequences(tbn_sequences *sequences) {
    if (!sequences) return;
    const void *owned[] = {sequences->time,      sequences->id,        sequences->subject_labels,
                           sequences->subjects,  sequences->history,   sequences->subject_starts,
                           sequences->positions, sequences->file_rows, sequences->is_static};
    for (size_t at = 0; at < TBN_COUNT_OF(owned); at++) free((void *)owned[at]);
    free(sequences);
}

static void destroy_source(tbn_table_source *source) {
    if (!source) return;
    free(source->fields);
    free(source->places);
    free(source->text);
    free(source->encoding);
    free(source);
}

void tbn_table_destroy(tbn_table *table) {
    if (!table) return;
    for (uint32_t column = 0; column < table->column_count; column++)
        tbn_column_clear(&table->columns[column]);
    for (size_t note = 0; note < table->note_count; note++) {
        free((char *)table->notes[note].column);
        free((char *)table->notes[note].text);
    }
    tbn_dictionary_clear(&table->names);
    destroy_sequences(table->sequences);
    destroy_source(table->source);
    free(table->times.keys);
    free(table->missing_marks);
    free(table->notes);
    free(table->columns);
    free(table->weights);
    free(table);
}

size_t tbn_static_row(const tbn_table *table, const tbn_table_column *column, uint32_t subject) {
    const uint32_t *starts = table->sequences->subject_starts + subject;
    size_t row = starts[0];
    while (row + 1 < starts[1] && tbn_column_has_gap(column, row)) row++;
    return row;
}

size_t tbn_column_gap_count(const tbn_table_column *column, size_t row_count) {
    size_t gaps = 0;
    for (size_t word = 0; column->gaps && word < tbn_divide_up(row_count, 64); word++)
        gaps += (size_t)__builtin_popcountll(column->gaps[word]);
    return gaps;
}

size_t tbn_table_row_count(const tbn_table *table) {
    return table->row_count;
}

uint32_t tbn_table_column_count(const tbn_table *table) {
    return table->column_count;
}

const char *tbn_table_column_name(const tbn_table *table, uint32_t column) {
    return table->columns[column].name;
}

uint32_t tbn_table_state_count(const tbn_table *table, uint32_t column) {
    return table->columns[column].state_count;
}

const char *tbn_table_state_label(const tbn_table *table, uint32_t column, uint32_t state) {
    return table->columns[column].labels[state];
}

int32_t tbn_table_cell(const tbn_table *table, size_t row, uint32_t column) {
    const tbn_table_column *cells = &table->columns[column];
    return tbn_column_has_gap(cells, row) ? -1 : (int32_t)tbn_column_code(cells, row);
}

void tbn_table_copy_column(const tbn_table *table, uint32_t column, int32_t *states) {
    const tbn_table_column source = table->columns[column];
    for (size_t row = 0; row < table->row_count; row++)
        states[row] =
            tbn_column_has_gap(&source, row) ? -1 : (int32_t)tbn_column_code(&source, row);
}

double tbn_table_row_weight(const tbn_table *table, size_t row) {
    return table->weights ? (double)table->weights[row] / (double)TBN_WEIGHT_ONE : 1;
}

const double *tbn_table_cuts(const tbn_table *table, uint32_t column) {
    return table->columns[column].cuts;
}

tbn_status tbn_table_numbers(tbn_context *context, const tbn_table *table, uint32_t column,
                             double *numbers) {
    const tbn_table_column *cells = &table->columns[column];
    if (cells->numbers) {
        memcpy(numbers, cells->numbers, table->row_count * sizeof *numbers);
        return TBN_OK;
    }
    double *values;
    TBN_TRY(TBN_ALLOCATE(context, values, cells->state_count));
    uint32_t state = 0;
    for (tbn_number number;
         state < cells->state_count && tbn_number_read(cells->labels[state], '.', &number); state++)
        values[state] = number.value;
    for (size_t row = 0; row < table->row_count; row++)
        numbers[row] = tbn_column_has_gap(cells, row) ? NAN : values[tbn_column_code(cells, row)];
    free(values);
    if (state == cells->state_count) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "\"%s\" in column \"%s\" is not a number",
                    cells->labels[state], cells->name);
}

const tbn_sequences *tbn_table_sequences(const tbn_table *table) {
    return table->sequences;
}

const tbn_note *tbn_table_notes(const tbn_table *table, size_t *count) {
    *count = table->note_count;
    return table->notes;
}

tbn_status tbn_table_find_column(tbn_context *context, const tbn_table *table, const char *name,
                                 uint32_t *column) {
    *column = tbn_dictionary_find_string(&table->names, name);
    if (*column != TBN_NO_TEXT) return TBN_OK;
    tbn_scratch scratch = {0};
    const char *clean = tbn_spelling_clean(name, &scratch); /* as the file's names were */
    if (clean) *column = tbn_dictionary_find_string(&table->names, clean);
    free(scratch.text);
    if (*column != TBN_NO_TEXT) return TBN_OK;
    for (size_t note = 0; note < table->note_count; note++)
        if (strcmp(table->notes[note].column, name) == 0)
            return TBN_FAIL(context, TBN_ERROR_INPUT, "column \"%s\" is not in the table: %s", name,
                            table->notes[note].text);
    return tbn_fail_unknown_column(context, &table->names, name);
}

uint64_t tbn_table_digest(const tbn_table *table) {
    const size_t rows = table->row_count;
    uint64_t digest = XXH3_64bits(table->weights, table->weights ? rows * sizeof(tbn_weight) : 0);
    for (uint32_t i = 0; i < table->column_count; i++) {
        const tbn_table_column *column = &table->columns[i];
        digest =
            XXH3_64bits_withSeed(column->codes, rows * tbn_code_size(column->state_count), digest);
        if (column->gaps) digest = XXH3_64bits_withSeed(column->gaps, (rows + 7) / 8, digest);
    }
    return digest;
}
