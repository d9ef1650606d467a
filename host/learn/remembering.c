#include "learn/remembering.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "memory/linear.h"
#include "memory/memory.h"
#include "model/model.h"

/* One block of steps in every FOLDS is held out, and the longest sequence has BLOCKS of them. */
enum { FOLDS = 4, BLOCKS = 32, FEWEST_STEPS = 8 };
/* Beyond its table's parents, a memory takes inputs up to so many channels. */
enum { MOST_CHANNELS = 12 };
/* A table allows exact inference, so a memory must win clearly: by so many standard errors, and so
 * many nats in all. If the table is the truth, that has a chance below e^-3. */
static const double LEAST_ERRORS = 2, LEAST_NATS = 3;

/* Which steps do not depend on the order of the file's rows. */
static void hold_out(const tbn_table *table, uint8_t *held_out) {
    const tbn_sequences *sequences = table->sequences;
    const size_t block = tbn_longest_sequence(table) / BLOCKS + 1;
    for (uint32_t subject = 0; subject < sequences->subject_count; subject++) {
        const char *label = sequences->subject_labels[subject];
        const size_t first = sequences->subject_starts[subject];
        const size_t phase = XXH3_64bits(label, strlen(label)) % FOLDS;
        for (size_t row = first; row < sequences->subject_starts[subject + 1]; row++)
            held_out[row] = row > first && ((row - first) / block + phase) % FOLDS == 0;
    }
}

/* Release `self` even if this fails. */
static tbn_status start(tbn_rememberer *self) {
    tbn_context *context = self->context;
    const tbn_job *job = self->job;
    const uint32_t width = tbn_model_width(self->model);
    uint32_t count = 0;
    TBN_TRY(TBN_ALLOCATE(context, self->variables, width));
    TBN_TRY(TBN_ALLOCATE(context, self->columns, width));
    TBN_TRY(TBN_ALLOCATE(context, self->held_out, job->table->row_count));
    TBN_TRY(TBN_ALLOCATE(context, self->mask, job->table->row_count));
    for (uint32_t variable = 0; variable < width; variable++) {
        const tbn_table_column *column = &self->model->variables->columns[variable];
        const bool fits = column->state_count > 1 && column->state_count <= TBN_MAX_TAPE_STATES;
        self->columns[variable] = fits ? count : TBN_NO_TEXT;
        if (fits) self->variables[count++] = column;
    }
    if (count == 0) return TBN_OK;
    const uint32_t reach = tbn_gram_reach(TBN_MAX(self->lags, self->model->dynamics->lags));
    return tbn_tape_create(context, job->table, self->variables, count, reach, &self->tape);
}

static void release(tbn_rememberer *self) {
    tbn_tape_clear(&self->tape);
    free((void *)self->variables);
    free(self->columns);
    free(self->held_out);
    free(self->mask);
}

typedef enum part { TRAINING, HELD_OUT, ALL } part;

/* Marks the steps of a part at which a transition gives the variable, and counts them. */
static size_t mark(const tbn_rememberer *self, uint32_t variable, part wanted) {
    const tbn_job *job = self->job;
    const uint32_t *subjects = job->table->sequences->subjects, node = job->inner[variable];
    const tbn_table_column *column = &job->table->columns[job->columns[node].column];
    const bool touched = tbn_interventions_touch(&job->interventions, node);
    size_t count = 0;
    for (size_t row = 0; row < job->table->row_count; row++) {
        self->mask[row] = row > 0 && subjects[row] == subjects[row - 1] &&
                          (wanted == ALL || self->held_out[row] == (wanted == HELD_OUT)) &&
                          !tbn_column_has_gap(column, row) &&
                          !(job->table->weights && job->table->weights[row] == 0) &&
                          !(touched && tbn_interventions_set(&job->interventions, node, row));
        count += self->mask[row];
    }
    return count;
}

/* A memory of one variable, in the making. */
typedef struct draft {
    uint32_t variable;
    tbn_series *series;
    uint32_t count,
        parent_count;    /* the first `parent_count` inputs stand for the table's parents */
    uint32_t channels;   /* of those with a past */
    uint32_t first_lead; /* the series from here on come from screening */
    tbn_memory *memory;
} draft;

static void add_input(const tbn_rememberer *self, draft *made, uint32_t source, bool past) {
    const uint32_t column = self->columns[source];
    for (uint32_t i = 1; i < made->count; i++)
        if (made->series[i].column == column && made->series[i].first_lag == past) return;
    made->series[made->count++] = (tbn_series){.column = column, .first_lag = past, .lag_count = 1};
    if (past) made->channels += self->variables[column]->state_count - 1;
}

