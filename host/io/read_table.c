/* From encoded columns to a table, with its notes, its source and its order in time. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "io/reader.h"
#include "table/bins.h"
#include "table/gap_state.h"
#include "table/notes.h"
#include "table/spelling.h"

static tbn_status make_absent(tbn_context *context, const tbn_declaration *given, size_t row_count,
                              tbn_table_column *column) {
    TBN_TRY(TBN_COPY_TEXT(context, column->name, given->name));
    column->shifted = true;
    if (given->cuts)
        TBN_TRY(
            tbn_column_set_bins(context, column, given->cuts, given->labels, given->state_count));
    else if (given->labels)
        TBN_TRY(tbn_column_set_labels(context, column, given->labels, given->state_count));
    column->codes = tbn_allocate(row_count, tbn_code_size(column->state_count));
    if (!column->codes) return TBN_NO_MEMORY(context);
    TBN_TRY(TBN_ALLOCATE(context, column->gaps, tbn_divide_up(row_count, 64)));
    memset(column->gaps, 0xff, row_count / 64 * sizeof *column->gaps);
    if (row_count % 64) column->gaps[row_count / 64] = ((uint64_t)1 << row_count % 64) - 1;
    return TBN_OK;
}

static tbn_status note_weights(tbn_context *context, const tbn_reader *job, const char *name,
                               tbn_table *table) {
    tbn_weight total = 0;
    for (size_t row = 0; row < table->row_count; row++) total += job->weights[row];
    table->survey = !job->options->counts;
    return tbn_table_add_note(context, table, TBN_NOTE_WEIGHTS, name,
                              job->options->counts
                                  ? "counts of %.0f rows"
                                  : "survey weights, scaled to %.0f effective rows",
                              (double)total / (double)TBN_WEIGHT_ONE);
}

static tbn_status keep_marks(tbn_context *context, tbn_strings marks, tbn_table *table) {
    if (marks.items == tbn_missing_marks) return TBN_OK;
    size_t size = 1;
    for (size_t at = 0; at < marks.count; at++) size += strlen(marks.items[at]) + 1;
    TBN_TRY(TBN_ALLOCATE(context, table->missing_marks, size));
    char *end = table->missing_marks;
    for (size_t at = 0; at < marks.count; at++)
        end = stpcpy(stpcpy(end, at ? "\n" : ""), marks.items[at]);
    return TBN_OK;
}

/* A column under another name would otherwise pass for an absent one and a spare one. */
static void notice_absent(tbn_context *context, const tbn_reader *job, const char *absent,
                          size_t count) {
    uint32_t spare = 0;
    const uint32_t fields = job->head.names.count;
    while (spare < fields && (job->plans[spare].declaration || job->plans[spare].read ||
                              job->plans[spare].dropped || job->head.columns[spare].unnamed))
        spare++;
    if (count == 0 || spare == fields) return;
    tbn_notice(context,
               "%s lacks %zu of the model's columns, such as \"%s\", and its others, such "
               "as \"%s\", are ignored",
               job->source.name, count, absent, tbn_dictionary_text(&job->head.names, spare));
}

static tbn_status add_absent(tbn_context *context, const tbn_reader *job, tbn_table *table) {
    const char *first = NULL;
    size_t count = 0;
    for (uint32_t column = 0; column < table->column_count; column++) {
        if (table->columns[column].name) continue;
        TBN_TRY(make_absent(context, &job->options->declarations[column], table->row_count,
                            &table->columns[column]));
        if (count++ == 0) first = table->columns[column].name;
    }
    if (count < table->column_count) notice_absent(context, job, first, count);
    return TBN_OK;
}

/* Declared states are not added to, but those of a model may include the one for gaps. An empty
 * cell among the interventions is an observation, which a network learned for filling may read. */
static bool closes_gaps(const tbn_read_options *options, const tbn_table_column *column) {
    if (column->hides_gaps) return true;
    if (column->regimes) return options->keep_source && !options->declared_only;
    return options->allow_absent ? tbn_column_has_gap_state(column)
                                 : options->gaps == TBN_GAPS_STATE;
}

