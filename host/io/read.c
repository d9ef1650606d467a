/* tbn_table_read: from the head and the body of a file, or from a frame, to a table. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/tasks.h"
#include "base/text.h"
#include "base/threads.h"
#include "io/reader.h"

/* Cells that are worth more threads, and that a thread encodes between two polls. */
enum { PARALLEL_CELLS = 1 << 15, POLLED_CELLS = 1 << 22 };

static tbn_status choose_columns(tbn_context *context, tbn_reader *job) {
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

static tbn_status check_rows(tbn_context *context, const tbn_reader *job) {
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

static tbn_status read_file(tbn_context *context, const char *path, tbn_reader *job) {
    TBN_TRY(tbn_input_open(context, path, job->options->encoding, &job->source.input));
    TBN_TRY(tbn_head_read(context, &job->source, job->options, &job->head));
    TBN_TRY(choose_columns(context, job));
    TBN_TRY(tbn_body_read(context, &job->source, &job->head, &job->body));
    return check_rows(context, job);
}

static tbn_status read_frame(tbn_context *context, const tbn_frame *frame, tbn_reader *job) {
    TBN_TRY(tbn_frame_head(context, frame, &job->head));
    TBN_TRY(choose_columns(context, job));
    TBN_TRY(tbn_frame_pack(context, frame, &job->packed));
    TBN_TRY(tbn_frame_choose_rows(context, &job->packed.frame, job->body.keep_empty_rows,
                                  &job->frame_rows));
    job->body.row_count = job->frame_rows.count;
    return TBN_OK;
}

/* Puts the file, the line and the row before the context's message. */
static void locate(tbn_context *context, const tbn_reader *job, size_t row) {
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
static tbn_status encode_field(tbn_reader *job, uint32_t field, tbn_encoder *encoder) {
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
    tbn_reader *job = data;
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
    TBN_TRY(TBN_COPY_TEXT(context, encoder->column.name,
                          plan->declaration
                              ? plan->declaration->name
                              : tbn_dictionary_text(&job->head.names, gathered->field)));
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

static tbn_status encode_columns(tbn_context *context, tbn_reader *job) {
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

tbn_status tbn_table_read(tbn_context *context, const char *path, const tbn_read_options *options,
                          tbn_table **table) {
    *table = NULL;
    tbn_read_options defaults;
    tbn_read_options_init(&defaults);
    if (!options) options = &defaults;
    TBN_TRY(tbn_read_options_check(context, options));

    const tbn_phase phase = tbn_enter_phase(context, TBN_PHASE_LOAD);
    tbn_status status;
    tbn_reader job = {.options = options,
                      .source = {.name = tbn_input_name(path),
                                 .copying = options->keep_source,
                                 .footer = options->footer == TBN_DETECT ? 0 : options->footer}};
    TBN_TRY_GOTO(options->frame ? read_frame(context, options->frame, &job)
                                : read_file(context, path, &job));
    TBN_TRY_GOTO(encode_columns(context, &job));
    status = tbn_reader_make_table(context, &job, table);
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
