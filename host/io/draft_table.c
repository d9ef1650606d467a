/* A draft's probabilities. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/draft.h"

/* A row whose sum is this close to 1 keeps its bits; is rescaled in silence; with a notice. The
 * last admits three times 0.33. */
#define EXACT_SUM 1e-12
#define CLOSE_SUM 1e-4
#define ROUGH_SUM 0.0100001

typedef struct filler {
    const tbn_draft *draft;
    const tbn_draft_table *source;
    tbn_draft_scratch *scratch;
    tbn_model *model;
    uint32_t node;
    const char *name;
    const tbn_draft_entry *whole, *fallback; /* NULL where the file has none */
    size_t *rows;                            /* the entries that are rows */
    size_t row_count;
    uint32_t *states; /* the parents' states in each entry of the table */
} filler;

static const tbn_draft_entry *entry_at(const filler *job, size_t i) {
    return &job->draft->entries[job->source->entries.first + i];
}

static tbn_status take_row(const filler *job, const tbn_draft_number *numbers, size_t stride,
                           size_t row) {
    const tbn_conditional *table = &job->model->conditionals[job->node];
    double *values = tbn_conditional_row(table, row);
    double sum = 0;
    for (uint32_t state = 0; state < table->state_count; state++) {
        const tbn_draft_number number = numbers[state * stride];
        if (number.value < 0)
            return TBN_DRAFT_FAIL(job->draft, number.line, "\"%s\" has the negative probability %g",
                                  job->name, number.value);
        sum += values[state] = number.value;
    }
    const double error = fabs(sum - 1);
    if (error > ROUGH_SUM)
        return TBN_DRAFT_FAIL(job->draft, numbers->line,
                              "a row of probabilities of \"%s\" sums to %g, not 1", job->name, sum);
    if (error > CLOSE_SUM && job->scratch->rough_rows++ == 0)
        job->scratch->rough_line = numbers->line;
    for (uint32_t state = 0; error > EXACT_SUM && state < table->state_count; state++)
        values[state] /= sum;
    return TBN_OK;
}

static tbn_status check_count(const filler *job, const tbn_draft_entry *entry, double count) {
    if ((double)entry->numbers.count == count) return TBN_OK;
    return TBN_DRAFT_FAIL(job->draft, entry->line, "\"%s\" needs %.0f probabilities here, not %zu",
                          job->name, count, entry->numbers.count);
}

/* Every size is checked before any table is made, so memory follows the size of the file. */
static tbn_status sort_entries(filler *job) {
    const tbn_table_column *variables = job->model->variables->columns;
    const size_t parent_count = job->source->family.count - 1;
    double configurations = 1;
    for (size_t i = 0; i < parent_count; i++)
        configurations *= variables[tbn_graph_parents(job->model->graph, job->node)[i]].state_count;
    for (size_t i = 0; i < job->source->entries.count; i++) {
        const tbn_draft_entry *entry = entry_at(job, i);
        const bool whole = entry->kind != TBN_ENTRY_ROW && entry->kind != TBN_ENTRY_DEFAULT;
        const bool fallback = entry->kind == TBN_ENTRY_DEFAULT;
        if (fallback ? job->fallback != NULL : job->whole || (whole && job->row_count > 0))
            return TBN_DRAFT_FAIL(job->draft, entry->line,
                                  "probabilities of \"%s\" are given twice", job->name);
        if (entry->kind == TBN_ENTRY_ROW && entry->given.count != parent_count)
            return TBN_DRAFT_FAIL(job->draft, entry->line,
                                  "this row of \"%s\" names %zu states of parents, not %zu",
                                  job->name, entry->given.count, parent_count);
        TBN_TRY(check_count(job, entry,
                            variables[job->node].state_count * (whole ? configurations : 1)));
        if (whole) job->whole = entry;
        if (fallback) job->fallback = entry;
        if (entry->kind == TBN_ENTRY_ROW) job->rows[job->row_count++] = i;
    }
    if (job->whole) job->row_count = (size_t)configurations;
    return TBN_OK;
}

static tbn_status take_whole(const filler *job, const tbn_conditional *table) {
    const bool fastest = job->whole->kind == TBN_ENTRY_CHILD_FASTEST;
    const tbn_draft_number *numbers = job->draft->numbers + job->whole->numbers.first;
    for (size_t row = 0; row < table->row_count; row++) {
        uint32_t *states = table->configurations + row * table->parent_count;
        if (row > 0) {
            memcpy(states, states - table->parent_count, table->parent_count * sizeof *states);
            tbn_next_states(states, table->parent_sizes, table->parent_count);
        }
        TBN_TRY(take_row(job, numbers + row * (fastest ? table->state_count : 1),
                         fastest ? 1 : table->row_count, row));
    }
    return TBN_OK;
}

