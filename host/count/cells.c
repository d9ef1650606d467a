/* tbn_view_count: turns the cells that jobs leave into lists of occupied cells. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "count/batch.h"

enum { LARGEST_DIGIT = 1 << 16 };

typedef struct cell_list {
    uint32_t *states;
    double *weights;
    size_t count, state_capacity, weight_capacity;
    uint32_t size;
    uint64_t total; /* of the cells, to check the device by */
} cell_list;

typedef struct reader {
    tbn_view *view;
    const tbn_set *sets;
    size_t first; /* of the sets, in this batch */
    bool *handed; /* for each set: the callback has had it */
    tbn_cells_callback callback;
    void *data;
    /* In the job's order of columns. A hash table's parts may arrive with other jobs between. */
    cell_list dense, hashed;
    cell_list sorted;
    uint32_t *places; /* for each column of the view, its place in the job's order */
    uint32_t *room;   /* for sort_cells */
    size_t room_capacity;
} reader;

static tbn_status reserve_cells(tbn_context *context, cell_list *list, size_t count) {
    TBN_TRY(TBN_RESERVE(context, list->states, list->state_capacity, count * list->size));
    return TBN_RESERVE(context, list->weights, list->weight_capacity, count);
}

static uint64_t cell_at(const tbn_view *view, const tbn_job_output *output, size_t index) {
    return view->fractional ? ((const uint64_t *)output->cells)[index]
                            : ((const uint32_t *)output->cells)[index];
}

/* Adds a cell, and points `states` at the room for its states. */
static tbn_status add_cell(const tbn_view *view, cell_list *list, uint64_t cell,
                           uint32_t **states) {
    TBN_TRY(reserve_cells(view->context, list, list->count + 1));
    list->weights[list->count] = (double)cell / (double)((uint64_t)1 << view->cell_bits);
    list->total += cell;
    *states = list->states + list->count++ * list->size;
    return TBN_OK;
}

/* Splits `key` into the states of the base columns [first, last). */
static void split_key(const tbn_view *view, const tbn_job_output *output, uint32_t key,
                      uint32_t first, uint32_t last, uint32_t *states) {
    while (last-- > first) {
        const uint32_t count = view->facts[output->plan[output->job->columns + last]].states;
        states[last] = key % count;
        key /= count;
    }
}

/* The cells of a histogram or a hash table. */
static tbn_status list_table(const tbn_view *view, const tbn_job_output *output, cell_list *list) {
    const tbn_job *job = output->job;
    const uint32_t *word_ends = output->plan + job->columns + job->size;
    if (job->part == 0) list->total = list->count = 0;
    list->size = job->size;
    for (uint32_t line = 0; line < job->lines; line++) {
        const size_t start = (size_t)line * job->stride;
        const uint32_t *key =
            (const uint32_t *)output->cells + (start + 1) * (1 + view->fractional);
        uint32_t *states;
        if (cell_at(view, output, start) == 0) continue;
        TBN_TRY(add_cell(view, list, cell_at(view, output, start), &states));
        if (job->key_words == 0) split_key(view, output, line, 0, job->size, states);
        for (size_t w = 0; w < job->key_words; w++)
            split_key(view, output, key[w] - 1, w ? word_ends[w - 1] : 0, word_ends[w], states);
    }
    return TBN_OK;
}

/* The cells of one term of a matrix. */
static tbn_status list_term(const tbn_view *view, const tbn_job_output *output, tbn_term term,
                            uint32_t omitted, cell_list *list) {
    const tbn_job *job = output->job;
    list->total = list->count = 0;
    list->size = job->size + 1;
    for (uint32_t line = 0; line < job->lines; line++) {
        const size_t start = (size_t)line * job->stride;
        uint64_t rest = cell_at(view, output, start + job->plane_count);
        for (uint32_t p = 0; rest && p <= term.plane_count; p++) {
            const bool is_omitted = p == term.plane_count;
            const uint64_t cell =
                is_omitted ? rest : cell_at(view, output, start + term.offset + p);
            uint32_t *states;
            if (cell == 0) continue;
            if (cell > rest) return tbn_wrong_counts(view);
            rest -= cell;
            TBN_TRY(add_cell(view, list, cell, &states));
            split_key(view, output, line, 0, job->size, states);
            states[job->size] = is_omitted ? omitted : p + (p >= omitted);
        }
    }
    return TBN_OK;
}

/* Sets `*order` to the cells' numbers by their states. A radix sort, whose digit is as many columns
 * as have about as many configurations as there are cells. */
