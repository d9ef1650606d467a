/* Between a table's columns and a model's variables. */
#ifndef TBN_MODEL_COLUMNS_H
#define TBN_MODEL_COLUMNS_H

#include <tallybn/model.h>

#include "table/table.h"

/* Builds a static function of integer loops for each width of vectors, to be chosen at start-up.
 * ThreadSanitizer is not yet running then. */
#if defined __x86_64__ && !defined __SANITIZE_THREAD__
#define TBN_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define TBN_VECTORISED
#endif

/* Gives a column, which has a name, copies of the labels and cut points of `source`. */
TBN_MUST_CHECK tbn_status tbn_column_copy_states(tbn_context *context, tbn_table_column *column,
                                                 const tbn_table_column *source);

/* Gives an empty column the name and the states of `source`, and no rows. */
TBN_MUST_CHECK tbn_status tbn_column_copy_variable(tbn_context *context, tbn_table_column *column,
                                                   const tbn_table_column *source);

/* Gives an empty column a name, the states of `source`, and state 0 in every row. */
TBN_MUST_CHECK tbn_status tbn_column_like(tbn_context *context, const tbn_table_column *source,
                                          const char *name, size_t row_count,
                                          tbn_table_column *column);

/* Whether two columns have the same labels in the same order. */
bool tbn_column_same_states(const tbn_table_column *a, const tbn_table_column *b);

/* Makes a table with the names and states of `source`, and with state 0 in every cell. */
TBN_MUST_CHECK tbn_status tbn_table_like(tbn_context *context, const tbn_table *source,
                                         size_t row_count, tbn_table **table);

/* Points `states` at the state of `variable` that has each label of `column`, or TBN_NO_TEXT. The
 * caller frees it. `stranger` is the first state of `column` with no match, or TBN_NO_TEXT. */
TBN_MUST_CHECK tbn_status tbn_column_match_states(tbn_context *context,
                                                  const tbn_table_column *column,
                                                  const tbn_table_column *variable,
                                                  uint32_t **states, uint32_t *stranger);

/* Gives each row of `column` the entry of `states` for its code in `source`, or 0 for a gap. */
void tbn_column_translate(const tbn_table_column *source, size_t row_count, const uint32_t *states,
                          tbn_table_column *column);

/* Appends a digit to mixed-radix keys: keys[i] becomes keys[i] radix + digits[i]. */
void tbn_extend_keys(const uint32_t *digits, size_t count, uint32_t radix, uint32_t *keys);

/* The same with a column's codes, from row `start`. */
void tbn_column_extend_keys(const tbn_table_column *column, size_t start, size_t count,
                            uint32_t radix, uint32_t *keys);

/* Finds the row of a node's table for each of `count` rows of the model's columns, from `start`.
 * `states` has room for the node's parents. */
void tbn_model_find_rows(const tbn_model *model, uint32_t node, const tbn_table_column *columns,
                         size_t start, size_t count, uint32_t *states, uint32_t *rows);

#endif
