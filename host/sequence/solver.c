#include "sequence/solver.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "infer/query.h"

tbn_status tbn_solver_start(tbn_context *context, tbn_solver *solver, size_t steps) {
    const size_t cells = steps * solver->stepper->width;
    const size_t members = TBN_MAX(solver->stepper->most_parents, TBN_MAX_FACTOR_SIZE) + 1;
    if (cells >= UINT32_MAX)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "%zu steps of %u variables are too many", steps,
                        solver->stepper->width);
    TBN_TRY(TBN_ALLOCATE(context, solver->marked.items, cells));
    TBN_TRY(TBN_ALLOCATE(context, solver->families.items, cells));
    TBN_TRY(TBN_ALLOCATE(context, solver->numbers, cells));
    TBN_TRY(TBN_ALLOCATE(context, solver->active, cells));
    TBN_TRY(TBN_ALLOCATE(context, solver->members, members));
    return TBN_ALLOCATE(context, solver->states, members);
}

void tbn_solver_clear(tbn_solver *solver) {
    free(solver->marked.items);
    free(solver->families.items);
    free(solver->numbers);
    free(solver->active);
    free(solver->members);
    free(solver->states);
    tbn_elimination_clear(&solver->elimination);
}

/* ---- The cells that bear on a question ---- */

static void begin(tbn_solver *solver, tbn_track track) {
    while (solver->marked.count) solver->numbers[solver->marked.items[--solver->marked.count]] = 0;
    while (solver->families.count)
        solver->active[solver->families.items[--solver->families.count]] = false;
    solver->track = track;
    solver->earliest = UINT32_MAX;
}

static uint32_t cell_at(const tbn_solver *solver, uint32_t step, tbn_view_column place) {
    if (solver->stepper->model->dynamics->is_static[place.column]) return place.column;
    return (step - place.lag) * solver->stepper->width + place.column;
}

static uint32_t state_of(const tbn_solver *solver, uint32_t cell) {
    const tbn_track track = solver->track;
    return cell < track.steps * solver->stepper->width ? tbn_cell_state(track.cells[cell])
                                                       : TBN_UNKNOWN;
}

static void mark(tbn_solver *solver, uint32_t cell) {
    if (solver->numbers[cell] || state_of(solver, cell) != TBN_UNKNOWN) return;
    solver->marked.items[solver->marked.count++] = cell;
    solver->numbers[cell] = (uint32_t)solver->marked.count;
    solver->earliest = TBN_MIN(solver->earliest, cell / solver->stepper->width);
}

/* Lists in `members` the parents of a cell, and then the cell. */
static const tbn_conditional *list_family(const tbn_solver *solver, uint32_t cell) {
    const tbn_stepper *stepper = solver->stepper;
    const uint32_t step = cell / stepper->width;
    const tbn_rule *rule = tbn_stepper_rule(stepper, cell % stepper->width, step);
    for (uint32_t i = 0; i < rule->table->parent_count; i++)
        solver->members[i] =
            cell_at(solver, step, stepper->model->dynamics->nodes[rule->parents[i]]);
    solver->members[rule->table->parent_count] = cell;
    return rule->table;
}

/* A later cell sums out to 1 unless it is asked for. A known one tells of its unknown parents,
 * unless it was set. */
static void visit(tbn_solver *solver, uint32_t step, uint32_t variable) {
    const uint32_t cell = step * solver->stepper->width + variable;
    if (solver->active[cell] || (step >= solver->track.steps && !solver->numbers[cell])) return;
    if (step < solver->track.steps && solver->track.cells[cell] != state_of(solver, cell)) return;
    const uint32_t size = list_family(solver, cell)->parent_count + 1;
    bool linked = step > 0 && solver->stepper->remembers[variable];
    for (uint32_t i = 0; i < size; i++) linked |= solver->numbers[solver->members[i]] > 0;
    if (!linked) return;
    solver->active[cell] = true;
    solver->families.items[solver->families.count++] = cell;
    for (uint32_t i = 0; i < size; i++) mark(solver, solver->members[i]);
}

