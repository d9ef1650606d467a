#include "model/interventions.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/decimal.h"
#include "base/memory.h"

typedef struct label_reader {
    tbn_context *context;
    const tbn_graph *nodes;
    const tbn_table *table;
    tbn_interventions *interventions;
} label_reader;

/* People count the file's columns or the nodes, so a number is taken only where both agree. */
static tbn_status find_numbered(const label_reader *reader, const char *word, uint32_t number,
                                uint32_t *node) {
    const tbn_table_column *own = reader->interventions->column;
    const tbn_table_column *column = &reader->table->columns[number - 1];
    if (column >= own || column->shifted)
        return TBN_FAIL(reader->context, TBN_ERROR_INPUT,
                        "the intervention '%s' is ambiguous, since the file's columns up to that "
                        "number are not all nodes; put names in '%s'",
                        word, own->name);
    TBN_TRY(tbn_graph_find_node(reader->context, reader->nodes, column->name, node));
    tbn_notice(reader->context, "%s: %s is taken to mean that '%s' was set", own->name, word,
               column->name);
    return TBN_OK;
}

static tbn_status add_target(const label_reader *reader, uint32_t regime, const char *word) {
    tbn_interventions *interventions = reader->interventions;
    const uint32_t most = reader->table->column_count;
    uint32_t node;
    if (tbn_graph_find_node(reader->context, reader->nodes, word, &node) != TBN_OK) {
        double number;
        if (!tbn_decimal_parse(word, &number)) number = -1;
        if (!*word || strcasecmp(word, "none") == 0 || number == 0) return TBN_OK;
        if (number < 0 || number > most || number != (uint32_t)number)
            return TBN_FAIL(reader->context, TBN_ERROR_INPUT,
                            "the interventions in '%s' include '%s', which is neither the name nor "
                            "the number of a node, nor 0 or 'none' for an observation",
                            interventions->column->name, word);
        TBN_TRY(find_numbered(reader, word, (uint32_t)number, &node));
    }
    tbn_bit_set(interventions->regimes + node * interventions->words, regime);
    return TBN_OK;
}

static tbn_status add_regime(const label_reader *reader, uint32_t regime, const char *label) {
    uint32_t node;
    if (tbn_graph_find_node(reader->context, reader->nodes, label, &node) == TBN_OK)
        return add_target(reader, regime, label);
    char *words = strdup(label), *rest = words;
    if (!words) return TBN_NO_MEMORY(reader->context);
    tbn_status status = TBN_OK;
    while (rest && status == TBN_OK) {
        char *word = strsep(&rest, ";");
        word += strspn(word, " ");
        for (size_t end = strlen(word); end > 0 && word[end - 1] == ' ';) word[--end] = 0;
        status = add_target(reader, regime, word);
    }
    free(words);
    return status;
}

tbn_status tbn_interventions_init(tbn_context *context, const tbn_table *table, uint32_t column,
                                  const tbn_graph *nodes, tbn_interventions *interventions) {
    const tbn_table_column *regimes = &table->columns[column];
    *interventions =
        (tbn_interventions){regimes, tbn_divide_up(regimes->state_count, 64), NULL, NULL};
    TBN_TRY(
        TBN_ALLOCATE(context, interventions->regimes, nodes->node_count * interventions->words));
    const label_reader reader = {context, nodes, table, interventions};
    for (uint32_t regime = 0; regime < regimes->state_count; regime++)
        TBN_TRY(add_regime(&reader, regime, regimes->labels[regime]));
    return TBN_OK;
}

void tbn_interventions_release(tbn_interventions *interventions) {
    free(interventions->regimes);
}

bool tbn_interventions_touch(const tbn_interventions *interventions, uint32_t node) {
    for (size_t word = 0; word < interventions->words; word++)
        if (interventions->regimes[node * interventions->words + word]) return true;
    return false;
}

bool tbn_interventions_set(const tbn_interventions *interventions, uint32_t node, size_t row) {
    if (interventions->rows) row = interventions->rows[row];
    return interventions->words && !tbn_column_has_gap(interventions->column, row) &&
           tbn_bit_test(interventions->regimes + node * interventions->words,
                        tbn_column_code(interventions->column, row));
}

bool tbn_interventions_orient(const tbn_interventions *interventions, tbn_arc arc) {
    const size_t words = interventions->words;
    return words && memcmp(interventions->regimes + arc.from * words,
                           interventions->regimes + arc.to * words, words * sizeof(uint64_t)) != 0;
}

const tbn_table_column *tbn_model_regimes(const tbn_model *model, const tbn_table *table) {
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].regimes) return &table->columns[i];
    const char *name = tbn_model_interventions(model, NULL);
    const uint32_t i = name ? tbn_dictionary_find_string(&table->names, name) : TBN_NO_TEXT;
    return i == TBN_NO_TEXT ? NULL : &table->columns[i];
}

static tbn_status list_set_rows(tbn_context *context, const tbn_interventions *interventions,
                                uint32_t nodes, size_t rows, uint64_t ***set) {
    const size_t words = tbn_divide_up(rows, 64);
    size_t touched = 0;
    for (uint32_t node = 0; node < nodes; node++)
        touched += tbn_interventions_touch(interventions, node);
    *set = (uint64_t **)tbn_allocate(nodes + touched * words, sizeof(uint64_t));
    if (!*set) return TBN_NO_MEMORY(context);
    uint64_t *bits = (uint64_t *)*set + nodes;
    for (uint32_t node = 0; node < nodes; node++) {
        if (!tbn_interventions_touch(interventions, node)) continue;
        for (size_t row = 0; row < rows; row++)
            if (tbn_interventions_set(interventions, node, row)) tbn_bit_set(bits, row);
        (*set)[node] = bits;
        bits += words;
    }
    return TBN_OK;
}

tbn_status tbn_model_find_set(tbn_context *context, const tbn_model *model, const tbn_table *table,
                              uint64_t ***set) {
    *set = NULL;
    const tbn_table_column *column = tbn_model_regimes(model, table);
    if (!column || column->state_count == 0) return TBN_OK;
    const tbn_graph *nodes = (model->dynamics ? model->dynamics->initial : model)->graph;
    tbn_interventions interventions;
    tbn_status status = tbn_interventions_init(context, table, (uint32_t)(column - table->columns),
                                               nodes, &interventions);
    if (status == TBN_OK)
        status = list_set_rows(context, &interventions, nodes->node_count, table->row_count, set);
    tbn_interventions_release(&interventions);
    return status;
}
