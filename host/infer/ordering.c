/* Greedy orders of elimination: next comes the variable whose bucket has the fewest cells, or the
 * one that adds the fewest links between its neighbours. The second rule is slower to follow and
 * does not always win, so only a costly problem gets both. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "infer/elimination.h"

enum { VARIABLE_BITS = 15, MAX_VARIABLES = 1 << VARIABLE_BITS, FILL_SHIFT = VARIABLE_BITS + 32 };
enum { CHEAP_CELLS = 1 << 12 };

#define WAITING UINT32_MAX

static size_t word_count(const tbn_elimination *elimination) {
    return tbn_divide_up(elimination->variable_count, 64);
}

/* A variable is linked to itself. The row after the last variable's is scratch, and then each has
 * a rank. */
static uint64_t *links_of(const tbn_elimination *elimination, uint32_t variable) {
    return elimination->links + variable * word_count(elimination);
}

static uint64_t *ranks_of(const tbn_elimination *elimination) {
    return links_of(elimination, elimination->variable_count + 1);
}

/* The least rank goes next. Its fields are the new links, the cells as a float, whose bits sort as
 * its value does, and the variable. So the least is found with no branch. */
static void set_rank(tbn_elimination *elimination, uint32_t variable, uint32_t fill, double cells) {
    const union {
        float value;
        uint32_t bits;
    } rounded = {(float)cells};
    elimination->variables[variable].weight = cells;
    ranks_of(elimination)[variable] =
        elimination->variables[variable].kept
            ? UINT64_MAX
            : (uint64_t)fill << FILL_SHIFT | (uint64_t)rounded.bits << VARIABLE_BITS | variable;
}

#define FOR_MEMBERS(member, set, words)                                                            \
    for (uint32_t word_ = 0, member; word_ < (words); word_++)                                     \
        for (uint64_t bits_ = (set)[word_];                                                        \
             bits_ && ((member) = 64 * word_ + (uint32_t)__builtin_ctzll(bits_), true);            \
             bits_ &= bits_ - 1)

static void rate(tbn_elimination *elimination, uint32_t variable, bool by_fill) {
    uint32_t members[TBN_MAX_FACTOR_SIZE];
    uint32_t count = 0;
    const uint64_t *own = links_of(elimination, variable);
    const double most = (double)elimination->max_cells;
    double weight = 1;
    uint32_t fill = 0;
    FOR_MEMBERS(member, own, word_count(elimination)) {
        weight *= elimination->variables[member].state_count;
        if (count == TBN_MAX_FACTOR_SIZE || weight > most) {
            set_rank(elimination, variable, UINT16_MAX, INFINITY);
            return;
        }
        members[count++] = member;
    }
    for (uint32_t i = 0; by_fill && i < count; i++) {
        const uint64_t *links = links_of(elimination, members[i]);
        for (uint32_t j = 0; j < i; j++) fill += !(links[members[j] / 64] >> members[j] % 64 & 1);
    }
    set_rank(elimination, variable, fill, weight);
}

static void link_factors(tbn_elimination *elimination) {
    memset(elimination->links, 0,
           elimination->variable_count * word_count(elimination) * sizeof(uint64_t));
    for (uint32_t variable = 0; variable < elimination->variable_count; variable++)
        links_of(elimination, variable)[variable / 64] |= 1ULL << variable % 64;
    for (uint32_t input = 0; input < elimination->input_count; input++) {
        const tbn_factor *factor = &elimination->factors[input];
        for (uint32_t i = 0; i < factor->size; i++) {
            uint64_t *links = links_of(elimination, factor->variables[i]);
            for (uint32_t j = 0; j < factor->size; j++)
                links[factor->variables[j] / 64] |= 1ULL << factor->variables[j] % 64;
        }
    }
}

