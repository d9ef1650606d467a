#include "support/synthetic.h"

#include <stdio.h>
#include <stdlib.h>

#include "table/table.h"

plain_table synthetic_table(tbn_random *random, size_t rows, uint32_t columns,
                            const uint32_t *state_counts) {
    plain_table table = plain_table_create(rows, columns);
    const uint32_t *next = state_counts;
    for (uint32_t c = 0; c < columns; c++) {
        if (*next == 0) next = state_counts;
        const uint32_t states = table.state_counts[c] = *next++;
        const uint32_t common = tbn_random_below(random, states);
        const int32_t *earlier = plain_column(&table, c ? tbn_random_below(random, c) : 0);
        for (size_t row = 0; row < rows; row++) {
            const uint32_t bits = tbn_random_bits(random);
            const uint32_t choices[] = {common, (uint32_t)earlier[row] + c, bits / 192, states - 1};
            const uint32_t choice = bits % 64 == 0 ? 3 : bits % 3;
            plain_column(&table, c)[row] = (int32_t)(choices[choice] % states);
        }
    }
    return table;
}

tbn_status plain_table_export(tbn_context *context, const plain_table *plain, tbn_table **table) {
    tbn_column *columns = must_allocate(plain->columns, sizeof *columns);
    char(*names)[12] = must_allocate(plain->columns, sizeof *names);
    for (uint32_t c = 0; c < plain->columns; c++) {
        (void)snprintf(names[c], sizeof *names, "c%u", c);
        columns[c] = (tbn_column){names[c], plain_column(plain, c), plain->state_counts[c], NULL};
    }
    const tbn_status status =
        tbn_table_create(context, columns, plain->columns, plain->rows, plain->weights, table);
    if (status == TBN_OK) (*table)->drop_gaps = true; /* as the oracle does, however few are left */
    free(columns);
    free(names);
    return status;
}
