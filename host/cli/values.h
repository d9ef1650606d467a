/* Numbers, states, graphs and memories, as text for people and as JSON. A json_t is NULL when out
 * of memory, which tbn_cli_report then reports. */
#ifndef TBN_CLI_VALUES_H
#define TBN_CLI_VALUES_H

#include <jansson.h>
#include <math.h>
#include <tallybn/tallybn.h>

/* For printing to so many decimals: 0 if it would show as that, so that it shows no sign. */
static inline double tbn_unsigned_zero(double value, int decimals) {
    return fabs(value) * pow(10, decimals) < 0.5 ? 0 : value;
}

/* Prints "from -> to", with no end of line. */
void tbn_cli_print_arc(FILE *stream, const tbn_graph *graph, tbn_arc arc);

/* Prints a memory's kernel and its parameters, with no end of line. */
void tbn_cli_print_kernel(FILE *stream, const tbn_memory *memory);

/* Takes `item`. If that fails, the list is released and is NULL from then on. */
void tbn_cli_append(json_t **list, json_t *item);

/* A number, or null for what JSON cannot hold. */
json_t *tbn_cli_number(double value);
json_t *tbn_cli_numbers(const double *values, size_t count);

json_t *tbn_cli_states(const tbn_table *table, uint32_t column);
json_t *tbn_cli_nodes(const tbn_graph *graph);

/* An arc is the pair of its ends' names. `chosen` is NULL for all arcs, or has a flag for each. */
json_t *tbn_cli_arc(const tbn_graph *graph, size_t index);
json_t *tbn_cli_arcs(const tbn_graph *graph, const bool *chosen);

#endif
