/* Chooses a format's reader by the content, and its writer by the name. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <tallybn/output.h>

#include "base/memory.h"
#include "io/formats.h"
#include "io/input.h"

enum { MOST_BYTES = 1 << 30 };

#define NAME(name, ...) #name,
#define WRITER(name, ...) tbn_##name##_write,
#define ROW(name, ...) {.extensions = __VA_ARGS__},
static const char *const names[] = {TBN_FORMATS(NAME) NULL};
static tbn_model_writer *const writers[] = {TBN_FORMATS(WRITER)};
static const tbn_file_format formats[] = {TBN_FORMATS(ROW)};

static bool has(tbn_format format, unsigned trait) {
    return (size_t)format < TBN_COUNT_OF(formats) && formats[format].traits & trait;
}

const char *const *tbn_format_names(void) {
    return names;
}

static bool ends_with(const char *text, size_t length, const char *end) {
    const size_t size = strlen(end);
    return length >= size && strncasecmp(text + length - size, end, size) == 0;
}

static bool find_format(const char *path, tbn_format *format) {
    size_t length = strlen(path);
    if (ends_with(path, length, ".gz")) length -= strlen(".gz");
    for (size_t i = 0; i < TBN_COUNT_OF(formats); i++)
        for (size_t j = 0; j < TBN_COUNT_OF(formats[i].extensions) && formats[i].extensions[j]; j++)
            if (ends_with(path, length, formats[i].extensions[j])) {
                *format = (tbn_format)i;
                return true;
            }
    return false;
}

tbn_status tbn_format_of_path(tbn_context *context, const char *path, tbn_format *format) {
    if (find_format(path, format)) return TBN_OK;
    tbn_set_message(context, "the name \"%s\" does not say which format to write: end it in", path);
    for (size_t i = 0; i < TBN_COUNT_OF(formats); i++) {
        const char *before = i == 0 ? "" : names[i + 1] ? "," : " or";
        tbn_set_message(context, "%s%s %s", tbn_context_message(context), before,
                        formats[i].extensions[0]);
        if (formats[i].hint)
            tbn_set_message(context, "%s (%s)", tbn_context_message(context), formats[i].hint);
    }
    return TBN_ERROR_ARGUMENT;
}

tbn_status tbn_format_check(tbn_context *context, tbn_format format) {
    if ((size_t)format >= TBN_COUNT_OF(formats))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "there is no format %d", format);
    return has(format, TBN_NEEDS_GRAPHVIZ) ? tbn_graphviz_check(context) : TBN_OK;
}

void tbn_notice_lost_interventions(tbn_context *context, const tbn_model *model) {
    const char *column = tbn_model_interventions(model, NULL);
    if (column)
        tbn_notice(context,
                   "the file cannot record that \"%s\" holds interventions; name it in "
                   "--interventions when you fit, score or audit this network",
                   column);
}

static tbn_status write_unrolled(tbn_context *context, const tbn_model *model, tbn_format format,
                                 FILE *stream) {
    tbn_model *unrolled;
    TBN_TRY(tbn_model_unroll(context, model, 0, &unrolled));
    tbn_notice(context, "the model is unrolled over %u steps; --slices gives another number",
               model->dynamics->lags + 1);
    const tbn_status status = writers[format](context, unrolled, stream);
    tbn_model_destroy(unrolled);
    return status;
}

tbn_status tbn_model_write(tbn_context *context, const tbn_model *model, tbn_format format,
                           FILE *stream) {
    if (!has(format, TBN_NEEDS_GRAPHVIZ)) TBN_TRY(tbn_format_check(context, format));
    if (!has(format, TBN_HOLDS_MEMORIES))
        TBN_TRY(tbn_model_require_no_memory(context, model, names[format]));
    if (model->dynamics && has(format, TBN_NEEDS_UNROLLING))
        return write_unrolled(context, model, format, stream);
    if (has(format, TBN_LOSES_INTERVENTIONS)) tbn_notice_lost_interventions(context, model);
    return writers[format](context, model, stream);
}

tbn_status tbn_model_save(tbn_context *context, const tbn_model *model, const char *path) {
    tbn_format format;
    tbn_output *output;
    TBN_TRY(tbn_format_of_path(context, path, &format));
    TBN_TRY(tbn_output_open(context, path, &output));
    tbn_status status = tbn_model_write(context, model, format, tbn_output_stream(output));
    if (status == TBN_OK) status = tbn_output_commit(output);
    tbn_output_destroy(output);
    return status;
}

/* A list of arcs may start with anything, so there the name decides. */
static tbn_model_reader *choose_reader(const char *name, const char *text) {
    tbn_format format;
    const bool named = find_format(name, &format);
    if (named && formats[format].read) return formats[format].read;
    if (named && has(format, TBN_IS_PICTURE)) return NULL;
    if (*text == '{') return tbn_json_read;
    if (*text == '<') return tbn_xmlbif_read;
    if (text[*text == '"'] == '[') return tbn_string_read;
    return tbn_is_bif(text) || (named && format == TBN_FORMAT_BIF) ? tbn_bif_read : tbn_arcs_read;
}

static tbn_status read_draft(tbn_draft *draft, char *text, size_t size, tbn_model **model) {
    for (; tbn_is_blank(*text); size--) draft->line += *text++ == '\n';
    if (size == 0) return TBN_DRAFT_FAIL(draft, 0, "the file is empty");
    tbn_model_reader *read = choose_reader(draft->source, text);
    if (!read)
        return TBN_DRAFT_FAIL(
            draft, 0, "a picture cannot be read back; save the model as .json to use it again");
    /* XML names its own encoding. */
    if (read != tbn_xmlbif_read) TBN_TRY(tbn_draft_check_text(draft, text, size));
    return read(draft, text, size, model);
}

/* Frees `text`. */
static tbn_status read_text(tbn_context *context, const char *name, char *text, size_t size,
                            tbn_model **model) {
    tbn_draft draft = {.context = context, .source = name, .line = 1};
    const tbn_status status = read_draft(&draft, text, size, model);
    tbn_draft_clear(&draft);
    free(text);
    if (status == TBN_OK) return TBN_OK;
    tbn_model_destroy(*model);
    *model = NULL;
    return status;
}

tbn_status tbn_model_read(tbn_context *context, const char *path, tbn_model **model) {
    if (*path == '[' && access(path, F_OK) != 0)
        return tbn_model_parse(context, "the model string", path, model);
    *model = NULL;
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_LOAD);
    char *text;
    size_t size;
    tbn_status status = tbn_input_read_all(context, path, MOST_BYTES, &text, &size);
    if (status == TBN_OK) status = read_text(context, tbn_input_name(path), text, size, model);
    tbn_enter_phase(context, before);
    return status;
}

tbn_status tbn_model_parse(tbn_context *context, const char *name, const char *text,
                           tbn_model **model) {
    *model = NULL;
    const size_t size = strlen(text);
    if (size > MOST_BYTES) return TBN_FAIL(context, TBN_ERROR_LIMIT, "%s is over 1 GiB", name);
    char *copy = strdup(text);
    return copy ? read_text(context, name, copy, size, model) : TBN_NO_MEMORY(context);
}
