/* tbn_table_read: from the head and the body of a file, or from a frame, to a table. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/tasks.h"
#include "base/threads.h"
#include "io/csv_body.h"
#include "io/frame.h"
#include "io/read_plan.h"
#include "table/bins.h"
#include "table/gap_state.h"
#include "table/notes.h"
#include "table/spelling.h"
#include "table/timeline.h"

/* Cells that are worth more threads, and that a thread encodes between two polls. */
enum { PARALLEL_CELLS = 1 << 15, POLLED_CELLS = 1 << 22 };

typedef struct reader {
    const tbn_read_options *options;
    tbn_source source;
    tbn_head head;
    tbn_column_plan *plans; /* for each column of the head */
    tbn_body body;
    tbn_packed_frame packed;
    tbn_frame_rows frame_rows; /* with a frame, the body has only its fields and counts */
    tbn_encoder *encoders;     /* for each column of the body */
    tbn_weight *weights;
    tbn_timeline timeline;
} reader;

static tbn_status choose_columns(tbn_context *context, reader *job) {
    const uint32_t count = job->head.names.count;
    TBN_TRY(TBN_ALLOCATE(context, job->plans, count));
    const tbn_status status = tbn_plan_columns(context, job->options, &job->head, job->plans);
    if (status != TBN_OK)
        return TBN_FAIL(context, status, "%s: %s", job->source.name, tbn_context_message(context));
    TBN_TRY(TBN_ALLOCATE(context, job->body.columns, count));
    job->body.keep_empty_rows = job->options->keep_empty_rows && !job->options->counts &&
                                !job->options->weights && !job->options->time && !job->options->id;
    for (uint32_t field = 0; field < count; field++)
        if (job->plans[field].read) job->body.columns[job->body.column_count++].field = field;
    return TBN_ALLOCATE(context, job->encoders, job->body.column_count);
}

static tbn_status check_rows(tbn_context *context, const reader *job) {
    const size_t rows = job->body.row_count;
    if (rows == 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "%s has a header but no rows", job->source.name);
    const size_t names = job->options->header == TBN_DETECT
                             ? tbn_count_name_rows(job->body.columns, job->body.column_count, rows)
                             : 0;
    if (names > 0)
        return TBN_FAIL_IN(
            context, &job->source, tbn_body_line(&job->body, 0),
            "this looks like a second row of names, since its words occur nowhere "
            "below; give --header %zu to join the rows of names, or --header 1 if it is "
            "data, or --skip if the lines above are a title",
            names + 1);
    if (job->options->footer != TBN_DETECT) return TBN_OK;
    tbn_footer footer = job->body.footer;
    TBN_TRY(tbn_footer_find_sums(context, job->body.columns, job->body.column_count, rows,
                                 job->head.decimal == ',' ? ',' : '.', &footer));
    if (footer.row_count == 0) return TBN_OK;
    return TBN_FAIL_IN(context, &job->source, tbn_body_line(&job->body, rows - footer.row_count),
                       "this looks like %s; give --footer %zu to end the table before it, or "
                       "--footer 0 if it is data",
                       footer.kind, footer.row_count);
}

static tbn_status read_file(tbn_context *context, const char *path, reader *job) {
    TBN_TRY(tbn_input_open(context, path, job->options->encoding, &job->source.input));
    TBN_TRY(tbn_head_read(context, &job->source, job->options, &job->head));
    TBN_TRY(choose_columns(context, job));
    TBN_TRY(tbn_body_read(context, &job->source, &job->head, &job->body));
    return check_rows(context, job);
}

static tbn_status read_frame(tbn_context *context, const tbn_frame *frame, reader *job) {
    TBN_TRY(tbn_frame_head(context, frame, &job->head));
    TBN_TRY(choose_columns(context, job));
    TBN_TRY(tbn_frame_pack(context, frame, &job->packed));
    TBN_TRY(tbn_frame_choose_rows(context, &job->packed.frame, job->body.keep_empty_rows,
                                  &job->frame_rows));
    job->body.row_count = job->frame_rows.count;
    return TBN_OK;
}

/* Puts the file, the line and the row before the context's message. */
static void locate(tbn_context *context, const reader *job, size_t row) {
    if (job->options->frame)
        tbn_set_message(context, "%s, row %zu: %s", job->source.name,
                        tbn_frame_place(&job->frame_rows, row) + 1, tbn_context_message(context));
    else
        tbn_set_message(context, "%s, line %zu (row %zu): %s", job->source.name,
                        tbn_body_line(&job->body, row), row + 1, tbn_context_message(context));
}

