#include "evidence/walker.h"

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"
#include "evidence/beam.h"
#include "model/interventions.h"
#include "sequence/stepper.h"

/* A longer gap counts as this many steps. */
enum { LONGEST_GAP = 1000, STEPS_A_SHIFT = 1024 };

typedef struct walker {
    tbn_context *context;
    tbn_step_visitor visitor;
    tbn_stepper *stepper;
    const tbn_dynamics *dynamics;
    const tbn_table *table;
    uint64_t *const *set;
    tbn_history history;
    size_t *spans;       /* for each variable, the longest lag at which a table reads it */
    size_t *recalled;    /* and one more than that at which a memory does, or 0 */
    uint32_t *constants; /* the subject's state of each static variable */
    bool changed;        /* one of those has had two states */

    /* The latest steps of the subject. A static variable has its node in the first alone. */
    uint32_t *cells;
    size_t *nodes; /* `window.origin` plus each cell's node, or less than that if it has none */
    size_t step_count, cell_capacity, node_capacity;
    size_t horizon; /* the last step that depends on the window */
    double known;   /* the terms of whole families since the last result */
    tbn_window window;
    tbn_beams *beams;
    bool beaming; /* those take the subject's cells */
} walker;

static size_t place_of(const walker *job, tbn_view_column cell) {
    if (job->dynamics->is_static[cell.column]) return cell.column;
    return (job->step_count - cell.lag) * job->stepper->width + cell.column;
}

/* Adds a cell of the present step to the window, after those of its parents that are not there. */
static tbn_status enter(walker *job, uint32_t variable, const tbn_rule *rule) {
    tbn_window *window = &job->window;
    const uint32_t count = rule->table->parent_count;
    for (uint32_t i = 0; i < count; i++) {
        const tbn_view_column parent = job->dynamics->nodes[rule->parents[i]];
        const size_t place = place_of(job, parent);
        if (job->nodes[place] < window->origin) {
            job->nodes[place] = window->origin + window->count;
            TBN_TRY(tbn_window_add_root(window, &job->table->columns[parent.column],
                                        job->cells[place], NULL));
        }
        job->history.states[i] = (uint32_t)(job->nodes[place] - window->origin);
    }
    const size_t place = place_of(job, (tbn_view_column){variable, 0});
    job->nodes[place] = window->origin + window->count;
    return tbn_window_add(window, &job->table->columns[variable], job->cells[place], rule->table,
                          job->history.states);
}

static tbn_status take_cell(walker *job, uint32_t variable, size_t row) {
    const size_t before = job->history.before,
                 place = place_of(job, (tbn_view_column){variable, 0});
    const uint32_t state = job->cells[place];
    const tbn_rule *rule = tbn_stepper_rule(job->stepper, variable, before);
    const bool remembers = before > 0 && job->stepper->remembers[variable];
    bool whole = state != TBN_UNKNOWN;
    const bool set = row != SIZE_MAX && tbn_was_set(job->set, variable, row);
    if (whole && set) return TBN_OK;
    const double *even =
        set ? tbn_even_chances(job->history.values, rule->table->state_count) : NULL;
    const size_t last =
        before + TBN_MAX(job->spans[variable] + 1, job->beaming ? job->recalled[variable] : 0) - 1;
    if (!whole) job->horizon = TBN_MAX(job->horizon, last);
    if (job->beaming)
        return tbn_beams_take(job->beams, &job->history,
                              job->cells + job->step_count * job->stepper->width, variable, even,
                              last, job->recalled[variable] ? row : SIZE_MAX);
    for (uint32_t i = 0; !remembers && job->window.count && i < rule->table->parent_count; i++)
        whole &= job->cells[place_of(job, job->dynamics->nodes[rule->parents[i]])] != TBN_UNKNOWN;
    if (!whole && !remembers && !set) return enter(job, variable, rule);
    const double *chances =
        set ? even : tbn_stepper_distribution(job->stepper, variable, &job->history);
    if (whole) {
        job->known += tbn_log(chances[state]);
        return TBN_OK;
    }
    job->nodes[place] = job->window.origin + job->window.count;
    return tbn_window_add_root(&job->window, &job->table->columns[variable], state, chances);
}