static tbn_status assemble(tbn_context *context, tbn_reader *job, tbn_table **result) {
    const tbn_read_options *options = job->options;
    size_t count = 0;
    for (size_t index = 0; index < job->body.column_count; index++)
        count += job->encoders[index].column.codes != NULL;
    TBN_TRY(tbn_table_allocate(context, options->declared_only ? options->declaration_count : count,
                               job->body.row_count, result));
    tbn_table *table = *result;
    if (options->keep_source) {
        TBN_TRY(TBN_ALLOCATE(context, table->source, 1));
        TBN_TRY(TBN_ALLOCATE(context, table->source->fields, table->column_count));
        table->source->unread = job->head.names.count - job->body.column_count;
    }
    bool shifted = false;
    for (size_t index = 0, next = 0; index < job->body.column_count; index++) {
        tbn_encoder *encoder = &job->encoders[index];
        const uint32_t field = job->body.columns[index].field;
        const tbn_column_plan *plan = &job->plans[field];
        encoder->column.regimes = plan->regimes;
        shifted |= field != index || (!encoder->column.codes && !job->head.columns[field].unnamed);
        TBN_TRY(plan->weights ? note_weights(context, job, encoder->column.name, table)
                              : tbn_table_note_column(context, table, encoder));
        if (!encoder->column.codes) continue;
        encoder->column.hides_gaps =
            options->pairwise && options->gaps == TBN_GAPS_EM && encoder->column.gaps;
        if (closes_gaps(options, &encoder->column))
            TBN_TRY(tbn_column_close_gaps(context, &encoder->column, table->row_count));
        if (options->declared_only) {
            const size_t place = (size_t)(plan->declaration - options->declarations);
            shifted |= place != next;
            next = place;
        }
        encoder->column.shifted = shifted;
        if (table->source) table->source->fields[next] = field + 1;
        table->columns[next++] = encoder->column;
        encoder->column = (tbn_table_column){0};
    }
    TBN_TRY(add_absent(context, job, table));
    TBN_TRY(keep_marks(context, options->na, table));
    table->drop_gaps = options->gaps == TBN_GAPS_DROP;
    table->weights = job->weights;
    job->weights = NULL;
    tbn_table_notice(context, table, job->head.title_lines);
    if (count == 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "%s: %s", job->source.name,
                        options->declared_only
                            ? "none of its columns is one of those wanted"
                            : "no column is left; name those to use with --keep");
    return tbn_table_index(context, table);
}

static tbn_status keep_places(tbn_context *context, tbn_reader *job, const tbn_table *table) {
    tbn_table_source *kept = table->source;
    const tbn_jumps *jumps = &job->body.jumps;
    TBN_TRY(TBN_ALLOCATE(context, kept->places, table->row_count));
    for (size_t row = 0, at = 0; row < table->row_count; row++) {
        while (at + 1 < jumps->count && jumps->items[at + 1].row <= row) at++;
        kept->places[row] = job->options->frame
                                ? tbn_frame_place(&job->frame_rows, row)
                                : jumps->items[at].line + row - jumps->items[at].row;
    }
    kept->text = job->source.copy.text;
    kept->size = job->source.copy.size;
    job->source.copy.text = NULL;
    kept->separator = job->source.separator;
    kept->decimal = job->head.decimal;
    kept->old_mac = job->source.old_mac;
    if (!job->options->encoding) return TBN_OK;
    return TBN_COPY_TEXT(context, kept->encoding, job->options->encoding);
}

static tbn_status order_rows(tbn_context *context, tbn_reader *job, tbn_table *table) {
    tbn_timeline *timeline = &job->timeline;
    timeline->time = job->options->time;
    timeline->id = job->options->id;
    timeline->step = job->options->step;
    timeline->events = job->options->events;
    const tbn_status status = tbn_table_follow(context, table, timeline);
    /* An empty cell among the interventions is an observation, so that column changes. */
    for (uint32_t column = 0; status == TBN_OK && column < table->column_count; column++)
        if (table->columns[column].regimes) ((bool *)table->sequences->is_static)[column] = false;
    /* A model says for itself what is static, and a file that is written back keeps its gaps. */
    const bool spreads = job->options->tidy && !job->options->declared_only &&
                         !job->options->keep_source && !job->options->keep_gaps;
    for (uint32_t column = 0; status == TBN_OK && spreads && column < table->column_count; column++)
        tbn_table_spread_static(table, column);
    const size_t *rows = timeline->faults;
    if (timeline->faulted && job->options->frame)
        tbn_set_message(context, "%s, rows %zu and %zu: %s", job->source.name,
                        tbn_frame_place(&job->frame_rows, rows[0]) + 1,
                        tbn_frame_place(&job->frame_rows, rows[1]) + 1,
                        tbn_context_message(context));
    else if (timeline->faulted)
        tbn_set_message(context, "%s, lines %zu and %zu (rows %zu and %zu): %s", job->source.name,
                        tbn_body_line(&job->body, rows[0]), tbn_body_line(&job->body, rows[1]),
                        rows[0] + 1, rows[1] + 1, tbn_context_message(context));
    return status;
}

tbn_status tbn_reader_make_table(tbn_context *context, tbn_reader *job, tbn_table **table) {
    const tbn_read_options *options = job->options;
    TBN_TRY(assemble(context, job, table));
    if (options->keep_source) TBN_TRY(keep_places(context, job, *table));
    return options->time || options->events ? order_rows(context, job, *table) : TBN_OK;
}
