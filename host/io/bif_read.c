/* BIF 0.15, as JavaBayes, bnlearn, pgmpy and aGrUM write it. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/formats.h"

typedef struct parser {
    tbn_draft *draft;
    const char *at;
} parser;

/* Just past the quoted text that opens at `at`, or past that one byte. Quotes end with their line.
 */
static const char *step(const char *at) {
    if (*at != '"') return at + 1;
    const char *end = at + 1 + strcspn(at + 1, "\"\n");
    return *end == '"' ? end + 1 : at + 1;
}

/* The length of the comment that opens at `at`, or 0. */
static size_t comment_length(const char *at) {
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*')) return 0;
    if (at[1] == '/') return strcspn(at, "\r\n");
    const char *end = strstr(at + 2, "*/");
    return end ? (size_t)(end + 2 - at) : strlen(at);
}

/* An address in a property has two slashes too, after a colon. */
static void blank_comments(char *text) {
    for (size_t i = 0; text[i += strcspn(text + i, "\"/")];) {
        const size_t end = i + (i > 0 && text[i - 1] == ':' ? 0 : comment_length(text + i));
        if (end == i) i = (size_t)(step(text + i) - text);
        for (; i < end; i++)
            if (text[i] != '\n') text[i] = ' ';
    }
}

/* The first of `bytes` outside quotes, or the end of the text. */
static const char *find(const char *at, const char *bytes) {
    while (!strchr(bytes, *at)) at = step(at);
    return at;
}

static void move_to(parser *self, const char *place) {
    for (; self->at < place; self->at++) self->draft->line += *self->at == '\n';
}

static void skip_blanks(parser *self) {
    while (tbn_is_blank(*self->at)) move_to(self, self->at + 1);
}

static bool starts_with_keyword(const char *at, const char *keyword) {
    const size_t length = strlen(keyword);
    return strncasecmp(at, keyword, length) == 0 &&
           (tbn_is_blank(at[length]) || strchr("\"([{", at[length]));
}

static bool take_keyword(parser *self, const char *keyword) {
    skip_blanks(self);
    if (!starts_with_keyword(self->at, keyword)) return false;
    self->at += strlen(keyword);
    return true;
}

static bool take(parser *self, char byte) {
    skip_blanks(self);
    if (*self->at != byte) return false;
    self->at++;
    return true;
}

static tbn_status expected(parser *self, const char *what) {
    if (!*self->at)
        return TBN_DRAFT_FAIL(self->draft, self->draft->line, "expected %s, but the file ends",
                              what);
    const int length = (int)TBN_MIN(strcspn(self->at, " \t\r\n"), 80);
    return TBN_DRAFT_FAIL(self->draft, self->draft->line, "expected %s, and found \"%.*s\"", what,
                          length, self->at);
}

static tbn_status expect(parser *self, const char *quoted_byte) {
    return take(self, quoted_byte[1]) ? TBN_OK : expected(self, quoted_byte);
}

static tbn_status take_word(parser *self, const char *end, tbn_word_taker *taker) {
    const char *start = self->at;
    const char *stop = end;
    tbn_trim_blanks(&start, &stop);
    move_to(self, start);
    if (start == stop) return expected(self, "a name");
    const size_t quotes = *start == '"' && stop - start > 1 && step(start) == stop;
    const tbn_status status =
        taker(self->draft, start + quotes, (size_t)(stop - start) - 2 * quotes);
    move_to(self, end);
    return status;
}

/* Items stand between commas, and may then hold spaces, as bnlearn leaves them. A list with no
 * comma is split at white space, unless all of it is a name that has been declared. */
static tbn_status take_list(parser *self, const char *end, tbn_word_taker *taker) {
    const char *start = self->at;
    const char *stop = end;
    tbn_trim_blanks(&start, &stop);
    const char *comma = start;
    while (comma < stop && *comma != ',') comma = step(comma);
    const bool by_commas =
        comma < stop ||
        tbn_dictionary_find(&self->draft->words, start, (size_t)(stop - start)) != TBN_NO_TEXT;
    for (skip_blanks(self); self->at < stop; skip_blanks(self)) {
        const char *next = self->at;
        while (next < stop && (by_commas ? *next != ',' : !tbn_is_blank(*next))) next = step(next);
        TBN_TRY(take_word(self, next, taker));
        if (next < stop) move_to(self, next + 1);
    }
    return TBN_OK;
}

/* Finds the last closing bracket before any of `limits`, since names may hold brackets. */
static tbn_status find_closing(parser *self, const char *limits, const char **closing) {
    *closing = memrchr(self->at, ')', (size_t)(find(self->at, limits) - self->at));
    return *closing ? TBN_OK
                    : TBN_DRAFT_FAIL(self->draft, self->draft->line, "a '(' is not closed");
}

/* Some writers leave the semicolon out. */
static void skip_property(parser *self) {
    const char *end = find(self->at, ";{}");
    while (*end == '{') {
        end = find(end, "}");
        end = find(end + (*end != '\0'), ";{}");
    }
    move_to(self, end + (*end == ';'));
}

