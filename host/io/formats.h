/* The readers and writers of models, one format a file. model_file.c chooses among them. */
#ifndef TBN_IO_FORMATS_H
#define TBN_IO_FORMATS_H

#include "io/draft.h"

/* `draft` is empty, and at the line where `text` starts. The text ends in a NUL, and may be
 * changed. The caller destroys `model` even on failure. */
typedef tbn_status tbn_model_reader(tbn_draft *draft, char *text, size_t size, tbn_model **model);

typedef tbn_status tbn_model_writer(tbn_context *context, const tbn_model *model, FILE *stream);

enum {
    TBN_HOLDS_MEMORIES = 1,
    TBN_NEEDS_UNROLLING = 2,     /* it cannot hold a dynamic model */
    TBN_LOSES_INTERVENTIONS = 4, /* it cannot name their column */
    TBN_IS_PICTURE = 8,          /* it is not read */
    TBN_NEEDS_GRAPHVIZ = 16
};

typedef struct tbn_file_format {
    const char *extensions[3];
    const char *hint;       /* NULL, or what the first extension stands for, if that is not plain */
    tbn_model_reader *read; /* if a file's name decides; NULL if choose_reader knows its content */
    unsigned traits;
} tbn_file_format;

/* X(NAME, fields of its tbn_file_format). A row's index is its tbn_format, so new ones go last. A
 * file defines tbn_NAME_write, and tbn_NAME_read unless it is a picture. */
/* clang-format off */
#define TBN_FORMATS(X) \
    X(json, {".json"}, .traits = TBN_HOLDS_MEMORIES) \
    X(bif, {".bif"}, .traits = TBN_NEEDS_UNROLLING) \
    X(xmlbif, {".xmlbif", ".bifxml", ".xml"}, .traits = TBN_NEEDS_UNROLLING) \
    X(arcs, {".csv"}, .hint = "arcs", .read = tbn_arcs_read, .traits = TBN_LOSES_INTERVENTIONS) \
    X(string, {".txt"}, .hint = "a model string", .traits = TBN_LOSES_INTERVENTIONS) \
    X(dot, {".dot", ".gv"}, .traits = TBN_HOLDS_MEMORIES | TBN_IS_PICTURE) \
    X(svg, {".svg"}, .traits = TBN_HOLDS_MEMORIES | TBN_IS_PICTURE | TBN_NEEDS_GRAPHVIZ) \
    X(html, {".html", ".htm"}, .traits = TBN_HOLDS_MEMORIES | TBN_IS_PICTURE | TBN_NEEDS_GRAPHVIZ)
/* clang-format on */

#define TBN_DECLARE_FORMAT(name, ...)                                                              \
    tbn_model_reader tbn_##name##_read;                                                            \
    tbn_model_writer tbn_##name##_write;
TBN_FORMATS(TBN_DECLARE_FORMAT)

/* The column of interventions follows this: in a comment of BIF, whose properties aGrUM does not
 * take in quotes, and in a property of XMLBIF. */
#define TBN_INTERVENTIONS_KEY "interventions = "

/* Says that a file lacks the model's column of interventions, if there is one. */
void tbn_notice_lost_interventions(tbn_context *context, const tbn_model *model);

/* Whether `text`, which starts with no white space, opens as a BIF file does. */
bool tbn_is_bif(const char *text);

/* As tbn_json_write, but with only the `most_rows` heaviest rows of each table. */
TBN_MUST_CHECK tbn_status tbn_json_write_part(tbn_context *context, const tbn_model *model,
                                              size_t most_rows, FILE *stream);

/* As tbn_svg_write, but without the plots of memories. */
tbn_model_writer tbn_svg_write_graph;

/* Fails unless Graphviz can be run. */
TBN_MUST_CHECK tbn_status tbn_graphviz_check(tbn_context *context);

#endif
