/* Mutual information as an SVG heat map. All cells of one shade make one path, so that a map of a
 * thousand columns stays small enough to open. */
#include <tallybn/info.h>

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "io/markup.h"

enum { MOST_COLUMNS = 2000, MOST_COLUMNS_WITH_TIPS = 100, SHADES = 16 };
enum {
    CELL = 16,
    LETTER = 8,
    GAP = 6,
    LONGEST_MARGIN = 400,
    LEGEND_WIDTH = 340,
    LEGEND_HEIGHT = 64
};

typedef struct heat_map {
    const tbn_view *view;
    const double *matrix;
    uint32_t count;
    double largest; /* off the diagonal */
    FILE *stream;
} heat_map;

static double value_at(const heat_map *map, uint32_t x, uint32_t y) {
    return map->matrix[(size_t)x * tbn_view_column_count(map->view) + y];
}

static const char *name_of(const heat_map *map, uint32_t column) {
    return tbn_table_column_name(tbn_view_table(map->view),
                                 tbn_view_column_source(map->view, column).column);
}

/* By the square root, since a few strong pairs would otherwise leave the rest white. */
static int shade_of(const heat_map *map, double value) {
    return value > 0 ? (int)(SHADES * sqrt(value / map->largest) + 0.5) : 0;
}

static void write_fill(FILE *stream, int shade) {
    fprintf(stream, " fill=\"#%02x%02x%02x\"", 255 - 247 * shade / SHADES,
            255 - 196 * shade / SHADES, 255 - 125 * shade / SHADES);
}

static void write_cells(const heat_map *map) {
    for (int shade = 1; shade <= SHADES; shade++) {
        fputs("<path", map->stream);
        write_fill(map->stream, shade);
        fputs(" d=\"", map->stream);
        for (uint32_t y = 0; y < map->count; y++) {
            for (uint32_t x = 0; x < map->count; x++) {
                if (x != y && shade_of(map, value_at(map, y, x)) == shade)
                    fprintf(map->stream, "M%u %uh1v1h-1z", x, y);
            }
        }
        fputs("\"/>\n", map->stream);
    }
    for (uint32_t x = 0; x < map->count; x++)
        fprintf(map->stream, "<rect x=\"%u\" y=\"%u\" width=\"1\" height=\"1\" fill=\"#ddd\"/>\n",
                x, x);
}

static void write_tip(const heat_map *map, uint32_t x, uint32_t y) {
    fprintf(map->stream, "<rect x=\"%u\" y=\"%u\" width=\"1\" height=\"1\" opacity=\"0\"><title>",
            x, y);
    tbn_markup_write_text(map->stream, name_of(map, y));
    fputs(x == y ? ", " : " and ", map->stream);
    tbn_markup_write_text(map->stream, x == y ? "entropy" : name_of(map, x));
    fprintf(map->stream, ": %.4g</title></rect>\n", value_at(map, y, x));
}

static void write_names(const heat_map *map) {
    for (uint32_t i = 0; i < map->count; i++) {
        const uint32_t baseline = (i + 1) * CELL - CELL / 4;
        fprintf(map->stream, "<text x=\"%d\" y=\"%u\" text-anchor=\"end\">", -GAP, baseline);
        tbn_markup_write_text(map->stream, name_of(map, i));
        fprintf(map->stream, "</text><text x=\"%d\" y=\"%u\" transform=\"rotate(-90)\">", GAP,
                baseline);
        tbn_markup_write_text(map->stream, name_of(map, i));
        fputs("</text>\n", map->stream);
    }
}

static void write_legend(const heat_map *map, uint32_t top) {
    fprintf(map->stream,
            "<text y=\"%u\">Mutual information in nats, on a square-root scale</text>\n", top + 20);
    for (int shade = 0; shade <= SHADES; shade++) {
        fprintf(map->stream, "<rect x=\"%d\" y=\"%u\" width=\"%d\" height=\"10\" stroke=\"#ddd\"",
                shade * CELL, top + 28, CELL);
        write_fill(map->stream, shade);
        fputs("/>\n", map->stream);
        if (shade % (SHADES / 2) != 0) continue;
        fprintf(map->stream, "<text x=\"%d\" y=\"%u\" text-anchor=\"middle\">%.3g</text>\n",
                shade * CELL + CELL / 2, top + 52,
                map->largest * shade * shade / (SHADES * SHADES));
    }
}

tbn_status tbn_info_draw(tbn_context *context, const tbn_view *view, const double *matrix,
                         uint32_t count, FILE *stream) {
    if (count > tbn_view_column_count(view))
        return TBN_FAIL(context, TBN_ERROR_ARGUMENT, "the view has fewer than %u columns", count);
    if (count > MOST_COLUMNS)
        return TBN_FAIL(context, TBN_ERROR_LIMIT, "a heat map shows at most %d columns, not %u",
                        MOST_COLUMNS, count);
    heat_map map = {view, matrix, count, 0, stream};
    size_t longest = 0;
    for (uint32_t x = 0; x < count; x++) {
        longest = TBN_MAX(longest, strlen(name_of(&map, x)));
        for (uint32_t y = 0; y < x; y++) map.largest = fmax(map.largest, value_at(&map, x, y));
    }
    const size_t margin = TBN_MIN(longest * LETTER + CELL, (size_t)LONGEST_MARGIN);
    const uint32_t side = count * CELL;
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%zu\" height=\"%zu\" "
            "font-family=\"sans-serif\" font-size=\"11\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<g transform=\"translate(%zu %zu)\">\n"
            "<g transform=\"scale(%d)\" shape-rendering=\"crispEdges\">\n",
            margin + TBN_MAX(side + CELL, (uint32_t)LEGEND_WIDTH), margin + side + LEGEND_HEIGHT,
            margin, margin, CELL);
    write_cells(&map);
    for (uint32_t i = 0; count <= MOST_COLUMNS_WITH_TIPS && i < count * count; i++)
        write_tip(&map, i % count, i / count);
    fprintf(stream, "</g>\n<rect width=\"%u\" height=\"%u\" fill=\"none\" stroke=\"#999\"/>\n",
            side, side);
    write_names(&map);
    write_legend(&map, side);
    fputs("</g>\n</svg>\n", stream);
    return TBN_OK;
}
