/* One page that needs nothing else: page/page.html, with the picture and the model put into it. */
#include <stdlib.h>
#include <string.h>

#include <tallybn/inference.h>

#include <tallybn/output.h>

#include "base/memory.h"
#include "infer/query.h"
#include "io/formats.h"
#include "io/json.h"
#include "io/memory_picture.h"

/* Every node is asked for its marginal, so each exact answer must be cheap. */
enum { MOST_ROWS = 300, MOST_CELLS = 1 << 18, SAMPLES = 40000 };

static const unsigned char page[] = {
#include "page.inc"
};

/* Sets `values`, from a sample that is drawn when it is first needed if there is no cheap plan. */
static tbn_status find_marginal(tbn_context *context, tbn_query *query, uint32_t node,
                                tbn_table **sample, double *values, bool *exact) {
    const uint32_t count = query->model->conditionals[node].state_count;
    tbn_query_select_joint(query, &node, 1);
    const tbn_status planned = tbn_query_plan(query, &node, 1, MOST_CELLS);
    if (planned == TBN_ERROR_MEMORY) return TBN_NO_MEMORY(context);
    *exact = planned == TBN_OK;
    if (*exact) {
        int64_t exponent;
        memcpy(values, tbn_query_run(query, &exponent), count * sizeof *values);
    } else {
        if (!*sample) TBN_TRY(tbn_model_sample(context, query->model, 1, 0, SAMPLES, sample));
        memset(values, 0, count * sizeof *values);
        for (size_t row = 0; row < SAMPLES; row++)
            values[tbn_column_code(&(*sample)->columns[node], row)]++;
    }
    tbn_normalise(values, count);
    return tbn_poll(context);
}

static tbn_status write_marginals(tbn_context *context, const tbn_model *model, FILE *stream) {
    tbn_query *query = tbn_query_create(model);
    tbn_table *sample = NULL;
    tbn_status status = query ? TBN_OK : TBN_NO_MEMORY(context);
    for (uint32_t node = 0; query && node < model->graph->node_count; node++) {
        bool exact;
        TBN_TRY_GOTO(find_marginal(context, query, node, &sample, query->sums, &exact));
        tbn_progress(context, "marginals", node + 1, model->graph->node_count);
        fprintf(stream, "%s{\"exact\": %s, \"rows\": %zu, \"p\": ", node ? ",\n" : "",
                exact ? "true" : "false", model->conditionals[node].row_count);
        tbn_json_write_numbers(stream, query->sums, model->conditionals[node].state_count);
        putc('}', stream);
    }
done:
    tbn_table_destroy(sample);
    tbn_query_destroy(query);
    return status;
}

/* A dynamic model's marginals change from step to step, so only its tables' sizes are given. */
static void write_sizes(const tbn_model *model, FILE *stream) {
    for (uint32_t node = 0; node < tbn_model_width(model); node++)
        fprintf(stream, "%s{\"rows\": %zu, \"first_rows\": %zu}", node ? ",\n" : "",
                model->conditionals[node].row_count,
                model->dynamics->initial->conditionals[node].row_count);
}

/* With no '<' in it, no name can end the script element that holds the data. */
static tbn_status write_data(tbn_context *context, const tbn_model *model, FILE *stream) {
    char *text = NULL;
    size_t size = 0;
    FILE *json = tbn_text_stream_open(&text, &size);
    if (!json) {
        free(text);
        return TBN_NO_MEMORY(context);
    }
    fprintf(json, "{\"samples\": %d, \"model\": ", SAMPLES);
    tbn_status status = tbn_json_write_part(context, model, MOST_ROWS, json);
    fputs(", \"marginals\": [", json);
    if (model->conditionals && model->dynamics)
        write_sizes(model, json);
    else if (status == TBN_OK && model->conditionals)
        status = write_marginals(context, model, json);
    fputs("]}", json);
    const tbn_status closed = tbn_text_stream_close(context, json);
    if (status == TBN_OK) status = closed;
    for (size_t i = 0; status == TBN_OK && i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            putc(text[i], stream);
    }
    free(text);
    return status;
}

/* Writes the template up to `marker`, and returns what follows that. */
static const char *write_until(const char *rest, const char *marker, FILE *stream) {
    const char *found = strstr(rest, marker);
    fwrite(rest, 1, (size_t)(found - rest), stream);
    return found + strlen(marker);
}

tbn_status tbn_html_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    const char *rest = write_until((const char *)page, "<!--graph-->", stream);
    TBN_TRY(tbn_svg_write_graph(context, model, stream));
    rest = write_until(rest, "<!--plots-->", stream);
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        if (!tbn_model_memory(model, node)) continue;
        fprintf(stream, "<template id=\"plots-%u\">", node);
        tbn_memory_draw(tbn_model_memory(model, node), 0, stream);
        fputs("</template>\n", stream);
    }
    rest = write_until(rest, "<!--data-->", stream);
    TBN_TRY(write_data(context, model, stream));
    fputs(rest, stream);
    return TBN_OK;
}
