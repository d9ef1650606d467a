/* The readers and writers of models, one format a file. model_file.c chooses among them. */
#ifndef TBN_IO_FORMATS_H
#define TBN_IO_FORMATS_H

#include "io/draft.h"

/* `draft` is empty, and at the line where `text` starts. The text ends in a NUL, and may be
 * changed. The caller destroys `model` even on failure. */
typedef tbn_status tbn_model_reader(tbn_draft *draft, char *text, size_t size, tbn_model **model);
tbn_model_reader tbn_json_read, tbn_bif_read, tbn_xmlbif_read, tbn_arcs_read, tbn_string_read;

typedef tbn_status tbn_model_writer(tbn_context *context, const tbn_model *model, FILE *stream);
tbn_model_writer tbn_json_write, tbn_bif_write, tbn_xmlbif_write, tbn_arcs_write, tbn_string_write,
    tbn_dot_write, tbn_svg_write, tbn_html_write;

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

/* Writes doubles as a JSON array. */
void tbn_json_write_numbers(FILE *stream, const double *values, size_t count);

/* As tbn_svg_write, but without the plots of memories. */
tbn_model_writer tbn_svg_write_graph;

/* Fails unless Graphviz can be run. */
TBN_MUST_CHECK tbn_status tbn_graphviz_check(tbn_context *context);

#endif