static bool is_empty(const tbn_texts *texts) {
    size_t text = 0;
    while (text < texts->count && !*texts->items[text]) text++;
    return text == texts->count;
}

/* A .dat file's codes count from 0. */
static tbn_status encode_counted(tbn_encoder *encoder, uint32_t state_count) {
    tbn_table_column codes = {.name = encoder->column.name};
    tbn_status status = tbn_column_set_labels(encoder->context, &codes, NULL, state_count);
    const tbn_declaration declaration = {codes.name, state_count, (const char *const *)codes.labels,
                                         NULL};
    encoder->declaration = &declaration;
    if (status == TBN_OK) status = tbn_encode(encoder);
    encoder->declaration = NULL;
    codes.name = NULL;
    tbn_column_clear(&codes);
    return status;
}

/* A column that is left with neither codes nor a reason for it is no column at all. */
static tbn_status encode_field(reader *job, uint32_t field, tbn_encoder *encoder) {
    const tbn_head_column *head = &job->head.columns[field];
    if (job->plans[field].weights)
        return tbn_encode_weights(encoder, job->options->weights != NULL, job->weights);
    if (job->plans[field].time) return tbn_encode_times(encoder, &job->timeline.times);
    if (job->plans[field].id) return tbn_encode_subjects(encoder, &job->timeline);
    if (head->unnamed && !encoder->keep && !encoder->declaration) {
        if (is_empty(&encoder->texts)) return TBN_OK;
        if (field == 0 && tbn_encoder_may_drop(encoder)) {
            encoder->left_out = "the names of the rows";
            return TBN_OK;
        }
    }
    const tbn_declaration *given = encoder->declaration;
    if (head->state_count > 0 && !encoder->bin && !(given && (given->labels || given->cuts)))
        return encode_counted(encoder, head->state_count);
    return tbn_encode(encoder);
}

static tbn_status encode_column(tbn_context *context, void *data, size_t index) {
    reader *job = data;
    tbn_encoder *encoder = &job->encoders[index];
    if (encoder->options) return TBN_OK; /* the weights came first */
    tbn_csv_column *gathered = &job->body.columns[index];
    const tbn_column_plan *plan = &job->plans[gathered->field];
    *encoder = (tbn_encoder){.context = context,
                             .options = job->options,
                             .declaration = plan->declaration,
                             .keep = plan->keep,
                             .bin = plan->bin,
                             .categorical = plan->categorical,
                             .items = plan->items,
                             .decimal = job->head.decimal,
                             .points_may_group = job->source.separator == ';'};
    encoder->column.name =
        strdup(plan->declaration ? plan->declaration->name
                                 : tbn_dictionary_text(&job->head.names, gathered->field));
    if (!encoder->column.name) return TBN_NO_MEMORY(context);
    const tbn_frame *frame = job->options->frame;
    tbn_frame_store store = {0};
    tbn_status status =
        frame ? tbn_frame_gather(&job->packed.columns[gathered->field], &job->frame_rows, plan,
                                 encoder, &store)
              : tbn_csv_column_finish(context, gathered, job->body.row_count, &encoder->texts);
    if (job->options->counts && !plan->weights) encoder->texts.repeats = job->weights;
    if (status == TBN_OK) status = encode_field(job, gathered->field, encoder);
    if (encoder->faulted) {
        locate(context, job, tbn_texts_first_row(&encoder->texts, encoder->fault));
    } else if (status != TBN_OK) {
        tbn_set_message(context, "%s: %s", job->source.name, tbn_context_message(context));
    }
    tbn_texts_clear(&encoder->texts);
    tbn_frame_store_clear(&store);
    encoder->declaration = plan->declaration;
    const uint32_t field = gathered->field;
    tbn_csv_column_clear(gathered);
    gathered->field = field;
    return status;
}

