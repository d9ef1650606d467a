/* XMLBIF 0.3, and the 0.2 of early JavaBayes, which has other names and transposed tables. */
#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/formats.h"

typedef struct parser {
    tbn_draft *draft;
    XML_Parser expat;
    size_t lines_before;
    tbn_status status;
    enum { OUTSIDE, IN_VARIABLE, IN_TABLE, IN_ENTRY } place; /* a variable opens with its name */
    bool named;
    tbn_entry_kind whole_kind;
    char *text; /* since the last tag */
    size_t length, capacity;
} parser;

static bool is(const char *tag, const char *name) {
    return strcasecmp(tag, name) == 0;
}

static void note_status(parser *self, tbn_status status) {
    if (status == TBN_OK) return;
    self->status = status;
    XML_StopParser(self->expat, XML_FALSE);
}

static tbn_status open_element(parser *self, const char *tag, const char **attributes) {
    tbn_draft *draft = self->draft;
    const bool table = is(tag, "DEFINITION") || is(tag, "PROBABILITY");
    if (table || is(tag, "VARIABLE")) {
        for (; *attributes; attributes += 2)
            if (is(attributes[0], "TYPE") &&
                (is(attributes[1], "decision") || is(attributes[1], "utility")))
                return TBN_DRAFT_FAIL(
                    draft, draft->line,
                    "a %s node belongs to an influence diagram, not to a Bayesian network",
                    attributes[1]);
        self->place = table ? IN_TABLE : IN_VARIABLE;
        self->named = false;
        self->whole_kind =
            is(tag, "DEFINITION") ? TBN_ENTRY_CHILD_FASTEST : TBN_ENTRY_CHILD_SLOWEST;
        return table ? tbn_draft_add_table(draft) : TBN_OK;
    }
    if (self->place != IN_TABLE || !(is(tag, "ENTRY") || is(tag, "DEFAULT"))) return TBN_OK;
    self->place = IN_ENTRY;
    return tbn_draft_add_entry(draft, is(tag, "ENTRY") ? TBN_ENTRY_ROW : TBN_ENTRY_DEFAULT);
}

/* What takes the text of an element, or NULL if it is not a name or a label. */
static tbn_word_taker *find_taker(const parser *self, const char *tag) {
    switch (self->place) {
    case IN_VARIABLE:
        if (is(tag, "NAME")) return tbn_draft_add_variable;
        return is(tag, "OUTCOME") || is(tag, "VALUE") ? tbn_draft_add_label : NULL;
    case IN_TABLE: return is(tag, "FOR") || is(tag, "GIVEN") ? tbn_draft_add_member : NULL;
    case IN_ENTRY: return is(tag, "VALUE") ? tbn_draft_add_given : NULL;
    default: return NULL;
    }
}

static tbn_status close_element(parser *self, const char *tag) {
    tbn_draft *draft = self->draft;
    const char *start = self->text ? self->text : "";
    const char *end = start + self->length;
    if (is(tag, "VARIABLE") || is(tag, "DEFINITION") || is(tag, "PROBABILITY"))
        self->place = OUTSIDE;
    if (self->place == IN_ENTRY && (is(tag, "ENTRY") || is(tag, "DEFAULT"))) self->place = IN_TABLE;
    if (self->place >= IN_TABLE && is(tag, "TABLE")) {
        if (self->place == IN_TABLE) TBN_TRY(tbn_draft_add_entry(draft, self->whole_kind));
        return tbn_draft_add_numbers(draft, start, self->length);
    }
    const size_t key = strlen(TBN_INTERVENTIONS_KEY);
    if (self->place == OUTSIDE && is(tag, "PROPERTY") && self->length > key &&
        memcmp(start, TBN_INTERVENTIONS_KEY, key) == 0)
        return tbn_draft_set_interventions(draft, start + key, self->length - key);
    tbn_word_taker *taker = find_taker(self, tag);
    if (!taker) return TBN_OK;
    const bool name = is(tag, "NAME") || is(tag, "FOR");
    if (name && self->named) return TBN_DRAFT_FAIL(draft, draft->line, "a second <%s>", tag);
    self->named |= name;
    tbn_trim_blanks(&start, &end);
    if (!self->named && self->place == IN_VARIABLE)
        return TBN_DRAFT_FAIL(draft, draft->line, "<%s> comes before <NAME>", tag);
    TBN_TRY(taker(draft, start, (size_t)(end - start)));
    if (!is(tag, "FOR")) return TBN_OK;
    /* The child may follow its parents. */
    const tbn_range family = draft->tables[draft->table_count - 1].family;
    uint32_t *members = draft->families.items + family.first;
    const uint32_t child = members[family.count - 1];
    memmove(members + 1, members, (family.count - 1) * sizeof *members);
    members[0] = child;
    return TBN_OK;
}

