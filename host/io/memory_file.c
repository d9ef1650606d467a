/* The files of a memory that stands alone: its own and its predictions'. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/output.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/input.h"
#include "io/json.h"
#include "io/memory_json.h"
#include "io/memory_picture.h"
#include "model/model.h"

enum { MOST_BYTES = 1 << 30 };
static const char FORMAT[] = "tallybn memory";

tbn_status tbn_memory_format_check(tbn_context *context, tbn_format format) {
    if (format == TBN_FORMAT_JSON || format == TBN_FORMAT_SVG || format == TBN_FORMAT_HTML)
        return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                    "the format %s cannot hold a memory; use json, or svg or html for a picture",
                    format <= TBN_FORMAT_HTML ? tbn_format_names()[format] : "asked for");
}

tbn_status tbn_memory_write(tbn_context *context, const tbn_memory *memory, tbn_format format,
                            FILE *stream) {
    TBN_TRY(tbn_memory_format_check(context, format));
    if (format == TBN_FORMAT_SVG) tbn_memory_write_svg(memory, stream);
    if (format == TBN_FORMAT_HTML) tbn_memory_write_page(memory, stream);
    if (format != TBN_FORMAT_JSON) return TBN_OK;
    fprintf(stream, "{\n  \"format\": \"%s\",\n  \"version\": %d,", FORMAT, TBN_JSON_VERSION);
    TBN_TRY(tbn_memory_write_fields(context, memory, "  ", stream));
    fputs("\n}\n", stream);
    return TBN_OK;
}

static tbn_status take_file(tbn_context *context, const json_t *root, tbn_memory **memory) {
    const char *format = json_string_value(json_object_get(root, "format"));
    const double version = json_real_value(json_object_get(root, "version"));
    if (!format || strcmp(format, FORMAT) != 0)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "this JSON is not a memory, which has a \"format\" of \"%s\"", FORMAT);
    if (version > TBN_JSON_VERSION)
        return TBN_FAIL(context, TBN_ERROR_INPUT,
                        "the memory has format version %g, and this release reads up to %d; use a "
                        "newer tallybn",
                        version, TBN_JSON_VERSION);
    return tbn_memory_of_json(context, root, memory);
}

tbn_status tbn_memory_read(tbn_context *context, const char *path, tbn_memory **memory) {
    *memory = NULL;
    char *text;
    size_t size;
    TBN_TRY(tbn_input_read_all(context, path, MOST_BYTES, &text, &size));
    json_error_t error;
    json_t *root = json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &error);
    free(text);
    if (!root)
        return TBN_FAIL(context, TBN_ERROR_INPUT, "%s, line %d: bad JSON: %s", tbn_input_name(path),
                        error.line, error.text);
    const tbn_status status = take_file(context, root, memory);
    json_decref(root);
    if (status == TBN_OK) return TBN_OK;
    tbn_memory_destroy(*memory);
    *memory = NULL;
    return TBN_FAIL(context, status, "%s: %s", tbn_input_name(path), tbn_context_message(context));
}

static tbn_status write_header(tbn_context *context, const tbn_table_column *target, FILE *stream) {
    tbn_csv_write_field(stream, target->name, ',');
    for (uint32_t state = 0; state < target->state_count; state++) {
        char *name;
        if (asprintf(&name, "P(%s=%s)", target->name, target->labels[state]) < 0)
            return TBN_NO_MEMORY(context);
        putc(',', stream);
        tbn_csv_write_field(stream, name, ',');
        free(name);
    }
    putc('\n', stream);
    return TBN_OK;
}

tbn_status tbn_memory_prediction_write(tbn_context *context, const tbn_memory *memory,
                                       const tbn_table *table,
                                       const tbn_memory_prediction *prediction, FILE *stream) {
    enum { ROWS_A_POLL = 1 << 16 };
    const tbn_table_column *target = &memory->variables->columns[0];
    uint32_t column, *rows;
    TBN_TRY(tbn_table_find_column(context, table, target->name, &column));
    TBN_TRY(write_header(context, target, stream));
    TBN_TRY(TBN_ALLOCATE(context, rows, table->row_count));
    for (uint32_t row = 0; row < table->row_count; row++)
        rows[table->sequences->file_rows[row]] = row;
    tbn_status status = TBN_OK;
    for (size_t i = 0; i < table->row_count && status == TBN_OK; i++) {
        const int32_t truth = tbn_table_cell(table, rows[i], column);
        if (truth >= 0) tbn_csv_write_label(stream, table->columns[column].labels[truth], ',');
        const double *chances = prediction->probabilities + (size_t)rows[i] * target->state_count;
        for (uint32_t state = 0; state < target->state_count; state++)
            fprintf(stream, ",%s", tbn_decimal_of(chances[state]).text);
        putc('\n', stream);
        if (i % ROWS_A_POLL == 0) status = tbn_poll(context);
    }
    free(rows);
    return status;
}
