/* Beyond what the sanitizers see, a refusal must be one of the input, with a message in UTF-8, and
 * what is accepted must be sound, and must read back from what we write of it. */
#include "fuzz/targets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "graph/constraints.h"
#include "table/table.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static void fail(const char *condition, int line) {
    fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, line, condition);
    abort();
}

static bool is_text(const char *text) {
    return tbn_utf8_prefix(text, strlen(text)) == strlen(text);
}

static void check_notice(void *data, const char *text) {
    (void)data;
    REQUIRE(*text && is_text(text));
}

static bool accepted(tbn_context *context, tbn_status status) {
    if (status == TBN_OK) return true;
    REQUIRE(status == TBN_ERROR_INPUT || status == TBN_ERROR_LIMIT || status == TBN_ERROR_ARGUMENT);
    check_notice(NULL, tbn_context_message(context));
    return false;
}

/* ---- Models ---- */

/* NULL if the format cannot hold the model. */
static char *written(tbn_context *context, const tbn_model *model, tbn_format format) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    const bool whole = accepted(context, tbn_model_write(context, model, format, stream));
    REQUIRE(fclose(stream) == 0 && is_text(text));
    if (whole) return text;
    free(text);
    return NULL;
}

static void check_round_trip(tbn_context *context, const tbn_model *model, tbn_format format) {
    char *text = written(context, model, format);
    if (!text) return;
    tbn_model *copy;
    const char *name = format == TBN_FORMAT_ARCS ? "copy.csv" : "copy";
    if (tbn_model_parse(context, name, text, &copy) != TBN_OK) {
        fprintf(stderr, "%s\n", text);
        fail(tbn_context_message(context), __LINE__);
    }
    REQUIRE(tbn_graph_arc_count(tbn_model_graph(copy)) ==
            tbn_graph_arc_count(tbn_model_graph(model)));
    if (format == TBN_FORMAT_JSON) {
        char *again = written(context, copy, format);
        REQUIRE(again && strcmp(again, text) == 0);
        free(again);
    }
    tbn_model_destroy(copy);
    free(text);
}

/* Returns how many probabilities the node has. */
static double check_node(const tbn_model *model, uint32_t node) {
    const tbn_graph *graph = tbn_model_graph(model);
    const tbn_table *variables = tbn_model_variables(model);
    const uint32_t count = tbn_graph_parent_count(graph, node);
    uint32_t *last = calloc(count + 1, sizeof *last);
    REQUIRE(last);
    double cells = tbn_table_state_count(variables, node), sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        last[i] = tbn_table_state_count(variables, tbn_graph_parents(graph, node)[i]) - 1;
        cells *= last[i] + 1;
    }
    const double *row = tbn_model_distribution(model, node, last);
    for (uint32_t state = 0; state < tbn_table_state_count(variables, node); state++) {
        REQUIRE(row[state] >= 0);
        sum += row[state];
    }
    REQUIRE(fabs(sum - 1) < 1e-9);
    free(last);
    return cells;
}

static bool read_model(const fuzz_input *input) {
    tbn_context *context = input->context;
    tbn_model *model;
    if (!accepted(context, tbn_model_read(context, input->path, &model))) return true;
    double cells = 0;
    const uint32_t nodes = tbn_graph_node_count(tbn_model_graph(model));
    for (uint32_t node = 0; node < nodes && tbn_model_is_fitted(model); node++)
        cells += check_node(model, node);
    /* One other format for each input keeps the fuzzer on the parser. */
    const tbn_format other = (tbn_format)(TBN_FORMAT_BIF + input->size % TBN_FORMAT_DOT);
    check_round_trip(context, model, TBN_FORMAT_JSON);
    if (other == TBN_FORMAT_DOT)
        free(written(context, model, other));
    else if (nodes > 0 && cells < 1000 && !tbn_model_dynamics(model))
        check_round_trip(context, model, other);
    tbn_model_destroy(model);
    return true;
}

static char first_byte(const fuzz_input *input) {
    return input->text[strspn(input->text, " \t\r\n\xef\xbb\xbf")];
}

static bool fuzz_json(const fuzz_input *input) {
    return first_byte(input) == '{' && read_model(input);
}

static bool fuzz_xmlbif(const fuzz_input *input) {
    return first_byte(input) == '<' && read_model(input);
}

static bool fuzz_bif(const fuzz_input *input) {
    return strchr("/nvpNVP", first_byte(input)) && strchr(input->text, '{') && read_model(input);
}

/* Lists of arcs and model strings. */
static bool fuzz_arcs(const fuzz_input *input) {
    return first_byte(input) != '<' && !strchr(input->text, '{') && read_model(input);
}

/* ---- Memories ---- */

