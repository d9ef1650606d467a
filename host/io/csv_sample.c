#include "io/csv_sample.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { FIRST_SIZE = 1 << 13, ENOUGH_ROWS = 24, ENOUGH_SIZE = 1 << 20, FEWEST_ROWS = 4 };

static void find_line_ends(tbn_source *source) {
    char *text = source->pending.text;
    const size_t size = source->pending.size;
    if (!memchr(text, '\r', size)) return;
    size_t returns = 0;
    for (size_t at = 0; at + 1 < size; at++) returns += text[at] == '\r' && text[at + 1] != '\n';
    if (returns + source->ended <= tbn_count_lines(text, size)) return;
    source->old_mac = true;
    for (size_t at = 0; at < size; at++)
        if (text[at] == '\r') text[at] = '\n';
}

static tbn_status peek(tbn_context *context, tbn_source *source, size_t size) {
    TBN_TRY(tbn_poll(context));
    TBN_TRY(tbn_source_peek(context, source, size));
    if (!source->old_mac) find_line_ends(source);
    return TBN_OK;
}

static tbn_status skip_lines(tbn_context *context, tbn_source *source, size_t count, size_t *line) {
    while (count > 0 && (source->pending.size > 0 || !source->ended)) {
        const char *end = memchr(source->pending.text, '\n', source->pending.size);
        tbn_source_skip(source,
                        end ? (size_t)(end + 1 - source->pending.text) : source->pending.size);
        count -= end != NULL;
        *line += end != NULL;
        TBN_TRY(peek(context, source, FIRST_SIZE));
    }
    return TBN_OK;
}

/* Excel's first line, such as sep=; */
static char declared_separator(const tbn_buffer *pending) {
    const char *text = pending->text + (*pending->text == '"');
    if (pending->size < 6 || strncasecmp(text, "sep=", 4) != 0 || strchr("\r\n\"", text[4]))
        return 0;
    const char *rest = text + 5 + (text[5] == '"');
    while (*rest == text[4]) rest++;
    return (char)(*rest == '\r' || *rest == '\n' ? text[4] : '\0');
}

/* Splits the pending text, and counts in `agreeing` the rows of the commonest width above 1. */
static tbn_status split(tbn_context *context, tbn_source *source, char separator,
                        tbn_sample *sample, size_t *agreeing) {
    const tbn_fields *fields = &sample->fields;
    source->separator = separator;
    TBN_TRY(tbn_split(context, separator, source->pending.text,
                      tbn_source_whole_rows(source, &source->pending), &sample->fields));
    sample->row_count = 0;
    tbn_sample_row row = {0};
    for (size_t at = 0; at < fields->row_count && sample->row_count < TBN_SAMPLE_ROWS; at++) {
        row.first += row.width;
        row.start = row.end;
        row.end = fields->ends[at];
        row.used = row.width = tbn_row_width(fields, at, row.first);
        while (row.used > 0 && tbn_field_view(fields, row.first + row.used - 1).length == 0)
            row.used--;
        if (row.used > 0) sample->rows[sample->row_count++] = row;
        row.after_blank = row.used == 0;
    }
    *agreeing = 0;
    sample->width = 1;
    for (size_t at = 0; at < sample->row_count; at++) {
        tbn_sample_row *candidate = &sample->rows[at];
        if (separator == ' ') candidate->width = candidate->used;
        size_t count = 0;
        for (size_t other = 0; other <= at; other++)
            count += sample->rows[other].width == candidate->width;
        if (candidate->width > 1 && count > *agreeing) {
            *agreeing = count;
            sample->width = candidate->width;
        }
    }
    return TBN_OK;
}

/* The separator that leaves the fewest rows of an odd width wins. It must split the first row or
 * most rows, or a single column of text would have one. Blanks come last and must do both, since
 * they also stand between words. */
static tbn_status find_separator(tbn_context *context, tbn_source *source, tbn_sample *sample,
                                 char *separator) {
    size_t fewest = SIZE_MAX, agreeing;
    *separator = ',';
    for (const char *candidate = "\t;,| "; *candidate; candidate++) {
        if (!memchr(source->pending.text, *candidate, source->pending.size)) continue;
        TBN_TRY(split(context, source, *candidate, sample, &agreeing));
        if (agreeing == 0 || sample->row_count - agreeing >= fewest) continue;
        const bool first = sample->rows[0].width > 1, most = 2 * agreeing > sample->row_count;
        if (*candidate == ' ' ? fewest == SIZE_MAX && first && most : first || most) {
            fewest = sample->row_count - agreeing;
            *separator = *candidate;
        }
    }
    return TBN_OK;
}

