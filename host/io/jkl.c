/* Local scores in the format of Jaakkola et al., which GOBNILP and its kin read: the number of
 * nodes, then for each "name count" and that many lines "score number_of_parents parent...". */
#include <math.h>
#include <string.h>
#include <tallybn/output.h>
#include <tallybn/parent_sets.h>

#include "base/context.h"

/* With eight decimals. Integers print faster than "%f" does, and alike in every locale. */
static void write_score(double score, FILE *stream) {
    double whole;
    const long long fraction = llrint(1e8 * modf(fabs(score), &whole));
    if (whole < 0x1p62)
        fprintf(stream, "%s%lld.%08lld", score < 0 ? "-" : "",
                (long long)whole + fraction / 100000000, fraction % 100000000);
    else
        fprintf(stream, "%.0f.00000000", score);
}

static void write_node(const tbn_parent_sets *sets, uint32_t node, bool numbers, FILE *stream) {
    if (numbers)
        tbn_write_number(stream, node, TBN_ALL_DIGITS);
    else
        fputs_unlocked(tbn_parent_sets_node_name(sets, node), stream);
}

tbn_status tbn_parent_sets_write_jkl(tbn_context *context, const tbn_parent_sets *sets,
                                     bool numbers, FILE *stream) {
    const uint32_t node_count = tbn_parent_sets_node_count(sets);
    for (uint32_t node = 0; node < node_count && !numbers; node++) {
        const char *name = tbn_parent_sets_node_name(sets, node);
        if (!*name || strpbrk(name, " \t\n\v\f\r"))
            return TBN_FAIL(context, TBN_ERROR_INPUT,
                            "a .jkl file cannot hold the name '%s', as names there have no white "
                            "space; --numbers writes numbers in their place",
                            name);
    }
    fprintf(stream, "%u\n", node_count);
    for (uint32_t node = 0; node < node_count && !ferror(stream); node++) {
        const size_t count = tbn_parent_sets_count(sets, node);
        TBN_TRY(tbn_poll(context));
        write_node(sets, node, numbers, stream);
        fprintf(stream, " %zu\n", count);
        for (size_t i = 0; i < count; i++) {
            double score;
            const tbn_family family = tbn_parent_sets_get(sets, node, i, &score);
            write_score(score, stream);
            putc_unlocked(' ', stream);
            tbn_write_number(stream, family.parent_count, TBN_ALL_DIGITS);
            for (uint32_t j = 0; j < family.parent_count; j++) {
                putc_unlocked(' ', stream);
                write_node(sets, family.parents[j], numbers, stream);
            }
            putc_unlocked('\n', stream);
        }
    }
    return TBN_OK;
}
