#include "io/csv_body.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/tasks.h"
#include "base/threads.h"

enum {
    BLOCK_SIZE = 1 << 17,     /* with its fields, it stays in the second-level cache */
    MAX_BLOCK_SIZE = 1 << 22, /* for wide tables, whose blocks grow to hold FEWEST_ROWS */
    FEWEST_ROWS = 64,
    STRIP_ROWS = 128,     /* looked up a column at a time, within the first-level cache */
    ROUND_SIZE = 1 << 20, /* for each thread */
    MAX_ROUND_SIZE = 1 << 25,
    KNOWN_FIELDS = 1 << 19, /* in all columns together */
    PARALLEL_SIZE = 1 << 15 /* of missed fields */
};

/* What is left of a block of text once it is split. Rows and lines count from the block's first. */
typedef struct block {
    size_t row_count, line_count;
    size_t first_row;      /* in the table */
    tbn_footer footer;     /* if it were the last block */
    uint16_t *tags;        /* a column at a time */
    char *missed;          /* likewise */
    size_t *missed_starts; /* for each column, and the end */
    size_t tag_capacity, missed_capacity;
    tbn_jumps jumps;
    tbn_context *context;
    tbn_status status;
    bool in_line; /* the failure is in the line after `line_count` others */
} block;

typedef struct worker {
    tbn_buffer text;
    tbn_fields fields;
    uint32_t *firsts; /* field of each row that is kept */
    size_t first_capacity;
    bool *misses; /* for each column */
    block *blocks;
    size_t block_count;
} worker;

typedef struct rounds {
    tbn_source *source;
    const tbn_head *head;
    tbn_body *body;
    worker *workers;
    size_t worker_count, worker_blocks;
    block *blocks[MAX_ROUND_SIZE / BLOCK_SIZE]; /* of this round, in order */
    size_t block_size, line, stored_rows, expected_rows;
    pthread_mutex_t lock; /* guards the source and what follows */
    size_t taken, quota;
    bool finished;
} rounds;

static tbn_status add_jump(tbn_context *context, tbn_jumps *jumps, size_t row, size_t line) {
    const tbn_jump *last = jumps->count ? &jumps->items[jumps->count - 1] : NULL;
    if (last && last->line - last->row == line - row) return TBN_OK;
    TBN_TRY(TBN_RESERVE(context, jumps->items, jumps->capacity, jumps->count + 1));
    jumps->items[jumps->count++] = (tbn_jump){row, line};
    return TBN_OK;
}

static bool are_empty(const tbn_fields *fields, uint32_t first, uint32_t end) {
    while (first < end && tbn_field_view(fields, first).length == 0) first++;
    return first >= end;
}

/* A stray quote would swallow the rows up to the next one, and seldom leave a sound field. */
static tbn_status check_row(const rounds *job, const tbn_fields *fields, uint32_t first,
                            uint32_t width, size_t lines, block *result) {
    const uint32_t names = job->head->names.count;
    for (uint32_t field = first; lines > 1 && field < first + width; field++)
        if (!tbn_field_is_sound(fields, field))
            return TBN_FAIL(result->context, TBN_ERROR_INPUT,
                            "a quote opens in field %u, and is not closed at the end of a field",
                            field - first + 1);
    if (width >= names && are_empty(fields, first + names, first + width)) return TBN_OK;
    const bool early = job->body->row_count == 0 && result->row_count == 0;
    return TBN_FAIL(result->context, TBN_ERROR_INPUT,
                    "the row has %u field%s, but the header has %u; %s", width,
                    width == 1 ? "" : "s", names,
                    early           ? "check --separator, or pass over a title with --skip"
                    : width > names ? "put quotes around a value that holds the separator"
                                    : "complete it, or pass over closing notes with --footer");
}

