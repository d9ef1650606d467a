/* Local scores in the format of Jaakkola et al., which GOBNILP and its kin read: the number of
 * nodes, then for each "name count" and that many lines "score number_of_parents parent...". */
#include <string.h>
#include <tallybn/parent_sets.h>

#include "base/context.h"
#include "base/decimal.h"

static void write_node(const tbn_parent_sets *sets, uint32_t node, bool numbers, FILE *stream) {
    if (numbers)
        fprintf(stream, "%u", node);
    else
        fputs(tbn_parent_sets_node_name(sets, node), stream);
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
        const locale_t before = tbn_enter_c_locale();
        for (size_t i = 0; i < count; i++) {
            double score;
            const tbn_family family = tbn_parent_sets_get(sets, node, i, &score);
            fprintf(stream, "%.8f %u", score, family.parent_count);
            for (uint32_t j = 0; j < family.parent_count; j++) {
                putc(' ', stream);
                write_node(sets, family.parents[j], numbers, stream);
            }
            putc('\n', stream);
        }
        tbn_leave_locale(before);
    }
    return TBN_OK;
}
