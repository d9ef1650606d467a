#include "infer/cumulants.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "base/memory.h"

static void add(tbn_cumulants *sum, const tbn_cumulants *part) {
    sum->log += part->log;
    sum->mean += part->mean;
    sum->variance += part->variance;
}

/* Adds a factor to the cells of a product, and returns their end. Each variable has its stride in
 * the factor. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as a factor has variables
static tbn_cumulants *add_factor(const tbn_variable *variables, const uint32_t *members,
                                 uint32_t size, const tbn_cumulants *factor, tbn_cumulants *cells) {
    const tbn_variable *first = &variables[*members];
    for (uint32_t state = 0; state < first->state_count; state++, factor += first->stride) {
        if (size == 1)
            add(cells++, factor);
        else
            cells = add_factor(variables, members + 1, size - 1, factor, cells);
    }
    return cells;
}

/* Of the union of `count` cells, which lie `stride` apart. */
static tbn_cumulants unite(const tbn_cumulants *cells, size_t count, size_t stride) {
    const tbn_cumulants *top = cells;
    for (size_t i = 1; i < count; i++)
        if (cells[i * stride].log > top->log) top = &cells[i * stride];
    if (top->log == -INFINITY) return (tbn_cumulants){-INFINITY, 0, 0};
    double rest = 0, shift = 0, square = top->variance;
    for (size_t i = 0; i < count; i++) {
        const tbn_cumulants *cell = &cells[i * stride];
        if (cell == top) continue;
        const double weight = tbn_exp(cell->log - top->log), distance = cell->mean - top->mean;
        rest += weight;
        shift += weight * distance;
        square += weight * (cell->variance + distance * distance);
    }
    shift /= 1 + rest;
    return (tbn_cumulants){top->log + tbn_log1p(rest), top->mean + shift,
                           square / (1 + rest) - shift * shift};
}

static void run_step(tbn_elimination *plan, uint32_t number, tbn_cumulants *cells) {
    const tbn_step step = plan->steps[number];
    const tbn_factor *result = &plan->factors[plan->input_count + number];
    const uint32_t states = plan->variables[step.variable].state_count;
    uint32_t members[TBN_MAX_FACTOR_SIZE + 1] = {step.variable};
    memcpy(members + 1, result->variables, result->size * sizeof *members);
    tbn_cumulants *product = cells + plan->product_offset;
    memset(product, 0, result->cell_count * states * sizeof *product);
    for (uint32_t f = step.first_factor; f != TBN_NO_FACTOR; f = plan->factors[f].next) {
        const tbn_factor *factor = &plan->factors[f];
        for (size_t i = factor->size, stride = 1; i-- > 0;) {
            plan->variables[factor->variables[i]].stride = stride;
            stride *= plan->variables[factor->variables[i]].state_count;
        }
        add_factor(plan->variables, members, result->size + 1, cells + factor->offset, product);
        for (uint32_t i = 0; i < factor->size; i++)
            plan->variables[factor->variables[i]].stride = 0;
    }
    for (size_t i = 0; i < result->cell_count; i++)
        cells[result->offset + i] = unite(product + i, states, result->cell_count);
}

tbn_status tbn_cumulants_run(tbn_context *context, tbn_elimination *plan, tbn_cumulants *cells,
                             tbn_cumulants *total) {
    for (uint32_t step = 0; step < plan->step_count; step++) {
        TBN_TRY(tbn_poll(context));
        run_step(plan, step, cells);
    }
    *total = (tbn_cumulants){0};
    for (uint32_t f = plan->steps[plan->step_count].first_factor; f != TBN_NO_FACTOR;
         f = plan->factors[f].next)
        add(total, &cells[plan->factors[f].offset]);
    return TBN_OK;
}
