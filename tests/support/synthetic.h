/* Seeded tables for tests and benchmarks. They are the same on every machine. */
#ifndef TESTS_SUPPORT_SYNTHETIC_H
#define TESTS_SUPPORT_SYNTHETIC_H

#include "base/random.h"
#include "support/oracle.h"

/* Columns whose numbers of states cycle through `state_counts`, a list that ends with 0. Each
 * column leans on an earlier one and has a common state, so that tables have full, thin and empty
 * cells. */
plain_table synthetic_table(tbn_random *random, size_t rows, uint32_t columns,
                            const uint32_t *state_counts);

/* The library's copy of a plain table, with columns named c0, c1, ... */
TBN_MUST_CHECK tbn_status plain_table_export(tbn_context *context, const plain_table *plain,
                                             tbn_table **table);

#endif