/* Lists the rows that hold data. Most are known to by their width and their first byte. */
static tbn_status find_rows(const rounds *job, worker *own, block *result) {
    const tbn_fields *fields = &own->fields;
    const char *header = job->head->header;
    const size_t header_size = header ? strlen(header) : 0;
    const uint32_t names = job->head->names.count;
    TBN_TRY(TBN_RESERVE(result->context, own->firsts, own->first_capacity, fields->row_count));
    TBN_TRY(add_jump(result->context, &result->jumps, 0, 0));
    uint32_t first = 0, width;
    for (size_t row = 0; row < fields->row_count; row++, first += width) {
        const char *text = fields->text + fields->starts[first];
        const size_t size = fields->ends[row] - fields->starts[first];
        const size_t lines = fields->multiline ? tbn_count_lines(text, size) : 1;
        const bool fits =
            first + names <= fields->count && fields->starts[first + names] == fields->ends[row];
        width = fits ? names : tbn_row_width(fields, row, first);
        const char lead = text[*text == '"'];
        const bool kept = (lead > '"' && *text != job->source->separator) ||
                          (job->body->keep_empty_rows && width >= names) ||
                          !are_empty(fields, first, first + width);
        if (kept && (!fits || lines > 1))
            TBN_TRY(check_row(job, fields, first, width, lines, result));
        const size_t mark = size == header_size + 3 && memcmp(text, "\ufeff", 3) == 0 ? 3 : 0;
        if (header && size - mark == header_size && memcmp(text + mark, header, header_size) == 0)
            return TBN_FAIL(result->context, TBN_ERROR_INPUT,
                            "this repeats the header; delete it, or give --header 1 if it is data, "
                            "or --header 0 if both are");
        if (kept) own->firsts[result->row_count++] = first;
        result->line_count += lines;
        if (!kept || lines > 1)
            TBN_TRY(
                add_jump(result->context, &result->jumps, result->row_count, result->line_count));
    }
    return TBN_OK;
}

static tbn_status look_up_cells(const tbn_body *body, worker *own, block *result) {
    const size_t rows = result->row_count, columns = body->column_count;
    tbn_context *context = result->context;
    TBN_TRY(TBN_RESERVE(context, result->tags, result->tag_capacity, rows * columns + 1));
    TBN_TRY(TBN_RESERVE(context, result->missed, result->missed_capacity,
                        own->text.size + TBN_TEXT_PADDING));
    if (!result->missed_starts) TBN_TRY(TBN_ALLOCATE(context, result->missed_starts, columns + 1));

    for (size_t row = 0; row < rows; row += STRIP_ROWS)
        for (size_t column = 0; column < columns; column++)
            own->misses[column] |= tbn_csv_column_look_up(
                &body->columns[column], &own->fields, own->firsts + row,
                TBN_MIN(STRIP_ROWS, rows - row), result->tags + column * rows + row);
    char *end = result->missed;
    for (size_t column = 0; column < columns; column++) {
        if (own->misses[column])
            end = tbn_csv_column_copy_missed(&body->columns[column], &own->fields, own->firsts,
                                             rows, result->tags + column * rows, end);
        own->misses[column] = false;
        result->missed_starts[column + 1] = (size_t)(end - result->missed);
    }
    return TBN_OK;
}

/* Only the missed fields can hold new faults, since all known ones were once missed. */
static bool is_text(const char *missed, size_t size) {
    unsigned char bits = 0;
    for (size_t at = 0; at < size; at++) bits |= (unsigned char)missed[at];
    for (size_t at = 0, length; bits >= 0x80 && at < size; at += length + 1) {
        length = strlen(missed + at);
        if (tbn_utf8_prefix(missed + at, length) < length) return false;
    }
    return true;
}

static tbn_status parse(const rounds *job, worker *own, block *result) {
    const tbn_buffer *text = &own->text;
    result->in_line = true;
    if (memchr(text->text, '\0', text->size))
        return tbn_check_text(result->context, text->text, text->size, &result->line_count);
    TBN_TRY(
        tbn_split(result->context, job->source->separator, text->text, text->size, &own->fields));
    TBN_TRY(find_rows(job, own, result));
    result->footer =
        tbn_footer_find(&own->fields, own->firsts, result->row_count, job->head->names.count);
    TBN_TRY(look_up_cells(job->body, own, result));
    if (is_text(result->missed, result->missed_starts[job->body->column_count])) return TBN_OK;
    return tbn_check_text(result->context, text->text, text->size, &result->line_count);
}