static uint32_t find_cheapest(const tbn_elimination *elimination) {
    const uint64_t *ranks = ranks_of(elimination);
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0; i < elimination->variable_count; i++) least = TBN_MIN(least, ranks[i]);
    return least % MAX_VARIABLES;
}

/* Links the variable's neighbours to each other, and rates again whatever that can change. */
static void take_out(tbn_elimination *elimination, uint32_t variable, bool by_fill) {
    const size_t words = word_count(elimination);
    uint64_t *neighbours = links_of(elimination, variable);
    uint64_t *changed = links_of(elimination, elimination->variable_count);
    const bool adds_links = ranks_of(elimination)[variable] >> FILL_SHIFT;
    ranks_of(elimination)[variable] = UINT64_MAX;
    neighbours[variable / 64] &= ~(1ULL << variable % 64);
    memcpy(changed, neighbours, words * sizeof *changed);
    FOR_MEMBERS(neighbour, neighbours, words) {
        uint64_t *links = links_of(elimination, neighbour);
        links[variable / 64] &= ~(1ULL << variable % 64);
        for (size_t word = 0; word < words; word++) {
            links[word] |= neighbours[word];
            if (adds_links) changed[word] |= links[word];
        }
    }
    FOR_MEMBERS(member, changed, words) rate(elimination, member, by_fill);
}

/* Returns the cells of all the products, or infinity as soon as one is too large. */
static double order_greedily(tbn_elimination *elimination, bool by_fill) {
    link_factors(elimination);
    for (uint32_t variable = 0; variable < elimination->variable_count; variable++)
        rate(elimination, variable, by_fill);
    double cells = 0;
    for (uint32_t step = 0; step < elimination->step_count; step++) {
        const uint32_t variable = find_cheapest(elimination);
        cells += elimination->variables[variable].weight;
        if (isinf(cells)) break;
        elimination->variables[variable].step = step;
        elimination->steps[step].variable = variable;
        take_out(elimination, variable, by_fill);
    }
    return cells;
}

/* For more variables than a greedy order has time for, as in a long sequence: each goes after the
 * last factor that has it. So many factors count against the cells themselves. */
static tbn_status order_by_last_use(tbn_elimination *elimination) {
    const size_t factors = (size_t)elimination->input_count + elimination->step_count;
    if (factors * sizeof(tbn_factor) / sizeof(double) > elimination->max_cells)
        return TBN_ERROR_LIMIT;
    uint32_t step = elimination->step_count;
    for (uint32_t variable = 0; variable < elimination->variable_count; variable++)
        elimination->variables[variable].step = WAITING;
    for (uint32_t input = elimination->input_count; input-- > 0;) {
        const tbn_factor *factor = &elimination->factors[input];
        for (uint32_t i = 0; i < factor->size; i++) {
            tbn_variable *variable = &elimination->variables[factor->variables[i]];
            if (variable->kept || variable->step != WAITING) continue;
            variable->step = --step;
            elimination->steps[step].variable = factor->variables[i];
        }
    }
    return step == 0 ? TBN_OK : TBN_ERROR_LIMIT;
}

tbn_status tbn_elimination_order(tbn_elimination *elimination) {
    if (elimination->step_count == 0) return TBN_OK;
    if (elimination->variable_count > MAX_VARIABLES) return order_by_last_use(elimination);
    const size_t words =
        (elimination->variable_count + 1) * word_count(elimination) + elimination->variable_count;
    if (!TBN_MAKE_ROOM(elimination->links, elimination->link_capacity, words))
        return TBN_ERROR_MEMORY;
    const double by_weight = order_greedily(elimination, false);
    if (by_weight <= fmin(CHEAP_CELLS, (double)elimination->max_cells / 4)) return TBN_OK;
    const double by_fill = order_greedily(elimination, true);
    if (by_weight < by_fill) order_greedily(elimination, false);
    return isinf(by_fill) && isinf(by_weight) ? TBN_ERROR_LIMIT : TBN_OK;
}