/* `row` is SIZE_MAX for a step in a gap. */
static tbn_status take_step(walker *job, size_t row) {
    const size_t width = job->stepper->width, start = job->step_count * width;
    TBN_TRY(TBN_RESERVE(job->context, job->cells, job->cell_capacity, start + width));
    TBN_TRY(TBN_RESERVE(job->context, job->nodes, job->node_capacity, start + width));
    for (size_t i = 0; i < width; i++) {
        const tbn_table_column *column = &job->table->columns[i];
        const bool known = row != SIZE_MAX && !tbn_column_has_gap(column, row);
        job->cells[start + i] = known ? tbn_column_code(column, row) : TBN_UNKNOWN;
        if (job->dynamics->is_static[i]) job->cells[start + i] = job->constants[i];
        job->nodes[start + i] = 0;
    }
    job->history.now = job->cells + start;
    const tbn_set order = tbn_stepper_order(job->stepper, job->history.before);
    for (uint32_t i = 0; i < order.size; i++) {
        const size_t place = place_of(job, (tbn_view_column){order.columns[i], 0});
        TBN_TRY(take_cell(job, order.columns[i], row));
        if (job->cells[place] != TBN_UNKNOWN || job->beaming) continue;
        job->window.cells[job->window.count - 1].row = row;
        job->window.cells[job->window.count - 1].place = place;
    }
    if (job->beaming) TBN_TRY(tbn_beams_end_step(job->beams, job->history.before));
    job->history.before++;
    job->step_count++;
    return TBN_OK;
}

static void take_choices(walker *job) {
    const size_t width = job->stepper->width;
    for (uint32_t node = 0; node < job->window.count; node++) {
        const tbn_window_cell *cell = &job->window.cells[node];
        if (!cell->gaps) continue;
        job->cells[cell->place] = cell->chosen;
        if (!job->dynamics->is_static[cell->place % width]) continue;
        job->constants[cell->place] = cell->chosen;
        for (size_t step = 1; step < job->step_count; step++)
            job->cells[step * width + cell->place] = cell->chosen;
    }
    job->horizon = 0;
}

/* Hands over all that has gathered, and forgets the steps that are out of reach. */
static tbn_status settle(walker *job, size_t row) {
    if (job->window.count) TBN_TRY(tbn_window_pose(&job->window));
    if (job->beaming) TBN_TRY(tbn_beams_end_step(job->beams, SIZE_MAX));
    const tbn_row_evidence known =
        job->beaming ? tbn_beams_finish(job->beams) : (tbn_row_evidence){.log = job->known};
    TBN_TRY(job->visitor.visit(job->visitor.data, &job->window, row, known));
    if (job->visitor.most_cells) take_choices(job);
    tbn_window_drop(&job->window);
    job->known = 0;
    const size_t width = job->stepper->width, kept = job->stepper->reach;
    if (job->step_count < kept + STEPS_A_SHIFT) return TBN_OK;
    memmove(job->cells, job->cells + (job->step_count - kept) * width,
            kept * width * sizeof *job->cells);
    job->step_count = kept;
    return TBN_OK;
}

static void find_constants(walker *job, size_t first, size_t end) {
    for (uint32_t i = 0; i < job->stepper->width; i++) {
        const tbn_table_column *column = &job->table->columns[i];
        uint32_t *state = &job->constants[i];
        *state = TBN_UNKNOWN;
        for (size_t row = first; job->dynamics->is_static[i] && row < end; row++) {
            if (tbn_column_has_gap(column, row)) continue;
            job->changed |= *state != TBN_UNKNOWN && *state != tbn_column_code(column, row);
            *state = tbn_column_code(column, row);
        }
    }
}

static bool recalls_unknown(const walker *job, const uint32_t *positions, size_t first,
                            size_t end) {
    if (positions[end - 1] - positions[first] >= end - first) return true;
    for (uint32_t i = 0; i < job->stepper->width; i++) {
        const tbn_table_column *column = &job->table->columns[i];
        if (!job->recalled[i] || !column->gaps || job->constants[i] != TBN_UNKNOWN) continue;
        for (size_t row = first; row < end; row++)
            if (tbn_column_has_gap(column, row)) return true;
    }
    return false;
}

