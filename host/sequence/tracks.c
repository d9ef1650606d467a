/* The end of each subject's sequence, as far back as it bears on the future. */
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/map.h"
#include "base/memory.h"
#include "infer/cases.h"
#include "model/interventions.h"
#include "sequence/forecast.h"

typedef struct tracker {
    tbn_context *context;
    const tbn_stepper *stepper;
    const tbn_sequences *sequences;
    tbn_table *aligned; /* its column i is variable i */
    uint64_t **set;
    uint32_t *constants; /* the subject's state of each static variable */
    uint32_t *cells;
    tbn_map known;
} tracker;

static void notice_changes(const tracker *job, const tbn_table *table) {
    const tbn_model *model = job->stepper->model;
    for (uint32_t i = 0; i < job->stepper->width; i++) {
        const uint32_t column = tbn_dictionary_find_string(&table->names, model->graph->names[i]);
        if (column != TBN_NO_TEXT && model->dynamics->is_static[i] &&
            !job->sequences->is_static[column])
            tbn_notice(job->context,
                       "\"%s\" is static in the model, but changes in the data; each subject's "
                       "latest value is used",
                       model->graph->names[i]);
    }
}

static uint32_t state_at(const tracker *job, size_t row, uint32_t variable) {
    const tbn_table_column *column = &job->aligned->columns[variable];
    return tbn_column_has_gap(column, row) ? TBN_UNKNOWN : tbn_column_code(column, row);
}

/* Nothing before a run of complete steps as long as the reach can matter. The steps are laid down
 * from the end of `cells` backwards, and those in a gap are unknown. */
static tbn_track read_steps(const tracker *job, size_t first_row, size_t end_row) {
    const uint32_t width = job->stepper->width;
    const uint32_t most = job->stepper->reach + TBN_MOST_PAST;
    const bool *is_static = job->stepper->model->dynamics->is_static;
    for (uint32_t i = 0; i < width; i++) {
        job->constants[i] = TBN_UNKNOWN;
        for (size_t row = end_row;
             is_static[i] && job->constants[i] == TBN_UNKNOWN && row > first_row;)
            job->constants[i] = state_at(job, --row, i);
    }
    const uint32_t *positions = job->sequences->positions;
    uint32_t *cells = job->cells + (size_t)most * width;
    uint32_t steps = 0;
    for (size_t row = end_row, run = 0;
         row > first_row && steps < most && run < job->stepper->reach; steps++) {
        const bool present = positions[end_row - 1] - positions[row - 1] <= steps;
        bool complete = true;
        row -= present;
        cells -= width;
        for (uint32_t i = 0; i < width; i++) {
            cells[i] = present && !is_static[i] ? state_at(job, row, i) : job->constants[i];
            complete &= cells[i] != TBN_UNKNOWN;
            if (present && tbn_was_set(job->set, i, row))
                cells[i] = cells[i] == TBN_UNKNOWN ? TBN_SET_UNKNOWN : cells[i] | TBN_SET_CELL;
        }
        run = complete ? run + 1 : 0;
    }
    return (tbn_track){cells, steps};
}

static tbn_track trim(tbn_solver *solver, tbn_track track) {
    tbn_solver_link(solver, track);
    const uint32_t needed = TBN_MIN(solver->earliest, track.steps);
    const uint32_t spare = needed - TBN_MIN(needed, solver->stepper->reach);
    return (tbn_track){track.cells + (size_t)spare * solver->stepper->width, track.steps - spare};
}

static tbn_status keep(tracker *job, tbn_track track, tbn_tracks *tracks, uint32_t *number) {
    const size_t size = (size_t)track.steps * tracks->width;
    const XXH128_hash_t hash = XXH3_128bits(track.cells, size * sizeof *track.cells);
    const tbn_digest digest = (tbn_digest)hash.high64 << 64 | hash.low64;
    *number = tbn_map_find(&job->known, digest);
    if (*number != TBN_ABSENT) return TBN_OK;
    TBN_TRY(tbn_map_add(job->context, &job->known, digest));
    const size_t start = tracks->starts[tracks->count];
    TBN_TRY(TBN_RESERVE(job->context, tracks->cells, tracks->cell_capacity,
                        start * tracks->width + size));
    memcpy(tracks->cells + start * tracks->width, track.cells, size * sizeof *track.cells);
    *number = tracks->count++;
    tracks->starts[tracks->count] = start + track.steps;
    return TBN_OK;
}

tbn_status tbn_tracks_find(tbn_context *context, tbn_solver *solver, const tbn_table *table,
                           tbn_tracks *tracks, uint32_t *cases) {
    tracker job = {.context = context, .stepper = solver->stepper, .sequences = table->sequences};
    const uint32_t width = tracks->width = job.stepper->width;
    const uint32_t *starts = job.sequences->subject_starts;
    tbn_status status;
    TBN_TRY_GOTO(tbn_table_align(context, job.stepper->model->dynamics->initial->variables, table,
                                 &job.aligned));
    TBN_TRY_GOTO(tbn_model_find_set(context, job.stepper->model, table, &job.set));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, job.constants, width));
    TBN_TRY_GOTO(
        TBN_ALLOCATE(context, job.cells, ((size_t)job.stepper->reach + TBN_MOST_PAST) * width));
    TBN_TRY_GOTO(TBN_ALLOCATE(context, tracks->starts, (size_t)job.sequences->subject_count + 1));
    notice_changes(&job, table);
    for (uint32_t subject = 0; subject < job.sequences->subject_count; subject++) {
        const tbn_track track = read_steps(&job, starts[subject], starts[subject + 1]);
        TBN_TRY_GOTO(keep(&job, trim(solver, track), tracks, &cases[subject]));
        if (subject % 256 == 0) TBN_TRY_GOTO(tbn_poll(context));
    }
done:
    tbn_table_destroy(job.aligned);
    free((void *)job.set);
    free(job.constants);
    free(job.cells);
    tbn_map_clear(&job.known);
    return status;
}
