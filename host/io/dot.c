/* Graphviz's DOT. Node i has the id node-i, arc i the id arc-i, and input k of node i's memory the
 * id recall-i-k, which the page relies on. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/formats.h"
#include "io/slices.h"

enum { LINE_BYTES = 22, LABEL_HEAD = 40, LABEL_TAIL = 44, MANY_ARCS = 150, MANY_NODES = 500 };
enum { STRING_BYTES = 2048 };

/* Graphviz reads entities and backslash codes in a string, and at most 16 KiB of it on one line. It
 * copies U+FFFE and U+FFFF into SVG, which cannot hold them. */
static void write_escaped(FILE *stream, const char *text, const char *end) {
    for (const char *line = text; text < end; text++) {
        const unsigned char byte = (unsigned char)*text;
        if (text - line >= STRING_BYTES && (byte & 0xc0) != 0x80) {
            fputs("\\\n", stream);
            line = text;
        }
        if (byte == 0xef && text[1] == '\xbf' && (unsigned char)text[2] >= 0xbe)
            fputs(*(text += 2) == '\xbe' ? "U+FFFE" : "U+FFFF", stream);
        else if (byte == '&')
            fputs("&amp;", stream);
        else if (byte == '"' || byte == '\\')
            fprintf(stream, "\\%c", byte);
        else if (byte < ' ') /* as its sign among Unicode's control pictures */
            fprintf(stream, "\xe2\x90%c", 0x80 + byte);
        else
            putc(byte, stream);
    }
}

static void write_name(FILE *stream, const char *name) {
    putc('"', stream);
    write_escaped(stream, name, name + strlen(name));
    putc('"', stream);
}

/* Breaks lines between words. */
static void write_wrapped(FILE *stream, const char *text, const char *end) {
    for (size_t used = 0; text < end;) {
        const size_t length = TBN_MIN(strcspn(text, " \t\r\n"), (size_t)(end - text));
        if (used > 0 && used + length >= LINE_BYTES) {
            fputs("\\n", stream);
            used = 0;
        } else if (used > 0) {
            putc(' ', stream);
        }
        write_escaped(stream, text, text + length);
        used += length + 1;
        text += length + (text + length < end);
    }
}

static const char *character_start(const char *at) {
    while ((*at & 0xc0) == 0x80) at++;
    return at;
}

/* A survey's questions are long, and tend to differ at the end, so the middle is left out. */
static void write_label(FILE *stream, const char *name) {
    const char *end = name + strlen(name);
    if (end - name > LABEL_HEAD + LABEL_TAIL + LINE_BYTES) {
        write_wrapped(stream, name, character_start(name + LABEL_HEAD));
        fputs("\xe2\x80\xa6\\n", stream);
        name = character_start(end - LABEL_TAIL);
    }
    write_wrapped(stream, name, end);
}

static void write_arcs(const tbn_model *model, FILE *stream) {
    const tbn_graph *graph = model->graph;
    double top = 0;
    for (size_t i = 0; model->gains && i < tbn_graph_arc_count(graph); i++)
        top = fmax(top, model->gains[i]);
    for (size_t i = 0; i < tbn_graph_arc_count(graph); i++) {
        fputs("  ", stream);
        write_name(stream, graph->names[graph->arcs[i].from]);
        fputs(" -> ", stream);
        write_name(stream, graph->names[graph->arcs[i].to]);
        fprintf(stream, " [id=\"arc-%zu\"", i);
        if (model->strengths || (model->gains && top > 0)) {
            /* Strengths are mostly above a half, and gains mostly far below the top. */
            const double share = model->strengths ? pow(fmin(fmax(model->strengths[i], 0), 1), 3)
                                                  : sqrt(fmax(model->gains[i], 0) / top);
            fprintf(stream, ", penwidth=%s", tbn_decimal_rounded(0.6 + 3.4 * share, 2).text);
        }
        fputs(model->reversible[i] ? ", style=dashed];\n" : "];\n", stream);
    }
}

static bool is_large(const tbn_graph *graph) {
    return tbn_graph_arc_count(graph) > MANY_ARCS || graph->node_count > MANY_NODES;
}

/* Layers run across the page or down it, whichever lets a screen show the larger picture. The sizes
 * are rough ones, in inches. Few layers get more room between them, for their many arcs. */
static tbn_status write_layers(tbn_context *context, const tbn_graph *graph, FILE *stream) {
    uint32_t *layers;
    TBN_TRY(TBN_ALLOCATE(context, layers, graph->node_count));
    double depth = 1;
    double width = 0;
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const uint32_t node = graph->order[i];
        for (size_t arc = graph->first[node]; arc < graph->first[node + 1]; arc++)
            layers[node] = TBN_MAX(layers[node], layers[graph->parents[arc]] + 1);
        depth = fmax(depth, layers[node] + 1);
        width += 0.5 + 0.1 * (double)strnlen(graph->names[node], LINE_BYTES);
    }
    free(layers);
    const double node_width = width / fmax(graph->node_count, 1);
    const double breadth = 1.8 * graph->node_count / depth;
    const bool across =
        fmax(depth * (node_width + 0.4), breadth * 0.75) < fmax(breadth * node_width, depth * 1.05);
    fprintf(stream, "  graph [rankdir=%s, nodesep=0.2, ranksep=%s];\n", across ? "LR" : "TB",
            tbn_decimal_rounded(fmax(0.4, (across ? 3 : 2) / depth), 2).text);
    return TBN_OK;
}

