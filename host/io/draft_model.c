/* A draft's names, states and arcs. */
#include <stdlib.h>

#include "base/memory.h"
#include "io/draft.h"

typedef struct builder {
    const tbn_draft *draft;
    uint32_t *nodes;    /* for each word, one more than the node of that name */
    size_t *tables;     /* for each node, one more than its table */
    const char **texts; /* room for every name, or every label */
    tbn_arc *arcs;
    size_t arc_count;
    tbn_draft_scratch scratch;
} builder;

static const char *text_of(const tbn_draft *draft, uint32_t word) {
    return tbn_dictionary_text(&draft->words, word);
}

/* Puts the place before a message that another module has set. */
static tbn_status located(const tbn_draft *draft, size_t line, tbn_status status) {
    if (status != TBN_OK) tbn_draft_locate(draft, line);
    return status;
}

static tbn_status number_nodes(builder *job) {
    const tbn_draft *draft = job->draft;
    if (draft->variable_count == 0 && !draft->bare)
        return TBN_DRAFT_FAIL(draft, 0, "the network has no variables");
    for (size_t node = 0; node < draft->variable_count; node++) {
        const tbn_draft_variable *variable = &draft->variables[node];
        job->texts[node] = text_of(draft, variable->name);
        if (job->nodes[variable->name])
            return TBN_DRAFT_FAIL(draft, variable->line, "a second variable is named \"%s\"",
                                  job->texts[node]);
        job->nodes[variable->name] = (uint32_t)node + 1;
    }
    return TBN_OK;
}

static tbn_status take_family(builder *job, size_t number) {
    const tbn_draft *draft = job->draft;
    const tbn_draft_table *table = &draft->tables[number];
    if (table->family.count == 0)
        return TBN_DRAFT_FAIL(draft, table->line, "the table does not name its variable");
    const uint32_t *words = draft->families.items + table->family.first;
    for (size_t i = 0; i < table->family.count; i++) {
        if (!job->nodes[words[i]])
            return TBN_DRAFT_FAIL(draft, table->line, "no variable is named \"%s\"",
                                  text_of(draft, words[i]));
        if (i > 0)
            job->arcs[job->arc_count++] =
                (tbn_arc){job->nodes[words[i]] - 1, job->nodes[words[0]] - 1};
    }
    size_t *slot = &job->tables[job->nodes[words[0]] - 1];
    if (*slot)
        return TBN_DRAFT_FAIL(draft, table->line, "\"%s\" has a second table",
                              text_of(draft, words[0]));
    *slot = number + 1;
    return TBN_OK;
}

/* A cycle or a repeated parent is blamed on the first table that completes it. */
static tbn_status make_graph(builder *job, tbn_graph **graph) {
    const tbn_draft *draft = job->draft;
    const tbn_status status = tbn_graph_create(draft->context, job->texts, draft->variable_count,
                                               job->arcs, job->arc_count, graph);
    if (status != TBN_ERROR_INPUT) return status;
    size_t sound = 0;
    size_t faulty = job->arc_count;
    while (sound + 1 < faulty) {
        const size_t middle = (sound + faulty) / 2;
        const bool fails = tbn_graph_create(draft->context, job->texts, draft->variable_count,
                                            job->arcs, middle, graph) != TBN_OK;
        *(fails ? &faulty : &sound) = middle;
        tbn_graph_destroy(*graph);
        *graph = NULL;
    }
    return located(draft, draft->tables[job->tables[job->arcs[sound].to] - 1].line, status);
}

static tbn_status take_states(builder *job, tbn_model *model, size_t node) {
    const tbn_draft *draft = job->draft;
    const tbn_draft_variable *variable = &draft->variables[node];
    tbn_table_column *column = &model->variables->columns[node];
    if (variable->labels.count == 0)
        return TBN_DRAFT_FAIL(draft, variable->line, "\"%s\" has no states", column->name);
    if (!job->tables[node])
        return TBN_DRAFT_FAIL(draft, variable->line, "\"%s\" has no table of probabilities",
                              column->name);
    for (size_t i = 0; i < variable->labels.count; i++)
        job->texts[i] = text_of(draft, draft->labels.items[variable->labels.first + i]);
    return located(draft, variable->line,
                   tbn_column_set_labels(draft->context, column, job->texts,
                                         (uint32_t)variable->labels.count));
}

static tbn_status take_tables(builder *job, tbn_model *model) {
    const tbn_draft *draft = job->draft;
    for (size_t node = 0; node < draft->variable_count; node++)
        TBN_TRY(take_states(job, model, node));
    for (size_t i = 0; i < draft->table_count; i++) {
        const uint32_t child = draft->families.items[draft->tables[i].family.first];
        TBN_TRY(tbn_draft_fill_table(draft, &draft->tables[i], &job->scratch, model,
                                     job->nodes[child] - 1));
    }
    if (job->scratch.rough_rows == 0) return TBN_OK;
    tbn_set_message(draft->context,
                    "probabilities that nearly sum to 1 were rescaled (%zu %s in all)",
                    job->scratch.rough_rows, job->scratch.rough_rows == 1 ? "row" : "rows");
    tbn_draft_locate(draft, job->scratch.rough_line);
    tbn_notice(draft->context, "%s", tbn_context_message(draft->context));
    return TBN_OK;
}

tbn_status tbn_draft_build(const tbn_draft *draft, tbn_model **model) {
    tbn_context *context = draft->context;
    builder job = {.draft = draft};
    tbn_graph *graph = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.nodes, draft->words.count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.scratch.states, draft->words.count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.tables, draft->variable_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.texts, draft->variable_count + draft->labels.count));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.arcs, draft->families.count));
    TBN_TRY_GOTO(number_nodes(&job));
    for (size_t i = 0; i < draft->table_count; i++) TBN_TRY_GOTO(take_family(&job, i));
    TBN_TRY_GOTO(make_graph(&job, &graph));
    TBN_TRY_GOTO(tbn_model_create(context, graph, model));
    if (draft->interventions)
        TBN_TRY_GOTO(tbn_model_set_setting(context, *model, "interventions", draft->interventions));
    if (!draft->bare) status = take_tables(&job, *model);
done:
    tbn_graph_destroy(graph);
    free(job.nodes);
    free(job.scratch.states);
    free(job.tables);
    free((void *)job.texts);
    free(job.arcs);
    return status;
}