/* Finds each row's state of parent number `place`. */
static tbn_status match_labels(const filler *job, uint32_t place, uint32_t parent_count) {
    const tbn_draft *draft = job->draft;
    const uint32_t parent = tbn_graph_parents(job->model->graph, job->node)[place];
    const tbn_range labels = draft->variables[parent].labels;
    uint32_t *known = job->scratch->states;
    for (uint32_t i = 0; i < labels.count; i++)
        known[draft->labels.items[labels.first + i]] = i + 1;
    for (size_t row = 0; row < job->row_count; row++) {
        const tbn_draft_entry *entry = entry_at(job, job->rows[row]);
        const uint32_t word = draft->given.items[entry->given.first + place];
        if (!known[word])
            return TBN_DRAFT_FAIL(draft, entry->line,
                                  "\"%s\", a parent of \"%s\", has no state \"%s\"",
                                  job->model->graph->names[parent], job->name,
                                  tbn_dictionary_text(&draft->words, word));
        job->states[job->rows[row] * parent_count + place] = known[word] - 1;
    }
    for (uint32_t i = 0; i < labels.count; i++) known[draft->labels.items[labels.first + i]] = 0;
    return TBN_OK;
}

static int compare_rows(const void *a, const void *b, void *data) {
    const filler *job = data;
    const size_t size = job->source->family.count - 1;
    const size_t first = *(const size_t *)a;
    const size_t second = *(const size_t *)b;
    const int side =
        tbn_compare_states(job->states + first * size, job->states + second * size, (uint32_t)size);
    return side ? side : (first > second) - (first < second);
}

static tbn_status take_rows(filler *job, const tbn_conditional *table) {
    const uint32_t size = table->parent_count;
    TBN_TRY(TBN_ALLOCATE(job->draft->context, job->states, job->source->entries.count * size));
    for (uint32_t place = 0; place < size; place++) TBN_TRY(match_labels(job, place, size));
    qsort_r(job->rows, job->row_count, sizeof *job->rows, compare_rows, job);
    for (size_t row = 0; row < job->row_count; row++) {
        const tbn_draft_entry *entry = entry_at(job, job->rows[row]);
        uint32_t *states = table->configurations + row * size;
        memcpy(states, job->states + job->rows[row] * size, size * sizeof *states);
        if (row > 0 && tbn_compare_states(states - size, states, size) == 0)
            return TBN_DRAFT_FAIL(job->draft, entry->line, "this row of \"%s\" is given twice",
                                  job->name);
        if (table->weights) table->weights[row] = entry->weight;
        TBN_TRY(take_row(job, job->draft->numbers + entry->numbers.first, 1, row));
    }
    return TBN_OK;
}

static tbn_status take_default(const filler *job, const tbn_conditional *table) {
    if (job->fallback)
        return take_row(job, job->draft->numbers + job->fallback->numbers.first, 1,
                        table->row_count);
    if ((double)table->row_count < table->configuration_count)
        return TBN_DRAFT_FAIL(job->draft, job->source->line,
                              "the table of \"%s\" has %zu of its %.0f rows, and no default row",
                              job->name, table->row_count, table->configuration_count);
    for (uint32_t state = 0; state < table->state_count; state++)
        tbn_conditional_row(table, table->row_count)[state] = 1.0 / table->state_count;
    return TBN_OK;
}

tbn_status tbn_draft_fill_table(const tbn_draft *draft, const tbn_draft_table *source,
                                tbn_draft_scratch *scratch, tbn_model *model, uint32_t node) {
    filler job = {.draft = draft,
                  .source = source,
                  .scratch = scratch,
                  .model = model,
                  .node = node,
                  .name = model->graph->names[node]};
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(draft->context, job.rows, source->entries.count));
    TBN_TRY_GOTO(sort_entries(&job));
    const bool weighted = job.row_count > 0 && entry_at(&job, job.rows[0])->weight > 0;
    TBN_TRY_GOTO(tbn_model_start_table(draft->context, model, node, job.row_count, weighted));
    tbn_conditional *table = &model->conditionals[node];
    TBN_TRY_GOTO(job.whole ? take_whole(&job, table) : take_rows(&job, table));
    TBN_TRY_GOTO(take_default(&job, table));
    status = tbn_conditional_index(draft->context, table);
done:
    free(job.rows);
    free(job.states);
    return status;
}