static void offer_input(const tbn_rememberer *self, draft *made, uint32_t source) {
    const uint32_t channels = self->variables[self->columns[source]]->state_count - 1;
    if (made->count <= self->job->constraints.max_parents &&
        (made->channels == 0 || made->channels + channels <= MOST_CHANNELS))
        add_input(self, made, source, true);
}

/* The table's parents, the variable's own past, and its leads. False if there can be no memory. */
static bool choose_inputs(const tbn_rememberer *self, const tbn_lead *leads, size_t most_weights,
                          draft *made) {
    const tbn_graph *graph = self->model->graph;
    const uint32_t variable = made->variable;
    for (size_t arc = graph->first[variable]; arc < graph->first[variable + 1]; arc++) {
        const tbn_view_column parent = self->model->dynamics->nodes[graph->parents[arc]];
        if (self->columns[parent.column] == TBN_NO_TEXT) return false;
        if (parent.lag && !tbn_may_remember(self, parent.column, variable)) return false;
        add_input(self, made, parent.column, parent.lag > 0);
    }
    made->parent_count = made->count - 1;
    if (tbn_may_remember(self, variable, variable)) offer_input(self, made, variable);
    made->first_lead = TBN_MAX(made->count, 2);
    for (size_t i = 0; i < TBN_MAX_LEADS && leads[i].evidence > 0; i++)
        offer_input(self, made, leads[i].variable);
    if (made->channels == 0 || made->channels > most_weights) return false;
    for (uint32_t i = 1; i < made->count; i++)
        if (made->series[i].first_lag)
            made->series[i].lag_count =
                (uint32_t)TBN_MIN(self->lags, most_weights / made->channels);
    return true;
}

/* Fits the draft's memory to the marked steps. If it has one already, the kernel stays. */
static tbn_status regress(tbn_rememberer *self, draft *made, bool mapped) {
    tbn_memory_options options;
    tbn_memory_options_init(&options);
    if (made->memory) options.kernel = made->memory->kernel;
    tbn_memory_destroy(made->memory);
    TBN_TRY(tbn_memory_create(self->context, TBN_LINK_LINEAR, &made->memory));
    const tbn_regression regression = {self->device, &self->tape, made->series,
                                       made->count,  self->mask,  mapped};
    return tbn_linear_regress(self->context, &regression, &options, made->memory);
}

/* Fits the variable's table to the marked steps, as a model whose last node it is. */
static tbn_status fit_rival(tbn_rememberer *self, uint32_t variable, tbn_view_column *columns,
                            tbn_model **rival) {
    const tbn_graph *whole = self->model->graph;
    const uint32_t count = tbn_graph_parent_count(whole, variable);
    const char **names = NULL;
    tbn_arc *arcs = NULL;
    uint8_t *mask = NULL;
    tbn_graph *graph = NULL;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(self->context, names, count + 1));
    TBN_TRY_GOTO(TBN_ALLOCATE(self->context, arcs, count));
    TBN_TRY_GOTO(TBN_ALLOCATE(self->context, mask, self->tape.table->row_count));
    for (uint32_t i = 0; i <= count; i++) {
        const uint32_t node = i < count ? tbn_graph_parents(whole, variable)[i] : variable;
        const tbn_view_column origin = self->model->dynamics->nodes[node];
        names[i] = whole->names[node];
        columns[i] = (tbn_view_column){self->columns[origin.column], origin.lag};
        if (i < count) arcs[i] = (tbn_arc){i, count};
    }
    for (size_t row = 0; row < self->tape.source->row_count; row++)
        mask[self->tape.places[row]] = self->mask[row];
    TBN_TRY_GOTO(tbn_graph_create(self->context, names, count + 1, arcs, count, &graph));
    TBN_TRY_GOTO(tbn_tape_view(self->device, &self->tape, columns, count + 1, mask));
    status = tbn_model_fit(self->context, self->tape.view, graph, NULL, rival);
done:
    tbn_graph_destroy(graph);
    free((void *)names);
    free(arcs);
    free(mask);
    return status;
}

/* Whether the memory wins on the marked steps whose parents are all known. At the others a network
 * infers the parents from older steps, so a memory would win there even if the table were the
 * truth. `scratch` has room for the family and the memory's variables. */