/* Predicts a few steps in which the memory's variables run through their states. */
static void predict(tbn_context *context, const tbn_memory *memory) {
    enum { STEPS = 6, MOST_COLUMNS = 8 };
    const tbn_table *variables = memory->variables;
    const uint32_t count = TBN_MIN(variables->column_count, MOST_COLUMNS);
    int32_t codes[MOST_COLUMNS][STEPS];
    tbn_frame_column columns[MOST_COLUMNS];
    for (uint32_t i = 0; i < count; i++) {
        const tbn_table_column *variable = &variables->columns[i];
        REQUIRE(variable->state_count > 0);
        for (uint32_t step = 0; step < STEPS; step++)
            codes[i][step] = (int32_t)((step + i) % (variable->state_count + 1)) - 1;
        columns[i] = (tbn_frame_column){.name = variable->name,
                                        .type = TBN_CELL_INT32,
                                        .cells = codes[i],
                                        .stride = sizeof(int32_t),
                                        .labels = (const char *const *)variable->labels,
                                        .label_count = variable->state_count,
                                        .declared = true};
    }
    tbn_table *table;
    tbn_read_options options;
    tbn_read_options_init(&options);
    options.frame = &(tbn_frame){columns, count, STEPS};
    options.events = true;
    if (!accepted(context, tbn_table_read(context, "steps", &options, &table))) return;
    tbn_memory_prediction *result;
    if (accepted(context, tbn_memory_predict(context, memory, table, &result))) {
        for (size_t i = 0; i < result->row_count * result->state_count; i++)
            REQUIRE(result->probabilities[i] >= 0 && result->probabilities[i] <= 1);
        tbn_memory_prediction_destroy(result);
    }
    tbn_table_destroy(table);
}

static bool fuzz_memory(const fuzz_input *input) {
    tbn_context *context = input->context;
    tbn_memory *memory;
    if (first_byte(input) != '{') return false;
    if (!accepted(context, tbn_memory_read(context, input->path, &memory))) return true;
    predict(context, memory);
    FILE *stream = fopen("/dev/null", "we");
    REQUIRE(stream);
    accepted(context, tbn_memory_write(context, memory, TBN_FORMAT_JSON, stream));
    fclose(stream);
    tbn_memory_destroy(memory);
    return true;
}

/* ---- Families and rules ---- */

static const char *const names[] = {"A", "B", "B c", "D", "=E", "tr\xc3\xa8s \"F\""};
enum { NAME_COUNT = TBN_COUNT_OF(names) };

static tbn_status check_families(void *data, const tbn_family *families, size_t count) {
    (void)data;
    for (const tbn_family *family = families; family < families + count; family++) {
        REQUIRE(family->child < NAME_COUNT);
        unsigned named = 1U << family->child;
        for (uint32_t i = 0; i < family->parent_count; i++) {
            REQUIRE(family->parents[i] < NAME_COUNT && !(named >> family->parents[i] & 1));
            named |= 1U << family->parents[i];
        }
    }
    return TBN_OK;
}

static bool fuzz_families(const fuzz_input *input) {
    tbn_context *context = input->context;
    const int32_t code = 0;
    tbn_column columns[NAME_COUNT];
    for (size_t i = 0; i < NAME_COUNT; i++) columns[i] = (tbn_column){names[i], &code, 1, NULL};
    tbn_table *table;
    REQUIRE(tbn_table_create(context, columns, NAME_COUNT, 1, NULL, &table) == TBN_OK);
    accepted(context, tbn_families_read(context, table, input->path, check_families, NULL));
    tbn_table_destroy(table);
    return true;
}

typedef struct rule_list {
    tbn_arc_rule items[64];
    size_t count;
} rule_list;

static const char *copy_name(const char *name) {
    REQUIRE(!name || is_text(name));
    return name ? strdup(name) : NULL;
}

static tbn_status keep_rule(void *data, const tbn_arc_rule *rule) {
    rule_list *rules = data;
    REQUIRE(rule->probability >= 0 && rule->probability <= 1);
    if (rules->count < TBN_COUNT_OF(rules->items))
        rules->items[rules->count++] =
            (tbn_arc_rule){copy_name(rule->from), copy_name(rule->to), rule->probability};
    return TBN_OK;
}

/* Rules, typed or in a file, and the knowledge that they make with two tiers. */
static void read_rules(tbn_context *context, const char *source, double probability) {
    rule_list rules = {0};
    if (accepted(context, tbn_arc_rules_read(context, source, probability, keep_rule, &rules))) {
        const tbn_strings tiers[] = {{names, 1}, {names + 3, 2}};
        const tbn_knowledge knowledge = {2, rules.items, rules.count, tiers, 2, 0, NULL};
        tbn_constraints known = {0};
        if (accepted(context, tbn_constraints_init(context, names, NAME_COUNT, &knowledge, &known)))
            for (size_t i = 0; i < tbn_graph_arc_count(known.required); i++) {
                const tbn_arc arc = tbn_graph_arcs(known.required)[i];
                REQUIRE(tbn_constraints_allow(&known, arc.from, arc.to));
            }
        tbn_constraints_release(&known);
    }
    for (size_t i = 0; i < rules.count; i++) {
        free((void *)rules.items[i].from);
        free((void *)rules.items[i].to);
    }
}