static tbn_status sort_cells(reader *r, const cell_list *list, tbn_set set,
                             const uint32_t **order) {
    const tbn_column_facts *facts = r->view->facts;
    const size_t count = list->count;
    size_t most = TBN_MIN(2 * count + 16, LARGEST_DIGIT);
    for (size_t k = 0; k < set.size; k++) most = TBN_MAX(most, facts[set.columns[k]].states);
    TBN_TRY(TBN_RESERVE(r->view->context, r->room, r->room_capacity, 3 * count + most + 1));
    uint32_t *from = r->room, *to = from + count, *digits = to + count, *starts = digits + count;
    for (uint32_t i = 0; i < count; i++) from[i] = i;
    for (size_t end = set.size, first = end; end > 0; end = first) {
        size_t range = 1;
        while (first > 0 && range * facts[set.columns[first - 1]].states <= most)
            range *= facts[set.columns[--first]].states;
        memset(starts, 0, (range + 1) * sizeof *starts);
        for (size_t i = 0; i < count; i++) {
            const uint32_t *states = list->states + i * set.size;
            uint32_t digit = 0;
            for (size_t k = first; k < end; k++)
                digit = digit * facts[set.columns[k]].states + states[r->places[set.columns[k]]];
            digits[i] = digit;
            starts[digit + 1]++;
        }
        for (size_t digit = 1; digit < range; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) to[starts[digits[from[i]]]++] = from[i];
        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    *order = from;
    return TBN_OK;
}

static tbn_status hand_over(reader *r, const cell_list *list, size_t index) {
    const tbn_set set = r->sets[index];
    cell_list *sorted = &r->sorted;
    const uint32_t *order;
    if (list->total != tbn_weight_as_cell(r->view, r->view->total))
        return tbn_wrong_counts(r->view);
    sorted->size = list->size;
    TBN_TRY(reserve_cells(r->view->context, sorted, list->count));
    TBN_TRY(sort_cells(r, list, set, &order));
    for (size_t i = 0; i < list->count; i++) {
        const uint32_t *states = list->states + (size_t)order[i] * list->size;
        sorted->weights[i] = list->weights[order[i]];
        for (size_t k = 0; k < list->size; k++)
            sorted->states[i * list->size + k] = states[r->places[set.columns[k]]];
    }
    const tbn_cells cells = {list->count, list->size, sorted->states, sorted->weights};
    return r->callback(r->data, index, &cells);
}

/* Sets the places of the set's columns. Returns the one that is not in the job's base, if any. */
static uint32_t place_columns(reader *r, const tbn_job_output *output, tbn_set set) {
    const tbn_job *job = output->job;
    uint32_t extension = 0;
    for (size_t i = 0; i < set.size; i++) r->places[set.columns[i]] = job->size;
    for (uint32_t i = 0; i < job->size; i++) r->places[output->plan[job->columns + i]] = i;
    for (size_t i = 0; i < set.size; i++)
        if (r->places[set.columns[i]] == job->size) extension = set.columns[i];
    return extension;
}

static tbn_status read_job(void *data, const tbn_job_output *output) {
    reader *r = data;
    const tbn_job *job = output->job;
    const tbn_term *terms = (const tbn_term *)(output->plan + job->terms);
    const bool is_matrix = job->stride > 1 && job->key_words == 0;
    cell_list *list = job->key_words ? &r->hashed : &r->dense;
    if (!is_matrix) TBN_TRY(list_table(r->view, output, list));
    for (size_t i = 0; job->part + 1 == job->parts && i < job->term_count; i++) {
        const size_t index = r->first + output->tags[i] / 2;
        if (r->handed[index]) continue;
        r->handed[index] = true;
        const uint32_t extension = place_columns(r, output, r->sets[index]);
        if (is_matrix)
            TBN_TRY(
                list_term(r->view, output, terms[i], r->view->columns[extension].omitted, list));
        TBN_TRY(hand_over(r, list, index));
    }
    return TBN_OK;
}

/* Batches end at an empty set, whose one cell needs no counting. */
static tbn_status count_sets(reader *r, size_t count, tbn_family *families) {
    while (r->first < count) {
        tbn_batch batch = {.families = families, .reader = {read_job, r}};
        for (; r->first + batch.count < count && batch.count < TBN_BATCH_LIMIT; batch.count++) {
            const tbn_set set = r->sets[r->first + batch.count];
            if (set.size == 0) break;
            families[batch.count] =
                (tbn_family){set.columns[set.size - 1], set.size - 1, set.columns};
        }
        if (batch.count == 0) {
            const double weight = tbn_view_weight(r->view);
            TBN_TRY(r->callback(r->data, r->first++, &(tbn_cells){1, 0, r->places, &weight}));
            continue;
        }
        TBN_TRY(tbn_families_check(r->view, families, batch.count, r->first, "set"));
        TBN_TRY(tbn_batch_run(r->view, &batch));
        r->first += batch.count;
    }
    return TBN_OK;
}

static void free_list(cell_list *list) {
    free(list->states);
    free(list->weights);
}

tbn_status tbn_view_count(tbn_view *view, const tbn_set *sets, size_t count,
                          tbn_cells_callback callback, void *data) {
    reader r = {.view = view, .sets = sets, .callback = callback, .data = data};
    tbn_family *families = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(view->context, r.places, view->column_count));
    TBN_TRY_GOTO(TBN_ALLOCATE(view->context, families, TBN_MIN(count, TBN_BATCH_LIMIT)));
    TBN_TRY_GOTO(TBN_ALLOCATE(view->context, r.handed, count));
    status = count_sets(&r, count, families);
done:
    free(families);
    free(r.handed);
    free(r.places);
    free(r.room);
    free_list(&r.dense);
    free_list(&r.hashed);
    free_list(&r.sorted);
    return status;
}