static bool judge(const tbn_rememberer *self, const tbn_memory *memory, const tbn_model *rival,
                  const tbn_view_column *family, uint32_t *scratch, tbn_memory_trial *trial) {
    const tbn_tape *tape = &self->tape;
    const uint32_t child = rival->graph->node_count - 1;
    uint32_t *columns = scratch + child + 1;
    for (uint32_t i = 0; i < memory->variables->column_count; i++)
        columns[i] =
            tbn_dictionary_find_string(&tape->table->names, memory->variables->columns[i].name);
    double total = 0, losses[2] = {0}, squares = 0;
    for (size_t row = 0; row < tape->source->row_count; row++) {
        if (!self->mask[row]) continue;
        bool known = true;
        for (uint32_t i = 0; i <= child; i++) {
            scratch[i] = tbn_tape_codes(tape, family[i].column)[tape->places[row] - family[i].lag];
            known &= scratch[i] < tape->variables[family[i].column]->state_count;
        }
        if (!known) continue;
        double chances[TBN_MAX_TAPE_STATES];
        tbn_linear_sum(memory, tape, columns, row, chances);
        tbn_linear_normalise(memory, chances);
        const double weight = tbn_table_row_weight(tape->source, row);
        const double table_loss =
            -log(tbn_model_distribution(rival, child, scratch)[scratch[child]]);
        const double memory_loss = -log(chances[scratch[child]]);
        total += weight;
        losses[0] += weight * table_loss;
        losses[1] += weight * memory_loss;
        squares += weight * (table_loss - memory_loss) * (table_loss - memory_loss);
    }
    if (total == 0) return false;
    const double gain = (losses[0] - losses[1]) / total;
    *trial = (tbn_memory_trial){losses[0] / total, losses[1] / total,
                                sqrt(fmax(squares / total - gain * gain, 0) / total)};
    return gain > LEAST_ERRORS * trial->standard_error && gain * total > LEAST_NATS;
}

static tbn_status hold_trial(tbn_rememberer *self, draft *made, tbn_memory_trial *trial,
                             bool *won) {
    const size_t size = tbn_graph_parent_count(self->model->graph, made->variable) + 1;
    tbn_view_column *family = NULL;
    uint32_t *scratch = NULL;
    tbn_model *rival = NULL;
    if (mark(self, made->variable, HELD_OUT) < FEWEST_STEPS ||
        mark(self, made->variable, TRAINING) < FEWEST_STEPS)
        return TBN_OK;
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(self->context, family, size));
    TBN_TRY_GOTO(TBN_ALLOCATE(self->context, scratch, size + made->count));
    tbn_regression wide = {self->device, &self->tape, made->series, made->count, self->mask, false};
    TBN_TRY_GOTO(tbn_sift_inputs(self->context, &wide, made->first_lead));
    made->count = wide.series_count;
    TBN_TRY_GOTO(regress(self, made, false));
    TBN_TRY_GOTO(fit_rival(self, made->variable, family, &rival));
    mark(self, made->variable, HELD_OUT);
    *won = judge(self, made->memory, rival, family, scratch, trial);
done:
    tbn_model_destroy(rival);
    free(family);
    free(scratch);
    return status;
}

/* Drops the inputs, other than parents, that explain less than the price of a parameter or two. */
static void drop_idle_inputs(draft *made) {
    const double rows = (double)made->memory->rows;
    uint32_t kept = 1 + made->parent_count;
    for (uint32_t i = kept; i < made->count; i++) {
        const tbn_memory_input *input = &made->memory->inputs[i - 1];
        double energy = 0;
        for (uint32_t l = 0; l < input->lag_count; l++) energy += input->curve[l] * input->curve[l];
        if (energy * rows > 2 * log(rows)) made->series[kept++] = made->series[i];
    }
    if (kept > 1) made->count = kept;
}

/* Fits the draft to all the steps, and gives it to the model. */
static tbn_status adopt(tbn_rememberer *self, draft *made) {
    mark(self, made->variable, ALL);
    TBN_TRY(regress(self, made, true));
    tbn_memory *memory = made->memory;
    made->memory = NULL;
    return tbn_model_set_memory(self->context, self->model, made->variable, memory);
}

static tbn_status try_variable(tbn_rememberer *self, uint32_t variable, const tbn_lead *leads,
                               size_t most_weights, tbn_memory_trial *trial) {
    if (self->model->dynamics->is_static[variable] || self->columns[variable] == TBN_NO_TEXT)
        return TBN_OK;
    draft made = {.variable = variable, .count = 1};
    TBN_TRY(TBN_ALLOCATE(self->context, made.series,
                         tbn_graph_parent_count(self->model->graph, variable) + TBN_MAX_LEADS + 2));
    made.series[0] = (tbn_series){.column = self->columns[variable], .lag_count = 1};
    tbn_status status = TBN_OK;
    bool won = false;
    if (choose_inputs(self, leads, most_weights, &made))
        status = hold_trial(self, &made, trial, &won);
    if (won) {
        drop_idle_inputs(&made);
        status = adopt(self, &made);
    }
    tbn_memory_destroy(made.memory);
    free(made.series);
    return status;
}