static tbn_status walk_subject(walker *job, const uint32_t *positions, size_t first, size_t end) {
    find_constants(job, first, end);
    job->beaming = job->beams && recalls_unknown(job, positions, first, end);
    if (job->visitor.chooser && !job->beaming) return TBN_OK;
    job->step_count = job->history.before = job->horizon = 0;
    for (size_t row = first; row < end; row++) {
        const size_t apart = row == first ? 1 : positions[row] - positions[row - 1];
        for (size_t step = 1; step < TBN_MIN(apart, LONGEST_GAP + 1); step++)
            TBN_TRY(take_step(job, SIZE_MAX));
        TBN_TRY(take_step(job, row));
        const bool full = job->visitor.most_cells && job->window.count >= job->visitor.most_cells;
        if (job->horizon < job->history.before || row + 1 == end || full) TBN_TRY(settle(job, row));
        if (row % STEPS_A_SHIFT == 0) TBN_TRY(tbn_poll(job->context));
    }
    return TBN_OK;
}

static void note_recalled(const walker *job, const tbn_recall *recall) {
    for (uint32_t i = 0; recall->memory && i < recall->memory->input_count; i++) {
        const tbn_memory_input *input = &recall->memory->inputs[i];
        const uint32_t variable = recall->variables[input->variable];
        const size_t reach =
            job->dynamics->is_static[variable] ? SIZE_MAX / 2 : input->first_lag + input->lag_count;
        job->recalled[variable] = TBN_MAX(job->recalled[variable], reach);
    }
}

static tbn_status start(walker *job, const tbn_model *model) {
    tbn_context *context = job->window.context = job->context;
    job->window.origin = 1;
    TBN_TRY(tbn_stepper_create(context, model, &job->stepper));
    TBN_TRY(tbn_history_start(context, job->stepper, &job->history));
    TBN_TRY(TBN_ALLOCATE(context, job->constants, job->stepper->width));
    TBN_TRY(TBN_ALLOCATE(context, job->spans, job->stepper->width));
    for (size_t arc = 0; arc < tbn_graph_arc_count(model->graph); arc++) {
        const tbn_view_column parent = job->dynamics->nodes[model->graph->parents[arc]];
        const size_t span = job->dynamics->is_static[parent.column] ? SIZE_MAX / 2 : parent.lag;
        job->spans[parent.column] = TBN_MAX(job->spans[parent.column], span);
    }
    TBN_TRY(TBN_ALLOCATE(context, job->recalled, job->stepper->width));
    for (uint32_t i = 0; model->recalls && i < job->stepper->width; i++)
        note_recalled(job, &model->recalls[i]);
    if (!model->recalls || !job->visitor.summing) return TBN_OK;
    return tbn_beams_create(context, job->stepper, job->visitor.summing, job->visitor.chooser,
                            &job->beams);
}

tbn_status tbn_walk_steps(tbn_context *context, const tbn_model *model, tbn_partial rows,
                          const tbn_sequences *sequences, tbn_step_visitor visitor) {
    if (!sequences)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "a dynamic model needs a table that is ordered in time");
    if (rows.table->drop_gaps)
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT,
                        "the steps of a sequence cannot be dropped for their gaps");
    walker job = {.context = context,
                  .visitor = visitor,
                  .dynamics = model->dynamics,
                  .table = rows.table,
                  .set = rows.set};
    tbn_status status = start(&job, model);
    tbn_allow_progress(context, false);
    for (uint32_t subject = 0; status == TBN_OK && subject < sequences->subject_count; subject++)
        status = walk_subject(&job, sequences->positions, sequences->subject_starts[subject],
                              sequences->subject_starts[subject + 1]);
    tbn_allow_progress(context, true);
    if (status == TBN_OK && job.changed && !visitor.chooser)
        tbn_notice(context, "a column that is static in the model changes in the data; each "
                            "subject's latest value is used");
    tbn_window_clear(&job.window);
    tbn_history_clear(&job.history);
    tbn_stepper_destroy(job.stepper);
    tbn_beams_destroy(job.beams);
    free(job.recalled);
    free(job.spans);
    free(job.constants);
    free(job.cells);
    free(job.nodes);
    return status;
}