/* NULL when the worker's round is over. */
static block *take_block(rounds *job, worker *own) {
    pthread_mutex_lock(&job->lock);
    block *next = NULL;
    if (!job->finished && job->taken < job->quota && own->block_count < job->worker_blocks) {
        next = job->blocks[job->taken++] = &own->blocks[own->block_count++];

        next->row_count = next->line_count = next->jumps.count = 0;
        next->in_line = false;
        next->status = tbn_source_take(next->context, job->source, job->block_size, &own->text,
                                       &next->in_line);
        job->finished = next->status != TBN_OK || own->text.size == 0;
        if (job->finished) next = NULL;
    }
    pthread_mutex_unlock(&job->lock);
    return next;
}

/* The end of one round and the start of the next. */
static void store_and_parse(void *data, size_t thread) {
    rounds *job = data;
    worker *own = &job->workers[thread];
    for (const block *last = own->blocks; last < own->blocks + own->block_count; last++)
        for (size_t column = 0; last->row_count > 0 && column < job->body->column_count; column++)
            tbn_csv_column_store(&job->body->columns[column], last->first_row,
                                 last->tags + column * last->row_count, last->row_count);
    own->block_count = 0;
    for (block *next; (next = take_block(job, own));) next->status = parse(job, own, next);
}

/* Numbers the blocks' rows and lines, and reports the first failure. */
static tbn_status count_rows(tbn_context *context, rounds *job) {
    tbn_body *body = job->body;
    job->stored_rows = body->row_count;
    for (size_t index = 0; index < job->taken; index++) {
        block *next = job->blocks[index];
        next->first_row = body->row_count;
        if (next->status != TBN_OK) {
            tbn_set_message(context, "%s", tbn_context_message(next->context));
            if (!next->in_line) return next->status;
            return tbn_source_locate(context, job->source, job->line + next->line_count,
                                     next->status);
        }
        for (size_t at = 0; at < next->jumps.count; at++)
            TBN_TRY(add_jump(context, &body->jumps, body->row_count + next->jumps.items[at].row,
                             job->line + next->jumps.items[at].line));
        if (next->row_count > 0) body->footer = next->footer;
        body->row_count += next->row_count;
        job->line += next->line_count;
    }
    if (body->row_count <= TBN_MAX_ROWS) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_LIMIT, "%s is past the limit of %zu rows", job->source->name,
                    TBN_MAX_ROWS);
}

static tbn_status resolve_column(tbn_context *context, void *data, size_t index) {
    const rounds *job = data;
    tbn_csv_column *column = &job->body->columns[index];
    for (size_t at = 0; at < job->taken; at++) {
        const block *next = job->blocks[at];
        if (next->row_count == 0) continue;
        const size_t *starts = next->missed_starts + index;
        if (starts[0] == starts[1] && column->rest.size == 0) continue;
        TBN_TRY(tbn_csv_column_resolve(
            context, column, next->first_row, next->tags + index * next->row_count, next->row_count,
            (tbn_span){next->missed + starts[0], starts[1] - starts[0]}));
    }
    return tbn_csv_column_reserve(context, column, job->stored_rows, job->expected_rows);
}

static size_t missed_size(const rounds *job) {
    size_t size = 0;
    for (size_t at = 0; at < job->taken; at++)
        if (job->blocks[at]->row_count > 0)
            size += job->blocks[at]->missed_starts[job->body->column_count];
    return size;
}

/* Columns get their room at once where the file's size tells it: copying them as they grow would
 * double the peak. Room that stays unused is never touched. */
static void expect_rows(rounds *job, double share) {
    const size_t rows = job->body->row_count;
    if (rows <= job->expected_rows) return;
    const double factor = job->finished || job->block_size == 0 ? 1 : share > 0 ? 1.1 / share : 2;
    job->expected_rows = (size_t)((double)rows * TBN_MIN(factor, 1024));
}

