/* A list of arcs: two names a line, or any table whose header names the two ends. */
#include "io/arcs.h"

#include <stdlib.h>
#include <string.h>

#include <tallybn/output.h>

#include "base/memory.h"
#include "io/csv_guard.h"
#include "io/formats.h"

enum { MOST_FIELDS = 16 };

typedef struct record {
    size_t line;
    const char *separator;
    size_t count; /* less empty fields at the end */
    const char *fields[MOST_FIELDS];
} record;

typedef struct arc_reader {
    tbn_draft *draft;
    const tbn_arc_list *list;
    char *at;
    size_t from, to, probability; /* the fields that hold them */
    size_t width;                 /* most fields in a line */
    const char *separator;        /* the header's; with none, each line has its own */
    bool open_quote;              /* the last field ran to the end of the text */
} arc_reader;

/* The first of these that the line has outside quotes. */
static const char *find_separator(const char *line) {
    static const char *const separators[] = {"\t", ";", ",", "->", " "};
    size_t best = TBN_COUNT_OF(separators) - 1;
    for (bool quoted = false; *line && (quoted || !strchr("\r\n", *line)); line++) {
        quoted ^= *line == '"';
        for (size_t i = 0; !quoted && i < best; i++)
            if (strncmp(line, separators[i], strlen(separators[i])) == 0) best = i;
    }
    return separators[best];
}

/* Unquotes the field at `at` in place, and leaves `at` on what ends it. Returns its own end. */
static char *scan_field(arc_reader *self, const char *separator, char **field) {
    char *at = self->at + strspn(self->at, *separator == '\t' ? " " : " \t");
    char *end = *field = at;
    self->open_quote = *at == '"';
    if (self->open_quote) {
        for (at++; *at && (*at != '"' || (self->open_quote = *++at == '"')); at++) {
            self->draft->line += *at == '\n';
            *end++ = *at;
        }
    }
    const char *quoted_end = end;
    while (*at && !strchr("\r\n", *at) && strncmp(at, separator, strlen(separator)) != 0)
        *end++ = *at++;
    while (end > quoted_end && strchr(" \t", end[-1])) end--;
    self->at = at;
    return end;
}

static void read_record(arc_reader *self, record *row) {
    const char *separator = self->separator ? self->separator : find_separator(self->at);
    *row = (record){.line = self->draft->line, .separator = separator};
    for (size_t count = 1;; count++) {
        char *field;
        char *end = scan_field(self, separator, &field);
        const bool last = strchr("\r\n", *self->at);
        self->at += !last                               ? strlen(separator)
                    : strncmp(self->at, "\r\n", 2) == 0 ? 2
                                                        : *self->at != '\0';
        *end = '\0';
        if (count <= MOST_FIELDS)
            row->fields[count - 1] = field + tbn_csv_has_guard(field, strlen(field));
        if (*field) row->count = count;
        if (last) break;
    }
    self->draft->line++;
}

/* The first field with this title, or MOST_FIELDS. */
static size_t find_title(const record *row, const char *title) {
    for (size_t field = 0; field < row->count; field++)
        if (strcasecmp(row->fields[field], title) == 0) return field;
    return MOST_FIELDS;
}

static bool take_header(arc_reader *self, const record *row, bool after_arc) {
    static const char *const titles[][2] = {
        {"from", "to"}, {"source", "target"}, {"parent", "child"}, {"cause", "effect"}};
    for (size_t i = 0; i < TBN_COUNT_OF(titles) && row->count <= MOST_FIELDS; i++) {
        const size_t from = find_title(row, titles[i][0]), to = find_title(row, titles[i][1]);
        const size_t probability = TBN_MIN(find_title(row, "probability"), find_title(row, "prob"));
        if (TBN_MAX(from, to) == MOST_FIELDS || (after_arc && probability == MOST_FIELDS)) continue;
        self->from = from;
        self->to = to;
        self->probability = probability;
        self->width = row->count;
        self->separator = row->separator;
        return true;
    }
    return false;
}

/* Whatever stands above a header is a title, but two names right after an arc are not a header.
 * With none, reading starts at the top again. */