static void on_start(void *data, const char *tag, const char **attributes) {
    parser *self = data;
    self->length = 0;
    self->draft->line = self->lines_before + XML_GetCurrentLineNumber(self->expat);
    if (self->status == TBN_OK) note_status(self, open_element(self, tag, attributes));
}

static void on_end(void *data, const char *tag) {
    parser *self = data;
    if (self->status == TBN_OK) note_status(self, close_element(self, tag));
}

static void on_text(void *data, const char *text, int length) {
    parser *self = data;
    const size_t total = self->length + (size_t)length;
    note_status(self, TBN_RESERVE(self->draft->context, self->text, self->capacity, total));
    if (self->status != TBN_OK) return;
    memcpy(self->text + self->length, text, (size_t)length);
    self->length = total;
}

/* XMLBIF has no use for entities of a file's own, which could name other files or multiply. */
static void refuse_entity(void *data, const char *name, int is_parameter) {
    parser *self = data;
    const size_t line = self->lines_before + XML_GetCurrentLineNumber(self->expat);
    note_status(self,
                TBN_DRAFT_FAIL(self->draft, line,
                               "the XML entity %c%s; is not read; write its text in its place",
                               is_parameter ? '%' : '&', name));
}

static void on_entity(void *data, const char *name, int is_parameter, const char *value, int length,
                      const char *base, const char *system, const char *public,
                      const char *notation) {
    (void)value, (void)length, (void)base, (void)system, (void)public, (void)notation;
    refuse_entity(data, name, is_parameter);
}

tbn_status tbn_xmlbif_read(tbn_draft *draft, char *text, size_t size, tbn_model **model) {
    /* JavaBayes wrote its declaration in capitals, before XML forbade that. */
    if (strncmp(text, "<?XML", 5) == 0) text[2] = '_';
    parser self = {
        .draft = draft, .expat = XML_ParserCreate(NULL), .lines_before = draft->line - 1};
    if (!self.expat) return TBN_NO_MEMORY(draft->context);
    XML_SetUserData(self.expat, &self);
    XML_SetElementHandler(self.expat, on_start, on_end);
    XML_SetCharacterDataHandler(self.expat, on_text);
    XML_SetEntityDeclHandler(self.expat, on_entity);
    XML_SetSkippedEntityHandler(self.expat, refuse_entity);
    const bool parsed = XML_Parse(self.expat, text, (int)size, XML_TRUE) == XML_STATUS_OK;
    if (XML_GetErrorCode(self.expat) == XML_ERROR_NO_MEMORY)
        self.status = TBN_NO_MEMORY(draft->context);
    if (!parsed && self.status == TBN_OK)
        self.status =
            TBN_DRAFT_FAIL(draft, self.lines_before + XML_GetCurrentLineNumber(self.expat),
                           "bad XML: %s", XML_ErrorString(XML_GetErrorCode(self.expat)));
    XML_ParserFree(self.expat);
    free(self.text);
    TBN_TRY(self.status);
    return tbn_draft_build(draft, model);
}