/* Layers take minutes to untangle in a large graph, and make it too long to read. Of the layouts by
 * forces, neato is the more compact and sfdp the faster. */
static tbn_status write_layout(tbn_context *context, const tbn_graph *graph, FILE *stream) {
    fputs("  graph [pack=12];\n", stream);
    if (!is_large(graph)) return write_layers(context, graph, stream);
    fprintf(stream, "  graph [layout=%s, overlap=false, sep=\"+10\", outputorder=edgesfirst];\n",
            graph->node_count > MANY_NODES ? "sfdp" : "neato");
    return TBN_OK;
}

/* The nodes are pinned, and Graphviz only leads the arcs around them. Sizes are in inches. */
static tbn_status write_slices(tbn_context *context, const tbn_model *model, tbn_spot **spots,
                               FILE *stream) {
    size_t longest = 0, word = 0;
    for (uint32_t node = 0; node < model->graph->node_count; node++) {
        const char *name = model->graph->names[node];
        longest = TBN_MAX(longest, strnlen(name, LABEL_HEAD + LABEL_TAIL + LINE_BYTES));
        for (; *name; name += strspn(name, " ")) {
            word = TBN_MAX(word, strcspn(name, " "));
            name += strcspn(name, " ");
        }
    }
    const size_t line = TBN_MIN(longest, TBN_MAX(word, LINE_BYTES));
    const size_t lines = longest <= LINE_BYTES ? 1 : 3 * longest / (2 * LINE_BYTES) + 1;
    fprintf(stream, "  graph [layout=nop, splines=%s, esep=\"+6\", outputorder=edgesfirst];\n",
            is_large(model->graph) ? "false" : "true");
    return tbn_lay_out_slices(context, model, 0.4 + 0.1 * (double)line, 0.18 + 0.22 * (double)lines,
                              spots);
}

static void write_node(const tbn_model *model, uint32_t node, const tbn_spot *spot, FILE *stream) {
    const char *name = model->graph->names[node];
    if (spot && spot->number == TBN_NOT_DRAWN) return;
    fputs("  ", stream);
    write_name(stream, name);
    fprintf(stream, " [id=\"node-%u\", label=\"", spot ? spot->number : node);
    write_label(stream, name);
    putc('"', stream);
    if (spot) fprintf(stream, ", pos=\"%.0f,%.0f\"", 72 * spot->x, 72 * spot->y);
    if (spot && spot->is_past) fputs(", fillcolor=\"#f7f9fb\", color=\"#b4c2d0\"", stream);
    if (spot && spot->is_static) fputs(", fillcolor=\"#fbf3e2\", color=\"#c2a878\"", stream);
    if (tbn_model_memory(model, node)) fputs(", fillcolor=\"#e2f4ea\", color=\"#2f9668\"", stream);
    fputs("];\n", stream);
}

/* A memory may read the past of variables that are not the node's parents. */
static void write_recalls(const tbn_model *model, uint32_t node, FILE *stream) {
    const tbn_memory *memory = tbn_model_memory(model, node);
    for (uint32_t i = 0; memory && i < memory->input_count; i++) {
        if (memory->inputs[i].first_lag == 0) continue;
        fputs("  ", stream);
        write_name(stream, memory->variables->columns[memory->inputs[i].variable].name);
        fputs(" -> ", stream);
        write_name(stream, model->graph->names[node]);
        fprintf(stream, " [id=\"recall-%u-%u\", style=dotted, color=\"#2f9668\", penwidth=2];\n",
                node, i);
    }
}

tbn_status tbn_dot_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    const tbn_graph *graph = model->graph;
    fputs("digraph network {\n"
          "  graph [pad=0.15, bgcolor=white];\n"
          "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#eaf2fa\", color=\"#7d9cba\",\n"
          "        fontname=Helvetica, fontcolor=\"#1c2733\", height=0.4, margin=\"0.14,0.06\"];\n"
          "  edge [color=\"#7b8b9c\", arrowsize=0.6];\n",
          stream);
    tbn_spot *spots = NULL;
    const tbn_status status = model->dynamics || model->places
                                  ? write_slices(context, model, &spots, stream)
                                  : write_layout(context, graph, stream);
    for (uint32_t node = 0; status == TBN_OK && node < graph->node_count; node++)
        write_node(model, node, spots ? &spots[node] : NULL, stream);
    free(spots);
    write_arcs(model, stream);
    for (uint32_t node = 0; node < graph->node_count; node++) write_recalls(model, node, stream);
    fputs("}\n", stream);
    return status;
}
