#include "table/spelling.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "base/text.h"

const char *const tbn_missing_marks[TBN_MISSING_MARK_COUNT] = {"NA", "N/A", "NaN", "?"};

bool tbn_label_needs_guard(const char *label) {
    while (*label == '\'') label++;
    for (size_t at = 0; at < TBN_MISSING_MARK_COUNT; at++)
        if (*label == *tbn_missing_marks[at] && strcmp(label, tbn_missing_marks[at]) == 0)
            return true;
    return false;
}

const char *tbn_label_of_cell(const char *cell) {
    return cell + (*cell == '\'' && tbn_label_needs_guard(cell));
}

static size_t no_break_space(const char *text) {
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

void tbn_trim(const char **start, const char **end) {
    for (size_t step = 1; *start < *end && step > 0; *start += step)
        step = tbn_is_blank(**start) ? 1 : *end - *start > 1 ? no_break_space(*start) : 0;
    for (size_t step = 1; *start < *end && step > 0; *end -= step)
        step = tbn_is_blank((*end)[-1]) ? 1 : *end - *start > 1 ? no_break_space(*end - 2) : 0;
}

static bool is_ascii(const char *start, const char *end) {
    while (start < end && (unsigned char)*start < 0x80) start++;
    return start == end;
}

/* Text that is not UTF-8, as a caller's may be, is copied as it is. */
static char *rewrite(const char *start, const char *end, utf8proc_option_t options,
                     tbn_scratch *scratch) {
    const size_t length = (size_t)(end - start);
    utf8proc_uint8_t *mapped = NULL;
    if (!is_ascii(start, end) &&
        utf8proc_map((const utf8proc_uint8_t *)start, end - start, &mapped,
                     options | UTF8PROC_STABLE | UTF8PROC_COMPOSE) == UTF8PROC_ERROR_NOMEM)
        return NULL;
    if (mapped || length >= scratch->capacity) {
        free(scratch->text);
        scratch->text = mapped ? (char *)mapped : malloc(length + 1);
        scratch->capacity = scratch->text && !mapped ? length + 1 : 0;
    }
    if (scratch->text && !mapped) *(char *)mempcpy(scratch->text, start, length) = '\0';
    return scratch->text;
}

const char *tbn_spelling_clean(const char *text, tbn_scratch *scratch) {
    const char *start = text, *end = text + strlen(text);
    tbn_trim(&start, &end);
    return !*end && is_ascii(start, end) ? start : rewrite(start, end, 0, scratch);
}

size_t tbn_plain_length(const char *text) {
    const char *digits = text + (*text == '-'), *point = digits;
    while (tbn_is_digit(*point)) point++;
    const size_t zeros = point > digits && *point == '.' ? strspn(point + 1, "0") : 0;
    return zeros > 0 && !point[1 + zeros] ? (size_t)(point - text) : strlen(text);
}

const char *tbn_spelling_key(const char *text, tbn_scratch *scratch) {
    char *key =
        rewrite(text, text + strlen(text),
                UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_LUMP | UTF8PROC_IGNORE, scratch);
    if (!key) return NULL;
    size_t length = 0;
    for (const char *at = key; *at; at++) {
        if (tbn_is_blank(at[0]) && tbn_is_blank(at[1])) continue;
        key[length++] = (char)(tbn_is_blank(*at)          ? ' '
                               : *at >= 'A' && *at <= 'Z' ? *at + 'a' - 'A'
                                                          : *at);
    }
    key[length > 1 && key[length - 1] == '.' ? length - 1 : length] = '\0';
    return key;
}

static bool same_letter(char a, char b) {
    return a == b || ((a ^ b) == 'a' - 'A' && (a | b) >= 'a' && (a | b) <= 'z');
}

/* Whether `slips` insertions, deletions, replacements or swaps can turn one text into the other. */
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