static tbn_status run_rounds(tbn_context *context, rounds *job, size_t block_size, size_t quota) {
    tbn_body *body = job->body;
    /* The first round is the pending text alone, from which the columns learn most fields. */
    size_t threads = 1;
    for (job->quota = 1;; job->quota = TBN_MIN(quota, 4 * job->quota * threads)) {
        TBN_TRY(tbn_poll(context));
        job->taken = 0;
        tbn_parallel_for(threads, store_and_parse, job);
        if (job->taken == 0) return TBN_OK;
        TBN_TRY(count_rows(context, job));
        const double share = tbn_input_share(job->source->input);
        expect_rows(job, share);
        TBN_TRY(tbn_run_tasks(context, 0, body->column_count, missed_size(job) >= PARALLEL_SIZE,
                              resolve_column, job));
        tbn_progress(context, "reading rows", body->row_count,
                     share > 0 ? (uint64_t)((double)body->row_count / share) : 0);
        job->block_size = block_size;
        if (!job->source->ended) threads = job->worker_count;
    }
}

static tbn_status start_workers(tbn_context *context, rounds *job) {
    TBN_TRY(TBN_ALLOCATE(context, job->workers, job->worker_count));
    for (worker *own = job->workers; own < job->workers + job->worker_count; own++) {
        TBN_TRY(TBN_ALLOCATE(context, own->blocks, job->worker_blocks));
        TBN_TRY(TBN_ALLOCATE(context, own->misses, job->body->column_count));
        for (size_t at = 0; at < job->worker_blocks; at++) {
            own->blocks[at].context = tbn_context_create(NULL);
            if (!own->blocks[at].context) return TBN_NO_MEMORY(context);
        }
    }
    return TBN_OK;
}

static void clear_worker(worker *own, size_t block_count) {
    for (size_t at = 0; own->blocks && at < block_count; at++) {
        free(own->blocks[at].tags);
        free(own->blocks[at].missed);
        free(own->blocks[at].missed_starts);
        free(own->blocks[at].jumps.items);
        tbn_context_destroy(own->blocks[at].context);
    }
    free(own->blocks);
    free(own->text.text);
    free(own->firsts);
    free(own->misses);
    tbn_fields_clear(&own->fields);
}

tbn_status tbn_body_read(tbn_context *context, tbn_source *source, const tbn_head *head,
                         tbn_body *body) {
    const size_t known =
        TBN_MIN(KNOWN_FIELDS / TBN_MAX(1, body->column_count), TBN_MAX_KNOWN_FIELDS);
    for (size_t column = 0; column < body->column_count; column++)
        body->columns[column].known_limit = (uint32_t)TBN_MAX(known, TBN_NARROW_STATES);
    const size_t block_size =
        TBN_MIN(TBN_MAX(BLOCK_SIZE, FEWEST_ROWS * head->row_size), MAX_BLOCK_SIZE);
    const size_t threads = TBN_MIN(tbn_thread_count(), MAX_ROUND_SIZE / block_size);
    const size_t share = TBN_MAX(1, TBN_MIN(ROUND_SIZE, MAX_ROUND_SIZE / threads) / block_size);

    tbn_status status;
    rounds job = {.source = source,
                  .head = head,
                  .body = body,
                  .line = head->first_line,
                  .worker_count = threads,
                  .worker_blocks = 2 * share,
                  .lock = PTHREAD_MUTEX_INITIALIZER};
    TBN_TRY_GOTO(start_workers(context, &job));

    status = run_rounds(context, &job, block_size, threads * share);
done:
    for (size_t at = 0; job.workers && at < threads; at++)
        clear_worker(&job.workers[at], job.worker_blocks);
    free(job.workers);

    return status;
}

size_t tbn_body_line(const tbn_body *body, size_t row) {
    const tbn_jump *jump = &body->jumps.items[body->jumps.count - 1];
    while (jump->row > row) jump--;
    return jump->line + (row - jump->row);
}

void tbn_body_clear(tbn_body *body) {
    for (size_t column = 0; column < body->column_count; column++)
        tbn_csv_column_clear(&body->columns[column]);
    free(body->columns);
    free(body->jumps.items);
}