/* Follows the links from the marked cells through the families of steps [first, end). */
static void spread(tbn_solver *solver, uint32_t first, uint32_t end) {
    for (size_t known = 0; known < solver->marked.count;) {
        known = solver->marked.count;
        for (uint32_t step = end; step-- > first && step >= solver->earliest;) {
            const tbn_set order = tbn_stepper_order(solver->stepper, step);
            for (uint32_t i = order.size; i-- > 0;) visit(solver, step, order.columns[i]);
        }
    }
}

void tbn_solver_link(tbn_solver *solver, tbn_track track) {
    begin(solver, track);
    for (uint32_t lag = 0; lag < TBN_MIN(solver->stepper->reach, track.steps); lag++)
        for (uint32_t variable = 0; variable < solver->stepper->width; variable++)
            mark(solver, cell_at(solver, track.steps - 1, (tbn_view_column){variable, lag}));
    spread(solver, 0, track.steps);
}

/* ---- Their factors ---- */

static uint32_t size_of(const tbn_solver *solver, uint32_t cell) {
    return solver->stepper->model->conditionals[cell % solver->stepper->width].state_count;
}

/* The factor of the unknown ones among `count` members, and then of `last`, unless it is unknown.
 */
static tbn_status add_factor(tbn_solver *solver, uint32_t count, uint32_t last) {
    uint32_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        if (solver->numbers[solver->members[i]])
            solver->states[size++] = solver->numbers[solver->members[i]] - 1;
    if (last != TBN_UNKNOWN) solver->states[size++] = last;
    return tbn_elimination_add_factor(&solver->elimination, solver->states, size);
}

/* Sets `states` to the first configuration of the members that agrees with the track. */
static void first_states(const tbn_solver *solver, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        solver->states[i] =
            solver->numbers[solver->members[i]] ? 0 : state_of(solver, solver->members[i]);
}

static bool next_states(const tbn_solver *solver, const uint32_t *sizes, uint32_t count) {
    while (count-- > 0) {
        if (!solver->numbers[solver->members[count]]) continue;
        if (++solver->states[count] < sizes[count]) return true;
        solver->states[count] = 0;
    }
    return false;
}

static void fill_family(const tbn_solver *solver, uint32_t cell, double *values) {
    const tbn_conditional *table = list_family(solver, cell);
    const uint32_t first = solver->numbers[cell] ? 0 : state_of(solver, cell);
    const uint32_t end = solver->numbers[cell] ? table->state_count : first + 1;
    first_states(solver, table->parent_count);
    do {
        const double *row = tbn_conditional_row(table, tbn_conditional_find(table, solver->states));
        for (uint32_t state = first; state < end; state++) *values++ = row[state];
    } while (next_states(solver, table->parent_sizes, table->parent_count));
}

static void list_scope(const tbn_solver *solver, const tbn_outlook *outlook, uint32_t step) {
    for (uint32_t i = 0; i < outlook->size; i++)
        solver->members[i] = cell_at(solver, step, outlook->scope[i]);
}

static void fill_outlook(const tbn_solver *solver, const tbn_outlook *outlook, double *values) {
    first_states(solver, outlook->size);
    do {
        size_t row = 0;
        for (uint32_t i = 0; i < outlook->size; i++)
            row = row * outlook->sizes[i] + solver->states[i];
        for (uint32_t state = 0; state < outlook->state_count; state++)
            *values++ = outlook->values[row * outlook->state_count + state];
    } while (next_states(solver, outlook->sizes, outlook->size));
}

/* Multiplies the families by the outlook from `step`, and sums out all but the `kept` variables.
 * The outlook's own states are the variable after those of the marked cells. */
static tbn_status eliminate(tbn_solver *solver, const tbn_outlook *outlook, uint32_t step,
                            const uint32_t *kept, uint32_t kept_count, const double **result) {
    tbn_elimination *elimination = &solver->elimination;
    const tbn_cell_list families = solver->families;
    const uint32_t width = solver->stepper->width;
    tbn_elimination_start(elimination, solver->max_cells);
    for (size_t i = 0; i < solver->marked.count; i++)
        TBN_TRY(
            tbn_elimination_add_variable(elimination, size_of(solver, solver->marked.items[i])));
    TBN_TRY(tbn_elimination_add_variable(elimination, outlook->state_count));
    for (size_t i = 0; i < families.count; i++) {
        const uint32_t cell = families.items[i];
        if (cell >= width && solver->stepper->remembers[cell % width]) return TBN_ERROR_LIMIT;
        TBN_TRY(add_factor(solver, list_family(solver, cell)->parent_count + 1, TBN_UNKNOWN));
    }
    list_scope(solver, outlook, step);
    TBN_TRY(add_factor(solver, outlook->size, (uint32_t)solver->marked.count));
    TBN_TRY(tbn_elimination_plan(elimination, kept, kept_count));
    fill_outlook(solver, outlook, tbn_elimination_values(elimination, (uint32_t)families.count));
    for (uint32_t i = 0; i < families.count; i++)
        fill_family(solver, families.items[i], tbn_elimination_values(elimination, i));
    int64_t exponent;
    *result = tbn_elimination_run(elimination, &exponent);
    return TBN_OK;
}