static bool fuzz_rules(const fuzz_input *input) {
    const bool typed = strstr(input->text, "->") && !strchr(input->text, '\n');
    if (typed && !is_text(input->text)) return false;
    const double probabilities[] = {0, 1, TBN_OWN_PROBABILITY};
    for (size_t i = 0; i < TBN_COUNT_OF(probabilities); i++)
        read_rules(input->context, typed ? input->text : input->path, probabilities[i]);
    return true;
}

/* ---- Tables ---- */

static void check_table(const tbn_table *table) {
    for (uint32_t column = 0; column < tbn_table_column_count(table); column++) {
        const uint32_t states = tbn_table_state_count(table, column);
        const double *cuts = tbn_table_cuts(table, column);
        REQUIRE(is_text(tbn_table_column_name(table, column)));
        for (uint32_t state = 0; state < states; state++) {
            REQUIRE(is_text(tbn_table_state_label(table, column, state)));
            REQUIRE(!cuts || state < 2 || cuts[state - 2] < cuts[state - 1]);
        }
        for (size_t row = 0; row < tbn_table_row_count(table); row++) {
            const int32_t state = tbn_table_cell(table, row, column);
            REQUIRE(state >= -1 && state < (int64_t)states);
        }
    }
    size_t count;
    const tbn_note *notes = tbn_table_notes(table, &count);
    for (size_t i = 0; i < count; i++) REQUIRE(is_text(notes[i].column) && is_text(notes[i].text));
}

static void check_sequences(const tbn_table *table, const tbn_sequences *order) {
    const size_t rows = tbn_table_row_count(table);
    REQUIRE(order->subject_starts[order->subject_count] == rows);
    for (size_t row = 0; row < rows; row++) {
        const uint32_t subject = order->subjects[row];
        char time[TBN_TIME_SIZE];
        REQUIRE(subject < order->subject_count && is_text(order->subject_labels[subject]));
        REQUIRE(order->subject_starts[subject] + order->history[row] <= row);
        REQUIRE(!order->history[row] || order->positions[row] - order->positions[row - 1] <= 1);
        REQUIRE(is_text(tbn_table_time(table, row, row % 3 ? (uint32_t)row : UINT32_MAX, time)));
    }
}

static bool read_table(const fuzz_input *input, const tbn_read_options *options) {
    tbn_table *table;
    if (!accepted(input->context, tbn_table_read(input->context, input->path, options, &table)))
        return true;
    check_table(table);
    if (tbn_table_sequences(table)) check_sequences(table, tbn_table_sequences(table));
    tbn_table_destroy(table);
    return true;
}

/* Delimited text and .dat files. The size picks the options, so that a case is a plain file. */
static bool fuzz_csv(const fuzz_input *input) {
    static const char *const labels[] = {"x", "1", "yes"};
    static const double cuts[] = {0, 2.5};
    static const tbn_declaration declared[] = {{"a", 3, labels, NULL}, {"b", 3, NULL, cuts}};
    tbn_read_options options;
    tbn_read_options_init(&options);
    options.tidy = input->size & 1;
    switch (input->size / 2 % 12) {
    case 0: options.counts = "n"; break;
    case 1: options.weights = "n"; break;
    case 2: options.spelling = TBN_SPELLING_FOLD; break;
    case 3: options.encoding = "windows-1252"; break;
    case 4: options.skip = 1, options.header = 2, options.footer = 1; break;
    case 5: options.header = 0, options.keep_empty_rows = true; break;
    case 6: options.declarations = declared, options.declaration_count = 2; break;
    case 7: options.bin = (tbn_strings){&declared[1].name, 1}, options.binning = 1; break;
    default: break;
    }
    return read_table(input, &options);
}

/* A table with the times in column t, and perhaps ids. A last line "step=..." gives the step. */
static bool fuzz_times(const fuzz_input *input) {
    tbn_read_options options;
    tbn_read_options_init(&options);
    const char *step = strstr(input->text, "\nstep=");
    options.time = "t";
    options.id = strstr(input->text, "id") ? "id" : NULL;
    options.events = !step && strstr(input->text, "event");
    options.step = step ? step + strlen("\nstep=") : NULL;
    options.footer = step != NULL;
    return strchr(input->text, 't') && read_table(input, &options);
}

const fuzz_target fuzz_targets[] = {{"bif", fuzz_bif},       {"xmlbif", fuzz_xmlbif},
                                    {"arcs", fuzz_arcs},     {"families", fuzz_families},
                                    {"rules", fuzz_rules},   {"json", fuzz_json},
                                    {"csv", fuzz_csv},       {"times", fuzz_times},
                                    {"memory", fuzz_memory}, {0}};

bool fuzz_run(const fuzz_target *target, const void *bytes, size_t size) {
    char path[32], *text = calloc(size + 1, 1);
    const int file = memfd_create("input", 0);
    tbn_context *context = tbn_context_create(&(tbn_callbacks){.notice = check_notice});
    REQUIRE(text && context && write(file, bytes, size) == (ssize_t)size);
    memcpy(text, bytes, size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const bool taken = target->run(&(fuzz_input){context, path, text, size});
    tbn_context_destroy(context);
    close(file);
    free(text);
    return taken;
}
