#include "io/dense.h"

#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/formats.h"

#define MOST_PROBABILITIES 0x1p24

typedef struct renamer {
    tbn_context *context;
    tbn_speller *spell;
    char *safe;
    size_t capacity;
    size_t changed;
    const char *example; /* the first text that was changed */
} renamer;

static tbn_status spell(renamer *job, const char *text, bool label) {
    TBN_TRY(TBN_RESERVE(job->context, job->safe, job->capacity, 8 * strlen(text) + 32));
    job->spell(text, label, job->safe);
    return TBN_OK;
}

static tbn_status add_text(tbn_context *context, tbn_dictionary *texts, const char *text) {
    return tbn_dictionary_add(texts, text, strlen(text)) == TBN_NO_TEXT ? TBN_NO_MEMORY(context)
                                                                        : TBN_OK;
}

static bool holds(const tbn_dictionary *texts, const char *text) {
    return tbn_dictionary_find(texts, text, strlen(text)) != TBN_NO_TEXT;
}

/* A text that is safe keeps its spelling, so one that changes must avoid all the originals. */
static tbn_status rename_all(renamer *job, char *const *texts, uint32_t count, bool labels,
                             tbn_dictionary *safe) {
    tbn_dictionary originals = {0};
    tbn_status status = TBN_OK;
    for (uint32_t i = 0; i < count; i++) TBN_TRY_GOTO(add_text(job->context, &originals, texts[i]));
    for (uint32_t i = 0; i < count; i++) {
        TBN_TRY_GOTO(spell(job, texts[i], labels));
        if (strcmp(job->safe, texts[i]) != 0) {
            char *end = job->safe + strlen(job->safe);
            for (uint32_t suffix = i + 1; holds(&originals, job->safe) || holds(safe, job->safe);)
                (void)snprintf(end, 16, "_%u", suffix++);
            if (job->changed++ == 0) job->example = texts[i];
        }
        TBN_TRY_GOTO(add_text(job->context, safe, job->safe));
    }
    if (labels && count == 1)
        status = add_text(job->context, safe, holds(safe, "never") ? "not_ever" : "never");
done:
    tbn_dictionary_clear(&originals);
    return status;
}

static tbn_status check_size(tbn_context *context, const tbn_model *model, const char *format) {
    double total = 0;
    double most = 0;
    uint32_t largest = 0;
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        const tbn_conditional *table = &model->conditionals[node];
        double cells = TBN_MAX(table->state_count, 2);
        for (uint32_t i = 0; i < table->parent_count; i++)
            cells *= TBN_MAX(table->parent_sizes[i], 2);
        total += cells;
        if (cells > most) largest = node;
        most = TBN_MAX(most, cells);
    }
    if (total <= MOST_PROBABILITIES) return TBN_OK;
    return TBN_FAIL(context, TBN_ERROR_LIMIT,
                    "%s lists every configuration of a node's parents, which here takes %.3g "
                    "probabilities, %.3g of them for \"%s\"; the limit is %.0f. A .json file holds "
                    "any model",
                    format, total, most, model->graph->names[largest], MOST_PROBABILITIES);
}

/* Some readers look for punctuation before they look for comments. */
static bool is_plain(const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || strchr("\"{};/\xef", *text)) return false;
    return true;
}

tbn_status tbn_dense_prepare(tbn_context *context, const tbn_model *model, const char *format,
                             tbn_speller *speller, tbn_dense *dense) {
    TBN_TRY(tbn_model_require_tables(context, model));
    TBN_TRY(check_size(context, model, format));
    const uint32_t nodes = model->graph->node_count;
    dense->model = model;
    TBN_TRY(TBN_ALLOCATE(context, dense->labels, nodes));
    TBN_TRY(TBN_ALLOCATE(context, dense->sizes, tbn_model_most_parents(model)));
    TBN_TRY(TBN_ALLOCATE(context, dense->states, tbn_model_most_parents(model)));
    TBN_TRY(TBN_ALLOCATE(context, dense->own_states, tbn_model_most_parents(model)));
    renamer job = {.context = context, .spell = speller};
    tbn_status status = rename_all(&job, model->graph->names, nodes, false, &dense->names);
    bool binned = false;
    for (uint32_t node = 0; node < nodes && status == TBN_OK; node++) {
        const tbn_table_column *variable = &model->variables->columns[node];
        binned |= variable->cuts != NULL;
        status =
            rename_all(&job, variable->labels, variable->state_count, true, &dense->labels[node]);
    }
    free(job.safe);
    TBN_TRY(status);
    if (job.changed > 0)
        tbn_notice(context,
                   "%zu of the names and states, such as \"%s\", are respelled for %s; a .json "
                   "file keeps them",
                   job.changed, job.example, format);
    if (binned)
        tbn_notice(context, "%s has no place for cut points; a .json file keeps them", format);
    const char *interventions = tbn_model_interventions(model, NULL);
    if (interventions && is_plain(interventions))
        dense->interventions = interventions;
    else
        tbn_notice_lost_interventions(context, model);
    return TBN_OK;
}

void tbn_dense_clear(tbn_dense *dense) {
    for (uint32_t node = 0; dense->labels && node < dense->model->graph->node_count; node++)
        tbn_dictionary_clear(&dense->labels[node]);
    tbn_dictionary_clear(&dense->names);
    free(dense->labels);
    free(dense->sizes);
    free(dense->states);
    free(dense->own_states);
}

void tbn_dense_start_table(tbn_dense *dense, uint32_t node) {
    const tbn_graph *graph = dense->model->graph;
    for (uint32_t i = 0; i < tbn_graph_parent_count(graph, node); i++) {
        dense->sizes[i] = dense->labels[tbn_graph_parents(graph, node)[i]].count;
        dense->states[i] = 0;
    }
}

void tbn_dense_write_row(tbn_dense *dense, uint32_t node, const char *separator, FILE *stream) {
    const tbn_conditional *table = &dense->model->conditionals[node];
    for (uint32_t i = 0; i < table->parent_count; i++)
        dense->own_states[i] = TBN_MIN(dense->states[i], table->parent_sizes[i] - 1);
    const double *row = tbn_model_distribution(dense->model, node, dense->own_states);
    for (uint32_t state = 0; state < dense->labels[node].count; state++)
        fprintf(stream, "%s%s", state ? separator : "",
                tbn_decimal_of(state < table->state_count ? row[state] : 0).text);
}