tbn_status tbn_job_remember(const tbn_job *job, tbn_device *device,
                            const tbn_learn_options *options, tbn_learned *learned) {
    tbn_context *context = job->context;
    const uint32_t width = tbn_model_width(learned->model);
    const size_t most_weights = options->memory_lags ? TBN_MAX_WEIGHTS : TBN_USUAL_WEIGHTS;
    const size_t lags = options->memory_lags ? options->memory_lags : TBN_NETWORK_LAGS;
    tbn_rememberer self = {.context = context,
                           .device = device,
                           .job = job,
                           .model = learned->model,
                           .lags = (uint32_t)TBN_MIN(lags, tbn_longest_sequence(job->table) - 1)};
    tbn_lead *leads = NULL;
    TBN_TRY(TBN_ALLOCATE(context, learned->memory_trials, width));
    learned->memory_trial_count = width;
    for (uint32_t i = 0; i < width; i++)
        learned->memory_trials[i] = (tbn_memory_trial){NAN, NAN, NAN};
    if (learned->stopped == TBN_STOP_INTERRUPTED) return TBN_OK;
    const tbn_phase before = tbn_enter_phase(context, TBN_PHASE_COMPUTE);
    tbn_status status;
    TBN_TRY_GOTO(TBN_ALLOCATE(context, leads, (size_t)width * TBN_MAX_LEADS));
    TBN_TRY_GOTO(start(&self));
    hold_out(job->table, self.held_out);
    TBN_TRY_GOTO(tbn_screen_inputs(&self, leads));
    for (uint32_t i = 0; i < width && status == TBN_OK; i++) {
        tbn_progress(context, "fitting memories", i, width);
        tbn_allow_progress(context, false);
        status = try_variable(&self, i, leads + (size_t)i * TBN_MAX_LEADS, most_weights,
                              &learned->memory_trials[i]);
        tbn_allow_progress(context, true);
    }
done:
    release(&self);
    free(leads);
    tbn_enter_phase(context, before);
    if (status == TBN_CANCELLED) learned->stopped = TBN_STOP_INTERRUPTED;
    return status == TBN_CANCELLED ? TBN_OK : status;
}

/* The tape's column of this name, and its variable. */
static tbn_status find_again(const tbn_rememberer *self, const char *name, uint32_t *variable) {
    TBN_TRY(tbn_table_find_column(self->context, self->model->variables, name, variable));
    if (self->columns[*variable] != TBN_NO_TEXT) return TBN_OK;
    return TBN_FAIL(self->context, TBN_ERROR_INPUT,
                    "\"%s\" is part of a memory, so it must have from 2 to %d states", name,
                    TBN_MAX_TAPE_STATES);
}

static tbn_status fit_again(tbn_rememberer *self, const tbn_memory *old) {
    draft made = {.count = old->input_count + 1};
    tbn_status status;
    TBN_TRY(find_again(self, old->variables->columns[0].name, &made.variable));
    TBN_TRY(TBN_ALLOCATE(self->context, made.series, made.count));
    made.series[0] = (tbn_series){.column = self->columns[made.variable], .lag_count = 1};
    for (uint32_t i = 0, source; i < old->input_count; i++) {
        TBN_TRY_GOTO(find_again(self, old->inputs[i].name, &source));
        made.series[i + 1] = (tbn_series){.column = self->columns[source],
                                          .first_lag = old->inputs[i].first_lag,
                                          .lag_count = old->inputs[i].first_lag ? old->lags : 1};
    }
    status = adopt(self, &made);
done:
    tbn_memory_destroy(made.memory);
    free(made.series);
    return status;
}

tbn_status tbn_job_remember_again(const tbn_job *job, tbn_device *device, const tbn_model *source,
                                  tbn_model *model) {
    if (!source->recalls) return TBN_OK;
    tbn_rememberer self = {.context = job->context, .device = device, .job = job, .model = model};
    const uint32_t width = tbn_model_width(source);
    for (uint32_t i = 0; i < width; i++)
        if (source->recalls[i].memory)
            self.lags = TBN_MAX(self.lags, source->recalls[i].memory->lags);
    const tbn_phase before = tbn_enter_phase(job->context, TBN_PHASE_COMPUTE);
    tbn_status status = start(&self);
    for (uint32_t i = 0; i < width && status == TBN_OK; i++)
        if (source->recalls[i].memory) status = fit_again(&self, source->recalls[i].memory);
    release(&self);
    tbn_enter_phase(job->context, before);
    return status;
}