/* Whether a sample that was split at blanks could as well be one column of two words: no row of two
 * fields has quotes, or padding, or numbers alone. */
static bool may_be_phrases(const tbn_sample *sample) {
    for (const tbn_sample_row *row = sample->rows; row < sample->rows + sample->row_count; row++) {
        if (row->width != 2) continue;
        const char *text = sample->fields.text + row->start;
        const size_t size = row->end - row->start;
        if (memchr(text, '"', size) || memchr(text, '\t', size) || memmem(text, size, "  ", 2) ||
            strspn(text, "0123456789.+-eE \r\n") >= size)
            return false;
    }
    return sample->width == 2;
}

static bool has_suffix(const char *name, const char *suffix) {
    const char *place = strcasestr(name + strlen(name) - TBN_MIN(strlen(name), 7), suffix);
    return place && (!place[strlen(suffix)] || strcasecmp(place + strlen(suffix), ".gz") == 0);
}

bool tbn_is_named_dat(const char *name) {
    return has_suffix(name, ".dat");
}

/* The file's name decides, or else whether the caller asks for a column with a blank in its name.
 */
static tbn_status settle_phrases(tbn_context *context, tbn_source *source,
                                 const tbn_read_options *options, tbn_sample *sample) {
    if (source->separator != ' ' || !may_be_phrases(sample) || tbn_is_named_dat(source->name))
        return TBN_OK;
    const char *asked = tbn_name_asked_for(options);
    size_t agreeing;
    if (asked ? strchr(asked, ' ') != NULL
              : has_suffix(source->name, ".csv") || has_suffix(source->name, ".tsv"))
        return split(context, source, ',', sample, &agreeing);
    if (asked) return TBN_OK;
    return TBN_FAIL_IN(context, source, sample->line,
                       "this may be one column of two words, or two columns; give --separator , "
                       "for one, or --separator ' ' for two");
}

/* The size of the pending text, short of a character that may be cut off. */
static size_t whole_characters(const tbn_source *source) {
    size_t size = source->pending.size;
    for (int step = 0; step < 4 && !source->ended && size > 0; step++)
        if ((source->pending.text[--size] & 0xc0) != 0x80) break;
    return size;
}

static tbn_status fail_without_rows(tbn_context *context, tbn_source *source, size_t line) {
    tbn_buffer block = {0};
    bool stuck = false;
    tbn_status status;
    do {
        line += tbn_count_lines(block.text, block.size);
        status = tbn_source_take(context, source, 0, &block, &stuck);
    } while (status == TBN_OK && block.size > 0 && source->ended);
    free(block.text);
    if (status != TBN_OK) return stuck ? tbn_source_locate(context, source, line, status) : status;
    return TBN_FAIL(context, TBN_ERROR_INPUT, "%s is empty", source->name);
}

tbn_status tbn_sample_take(tbn_context *context, tbn_source *source,
                           const tbn_read_options *options, tbn_sample *sample) {
    sample->line = 1;
    TBN_TRY(peek(context, source, FIRST_SIZE));
    if (strncmp(source->pending.text, "\ufeff", 3) == 0) tbn_source_skip(source, 3);
    char given = declared_separator(&source->pending);
    const size_t skip = options->skip == TBN_DETECT ? 0 : options->skip;
    TBN_TRY(skip_lines(context, source, TBN_MAX(skip, given != '\0'), &sample->line));
    if (options->separator) given = options->separator;

    for (size_t size = FIRST_SIZE;; size = TBN_MIN(2 * size, TBN_MAX_ROW_SIZE)) {
        TBN_TRY(peek(context, source, size));
        size_t line = 0, agreeing;
        if (tbn_check_text(context, source->pending.text, whole_characters(source), &line) !=
            TBN_OK)
            return tbn_source_locate(context, source, sample->line + line, TBN_ERROR_INPUT);
        char separator = given;
        if (!given) TBN_TRY(find_separator(context, source, sample, &separator));
        TBN_TRY(split(context, source, separator, sample, &agreeing));
        if (source->ended || size == TBN_MAX_ROW_SIZE ||
            sample->row_count >= (size < ENOUGH_SIZE ? ENOUGH_ROWS : FEWEST_ROWS))
            break;
    }
    if (sample->row_count == 0) return fail_without_rows(context, source, sample->line);
    return given ? TBN_OK : settle_phrases(context, source, options, sample);
}