static tbn_status find_header(arc_reader *self, size_t size) {
    enum { MOST_TITLE_LINES = 8 };
    char *text = self->at;
    char *copy = self->at = strndup(text, size);
    if (!copy) return TBN_NO_MEMORY(self->draft->context);
    const size_t line = self->draft->line;
    bool found = false;
    record row = {0};
    for (size_t i = 0; i < MOST_TITLE_LINES && !found; i++) {
        const bool after_arc = row.count == self->width;
        read_record(self, &row);
        found = take_header(self, &row, after_arc);
    }
    self->at = found ? text + (self->at - copy) : text;
    if (!found) self->draft->line = line;
    free(copy);
    return TBN_OK;
}

static tbn_status take_line(const arc_reader *self, const record *row) {
    const tbn_arc_list *list = self->list;
    if (row->count > self->width || row->count <= TBN_MAX(self->from, self->to))
        return TBN_DRAFT_FAIL(self->draft, row->line,
                              "expected the two ends of an arc, and found %zu %s. %s", row->count,
                              row->count == 1 ? "field" : "fields", list->expected);
    tbn_arc_line arc = {row->line, row->fields[self->from], row->fields[self->to], NULL};
    if (!*arc.from || !*arc.to)
        return TBN_DRAFT_FAIL(self->draft, row->line, "an end of the arc is empty");
    if (list->with_probability) {
        if (row->count <= self->probability)
            return TBN_DRAFT_FAIL(self->draft, row->line, "the arc has no probability. %s",
                                  list->expected);
        arc.probability = row->fields[self->probability];
    }
    return list->take(list->data, &arc);
}

tbn_status tbn_arc_list_read(tbn_draft *draft, char *text, size_t size, const tbn_arc_list *list) {
    arc_reader self = {.draft = draft,
                       .list = list,
                       .at = text,
                       .to = 1,
                       .probability = 2,
                       .width = 2 + list->with_probability};
    TBN_TRY(find_header(&self, size));
    while (self.at < text + size) {
        record row;
        read_record(&self, &row);
        if (self.open_quote) return TBN_DRAFT_FAIL(draft, row.line, "a quote is not closed");
        if (row.count > 0) TBN_TRY(take_line(&self, &row));
    }
    return TBN_OK;
}

typedef struct graph_reader {
    tbn_draft *draft; /* its words are the nodes */
    tbn_arc *arcs;
    size_t arc_count, arc_capacity;
} graph_reader;

static tbn_status take_arc(void *data, const tbn_arc_line *ends) {
    graph_reader *self = data;
    tbn_draft *draft = self->draft;
    tbn_arc arc = {.from = tbn_dictionary_add(&draft->words, ends->from, strlen(ends->from))};
    arc.to = tbn_dictionary_add(&draft->words, ends->to, strlen(ends->to));
    if (arc.from == TBN_NO_TEXT || arc.to == TBN_NO_TEXT) return TBN_NO_MEMORY(draft->context);
    TBN_TRY(TBN_RESERVE(draft->context, self->arcs, self->arc_capacity, self->arc_count + 1));
    self->arcs[self->arc_count++] = arc;
    return TBN_OK;
}

tbn_status tbn_arcs_read(tbn_draft *draft, char *text, size_t size, tbn_model **model) {
    graph_reader self = {.draft = draft};
    const tbn_arc_list list = {.expected = "A network is JSON, BIF, XMLBIF, a string like "
                                           "[A][B|A], or a list with the columns from and to",
                               .take = take_arc,
                               .data = &self};
    const char **names = NULL;
    tbn_graph *graph = NULL;
    tbn_status status;
    TBN_TRY_GOTO(tbn_arc_list_read(draft, text, size, &list));
    TBN_TRY_GOTO(TBN_ALLOCATE(draft->context, names, draft->words.count));
    for (uint32_t node = 0; node < draft->words.count; node++)
        names[node] = tbn_dictionary_text(&draft->words, node);
    status = tbn_graph_create(draft->context, names, draft->words.count, self.arcs, self.arc_count,
                              &graph);
    if (status != TBN_OK) tbn_draft_locate(draft, 0);
    if (status == TBN_OK) status = tbn_model_create(draft->context, graph, model);
    if (status == TBN_OK) (*model)->arcs_only = true;
done:
    tbn_graph_destroy(graph);
    free((void *)names);
    free(self.arcs);
    return status;
}

tbn_status tbn_arcs_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    (void)context;
    const tbn_graph *graph = model->graph;
    fputs("from,to\n", stream);
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        tbn_csv_write_field(stream, graph->names[graph->arcs[i].from], ',');
        putc(',', stream);
        tbn_csv_write_field(stream, graph->names[graph->arcs[i].to], ',');
        putc('\n', stream);
    }
    return TBN_OK;
}
