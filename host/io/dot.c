/* Graphviz's DOT. Node i has the id node-i and arc i the id arc-i, which the page relies on. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "io/formats.h"

enum { LINE_BYTES = 22, LABEL_HEAD = 40, LABEL_TAIL = 44, MANY_ARCS = 150, MANY_NODES = 500 };

/* Graphviz reads entities and backslash codes in a string. */
static void write_escaped(FILE *stream, const char *text, const char *end) {
    for (; text < end; text++) {
        const unsigned char byte = (unsigned char)*text;
        if (byte == '&')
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

tbn_status tbn_dot_write(tbn_context *context, const tbn_model *model, FILE *stream) {
    const tbn_graph *graph = model->graph;
    fputs("digraph network {\n"
          "  graph [pack=12, pad=0.15, bgcolor=white];\n"
          "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#eaf2fa\", color=\"#7d9cba\",\n"
          "        fontname=Helvetica, fontcolor=\"#1c2733\", height=0.4, margin=\"0.14,0.06\"];\n"
          "  edge [color=\"#7b8b9c\", arrowsize=0.6];\n",
          stream);
    /* Layers take minutes to untangle in a large graph, and make it too long to read. Of the
     * layouts by forces, neato is the more compact and sfdp the faster. */
    if (tbn_graph_arc_count(graph) > MANY_ARCS || graph->node_count > MANY_NODES)
        fprintf(stream,
                "  graph [layout=%s, overlap=false, sep=\"+10\", outputorder=edgesfirst];\n",
                graph->node_count > MANY_NODES ? "sfdp" : "neato");
    else
        TBN_TRY(write_layers(context, graph, stream));
    for (uint32_t node = 0; node < graph->node_count; node++) {
        fputs("  ", stream);
        write_name(stream, graph->names[node]);
        fprintf(stream, " [id=\"node-%u\", label=\"", node);
        write_label(stream, graph->names[node]);
        fputs("\"];\n", stream);
    }
    write_arcs(model, stream);
    fputs("}\n", stream);
    return TBN_OK;
}
