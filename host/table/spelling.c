#include "table/spelling.h"

#include <string.h>

#include "base/memory.h"

static bool same_letter(char a, char b) {
    return a == b || ((a ^ b) == 'a' - 'A' && (a | b) >= 'a' && (a | b) <= 'z');
}

/* Whether `slips` insertions, deletions, replacements or swaps can turn one text into the other. */
// NOLINTNEXTLINE(misc-no-recursion): only as deep as `slips`
static bool within(const char *a, const char *b, size_t slips) {
    for (; *a && same_letter(*a, *b); a++) b++;
    if (!*a || !*b) return strlen(a) + strlen(b) <= slips;
    if (slips-- == 0) return false;
    return within(a + 1, b, slips) || within(a, b + 1, slips) || within(a + 1, b + 1, slips) ||
           (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) && within(a + 2, b + 2, slips));
}

const char *tbn_near_miss(const tbn_dictionary *known, const char *text) {
    const size_t most = TBN_MIN(2, (strlen(text) + 1) / 3);
    for (size_t slips = 0; slips <= most; slips++)
        for (uint32_t number = 0; number < known->count; number++)
            if (within(tbn_dictionary_text(known, number), text, slips))
                return tbn_dictionary_text(known, number);
    return NULL;
}

tbn_status tbn_fail_unknown_column(tbn_context *context, const tbn_dictionary *names,
                                   const char *name) {
    const char *near = tbn_near_miss(names, name);
    if (!near) return TBN_FAIL(context, TBN_ERROR_INPUT, "there is no column \"%s\"", name);
    return TBN_FAIL(context, TBN_ERROR_INPUT, "there is no column \"%s\"; did you mean \"%s\"?",
                    name, near);
}