static tbn_status encode_columns(tbn_context *context, reader *job) {
    const size_t count = job->body.column_count, rows = job->body.row_count;
    for (size_t index = 0; index < count; index++) {
        if (!job->plans[job->body.columns[index].field].weights) continue;
        TBN_TRY(TBN_ALLOCATE(context, job->weights, rows));
        TBN_TRY(encode_column(context, job, index));
    }
    const size_t step = tbn_thread_count() * TBN_MAX(2, POLLED_CELLS / rows);
    for (size_t first = 0; first < count; first += step) {
        TBN_TRY(tbn_poll(context));
        TBN_TRY(tbn_run_tasks(context, first, TBN_MIN(first + step, count),
                              rows * count >= PARALLEL_CELLS, encode_column, job));
    }
    return TBN_OK;
}

static tbn_status make_absent(tbn_context *context, const tbn_declaration *given, size_t row_count,
                              tbn_table_column *column) {
    column->name = strdup(given->name);
    if (!column->name) return TBN_NO_MEMORY(context);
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

static tbn_status note_weights(tbn_context *context, const reader *job, const char *name,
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
static void notice_absent(tbn_context *context, const reader *job, const char *absent,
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

static tbn_status add_absent(tbn_context *context, const reader *job, tbn_table *table) {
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

/* Declared states are not added to, but those of a model may include the one for gaps. */
static bool closes_gaps(const tbn_read_options *options, const tbn_table_column *column) {
    if (options->interventions && strcmp(column->name, options->interventions) == 0) return false;
    return options->allow_absent ? tbn_column_has_gap_state(column)
                                 : options->gaps == TBN_GAPS_STATE;
}

static tbn_status assemble(tbn_context *context, reader *job, tbn_table **result) {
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
        shifted |= field != index || (!encoder->column.codes && !job->head.columns[field].unnamed);
        TBN_TRY(plan->weights ? note_weights(context, job, encoder->column.name, table)
                              : tbn_table_note_column(context, table, encoder));
        if (!encoder->column.codes) continue;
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
    TBN_TRY(keep_marks(context, options->missing, table));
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

static tbn_status keep_places(tbn_context *context, reader *job, const tbn_table *table) {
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
    kept->encoding = strdup(job->options->encoding);
    return kept->encoding ? TBN_OK : TBN_NO_MEMORY(context);
}

static tbn_status order_rows(tbn_context *context, reader *job, tbn_table *table) {
    tbn_timeline *timeline = &job->timeline;
    timeline->time = job->options->time;
    timeline->id = job->options->id;
    timeline->step = job->options->step;
    timeline->events = job->options->events;
    const tbn_status status = tbn_table_follow(context, table, timeline);
    /* An empty cell among the interventions is an observation, so that column changes. */
    uint32_t regimes;
    if (status == TBN_OK && job->options->interventions &&
        tbn_table_find_column(context, table, job->options->interventions, &regimes) == TBN_OK)
        ((bool *)table->sequences->is_static)[regimes] = false;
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

tbn_status tbn_table_read(tbn_context *context, const char *path, const tbn_read_options *options,
                          tbn_table **table) {
    *table = NULL;
    tbn_read_options defaults;
    tbn_read_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_read_options_check(context, options));

    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_LOAD);
    tbn_status status;
    reader job = {.options = options,
                  .source = {.name = tbn_input_name(path),
                             .copying = options->keep_source,
                             .footer = options->footer == TBN_DETECT ? 0 : options->footer}};
    TBN_TRY_GOTO(options->frame ? read_frame(context, options->frame, &job)
                                : read_file(context, path, &job));
    TBN_TRY_GOTO(encode_columns(context, &job));
    TBN_TRY_GOTO(assemble(context, &job, table));
    if (options->keep_source) TBN_TRY_GOTO(keep_places(context, &job, *table));
    if (options->time || options->events) TBN_TRY_GOTO(order_rows(context, &job, *table));
done:
    if (status != TBN_OK) {
        tbn_table_destroy(*table);
        *table = NULL;
    }
    for (size_t index = 0; job.encoders && index < job.body.column_count; index++) {
        tbn_column_clear(&job.encoders[index].column);
        free(job.encoders[index].merged);
    }
    free(job.encoders);
    free(job.weights);
    tbn_timeline_clear(&job.timeline);
    free(job.plans);
    free(job.frame_rows.places);
    tbn_packed_frame_clear(&job.packed);
    tbn_body_clear(&job.body);
    tbn_head_clear(&job.head);
    free(job.source.pending.text);
    free(job.source.copy.text);
    tbn_input_close(job.source.input);
    tbn_enter_phase(context, phase);
    return status;
}