static tbn_status parse_type(parser *self) {
    tbn_draft *draft = self->draft;
    if (!take_keyword(self, "discrete")) return expected(self, "\"discrete\"");
    TBN_TRY(expect(self, "'['"));
    skip_blanks(self);
    char *end;
    const size_t declared = strtoul(self->at, &end, 10);
    move_to(self, end);
    TBN_TRY(expect(self, "']'"));
    TBN_TRY(expect(self, "'{'"));
    const char *closing = find(self->at, ";}");
    if (declared == 1)
        TBN_TRY(take_word(self, closing, tbn_draft_add_label));
    else
        TBN_TRY(take_list(self, closing, tbn_draft_add_label));
    TBN_TRY(expect(self, "'}'"));
    const size_t listed = draft->variables[draft->variable_count - 1].labels.count;
    if (listed != declared)
        return TBN_DRAFT_FAIL(draft, draft->line, "%zu states are declared, and %zu are listed",
                              declared, listed);
    take(self, ';');
    return TBN_OK;
}

static tbn_status parse_variable(parser *self) {
    skip_blanks(self);
    TBN_TRY(take_word(self, find(self->at, "{\n"), tbn_draft_add_variable));
    TBN_TRY(expect(self, "'{'"));
    while (!take(self, '}')) {
        if (take_keyword(self, "property"))
            skip_property(self);
        else if (take_keyword(self, "type"))
            TBN_TRY(parse_type(self));
        else
            return expected(self, "\"type\", \"property\" or '}'");
    }
    return TBN_OK;
}

static tbn_status parse_entry(parser *self) {
    if (take(self, '(')) {
        const char *closing;
        TBN_TRY(tbn_draft_add_entry(self->draft, TBN_ENTRY_ROW));
        /* Its own line comes first, lest a lost semicolon make one row of two. */
        if (find_closing(self, ";}\n", &closing) != TBN_OK)
            TBN_TRY(find_closing(self, ";}", &closing));
        TBN_TRY(take_list(self, closing, tbn_draft_add_given));
        TBN_TRY(expect(self, "')'"));
    } else if (take_keyword(self, "table")) {
        TBN_TRY(tbn_draft_add_entry(self->draft, TBN_ENTRY_CHILD_SLOWEST));
    } else if (take_keyword(self, "default")) {
        TBN_TRY(tbn_draft_add_entry(self->draft, TBN_ENTRY_DEFAULT));
    } else {
        return expected(self, "'(', \"table\", \"default\" or '}'");
    }
    const size_t length = strcspn(self->at, ";}(");
    TBN_TRY(tbn_draft_add_numbers(self->draft, self->at, length));
    self->at += length;
    return *self->at == '}' ? TBN_OK : expect(self, "';'");
}

static tbn_status parse_probability(parser *self) {
    const char *closing;
    TBN_TRY(tbn_draft_add_table(self->draft));
    TBN_TRY(expect(self, "'('"));
    TBN_TRY(find_closing(self, "{;", &closing));
    const char *bar = find(self->at, "|{;");
    if (bar < closing) {
        TBN_TRY(take_word(self, bar, tbn_draft_add_member));
        self->at++;
    }
    TBN_TRY(take_list(self, closing, tbn_draft_add_member));
    TBN_TRY(expect(self, "')'"));
    TBN_TRY(expect(self, "'{'"));
    while (!take(self, '}')) {
        if (take_keyword(self, "property"))
            skip_property(self);
        else
            TBN_TRY(parse_entry(self));
    }
    return TBN_OK;
}

static tbn_status parse_network(parser *self) {
    move_to(self, find(self->at, "{"));
    TBN_TRY(expect(self, "'{'"));
    while (take_keyword(self, "property")) skip_property(self);
    return expect(self, "'}'");
}

bool tbn_is_bif(const char *text) {
    return comment_length(text) > 0 ||
           ((starts_with_keyword(text, "network") || starts_with_keyword(text, "variable") ||
             starts_with_keyword(text, "probability")) &&
            strchr(text, '{'));
}

tbn_status tbn_bif_read(tbn_draft *draft, char *text, size_t size, tbn_model **model) {
    static const char key[] = "// " TBN_INTERVENTIONS_KEY;
    const char *column = memmem(text, strcspn(text, "}"), key, strlen(key));
    if (column) {
        column += strlen(key);
        TBN_TRY(tbn_draft_set_interventions(draft, column, strcspn(column, "\r\n")));
    }
    blank_comments(text);
    parser self = {draft, text};
    for (skip_blanks(&self); self.at < text + size; skip_blanks(&self)) {
        if (take_keyword(&self, "variable"))
            TBN_TRY(parse_variable(&self));
        else if (take_keyword(&self, "probability"))
            TBN_TRY(parse_probability(&self));
        else if (take_keyword(&self, "network"))
            TBN_TRY(parse_network(&self));
        else if (!take(&self, ';'))
            return expected(&self, "\"variable\" or \"probability\"");
    }
    return tbn_draft_build(draft, model);
}
