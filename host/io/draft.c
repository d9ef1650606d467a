#include "io/draft.h"

#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/input.h"

void tbn_draft_locate(const tbn_draft *draft, size_t line) {
    const char *message = tbn_context_message(draft->context);
    if (line > 0)
        tbn_set_message(draft->context, "%s, line %zu: %s", draft->source, line, message);
    else
        tbn_set_message(draft->context, "%s: %s", draft->source, message);
}

tbn_status tbn_draft_check_text(const tbn_draft *draft, const char *text, size_t size) {
    const size_t valid = tbn_utf8_prefix(text, size);
    if (valid == size) return TBN_OK;
    size_t line = draft->line;
    for (size_t i = 0; i < valid; i++) line += text[i] == '\n';
    return TBN_DRAFT_FAIL(draft, line, "the text is not UTF-8; save the file in that encoding");
}

void tbn_draft_clear(tbn_draft *draft) {
    tbn_dictionary_clear(&draft->words);
    free(draft->labels.items);
    free(draft->families.items);
    free(draft->given.items);
    free(draft->variables);
    free(draft->tables);
    free(draft->entries);
    free(draft->numbers);
    free(draft->interventions);
    *draft = (tbn_draft){0};
}

static tbn_status add_word(tbn_draft *draft, tbn_words *list, tbn_range *span, const char *text,
                           size_t length) {
    TBN_TRY(TBN_RESERVE(draft->context, list->items, list->capacity, list->count + 1));
    const uint32_t word = tbn_dictionary_add(&draft->words, text, length);
    if (word == TBN_NO_TEXT) return TBN_NO_MEMORY(draft->context);
    list->items[list->count++] = word;
    span->count++;
    return TBN_OK;
}

tbn_status tbn_draft_set_interventions(tbn_draft *draft, const char *text, size_t length) {
    free(draft->interventions);
    draft->interventions = length ? strndup(text, length) : NULL;
    return draft->interventions || !length ? TBN_OK : TBN_NO_MEMORY(draft->context);
}

tbn_status tbn_draft_add_variable(tbn_draft *draft, const char *text, size_t length) {
    TBN_TRY(TBN_RESERVE(draft->context, draft->variables, draft->variable_capacity,
                        draft->variable_count + 1));
    const uint32_t name = tbn_dictionary_add(&draft->words, text, length);
    if (name == TBN_NO_TEXT) return TBN_NO_MEMORY(draft->context);
    draft->variables[draft->variable_count++] =
        (tbn_draft_variable){name, draft->line, {draft->labels.count, 0}};
    return TBN_OK;
}

tbn_status tbn_draft_add_label(tbn_draft *draft, const char *text, size_t length) {
    return add_word(draft, &draft->labels, &draft->variables[draft->variable_count - 1].labels,
                    text, length);
}

tbn_status tbn_draft_add_table(tbn_draft *draft) {
    TBN_TRY(
        TBN_RESERVE(draft->context, draft->tables, draft->table_capacity, draft->table_count + 1));
    draft->tables[draft->table_count++] =
        (tbn_draft_table){draft->line, {draft->families.count, 0}, {draft->entry_count, 0}};
    return TBN_OK;
}

tbn_status tbn_draft_add_member(tbn_draft *draft, const char *text, size_t length) {
    return add_word(draft, &draft->families, &draft->tables[draft->table_count - 1].family, text,
                    length);
}

tbn_status tbn_draft_add_entry(tbn_draft *draft, tbn_entry_kind kind) {
    TBN_TRY(
        TBN_RESERVE(draft->context, draft->entries, draft->entry_capacity, draft->entry_count + 1));
    draft->entries[draft->entry_count++] =
        (tbn_draft_entry){kind, draft->line, {draft->given.count, 0}, {draft->number_count, 0}, 0};
    draft->tables[draft->table_count - 1].entries.count++;
    return TBN_OK;
}

tbn_status tbn_draft_add_given(tbn_draft *draft, const char *text, size_t length) {
    return add_word(draft, &draft->given, &draft->entries[draft->entry_count - 1].given, text,
                    length);
}

tbn_status tbn_draft_add_number(tbn_draft *draft, double value) {
    TBN_TRY(TBN_RESERVE(draft->context, draft->numbers, draft->number_capacity,
                        draft->number_count + 1));
    draft->numbers[draft->number_count++] = (tbn_draft_number){value, draft->line};
    draft->entries[draft->entry_count - 1].numbers.count++;
    return TBN_OK;
}

tbn_status tbn_draft_add_numbers(tbn_draft *draft, const char *text, size_t length) {
    for (const char *end = text + length; text < end;) {
        if (tbn_is_blank(*text) || *text == ',') {
            draft->line += *text++ == '\n';
            continue;
        }
        char word[128];
        size_t size = 0;
        for (; text < end && !tbn_is_blank(*text) && *text != ',' && size + 1 < sizeof word; text++)
            word[size++] = *text;
        word[size] = '\0';
        double value;
        if (size + 1 == sizeof word || !tbn_decimal_parse(word, &value))
            return TBN_DRAFT_FAIL(draft, draft->line, "expected a probability, and found \"%s\"",
                                  word);
        TBN_TRY(tbn_draft_add_number(draft, value));
    }
    return TBN_OK;
}