/* ---- Outlooks ---- */

tbn_status tbn_outlook_start(tbn_solver *solver, uint32_t variable, tbn_outlook *outlook) {
    const size_t count = size_of(solver, variable);
    if (count * count > solver->max_cells) return TBN_ERROR_LIMIT;
    if (!TBN_MAKE_ROOM(outlook->values, outlook->capacity, count * count)) return TBN_ERROR_MEMORY;
    outlook->size = 1;
    outlook->scope[0] = (tbn_view_column){variable, 0};
    outlook->sizes[0] = outlook->state_count = (uint32_t)count;
    for (size_t i = 0; i < count * count; i++) outlook->values[i] = i % (count + 1) == 0;
    return TBN_OK;
}

static void mark_scope(tbn_solver *solver, const tbn_outlook *outlook, uint32_t step) {
    list_scope(solver, outlook, step);
    for (uint32_t i = 0; i < outlook->size; i++) mark(solver, solver->members[i]);
}

/* The latest step is summed out under the transition network, and the one before takes its place.
 * Each row is scaled to 1, so that rounding cannot build up over many steps. */
tbn_status tbn_outlook_advance(tbn_solver *solver, tbn_outlook *outlook) {
    const uint32_t width = solver->stepper->width;
    const uint32_t step = solver->stepper->lags;
    begin(solver, (tbn_track){0});
    mark_scope(solver, outlook, step);
    spread(solver, step, step + 1);
    tbn_outlook next = {.state_count = outlook->state_count};
    uint32_t kept[TBN_MAX_FACTOR_SIZE];
    for (uint32_t i = 0; i < solver->marked.count; i++) {
        const uint32_t cell = solver->marked.items[i];
        if (cell / width == step) continue;
        if (next.size + 1 == TBN_MAX_FACTOR_SIZE) return TBN_ERROR_LIMIT;
        next.scope[next.size] = (tbn_view_column){cell % width, step - 1 - cell / width};
        next.sizes[next.size] = size_of(solver, cell);
        kept[next.size++] = i;
    }
    kept[next.size] = (uint32_t)solver->marked.count;
    const double *values;
    TBN_TRY(eliminate(solver, outlook, step, kept, next.size + 1, &values));
    size_t count = next.state_count;
    for (uint32_t i = 0; i < next.size; i++) count *= next.sizes[i];
    if (!TBN_MAKE_ROOM(outlook->values, outlook->capacity, count)) return TBN_ERROR_MEMORY;
    next.values = memcpy(outlook->values, values, count * sizeof *values);
    next.capacity = outlook->capacity;
    for (size_t i = 0; i < count; i += next.state_count)
        tbn_normalise(next.values + i, next.state_count);
    *outlook = next;
    return TBN_OK;
}

tbn_status tbn_outlook_apply(tbn_solver *solver, const tbn_outlook *outlook, tbn_track track,
                             uint32_t extra, double *chances) {
    const uint32_t step = track.steps + extra - 1;
    begin(solver, track);
    mark_scope(solver, outlook, step);
    if (solver->marked.count == 0) {
        fill_outlook(solver, outlook, chances);
        return TBN_OK;
    }
    spread(solver, 0, step + 1);
    const uint32_t kept = (uint32_t)solver->marked.count;
    const double *values;
    TBN_TRY(eliminate(solver, outlook, step, &kept, 1, &values));
    memcpy(chances, values, outlook->state_count * sizeof *values);
    tbn_normalise(chances, outlook->state_count);
    return TBN_OK;
}
